//! A method's rustdoc: what it does, its route, what the client adds, its arguments and its evidence.

use proc_macro2::TokenStream;

use super::arguments::{Argument, Arguments, Variation};
use super::prose;
use crate::codegen::api::Operation;

const ONCE: &str = "**Safe to run again:** it sets `externalId` and `dedupeOn` over whatever the body has, \
    so that a second run, on any day and under any key, creates nothing new. If the id belongs to \
    something else, the error is a [`Conflict`](crate::ErrorKind::Conflict).";
const MANY: &str = "**A batch:** `rows` is an iterator or a stream of `(external id, body)`, each of which is \
    sent at most once, on any run. See [`Batch`].";
const WITH_FILES: &str = "Sends the body as a multipart form, with its files.";
const KEYED: &str = "It gets an `Idempotency-Key`, so a retry cannot be taken for a new request.";
const PUBLIC: &str = "It is public, and is sent without the API key.";
const PAGED: &str = "Awaiting it gives one page. [`items`](Call::items) and [`pages`](Call::pages) give all.";
const OWN_SERVER: &str = "The document gives it a server of its own. Call it on a client with that base URL.";

pub fn of(operation: &Operation, variation: Variation, arguments: &Arguments) -> TokenStream {
    let Operation { summary, about, method, path, .. } = operation;
    let notes = [
        (ONCE, variation == Variation::Once),
        (MANY, variation == Variation::Many),
        (WITH_FILES, variation == Variation::WithFiles),
        (KEYED, operation.keyed),
        (PUBLIC, operation.public),
        (PAGED, operation.paging.is_some()),
        (OWN_SERVER, operation.has_own_server),
    ];
    let notes: Vec<_> = notes.into_iter().filter_map(|(note, applies)| applies.then_some(note)).collect();
    let required: Vec<_> = arguments.required.iter().map(list_item).collect();
    let optional: Vec<_> = arguments.optional.iter().map(|setter| format!("`{}`", setter.name)).collect();
    let paragraphs = [
        Some(prose::markdown(summary)),
        Some(prose::code(&format!("{method} {path}"))),
        (about.description != *summary).then(|| prose::markdown(&about.description)),
        Some(notes.join(" ")),
        Some(required.join("\n")),
        (!optional.is_empty()).then(|| format!("Optional, as setters on the call: {}.", optional.join(", "))),
    ];
    prose::paragraphs(paragraphs.into_iter().flatten().chain(prose::remarks(about)))
}

fn list_item(Argument { name, about, role, .. }: &Argument) -> String {
    let text = if about.description.is_empty() { role.clone() } else { prose::one_line(&about.description) };
    let deprecated = about.deprecated.then(|| " (deprecated)".to_owned());
    let evidence =
        about.evidence.as_deref().map(|evidence| format!(" (evidence: {})", prose::code(evidence)));
    format!("- `{name}`{}: {text}", deprecated.into_iter().chain(evidence).collect::<String>())
}
