//! Uploaded files, the templates made from them, and the links at which those are signed.

use serde_json::{Value, json};

use super::accounts::Caller;
use super::collection::Collection;
use super::input::RequestObject;
use super::multipart::ReceivedPart;
use super::responses::{FakeResponse, Refusal, without_nulls};

#[derive(Debug)]
pub(super) struct Templates {
    files: Collection<Value>,
    pub stored: Collection<Value>,
    pub links: Collection<Value>,
}

impl Templates {
    pub fn new() -> Self {
        Self {
            files: Collection::new("file", "file"),
            stored: Collection::new("template", "tpl"),
            links: Collection::new("signing link", "link"),
        }
    }

    pub fn upload(&mut self, caller: &Caller, part: &ReceivedPart<'_>) -> FakeResponse {
        let file = |id| without_nulls(json!({ "id": id, "name": part.filename, "size": part.content.len() }));
        FakeResponse::created(self.files.add(caller, file).clone())
    }

    pub fn create(&mut self, caller: &Caller, body: &RequestObject) -> Result<FakeResponse, Refusal> {
        let (file, name) = (body.required_text("file")?, body.text("name")?);
        self.files.get(caller, &file)?;
        let template = self.stored.add(caller, |id| {
            without_nulls(json!({
                "id": id,
                "file": file,
                "name": name,
                "status": "draft",
                "createdAt": caller.now.to_string(),
            }))
        });
        Ok(FakeResponse::created(template.clone()))
    }

    pub fn publish(&mut self, caller: &Caller, id: &str) -> Result<FakeResponse, Refusal> {
        let template = self.stored.get_mut(caller, id)?;
        template["status"] = "published".into();
        Ok(FakeResponse::ok(template.clone()))
    }

    /// The body's `template`. An unknown one passes for published, so that a test needs no set-up.
    pub fn usable(&self, caller: &Caller, body: &RequestObject) -> Result<String, Refusal> {
        let id = body.required_text("template")?;
        if self.stored.get(caller, &id).is_ok_and(|template| template["status"] == "draft") {
            return Err(Refusal::wrong_state(format!("template `{id}` is a draft: publish it first")));
        }
        Ok(id)
    }

    pub fn create_link(&mut self, caller: &Caller, body: &RequestObject) -> Result<FakeResponse, Refusal> {
        let template = self.usable(caller, body)?;
        let per_email_per_day = body.count("perEmailPerDay")?.unwrap_or(3);
        let per_ip_per_hour = body.count("perIpPerHour")?.unwrap_or(20);
        let daily_cap = body.count("dailyCap")?;
        let link = self.links.add(caller, |id| {
            without_nulls(json!({
                "id": id,
                "template": template,
                "url": format!("https://sign.invalid/{id}"),
                "perEmailPerDay": per_email_per_day,
                "perIpPerHour": per_ip_per_hour,
                "dailyCap": daily_cap,
            }))
        });
        Ok(FakeResponse::created(link.clone()))
    }
}
