//! The peer's side.

use std::hint::black_box;
use std::num::NonZeroU32;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use peer::Client;
use peer::types::{CreateEnvelope, RecipientInput, TemplateId};
use uuid::Uuid;

use super::{Api, METADATA, RECIPIENTS, Reader, TEMPLATE, external_id};

impl Api for Client {
    async fn create(&self, number: u64, deadline: Option<Duration>) -> Result<()> {
        let recipient = |(email, name): (&str, &str)| RecipientInput {
            email: email.into(),
            name: Some(name.into()),
            role: Some("signer".into()),
        };
        let body = CreateEnvelope {
            template: TemplateId(TEMPLATE.into()),
            external_id: Some(external_id(number)),
            dedupe_on: None,
            recipients: RECIPIENTS.map(recipient).into(),
            metadata: METADATA.map(|(name, value)| (name.into(), value.into())).into(),
        };
        let key = Uuid::new_v4().to_string().try_into()?;
        let call = self.create_envelope(Some(&key), &body);
        black_box(match deadline {
            Some(deadline) => tokio::time::timeout(deadline, call).await??,
            None => call.await?,
        });
        Ok(())
    }

    async fn list(&self, reader: &mut Reader) -> Result<()> {
        let (mut cursor, limit) = (None, NonZeroU32::new(reader.page_size.try_into()?));
        loop {
            let page = self.list_envelopes(cursor.as_deref(), limit).await?.into_inner();
            for envelope in page.data {
                black_box(envelope);
                reader.take(1).await;
            }
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(());
            }
        }
    }

    async fn first_page(&self, page_size: u64) -> Result<u64> {
        Ok(black_box(self.list_envelopes(None, NonZeroU32::new(page_size.try_into()?)).await?).data.len()
            as u64)
    }

    async fn discover(&self) -> Result<()> {
        self.discover_sso("ada@example.com").await?;
        Ok(())
    }

    async fn upload(&self, path: &Path) -> Result<()> {
        peer::upload(self, path).await?;
        Ok(())
    }
}
