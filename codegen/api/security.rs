//! What an operation asks of its caller. The client has only one way: `Authorization: Bearer`.

use crate::codegen::Result;
use crate::codegen::document::Document;
use crate::codegen::json::Json;

#[derive(Debug, PartialEq)]
pub enum Security {
    Public,
    Bearer,
    /// It takes only schemes such as this one.
    Other(String),
}

impl Security {
    pub fn of(document: &Document, operation: &Json) -> Result<Self> {
        let Some(Json::List(ways)) = operation.get("security").or(document.root.get("security")) else {
            return Ok(Self::Bearer);
        };
        let mut security = Self::Public;
        for way in ways.iter().filter(|way| way.fields().count() > 0) {
            let mut other = None;
            for (name, _) in way.fields() {
                let scheme = document.resolve(&document.root["components"]["securitySchemes"][name])?;
                other = other.or((!is_bearer(scheme)).then(|| Self::Other(name.to_owned())));
            }
            let Some(other) = other else { return Ok(Self::Bearer) };
            security = other;
        }
        Ok(security)
    }
}

fn is_bearer(scheme: &Json) -> bool {
    match scheme["type"].text() {
        Some("http") => scheme["scheme"].text().is_some_and(|name| name.eq_ignore_ascii_case("bearer")),
        Some("oauth2" | "openIdConnect") => true,
        _ => false,
    }
}
