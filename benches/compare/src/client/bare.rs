//! The floor: reqwest moves the same bytes, with no types, no decoding and no timeout.

use std::hint::black_box;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use bytes::Bytes;
use reqwest::header::CONTENT_TYPE;
use reqwest::multipart::{Form, Part};
use reqwest::{RequestBuilder, Url};
use tokio_util::io::ReaderStream;
use uuid::Uuid;

use super::{API_KEY, Api, RECIPIENTS, Reader, external_id, sdk};

pub struct Client {
    http: reqwest::Client,
    envelopes: Url,
    /// The members of a create that never change, and its closing brace.
    members: String,
}

impl Client {
    pub fn new(base_url: &str) -> Result<Self> {
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        Ok(Self {
            http: http.retry(reqwest::retry::never()).no_proxy().build()?,
            envelopes: Url::parse(base_url)?.join("/v1/envelopes")?,
            members: serde_json::to_string(&sdk::envelope(RECIPIENTS.len()))?.split_off(1),
        })
    }

    async fn page(&self, number: u64) -> Result<Bytes> {
        let mut url = self.envelopes.clone();
        url.set_query(Some(&format!("cursor={number}")));
        send(self.http.get(url)).await
    }
}

async fn send(request: RequestBuilder) -> Result<Bytes> {
    Ok(black_box(request.bearer_auth(API_KEY).send().await?.error_for_status()?.bytes().await?))
}

impl Api for Client {
    async fn create(&self, number: u64, _: Option<Duration>) -> Result<()> {
        let request = self
            .http
            .post(self.envelopes.clone())
            .header("idempotency-key", Uuid::new_v4().to_string())
            .header(CONTENT_TYPE, "application/json")
            .body(format!(r#"{{"externalId":"{}",{}"#, external_id(number), self.members));
        send(request).await.map(drop)
    }

    async fn list(&self, reader: &mut Reader) -> Result<()> {
        for number in 0.. {
            let page = self.page(number).await?;
            reader.take(reader.page_size).await;
            if page.ends_with(br#""nextCursor":null}"#) {
                break;
            }
        }
        Ok(())
    }

    async fn first_page(&self, page_size: u64) -> Result<u64> {
        self.page(0).await.map(|_| page_size)
    }

    async fn discover(&self) -> Result<()> {
        bail!("a rate limit has no floor to measure")
    }

    /// Streams the file, and opens it again for a second attempt.
    async fn upload(&self, path: &Path) -> Result<()> {
        let attempt = async || {
            let file = tokio::fs::File::open(path).await?;
            let length = file.metadata().await?.len();
            let body = reqwest::Body::wrap_stream(ReaderStream::with_capacity(file, 512 << 10));
            let form =
                Form::new().part("file", Part::stream_with_length(body, length).file_name("offer.pdf"));
            send(self.http.post(self.envelopes.join("/v1/files")?).multipart(form)).await
        };
        if attempt().await.is_err() {
            attempt().await?;
        }
        Ok(())
    }
}
