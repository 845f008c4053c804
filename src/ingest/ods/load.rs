//! Appending one table or file to ODS: one thread parses while others store.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::{iter, panic, thread};

use anyhow::{Context, Result};
use duckdb::{Connection, params};
use itertools::Itertools;

use super::ledger::Load;
use super::rejects::REJECTS;
use super::{Run, table};
use crate::source::{Batch, BatchBuilder, Input, Reading, Take, Tally};
use crate::warehouse::insert;
use crate::warehouse::sql::{INTERNAL, identifier, ods_table};

const BATCHES_IN_FLIGHT: usize = 4;

pub struct Job<'a> {
    pub input: &'a Input<'a>,
    /// What messages call the table or file.
    pub shown: String,
    pub reading: Reading,
    /// What the path adds to each row. It is part of the identity of a row without a key.
    pub lineage: String,
}

impl Job<'_> {
    /// Appends what `read` hands over, with a thread for each connection. If reading fails, nothing is appended.
    pub fn append(
        &self,
        connections: &mut [Connection],
        run: &Run,
        load: &Load,
        read: impl FnOnce(&mut Take) -> Result<()>,
    ) -> Result<Tally> {
        let builder = BatchBuilder::new(self.input, load.id, &self.reading, run.zone, &self.lineage);
        let (sender, receiver) = mpsc::sync_channel(BATCHES_IN_FLIGHT);
        let is_whole = &AtomicBool::new(false);
        let (parsed, stored) = thread::scope(|scope| {
            let receiver = Arc::new(Mutex::new(receiver));
            let mut storing = Vec::new();
            for db in connections {
                let receiver = Arc::clone(&receiver);
                let batches = iter::from_fn(move || receiver.lock().ok()?.recv().ok());
                storing.push(scope.spawn(move || -> Result<()> {
                    // Within a transaction, DuckDB writes full row groups straight to the file and not to its log.
                    db.execute_batch("BEGIN")?;
                    self.store(db, &run.subject.name, load, batches)?;
                    Ok(db.execute_batch(if is_whole.load(Ordering::SeqCst) { "COMMIT" } else { "ROLLBACK" })?)
                }));
            }
            drop(receiver);
            let parsed = builder.run(read, |batch| Ok(sender.send(batch)?));
            is_whole.store(parsed.is_ok(), Ordering::SeqCst);
            drop(sender);
            (
                parsed,
                storing.into_iter().try_for_each(|it| it.join().unwrap_or_else(|cause| panic::resume_unwind(cause))),
            )
        });
        // A failure to store stops the parser too, and is the cause.
        stored.with_context(|| {
            format!("cannot store the rows of {}. Check the free space beside --db, and --memory-limit", self.shown)
        })?;
        parsed.with_context(|| format!("cannot read {}", self.shown))
    }

    fn store(&self, db: &Connection, subject: &str, load: &Load, batches: impl Iterator<Item = Batch>) -> Result<()> {
        let columns = table::columns(self.input.source).iter().map(|(name, _)| identifier(name)).join(", ");
        let mut rejects = db.appender_to_db(REJECTS, INTERNAL)?;
        let rows = batches.map(|batch| {
            for problem in batch.problems {
                let outcome = if problem.rejects_row { "rejected" } else { "nulled" };
                let (line, key, reason) = (problem.line, problem.key, problem.reason);
                rejects.append_row(params![load.id, subject, load.source, load.origin, line, key, outcome, reason])?;
            }
            Ok(batch.rows.columns().to_vec())
        });
        insert(db, &format!("{} ({columns})", ods_table(subject, &load.source)), rows)?;
        Ok(rejects.flush()?)
    }
}
