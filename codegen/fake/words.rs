//! What the document calls the fields, states and events that the rules of signing speak of.

use std::collections::BTreeMap;

use super::routes::Route;
use super::schemas::{CLOSED, EVENTS, Schemas};
use crate::codegen::api::counterparts::meaning;
use crate::codegen::names::words;
use crate::codegen::schema::Parts;

/// The document's word for each of ours that it has one for.
pub fn of<'a>(
    routes: &[Route<'a>],
    event: Option<&Parts<'a>>,
    schemas: &Schemas<'a>,
) -> BTreeMap<&'a str, &'a str> {
    let Some(create) = routes.iter().find(|route| route.is("envelopes.create")) else {
        return BTreeMap::new();
    };
    let field = |ours: &str, within: &[Parts<'a>]| {
        let fields = within.iter().flat_map(|parts| schemas.any_fields(parts));
        fields.filter(|(name, _)| means(name, ours)).min_by_key(|(name, _)| *name != ours)
    };
    let choices = |ours, within| field(ours, within).map(|(_, it)| schemas.choices(&it)).unwrap_or_default();

    let shown: Vec<_> = create.resources().collect();
    let envelope: Vec<_> = create.request.iter().chain(&shown).cloned().collect();
    // Under whatever name, a list of things with an address is one of recipients.
    let lists = envelope.iter().flat_map(|parts| schemas.any_fields(parts));
    let lists = lists.filter_map(|(name, list)| Some((name, schemas.items(&list)?)));
    let mut people: Vec<_> =
        lists.filter(|(_, it)| field("email", std::slice::from_ref(it)).is_some()).collect();
    people.sort_by_key(|(name, _)| !means(name, "recipients"));
    let (lists, person): (Vec<_>, Vec<_>) = people.into_iter().unzip();

    let mut found = BTreeMap::from_iter(lists.first().map(|name| ("recipients", *name)));
    let event = Vec::from_iter(event.cloned());
    let fields = [("template", &envelope), ("status", &shown), ("email", &person), ("signedAt", &person)];
    found.extend(fields.iter().filter_map(|(ours, within)| Some((*ours, field(ours, within)?.0))));
    for (opening, choices) in [("pending", choices("status", &person)), ("sent", choices("status", &shown))] {
        let is_open = |it: &&str| !means(it, "draft") && !CLOSED.iter().any(|closed| means(it, closed));
        found.extend(choices.iter().copied().find(is_open).map(|theirs| (opening, theirs)));
        found.extend(spellings(&CLOSED, &choices).chain(spellings(&[opening], &choices)));
    }
    found.extend(spellings(&EVENTS, &choices("type", &event)));
    found
}

fn spellings<'a>(ours: &[&'a str], theirs: &[&'a str]) -> impl Iterator<Item = (&'a str, &'a str)> {
    ours.iter().filter_map(|ours| Some((*ours, *theirs.iter().find(|it| means(it, ours))?)))
}

/// Also word by word, so that `signer_signed` means `recipient.signed`.
fn means(theirs: &str, ours: &str) -> bool {
    let meanings = |name| Vec::from_iter(words(name).iter().map(|word| meaning(word)));
    meaning(theirs) == meaning(ours) || meanings(theirs) == meanings(ours)
}
