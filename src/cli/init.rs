use std::path::PathBuf;

use anyhow::Result;

use super::ingest::Reading;
use crate::init::{self, Request};
use crate::model::Quoting;
use crate::secret;
use crate::settings::Settings;
use crate::source::Conventions;

#[derive(clap::Args)]
pub struct Args {
    /// A file (CSV, TSV, JSON Lines, Parquet or Excel), or mysql://USER@HOST:PORT/DATABASE/TABLE
    table: String,
    /// The subject's name [default: the table's]
    #[arg(long)]
    name: Option<String>,
    /// The folder to write [default: the subject's name]
    #[arg(long, value_name = "DIR")]
    schema: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    /// What a quote at the start of a field means, where the file does not settle it
    #[arg(long, value_name = "RULE")]
    quoting: Option<Quoting>,
    /// A workbook's sheet to read; give it once for each [default: the visible ones]
    #[arg(long = "sheet", value_name = "NAME")]
    sheets: Vec<String>,
}

pub fn run(Args { table, name, schema, reading, quoting, sheets }: Args, settings: Settings) -> Result<()> {
    schema.as_deref().map(secret::refuse_in_path).transpose()?;
    let options = reading.applied_to(settings.ingest);
    let (conventions, mysql_password) = (Conventions { quoting, ..options.conventions() }, options.mysql_password);
    let advice = init::run(&Request { table, name, folder: schema, conventions, sheets, mysql_password })?;
    super::print(super::harmless(&advice))
}
