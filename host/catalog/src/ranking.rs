//! Ranks short texts by how well they match some words, with BM25.

const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;
/// A word in a name counts as this many in the text.
const NAME_WEIGHT: f64 = 3.0;
/// A word that only starts with the one asked for counts as this much of it.
const PREFIX_WEIGHT: f64 = 0.3;
const MAX_TERMS: usize = 32;
const FILLERS: [&str; 16] =
    ["a", "an", "and", "for", "from", "i", "in", "is", "me", "my", "need", "of", "on", "the", "to", "with"];

/// Something to rank.
pub struct Document<'a> {
    /// Its name.
    pub name: &'a str,
    /// All else that is said of it.
    pub text: Vec<&'a str>,
}

/// The words of a text in lower case, with `camelCase` taken apart.
pub fn words(text: &str) -> Vec<String> {
    let (mut words, mut was_lower) = (vec![String::new()], false);
    for letter in text.chars() {
        // Scripts without spaces are matched letter by letter.
        if !letter.is_alphanumeric() || (was_lower && letter.is_uppercase()) || letter >= '\u{2E80}' {
            words.push(String::new());
        }
        words
            .last_mut()
            .filter(|_| letter.is_alphanumeric())
            .into_iter()
            .for_each(|word| word.extend(letter.to_lowercase()));
        was_lower = letter.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

/// The words of a query that are worth looking for.
pub fn keywords(query: &str) -> Vec<String> {
    let (all, mut seen) = (words(query), std::collections::HashSet::new());
    let is_all_filler = all.iter().all(|word| FILLERS.contains(&word.as_str()));
    let telling = all.into_iter().filter(|word| is_all_filler || !FILLERS.contains(&word.as_str()));
    telling.filter(|word| seen.insert(word.clone())).take(MAX_TERMS).collect()
}

/// Without the commonest English endings.
fn stem(word: &str) -> &str {
    let without = |ending: &str| word.strip_suffix(ending).filter(|stem| stem.len() >= 3 && !word.ends_with("ss"));
    ["ies", "ing", "es", "ed", "s", "e", "y"].into_iter().find_map(without).unwrap_or(word)
}

/// The positions of the documents that match at all, and their scores, best first.
pub fn rank<'a>(query: &str, documents: impl Iterator<Item = Document<'a>>) -> Vec<(usize, f64)> {
    let terms = keywords(query);
    let count = |Document { name, text }: Document<'a>| {
        let (mut counts, mut length) = (vec![0.0; terms.len()], 0.0);
        for (text, weight) in [(name, NAME_WEIGHT)].into_iter().chain(text.into_iter().map(|text| (text, 1.0))) {
            for word in words(text) {
                length += weight;
                for (term, count) in terms.iter().zip(&mut counts) {
                    let is_start = term.len() >= 3 && word.starts_with(term);
                    *count +=
                        weight * if stem(term) == stem(&word) { 1.0 } else { f64::from(is_start) * PREFIX_WEIGHT };
                }
            }
        }
        (counts, length)
    };
    let counted: Vec<(Vec<f64>, f64)> = documents.map(count).collect();
    let total = counted.len() as f64;
    let mean_length = counted.iter().map(|(_, length)| length).sum::<f64>() / total;
    let rarity = |term: usize| {
        let having = counted.iter().filter(|(counts, _)| counts[term] > 0.0).count() as f64;
        ((total - having + 0.5) / (having + 0.5)).ln_1p()
    };
    let rarities = Vec::from_iter((0..terms.len()).map(rarity));
    let score = |(counts, length): &(Vec<f64>, f64)| {
        let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / mean_length);
        counts
            .iter()
            .zip(&rarities)
            .map(|(count, rarity)| rarity * count * (SATURATION + 1.0) / (count + damping))
            .sum()
    };
    let mut ranked: Vec<(usize, f64)> =
        counted.iter().map(score).enumerate().filter(|(_, score)| *score > 0.0).collect();
    ranked.sort_by(|(_, ours), (_, theirs)| theirs.total_cmp(ours));
    ranked
}
