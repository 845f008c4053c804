use anyhow::Result;
use bytesize::ByteSize;

use super::query::Question;
use crate::export::{self, Options, Request};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    /// A wide table, a detail table, a view, `rejects`, or a report as SUBJECT/REPORT
    table: String,
    /// A .csv or .parquet file, or mysql://USER@HOST:PORT/DATABASE/TABLE
    destination: String,
    /// Write to a MySQL table that this export did not create
    #[arg(long)]
    force: bool,
    /// Say what would change in a MySQL table, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// What DuckDB may use for a table before it spills to disk [default: 1GiB]
    #[arg(long, value_name = "SIZE")]
    memory_limit: Option<ByteSize>,
    #[command(flatten, next_help_heading = "For a report")]
    question: Question,
}

pub fn run(args: Args, settings: Settings) -> Result<()> {
    let Args { table, destination, force, dry_run, memory_limit, question } = args;
    let mysql_password = settings.ingest.mysql_password;
    let options = Options { force, dry_run, mysql_password, parameters: question.pairs()? };
    let memory_limit = memory_limit.unwrap_or(settings.ingest.memory_limit);
    let request = Request { warehouse: settings.db, table, destination, memory_limit, options };
    super::print(format!("{}\n", export::run(&request)?))
}
