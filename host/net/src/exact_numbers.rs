//! Carries numbers through serde_json with their digits unchanged.
//!
//! Its values hold 64 bits, and its `arbitrary_precision` would change how every crate in an embedding app parses. So a
//! number that it would not write back as it came becomes a string with a prefix that nobody outside can know, and
//! becomes a number again in the text that goes out.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use nexus_nxml::json_tokens::{Token, tokens};
use serde::de::IgnoredAny;
use serde_json::{Number, Value as Json};

use crate::json::splice;

/// With the quote that opens the string.
static PREFIX: LazyLock<String> = LazyLock::new(|| format!("\"number-{:016x}:", getrandom::u64().unwrap_or_default()));

fn would_change(word: &str) -> bool {
    let is_small_integer = word.len() < 19 && word != "-0" && word[1..].bytes().all(|byte| byte.is_ascii_digit());
    !is_small_integer
        && word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
        && !word.parse::<Number>().is_ok_and(|number| number.to_string() == word)
        && serde_json::from_str::<IgnoredAny>(word).is_ok()
}

/// Where the numbers stand that need protecting.
pub fn at_risk(json: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let words = tokens(json).filter(|(token, _)| *token == Token::Word).map(|(_, range)| range);
    words.filter(|range| str::from_utf8(&json[range.clone()]).is_ok_and(would_change))
}

/// The text to parse, in which the numbers within `part` are protected.
pub fn protect(json: &[u8], part: Range<usize>) -> Cow<'_, [u8]> {
    let numbers = at_risk(&json[part.clone()]).map(|range| part.start + range.start..part.start + range.end);
    splice(json, numbers.map(|range| (range.clone(), [PREFIX.as_bytes(), &json[range], b"\""].concat())))
}

/// The text to send, of a value that may hold protected numbers.
pub fn restore(json: String) -> String {
    if !json.contains(PREFIX.as_str()) {
        return json;
    }
    let mut pieces = json.split(PREFIX.as_str());
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |restored, piece| restored + &piece.replacen('"', "", 1))
}

/// The number that a value protects, as it was written.
pub fn digits(value: &Json) -> Option<&str> {
    value.as_str()?.strip_prefix(&PREFIX[1..])
}

/// Whether a value is a text, and not a number that is protected as one.
pub fn is_text(value: &Json) -> bool {
    value.is_string() && digits(value).is_none()
}

/// The protected numbers in a value, as they were written.
pub fn all(value: &Json) -> Box<dyn Iterator<Item = &str> + '_> {
    match value {
        Json::Array(items) => Box::new(items.iter().flat_map(all)),
        Json::Object(members) => Box::new(members.values().flat_map(all)),
        _ => Box::new(digits(value).into_iter()),
    }
}

/// Whether it holds any.
pub fn are_in(value: &Json) -> bool {
    all(value).next().is_some()
}

/// Puts what `read` makes of each in its place.
pub fn replace(value: &mut Json, read: &impl Fn(&str) -> Json) {
    match value {
        Json::Array(items) => items.iter_mut().for_each(|item| replace(item, read)),
        Json::Object(members) => members.values_mut().for_each(|member| replace(member, read)),
        _ => digits(value).map(read).into_iter().for_each(|read| *value = read),
    }
}

/// The nearest number that a value can hold. One beyond all floats becomes `null`.
pub fn nearest(digits: &str) -> Json {
    digits.parse().map_or(Json::Null, Json::Number)
}

/// A value as plain parsing gives it, for whatever Nexus reads itself or stores.
pub fn rounded(mut value: Json) -> Json {
    replace(&mut value, &nearest);
    value
}

/// A value with the numbers that JavaScript has. An integer that it would round becomes its digits.
pub fn for_javascript(mut value: Json) -> Json {
    replace(&mut value, &|digits| match nearest(digits) {
        nearest if nearest.is_null() || nexus_nxml::integers::is_rounded_by_parsing(digits) => digits.into(),
        nearest => nearest,
    });
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Json {
        serde_json::from_slice(&protect(text.as_bytes(), 0..text.len())).unwrap()
    }

    #[test]
    fn every_number_comes_back_as_it_was_written() {
        let text =
            r#"{"1.10":[100000000000000000001,-0,1.10,1E5,1e400,0.1234567890123456789012,7,-7,0.5,"1.10",true]}"#;
        let value = parse(text);
        assert_eq!(restore(value.to_string()), text);
        assert_eq!(all(&value).count(), 6);
    }

    #[test]
    fn rounding_gives_what_parsing_would() {
        let text = "[100000000000000000001, 1.10, 1E5]";
        assert_eq!(rounded(parse(text)), serde_json::from_str::<Json>(text).unwrap());
    }

    #[test]
    fn what_is_no_number_stays_invalid() {
        assert_eq!(at_risk(b"[01.5, 1.e, -Infinity, 1-2]").count(), 0);
    }
}
