//! How values cross between the host and the JavaScript engine. Both sides compile this one file.
//!
//! A value is a tag and what the tag says follows; numbers and lengths are little-endian. A request from the guest
//! is a verb as text and then its arguments. A reply is one value.

/// No value.
pub const UNDEFINED: u8 = 0;
/// `null`.
pub const NULL: u8 = 1;
/// `false`.
pub const FALSE: u8 = 2;
/// `true`.
pub const TRUE: u8 = 3;
/// An `f64`.
pub const NUMBER: u8 = 4;
/// A `u32` length and UTF-8.
pub const TEXT: u8 = 5;
/// A `u32` length and bytes.
pub const BYTES: u8 = 6;
/// Values until [`END`].
pub const LIST: u8 = 7;
/// Pairs of a text and a value until [`END`].
pub const OBJECT: u8 = 8;
/// Ends a list or an object.
pub const END: u8 = 9;

/// To the guest: a `u32` handle and then a list or an object, which the host keeps under that handle.
pub const KEPT: u8 = 10;
/// To the guest: the `u32` handle and `u32` length of a list whose items the guest fetches as it needs them.
pub const LONG_LIST: u8 = 11;
/// To the guest: the call has failed. The guest's next request gives its stack trace, and gets no reply.
pub const STOP: u8 = 12;

/// From the guest: the `u32` handle of a value that it has not changed.
pub const SAME: u8 = 13;
/// From the guest, inside a list: a `u32` handle, start and count, for unchanged items of a long list.
pub const RANGE: u8 = 14;
/// From the guest: a text that names what stood here and is not JSON. It ends the request.
pub const NOT_JSON: u8 = 15;
/// From the guest: what stood here nests too deeply. It ends the request.
pub const TOO_DEEP: u8 = 16;

/// To the guest: the `u32` handle and `u32` length of an object whose members the guest fetches as it needs them.
pub const LONG_OBJECT: u8 = 17;
/// From the guest: the `u32` handle of such an object, and pairs until [`END`] that set its members in turn. [`UNDEFINED`] removes one.
pub const CHANGED: u8 = 18;

/// The items of a long list are fetched this many at a time, and no shorter list is sent as one.
pub const PAGE: usize = 64;

/// A guest that has used this many keys of a long object fetches all of it, which by then costs less.
pub fn most_touched(length: usize) -> usize {
    length / 8 + 32
}

/// Appends a tag and its `u32` operands.
pub fn put(message: &mut Vec<u8>, tag: u8, operands: &[usize]) {
    message.push(tag);
    for &operand in operands {
        message.extend_from_slice(&(operand as u32).to_le_bytes());
    }
}

/// Appends a number.
pub fn put_number(message: &mut Vec<u8>, number: f64) {
    message.push(NUMBER);
    message.extend_from_slice(&number.to_le_bytes());
}

/// Appends [`TEXT`] or [`BYTES`].
pub fn put_bytes(message: &mut Vec<u8>, tag: u8, bytes: &[u8]) {
    put(message, tag, &[bytes.len()]);
    message.extend_from_slice(bytes);
}

/// The unread part of a message. Each method gives `None` if the message ends too soon.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*taken)
    }

    /// Reads a tag.
    pub fn tag(&mut self) -> Option<u8> {
        self.take().map(|[tag]| tag)
    }

    /// Reads `tag` if it comes next.
    pub fn skip(&mut self, tag: u8) -> bool {
        self.0.first() == Some(&tag) && self.tag().is_some()
    }

    /// Reads a `u32`.
    pub fn operand(&mut self) -> Option<usize> {
        self.take().map(|bytes| u32::from_le_bytes(bytes) as usize)
    }

    /// Reads what follows [`NUMBER`].
    pub fn number(&mut self) -> Option<f64> {
        self.take().map(f64::from_le_bytes)
    }

    /// Reads what follows [`TEXT`] or [`BYTES`].
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.operand()?;
        self.0.split_off(..length)
    }
}
