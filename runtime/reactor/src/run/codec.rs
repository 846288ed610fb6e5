//! Values in the sandbox's wire format. Whatever the guest sends is checked and bounded before it is used.

use nexus_sandbox::wire::{self, Reader};

use crate::value::{ListBuilder, Object};
use crate::{Value, pointer};

/// More than a guest has the memory to hold.
const MAX_HANDLES: usize = 16 << 20;

/// The lists and objects that the guest may refer to, because they were sent to it.
pub struct Handles {
    kept: Vec<Value>,
    capacity: usize,
}

impl Default for Handles {
    fn default() -> Self {
        Self { kept: Vec::new(), capacity: MAX_HANDLES }
    }
}

impl Handles {
    /// For a guest that is sent every value whole.
    pub fn none() -> Self {
        Self { kept: Vec::new(), capacity: 0 }
    }

    pub fn list(&self, handle: usize) -> Option<&crate::List> {
        if let Value::List(list) = self.kept.get(handle)? { Some(list) } else { None }
    }

    pub fn long_object(&self, handle: usize) -> Option<&Object> {
        if let Value::Object(object) = self.kept.get(handle)? {
            Some(object).filter(|object| object.is_long())
        } else {
            None
        }
    }
}

/// A message to the guest.
pub struct Message(pub Vec<u8>);

impl Default for Message {
    fn default() -> Self {
        Self(Vec::with_capacity(64))
    }
}

impl Message {
    pub fn tag(mut self, tag: u8) -> Self {
        self.0.push(tag);
        self
    }

    pub fn text(mut self, text: &str) -> Self {
        wire::put_bytes(&mut self.0, wire::TEXT, text.as_bytes());
        self
    }

    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        wire::put_bytes(&mut self.0, wire::BYTES, bytes);
        self
    }

    /// A value that the guest gets whole.
    pub fn value(mut self, value: &Value) -> Self {
        self.write(value, &mut None);
        self
    }

    /// A value that the guest can give back in parts, and whose long lists and objects it fetches as it needs them.
    pub fn shared(mut self, value: &Value, handles: &mut Handles) -> Self {
        self.write(value, &mut Some(handles));
        self
    }

    /// All of an object that was sent as a long one.
    pub fn members(mut self, handle: usize, object: &Object, handles: &mut Handles) -> Self {
        wire::put(&mut self.0, wire::KEPT, &[handle]);
        self.write_members(object, &mut Some(handles));
        self
    }

    fn write_members(&mut self, object: &Object, handles: &mut Option<&mut Handles>) {
        self.0.push(wire::OBJECT);
        object.iter().for_each(|(key, member)| {
            wire::put_bytes(&mut self.0, wire::TEXT, key.as_bytes());
            self.write(member, handles);
        });
        self.0.push(wire::END);
    }

    fn write(&mut self, value: &Value, handles: &mut Option<&mut Handles>) {
        if let (Value::List(_) | Value::Object(_), Some(Handles { kept, capacity })) = (value, handles.as_deref_mut())
            && kept.len() < *capacity
        {
            kept.push(value.clone());
            match value {
                Value::List(list) if list.len() > wire::PAGE => {
                    return wire::put(&mut self.0, wire::LONG_LIST, &[kept.len() - 1, list.len()]);
                }
                Value::Object(object) if object.is_long() => {
                    return wire::put(&mut self.0, wire::LONG_OBJECT, &[kept.len() - 1, object.len()]);
                }
                _ => wire::put(&mut self.0, wire::KEPT, &[kept.len() - 1]),
            }
        }
        match value {
            Value::Null => self.0.push(wire::NULL),
            Value::Bool(boolean) => self.0.push(if *boolean { wire::TRUE } else { wire::FALSE }),
            Value::Number(number) => wire::put_number(&mut self.0, *number),
            Value::Text(text) => wire::put_bytes(&mut self.0, wire::TEXT, text.as_bytes()),
            Value::List(list) => {
                self.0.push(wire::LIST);
                list.iter().for_each(|item| self.write(item, handles));
                self.0.push(wire::END);
            }
            Value::Object(object) => self.write_members(object, handles),
        }
    }
}

/// Why the guest's value was not accepted.
pub enum DecodeError {
    NotJson {
        what: String,
        pointer: String,
    },
    TooDeep,
    TooLarge,
    /// No honest engine sends this.
    Malformed,
}

impl DecodeError {
    fn inside(mut self, step: &str) -> Self {
        if let Self::NotJson { pointer, .. } = &mut self {
            *pointer = pointer::join("", &crate::shorten(step, 60)) + pointer;
        }
        self
    }
}

/// A request from the guest, read from left to right.
pub struct Request<'a>(Reader<'a>);

impl<'a> Request<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Reader(bytes))
    }

    pub fn text(&mut self) -> Option<&'a str> {
        self.0.skip(wire::TEXT).then(|| str::from_utf8(self.0.bytes()?).ok())?
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        self.0.skip(wire::BYTES).then(|| self.0.bytes())?
    }

    pub fn number(&mut self) -> Option<f64> {
        self.0.skip(wire::NUMBER).then(|| self.0.number())?
    }

    pub fn index(&mut self) -> Option<usize> {
        self.number().map(|number| number as usize)
    }

    pub fn flag(&mut self) -> bool {
        self.0.tag() == Some(wire::TRUE)
    }

    /// Whether the next value is one that the host has already, and so costs no memory.
    pub fn is_handle(&self) -> bool {
        self.0.0.first() == Some(&wire::SAME)
    }

    /// Gives `None` for `undefined`.
    pub fn value(
        &mut self,
        handles: &Handles,
        max_bytes: usize,
        max_depth: usize,
    ) -> Result<Option<Value>, DecodeError> {
        Decoder { reader: &mut self.0, handles, bytes_left: max_bytes }.value(max_depth)
    }
}

struct Decoder<'r, 'a> {
    reader: &'r mut Reader<'a>,
    handles: &'r Handles,
    bytes_left: usize,
}

impl<'a> Decoder<'_, 'a> {
    fn spend(&mut self, bytes: usize) -> Result<(), DecodeError> {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or(DecodeError::TooLarge)?;
        Ok(())
    }

    fn text(&mut self) -> Result<&'a str, DecodeError> {
        let bytes = self.reader.bytes().ok_or(DecodeError::Malformed)?;
        if bytes.len() > self.bytes_left {
            Err(DecodeError::TooLarge)
        } else {
            str::from_utf8(bytes).map_err(|_| DecodeError::Malformed)
        }
    }

    fn operand(&mut self) -> Result<usize, DecodeError> {
        self.reader.operand().ok_or(DecodeError::Malformed)
    }

    fn value(&mut self, depth_left: usize) -> Result<Option<Value>, DecodeError> {
        let not_json =
            |what: &str| Err(DecodeError::NotJson { what: crate::shorten(what, 40), pointer: String::new() });
        let value = match self.reader.tag().ok_or(DecodeError::Malformed)? {
            wire::UNDEFINED => return Ok(None),
            wire::NULL => Value::Null,
            tag @ (wire::FALSE | wire::TRUE) => Value::Bool(tag == wire::TRUE),
            wire::NUMBER => match self.reader.number().ok_or(DecodeError::Malformed)? {
                number if number.is_nan() => return not_json("NaN"),
                number if number.is_infinite() => return not_json("an infinity"),
                // Adding zero turns -0 into 0, as JSON does.
                number => Value::Number(number + 0.0),
            },
            wire::TEXT => self.text()?.into(),
            wire::SAME => self.handles.kept.get(self.operand()?).ok_or(DecodeError::Malformed)?.clone(),
            wire::LIST => return self.list(depth_left.checked_sub(1).ok_or(DecodeError::TooDeep)?).map(Some),
            wire::OBJECT => return self.object(depth_left.checked_sub(1).ok_or(DecodeError::TooDeep)?).map(Some),
            wire::CHANGED => self.changed_object(depth_left.checked_sub(1).ok_or(DecodeError::TooDeep)?)?,
            wire::BYTES => return not_json("an ArrayBuffer"),
            wire::NOT_JSON => return not_json(self.text()?),
            wire::TOO_DEEP => return Err(DecodeError::TooDeep),
            _ => return Err(DecodeError::Malformed),
        };
        self.spend(value.size())?;
        if value.depth() > depth_left { Err(DecodeError::TooDeep) } else { Ok(Some(value)) }
    }

    fn list(&mut self, depth_left: usize) -> Result<Value, DecodeError> {
        let mut list = ListBuilder::default();
        self.spend(1)?;
        while !self.reader.skip(wire::END) {
            if self.reader.skip(wire::RANGE) {
                let (handle, start, count) = (self.operand()?, self.operand()?, self.operand()?);
                let source = self
                    .handles
                    .list(handle)
                    .filter(|source| start + count <= source.len())
                    .ok_or(DecodeError::Malformed)?;
                self.spend(list.share(source, start..start + count))?;
            } else {
                let item = self.value(depth_left).map_err(|refusal| refusal.inside(&list.len().to_string()))?;
                self.spend(if item.is_some() { 1 } else { Value::Null.size() + 1 })?;
                list.push(item.unwrap_or_default());
            }
        }
        Some(Value::List(list.finish())).filter(|list| list.depth() - 1 <= depth_left).ok_or(DecodeError::TooDeep)
    }

    /// It spends nothing, since the caller spends the size of the whole.
    fn changed_object(&mut self, depth_left: usize) -> Result<Value, DecodeError> {
        let (handles, bytes_left, mut changes) = (self.handles, self.bytes_left, Vec::new());
        let object = handles.long_object(self.operand()?).ok_or(DecodeError::Malformed)?;
        while !self.reader.skip(wire::END) {
            self.reader.tag();
            let key = self.text()?;
            changes.push((key, self.value(depth_left).map_err(|refusal| refusal.inside(key))?));
            if changes.len() > 2 * wire::most_touched(object.len()) {
                return Err(DecodeError::Malformed);
            }
        }
        self.bytes_left = bytes_left;
        Ok(Value::Object(object.with_all(changes)))
    }

    fn object(&mut self, depth_left: usize) -> Result<Value, DecodeError> {
        let mut members = Vec::new();
        self.spend(1)?;
        while !self.reader.skip(wire::END) {
            self.reader.tag();
            let key = self.text()?;
            if let Some(member) = self.value(depth_left).map_err(|refusal| refusal.inside(key))? {
                self.spend(key.len() + 4)?;
                members.push((Object::key(key), member));
            }
        }
        Ok(Value::Object(Object::new(members)))
    }
}
