//! Judges HTTP exchanges by the OpenAPI document. It reads the file itself, and uses none of the generator.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use serde_json::{Value, json};

use super::recorder::Exchange;

pub struct Document(pub Value);

struct Operation<'a> {
    method: &'a str,
    path: &'a str,
    spec: &'a Value,
}

impl Operation<'_> {
    /// The path's parameters, if the request is for this operation.
    fn capture(&self, request: &Request<Bytes>) -> Option<BTreeMap<String, String>> {
        let (parts, segments) = (self.path.split('/'), request.uri().path().split('/'));
        let is_alike = request.method().as_str().eq_ignore_ascii_case(self.method)
            && parts.clone().count() == segments.clone().count();
        let (values, literals): (Vec<_>, Vec<_>) =
            parts.zip(segments).partition(|(part, _)| part.starts_with('{'));
        let values =
            values.iter().map(|(part, value)| (part.trim_matches(['{', '}']).into(), value.to_string()));
        (is_alike && literals.iter().all(|(part, segment)| part == segment)).then(|| values.collect())
    }
}

impl Document {
    pub fn bundled() -> Self {
        let mut document = serde_saphyr::from_str(include_str!("../../../openapi/bona-fide.yaml")).unwrap();
        forbid_unlisted_fields(&mut document);
        Self(document)
    }

    pub fn check(&self, Exchange { request, response }: &Exchange) -> Result<()> {
        let (operation, path_values) = self
            .operations()
            .find_map(|operation| Some((operation.spec, operation.capture(request)?)))
            .context("no such operation")?;
        self.check_security(operation, request)?;
        self.check_parameters(operation, path_values, request)?;
        let request_body = &self.resolve(&operation["requestBody"])["content"];
        self.check_body(request_body, request.headers(), request.body()).context("request")?;
        self.check_response(operation, response).context("response")
    }

    /// Each success that the document lists and no exchange shows, such as `createEnvelope 200`.
    pub fn unexercised(&self, exchanges: &[Exchange]) -> Vec<String> {
        let mut missing = Vec::new();
        for operation in self.operations() {
            let own = exchanges.iter().filter(|exchange| operation.capture(&exchange.request).is_some());
            let seen: BTreeSet<_> =
                own.map(|exchange| exchange.response.status().to_string()[..3].to_owned()).collect();
            let listed = fields(&operation.spec["responses"]).map(|(status, _)| status);
            let name = operation.spec["operationId"].as_str().unwrap_or(operation.path);
            missing.extend(
                listed
                    .filter(|&status| status != "default" && !seen.contains(status))
                    .map(|status| format!("{name} {status}")),
            );
        }
        missing
    }

    /// The place of each operation, parameter and property that does not say how it is known.
    pub fn lacking_evidence(&self) -> Vec<String> {
        let mut claims = Vec::new();
        for Operation { method, path, spec } in self.operations() {
            claims.push((format!("{method} {path}"), spec));
            claims.extend(
                self.parameters(spec).map(|found| (format!("{method} {path} {}", found["name"]), found)),
            );
        }
        collect_properties(&self.0, "#", &mut claims);
        claims.retain(|(_, claim)| {
            !matches!(claim["x-evidence"].as_str(), Some("documented" | "named" | "inferred"))
        });
        claims.into_iter().map(|(place, _)| place).collect()
    }

    fn check_security(&self, operation: &Value, request: &Request<Bytes>) -> Result<()> {
        let credentials = header(request.headers(), "authorization");
        if operation.get("security").unwrap_or(&self.0["security"]) == &json!([]) {
            ensure!(credentials.is_none(), "a public call has credentials");
        } else {
            ensure!(
                credentials.is_some_and(|value| value.starts_with("Bearer ")),
                "a private call has no API key"
            );
        }
        Ok(())
    }

    fn check_parameters(
        &self,
        operation: &Value,
        path: BTreeMap<String, String>,
        request: &Request<Bytes>,
    ) -> Result<()> {
        let query = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        let key = header(request.headers(), "idempotency-key");
        let mut sent: BTreeMap<_, _> = (path.into_iter().map(|(name, value)| (("path", name), value)))
            .chain(query.into_owned().map(|(name, value)| (("query", name), value)))
            .chain(key.map(|key| (("header", "Idempotency-Key".into()), key.into())))
            .collect();

        for parameter in self.parameters(operation) {
            let [place, name] = ["in", "name"].map(|field| parameter[field].as_str().unwrap());
            let Some(text) = sent.remove(&(place, name.into())) else {
                // The server lets a key be left out, but the client promises always to send one.
                ensure!(parameter["required"] != true && name != "Idempotency-Key", "`{name}` is missing");
                continue;
            };
            let is_text = self.resolve(&parameter["schema"])["type"] == "string";
            let value = if is_text { text.into() } else { text.parse().unwrap_or(Value::String(text)) };
            self.validate(&parameter["schema"], &value).context(format!("`{name}`"))?;
        }
        ensure!(sent.is_empty(), "unlisted parameters: {:?}", sent.keys());
        Ok(())
    }

    fn check_response(&self, operation: &Value, response: &Response<Bytes>) -> Result<()> {
        let (status, listed) = (response.status(), &operation["responses"]);
        let fallback = listed.get("default").filter(|_| !status.is_success());
        let expected =
            listed.get(status.as_str()).or(fallback).context(format!("unlisted status {status}"))?;
        self.check_body(&self.resolve(expected)["content"], response.headers(), response.body())
    }

    fn check_body(&self, content: &Value, headers: &HeaderMap, body: &[u8]) -> Result<()> {
        if content.is_null() {
            ensure!(body.is_empty(), "a body where none is listed");
            return Ok(());
        }
        let media_type =
            header(headers, "content-type").and_then(|value| value.split(';').next()).unwrap_or("none");
        let listed = content.get(media_type).context(format!("unlisted media type {media_type}"))?;
        let value = match media_type {
            "multipart/form-data" => part_names(body).into_iter().map(|name| (name, "")).collect(),
            json if json.ends_with("json") => serde_json::from_slice(body)?,
            _ => String::from_utf8_lossy(body).into(),
        };
        self.validate(&listed["schema"], &value)
    }

    fn validate(&self, schema: &Value, value: &Value) -> Result<()> {
        let root = json!({ "allOf": [schema], "components": self.0["components"] });
        let validator =
            jsonschema::draft202012::options().should_validate_formats(true).build(&root).unwrap();
        validator.validate(value).map_err(|error| anyhow!("{error}"))
    }

    fn operations(&self) -> impl Iterator<Item = Operation<'_>> {
        fields(&self.0["paths"])
            .flat_map(|(path, item)| fields(item).map(move |(method, spec)| Operation { method, path, spec }))
    }

    fn parameters<'a>(&'a self, operation: &'a Value) -> impl Iterator<Item = &'a Value> {
        operation["parameters"].as_array().into_iter().flatten().map(|parameter| self.resolve(parameter))
    }

    fn resolve<'a>(&'a self, value: &'a Value) -> &'a Value {
        value["$ref"].as_str().map_or(value, |reference| self.0.pointer(&reference[1..]).unwrap())
    }
}

/// JSON Schema allows fields that it does not list, which would hide a misspelt one.
fn forbid_unlisted_fields(value: &mut Value) {
    if let Some(object) = value.as_object_mut() {
        object.values_mut().for_each(forbid_unlisted_fields);
        if object.contains_key("properties") {
            object.entry("additionalProperties").or_insert(false.into());
        }
    }
}

fn collect_properties<'a>(value: &'a Value, place: &str, found: &mut Vec<(String, &'a Value)>) {
    found.extend(fields(&value["properties"]).map(|(name, property)| (format!("{place}/{name}"), property)));
    for (name, field) in fields(value) {
        collect_properties(field, &format!("{place}/{name}"), found);
    }
    for item in value.as_array().into_iter().flatten() {
        collect_properties(item, place, found);
    }
}

fn part_names(body: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(body);
    text.split("form-data; name=\"")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('"')?.0.to_owned()))
        .collect()
}

fn fields(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(name, field)| (name.as_str(), field))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
