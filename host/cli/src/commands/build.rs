//! `nexus build`.

use std::path::{Path, PathBuf};

use nexus_core::source;

use super::{Needs, Opened, open};
use crate::arguments::{Hosting, Target};
use crate::terminal::{self, Failed};

pub async fn run(file: PathBuf, output: &Path, strict: bool) -> Result<(), Failed> {
    // The likely mistakes are the panel's own name, and that of its Rust guest.
    if output.is_file() && output.metadata()?.len() > 0 && !source::is_built(output) {
        return Err(
            format!("{} exists and is not a built panel; choose another name, or remove it", output.display()).into()
        );
    }
    let target = Target { file, hosting: Hosting { memory: true, strict, ..Hosting::default() } };
    let bytes = whole(&open(&target, Needs::AnyState).await?).await?;
    nexus_files::replace(output, &bytes)?;
    tracing::info!("wrote {} ({} bytes)", output.display(), bytes.len());
    Ok(())
}

/// The built panel. A widget that is served as a notice can still be mended, but one that is left out of this cannot.
pub(super) async fn whole(Opened { host, panel, warnings, .. }: &Opened) -> Result<Vec<u8>, Failed> {
    terminal::log_findings(warnings);
    let program = panel.reactor().program();
    if let Some(module) = program.widgets.unlinked.first() {
        return Err(format!(
            "the widget `{module}` cannot be linked, and would be left out; \
             do what its warning says, or remove its <CustomComponent>"
        )
        .into());
    }
    Ok(host.build_panel(panel).await?)
}
