//! What `build.rs` makes of the OpenAPI document.

// A document's names, prose and numbers of parameters are not ours to choose.
#![allow(clippy::all)]

#[allow(unused_imports)] // Which of these a build uses depends on its document.
use {
    super::{Client, invocation},
    crate::call::batch::Batch,
    crate::call::rows::Rows,
    crate::call::{self, Call, read},
    crate::model,
    crate::request::conventions::Next,
    crate::request::conventions::Style,
    crate::request::dedupe::Dedupe,
    crate::request::draft::Draft,
    crate::request::operation::{List, Operation, Paging, Returns},
    crate::request::upload::Upload,
};

include!(concat!(env!("OUT_DIR"), "/generated.rs"));
