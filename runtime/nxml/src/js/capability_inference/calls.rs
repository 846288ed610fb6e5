//! What calls do with their arguments: the code's own functions, the runtime's, and JavaScript's built-ins.

use oxc_ast::ast::{Argument, Expression, NewExpression};

use super::syntax::literal_name;
use super::{Cell, Flow, Referent, Referents, Site};
use crate::CapabilityKind;
use crate::js::{EXTENSION_METHODS, STATE_METHODS};

/// The field that stands for the keys of a map. Iterating reaches it, and `get` does not.
const MAP_KEYS: &str = "#keys";

#[derive(Default)]
pub struct Arguments<'a> {
    positional: Vec<Referents<'a>>,
    /// What is passed at positions that are not known, because of a spread.
    anywhere: Referents<'a>,
    /// The first argument, if it is a literal.
    name: Option<&'a str>,
}

impl<'a> Arguments<'a> {
    pub fn of<const N: usize>(positional: [Referents<'a>; N]) -> Self {
        Self { positional: positional.into(), ..Self::default() }
    }

    fn at(&self, position: usize) -> Referents<'a> {
        self.positional.get(position).into_iter().flatten().chain(&self.anywhere).copied().collect()
    }

    fn from(&self, position: usize) -> Referents<'a> {
        self.positional.iter().skip(position).flatten().chain(&self.anywhere).copied().collect()
    }
}

pub fn global(name: &str) -> Referent<'_> {
    match name {
        "Object" | "Array" | "Promise" | "Map" | "Set" | "WeakMap" | "WeakSet" => Referent::Global(name),
        "$log" | "$time" | "$fail" | "console" | "JSON" | "Math" | "Date" | "String" | "Number" | "Boolean"
        | "BigInt" | "RegExp" | "Symbol" | "Error" | "TypeError" | "RangeError" | "SyntaxError" | "parseInt"
        | "parseFloat" | "isNaN" | "isFinite" | "encodeURI" | "encodeURIComponent" | "decodeURI"
        | "decodeURIComponent" | "atob" | "btoa" | "structuredClone" | "crypto" | "URL" | "URLSearchParams"
        | "TextEncoder" | "TextDecoder" | "Uint8Array" | "Uint32Array" | "Int32Array" | "Float64Array" | "Intl"
        | "fetch" | "Request" | "Response" | "Headers" | "Blob" | "FormData" => Referent::Reader,
        _ => Referent::Unknown,
    }
}

impl<'a> Flow<'a> {
    fn arguments(&mut self, list: &[Argument<'a>]) -> Arguments<'a> {
        let name = list.first().and_then(Argument::as_expression).and_then(literal_name);
        let (mut arguments, mut has_spread) = (Arguments { name, ..Arguments::default() }, false);
        for argument in list {
            match argument {
                Argument::SpreadElement(spread) => {
                    has_spread = true;
                    arguments.anywhere.extend(self.spread(&spread.argument));
                }
                other if has_spread => arguments.anywhere.extend(self.eval(other.to_expression())),
                other => arguments.positional.push(self.eval(other.to_expression())),
            }
        }
        arguments
    }

    pub(super) fn call(&mut self, callee: &Expression<'a>, arguments: &[Argument<'a>], site: Site) -> Referents<'a> {
        let Some(member) = callee.without_parentheses().as_member_expression() else {
            let (callees, arguments) = (self.eval(callee), self.arguments(arguments));
            return self.apply(&callees, &arguments, site);
        };
        let ((receivers, name), arguments) = (self.place(member), self.arguments(arguments));
        if let Some("call" | "apply" | "bind") = name {
            let borrowed = member.object().as_member_expression().and_then(|method| method.static_property_name());
            if let Some("hasOwnProperty" | "toString") = borrowed {
                return self.read_arguments(&arguments.from(0), site);
            }
            self.escape(&receivers);
            return self.apply(&[Referent::Unknown].into(), &arguments, site);
        }
        if let Some("then" | "catch" | "finally") = name {
            let outcome =
                Arguments::of([if name == Some("then") { receivers.clone() } else { [Referent::Unknown].into() }]);
            let next = self.apply(&arguments.from(0), &outcome, site);
            return &next | &receivers;
        }
        receivers.into_iter().flat_map(|receiver| self.method(receiver, name, &arguments, site)).collect()
    }

    pub(super) fn construct(&mut self, new: &NewExpression<'a>) -> Referents<'a> {
        let (callees, arguments) = (self.eval(&new.callee), self.arguments(&new.arguments));
        if callees.contains(&Referent::Reader) {
            // An error keeps the `cause` among its options.
            self.escape(&arguments.from(1).into_iter().filter(|thing| matches!(thing, Referent::Fresh(_))).collect());
        }
        let mut made = self.apply(&callees, &arguments, new.span);
        made.extend(callees.iter().any(|callee| matches!(callee, Referent::Function(_))).then_some(Referent::Unknown));
        made
    }

    pub(super) fn apply(&mut self, callees: &Referents<'a>, arguments: &Arguments<'a>, site: Site) -> Referents<'a> {
        let (mut result, all) = (Referents::new(), arguments.from(0));
        for &callee in callees {
            if !self.spend(all.len()) {
                break;
            }
            match callee {
                Referent::Function(function) => {
                    for (position, values) in arguments.positional.iter().enumerate() {
                        self.add(Cell::Parameter(function, Some(position)), values);
                    }
                    self.add(Cell::Parameter(function, None), &arguments.anywhere);
                    self.add(Cell::Parameters(function), &all);
                    result.extend(self.get(Cell::Result(function)));
                }
                Referent::Emit => {
                    self.need(CapabilityKind::Emit, arguments.name);
                    self.look(&all);
                }
                Referent::Reader => result.extend(self.read_arguments(&all, site)),
                Referent::Global("Set" | "WeakSet" | "Map" | "WeakMap") => {
                    let mut items = self.elements(&all);
                    if let Referent::Global("Map" | "WeakMap") = callee {
                        items = self.elements(&items);
                    }
                    let collection = self.fresh(site, &items);
                    // Iterating a map gives pairs, for which the map itself stands.
                    if let Referent::Global("Map") = callee {
                        self.store(&collection, Some(MAP_KEYS), &collection);
                    }
                    result.extend(collection);
                }
                Referent::Global("Array") => result.extend(self.fresh(site, &all)),
                Referent::Global(_) | Referent::Unknown => {
                    self.escape(&all);
                    result.insert(Referent::Unknown);
                }
                // Data cannot be called.
                _ => {}
            }
        }
        result
    }

    /// A reader may show its arguments to a function among them, as `JSON.stringify` does to a replacer.
    fn read_arguments(&mut self, all: &Referents<'a>, site: Site) -> Referents<'a> {
        self.look(all);
        let functions: Referents<'a> =
            all.iter().filter(|thing| matches!(thing, Referent::Function(_))).copied().collect();
        if !functions.is_empty() {
            let mut shown: Referents<'a> = all.difference(&functions).copied().collect();
            shown.extend(self.elements(&shown));
            shown.insert(Referent::Data(site));
            let returned = self.apply(&functions, &Arguments { anywhere: shown, ..Arguments::default() }, site);
            self.store(&[Referent::Data(site)].into(), None, &returned);
            // What a reviver returns last is the result of `JSON.parse`.
            return &returned | &[Referent::Data(site)].into();
        }
        [Referent::Data(site)].into()
    }

    pub(super) fn is_state_method(&self, name: &str) -> bool {
        STATE_METHODS.contains(&name) && !self.shape.contains_key(name)
    }

    fn method(
        &mut self,
        receiver: Referent<'a>,
        name: Option<&'a str>,
        arguments: &Arguments<'a>,
        site: Site,
    ) -> Referents<'a> {
        let this = Referents::from([receiver]);
        match (receiver, name) {
            (Referent::State, Some(name)) if self.is_state_method(name) => self.state_method(name, arguments, site),
            (Referent::Extensions, Some(name)) if EXTENSION_METHODS.contains(&name) => [Referent::Data(site)].into(),
            (Referent::View, _) => {
                self.need(CapabilityKind::View, name.filter(|name| *name == "prompt").or(arguments.name));
                self.look(&arguments.from(0));
                [Referent::Reader].into()
            }
            // An id does not say which tool its job is of.
            (Referent::Jobs, _) => {
                self.need(CapabilityKind::Job, arguments.name.filter(|_| name == Some("run")));
                self.look(&arguments.from(0));
                Referents::new()
            }
            (Referent::Global(global), Some(name)) => self.static_method(global, name, arguments, site),
            (Referent::Part(_) | Referent::Fresh(_) | Referent::Data(_), _) => {
                let method = self.member(&this, name);
                let mut result = self.apply(&method, arguments, site);
                result.extend(self.built_in_method(&this, name, arguments, site));
                result
            }
            _ => {
                let callees = self.member(&this, name);
                self.apply(&callees, arguments, site)
            }
        }
    }

    fn state_method(&mut self, method: &str, arguments: &Arguments<'a>, site: Site) -> Referents<'a> {
        let state = [Referent::State].into();
        match method {
            "set" | "delete" => {
                self.store(&state, arguments.name, &arguments.at(1));
                Referents::new()
            }
            "update" => {
                let old = self.key(arguments.name);
                let new = self.apply(&arguments.at(1), &Arguments::of([old]), site);
                self.store(&state, arguments.name, &new);
                new
            }
            "get" => self.key(arguments.name),
            _ => {
                self.key(arguments.name);
                [Referent::Data(site)].into()
            }
        }
    }

    fn static_method(&mut self, global: &str, name: &str, arguments: &Arguments<'a>, site: Site) -> Referents<'a> {
        let first = arguments.at(0);
        match (global, name) {
            ("Object", "keys" | "hasOwn" | "is" | "getOwnPropertyNames" | "isFrozen") | ("Array", "isArray") => {
                self.read_arguments(&arguments.from(0), site)
            }
            ("Object", "freeze" | "seal") | ("Promise", "resolve" | "all") => first,
            ("Promise", "race" | "any") => self.elements(&first),
            ("Object", "assign") => {
                let values = self.elements(&arguments.from(1));
                self.store(&first, None, &values);
                first
            }
            ("Array", "of") => self.fresh(site, &arguments.from(0)),
            ("Object", "values") | ("Array", "from") => {
                self.escape(&arguments.at(2));
                let mut items = self.elements(&first);
                items.extend(self.apply(&arguments.at(1), &Arguments::of([items.clone()]), site));
                self.fresh(site, &items)
            }
            ("Object", "fromEntries") => {
                let pairs = self.elements(&first);
                let values = self.elements(&pairs);
                self.fresh(site, &values)
            }
            ("Object", "entries" | "groupBy") | ("Map", "groupBy") | ("Promise", "allSettled") => {
                let items = self.elements(&first);
                self.apply(&arguments.at(1), &Arguments::of([items.clone()]), site);
                let groups = self.nested(site, &items);
                if global == "Map" {
                    self.store(&groups, Some(MAP_KEYS), &groups);
                }
                groups
            }
            _ => self.apply(&[Referent::Unknown].into(), arguments, site),
        }
    }

    /// A new container of new containers of these items.
    fn nested(&mut self, site: Site, items: &Referents<'a>) -> Referents<'a> {
        let inner = self.fresh(Site::new(site.end, site.end), items);
        self.fresh(site, &inner)
    }

    /// A method of an array, a string, a map or a set. Which of those the receiver is, is not known.
    fn built_in_method(
        &mut self,
        this: &Referents<'a>,
        name: Option<&str>,
        arguments: &Arguments<'a>,
        site: Site,
    ) -> Referents<'a> {
        let Some(name) = name.filter(|_| !self.extends_built_ins) else {
            self.escape(this);
            return self.apply(&[Referent::Unknown].into(), arguments, site);
        };
        let (items, all) = (self.elements(this), arguments.from(0));
        match name {
            "push" | "unshift" | "splice" | "fill" | "add" => self.store(this, None, &all),
            "set" => {
                self.store(this, Some(MAP_KEYS), &arguments.at(0));
                self.store(this, None, &arguments.from(1));
            }
            "pop" | "shift" | "sort" | "reverse" | "copyWithin" => self.store(this, None, &Referents::new()),
            _ => {}
        }
        let shown = match name {
            "sort" | "toSorted" => [items.clone(), items.clone(), Referents::new(), Referents::new()],
            "reduce" | "reduceRight" => {
                let start = if arguments.positional.len() > 1 { arguments.at(1) } else { &items | &arguments.anywhere };
                self.add(Cell::Result(site), &start);
                [self.get(Cell::Result(site)), items.clone(), Referents::new(), this.clone()]
            }
            // A set shows each item twice, and a map its key too.
            _ => {
                let is_list = this.iter().all(|thing| matches!(thing, Referent::Part(_)));
                [items.clone(), if is_list { Referents::new() } else { items.clone() }, this.clone(), Referents::new()]
            }
        };
        let returned = match name {
            "map" | "flatMap" | "forEach" | "filter" | "find" | "findLast" | "findIndex" | "findLastIndex" | "some"
            | "every" | "sort" | "toSorted" | "reduce" | "reduceRight" => {
                // The second argument of the others becomes the callback's `this`.
                if !name.starts_with("reduce") {
                    self.escape(&arguments.at(1));
                }
                self.apply(&arguments.at(0), &Arguments::of(shown), site)
            }
            _ => Referents::new(),
        };
        match name {
            "find" | "findLast" | "at" | "pop" | "shift" => items,
            "get" => self.member(this, Some("get")),
            "sort" | "reverse" | "fill" | "copyWithin" | "add" | "set" | "valueOf" => this.clone(),
            "map" => self.fresh(site, &returned),
            "reduce" | "reduceRight" => {
                self.add(Cell::Result(site), &returned);
                self.get(Cell::Result(site))
            }
            "filter" | "slice" | "splice" | "toSorted" | "toReversed" | "values" | "keys" | "take" | "drop"
            | "toArray" | "next" => self.fresh(site, &items),
            "entries" => self.nested(site, &items),
            "concat"
            | "with"
            | "toSpliced"
            | "union"
            | "intersection"
            | "difference"
            | "symmetricDifference"
            | "flat"
            | "flatMap" => {
                let mut mixed =
                    if name == "flatMap" { returned } else { &(&items | &all) | &self.get(Cell::Contents(site)) };
                mixed.extend(self.elements(&mixed));
                self.fresh(site, &mixed)
            }
            // The rest give primitives, or new lists of them.
            _ => [Referent::Data(site)].into(),
        }
    }
}
