//! What is to be introspected. Working that out runs, fetches and reads nothing of the target's.

use std::io::Read;
use std::path::{Path, PathBuf};

use nexus_gateway::Settings;
use nexus_net::urls;
use serde::{Deserialize, Serialize};

use crate::PipelineError;
use crate::search::{self, Locator};
use crate::source::Source;

const MAX_BYTES: usize = 4096;

/// A URL, a command line, the name of a candidate, or the file of a spec or a panel.
///
/// Its serialised form is the store's own, and may change between releases.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Target {
    /// As it was given.
    pub text: String,
    /// The name that its server should get.
    pub name: Option<String>,
    /// The environment variable that holds its key.
    pub auth_env: Option<String>,
    place: Option<Place>,
    /// The package of a listing whose place is a remote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fallback: Option<Box<Settings>>,
    listed: Option<Listed>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    release: Option<Release>,
    is_own: bool,
}

/// One version of an entry in the MCP registry.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Release {
    /// The entry's name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The variable that the operator named for its key.
    pub auth_env: Option<String>,
}

/// Where a target is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// A command or a URL.
    Launch(Box<Settings>),
    /// The file of a spec or a panel.
    File(PathBuf),
    /// `OWNER/NAME` on GitHub.
    Repository(String),
}

/// What a search said of a target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    /// Where it was found.
    pub source: String,
    /// What it claims to do.
    pub description: String,
}

impl Target {
    /// A target without a name or a key.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            name: None,
            auth_env: None,
            place: None,
            fallback: None,
            listed: None,
            release: None,
            is_own: false,
        }
    }

    /// The URL that it stands for, if any. That is worked out for the target that a stage is given, and not before.
    pub fn url(&self) -> Option<&str> {
        self.launch()?.url.as_deref()
    }

    /// Gives it a place. The key goes where that names one variable, or else where most servers take it.
    fn at(self, mut place: Place) -> Self {
        if let (Place::Launch(launch), Some(variable)) = (&mut place, &self.auth_env) {
            let key = format!("${{{variable}}}");
            let wanted = Vec::from_iter(launch.variables().into_iter().map(|name| format!("${{{name}}}")));
            match &wanted[..] {
                [only] if self.listed.is_some() => {
                    let texts = launch
                        .env
                        .values_mut()
                        .chain(launch.headers.values_mut())
                        .chain(&mut launch.args)
                        .chain(&mut launch.url);
                    texts.for_each(|text| *text = text.replace(only, &key));
                }
                _ if launch.url.is_some() => {
                    drop(launch.headers.insert("Authorization".into(), format!("Bearer {key}")))
                }
                _ => drop(launch.env.insert(variable.clone(), key)),
            }
        }
        Self { place: Some(place), ..self }
    }

    /// The file that it stands for, if any. Like [`Target::url`], it is known only inside a stage.
    pub fn file(&self) -> Option<&Path> {
        if let Some(Place::File(path)) = &self.place { Some(path) } else { None }
    }
}

/// The part of a [`Target`] that is for the pipeline, and not for an app's stages.
pub trait Resolve: Sized {
    /// Tells apart the targets that were given differently.
    fn origin(&self) -> String;
    /// Whether the operator wrote out its place, and so named its variables.
    fn is_operators(&self) -> bool;
    /// Where it is, once it is resolved.
    fn place(&self) -> Option<&Place>;
    /// The same, in order to change it.
    fn place_mut(&mut self) -> Option<&mut Place>;
    /// What a search said of it, if it is a candidate.
    fn listed(&self) -> Option<&Listed>;
    /// The entry of the MCP registry that it comes from, if any.
    fn release(&self) -> Option<&Release>;
    /// The target that a later `server.json` of such an entry stands for.
    fn of_later_listing(earlier: &Release, listing: serde_json::Value) -> Result<Self, PipelineError>;
    /// The command or the URL that it stands for, if any.
    fn launch(&self) -> Option<&Settings>;
    /// Works out its place. Only the operator's own words are held against the working folder.
    fn resolved(self, home: &Path, is_operators: bool) -> Result<Self, PipelineError>;
    /// Gives it the place that a search has found.
    fn located(self, locator: Locator) -> Result<Self, PipelineError>;
    /// The same target at the package that its listing has beside a remote.
    fn fallback(&self) -> Option<Self>;
    /// A name for its server, unless its own description has a better one.
    fn likely_name(&self) -> String;
}

impl Resolve for Target {
    fn place(&self) -> Option<&Place> {
        self.place.as_ref()
    }

    fn place_mut(&mut self) -> Option<&mut Place> {
        self.place.as_mut()
    }

    fn listed(&self) -> Option<&Listed> {
        self.listed.as_ref()
    }

    fn release(&self) -> Option<&Release> {
        self.release.as_ref()
    }

    fn of_later_listing(earlier: &Release, listing: serde_json::Value) -> Result<Self, PipelineError> {
        let description = nexus_reactor::shorten(listing["description"].as_str().unwrap_or_default(), 500);
        let listed = Some(Listed { source: Source::McpRegistry.name(), description });
        Self { auth_env: earlier.auth_env.clone(), listed, ..Self::new(&earlier.name) }
            .located(Locator::Listing(listing))
    }

    fn origin(&self) -> String {
        nexus_reactor::sha256([self.text.as_bytes()])
    }

    fn is_operators(&self) -> bool {
        self.is_own
    }

    fn launch(&self) -> Option<&Settings> {
        if let Some(Place::Launch(launch)) = &self.place { Some(launch) } else { None }
    }

    fn resolved(mut self, home: &Path, is_operators: bool) -> Result<Self, PipelineError> {
        self.text = self.text.trim().into();
        let is_variable =
            |name: &String| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !self.auth_env.iter().all(is_variable) {
            return Err(PipelineError::Invalid(
                "--auth-env takes the name of a variable, such as WEATHER_KEY, and not its value".into(),
            ));
        }
        if self.text.is_empty() || self.text.len() > MAX_BYTES || self.text.contains('\0') {
            return Err(PipelineError::Invalid(format!(
                "the target must be a URL, a command line, a candidate's name or a file, of at most {MAX_BYTES} bytes"
            )));
        }
        let is_own_file = is_operators && Path::new(&self.text).is_file();
        let recalled = search::recall(home, &self.text).filter(|_| !is_own_file && urls::web_url(&self.text).is_none());
        let Some(candidate) = recalled else {
            let place = place_of(&self.text, is_operators)?;
            return Ok(Self { is_own: is_operators, ..self }.at(place));
        };
        (self.is_own, self.listed) =
            (false, Some(Listed { source: candidate.source, description: candidate.description }));
        match candidate.lead {
            Some(locator) => self.located(locator),
            None => Ok(self.at(place_of(&candidate.endpoint, true)?)),
        }
    }

    fn located(self, locator: Locator) -> Result<Self, PipelineError> {
        let unusable =
            |reason: String| PipelineError::Invalid(format!("`{}` cannot be introspected: {reason}", self.text));
        match locator {
            Locator::Launch(launch) => Ok(self.at(Place::Launch(launch))),
            Locator::Repository(name) => Ok(self.at(Place::Repository(name))),
            Locator::Unusable(reason) => Err(unusable(reason)),
            Locator::Listing(listing) => {
                let launches = search::launches(&listing, self.auth_env.as_deref())
                    .map_err(|reason| unusable(reason.to_string()))?;
                let is_of_registry =
                    self.listed.as_ref().is_some_and(|listed| listed.source == Source::McpRegistry.name());
                let named = listing["name"].as_str().zip(listing["version"].as_str()).filter(|_| is_of_registry);
                Ok(Self {
                    release: named.map(|(name, version)| Release {
                        name: name.into(),
                        version: nexus_reactor::shorten(version, 255),
                        auth_env: self.auth_env.clone(),
                    }),
                    place: Some(Place::Launch(launches.first.into())),
                    fallback: launches.fallback.map(Box::new),
                    ..self
                })
            }
        }
    }

    fn fallback(&self) -> Option<Self> {
        Some(Self { place: Some(Place::Launch(self.fallback.clone()?)), fallback: None, ..self.clone() })
    }

    fn likely_name(&self) -> String {
        let stem = |path: &str| Path::new(path).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        match (&self.place, self.url().and_then(urls::web_url)) {
            _ if self.listed.is_some() => search::short_name(&self.text).to_lowercase(),
            (_, Some(url)) => url.domain().and_then(|domain| domain.rsplit('.').nth(1)).unwrap_or("local").into(),
            (Some(Place::Launch(launch)), _) => {
                let subject = launch.args.iter().find(|word| !word.starts_with('-')).or(launch.command.as_ref());
                subject.and_then(|word| word.rsplit('/').next()?.split(['@', '=']).next()).map(stem).unwrap_or_default()
            }
            _ => stem(&self.text),
        }
    }
}

/// A spec may have been saved without an extension.
fn starts_as_spec(file: std::fs::File) -> bool {
    let mut start = Vec::new();
    let is_read = file.take(64).read_to_end(&mut start).is_ok();
    // What is left of a byte order mark, and of UTF-16, is the ASCII.
    start.retain(|byte| (1..0x80).contains(byte));
    is_read
        && ["{", "openapi:", "swagger:", "---"]
            .iter()
            .any(|opening| start.trim_ascii_start().starts_with(opening.as_bytes()))
}

fn place_of(text: &str, may_look: bool) -> Result<Place, PipelineError> {
    if urls::web_url(text).is_some() && !text.contains(char::is_whitespace) {
        return Ok(Place::Launch(Settings { url: Some(text.into()), ..Settings::default() }.into()));
    }
    let is_document = [".nxml", ".json", ".yaml", ".yml"].iter().any(|end| text.to_ascii_lowercase().ends_with(end));
    let is_data = || may_look && Path::new(text).is_file() && std::fs::File::open(text).is_ok_and(starts_as_spec);
    if is_data() || (is_document && (!text.contains(char::is_whitespace) || (may_look && Path::new(text).is_file()))) {
        return Ok(Place::File(std::path::absolute(text)?));
    }
    // A command that is given a document has a word that is a file or a URL, or else an option.
    let is_argument = |word: &str| word.starts_with('-') || word.contains(['/', '\\']) || Path::new(word).exists();
    if is_document && may_look && !text.split_whitespace().skip(1).any(is_argument) {
        return Err(PipelineError::Invalid(format!("there is no file `{text}`; check its name")));
    }
    let line = if cfg!(windows) { nexus_files::typos::with_escaped_backslashes(text) } else { text.to_owned() };
    let words = shlex::split(&line).filter(|words| words.first().is_some_and(|program| !program.is_empty()));
    let words = words.ok_or_else(|| {
        PipelineError::Invalid("the target cannot be read as a command line; close its quotes".into())
    })?;
    // The server will be started from elsewhere, so a relative path needs the folder that it was meant in.
    let has_relative = may_look && words.iter().any(|word| Path::new(word).is_relative() && Path::new(word).exists());
    let cwd = has_relative.then(std::env::current_dir).transpose()?.map(|folder| folder.display().to_string());
    let mut words = words.into_iter();
    Ok(Place::Launch(Settings { command: words.next(), args: words.collect(), cwd, ..Settings::default() }.into()))
}
