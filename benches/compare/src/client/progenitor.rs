//! The three peers' side. They differ only in how the client is put together.

use std::future::pending;
use std::hint::black_box;
use std::num::NonZeroU32;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use futures_util::stream::LocalBoxStream;
use futures_util::{StreamExt, TryStreamExt, stream};
use peer::types::{CreateEnvelope, DedupeOn, RecipientInput, TemplateId};
use uuid::Uuid;

use super::{Api, METADATA, Reader, Side, TEMPLATE, Work, expert, external_id, recipients};

#[derive(Clone)]
pub struct Peer {
    client: peer::Client,
    side: Side,
    /// To build another tenant's client from.
    recipe: Rc<(String, Work)>,
}

impl Peer {
    pub fn new(side: Side, base_url: &str, api_key: &str, work: &Work) -> Result<Self> {
        let client = if side == Side::Stock {
            peer::stock(base_url, peer::http(api_key)?.build()?)
        } else {
            let http = expert::tune(peer::http(api_key)?).build()?;
            let middleware = expert::middleware(http.clone(), work.max_in_flight, side == Side::Adaptive);
            peer::Client::new_with_client(base_url, http, middleware.build())
        };
        Ok(Self { client, side, recipe: Rc::new((base_url.into(), work.clone())) })
    }
}

impl Api for Peer {
    /// progenitor has no place for an API key but reqwest's default headers, so a tenant is a whole client.
    fn for_tenant(&self, api_key: &str) -> Result<Self> {
        let (base_url, work) = &*self.recipe;
        Self::new(self.side, base_url, api_key, work)
    }

    async fn create_with(&self, number: u64, clause: Option<String>) -> Result<()> {
        let signer = |(email, name): (String, &str)| RecipientInput {
            email,
            name: Some(name.into()),
            role: Some("signer".into()),
        };
        let mut body = CreateEnvelope {
            template: TemplateId(TEMPLATE.into()),
            external_id: Some(external_id(number)),
            dedupe_on: Some(DedupeOn::ExternalId),
            recipients: recipients(number).map(signer).into(),
            metadata: METADATA.map(|(name, value)| (name.into(), value.into())).into(),
        };
        body.metadata.extend(clause.map(|clause| ("clause".into(), clause)));
        let key = Uuid::new_v4().to_string().try_into()?;
        black_box(self.client.create_envelope(Some(&key), &body).await?);
        Ok(())
    }

    /// The stock client can bound its requests only by bounding its calls.
    fn batch(&self, work: &Work) -> LocalBoxStream<'_, Result<()>> {
        let at_once = work.max_in_flight.filter(|_| self.side == Side::Stock).unwrap_or(work.at_once);
        stream::iter(0..work.calls).map(|number| self.create(number)).buffer_unordered(at_once).boxed_local()
    }

    async fn list(&self, reader: &mut Reader) -> Result<()> {
        let (mut cursor, limit) = (None, NonZeroU32::new(reader.page_size.try_into()?));
        loop {
            let page = self.client.list_envelopes(cursor.as_deref(), limit).await?.into_inner();
            for envelope in page.data {
                black_box(envelope);
                reader.take_item().await;
            }
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(());
            }
        }
    }

    async fn first_page(&self, page_size: u64) -> Result<u64> {
        let page = self.client.list_envelopes(None, NonZeroU32::new(page_size.try_into()?)).await?;
        Ok(black_box(page).data.len() as u64)
    }

    async fn discover(&self) -> Result<()> {
        self.client.discover_sso("ada@example.com").await?;
        Ok(())
    }

    async fn upload(&self, path: &Path) -> Result<()> {
        peer::upload(&self.client, path).await?;
        Ok(())
    }

    async fn stall_download(&self, number: u64) -> Result<()> {
        let mut chunks =
            self.client.download_envelope(&external_id(number).into()).await?.into_inner_stream();
        chunks.try_next().await?;
        pending().await
    }
}
