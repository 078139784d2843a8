//! The keys that the crate makes, which callers store.

use crate::IdempotencyKey;

#[test]
fn stored_key_keeps_its_external_id_and_its_renewal() {
    let key = IdempotencyKey::new("8841a1b2-c3d4-4e5f-8a9b-0c0709b78cfa").unwrap();
    assert_eq!(key.external_id().unwrap(), "auto-8841a1b2c3d44e5f8a9b0c");
    assert_eq!(key.renewed().unwrap().as_str(), "8841a1b2-c3d4-4e5f-8a9b-0c082281cb23");
}

#[test]
fn generated_key_is_a_uuid_whose_external_id_survives_renewals() {
    let first = IdempotencyKey::random();
    let renewals: Vec<_> =
        std::iter::successors(Some(first.clone()), IdempotencyKey::renewed).take(256).collect();
    for key in &renewals {
        assert_eq!(uuid::Uuid::parse_str(key.as_str()).unwrap().get_version_num(), 4);
        assert_eq!(key.external_id(), first.external_id());
    }
    assert_eq!(renewals.iter().collect::<std::collections::HashSet<_>>().len(), 256);
    assert_ne!(IdempotencyKey::random().external_id(), first.external_id());
}

#[test]
fn callers_own_uuid_is_not_taken_for_a_generated_key() {
    let mut rng = fastrand::Rng::with_seed(8841);
    for _ in 0..100_000 {
        let uuid = uuid::Builder::from_random_bytes(rng.u128(..).to_be_bytes()).into_uuid();
        assert_eq!(IdempotencyKey::new(&uuid.to_string()).unwrap().external_id(), None);
    }
}
