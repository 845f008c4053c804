use duckdb::arrow::array::Int64Array;

use crate::engine::{Aggregate, Field, Kernel, Measure, Stopped, Tally};

/// Several measures over the same cells.
pub struct Grid {
    /// The cells that have rows, in order.
    pub cells: Vec<u64>,
    /// For each measure, its value in each cell; null where it read no row.
    pub columns: Vec<Int64Array>,
    /// For each measure, its value over all cells together, where that came at no cost.
    pub totals: Vec<Option<i64>>,
    pub is_precomputed: bool,
}

impl Grid {
    /// Counts `measures` on the rows that meet `conditions`. Without given `cells`, a cell exists if it has such a row.
    pub fn count(
        measures: &[&Measure],
        conditions: &[Field],
        cells: Option<Vec<u64>>,
        tally: impl Fn(&Measure) -> Result<Tally, Stopped>,
    ) -> Result<Grid, Stopped> {
        let restricted =
            |aggregate, own: &[Field]| tally(&Measure { aggregate, conditions: [own, conditions].concat() });
        let tallies = measures.iter().map(|measure| restricted(measure.aggregate, &measure.conditions));
        let tallies: Vec<Tally> = tallies.collect::<Result<_, _>>()?;
        let cells = match (cells, measures.iter().position(|measure| measure.conditions.is_empty())) {
            (Some(cells), _) => cells,
            (None, Some(unconditional)) => tallies[unconditional].cells.clone(),
            (None, None) => restricted(Aggregate::Count, &[])?.cells,
        };
        Ok(Grid {
            totals: tallies.iter().map(|tally| tally.total).collect(),
            is_precomputed: tallies.iter().all(|tally| tally.kernel == Kernel::Rollup),
            columns: tallies.into_iter().map(|tally| tally.at(&cells)).collect(),
            cells,
        })
    }
}
