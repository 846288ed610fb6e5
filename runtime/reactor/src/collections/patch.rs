//! Changes to rows as one viewer may see them: a JSON Patch whose paths are `/COLLECTION/ID`.

use super::layout::id_of;
use super::owners::owner_of;
use super::table::TableChange;
use crate::patch::Diff;
use crate::{Caller, Commit, Operation, Program, Value, pointer};

impl Program {
    /// A row is hidden if it was another's then, or is by the declaration now, or if its collection is not declared.
    fn shows_row(&self, name: &str, change: &TableChange, row: &Value, viewer: &Caller) -> bool {
        self.collection(name).is_some_and(|collection| {
            let was_own = |field: &str| owner_of(row, field).is_some_and(|owner| **owner == *viewer.name());
            collection.shows(row, viewer)
                && (change.owner.as_deref().is_none_or(was_own) || viewer.has_any_role(&collection.roles))
        })
    }

    /// Whether a commit changed any row that is hidden from this viewer, before or after.
    pub(crate) fn hides_rows(&self, commit: &Commit, viewer: &Caller) -> bool {
        commit.tables.iter().any(|(name, change)| {
            let mut rows = change.rows.iter().flat_map(|(before, after)| before.iter().chain(after));
            rows.any(|row| !self.shows_row(name, change, row, viewer))
        })
    }

    /// To its former owner, a row that was given to another is one that was removed.
    pub(crate) fn row_patch<'a>(
        &'a self,
        commit: &'a Commit,
        viewer: &'a Caller,
    ) -> impl Iterator<Item = Operation> + 'a {
        commit.tables.iter().flat_map(move |(name, change)| {
            change.rows.iter().flat_map(move |(before, after)| {
                let [before, after] =
                    [before, after].map(|row| row.as_ref().filter(|row| self.shows_row(name, change, row, viewer)));
                let mut diff = Diff::default();
                if let Some(row) = before.or(after) {
                    diff.at(pointer::join(&pointer::join("", name), &id_of(row).to_text()), before, after);
                }
                diff.finish().0
            })
        })
    }
}
