//! `nexus build`.

use std::path::{Path, PathBuf};

use nexus_core::source;

use super::{Needs, Opened, open};
use crate::arguments::{Hosting, Target};
use crate::terminal::Failed;

pub async fn run(file: PathBuf, output: &Path, strict: bool) -> Result<(), Failed> {
    // The likely mistakes are the panel's own name, and that of its Rust guest.
    if output.is_file() && output.metadata()?.len() > 0 && !source::is_built(output) {
        return Err(
            format!("{} exists and is not a built panel; choose another name, or remove it", output.display()).into()
        );
    }
    let target = Target { file, hosting: Hosting { memory: true, strict, ..Hosting::default() } };
    let Opened { host, panel, .. } = open(&target, Needs::AnyState).await?;
    let bytes = host.build_panel(&panel).await?;
    nexus_files::replace(output, &bytes)?;
    tracing::info!("wrote {} ({} bytes)", output.display(), bytes.len());
    Ok(())
}
