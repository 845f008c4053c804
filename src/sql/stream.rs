//! A result that DuckDB computes a portion at a time, as the client asks for rows.
//!
//! DuckDB's statement cannot move between threads, so it stays on one. Between portions that thread sleeps, and holds no
//! turn in the queue.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use duckdb::arrow::array::{Array, StructArray};
use duckdb::arrow::datatypes::Schema;
use duckdb::{Connection, InterruptHandle, Statement};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot, watch};

use super::capacity::{Capacity, MOST_OPEN_SNAPSHOTS, Reservation, within};
use super::database::{self, Database, Rows};
use super::dialect::Output;
use super::error::{Error, Result, State};
use super::types::SqlType;
use crate::serve::Turn;

/// A portion ends with the batch that takes it past this.
const PORTION_BYTES: usize = 512 << 10;
/// What an unfinished result holds beside its portion: the rows that DuckDB computes ahead, and a thread.
const UNFINISHED_BYTES: usize = 2 * database::READ_AHEAD_BYTES;
/// DuckDB also holds a batch at each stage of its pipeline, outside its own limit. This many were measured.
const BATCHES_IN_DUCKDB: usize = 4;

pub struct Stream {
    pub outputs: Vec<Output>,
    /// What it took to get the first rows.
    pub spent: Duration,
    /// The number of the row that was last given, or one more than there are once the end was met.
    position: u64,
    is_past_end: bool,
    batches: VecDeque<StructArray>,
    /// `None` once `batches` has all that is left.
    source: Option<Source>,
    _memory: Option<Arc<Reservation>>,
}

struct Source {
    capacity: Arc<Capacity>,
    is_scan: bool,
    demands: mpsc::UnboundedSender<Demand>,
    interrupt: Arc<InterruptHandle>,
    snapshot: watch::Receiver<()>,
}

#[derive(Clone, Copy)]
enum Amount {
    Portion,
    /// All the rest, to go with the portion before.
    Rest {
        most_rows: usize,
    },
}

struct Demand {
    amount: Amount,
    /// Given back before the reply is sent.
    held: ((Turn, Option<OwnedSemaphorePermit>), oneshot::Sender<()>),
    reply: oneshot::Sender<Result<Portion>>,
}

struct Portion {
    rows: Rows,
    is_last: bool,
}

/// The thread's side of a stream.
struct Producer<'a> {
    db: &'a Connection,
    sql: &'a str,
    statement: Option<Statement<'a>>,
    memory: Arc<Reservation>,
    rows: usize,
    bytes: usize,
}

impl Stream {
    /// Runs `sql` as far as its first portion, which for most statements is all.
    pub async fn open(
        capacity: &Arc<Capacity>,
        database: Database,
        data_version: &str,
        sql: String,
        is_scan: bool,
    ) -> Result<Stream> {
        let (memory, snapshot) = (Arc::new(Reservation::new(capacity)), capacity.keep_open(data_version));
        let (demands, mut demanded) = mpsc::unbounded_channel();
        let (interrupt, mut kept, shared) = (database.interrupt.clone(), snapshot.clone(), memory.clone());
        tokio::task::spawn_blocking(move || {
            let db = database.lock();
            let mut producer = Producer { db: &db, sql: &sql, statement: None, memory: shared, rows: 0, bytes: 0 };
            while let Some(Demand { amount, held, reply }) = Handle::current().block_on(async {
                tokio::select! {
                    demand = demanded.recv() => demand,
                    _ = kept.changed() => None,
                }
            }) {
                let portion = producer.produce(amount);
                drop(held);
                let _ = reply.send(portion);
            }
            // DuckDB's other threads may still be computing ahead.
            database.interrupt.interrupt();
        });
        let source = Some(Source { capacity: capacity.clone(), is_scan, demands, interrupt, snapshot });
        let no_rows = Rows { schema: Schema::empty().into(), batches: Vec::new() };
        let mut stream = Stream { source, _memory: Some(memory), ..Stream::from(no_rows) };
        stream.pull(Amount::Portion, Duration::ZERO).await?;
        Ok(stream)
    }

    /// Computes all of the result before any is sent, so that a client never takes a part for all.
    pub async fn complete(&mut self, most_rows: usize) -> Result<()> {
        if self.batches.iter().map(Array::len).sum::<usize>() > most_rows {
            return Err(too_many(most_rows));
        }
        self.pull(Amount::Rest { most_rows }, self.spent).await
    }

    /// From 1 to `most` rows, or `None` at the end.
    pub async fn next(&mut self, most: u64) -> Result<Option<StructArray>> {
        if self.batches.is_empty() {
            self.pull(Amount::Portion, Duration::ZERO).await?;
        }
        let Some(batch) = self.batches.pop_front() else {
            self.position += u64::from(!self.is_past_end);
            self.is_past_end = true;
            return Ok(None);
        };
        let taken = batch.len().min(usize::try_from(most).unwrap_or(usize::MAX));
        if taken < batch.len() {
            self.batches.push_front(batch.slice(taken, batch.len() - taken));
        }
        self.position += taken as u64;
        Ok(Some(batch.slice(0, taken)))
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn is_on_row(&self) -> bool {
        self.position > 0 && !self.is_past_end
    }

    async fn pull(&mut self, amount: Amount, spent: Duration) -> Result<()> {
        let Some(source) = &self.source else { return Ok(()) };
        let limit = source.capacity.service.settings.query_timeout;
        let Portion { rows, is_last } = within(limit, spent, source.ask(amount)).await?;
        self.batches.extend(rows.batches);
        self.source.take_if(|_| is_last);
        Ok(())
    }
}

/// The columns count as text, until they are given their types.
impl From<Rows> for Stream {
    fn from(Rows { schema, batches }: Rows) -> Stream {
        let (spent, batches) = (Duration::ZERO, batches.into());
        let outputs = schema.fields().iter().map(|field| Output::new(field.name(), SqlType::Text)).collect();
        Stream { outputs, spent, position: 0, is_past_end: false, batches, source: None, _memory: None }
    }
}

impl Source {
    async fn ask(&self, amount: Amount) -> Result<Portion> {
        let turn = self.capacity.turn(self.is_scan).await?;
        let (_wanted, working) = database::interrupt_when_unwanted(self.interrupt.clone());
        let (reply, replied) = oneshot::channel();
        let _ = self.demands.send(Demand { amount, held: (turn, working), reply });
        replied.await.unwrap_or_else(|_| {
            Err(match self.snapshot.has_changed() {
                Ok(_) => State::Internal.because("the query failed. The server's log has the cause"),
                Err(_) => State::SnapshotTooOld.because(format!(
                    "the result was closed, since {MOST_OPEN_SNAPSHOTS} newer snapshots are being read. Run it again"
                )),
            })
        })
    }
}

impl Producer<'_> {
    fn produce(&mut self, amount: Amount) -> Result<Portion> {
        let statement = match &mut self.statement {
            Some(statement) => statement,
            none => none.insert(database::start(self.db, self.sql)?),
        };
        if matches!(amount, Amount::Portion) {
            (self.rows, self.bytes) = (0, 0);
        }
        let mut rows = Rows { schema: statement.schema(), batches: Vec::new() };
        while let Some(batch) = statement.step()? {
            let batch_bytes = batch.get_buffer_memory_size();
            self.rows += batch.len();
            self.bytes += batch_bytes;
            self.memory.grow_to(self.bytes)?;
            rows.batches.push(batch);
            match amount {
                Amount::Rest { most_rows } if self.rows > most_rows => return Err(too_many(most_rows)),
                Amount::Portion if self.bytes > PORTION_BYTES => {
                    // Twice the usual size, since the next portion may be a little larger.
                    let portion_bytes = self.bytes.max(2 * PORTION_BYTES);
                    self.memory
                        .grow_sparingly_to(portion_bytes + UNFINISHED_BYTES + BATCHES_IN_DUCKDB * batch_bytes)?;
                    return Ok(Portion { rows, is_last: false });
                }
                _ => {}
            }
        }
        Ok(Portion { rows, is_last: true })
    }
}

fn too_many(most_rows: usize) -> Error {
    State::TooLarge.because(format!(
        "a result holds at most {most_rows} rows. Narrow it, or read it with COPY, a cursor or a fetch size"
    ))
}
