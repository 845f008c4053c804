use std::time::Duration;

use super::{Rows, each_bit, sum};
use crate::engine::entity_order::{EntityOrder, after_selected, first_selected};
use crate::engine::scan::{Batch, CHUNK, WORDS};
use crate::engine::{Engine, Filter, Stopped, Timeline};

impl Engine {
    /// For each step, the entities with a row for it and for each step before, in order, within `window` of the first.
    pub fn funnel(&self, rows: Rows, steps: &[Vec<Filter>], window: Duration) -> Result<Vec<u32>, Stopped> {
        let order = self.order(rows.id);
        let steps: Vec<_> = steps.iter().map(|filters| Rows { filters, ..rows }.scan(self)).collect();
        let (timeline, window) = (&self.facts.timeline, window.as_micros().try_into().unwrap_or(i64::MAX));
        let clock = Clock { order, timeline, window, longest_slot: timeline.longest_slot() };
        let walk = |stages: &mut Vec<Stage>, batch: &Batch, firsts: &[u64; WORDS]| {
            let chunk = batch.base..order.rows.len().min(batch.base + CHUNK);
            for (number, step) in steps.iter().enumerate() {
                let (earlier, own) = stages.split_at_mut(number);
                step.select(chunk.clone(), false, &mut own[0].matches);
                own[0].advance(earlier.last(), batch, firsts, &clock);
            }
            stages.iter_mut().for_each(|stage| stage.carried = stage.latest_start());
        };
        let threads = rows.walk(self, || (0..steps.len()).map(Stage::new).collect(), walk)?;
        Ok(sum(threads.iter().map(|stages| stages.iter().map(|stage| stage.entities).collect())))
    }
}

/// One step, within the current chunk. A later chain leaves more time, so a row continues the latest one before it.
struct Stage {
    matches: Batch,
    /// The rows with which a chain reaches this step.
    reached: [u64; WORDS],
    /// For each of them, the position at which its chain began. Empty for the first step, where that is the row's own.
    starts: Vec<u32>,
    /// Where the latest chain of earlier chunks began.
    carried: usize,
    /// Whether the current entity has reached the step before, and this one.
    carries: [u64; 2],
    entities: u32,
}

impl Stage {
    fn new(number: usize) -> Stage {
        let starts = vec![0; if number == 0 { 0 } else { CHUNK }];
        Stage { matches: Batch::default(), reached: [0; WORDS], starts, carried: 0, carries: [0; 2], entities: 0 }
    }

    /// Masks find the few rows that follow one of the step before. Only those are looked at one by one.
    fn advance(&mut self, before: Option<&Stage>, batch: &Batch, firsts: &[u64; WORDS], clock: &Clock) {
        let mut latest = before.map_or(0, |before| before.carried);
        for (word, &firsts) in firsts.iter().enumerate() {
            let mut reached = self.matches.selected[word] & batch.selected[word];
            if let Some(before) = before {
                reached &= after_selected(before.reached[word], firsts, &mut self.carries[0]);
                each_bit(reached, |bit| {
                    let start = before.start_of_last(word, !(u64::MAX << bit)).unwrap_or(latest);
                    self.starts[word * 64 + bit] = start as u32;
                    reached ^= u64::from(!clock.is_within_window(start, batch.base + word * 64 + bit)) << bit;
                });
                latest = before.start_of_last(word, u64::MAX).unwrap_or(latest);
            }
            self.reached[word] = reached;
            self.entities += first_selected(reached, firsts, &mut self.carries[1]).count_ones();
        }
    }

    /// Where the chain began that is the last to reach this step among some bits of a word.
    #[inline(always)]
    fn start_of_last(&self, word: usize, among: u64) -> Option<usize> {
        let offset = word * 64 + (self.reached[word] & among).checked_ilog2()? as usize;
        Some(self.starts.get(offset).map_or(self.matches.base + offset, |&start| start as usize))
    }

    fn latest_start(&self) -> usize {
        (0..WORDS).rev().find_map(|word| self.start_of_last(word, u64::MAX)).unwrap_or(self.carried)
    }
}

struct Clock<'a> {
    order: &'a EntityOrder,
    timeline: &'a Timeline,
    window: i64,
    longest_slot: i64,
}

impl Clock<'_> {
    /// The hours mostly decide, which saves fetching the exact times from far away.
    fn is_within_window(&self, earlier: usize, later: usize) -> bool {
        let hour = |position| self.timeline.slot_instants()[self.order.slots.get(position) as usize];
        let instant = |position: usize| self.timeline.instant(self.order.rows[position] as usize);
        let apart = hour(later) - hour(earlier);
        apart + self.longest_slot <= self.window
            || (apart - self.longest_slot < self.window && instant(later) - instant(earlier) <= self.window)
    }
}
