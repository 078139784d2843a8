//! Some documents repeat a schema at each use. The copies become one type, named after their resource.

use std::collections::HashMap;

use super::{Name, Normaliser, Ty};
use crate::codegen::Result;
use crate::codegen::json::Json;

/// An object of so few fields, such as `{ id, name }`, is often the same as another resource's by chance.
const COMMONPLACE_FIELDS: usize = 2;

#[derive(Default)]
pub struct Shared {
    /// The resource whose operation is being read. Without one, nothing is shared.
    pub resource: Option<String>,
    /// By outline, each resource whose own schema it is, with the name for its type.
    owners: HashMap<String, Vec<(String, String)>>,
    /// By resource and outline.
    types: HashMap<(String, String), Ty>,
}

impl<'a> Normaliser<'a> {
    /// Gives `name` to all copies of `schema`, wherever the first of them is met.
    pub fn name_copies(&mut self, schema: &Json, resource: &str, name: String) {
        if self.names.is_free(&name) {
            self.shared.owners.entry(outline(schema)).or_default().push((resource.to_owned(), name));
        }
    }

    /// The type of an earlier copy of `schema`, or else the one that `read` makes.
    pub(super) fn share(
        &mut self,
        schema: &'a Json,
        name: &Name,
        read: impl FnOnce(&mut Self, &Name) -> Result<Ty>,
    ) -> Result<Ty> {
        let Some(resource) = self.shared.resource.clone() else { return read(self, name) };
        let outline = outline(schema);
        let owners = self.shared.owners.get(&outline).map_or(&[][..], Vec::as_slice);
        let foreign = owners.first().filter(|_| schema["properties"].fields().count() > COMMONPLACE_FIELDS);
        let (owner, name) = match owners.iter().find(|(owner, _)| *owner == resource).or(foreign) {
            Some((owner, name)) => (owner.clone(), Name::Suggested(name.clone())),
            None => (resource, name.clone()),
        };
        let key = (owner, outline);
        if let Some(known) = self.shared.types.get(&key) {
            return Ok(known.clone());
        }
        let ty = read(self, &name)?;
        self.shared.types.insert(key, ty.clone());
        Ok(ty)
    }
}

/// A schema without its prose and examples. A *field* called `title` is an object, and so still counts.
pub fn outline(schema: &Json) -> String {
    let counts = |(keyword, value): &(&str, &Json)| match *keyword {
        "description" | "title" => value.text().is_none(),
        "example" | "examples" => value.has("type"),
        _ => true,
    };
    match schema {
        Json::Object(_) => {
            let entries =
                schema.fields().filter(counts).map(|(name, value)| format!("{name:?}{}", outline(value)));
            let mut entries: Vec<_> = entries.collect();
            entries.sort();
            format!("{{{}}}", entries.concat())
        }
        Json::List(items) => format!("[{}]", items.iter().map(outline).collect::<String>()),
        scalar => format!("{scalar:?}"),
    }
}
