//! Build it in this folder: `cargo build --release --target wasm32-unknown-unknown`.

use nexus_guest::{Context, Result};

#[derive(serde::Deserialize)]
struct Count {
    text: String,
}

fn count(context: &mut Context, Count { text }: Count) -> Result<usize> {
    let words = text.split_whitespace().count();
    let total: usize = context.get("total")?;
    context.set("total", &(total + words))?;
    Ok(words)
}

nexus_guest::handlers!(count);
