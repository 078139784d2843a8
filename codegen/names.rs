//! Rust names from whatever a document calls things.

use std::collections::HashMap;

use heck::{ToPascalCase, ToSnakeCase};

pub use super::field_names::{is_has_more, letters, sounds_secret};

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern \
    false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self \
    static struct super trait true try type typeof unsafe unsized use virtual where while yield";

/// The lower-case ASCII words of a name in any style.
pub fn words(name: &str) -> Vec<String> {
    let mut plain = name.replace('\'', "").replace(|c: char| !c.is_ascii_alphanumeric(), " ");
    // These would split as `i_ds` and `o_auth`.
    for (acronym, word) in
        [("IDs", "Ids"), ("URLs", "Urls"), ("URIs", "Uris"), ("APIs", "Apis"), ("OAuth", "Oauth")]
    {
        plain = plain.replace(acronym, word);
    }
    plain.to_snake_case().split_terminator('_').map(str::to_owned).collect()
}

/// Whether the last word of a name is one of `nouns`, in the singular or the plural.
pub fn ends_in(name: &str, nouns: &[&str]) -> bool {
    words(name).last().is_some_and(|last| nouns.contains(&singular(last).as_str()))
}

/// A name for a field, argument or method.
pub fn snake(name: &str) -> String {
    match words(&spell_symbols(name)).join("_") {
        name if name.is_empty() => "value".to_owned(),
        name if name.starts_with(|c: char| c.is_ascii_digit()) => format!("n{name}"),
        name if KEYWORDS.split(' ').any(|keyword| keyword == name) => name + "_",
        name => name,
    }
}

/// A name for a type or variant.
pub fn pascal(name: &str) -> String {
    // Twice, since progenitor recases names and `a_b` settles only then: `AB`, `Ab`.
    match words(&spell_symbols(name)).join("_").to_pascal_case().to_pascal_case() {
        name if name.is_empty() => "Value".to_owned(),
        name if name.starts_with(|c: char| c.is_ascii_digit()) => format!("N{name}"),
        name if name == "Self" => "Itself".to_owned(),
        name => name,
    }
}

/// Keeps apart names that differ only in symbols: `<` and `>=`, `date` and `-date`.
fn spell_symbols(name: &str) -> String {
    let spell = |(position, symbol): (usize, char)| match symbol {
        '<' => " less ".to_owned(),
        '>' => " greater ".to_owned(),
        '=' => " equal ".to_owned(),
        '!' if position == 0 => "not ".to_owned(),
        '+' if position == 0 => "plus ".to_owned(),
        '-' if position == 0 => "minus ".to_owned(),
        '*' => " all ".to_owned(),
        other => other.to_string(),
    };
    name.chars().enumerate().map(spell).collect()
}

/// An English noun without its plural ending, as far as a few rules go.
pub fn singular(noun: &str) -> String {
    let ends = |endings: &[&str]| endings.iter().any(|ending| noun.ends_with(ending));
    match noun.strip_suffix('s') {
        None => noun.to_owned(),
        Some(_) if ends(&["ss", "us", "sis", "lias"]) || noun.len() < 3 => noun.to_owned(),
        Some(_) if ends(&["ies"]) => format!("{}y", &noun[..noun.len() - 3]),
        Some(_) if ends(&["sses", "tuses", "liases", "xes", "ches", "shes"]) => {
            noun[..noun.len() - 2].to_owned()
        }
        Some(stem) => stem.to_owned(),
    }
}

pub fn is_plural(noun: &str) -> bool {
    singular(noun) != noun
}

/// Names that must differ from each other.
#[derive(Default)]
pub struct Namespace {
    /// Each name in use, with the last number that was tried after it.
    taken: HashMap<String, usize>,
    reserved: &'static [&'static str],
    suffix: &'static str,
}

impl Namespace {
    /// A namespace in which the `reserved` names get `suffix`.
    pub fn reserving(reserved: &'static [&'static str], suffix: &'static str) -> Self {
        Self { taken: HashMap::new(), reserved, suffix }
    }

    pub fn is_free(&self, name: &str) -> bool {
        !self.taken.contains_key(name)
    }

    /// Takes `wanted`, with a number after it if it is in use.
    pub fn claim(&mut self, mut wanted: String) -> String {
        if self.reserved.contains(&wanted.as_str()) {
            wanted += self.suffix;
        }
        let mut name = wanted.clone();
        while !self.is_free(&name) {
            let number = self.taken.entry(wanted.clone()).or_insert(1);
            *number += 1;
            name = format!("{}{number}", wanted.trim_end_matches('_'));
        }
        self.taken.insert(name.clone(), 1);
        name
    }
}
