//! The variables in a client's texts, as our own settings write them. They stay variables: no secret is read here.

use nexus_net::variables::{Piece, literal, pieces, variable_name};

use crate::known_clients::Client;
use crate::server_entry::Origin;

/// Claude Code sends these to no remote server, whatever a plugin asks for.
const WITHHELD: [&str; 6] =
    ["ANTHROPIC_", "CLAUDE_CODE_OAUTH", "AWS_SECRET", "AWS_SESSION", "AWS_BEARER", "NEXUS_ADMIN"];

/// Where a text goes.
#[derive(Clone, Copy)]
pub enum Use<'a> {
    /// Into a command line, whose program is given these variables and may fill them in itself, as `mcp-remote` and `sh -c` do.
    Argument(&'a [String]),
    Local,
    Remote,
}

/// Gives `$X` its braces, unless it is one of these. `$1` is for a shell.
fn braced(text: &str, kept: &[String]) -> String {
    let brace = |(at, part): (usize, &str)| {
        let (name, rest) = part
            .split_at(part.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(part.len()));
        match at {
            0 => part.to_owned(),
            _ if name.is_empty()
                || name.starts_with(|first: char| first.is_ascii_digit())
                || kept.iter().any(|variable| variable == name) =>
            {
                format!("${part}")
            }
            _ => format!("${{{name}}}{rest}"),
        }
    };
    text.split('$').enumerate().map(brace).collect()
}

impl Origin<'_> {
    pub fn template(&self, text: &str, usage: Use<'_>, warn: &mut dyn FnMut(String)) -> String {
        let kept = if let Use::Argument(kept) = usage { kept } else { &[] };
        let text = match self.client {
            None => text.into(),
            Some(Client::ClaudeDesktop | Client::Codex | Client::Zed) => return literal(text),
            Some(Client::Gemini) => braced(text, kept),
            Some(Client::VsCode) if text == "~" || text.starts_with("~/") => text.replacen('~', "${userHome}", 1),
            Some(_) => text.into(),
        };
        let written = |name: &str, default: Option<&str>| {
            format!("${{{name}{}}}", default.map_or(String::new(), |default| format!(":-{default}")))
        };
        let is_withheld = |name: &str| {
            matches!(usage, Use::Remote)
                && self.client == Some(Client::ClaudeCode)
                && WITHHELD.iter().any(|start| name.starts_with(start))
        };
        let piece = |piece| match piece {
            Piece::Literal(text) => literal(text),
            Piece::Variable { name, default: None } if kept.iter().any(|variable| variable == name) => {
                literal(&written(name, None))
            }
            Piece::Variable { name, default } if self.client.is_none() => written(name, default),
            Piece::Variable { name, default } => match (self.value_of(name), name.strip_prefix("env:").unwrap_or(name))
            {
                (Some(value), _) => literal(&value),
                (_, variable) if is_withheld(variable) => String::new(),
                (_, variable) if !variable.contains([':', '.']) => written(variable, default),
                (_, other) => {
                    let name = variable_name(
                        other.strip_prefix("input:").or(other.strip_prefix("user_config.")).unwrap_or(other),
                    );
                    warn(format!("takes a value that its client asks for; here it comes from the variable {name}"));
                    written(&name, default)
                }
            },
        };
        pieces(&text).into_iter().map(piece).collect()
    }

    /// What the client itself would fill in.
    fn value_of(&self, name: &str) -> Option<String> {
        match name {
            "userHome" => Some(self.places.user.display().to_string()),
            "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" => Some(self.project().display().to_string()),
            "workspaceFolderBasename" => Some(self.project().file_name()?.to_string_lossy().into()),
            "pathSeparator" | "/" => Some(std::path::MAIN_SEPARATOR.into()),
            _ => self.known.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone()),
        }
    }
}
