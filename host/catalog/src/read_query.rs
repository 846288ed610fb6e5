//! `nexus_read`: a part of a resource, in a size that suits a model's context.

use nexus_core::resource::Resource;
use nexus_core::tool_names::Naming;
use nexus_nxml::integers::MAX_EXACT_INTEGER;
use nexus_reactor::{
    self as reactor, CallError, Caller, Filter, HistoryEntry, RowPage, Value, not_found, pointer, shorten,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

const MAX_BYTES: usize = 32 << 10;
const DEFAULT_LIMIT: usize = 100;
/// Of `where`, and of `fields`. Each is looked up in every item, outside any limit on running time.
const MAX_FIELDS: usize = 256;
/// How many jobs are read beyond the page, only to count them.
const MAX_COUNTED_JOBS: usize = 10_000;

// The answer is `{success, version, value, total?, events?, warnings?}`. In place of a value of over 32 KiB, it has a
// `hint` and an `outline`, which is a list of `{pointer, bytes, items?}` to read next.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadArguments {
    // The resource, such as `nexus://PANEL/state`, `/computed`, `/view`, `/meta`, `/history`, `/jobs` or `/db/NAME`.
    // This tool reaches every commit that is kept, every job and every row. It also reads a stored text file, and the
    // resources of relayed servers.
    /// nexus://PANEL/state, /computed, /view, /meta, /history, /jobs or /db/NAME
    pub uri: String,
    // A JSON Pointer to a part of the resource, such as `/items/0`. In a collection, `/7` is the row with that id.
    /// Such as /items/0
    pointer: Option<String>,
    // Keeps the items of a list whose fields equal these, of which there may be 256. A missing field equals `null`. It
    // also takes the operators and the dotted paths of a query.
    /// Items whose fields have these values
    #[serde(rename = "where")]
    filter: Option<Map<String, Json>>,
    // Keeps only these fields of each item, or of an object. There may be 256.
    /// Of each item
    fields: Option<Vec<String>>,
    // Where the page starts, among the matches of a list, the members of an object or the characters of a text.
    offset: Option<usize>,
    // How long the page is. For a list it is 100 by default. The answer's `total` counts all that there are.
    limit: Option<usize>,
    // First waits until the panel is past this version. The answer then has the `events` that came after it.
    /// Wait for a later version, up to waitMs
    pub after_version: Option<u64>,
    // The longest time to wait, in milliseconds. Without `afterVersion`, the tool waits for the next commit. Without
    // `waitMs`, it does not wait.
    pub wait_ms: Option<u64>,
}

pub struct Query<'a> {
    pointer: &'a str,
    /// `where` as it was given, for rows.
    written_filter: Json,
    filter: Filter,
    fields: Option<Vec<&'a str>>,
    offset: Option<usize>,
    limit: Option<usize>,
}

/// The wanted stretch of a list's matches, with their positions in the list.
struct Page<'q> {
    query: &'q Query<'q>,
    /// They are kept only while they could still be given whole.
    items: Vec<Value>,
    bytes: usize,
    count: usize,
    /// The first of them, for an answer that is too large.
    outline: Vec<Json>,
    seen: usize,
    matches: usize,
}

impl<'q> Page<'q> {
    fn new(query: &'q Query<'q>, skipped: usize) -> Self {
        Self { query, items: Vec::new(), bytes: 0, count: 0, outline: Vec::new(), seen: skipped, matches: skipped }
    }

    fn listing(&mut self, item: &Value) {
        let query = self.query;
        if query.filter.matches(item) {
            if self.matches >= query.offset.unwrap_or(0) && !self.is_full() {
                let cut = query.cut(item);
                if self.outline.len() < DEFAULT_LIMIT {
                    self.outline.push(query.outline_entry(&self.seen.to_string(), &cut));
                }
                let was_small = self.bytes <= 2 * MAX_BYTES;
                (self.bytes, self.count) = (self.bytes + cut.size(), self.count + 1);
                self.items.extend(was_small.then_some(cut));
            }
            self.matches += 1;
        }
        self.seen += 1;
    }

    fn is_full(&self) -> bool {
        self.count >= self.query.limit.unwrap_or(DEFAULT_LIMIT)
    }

    fn answer(self, version: u64, total: usize) -> Json {
        let query = self.query;
        let mut answer = query.answer(version, &self.items.into_iter().collect(), self.outline, Some(total));
        // What was taken for a value may have been meant as an operator.
        if total == 0
            && !query.filter.is_empty()
            && let Err(error) = Filter::parse(Some(&Value::from(&query.written_filter)))
        {
            answer["warnings"] = json!([format!("an object in `where` was compared as a whole, since {error}")]);
        }
        answer
    }
}

impl<'a> Query<'a> {
    pub fn new(arguments: &'a ReadArguments) -> Result<Self, CallError> {
        let written_filter = arguments.filter.clone().unwrap_or_default();
        if written_filter.len().max(arguments.fields.as_ref().map_or(0, Vec::len)) > MAX_FIELDS {
            let message = format!("`where` and `fields` may each name at most {MAX_FIELDS} fields; name fewer");
            return Err(CallError::InvalidArgument(message.into()));
        }
        let written_filter = Json::Object(written_filter);
        Ok(Self {
            pointer: arguments.pointer.as_deref().unwrap_or_default(),
            filter: Filter::of_list(&Value::from(&written_filter))?,
            written_filter,
            fields: arguments.fields.as_ref().map(|fields| fields.iter().map(String::as_str).collect()),
            offset: arguments.offset,
            limit: arguments.limit,
        })
    }

    pub async fn run(
        &self,
        panel: &reactor::Panel,
        viewer: &Caller,
        resource: &Resource,
        naming: Naming,
    ) -> Result<Json, CallError> {
        let mut steps = self.steps()?;
        let (version, root) = match resource {
            Resource::History => match steps.next() {
                None => return self.history(panel, viewer).await,
                Some(step) => commit_at(panel, viewer, &step).await?,
            },
            Resource::Rows(collection) => match steps.next() {
                None => return Box::pin(self.rows(panel, collection, viewer)).await,
                Some(id) => Box::pin(row_with_id(panel, collection, viewer, &id)).await?,
            },
            Resource::Jobs if self.pointer.is_empty() => return Box::pin(self.jobs(panel, viewer)).await,
            _ => resource.read(panel, viewer, naming).await?,
        };
        let part = steps.try_fold(&root, |value, step| value.child(&step).ok_or_else(|| missing(value, &step)))?;
        self.select(version, part)
    }

    /// The same for a value that is no panel's, and so has no version.
    pub fn within(&self, root: &Value) -> Result<Json, CallError> {
        let part =
            self.steps()?.try_fold(root, |value, step| value.child(&step).ok_or_else(|| missing(value, &step)))?;
        let mut answer = self.select(0, part)?;
        answer.as_object_mut().map(|answer| answer.shift_remove("version"));
        Ok(answer)
    }

    fn steps(&self) -> Result<impl Iterator<Item = std::borrow::Cow<'a, str>> + use<'a>, CallError> {
        pointer::steps(self.pointer).ok_or_else(|| {
            CallError::NotFound(
                format!("`{0}` is not a JSON Pointer; start it with a slash, as in /{0}", shorten(self.pointer, 100))
                    .into(),
            )
        })
    }

    fn select(&self, version: u64, part: &Value) -> Result<Json, CallError> {
        let (offset, is_paged) = (self.offset.unwrap_or(0), self.offset.or(self.limit).is_some());
        Ok(match part {
            Value::List(list) => {
                let mut page = Page::new(self, 0);
                list.iter().for_each(|item| page.listing(item));
                let total = page.matches;
                page.answer(version, total)
            }
            _ if !self.filter.is_empty() => {
                return Err(CallError::InvalidArgument(
                    format!("`where` filters a list, and this is {}; give the list's `pointer`", part.kind()).into(),
                ));
            }
            Value::Text(text) if is_paged => {
                let stretch: String = text.chars().skip(offset).take(self.limit.unwrap_or(MAX_BYTES / 8)).collect();
                self.answer(version, &stretch.as_str().into(), [], Some(text.chars().count()))
            }
            Value::Object(_) => {
                let cut = self.cut(part);
                let members = || members(&cut).skip(offset).take(self.limit.unwrap_or(usize::MAX));
                let total = (is_paged || cut.size() > MAX_BYTES).then(|| self::members(&cut).count());
                let value = members().map(|(key, member)| (key, member.clone())).collect();
                self.answer(version, &value, members().map(|(key, member)| self.outline_entry(key, member)), total)
            }
            _ => self.answer(version, part, [], None),
        })
    }

    /// History is read from the store as it is needed, and all of it only to count the matches of a filter.
    async fn history(&self, panel: &reactor::Panel, viewer: &Caller) -> Result<Json, CallError> {
        let is_filtered = !self.filter.is_empty();
        let skipped = self.offset.filter(|_| !is_filtered).unwrap_or(0);
        let mut page = Page::new(self, skipped);
        let listing = |commit: HistoryEntry| {
            page.listing(&commit.shown);
            is_filtered || !page.is_full()
        };
        let (version, kept) = panel.history(viewer, skipped as u64, listing).await?;
        let total = if is_filtered { page.matches } else { kept as usize };
        Ok(page.answer(version, total))
    }

    async fn jobs(&self, panel: &reactor::Panel, viewer: &Caller) -> Result<Json, CallError> {
        let (mut page, mut beyond) = (Page::new(self, 0), 0);
        let listing = |job: Value| {
            beyond += usize::from(page.is_full());
            page.listing(&job);
            beyond < MAX_COUNTED_JOBS
        };
        let (version, total) = (panel.jobs(viewer, listing).await?, page.matches);
        let mut answer = page.answer(version, total);
        if beyond == MAX_COUNTED_JOBS {
            answer["warnings"] = json!(["there are more jobs than `total` counts"]);
        }
        Ok(answer)
    }

    /// The store filters and pages rows.
    async fn rows(&self, panel: &reactor::Panel, collection: &str, viewer: &Caller) -> Result<Json, CallError> {
        // Any more could not be given.
        let stretch = (self.offset.unwrap_or(0), self.limit.unwrap_or(DEFAULT_LIMIT).min(MAX_BYTES));
        let with_id = |row: Value| match &self.fields {
            Some(fields) => members(&row)
                .filter(|(name, _)| *name == "id" || fields.contains(name))
                .map(|(name, value)| (name, value.clone()))
                .collect(),
            None => row,
        };
        let RowPage { version, total, rows, warnings } =
            panel.read_rows(collection, viewer, &self.written_filter, stretch, with_id).await?;
        let outline = rows
            .iter()
            .map(|row| self.outline_entry(&row.child("id").unwrap_or(&Value::Null).to_text(), &self.cut(row)));
        let mut answer = self.answer(version, &rows.iter().map(|row| self.cut(row)).collect(), outline, Some(total));
        if !warnings.is_empty() {
            answer["warnings"] = warnings.into();
        }
        Ok(answer)
    }

    fn cut(&self, item: &Value) -> Value {
        match (&self.fields, item) {
            (Some(fields), Value::Object(object)) => {
                fields.iter().filter_map(|field| Some((field, object.get(field)?.clone()))).collect()
            }
            _ => item.clone(),
        }
    }

    fn outline_entry(&self, step: &str, part: &Value) -> Json {
        outline_entry(&pointer::join(self.pointer, step), part)
    }

    /// The value if it is small enough, and otherwise an outline of its parts.
    fn answer(
        &self,
        version: u64,
        value: &Value,
        outline: impl IntoIterator<Item = Json>,
        total: Option<usize>,
    ) -> Json {
        let mut answer = json!({ "success": true, "version": version });
        total.into_iter().for_each(|total| answer["total"] = total.into());
        if value.size() <= 2 * MAX_BYTES && value.to_string().len() <= MAX_BYTES {
            answer["value"] = value.to_json();
            return answer;
        }
        let mut room = MAX_BYTES / 2;
        let entries = outline.into_iter().take(DEFAULT_LIMIT);
        let mut outline: Vec<Json> = entries
            .take_while(|entry| room.checked_sub(entry.to_string().len()).map(|left| room = left).is_some())
            .collect();
        if outline.is_empty() {
            outline.push(outline_entry(&shorten(self.pointer, 1000), value));
        }
        answer["outline"] = outline.into();
        answer["hint"] =
            "This is over 32 KiB. Read one of these pointers, or narrow it with where, fields, offset and limit."
                .into();
        answer
    }
}

fn members(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    (if let Value::Object(object) = value { Some(object.iter()) } else { None }).into_iter().flatten()
}

fn outline_entry(pointer: &str, part: &Value) -> Json {
    let mut entry = json!({ "pointer": pointer, "bytes": part.size() });
    if let Value::List(list) = part {
        entry["items"] = list.len().into();
    }
    entry
}

async fn commit_at(panel: &reactor::Panel, viewer: &Caller, step: &str) -> Result<(u64, Value), CallError> {
    let mut found = None;
    let take_first = |commit: HistoryEntry| found.replace(commit.shown).is_some();
    let (version, kept) =
        panel.history(viewer, pointer::index(step).map_or(u64::MAX, |index| index as u64), take_first).await?;
    let commit = found.ok_or_else(|| {
        CallError::NotFound(format!("history has no entry `{}`; it has {kept}, from 0", shorten(step, 100)).into())
    })?;
    Ok((version, commit))
}

/// A pointer does not tell an integer from the text of its digits. The integer comes first.
async fn row_with_id(
    panel: &reactor::Panel,
    collection: &str,
    viewer: &Caller,
    id: &str,
) -> Result<(u64, Value), CallError> {
    let ids = Vec::from_iter(
        id.parse::<i64>()
            .ok()
            .filter(|number| number.to_string() == id && number.unsigned_abs() <= MAX_EXACT_INTEGER)
            .map(Json::from)
            .into_iter()
            .chain([id.into()]),
    );
    let page = panel.read_rows(collection, viewer, &json!({ "id": { "in": ids } }), (0, 1), |row| row).await?;
    let missing =
        || CallError::NotFound(format!("`{collection}` has no row with the id `{}`", shorten(id, 100)).into());
    Ok((page.version, page.rows.into_iter().next().ok_or_else(missing)?))
}

fn missing(parent: &Value, step: &str) -> CallError {
    let there = match parent {
        Value::Object(object) => {
            return not_found("member", step, object.iter().map(|(key, _)| key).collect::<Vec<_>>());
        }
        Value::List(list) => format!("the list has {} items, from 0", list.len()),
        other => format!("{} has no parts", other.kind()),
    };
    CallError::NotFound(format!("the pointer has no `{}` to go to; {there}", shorten(step, 100)).into())
}
