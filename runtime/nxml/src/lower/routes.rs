//! `<Route>`. It is a tool that nothing can call by name.

use super::Lowering;
use super::logic::Declared;
use crate::diagnostic::Code;
use crate::markup::Element;
use crate::{Route, Signer, Spanned, UriTemplate};

impl Lowering<'_> {
    pub(super) fn route(&mut self, element: &Element, shared: &Declared) {
        self.expect(element);
        let (Some(method), Some(written)) = (self.method(element), self.required(element, "path")) else { return };
        let (text, span) = (written.value.text().trim(), written.value.span());
        let is_taken = |path: &UriTemplate| {
            self.panel
                .routes
                .iter()
                .any(|earlier| earlier.method == method && earlier.path.literals().eq(path.literals()))
        };
        let path = match UriTemplate::parse_path(text) {
            Ok(path) if !is_taken(&path) => path,
            refused => {
                let reason = refused.err().unwrap_or("another route has it, with the same method");
                return self
                    .findings
                    .error(Code::InvalidIdentifier, span, format!("`{text}` cannot be a route's path: {reason}"))
                    .help("write one such as /export.csv, or /forms/{form}");
            }
        };
        let (args, name) =
            (self.args_of_template(element, &path, span, "path"), Spanned { value: format!("{method} {text}"), span });
        let tool = match method {
            "GET" => self.reading_tool(element, name, args, shared),
            _ => self.unnamed_tool(element, name, args, shared),
        };
        self.panel.tools[tool].roles = self.roles(element);
        let signer = self.signer(element, method);
        self.panel.routes.push(Route { method, path, signer, tool });
    }

    fn method(&mut self, element: &Element) -> Option<&'static str> {
        let attribute = self.required(element, "method")?;
        let known =
            Route::METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(attribute.value.text().trim()));
        known.or_else(|| self.choice(attribute, Code::ParseError, &Route::METHODS.map(|method| (method, method))))
    }

    fn signer(&mut self, element: &Element, method: &str) -> Option<Signer> {
        let verify = element.attribute("verify")?;
        let mistake = match () {
            () if method == "GET" => Some(("a signature covers the body, and a GET has none", "use POST")),
            () if self.panel.is_per_caller => {
                Some(("a webhook is none of the callers who each have a state", "remove scope=\"caller\""))
            }
            () if element.attribute("roles").is_some() => Some(("a webhook has no roles", "remove `roles`")),
            () => None,
        };
        if let Some((message, way_out)) = mistake {
            self.findings
                .error(Code::ParseError, verify.name_span, message)
                .help(format!("{way_out}, or remove `verify`"));
        }
        self.choice(verify, Code::ParseError, &Signer::ALL)
    }
}
