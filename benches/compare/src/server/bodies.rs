//! The JSON that the server sends.

use bytes::Bytes;

/// About 450 bytes, with every member that the document gives an envelope.
pub fn envelope(number: u64, status: &str, misshapen: bool) -> String {
    let recipient = |place: u64, name: &str| {
        let id = 2 * number + place;
        format!(
            r#"{{"id":"rcp_{id:016x}","email":"{name}.{number}@example.com","name":"{name} Example","role":"signer","status":"pending"}}"#
        )
    };
    let (first, second) = (recipient(0, "Ada"), recipient(1, "Grace"));
    let created_at = if misshapen { "true" } else { r#""2026-03-14T09:26:53.589Z""# };
    format!(
        r#"{{"id":"env_{number:016x}","template":"tpl_00000000000000a1","externalId":"offer-{number}","status":"{status}","createdAt":{created_at},"recipients":[{first},{second}],"metadata":{{"office":"Helsinki","team":"people"}}}}"#
    )
}

/// A page's cursor is its number.
pub fn page(number: u64, pages: u64, size: u64, misshapen: bool) -> Bytes {
    let items: Vec<_> = (0..size).map(|place| envelope(number * size + place, "sent", misshapen)).collect();
    let next = if number + 1 < pages { format!(r#""{}""#, number + 1) } else { "null".into() };
    format!(r#"{{"data":[{}],"nextCursor":{next}}}"#, items.join(",")).into()
}

pub fn problem(name: &str, faults: usize) -> String {
    let faults = vec![r##"{"pointer":"#/recipients/0/email","detail":"This is not an address."}"##; faults];
    format!(
        r#"{{"type":"https://problems.example/{name}","detail":"The request was not served.","errors":[{}]}}"#,
        faults.join(",")
    )
}
