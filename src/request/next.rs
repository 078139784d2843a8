//! How one page of a list leads to the next. The generator includes this file too.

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
