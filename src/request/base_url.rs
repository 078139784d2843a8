//! Where requests go, and where they may not.

use url::{Host, Url};

use crate::result::api_key::unwrap_pasted;

#[derive(Debug, Clone)]
pub(crate) struct BaseUrl {
    url: Url,
    allow_http: bool,
}

impl BaseUrl {
    /// Errors never quote `text`, which may hold a password or a misplaced API key.
    pub fn parse(text: &str, allow_http: bool) -> Result<Self, String> {
        let refuse = |why: &str| format!("the base URL {why}");
        let url = Url::parse(unwrap_pasted(text))
            .map_err(|cause| refuse(&format!("is not of the form https://host ({cause})")))?;
        match url.scheme() {
            "https"
                if cfg!(any(feature = "rustls", feature = "rustls-no-provider", feature = "native-tls")) => {}
            "https" => return Err(refuse("is https, which needs the `rustls` or `native-tls` feature")),
            "http" if allow_http || is_loopback(&url) => {}
            "http" => {
                return Err(refuse("is plain http, which exposes the API key: use https or `allow_http`"));
            }
            _ => return Err(refuse("must start with https://")),
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(refuse("must not hold a user name or password"));
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err(refuse("must not have a query or a fragment"));
        }
        Ok(Self { url, allow_http })
    }

    /// Drops a version such as `/v1` from the end, where `paths` begin with it and so would have it twice.
    pub fn without_version_of<'a>(mut self, mut paths: impl Iterator<Item = &'a str>) -> Self {
        let path = self.url.path().trim_end_matches('/').to_owned();
        if let Some((prefix, last)) = path.rsplit_once('/')
            && is_version(last)
            && paths.any(|path| path.split('/').nth(1) == Some(last))
        {
            self.url.set_path(prefix);
        }
        self
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.url)
    }

    /// Appends `path` to the base's own. Setting only the path means that no input can change the origin.
    pub fn join(&self, path: &str) -> Url {
        let mut url = self.url.clone();
        match self.url.path().trim_end_matches('/') {
            "" => url.set_path(path),
            prefix => url.set_path(&[prefix, path].concat()),
        }
        url
    }

    /// Whether a download may be redirected to `target`: never to a less protected place than the base.
    pub fn allows_redirect_to(&self, target: &Url) -> bool {
        match target.scheme() {
            "https" => true,
            "http" => self.allow_http || (self.is_loopback() && is_loopback(target)),
            _ => false,
        }
    }
}

pub(super) fn is_version(segment: &str) -> bool {
    segment.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok())
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
