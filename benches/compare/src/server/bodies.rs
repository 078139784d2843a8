//! The JSON that the server sends.

use bytes::Bytes;

use super::envelopes::hash;

/// About 450 bytes, with every field that the document gives an envelope. Its ids are random, as real
/// ones are, or it would compress too well.
pub fn envelope(number: u64, status: &str, misshapen: bool) -> String {
    let recipient = |name: &str| {
        let (id, user) = (hash((number, name)), name.to_lowercase());
        format!(
            r#"{{"id":"rcp_{id:016x}","email":"{user}-{number}@example.com","name":"{name} Example","role":"signer","status":"pending"}}"#
        )
    };
    let (id, first, second) = (hash(number), recipient("Ada"), recipient("Grace"));
    let created_at = if misshapen { "true" } else { r#""2026-03-14T09:26:53.589Z""# };
    format!(
        r#"{{"id":"env_{id:016x}","template":"tpl_00000000000000a1","externalId":"offer-{number}","status":"{status}","createdAt":{created_at},"recipients":[{first},{second}],"metadata":{{"office":"Helsinki","team":"people"}}}}"#
    )
}

/// A page's cursor is its number.
pub fn page(number: u64, pages: u64, size: u64, misshapen: bool) -> Bytes {
    let items: Vec<_> = (0..size).map(|place| envelope(number * size + place, "sent", misshapen)).collect();
    let next = if number + 1 < pages { format!(r#""{}""#, number + 1) } else { "null".into() };
    format!(r#"{{"data":[{}],"nextCursor":{next}}}"#, items.join(",")).into()
}

pub fn problem(name: &str, errors: usize) -> String {
    let errors = vec![r##"{"pointer":"#/recipients/0/email","detail":"This is not an address."}"##; errors];
    format!(
        r#"{{"type":"https://problems.example/{name}","detail":"The request was not served.","errors":[{}]}}"#,
        errors.join(",")
    )
}
