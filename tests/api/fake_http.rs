//! Plain HTTP to the fake, so that its own tests owe nothing to the client.

use std::time::Duration;

use bonafide_sdk::testing::FakeServer;
use bytes::Bytes;
use http::{HeaderMap, Method};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(60 * 60);

pub struct Wire {
    pub fake: FakeServer,
    pub http: reqwest::Client,
}

impl Wire {
    pub async fn start() -> Self {
        let http = reqwest::Client::builder().no_proxy().retry(reqwest::retry::never()).timeout(MINUTE);
        Self { fake: FakeServer::start().await, http: http.build().unwrap() }
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, self.fake.uri() + path)
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.anonymous(Method::GET, path).bearer_auth("key")
    }

    pub fn post(&self, path: &str) -> RequestBuilder {
        self.anonymous(Method::POST, path).bearer_auth("key")
    }

    /// A request to send an envelope to Ada.
    pub fn create(&self) -> RequestBuilder {
        self.post("/v1/envelopes")
            .value(json!({ "template": "tpl_1", "recipients": [{ "email": "ada@example.com" }] }))
    }

    /// Sends an envelope to Ada and Bo.
    pub async fn envelope(&self) -> Sent {
        let recipients = json!([{ "email": "ada@example.com" }, { "email": "bö(\\@example.com" }]);
        let body = json!({ "template": "tpl_1", "recipients": recipients });
        let envelope = self.post("/v1/envelopes").value(body).received().await;
        let id = envelope.text("/id");
        let recipient = |n: u8| {
            format!("/v1/envelopes/{id}/recipients/{}", envelope.text(&format!("/recipients/{n}/id")))
        };
        Sent { path: format!("/v1/envelopes/{id}"), ada: recipient(0), bo: recipient(1), id }
    }

    /// Signs as every recipient.
    pub fn complete(&self, id: &str) {
        let envelope = self.fake.envelopes().into_iter().find(|envelope| envelope.id == id).unwrap();
        for recipient in envelope.recipients {
            self.fake.sign(id, recipient.id).unwrap();
        }
    }

    /// Waits until the fake has seen this many requests.
    pub async fn arrival_of(&self, requests: u64) {
        let arrived = async {
            while self.fake.request_count() < requests {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        tokio::time::timeout(MINUTE, arrived).await.unwrap();
    }
}

/// An envelope's id, its path, and its recipients' paths.
pub struct Sent {
    pub id: String,
    pub path: String,
    pub ada: String,
    pub bo: String,
}

pub trait RequestExt {
    fn key(self, key: &str) -> Self;
    fn value(self, body: Value) -> Self;
    fn file(self, content: &[u8]) -> Self;
    async fn received(self) -> Received;
}

impl RequestExt for RequestBuilder {
    fn key(self, key: &str) -> Self {
        self.header("idempotency-key", key)
    }

    fn value(self, body: Value) -> Self {
        self.header("content-type", "application/json").body(body.to_string())
    }

    fn file(self, content: &[u8]) -> Self {
        let head = "--edge\r\nContent-Disposition: form-data; name=\"note\"\r\n\r\nnot the file\r\n\
                    --edge\r\nContent-Disposition: form-data; filename=\"a; name=b.pdf\"; name=\"file\"\r\n\r\n";
        let body = [head.as_bytes(), content, b"\r\n--edge--\r\n"].concat();
        self.header("content-type", "multipart/form-data; boundary=edge").body(body)
    }

    async fn received(self) -> Received {
        let response = self.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Received { status, headers, body: response.bytes().await.unwrap() }
    }
}

#[derive(Debug)]
pub struct Received {
    pub status: u16,
    headers: HeaderMap,
    pub body: Bytes,
}

impl Received {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn replayed(&self) -> bool {
        self.header("idempotent-replayed") == Some("true")
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn text(&self, pointer: &str) -> String {
        let json = self.json();
        json.pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or_else(|| panic!("no {pointer} in {json}"))
            .into()
    }

    /// The status and the problem's name, such as `404 not-found`.
    pub fn problem(&self) -> String {
        assert_eq!(self.header("content-type"), Some("application/problem+json"), "{self:?}");
        format!("{} {}", self.status, self.text("/type").trim_start_matches("/problems/"))
    }
}
