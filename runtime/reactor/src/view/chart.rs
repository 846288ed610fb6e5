//! The series and the points of a chart.

use std::collections::BTreeSet;

use super::data::{self, field, text};
use super::props::Props;
use super::traversal::Traversal;
use crate::{Value, shorten};

/// More than a chart has pixels for.
const MAX_POINTS: usize = 2_000;
const MAX_SERIES: usize = 20;

/// A row that is a number is its own y, and `toFixed` gives a number as a text.
pub fn y_of(row: &Value, key: &str) -> Option<f64> {
    match field(row, key).unwrap_or(row) {
        Value::Number(y) => Some(*y),
        Value::Text(digits) => digits.trim().parse().ok().filter(|y: &f64| y.is_finite()),
        _ => None,
    }
}

/// A number stays one, and a row that lacks the field has its position.
pub fn x_of(row: &Value, key: &str, index: usize) -> Value {
    match field(row, key) {
        Some(number @ Value::Number(_)) => number.clone(),
        x => x.map_or_else(|| (index + 1).to_string().as_str().into(), text),
    }
}

impl Traversal<'_> {
    /// Puts the `series` and the `points` of a chart in place of its `data`.
    pub(super) fn chart(&mut self, props: &mut Props<'_>) {
        let (data, x) = (props.take("data").unwrap_or_default(), props.take("xKey").map(|x| x.to_text().into_owned()));
        let named = props.take("yKey").unwrap_or_else(|| "y".into());
        // One field may have a comma or a colon in its name.
        let mut series = match data.items().next().and_then(|row| row.child(&named.to_text())) {
            Some(_) => data::columns(Some(&Value::from_iter([Value::from_iter([("key", named)])])), &data),
            None => data::columns(Some(&named), &data),
        };
        let (is_pie, count) = (props.is("type", "pie"), series.len());
        series.truncate(if is_pie { 1 } else { MAX_SERIES });
        if series.len() < count {
            self.report(&format!(
                "a <Chart> has {count} series in its `yKey`, and shows only the first {}",
                series.len()
            ));
        }
        let keys = Vec::from_iter(series.iter().map(|series| series.key.as_str()));
        let wanted = x.iter().map(|x| ("xKey", x.as_str())).chain(keys.iter().map(|key| ("yKey", *key)));
        wanted
            .filter_map(|(prop, key)| missing_field(&data, "Chart", prop, key))
            .for_each(|problem| self.report(&problem));
        props.set("points", points(&data, x.as_deref().unwrap_or("x"), &keys, is_pie));
        let rows = data.items().count();
        if rows > MAX_POINTS {
            props.set("thinnedFrom", rows);
        }
        props.set("series", Value::from_iter(series.iter().map(|series| Value::from(series.label.as_str()))));
    }
}

/// Each as its x and then a y for each series, which is `null` for a row that has no number.
fn points(data: &Value, x_key: &str, y_keys: &[&str], is_pie: bool) -> Value {
    let (mut rows, mut rest) = (Vec::from_iter(data.items().enumerate()), Vec::new());
    if rows.len() > MAX_POINTS && is_pie {
        // A sample would give a wrong whole, so the smallest parts are added up.
        let y = |(_, row): &(usize, &Value)| y_keys.first().and_then(|key| y_of(row, key)).unwrap_or(0.0);
        rows.sort_by(|ours, theirs| y(theirs).abs().total_cmp(&y(ours).abs()));
        let small = rows.split_off(MAX_POINTS - 2);
        let sum = |is_negative| small.iter().map(y).filter(|y| (*y < 0.0) == is_negative).sum::<f64>();
        rest.extend([("Other", sum(false)), ("Other, negative", sum(true))].into_iter().filter(|(_, sum)| *sum != 0.0));
    } else if rows.len() > MAX_POINTS {
        // An even sample would lose the spikes, so each stretch keeps the lowest and the highest point of each series.
        let mut kept = BTreeSet::from([0, rows.len() - 1]);
        for stretch in rows.chunks(rows.len().div_ceil(MAX_POINTS / (2 * y_keys.len().max(1)) - 1)) {
            for key in y_keys {
                let heights = || stretch.iter().filter_map(|(index, row)| Some((*index, y_of(row, key)?)));
                let by_height = |(_, ours): &(usize, f64), (_, theirs): &(usize, f64)| ours.total_cmp(theirs);
                let ends = [heights().min_by(by_height), heights().max_by(by_height)];
                kept.extend(ends.map(|end| end.map_or(stretch[0].0, |(index, _)| index)));
            }
        }
        rows.retain(|(index, _)| kept.contains(index));
    }
    let point = |(index, row): (usize, &Value)| {
        let ys = y_keys.iter().map(|key| y_of(row, key).map_or(Value::Null, Value::Number));
        Value::from_iter([x_of(row, x_key, index)].into_iter().chain(ys))
    };
    let rest = rest.into_iter().map(|(name, sum)| [name.into(), Value::Number(sum.clamp(f64::MIN, f64::MAX))]);
    rows.into_iter().map(point).chain(rest.map(Value::from_iter)).collect()
}

/// Says so if there are rows and none of them has the field that a prop names.
pub fn missing_field(data: &Value, component: &str, prop: &str, key: &str) -> Option<String> {
    let Value::Object(first) = data.items().next()? else { return None };
    data.items().all(|row| field(row, key).is_none()).then(|| {
        let known = Vec::from_iter(first.iter().take(100).map(|(name, _)| name));
        let hint = nexus_nxml::did_you_mean(key, known.iter().copied());
        let hint = hint.unwrap_or_else(|| format!("they have {}", shorten(&known.join(", "), 200)));
        format!("the `{prop}` of a <{component}> is `{}`, which none of its rows has; {hint}", shorten(key, 100))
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
    let shown = points(&(0..50_000).map(y).collect(), "x", &["y"], false).to_json();
    let shown = shown.as_array().unwrap();
    let wanted = serde_json::json!([["1", 0], ["7778", 90], ["31338", -90], ["50000", 1]]);
    assert!(shown.len() <= MAX_POINTS && wanted.as_array().unwrap().iter().all(|point| shown.contains(point)));
}
