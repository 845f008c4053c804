//! The visitor-order kernel: with each id's rows together, a row counts when its cell last saw another id.

use std::hint::select_unpredictable;

use multiversion::multiversion;

use super::codes::each_width;
use super::scan::{Batch, CHUNK, Listed, Scan, UNMARKED, WORDS, listed};
use super::vector::{MARK, compress, pack};
use super::{Aggregate, Codes, Engine, Field, GroupBy, Measure, Stopped, Tally};

/// With few cells, neighbouring ids get different copies of them, or each addition would wait for the one before.
const FEW_CELLS: usize = 512;
const COPIES: usize = 8;

#[derive(Clone, Copy, Default)]
struct Cell {
    /// The number, from 1, of the last id seen here.
    stamp: u32,
    count: u32,
}

/// One thread's counts.
struct Counter {
    cells: Vec<Cell>,
    copies: usize,
    ids: u32,
    /// For repeats: the first value that the last id had in each cell.
    first_values: Vec<u32>,
    visits: Listed<u32>,
    changes: Listed<u32>,
    flags: Box<[u8; CHUNK]>,
}

pub fn tally(engine: &Engine, group_by: &GroupBy, measure: &Measure, id: usize) -> Result<Tally, Stopped> {
    let cells = group_by.groups(&engine.facts)? as usize * group_by.buckets();
    let (order, scan) = (engine.order(id), Scan::new(engine, group_by, &measure.conditions, Some(id)));
    let repeats_of = match measure.aggregate {
        Aggregate::Repeating { of, .. } => Some(engine.codes(Field::Column(of), Some(id))),
        _ => None,
    };
    let new_counter = || Counter::new(cells, repeats_of.is_some());
    let mut counters =
        order.walk(&scan, group_by.deadline, new_counter, |counter, batch, firsts| match &repeats_of {
            None if scan.is_one_cell() => counter.count_firsts(firsts),
            None => counter.count_ids(&scan, batch, firsts),
            Some(values) => counter.count_repeats(&scan, batch, firsts, values),
        })?;

    // Rows without an id count for nothing, but their cells exist.
    let copies = counters[0].copies;
    order.each_batch(&scan, 0..order.nobody, group_by.deadline, |batch, _| {
        scan.locate(batch);
        batch.rows().for_each(|(_, cell)| counters[0].cells[cell as usize * copies].stamp = u32::MAX);
    })?;

    let ids = counters.iter().map(|counter| i64::from(counter.ids)).sum();
    let merge = |mut all: Vec<Cell>, more: Vec<Cell>| {
        all.iter_mut().zip(more).for_each(|(cell, more)| *cell = cell.and(more));
        all
    };
    let merged = counters.into_iter().map(|counter| counter.cells).reduce(merge).unwrap_or_default();
    let mut tally = Tally { total: repeats_of.is_none().then_some(ids), ..Tally::default() };
    for (number, copies) in merged.chunks_exact(copies).enumerate() {
        let cell = copies.iter().copied().fold(Cell::default(), Cell::and);
        if cell.stamp != 0 {
            tally.push(number as u64, cell.count.into());
        }
    }
    Ok(tally)
}

impl Cell {
    fn and(self, other: Cell) -> Cell {
        Cell { stamp: self.stamp | other.stamp, count: self.count + other.count }
    }
}

impl Counter {
    fn new(cells: usize, is_for_repeats: bool) -> Counter {
        let copies = if cells <= FEW_CELLS { COPIES } else { 1 };
        Counter {
            cells: vec![Cell::default(); cells * copies],
            copies,
            ids: 0,
            first_values: vec![0; if is_for_repeats { cells * copies } else { 0 }],
            visits: listed(),
            changes: listed(),
            flags: Box::new([0; CHUNK]),
        }
    }

    fn count_firsts(&mut self, firsts: &[u64; WORDS]) {
        self.ids += firsts.iter().map(|word| word.count_ones()).sum::<u32>();
        self.cells[0] = Cell { stamp: self.ids, count: self.ids };
    }

    /// Most of an id's rows lie in the same cell as its row before. Vector instructions drop those first.
    fn count_ids(&mut self, scan: &Scan, batch: &mut Batch, firsts: &[u64; WORDS]) {
        let rows = scan.marked_cells(batch, firsts, &mut self.visits).len();
        let (words, mut changed) = (rows.div_ceil(64), [0; WORDS]);
        flag_changes(&self.visits[..rows], &mut self.flags[..words * 64]);
        pack(&*self.flags, &mut changed[..words]);
        let changes = compress(&*self.visits, &changed[..words], &UNMARKED, &mut *self.changes);
        self.ids = match self.copies {
            1 => stamp::<1>(&mut self.cells, &self.changes[..changes], self.ids),
            _ => stamp::<COPIES>(&mut self.cells, &self.changes[..changes], self.ids),
        };
    }

    fn count_repeats(&mut self, scan: &Scan, batch: &mut Batch, firsts: &[u64; WORDS], values: &Codes) {
        let visits = scan.marked_cells(batch, firsts, &mut self.visits);
        each_width!(values, values => compress(&values[batch.base..], &batch.selected, &UNMARKED, &mut *self.changes));
        let (cells, first_values, copies) = (self.cells.as_mut_slice(), self.first_values.as_mut_slice(), self.copies);
        let mut id = self.ids;
        for (visit, &value) in visits.iter().zip(&*self.changes) {
            id += visit / MARK;
            let place = (visit & !MARK) as usize * copies + (id as usize & (copies - 1));
            let Cell { stamp, count } = cells[place];
            cells[place] =
                Cell { stamp: id, count: count + u32::from(repeats(&mut first_values[place], value, stamp != id)) };
        }
        self.ids = id;
    }
}

/// Flags each visit that is marked, or to another cell than the one before.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn flag_changes(visits: &[u32], flags: &mut [u8]) {
    let Some((_, later)) = visits.split_first() else { return };
    flags[0] = 1;
    for ((flag, visit), before) in flags[1..].iter_mut().zip(later).zip(visits) {
        *flag = u8::from(*visit != before & !MARK);
    }
    flags[visits.len()..].fill(0);
}

/// `visits` are cells, marked where the next id starts. Returns the number of the last id.
#[inline(never)]
fn stamp<const COPIES: usize>(cells: &mut [Cell], visits: &[u32], mut id: u32) -> u32 {
    for visit in visits {
        id += visit / MARK;
        let cell = &mut cells[(visit & !MARK) as usize * COPIES + id as usize % COPIES];
        *cell = Cell { stamp: id, count: cell.count + u32::from(cell.stamp != id) };
    }
    id
}

/// Whether `value` is the id's second distinct one in a cell, whose first is kept in `first`.
#[inline(always)]
fn repeats(first: &mut u32, value: u32, is_first_row: bool) -> bool {
    const COUNTED: u32 = u32::MAX;
    let known = select_unpredictable(is_first_row | (*first == 0), value, *first);
    let is_second = (known != COUNTED) & (value != 0) & (value != known);
    *first = select_unpredictable(is_second, COUNTED, known);
    is_second
}
