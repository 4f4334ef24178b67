//! Reads a package's YAML files.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::files::text_file::TextFile;

/// The entries of a YAML mapping that match no field of the deserialized struct.
pub type OtherKeys = BTreeMap<String, Value>;

/// Deserializes the YAML file at `path`. Returns `T::default()` for an empty document.
pub fn read_yaml<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let file = TextFile::read(path)?;
    let document = serde_saphyr::from_str::<Option<T>>(&file.text).map_err(|error| {
        let offset = error
            .location()
            .and_then(|location| location.span().byte_offset());
        let offset = offset.unwrap_or(0) as usize;
        let formatter = serde_saphyr::UserMessageFormatter;
        let message = error.without_snippet().render_with_formatter(&formatter);
        file.create_error(offset..offset, &message, None)
    })?;
    Ok(document.unwrap_or_default())
}

/// Fails if `keys` has a key that is not in `ignored_keys`. `prefix` is the path of the mapping,
/// for the error message.
pub fn reject_other_keys(keys: &OtherKeys, prefix: &str, ignored_keys: &[&str]) -> Result<()> {
    match keys
        .keys()
        .find(|key| !ignored_keys.contains(&key.as_str()))
    {
        Some(key) => bail!(
            "the key `{prefix}{}` is not supported; correct its name, or remove it to judge without it",
            key.escape_debug()
        ),
        None => Ok(()),
    }
}

/// Returns the items of `value`, which is a sequence or a whitespace-separated string.
pub fn split_values(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => text.split_whitespace().map(str::to_owned).collect(),
        Value::Array(items) => items.iter().flat_map(split_values).collect(),
        other => vec![other.to_string()],
    }
}
