//! The squares of a heatmap.

use super::chart::{missing_field, x_of, y_of};
use super::props::Props;
use super::traversal::Traversal;
use crate::Value;

const MAX_SQUARES: usize = 5_000;

impl Traversal<'_> {
    /// Puts its `squares` in place of its `data`, each as `[x, y, value]`. A calendar has no `yKey`, and so no y.
    pub(super) fn heatmap(&mut self, props: &mut Props<'_>) {
        let data = props.take("data").unwrap_or_default();
        let mut key = |prop| props.take(prop).map(|key| key.to_text().into_owned());
        let (x, y, value) = (key("xKey").unwrap_or("x".into()), key("yKey"), key("valueKey").unwrap_or("value".into()));
        let wanted = [("xKey", &x), ("valueKey", &value)].into_iter().chain(y.iter().map(|y| ("yKey", y)));
        wanted
            .filter_map(|(prop, key)| missing_field(&data, "Heatmap", prop, key))
            .for_each(|problem| self.report(&problem));
        let is_too_large = data.items().nth(MAX_SQUARES).is_some();
        if is_too_large {
            self.report(&format!("a <Heatmap> has over {MAX_SQUARES} rows, and shows none; add them up first"));
        }
        let square = |(index, row)| {
            let y = y.as_ref().map(|y| x_of(row, y, index)).unwrap_or_default();
            Value::from_iter([x_of(row, &x, index), y, y_of(row, &value).map_or(Value::Null, Value::Number)])
        };
        props.set("squares", Value::from_iter(data.items().enumerate().filter(|_| !is_too_large).map(square)));
    }
}
