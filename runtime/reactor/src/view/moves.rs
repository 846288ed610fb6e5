//! A row that was dragged to another place, in its own list or in another of its `group`.

use nexus_nxml::Component;
use serde::Deserialize;

use super::controls::{ControlPath, gone};
use super::traversal::{Loop, Traversal};
use super::{Address, rows};
use crate::{CallError, Value};

#[derive(Clone, Debug, Deserialize)]
pub struct Move {
    /// The list that has the row.
    pub from: Address,
    row: String,
    /// The name of the row that it is to come before. Without one, it goes to the end.
    before: Option<String>,
}

fn position(items: &Loop<'_>, name: &str) -> Result<usize, CallError> {
    items.names.iter().position(|known| known.text() == name).ok_or_else(gone)
}

fn key_of(list: &Component, item: &Value) -> Value {
    rows::key_of(item, list.literal("key")).unwrap_or(item).clone()
}

impl<'a> Traversal<'a> {
    /// What a move offers to its tool: `{id, item, from, index, before, after}`. It starts and ends at the view's top.
    pub async fn describe_move(
        &mut self,
        moved: &Move,
        source: &ControlPath<'a>,
        (target, at): (&ControlPath<'a>, &Address),
    ) -> Result<Value, CallError> {
        let is_same_list = (moved.from.component, &moved.from.rows) == (at.component, &at.rows);
        let group = self.reach(source, &moved.from).await?.take("group");
        let items = self.items(source.control).await.ok_or_else(gone)?;
        let (origin, from) = (position(&items, &moved.row)?, self.given(source.control).await?);
        let item = items.list.items().nth(origin).ok_or_else(gone)?.clone();
        self.leave_all();

        let target_group = self.reach(target, at).await?.take("group");
        if !is_same_list && (group.is_none() || group != target_group || source.control.prop("onMove").is_none()) {
            return Err(gone());
        }
        let items = self.items(target.control).await.ok_or_else(gone)?;
        self.leave_all();
        let gap = moved.before.as_ref().map_or(Ok(items.names.len()), |name| position(&items, name))?;
        let mut others = Vec::from_iter(items.list.items());
        if is_same_list && origin < others.len() {
            others.remove(origin);
        }
        let index = gap - usize::from(is_same_list && origin < gap);
        let neighbour =
            |index: Option<usize>| index.and_then(|index| others.get(index)).map(|item| key_of(target.control, item));
        Ok(Value::from_iter([
            ("id", key_of(source.control, &item)),
            ("item", item),
            ("from", from),
            ("index", index.into()),
            ("before", neighbour(Some(index)).unwrap_or_default()),
            ("after", neighbour(index.checked_sub(1)).unwrap_or_default()),
        ]))
    }

    fn leave_all(&mut self) {
        while !self.rows.is_empty() {
            self.leave();
        }
    }
}
