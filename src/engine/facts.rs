use super::{Codes, Timeline};

/// A cube's detail rows. Their columns are read only when a question or the index needs them.
pub struct Facts {
    pub timeline: Timeline,
    /// For each column, the number of its codes. A column is a dimension, an id (0 is nobody) or a condition (1 where it holds).
    pub cardinalities: Vec<u32>,
    /// The column that is not stored, since it is a part of the time.
    pub hour_of_day: Option<usize>,
    /// A dimension of up to 256 values, by which ids are placed. A filter on it then selects neighbours, and skips most chunks.
    pub clustered_by: Option<usize>,
    /// Without detail rows, only the declared range cubes answer.
    pub source: Option<Box<dyn RowSource>>,
}

/// Gives whole columns, in time order.
pub trait RowSource: Send + Sync {
    fn codes(&self, column: usize) -> anyhow::Result<Codes>;

    /// What is summed, as integers in units of the measure's last decimal place.
    fn amounts(&self, amount: usize) -> anyhow::Result<Vec<i64>>;
}
