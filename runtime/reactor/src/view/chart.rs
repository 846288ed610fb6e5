//! The points of a chart.

use std::collections::BTreeSet;

use super::data::text;
use crate::{Value, shorten};

/// More than a chart has pixels for.
const MAX_POINTS: usize = 2_000;

/// A key with dots is a path.
fn field<'v>(row: &'v Value, key: &str) -> Option<&'v Value> {
    row.child(key).or_else(|| key.split('.').try_fold(row, Value::child))
}

/// A row that is a number is its own y, and `toFixed` gives a number as a text.
fn y_of(row: &Value, key: &str) -> Option<f64> {
    match field(row, key).unwrap_or(row) {
        Value::Number(y) => Some(*y),
        Value::Text(digits) => digits.trim().parse().ok().filter(|y: &f64| y.is_finite()),
        _ => None,
    }
}

/// Each as `[x, y]`, where y is `null` for a row that has no number.
pub fn points(data: &Value, x_key: &str, y_key: &str, is_pie: bool) -> Value {
    let x_of = |index: usize, row| match field(row, x_key) {
        Some(number @ Value::Number(_)) => number.clone(),
        x => x.map_or_else(|| (index + 1).to_string().as_str().into(), text),
    };
    let mut points = Vec::from_iter(data.items().enumerate().map(|(index, row)| (index, row, y_of(row, y_key))));
    let mut rest = Vec::new();
    if points.len() > MAX_POINTS && is_pie {
        // A sample would give a wrong whole, so the smallest parts are added up.
        points.sort_by(|(.., ours), (.., theirs)| theirs.unwrap_or(0.0).abs().total_cmp(&ours.unwrap_or(0.0).abs()));
        let small = points.split_off(MAX_POINTS - 2);
        let sum =
            |is_negative| small.iter().filter_map(|(.., y)| *y).filter(|y| (*y < 0.0) == is_negative).sum::<f64>();
        rest.extend([("Other", sum(false)), ("Other, negative", sum(true))].into_iter().filter(|(_, sum)| *sum != 0.0));
    } else if points.len() > MAX_POINTS {
        // An even sample would lose the spikes, so each stretch keeps its lowest and its highest point.
        let mut kept = BTreeSet::from([0, points.len() - 1]);
        for stretch in points.chunks(points.len().div_ceil(MAX_POINTS / 2 - 1)) {
            let heights = || stretch.iter().filter_map(|(index, _, y)| Some((*index, (*y)?)));
            let by_height = |(_, ours): &(usize, f64), (_, theirs): &(usize, f64)| ours.total_cmp(theirs);
            let ends = [heights().min_by(by_height), heights().max_by(by_height)];
            kept.extend(ends.map(|end| end.map_or(stretch[0].0, |(index, _)| index)));
        }
        points.retain(|(index, ..)| kept.contains(index));
    }
    let pairs = points.into_iter().map(|(index, row, y)| [x_of(index, row), y.map_or(Value::Null, Value::Number)]);
    let rest = rest.into_iter().map(|(name, sum)| [name.into(), Value::Number(sum.clamp(f64::MIN, f64::MAX))]);
    pairs.chain(rest).map(Value::from_iter).collect()
}

/// Says so if there are rows and none of them has the field that a prop names.
pub fn missing_field(data: &Value, prop: &str, key: &str) -> Option<String> {
    let Value::Object(first) = data.items().next()? else { return None };
    data.items().all(|row| field(row, key).is_none()).then(|| {
        let known = Vec::from_iter(first.iter().take(100).map(|(name, _)| name));
        let hint = nexus_nxml::did_you_mean(key, known.iter().copied());
        let hint = hint.unwrap_or_else(|| format!("they have {}", shorten(&known.join(", "), 200)));
        format!("the `{prop}` of a <Chart> is `{}`, which none of its rows has; {hint}", shorten(key, 100))
    })
}

#[test]
fn a_long_series_keeps_its_spikes_and_its_ends() {
    let y = |index| {
        Value::Number(if index == 7_777 {
            90.0
        } else if index == 31_337 {
            -90.0
        } else {
            f64::from(index % 3)
        })
    };
    let shown = points(&(0..50_000).map(y).collect(), "x", "y", false).to_json();
    let shown = shown.as_array().unwrap();
    let wanted = serde_json::json!([["1", 0], ["7778", 90], ["31338", -90], ["50000", 1]]);
    assert!(shown.len() <= MAX_POINTS && wanted.as_array().unwrap().iter().all(|point| shown.contains(point)));
}
