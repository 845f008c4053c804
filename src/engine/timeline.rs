use std::ops::Range;

use chrono_tz::Tz;

use super::Codes;
use super::index::{Section, SectionReader, SectionWriter};
use crate::calendar::{Hour, Interval, MICROS_PER_HOUR, MICROS_PER_SECOND, Moment, Span};

/// The lowest bits of a slot are its hour of the day, so whole days are told apart without reading them.
pub const HOUR_BITS: usize = 5;
const SLOTS_PER_DAY: usize = 1 << HOUR_BITS;

/// When each row happened. A *slot* is an hour of a day that has rows, so a stray row from 1970 costs one day's slots.
#[derive(Debug)]
pub struct Timeline {
    days: Vec<i32>,
    /// The first row of each slot, and the number of rows at the end.
    starts: Vec<u32>,
    /// How far into its hour each row happened.
    ticks: Codes,
    /// A second, unless some time has a fraction.
    micros_per_tick: i64,
    /// When each slot began, in microseconds of UTC.
    slot_instants: Vec<i64>,
    /// The rows from the second pass of an hour that the clocks went back over, in order.
    repeated: Vec<u32>,
    /// How far the clocks went back for each of those.
    set_back: Vec<i64>,
}

impl Timeline {
    /// From wall-clock microseconds in `zone`, in order. `repeated` are the rows whose time it showed for the second time.
    pub fn new(times: &[i64], zone: Tz, repeated: Vec<u32>) -> Timeline {
        let (mut days, mut starts, mut next) = (Vec::new(), Vec::new(), 0);
        while let Some(&time) = times.get(next) {
            let day = Hour::of_micros(time).day();
            days.push(day);
            for slot in 0..SLOTS_PER_DAY {
                let start = Moment::from(Hour::of_day(day).plus(slot.min(24) as i32));
                next += times[next..].partition_point(|&time| time < start.0);
                starts.push(next as u32);
            }
        }
        starts.push(times.len() as u32);

        let is_in_seconds = times.iter().all(|time| time % MICROS_PER_SECOND == 0);
        let micros_per_tick = if is_in_seconds { MICROS_PER_SECOND } else { 1 };
        let mut ticks = Codes::with_capacity((MICROS_PER_HOUR / micros_per_tick) as u32, times.len());
        let micros = times.iter().map(|time| time.rem_euclid(MICROS_PER_HOUR) as u32);
        ticks.extend(micros.map(|micros| if is_in_seconds { micros / MICROS_PER_SECOND as u32 } else { micros }));

        let instant = |hour: Hour| hour.in_zone(zone).timestamp_micros();
        let hours = repeated.iter().map(|&row| Hour::of_micros(times[row as usize]));
        let set_back = hours.map(|hour| instant(hour.plus(1)) - instant(hour) - MICROS_PER_HOUR).collect();
        let slot_instants = hours_of(&days).map(instant).collect();
        Timeline { days, starts, ticks, micros_per_tick, slot_instants, repeated, set_back }
    }

    pub fn empty() -> Timeline {
        Timeline::new(&[], Tz::UTC, Vec::new())
    }

    pub fn rows(&self) -> usize {
        self.ticks.len()
    }

    pub fn rows_in(&self, span: Span) -> usize {
        self.rows_of(self.slot_from(span.start)..self.slot_from(span.end)).len()
    }

    /// The rows of `interval`, unless they are all the rows of the hours that it touches.
    pub fn cut(&self, interval: Interval) -> Option<Range<usize>> {
        if interval.is_whole_hours() {
            return None;
        }
        let (hours, rows) = (interval.span(), self.row_from(interval.start)..self.row_from(interval.end));
        (rows.len() < self.rows_in(hours)).then_some(rows)
    }

    /// The first row at or after `moment`.
    fn row_from(&self, moment: Moment) -> usize {
        let of_hour = self.rows_of(self.slot_from(moment.hour())..self.slot_from(moment.hour().plus(1)));
        let tick = (moment.micros_into_hour() as u64).div_ceil(self.micros_per_tick as u64) as u32;
        self.ticks.first_at_least(of_hour, tick)
    }

    /// The days that have rows. A slot's day is at its place `slot >> HOUR_BITS`.
    pub(super) fn days(&self) -> &[i32] {
        &self.days
    }

    /// The hour of each slot.
    pub(super) fn hours(&self) -> impl Iterator<Item = Hour> {
        hours_of(&self.days)
    }

    pub(super) fn slot_count(&self) -> u32 {
        (self.days.len() * SLOTS_PER_DAY) as u32
    }

    /// Each row's slot.
    pub(super) fn slots(&self) -> Codes {
        let mut slots = Codes::with_capacity(self.slot_count(), self.rows());
        for (slot, rows) in self.starts.windows(2).enumerate() {
            slots.extend((rows[0]..rows[1]).map(|_| slot as u32));
        }
        slots
    }

    /// When each slot began, in microseconds of UTC.
    pub(super) fn slot_instants(&self) -> &[i64] {
        &self.slot_instants
    }

    /// The longest that a slot lasted, in microseconds.
    pub(super) fn longest_slot(&self) -> i64 {
        MICROS_PER_HOUR + self.set_back.iter().max().unwrap_or(&0)
    }

    /// When a row of `slot` happened, in microseconds of UTC.
    pub(super) fn instant(&self, slot: u32, row: u32) -> i64 {
        let micros_into_hour = i64::from(self.ticks.get(row as usize)) * self.micros_per_tick;
        let set_back = self.repeated.binary_search(&row).map_or(0, |place| self.set_back[place]);
        self.slot_instants[slot as usize] + micros_into_hour + set_back
    }

    /// Hands over each row in the order in which they happened. That is their own, but for the hours that came twice.
    pub(super) fn each_row_as_it_happened(&self, mut take: impl FnMut(usize)) {
        let slot = |&row: &u32| self.starts.partition_point(|&start| start <= row) as u32 - 1;
        let mut next = 0;
        for second_pass in self.repeated.chunk_by(|a, b| slot(a) == slot(b)) {
            let hour = self.rows_of(slot(&second_pass[0])..slot(&second_pass[0]) + 1);
            (next..hour.start).for_each(&mut take);
            next = hour.end;
            hour.filter(|&row| second_pass.binary_search(&(row as u32)).is_err()).for_each(&mut take);
            second_pass.iter().for_each(|&row| take(row as usize));
        }
        (next..self.rows()).for_each(take);
    }

    /// The first slot at or after `hour`.
    pub(super) fn slot_from(&self, hour: Hour) -> u32 {
        match self.days.binary_search(&hour.day()) {
            Ok(day) => (day * SLOTS_PER_DAY) as u32 + hour.of_the_day(),
            Err(next_day) => (next_day * SLOTS_PER_DAY) as u32,
        }
    }

    pub(super) fn rows_of(&self, slots: Range<u32>) -> Range<usize> {
        self.starts[slots.start as usize] as usize..self.starts[slots.end as usize] as usize
    }
}

/// The slots after a day's last hour stay empty.
fn hours_of(days: &[i32]) -> impl Iterator<Item = Hour> {
    days.iter().flat_map(|&day| (0..SLOTS_PER_DAY).map(move |slot| Hour::of_day(day).plus(slot.min(23) as i32)))
}

impl Section for Timeline {
    fn write<'a>(&'a self, out: &mut SectionWriter<'a>) {
        out.slice(&self.days);
        out.slice(&self.starts);
        self.ticks.write(out);
        out.value(&self.micros_per_tick);
        out.slice(&self.slot_instants);
        out.slice(&self.repeated);
        out.slice(&self.set_back);
    }

    fn read(stored: &mut SectionReader) -> Option<Timeline> {
        Some(Timeline {
            days: stored.vec()?,
            starts: stored.vec()?,
            ticks: Codes::read(stored)?,
            micros_per_tick: stored.value()?,
            slot_instants: stored.vec()?,
            repeated: stored.vec()?,
            set_back: stored.vec()?,
        })
    }
}
