//! Responses that differ from the document.

use bonafide_sdk::types::{CreateEnvelope, Envelope, EnvelopeStatus};
use bonafide_sdk::{Error, ErrorKind, Outcome};
use serde_json::{Value, json};

use crate::wire::{Wire, answer, created};

async fn get(body: impl ToString) -> Result<Envelope, Error> {
    Ok(Wire::serving([answer(200, body.to_string())]).client().envelopes().get("env_1").await?.into_inner())
}

#[tokio::test]
async fn unknown_values_and_fields_are_kept_and_null_is_absent() {
    let envelope =
        get(json!({"id": "e", "status": "archived", "mode": "test", "recipients": null})).await.unwrap();
    assert_eq!(envelope.status.as_ref().map(EnvelopeStatus::as_str), Some("archived"));
    assert_eq!((envelope.extra.get("mode"), &envelope.recipients), (Some(&json!("test")), &None));
}

#[tokio::test]
async fn optional_field_of_another_type_moves_to_extra_at_the_smallest_place() {
    let body =
        json!({"id": "e", "template": {"id": "t"}, "createdAt": 17, "recipients": [{"id": "r", "name": 7}]});
    let envelope = get(&body).await.unwrap();

    assert_eq!((&envelope.template, envelope.extra.get("template")), (&None, Some(&body["template"])));
    assert_eq!(envelope.recipients.as_ref().unwrap()[0].extra.get("name"), Some(&json!(7)));
    assert_eq!(serde_json::to_value(&envelope).unwrap(), body);
    assert_eq!(serde_json::from_value::<Envelope>(body).unwrap(), envelope);
}

#[tokio::test]
async fn unreadable_success_says_why_and_keeps_its_body() {
    let error = get("{}").await.unwrap_err();
    assert_eq!((error.kind(), error.outcome()), (ErrorKind::Decode, Outcome::Applied));
    assert!(error.to_string().contains("missing field `id`") && error.body().unwrap() == b"{}", "{error}");
    let deep = format!(r#"{{"id":"e","x":{}}}"#, "[".repeat(100_000));
    assert_eq!(get(deep).await.unwrap_err().kind(), ErrorKind::Decode);
    assert_eq!(get("\u{feff}{\"id\":\"e\"}").await.unwrap().id, "e");
}

#[tokio::test]
async fn half_an_emoji_costs_one_character_and_not_the_response() {
    let envelope = get(r#"{"id":"e","externalId":"\ud83d\ude00 \\ud83d \ude00\ud83d"}"#).await.unwrap();
    assert_eq!(envelope.external_id.unwrap(), "\u{1f600} \\ud83d \u{fffd}\u{fffd}");
}

#[tokio::test]
async fn request_read_from_json_keeps_its_unknown_fields_and_an_extra_wins() {
    let text = r#"{"template": "t", "locale": "fi", "recipients": [{"email": "a@example.com", "order": 1}]}"#;
    let body = serde_json::from_str::<CreateEnvelope>(text)
        .unwrap()
        .external_id("x")
        .extra("externalId", Value::Null);
    let wire = Wire::serving([created()]);
    wire.client().envelopes().create(body).auto_external_id(false).await.unwrap();

    let sent = r#"{"externalId":null,"locale":"fi","recipients":[{"email":"a@example.com","order":1}],"template":"t"}"#;
    assert_eq!(wire.requests()[0].text(), sent);
}

#[tokio::test]
async fn unreadable_success_names_the_field_and_quotes_no_value() {
    #[derive(Debug, serde::Deserialize)]
    enum Mode {
        Test,
    }
    #[derive(Debug, serde::Deserialize)]
    struct Own {
        #[serde(rename = "modes")]
        _modes: Option<Vec<Mode>>,
        #[serde(rename = "count")]
        _count: Option<u8>,
        #[serde(rename = "address")]
        _address: Option<std::net::IpAddr>,
    }
    for (body, is_own, why) in [
        (json!({"data": [{"id": "s3cret"}, {"x": "s3cret"}]}), false, "missing field `id` at `data[1]`"),
        (json!({"data": [{"id": ["s3cret"]}]}), false, "expected an id at `data[0].id`"),
        (json!({"data": "s3cret"}), false, "expected an array at `data`"),
        (json!({"modes": ["Test", "s3cret"]}), true, "expected `Test` at `modes[1]`"),
        (json!({"count": "s3cret, expected s3cret"}), true, "expected u8 at `count`"),
        (json!({"address": "s3cret"}), true, "unexpected value at `address`"),
    ] {
        let wire = Wire::serving([answer(200, body.to_string())]);
        let list = wire.client().envelopes().list();
        let error = if is_own { list.decode::<Own>().await.unwrap_err() } else { list.await.unwrap_err() };
        let message = error.to_string();
        assert!(message.contains(why) && !message.contains("s3cret"), "{message}");
    }
}
