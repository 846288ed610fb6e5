//! The requests behind `$state`.

use nexus_nxml::CapabilityKind;
use nexus_sandbox::wire;

use super::codec::{Message, Request};
use super::{Reply, Run, malformed, nothing, required};
use crate::program::Name;
use crate::{CallError, Value, shorten};

impl Run<'_> {
    /// Gives a key's value in a list, which is empty if the guest has the key already. For a computed value, it
    /// gives the keys that must be saved first.
    pub(super) fn read(&mut self, request: &mut Request<'_>) -> Reply {
        let (program, frame, name) = (self.context.program, self.frame(request)?, required(request.text())?);
        let Some(declared) = program.name(name) else { return Ok(nothing()) };
        if matches!(declared, Name::Local(_)) && self.exchange.is_none() {
            return Ok(nothing());
        }
        self.demand(frame, CapabilityKind::Read, name)?;
        match declared {
            Name::Key(_) | Name::Local(_) if request.flag() => Ok(Message::default().tag(wire::LIST).tag(wire::END)),
            Name::Key(key) => {
                let value = self.draft.get(program, key);
                self.reads.insert(key, value.clone());
                Ok(Message::default().tag(wire::LIST).shared(value, &mut self.handles).tag(wire::END))
            }
            Name::Local(index) => {
                let value = &required(self.exchange.as_ref())?.locals[index];
                Ok(Message::default().tag(wire::LIST).shared(value, &mut self.handles).tag(wire::END))
            }
            Name::Computed(index) => {
                let keys = program.keys_behind(&program.panel.computed[index].value.capabilities);
                let names = keys
                    .into_iter()
                    .map(|key| &*program.keys[key].name)
                    .filter(|name| self.allows(0, CapabilityKind::Write, name));
                Ok(Message::default().value(&Value::from_iter([("dependsOn", names.map(Value::from).collect())])))
            }
        }
    }

    /// A handle exists only for what the guest was allowed to read, so this needs no token.
    pub(super) fn page(&mut self, request: &mut Request<'_>) -> Reply {
        let list = required(request.index().and_then(|handle| self.handles.list(handle)))?.clone();
        let start = required(request.index().and_then(|page| page.checked_mul(wire::PAGE)))?;
        let items = list.iter_from(start).take(wire::PAGE);
        Ok(items
            .fold(Message::default().tag(wire::LIST), |page, item| page.shared(item, &mut self.handles))
            .tag(wire::END))
    }

    /// One member of a long object, or without a key all of them. As for a page, that needs no token.
    pub(super) fn member(&mut self, request: &mut Request<'_>) -> Reply {
        let handle = required(request.index())?;
        let object = required(self.handles.long_object(handle))?.clone();
        Ok(match request.text().map(|key| object.get(key)) {
            Some(Some(member)) => Message::default().shared(member, &mut self.handles),
            Some(None) => nothing(),
            None => Message::default().members(handle, &object, &mut self.handles),
        })
    }

    /// Asks leave to assign a key. A text in reply is thrown.
    pub(super) fn write(&mut self, request: &mut Request<'_>) -> Reply {
        let (program, frame, name) = (self.context.program, self.frame(request)?, required(request.text())?);
        match program.name(name) {
            Some(Name::Key(key)) => {
                self.demand(frame, CapabilityKind::Write, name)?;
                // Even a write of the same value counts, for keeping its arguments out of history.
                let unchanged = self.draft.get(program, key).clone();
                self.draft.writes.insert(key, unchanged);
                self.finished.assigned.insert(key);
                Ok(nothing())
            }
            Some(Name::Computed(_)) => {
                Ok(Message::default().text(&format!("`{name}` is computed; change the state behind it")))
            }
            Some(Name::Local(_)) => Err(CallError::State(local_key(name).into())),
            None => {
                let hint = nexus_nxml::did_you_mean(name, program.keys.iter().map(|key| &*key.name));
                let hint = hint.unwrap_or_else(|| "declare it with <State> in <Data>".into());
                Err(CallError::State(format!("`{}` is not a state key; {hint}", shorten(name, 100)).into()))
            }
        }
    }

    pub(super) fn keys(&self, request: &mut Request<'_>) -> Reply {
        let frame = self.frame(request)?;
        let readable =
            self.context.program.keys.iter().filter(|key| self.allows(frame, CapabilityKind::Read, &key.name));
        Ok(Message::default().value(&readable.map(|key| Value::Text(key.name.clone())).collect()))
    }

    /// Takes a key's value in the middle of a call. It need not be JSON yet, and is then left as it was.
    pub(super) fn save(&mut self, request: &mut Request<'_>) -> Reply {
        let frame = self.frame(request)?;
        match self.take(frame, request) {
            Err(CallError::Serialization(_)) => Ok(nothing()),
            reply => reply,
        }
    }

    /// Takes a key's value at the end of a call.
    pub(super) fn commit(&mut self, request: &mut Request<'_>) -> Reply {
        self.take(0, request)
    }

    fn take(&mut self, frame: usize, request: &mut Request<'_>) -> Reply {
        let (program, name) = (self.context.program, required(request.text())?);
        let Some(Name::Key(key)) = program.name(name) else { return Err(malformed()) };
        // Comparing with a key that it may not read would let the guest test guesses.
        if !self.allows(0, CapabilityKind::Read, name) {
            self.demand(0, CapabilityKind::Write, name)?;
        }
        // A deleted key stays declared, and holds null.
        let value = self.state_value(request, name, program.keys[key].is_private)?.unwrap_or_default();
        // Writing a private value again must hide the call's arguments too, and in place it leaves no other trace.
        let may_hide_a_write =
            program.keys[key].is_private && value.depth() > 0 && self.allows(frame, CapabilityKind::Write, name);
        if may_hide_a_write || value != *self.draft.get(program, key) {
            self.demand(frame, CapabilityKind::Write, name)?;
            self.draft.writes.insert(key, value);
            let limits = &self.context.runtime.limits;
            // The exact check comes at the commit. This one only keeps a draft from growing with every key.
            if self.draft.writes.values().map(Value::size).sum::<usize>() / 2
                > limits.state_bytes.max(self.draft.base.size())
            {
                return Err(limits.too_much_state());
            }
        }
        Ok(nothing())
    }
}

fn local_key(name: &str) -> String {
    format!(
        "`{name}` is local, so only a `bind` can change it; name it in the control's `reset`, or remove local=\"true\""
    )
}
