//! What the fake makes up for a value that nobody gave it.

use serde_json::{Value, json};

use crate::codegen::json::Json;
use crate::codegen::names::letters;
use crate::codegen::schema::Parts;

/// Optional fields that a real server would surely send, as `letters` gives them.
const EXPECTED: [&str; 4] = ["id", "createdat", "status", "url"];

/// The ids of anything else start with its first three letters.
const ID_PREFIXES: [(&str, &str); 6] = [
    ("events", "evt"),
    ("files", "file"),
    ("recipients", "rcp"),
    ("signinglinks", "link"),
    ("templates", "tpl"),
    ("webhookendpoints", "whe"),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Request,
    Response,
}

/// Where a schema stands, which decides what is made up for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place<'a> {
    pub name: &'a str,
    /// For an id, the name of what it is the id of.
    pub id_of: Option<&'a str>,
    pub side: Side,
}

pub fn is_expected(name: &str) -> bool {
    EXPECTED.contains(&letters(name).as_str())
}

/// The fake's `Filler` for a schema that offers no choice of variants.
pub fn filler(parts: &Parts<'_>, place: Place<'_>) -> Value {
    let choices = listed(parts);
    let may_be_null = parts.allows_null() && (choices.is_empty() || choices.contains(&Json::Null));
    let fixed = match parts.kinds().first().copied() {
        _ if parts.is_only_null() || may_be_null && !is_expected(place.name) => Value::Null,
        _ if !choices.is_empty() => choices[0].to_value(),
        // The fake turns the digits into a number.
        Some("integer" | "number") if place.id_of.is_some() => return json!({ "Serial": ["", 1] }),
        Some("integer" | "number") => {
            let [least, most] = range(parts);
            (least.unwrap_or(0.0).ceil().max(0.0).min(most.unwrap_or(f64::MAX).floor()) as i64).into()
        }
        Some("boolean") => false.into(),
        Some("array") => json!([]),
        Some("string") => return text(parts, place),
        None if place.id_of.is_some() => return text(parts, place),
        _ => json!({}),
    };
    json!({ "Fixed": fixed })
}

fn text(parts: &Parts<'_>, Place { name, id_of, side }: Place<'_>) -> Value {
    let example = parts.get("example").text().or(parts.get("examples").items().first().and_then(Json::text));
    let is_named = |ending| letters(name).ends_with(ending);
    let is_later = letters(name).starts_with("expire");
    let time = json!({ "Time": if is_later { 3600 } else { 0 } });
    let length = |keyword| number(parts, keyword).map(|length| usize::from(length as u16));
    let (least, most) = (length("minLength").unwrap_or(0), length("maxLength").unwrap_or(usize::MAX));
    // What it starts with, and how many digits of a serial number follow.
    let (head, digits) = match (parts.format(), example, parts.get("pattern").text(), id_of) {
        ("date-time", ..) => return time,
        ("date", ..) => ("2030-01-31".into(), 0),
        ("time", ..) => ("09:30:00Z".into(), 0),
        ("duration", ..) => ("PT1H".into(), 0),
        ("uuid", ..) => ("00000000-0000-4000-8000-".into(), 12),
        (format, ..) if format == "email" || is_named("email") => ("someone@example.com".into(), 0),
        (_, Some(example), _, Some(_)) => {
            // Digits fit wherever an id's random end does.
            let head = example.trim_end_matches(|letter: char| letter.is_ascii_alphanumeric());
            (head.into(), (example.len() - head.len()).max(1))
        }
        (_, Some(example), Some(_), _) => (example.into(), 0),
        (_, None, Some(pattern), _) => {
            let is_literal = |letter: &char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
            let count = pattern.split(['{', ',', '}']).nth(1).and_then(|count| count.parse::<u8>().ok());
            (
                pattern.trim_start_matches('^').chars().take_while(is_literal).collect(),
                count.unwrap_or(8).into(),
            )
        }
        (.., Some(noun)) => (id_prefix(&letters(noun)), 8),
        (format, ..) if format.starts_with("ur") || is_named("url") => ("https://fake.invalid/".into(), 8),
        _ if is_named("edat") || is_later => return time,
        // A request may name its resource, and two must not give the same name.
        _ if side == Side::Request && most > 4 => (name.to_owned(), 4),
        _ => (name.to_owned(), 0),
    };
    let digits = digits.min(most);
    let head: String =
        format!("{head:x<0$}", least.saturating_sub(digits)).chars().take(most - digits).collect();
    if digits == 0 { json!({ "Fixed": head }) } else { json!({ "Serial": [head, digits] }) }
}

fn id_prefix(noun: &str) -> String {
    let known = ID_PREFIXES.iter().find(|(known, _)| *known == noun);
    format!("{}_", known.map_or(&noun[..noun.len().min(3)], |(_, prefix)| prefix))
}

/// The inclusive bounds of a number. OpenAPI 3.0 has flags where 3.1 has exclusive bounds.
pub fn range(parts: &Parts<'_>) -> [Option<f64>; 2] {
    let bound = |inclusive, exclusive, inwards: fn(f64) -> f64| {
        let flagged = number(parts, inclusive).filter(|_| parts.get(exclusive).is_true());
        flagged.or(number(parts, exclusive)).map(inwards).or(number(parts, inclusive))
    };
    [
        bound("minimum", "exclusiveMinimum", f64::next_up)
            .or(parts.format().starts_with("uint").then_some(0.0)),
        bound("maximum", "exclusiveMaximum", f64::next_down)
            .or((parts.format() == "uint32").then_some(u32::MAX.into())),
    ]
}

/// The values that `const` or `enum` allows. All parts must hold, so the shortest list counts.
pub fn listed<'a>(parts: &Parts<'a>) -> &'a [Json] {
    let lists = parts.iter().map(|part| part.get("const").map_or(part["enum"].items(), std::slice::from_ref));
    lists.filter(|list| !list.is_empty()).min_by_key(|list| list.len()).unwrap_or_default()
}

pub fn number(parts: &Parts<'_>, keyword: &str) -> Option<f64> {
    parts.get(keyword).to_value().as_f64()
}
