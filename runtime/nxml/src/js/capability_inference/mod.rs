//! Capability inference: which tokens does this code need?
//!
//! A write can go through any alias, so the analysis follows values. Every variable, parameter and field is a cell
//! that holds the [`Referent`]s that may reach it, and the code is walked until no cell grows. Order and branches are
//! ignored. Whatever reaches code that cannot be followed *escapes*, and then counts as fully used.

mod calls;
mod syntax;

use std::collections::{BTreeSet, HashMap, HashSet};

use oxc_ast::ast::Statement;
use oxc_ast_visit::Visit;
use oxc_semantic::{Scoping, SymbolId};

use super::parse::Parsed;
use super::{Analyser, DbMethod, Locals};
use crate::{Capability, CapabilityKind};

/// Work allowed for each byte of code. Ordinary code uses a hundredth of it; past it, the answer is "everything".
const STEPS_PER_BYTE: usize = 200;

/// The names under `$state`, and whether a change in place to each would be a write.
pub type Shape = HashMap<String, bool>;

#[derive(Debug, Default)]
pub struct Needs {
    /// Enough for any run of the code.
    pub capabilities: BTreeSet<Capability>,
    /// Those that the code visibly uses, without what is only assumed.
    pub certain: BTreeSet<Capability>,
    /// The tools that it calls; `*` if it is not known which.
    pub tools: BTreeSet<String>,
}

pub fn needs<'a>(parsed: &'a Parsed<'a>, analyser: &'a Analyser, locals: &'a Locals) -> Needs {
    let budget = STEPS_PER_BYTE * (parsed.program.source_text.len() + 100);
    let mut flow = Flow {
        scoping: &parsed.scoping,
        shape: &analyser.shape,
        collections: &analyser.collections,
        locals,
        cells: HashMap::new(),
        escaped: HashSet::new(),
        opaque: HashSet::new(),
        functions: Vec::new(),
        extends_built_ins: false,
        needs: Needs::default(),
        grew: true,
        budget,
    };
    while std::mem::take(&mut flow.grew) {
        flow.visit_program(parsed.program);
        if let Some(Statement::ExpressionStatement(routine)) = parsed.program.body.last() {
            flow.run(&routine.expression);
        }
        flow.follow_escapes();
        if flow.budget == 0 {
            flow.escape(
                &[
                    Referent::State,
                    Referent::Db,
                    Referent::Emit,
                    Referent::View,
                    Referent::Extensions,
                    Referent::Ask,
                    Referent::Jobs,
                    Referent::Tools,
                ]
                .into(),
            );
            break;
        }
    }
    flow.needs
}

/// Identifies an expression that makes an object or a function: its place in the code.
type Site = oxc_span::Span;

/// What a value may be. A primitive is none of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Referent<'a> {
    State,
    /// The list or object under a state key, or any part of it. The key may be `*`.
    Part(&'a str),
    /// An object or list that the code makes.
    Fresh(Site),
    /// Data from elsewhere, such as an argument or parsed JSON. Its parts are the same thing again.
    Data(Site),
    Function(Site),
    Db,
    /// One under `$db`, by its name.
    Collection(&'a str),
    Emit,
    View,
    Extensions,
    Ask,
    Jobs,
    Tools,
    /// A function that at most reads its arguments, or a namespace of such functions.
    Reader,
    /// A built-in, such as `Object`, whose methods pass their arguments on.
    Global(&'a str),
    Unknown,
}

type Referents<'a> = BTreeSet<Referent<'a>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cell<'a> {
    Variable(SymbolId),
    /// An argument or loop variable used by its bare name.
    Local(&'a str),
    /// A named field of an object; or, without a name, those whose names are not known.
    Field(Site, Option<&'a str>),
    /// Every field of an object.
    Contents(Site),
    /// A function's parameter; or, without a position, any of them.
    Parameter(Site, Option<usize>),
    Parameters(Site),
    Result(Site),
}

struct Flow<'a> {
    scoping: &'a Scoping,
    shape: &'a Shape,
    collections: &'a BTreeSet<String>,
    locals: &'a Locals,
    cells: HashMap<Cell<'a>, Referents<'a>>,
    escaped: HashSet<Referent<'a>>,
    /// Functions that use `this`, through which they reach whatever holds them.
    opaque: HashSet<Site>,
    /// The functions being walked, outermost first, and whether each is an arrow.
    functions: Vec<(Site, bool)>,
    /// Whether such a function is stored where it could become a method of any value.
    extends_built_ins: bool,
    needs: Needs,
    grew: bool,
    budget: usize,
}

impl<'a> Flow<'a> {
    fn spend(&mut self, steps: usize) -> bool {
        self.budget = self.budget.saturating_sub(steps + 1);
        self.budget > 0
    }

    fn get(&mut self, cell: Cell<'a>) -> Referents<'a> {
        let size = self.cells.get(&cell).map_or(0, Referents::len);
        if self.spend(size) { self.cells.get(&cell).cloned().unwrap_or_default() } else { Referents::new() }
    }

    fn add(&mut self, cell: Cell<'a>, things: &Referents<'a>) {
        if self.spend(things.len()) && !things.is_empty() {
            let held = self.cells.entry(cell).or_default();
            let before = held.len();
            held.extend(things);
            self.grew |= held.len() > before;
        }
    }

    fn assume(&mut self, kind: CapabilityKind, name: &str) {
        self.needs.capabilities.insert(Capability::new(kind, name));
    }

    fn need(&mut self, kind: CapabilityKind, name: Option<&str>) {
        let name = name.filter(|name| Capability::can_name(name));
        self.assume(kind, name.unwrap_or(Capability::ANY));
        self.needs.certain.extend(name.map(|name| Capability::new(kind, name)));
    }

    /// Reads a key of `$state`.
    fn key(&mut self, name: Option<&'a str>) -> Referents<'a> {
        let Some(name) = name else {
            self.need(CapabilityKind::Read, None);
            return [Referent::Part(Capability::ANY)].into();
        };
        let Some(&has_parts) = self.shape.get(name) else { return Referents::new() };
        self.need(CapabilityKind::Read, Some(name));
        has_parts.then_some(Referent::Part(name)).into_iter().collect()
    }

    /// Reads a member of `$db`; or, without a name, any.
    fn collection(&self, name: Option<&str>) -> Referents<'a> {
        let named = self.collections.iter().filter(|known| name.is_none_or(|name| name == *known));
        named.map(|name| Referent::Collection(name)).collect()
    }

    /// Takes a method of a collection; or, without a name, any.
    fn collection_method(&mut self, collection: &str, name: Option<&str>) {
        let method = name.and_then(DbMethod::named);
        method.into_iter().for_each(|method| self.need(method.needs(), Some(collection)));
        // Without the token to read, `update` gives back only what it was given.
        if name.is_none() || method == Some(DbMethod::Update) {
            self.assume(CapabilityKind::Read, collection);
            self.assume(CapabilityKind::Write, collection);
        }
    }

    /// Reads a member; or, without a name, any member.
    fn member(&mut self, objects: &Referents<'a>, name: Option<&'a str>) -> Referents<'a> {
        let mut found = Referents::new();
        for &object in objects {
            match object {
                Referent::State if name.is_some_and(|name| self.is_state_method(name)) => {
                    found.extend(self.lose(object))
                }
                Referent::State => found.extend(self.key(name)),
                Referent::Part(_) | Referent::Reader | Referent::Unknown => found.extend([object]),
                Referent::Fresh(site) | Referent::Data(site) => {
                    found.extend(matches!(object, Referent::Data(_)).then_some(object));
                    if name.is_some() {
                        found.extend(self.get(Cell::Field(site, name)));
                        found.extend(self.get(Cell::Field(site, None)));
                    } else {
                        found.extend(self.get(Cell::Contents(site)));
                    }
                }
                Referent::Db => found.extend(self.collection(name)),
                Referent::Collection(collection) => {
                    self.collection_method(collection, name);
                    found.insert(Referent::Reader);
                }
                Referent::Emit if name == Some("toast") => {
                    self.need(CapabilityKind::Emit, name);
                    found.insert(Referent::Reader);
                }
                Referent::Extensions => {
                    self.need(CapabilityKind::Extension, name);
                    found.insert(Referent::Reader);
                }
                Referent::Ask => {
                    self.need(CapabilityKind::Ask, name);
                    found.insert(Referent::Reader);
                }
                Referent::Tools => {
                    self.needs.tools.insert(name.unwrap_or(Capability::ANY).into());
                    found.insert(Referent::Reader);
                }
                Referent::Function(_) | Referent::Emit | Referent::View | Referent::Jobs | Referent::Global(_) => {
                    found.extend(self.lose(object))
                }
            }
        }
        found
    }

    fn elements(&mut self, containers: &Referents<'a>) -> Referents<'a> {
        self.member(containers, None)
    }

    /// Sets or deletes a member.
    fn store(&mut self, objects: &Referents<'a>, name: Option<&'a str>, values: &Referents<'a>) {
        let has_method =
            values.iter().any(|value| matches!(value, Referent::Function(site) if self.opaque.contains(site)));
        for &object in objects {
            match object {
                Referent::Fresh(site) | Referent::Data(site) => {
                    self.look(values);
                    self.add(Cell::Field(site, name), values);
                    self.add(Cell::Contents(site), values);
                    // Awaiting an object calls its `then`.
                    if has_method || name == Some("then") {
                        self.lose(object);
                    }
                }
                Referent::State => {
                    self.need(CapabilityKind::Write, name);
                    // A key of a primitive type cannot commit a list or an object, so none is shared through it.
                    if name.is_none_or(|name| self.shape.get(name) != Some(&false)) {
                        self.escape(values);
                    }
                }
                Referent::Part(key) => {
                    self.need(CapabilityKind::Write, Some(key));
                    self.escape(values);
                }
                _ => {
                    self.grew |= has_method && !std::mem::replace(&mut self.extends_built_ins, true);
                    self.escape(values);
                }
            }
        }
    }

    /// A new container of these values.
    fn fresh(&mut self, site: Site, values: &Referents<'a>) -> Referents<'a> {
        let container = [Referent::Fresh(site)].into();
        self.store(&container, None, values);
        container
    }

    /// The values are read in depth, as when they are serialised.
    fn look(&mut self, values: &Referents<'a>) {
        if values.contains(&Referent::State) {
            self.assume(CapabilityKind::Read, Capability::ANY);
        }
    }

    /// The thing is used in a way that cannot be followed. Gives what comes of that use.
    fn lose(&mut self, thing: Referent<'a>) -> Referents<'a> {
        self.escape(&[thing].into());
        [Referent::Unknown].into()
    }

    fn escape(&mut self, things: &Referents<'a>) {
        for &thing in things {
            match thing {
                Referent::State => {
                    self.assume(CapabilityKind::Read, Capability::ANY);
                    self.assume(CapabilityKind::Write, Capability::ANY);
                }
                Referent::Part(key) => self.assume(CapabilityKind::Write, key),
                Referent::Db => self.escape(&self.collection(None)),
                Referent::Collection(collection) => self.collection_method(collection, None),
                Referent::Emit => self.assume(CapabilityKind::Emit, Capability::ANY),
                Referent::View => self.assume(CapabilityKind::View, Capability::ANY),
                Referent::Extensions => self.assume(CapabilityKind::Extension, Capability::ANY),
                Referent::Ask => self.assume(CapabilityKind::Ask, Capability::ANY),
                Referent::Jobs => self.assume(CapabilityKind::Job, Capability::ANY),
                Referent::Tools => drop(self.needs.tools.insert(Capability::ANY.into())),
                Referent::Fresh(_) | Referent::Data(_) | Referent::Function(_) => {
                    self.grew |= self.escaped.insert(thing)
                }
                Referent::Reader | Referent::Global(_) | Referent::Unknown => {}
            }
        }
    }

    /// What an escaped object holds has escaped too, and an escaped function may be called with anything.
    fn follow_escapes(&mut self) {
        for thing in self.escaped.clone() {
            let reached = match thing {
                Referent::Function(site) => {
                    self.add(Cell::Parameter(site, None), &[Referent::Unknown].into());
                    self.get(Cell::Result(site))
                }
                Referent::Fresh(site) | Referent::Data(site) => self.get(Cell::Contents(site)),
                _ => continue,
            };
            self.escape(&reached);
        }
    }
}
