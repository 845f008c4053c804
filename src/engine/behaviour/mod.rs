//! Analyses that follow each entity through time. All of them walk the rows in visitor order.

mod funnel;
mod lifecycle;
mod paths;
mod retention;

pub use lifecycle::Change;
pub use paths::Edge;
pub use retention::CohortRules;

use super::scan::{Batch, Scan, WORDS};
use super::{Deadline, Engine, Filter, GroupBy, Stopped};
use crate::calendar::Span;

/// The rows that an analysis reads.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    /// The id column of the entities, or of the sessions.
    pub id: usize,
    pub span: Span,
    pub filters: &'a [Filter],
    pub deadline: Deadline,
}

/// Sees the selected rows of one entity after another, each entity's in time order.
trait Follower: Send {
    fn row(&mut self, position: usize, is_entitys_first: bool);

    fn end(&mut self) {}
}

impl Rows<'_> {
    fn scan(&self, engine: &Engine) -> Scan {
        let edges = vec![self.span.start, self.span.end];
        let group_by =
            GroupBy { filters: self.filters.to_vec(), deadline: self.deadline, ..GroupBy::buckets_between(edges) };
        Scan::new(engine, &group_by, &[], Some(self.id))
    }

    /// Gives each thread a state of its own, which sees whole entities a chunk at a time, and returns them all.
    fn walk<S: Send>(
        &self,
        engine: &Engine,
        state: impl Fn() -> S + Sync,
        take: impl Fn(&mut S, &Batch, &[u64; WORDS]) + Sync,
    ) -> Result<Vec<S>, Stopped> {
        let take = |state: &mut S, batch: &mut Batch, firsts: &[u64; WORDS]| take(state, batch, firsts);
        engine.order(self.id).walk(&self.scan(engine), self.deadline, state, take)
    }

    fn follow<F: Follower>(&self, engine: &Engine, follower: impl Fn() -> F + Sync) -> Result<Vec<F>, Stopped> {
        let mut followers = self.walk(engine, follower, show_rows)?;
        followers.iter_mut().for_each(F::end);
        Ok(followers)
    }
}

/// A function of its own, so that the compiler knows the follower to be unshared and keeps it in registers.
#[inline(never)]
fn show_rows(follower: &mut impl Follower, batch: &Batch, firsts: &[u64; WORDS]) {
    for (word, (&selected, firsts)) in batch.selected.iter().zip(firsts).enumerate() {
        let base = batch.base + word * 64;
        each_bit(selected, |bit| follower.row(base + bit, firsts >> bit & 1 == 1));
    }
}

#[inline(always)]
fn each_bit(mut bits: u64, mut take: impl FnMut(usize)) {
    while bits != 0 {
        take(bits.trailing_zeros() as usize);
        bits &= bits - 1;
    }
}

/// Adds up the threads' counts.
fn sum(counts: impl IntoIterator<Item = Vec<u32>>) -> Vec<u32> {
    let add = |mut sums: Vec<u32>, counts: Vec<u32>| {
        sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        sums
    };
    counts.into_iter().reduce(add).unwrap_or_default()
}
