//! Keeping secrets out of JSON and `Debug` text. Whoever has a signing URL can sign, and logs travel far.

use url::Url;

use super::names::sounds_secret;

pub(super) const HIDDEN: &str = "<hidden>";

/// `text` with each URL cut to its origin, and each string hidden that a secret's name leads to.
pub(crate) fn redact(text: &str) -> String {
    let mut is_escaped = false;
    let is_quote = |c: char| {
        let ends = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        ends
    };
    // Every second part is the inside of a string.
    let parts: Vec<_> = text.split(is_quote).collect();
    let shown = parts.iter().enumerate().map(|(at, part)| {
        let is_secret = at % 2 == 1 && name_at_end(&parts[..at]).is_some_and(sounds_secret);
        if is_secret { HIDDEN.into() } else { cut_urls(part) }
    });
    shown.collect::<Vec<_>>().join("\"")
}

/// The name of the field whose value comes next, as in `"name": String(` or `name: Some(`.
fn name_at_end<'a>(parts: &[&'a str]) -> Option<&'a str> {
    let (between, before) = parts.split_last()?;
    let is_wrapper = |c: char| c.is_alphanumeric() || c.is_whitespace() || c == '(' || c == '[';
    match between.trim_end_matches(is_wrapper).strip_suffix(':')?.trim_end() {
        "" => before.last().copied(),
        unquoted => unquoted.rsplit(char::is_whitespace).next(),
    }
}

fn cut_urls(text: &str) -> String {
    let cut = |word: &str| {
        let url = word.trim_end_matches(ends_a_url);
        let Some(slashes) = url.find("://") else { return word.to_owned() };
        let lead = url[..slashes].trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let origin = Url::parse(&url[lead.len()..]).map(|url| url.origin()).ok().filter(|it| it.is_tuple());
        let shown = origin.map_or(HIDDEN.into(), |origin| origin.ascii_serialization() + "/…");
        [lead, &shown, &word[url.len()..]].concat()
    };
    text.split_inclusive(ends_a_url).map(cut).collect()
}

fn ends_a_url(c: char) -> bool {
    c.is_whitespace() || c == '<' || c == '>'
}
