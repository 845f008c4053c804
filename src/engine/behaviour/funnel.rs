use std::time::Duration;

use super::{Rows, sum};
use crate::engine::derived::Values;
use crate::engine::mask::{CHUNK, Mask, WORDS, after_selected, each_bit, first_selected};
use crate::engine::order::Permutation;
use crate::engine::planes::Planes;
use crate::engine::scan::Batch;
use crate::engine::{Engine, Filter, Stopped, Timeline};

impl Engine {
    /// For each step, the entities with a row for it and for each step before, in order, within `window` of the first.
    pub fn funnel(&self, rows: Rows, steps: &[Vec<Filter>], window: Duration) -> Result<Vec<u32>, Stopped> {
        let steps = steps.iter().map(|filters| Rows { filters, ..rows }.selector(self));
        let steps = steps.collect::<Result<Vec<_>, Stopped>>()?;
        let (slots, permutation) = (self.planes(Values::Slot, Some(rows.id))?, self.permutation(rows.id)?);
        let (timeline, window) = (&self.facts.timeline, window.as_micros().try_into().unwrap_or(i64::MAX));
        let clock =
            Clock { slots: &slots, permutation: &permutation, timeline, window, longest_slot: timeline.longest_slot() };
        let walk = |stages: &mut Vec<Stage>, batch: &mut Batch| {
            for (stage, step) in stages.iter_mut().zip(&steps) {
                (stage.base, stage.reached) = (batch.chunk * CHUNK, batch.selected);
                step.keep_passing(batch.chunk, &mut stage.reached, &mut batch.registers);
            }
            batch.registers.listing.pick(&Mask::ALL);
            let slots_of_chunk = batch.registers.listing.codes(slots.chunk(batch.chunk), &mut batch.registers.codes);
            for number in 0..stages.len() {
                let (earlier, own) = stages.split_at_mut(number);
                own[0].advance(earlier.last(), &batch.firsts, slots_of_chunk, &clock);
            }
            stages.iter_mut().for_each(|stage| stage.carried = stage.latest_start());
        };
        let threads = rows.walk(self, || (0..steps.len()).map(Stage::new).collect(), walk)?;
        Ok(sum(steps.len(), threads.iter().map(|stages| stages.iter().map(|stage| stage.entities).collect())))
    }
}

/// One step, within the current chunk. A later chain leaves more time, so a row continues the latest one before it.
struct Stage {
    /// The chunk's first position.
    base: usize,
    /// The rows that match this step, and after [`Stage::advance`] those with which a chain reaches it.
    reached: Mask,
    /// For each of them, the position at which its chain began. Empty for the first step, where that is the row's own.
    starts: Vec<u32>,
    /// Where the latest chain of earlier chunks began.
    carried: usize,
    /// Whether the current entity has reached the step before, and whether it has yet to reach this one.
    carries: [bool; 2],
    entities: u32,
}

impl Stage {
    fn new(number: usize) -> Stage {
        let starts = vec![0; if number == 0 { 0 } else { CHUNK }];
        Stage { base: 0, reached: Mask::NONE, starts, carried: 0, carries: [false; 2], entities: 0 }
    }

    /// Masks find the few rows that follow one of the step before. Only those are looked at one by one.
    fn advance(&mut self, before: Option<&Stage>, firsts: &Mask, slots: &[u32], clock: &Clock) {
        let mut latest = before.map_or(0, |before| before.carried);
        for (word, &firsts) in firsts.0.iter().enumerate() {
            let mut reached = self.reached.0[word];
            if let Some(before) = before {
                reached &= after_selected(before.reached.0[word], firsts, &mut self.carries[0]);
                each_bit(reached, |bit| {
                    let start = before.start_of_last(word, !(u64::MAX << bit)).unwrap_or(latest);
                    self.starts[word * 64 + bit] = start as u32;
                    let start_slot = slots.get(start.wrapping_sub(self.base)).copied();
                    let start = (start, start_slot.unwrap_or_else(|| clock.slots.get(start)));
                    let own = (self.base + word * 64 + bit, slots[word * 64 + bit]);
                    reached ^= u64::from(!clock.is_within_window(start, own)) << bit;
                });
                latest = before.start_of_last(word, u64::MAX).unwrap_or(latest);
            }
            self.reached.0[word] = reached;
            self.entities += first_selected(reached, firsts, &mut self.carries[1]).count_ones();
        }
    }

    /// Where the chain began that is the last to reach this step among some bits of a word.
    #[inline(always)]
    fn start_of_last(&self, word: usize, among: u64) -> Option<usize> {
        let offset = word * 64 + (self.reached.0[word] & among).checked_ilog2()? as usize;
        Some(self.starts.get(offset).map_or(self.base + offset, |&start| start as usize))
    }

    fn latest_start(&self) -> usize {
        (0..WORDS).rev().find_map(|word| self.start_of_last(word, u64::MAX)).unwrap_or(self.carried)
    }
}

struct Clock<'a> {
    slots: &'a Planes,
    permutation: &'a Permutation,
    timeline: &'a Timeline,
    window: i64,
    longest_slot: i64,
}

impl Clock<'_> {
    /// Each row is given by its position and slot. The slots mostly decide, which saves fetching exact times from far away.
    fn is_within_window(&self, earlier: (usize, u32), later: (usize, u32)) -> bool {
        let hour = |(_, slot): (usize, u32)| self.timeline.slot_instants()[slot as usize];
        let instant = |(position, slot): (usize, u32)| self.timeline.instant(slot, self.permutation.rows[position]);
        let apart = hour(later) - hour(earlier);
        apart + self.longest_slot <= self.window
            || (apart - self.longest_slot < self.window && instant(later) - instant(earlier) <= self.window)
    }
}
