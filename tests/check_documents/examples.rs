//! A program that tries every example of a document on its generated type.

use std::collections::HashSet;

use crate::codegen::document::{Document, walk};
use crate::codegen::emit::rust_type;
use crate::codegen::json::Json;
use crate::codegen::schema::Types;

pub fn program(document: &Document, types: &Types) -> String {
    let mut checks = String::new();
    let mut seen = HashSet::new();
    walk(&document.root, &mut "#".to_owned(), &mut |node, place| {
        // Examples stand in a schema, or beside one in a media type.
        let schema = if node.has("in") { node } else { node.get("schema").unwrap_or(node) };
        let known = |schema: &Json| types.of_schema.get(&schema.address());
        let Some(ty) = known(schema).or_else(|| known(document.resolve(schema).ok()?)) else { return };
        let named =
            node["examples"].fields().filter_map(|(_, example)| document.resolve(example).ok()?.get("value"));
        for example in node.get("example").into_iter().chain(node["examples"].items()).chain(named) {
            let is_in_another_file = example.has("$ref");
            if !is_in_another_file && seen.insert((example.address(), ty)) {
                let (ty, text) = (rust_type(ty, types), example.to_value().to_string());
                checks += &format!("        round_trip::check::<{ty}>({place:?}, {text:?}),\n");
            }
        }
    });
    format!(
        "#![allow(unused)]\nmod round_trip;\nuse bonafide_sdk::{{Timestamp, types}};\n\
         fn main() {{\n    round_trip::report(&[\n{checks}    ]);\n}}\n"
    )
}
