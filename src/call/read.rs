//! The ways from a successful response's bytes to a call's result.

use bytes::Bytes;
use http::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::json::{self, Unreadable};
use crate::result::error::Error;
use crate::result::failure::{ErrorKind, Failure};
use crate::result::response::{Meta, Response};

pub(crate) type ReadBody<T> = fn(StatusCode, &Bytes) -> Result<T, Unreadable>;

/// A successful response as its result, or as an error that keeps the body.
pub(crate) fn response<T>(
    meta: Meta,
    body: &Bytes,
    read: impl Fn(StatusCode, &Bytes) -> Result<T, Unreadable>,
) -> Result<Response<T>, Error> {
    let status = meta.status();
    match read(status, body).or_else(|why| read(status, &json::repair(body).ok_or(why)?)) {
        Ok(body) => Ok(Response { body, meta }),
        Err(Unreadable(why)) => {
            let cause = format!("the server answered {status}, but the body is unreadable: {why}");
            Err(meta.into_error(Failure::new(ErrorKind::Decode, cause), body.clone()))
        }
    }
}

/// An empty body reads as `null`.
pub(crate) fn json<T: DeserializeOwned>(_: StatusCode, body: &Bytes) -> Result<T, Unreadable> {
    if body.trim_ascii().is_empty() {
        return json::decode(b"null").map_err(|_| Unreadable("it is empty".into()));
    }
    json::decode(body)
}

/// For a response of which the document says nothing: JSON if it is that, and otherwise its text.
#[allow(dead_code, reason = "not every document has such a response")]
pub(crate) fn anything(status: StatusCode, body: &Bytes) -> Result<Value, Unreadable> {
    Ok(json(status, body).unwrap_or_else(|_| String::from_utf8_lossy(body).into()))
}

#[allow(dead_code, reason = "not every document has such a response")]
pub(crate) fn text(_: StatusCode, body: &Bytes) -> Result<String, Unreadable> {
    String::from_utf8(body.to_vec()).map_err(|_| Unreadable("it is not UTF-8".into()))
}

pub(crate) fn bytes(_: StatusCode, body: &Bytes) -> Result<Bytes, Unreadable> {
    Ok(body.clone())
}

#[allow(dead_code, reason = "not every document has such a response")]
pub(crate) fn nothing(_: StatusCode, _: &Bytes) -> Result<(), Unreadable> {
    Ok(())
}
