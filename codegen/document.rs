//! Loading a document, following its references and naming places in it.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{self, Path};

use percent_encoding::percent_decode_str;
use serde_saphyr::{NonFiniteFloatPolicy, alias_limits, budget, options};

use super::json::{Address, Json};
use super::{BUNDLED, Error, MAX_DEPTH, Result};

const MAX_BYTES: usize = 64 << 20;

/// A parsed OpenAPI 3 document.
pub struct Document {
    file: String,
    pub root: Json,
    pub is_bundled: bool,
}

impl Document {
    pub fn load(path: &Path) -> Result<Self> {
        let file = path::absolute(path).as_deref().unwrap_or(path).display().to_string();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|opened| opened.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|cause| Error(format!("{file}: cannot be read: {cause}")))?;
        if bytes.len() > MAX_BYTES {
            return Err(Error(format!("{file}: is larger than the limit of 64 MiB")));
        }
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Self::parse(file, &text),
            (text, _, true) => {
                let line = text.lines().take_while(|line| !line.contains('\u{fffd}')).count() + 1;
                Err(Error(format!("{file}: line {line} is not UTF-8; save the file as UTF-8")))
            }
        }
    }

    pub fn parse(file: String, text: &str) -> Result<Self> {
        let root = if text.trim_start().starts_with('{') {
            serde_json::from_str(text).map_err(|cause| format!("is not valid JSON: {cause}"))
        } else {
            parse_yaml(text).map_err(|cause| format!("is not valid YAML: {cause}"))
        };
        let root = root.map_err(|cause| Error(format!("{file}: {cause}")))?;
        let document = Self { file, root, is_bundled: text == BUNDLED };
        document.check_version()?;
        Ok(document)
    }

    fn check_version(&self) -> Result<()> {
        if let Some(swagger) = self.root.get("swagger") {
            return Err(self.error(swagger, "this is Swagger 2; convert it to OpenAPI 3 first"));
        }
        let Some(version) = self.root.get("openapi") else {
            return Err(self.error(&self.root, "this is not an OpenAPI document: it has no `openapi` field"));
        };
        match version.spelling().unwrap_or_default() {
            number if number.split('.').next() == Some("3") => Ok(()),
            number => Err(self.error(version, format!("version `{number}` is not OpenAPI 3.0 or 3.1"))),
        }
    }

    /// Also finds those in places that yield no code, such as an error's schema.
    pub fn check_schema_references(&self) -> Result<()> {
        let mut dangling = None;
        walk(&self.root, &mut String::new(), &mut |node, place| {
            let reference = node["$ref"].text().filter(|target| target.starts_with("#/components/schemas/"));
            let is_data =
                || place.split('/').any(|step| step.starts_with("x-") || step.starts_with("example"));
            if reference.is_some_and(|target| self.find(target).is_none()) && !is_data() {
                dangling.get_or_insert(node);
            }
        });
        dangling.map_or(Ok(()), |node| self.target(node).map(drop))
    }

    /// What a reference such as `#/components/schemas/Envelope` points at.
    pub fn find(&self, reference: &str) -> Option<&Json> {
        let pointer = percent_decode_str(reference.strip_prefix("#/")?).decode_utf8().ok()?;
        pointer.split('/').try_fold(&self.root, |parent, step| match parent {
            Json::List(items) => items.get(step.parse::<usize>().ok()?),
            _ => parent.get(&step.replace("~1", "/").replace("~0", "~")),
        })
    }

    /// What the `$ref` of `node` points at, if it has one.
    pub fn target(&self, node: &Json) -> Result<Option<&Json>> {
        let Some(reference) = node["$ref"].text() else { return Ok(None) };
        let problem = match self.find(reference) {
            Some(target) => return Ok(Some(target)),
            None if reference.starts_with('#') => "points at nothing",
            None => "points outside this file; bundle the document into one file first",
        };
        Err(self.error(node, format!("the reference `{reference}` {problem}")))
    }

    /// `node` itself, or the end of its chain of references.
    pub fn resolve<'a>(&'a self, node: &'a Json) -> Result<&'a Json> {
        let mut current = node;
        for _ in 0..MAX_DEPTH {
            match self.target(current)? {
                Some(target) => current = target,
                None => return Ok(current),
            }
        }
        Err(self.error(current, "its references form a loop"))
    }

    pub fn error(&self, node: &Json, cause: impl Display) -> Error {
        let place = self.places([node]).into_values().next().unwrap_or_else(|| "#".to_owned());
        Error(format!("{}: at {place}: {cause}", self.file))
    }

    /// The JSON pointers of some nodes, found in one walk.
    pub fn places<'a>(&self, nodes: impl IntoIterator<Item = &'a Json>) -> HashMap<Address, String> {
        let wanted: HashSet<_> = nodes.into_iter().map(Json::address).collect();
        let mut places = HashMap::new();
        walk(&self.root, &mut "#".to_owned(), &mut |node, place| {
            if wanted.contains(&node.address()) {
                places.insert(node.address(), place.to_owned());
            }
        });
        places
    }
}

/// Visits `node` and all that is in it, each with its JSON pointer.
pub fn walk<'a>(node: &'a Json, place: &mut String, visit: &mut impl FnMut(&'a Json, &str)) {
    visit(node, place);
    let length = place.len();
    let fields = node.fields().map(|(name, field)| (name.replace('~', "~0").replace('/', "~1"), field));
    let items = node.items().iter().enumerate().map(|(index, item)| (index.to_string(), item));
    for (step, child) in fields.chain(items) {
        place.extend(["/", &step]);
        walk(child, place, visit);
        place.truncate(length);
    }
}

/// Sets limits that any honest document of [`MAX_BYTES`] meets, and an alias bomb does not.
fn parse_yaml(text: &str) -> std::result::Result<Json, serde_saphyr::Error> {
    let options = options! {
        // Otherwise the country code `NO` is false.
        strict_booleans: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        alias_limits: alias_limits! { max_total_replayed_events: 1_000_000 + text.len() },
        budget: budget! {
            max_depth: MAX_DEPTH,
            max_events: MAX_BYTES,
            max_nodes: MAX_BYTES,
            max_aliases: MAX_BYTES,
            max_anchors: MAX_BYTES,
            max_merge_keys: MAX_BYTES,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(text, options)
}
