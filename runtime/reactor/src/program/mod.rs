//! A checked panel, with what running it needs worked out once.

mod access;
mod collection;
mod component_ids;
mod folder;
mod key;
mod linker;
mod reads;
mod schema;
mod signature;
mod wasm_modules;
mod widgets;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use nexus_intl::Region;
use nexus_nxml::{self as nxml, Capabilities, Capability, CapabilityKind, Diagnostic, Severity, Source, Visibility};
use parking_lot::Mutex;

use crate::caches::bytecode::Bytecode;
use crate::caches::checkpoints::Slot;
use crate::caches::computed::ComputedCache;
use crate::jobs::Schedule;
use crate::locks::Claim;
use crate::{CallError, Limits, Operation, RegionSettings, Runtime, Snapshot, Value, not_found};
pub(crate) use collection::Collection;
pub use folder::{Files, ImportRequest, NoFiles, Unresolved};
pub(crate) use key::Key;
pub use linker::{Imported, Imports};
pub(crate) use reads::Reads;
pub use schema::{Schema, SchemaError, Violation};
pub use signature::Signature;
pub use wasm_modules::Module;
pub use widgets::Widgets;

static SERIALS: AtomicU64 = AtomicU64::new(1);

/// A panel that is fit to run.
pub struct Program {
    /// Its syntax tree.
    pub panel: nxml::Panel,
    /// The SHA-256 of its text, its WebAssembly modules and all that it imports.
    pub hash: String,
    /// The same without what it imports. An update of a package does not change who wrote the panel.
    pub own_hash: String,
    /// What it imports.
    pub imports: Imports,
    /// What its view imports.
    pub widgets: Widgets,
    pub(crate) imports_hash: Option<String>,
    /// Where its runs start: without its imports, and with them.
    pub(crate) checkpoints: [OnceLock<Arc<Slot>>; 2],
    region: OnceLock<Region>,
    /// The WebAssembly modules that its handlers name, by path.
    pub modules: BTreeMap<String, Module>,
    /// The arguments of each of the panel's tools.
    pub signatures: Vec<Signature>,
    pub(crate) source: Source,
    /// One for each of the panel's state keys.
    pub(crate) keys: Vec<Key>,
    /// One for each of its local keys.
    pub(crate) locals: Vec<Key>,
    /// One for each of its collections.
    pub(crate) collections: Vec<Collection>,
    pub(crate) schedules: Vec<Schedule>,
    pub(crate) bytecode: Bytecode,
    pub(crate) computed: ComputedCache,
    /// Set when an edit changed what the keys hold. Calls that are still queued then take the new program.
    pub(crate) is_superseded: AtomicBool,
    /// Programs that were checked later have higher ones.
    pub(crate) serial: u64,
    names: HashMap<Arc<str>, Name>,
    tools: HashMap<String, usize>,
    claims: Vec<OnceLock<Arc<Claim>>>,
    /// By binding.
    reads: Vec<OnceLock<Reads>>,
    /// By the component's number.
    identities: OnceLock<HashMap<usize, Value>>,
    /// Set if the panel's `scope` hides what was stored under the other one.
    pub(crate) hides_other_scope: AtomicBool,
    /// The indexes that the log has suggested for its view and its computed values.
    pub(crate) advice: Mutex<BTreeSet<String>>,
}

/// What a name under `$state` stands for.
#[derive(Clone, Copy)]
pub(crate) enum Name {
    Key(usize),
    Computed(usize),
    Local(usize),
}

/// The result of checking a panel's file.
pub struct Checked {
    /// The decoded text.
    pub source: Source,
    /// Errors and warnings, in the order of the file.
    pub diagnostics: Vec<Diagnostic>,
    /// The program, if there is no error.
    pub program: Option<Program>,
}

impl Program {
    /// Checks a file: all that [`nxml::check`] does, its schemas, its region and its other files. No code runs.
    pub fn check(bytes: &[u8], file_stem: &str, strict: bool, limits: &Limits, files: &dyn Files) -> Checked {
        let options = nxml::Options {
            file_stem: file_stem.into(),
            strict,
            max_bytes: limits.source_bytes,
            max_depth: limits.source_depth,
            ..nxml::Options::default()
        };
        let (nxml::Report { source, panel, mut diagnostics }, imports) = check_and_link(bytes, options, limits, files);
        let mut report = |code, span, message, help: &str| diagnostics.push(source.error(code, span, message, help));
        let keys: Vec<Key> = panel.state.iter().map(|state| Key::new(state, limits, &mut report)).collect();
        let locals: Vec<Key> = panel.locals.iter().map(|local| Key::new(local, limits, &mut report)).collect();
        let collections = panel.collections.iter().map(|rows| Collection::new(rows, &mut report)).collect();
        let signatures = panel
            .tools
            .iter()
            .map(|tool| Signature::new(tool, panel.handlers[tool.handler].timeout_ms, limits, &mut report))
            .collect();
        let modules = wasm_modules::load(&panel, files, limits.module_bytes, &mut report);
        check_region(&panel, &mut report);
        let schedules = schedules(&panel, &mut report);
        let (widgets, warnings) = Widgets::link(&panel, &source, files, limits.module_bytes);
        diagnostics.extend(warnings);
        diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);

        let program = diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error).then(|| {
            let key_names = keys.iter().enumerate().map(|(index, key)| (key.name.clone(), Name::Key(index)));
            let computed_names =
                panel.computed.iter().enumerate().map(|(index, c)| (c.name.as_str().into(), Name::Computed(index)));
            let local_names = locals.iter().enumerate().map(|(index, key)| (key.name.clone(), Name::Local(index)));
            let tools = panel.tools.iter().enumerate().filter(|(_, tool)| tool.visibility != Visibility::Unnamed);
            let own = [source.text().as_bytes()].into_iter().chain(modules.values().map(|module| &*module.bytes));
            let (own_hash, imports_hash) = (crate::sha256(own), imports.hash());
            let with_imports = |own: String, imports: String| crate::sha256([&own, &imports].map(String::as_bytes));
            Self {
                hash: imports_hash
                    .clone()
                    .into_iter()
                    .chain(widgets.imports.hash())
                    .fold(own_hash.clone(), with_imports),
                widgets,
                own_hash,
                imports,
                imports_hash,
                checkpoints: Default::default(),
                region: OnceLock::new(),
                modules,
                serial: SERIALS.fetch_add(1, Ordering::Relaxed),
                source: source.clone(),
                names: key_names.chain(computed_names).chain(local_names).collect(),
                tools: tools
                    .flat_map(|(index, tool)| [(tool.name.clone(), index), (nxml::client_safe_name(&tool.name), index)])
                    .collect(),
                claims: vec![OnceLock::new(); panel.handlers.len()],
                reads: panel.bindings.iter().map(|_| OnceLock::new()).collect(),
                bytecode: Bytecode::default(),
                computed: ComputedCache::default(),
                is_superseded: false.into(),
                identities: OnceLock::new(),
                hides_other_scope: false.into(),
                advice: Mutex::default(),
                keys,
                locals,
                collections,
                schedules,
                signatures,
                panel,
            }
        });
        Checked { source, diagnostics, program }
    }

    /// The panel's id.
    pub fn id(&self) -> &str {
        &self.panel.meta.id
    }

    /// The operator's settings for it, or else its own.
    fn region_settings(&self, runtime: &Runtime) -> RegionSettings {
        let (panel, set) = (&self.panel, runtime.regions.get(self.id()).cloned().unwrap_or_default());
        let [locale, time_zone] = [(set.locale, &panel.locale), (set.time_zone, &panel.time_zone)]
            .map(|(set, declared)| set.or_else(|| Some(declared.as_ref()?.value.clone())));
        RegionSettings { locale, time_zone }
    }

    /// The locale and the time zone of its code.
    pub(crate) fn region(&self, runtime: &Runtime) -> &Region {
        self.region.get_or_init(|| {
            let RegionSettings { locale, time_zone } = self.region_settings(runtime);
            Region::new(locale.as_deref(), time_zone.as_deref()).expect("the file and the settings have been checked")
        })
    }

    /// Those of them that are set, by their canonical names.
    pub(crate) fn named_region(&self, runtime: &Runtime) -> RegionSettings {
        let (RegionSettings { locale, time_zone }, region) = (self.region_settings(runtime), self.region(runtime));
        RegionSettings {
            locale: locale.map(|_| region.locale().into()),
            time_zone: time_zone.map(|_| region.time_zone().into()),
        }
    }

    /// The tools that callers can see, with their indices.
    pub fn public_tools(&self) -> impl Iterator<Item = (usize, &nxml::Tool)> + Clone {
        self.panel.tools.iter().enumerate().filter(|(_, tool)| tool.visibility == Visibility::Public)
    }

    /// Whether callers can see a tool of this name: its own, or the one that clients know it by.
    pub fn has_public_tool(&self, name: &str) -> bool {
        self.tool(name).is_some_and(|index| self.panel.tools[index].visibility == Visibility::Public)
    }

    pub(crate) fn public_tool(&self, name: &str) -> Result<usize, CallError> {
        match self.tool(name) {
            Some(index) if self.has_public_tool(name) => Ok(index),
            _ => Err(not_found("public tool", name, self.public_tools().map(|(_, tool)| tool.name.as_str()))),
        }
    }

    pub(crate) fn tool(&self, name: &str) -> Option<usize> {
        self.tools.get(name).copied()
    }

    pub(crate) fn enables(&self, tool: &nxml::Tool, snapshot: &Snapshot) -> bool {
        tool.enabled_by
            .as_ref()
            .is_none_or(|name| self.key(name).is_some_and(|key| *key.value_in(snapshot) == Value::Bool(true)))
    }

    /// Whether anything in it makes jobs.
    pub fn uses_jobs(&self) -> bool {
        !self.schedules.is_empty()
            || self.panel.tools.iter().any(|tool| tool.task != nxml::TaskSupport::Never)
            || self.panel.handlers.iter().any(|handler| handler.routine.capabilities.has(CapabilityKind::Job))
    }

    /// Whether anything in it takes uploads.
    pub(crate) fn takes_files(&self) -> bool {
        self.panel.tools.iter().flat_map(|tool| &tool.args).any(|arg| arg.holds_files)
            || self.panel.view.walk().any(|component| component.name == "FileInput")
    }

    /// Whether the tool of this name has `show`.
    pub fn opens_view(&self, tool: &str) -> bool {
        self.tool(tool).is_some_and(|index| self.panel.tools[index].shows)
    }

    /// The `task` of the tool of this name.
    pub fn task_support(&self, tool: &str) -> nxml::TaskSupport {
        self.tool(tool).map(|index| self.panel.tools[index].task).unwrap_or_default()
    }

    /// What a handler may do.
    pub fn capabilities(&self, handler: usize) -> &Capabilities {
        &self.panel.handlers[handler].routine.capabilities
    }

    /// Whether a handler changes nothing that lasts, and nothing that others see.
    pub fn has_no_effects(&self, handler: usize) -> bool {
        let is_own_view = |kind| kind == CapabilityKind::View && !self.panel.handlers[handler].is_for_all;
        self.capabilities(handler).iter().all(|capability| {
            matches!(capability.kind, CapabilityKind::Read | CapabilityKind::Ask) || is_own_view(capability.kind)
        })
    }

    pub(crate) fn name(&self, name: &str) -> Option<Name> {
        self.names.get(name).copied()
    }

    pub(crate) fn key(&self, name: &str) -> Option<&Key> {
        if let Name::Key(index) = self.name(name)? { Some(&self.keys[index]) } else { None }
    }

    pub(crate) fn collection(&self, name: &str) -> Option<&Collection> {
        self.collections.iter().find(|collection| *collection.name == *name)
    }

    pub(crate) fn declared_collection(&self, name: &str) -> Result<&Collection, CallError> {
        let names = self.collections.iter().map(|collection| &*collection.name);
        self.collection(name).ok_or_else(|| not_found("collection", name, names))
    }

    /// The name and the `was` of each key and each collection.
    pub(crate) fn stored_names(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let keys = self.panel.state.iter().map(|state| (&*state.name, state.was.as_deref()));
        keys.chain(self.panel.collections.iter().map(|rows| (&*rows.name, rows.was.as_deref())))
    }

    /// Whether a key or a collection has this name, now or as its `was`.
    pub fn knows(&self, name: &str) -> bool {
        self.stored_names().any(|(current, was)| current == name || was == Some(name))
    }

    /// Whether the runtime may show a key: it is declared, and not private.
    pub(crate) fn shows(&self, key: &str) -> bool {
        self.key(key).is_some_and(|key| !key.is_private)
    }

    /// Whether a key is private, under its name or its former one.
    pub(crate) fn is_private(&self, key: &str) -> bool {
        self.panel.state.iter().any(|state| state.private && (state.name == key || state.was.as_deref() == Some(key)))
    }

    /// An operation as it applies to the state that callers see, where a key that is not stored has its default.
    pub(crate) fn as_seen<'o>(&self, operation: &'o Operation) -> Cow<'o, Operation> {
        let key = self
            .key(operation.path().trim_start_matches('/'))
            .filter(|_| !matches!(operation, Operation::Replace { .. }));
        key.map_or(Cow::Borrowed(operation), |key| {
            let value = operation.value().unwrap_or(&key.default).clone();
            Cow::Owned(Operation::Replace { path: operation.path().into(), value })
        })
    }

    /// The module and the export behind a handler that is not JavaScript.
    pub(crate) fn guest(&self, handler: usize) -> Option<(&nexus_sandbox::Guest, &str)> {
        let wasm = self.panel.handlers[handler].wasm.as_ref()?;
        Some((&self.modules.get(&wasm.path.value)?.guest, &wasm.export.value))
    }

    /// Its text.
    pub fn text(&self) -> &str {
        self.source.text()
    }

    /// The state as callers see it.
    pub(crate) fn shown_state(&self, snapshot: &Snapshot) -> Value {
        self.keys.iter().filter(|key| !key.is_private).map(|key| (&key.name, key.value_in(snapshot).clone())).collect()
    }

    /// These tokens, and those of the computed values that they can read, and so on.
    fn capabilities_behind<'a>(&'a self, capabilities: &'a Capabilities) -> Vec<&'a Capabilities> {
        let (mut all, mut seen, mut followed) = (vec![capabilities], BTreeSet::new(), 0);
        while let Some(capabilities) = all.get(followed).copied() {
            followed += 1;
            for capability in capabilities.iter().filter(|capability| capability.kind == CapabilityKind::Read) {
                match self.name(&capability.name) {
                    Some(Name::Computed(index)) if seen.insert(index) => {
                        all.push(&self.panel.computed[index].value.capabilities)
                    }
                    _ => {}
                }
            }
        }
        all
    }

    /// The keys that a holder of these tokens can read, directly or through computed values.
    pub(crate) fn keys_behind(&self, capabilities: &Capabilities) -> BTreeSet<usize> {
        let mut keys = BTreeSet::new();
        let all = self.capabilities_behind(capabilities).into_iter().flat_map(Capabilities::iter);
        for capability in all.filter(|capability| capability.kind == CapabilityKind::Read) {
            match self.name(&capability.name) {
                Some(Name::Key(index)) => drop(keys.insert(index)),
                None if capability.name == Capability::ANY => return (0..self.keys.len()).collect(),
                _ => {}
            }
        }
        keys
    }

    /// The same for collections.
    pub(crate) fn collections_behind(&self, capabilities: &Capabilities) -> Vec<Arc<str>> {
        let all = self.capabilities_behind(capabilities);
        let names = self.collections.iter().map(|collection| &collection.name);
        names
            .filter(|name| all.iter().any(|capabilities| capabilities.allow(CapabilityKind::Read, name)))
            .cloned()
            .collect()
    }

    /// Whether a change to this key can change a computed value.
    pub(crate) fn feeds_computed(&self, key: &str) -> bool {
        self.panel.computed.iter().any(|computed| computed.value.capabilities.allow(CapabilityKind::Read, key))
    }

    /// The locks that a handler's tokens amount to.
    pub(crate) fn claim(&self, handler: usize) -> &Arc<Claim> {
        self.claims[handler].get_or_init(|| {
            let capabilities = self.capabilities(handler);
            let reads = self.keys_behind(capabilities).into_iter().map(|index| self.keys[index].name.clone());
            let names = self.keys.iter().map(|key| &key.name).chain(self.collections.iter().map(|rows| &rows.name));
            let writes = names.filter(|name| capabilities.allow(CapabilityKind::Write, name)).cloned();
            let claim = Claim::new(reads.chain(self.collections_behind(capabilities)).collect(), writes.collect());
            // One that calls out and then only queues a job must not keep anyone from what it has read.
            let holds_reads = capabilities.has(CapabilityKind::Job) && !capabilities.has(CapabilityKind::Extension);
            Arc::new(if holds_reads { claim.into_writer() } else { claim })
        })
    }
}

/// What code may do depends on the modules that it uses, and which those are is known only once it has been read.
/// So a panel whose modules may call `fetch` is read twice.
fn check_and_link(bytes: &[u8], options: nxml::Options, limits: &Limits, files: &dyn Files) -> (nxml::Report, Imports) {
    let mut checked = nxml::check(bytes, &options);
    let (source, errors) = (&checked.source, checked.diagnostics.len());
    let mut report =
        |code, span, message, help: &str| checked.diagnostics.push(source.error(code, span, message, help));
    let imports = Imports::link(&mut checked.panel.script, files, limits.module_bytes, &mut report);
    if checked.diagnostics.len() == errors
        && checked.panel.extensions.iter().any(|extension| extension.name == "nexus.http")
        && let fetching_imports = imports.fetching(&checked.panel.script)
        && !fetching_imports.is_empty()
    {
        let linked = checked.panel.script.imports;
        checked = nxml::check(bytes, &nxml::Options { fetching_imports, ..options });
        checked.panel.script.imports = linked;
    }
    checked.panel.script.hoist();
    (checked, imports)
}

fn check_region(panel: &nxml::Panel, report: &mut Report<'_>) {
    let locale = panel.locale.as_ref().map(|tag| (tag.span, Region::new(Some(&tag.value), None)));
    let time_zone = panel.time_zone.as_ref().map(|name| (name.span, Region::new(None, Some(&name.value))));
    for (span, error) in locale.into_iter().chain(time_zone).filter_map(|(span, region)| Some((span, region.err()?))) {
        let message = crate::shorten(&error.to_string(), 300);
        report(nxml::Code::InvalidLocale, span, message, "correct it, or leave it out for en-US and UTC");
    }
}

fn schedules(panel: &nxml::Panel, report: &mut Report<'_>) -> Vec<Schedule> {
    let mut schedules = BTreeMap::new();
    for nxml::Schedule { cron, tool } in &panel.schedules {
        match Schedule::new(&cron.value, &panel.tools[*tool].name) {
            Ok(schedule) => drop(schedules.insert(schedule.id.clone(), schedule)),
            Err(error) => report(
                nxml::Code::ParseError,
                cron.span,
                crate::shorten(&format!("`{}` is no cron expression: {error}", cron.value), 400),
                "write the minute (0-59), hour (0-23), day, month and weekday, as in \"0 9 * * MON-FRI\"",
            ),
        }
    }
    schedules.into_values().collect()
}

/// Adds an error to a file's diagnostics: its code, place, message and help.
type Report<'a> = dyn FnMut(nxml::Code, nxml::Span, String, &str) + 'a;
