//! A checked request, whose bytes are fixed for all its attempts.

use std::borrow::Cow;
use std::mem;

use bytes::Bytes;
use http::header::{ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use url::Url;

use super::base_url::{BaseUrl, is_version};
use super::conflict::{self, Found};
use super::dedupe::{ExternalId, Protection, Spelling};
use super::draft::{Content, Draft, KeySource};
use super::meter::Meter;
use super::operation::{Operation, Returns};
use super::upload::Upload;
use super::upload_body::{Piece, UploadBody};
use super::{multipart, parameters};
use crate::result::api_key::ApiKey;
use crate::result::failure::{ErrorKind, Failure};
use crate::result::idempotency_key::IdempotencyKey;
use crate::result::progress::Listener;

const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
/// The most that `http::Uri` holds.
const MAX_URL_LENGTH: usize = 65_534;
/// A server reads about this much along with the headers, so its refusal of a smaller body arrives. A larger one may
/// also take long to leave, and must not look silent meanwhile.
const LARGE_BODY: u64 = 64 << 10;

pub(crate) struct Request {
    pub operation: Cow<'static, Operation>,
    pub url: Url,
    /// `None` for a public call.
    pub api_key: Option<ApiKey>,
    pub key: Option<IdempotencyKey>,
    pub has_callers_key: bool,
    pub external_id: ExternalId,
    pub progress: Listener,
    callers_headers: HeaderMap,
    body: Body,
    /// The body in the spelling that the call does not begin with, if its key may come to hold either.
    other_spelling: Option<Bytes>,
    /// It is sent in place of the caller's own key, under which a stale error is stored.
    stand_in_key: Option<IdempotencyKey>,
}

enum Body {
    None,
    Bytes(HeaderValue, Bytes),
    Upload(HeaderValue, Box<UploadBody>),
}

impl Request {
    pub async fn prepare(
        draft: Draft,
        base_url: &BaseUrl,
        api_key: Option<&ApiKey>,
        auto_external_id: bool,
    ) -> Result<Self, Failure> {
        let bad_input = |why: &str| Failure::new(ErrorKind::Input, why);
        if let Some(why) = draft.bad_input {
            return Err(bad_input(&why));
        }
        if api_key.is_none() && !draft.operation.public {
            let cause = "the client has no API key: use `Client::from_env` or `ClientBuilder::api_key`";
            return Err(Failure::config(cause));
        }
        let has_callers_key = matches!(draft.key, KeySource::Caller(_));
        let key = match draft.key {
            KeySource::None => None,
            _ if !draft.operation.keyed => {
                return Err(bad_input(
                    "this operation takes no idempotency key, so the server might ignore one",
                ));
            }
            KeySource::Automatic => Some(IdempotencyKey::random()),
            KeySource::Caller(key) => Some(key),
        };
        let mut url = base_url.join(&draft.path);
        if !draft.query.is_empty() {
            url.set_query(Some(&parameters::encode(&draft.query)));
        }
        if url.as_str().len() > MAX_URL_LENGTH {
            return Err(bad_input(&format!("the URL is too long: the most is {MAX_URL_LENGTH} bytes")));
        }
        let body = match draft.content {
            Content::None => Body::None,
            Content::Bytes { media_type, bytes } => Body::Bytes(fixed_header(media_type), bytes),
            // Boxed, so that the future of every other call need not have room for these.
            Content::Multipart(parts) => {
                let (content_type, upload) = Box::pin(multipart::encode(parts)).await?;
                Body::Upload(content_type, Box::new(upload))
            }
            Content::File { media_type, upload } => Box::pin(file_as_body(media_type, upload)).await?,
        };
        let mut request = Self {
            api_key: api_key.filter(|_| !draft.operation.public).cloned(),
            operation: draft.operation,
            url,
            key,
            has_callers_key,
            external_id: ExternalId::None,
            progress: draft.progress,
            callers_headers: draft.headers,
            body,
            other_spelling: None,
            stand_in_key: None,
        };
        if request.protect(draft.external_id.as_deref(), auto_external_id).is_none()
            && draft.external_id.is_some()
        {
            return Err(bad_input("the body of create_once must be a JSON object"));
        }
        Ok(request)
    }

    /// Gives the body an external id where that is wanted. `None` if the request is not deduplicated.
    fn protect(&mut self, callers_id: Option<&str>, automatic: bool) -> Option<()> {
        let (Some(dedupe), Body::Bytes(_, bytes)) = (self.operation.dedupe, &mut self.body) else {
            return None;
        };
        let Protection { external_id, body, has_two_spellings } = match callers_id {
            Some(id) => dedupe.once(bytes, id)?,
            None => dedupe.protect(bytes, self.key.as_ref().filter(|_| automatic))?,
        };
        self.external_id = external_id;
        self.other_spelling =
            body.map(Bytes::from).and_then(|protected| match external_id.first_spelling() {
                Spelling::AsWritten => Some(protected),
                Spelling::Protected => {
                    Some(mem::replace(bytes, protected)).filter(|_| has_two_spellings && self.has_callers_key)
                }
            });
        Some(())
    }

    pub fn has_two_spellings(&self) -> bool {
        self.other_spelling.is_some() && self.stand_in_key.is_none()
    }

    /// Leaves behind what is stored under the key. The body, and so the external id, stays as it is.
    pub fn renew_key(&mut self) {
        match self.key.as_ref().and_then(IdempotencyKey::renewed) {
            Some(renewed) => self.key = Some(renewed),
            // Only the caller's own key leads to the same external id again, so that is the one to report.
            None => self.stand_in_key = Some(IdempotencyKey::random()),
        }
    }

    /// Whether another call may have had its external id.
    pub fn may_conflict(&self) -> bool {
        match self.external_id {
            ExternalId::None => false,
            ExternalId::Automatic => self.has_callers_key,
            ExternalId::Derived | ExternalId::Callers | ExternalId::Shared => true,
        }
    }

    /// Why the resource that the server found under the external id cannot stand for this request.
    pub fn conflict(&self, found: &Found) -> Option<Failure> {
        let (Body::Bytes(_, sent), true) = (&self.body, self.may_conflict()) else { return None };
        conflict::check(self.operation.dedupe?, self.external_id, sent, found)
    }

    /// The document's limit group, else the operation, else the route without what look like ids.
    pub fn group_name(&self) -> Cow<'static, str> {
        match &*self.operation {
            Operation { limit_group: Some(group), .. } => (*group).into(),
            Operation { path: "", method, .. } => {
                let is_fixed = |segment: &&str| is_version(segment) || !segment.contains(char::is_numeric);
                let fixed: Vec<_> = self.url.path().split('/').filter(is_fixed).collect();
                format!("{method} {}", fixed.join("/")).into()
            }
            Operation { name, .. } => (*name).into(),
        }
    }

    pub fn is_large_upload(&self) -> bool {
        matches!(&self.body, Body::Upload(_, upload) if upload.len() > LARGE_BODY)
    }

    pub fn body_len(&self) -> u64 {
        match &self.body {
            Body::None => 0,
            Body::Bytes(_, bytes) => bytes.len() as u64,
            Body::Upload(_, upload) => upload.len(),
        }
    }

    pub fn is_download(&self) -> bool {
        self.operation.returns == Returns::File
    }

    pub fn is_transfer(&self) -> bool {
        self.is_download() || matches!(self.body, Body::Upload(..))
    }

    /// Why an upload broke off on this side, if it did.
    pub fn take_upload_fault(&self) -> Option<Failure> {
        if let Body::Upload(_, upload) = &self.body { upload.take_fault() } else { None }
    }

    /// The headers that the user may change.
    pub fn open_headers(&self) -> HeaderMap {
        // With room for all that are still to come, or the map is built twice.
        let mut headers = HeaderMap::with_capacity(8);
        headers.insert(ACCEPT, fixed_header(self.operation.accept));
        if self.is_download() {
            // A compressed response has no length to check the file against.
            headers.insert(ACCEPT_ENCODING, fixed_header("identity"));
        }
        if let Body::Bytes(content_type, _) | Body::Upload(content_type, _) = &self.body {
            headers.insert(CONTENT_TYPE, content_type.clone());
        }
        for (name, value) in &self.callers_headers {
            headers.insert(name, value.clone());
        }
        headers
    }

    /// The request of one attempt: `headers`, and what the user may not change.
    pub async fn to_http(
        &self,
        mut headers: HeaderMap,
        spelling: Spelling,
        meter: &Meter,
    ) -> Result<reqwest::Request, Failure> {
        let sends_content = matches!(self.operation.method, Method::POST | Method::PUT | Method::PATCH);
        // Some servers send a 411 to a POST that gives no length.
        let no_content = (sends_content && matches!(self.body, Body::None)).then(|| fixed_header("0"));
        for (name, value) in [
            (AUTHORIZATION, self.api_key.as_ref().map(ApiKey::authorization)),
            (IDEMPOTENCY_KEY, self.stand_in_key.as_ref().or(self.key.as_ref()).map(IdempotencyKey::header)),
            (CONTENT_LENGTH, no_content),
        ] {
            if let Some(value) = value {
                headers.insert(name, value);
            }
        }
        let mut http = reqwest::Request::new(self.operation.method.clone(), self.url.clone());
        *http.headers_mut() = headers;
        *http.body_mut() = match &self.body {
            Body::None => None,
            Body::Bytes(_, bytes) => {
                let other =
                    self.other_spelling.as_ref().filter(|_| spelling != self.external_id.first_spelling());
                let bytes = other.unwrap_or(bytes).clone();
                Some(if self.body_len() > LARGE_BODY {
                    let body = UploadBody::new(vec![Piece::Framing(bytes)], None);
                    Box::pin(body.open(meter.clone(), Listener::default())).await?
                } else {
                    bytes.into()
                })
            }
            Body::Upload(_, upload) => {
                Some(Box::pin(upload.open(meter.clone(), self.progress.clone())).await?)
            }
        };
        Ok(http)
    }
}

/// A header from the document. Text that no header can hold is left out, rather than panicked over.
fn fixed_header(text: &'static str) -> HeaderValue {
    HeaderValue::from_maybe_shared(Bytes::from_static(text.as_bytes()))
        .unwrap_or(HeaderValue::from_static(""))
}

async fn file_as_body(media_type: &str, upload: Upload) -> Result<Body, Failure> {
    let documented = upload.content_type.is_none() && !media_type.contains('*');
    let content_type =
        multipart::media_type_header(if documented { media_type } else { upload.media_type() })?;
    Ok(Body::Upload(content_type, Box::new(UploadBody::new(vec![Piece::of(upload.source).await?], None))))
}
