//! What a call gives back: responses, errors and their parts. Nothing here knows how they came about.

pub(crate) mod action;
pub(crate) mod api_key;
pub(crate) mod attempt;
pub(crate) mod error;
pub(crate) mod error_response;
pub(crate) mod failure;
pub(crate) mod head;
pub(crate) mod idempotency_key;
mod kept_response;
pub(crate) mod problem;
pub(crate) mod progress;
pub(crate) mod rate_limit;
pub(crate) mod response;

/// Declares an enum whose `Display` and serde form is the name given to each variant, so that it can be stored.
macro_rules! named {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$about])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $variant,)*
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $text,)*
                })
            }
        }
    };
}
use named;
