//! A method's rustdoc: what it does, its route, what the client adds, its arguments and its evidence.

use proc_macro2::TokenStream;

use super::arguments::{Argument, Arguments, Variation};
use super::prose;
use crate::codegen::api::Operation;

/// What a method has in place of the operation's summary, which would read the same on all three.
struct Opening {
    text: &'static str,
    example: &'static str,
}

const ONCE: Opening = Opening {
    text: "Sends `body` once, however often this runs: on any day, and under any API key.\n\n\
        It sets `externalId` and `dedupeOn` over whatever the body has. Let the id name the document, and give a \
        corrected one a new id. If what exists under it is voided or differs from `body`, the error is a \
        [`Conflict`](crate::ErrorKind::Conflict). See [Sending exactly once](crate::manual::exactly_once).",
    example: r#"let offer = CreateEnvelope::new("tpl_offer").recipients(["ada@example.com"]);
let sent = client.envelopes().create_once("offer-8841-v2", offer.clone()).await?;

// The job runs again, and nobody is mailed.
let again = client.envelopes().create_once("offer-8841-v2", offer).await?;
assert!(again.meta().deduplicated() && again.id == sent.id);"#,
};
const MANY: Opening = Opening {
    text: "Sends each of any number of rows once, as a [`Batch`] that is safe to run again.\n\n\
        `rows` is an iterator or a stream of `(external id, body)`, or of `Result`s of those. \
        See [Batches](crate::manual::jobs).",
    example: r#"let staff = [(1001, "ada@example.com"), (1002, "bo@example.com")];
let rows = staff.map(|(number, email)| {
    (format!("handbook-v7-{number}"), CreateEnvelope::new("tpl_handbook").recipients([email]))
});
let report = client.envelopes().create_many(rows).report().await;
assert_eq!(report.to_string(), "2 succeeded, 0 failed, 0 in doubt");"#,
};
const EXAMPLE_START: &str = "```
use bonafide_sdk::types::CreateEnvelope;

# #[tokio::main] async fn main() -> Result<(), bonafide_sdk::Error> {
# let client = bonafide_sdk::testing::FakeServer::in_memory().client();";
const EXAMPLE_END: &str = "# Ok(()) }\n```";

const RUNS_TWICE: &str = "A job that may run twice should use the `_once` form of this method.";
const WITH_FILES: &str = "Sends the body as a multipart form, with its files.";
const KEYED: &str = "It gets an `Idempotency-Key`, so a retry cannot be taken for a new request.";
const PUBLIC: &str = "It is public, and is sent without the API key.";
const PAGED: &str = "Awaiting it gives one page. [`items`](Call::items) and [`pages`](Call::pages) give all.";
const OWN_SERVER: &str = "The document gives it a server of its own. Call it on a client with that base URL.";

pub fn of(operation: &Operation, variation: Variation, arguments: &Arguments) -> TokenStream {
    let Operation { summary, about, method, path, .. } = operation;
    let opening = match variation {
        Variation::Once => Some(ONCE),
        Variation::Many => Some(MANY),
        Variation::Plain | Variation::WithFiles => None,
    };
    let example = opening.as_ref().filter(|_| operation.is_bundled).map(|opening| opening.example);
    let notes = [
        (RUNS_TWICE, variation == Variation::Plain && operation.dedupe.is_some()),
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
        Some(opening.map_or_else(|| prose::markdown(summary), |opening| opening.text.into())),
        example.map(|example| [EXAMPLE_START, example, EXAMPLE_END].join("\n")),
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
