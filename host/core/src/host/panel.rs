//! A loaded panel, for one caller.

use std::io::Read;

use nexus_nxml::{CapabilityKind, DbMethod, client_safe_name};
use nexus_reactor::{self as reactor, CallError, CallOptions, Caller, Changes, File, FileReader, Outcome, PIECE_BYTES};
use serde_json::{Map, Value as Json};

use crate::resource::{Address, Resource};
use crate::tool_names::Naming;
use crate::{Host, LoadError, ResourceInfo};

/// A handle on a loaded panel, for one caller. Clones share the panel.
///
/// Dropping the future of any method is safe: a call is either rolled back, or committed in full.
#[derive(Clone)]
pub struct Panel {
    host: Host,
    /// The one that was loaded, and the instance of it that this handle works on.
    root: reactor::Panel,
    inner: reactor::Panel,
    has_own_key: bool,
    caller: Caller,
}

/// A tool, as MCP lists it.
#[derive(Clone, Debug)]
pub struct ToolInfo {
    /// The name to call it by.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: Map<String, Json>,
    /// The JSON Schema of what it returns, if it declares one.
    pub output_schema: Option<Json>,
    /// Whether all that it may do is read state.
    pub read_only: bool,
    /// Whether it, or a job of it, may call an extension.
    pub open_world: bool,
    /// The attributes `coreResponsibility`, `outputContext` and `whenToUse`, where it has them.
    pub context: Vec<(&'static str, String)>,
}

/// The tools that callers would see of a program.
pub fn tools_of(program: &reactor::Program) -> Vec<ToolInfo> {
    let describe = |(index, tool): (usize, &nexus_nxml::Tool)| {
        let capabilities = program.capabilities(tool.handler);
        ToolInfo {
            name: client_safe_name(&tool.name),
            description: tool
                .description
                .clone()
                .unwrap_or_else(|| format!("Runs {} in {}.", tool.name, program.panel.meta.title)),
            input_schema: program.signatures[index].schema(),
            output_schema: tool.output_schema.as_ref().map(|schema| schema.value.clone()),
            read_only: capabilities.iter().all(|capability| capability.kind == CapabilityKind::Read),
            open_world: capabilities.has(CapabilityKind::Extension)
                || (capabilities.has(CapabilityKind::Job) && !program.panel.extensions.is_empty()),
            context: tool.context.clone(),
        }
    };
    program.public_tools().map(describe).collect()
}

impl Panel {
    pub(crate) fn new(host: &Host, inner: &reactor::Panel) -> Self {
        Self {
            host: host.clone(),
            root: inner.clone(),
            inner: inner.clone(),
            has_own_key: false,
            caller: Caller::new("app").operator(),
        }
    }

    /// The panel's id.
    pub fn id(&self) -> &str {
        self.inner.id()
    }

    /// The running panel behind this handle, with all of its operations.
    pub fn reactor(&self) -> &reactor::Panel {
        &self.inner
    }

    /// The same panel for another caller. The first handle's caller is named `app`, and sees every row.
    ///
    /// With `scope="caller"`, it works on the state under that caller's name, unless [`Panel::instance`] chose one.
    #[must_use]
    pub fn with_caller(&self, caller: Caller) -> Self {
        let is_own = !self.has_own_key && self.root.program().panel.is_per_caller;
        Self {
            inner: if is_own { self.root.instance(caller.name()) } else { self.inner.clone() },
            caller,
            ..self.clone()
        }
    }

    /// The same panel with a separate state, such as one tenant's. It is stored under this key, and leaves memory when
    /// no handle has used it for a while. The empty key is the state that the first handle has.
    #[must_use]
    pub fn instance(&self, key: &str) -> Self {
        Self {
            inner: if key.is_empty() { self.root.clone() } else { self.root.instance(key) },
            has_own_key: true,
            ..self.clone()
        }
    }

    /// Runs a tool as one transaction. `arguments` is an object, or `null` for none.
    ///
    /// On success the change is stored. On an error the state is untouched, and no follower has heard of the call.
    /// Calls that conflict run in the order in which they were first polled.
    pub async fn call(&self, tool: &str, arguments: Json) -> Result<Outcome, CallError> {
        self.call_with(tool, arguments, &CallOptions::default()).await
    }

    /// [`Panel::call`] as a dry run, with a version guard, or with a retry key.
    pub async fn call_with(&self, tool: &str, arguments: Json, options: &CallOptions) -> Result<Outcome, CallError> {
        self.inner.call(tool, &arguments, &self.caller, options).await
    }

    /// The state as one object, without private keys.
    pub async fn state(&self) -> Result<Json, CallError> {
        Ok(self.inner.state().await?.1.to_json())
    }

    /// Calls a method of a collection, as one transaction.
    pub async fn use_rows(&self, name: &str, method: DbMethod, first: &Json, second: &Json) -> Result<Json, CallError> {
        Ok(self.inner.use_rows(name, method, [first, second], &self.caller).await?.value.unwrap_or_default())
    }

    /// Follows the panel from now on, whichever process changes it.
    pub fn changes(&self) -> Changes {
        self.inner.changes()
    }

    /// The tools that this caller can see.
    pub fn tools(&self) -> Vec<ToolInfo> {
        self.tools_for(&self.caller)
    }

    /// Those that another can.
    pub fn tools_for(&self, caller: &Caller) -> Vec<ToolInfo> {
        let program = self.inner.program();
        let offered =
            program.public_tools().map(|(_, tool)| self.root.offers(&program, tool) && program.opens(tool, caller));
        tools_of(&program)
            .into_iter()
            .zip(offered)
            .filter_map(|(tool, is_offered)| is_offered.then_some(tool))
            .collect()
    }

    /// The resources that [`Panel::read`] gives.
    pub fn resources(&self) -> Vec<ResourceInfo> {
        let program = self.inner.program();
        Resource::all(&program).map(|resource| resource.info(&program.panel.meta)).collect()
    }

    /// Reads one of the panel's resources, such as `nexus://ID/computed`. The view is a string of Markdown.
    pub async fn read(&self, uri: &str) -> Result<Json, CallError> {
        let address = Address::parse(uri)?;
        if address.panel != self.id() {
            return Err(reactor::not_found("panel", &address.panel, [self.id()]));
        }
        Ok(address.resource.read(&self.inner, &self.caller, Naming::Own).await?.1.to_json())
    }

    /// The hosts that it has been granted, which its widgets and images may use too.
    pub fn granted_hosts(&self) -> Vec<nexus_net::HostPattern> {
        self.host.0.access.hosts(&self.inner.program()).into_iter().collect()
    }

    /// Stores a file, and gives the reference to pass as an argument. Without a type, it has the one that its name
    /// suggests. It goes after an hour unless a commit has mentioned it by then.
    pub async fn upload(&self, name: &str, r#type: &str, size: u64, content: impl Read) -> Result<File, CallError> {
        let (mut file, mut offset, mut content) = (File::new(name, r#type, size), 0, content.take(size));
        while offset < size || file.uri.is_empty() {
            let mut piece = Vec::new();
            let read = content.by_ref().take(PIECE_BYTES as u64).read_to_end(&mut piece);
            read.map_err(|error| CallError::InvalidArgument(format!("{name} cannot be read: {error}").into()))?;
            file = self.inner.upload(&file, offset, &piece, &self.caller).await?;
            offset += piece.len() as u64;
        }
        Ok(file)
    }

    /// Finds a stored file that this caller can see a reference to.
    pub async fn open_file(&self, uri: &str) -> Result<FileReader, CallError> {
        self.inner.open_file(uri, &self.caller, false).await
    }

    /// Gives the panel new NXML, and keeps its state. Calls under way finish on the old code. On an error the old
    /// code stays.
    pub async fn reload(&self, nxml: impl AsRef<[u8]>) -> Result<(), LoadError> {
        self.replace(self.host.check_text(nxml.as_ref(), self.id())?).await
    }

    pub(crate) async fn replace(&self, program: reactor::Program) -> Result<(), LoadError> {
        if program.id() != self.id() {
            return Err(LoadError::IdChanged { old: self.id().into(), new: program.id().into() });
        }
        let is_edited = program.hash != self.inner.program().hash;
        self.root.replace(program).await?;
        if is_edited {
            super::tool_switches::follow(&self.host, &self.root);
            self.host.0.list_changes.send_replace(());
        }
        Ok(())
    }
}

impl std::fmt::Debug for Panel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Panel").field("id", &self.id()).field("caller", &self.caller.name()).finish()
    }
}
