//! The base URL that a document gives.

use crate::codegen::json::Json;

/// The first absolute server URL, with its variables at their defaults.
pub fn base_url(root: &Json) -> Option<String> {
    root["servers"].items().iter().find_map(|server| {
        let mut url = server["url"].text()?.trim().to_owned();
        for (name, variable) in server["variables"].fields() {
            if let Some(default) = variable["default"].spelling() {
                url = url.replace(&format!("{{{name}}}"), &default);
            }
        }
        let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"))?;
        let is_usable = !rest.is_empty() && !rest.starts_with('/') && !rest.contains(['{', '<', ' ']);
        is_usable.then_some(url)
    })
}
