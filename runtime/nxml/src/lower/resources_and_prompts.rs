//! `<Resource>` and `<Prompt>`. Each is a tool that nothing can call by name, and that may only read.

use serde_json::json;

use super::Lowering;
use super::logic::Declared;
use crate::diagnostic::Code;
use crate::markup::Element;
use crate::{
    Arg, CapabilityKind, Prompt, Resource, Span, Spanned, Tool, Type, UriTemplate, Visibility, client_safe_name,
};

impl Lowering<'_> {
    pub(super) fn resource(&mut self, element: &Element, shared: &Declared) {
        self.expect(element);
        let Some(uri) = self.required(element, "uri").map(|uri| &uri.value) else { return };
        let (text, span) = (uri.text().trim(), uri.span());
        let is_taken = self.panel.resources.iter().any(|earlier| earlier.uri.text() == text);
        let uri = match UriTemplate::parse(text)
            .and_then(|uri| if is_taken { Err("another resource has it") } else { Ok(uri) })
        {
            Ok(uri) => uri,
            Err(reason) => {
                let finding = self.findings.error(
                    Code::InvalidIdentifier,
                    span,
                    format!("`{text}` cannot be a resource's URI: {reason}"),
                );
                return finding.help("write one such as notes://all, or notes://by-id/{id}");
            }
        };
        let args = self.args_of_template(element, &uri, span, "URI");
        let name = Spanned { value: element.text("name").unwrap_or(text).to_owned(), span };
        let (is_binary, mime_type) =
            (self.flag(element, "binary").unwrap_or(false), element.text("mimeType").map(String::from));
        let tool = self.reading_tool(element, name, args, shared);
        self.panel.resources.push(Resource { uri, mime_type, is_binary, tool });
    }

    /// A variable that has no `<Arg>` is a text.
    pub(super) fn args_of_template(
        &mut self,
        element: &Element,
        template: &UriTemplate,
        span: Span,
        what: &str,
    ) -> Vec<Arg> {
        let mut args = self.args(element);
        for stray in args.iter().filter(|arg| arg.required && template.variables().all(|name| name != arg.name)) {
            self.findings
                .error(Code::ParseError, stray.span, format!("the {what} has no `{{{}}}`", stray.name))
                .help(format!("add it to the {what}, or remove the argument"));
        }
        let implied = Vec::from_iter(template.variables().filter(|name| args.iter().all(|arg| arg.name != *name)));
        args.extend(implied.into_iter().map(|name| Arg {
            holds_files: false,
            name: name.into(),
            span,
            required: true,
            default: None,
            schema: json!({ "type": "string" }),
        }));
        args
    }

    pub(super) fn prompt(&mut self, element: &Element, shared: &Declared) {
        self.expect(element);
        let (Some(name), args) = (self.name(element), self.args(element)) else { return };
        if self
            .panel
            .prompts
            .iter()
            .any(|earlier| client_safe_name(&self.panel.tools[earlier.tool].name) == client_safe_name(&name.value))
        {
            self.findings
                .error(Code::DuplicateTool, name.span, format!("two prompts are named `{}`", name.value))
                .help("rename one");
        }
        let tool = self.reading_tool(element, name, args, shared);
        self.panel.tools[tool].enabled_by = self.gate(element);
        self.panel.prompts.push(Prompt { tool });
    }

    pub(super) fn reading_tool(
        &mut self,
        element: &Element,
        name: Spanned<String>,
        args: Vec<Arg>,
        shared: &Declared,
    ) -> usize {
        // Tokens for all of the panel's handlers may allow more than these can have.
        let shared: Declared = self
            .inherited(shared)
            .map(|capabilities| capabilities.into_iter().filter(|capability| is_harmless(capability.kind)).collect());
        self.unnamed_tool(element, name, args, &shared)
    }

    pub(super) fn unnamed_tool(
        &mut self,
        element: &Element,
        name: Spanned<String>,
        args: Vec<Arg>,
        shared: &Declared,
    ) -> usize {
        let (declared, absent) = (self.capabilities(element, shared), Element::default());
        let body = self.only_handler(element).unwrap_or(&absent);
        let handler = self.handler(body, &args, &declared);
        self.panel.tools.push(Tool::new(name, element.text("description"), Visibility::Unnamed, args, handler));
        self.panel.tools.len() - 1
    }

    /// The key of `enabledBy`.
    pub(super) fn gate(&mut self, element: &Element) -> Option<String> {
        let value = &element.attribute("enabledBy")?.value;
        let name = value.text().trim();
        let switches = self
            .panel
            .state
            .iter()
            .filter(|state| state.r#type == Type::Boolean && !state.private)
            .map(|state| state.name.as_str());
        if self.panel.is_per_caller {
            self.findings
                .error(
                    Code::ParseError,
                    value.span(),
                    "every caller gets the same list, so `enabledBy` needs shared state",
                )
                .help("use `$fail` in the handler instead");
        } else if switches.clone().all(|switch| switch != name) {
            let finding = self.findings.error(
                Code::UndefinedStateReference,
                value.span(),
                format!("`{name}` is not a boolean state key that is stored and not private"),
            );
            finding.suggest(name, switches).help(format!("add <State name=\"{name}\" type=\"boolean\"/> to <Data>"));
        }
        self.used_keys.insert(name.into());
        Some(name.into())
    }

    /// A write that inference only assumed is dropped, and so is denied if it ever happens.
    pub(super) fn check_read_only(&mut self) {
        let mut faults: Vec<(Span, String)> = Vec::new();
        let crate::Panel { resources, prompts, routes, tools, handlers, .. } = &mut self.panel;
        let readers = resources.iter().map(|resource| resource.tool).chain(prompts.iter().map(|prompt| prompt.tool));
        let readers = readers.chain(routes.iter().filter(|route| route.method == "GET").map(|route| route.tool));
        for tool in readers.map(|index| &tools[index]) {
            let handler = &mut handlers[tool.handler];
            let (kept, excess): (Vec<_>, Vec<_>) =
                handler.routine.capabilities.iter().cloned().partition(|capability| is_harmless(capability.kind));
            let certain = excess
                .iter()
                .filter(|capability| handler.declared || self.needs[tool.handler].certain.contains(capability));
            faults.extend(certain.map(|capability| (handler.span, capability.to_string())));
            handler.routine.capabilities = Default::default();
            handler.routine.capabilities.extend(kept);
        }
        for (span, capability) in faults {
            let message = format!(
                "a resource, a prompt or a GET route may only read state and ask, so it cannot have `{capability}`"
            );
            self.findings.error(Code::InvalidCapability, span, message).help("do that in a tool, or in a POST route");
        }
    }
}

fn is_harmless(kind: CapabilityKind) -> bool {
    matches!(kind, CapabilityKind::Read | CapabilityKind::Ask)
}
