//! Values as the JSON text that the host takes and gives.

use ciborium::Value as Tree;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub fn write(value: &(impl Serialize + ?Sized), holder: &str) -> Result<String> {
    let text =
        serde_json::to_string(value).map_err(|error| Error::NotJson(format!("{holder} cannot be JSON: {error}")))?;
    // serde_json writes NaN and the infinities as null without a word. CBOR's tree keeps them.
    if text.contains("null") && Tree::serialized(value).is_ok_and(|tree| !is_finite(&tree)) {
        return Err(Error::NotJson(format!(
            "{holder} holds NaN or an infinity, which is not JSON; convert it to plain data"
        )));
    }
    Ok(text)
}

fn is_finite(tree: &Tree) -> bool {
    match tree {
        Tree::Float(number) => number.is_finite(),
        Tree::Array(items) => items.iter().all(is_finite),
        Tree::Map(members) => members.iter().all(|(_, member)| is_finite(member)),
        _ => true,
    }
}

/// serde's message quotes the value, which may be private, so only the place is given.
pub fn read<T: DeserializeOwned>(text: &str, holder: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        let missing = Some(error.to_string()).filter(|message| message.starts_with("missing field"));
        let reason = missing.unwrap_or_else(|| format!("see character {} of its JSON", error.column()));
        Error::fail(format!("{holder} does not fit the type `{}`: {reason}", std::any::type_name::<T>()))
    })
}
