//! What the fake server is told about the document.

use super::api::Api;
use super::schema::Shape;

/// Whether there is an enum with which the fake's states can be compared.
pub fn has_envelope_status(api: &Api) -> bool {
    let mut definitions = api.types.definitions.iter();
    definitions.any(|ty| ty.name == "EnvelopeStatus" && matches!(ty.shape, Shape::Enum(_)) && !ty.hidden)
}
