//! Rules for the names of panels, keys and tools.

use std::collections::{BTreeMap, HashSet};

const MAX_ID: usize = 32;
const MAX_NAME: usize = 64;

/// Whether `id` may name a panel. `__` is kept free to join it to a tool's name.
pub fn is_valid_id(id: &str) -> bool {
    let is_part =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    id.len() <= MAX_ID && id != "nexus" && id.split('_').all(is_part)
}

/// Makes a file's stem into a valid id. A stem that loses letters gets a hash, so that two stems stay two ids.
pub fn id_from_stem(stem: &str) -> String {
    if is_valid_id(stem) {
        return stem.into();
    }
    let stem = &composed(stem);
    let words: Vec<&str> = stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    match words.join("-") {
        id if id.is_empty() => with_hash("panel", stem, MAX_ID),
        id if id == "nexus" => "nexus-panel".into(),
        id if id.len() > MAX_ID || !stem.is_ascii() => with_hash(&id, stem, MAX_ID),
        id => id,
    }
}

/// With each accent and its letter as one character. macOS and some sync tools take them apart in the names of files.
pub fn composed(name: &str) -> String {
    unicode_normalization::UnicodeNormalization::nfc(name).collect()
}

/// Whether a list with commas between its items can hold this role. White space betrays a missing comma.
pub fn is_role(name: &str) -> bool {
    (1..=200).contains(&name.len()) && !name.contains(|c: char| c == ',' || c.is_whitespace() || c.is_control())
}

pub fn is_identifier(name: &str) -> bool {
    let is_part = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
    name.len() <= MAX_NAME
        && name.bytes().next().is_some_and(|first| !first.is_ascii_digit())
        && name.bytes().all(is_part)
}

/// The name under which MCP clients see a tool or an argument. They accept only `[a-zA-Z0-9_-]{1,64}`.
pub fn client_safe_name(name: &str) -> String {
    let safe = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if safe.len() > MAX_NAME { with_hash(&safe, name, MAX_NAME) } else { safe }
}

/// The same for a name whose safe form another has already.
pub fn distinct_safe_name(name: &str) -> String {
    with_hash(&client_safe_name(name), name, MAX_NAME)
}

/// Of a tool's arguments, those whose names clients refuse, by the names under which they are listed.
pub fn renamed_arguments<'a>(names: impl Iterator<Item = &'a String> + Clone) -> BTreeMap<String, String> {
    let (originals, mut renamed) = (HashSet::<&String>::from_iter(names.clone()), BTreeMap::new());
    for name in names {
        let listed = match client_safe_name(name) {
            safe if safe == *name && !safe.is_empty() => continue,
            safe if safe.is_empty() || originals.contains(&safe) || renamed.contains_key(&safe) => {
                distinct_safe_name(name)
            }
            safe => safe,
        };
        renamed.insert(listed, name.clone());
    }
    renamed
}

/// FNV-1a, spelt out because these names are stored and must never change.
fn with_hash(ascii: &str, original: &str, max: usize) -> String {
    let hash = original.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{}-{hash:08x}", &ascii[..ascii.len().min(max - 9)])
}
