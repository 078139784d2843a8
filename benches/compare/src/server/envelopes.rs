//! The vendor's rules for sending once, and the count of what each call came to.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

/// Keys, bodies and ids are kept as hashes, so that a million calls stay cheap.
#[derive(Default)]
pub struct Envelopes {
    keys: HashMap<u64, Key>,
    external_ids: HashSet<u64>,
    /// By the call's number.
    made: HashMap<u64, u64>,
}

struct Key {
    body: u64,
    /// `None` while the request runs.
    stored: Option<Created>,
}

#[derive(Clone, Copy)]
pub enum Created {
    New,
    Deduplicated,
}

pub enum Claim {
    Granted,
    Replay(Created),
    InProgress,
    Reused,
}

impl Envelopes {
    pub fn claim(&mut self, key: &[u8], body: &[u8]) -> Claim {
        match self.keys.get(&hash(key)) {
            Some(known) if known.body != hash(body) => Claim::Reused,
            Some(known) => known.stored.map_or(Claim::InProgress, Claim::Replay),
            None => {
                self.keys.insert(hash(key), Key { body: hash(body), stored: None });
                Claim::Granted
            }
        }
    }

    /// A 5xx is not stored.
    pub fn release(&mut self, key: &[u8]) {
        self.keys.remove(&hash(key));
    }

    pub fn create(&mut self, call: u64, key: &[u8], external_id: Option<&str>, dedupes: bool) -> Created {
        let exists = external_id.is_some_and(|id| !self.external_ids.insert(hash(id)));
        let created = if exists && dedupes { Created::Deduplicated } else { Created::New };
        *self.made.entry(call).or_default() += u64::from(matches!(created, Created::New));
        self.keys.entry(hash(key)).and_modify(|key| key.stored = Some(created));
        created
    }

    /// The envelopes of each call below `end` that has any.
    pub fn counts(&self, end: u64) -> impl Iterator<Item = u64> {
        self.made.iter().filter(move |&(&call, &made)| call < end && made > 0).map(|(_, &made)| made)
    }
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_replays_and_only_dedupe_on_holds_across_keys() {
        let mut envelopes = Envelopes::default();
        assert!(matches!(envelopes.claim(b"first", b"body"), Claim::Granted));
        assert!(matches!(envelopes.claim(b"first", b"body"), Claim::InProgress));
        envelopes.create(7, b"first", Some("offer"), true);
        assert!(matches!(envelopes.claim(b"first", b"body"), Claim::Replay(Created::New)));
        assert!(matches!(envelopes.claim(b"first", b"other"), Claim::Reused));

        envelopes.create(7, b"second", Some("offer"), true);
        assert_eq!(envelopes.counts(8).collect::<Vec<_>>(), [1]);
        envelopes.create(7, b"third", Some("offer"), false);
        assert_eq!(envelopes.counts(8).collect::<Vec<_>>(), [2]);
    }
}
