//! The ways of writing a request that the generator must know as well, so it includes this file.

/// How one page of a list leads to the next.
///
/// A `Name` is a query parameter as it is sent, such as `page[after]`. A `Path` is the field names that lead
/// from the top of a page to a value. The generator owns its strings, and writes them out as literals.
#[derive(Debug, Clone, Copy)]
#[allow(dead_code, reason = "which of these a build uses depends on its document")]
pub enum Next<Name, Path> {
    /// The page has a cursor, to send back.
    Cursor { parameter: Name, at: Path },
    /// The page has the next page's URL, of which only the query is used.
    Link { at: Path },
    /// The parameter takes the `id` of the page's last item.
    LastId { parameter: Name },
    /// The parameter counts the items to skip.
    Offset { parameter: Name, total_items: Option<Path> },
    /// The parameter counts pages, from `first`.
    Number { parameter: Name, first: u64, total_pages: Option<Path> },
    /// The parameter counts pages from an unknown start, but each page gives its own number.
    Successor { parameter: Name, at: Path },
}

/// How a value is written into a query or a form: OpenAPI's `style` and `explode`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(dead_code, reason = "which of these a build uses depends on its document")]
pub enum Style {
    /// `tag=a&tag=b`; an object's fields become parameters of their own.
    Exploded,
    /// `tag=a,b`, with this separator.
    Joined(char),
    /// `filter[name][eq]=a`.
    DeepObject,
    /// The value's JSON text.
    Json,
}

impl Style {
    /// The style that a form's `encoding` gives to its field `name`.
    #[allow(dead_code, reason = "not every document has a form")]
    pub fn of(name: &str, styles: &[(&str, Self)]) -> Option<Self> {
        styles.iter().find_map(|(field, style)| (*field == name).then_some(*style))
    }
}

/// The headers that only the client may set, in lower case, with the end of the sentence that says why.
pub const RESERVED_HEADERS: [(&str, &str); 5] = [
    ("authorization", "comes from the API key: use `Client::with_api_key`"),
    ("idempotency-key", "is set with `idempotency_key`"),
    ("host", "is set by the client"),
    ("content-length", "is set by the client"),
    ("transfer-encoding", "is set by the client"),
];

pub fn why_reserved(name: &str) -> Option<&'static str> {
    RESERVED_HEADERS.into_iter().find_map(|(reserved, why)| (reserved == name).then_some(why))
}
