//! The view's part of the typed tree.

use crate::{Routine, Span};

/// An element of the view.
#[derive(Debug, Default)]
pub struct Component {
    /// The tag.
    pub name: String,
    /// Where the tag's name stands.
    pub span: Span,
    /// No other component of the view has this number.
    pub number: usize,
    /// The attributes that it takes.
    pub props: Vec<Prop>,
    /// What it holds.
    pub children: Vec<Child>,
    /// What the `<Else>` of an `<If>` or an `<Iterate>` holds.
    pub otherwise: Vec<Child>,
}

impl Component {
    /// The value of one attribute.
    pub fn prop(&self, name: &str) -> Option<&PropValue> {
        self.props.iter().find(|prop| prop.name == name).map(|prop| &prop.value)
    }

    /// An attribute without holes.
    pub fn literal(&self, name: &str) -> Option<&str> {
        if let PropValue::Literal(text) = self.prop(name)? { Some(text) } else { None }
    }

    /// The binding of an attribute that is one expression.
    pub fn binding(&self, name: &str) -> Option<usize> {
        match self.prop(name)? {
            PropValue::Expression(binding) | PropValue::Place(Place { value: binding, .. }) => Some(*binding),
            _ => None,
        }
    }

    /// The place in state that an attribute names.
    pub fn place(&self, name: &str) -> Option<&Place> {
        if let PropValue::Place(place) = self.prop(name)? { Some(place) } else { None }
    }

    /// The loop variable of an `<Iterate>` or a `<Table>`.
    pub fn variable(&self) -> &str {
        self.literal("as").map_or(usual_variable(&self.name), str::trim)
    }

    /// The components directly inside it, each with whether it stands in the `<Else>`.
    pub fn inner(&self) -> impl DoubleEndedIterator<Item = (&Component, bool)> {
        let all =
            self.children.iter().map(|child| (child, false)).chain(self.otherwise.iter().map(|child| (child, true)));
        all.filter_map(|(child, is_else)| match child {
            Child::Component(component) => Some((component, is_else)),
            Child::Text(_) => None,
        })
    }

    /// This component and all inside it, in the order of the file.
    pub fn walk(&self) -> impl Iterator<Item = &Component> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.inner().rev().map(|(component, _)| component));
            Some(next)
        })
    }
}

pub(crate) fn usual_variable(component: &str) -> &'static str {
    if component == "Table" { "row" } else { "item" }
}

/// A component's content.
#[derive(Debug)]
pub enum Child {
    /// Another component.
    Component(Component),
    /// Text with holes.
    Text(Vec<TextPart>),
}

/// A piece of text with holes.
#[derive(Debug)]
pub enum TextPart {
    /// Text as written.
    Literal(String),
    /// `{expression}`: an index into [`Panel::bindings`](crate::Panel::bindings).
    Hole(usize),
}

/// An attribute of a component. Aliases, such as `over` and `payload`, go by their main name.
#[derive(Debug)]
pub struct Prop {
    /// Its name.
    pub name: String,
    /// Where its value stands.
    pub span: Span,
    /// What the value means.
    pub value: PropValue,
}

/// The forms that an attribute of a component takes.
#[derive(Debug)]
pub enum PropValue {
    /// Text without holes.
    Literal(String),
    /// One binding, whose value keeps its type.
    Expression(usize),
    /// Text with holes.
    Template(Vec<TextPart>),
    /// `bind`, and `items` that are a plain path into state.
    Place(Place),
    /// `reset`: indices into [`Panel::locals`](crate::Panel::locals).
    Locals(Vec<usize>),
    /// An index into [`Panel::tools`](crate::Panel::tools).
    Tool(usize),
    /// An arrow function: an index into [`Panel::handlers`](crate::Panel::handlers).
    Handler(usize),
}

impl PropValue {
    /// The bindings that it holds.
    pub fn bindings(&self) -> impl Iterator<Item = usize> {
        let (whole, parts): (_, &[TextPart]) = match self {
            Self::Expression(binding) => (Some(*binding), &[]),
            Self::Template(parts) => (None, parts),
            Self::Place(place) => (Some(place.value), &place.steps),
            _ => (None, &[]),
        };
        let holes = parts.iter().filter_map(|part| if let TextPart::Hole(hole) = part { Some(*hole) } else { None });
        whole.into_iter().chain(holes)
    }
}

/// An expression in the view.
#[derive(Debug)]
pub struct Binding {
    /// Its code, and the keys that it may read.
    pub routine: Routine,
    /// Whether its value may depend on the position of a row around it.
    pub uses_index: bool,
    /// Whether it may change a list or an object in place, as `sort` does.
    pub may_write: bool,
}

/// A place in state.
#[derive(Debug)]
pub struct Place {
    /// The binding that reads it.
    pub value: usize,
    /// Where the way to it starts.
    pub root: Root,
    /// The members and items that lead from there to it.
    pub steps: Vec<TextPart>,
}

/// Where the way to a place starts.
#[derive(Debug)]
pub enum Root {
    /// A state key, local or not.
    Key(String),
    /// The item of a loop around it. The outermost loop is 0.
    Item(usize),
}
