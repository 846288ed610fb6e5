//! JSON Pointers (RFC 6901).

use std::borrow::Cow;

/// The steps of a pointer, unescaped. `None` if it is not a pointer.
pub fn steps(pointer: &str) -> Option<impl Iterator<Item = Cow<'_, str>>> {
    let mut steps = pointer.split('/');
    let unescape = |step| {
        if str::contains(step, '~') { step.replace("~1", "/").replace("~0", "~").into() } else { Cow::from(step) }
    };
    (steps.next() == Some("")).then(|| steps.map(unescape))
}

/// The pointer to a member or an item of what `parent` points to.
pub fn join(parent: &str, step: &str) -> String {
    format!("{parent}/{}", step.replace('~', "~0").replace('/', "~1"))
}

/// A step as a list index: digits, with no sign and no leading zero.
pub fn index(step: &str) -> Option<usize> {
    matches!(step.as_bytes(), [b'0'] | [b'1'..=b'9', ..]).then(|| step.parse().ok())?
}
