//! A stock progenitor client whose requests go through reqwest-retry.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use progenitor_client::{ClientHooks, ClientInfo, OperationInfo};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware};
use reqwest_retry::policies::ExponentialBackoff;
use reqwest_retry::{RetryError, RetryTransientMiddleware};
use uuid::Uuid;

pub use generated::{Client, types};

#[allow(warnings)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/generated.rs"));
}

/// What progenitor's `Client::new` sets. That one has no place for an API key.
const TIMEOUT: Duration = Duration::from_secs(15);

/// Sends the API key with each request.
pub fn http(api_key: &str) -> anyhow::Result<reqwest::ClientBuilder> {
    Ok(reqwest::Client::builder()
        .default_headers(HeaderMap::from_iter([(AUTHORIZATION, format!("Bearer {api_key}").parse()?)]))
        .connect_timeout(TIMEOUT)
        .timeout(TIMEOUT)
        // The peer does not ask for this feature, but bonafide-sdk in the same program can turn it on.
        .no_gzip()
        .no_proxy())
}

/// With reqwest-retry as its documentation shows it.
pub fn stock(base_url: &str, http: reqwest::Client) -> Client {
    let policy = ExponentialBackoff::builder().build_with_max_retries(3);
    let retrying = ClientBuilder::new(http.clone()).with(RetryTransientMiddleware::new_with_policy(policy));
    Client::new_with_client(base_url, http, retrying.build())
}

impl ClientHooks<ClientWithMiddleware> for Client {
    async fn exec(&self, request: reqwest::Request, _: &OperationInfo) -> reqwest::Result<reqwest::Response> {
        self.inner().execute(request).await.map_err(last_cause)
    }
}

/// progenitor's hook can return only reqwest's own error.
fn last_cause(error: reqwest_middleware::Error) -> reqwest::Error {
    match error {
        reqwest_middleware::Error::Reqwest(cause) => cause,
        reqwest_middleware::Error::Middleware(wrapped) => match wrapped.downcast() {
            Ok(RetryError::WithRetries { err, .. } | RetryError::Error(err)) => last_cause(err),
            Err(other) => unreachable!("no generated method streams its body: {other}"),
        },
    }
}

/// progenitor has no multipart, and reqwest-retry refuses a streamed body, which reqwest's own forms are.
/// So the form is put together in memory, with one copy of the file.
pub async fn upload(client: &Client, path: &Path) -> anyhow::Result<types::File> {
    let (mut file, boundary) = (File::open(path)?, Uuid::new_v4());
    let mut form = Vec::with_capacity(usize::try_from(file.metadata()?.len())? + 1024);
    write!(
        form,
        "--{boundary}\r\nContent-Disposition: form-data; name=\"file\"; filename=\"offer.pdf\"\r\n\r\n"
    )?;
    file.read_to_end(&mut form)?;
    write!(form, "\r\n--{boundary}--\r\n")?;

    let request = client
        .inner()
        .post(format!("{}/v1/files", client.baseurl()))
        .header("idempotency-key", Uuid::new_v4().to_string())
        .header(CONTENT_TYPE, format!("multipart/form-data; boundary={boundary}"))
        .body(form);
    Ok(request.send().await?.error_for_status()?.json().await?)
}
