//! The order of a table's rows, as a person expects it.

use std::cmp::Ordering;

use nexus_intl::Region;

use super::Sort;
use super::data::Column;
use super::table::Record;
use crate::Value;

/// Numbers come before text, and empty cells are last either way.
pub fn sort<'v>(
    rows: Vec<Record<'v>>,
    column: &Column,
    Sort { descending, .. }: &Sort,
    region: &Region,
) -> Vec<Record<'v>> {
    let cells = Vec::from_iter(rows.iter().map(|(_, row)| column.of(row)));
    // One way of writing numbers must hold for the whole column, since `1.234` alone could be either.
    let [with_point, with_comma] = ['.', ','].map(|mark| Vec::from_iter(cells.iter().map(|cell| number(cell, mark))));
    let count = |numbers: &[Option<f64>]| numbers.iter().flatten().count();
    let numbers = match count(&with_comma).cmp(&count(&with_point)) {
        Ordering::Greater => with_comma,
        Ordering::Equal if region.has_decimal_comma() => with_comma,
        _ => with_point,
    };
    let collate = nexus_intl::collator(region);
    let mut ranked = Vec::from_iter(numbers.into_iter().zip(cells.iter().map(|cell| cell.to_text())).zip(rows));
    ranked.sort_by(|((ours, our_text), _), ((theirs, their_text), _)| {
        let order = match (ours, theirs) {
            (Some(ours), Some(theirs)) => ours.total_cmp(theirs),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => collate(our_text, their_text),
        };
        our_text.is_empty().cmp(&their_text.is_empty()).then(if *descending { order.reverse() } else { order })
    });
    ranked.into_iter().map(|(_, row)| row).collect()
}

/// A number, or a text that spells one with this decimal mark, such as `-$1,234.50` or `12,5 %`.
fn number(cell: &Value, decimal_mark: char) -> Option<f64> {
    let text = match cell {
        Value::Number(number) => return Some(*number),
        Value::Text(text) => text,
        _ => return None,
    };
    let is_unit = |letter: char| letter.is_whitespace() || "%+$¢£¥€₹₽₩₪₺".contains(letter);
    let signed = text.trim_matches(is_unit);
    let digits = signed.trim_start_matches(['-', '−']).trim_start_matches(is_unit);
    let (whole, fraction) = digits.split_once(decimal_mark).unwrap_or((digits, "0"));
    let mut groups = whole.split(['.', ',', '\'', ' ', '\u{A0}', '\u{202F}']);
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let first = groups.next()?;
    let is_group = |group: &str| group.len() == 3 && is_digits(group) && first != "0";
    let is_number = is_digits(first) && groups.all(is_group) && is_digits(fraction);
    let plain = format!("{}.{fraction}", whole.replace(|letter: char| !letter.is_ascii_digit(), ""));
    let size: f64 = plain.parse().ok().filter(|_| is_number)?;
    Some(if signed.starts_with(['-', '−']) { -size } else { size })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted(cells: &str) -> String {
        sorted_in(&Region::default(), cells)
    }

    fn sorted_in(region: &Region, cells: &str) -> String {
        let (cells, column) =
            (Vec::from_iter(cells.split('|').map(Value::from)), Column { key: "value".into(), ..Column::default() });
        let sorted = sort(
            cells.iter().enumerate().collect(),
            &column,
            &Sort { column: "value".into(), descending: false },
            region,
        );
        Vec::from_iter(sorted.into_iter().map(|(_, cell)| cell.to_text())).join("|")
    }

    #[test]
    fn texts_that_spell_numbers_go_by_their_values() {
        assert_eq!(sorted("100.00|20.00||9.05|9.5|-3.10|n/a"), "-3.10|9.05|9.5|20.00|100.00|n/a|");
        assert_eq!(sorted("$1,200.00|-$5.00|$30.00"), "-$5.00|$30.00|$1,200.00");
        assert_eq!(sorted("1.234 €|12,50 €|999,99 €"), "12,50 €|999,99 €|1.234 €");
    }

    #[test]
    fn a_long_run_of_combining_marks_is_sorted_in_good_time() {
        let (marks, started) = ("\u{F71}".repeat(100_000), std::time::Instant::now());
        assert!(sorted(&format!("A{marks}|a{marks}")).starts_with('a'));
        assert!(started.elapsed().as_secs() < 10);
    }

    #[test]
    fn the_locale_decides_where_a_mark_could_be_either() {
        let german = Region::new(Some("de-DE"), None).unwrap();
        assert_eq!(sorted_in(&german, "12.000|999|1.234"), "999|1.234|12.000");
        assert_eq!(sorted_in(&german, "2|0.125"), "0.125|2");
        assert_eq!(sorted("12.000|999|1.234"), "1.234|12.000|999");
    }

    #[test]
    fn other_texts_go_as_in_a_dictionary() {
        assert_eq!(
            sorted("Zucker|item 10|Äpfel|birne|item 9|2026-01-02"),
            "2026-01-02|Äpfel|birne|item 9|item 10|Zucker"
        );
    }
}
