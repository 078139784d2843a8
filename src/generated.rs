//! What `build.rs` makes of the OpenAPI document.

// A document's names, prose and numbers of parameters are not ours to choose.
#![allow(clippy::all)]

#[allow(unused_imports)] // Which of these a build uses depends on its document.
use crate::{
    Call, Client, Upload,
    draft::Draft,
    model,
    operation::{List, Next, Operation, Paging, Style},
    read,
};

include!(concat!(env!("OUT_DIR"), "/generated.rs"));
