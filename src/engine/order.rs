//! The orders in which rows are scanned: by time, or by an id and then by time, so that each id's rows lie together.

use std::ops::Range;

use super::codes::{Code, each_width};
use super::index::{Section, SectionReader, SectionWriter};
use super::mask::{CHUNK, Mask, WORDS};
use super::{Codes, Timeline};

/// Ids are placed by the era of their first row and of their last, so that a short range can skip most chunks.
const ERAS: usize = 48;

/// A *row* is a place in time order, and a *position* is a place in this order.
#[derive(Clone, Debug)]
pub struct RowOrder {
    pub len: usize,
    /// The rows without an id come first.
    pub nobody: usize,
    /// A bit at each id's first position. Empty in time order, where each row stands alone.
    starts: Vec<Mask>,
    /// For each chunk, the earliest and the latest of its rows.
    zones: Vec<[u32; 2]>,
}

/// An id's order, with what it takes to put a column into it.
pub struct Permutation {
    /// The row at each position.
    pub rows: Vec<u32>,
    pub order: RowOrder,
}

impl RowOrder {
    pub fn by_time(len: usize) -> RowOrder {
        let zones = (0..len).step_by(CHUNK).map(|first| [first as u32, (len.min(first + CHUNK) - 1) as u32]);
        RowOrder { len, nobody: 0, starts: Vec::new(), zones: zones.collect() }
    }

    pub fn is_by_time(&self) -> bool {
        self.starts.is_empty()
    }

    #[inline(always)]
    pub fn starts(&self, chunk: usize) -> &Mask {
        self.starts.get(chunk).unwrap_or(&Mask::ALL)
    }

    /// All of the chunk's rows lie within these.
    #[inline(always)]
    pub fn zone(&self, chunk: usize) -> Range<usize> {
        let [earliest, latest] = self.zones[chunk];
        earliest as usize..latest as usize + 1
    }

    /// The chunks that may hold some of `rows`.
    pub fn chunks_with(&self, rows: &Range<usize>) -> Vec<u32> {
        let overlaps = |&chunk: &usize| self.zone(chunk).start.max(rows.start) < self.zone(chunk).end.min(rows.end);
        (0..self.zones.len()).filter(overlaps).map(|chunk| chunk as u32).collect()
    }

    /// The first position from the start of `chunk` on at which an id starts, or the end.
    pub fn next_start(&self, chunk: usize) -> usize {
        for word in chunk * WORDS..self.len.div_ceil(64) {
            let bits = self.starts(word / WORDS).0[word % WORDS];
            if bits != 0 {
                return word * 64 + bits.trailing_zeros() as usize;
            }
        }
        self.len
    }
}

#[derive(Clone, Copy, Default)]
struct Life {
    /// The id's number of rows, and later its next free position.
    cursor: u32,
    first_era: u8,
    last_era: u8,
    cluster: u8,
}

impl Permutation {
    /// Within their eras, ids are placed by the byte that `clusters` has for their first row. It may be empty.
    pub fn by_id(ids: &Codes, cardinality: u32, clusters: &[u8], timeline: &Timeline) -> Permutation {
        each_width!(ids, ids => arrange(ids, cardinality, clusters, timeline))
    }
}

/// A counting sort of the rows by id.
fn arrange<T: Code>(ids: &[T], cardinality: u32, clusters: &[u8], timeline: &Timeline) -> Permutation {
    let (mut lives, rows_per_era) = (vec![Life::default(); cardinality as usize], ids.len() / ERAS + 1);
    // Backwards, so that the last row to write an id's era and cluster is its first.
    for (era, ids) in ids.chunks(rows_per_era).enumerate().rev() {
        for (row, id) in ids.iter().enumerate().rev() {
            let life = &mut lives[id.index()];
            let last_era = life.last_era.max(era as u8);
            let cluster = clusters.get(era * rows_per_era + row).copied().unwrap_or(0);
            *life = Life { cursor: life.cursor + 1, first_era: era as u8, last_era, cluster };
        }
    }
    let cluster_count = clusters.iter().copied().max().map_or(1, |last| usize::from(last) + 1);
    let class = |life: &Life| {
        (usize::from(life.first_era) * ERAS + usize::from(life.last_era)) * cluster_count + usize::from(life.cluster)
    };
    let nobody = std::mem::take(&mut lives[0].cursor);
    let mut free = vec![0; ERAS * ERAS * cluster_count];
    lives.iter().for_each(|life| free[class(life)] += life.cursor);
    free.iter_mut().fold(nobody, |start, free| start + std::mem::replace(free, start));

    let mut starts = vec![Mask::NONE; ids.len().div_ceil(CHUNK)];
    for life in lives.iter_mut().filter(|life| life.cursor > 0) {
        let start = free[class(life)] as usize;
        free[class(life)] += std::mem::replace(&mut life.cursor, start as u32);
        starts[start / CHUNK].0[start / 64 % WORDS] |= 1 << (start % 64);
    }
    let mut rows = vec![0; ids.len()];
    timeline.each_row_as_it_happened(|row| {
        let cursor = &mut lives[ids[row].index()].cursor;
        rows[*cursor as usize] = row as u32;
        *cursor += 1;
    });
    let zone = |rows: &[u32]| rows.iter().fold([u32::MAX, 0], |[low, high], &row| [low.min(row), high.max(row)]);
    let zones = rows.chunks(CHUNK).map(zone).collect();
    Permutation { order: RowOrder { len: rows.len(), nobody: nobody as usize, starts, zones }, rows }
}

impl Section for RowOrder {
    fn write<'a>(&'a self, out: &mut SectionWriter<'a>) {
        out.value(&self.len);
        out.value(&self.nobody);
        out.slice(&self.starts);
        out.slice(&self.zones);
    }

    fn read(stored: &mut SectionReader) -> Option<RowOrder> {
        Some(RowOrder { len: stored.value()?, nobody: stored.value()?, starts: stored.vec()?, zones: stored.vec()? })
    }
}

impl Section for Permutation {
    fn write<'a>(&'a self, out: &mut SectionWriter<'a>) {
        out.slice(&self.rows);
        self.order.write(out);
    }

    fn read(stored: &mut SectionReader) -> Option<Permutation> {
        Some(Permutation { rows: stored.vec()?, order: RowOrder::read(stored)? })
    }
}
