use std::sync::{Arc, OnceLock};

use super::codes::{Code, each_width};
use super::{CodeSet, Codes, Timeline};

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
