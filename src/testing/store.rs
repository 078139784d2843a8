//! Every resource that the fake holds.

use std::collections::HashMap;

use serde_json::Value;

use super::schema::as_text;

/// The name that a test gave an organisation, or `None` for the one that all other keys share.
pub(super) type Organisation = Option<String>;

/// A resource's number. It never changes, and a later resource has a higher one.
pub(super) type RowNumber = usize;

#[derive(Debug, Default)]
pub(super) struct Store {
    /// As JSON text, which takes far less memory than a `Value`.
    rows: Vec<(Organisation, Box<str>)>,
    /// By their owner and their path, with the ids in it.
    collections: HashMap<(Organisation, String), Collection>,
}

#[derive(Debug, Default)]
pub(super) struct Collection {
    /// Oldest first.
    pub rows: Vec<RowNumber>,
    /// Also of removed resources, after which a list may still be continued.
    pub by_id: HashMap<String, RowNumber>,
    by_external_id: HashMap<String, RowNumber>,
}

impl Collection {
    pub fn find(&self, id: &str) -> Option<RowNumber> {
        self.present(self.by_id.get(id))
    }

    /// The oldest resource that has this `externalId`.
    pub fn original(&self, external_id: &str) -> Option<RowNumber> {
        self.present(self.by_external_id.get(external_id))
    }

    fn present(&self, row: Option<&RowNumber>) -> Option<RowNumber> {
        row.copied().filter(|row| self.rows.binary_search(row).is_ok())
    }
}

impl Store {
    pub fn collection(&self, owner: &Organisation, path: &str) -> Option<&Collection> {
        self.collections.get(&(owner.clone(), path.to_owned()))
    }

    pub fn insert(&mut self, owner: &Organisation, path: &str, id: String, resource: &Value) -> RowNumber {
        let (row, all) = (self.rows.len(), self.collections.entry((owner.clone(), path.into())).or_default());
        self.rows.push((owner.clone(), resource.to_string().into()));
        let external_id = as_text(&resource["externalId"]).filter(|it| all.original(it).is_none());
        all.by_external_id.extend(external_id.map(|it| (it, row)));
        all.by_id.insert(id, row);
        all.rows.push(row);
        row
    }

    pub fn remove(&mut self, path: &str, row: RowNumber) -> Value {
        let all = self.collections.entry((self.rows[row].0.clone(), path.into())).or_default();
        _ = all.rows.binary_search(&row).map(|position| all.rows.remove(position));
        self.get(row)
    }

    pub fn get(&self, row: RowNumber) -> Value {
        serde_json::from_str(&self.rows[row].1).expect("it was written from a `Value`")
    }

    pub fn change(&mut self, row: RowNumber, edit: impl FnOnce(&mut Value)) -> Value {
        let mut resource = self.get(row);
        edit(&mut resource);
        self.rows[row].1 = resource.to_string().into();
        resource
    }

    pub fn owner(&self, row: RowNumber) -> &Organisation {
        &self.rows[row].0
    }
}
