//! Text as the words that `search` compares.
//!
//! Case and accents are dropped. Scripts that put no spaces between words are taken as overlapping pairs of letters,
//! which finds any word in them without a dictionary.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::filter::field_of;
use crate::Value;

const MAX_WORD_BYTES: usize = 512;

/// How often each word stands in these fields. Lists and objects are looked into.
pub fn of_row(row: &Value, fields: &[Arc<str>]) -> BTreeMap<String, usize> {
    let (mut counts, mut pending) = (BTreeMap::new(), Vec::from_iter(fields.iter().map(|name| field_of(row, name))));
    while let Some(value) = pending.pop() {
        match value {
            Value::Text(_) | Value::Number(_) => split(&value.to_text(), true, |word| match counts.get_mut(word) {
                Some(count) => *count += 1,
                None => drop(counts.insert(word.into(), 1)),
            }),
            Value::List(list) => pending.extend(list.iter()),
            Value::Object(object) => pending.extend(object.iter().map(|(_, member)| member)),
            Value::Null | Value::Bool(_) => {}
        }
    }
    counts
}

pub fn of_query(text: &str) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    split(text, false, |word| _ = words.insert(word.into()));
    words
}

/// A row has each unspaced letter by itself too, for a query that is only one.
fn split(text: &str, has_single_letters: bool, mut found: impl FnMut(&str)) {
    let folded = fold(text);
    let is_part = |letter: char| letter.is_alphanumeric() || (!letter.is_ascii() && is_combining_mark(letter));
    for mut rest in folded.split(|letter| !is_part(letter)) {
        while let Some(is_unspaced) = rest.chars().next().map(is_unspaced_script) {
            let run;
            (run, rest) =
                rest.split_at(rest.find(|letter| is_unspaced_script(letter) != is_unspaced).unwrap_or(rest.len()));
            if !is_unspaced {
                found(&bounded(run));
                continue;
            }
            let starts = Vec::from_iter(run.char_indices().map(|(at, _)| at).chain([run.len()]));
            starts.windows(3).for_each(|pair| found(&run[pair[0]..pair[2]]));
            if has_single_letters || starts.len() == 2 {
                starts.windows(2).for_each(|letter| found(&run[letter[0]..letter[1]]));
            }
        }
    }
}

/// A word that is cut ends with a hash of the whole, after a sign that no word has, so that it matches only itself.
fn bounded(word: &str) -> Cow<'_, str> {
    if word.len() <= MAX_WORD_BYTES {
        return word.into();
    }
    let hash = crate::sha256([word.as_bytes()]);
    format!("{}#{hash}", &word[..word.floor_char_boundary(MAX_WORD_BYTES - 1 - hash.len())]).into()
}

fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    // Taken apart, a sign such as ™ would become a part of the word before it.
    let is_sign = |letter: char| !letter.is_alphanumeric() && !is_combining_mark(letter) && !is_ignored(letter);
    for letter in text
        .chars()
        .map(|letter| if is_sign(letter) { ' ' } else { letter })
        .nfkd()
        .flat_map(char::to_lowercase)
        .filter(|letter| !is_ignored(*letter))
    {
        // Unicode does not take these apart, though people type them as plain letters.
        match letter {
            'ß' => folded += "ss",
            'æ' => folded += "ae",
            'œ' => folded += "oe",
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' | 'ð' => folded.push('d'),
            'ħ' => folded.push('h'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            _ => folded.push(letter),
        }
    }
    folded.nfc().collect()
}

/// Accents, the vowel points of Hebrew and Arabic, and what only steers the shape of a word. In other scripts a mark
/// makes another letter.
fn is_ignored(letter: char) -> bool {
    match letter {
        '\u{300}'..='\u{36F}' | '\u{1AB0}'..='\u{1AFF}' | '\u{1DC0}'..='\u{1DFF}' | '\u{20D0}'..='\u{20FF}' => true,
        '\u{591}'..='\u{5C7}' | '\u{610}'..='\u{6ED}' => is_combining_mark(letter) || letter == '\u{640}',
        '\u{AD}' | '\u{200C}' | '\u{200D}' | '\u{2060}' | '\u{FE00}'..='\u{FE0F}' | '\u{E0100}'..='\u{E01EF}' => true,
        _ => false,
    }
}

/// Thai, Lao, Myanmar, Khmer, kana and Han; and Hangul, which joins particles to its words.
fn is_unspaced_script(letter: char) -> bool {
    matches!(letter,
        '\u{E00}'..='\u{EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' | '\u{3005}'..='\u{312F}'
        | '\u{31F0}'..='\u{31FF}' | '\u{3400}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}' | '\u{F900}'..='\u{FAFF}'
        | '\u{20000}'..='\u{3FFFF}')
}
