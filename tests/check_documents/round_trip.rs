//! Part of the scratch crate: decodes an example, and encodes it back.

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub fn check<T: DeserializeOwned + Serialize + Debug>(place: &str, text: &str) -> Result<(), String> {
    let decoded: T = serde_json::from_str(text).map_err(|error| format!("{place}: does not decode: {error}"))?;
    let (before, after) = (serde_json::from_str(text).unwrap(), serde_json::to_value(&decoded).unwrap());
    if !is_same(&before, &after) {
        return Err(format!("{place}: encodes back as {after}"));
    }
    // The wrong variant of a union would encode back too, but with fields left over.
    let shown = format!("{decoded:?}");
    if let Some((_, rest)) = shown.split_once(" extra: [") {
        return Err(format!("{place}: has the extras {}", rest.split(']').next().unwrap()));
    }
    if shown.contains("Other(..)") {
        return Err(format!("{place}: has a value that fits no variant of its union"));
    }
    Ok(())
}

/// `1` is `1.0`, and a null field is an absent one.
fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => left.as_f64() == right.as_f64(),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| is_same(left, right))
        }
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.keys().chain(theirs.keys()).all(|name| is_same(&left[name], &right[name]))
        }
        _ => left == right,
    }
}

pub fn report(results: &[Result<(), String>]) {
    let faults: Vec<_> = results.iter().filter_map(|result| result.as_ref().err()).collect();
    println!("  examples    {} of {} decode in full and encode back", results.len() - faults.len(), results.len());
    faults.iter().for_each(|fault| println!("    {fault}"));
}
