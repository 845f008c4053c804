use std::fmt::Write;

use anyhow::Result;
use bytesize::ByteSize;
use itertools::Itertools;

use crate::cube::Layout;
use crate::ingest::{RejectCounts, reject_counts};
use crate::query::CoverageMeta;
use crate::settings::Settings;
use crate::warehouse::catalog::{self, StoredSubject};
use crate::warehouse::history::{LastRun, last_runs};
use crate::warehouse::sql::count;
use crate::warehouse::wide::count_rows;
use crate::warehouse::{format_version, open_read_only};

pub fn run(settings: &Settings) -> Result<()> {
    let (db, mut out) = (open_read_only(&settings.db)?, String::new());
    let (stamp, size) = (catalog::stamp(&db)?, ByteSize(settings.db.metadata()?.len()));
    writeln!(out, "Warehouse  {} ({size}, format {})", settings.db.display(), format_version(&db)?)?;
    writeln!(out, "Snapshot   {}, published {}", stamp.data_version, stamp.published_at.format("%F %T UTC"))?;
    let mut runs = last_runs(&settings.db);
    for StoredSubject { subject, timezone, ingested_at, coverage, precomputed, .. } in catalog::subjects(&db)? {
        writeln!(
            out,
            "\nSubject    {} ({timezone}), changed {}",
            subject.name,
            ingested_at.with_timezone(&timezone).format("%F %T")
        )?;
        if let Some(LastRun { started_at, outcome, error, .. }) = runs.remove(&subject.name) {
            let cause = error.map(|error| format!(": {error}")).unwrap_or_default();
            writeln!(out, "Last run   {}, {outcome}{cause}", started_at.with_timezone(&timezone).format("%F %T"))?;
        }
        let RejectCounts { rejected_rows, nulled_fields } = reject_counts(&db, &subject.name)?;
        if rejected_rows + nulled_fields > 0 {
            writeln!(
                out,
                "Problems   {rejected_rows} rows rejected, {nulled_fields} fields made null. List them with `tallycube export rejects FILE.csv`"
            )?;
        }
        for name in subject.cubes.keys() {
            let layout = Layout::new(&subject, name);
            let rows = match precomputed {
                Some(_) => format!("built on Spark, {} entries", count(&db, &layout.entries_table())?),
                None => format!("{} rows", count(&db, &layout.coded_table())?),
            };
            let coverage = coverage.get(name).cloned().unwrap_or_default();
            let Some(CoverageMeta { from, to, until, .. }) = CoverageMeta::new(&coverage, timezone) else {
                writeln!(out, "Cube       {name}: no rows")?;
                continue;
            };
            writeln!(out, "Cube       {name}: {rows}, {from} to {to}, loaded until {until}")?;
            for hole in coverage.holes() {
                let (from, to) = match hole.whole_days().filter(|&days| hole == days.into()) {
                    Some(days) => (days.start.date().to_string(), days.last().date().to_string()),
                    None => (hole.start.time().to_string(), hole.end.time().to_string()),
                };
                writeln!(out, "  Gap      {from} to {to}: no source covered it")?;
            }
        }
        for table in subject.tables.keys() {
            writeln!(out, "Table      {table}: {} rows", count_rows(&db, table)?)?;
        }
        writeln!(out, "Reports    {}", subject.reports.keys().join(", "))?;
    }
    super::print(super::harmless(&out))
}
