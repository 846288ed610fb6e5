//! Writes the texts of a server's settings, in which `${NAME}` is read from the environment.

/// A text as the name of an environment variable.
pub fn variable_name(text: &str) -> String {
    text.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_").to_ascii_uppercase()
}

/// A text that stands as it is, so that its author cannot name one of the user's variables by writing `${NAME}`.
pub fn literal(text: &str) -> String {
    text.replace("${", "$${")
}
