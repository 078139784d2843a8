//! Serves the fake until stopped, for curl or another language. The first line printed is its URL.

use bonafide_sdk::testing::FakeServer;

#[tokio::main]
async fn main() {
    let fake = FakeServer::start().await;
    let uri = fake.uri();
    println!("{uri}");
    eprintln!(
        r#"
Any API key works. Stop with Ctrl-C. Run this twice to see a replay:

curl -i {uri}/v1/envelopes \
  -H 'Authorization: Bearer test' -H 'Idempotency-Key: first' -H 'Content-Type: application/json' \
  -d '{{"template": "tpl_offer", "recipients": [{{"email": "ada@example.com"}}]}}'"#
    );
    std::future::pending().await
}
