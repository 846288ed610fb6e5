//! Capability inference: which tokens does this code need?
//!
//! A write can go through any alias, so the analysis follows values. Every variable, parameter and field is a cell
//! that holds the [`Thing`]s that may reach it, and the code is walked until no cell grows. Order and branches are
//! ignored. Whatever reaches code that cannot be followed *escapes*, and then counts as fully used.

mod calls;
mod syntax;

use std::collections::{BTreeSet, HashMap, HashSet};

use oxc_ast::ast::Statement;
use oxc_ast_visit::Visit;
use oxc_semantic::{Scoping, SymbolId};

use super::Locals;
use super::parse::Parsed;
use crate::{Token, TokenKind};

/// Work allowed for each byte of code. Ordinary code uses a hundredth of it; past it, the answer is "everything".
const STEPS_PER_BYTE: usize = 200;

/// The names under `$state`, and whether a change in place to each would be a write.
pub type Shape = HashMap<String, bool>;

#[derive(Debug, Default)]
pub struct Needs {
    /// Enough for any run of the code.
    pub tokens: BTreeSet<Token>,
    /// Those that the code visibly uses, without what is only assumed.
    pub certain: BTreeSet<Token>,
    /// The tools that it calls; `*` if it is not known which.
    pub tools: BTreeSet<String>,
}

pub fn needs<'a>(parsed: &'a Parsed<'a>, shape: &'a Shape, locals: &'a Locals) -> Needs {
    let budget = STEPS_PER_BYTE * (parsed.program.source_text.len() + 100);
    let mut flow = Flow {
        scoping: &parsed.scoping,
        shape,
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
            flow.escape(&[Thing::State, Thing::Emit, Thing::View, Thing::Extensions, Thing::Ask, Thing::Tools].into());
            break;
        }
    }
    flow.needs
}

/// Identifies an expression that makes an object or a function: its place in the code.
type Site = oxc_span::Span;

/// What a value may be. A primitive is none of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Thing<'a> {
    State,
    /// The list or object under a state key, or any part of it. The key may be `*`.
    Part(&'a str),
    /// An object or list that the code makes.
    Fresh(Site),
    /// Data from elsewhere, such as an argument or parsed JSON. Its parts are the same thing again.
    Data(Site),
    Function(Site),
    Emit,
    View,
    Extensions,
    Ask,
    Tools,
    /// A function that at most reads its arguments, or a namespace of such functions.
    Reader,
    /// A built-in, such as `Object`, whose methods pass their arguments on.
    Global(&'a str),
    Unknown,
}

type Things<'a> = BTreeSet<Thing<'a>>;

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
    locals: &'a Locals,
    cells: HashMap<Cell<'a>, Things<'a>>,
    escaped: HashSet<Thing<'a>>,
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

    fn get(&mut self, cell: Cell<'a>) -> Things<'a> {
        let size = self.cells.get(&cell).map_or(0, Things::len);
        if self.spend(size) { self.cells.get(&cell).cloned().unwrap_or_default() } else { Things::new() }
    }

    fn add(&mut self, cell: Cell<'a>, things: &Things<'a>) {
        if self.spend(things.len()) && !things.is_empty() {
            let held = self.cells.entry(cell).or_default();
            let before = held.len();
            held.extend(things);
            self.grew |= held.len() > before;
        }
    }

    fn assume(&mut self, kind: TokenKind, name: &str) {
        self.needs.tokens.insert(Token::new(kind, name));
    }

    fn need(&mut self, kind: TokenKind, name: Option<&str>) {
        let name = name.filter(|name| Token::can_name(name));
        self.assume(kind, name.unwrap_or(Token::ANY));
        self.needs.certain.extend(name.map(|name| Token::new(kind, name)));
    }

    /// Reads a key of `$state`.
    fn key(&mut self, name: Option<&'a str>) -> Things<'a> {
        let Some(name) = name else {
            self.need(TokenKind::Read, None);
            return [Thing::Part(Token::ANY)].into();
        };
        let Some(&has_parts) = self.shape.get(name) else { return Things::new() };
        self.need(TokenKind::Read, Some(name));
        has_parts.then_some(Thing::Part(name)).into_iter().collect()
    }

    /// Reads a member; or, without a name, any member.
    fn member(&mut self, objects: &Things<'a>, name: Option<&'a str>) -> Things<'a> {
        let mut found = Things::new();
        for &object in objects {
            match object {
                Thing::State if name.is_some_and(|name| self.is_state_method(name)) => found.extend(self.lose(object)),
                Thing::State => found.extend(self.key(name)),
                Thing::Part(_) | Thing::Reader | Thing::Unknown => found.extend([object]),
                Thing::Fresh(site) | Thing::Data(site) => {
                    found.extend(matches!(object, Thing::Data(_)).then_some(object));
                    if name.is_some() {
                        found.extend(self.get(Cell::Field(site, name)));
                        found.extend(self.get(Cell::Field(site, None)));
                    } else {
                        found.extend(self.get(Cell::Contents(site)));
                    }
                }
                Thing::Emit if name == Some("toast") => {
                    self.need(TokenKind::Emit, name);
                    found.insert(Thing::Reader);
                }
                Thing::Extensions => {
                    self.need(TokenKind::Extension, name);
                    found.insert(Thing::Reader);
                }
                Thing::Ask => {
                    self.need(TokenKind::Ask, name);
                    found.insert(Thing::Reader);
                }
                Thing::Tools => {
                    self.needs.tools.insert(name.unwrap_or(Token::ANY).into());
                    found.insert(Thing::Reader);
                }
                Thing::Function(_) | Thing::Emit | Thing::View | Thing::Global(_) => found.extend(self.lose(object)),
            }
        }
        found
    }

    fn elements(&mut self, containers: &Things<'a>) -> Things<'a> {
        self.member(containers, None)
    }

    /// Sets or deletes a member.
    fn store(&mut self, objects: &Things<'a>, name: Option<&'a str>, values: &Things<'a>) {
        let has_method =
            values.iter().any(|value| matches!(value, Thing::Function(site) if self.opaque.contains(site)));
        for &object in objects {
            match object {
                Thing::Fresh(site) | Thing::Data(site) => {
                    self.look(values);
                    self.add(Cell::Field(site, name), values);
                    self.add(Cell::Contents(site), values);
                    // Awaiting an object calls its `then`.
                    if has_method || name == Some("then") {
                        self.lose(object);
                    }
                }
                Thing::State => {
                    self.need(TokenKind::Write, name);
                    // A key of a primitive type cannot commit a list or an object, so none is shared through it.
                    if name.is_none_or(|name| self.shape.get(name) != Some(&false)) {
                        self.escape(values);
                    }
                }
                Thing::Part(key) => {
                    self.need(TokenKind::Write, Some(key));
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
    fn fresh(&mut self, site: Site, values: &Things<'a>) -> Things<'a> {
        let container = [Thing::Fresh(site)].into();
        self.store(&container, None, values);
        container
    }

    /// The values are read in depth, as when they are serialised.
    fn look(&mut self, values: &Things<'a>) {
        if values.contains(&Thing::State) {
            self.assume(TokenKind::Read, Token::ANY);
        }
    }

    /// The thing is used in a way that cannot be followed. Gives what comes of that use.
    fn lose(&mut self, thing: Thing<'a>) -> Things<'a> {
        self.escape(&[thing].into());
        [Thing::Unknown].into()
    }

    fn escape(&mut self, things: &Things<'a>) {
        for &thing in things {
            match thing {
                Thing::State => {
                    self.assume(TokenKind::Read, Token::ANY);
                    self.assume(TokenKind::Write, Token::ANY);
                }
                Thing::Part(key) => self.assume(TokenKind::Write, key),
                Thing::Emit => self.assume(TokenKind::Emit, Token::ANY),
                Thing::View => self.assume(TokenKind::View, Token::ANY),
                Thing::Extensions => self.assume(TokenKind::Extension, Token::ANY),
                Thing::Ask => self.assume(TokenKind::Ask, Token::ANY),
                Thing::Tools => drop(self.needs.tools.insert(Token::ANY.into())),
                Thing::Fresh(_) | Thing::Data(_) | Thing::Function(_) => self.grew |= self.escaped.insert(thing),
                Thing::Reader | Thing::Global(_) | Thing::Unknown => {}
            }
        }
    }

    /// What an escaped object holds has escaped too, and an escaped function may be called with anything.
    fn follow_escapes(&mut self) {
        for thing in self.escaped.clone() {
            let reached = match thing {
                Thing::Function(site) => {
                    self.add(Cell::Parameter(site, None), &[Thing::Unknown].into());
                    self.get(Cell::Result(site))
                }
                Thing::Fresh(site) | Thing::Data(site) => self.get(Cell::Contents(site)),
                _ => continue,
            };
            self.escape(&reached);
        }
    }
}
