//! What every scanning kernel shares: walking the chunks of one row order, and selecting rows in each.

mod input;
mod locator;
mod selector;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use self::locator::{Located, Locator};
pub use self::selector::Selector;
use super::mask::{CHUNK, Mask};
use super::matcher::Registers;
use super::order::RowOrder;
use super::vector::{self, vectorized};
use super::{Deadline, Engine, Field, GroupBy, Stopped};

/// Fewer chunks than this are not worth waking another thread for.
const CHUNKS_PER_PART: usize = 24;
/// The selected rows lie unevenly, so a thread that is done takes the next part.
const PARTS_PER_THREAD: usize = 24;
const SAMPLED_CHUNKS: usize = 12;

/// A question's rows, in one order.
pub struct Scan {
    order: Arc<RowOrder>,
    selector: Selector,
    /// The chunks that may hold some of them.
    chunks: Vec<u32>,
    deadline: Deadline,
}

/// One chunk's selected rows, of which there is at least one.
pub struct Batch {
    pub chunk: usize,
    pub selected: Mask,
    /// Each id's first selected row. In time order, all selected rows.
    pub firsts: Mask,
    /// The number of the id before the first of `firsts`. Numbers are above 1, and no two ids of a scan share one.
    pub id_before: u32,
    /// `false` among the rows without an id.
    pub has_ids: bool,
    pub registers: Registers,
}

/// What a walk leaves.
pub struct Walked<S> {
    /// One for each thread that met a selected row.
    pub states: Vec<S>,
    /// The number of ids with a selected row.
    pub ids: i64,
}

impl Scan {
    /// `order` is an id column, or `None` for time order. The rows must also have 1 in each of `conditions`.
    pub fn new(
        engine: &Engine,
        group_by: &GroupBy,
        conditions: &[Field],
        order: Option<usize>,
    ) -> Result<Scan, Stopped> {
        let selector = Selector::new(engine, group_by, conditions, order)?;
        let order = engine.order(order)?;
        Ok(Scan { chunks: order.chunks_with(selector.rows()), order, selector, deadline: group_by.deadline })
    }

    pub fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    /// About how many rows are selected, judging by a few chunks.
    pub fn estimate_rows(&self) -> f64 {
        let (mut registers, sampled) = (Registers::default(), self.chunks.len().min(SAMPLED_CHUNKS));
        let mut rows = 0;
        for sample in 0..sampled {
            let (chunk, mut selected) = (self.chunks[(2 * sample + 1) * self.chunks.len() / (2 * sampled)], Mask::ALL);
            selected.keep(&Mask::of_range(chunk as usize, &(0..self.order.len)));
            if self.selector.keep(chunk as usize, &mut selected, &mut registers) {
                rows += vectorized!(selected.count());
            }
        }
        (rows * self.chunks.len()) as f64 / sampled.max(1) as f64
    }

    /// Gives each thread a state of its own, which sees whole ids a chunk at a time.
    pub fn walk<S: Send>(
        &self,
        state: impl Fn() -> S + Sync,
        take: impl Fn(&mut S, &mut Batch) + Sync,
    ) -> Result<Walked<S>, Stopped> {
        let threads = rayon::current_num_threads().min(self.chunks.len() / CHUNKS_PER_PART).max(1);
        let (cuts, next) = (self.cuts(threads * PARTS_PER_THREAD), AtomicUsize::new(0));
        let work = || {
            let (mut own, mut ids, mut batch) = (None, 0, Batch::new());
            while let Some(&[start, end, ..]) = cuts.get(next.fetch_add(1, Ordering::Relaxed)..) {
                ids += self.each_batch(start..end, &mut batch, |batch| take(own.get_or_insert_with(&state), batch))?;
            }
            Ok((own, ids))
        };
        let mut others: Vec<_> = (1..threads).map(|_| None).collect();
        // This thread works too, which saves waking one and being woken.
        let own = rayon::in_place_scope(|scope| {
            others.iter_mut().for_each(|outcome| scope.spawn(|_| *outcome = Some(work())));
            work()
        });
        let mut walked = Walked { states: Vec::new(), ids: 0 };
        for outcome in std::iter::once(own).chain(others.into_iter().flatten()) {
            let (state, ids) = outcome?;
            walked.states.extend(state);
            walked.ids += i64::from(ids);
        }
        Ok(walked)
    }

    /// The same on this thread alone.
    pub fn walk_alone(&self, mut take: impl FnMut(&mut Batch)) -> Result<(), Stopped> {
        let mut batch = Batch::new();
        for part in self.cuts(1).windows(2) {
            self.each_batch(part[0]..part[1], &mut batch, &mut take)?;
        }
        Ok(())
    }

    /// The bounds of about `most` parts, which no id crosses and which have about as many chunks to read.
    fn cuts(&self, most: usize) -> Vec<usize> {
        let parts = (self.chunks.len() / CHUNKS_PER_PART).clamp(1, most);
        let mut cuts = vec![0, self.order.nobody, self.order.len];
        for part in 1..parts {
            let chunk = self.chunks[self.chunks.len() * part / parts] as usize;
            cuts.push(if chunk * CHUNK < self.order.nobody { chunk * CHUNK } else { self.order.next_start(chunk) });
        }
        cuts.sort_unstable();
        cuts.dedup();
        cuts
    }

    /// Returns the number of ids that have a selected row among `positions`.
    fn each_batch(
        &self,
        positions: Range<usize>,
        batch: &mut Batch,
        mut take: impl FnMut(&mut Batch),
    ) -> Result<u32, Stopped> {
        let place = |chunk: usize| self.chunks.partition_point(|&live| (live as usize) < chunk);
        let chunks = &self.chunks[place(positions.start / CHUNK)..place(positions.end.div_ceil(CHUNK))];
        let first_number = positions.start as u32 + 1;
        (batch.id_before, batch.has_ids) = (first_number, positions.start >= self.order.nobody);
        let (mut has_id_started, mut following) = (false, positions.start / CHUNK);
        for (turn, &chunk) in chunks.iter().enumerate() {
            let chunk = chunk as usize;
            if turn.is_multiple_of(256) {
                self.deadline.check()?;
            }
            has_id_started |= (following..chunk).any(|skipped| !self.order.starts(skipped).is_empty());
            following = chunk + 1;

            vector::prefetch(std::slice::from_ref(self.order.starts(following)));
            let is_inside = positions.start <= chunk * CHUNK && (chunk + 1) * CHUNK <= positions.end;
            batch.chunk = chunk;
            batch.selected = if is_inside { Mask::ALL } else { Mask::of_range(chunk, &positions) };
            let has_rows = self.selector.keep(chunk, &mut batch.selected, &mut batch.registers);
            let Batch { selected, firsts, .. } = batch;
            let ids = vectorized!({
                vector::firsts(selected, self.order.starts(chunk), &mut has_id_started, firsts);
                firsts.count()
            });
            if has_rows {
                take(batch);
            }
            batch.id_before += ids as u32;
        }
        Ok(batch.id_before - first_number)
    }
}

impl Batch {
    fn new() -> Batch {
        let (selected, firsts) = (Mask::NONE, Mask::NONE);
        Batch { chunk: 0, selected, firsts, id_before: 0, has_ids: false, registers: Registers::default() }
    }
}
