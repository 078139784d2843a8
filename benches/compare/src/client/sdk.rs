//! Our side.

use std::future::pending;
use std::hint::black_box;
use std::path::Path;

use anyhow::Result;
use bonafide_sdk::types::{CreateEnvelope, RecipientInput};
use bonafide_sdk::{Client, Upload};
use futures_util::stream::LocalBoxStream;
use futures_util::{StreamExt, TryStreamExt};

use super::{
    API_KEY, Api, Feature, METADATA, Reader, TEMPLATE, Task, Work, external_id, features, recipients,
};

/// On defaults, but for what the work asks of every side.
pub fn client(base_url: &str, work: &Work) -> Result<Client> {
    let mut client = Client::builder().base_url(base_url).api_key(API_KEY);
    if let Some(requests) = work.max_in_flight {
        client = client.max_in_flight(requests);
    }
    if let Task::Feature(Feature::Hooks) = work.task {
        client = features::with_hooks(client);
    }
    Ok(client.build()?)
}

pub fn envelope(number: u64) -> CreateEnvelope {
    addressed(recipients(number))
}

pub fn envelope_to(number: u64, people: usize) -> CreateEnvelope {
    addressed((number..).flat_map(recipients).take(people))
}

fn addressed(people: impl IntoIterator<Item = (String, &'static str)>) -> CreateEnvelope {
    let signer = |(email, name)| RecipientInput::new(email).name(name).role("signer");
    CreateEnvelope::new(TEMPLATE).recipients(people.into_iter().map(signer)).metadata(METADATA)
}

impl Api for Client {
    fn for_tenant(&self, api_key: &str) -> Result<Self> {
        Ok(self.with_api_key(api_key)?)
    }

    async fn create_with(&self, number: u64, clause: Option<String>) -> Result<()> {
        let with_clause = |mut body: CreateEnvelope| {
            body.metadata.get_or_insert_default().extend(clause.map(|clause| ("clause".into(), clause)));
            body
        };
        black_box(self.envelopes().create(with_clause(envelope(number))).await?);
        Ok(())
    }

    fn batch(&self, work: &Work) -> LocalBoxStream<'_, Result<()>> {
        let rows = (0..work.calls).map(|number| (external_id(number), envelope(number)));
        self.envelopes().create_many(rows).map(|(_, result)| Ok(result.map(drop)?)).boxed_local()
    }

    async fn list(&self, reader: &mut Reader) -> Result<()> {
        let mut envelopes = self.envelopes().list().limit(reader.page_size.try_into()?).items();
        while let Some(envelope) = envelopes.try_next().await? {
            black_box(envelope);
            reader.take_item().await;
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

    async fn stall_download(&self, number: u64) -> Result<()> {
        let mut chunks = self.envelopes().download(external_id(number)).stream();
        chunks.try_next().await?;
        pending().await
    }

    async fn feature(&self, feature: &Feature, number: u64) -> Result<()> {
        feature.exercise(self, number).await
    }
}
