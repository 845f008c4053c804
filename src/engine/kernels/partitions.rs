//! For more cells than a table should have: rows are first shared out by their cells' highest bits, and keep their order.
//! Each partition then goes through a small table, or is sorted where even that would be mostly empty.

use bytemuck::{Zeroable, zeroed_vec};
use itertools::izip;
use rayon::prelude::*;

use super::Aggregator;
use crate::engine::mask::each_bit;
use crate::engine::planes::{Cell, Listed, listed};
use crate::engine::scan::{Located, Locator, Scan};
use crate::engine::{Deadline, Stopped, Tally};

const MOST_PARTITION_BITS: u32 = 9;
/// A partition spans at least this many bits of cells. Its table then fits the second-level cache.
const NARROWEST_BITS: u32 = 15;
const WIDEST_TABLE_BITS: u32 = 18;
/// With fewer rows than this, all partitions are counted on one thread.
const ROWS_PER_THREAD: usize = 16_384;
const NOBODY: u32 = 0;

#[derive(Clone, Copy)]
struct Record<C, I> {
    cell: C,
    id: u32,
    input: I,
}

struct Scatter<A: Aggregator, C> {
    partitions: Vec<Vec<Record<C, A::Input>>>,
    located: Located<C>,
    inputs: Listed<A::Input>,
}

pub fn tally<A: Aggregator>(
    scan: &Scan,
    locator: &Locator,
    aggregator: &A,
    cells: u64,
    deadline: Deadline,
) -> Result<Tally, Stopped> {
    if cells <= u64::from(u32::MAX) {
        tally_with::<A, u32>(scan, locator, aggregator, cells, deadline)
    } else {
        tally_with::<A, u64>(scan, locator, aggregator, cells, deadline)
    }
}

fn tally_with<A: Aggregator, C: Cell>(
    scan: &Scan,
    locator: &Locator,
    aggregator: &A,
    cells: u64,
    deadline: Deadline,
) -> Result<Tally, Stopped> {
    let shift = (u64::BITS - cells.leading_zeros()).saturating_sub(MOST_PARTITION_BITS).max(NARROWEST_BITS);
    let count = (cells >> shift) as usize + 1;
    let scatter =
        || Scatter::<A, C> { partitions: vec![Vec::new(); count], located: Located::new(locator), inputs: listed() };
    let walked = scan.walk(scatter, |Scatter { partitions, located, inputs }, batch| {
        locator.locate(batch, A::IGNORES_REPEATS, located);
        aggregator.read(batch.chunk, &mut batch.registers.listing, inputs);
        let mut id = if batch.has_ids { batch.id_before } else { NOBODY };
        for (&cell, &is_first, &input) in
            izip!(located.cells(), batch.registers.listing.flags(&batch.firsts), &**inputs)
        {
            id += u32::from(is_first);
            partitions[(cell.into() >> shift) as usize].push(Record { cell, id, input });
        }
    })?;

    let of_threads: Vec<_> = walked.states.into_iter().map(|scatter| scatter.partitions).collect();
    let rows: usize = of_threads.iter().flatten().map(Vec::len).sum();
    let count_partition = |mut counter: Counter<A>, partition: usize| {
        deadline.check()?;
        counter.count(&of_threads.iter().map(|own| own[partition].as_slice()).collect::<Vec<_>>(), partition, shift);
        Ok(counter)
    };
    let at_once = (count * ROWS_PER_THREAD).div_ceil(rows + 1).max(count / (4 * rayon::current_num_threads()));
    let counters = (0..count).into_par_iter().with_min_len(at_once).try_fold(Counter::new, count_partition);
    let tallies = counters.map(|counter| Ok(counter?.tally)).collect::<Result<Vec<Tally>, Stopped>>()?;
    Ok(Tally {
        cells: tallies.iter().map(|tally| tally.cells.as_slice()).collect::<Vec<_>>().concat(),
        values: tallies.iter().map(|tally| tally.values.as_slice()).collect::<Vec<_>>().concat(),
        total: Some(walked.ids),
        ..Tally::default()
    })
}

/// Counts one partition after another.
struct Counter<A: Aggregator> {
    /// Empty between partitions, like `used`, which has a bit for each.
    states: Vec<A::State>,
    used: Vec<u64>,
    tally: Tally,
}

impl<A: Aggregator> Counter<A> {
    fn new() -> Counter<A> {
        Counter { states: Vec::new(), used: Vec::new(), tally: Tally::default() }
    }

    /// `lists` has each thread's records of the partition, whose cells differ in their lowest `bits`.
    fn count<C: Cell>(&mut self, lists: &[&[Record<C, A::Input>]], partition: usize, bits: u32) {
        let rows: usize = lists.iter().map(|list| list.len()).sum();
        if bits > WIDEST_TABLE_BITS || rows < 1 << bits >> 9 {
            return self.count_sorted(lists.concat());
        }
        if self.states.is_empty() {
            (self.states, self.used) = (zeroed_vec(1 << bits), vec![0; 1 << bits >> 6]);
        }
        let (first, Counter { states, used, tally }) = ((partition as u64) << bits, self);
        let mut ids = Renumbering::default();
        for record in lists.iter().copied().flatten() {
            let place = (record.cell.into() - first) as usize;
            ids.add::<A, C>(&mut states[place], record);
            used[place / 64] |= 1 << (place % 64);
        }
        for (word, bits) in used.iter_mut().enumerate() {
            each_bit(std::mem::take(bits), |bit| {
                let state = std::mem::replace(&mut states[word * 64 + bit], A::State::zeroed());
                tally.push(first + (word * 64 + bit) as u64, A::value(state).1);
            });
        }
    }

    fn count_sorted<C: Cell>(&mut self, mut records: Vec<Record<C, A::Input>>) {
        // The sort is stable, so an id's rows in a cell stay together.
        records.sort_by_key(|record| record.cell);
        for of_cell in records.chunk_by(|a, b| a.cell == b.cell) {
            let (mut state, mut ids) = (A::State::zeroed(), Renumbering::default());
            of_cell.iter().for_each(|record| ids.add::<A, C>(&mut state, record));
            self.tally.push(of_cell[0].cell.into(), A::value(state).1);
        }
    }
}

/// The threads' lists follow each other, so their ids are numbered anew, to keep the numbers rising.
#[derive(Default)]
struct Renumbering {
    last_id: u32,
    ids: u32,
}

impl Renumbering {
    #[inline(always)]
    fn add<A: Aggregator, C>(&mut self, state: &mut A::State, record: &Record<C, A::Input>) {
        if record.id == NOBODY {
            return A::touch(state);
        }
        self.ids += u32::from(record.id != self.last_id);
        self.last_id = record.id;
        A::add(state, self.ids + 1, record.input);
    }
}
