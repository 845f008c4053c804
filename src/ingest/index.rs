//! Leaves an index beside the warehouse for each cube that an ingest has built, so that no server has to.

use std::path::Path;

use anyhow::Result;
use duckdb::Connection;
use indicatif::ProgressBar;

use super::CubeSummary;
use crate::cube::{IndexedCube, StoredCube};
use crate::warehouse::sql::count;
use crate::warehouse::{catalog, index_file};

/// An index is built whole, and the work of an increment must follow the change. So where less than one day in this many
/// has changed, the index is left to whoever loads the cube next.
const DAYS_PER_CHANGED_DAY: u64 = 4;

pub fn update(db: &Connection, warehouse: &Path, built: &[CubeSummary], progress: &ProgressBar) -> Result<()> {
    let subjects = catalog::subjects(db)?;
    index_file::remove_unused(warehouse, |cube| subjects.iter().any(|stored| stored.subject.cubes.contains_key(cube)));
    for stored in &subjects {
        for summary in built.iter().filter(|summary| stored.subject.cubes.contains_key(&summary.name)) {
            let cube = StoredCube::new(db, &stored.subject, &summary.name, stored.timezone);
            if summary.rebuilt_days as u64 * DAYS_PER_CHANGED_DAY < count(db, &cube.layout.days_table())?.max(1) {
                continue;
            }
            progress.set_message(format!("Indexing {}", summary.name));
            if let Err(error) = IndexedCube::new(cube, warehouse)?.build()? {
                tracing::warn!(
                    "cannot write the index of {} ({error}). A server builds it when it starts",
                    summary.name
                );
            }
        }
    }
    Ok(())
}
