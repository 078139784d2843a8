//! A document's whole life: upload, template, publish, send, sign, download, verify.

use std::error::Error;
use std::time::Duration;

use bonafide_sdk::Upload;
use bonafide_sdk::testing::FakeServer;
use bonafide_sdk::types::{CreateEnvelope, CreateTemplate, Envelope, EnvelopeStatus};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let fake = FakeServer::start().await;
    let client = fake.client();

    // `Upload::from_path` streams a file from disk instead.
    let file = client.files().upload(Upload::from_bytes("offer.pdf", "%PDF-1.4 ...")).await?;
    let template = client.templates().create(CreateTemplate::new(&file.id).name("Offer")).await?;
    client.templates().publish(&template.id).await?;
    println!("Published {} from {}", template.id, file.id);

    let offer = CreateEnvelope::new(&template.id).recipients(["ada@example.com"]);
    let envelope = client.envelopes().create_once("offer-8841", offer).await?;
    let ada = envelope.recipients_or_empty().first().ok_or("the envelope has no recipient")?;
    println!("Sent {}", envelope.id);

    // Whoever has this URL can sign, so a real program shows it to Ada and keeps it out of its logs.
    let session = client.envelopes().create_session(&envelope.id, &ada.id).await?;
    println!("Ada signs at {}", session.url.as_deref().ok_or("the session has no URL")?);

    let ada_signs = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        fake.sign(&envelope.id, &ada.id)
    };
    // Waiting for `Completed` alone would sit out the whole timeout if the envelope were declined.
    let closed =
        client.envelopes().get(&envelope.id).poll_until(Duration::from_secs(60), Envelope::is_closed);
    let (signed, closed) = tokio::join!(ada_signs, closed);
    signed?;
    if closed?.status != Some(EnvelopeStatus::Completed) {
        return Err("the envelope was closed unsigned".into());
    }

    let path = std::env::temp_dir().join(format!("signed-offer-{}.pdf", std::process::id()));
    client.envelopes().download(&envelope.id).save_to(&path).await?;
    println!("Saved {}", path.display());

    let verification = client.public().verify(Upload::from_path(&path)).await?;
    println!("Valid: {}", verification.valid == Some(true));
    Ok(())
}
