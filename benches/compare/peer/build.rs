//! Runs stock progenitor on our document, changed only where progenitor would refuse it.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use progenitor::{GenerationSettings, Generator, HooksMode};
use serde_json::Value;

const DOCUMENT: &str = "../../../openapi/bona-fide.yaml";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={DOCUMENT}");
    let mut document: Value = serde_saphyr::from_str(&fs::read_to_string(DOCUMENT)?)?;
    document["openapi"] = "3.0.3".into();
    spell_null_as_nullable(&mut document);
    for path in document["paths"].as_object_mut().ok_or("the document has no paths")?.values_mut() {
        let operations = path.as_object_mut().ok_or("a path is not an object")?;
        operations.retain(|_, operation| !is_multipart(operation));
        operations.values_mut().for_each(narrow_default_response);
    }

    let mut settings = GenerationSettings::new();
    settings.with_inner_type("reqwest_middleware::ClientWithMiddleware".parse()?);
    settings.with_hooks(HooksMode::Expected);
    let code = Generator::new(&settings).generate_tokens(&serde_json::from_value(document)?)?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("generated.rs"), code.to_string())?)
}

/// OpenAPI 3.0 has no `type: [string, 'null']`.
fn spell_null_as_nullable(value: &mut Value) {
    let Value::Object(fields) = value else { return };
    if let Some(Value::Array(types)) = fields.get("type")
        && let [other, null] = &types[..]
        && null == "null"
    {
        fields.extend([("type".into(), other.clone()), ("nullable".into(), true.into())]);
    }
    fields.values_mut().for_each(spell_null_as_nullable);
}

fn is_multipart(operation: &Value) -> bool {
    operation["requestBody"]["$ref"] == "#/components/requestBodies/Upload"
}

/// progenitor takes `default` for a success as well, and panics at a second type of success.
fn narrow_default_response(operation: &mut Value) {
    if let Some(responses) = operation.get_mut("responses").and_then(Value::as_object_mut)
        && let Some(problem) = responses.remove("default")
    {
        responses.extend([("4XX".into(), problem.clone()), ("5XX".into(), problem)]);
    }
}
