use std::hint::select_unpredictable;

use super::{Follower, Rows, show_rows, sum};
use crate::calendar::{Hour, Span};
use crate::engine::entity_order::after_selected;
use crate::engine::scan::{Batch, CHUNK, WORDS};
use crate::engine::{Codes, Engine, Field, Filter, Stopped};

/// Out of the reach of every bucket.
const NO_COHORT: usize = usize::MAX / 2;

/// Who joins a cohort, and what counts as coming back.
#[derive(Clone, Copy)]
pub struct CohortRules<'a> {
    /// Whether an entity joins only in the bucket in which it was first seen, and by its first row.
    pub of_new: bool,
    pub start: &'a [Filter],
    pub returning: &'a [Filter],
}

struct Cohorts<'a> {
    /// The chunk's rows that may join a cohort, and those that are a return. `None` where all are both.
    roles: Option<[Batch; 2]>,
    slots: &'a Codes,
    /// For cohorts of new entities.
    first_seen: Option<&'a Codes>,
    bucket_of_slot: &'a [u32],
    /// For each bucket, its first slot within the range.
    first_slots: &'a [u32],
    /// Rows from this slot on put nobody into a cohort.
    end_of_joining: u32,
    offsets: usize,
    /// For each cohort its size, and then those retained at each offset.
    counts: Vec<u32>,
    /// Counted apart, so that a row's two additions never wait for each other.
    sizes: Vec<u32>,
    /// The latest bucket in which the entity came back, and its last two cohorts.
    bucket: usize,
    latest: usize,
    before_latest: usize,
    /// For each of its cohorts, the one before. A last place takes what the other rows write.
    joined_before: Vec<usize>,
}

impl Engine {
    /// Cohorts form in `rows.span`. `edges` start with it, and go on through the last cohort's `offsets` later buckets.
    /// Returns, for each bucket, the size of its cohort and then the number retained at each offset.
    pub fn retention(
        &self,
        rows: Rows,
        edges: &[Hour],
        offsets: usize,
        rules: CohortRules,
    ) -> Result<Vec<Vec<u32>>, Stopped> {
        let timeline = &self.facts.timeline;
        let bucket = |hour: &Hour| edges.partition_point(|edge| edge <= hour).saturating_sub(1) as u32;
        let bucket_of_slot: Vec<u32> = timeline.hours().iter().map(bucket).collect();
        let first_slots: Vec<u32> = edges.iter().map(|&edge| timeline.slot_from(edge.max(rows.span.start))).collect();
        let first_seen = rules.of_new.then(|| self.codes(Field::IsNew(rows.id), Some(rows.id)));
        let followed = Rows { span: Span { start: rows.span.start, end: edges[edges.len() - 1] }, ..rows };
        let has_roles = !rules.start.is_empty() || !rules.returning.is_empty();
        let roles = [Rows { filters: rules.start, ..rows }, Rows { filters: rules.returning, ..followed }]
            .map(|rows| rows.scan(self));
        let cohorts = || Cohorts {
            roles: has_roles.then(Default::default),
            slots: &self.order(rows.id).slots,
            first_seen: first_seen.as_deref(),
            bucket_of_slot: &bucket_of_slot,
            first_slots: &first_slots,
            end_of_joining: timeline.slot_from(rows.span.end),
            offsets,
            counts: vec![0; (edges.len() - 1) * (offsets + 1)],
            bucket: 0,
            sizes: vec![0; edges.len() - 1],
            latest: NO_COHORT,
            before_latest: NO_COHORT,
            joined_before: vec![NO_COHORT; edges.len()],
        };
        // Only an entity with a row in the range can join a cohort, and masks drop the others' later rows.
        let in_range = Rows { filters: &[], ..rows }.scan(self);
        let take = |(cohorts, joiners, carry): &mut (Cohorts, Batch, u64), batch: &Batch, firsts: &[u64; WORDS]| {
            let chunk = batch.base..timeline.rows().min(batch.base + CHUNK);
            for (scan, selected) in roles.iter().zip(cohorts.roles.iter_mut().flatten()) {
                scan.select(chunk.clone(), false, selected);
            }
            in_range.select(chunk, true, joiners);
            for (kept, (selected, &firsts)) in joiners.selected.iter_mut().zip(batch.selected.iter().zip(firsts)) {
                *kept = selected & (*kept | after_selected(*kept & selected, firsts, carry));
            }
            show_rows(cohorts, joiners, firsts);
        };
        let threads = followed.walk(self, || (cohorts(), Batch::default(), 0), take)?;
        let counts = threads.into_iter().map(|(mut cohorts, ..)| {
            cohorts.end();
            cohorts.counts
        });
        Ok(sum(counts).chunks(offsets + 1).map(<[u32]>::to_vec).collect())
    }
}

impl Follower for Cohorts<'_> {
    /// Branches only for an entity with several cohorts in reach, since no predictor can guess who comes back.
    #[inline(always)]
    fn row(&mut self, position: usize, is_entitys_first: bool) {
        let (slot, width) = (self.slots.get(position), self.offsets + 1);
        let bucket = self.bucket_of_slot[slot as usize] as usize;
        let [may_join, is_return] = match &self.roles {
            Some([start, returning]) => [start.is_selected(position), returning.is_selected(position)],
            None => [true; 2],
        };
        let returned_in = select_unpredictable(is_entitys_first, NO_COHORT, self.bucket);
        let latest = select_unpredictable(is_entitys_first, NO_COHORT, self.latest);
        let is_retained = is_return & (bucket != returned_in) & (bucket.wrapping_sub(latest) <= self.offsets);
        let cell = |cohort: usize| cohort.wrapping_mul(width).wrapping_add(bucket.wrapping_sub(cohort));
        self.counts[select_unpredictable(is_retained, cell(latest), bucket * width)] += u32::from(is_retained);

        let mut earlier = select_unpredictable(is_retained, self.before_latest, NO_COHORT);
        while bucket.wrapping_sub(earlier) <= self.offsets {
            self.counts[cell(earlier)] += 1;
            earlier = self.joined_before[earlier];
        }

        let is_eligible = match self.first_seen {
            Some(first_seen) => is_entitys_first & (first_seen.get(position) >= self.first_slots[bucket]),
            None => bucket != latest,
        };
        let joins = may_join & is_eligible & (slot < self.end_of_joining);
        self.sizes[bucket] += u32::from(joins);
        self.joined_before[select_unpredictable(joins, bucket, self.sizes.len())] = latest;
        self.before_latest = select_unpredictable(joins, latest, self.before_latest);
        self.bucket = select_unpredictable(is_return, bucket, returned_in);
        self.latest = select_unpredictable(joins, bucket, latest);
    }

    fn end(&mut self) {
        self.counts.iter_mut().step_by(self.offsets + 1).zip(&self.sizes).for_each(|(count, size)| *count = *size);
    }
}
