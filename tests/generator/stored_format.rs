//! Users store the JSON that generated types write, so it never changes, and it always reads back.

use std::fmt::Debug;

use bonafide_sdk::types::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Reads `stored` from text, from a stream, from a `Value` and as YAML, and writes it again.
#[track_caller]
fn read_back<T: Serialize + DeserializeOwned + PartialEq + Debug>(stored: &str) -> T {
    let read: T = serde_json::from_str(stored).unwrap();
    assert_eq!(serde_json::to_string(&read).unwrap(), stored);
    assert_eq!(serde_json::from_reader::<_, T>(stored.as_bytes()).unwrap(), read);
    assert_eq!(serde_json::from_value::<T>(json!(read)).unwrap(), read);
    assert_eq!(serde_saphyr::from_str::<T>(stored).unwrap(), read);
    read
}

/// Each of these has every field of its type, as 0.1.0 wrote it.
#[test]
fn json_of_every_type_is_pinned() {
    macro_rules! whole {
        ($($ty:ident $(in $page:ident)?: $stored:expr,)*) => {$(
            assert!(read_back::<$ty>($stored).extra.is_empty());
            $(for cursor in [r#","nextCursor":"c""#, r#","nextCursor":null"#, ""] {
                let page: $page = read_back(&format!(r#"{{"data":[{}]{cursor}}}"#, $stored));
                assert!(page.extra.is_empty() && page.data.len() == 1);
            })?
        )*};
    }
    whole! {
        CreateEnvelope: concat!(
            r#"{"dedupeOn":"external_id","externalId":"x","metadata":{"a":"1","b":"é\n"},"#,
            r#""recipients":[{"email":"a@example.com"}],"template":"t"}"#
        ),
        RecipientInput: r#"{"email":"a@example.com","name":"Ada","role":"signer"}"#,
        Envelope in EnvelopePage: concat!(
            r#"{"createdAt":"2026-01-31T09:30:00.000+02:00","externalId":"x","id":"e","metadata":{},"#,
            r#""recipients":[],"status":"expired","template":"t"}"#
        ),
        Recipient: r#"{"email":"a@example.com","id":"r","name":"Ada","role":"signer","status":"signed"}"#,
        Session: r#"{"expiresAt":"2026-01-31T09:30:00Z","url":"https://example.com/s"}"#,
        File: r#"{"id":"f","name":"a.pdf","size":18446744073709551615}"#,
        CreateTemplate: r#"{"file":"f","name":"Offer"}"#,
        Template in TemplatePage: r#"{"createdAt":"2026-01-31 09:30:00","file":"f","id":"t","name":"Offer","status":"draft"}"#,
        CreateSigningLink: r#"{"dailyCap":9,"perEmailPerDay":3,"perIpPerHour":20,"template":"t"}"#,
        SigningLink in SigningLinkPage: r#"{"dailyCap":9,"id":"l","perEmailPerDay":3,"perIpPerHour":20,"template":"t","url":"u"}"#,
        CreateWebhookEndpoint: r#"{"url":"https://example.com/hook"}"#,
        WebhookEndpoint in WebhookEndpointPage: r#"{"id":"w","secret":"s","url":"https://example.com/hook"}"#,
        Event in EventPage: r#"{"createdAt":"2026-01-31T09:30:00Z","envelope":"e","id":"v","type":"envelope.sent"}"#,
        Verification: r#"{"envelope":"e","valid":true}"#,
        SsoDiscovery: r#"{"enabled":false,"url":"https://example.com/sso"}"#,
    }

    macro_rules! texts {
        ($($ty:ident)*) => {$(assert_eq!(read_back::<$ty>(r#""007""#), "007");)*};
    }
    texts!(EnvelopeId RecipientId FileId TemplateId SigningLinkId WebhookEndpointId EventId);
    texts!(DedupeOn EnvelopeStatus RecipientStatus TemplateStatus EventType);
}

#[test]
fn fields_that_were_kept_in_extra_read_back_into_it() {
    let envelope: Envelope = read_back(concat!(
        r#"{"createdAt":17.5,"id":"e","locale":{"a":[null],"b":1},"metadata":{"a":"1","b":2,"c":"3"},"#,
        r#""recipients":[{"id":"r","name":["Ada"]},{"email":"no id"},7],"status":{"code":1},"template":true}"#,
    ));
    let kept: Vec<_> = envelope.extra.keys().collect();
    assert_eq!(kept, ["createdAt", "locale", "metadata", "recipients", "status", "template"]);
}

fn any_json() -> impl Strategy<Value = Value> {
    let name = prop::sample::select(&["id", "email", "name", "status", "other"][..]).prop_map(String::from);
    let leaf = prop::sample::select(vec![json!(null), json!(true), json!(-7), json!(2.5), json!("sent")]);
    leaf.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map(name.clone(), inner, 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8841), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_optional_field_is_read_and_then_survives_being_stored(
        name in "recipients|metadata|status|createdAt|template|externalId|other",
        value in any_json(),
    ) {
        let envelope: Envelope = serde_json::from_value(json!({ "id": "e", &name: value })).unwrap();
        prop_assert_eq!(json!(envelope).get(&name).is_none(), value.is_null() && name != "other");
        prop_assert_eq!(read_back::<Envelope>(&serde_json::to_string(&envelope).unwrap()), envelope);
    }
}
