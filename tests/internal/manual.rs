//! Makes every Rust snippet of the README and the manual a doctest.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(#[doc = include_str!(concat!("../../", $path))] mod $name {})*
    };
}

pages! {
    readme: "README.md",
    architecture: "docs/architecture.md",
    check_service: "docs/check-service.md",
    client: "docs/client.md",
    contributing: "docs/contributing.md",
    evidence: "docs/evidence.md",
    exactly_once: "docs/exactly-once.md",
    idempotency: "docs/idempotency.md",
    jobs: "docs/jobs.md",
    lists_and_files: "docs/lists-and-files.md",
    performance: "docs/performance.md",
    rate_limits: "docs/rate-limits.md",
    retries_and_errors: "docs/retries-and-errors.md",
    simulation: "docs/simulation.md",
    testing: "docs/testing.md",
    transport: "docs/transport.md",
    your_own_document: "docs/your-own-document.md",
}
