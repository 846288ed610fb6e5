//! The Rust half of `similar.nxml`: comparing every entry with every other is too slow in an interpreter.

use nexus_guest::{Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Search {
    threshold: f64,
    limit: usize,
}

#[derive(Debug, PartialEq, Serialize)]
struct Pair {
    a: String,
    b: String,
    similarity: f64,
}

fn find_duplicates(context: &mut Context, Search { threshold, limit }: Search) -> Result<Vec<Pair>> {
    let entries: Vec<String> = context.get("entries")?;
    let folded: Vec<Vec<char>> = entries.iter().map(|entry| entry.to_lowercase().chars().collect()).collect();
    let mut pairs = Vec::new();
    for (i, a) in folded.iter().enumerate() {
        for (j, b) in folded.iter().enumerate().skip(i + 1) {
            let similarity = 1.0 - strsim::generic_levenshtein(a, b) as f64 / a.len().max(b.len()).max(1) as f64;
            if similarity >= threshold {
                pairs.push((i, j, (similarity * 100.0).round() / 100.0));
            }
        }
    }
    pairs.sort_by(|x, y| y.2.total_cmp(&x.2));
    let pair =
        |(i, j, similarity): (usize, usize, f64)| Pair { a: entries[i].clone(), b: entries[j].clone(), similarity };
    Ok(pairs.into_iter().take(limit).map(pair).collect())
}

nexus_guest::handlers!(find_duplicates);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_pairs_come_first_and_case_does_not_count() {
        let mut fake = nexus_guest::Fake::new().with_state("entries", ["Green tea", "coffee", "greentea", "COFFEE"]);
        let pairs = fake.call(find_duplicates, Search { threshold: 0.8, limit: 5 }).unwrap();
        let found: Vec<_> = pairs.iter().map(|pair| (&*pair.b, pair.similarity)).collect();
        assert_eq!(found, [("COFFEE", 1.0), ("greentea", 0.89)]);
    }
}
