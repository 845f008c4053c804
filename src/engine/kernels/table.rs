//! A table with a state for every cell, through which each selected row goes.

use bytemuck::zeroed_vec;

use super::Aggregator;
use crate::engine::planes::{Listed, listed};
use crate::engine::scan::{Located, Locator, Scan};
use crate::engine::vector::vectorized;
use crate::engine::{Stopped, Tally};

/// With few cells, neighbouring ids get different copies of them, or each addition would wait for the one before.
const FEW_CELLS: usize = 1024;
const COPIES: usize = 4;

struct Table<A: Aggregator> {
    states: Vec<A::State>,
    located: Located<u32>,
    inputs: Listed<A::Input>,
}

pub fn tally<A: Aggregator>(scan: &Scan, locator: &Locator, aggregator: &A, cells: usize) -> Result<Tally, Stopped> {
    if cells <= FEW_CELLS {
        tally_with::<A, COPIES>(scan, locator, aggregator, cells)
    } else {
        tally_with::<A, 1>(scan, locator, aggregator, cells)
    }
}

fn tally_with<A: Aggregator, const COPIES: usize>(
    scan: &Scan,
    locator: &Locator,
    aggregator: &A,
    cells: usize,
) -> Result<Tally, Stopped> {
    let table = || Table::<A> { states: zeroed_vec(cells * COPIES), located: Located::new(locator), inputs: listed() };
    let walked = scan.walk(table, |Table { states, located, inputs }, batch| {
        locator.locate(batch, A::IGNORES_REPEATS, located);
        if !batch.has_ids {
            located.cells().iter().for_each(|&cell| A::touch(&mut states[cell as usize * COPIES]));
            return;
        }
        aggregator.read(batch.chunk, &mut batch.registers.listing, inputs);
        let are_firsts = batch.registers.listing.flags(&batch.firsts);
        add_rows::<A, COPIES>(states, located.cells(), are_firsts, &**inputs, batch.id_before);
    })?;

    let mut tables = walked.states.into_iter().map(|table| table.states);
    let mut merged = tables.next().unwrap_or_default();
    for table in tables {
        merged.iter_mut().zip(table).for_each(|(state, other)| *state = A::merge(*state, other));
    }
    let value = |copies: &[A::State; COPIES]| A::value(copies[1..].iter().copied().fold(copies[0], A::merge));
    let cells = merged.as_chunks::<COPIES>().0;
    let used = cells.iter().filter(|copies| value(copies).0).count();
    // Every cell is written, and an empty one is then overwritten, since no predictor can guess which are in use.
    let (mut numbers, mut values, mut next) = (vec![0; used + 1], vec![0; used + 1], 0);
    for (number, copies) in cells.iter().enumerate() {
        let has_rows;
        (numbers[next], (has_rows, values[next])) = (number as u64, value(copies));
        next += usize::from(has_rows);
    }
    numbers.truncate(used);
    values.truncate(used);
    Ok(Tally { cells: numbers, values, total: Some(walked.ids), ..Tally::default() })
}

#[inline(never)]
fn add_rows<A: Aggregator, const COPIES: usize>(
    states: &mut [A::State],
    cells: &[u32],
    are_firsts: &[u8],
    inputs: &[A::Input],
    mut id: u32,
) {
    // One check for all rows makes this loop, in which most scans spend half their time, a third faster.
    let (states, largest) = (states.as_chunks_mut::<COPIES>().0, vectorized!(cells.iter().fold(0, |a, &b| b.max(a))));
    assert!((largest as usize) < states.len(), "a code is beyond its cardinality");
    let count = cells.len();
    let (are_firsts, inputs) = (&are_firsts[..count], &inputs[..count]);
    for row in 0..count {
        id += u32::from(are_firsts[row]);
        // SAFETY: no cell is above `largest`, which was checked.
        let copies = unsafe { states.get_unchecked_mut(cells[row] as usize) };
        A::add(&mut copies[id as usize % COPIES], id, inputs[row]);
    }
}
