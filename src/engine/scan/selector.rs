//! Which rows of a chunk lie in a question's range and pass its filters.

use std::ops::Range;
use std::sync::Arc;

use super::input::Input;
use crate::engine::derived::Values;
use crate::engine::mask::{CHUNK, Mask};
use crate::engine::matcher::{Matcher, Registers};
use crate::engine::order::{Permutation, RowOrder};
use crate::engine::planes::Planes;
use crate::engine::vector::{self, vectorized};
use crate::engine::{CodeSet, Engine, Field, GroupBy, Stopped};

pub struct Selector {
    order: Arc<RowOrder>,
    /// The range, as a run of rows in time order.
    rows: Range<usize>,
    time: TimeTest,
    filters: Vec<(Input, Matcher)>,
}

/// How to tell the rows of the range from the others in a chunk that has both.
enum TimeTest {
    /// In time order.
    Positions,
    Slots {
        slots: Arc<Planes>,
        from: Matcher,
        before: Matcher,
    },
    /// For bounds within an hour.
    Rows(Arc<Permutation>),
}

impl Selector {
    pub fn new(
        engine: &Engine,
        group_by: &GroupBy,
        conditions: &[Field],
        order: Option<usize>,
    ) -> Result<Selector, Stopped> {
        let timeline = &engine.facts.timeline;
        let [start, end] = [0, group_by.buckets()].map(|edge| timeline.slot_from(group_by.edges[edge]));
        let mut rows = timeline.rows_of(start..end);
        if let Some(cut) = &group_by.cut {
            rows = rows.start.max(cut.start)..rows.end.min(cut.end);
        }
        let time = match (order, &group_by.cut) {
            (None, _) => TimeTest::Positions,
            (Some(id), Some(_)) => TimeTest::Rows(engine.permutation(id)?),
            (Some(_), None) => TimeTest::Slots {
                slots: engine.planes(Values::Slot, order)?,
                from: Matcher::new(&CodeSet::run(start..timeline.slot_count()), timeline.slot_count()),
                before: Matcher::new(&CodeSet::run(0..end), timeline.slot_count()),
            },
        };
        let holds = CodeSet::run(1..2);
        let tests = group_by.filters.iter().map(|filter| (filter.field, &filter.allowed));
        let mut filters = Vec::new();
        for (field, allowed) in tests.chain(conditions.iter().map(|&field| (field, &holds))) {
            let matcher = Matcher::new(allowed, field.cardinality(&engine.facts));
            filters.push((Input::new(engine, group_by, field, order)?, matcher));
        }
        Ok(Selector { order: engine.order(order)?, rows, time, filters })
    }

    pub fn rows(&self) -> &Range<usize> {
        &self.rows
    }

    /// Clears the other rows of `selected`, and says whether any is left.
    pub fn keep(&self, chunk: usize, selected: &mut Mask, registers: &mut Registers) -> bool {
        self.keep_in_range(chunk, selected, registers) && self.keep_passing(chunk, selected, registers)
    }

    /// The same for the filters alone.
    pub fn keep_passing(&self, chunk: usize, selected: &mut Mask, registers: &mut Registers) -> bool {
        let mut computed = Mask::NONE;
        for (input, matcher) in &self.filters {
            input.compute(chunk, &mut computed, registers);
            if !matcher.keep(input.planes(chunk, &computed), selected, registers) {
                return false;
            }
        }
        true
    }

    fn keep_in_range(&self, chunk: usize, selected: &mut Mask, registers: &mut Registers) -> bool {
        let zone = self.order.zone(chunk);
        let (has_earlier, has_later) = (zone.start < self.rows.start, self.rows.end < zone.end);
        if !has_earlier && !has_later {
            return true;
        }
        let in_range = match &self.time {
            TimeTest::Slots { slots, from, before } => {
                let planes = slots.chunk(chunk);
                slots.read_ahead(chunk, from.lowest_plane().min(before.lowest_plane())..planes.len());
                return (!has_earlier || from.keep(planes, selected, registers))
                    && (!has_later || before.keep(planes, selected, registers));
            }
            TimeTest::Positions => Mask::of_range(chunk, &self.rows),
            TimeTest::Rows(permutation) => {
                let (first, count) = (self.rows.start as u32, self.rows.len() as u32);
                let (mut flags, mut in_range) = ([0; CHUNK], Mask::NONE);
                vectorized!(for (flag, row) in flags.iter_mut().zip(&permutation.rows[chunk * CHUNK..]) {
                    *flag = u8::from(row.wrapping_sub(first) < count);
                });
                vector::pack(&flags, std::slice::from_mut(&mut in_range));
                in_range
            }
        };
        selected.keep(&in_range);
        !selected.is_empty()
    }
}
