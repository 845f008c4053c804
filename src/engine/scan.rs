//! The loop that every scanning kernel shares: select the rows of a chunk, then find their cells.

use std::ops::{Add, Mul, Range};
use std::sync::{Arc, LazyLock};

use multiversion::multiversion;

use super::codes::{Code, each_width};
use super::matcher::Matcher;
use super::vector::{MARK, SLACK, compress, pack, places, reading};
use super::{CodeSet, Codes, Engine, Field, Filter, GroupBy};

/// Rows per chunk: few enough that a chunk's masks and cells stay in the first-level cache.
pub const CHUNK: usize = 2048;
pub const WORDS: usize = CHUNK / 64;
/// Up to this many selected rows of a chunk are read one by one.
const FEW_ROWS: usize = 160;
pub const UNMARKED: [u64; WORDS] = [0; WORDS];

static OFFSETS: LazyLock<Vec<u16>> = LazyLock::new(|| (0..CHUNK as u16).collect());

/// A value for each selected row of a chunk.
pub type Listed<T> = Box<[T; CHUNK + SLACK]>;

/// A question, bound to the columns of one row order.
pub struct Scan {
    slots: Arc<Codes>,
    /// The first slot of each bucket, and the end of the last.
    pub edges: Vec<u32>,
    /// By slot; empty where there is one bucket.
    bucket_of_slot: Vec<u32>,
    in_range: Matcher,
    cut: Option<Cut>,
    filters: Vec<(Input, Matcher)>,
    /// Each with what one step of its code adds to a cell.
    axes: Vec<(Input, u64)>,
    groups: u64,
}

/// One chunk's selected rows.
pub struct Batch {
    /// The chunk's first row, a multiple of `CHUNK`.
    pub base: usize,
    pub selected: [u64; WORDS],
    flags: Box<[u8; CHUNK]>,
    digits: Listed<u32>,
    offsets: Listed<u32>,
    cells: Listed<u64>,
    count: usize,
}

/// Bounds within an hour. In time order they are a run of rows.
struct Cut {
    rows: Range<usize>,
    /// The row at each position, for another order than by time.
    order: Option<Arc<Vec<u32>>>,
}

impl Cut {
    /// Clears the flags of the `positions` that lie outside.
    fn keep(&self, positions: Range<usize>, flags: &mut [u8]) {
        let Some(order) = &self.order else {
            return flags.iter_mut().zip(positions).for_each(|(flag, row)| *flag &= u8::from(self.rows.contains(&row)));
        };
        let (first, count) = (self.rows.start as u32, self.rows.len() as u32);
        for (flag, row) in flags.iter_mut().zip(&order[positions]) {
            *flag &= u8::from(row.wrapping_sub(first) < count);
        }
    }
}

enum Input {
    Stored(Arc<Codes>),
    /// The slot in which each row's entity was first seen.
    FirstSeen(Arc<Codes>),
}

impl Scan {
    /// `order` is the id column whose order the rows are in, or `None` for time order.
    pub fn new(engine: &Engine, group_by: &GroupBy, conditions: &[Field], order: Option<usize>) -> Scan {
        let timeline = &engine.facts.timeline;
        let edges: Vec<u32> = group_by.edges.iter().map(|&edge| timeline.slot_from(edge)).collect();
        let mut bucket_of_slot = Vec::new();
        if group_by.buckets() > 1 {
            for (bucket, &end) in edges[1..].iter().enumerate() {
                bucket_of_slot.resize(end as usize, bucket as u32);
            }
            bucket_of_slot.resize(timeline.hours().len(), 0);
        }
        let input = |field| match field {
            Field::Column(_) => Input::Stored(engine.codes(field, order)),
            Field::IsNew(_) => Input::FirstSeen(engine.codes(field, order)),
        };
        let conditions = conditions.iter().map(|&field| Filter { field, allowed: CodeSet::run(1..2) });
        let filters =
            group_by.filters.iter().cloned().chain(conditions).map(|Filter { field, allowed }| {
                (input(field), Matcher::new(allowed, field.cardinality(&engine.facts)))
            });
        let mut groups = 1;
        let axis = |&field: &Field| {
            let stride = groups;
            groups *= u64::from(field.cardinality(&engine.facts));
            (input(field), stride)
        };
        Scan {
            slots: order.map_or_else(|| timeline.slots.clone(), |id| engine.order(id).slots.clone()),
            in_range: Matcher::new(CodeSet::run(edges[0]..edges[edges.len() - 1]), timeline.hours().len() as u32),
            cut: group_by.cut.clone().map(|rows| Cut { rows, order: order.map(|id| engine.order(id).rows.clone()) }),
            filters: filters.collect(),
            axes: group_by.by.iter().rev().map(axis).collect(),
            groups,
            edges,
            bucket_of_slot,
        }
    }

    pub fn slot_range(&self) -> Range<u32> {
        self.edges[0]..self.edges[self.edges.len() - 1]
    }

    /// Whether all selected rows fall into one cell.
    pub fn is_one_cell(&self) -> bool {
        self.axes.is_empty() && self.bucket_of_slot.is_empty()
    }

    /// Selects among `rows`, which lie in one chunk. Their times are taken to be in range unless `check_time`.
    pub fn select(&self, rows: Range<usize>, check_time: bool, batch: &mut Batch) {
        batch.base = rows.start / CHUNK * CHUNK;
        if rows.len() < CHUNK {
            batch.flags.fill(0);
        }
        let flags = &mut batch.flags[rows.start - batch.base..rows.end - batch.base];
        flags.fill(1);
        if check_time {
            self.in_range.keep(&self.slots, &rows, flags);
        }
        if let Some(cut) = &self.cut {
            cut.keep(rows.clone(), flags);
        }
        for (input, matcher) in &self.filters {
            match input {
                Input::Stored(codes) => matcher.keep(codes, &rows, flags),
                Input::FirstSeen(first) => matcher.keep(&self.newness(first, rows.clone()), &(0..rows.len()), flags),
            }
        }
        pack(&*batch.flags, &mut batch.selected);
    }

    /// Lists the selected rows, each with its cell.
    pub fn locate(&self, batch: &mut Batch) {
        let are_few = batch.count_selected();
        let Batch { base, selected, digits, offsets, cells, count, .. } = batch;
        if !are_few {
            compress(&OFFSETS, selected, &UNMARKED, &mut **offsets);
        }
        self.cells(*base, selected, are_few.then(|| &offsets[..*count]), None, digits, &mut cells[..*count]);
    }

    /// Lists only the cells of the selected rows, those of `marked` with `MARK`. All cells must lie below that.
    pub fn marked_cells<'a>(&self, batch: &mut Batch, marked: &[u64; WORDS], cells: &'a mut Listed<u32>) -> &'a [u32] {
        let are_few = batch.count_selected();
        let Batch { base, selected, digits, offsets, count, .. } = batch;
        self.cells(*base, selected, are_few.then(|| &offsets[..*count]), Some(marked), digits, &mut cells[..*count]);
        &cells[..*count]
    }

    /// Fills `cells`, one for each selected row. Where those are `few`, they are read by their offsets.
    fn cells<C: Cell>(
        &self,
        base: usize,
        selected: &[u64; WORDS],
        few: Option<&[u32]>,
        mut marked: Option<&[u64; WORDS]>,
        digits: &mut Listed<u32>,
        cells: &mut [C],
    ) {
        let (count, rows) = (cells.len(), base..self.slots.len().min(base + CHUNK));
        if count == 0 {
            return;
        }
        cells.fill(C::from(0));
        // The first column that is read brings the marks along.
        let mut list = |codes: &Codes, rows: Range<usize>, digits: &mut Listed<u32>| {
            let (mark, marked) = marked.take().map_or((0, &UNMARKED), |marked| (MARK, marked));
            each_width!(codes, codes => match few {
                Some(offsets) => gather(reading(codes, &rows), offsets, marked, &mut **digits),
                None => _ = compress(reading(codes, &rows), selected, marked, &mut **digits),
            });
            mark
        };
        for (input, stride) in &self.axes {
            let mark = match input {
                Input::Stored(codes) => list(codes, rows.clone(), digits),
                Input::FirstSeen(first) => list(&self.newness(first, rows.clone()), 0..rows.len(), digits),
            };
            add_digits(cells, &**digits, mark, C::truncate(*stride));
        }
        if !self.bucket_of_slot.is_empty() || self.axes.is_empty() {
            let mark = list(&self.slots, rows, digits);
            for digit in &mut digits[..count] {
                *digit = self.bucket_of_slot.get((*digit & !mark) as usize).unwrap_or(&0) | *digit & mark;
            }
            add_digits(cells, &**digits, mark, C::truncate(self.groups));
        }
    }

    /// Calls `take` with the located rows of each chunk of `rows`, whose times must all be in range.
    pub fn each_batch(&self, rows: Range<usize>, batch: &mut Batch, mut take: impl FnMut(&Batch)) {
        for rows in chunks(rows) {
            self.select(rows, false, batch);
            self.locate(batch);
            take(batch);
        }
    }

    fn newness(&self, first_seen: &Codes, rows: Range<usize>) -> Codes {
        // Rows of nobody are first seen past the last slot.
        let end = self.slot_range().end;
        Codes::U8(each_width!(first_seen, first_seen => {
            let is_new = |start: u32, row: usize| u8::from((start..end).contains(&(first_seen[row].index() as u32)));
            if self.bucket_of_slot.is_empty() {
                rows.map(|row| is_new(self.edges[0], row)).collect()
            } else {
                rows.map(|row| is_new(self.edges[self.bucket_of_slot[self.slots.get(row) as usize] as usize], row)).collect()
            }
        }))
    }
}

fn gather<T: Code>(codes: &[T], offsets: &[u32], marked: &[u64; WORDS], out: &mut [u32]) {
    for (out, &offset) in out.iter_mut().zip(offsets) {
        let is_marked = marked[offset as usize / 64 % WORDS] >> (offset % 64);
        *out = codes[offset as usize].into() | (is_marked as u32) << MARK.ilog2();
    }
}

/// `rows`, cut where chunks end.
pub fn chunks(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let cut = move |chunk: usize| rows.start.max(chunk * CHUNK)..rows.end.min((chunk + 1) * CHUNK);
    (rows.start / CHUNK..rows.end.div_ceil(CHUNK)).map(cut).filter(|rows| !rows.is_empty())
}

impl Default for Batch {
    fn default() -> Batch {
        let (flags, digits, offsets, cells) = (Box::new([0; CHUNK]), listed(), listed(), listed());
        Batch { base: 0, selected: [0; WORDS], flags, digits, offsets, cells, count: 0 }
    }
}

pub fn listed<T: Copy + Default>() -> Listed<T> {
    Box::new([T::default(); CHUNK + SLACK])
}

impl Batch {
    /// Where the selected rows are few, also lists their offsets and says so.
    fn count_selected(&mut self) -> bool {
        self.count = self.selected.iter().map(|word| word.count_ones() as usize).sum();
        if (1..=FEW_ROWS).contains(&self.count) {
            places(&self.selected, &mut *self.offsets);
        }
        self.count <= FEW_ROWS
    }

    /// For a row of this chunk.
    #[inline(always)]
    pub fn is_selected(&self, row: usize) -> bool {
        self.selected[row / 64 % WORDS] >> (row % 64) & 1 == 1
    }

    /// Each located row, with its cell.
    #[inline(always)]
    pub fn rows(&self) -> impl Iterator<Item = (usize, u64)> {
        self.offsets[..self.count].iter().zip(&*self.cells).map(|(&offset, &cell)| (self.base + offset as usize, cell))
    }
}

/// The number of a cell. Half the width is twice the speed, where it is enough.
trait Cell: Copy + From<u32> + Add<Output = Self> + Mul<Output = Self> {
    fn truncate(number: u64) -> Self;
}

impl Cell for u32 {
    fn truncate(number: u64) -> u32 {
        number as u32
    }
}

impl Cell for u64 {
    fn truncate(number: u64) -> u64 {
        number
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx512dq", "x86_64+avx2"))]
fn add_digits<C: Cell>(cells: &mut [C], digits: &[u32], mark: u32, stride: C) {
    for (cell, &digit) in cells.iter_mut().zip(digits) {
        *cell = *cell + C::from(digit & !mark) * stride + C::from(digit & mark);
    }
}
