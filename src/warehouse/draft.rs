//! Publishing. DuckDB allows one writer or many readers, so a writer works on a copy and renames it into place.

use std::path::Path;
use std::thread::{self, JoinHandle};
use std::time::Instant;
use std::{io, panic};

use anyhow::{Context, Result, ensure};
use duckdb::Connection;

use super::catalog::{self, Stamp};
use super::open::{config, limit_memory, open_read_only};
use super::workspace::{Workspace, sibling};
use super::{insert, migrate};

/// The newest storage format that DuckDB 1.x, and so Superset, can open.
const STORAGE_VERSION: &str = "v1.2.0";

/// The next snapshot of a warehouse. Dropping it leaves the published one as it was.
pub struct Draft {
    pub db: Connection,
    workspace: Workspace,
    syncing: Option<JoinHandle<io::Result<()>>>,
}

impl Draft {
    /// Takes the warehouse's lock and copies it. `memory_limit` is what DuckDB may use before it spills, in bytes.
    pub fn begin(path: &Path, memory_limit: u64) -> Result<Draft> {
        let workspace = Workspace::claim(path)?;
        let (path, file) = (&workspace.published, workspace.draft());
        let exists = path.exists();
        if exists {
            open_read_only(path)?;
            let started = Instant::now();
            workspace.copy(path, &file).with_context(|| format!("cannot copy {} to work on it", path.display()))?;
            tracing::debug!(seconds = started.elapsed().as_secs_f64(), "copied the warehouse");
        }
        let config = config()?.with("storage_compatibility_version", STORAGE_VERSION)?;
        // A draft that a crash has damaged is thrown away, so it is synced once, when it is published.
        let db = Connection::open_with_flags(&file, config.with("fsync_mode", "NONE")?)?;
        limit_memory(&db, memory_limit)?;
        // Fresh memory is slow to get. So DuckDB writes each row group out once it is full, and keeps a pool of blocks.
        let pool = memory_limit / 4;
        db.execute_batch(&format!("SET write_buffer_row_group_count = 1; SET block_allocator_memory = '{pool}B'"))?;
        insert::register(&db)?;
        if exists {
            migrate::to_current_format(&db)?;
        } else {
            catalog::create(&db)?;
        }
        Ok(Draft { db, workspace, syncing: None })
    }

    /// Starts writing what the draft has so far out to the disk, so that publishing need not wait for that.
    pub fn start_syncing(&mut self) -> io::Result<()> {
        let file = self.workspace.open_draft()?;
        self.syncing = Some(thread::spawn(move || file.sync_data()));
        Ok(())
    }

    /// A folder that goes when the draft does.
    pub fn scratch(&self) -> &Path {
        &self.workspace.scratch
    }

    /// Puts the draft in the warehouse's place, and keeps the snapshot before it for [`rollback`].
    pub fn publish(self) -> Result<Stamp> {
        let Draft { db, workspace, syncing } = self;
        let cannot_publish = || format!("cannot publish {}", workspace.published.display());
        let stamp = catalog::renew_stamp(&db)?;
        db.execute_batch("CHECKPOINT")?;
        db.close().map_err(|(_, error)| error)?;
        if let Some(syncing) = syncing {
            syncing.join().unwrap_or_else(|cause| panic::resume_unwind(cause)).with_context(cannot_publish)?;
        }
        workspace.install().with_context(cannot_publish)?;
        Ok(stamp)
    }
}

/// Swaps the warehouse with the snapshot before it, so that a second rollback undoes the first.
pub fn rollback(path: &Path) -> Result<Stamp> {
    let workspace = Workspace::claim(path)?;
    let previous = sibling(&workspace.published, "previous");
    ensure!(previous.exists(), "{} has no earlier snapshot to go back to", path.display());
    let stamp = catalog::stamp(&open_read_only(&previous)?)?;
    let restore = || workspace.link_or_copy(&previous, &workspace.draft()).and_then(|()| workspace.install());
    restore().with_context(|| format!("cannot roll back {}", path.display()))?;
    Ok(stamp)
}
