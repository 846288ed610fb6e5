//! The content blocks of MCP, which a handler adds to its result or puts in a question.

use nexus_net::exact_numbers::{is_text, rounded};
use serde_json::Value as Json;

/// Whether a text is base64, as clients check it.
pub fn is_base64(text: &str) -> bool {
    let digits = text.strip_suffix("==").or(text.strip_suffix('=')).unwrap_or(text);
    text.len().is_multiple_of(4) && digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte))
}

/// A block that is not valid would cost a client the whole result.
pub fn check_block(block: &Json) -> Result<(), &'static str> {
    check_required(block, |uri| uri.as_str().is_some_and(|uri| url::Url::parse(uri).is_ok()))?;
    let are_valid = has_valid_options(block) && has_valid_options(&block["resource"]);
    are_valid
        .then_some(())
        .ok_or("its title, description, mimeType, size, annotations, icons or _meta is not as MCP defines it")
}

/// Makes another server's block valid where that loses no content, and gives whether it now is. Its URIs may be any text,
/// since they are that server's own names.
pub fn mend_block(block: &mut Json) -> bool {
    let bytes = match block["type"].as_str() {
        Some("image" | "audio") => block.get_mut("data"),
        Some("resource") => block.pointer_mut("/resource/blob"),
        _ => None,
    };
    // Some encoders wrap their lines, and some leave the padding out.
    if let Some(Json::String(text)) = bytes
        && !is_base64(text)
    {
        let mut plain = String::from_iter(text.split_ascii_whitespace());
        while !plain.len().is_multiple_of(4) {
            plain.push('=');
        }
        if is_base64(&plain) {
            *text = plain;
        }
    }
    if check_required(block, is_text).is_err() {
        return false;
    }
    for pointer in ["", "/resource"] {
        if let Some(Json::Object(members)) = block.pointer_mut(pointer) {
            members.retain(|key, value| is_valid_option(key, value) || is_valid_option(key, &rounded(value.clone())));
        }
    }
    true
}

fn check_required(block: &Json, is_uri: fn(&Json) -> bool) -> Result<(), &'static str> {
    let (resource, is_bytes) = (&block["resource"], |data: &Json| data.as_str().is_some_and(is_base64));
    let (is_valid, wanted) = match block["type"].as_str() {
        Some("text") => (is_text(&block["text"]), "a text block needs a string"),
        Some("image" | "audio") => (
            is_bytes(&block["data"]) && is_text(&block["mimeType"]),
            "an image or a sound needs its bytes in base64, and then its MIME type",
        ),
        Some("resource") => (
            is_uri(&resource["uri"]) && is_text(&resource["text"]) != is_bytes(&resource["blob"]),
            "a resource needs { uri, text } or { uri, blob }, with the blob in base64",
        ),
        Some("resource_link") => (is_uri(&block["uri"]) && is_text(&block["name"]), "a link needs { uri, name }"),
        _ => (false, "a block's type is text, image, audio, resource or resource_link"),
    };
    is_valid.then_some(()).ok_or(wanted)
}

fn has_valid_options(object: &Json) -> bool {
    object.as_object().into_iter().flatten().all(|(key, value)| is_valid_option(key, value))
}

/// Takes from a tool, a prompt or a resource the optional members for which a client would refuse the whole list.
pub fn drop_invalid_options(entry: &mut Json) {
    entry.as_object_mut().into_iter().for_each(|members| members.retain(|key, value| is_valid_option(key, value)));
}

fn is_valid_option(key: &str, value: &Json) -> bool {
    let may_have = |object: &Json, key: &str, is_valid: &dyn Fn(&Json) -> bool| object.get(key).is_none_or(is_valid);
    let all =
        |list: &Json, is_valid: &dyn Fn(&Json) -> bool| list.as_array().is_some_and(|items| items.iter().all(is_valid));
    let is_icon = |icon: &Json| {
        icon["src"].is_string()
            && may_have(icon, "mimeType", &Json::is_string)
            && may_have(icon, "sizes", &|sizes| all(sizes, &Json::is_string))
            && may_have(icon, "theme", &|theme| theme == "light" || theme == "dark")
    };
    match key {
        "title" | "description" | "mimeType" => value.is_string(),
        "size" => value.is_u64(),
        "icons" => all(value, &is_icon),
        "_meta" => value.is_object(),
        "annotations" => {
            value.is_object()
                && may_have(value, "audience", &|roles| all(roles, &|role| role == "user" || role == "assistant"))
                && may_have(value, "priority", &|priority| {
                    priority.as_f64().is_some_and(|number| (0.0..=1.0).contains(&number))
                })
                && may_have(value, "lastModified", &|time| {
                    time.as_str().is_some_and(|time| time.parse::<jiff::Timestamp>().is_ok())
                })
        }
        _ => true,
    }
}
