//! Times a call from an embedding app, without MCP: `tests/run bench embedded`.

use std::time::Instant;

const CALLS: u32 = 50_000;

#[expect(clippy::print_stdout, reason = "the figure is its result")]
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let panel = nexus::Host::builder().page_tracking(true).build()?.load(include_str!("bench.nxml")).await?;
    panel.call("count", serde_json::Value::Null).await?;
    let start = Instant::now();
    for _ in 0..CALLS {
        panel.call("count", serde_json::Value::Null).await?;
    }
    println!("an embedded call, in memory: {:.1?}", start.elapsed() / CALLS);
    Ok(())
}
