use std::ops::Range;
use std::sync::Arc;

use chrono_tz::Tz;

use super::{Codes, Column};
use crate::calendar::{Hour, Interval, MICROS_PER_HOUR, Moment, Span};

/// When each row happened. A *slot* is an hour that has rows, so a stray row from 1970 costs one slot.
#[derive(Debug)]
pub struct Timeline {
    hours: Vec<Hour>,
    /// The first row of each slot, and the number of rows at the end.
    starts: Vec<u32>,
    pub(super) slots: Arc<Codes>,
    micros_into_hour: Vec<u32>,
    /// When each slot began, in microseconds of UTC.
    slot_instants: Vec<i64>,
    /// The rows from the second pass of an hour that the clocks went back over, in order, each with how far they went.
    repeated: Vec<(u32, i64)>,
}

impl Timeline {
    /// From wall-clock microseconds, in order.
    pub fn new(times: &[i64]) -> Timeline {
        let (mut hours, mut starts) = (Vec::new(), vec![0]);
        for rows in times.chunk_by(|&a, &b| Hour::of_micros(a) == Hour::of_micros(b)) {
            hours.push(Hour::of_micros(rows[0]));
            starts.push(starts[starts.len() - 1] + rows.len() as u32);
        }
        let mut slots = Codes::with_capacity(hours.len() as u32, times.len());
        for (slot, rows) in starts.windows(2).enumerate() {
            slots.extend((rows[0]..rows[1]).map(|_| slot as u32));
        }
        let micros_into_hour = times.iter().map(|time| time.rem_euclid(MICROS_PER_HOUR) as u32).collect();
        let slot_instants = hours.iter().map(|&hour| Moment::from(hour).0).collect();
        Timeline { hours, starts, slots: Arc::new(slots), micros_into_hour, slot_instants, repeated: Vec::new() }
    }

    /// Puts the wall clock in `zone`. `repeated` are the rows, in order, whose time it showed for the second time.
    pub fn in_zone(mut self, zone: Tz, repeated: impl Iterator<Item = usize>) -> Timeline {
        let instant = |hour: Hour| hour.in_zone(zone).timestamp_micros();
        self.slot_instants = self.hours.iter().map(|&hour| instant(hour)).collect();
        let set_back = |hour: Hour| instant(hour.plus(1)) - instant(hour) - MICROS_PER_HOUR;
        self.repeated = repeated.map(|row| (row as u32, set_back(self.hours[self.slots.get(row) as usize]))).collect();
        self
    }

    pub fn rows(&self) -> usize {
        self.micros_into_hour.len()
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
        let is_earlier = |&micros: &u32| i64::from(micros) < moment.micros_into_hour();
        of_hour.start + self.micros_into_hour[of_hour].partition_point(is_earlier)
    }

    /// The hour of each slot.
    pub fn hours(&self) -> &[Hour] {
        &self.hours
    }

    /// When each slot began, in microseconds of UTC.
    pub(super) fn slot_instants(&self) -> &[i64] {
        &self.slot_instants
    }

    /// The longest that a slot lasted, in microseconds.
    pub(super) fn longest_slot(&self) -> i64 {
        MICROS_PER_HOUR + self.repeated.iter().map(|&(_, set_back)| set_back).max().unwrap_or(0)
    }

    /// When the row happened, in microseconds of UTC.
    pub(super) fn instant(&self, row: usize) -> i64 {
        let by_the_clock = self.slot_instants[self.slots.get(row) as usize] + i64::from(self.micros_into_hour[row]);
        by_the_clock + self.set_back(row).unwrap_or(0)
    }

    fn set_back(&self, row: usize) -> Option<i64> {
        let place = self.repeated.binary_search_by_key(&row, |&(row, _)| row as usize).ok()?;
        Some(self.repeated[place].1)
    }

    /// Hands over each row in the order in which they happened. That is their own, but for the hours that came twice.
    pub(super) fn each_row_as_it_happened(&self, mut take: impl FnMut(usize)) {
        let slot = |&(row, _): &(u32, i64)| self.slots.get(row as usize);
        let mut next = 0;
        for second_pass in self.repeated.chunk_by(|a, b| slot(a) == slot(b)) {
            let hour = self.rows_of(slot(&second_pass[0])..slot(&second_pass[0]) + 1);
            (next..hour.start).for_each(&mut take);
            next = hour.end;
            hour.filter(|&row| self.set_back(row).is_none()).for_each(&mut take);
            second_pass.iter().for_each(|&(row, _)| take(row as usize));
        }
        (next..self.rows()).for_each(take);
    }

    pub fn hour_of_day(&self) -> Column {
        let mut codes = Codes::with_capacity(23, self.rows());
        for (hour, rows) in self.hours.iter().zip(self.starts.windows(2)) {
            codes.extend((rows[0]..rows[1]).map(|_| hour.of_the_day()));
        }
        Column::new(codes, 24)
    }

    /// The first slot at or after `hour`.
    pub(super) fn slot_from(&self, hour: Hour) -> u32 {
        self.hours.partition_point(|&slot| slot < hour) as u32
    }

    pub(super) fn rows_of(&self, slots: Range<u32>) -> Range<usize> {
        self.starts[slots.start as usize] as usize..self.starts[slots.end as usize] as usize
    }

    /// Each day that has rows, with those rows.
    pub(super) fn days(&self) -> impl Iterator<Item = (i32, Range<usize>)> {
        let mut next = 0;
        self.hours.chunk_by(|a, b| a.day() == b.day()).map(move |hours| {
            let first = next;
            next += hours.len() as u32;
            (hours[0].day(), self.rows_of(first..next))
        })
    }
}
