//! How a value is written into a query or a form. The generator includes this file too.

/// OpenAPI's `style` and `explode`.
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
