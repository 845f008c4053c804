//! What a cell remembers for each kind of aggregate. An id's rows arrive together, which is why no cell needs a set.

use std::hint::select_unpredictable;
use std::sync::Arc;

use bytemuck::Zeroable;

use crate::engine::mask::CHUNK;
use crate::engine::planes::{Listed, Listing, Planes};

pub trait Aggregator: Sync {
    /// All zeros for a cell without rows.
    type State: Copy + Zeroable + Send;
    /// What it reads of a row, besides its cell and id.
    type Input: Copy + Default + Send + Sync;
    /// Whether a second row of an id in one cell changes nothing.
    const IGNORES_REPEATS: bool;

    /// Lists the input of each picked row.
    fn read(&self, chunk: usize, listing: &mut Listing, inputs: &mut Listed<Self::Input>);

    /// `id` is above 1, and never less than it was for the row before.
    fn add(state: &mut Self::State, id: u32, input: Self::Input);

    /// Notes a row without an id, which counts for nothing but makes its cell exist.
    fn touch(state: &mut Self::State);

    /// Of two states that have seen different ids.
    fn merge(one: Self::State, other: Self::State) -> Self::State;

    /// Whether the cell has rows, and its value.
    fn value(state: Self::State) -> (bool, i64);
}

/// Counts ids. In time order each row is an id of its own, so there it counts rows.
pub struct Distinct;

#[derive(Clone, Copy, Zeroable)]
pub struct Stamped {
    /// The number of the last id seen here, or 1 after rows without an id.
    stamp: u32,
    count: u32,
}

impl Aggregator for Distinct {
    type State = Stamped;
    type Input = ();
    const IGNORES_REPEATS: bool = true;

    fn read(&self, _: usize, _: &mut Listing, _: &mut Listed<()>) {}

    #[inline(always)]
    fn add(state: &mut Stamped, id: u32, _: ()) {
        state.count += u32::from(state.stamp < id);
        state.stamp = id;
    }

    #[inline(always)]
    fn touch(state: &mut Stamped) {
        state.stamp = state.stamp.max(1);
    }

    #[inline(always)]
    fn merge(one: Stamped, other: Stamped) -> Stamped {
        Stamped { stamp: one.stamp | other.stamp, count: one.count + other.count }
    }

    #[inline(always)]
    fn value(state: Stamped) -> (bool, i64) {
        (state.stamp != 0, state.count.into())
    }
}

/// Adds up these amounts, which are in time order.
pub struct Sum(pub Arc<Vec<i64>>);

impl Aggregator for Sum {
    /// Twice the sum, plus one once the cell has a row.
    type State = i64;
    type Input = i64;
    const IGNORES_REPEATS: bool = false;

    fn read(&self, chunk: usize, listing: &mut Listing, inputs: &mut Listed<i64>) {
        let (amounts, mut count) = (&self.0[chunk * CHUNK..], 0);
        listing.picked().each_row(|row| {
            inputs[count] = amounts[row];
            count += 1;
        });
    }

    #[inline(always)]
    fn add(state: &mut i64, _: u32, amount: i64) {
        *state = (*state + (amount << 1)) | 1;
    }

    fn touch(state: &mut i64) {
        *state |= 1;
    }

    #[inline(always)]
    fn merge(one: i64, other: i64) -> i64 {
        ((one & !1) + other) | (one & 1)
    }

    #[inline(always)]
    fn value(state: i64) -> (bool, i64) {
        (state != 0, state >> 1)
    }
}

/// Counts the ids that have two or more distinct codes other than 0 in these planes.
pub struct Repeating(pub Arc<Planes>);

/// Takes the place of an id's first code once the id has been counted.
const COUNTED: u32 = u32::MAX;

impl Aggregator for Repeating {
    /// With the first code that the last id had in this cell.
    type State = (Stamped, u32);
    type Input = u32;
    const IGNORES_REPEATS: bool = false;

    fn read(&self, chunk: usize, listing: &mut Listing, inputs: &mut Listed<u32>) {
        listing.codes(self.0.chunk(chunk), inputs);
    }

    #[inline(always)]
    fn add((cell, first): &mut (Stamped, u32), id: u32, code: u32) {
        let known = select_unpredictable((cell.stamp != id) | (*first == 0), code, *first);
        let is_second = (known != COUNTED) & (code != 0) & (code != known);
        *first = select_unpredictable(is_second, COUNTED, known);
        *cell = Stamped { stamp: id, count: cell.count + u32::from(is_second) };
    }

    fn touch(state: &mut (Stamped, u32)) {
        Distinct::touch(&mut state.0);
    }

    #[inline(always)]
    fn merge(one: (Stamped, u32), other: (Stamped, u32)) -> (Stamped, u32) {
        (Distinct::merge(one.0, other.0), 0)
    }

    #[inline(always)]
    fn value(state: (Stamped, u32)) -> (bool, i64) {
        Distinct::value(state.0)
    }
}
