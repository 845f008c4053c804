//! Analyses that follow each entity through time. All of them walk the rows in the order of an id.

mod funnel;
mod lifecycle;
mod paths;
mod retention;

pub use lifecycle::Change;
pub use paths::Edge;
pub use retention::CohortRules;

use super::mask::{Mask, WORDS, after_selected};
use super::scan::{Batch, Scan, Selector};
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

impl Rows<'_> {
    fn group_by(&self) -> GroupBy {
        let edges = vec![self.span.start, self.span.end];
        GroupBy { filters: self.filters.to_vec(), deadline: self.deadline, ..GroupBy::buckets_between(edges) }
    }

    fn selector(&self, engine: &Engine) -> Result<Selector, Stopped> {
        Selector::new(engine, &self.group_by(), &[], Some(self.id))
    }

    /// Gives each thread a state of its own, which sees whole entities a chunk at a time, and returns them all.
    fn walk<S: Send>(
        &self,
        engine: &Engine,
        state: impl Fn() -> S + Sync,
        take: impl Fn(&mut S, &mut Batch) + Sync,
    ) -> Result<Vec<S>, Stopped> {
        let scan = Scan::new(engine, &self.group_by(), &[], Some(self.id))?;
        let of_entities = |state: &mut S, batch: &mut Batch| {
            if batch.has_ids {
                take(state, batch);
            }
        };
        Ok(scan.walk(state, of_entities)?.states)
    }
}

/// Keeps each entity's selected rows from the first of them that is in `entries` on.
fn keep_from_entry(batch: &mut Batch, entries: &Mask, has_entered: &mut bool) {
    for word in 0..WORDS {
        let entries = entries.0[word] & batch.selected.0[word];
        batch.selected.0[word] &= entries | after_selected(entries, batch.firsts.0[word], has_entered);
    }
}

/// Adds up the threads' counts, of which there are `length` each.
fn sum(length: usize, counts: impl IntoIterator<Item = Vec<u32>>) -> Vec<u32> {
    let mut sums = vec![0; length];
    for counts in counts {
        sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
    sums
}
