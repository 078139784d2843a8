//! From a caller's input to fixed bytes. Nothing here knows of retrying.

pub(crate) mod base_url;
pub(crate) mod conflict;
pub(crate) mod conventions;
pub(crate) mod dedupe;
mod differences;
pub(crate) mod draft;
mod external_id;
pub(crate) mod meter;
mod multipart;
pub(crate) mod operation;
pub(crate) mod parameters;
mod pinned_file;
pub(crate) mod prepared;
pub(crate) mod route;
pub(crate) mod upload;
mod upload_body;
