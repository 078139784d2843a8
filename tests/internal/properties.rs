//! Property tests of everything that is parsed or escaped.

use std::time::{Duration, UNIX_EPOCH};

use http::{HeaderMap, HeaderValue, StatusCode};
use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tokio::time::Instant;

use crate::engine::deadline::after;
use crate::engine::failure_mode::FailedAttempt;
use crate::engine::flow::feedback::Usage;
use crate::engine::flow::pacing::{Gate, Pacing};
use crate::request::base_url::BaseUrl;
use crate::request::parameters;
use crate::result::api_key::ApiKey;
use crate::result::error_response::ErrorResponse;
use crate::result::head::Head;
use crate::result::rate_limit;
use crate::{Error, IdempotencyKey, Problem, RateLimit, RetryPolicy};

fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
    let valid = |(name, value): &(&str, &str)| Some((name.parse().ok()?, HeaderValue::from_str(value).ok()?));
    pairs.iter().filter_map(valid).collect()
}

/// Text that is often nearly a number.
fn numberish() -> impl Strategy<Value = String> {
    prop_oneof!["[0-9]{1,40}", "[-+0-9.eE, ;w=]{0,12}", "inf|NaN|1e999", any::<String>()]
}

fn duration() -> impl Strategy<Value = Duration> {
    prop_oneof![
        Just(Duration::MAX),
        any::<u64>().prop_map(Duration::from_secs),
        any::<u64>().prop_map(Duration::from_nanos)
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8841), failure_persistence: None, ..Default::default() })]

    #[test]
    fn retry_after_is_digits_or_absent(text in numberish()) {
        let wait = rate_limit::retry_after(&headers(&[("retry-after", &text)]));
        let text = text.trim();
        if let Ok(seconds) = text.parse::<u32>() && !text.starts_with('+') {
            prop_assert_eq!(wait, Some(Duration::from_secs(seconds.into())));
        }
        if let Some(wait) = wait {
            prop_assert!(text.chars().all(|c| c.is_ascii_digit() || c == '.'));
            prop_assert!(after(Instant::now(), wait) + Duration::from_secs(1) > Instant::now());
        }
    }

    #[test]
    fn retry_after_date_is_measured_against_the_responses_own(now in 0..1u64 << 37, then in 0..1u64 << 37) {
        let date = |seconds| httpdate::fmt_http_date(UNIX_EPOCH + Duration::from_secs(seconds));
        let wait = rate_limit::retry_after(&headers(&[("date", &date(now)), ("retry-after", &date(then))]));
        prop_assert_eq!(wait, Some(Duration::from_secs(then.saturating_sub(now))));
    }

    #[test]
    fn rate_limit_reads_both_forms(left: u32, used: u32, reset in 0..1_000_000_000u32, policy in "(, [0-9]{1,3};w=[0-9]{1,4}){0,2}") {
        let limit = u64::from(left) + u64::from(used);
        let parsed = RateLimit::parse(&headers(&[
            ("ratelimit-limit", &format!("{limit}{policy}")),
            ("ratelimit-remaining", &left.to_string()),
            ("ratelimit-reset", &reset.to_string()),
        ]));
        prop_assert_eq!(parsed, Some(RateLimit { limit, remaining: left.into(), reset: Duration::from_secs(reset.into()) }));
    }

    #[test]
    fn reset_as_a_unix_time_is_the_time_until_then(now in 1u64 << 30..1 << 33, wait in 0..100_000u64, in_millis: bool) {
        let date = httpdate::fmt_http_date(UNIX_EPOCH + Duration::from_secs(now));
        let reset = ((now + wait) * if in_millis { 1000 } else { 1 }).to_string();
        let headers = headers(&[("date", &date), ("ratelimit-reset", &reset)]);
        prop_assert_eq!(rate_limit::requested_wait(StatusCode::TOO_MANY_REQUESTS, &headers), Some(Duration::from_secs(wait)));
    }

    #[test]
    fn no_headers_close_a_group_for_over_a_minute(responses in prop::collection::vec((numberish(), numberish()), 1..6)) {
        let mut pacing = Pacing::NotLearned;
        for (remaining, reset) in responses {
            let pairs = [("ratelimit-limit", &*"9".repeat(30)), ("ratelimit-remaining", &remaining), ("ratelimit-reset", &reset)];
            let Some(RateLimit { remaining, reset, .. }) = RateLimit::parse(&headers(&pairs)) else { continue };
            pacing.learn(Usage::Known { remaining, reset }, Instant::now(), Instant::now());
        }
        let gate = pacing.gate(Instant::now() + Duration::from_secs(60), 0);
        prop_assert!(matches!(gate, Gate::Probe), "{:?}", gate);
    }

    #[test]
    fn backoff_stays_within_its_longest(first in duration(), longest in duration(), waits: u32) {
        let wait = RetryPolicy::default().backoff(first, longest).wait_after(waits);
        prop_assert!(!wait.is_zero() && wait <= longest.max(Duration::from_millis(1)));
    }

    #[test]
    fn problem_is_named_by_the_end_of_its_type(
        name in "x[a-z-]{0,20}",
        form in prop::sample::select(&["{}", "https://e.test/p/{}", "https://e.test/p/{}/", "https://e.test/{}?v=1/2", "urn:bf:{}", "https://e.test/p#{}", "/p/{}#"][..]),
    ) {
        let body = json!({ "type": form.replace("{}", &name), "code": "other" }).to_string();
        prop_assert_eq!(Problem::parse(body.as_bytes()).unwrap().kind().to_string(), name);
    }

    #[test]
    fn any_error_response_gives_one_short_line_without_the_api_key(
        noise in prop::collection::vec(any::<u8>(), 0..2000),
        words: String,
        field in "type|title|detail|code|status|x",
        as_json: bool,
    ) {
        let key = "sk/live=8841\"x";
        let echo = json!({ field: format!("{words}{key}{words}") }).to_string().replace('/', "\\/").replace('=', "\\u003d");
        let body = if as_json { echo.into_bytes() } else { [key.as_bytes(), &noise].concat() };
        let head = Head { status: StatusCode::BAD_REQUEST, headers: HeaderMap::new() };
        let response = ErrorResponse::with_problem(head, body.into(), Some(&ApiKey::new(key).unwrap()));
        let error = Error::standalone(FailedAttempt::rejected(response, "").failure);

        let message = error.to_string();
        prop_assert!(message.chars().count() < 700 && !message.contains(char::is_control));
        let shown = format!("{message} {:?} {}", error.problem(), String::from_utf8_lossy(error.body().unwrap()));
        prop_assert!(!shown.contains("8841"), "{}", shown);
    }

    #[test]
    fn key_is_sent_as_given_or_refused(text in prop_oneof!["[ -~]{0,4}", "[!-~]{250,260}", "[a\té\n\x7f]{1,3}", any::<String>()]) {
        let valid = (1..=255).contains(&text.len()) && text.chars().all(|c| (' '..='~').contains(&c)) && text.trim() == text;
        let sent = IdempotencyKey::new(&text).ok().map(|key| key.header().as_bytes().to_vec());
        prop_assert_eq!(sent, valid.then(|| text.into_bytes()));
    }

    #[test]
    fn id_is_exactly_one_segment(id in prop_oneof![r"[./\\%2eE?# {}]{0,6}", any::<String>()]) {
        let Ok(segment) = parameters::segment("id", &id) else {
            prop_assert!(["", ".", ".."].contains(&&*id));
            return Ok(());
        };
        let url = BaseUrl::parse("http://localhost/api/", false).unwrap().join(&format!("/v1/{segment}/void"));
        let segments: Vec<_> = url.path_segments().unwrap().map(|part| percent_decode_str(part).decode_utf8_lossy()).collect();
        prop_assert_eq!(segments, ["api", "v1", &id, "void"]);
    }

    #[test]
    fn written_path_stays_under_the_base_url(text in prop_oneof![r"(/|\.|%2e|%2E|\\|a|@|:|\t|\?| ){0,10}", any::<String>()]) {
        if let Ok((path, _)) = parameters::path_and_query(&text) {
            let url = BaseUrl::parse("http://localhost/api", false).unwrap().join(&path);
            prop_assert!(url.as_str().starts_with("http://localhost/api/"), "{}", url);
            prop_assert_eq!(url.path().matches('/').count(), path.matches('/').count() + 1);
        }
    }

    #[test]
    fn query_reads_back_as_written(pairs in prop::collection::vec((".+", ".*"), 0..4)) {
        let encoded = parameters::encode(&pairs);
        prop_assert_eq!(url::form_urlencoded::parse(encoded.as_bytes()).into_owned().collect::<Vec<_>>(), pairs);
    }
}
