//! The texts of settings, in which `${NAME}` is read from the environment.

/// What any program needs to run. None of it is secret, and another server gets no more unless it is configured.
pub const BASIC_VARIABLES: [&str; 22] = [
    "HOME",
    "LANG",
    "LC_ALL",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TERM",
    "TMPDIR",
    "TZ",
    "USER",
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
    "USERPROFILE",
];

/// A piece of a text with variables.
#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    /// Text as it stands. `$${` stands for `${`.
    Literal(&'a str),
    /// `${NAME}` or `${NAME:-default}`.
    Variable {
        /// Its name.
        name: &'a str,
        /// What stands for it if it is not set, or is empty.
        default: Option<&'a str>,
    },
}

/// The pieces of a text with variables.
pub fn pieces(template: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut rest) = (Vec::new(), template);
    while let Some((before, after)) = rest.split_once("${") {
        match (before.strip_suffix('$'), after.split_once('}')) {
            (None, Some((inside, after))) => {
                let (name, default) =
                    inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
                pieces.extend([Piece::Literal(before), Piece::Variable { name, default }]);
                rest = after;
            }
            (escaped, _) => {
                pieces.extend([Piece::Literal(escaped.unwrap_or(before)), Piece::Literal("${")]);
                rest = after;
            }
        }
    }
    pieces.push(Piece::Literal(rest));
    pieces
}

/// A text as the name of an environment variable.
pub fn variable_name(text: &str) -> String {
    text.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_").to_ascii_uppercase()
}

/// A text that stands as it is, so that its author cannot name one of the user's variables by writing `${NAME}`.
pub fn literal(text: &str) -> String {
    text.replace("${", "$${")
}
