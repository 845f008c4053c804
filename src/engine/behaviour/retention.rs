use std::hint::select_unpredictable;

use itertools::izip;

use super::{Rows, keep_from_entry, sum};
use crate::calendar::{Hour, Span};
use crate::engine::derived::Values;
use crate::engine::mask::Mask;
use crate::engine::matcher::Registers;
use crate::engine::{Engine, Filter, Stopped};

// What a row is to its entity, as bits.
const IS_FIRST: u8 = 1;
const MAY_JOIN: u8 = 2;
const IS_RETURN: u8 = 4;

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
    of_new: bool,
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
        let bucket = |hour: Hour| edges.partition_point(|&edge| edge <= hour).saturating_sub(1) as u32;
        let bucket_of_slot: Vec<u32> = timeline.hours().map(bucket).collect();
        let first_slots: Vec<u32> = edges.iter().map(|&edge| timeline.slot_from(edge.max(rows.span.start))).collect();
        let slots = self.planes(Values::Slot, Some(rows.id))?;
        let first_seen = rules.of_new.then(|| self.planes(Values::FirstSlot(rows.id), Some(rows.id))).transpose()?;
        let followed = Rows { span: Span { start: rows.span.start, end: edges[edges.len() - 1] }, ..rows };
        let start = Rows { filters: rules.start, ..rows }.selector(self)?;
        let returning = Rows { filters: rules.returning, ..followed }.selector(self)?;
        let length = (edges.len() - 1) * (offsets + 1);
        let cohorts = || Cohorts {
            of_new: rules.of_new,
            bucket_of_slot: &bucket_of_slot,
            first_slots: &first_slots,
            end_of_joining: timeline.slot_from(rows.span.end),
            offsets,
            counts: vec![0; length],
            bucket: 0,
            sizes: vec![0; edges.len() - 1],
            latest: NO_COHORT,
            before_latest: NO_COHORT,
            joined_before: vec![NO_COHORT; edges.len()],
        };
        // Only an entity with a row in the range can join a cohort, and masks drop the others' later rows.
        let in_range = Rows { filters: &[], ..rows }.selector(self)?;
        let threads = followed.walk(
            self,
            || (cohorts(), false),
            |(cohorts, has_entered), batch| {
                let (chunk, mut entries) = (batch.chunk, batch.selected);
                in_range.keep(chunk, &mut entries, &mut batch.registers);
                keep_from_entry(batch, &entries, has_entered);
                let mut roles = [batch.firsts, Mask::ALL, Mask::ALL];
                start.keep_passing(chunk, &mut roles[1], &mut batch.registers);
                returning.keep_passing(chunk, &mut roles[2], &mut batch.registers);

                let Registers { listing, codes, other_codes, .. } = &mut batch.registers;
                listing.pick(&batch.selected);
                let slots = listing.codes(slots.chunk(chunk), codes);
                let first_seen = listing.codes(first_seen.as_ref().map_or(&[], |it| it.chunk(chunk)), other_codes);
                cohorts.follow(slots, first_seen, listing.bytes(&roles));
            },
        )?;
        let counts = sum(length, threads.into_iter().map(|(cohorts, _)| cohorts.finish()));
        Ok(counts.chunks(offsets + 1).map(<[u32]>::to_vec).collect())
    }
}

impl Cohorts<'_> {
    /// Takes each row's slot, the slot in which its entity was first seen, and its roles.
    #[inline(never)]
    fn follow(&mut self, slots: &[u32], first_seen: &[u32], roles: &[u8]) {
        for (&slot, &first_seen, &roles) in izip!(slots, first_seen, roles) {
            self.row(slot, first_seen, roles);
        }
    }

    /// Branches only for an entity with several cohorts in reach, since no predictor can guess who comes back.
    #[inline(always)]
    fn row(&mut self, slot: u32, first_seen: u32, roles: u8) {
        let (bucket, width) = (self.bucket_of_slot[slot as usize] as usize, self.offsets + 1);
        let [is_entitys_first, may_join, is_return] = [IS_FIRST, MAY_JOIN, IS_RETURN].map(|role| roles & role != 0);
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

        let is_eligible =
            if self.of_new { is_entitys_first & (first_seen >= self.first_slots[bucket]) } else { bucket != latest };
        let joins = may_join & is_eligible & (slot < self.end_of_joining);
        self.sizes[bucket] += u32::from(joins);
        self.joined_before[select_unpredictable(joins, bucket, self.sizes.len())] = latest;
        self.before_latest = select_unpredictable(joins, latest, self.before_latest);
        self.bucket = select_unpredictable(is_return, bucket, returned_in);
        self.latest = select_unpredictable(joins, bucket, latest);
    }

    fn finish(mut self) -> Vec<u32> {
        self.counts.iter_mut().step_by(self.offsets + 1).zip(&self.sizes).for_each(|(count, size)| *count = *size);
        self.counts
    }
}
