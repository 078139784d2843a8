//! Looks for the service's own OpenAPI document, and saves it.

use std::fs::{self, File};
use std::io::{self, Write};

use bonafide_sdk::{Bytes, Client, Error, StatusCode};
use serde_json::Value;

use crate::probe::{download, get};

const PATHS: [&str; 12] = [
    "/openapi.json",
    "/openapi.yaml",
    "/v1/openapi.json",
    "/v1/openapi.yaml",
    "/docs/openapi.json",
    "/docs/json",
    "/doc",
    "/api-docs",
    "/api-json",
    "/v3/api-docs",
    "/swagger.json",
    "/.well-known/openapi.json",
];

pub struct Found {
    path: &'static str,
    extension: &'static str,
    content: Bytes,
}

/// Fails if the first request gets no response. That error can be shown whole, since no data has been seen yet.
pub async fn find(client: &Client) -> Result<Option<Found>, Error> {
    for path in PATHS {
        let mut observed = match download(get(client, path, &[]).without_api_key()).await {
            Err(error) if path == PATHS[0] => return Err(error),
            observed => observed.ok(),
        };
        if observed
            .as_ref()
            .is_some_and(|it| matches!(it.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN))
        {
            observed = download(get(client, path, &[])).await.ok();
        }
        let Some(observed) = observed.filter(|observed| observed.status.is_success()) else { continue };
        let (extension, document) = match observed.json() {
            Some(json) => ("json", json),
            None => ("yaml", yaml(&observed.body)),
        };
        if document["openapi"].to_string().trim_matches('"').starts_with('3') && document["paths"].is_object()
        {
            return Ok(Some(Found { path, extension, content: observed.body }));
        }
    }
    Ok(None)
}

fn yaml(body: &[u8]) -> Value {
    // The default budget would reject a large document, and the client has bounded its size already.
    serde_saphyr::from_slice_with_options(body, serde_saphyr::options! { budget: None }).unwrap_or_default()
}

impl Found {
    /// Saves it in the current folder, under the first name that is free or has it already, and says how to use it.
    pub fn save(&self) -> Result<String, String> {
        let mut copy = 1;
        let name = loop {
            let suffix = if copy == 1 { String::new() } else { format!("-{copy}") };
            let name = format!("bona-fide-openapi{suffix}.{}", self.extension);
            match self.write_new(&name) {
                Ok(()) => break name,
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(format!(
                        "The OpenAPI document at {} cannot be saved as {name}: {error}",
                        self.path
                    ));
                }
                Err(_) if fs::read(&name).is_ok_and(|saved| saved == self.content) => break name,
                Err(_) => copy += 1,
            }
        };
        Ok(format!(
            "The service has an OpenAPI document at {}. It is saved as {name}. To build from it:\n\n\
             BONA_FIDE_OPENAPI=\"$PWD/{name}\" cargo build",
            self.path
        ))
    }

    fn write_new(&self, name: &str) -> io::Result<()> {
        File::create_new(name)?.write_all(&self.content).inspect_err(|_| _ = fs::remove_file(name))
    }
}
