//! A document's prose as rustdoc: readable, free of warnings, and never run as a doctest.

use proc_macro2::TokenStream;
use quote::quote;

use crate::codegen::schema::{About, Definition, Field};

/// The description, or else `fallback`, and then what the flags say.
pub fn about(about: &About, fallback: &str) -> TokenStream {
    lines(&describe(about, fallback))
}

pub fn of_definition(definition: &Definition) -> String {
    describe(&definition.about, &format!("The `{}` schema.", definition.name))
}

pub fn of_field(field: &Field) -> String {
    describe(&field.about, &format!("The {} field.", code(&field.name)))
}

fn describe(about: &About, fallback: &str) -> String {
    let description = markdown(&about.description);
    let description = if description.trim().is_empty() { fallback.to_owned() } else { description };
    [description].into_iter().chain(remarks(about)).collect::<Vec<_>>().join("\n\n")
}

/// Whether it is deprecated, and how well it is known.
pub fn remarks(about: &About) -> impl Iterator<Item = String> {
    let evidence = about.evidence.as_deref().map(|evidence| match evidence {
        "documented" => "Evidence: documented. The vendor's documentation gives this.".to_owned(),
        "named" => "Evidence: named. The vendor says that this exists, but its form is our guess.".to_owned(),
        "inferred" => {
            "Evidence: inferred. This is our guess, from what other e-signature APIs have.".to_owned()
        }
        other => format!("Evidence: {}.", code(other)),
    });
    about.deprecated.then(|| "**Deprecated** by the API.".to_owned()).into_iter().chain(evidence)
}

/// The docs of `is_closed`.
pub fn closed(states: &[String]) -> TokenStream {
    let states: Vec<_> = states.iter().map(|state| code(state)).collect();
    lines(&format!("Whether nothing more can happen to it: its state is one of {}.", states.join(", ")))
}

/// Doc attributes for Markdown that is known to be safe.
pub fn paragraphs(paragraphs: impl IntoIterator<Item = String>) -> TokenStream {
    lines(&paragraphs.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n"))
}

/// Doc attributes for Markdown that is known to be safe.
pub fn lines(text: &str) -> TokenStream {
    let lines = text.lines().map(|line| format!(" {line}"));
    quote!(#(#[doc = #lines])*)
}

/// A name or value as inline code.
pub fn code(text: &str) -> String {
    match printable(text).replace('`', "'") {
        blank if blank.trim().is_empty() => format!("`\"{blank}\"`"),
        text => format!("`{text}`"),
    }
}

/// A document's Markdown, made safe. Fenced code becomes `text`, and nothing stays indented as code.
pub fn markdown(text: &str) -> String {
    let mut safe = Vec::new();
    let mut is_fenced = false;
    for line in text.lines().map(printable) {
        let bare = line.trim();
        let is_fence = (bare.starts_with("```") && !bare.trim_start_matches('`').contains('`'))
            || bare.starts_with("~~~");
        is_fenced ^= is_fence;
        safe.push(match (is_fence, is_fenced) {
            (true, true) => "```text".to_owned(),
            (true, false) => "```".to_owned(),
            (false, true) => line.replace("```", "'''"),
            (false, false) => one_line(bare),
        });
    }
    safe.extend(is_fenced.then(|| "```".to_owned()));
    safe.join("\n")
}

/// A document's Markdown, made safe and put on one line.
pub fn one_line(text: &str) -> String {
    inline(&printable(text).split_whitespace().collect::<Vec<_>>().join(" "))
}

/// rustc rejects a stray carriage return, and marks that turn the direction of text.
fn printable(text: &str) -> String {
    let turns_text = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| c.is_control() || turns_text(c), " ")
}

/// Keeps code spans and links to the web, and escapes all else that rustdoc would try to resolve.
fn inline(mut rest: &str) -> String {
    let mut safe = String::new();
    while let Some(first) = rest.chars().next() {
        let (written, length) =
            code_span(rest).or_else(|| link(rest)).or_else(|| url(rest)).unwrap_or_else(|| {
                let escape = if "[]<`~\\".contains(first) { "\\" } else { "" };
                (format!("{escape}{first}"), first.len_utf8())
            });
        // Two spans in a row would read as a longer run of backticks.
        if safe.ends_with('`') && written.starts_with('`') {
            safe.push(' ');
        }
        safe += &written;
        rest = &rest[length..];
    }
    safe
}

// Each of these gives what to write for the start of `text`, and how many bytes that stands for.

fn code_span(text: &str) -> Option<(String, usize)> {
    let inside = text.strip_prefix('`')?.split_once('`')?.0;
    (!inside.is_empty()).then(|| (format!("`{inside}`"), inside.len() + 2))
}

/// A link into the vendor's site would lead nowhere here, so only its label is kept.
fn link(text: &str) -> Option<(String, usize)> {
    let (label, rest) = text.strip_prefix('[')?.split_at(text[1..].find(['[', ']'])?);
    let rest = rest.strip_prefix("](")?;
    let target = &rest[..rest.find([')', '['])?];
    let written = match url(target) {
        Some((_, length)) if length == target.len() && !label.contains("://") => {
            format!("[{}]({target})", inline(label))
        }
        _ => inline(label),
    };
    rest[target.len()..].starts_with(')').then_some((written, label.len() + target.len() + 4))
}

fn url(text: &str) -> Option<(String, usize)> {
    let is_bracketed = text.starts_with('<');
    let text = &text[usize::from(is_bracketed)..];
    text.strip_prefix("https://").or(text.strip_prefix("http://"))?;
    let end = text.find(|c: char| " <>\"'`()[]|\\".contains(c)).unwrap_or(text.len());
    let url = text[..end].trim_end_matches(['.', ',', ';', ':', '*']);
    let brackets =
        usize::from(is_bracketed) + usize::from(is_bracketed && text[url.len()..].starts_with('>'));
    Some((format!("<{url}>"), url.len() + brackets))
}
