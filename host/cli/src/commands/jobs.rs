//! `nexus jobs`.

use nexus_core::resource::first_jobs;
use nexus_reactor::{Value, shorten};

use super::{Needs, Opened, open, print_answer};
use crate::arguments::JobsCommand;
use crate::terminal::{self, Failed};

pub async fn run(command: JobsCommand) -> Result<(), Failed> {
    let (JobsCommand::List { target, .. } | JobsCommand::Retry { target, .. } | JobsCommand::Cancel { target, .. }) =
        &command;
    let Opened { panel, caller, .. } = open(target, Needs::StateThatFits).await?;
    match command {
        JobsCommand::List { format, .. } => match first_jobs(panel.reactor(), &caller, usize::MAX).await? {
            (_, jobs) if format.json => terminal::print_json(&jobs),
            (_, jobs) => {
                terminal::print_table(&Vec::from_iter(jobs.items().map(row)), "no job is waiting, running or failed")
            }
        },
        JobsCommand::Retry { id, .. } => print_answer(panel.reactor().retry_job(&id, &caller).await.into()),
        JobsCommand::Cancel { id, .. } => print_answer(panel.reactor().cancel_job(&id, &caller).await.into()),
    }
}

fn row(job: &Value) -> Vec<String> {
    let job = job.to_json();
    let text = |name: &str| job[name].as_str().unwrap_or_default().to_owned();
    let due = jiff::Timestamp::from_second(job["due"].as_i64().unwrap_or(0) / 1000).unwrap_or_default();
    let progress = match job["attempt"].as_u64() {
        Some(0) | None => text("cron"),
        Some(attempt) => format!("attempt {attempt}"),
    };
    vec![text("id"), text("tool"), text("status"), due.to_string(), progress, shorten(&text("error"), 200)]
}
