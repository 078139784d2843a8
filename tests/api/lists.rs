//! Lists: a page ahead, and never silently short or endless.

use bonafide_sdk::ErrorKind;
use futures_util::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

use crate::wire::{Step, Wire, answer, problem};

/// A page with an envelope for each letter of `ids`, and these other fields.
fn page(ids: &str, mut fields: Value) -> Step {
    fields["data"] = ids.chars().map(|id| json!({ "id": id })).collect();
    answer(200, fields.to_string())
}

fn to(cursor: impl Into<Value>) -> Value {
    json!({ "nextCursor": cursor.into() })
}

/// The ids read, and the kind of error that followed them.
async fn read(wire: &Wire) -> (String, Option<ErrorKind>) {
    let results: Vec<_> = wire.client().envelopes().list().items().collect().await;
    let ids = results.iter().flatten().map(|envelope| envelope.id.as_str()).collect();
    assert!(results.iter().rev().skip(1).all(Result::is_ok));
    (ids, results.last().and_then(|last| last.as_ref().err()).map(|error| error.kind()))
}

#[tokio::test]
async fn list_is_whole_or_ends_in_an_error_after_the_items_in_hand() {
    let (paging, first) = (Some(ErrorKind::Paging), || page("ab", to("1")));
    let cases = [
        (vec![first(), page("", to("2")), page("c", to(Value::Null))], "abc", None),
        (vec![first(), page("c", to(""))], "abc", None),
        (vec![first(), page("c", json!({"total": 3}))], "abc", None),
        (vec![page("ab", to(7)), page("c", json!({}))], "abc", None),
        (vec![first(), answer(503, ""), page("c", json!({}))], "abc", None),
        (vec![page("a", json!({"hasMore": false, "next": null}))], "a", None),
        (vec![page("a", json!({"nextCursor": null, "total": 1}))], "a", None),
        (vec![page("a", json!({})).header("link", "</terms>; rel=\"help\"")], "a", None),
        (vec![page("ab", json!({"total": 2, "limit": 50}))], "ab", None),
        (vec![page("ab", json!({"total": 3}))], "ab", paging),
        (vec![page("ab", json!({"limit": 2, "totalPages": 2}))], "ab", paging),
        (vec![page("ab", json!({"total": 2, "next_cursor": "1"}))], "ab", paging),
        (vec![page("a", json!({"hasMore": true}))], "a", paging),
        (vec![page("a", json!({"next_cursor": "1"}))], "a", paging),
        (vec![page("a", json!({})).header("link", "</p1>; rel=prev, </p3>; REL=\"last next\"")], "a", paging),
        (vec![first()], "ab", paging),
        (vec![first(), page("c", json!({"nextCursor": "", "has_more": true}))], "abc", paging),
        (vec![page("a", json!({"nextCursor": "", "total": 1}))], "a", None),
        (vec![first(), page("c", to("2")), page("d", to("1"))], "abcd", paging),
        (vec![first(), page("c", to(json!({"after": 1})))], "abc", paging),
        (vec![first(), answer(200, r#"{"items":[]}"#)], "ab", paging),
        (vec![first(), answer(200, r#"{"data":null}"#)], "ab", paging),
        (vec![first(), answer(200, r#"{"data":{"id":"c"}}"#)], "ab", paging),
        (vec![first(), answer(200, r#"{"data":[{"id":"c","status":7}]}"#)], "abc", None),
        (vec![first(), answer(200, r#"{"data":[{"id":"c"},{}]}"#)], "ab", Some(ErrorKind::Decode)),
        (vec![first(), problem(400, "bad-cursor")], "ab", Some(ErrorKind::Api)),
    ];
    for (steps, ids, error) in cases {
        assert_eq!(read(&Wire::serving(steps.clone())).await, (ids.into(), error), "{steps:?}");
    }
}

#[tokio::test]
async fn a_thousand_empty_pages_in_a_row_are_an_error() {
    let wire = Wire::scripted(|number| page(if number == 5 { "a" } else { "" }, to(number.to_string())));
    assert_eq!(read(&wire).await, ("a".into(), Some(ErrorKind::Paging)));
    assert_eq!(wire.requests().len(), 1006);
}

#[tokio::test]
async fn page_that_repeats_an_earlier_one_is_an_error_before_its_items() {
    let paging = Some(ErrorKind::Paging);
    let signed = |url: &str| {
        let data = json!([{ "id": "a", "url": url }, { "id": "b" }]);
        answer(200, json!({ "data": data, "nextCursor": url }).to_string())
    };
    let cases = [
        (vec![page("a", to(1)), page("a", to(2))], "a", paging),
        (vec![page("ab", to(1)), page("ab", to(Value::Null))], "ab", paging),
        (vec![signed("first"), signed("second")], "ab", paging),
        (vec![page("bcd", to(1)), page("abc", to(2))], "bcd", paging),
        (vec![page("ab", to(1)), page("cd", to(2)), page("ab", to(3))], "abcd", paging),
        // An item that is pinned to the top, a cursor that is an id, and a list that has ended.
        (vec![page("pa", to(1)), page("pb", to(Value::Null))], "papb", None),
        (vec![page("a", to("b")), page("b", to(Value::Null))], "ab", None),
        (vec![page("a", json!({"nextCursor": "a", "hasMore": false}))], "a", None),
    ];
    for (steps, ids, error) in cases {
        assert_eq!(read(&Wire::serving(steps.clone())).await, (ids.into(), error), "{steps:?}");
    }
}

#[tokio::test]
async fn cursor_may_be_absent() {
    let (wire, saved) = (Wire::scripted(|_| page("", json!({}))), Some("saved".to_owned()));
    let list = || wire.client().envelopes().list();
    for call in
        [list().cursor(&saved), list().cursor(saved.as_deref()), list().cursor("x").cursor(None::<String>)]
    {
        call.await.unwrap();
    }
    assert_eq!(wire.targets(), ["/v1/envelopes?cursor=saved", "/v1/envelopes?cursor=saved", "/v1/envelopes"]);
}

#[tokio::test]
async fn pages_resume_from_a_cursor_and_keep_their_other_parameters() {
    let wire = Wire::serving([page("a", to("b&c=d")), page("b", to(Value::Null))]);
    let list = wire.client().envelopes().list().limit(9).limit(1).cursor("saved");
    let pages: Vec<_> = list.pages().try_collect().await.unwrap();

    assert_eq!(pages[0].next_cursor.as_deref(), Some("b&c=d"));
    assert_eq!(
        wire.targets(),
        ["/v1/envelopes?limit=1&cursor=saved", "/v1/envelopes?limit=1&cursor=b%26c%3Dd"]
    );
}

#[tokio::test]
async fn list_fetches_exactly_one_page_ahead_and_stops_when_dropped() {
    let wire = Wire::scripted(|number| page("ab", to(number.to_string())));
    let client = wire.client();
    let mut items = client.envelopes().list().items();
    items.next().await.unwrap().unwrap();
    // The stream is not being polled, so only a fetch of its own can bring this about.
    wire.has_received(2).await;

    // Awaiting the call gives one page. These round trips also give a runaway list its chance to show.
    let round_trips = async || {
        for _ in 0..5 {
            assert_eq!(client.templates().list().await.unwrap().data.len(), 2);
        }
        wire.targets().iter().filter(|target| target.starts_with("/v1/envelopes")).count()
    };
    assert_eq!(round_trips().await, 2);
    items.next().await.unwrap().unwrap();
    drop(items);
    assert_eq!(round_trips().await, 2);
}
