//! The one place that sends a request, which is always a GET.

use std::time::Duration;

use bonafide_sdk::{Bytes, Call, Client, Error, HeaderMap, Method, Response, RetryPolicy, StatusCode};
use serde_json::Value;

const TIMEOUT: Duration = Duration::from_secs(20);

/// A response of any status.
pub struct Observed {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Whether the client finds a problem's name in it.
    pub names_a_problem: bool,
}

impl Observed {
    pub fn json(&self) -> Option<Value> {
        serde_json::from_slice(self.body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&self.body)).ok()
    }

    /// The media type, without its parameters.
    pub fn media_type(&self) -> String {
        let header = self.headers.get("content-type").and_then(|value| value.to_str().ok());
        let essence = header.and_then(|value| value.split(';').next());
        let essence = essence.map(|essence| essence.trim().to_lowercase().replace('|', ""));
        essence.filter(|essence| essence.contains('/')).unwrap_or("no media type".into())
    }
}

pub fn get(client: &Client, path: &str, query: &[(String, String)]) -> Call<Value> {
    let call = client.request(Method::GET, path).retry(RetryPolicy::never()).deadline(TIMEOUT);
    query.iter().fold(call, |call, (name, value)| call.query(name, value))
}

/// Makes a call as the client makes one for JSON. The error is that of a request which got no response.
pub async fn observe(call: Call<Value>) -> Result<Observed, Error> {
    observed(call.await, |json| json.to_string().into())
}

/// Makes a call as the client makes a download, which follows redirects.
pub async fn download(call: Call<Value>) -> Result<Observed, Error> {
    observed(call.bytes().await, |bytes| bytes)
}

fn observed<T>(result: Result<Response<T>, Error>, to_bytes: fn(T) -> Bytes) -> Result<Observed, Error> {
    match result {
        Ok(response) => {
            let (body, meta) = response.into_parts();
            let (status, headers) = (meta.status(), meta.headers().clone());
            Ok(Observed { status, headers, body: to_bytes(body), names_a_problem: false })
        }
        Err(error) => match error.status().zip(error.headers()) {
            Some((status, headers)) => Ok(Observed {
                status,
                headers: headers.clone(),
                body: Bytes::copy_from_slice(error.body().unwrap_or_default()),
                names_a_problem: error.problem().is_some_and(|problem| !problem.kind().name().is_empty()),
            }),
            None => Err(error),
        },
    }
}
