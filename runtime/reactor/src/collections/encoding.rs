//! Values as bytes that sort as the values do: null, false, true, numbers, texts by code point, lists, objects.
//!
//! No encoding is the start of another. So several in a row sort field by field, and inverted ones sort backwards.

use std::ops::Range;

use crate::Value;

/// A key in the store, or a part of one.
pub type Key = Vec<u8>;

const END: u8 = 0;
const NULL: u8 = 1;
const FALSE: u8 = 2;
const TRUE: u8 = 3;
const NUMBER: u8 = 4;
const TEXT: u8 = 5;
const LIST: u8 = 6;
const OBJECT: u8 = 7;

pub fn encode(value: &Value) -> Key {
    appended(&[], value)
}

pub fn appended(start: &[u8], value: &Value) -> Key {
    let mut key = Vec::with_capacity(start.len() + 24);
    key.extend_from_slice(start);
    append(&mut key, value);
    key
}

pub fn append(key: &mut Key, value: &Value) {
    match value {
        Value::Null => key.push(NULL),
        Value::Bool(boolean) => key.push(if *boolean { TRUE } else { FALSE }),
        Value::Number(number) => {
            let bits = (number + 0.0).to_bits();
            key.push(NUMBER);
            key.extend((if *number < 0.0 { !bits } else { bits | 1 << 63 }).to_be_bytes());
        }
        Value::Text(text) => append_text(key, text),
        Value::List(list) => {
            key.push(LIST);
            list.iter().for_each(|item| append(key, item));
            key.push(END);
        }
        Value::Object(object) => {
            let mut members = Vec::from_iter(object.iter());
            members.sort_by_key(|(name, _)| *name);
            key.push(OBJECT);
            for (name, member) in members {
                append_text(key, name);
                append(key, member);
            }
            key.push(END);
        }
    }
}

/// UTF-8 has no byte above 0xF4, so raising each by one frees zero to end the text.
pub fn append_text(key: &mut Key, text: &str) {
    key.push(TEXT);
    key.extend(text.bytes().map(|byte| byte + 1));
    key.push(END);
}

/// The keys that start with these bytes.
pub fn keys_from(start: &[u8]) -> Range<Key> {
    start.to_vec()..beyond(start)
}

/// The first key after all that start with these bytes.
pub fn beyond(start: &[u8]) -> Key {
    match start.iter().rposition(|byte| *byte != u8::MAX) {
        Some(last) => [&start[..last], &[start[last] + 1]].concat(),
        None => vec![u8::MAX; 64],
    }
}

/// The first key after this one.
pub fn after(key: &[u8]) -> Key {
    [key, &[0]].concat()
}
