use super::{Rows, sum};
use crate::calendar::{Hour, Span};
use crate::engine::derived::Values;
use crate::engine::scan::Batch;
use crate::engine::timeline::HOUR_BITS;
use crate::engine::{Engine, Stopped};

#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub churned: u32,
    pub came_back: u32,
}

/// Days count from the range's first.
struct Absences<'a> {
    /// Each day that has rows.
    days: &'a [i32],
    gap: i32,
    /// For each day, the churned and those who came back. A last pair takes what falls outside the range.
    counts: Vec<u32>,
    last_active: i32,
}

/// Before the first entity: so long ago that it churns before any range.
const LONG_AGO: i32 = i32::MIN / 2;

impl Engine {
    /// For each day of `rows.span`, which is whole days.
    pub fn lifecycle(&self, rows: Rows, gap: u16) -> Result<Vec<Change>, Stopped> {
        let days = rows.span.hours() as usize / 24;
        let with_rows: Vec<i32> = self.facts.timeline.days().iter().map(|day| day - rows.span.start.day()).collect();
        let history = Rows { span: Span { start: Hour(i32::MIN), end: rows.span.end }, ..rows };
        let (slots, length) = (self.planes(Values::Slot, Some(rows.id))?, 2 * (days + 1));
        let absences =
            || Absences { days: &with_rows, gap: gap.into(), counts: vec![0; length], last_active: LONG_AGO };
        let threads = history.walk(self, absences, |absences, Batch { chunk, selected, firsts, registers, .. }| {
            registers.listing.pick(selected);
            let days = registers.listing.codes(&slots.chunk(*chunk)[HOUR_BITS..], &mut registers.codes);
            absences.follow(days, registers.listing.flags(firsts));
        })?;
        let counts = sum(length, threads.into_iter().map(Absences::finish));
        Ok(counts.chunks(2).take(days).map(|day| Change { churned: day[0], came_back: day[1] }).collect())
    }
}

impl Absences<'_> {
    /// Free of branches, since no predictor can guess who comes back.
    #[inline(always)]
    fn count(&mut self, day: i32, which: usize, happened: bool) {
        let outside = self.counts.len() / 2 - 1;
        self.counts[2 * (day as usize).min(outside) + which] += u32::from(happened);
    }

    /// Takes each row's place among the days, and whether it is its entity's first.
    #[inline(never)]
    fn follow(&mut self, days: &[u32], are_firsts: &[u8]) {
        for (&day, &is_first) in days.iter().zip(are_firsts) {
            let (day, is_first) = (self.days[day as usize], is_first == 1);
            let was_away = day - self.last_active > self.gap;
            self.count(self.last_active + self.gap, 0, is_first | was_away);
            self.count(day, 1, !is_first & was_away);
            self.last_active = day;
        }
    }

    fn finish(mut self) -> Vec<u32> {
        self.count(self.last_active + self.gap, 0, true);
        self.counts
    }
}
