use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::codes::{Code, each_width};
use super::{CodeSet, Codes};
use crate::calendar::{Hour, Interval, MICROS_PER_HOUR, Moment, Span};

/// A cube's detail rows, in time order.
#[derive(Debug)]
pub struct Facts {
    pub timeline: Timeline,
    pub columns: Vec<Column>,
    /// What is summed, as integers in units of each measure's last decimal place.
    pub amounts: Vec<Vec<i64>>,
}

/// A dimension, an id (0 is nobody) or a condition (1 where it holds).
#[derive(Debug)]
pub struct Column {
    pub codes: Arc<Codes>,
    pub cardinality: u32,
    rows_below: OnceLock<Vec<u32>>,
}

impl Column {
    pub fn new(codes: Codes, cardinality: u32) -> Column {
        Column { codes: Arc::new(codes), cardinality, rows_below: OnceLock::new() }
    }

    /// An estimate, from a sample, of the part of all rows that has one of `allowed`.
    pub(super) fn selectivity(&self, allowed: &CodeSet) -> f64 {
        let below = self.rows_below.get_or_init(|| {
            let mut below = vec![0; self.cardinality as usize + 1];
            each_width!(&*self.codes, codes => {
                codes.iter().step_by(codes.len() / 50_000 + 1).for_each(|code| below[code.index() + 1] += 1)
            });
            (1..below.len()).for_each(|code| below[code] += below[code - 1]);
            below
        });
        let selected: u32 = allowed.runs().iter().map(|run| below[run.end as usize] - below[run.start as usize]).sum();
        f64::from(selected) / f64::from(below[self.cardinality as usize].max(1))
    }
}

/// When each row happened. A *slot* is an hour that has rows, so a stray row from 1970 costs one slot.
#[derive(Debug)]
pub struct Timeline {
    hours: Vec<Hour>,
    /// The first row of each slot, and the number of rows at the end.
    starts: Vec<u32>,
    pub(super) slots: Arc<Codes>,
    micros_into_hour: Vec<u32>,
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
        Timeline { hours, starts, slots: Arc::new(slots), micros_into_hour }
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

    pub fn micros(&self, row: usize) -> i64 {
        i64::from(self.hours[self.slots.get(row) as usize].0) * MICROS_PER_HOUR + i64::from(self.micros_into_hour[row])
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
