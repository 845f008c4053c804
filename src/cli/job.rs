use std::io;

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::settings::{Job, Settings};
use crate::warehouse::history::{Outcome, Run};
use crate::{export, ingest};

#[derive(clap::Args)]
pub struct Args {
    /// The name of a `[jobs.NAME]` table of the settings
    name: String,
    /// End when standard input does, which is how a job ends with its server
    #[arg(long, hide = true)]
    end_with_input: bool,
}

pub fn run(Args { name, end_with_input }: Args, settings: &Settings) -> Result<()> {
    if end_with_input {
        std::thread::Builder::new().name("input".to_owned()).spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            // SAFETY: it ends the process at once. `exit` would run DuckDB's destructors while its threads still work.
            unsafe { libc::_exit(1) }
        })?;
    }
    let known = || format!("the settings have no [jobs.{name}]. Their jobs are: {}", settings.jobs.keys().join(", "));
    let job = settings.jobs.get(&name).with_context(known)?;
    let run = Run::start(&settings.db, &job.subject);
    let outcome = ingest_and_export(job, settings);
    run.end(outcome.as_ref().copied());
    outcome.map(drop)
}

fn ingest_and_export(job: &Job, settings: &Settings) -> Result<Outcome> {
    let mut outcome = Outcome::Unchanged;
    if !job.sources.is_empty() {
        let summary = ingest::run(&ingest::Request {
            warehouse: settings.db.clone(),
            subject: job.subject.clone(),
            schema: job.schema.clone(),
            built_in: false,
            sources: job.sources.clone(),
            timezone: settings.timezone,
            days: None,
            options: settings.ingest.clone(),
        })?;
        outcome = summary.outcome();
        super::print(super::harmless(&format!("{summary}\n")))?;
    }
    for export in &job.exports {
        let options = export::Options {
            force: export.force,
            dry_run: false,
            mysql_password: settings.ingest.mysql_password.clone(),
            parameters: url::form_urlencoded::parse(export.parameters.as_bytes()).into_owned().collect(),
        };
        let request = export::Request {
            warehouse: settings.db.clone(),
            table: export.table.clone(),
            destination: export.to.clone(),
            memory_limit: settings.ingest.memory_limit,
            options,
        };
        super::print(format!("{}\n", export::run(&request)?))?;
    }
    Ok(outcome)
}
