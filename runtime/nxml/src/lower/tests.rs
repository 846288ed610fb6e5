//! `<Tests>`. Each test is a handler without tokens, which only the test runner starts.

use super::Lowering;
use super::references::Context;
use crate::Test;
use crate::diagnostic::Code;
use crate::js::{Form, Locals, Needs};
use crate::markup::Element;

impl Lowering<'_> {
    pub(super) fn tests(&mut self, tests: &Element) {
        self.expect(tests);
        for element in tests.children_named("Test") {
            self.expect(element);
            if element.code.text().is_empty() && !element.is_unclosed {
                self.findings
                    .warning(Code::EmptyHandler, element.name_span, "this test checks nothing")
                    .help("write its JavaScript");
            }
            let mut analysis = self.analyse(element.code.clone(), Form::Body, &Locals::default(), Context::Test);
            analysis.needs = Needs::default();
            let (handler, timeout_ms) =
                (self.add_handler(analysis, element.name_span), self.number(element, "timeout_ms"));
            let test_handler = &mut self.panel.handlers[handler];
            (test_handler.declared, test_handler.timeout_ms) = (true, timeout_ms.map(|ms| ms.ceil() as u64));
            let name = self.required(element, "name").map(|name| name.value.text().to_owned());
            self.panel.tests.push(Test { name: name.unwrap_or_default(), handler });
        }
    }
}
