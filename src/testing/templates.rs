//! Uploaded files, the templates made from them, and the links at which those are signed.

use serde_json::{Value, json};

use super::answer::{Answer, Refusal, without_nulls};
use super::clock::Moment;
use super::collection::Collection;
use super::input::Object;
use super::multipart::FilePart;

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

    pub fn upload(&mut self, part: &FilePart<'_>) -> Answer {
        let file = |id| without_nulls(json!({ "id": id, "name": part.name, "size": part.content.len() }));
        Answer::created(self.files.add(file).clone())
    }

    pub fn create(&mut self, body: &Object, now: Moment) -> Result<Answer, Refusal> {
        let (file, name) = (body.required_text("file")?, body.text("name")?);
        self.files.get(&file)?;
        let template = self.stored.add(|id| {
            without_nulls(json!({
                "id": id,
                "file": file,
                "name": name,
                "status": "draft",
                "createdAt": now.to_string(),
            }))
        });
        Ok(Answer::created(template.clone()))
    }

    pub fn publish(&mut self, id: &str) -> Result<Answer, Refusal> {
        let template = self.stored.get_mut(id)?;
        template["status"] = "published".into();
        Ok(Answer::ok(template.clone()))
    }

    /// The body's `template`. An unknown one passes for published, so that a test needs no set-up.
    pub fn usable(&self, body: &Object) -> Result<String, Refusal> {
        let id = body.required_text("template")?;
        if self.stored.get(&id).is_ok_and(|template| template["status"] == "draft") {
            return Err(Refusal::wrong_state(format!("template `{id}` is a draft: publish it first")));
        }
        Ok(id)
    }

    pub fn create_link(&mut self, body: &Object) -> Result<Answer, Refusal> {
        let template = self.usable(body)?;
        let per_email_per_day = body.count("perEmailPerDay")?.unwrap_or(3);
        let per_ip_per_hour = body.count("perIpPerHour")?.unwrap_or(20);
        let daily_cap = body.count("dailyCap")?;
        let link = self.links.add(|id| {
            without_nulls(json!({
                "id": id,
                "template": template,
                "url": format!("https://sign.invalid/{id}"),
                "perEmailPerDay": per_email_per_day,
                "perIpPerHour": per_ip_per_hour,
                "dailyCap": daily_cap,
            }))
        });
        Ok(Answer::created(link.clone()))
    }
}
