//! Rows ordered by an id and then by time, so that each id's rows lie together.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::codes::{Code, each_width};
use super::scan::{Batch, CHUNK, Scan, WORDS, chunks};
use super::{Codes, Deadline, Facts, Stopped, Timeline};

/// Ids are placed by the era of their first row and of their last, so that a short range can skip most chunks.
const ERAS: usize = 48;
/// Fewer chunks than this are not worth waking another thread for.
const CHUNKS_PER_THREAD: usize = 32;
/// The selected rows lie unevenly, so a thread that is done takes the next part.
const PARTS_PER_THREAD: usize = 16;

#[derive(Debug)]
pub struct EntityOrder {
    /// The row, in time order, at each position.
    pub rows: Arc<Vec<u32>>,
    pub slots: Arc<Codes>,
    /// The rows without an id come first.
    pub nobody: usize,
    /// A bit at each id's first position.
    starts: Vec<u64>,
    /// The slots that each chunk reaches over.
    zones: Vec<Range<u32>>,
}

#[derive(Clone, Copy, Default)]
struct Life {
    /// The id's number of rows, and later its next free position.
    cursor: u32,
    first_era: u8,
    last_era: u8,
}

impl EntityOrder {
    pub fn build(facts: &Facts, id: usize) -> EntityOrder {
        let column = &facts.columns[id];
        let (rows, starts, nobody) =
            each_width!(&*column.codes, ids => arrange(ids, column.cardinality, &facts.timeline));
        let slots = facts.timeline.slots.gather(&rows);
        let zones = each_width!(&slots, slots => slots.chunks(CHUNK).map(reach).collect());
        EntityOrder { rows: Arc::new(rows), slots: Arc::new(slots), nobody, starts, zones }
    }

    /// The positions of each id.
    pub fn entities(&self) -> impl Iterator<Item = Range<usize>> {
        let from = |start: usize| (start < self.rows.len()).then(|| start..self.next_start(start + 1));
        std::iter::successors(from(self.nobody), move |entity| from(entity.end))
    }

    /// The chunks that may hold rows of `slots`.
    pub fn live_chunks(&self, slots: Range<u32>) -> impl Iterator<Item = usize> {
        (0..self.zones.len()).filter(move |&chunk| overlap(&self.zones[chunk], &slots))
    }

    /// Gives each thread a state of its own, which sees whole ids a chunk at a time, and returns them all.
    pub fn walk<S: Send>(
        &self,
        scan: &Scan,
        deadline: Deadline,
        state: impl Fn() -> S + Sync,
        take: impl Fn(&mut S, &mut Batch, &[u64; WORDS]) + Sync,
    ) -> Result<Vec<S>, Stopped> {
        let threads = rayon::current_num_threads();
        let (cuts, next) = (self.cuts(scan, threads * PARTS_PER_THREAD), AtomicUsize::new(0));
        let work = || {
            let mut state = state();
            while let Some(&[start, end, ..]) = cuts.get(next.fetch_add(1, Ordering::Relaxed)..) {
                self.each_batch(scan, start..end, deadline, |batch, firsts| take(&mut state, batch, firsts))?;
            }
            Ok(state)
        };
        let mut others: Vec<_> = (1..threads.min(cuts.len() - 1)).map(|_| None).collect();
        // This thread works too, which saves waking one and being woken.
        let own = rayon::in_place_scope(|scope| {
            others.iter_mut().for_each(|outcome| scope.spawn(|_| *outcome = Some(work())));
            work()
        });
        std::iter::once(own).chain(others.into_iter().flatten()).collect()
    }

    /// The bounds of up to `most` parts, which no id crosses and which have about as many chunks to read.
    fn cuts(&self, scan: &Scan, most: usize) -> Vec<usize> {
        let live: Vec<usize> = self.live_chunks(scan.slot_range()).collect();
        let parts = (live.len() / CHUNKS_PER_THREAD).clamp(1, most);
        let inner = (1..parts).map(|part| self.next_start(live[live.len() * part / parts] * CHUNK));
        std::iter::once(self.nobody).chain(inner).chain([self.rows.len()]).collect()
    }

    /// Selects in each chunk of `positions`, and gives `take` a bit for each id's first selected row.
    pub fn each_batch(
        &self,
        scan: &Scan,
        positions: Range<usize>,
        deadline: Deadline,
        mut take: impl FnMut(&mut Batch, &[u64; WORDS]),
    ) -> Result<(), Stopped> {
        let (mut batch, mut carry, slots) = (Batch::default(), 0, scan.slot_range());
        for positions in chunks(positions) {
            let chunk = positions.start / CHUNK;
            let zone = &self.zones[chunk];
            if chunk.is_multiple_of(64) {
                deadline.check()?;
            }
            if !overlap(zone, &slots) {
                // An id's rows in a range lie together, so none goes on beyond a chunk that has none.
                carry = 0;
                continue;
            }
            scan.select(positions, zone.start < slots.start || slots.end < zone.end, &mut batch);
            let mut firsts = batch.selected;
            for (word, &starts) in firsts.iter_mut().zip(&self.starts[chunk * WORDS..]) {
                *word = first_selected(*word, starts, &mut carry);
            }
            take(&mut batch, &firsts);
        }
        Ok(())
    }

    /// The first position from `from` on at which an id starts, or the end.
    fn next_start(&self, from: usize) -> usize {
        let mut masked = (from / 64..self.starts.len()).map(|word| {
            (word, if word == from / 64 { self.starts[word] & u64::MAX << (from % 64) } else { self.starts[word] })
        });
        masked
            .find(|(_, bits)| *bits != 0)
            .map_or(self.rows.len(), |(word, bits)| word * 64 + bits.trailing_zeros() as usize)
    }
}

/// Keeps the first selected bit of each id.
#[inline(always)]
pub fn first_selected(selected: u64, starts: u64, carry: &mut u64) -> u64 {
    selected & !after_selected(selected, starts, carry)
}

/// The bits that follow a selected bit of their id. The addition carries each selected bit up to the next id's start.
#[inline(always)]
pub fn after_selected(selected: u64, starts: u64, carry: &mut u64) -> u64 {
    let inside = !starts;
    let next = (selected << 1 | *carry) & inside;
    let seen_before = (next.wrapping_add(inside) ^ inside | next) & inside;
    *carry = (selected | seen_before) >> 63;
    seen_before
}

/// A counting sort of the rows by id. Returns the rows, the bits of the ids' starts, and the rows without an id.
fn arrange<T: Code>(ids: &[T], cardinality: u32, timeline: &Timeline) -> (Vec<u32>, Vec<u64>, usize) {
    let mut lives = vec![Life::default(); cardinality as usize];
    for (era, ids) in ids.chunks(ids.len() / ERAS + 1).enumerate() {
        for id in ids {
            let life = &mut lives[id.index()];
            let first_era = if life.cursor == 0 { era as u8 } else { life.first_era };
            *life = Life { cursor: life.cursor + 1, first_era, last_era: era as u8 };
        }
    }
    let class = |life: &Life| usize::from(life.first_era) * ERAS + usize::from(life.last_era);
    let nobody = std::mem::take(&mut lives[0].cursor);
    let mut free = vec![0; ERAS * ERAS];
    lives.iter().for_each(|life| free[class(life)] += life.cursor);
    free.iter_mut().fold(nobody, |start, free| start + std::mem::replace(free, start));

    let mut starts = vec![0; ids.len().div_ceil(CHUNK) * WORDS];
    for life in lives.iter_mut().filter(|life| life.cursor > 0) {
        let start = free[class(life)];
        free[class(life)] += std::mem::replace(&mut life.cursor, start);
        starts[start as usize / 64] |= 1 << (start % 64);
    }
    let mut rows = vec![0; ids.len()];
    timeline.each_row_as_it_happened(|row| {
        let cursor = &mut lives[ids[row].index()].cursor;
        rows[*cursor as usize] = row as u32;
        *cursor += 1;
    });
    (rows, starts, nobody as usize)
}

fn reach<T: Code>(slots: &[T]) -> Range<u32> {
    let (low, high) = slots.iter().fold((slots[0], slots[0]), |(low, high), &slot| (low.min(slot), high.max(slot)));
    low.into()..high.into() + 1
}

fn overlap(a: &Range<u32>, b: &Range<u32>) -> bool {
    a.start < b.end && b.start < a.end
}
