//! Elements to the typed tree, with every check that needs to know what they mean.

mod args;
mod attributes;
mod bindings;
mod budget;
mod capabilities;
mod collections;
pub mod components;
mod data;
mod jobs;
mod lints;
mod logic;
mod references;
mod resources_and_prompts;
mod routes;
mod tables;
mod tests;
mod timers;
mod values;
mod view;
mod wasm;

pub use components::{TABLE_COLUMN, TABLE_ROW, WIDGET_PROP, is_boolean, known_prop};
pub use values::boolean_word;

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::diagnostic::{Code, Findings};
use crate::js::{Analyser, ImportKind, Needs};
use crate::markup::Element;
use crate::{Meta, Options, Panel, Spanned, names};

const SECTIONS: [&str; 4] = ["Data", "Logic", "View", "Tests"];

/// The panel so far, and what its later parts need to know of the earlier.
struct Lowering<'a> {
    options: &'a Options,
    findings: &'a mut Findings,
    analyser: Analyser,
    budget: budget::Budget,
    panel: Panel,
    /// The keys of `$state` that something refers to; `*` if it might be any.
    used_keys: HashSet<String>,
    /// The tools that code may name, known before any handler is read.
    tool_names: BTreeSet<String>,
    /// The tool that a control runs, by the name of the tool or of its handler.
    controls: HashMap<String, usize>,
    /// What the code of each of the panel's handlers needs.
    needs: Vec<Needs>,
    /// The variables of the loops around the component being read, outermost first.
    loops: Vec<String>,
    /// How many components there are so far.
    components: usize,
}

pub fn panel(root: &Element, options: &Options, findings: &mut Findings) -> Panel {
    let mut lowering = Lowering {
        options,
        findings,
        analyser: Analyser::new(options),
        budget: budget::Budget::new(options),
        panel: Panel::default(),
        used_keys: HashSet::new(),
        tool_names: BTreeSet::new(),
        controls: HashMap::new(),
        needs: Vec::new(),
        loops: Vec::new(),
        components: 0,
    };
    if root.name == "NexusPanel" {
        lowering.root(root);
    } else {
        lowering
            .findings
            .error(Code::ParseError, root.name_span, format!("the root element is <{}>", root.name))
            .suggest(&root.name, ["NexusPanel"])
            .help("wrap the panel in <NexusPanel>");
    }
    // In TypeScript, an import whose names are used for no value may be of a module that has only types.
    let Analyser { mut script, is_typescript, .. } = lowering.analyser;
    for import in script.imports.iter_mut().filter(|import| is_typescript && !import.bindings.is_empty()) {
        if import.bindings.iter().all(|binding| !binding.is_used) {
            import.kind = ImportKind::Types;
        }
    }
    Panel { script, ..lowering.panel }
}

impl Lowering<'_> {
    fn root(&mut self, root: &Element) {
        self.expect(root);
        self.panel.meta = self.meta(root);
        self.panel.undo = self.flag(root, "undo").unwrap_or(true);
        let scope = root
            .attribute("scope")
            .and_then(|scope| self.choice(scope, Code::ParseError, &[("shared", false), ("caller", true)]));
        self.panel.is_per_caller = scope.unwrap_or(false);
        let language =
            root.attribute("lang").and_then(|lang| self.choice(lang, Code::ParseError, &[("js", false), ("ts", true)]));
        self.analyser.is_typescript = language.unwrap_or(false);
        [self.panel.locale, self.panel.time_zone] = ["locale", "timeZone"].map(|name| {
            root.attribute(name)
                .map(|given| Spanned { value: given.value.text().trim().into(), span: given.value.span() })
        });

        let absent = Element::default();
        let [data, logic, view, tests] = SECTIONS.map(|name| self.at_most_one(root, name).unwrap_or(&absent));
        // Names come first, as code may refer to whatever is declared after it.
        self.declare_data(data);
        self.declare_logic(logic);
        self.define_data(data);
        self.define_logic(logic);
        logic.children_named("Every").for_each(|timer| self.timer(timer));
        self.view(view);
        self.report_unused_state();
        self.tests(tests);
        self.settle_capabilities();
        self.check_read_only();
        self.warn_of_jobs_that_hold_keys();
        if self.budget.is_spent() {
            self.findings
                .error(
                    Code::LimitExceeded,
                    root.name_span,
                    "too many tokens or handlers are repeated in too many places",
                )
                .help("name the keys that code uses, give each handler only its own tokens, or split the panel");
        }
    }

    fn meta(&mut self, root: &Element) -> Meta {
        let text = |name: &str| root.text(name).map(String::from);
        let id = text("id").unwrap_or_else(|| names::id_from_stem(&self.options.file_stem));
        if let Some(given) = root.attribute("id").filter(|_| !names::is_valid_id(&id)) {
            self.findings
                .error(Code::InvalidIdentifier, given.value.span(), format!("`{id}` cannot be a panel's id"))
                .help(format!(
                    "use at most 32 letters, digits, `-` and single inner `_`, and not `nexus`; for example `{}`",
                    names::id_from_stem(&id)
                ));
        }
        Meta {
            id,
            title: text("title").unwrap_or_else(|| "Untitled Panel".into()),
            description: text("description"),
            version: text("version"),
            author: text("author"),
            tags: values::comma_list(root.text("tags").unwrap_or("")).map(String::from).collect(),
            r#type: text("type").unwrap_or_else(|| "custom".into()),
            icon: text("icon"),
        }
    }

    fn report_unused_state(&mut self) {
        let used = |name: &str| self.used_keys.contains(name) || self.used_keys.contains(crate::Capability::ANY);
        for state in self.panel.state.iter().chain(&self.panel.locals).filter(|state| !used(&state.name)) {
            self.findings
                .warning(Code::UnusedState, state.span, format!("nothing uses the state key `{}`", state.name))
                .help("use it in a handler or the view, or remove it");
        }
    }
}
