//! A checked request, whose key and bytes are fixed for all its attempts.

use std::borrow::Cow;
use std::collections::BTreeMap;

use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method};
use serde_json::value::{RawValue, to_raw_value};
use url::Url;

use crate::client::Client;
use crate::deadline::Meter;
use crate::draft::{Content, Draft};
use crate::error::{Error, ErrorKind};
use crate::idempotency::{IDEMPOTENCY_KEY, IdempotencyKey, KeySource};
use crate::operation::Operation;
use crate::progress::Listener;
use crate::retry::Rules;
use crate::settings::Settings;
use crate::upload::Upload;
use crate::upload_body::{Piece, UploadBody};
use crate::{multipart, parameters};

/// The most that `http::Uri` holds.
const MAX_URL_LENGTH: usize = 65_534;

pub(crate) struct Request {
    pub operation: Cow<'static, Operation>,
    pub label: Cow<'static, str>,
    pub url: Url,
    pub key: Option<IdempotencyKey>,
    pub has_callers_key: bool,
    /// The server deduplicates it, whatever becomes of the key.
    pub is_once: bool,
    pub is_download: bool,
    pub progress: Listener,
    pub settings: Settings,
    authorization: Option<HeaderValue>,
    content_type: Option<HeaderValue>,
    callers_headers: HeaderMap,
    body: Body,
}

enum Body {
    None,
    Bytes(Bytes),
    Upload(UploadBody),
}

impl Request {
    pub async fn prepare(client: &Client, draft: Draft) -> Result<Self, Error> {
        if let Some(why) = draft.bad_input {
            return Err(Error::new(ErrorKind::Input, why));
        }
        let authorization = match &client.api_key {
            _ if draft.operation.public => None,
            Some(api_key) => Some(api_key.authorization()),
            None => {
                let cause = "the client has no API key: use `Client::from_env` or `ClientBuilder::api_key`";
                return Err(Error::new(ErrorKind::Config, cause));
            }
        };
        let has_callers_key = matches!(draft.key, KeySource::Caller(_));
        let key = match draft.key {
            KeySource::None => None,
            _ if !draft.operation.keyed => {
                let cause = "this operation takes no idempotency key, so the server might ignore one";
                return Err(Error::new(ErrorKind::Input, cause));
            }
            KeySource::Automatic => Some(IdempotencyKey::random()),
            KeySource::Caller(key) => Some(key),
        };
        let mut url = client.shared.base_url.join(&draft.path);
        if !draft.query.is_empty() {
            url.set_query(Some(&parameters::encode(&draft.query)));
        }
        if url.as_str().len() > MAX_URL_LENGTH {
            let cause = format!("the URL is too long: the most is {MAX_URL_LENGTH} bytes");
            return Err(Error::new(ErrorKind::Input, cause));
        }
        let is_once = draft.external_id.is_some();
        let streamed = |(content_type, body)| (Some(content_type), Body::Upload(body));
        let (content_type, body) = match (draft.content, draft.external_id) {
            (content, Some(external_id)) => deduplicated(content, external_id)?,
            (Content::None, _) => (None, Body::None),
            (Content::Bytes { media_type, bytes }, _) => (Some(fixed_header(media_type)), Body::Bytes(bytes)),
            // Boxed, so that the future of every other call need not have room for these.
            (Content::Multipart(parts), _) => streamed(Box::pin(multipart::encode(parts)).await?),
            (Content::File { media_type, upload }, _) => {
                streamed(Box::pin(file_as_body(media_type, upload)).await?)
            }
        };
        Ok(Self {
            operation: draft.operation,
            label: draft.label,
            url,
            key,
            has_callers_key,
            is_once,
            is_download: draft.is_download,
            progress: draft.progress,
            settings: draft.settings,
            authorization,
            content_type,
            callers_headers: draft.headers,
            body,
        })
    }

    pub fn rules(&self) -> Rules {
        let Operation { method, repeatable, rate_limit_is_final, .. } = &*self.operation;
        Rules {
            repeatable: self.key.is_some() || self.is_once || method.is_idempotent() || *repeatable,
            automatic_key: self.key.is_some() && !self.has_callers_key,
            rate_limit_is_final: *rate_limit_is_final,
        }
    }

    /// The document's group, else the operation, else the path that `Client::request` was given.
    pub fn limit_group(&self) -> &str {
        match &*self.operation {
            Operation { limit_group: Some(group), .. } => group,
            Operation { path: "", .. } => &self.label,
            Operation { name, .. } => name,
        }
    }

    /// Whether it matters if this runs twice, or not at all.
    pub fn is_write(&self) -> bool {
        !self.operation.method.is_safe() && !self.operation.repeatable
    }

    /// Whether a second run would leave a second result.
    pub fn can_double(&self) -> bool {
        self.is_write() && !self.is_once
    }

    pub fn upload(&self) -> Option<&UploadBody> {
        if let Body::Upload(upload) = &self.body { Some(upload) } else { None }
    }

    /// The request of one attempt.
    pub async fn to_http(&self, meter: &Meter) -> Result<reqwest::Request, Error> {
        let mut http = reqwest::Request::new(self.operation.method.clone(), self.url.clone());
        let sends_content = matches!(self.operation.method, Method::POST | Method::PUT | Method::PATCH);
        // Some servers answer 411 to a POST that gives no length.
        let no_content = (sends_content && matches!(self.body, Body::None)).then(|| fixed_header("0"));
        let headers = http.headers_mut();
        // With room for those that reqwest and hyper add, or the map is built twice.
        headers.reserve(8);
        for (name, value) in [
            (AUTHORIZATION, self.authorization.clone()),
            (IDEMPOTENCY_KEY, self.key.as_ref().map(IdempotencyKey::header)),
            (ACCEPT, Some(fixed_header(self.operation.accept))),
            (CONTENT_TYPE, self.content_type.clone()),
            (CONTENT_LENGTH, no_content),
        ] {
            if let Some(value) = value {
                headers.insert(name, value);
            }
        }
        for (name, value) in &self.callers_headers {
            headers.insert(name, value.clone());
        }
        *http.body_mut() = match &self.body {
            Body::None => None,
            Body::Bytes(bytes) => Some(bytes.clone().into()),
            Body::Upload(upload) => Some(Box::pin(upload.open(meter.clone(), self.progress.clone())).await?),
        };
        Ok(http)
    }
}

/// A header from the document. Text that no header can hold is left out, rather than panicked over.
fn fixed_header(text: &'static str) -> HeaderValue {
    HeaderValue::from_maybe_shared(Bytes::from_static(text.as_bytes()))
        .unwrap_or(HeaderValue::from_static(""))
}

/// Done on the JSON, and last, so that no extra and no replaced body can undo it.
fn deduplicated(content: Content, external_id: String) -> Result<(Option<HeaderValue>, Body), Error> {
    let not_an_object = || Error::new(ErrorKind::Input, "the body of create_once must be a JSON object");
    let Content::Bytes { media_type, bytes } = content else { return Err(not_an_object()) };
    let rewrite = || {
        let (external_id, dedupe_on) = (to_raw_value(&external_id)?, to_raw_value("external_id")?);
        let mut members: BTreeMap<String, &RawValue> = serde_json::from_slice(&bytes)?;
        members.extend([("externalId".into(), &*external_id), ("dedupeOn".into(), &*dedupe_on)]);
        serde_json::to_vec(&members)
    };
    let bytes = rewrite().map_err(|_| not_an_object())?;
    Ok((Some(fixed_header(media_type)), Body::Bytes(bytes.into())))
}

async fn file_as_body(media_type: &str, upload: Upload) -> Result<(HeaderValue, UploadBody), Error> {
    let documented = upload.content_type.is_none() && !media_type.contains('*');
    let content_type =
        multipart::media_type_header(if documented { media_type } else { upload.media_type() })?;
    Ok((content_type, UploadBody::new(vec![Piece::of(upload.source).await?], None)))
}
