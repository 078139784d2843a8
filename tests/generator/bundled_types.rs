//! The types of the bundled document, as a user meets them.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use bonafide_sdk::types::{
    CreateEnvelope, DedupeOn, Envelope, EnvelopeStatus, RecipientInput, Session, WebhookEndpoint,
};
use bonafide_sdk::{Client, Timestamp};
use serde_json::{Value, json};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, ResponseTemplate};

#[test]
fn body_is_written_sorted_with_extras_merged_in() {
    let body = CreateEnvelope::new("tpl_1")
        .recipients([RecipientInput::new("ada@example.com").role("signer").name("Ada")])
        .extra("zone", json!({ "b": 1, "a": 2 }))
        .extra("externalId", Value::Null)
        .external_id("overridden")
        .extra("locale", "fi")
        .dedupe_on(DedupeOn::ExternalId);
    let expected = concat!(
        r#"{"dedupeOn":"external_id","externalId":null,"locale":"fi","#,
        r#""recipients":[{"email":"ada@example.com","name":"Ada","role":"signer"}],"#,
        r#""template":"tpl_1","zone":{"a":2,"b":1}}"#,
    );
    assert_eq!(serde_json::to_string(&body).unwrap(), expected);
}

#[test]
#[allow(clippy::needless_borrows_for_generic_args)]
fn map_setter_takes_pairs_owned_or_borrowed() {
    let new = || CreateEnvelope::new("tpl_1");
    let owned = HashMap::from([("team".to_owned(), "people".to_owned())]);
    let expected = new().metadata([("team", "people")]);
    assert_eq!(new().metadata(&[("team", "people")]), expected);
    assert_eq!(new().metadata(&HashMap::from([("team", "people")])), expected);
    assert_eq!(new().metadata(&owned), expected);
    assert_eq!(new().metadata(owned), expected);
}

#[test]
fn unknown_fields_and_values_are_kept_and_null_is_absent() {
    let text = r#"{"id":"env_1","st\u0061tus":"archived","recipients":null,"locale":"fi"}"#;
    let envelope: Envelope = serde_json::from_str(text).unwrap();
    assert_eq!(envelope.id, "env_1");
    assert_eq!(envelope.status, Some(EnvelopeStatus::Other("archived".into())));
    assert_eq!(envelope.recipients, None);
    assert_eq!(json!(envelope), json!({ "id": "env_1", "status": "archived", "locale": "fi" }));
}

#[tokio::test]
async fn optional_field_of_the_wrong_type_moves_to_the_nearest_extra() {
    let server = MockServer::start().await;
    let response =
        json!({ "id": "env_1", "createdAt": 17, "recipients": [{ "id": "rcp_1", "name": ["Ada"] }] });
    Mock::given(any()).respond_with(ResponseTemplate::new(200).set_body_json(&response)).mount(&server).await;
    let client = Client::builder().api_key("key").base_url(server.uri()).build().unwrap();

    let envelope = client.envelopes().get("env_1").await.unwrap().into_inner();
    assert_eq!(json!(envelope.extra), json!({ "createdAt": 17 }));
    assert_eq!(envelope.recipients.as_ref().unwrap()[0].extra["name"], json!(["Ada"]));
    assert_eq!(json!(envelope), response);
    assert_eq!(serde_json::from_value::<Envelope>(response).unwrap(), envelope);
}

#[test]
fn debug_hides_secrets_and_the_values_of_extras() {
    let session = Session::new().url("https://example.com/s3cret").extra("token", "s3cret");
    assert_eq!(format!("{session:?}"), r#"Session { url: <hidden>, expires_at: None, extra: ["token"] }"#);
}

#[test]
fn timestamp_compares_as_an_instant_and_encodes_as_it_came() {
    let minute = Timestamp::from(SystemTime::UNIX_EPOCH + Duration::from_secs(60));
    assert_eq!(minute.as_str(), "1970-01-01T00:01:00Z");
    for text in ["1970-01-01T02:01:00+02:00", "1970-01-01T00:01:00.000Z", "1970-01-01 00:01:00"] {
        let timestamp: Timestamp = serde_json::from_value(json!(text)).unwrap();
        assert_eq!((json!(timestamp), &timestamp), (json!(text), &minute));
    }
    assert!("9999-12-31T23:59:59Z".parse::<Timestamp>().unwrap() > minute);
    assert!("0001-01-01T00:00:00".parse::<Timestamp>().unwrap() < minute);
    for text in
        ["1970-01-01T02:01:00+02:00[Europe/Helsinki]", "1970-01-01T02:01[+02:00]", "1970-01-01T00:01[UTC]"]
    {
        assert_eq!(text.parse(), Ok(minute.clone()));
    }
    for text in ["yesterday", "1970-01-01T02:01:00[Europe/Helsinki]", "1970-01-01T02:01:00 EET"] {
        assert!(text.parse::<Timestamp>().is_err(), "{text}");
    }
}

#[test]
fn json_schema_describes_a_body_and_validates_one() {
    let schema = bonafide_sdk::schemars::schema_for!(CreateEnvelope).to_value();
    assert_eq!(schema["properties"]["template"]["description"], "The template to send.");
    let body = CreateEnvelope::new("tpl_1").recipients([RecipientInput::new("ada@example.com")]);
    assert!(jsonschema::is_valid(&schema, &json!(body)));
    assert!(!jsonschema::is_valid(&schema, &json!({ "template": "tpl_1", "recipients": [{}] })));
}

#[test]
fn envelope_is_closed_once_nothing_more_can_happen_to_it() {
    let is_closed = |status: &str| Envelope::new("env_1").status(status).is_closed();
    assert_eq!(["completed", "voided", "declined", "expired"].map(is_closed), [true; 4]);
    assert_eq!(["sent", "archived"].map(is_closed), [false; 2]);
    assert!(!Envelope::new("env_1").is_closed() && EnvelopeStatus::Declined.is_closed());
}

#[test]
fn json_schema_accepts_nulls_and_the_values_that_the_document_lacks() {
    let schema = bonafide_sdk::schemars::schema_for!(Envelope).to_value();
    let envelope = json!({ "id": 7, "status": "archived", "recipients": null, "locale": "fi" });
    assert!(jsonschema::is_valid(&schema, &envelope) && serde_json::from_value::<Envelope>(envelope).is_ok());
    assert!(
        schema.to_string().contains("declined") && !jsonschema::is_valid(&schema, &json!({ "id": null }))
    );
}

#[test]
fn numeric_id_reads_as_its_digits_unless_it_may_have_been_rounded() {
    let text = r#"{"id":18446744073709551615,"template":7,"externalId":8841,"recipients":[{"id":-1}]}"#;
    let expected = json!({
        "id": "18446744073709551615", "template": "7", "externalId": "8841", "recipients": [{ "id": "-1" }]
    });
    assert_eq!(json!(serde_json::from_str::<Envelope>(text).unwrap()), expected);
    assert!(serde_json::from_str::<Envelope>(r#"{"id":1e30}"#).is_err());
}

#[test]
fn recipients_come_from_bare_addresses_and_one_at_a_time() {
    let [ada, bob] = ["ada@example.com", "bob@example.com"];
    let offer = || CreateEnvelope::new("tpl_1");
    let expected = offer().recipients([RecipientInput::new(ada), RecipientInput::new(bob)]);
    let (owned, borrowed) = (vec![ada.to_owned(), bob.to_owned()], vec![ada, bob]);
    assert_eq!(offer().recipients([ada, bob]), expected);
    assert_eq!(offer().recipients(&owned), expected);
    assert_eq!(offer().recipients(&borrowed), expected);
    assert_eq!(offer().add_recipient(ada).add_recipient(RecipientInput::new(bob)), expected);
    assert_eq!((offer().recipients_or_empty().len(), expected.recipients_or_empty().len()), (0, 2));
}

#[test]
fn debug_shows_only_the_origin_of_a_url() {
    let shown = |url: &str| format!("{:?}", WebhookEndpoint::new("we_1").url(url));
    assert!(
        shown("https://ada:s3cret@example.com:8443/s3cret?s3cret")
            .contains(r#"url: "https://example.com:8443/…","#)
    );
    assert!(shown("/s3cret").contains(r#"url: "<hidden>""#));
    let noted =
        Envelope::new("env_1").metadata([("page", "https://example.com/s3cret"), ("team", "hr: people")]);
    assert!(format!("{noted:?}").contains(r#"{"page":"https://example.com/…","team":"hr: people"}"#));
}
