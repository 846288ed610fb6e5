//! How values move through each construct of the language.

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::ScopeFlags;
use oxc_span::GetSpan;

use super::calls::{self, Arguments};
use super::{Cell, Flow, Referent, Referents, Site};
use crate::js::free_names::declaration;

/// The site of everything that the caller supplies.
const INPUT: Referent<'static> = Referent::Data(oxc_span::SPAN);

/// The text of a literal that is used as a name.
pub fn literal_name<'a>(expression: &Expression<'a>) -> Option<&'a str> {
    match expression.without_parentheses() {
        Expression::StringLiteral(literal) => Some(literal.value.as_str()),
        Expression::TemplateLiteral(literal) => literal.single_quasi().map(|text| text.as_str()),
        _ => None,
    }
}

impl<'a> Flow<'a> {
    /// The runtime calls the routine, calls what a callback yields, and serialises the result.
    pub(super) fn run(&mut self, routine: &Expression<'a>) {
        let mut result = [Referent::Function(routine.without_parentheses().span())].into();
        for _ in 0..2 {
            result = self.apply(&result, &Arguments::of([[INPUT].into()]), routine.span());
            self.look(&result);
            result.retain(|thing| matches!(thing, Referent::Function(_)));
        }
    }

    pub(super) fn eval(&mut self, expression: &Expression<'a>) -> Referents<'a> {
        if !self.spend(0) {
            return Referents::new();
        }
        match expression {
            Expression::Identifier(variable) => self.variable(variable),
            Expression::ParenthesizedExpression(inner) => self.eval(&inner.expression),
            // A promise stands for its value.
            Expression::AwaitExpression(inner) => self.eval(&inner.argument),
            Expression::SequenceExpression(sequence) => {
                sequence.expressions.iter().fold(Referents::new(), |_, item| self.eval(item))
            }
            Expression::LogicalExpression(either) => &self.eval(&either.left) | &self.eval(&either.right),
            Expression::ConditionalExpression(choice) => {
                self.eval(&choice.test);
                &self.eval(&choice.consequent) | &self.eval(&choice.alternate)
            }
            Expression::ArrayExpression(array) => self.array(array),
            Expression::ObjectExpression(object) => self.object(object),
            Expression::FunctionExpression(function) => self.function(function),
            Expression::ArrowFunctionExpression(arrow) => self.arrow(arrow),
            Expression::AssignmentExpression(assignment) => self.assignment(assignment),
            Expression::CallExpression(call) => self.call(&call.callee, &call.arguments, call.span),
            Expression::NewExpression(new) => self.construct(new),
            Expression::ChainExpression(chain) => match &chain.expression {
                ChainElement::CallExpression(call) => self.call(&call.callee, &call.arguments, call.span),
                other => other.as_member_expression().map(|member| self.read(member)).unwrap_or_default(),
            },
            Expression::ThisExpression(_) | Expression::Super(_) => {
                if let Some(function) = self.enclosing_function() {
                    self.grew |= self.opaque.insert(function);
                }
                [Referent::Unknown].into()
            }
            Expression::YieldExpression(yielded) => self.hand_over(yielded.argument.iter()),
            Expression::TaggedTemplateExpression(tagged) => {
                self.hand_over(std::iter::once(&tagged.tag).chain(&tagged.quasi.expressions))
            }
            other => match other.as_member_expression() {
                Some(member) => self.read(member),
                None => {
                    self.primitive(other);
                    matches!(other, Expression::ClassExpression(_)).then_some(Referent::Unknown).into_iter().collect()
                }
            },
        }
    }

    fn primitive(&mut self, expression: &Expression<'a>) {
        match expression {
            Expression::UpdateExpression(update) => drop(self.update(&update.argument, true, &Referents::new())),
            Expression::UnaryExpression(unary) if unary.operator == UnaryOperator::Delete => {
                match unary.argument.without_parentheses().get_member_expr() {
                    Some(member) => {
                        let (objects, name) = self.place(member);
                        self.store(&objects, name, &Referents::new());
                    }
                    None => drop(self.eval(&unary.argument)),
                }
            }
            Expression::BinaryExpression(test) if test.operator == BinaryOperator::In => {
                self.eval(&test.left);
                if self.eval(&test.right).contains(&Referent::State) {
                    self.key(literal_name(&test.left));
                }
            }
            other => walk::walk_expression(self, other),
        }
    }

    /// Gives values to code that cannot be followed.
    fn hand_over<'e>(&mut self, expressions: impl Iterator<Item = &'e Expression<'a>>) -> Referents<'a>
    where
        'a: 'e,
    {
        for expression in expressions {
            let things = self.eval(expression);
            self.escape(&things);
        }
        [Referent::Unknown].into()
    }

    fn enclosing_function(&self) -> Option<Site> {
        self.functions.iter().rfind(|(_, is_arrow)| !is_arrow).map(|(site, _)| *site)
    }

    fn variable(&mut self, variable: &IdentifierReference<'a>) -> Referents<'a> {
        let name = variable.name.as_str();
        let declared = declaration(self.scoping, variable).map(|symbol| self.get(Cell::Variable(symbol)));
        // A bare argument hides a function of the script that has its name, but the two are parsed as one program.
        if self.locals.contains(name) {
            return &(&self.get(Cell::Local(name)) | &[INPUT].into()) | &declared.unwrap_or_default();
        }
        declared.unwrap_or_else(|| match name {
            "$state" => [Referent::State].into(),
            "$db" => [Referent::Db].into(),
            "$emit" => [Referent::Emit].into(),
            "$view" => [Referent::View].into(),
            "$ext" => [Referent::Extensions].into(),
            "$ask" => [Referent::Ask].into(),
            "$reply" | "$progress" | "$files" => [Referent::Reader].into(),
            "$jobs" => [Referent::Jobs].into(),
            "$tools" => [Referent::Tools].into(),
            "$args" | "$scope" | "$caller" | "$job" | "$request" => [INPUT].into(),
            "undefined" | "NaN" | "Infinity" => Referents::new(),
            "arguments" => {
                let passed = self.enclosing_function().map(|function| self.get(Cell::Parameters(function)));
                self.fresh(variable.span, &passed.unwrap_or_default())
            }
            _ => [calls::global(name)].into(),
        })
    }

    fn set_variable(&mut self, variable: &IdentifierReference<'a>, values: &Referents<'a>) {
        let cell = declaration(self.scoping, variable).map_or(Cell::Local(variable.name.as_str()), Cell::Variable);
        self.add(cell, values);
    }

    /// The objects and the member's name in `object.name` or `object[name]`.
    pub(super) fn place(&mut self, member: &MemberExpression<'a>) -> (Referents<'a>, Option<&'a str>) {
        let objects = match member.object().as_member_expression() {
            Some(inner) => {
                let (objects, name) = self.place(inner);
                self.member(&objects, name)
            }
            None => self.eval(member.object()),
        };
        let name = match member {
            MemberExpression::StaticMemberExpression(member) => Some(member.property.name.as_str()),
            MemberExpression::ComputedMemberExpression(member) => self.computed_name(&member.expression),
            MemberExpression::PrivateFieldExpression(_) => None,
        };
        (objects, name)
    }

    fn computed_name(&mut self, expression: &Expression<'a>) -> Option<&'a str> {
        self.eval(expression);
        literal_name(expression)
    }

    fn property_name(&mut self, key: &PropertyKey<'a>) -> Option<&'a str> {
        match key {
            PropertyKey::StaticIdentifier(identifier) => Some(identifier.name.as_str()),
            other => self.computed_name(other.as_expression()?),
        }
    }

    fn read(&mut self, member: &MemberExpression<'a>) -> Referents<'a> {
        let (mut objects, name) = self.place(member);
        // A list's length is a number, which nothing can be written through.
        if name == Some("length") {
            objects.retain(|object| !matches!(object, Referent::Part(_) | Referent::Fresh(_)));
        }
        self.member(&objects, name)
    }

    fn array(&mut self, array: &ArrayExpression<'a>) -> Referents<'a> {
        let mut items = Referents::new();
        for element in &array.elements {
            match element {
                ArrayExpressionElement::SpreadElement(spread) => items.extend(self.spread(&spread.argument)),
                other => items.extend(other.as_expression().map(|item| self.eval(item)).unwrap_or_default()),
            }
        }
        self.fresh(array.span, &items)
    }

    pub(super) fn spread(&mut self, expression: &Expression<'a>) -> Referents<'a> {
        let containers = self.eval(expression);
        self.elements(&containers)
    }

    fn object(&mut self, literal: &ObjectExpression<'a>) -> Referents<'a> {
        let object = [Referent::Fresh(literal.span)].into();
        for property in &literal.properties {
            let (name, values) = match property {
                ObjectPropertyKind::SpreadProperty(spread) => (None, self.spread(&spread.argument)),
                ObjectPropertyKind::ObjectProperty(property) => {
                    let name = self.property_name(&property.key);
                    if property.kind == PropertyKind::Init && name != Some("__proto__") {
                        (name, self.eval(&property.value))
                    } else {
                        self.escape(&object);
                        (None, self.hand_over(std::iter::once(&property.value)))
                    }
                }
            };
            self.store(&object, name, &values);
        }
        object
    }

    fn function(&mut self, function: &Function<'a>) -> Referents<'a> {
        let this = [Referent::Function(function.span)].into();
        if let Some(symbol) = function.id.as_ref().and_then(|name| name.symbol_id.get()) {
            self.add(Cell::Variable(symbol), &this);
        }
        if function.generator {
            self.add(Cell::Result(function.span), &[Referent::Unknown].into());
        }
        self.functions.push((function.span, false));
        self.parameters(function.span, &function.params);
        function.body.iter().for_each(|body| self.visit_function_body(body));
        self.functions.pop();
        this
    }

    fn arrow(&mut self, arrow: &ArrowFunctionExpression<'a>) -> Referents<'a> {
        self.functions.push((arrow.span, true));
        self.parameters(arrow.span, &arrow.params);
        if let ArrowFunctionBody::FunctionBody(body) = &arrow.body {
            self.visit_function_body(body);
        } else if let Some(body) = arrow.body.as_expression() {
            let result = self.eval(body);
            self.add(Cell::Result(arrow.span), &result);
        }
        self.functions.pop();
        [Referent::Function(arrow.span)].into()
    }

    fn parameters(&mut self, function: Site, parameters: &FormalParameters<'a>) {
        let anywhere = self.get(Cell::Parameter(function, None));
        for (position, parameter) in parameters.items.iter().enumerate() {
            let mut values = &self.get(Cell::Parameter(function, Some(position))) | &anywhere;
            values.extend(parameter.initializer.as_ref().map(|default| self.eval(default)).unwrap_or_default());
            self.bind(&parameter.pattern, &values);
        }
        if let Some(rest) = &parameters.rest {
            let all = &self.get(Cell::Parameters(function)) | &anywhere;
            let list = self.fresh(rest.span, &all);
            self.bind(&rest.rest.argument, &list);
        }
    }

    /// What `...rest` collects from these containers.
    fn rest(&mut self, site: Site, containers: &Referents<'a>) -> Referents<'a> {
        let items = self.elements(containers);
        self.fresh(site, &items)
    }

    fn bind(&mut self, pattern: &BindingPattern<'a>, values: &Referents<'a>) {
        let rest = match pattern {
            BindingPattern::BindingIdentifier(name) => return self.add(Cell::Variable(name.symbol_id()), values),
            BindingPattern::AssignmentPattern(pattern) => {
                let values = values | &self.eval(&pattern.right);
                return self.bind(&pattern.left, &values);
            }
            BindingPattern::ObjectPattern(object) => {
                for property in &object.properties {
                    let name = self.property_name(&property.key);
                    let member = self.member(values, name);
                    self.bind(&property.value, &member);
                }
                &object.rest
            }
            BindingPattern::ArrayPattern(array) => {
                let items = self.elements(values);
                array.elements.iter().flatten().for_each(|element| self.bind(element, &items));
                &array.rest
            }
        };
        if let Some(rest) = rest {
            let collected = self.rest(rest.span, values);
            self.bind(&rest.argument, &collected);
        }
    }

    fn assignment(&mut self, assignment: &AssignmentExpression<'a>) -> Referents<'a> {
        let mut values = self.eval(&assignment.right);
        match assignment.left.as_simple_assignment_target() {
            Some(target) if assignment.operator.is_logical() => values.extend(self.update(target, true, &values)),
            Some(target) if !assignment.operator.is_assign() => {
                values.clear();
                self.update(target, true, &values);
            }
            _ => self.assign(&assignment.left, &values),
        }
        values
    }

    /// Assigns to a variable or a member. If the operator `reads` it first, gives what it held.
    fn update(&mut self, target: &SimpleAssignmentTarget<'a>, reads: bool, values: &Referents<'a>) -> Referents<'a> {
        if let SimpleAssignmentTarget::AssignmentTargetIdentifier(variable) = target {
            self.set_variable(variable, values);
            return self.variable(variable);
        }
        let Some(member) = target.as_member_expression() else { return Referents::new() };
        let (objects, name) = self.place(member);
        self.store(&objects, name, values);
        if reads { self.member(&objects, name) } else { Referents::new() }
    }

    fn assign(&mut self, target: &AssignmentTarget<'a>, values: &Referents<'a>) {
        let rest = match target {
            AssignmentTarget::ArrayAssignmentTarget(array) => {
                let items = self.elements(values);
                array.elements.iter().flatten().for_each(|element| self.assign_or_default(element, &items));
                &array.rest
            }
            AssignmentTarget::ObjectAssignmentTarget(object) => {
                object.properties.iter().for_each(|property| self.assign_property(property, values));
                &object.rest
            }
            simple => return drop(self.update(simple.to_simple_assignment_target(), false, values)),
        };
        if let Some(rest) = rest {
            let collected = self.rest(rest.span, values);
            self.assign(&rest.target, &collected);
        }
    }

    fn assign_property(&mut self, property: &AssignmentTargetProperty<'a>, objects: &Referents<'a>) {
        match property {
            AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(short) => {
                let mut member = self.member(objects, Some(short.binding.name.as_str()));
                member.extend(short.init.as_ref().map(|default| self.eval(default)).unwrap_or_default());
                self.set_variable(&short.binding, &member);
            }
            AssignmentTargetProperty::AssignmentTargetPropertyProperty(long) => {
                let name = self.property_name(&long.name);
                let member = self.member(objects, name);
                self.assign_or_default(&long.binding, &member);
            }
        }
    }

    fn assign_or_default(&mut self, target: &AssignmentTargetMaybeDefault<'a>, values: &Referents<'a>) {
        if let AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(target) = target {
            let values = values | &self.eval(&target.init);
            self.assign(&target.binding, &values);
        } else {
            self.assign(target.to_assignment_target(), values);
        }
    }

    fn loop_over(&mut self, target: &ForStatementLeft<'a>, items: &Referents<'a>, body: &Statement<'a>) {
        match target {
            ForStatementLeft::VariableDeclaration(declaration) => {
                declaration.declarations.iter().for_each(|declarator| self.bind(&declarator.id, items));
            }
            other => self.assign(other.to_assignment_target(), items),
        }
        self.visit_statement(body);
    }
}

impl<'a> Visit<'a> for Flow<'a> {
    fn visit_expression(&mut self, expression: &Expression<'a>) {
        self.eval(expression);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        let values = declarator.init.as_ref().map(|init| self.eval(init)).unwrap_or_default();
        self.bind(&declarator.id, &values);
    }

    fn visit_function(&mut self, function: &Function<'a>, _: ScopeFlags) {
        self.function(function);
    }

    fn visit_return_statement(&mut self, statement: &ReturnStatement<'a>) {
        if let (Some(argument), Some(&(function, _))) = (&statement.argument, self.functions.last()) {
            let result = self.eval(argument);
            self.add(Cell::Result(function), &result);
        }
    }

    fn visit_for_of_statement(&mut self, statement: &ForOfStatement<'a>) {
        let items = self.spread(&statement.right);
        self.loop_over(&statement.left, &items, &statement.body);
    }

    fn visit_for_in_statement(&mut self, statement: &ForInStatement<'a>) {
        let objects = self.eval(&statement.right);
        self.look(&objects);
        self.loop_over(&statement.left, &Referents::new(), &statement.body);
    }

    fn visit_throw_statement(&mut self, statement: &ThrowStatement<'a>) {
        self.hand_over(std::iter::once(&statement.argument));
    }

    fn visit_catch_parameter(&mut self, parameter: &CatchParameter<'a>) {
        self.bind(&parameter.pattern, &[Referent::Unknown].into());
    }

    // Classes are not followed: what goes into one, or comes out of its methods, escapes.
    fn visit_class(&mut self, class: &Class<'a>) {
        if let Some(name) = &class.id {
            self.add(Cell::Variable(name.symbol_id()), &[Referent::Unknown].into());
        }
        walk::walk_class(self, class);
    }

    fn visit_method_definition(&mut self, method: &MethodDefinition<'a>) {
        self.property_name(&method.key);
        let function = self.function(&method.value);
        self.escape(&function);
    }

    fn visit_property_definition(&mut self, field: &PropertyDefinition<'a>) {
        self.property_name(&field.key);
        self.hand_over(field.value.iter());
    }
}
