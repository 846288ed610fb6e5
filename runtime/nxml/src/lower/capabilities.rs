//! The tokens of each routine: read from its declaration, or inferred from what its code needs.

use std::collections::{BTreeSet, HashMap};

use super::{Lowering, values};
use crate::diagnostic::Code;
use crate::js::{Analysis, Needs};
use crate::markup::Element;
use crate::{Capabilities, Capability, CapabilityKind, Routine, Snippet, Span, Visibility};

impl Lowering<'_> {
    /// The tokens in the `<Capabilities>` of `parent`, added to those declared around it.
    pub(super) fn capabilities(
        &mut self,
        parent: &Element,
        around: &Option<Vec<Capability>>,
    ) -> Option<Vec<Capability>> {
        let mut declared = self.inherited(around);
        for list in parent.children_named("Capabilities") {
            self.expect(list);
            let capabilities = declared.get_or_insert_default();
            for element in list.children_named("Capability") {
                self.expect(element);
                let (Some(kind), Some(scope)) = (self.required(element, "type"), self.required(element, "scope"))
                else {
                    continue;
                };
                let (kind, span) = (kind.value.text().trim(), kind.value.span());
                for name in values::comma_list(scope.value.text()) {
                    let names_extension = kind.starts_with("ext:") && name == Capability::ANY;
                    capabilities.extend(
                        self.capability(&if names_extension { kind.into() } else { format!("{kind}:{name}") }, span),
                    );
                }
            }
        }
        declared
    }

    /// A copy of the tokens that are declared around an element.
    pub(super) fn inherited(&self, around: &Option<Vec<Capability>>) -> Option<Vec<Capability>> {
        around.as_ref().map(|capabilities| {
            if self.budget.spend_capabilities(capabilities.len()) { capabilities.clone() } else { Vec::new() }
        })
    }

    /// The tokens in a `capabilities` attribute, which also takes some coarser words.
    pub(super) fn capability_list(&mut self, list: &Snippet) -> Vec<Capability> {
        let mut capabilities = Vec::new();
        for word in values::comma_list(list.text()) {
            let start = word.as_ptr().addr() - list.text().as_ptr().addr();
            let span = list.span_of(start..start + word.len());
            let (extension, is_dangerous) = match word {
                "http:request" => (Some("http"), false),
                "fs:read" => (Some("fs"), false),
                "fs:write" | "fs:delete" => (Some("fs"), true),
                "network:unrestricted" => (Some("http"), true),
                "exec" | "system" => (None, true),
                "state:read" | "state:write" => {
                    capabilities.extend(Capability::parse(&format!("{word}:*")));
                    continue;
                }
                _ => {
                    capabilities.extend(self.capability(word, span));
                    continue;
                }
            };
            if is_dangerous {
                self.findings
                    .warning(Code::DangerousCapability, span, format!("`{word}` asks for more than a token can give"))
                    .help("declare `ext:ALIAS`; what lies outside the panel is for the operator to grant");
            }
            capabilities.extend(extension.map(|name| {
                let declared = self.panel.extensions.iter().find(|extension| extension.name == format!("nexus.{name}"));
                let alias = declared.map_or(name, |extension| &extension.alias);
                Capability::new(
                    CapabilityKind::Extension,
                    &[alias, if word == "fs:read" { Capability::READ_ONLY } else { "" }].concat(),
                )
            }));
        }
        capabilities
    }

    fn capability(&mut self, text: &str, span: Span) -> Option<Capability> {
        let Some(capability) = Capability::parse(text) else {
            let name = text.rsplit(':').next().unwrap_or(text);
            let near = match text.starts_with("ask:") {
                true => {
                    Vec::from(Capability::QUESTIONS.map(|kind| Capability::new(CapabilityKind::Ask, kind).to_string()))
                }
                false => Vec::from(CapabilityKind::ALL.map(|kind| Capability::new(kind, name).to_string())),
            };
            self.findings
                .error(Code::InvalidCapability, span, format!("`{text}` is not a capability token"))
                .suggest(text, near.iter().map(String::as_str).filter(|near| *near != text))
                .help("write state:read:KEY, state:write:KEY, events:emit:NAME, view:update:ID, ext:ALIAS, jobs:run:TOOL, ask:elicit, ask:sample or ask:roots, with commas between; the last part may be `*`");
            return None;
        };
        match capability.kind {
            _ if capability.name == Capability::ANY => {}
            CapabilityKind::Read | CapabilityKind::Write if self.analyser.collections.contains(&capability.name) => {}
            CapabilityKind::Read | CapabilityKind::Write => {
                self.check_key(&capability.name, span, crate::Severity::Warning)
            }
            CapabilityKind::Extension => {
                self.check_alias(capability.name.trim_end_matches(Capability::READ_ONLY), span)
            }
            CapabilityKind::Job if !self.tool_names.contains(&capability.name) => {
                self.unknown_tool(&capability.name, span, crate::Severity::Warning)
            }
            CapabilityKind::Emit | CapabilityKind::View | CapabilityKind::Ask | CapabilityKind::Job => {}
        }
        Some(capability)
    }

    /// Narrows what code might use to what the panel has. An inferred `*` covers no private key and no undeclared
    /// extension, so there it is spelt out; `check --fix` then writes exactly what was inferred.
    fn infer<'t>(&self, needs: impl IntoIterator<Item = &'t Capability>) -> Capabilities {
        let (panel, mut capabilities) = (&self.panel, Capabilities::default());
        for capability in needs.into_iter().take_while(|_| !self.budget.is_spent()) {
            let is_any = capability.name == Capability::ANY;
            let names: Vec<&String> = match capability.kind {
                CapabilityKind::Extension => panel
                    .extensions
                    .iter()
                    .map(|e| &e.alias)
                    .filter(|alias| is_any || **alias == capability.name)
                    .collect(),
                CapabilityKind::Read | CapabilityKind::Write
                    if is_any && panel.state.iter().any(|state| state.private) =>
                {
                    let computed = panel
                        .computed
                        .iter()
                        .filter(|_| capability.kind == CapabilityKind::Read)
                        .map(|computed| &computed.name);
                    panel.state.iter().filter(|state| !state.private).map(|state| &state.name).chain(computed).collect()
                }
                CapabilityKind::Read | CapabilityKind::Write if !is_any && !self.is_declared(&capability.name) => {
                    continue;
                }
                CapabilityKind::Job if !is_any && !self.tool_names.contains(&capability.name) => continue,
                CapabilityKind::Ask if !is_any && !Capability::QUESTIONS.contains(&capability.name.as_str()) => {
                    continue;
                }
                _ => vec![&capability.name],
            };
            self.budget.spend_capabilities(names.len());
            capabilities.extend(names.into_iter().map(|name| Capability::new(capability.kind, name)));
        }
        capabilities
    }

    /// For computed values, migrations and bindings, which may only read.
    pub(super) fn read_only(&self, analysis: Analysis) -> Routine {
        let mut routine = analysis.routine;
        routine.capabilities =
            self.infer(analysis.needs.capabilities.iter().filter(|capability| capability.kind == CapabilityKind::Read));
        routine
    }

    /// Gives each handler that declares nothing its tokens, and checks the others' against their code.
    pub(super) fn settle_capabilities(&mut self) {
        let needs = std::mem::take(&mut self.needs);
        self.settle_with(&needs);
        self.needs = needs;
    }

    fn settle_with(&mut self, needs: &[Needs]) {
        for (index, needs) in needs.iter().enumerate() {
            if !self.panel.handlers[index].declared {
                self.panel.handlers[index].routine.capabilities = self.infer(&needs.capabilities);
            }
        }
        let handler_of: HashMap<String, usize> = self
            .panel
            .tools
            .iter()
            .filter(|tool| tool.visibility != Visibility::Unnamed)
            .map(|tool| (tool.name.clone(), tool.handler))
            .collect();
        let callees = |index: usize| needs[index].tools.iter().filter_map(|name| handler_of.get(name).copied());
        self.inherit_from_callees(
            (0..needs.len())
                .map(|index| (callees(index).collect(), needs[index].tools.contains(Capability::ANY)))
                .collect(),
        );

        for (index, handler) in self.panel.handlers.iter().enumerate() {
            let held = &handler.routine.capabilities;
            if handler.declared {
                let inferred = self.infer(&needs[index].certain);
                let called = callees(index).flat_map(|callee| self.panel.handlers[callee].routine.capabilities.iter());
                // The checker does not follow which of an extension's methods the code calls.
                let may_only_read = |capability: &Capability| {
                    held.allow(capability.kind, &format!("{}{}", capability.name, Capability::READ_ONLY))
                };
                let inferred = inferred
                    .iter()
                    .filter(|capability| capability.kind != CapabilityKind::Extension || !may_only_read(capability));
                let missing: BTreeSet<&Capability> = inferred
                    .chain(called)
                    .filter(|capability| !held.allow(capability.kind, &capability.name))
                    .collect();
                for capability in missing {
                    self.findings
                        .warning(
                            Code::MissingCapability,
                            handler.span,
                            format!("this handler needs `{capability}`, which it does not declare"),
                        )
                        .help(format!("add `{capability}` to its capabilities, or its calls will be denied"));
                }
            } else if self.options.strict && !handler.routine.is_callback() {
                self.findings
                    .error(Code::UndeclaredCapabilities, handler.span, "this handler declares no capabilities")
                    .help(format!("add capabilities=\"{held}\", or let `nexus check --fix` do it"));
            } else if self.options.strict && !needs[index].capabilities.is_empty() {
                self.findings
                    .error(
                        Code::UndeclaredCapabilities,
                        handler.span,
                        "under --strict, a function in the view may only call $tools",
                    )
                    .help("move its work into a tool with visibility=\"view\"");
            }
        }
    }

    /// `calls` holds, for each handler, the handlers that it calls and whether it might call any.
    fn inherit_from_callees(&mut self, calls: Vec<(Vec<usize>, bool)>) {
        let (handlers, budget) = (&mut self.panel.handlers, &self.budget);
        let mut of_any_tool = Capabilities::default();
        of_any_tool.extend(
            self.panel.tools.iter().flat_map(|tool| handlers[tool.handler].routine.capabilities.iter().cloned()),
        );
        let mut callers = vec![Vec::new(); handlers.len()];
        for (caller, (callees, calls_any)) in calls.into_iter().enumerate() {
            if !handlers[caller].declared {
                callees.into_iter().for_each(|callee| callers[callee].push(caller));
                let inherited = of_any_tool.iter().take_while(|_| calls_any && budget.spend_capabilities(1));
                handlers[caller].routine.capabilities.extend(inherited.cloned());
            }
        }
        let mut pending: Vec<(usize, Capability)> = (0..handlers.len())
            .filter(|&callee| !callers[callee].is_empty())
            .flat_map(|callee| {
                handlers[callee].routine.capabilities.iter().map(move |capability| (callee, capability.clone()))
            })
            .collect();
        while let Some((callee, capability)) = pending.pop().filter(|_| !budget.is_spent()) {
            for &caller in &callers[callee] {
                if handlers[caller].routine.capabilities.insert(capability.clone()) && budget.spend_capabilities(1) {
                    pending.push((caller, capability.clone()));
                }
            }
        }
    }
}
