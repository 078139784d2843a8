//! The spans as OpenTelemetry receives them. A binary of its own, for its global subscriber.

#[allow(dead_code, reason = "shared with the other binaries")]
#[path = "api/wire.rs"]
mod wire;

use opentelemetry::Value;
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, TracerProvider};
use opentelemetry_sdk::trace::{InMemorySpanExporter, SdkTracerProvider, SpanData};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;
use wire::{Wire, answer, builder, created, offer};

fn attribute(span: &SpanData, name: &str) -> Option<Value> {
    span.attributes.iter().find(|pair| pair.key.as_str() == name).map(|pair| pair.value.clone())
}

#[tokio::test(flavor = "multi_thread")]
async fn each_attempt_is_a_client_span_under_the_calls_span() {
    let exporter = InMemorySpanExporter::default();
    let provider = SdkTracerProvider::builder().with_simple_exporter(exporter.clone()).build();
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("test"));
    tracing_subscriber::registry().with(layer).with(LevelFilter::INFO).init();

    let wire = Wire::serving([answer(503, ""), created()]);
    let propagating = builder(&wire.uri).on_request(|headers| {
        let id = tracing::Span::current().context().span().span_context().span_id();
        headers.insert("x-parent", id.to_string().parse().unwrap());
    });
    propagating.build().unwrap().envelopes().create(offer()).query("token", "hush").await.unwrap();

    let [first, second, call] = &exporter.get_finished_spans().unwrap()[..] else {
        panic!("expected three spans")
    };
    assert_eq!(
        (&*call.name, &call.span_kind, &call.status),
        ("envelopes.create", &SpanKind::Internal, &Status::Unset)
    );
    let port: i64 = wire.uri.rsplit(':').next().unwrap().parse().unwrap();
    for (span, request) in [first, second].into_iter().zip(wire.requests()) {
        assert_eq!((&*span.name, &span.span_kind), ("POST /v1/envelopes", &SpanKind::Client));
        assert_eq!(span.parent_span_id, call.span_context.span_id());
        assert_eq!(request.header("x-parent").unwrap(), span.span_context.span_id().to_string());
        assert_eq!(attribute(span, "http.request.method"), Some("POST".into()));
        assert_eq!(attribute(span, "server.address"), Some("127.0.0.1".into()));
        assert_eq!(attribute(span, "server.port"), Some(port.into()));
        assert_eq!(attribute(span, "url.full"), Some(format!("{}/v1/envelopes", wire.uri).into()));
    }
    let varying = |span| {
        ["http.response.status_code", "http.request.resend_count", "error.type"]
            .map(|name| attribute(span, name))
    };
    assert_eq!(varying(first), [Some(503.into()), None, Some("503".into())]);
    assert_eq!(varying(second), [Some(201.into()), Some(1.into()), None]);
    assert!(matches!((&first.status, &second.status), (Status::Error { .. }, Status::Unset)));
}
