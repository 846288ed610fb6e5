//! `<Logic>`: extensions, the script, tools, named handlers and the lifecycle.

use std::collections::{HashMap, HashSet};

use super::references::Context;
use super::{Lowering, values};
use crate::diagnostic::Code;
use crate::js::{Analysis, Form, Locals};
use crate::markup::Element;
use crate::{Arg, Capability, CapabilityKind, Extension, Handler, Span, Spanned, Tool, Visibility, client_safe_name};

const RESERVED_PREFIX: &str = "nexus_";

/// Tokens from the `<Capabilities>` around a handler. `None` if there is no such element.
pub type Declared = Option<Vec<Capability>>;

impl Lowering<'_> {
    pub(super) fn declare_logic(&mut self, logic: &Element) {
        self.expect(logic);
        logic.children_named("Extension").for_each(|element| self.extension(element));
        let http = self.panel.extensions.iter().find(|extension| extension.name == "nexus.http");
        self.analyser.http_alias = http.map(|extension| extension.alias.clone());
        let callable = logic.children_named("Tool").chain(standalone_handlers(logic));
        self.tool_names = callable.filter_map(|element| element.text("name")).map(String::from).collect();

        let mut mentions = Vec::new();
        for script in logic.children_named("Script") {
            self.expect(script);
            mentions.extend(self.analyser.add_script(&script.code, self.findings));
        }
        for mentions in mentions {
            self.check_references(&mentions, &Locals::default(), Context::Logic);
        }
    }

    fn extension(&mut self, element: &Element) {
        self.expect(element);
        let Some(attribute) = self.required(element, "name") else { return };
        let (name, span) = (attribute.value.text(), attribute.value.span());
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphabetic()) && part.bytes().all(|b| b.is_ascii_alphanumeric())
        };
        if name.len() > 128 || !name.split('.').all(is_part) {
            return self
                .findings
                .error(Code::InvalidIdentifier, span, format!("`{name}` cannot name an extension"))
                .help("join words of letters and digits with dots, as in `nexus.http`");
        }
        let alias = match element.attribute("alias") {
            Some(alias) => Spanned { value: alias.value.text().to_owned(), span: alias.value.span() },
            None => Spanned { value: name.rsplit('.').next().unwrap_or(name).to_owned(), span },
        };
        self.check_identifier(&alias);
        if self.panel.extensions.iter().any(|earlier| earlier.alias == alias.value) {
            self.findings
                .error(Code::DuplicateExtensionAlias, alias.span, format!("two extensions go by `{}`", alias.value))
                .help("give one another `alias`");
        }
        let hosts = values::comma_list(element.text("hosts").unwrap_or_default()).map(String::from).collect();
        self.panel.extensions.push(Extension { name: name.into(), alias: alias.value, hosts, span });
    }

    pub(super) fn define_logic(&mut self, logic: &Element) {
        let shared = self.capabilities(logic, &None);
        let named = self.named_handlers(logic);
        let standalone: HashSet<Span> = standalone_handlers(logic).map(|handler| handler.name_span).collect();
        let mut events = HashSet::new();
        for element in logic.children() {
            match element.name.as_str() {
                "Tool" => self.tool(element, &named, &shared),
                "Handler" if standalone.contains(&element.name_span) => {
                    if let Some(name) = self.name(element) {
                        let handler = self.handler(element, &[], &shared);
                        self.add_tool(Tool::new(name, None, Visibility::Public, Vec::new(), handler));
                    }
                }
                "Lifecycle" => self.lifecycle(element, &shared, &mut events),
                _ => {}
            }
        }
        let mut listed = HashSet::new();
        for tool in self.panel.tools.iter().filter(|tool| !listed.insert(client_safe_name(&tool.name))) {
            self.findings
                .error(Code::DuplicateTool, tool.span, format!("two tools are named `{}`", tool.name))
                .help("rename one");
        }
        logic.children_named("Resource").for_each(|element| self.resource(element, &shared));
        logic.children_named("Prompt").for_each(|element| self.prompt(element, &shared));
        logic.children_named("Route").for_each(|element| self.route(element, &shared));
    }

    fn named_handlers<'e>(&mut self, logic: &'e Element) -> HashMap<&'e str, &'e Element> {
        let mut named = HashMap::new();
        for handler in logic.children_named("Handler") {
            if let Some(name) = handler.attribute("name")
                && named.insert(name.value.text(), handler).is_some()
            {
                let message = format!("two tools are named `{}`", name.value.text());
                self.findings.error(Code::DuplicateTool, name.value.span(), message).help("rename one");
            }
        }
        named
    }

    fn tool(&mut self, element: &Element, named: &HashMap<&str, &Element>, shared: &Declared) {
        self.expect(element);
        let (name, args) = (self.name(element), self.args(element));
        let choices = [("public", Visibility::Public), ("view", Visibility::View), ("internal", Visibility::Internal)];
        let visibility =
            element.attribute("visibility").and_then(|given| self.choice(given, Code::ParseError, &choices));
        let declared = self.capabilities(element, shared);
        let absent = Element::default();
        let body = match (element.attribute("handler"), element.children_named("Handler").next()) {
            (Some(reference), None) => {
                let target = reference.value.text();
                self.controls.entry(target.into()).or_insert(self.panel.tools.len());
                if !named.contains_key(target) {
                    self.findings
                        .error(
                            Code::ParseError,
                            reference.value.span(),
                            format!("there is no handler named `{target}`"),
                        )
                        .suggest(target, named.keys().copied())
                        .help(format!("add <Handler name=\"{target}\"> to <Logic>"));
                }
                named.get(target).copied().filter(|body| self.budget.spend(body.span.end - body.span.start))
            }
            _ => self.only_handler(element),
        };
        let handler = self.handler(body.unwrap_or(&absent), &args, &declared);
        let (Some(name), roles, task) = (name, self.roles(element), self.task_support(element)) else { return };
        let shows = self.flag(element, "show").unwrap_or(false);
        self.add_tool(Tool {
            roles,
            task,
            shows,
            context: Tool::CONTEXT.into_iter().filter_map(|key| Some((key, element.text(key)?.to_owned()))).collect(),
            ..Tool::new(name, element.text("description"), visibility.unwrap_or(Visibility::Public), args, handler)
        });
        let declared_parts = (self.input_schema(element), self.schema_in(element, "outputSchema"), self.gate(element));
        if let Some(tool) = self.panel.tools.last_mut() {
            (tool.input_schema, tool.output_schema, tool.enabled_by) = declared_parts;
        }
    }

    fn add_tool(&mut self, tool: Tool) {
        if client_safe_name(&tool.name).starts_with(RESERVED_PREFIX) {
            let message = format!("`{}` starts with `{RESERVED_PREFIX}`, which is reserved", tool.name);
            self.findings.error(Code::InvalidIdentifier, tool.span, message).help("rename the tool");
        }
        self.controls.insert(tool.name.clone(), self.panel.tools.len());
        self.panel.tools.push(tool);
    }

    pub(super) fn only_handler<'e>(&mut self, parent: &'e Element) -> Option<&'e Element> {
        let handler = self.at_most_one(parent, "Handler");
        if handler.is_none() {
            self.findings
                .error(Code::ParseError, parent.name_span, format!("<{}> has no handler", parent.name))
                .help("put its JavaScript in a <Handler>");
        }
        handler
    }

    fn lifecycle(&mut self, element: &Element, shared: &Declared, seen: &mut HashSet<String>) {
        self.expect(element);
        let declared = self.capabilities(element, shared);
        let handler = self.only_handler(element).map(|handler| self.handler(handler, &[], &declared));
        let Some(on) = self.required(element, "on") else { return };
        let (event, span) = (on.value.text().trim(), on.value.span());
        if !seen.insert(event.into()) {
            self.findings
                .error(Code::DuplicateLifecycle, span, format!("`{event}` has a second handler"))
                .help("merge the two");
        }
        match event {
            "mount" => self.panel.mount = handler,
            "unmount" => self.panel.unmount = handler,
            "update" | "error" | "focus" | "blur" => self
                .findings
                .warning(Code::UnknownLifecycle, span, format!("nothing fires `{event}`, so this handler never runs"))
                .help("use `mount` or `unmount`, or make it a tool"),
            _ => drop(self.choice(on, Code::ParseError, &[("mount", ()), ("unmount", ())])),
        }
    }

    pub(super) fn handler(&mut self, element: &Element, args: &[Arg], around: &Declared) -> usize {
        self.expect(element);
        let wasm = self.wasm(element, around.is_some());
        let is_wasm = element.attribute("wasm").is_some();
        if element.code.text().is_empty() && !element.name.is_empty() && !is_wasm && !element.is_unclosed {
            self.findings
                .warning(Code::EmptyHandler, element.name_span, "this handler does nothing")
                .help("write its JavaScript");
        }
        let timeout_ms = self.number(element, "timeout_ms");
        if timeout_ms.is_some_and(f64::is_sign_negative) {
            self.findings
                .error(Code::ParseError, element.name_span, "`timeout_ms` is negative")
                .help("use 0 for the most allowed");
        }
        let mut declared = self.inherited(around);
        if let Some(list) = element.attribute("capabilities") {
            declared.get_or_insert_default().extend(self.capability_list(&list.value));
        }
        let locals = Locals { args: args.iter().map(|arg| arg.name.clone()).collect(), ..Locals::default() };
        let context = if element.attribute("name").is_some() { Context::Logic } else { Context::OwnHandler };
        let analysis = self.analyse(element.code.clone(), Form::Body, &locals, context);
        let index = self.add_handler(analysis, element.name_span);
        let audience = element.attribute("audience");
        let is_for_all = audience
            .and_then(|attribute| self.choice(attribute, Code::ParseError, &[("caller", false), ("all", true)]));
        let handler = &mut self.panel.handlers[index];
        handler.is_for_all = is_for_all.unwrap_or(false);
        handler.timeout_ms = timeout_ms.map(|ms| ms.ceil() as u64);
        // What could not be read has been reported already, and should not also count as undeclared.
        handler.declared = declared.is_some() || element.name.is_empty() || is_wasm;
        if is_wasm {
            let keys = declared
                .iter()
                .flatten()
                .filter(|capability| matches!(capability.kind, CapabilityKind::Read | CapabilityKind::Write));
            self.used_keys.extend(keys.map(|capability| capability.name.clone()));
        }
        handler.wasm = wasm;
        handler.routine.capabilities.extend(declared.into_iter().flatten());
        index
    }

    pub(super) fn add_handler(&mut self, analysis: Analysis, span: Span) -> usize {
        self.needs.push(analysis.needs);
        self.panel.handlers.push(Handler {
            routine: analysis.routine,
            span,
            timeout_ms: None,
            declared: false,
            is_for_all: false,
            wasm: None,
        });
        self.panel.handlers.len() - 1
    }
}

/// The named handlers that no tool refers to, each of which is a tool itself.
fn standalone_handlers(logic: &Element) -> impl Iterator<Item = &Element> {
    let referred: HashSet<&str> = logic.children_named("Tool").filter_map(|tool| tool.text("handler")).collect();
    logic
        .children_named("Handler")
        .filter(move |handler| handler.text("name").is_none_or(|name| !referred.contains(name)))
}
