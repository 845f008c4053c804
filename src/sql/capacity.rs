//! What all connections share: turns at the processor, the memory for results, and the snapshots that they keep open.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytesize::ByteSize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::error::{Result, State};
use crate::serve::{Service, Turn};

/// Each has a DuckDB of its own, with its own memory, and a file that stays on the disk.
pub const MOST_OPEN_SNAPSHOTS: usize = 3;

pub struct Capacity {
    pub service: Arc<Service>,
    /// Statements that read detail rows take at most half of the turns, which leaves the others to the engine.
    scans: Arc<Semaphore>,
    chores: Semaphore,
    result_bytes: usize,
    reserved_bytes: AtomicUsize,
    /// The data versions that open results read, oldest first.
    snapshots: Mutex<VecDeque<(String, watch::Sender<()>)>>,
}

/// One result's share of the memory. It only grows, so a result that is half sent keeps what it needs to go on.
pub struct Reservation {
    capacity: Arc<Capacity>,
    bytes: AtomicUsize,
}

impl Capacity {
    pub fn new(service: Arc<Service>) -> Capacity {
        let cores = rayon::current_num_threads();
        Capacity {
            scans: Arc::new(Semaphore::new(cores)),
            chores: Semaphore::new(2 * cores),
            result_bytes: usize::try_from(service.settings.sql.result_bytes()).unwrap_or(usize::MAX),
            reserved_bytes: AtomicUsize::new(0),
            snapshots: Mutex::default(),
            service,
        }
    }

    pub async fn turn(&self, is_scan: bool) -> Result<(Turn, Option<OwnedSemaphorePermit>)> {
        let scan = if is_scan { self.scans.clone().acquire_owned().await.ok() } else { None };
        Ok((self.service.sql_queue.turn().await?, scan))
    }

    /// For parsing and encoding, which are too slow for an async worker, and too quick to wait behind DuckDB.
    pub async fn chore<T>(&self, work: impl FnOnce() -> T) -> T {
        let _permit = self.chores.acquire().await;
        tokio::task::block_in_place(work)
    }

    /// Its sender is dropped once results are open on too many newer snapshots.
    pub fn keep_open(&self, data_version: &str) -> watch::Receiver<()> {
        let mut snapshots = self.snapshots.lock().unwrap_or_else(PoisonError::into_inner);
        snapshots.retain(|(_, readers)| !readers.is_closed());
        if let Some((_, readers)) = snapshots.iter().find(|(known, _)| known == data_version) {
            return readers.subscribe();
        }
        if snapshots.len() == MOST_OPEN_SNAPSHOTS {
            snapshots.pop_front();
        }
        let (readers, reader) = watch::channel(());
        snapshots.push_back((data_version.to_owned(), readers));
        reader
    }
}

impl Reservation {
    pub fn new(capacity: &Arc<Capacity>) -> Reservation {
        Reservation { capacity: capacity.clone(), bytes: AtomicUsize::new(0) }
    }

    pub fn grow_to(&self, bytes: usize) -> Result<()> {
        self.grow_within(bytes, self.capacity.result_bytes)
    }

    /// For a result that stays open. Those leave a part of the memory free, so that small results can always be sent.
    pub fn grow_sparingly_to(&self, bytes: usize) -> Result<()> {
        self.grow_within(bytes, self.capacity.result_bytes / 8 * 7)
    }

    fn grow_within(&self, bytes: usize, most: usize) -> Result<()> {
        let more = bytes.saturating_sub(self.bytes.load(Relaxed));
        let grown = |reserved: usize| Some(reserved + more).filter(|sum| more == 0 || *sum <= most);
        if self.capacity.reserved_bytes.try_update(Relaxed, Relaxed, grown).is_err() {
            return Err(State::OutOfMemory.because(format!(
                "open results need more than the {} that `sql.memory` leaves for them. Close some, read a large one \
                 with COPY or a cursor, or raise that",
                ByteSize(self.capacity.result_bytes as u64)
            )));
        }
        self.bytes.fetch_add(more, Relaxed);
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.capacity.reserved_bytes.fetch_sub(*self.bytes.get_mut(), Relaxed);
    }
}

/// Stops `work` once it has taken `limit`, of which `spent` is gone already.
pub async fn within<T>(limit: Duration, spent: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| State::Cancelled.because(format!("the statement ran past the time limit of {limit:?}. Narrow it"));
    tokio::time::timeout(limit.saturating_sub(spent), work).await.map_err(late)?
}
