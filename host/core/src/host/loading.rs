//! Loads a panel: checks its source, its right to the stored state, and whether that state fits.

use std::path::Path;
use std::sync::Arc;

use nexus_reactor::{self as reactor, CallError, Program};

use super::Loaded;
use crate::authorship::Authorship;
use crate::ownership::{File, OwnershipRequest};
use crate::source::Dependencies;
use crate::{Findings, Host, LoadError, Panel, source};

/// How a file is loaded.
#[derive(Clone, Copy, Debug, Default)]
pub struct LoadOptions {
    /// Take the stored state over, even from another file that still exists.
    pub adopt: bool,
    /// Load it even if the stored state does not fit, so that the state can be exported or replaced.
    pub despite_state: bool,
}

impl Host {
    /// Loads a panel from its NXML, or from the bytes of a built panel. Without an `id` attribute, its id is `panel`.
    ///
    /// Loading the same text again gives the same panel. To edit one, use [`Panel::reload`].
    pub async fn load(&self, nxml: impl AsRef<[u8]>) -> Result<Panel, LoadError> {
        self.admit(self.check_text(nxml.as_ref(), "panel")?, None, LoadOptions::default()).await
    }

    /// Loads a panel from a file. A store on disk remembers the file, and refuses its state to a different panel.
    pub async fn load_file(&self, path: impl AsRef<Path>) -> Result<Panel, LoadError> {
        let path = path.as_ref();
        let program = valid(self.check_file(path, &mut Dependencies::default())?)?;
        self.admit(program, Some(path), LoadOptions::default()).await
    }

    /// A panel as one `.wasm` file. The same source always gives the same bytes.
    pub async fn build_panel(&self, panel: &Panel) -> Result<Vec<u8>, CallError> {
        crate::built_panel::build(&self.0.runtime, &panel.reactor().program()).await
    }

    /// Whether a panel that took this id would find stored state or grants.
    pub async fn is_id_used(&self, id: &str) -> Result<bool, CallError> {
        let instance = reactor::InstanceId { panel: id.into(), instance: "".into() };
        Ok(self.0.ownership.has_owner(id).await?
            || self.0.access.has_grants(id)
            || self.0.runtime.store.load(&instance, Arc::default()).await?.version > 0)
    }

    /// Fails as loading this approved source from this file would. It stores nothing, and serves nothing.
    pub async fn try_loading(&self, text: &str, file: &Path) -> Result<(), LoadError> {
        let program = valid(source::check(text.as_bytes(), file, self.0.strict, self.limits()))?;
        // Where homes share a store, each puts the source into its own file for that id.
        if !self.is_shared() {
            self.0.ownership.judge(&self.ownership_request(&program, file, false, true)).await?;
        }
        let (store, is_per_caller) = (&self.0.runtime.store, program.panel.is_per_caller);
        let panel = reactor::Panel::new(self.0.runtime.clone(), program);
        panel.verify().await?;
        if is_per_caller {
            for caller in store.instances(panel.id()).await.map_err(CallError::from)? {
                panel.instance(&caller).verify().await?;
            }
        }
        Ok(())
    }

    /// What the file imports is guarded even if it does not load: whoever could write that could make it load.
    pub(crate) fn check_file(
        &self,
        path: &Path,
        dependencies: &mut Dependencies,
    ) -> Result<(Option<Program>, Findings), LoadError> {
        dependencies.add(path.into());
        let checked =
            source::check_noting(&source::read(path, self.limits())?, path, self.0.strict, self.limits(), dependencies);
        dependencies
            .own_paths()
            .filter(|path| !path.is_dir())
            .for_each(|path| self.0.access.paths.guard_against_writes(path));
        Ok(checked)
    }

    pub(crate) fn check_text(&self, bytes: &[u8], name: &str) -> Result<Program, LoadError> {
        valid(source::check_text(bytes, name, self.0.strict, &self.0.runtime.limits))
    }

    pub(crate) async fn admit(
        &self,
        program: Program,
        file: Option<&Path>,
        load_options: LoadOptions,
    ) -> Result<Panel, LoadError> {
        let (id, hash) = (program.id().to_owned(), program.hash.clone());
        let existing = |loaded: &Loaded| match loaded.panel.program().hash == hash && loaded.file.as_deref() == file {
            true => Ok(Panel::new(self, &loaded.panel)),
            false => Err(LoadError::IdInUse { id: id.clone(), by: loaded.file.clone() }),
        };
        if let Some(loaded) = self.0.panels.read().get(&id) {
            return existing(loaded);
        }
        let panel = reactor::Panel::new(self.0.runtime.clone(), program);
        let verify = async { if load_options.despite_state { Ok(()) } else { panel.verify().await } };
        self.as_owner(&panel.program(), file, load_options.adopt, verify).await?;
        let admitted =
            existing(self.0.panels.write().entry(id.clone()).or_insert(Loaded { panel, file: file.map(Into::into) }));
        admitted.iter().for_each(|panel| super::tool_switches::follow(self, panel.reactor()));
        // Nobody has been given a list before the start is over.
        if !self.is_starting() {
            self.0.list_changes.send_replace(());
        }
        admitted
    }

    /// A host that keeps nothing may have started before its home had a store.
    async fn authorship(&self, hash: &str) -> Result<Option<Authorship>, reactor::StoreError> {
        #[cfg(feature = "sqlite")]
        if let Some(home) = self.0.unopened_home.as_ref().filter(|home| nexus_store::SqliteStore::exists(home)) {
            return nexus_store::Records(Arc::new(nexus_store::SqliteStore::open(home, &self.0.runtime.limits)?))
                .get(hash)
                .await;
        }
        self.0.records.get(hash).await
    }

    fn ownership_request<'a>(
        &'a self,
        program: &'a Program,
        file: &Path,
        adopts: bool,
        is_approved: bool,
    ) -> OwnershipRequest<'a> {
        let (id, limits) = (program.id(), &self.0.runtime.limits);
        OwnershipRequest {
            id,
            file: File::new(file, program),
            adopts,
            is_approved,
            has_grants: self.0.access.has_grants(id),
            limits,
        }
    }

    /// Runs `verify` if the file may use the state under its id, and then records whether it is trusted.
    pub(crate) async fn as_owner(
        &self,
        program: &Program,
        file: Option<&Path>,
        adopt: bool,
        verify: impl Future<Output = Result<(), CallError>>,
    ) -> Result<(), LoadError> {
        let authorship = self.authorship(&program.own_hash).await.map_err(CallError::from)?;
        let is_trusted = match file {
            Some(file) => {
                self.0
                    .ownership
                    .claim(&self.ownership_request(program, file, adopt, authorship.is_some()), verify)
                    .await?
            }
            None => verify.await.map(|()| true)?,
        };
        if let Some(Authorship { hosts, .. }) = authorship {
            self.0.access.confine(&program.hash, &hosts);
        }
        self.0.access.admit(program, file, is_trusted);
        Ok(())
    }
}

fn valid((program, findings): (Option<Program>, Findings)) -> Result<Program, LoadError> {
    program.ok_or(LoadError::Invalid(findings))
}
