//! Our side.

use std::hint::black_box;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use bonafide_sdk::types::{CreateEnvelope, RecipientInput};
use bonafide_sdk::{Client, Upload};

use super::{Api, Feature, METADATA, RECIPIENTS, Reader, TEMPLATE, external_id};

pub fn envelope(recipients: usize) -> CreateEnvelope {
    let people = RECIPIENTS.into_iter().cycle().take(recipients);
    CreateEnvelope::new(TEMPLATE)
        .recipients(people.map(|(email, name)| RecipientInput::new(email).name(name).role("signer")))
        .metadata(METADATA)
}

impl Api for Client {
    async fn create(&self, number: u64, deadline: Option<Duration>) -> Result<()> {
        let mut call = self.envelopes().create(envelope(RECIPIENTS.len()).external_id(external_id(number)));
        if let Some(deadline) = deadline {
            call = call.deadline(deadline);
        }
        black_box(call.await?);
        Ok(())
    }

    async fn list(&self, reader: &mut Reader) -> Result<()> {
        let mut envelopes = self.envelopes().list().limit(reader.page_size.try_into()?).items();
        while let Some(envelope) = envelopes.next().await {
            black_box(envelope?);
            reader.take(1).await;
        }
        Ok(())
    }

    async fn first_page(&self, page_size: u64) -> Result<u64> {
        Ok(black_box(self.envelopes().list().limit(page_size.try_into()?).await?).data.len() as u64)
    }

    async fn discover(&self) -> Result<()> {
        self.sso().discover("ada@example.com").await?;
        Ok(())
    }

    async fn upload(&self, path: &Path) -> Result<()> {
        self.files().upload(Upload::from_path(path)).await?;
        Ok(())
    }

    async fn feature(&self, feature: &Feature, number: u64) -> Result<()> {
        feature.exercise(self, number).await
    }
}
