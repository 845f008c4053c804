//! The planner: precomputed rows where they fit, and otherwise the cheaper of two scans.

use std::sync::Arc;

use super::derived::MOST_CELLS;
use super::range_cube::RangeCube;
use super::scan::CHUNK;
use super::{CubeKey, Engine, Field, GroupBy, Lack, Measure, Stopped, Tally, sorted, stamps, sums};

// Rough costs in nanoseconds. They only choose between kernels that give the same answer.
const READ_ENTRY: f64 = 1.5;
const FILTER_ROW: f64 = 0.15;
const COUNT_ROW: f64 = 0.8;
const SORT_ROW: f64 = 14.0;
const CLEAR_CELL: f64 = 2.0;
/// These two are a fraction of the real cost, since later questions gain from the work too.
const ORDER_ROW: f64 = 1.0;
const REORDER_ROW: f64 = 0.1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kernel {
    /// Reads a range cube.
    Rollup,
    /// Scans into a table of cells: in visitor order for distinct counts, in time order for counts and sums.
    Table,
    /// Scans in time order, and sorts what it selects.
    #[default]
    Sort,
}

impl Engine {
    /// A `forced` kernel is followed wherever it can answer, whatever it costs.
    pub fn tally(
        self: &Arc<Engine>,
        group_by: &GroupBy,
        measure: &Measure,
        forced: Option<Kernel>,
    ) -> Result<Tally, Stopped> {
        group_by.deadline.check()?;
        if !self.has_rows {
            let key = CubeKey::fitting(group_by, measure, true).map_err(Stopped::NotPrecomputed)?;
            let cube = self.range_cube(&key).ok_or(Stopped::NotPrecomputed(Lack::Set(key.set)))?;
            return self.read(&cube, group_by, measure);
        }
        if let Some(tally) = forced.map(|kernel| self.tally_by(group_by, measure, kernel)).transpose()?.flatten() {
            return Ok(tally);
        }
        let (kernel, cost) = self.cheapest_scan(group_by, measure)?;
        let key = CubeKey::fitting(group_by, measure, false).ok();
        // A cube holds every value of a filtered field, so a scan for one of them can be cheaper.
        let is_all_wanted = key.as_ref().is_some_and(|key| key.set == group_by.by);
        if let Some(cube) = key.as_ref().and_then(|key| self.range_cube(key)) {
            if is_all_wanted || cube.reading(group_by).entries() as f64 * READ_ENTRY < cost {
                return self.read(&cube, group_by, measure);
            }
        } else if let Some(key) = key.filter(|key| is_all_wanted || key.set.len() == 1) {
            self.want(key, cost as u64);
        }
        self.scan(group_by, measure, kernel)
    }

    /// For a question that is asked once. It builds no range cube and no order, which would double the memory.
    pub fn tally_once(&self, group_by: &GroupBy, measure: &Measure) -> Result<Tally, Stopped> {
        let kernel =
            if measure.aggregate.id().is_some() { Kernel::Sort } else { self.cheapest_scan(group_by, measure)?.0 };
        self.scan(group_by, measure, kernel)
    }

    fn tally_by(&self, group_by: &GroupBy, measure: &Measure, kernel: Kernel) -> Result<Option<Tally>, Stopped> {
        if kernel != Kernel::Rollup {
            let fits = kernel == Kernel::Sort || self.cells(group_by)? <= MOST_CELLS;
            return fits.then(|| self.scan(group_by, measure, kernel)).transpose();
        }
        let key = CubeKey::fitting(group_by, measure, false).ok().filter(|key| key.groups(&self.facts) <= MOST_CELLS);
        key.map(|key| self.read(&RangeCube::build(self, &key), group_by, measure)).transpose()
    }

    fn read(&self, cube: &RangeCube, group_by: &GroupBy, measure: &Measure) -> Result<Tally, Stopped> {
        Ok(finish(cube.tally(&self.facts, group_by)?, group_by, measure, Kernel::Rollup))
    }

    fn scan(&self, group_by: &GroupBy, measure: &Measure, kernel: Kernel) -> Result<Tally, Stopped> {
        let tally = match (kernel, measure.aggregate.id()) {
            (Kernel::Table, Some(id)) => stamps::tally(self, group_by, measure, id),
            (Kernel::Table, None) => sums::tally(self, group_by, measure),
            _ => sorted::tally(self, group_by, measure),
        };
        Ok(finish(tally?, group_by, measure, kernel))
    }

    fn cheapest_scan(&self, group_by: &GroupBy, measure: &Measure) -> Result<(Kernel, f64), Stopped> {
        let (timeline, cells) = (&self.facts.timeline, self.cells(group_by)?);
        let slots = timeline.slot_from(group_by.edges[0])..timeline.slot_from(group_by.edges[group_by.buckets()]);
        let rows = timeline.rows_of(slots.clone()).len() as f64;
        let selectivity = group_by.filters.iter().map(|filter| match filter.field {
            Field::Column(column) => self.facts.columns[column].selectivity(&filter.allowed),
            Field::IsNew(_) => 0.5,
        });
        let selected = rows * selectivity.product::<f64>();
        let by_sort = rows * FILTER_ROW + selected * SORT_ROW;
        let filtered = group_by.filters.iter().map(|filter| &filter.field);
        let read = filtered.chain(&group_by.by).chain(&measure.conditions);
        let unordered = measure.aggregate.id().map_or(0, |id| read.filter(|&&it| !self.has_in_order(it, id)).count());
        let reordering = (unordered * timeline.rows()) as f64 * REORDER_ROW;
        let reading = match measure.aggregate.id().map(|id| self.order_if_built(id)) {
            None => rows * FILTER_ROW,
            Some(Some(order)) => (order.live_chunks(slots).count() * CHUNK) as f64 * FILTER_ROW,
            Some(None) => timeline.rows() as f64 * ORDER_ROW,
        };
        let counting = if cells > 1 { selected * COUNT_ROW } else { 0.0 };
        let by_table = reordering + reading + counting + cells as f64 * CLEAR_CELL;
        Ok(if cells <= MOST_CELLS && by_table < by_sort { (Kernel::Table, by_table) } else { (Kernel::Sort, by_sort) })
    }

    fn cells(&self, group_by: &GroupBy) -> Result<u64, Stopped> {
        Ok(group_by.groups(&self.facts)? * group_by.buckets() as u64)
    }
}

fn finish(mut tally: Tally, group_by: &GroupBy, measure: &Measure, kernel: Kernel) -> Tally {
    let filtered = group_by.filters.iter().map(|filter| &filter.field);
    let selects_by_bucket = filtered.chain(&measure.conditions).any(|field| matches!(field, Field::IsNew(_)));
    if selects_by_bucket && group_by.buckets() > 1 {
        // Over the whole range, other rows are new.
        tally.total = None;
    } else if measure.aggregate.id().is_none() || tally.cells.len() <= 1 {
        tally.total = Some(tally.values.iter().sum());
    }
    Tally { kernel, ..tally }
}
