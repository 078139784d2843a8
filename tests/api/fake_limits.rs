//! The fake keeps the documented rate limits.

use std::time::Duration;

use bonafide_sdk::testing::Limit;
use http::Method;

use crate::fake_http::{HOUR, MINUTE, Received, RequestExt, Wire};

fn window(response: &Received) -> [u64; 3] {
    ["limit", "remaining", "reset"]
        .map(|name| response.header(&format!("ratelimit-{name}")).unwrap().parse().unwrap())
}

#[tokio::test]
async fn each_public_endpoint_has_its_documented_limit() {
    let wire = Wire::start().await;
    for (request, limit) in [
        (wire.anonymous(Method::POST, "/v1/public/verify").file(b"%PDF"), 60),
        (wire.anonymous(Method::GET, "/v1/public/anchors"), 240),
        (wire.anonymous(Method::GET, "/v1/sso/discover?email=ada@example.com"), 30),
    ] {
        let send = || request.try_clone().unwrap().received();
        assert_eq!(window(&send().await), [limit, limit - 1, 60]);
        for remaining in (0..limit - 1).rev() {
            let response = send().await;
            assert_eq!((response.status, window(&response)[1]), (200, remaining));
        }

        let rejected = send().await;
        assert_eq!((&*rejected.problem(), window(&rejected)[1]), ("429 rate-limited", 0));
        assert_eq!(rejected.header("retry-after"), rejected.header("ratelimit-reset"));
        wire.fake.advance(MINUTE);
        assert_eq!(window(&send().await), [limit, limit - 1, 60]);
    }
}

#[tokio::test]
async fn anchors_share_a_limit_with_well_known_documents_and_nothing_else() {
    let wire = Wire::start().await;
    wire.fake.set_rate_limit(Limit::Anchors, 1, HOUR);

    assert_eq!(wire.get("/v1/public/anchors").received().await.status, 200);
    assert_eq!(wire.get("/.well-known/bona-fide/keys").received().await.status, 429);
    assert_eq!(wire.get("/v1/sso/discover?email=ada@example.com").received().await.status, 200);
    assert_eq!(wire.get("/v1/envelopes").received().await.header("ratelimit-limit"), None);
}

#[tokio::test]
async fn reset_is_rounded_up_and_counts_down() {
    let wire = Wire::start().await;
    wire.fake.set_rate_limit(Limit::Anchors, 5, HOUR + Duration::from_millis(1));
    assert_eq!(window(&wire.get("/v1/public/anchors").received().await), [5, 4, 3601]);

    wire.fake.advance(HOUR / 2);
    let [_, remaining, reset] = window(&wire.get("/v1/public/anchors").received().await);
    assert!(remaining == 3 && reset <= 1801, "{remaining} left for {reset} s");
}

#[tokio::test]
async fn resend_is_once_a_minute_for_each_recipient() {
    let wire = Wire::start().await;
    let sent = wire.envelope().await;
    let resend = |recipient: &str, key| wire.post(&format!("{recipient}/resend")).key(key).received();

    assert_eq!(resend(&sent.ada, "first").await.status, 204);
    assert_eq!(resend(&sent.bo, "other").await.status, 204);
    assert!(resend(&sent.ada, "first").await.replayed());
    let rejected = resend(&sent.ada, "second").await;
    assert_eq!(rejected.problem(), "429 rate-limited");
    assert!((1..=60).contains(&rejected.header("retry-after").unwrap().parse::<u8>().unwrap()));

    wire.fake.advance(MINUTE);
    assert_eq!(resend(&sent.ada, "second").await.status, 204);
    assert_eq!(wire.fake.mails().iter().filter(|mail| mail.to == "ada@example.com").count(), 3);
}
