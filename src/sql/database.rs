//! One statement's own connection to DuckDB, with its temporary tables.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use duckdb::arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray, StructArray};
use duckdb::arrow::datatypes::SchemaRef;
use duckdb::{Connection, InterruptHandle, Statement};
use itertools::Itertools;
use tokio::sync::oneshot;

use super::error::{Result, State};
use super::guard;
use crate::serve::Queue;
use crate::warehouse::sql::identifier;

/// How far DuckDB computes beyond the rows that were read.
pub const READ_AHEAD_BYTES: usize = 1 << 20;
/// DuckDB forgets an interrupt that comes between two of its queries.
const INTERRUPT_EVERY: Duration = Duration::from_millis(10);

pub struct Rows {
    pub schema: SchemaRef,
    pub batches: Vec<StructArray>,
}

#[derive(Clone)]
pub struct Database {
    db: Arc<Mutex<Connection>>,
    pub interrupt: Arc<InterruptHandle>,
}

impl Database {
    pub fn new(db: Connection) -> Database {
        Database { interrupt: db.interrupt_handle(), db: Arc::new(Mutex::new(db)) }
    }

    pub fn lock(&self) -> MutexGuard<'_, Connection> {
        self.db.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` in its turn. Dropping the future stops DuckDB, which is how cancelling and time limits act.
    pub async fn run<T: Send + 'static>(
        &self,
        queue: &Queue,
        work: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ((_wanted, working), database) = (interrupt_when_unwanted(self.interrupt.clone()), self.clone());
        let work = move |_| {
            let _working = working;
            Ok(work(&database.lock()))
        };
        queue.run(work).await?
    }
}

/// Once the first sender is dropped, DuckDB is interrupted until the second is too.
pub fn interrupt_when_unwanted(interrupt: Arc<InterruptHandle>) -> (oneshot::Sender<()>, oneshot::Sender<()>) {
    let ((wanted, unwanted), (working, mut ended)) = (oneshot::channel(), oneshot::channel());
    tokio::spawn(async move {
        let _ = unwanted.await;
        while ended.try_recv() == Err(oneshot::error::TryRecvError::Empty) {
            interrupt.interrupt();
            tokio::time::sleep(INTERRUPT_EVERY).await;
        }
    });
    (wanted, working)
}

/// A statement whose `step` gives the rows of `sql`.
pub fn start<'a>(db: &'a Connection, sql: &str) -> Result<Statement<'a>> {
    guard::check(db, sql)?;
    db.execute_batch(&format!("SET streaming_buffer_size = '{READ_AHEAD_BYTES}B'"))?;
    let mut statement = db.prepare(sql)?;
    // The iterator that this returns panics on an error; `step` reports it.
    drop(statement.stream_arrow([])?);
    Ok(statement)
}

/// Fails where DuckDB would refuse to start `sql`.
pub fn check(db: &Connection, sql: &str) -> Result<()> {
    guard::check(db, sql)?;
    Ok(db.prepare(&format!("DESCRIBE {sql}"))?.execute([]).map(drop)?)
}

pub fn keep(db: &Connection, table: &str, sql: &str) -> Result<()> {
    guard::check(db, sql)?;
    Ok(db.execute_batch(&format!("CREATE TEMP TABLE {table} AS {sql}"))?)
}

/// `sql` comes from this program, and may read what the guard would refuse.
pub fn view(db: &Connection, name: &str, sql: &str) -> Result<()> {
    Ok(db.execute_batch(&format!("CREATE TEMP VIEW {name} AS {sql}"))?)
}

/// The values of a query's one column, without NULL; `None` where it is not of text, or has more than `most`.
pub fn texts(db: &Connection, sql: &str, most: usize) -> Result<Option<Vec<String>>> {
    let (statement, mut texts) = (start(db, sql)?, Vec::new());
    while let Some(batch) = statement.step()? {
        let Some(column) = batch.column(0).as_string_opt::<i32>() else { return Ok(None) };
        texts.extend(column.iter().flatten().map(str::to_owned));
        if texts.len() > most {
            return Ok(None);
        }
    }
    Ok(Some(texts))
}

/// Makes a temporary table. DuckDB casts the values to the columns' types.
pub fn store(db: &Connection, table: &str, columns: &[(String, String)], values: Option<RecordBatch>) -> Result<()> {
    let declared = columns.iter().map(|(name, kind)| format!("{} {kind}", identifier(name))).join(", ");
    db.execute_batch(&format!("CREATE TEMP TABLE {table} ({declared})"))?;
    if let Some(values) = values {
        let mut appender = db.appender_to_catalog_and_db(table, "temp", "main")?;
        appender.append_record_batch(values)?;
        appender.flush()?;
    }
    Ok(())
}

impl Rows {
    /// One column of text.
    pub fn of_lines(name: &str, lines: impl IntoIterator<Item = String>) -> Result<Rows> {
        let lines: ArrayRef = Arc::new(StringArray::from_iter_values(lines));
        let batch = RecordBatch::try_from_iter([(name, lines)]).map_err(|error| State::Internal.because(error))?;
        Ok(Rows { schema: batch.schema(), batches: vec![batch.into()] })
    }
}
