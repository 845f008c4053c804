//! The planner: precomputed rows where they fit, and otherwise the cheapest scan.

use std::sync::Arc;

use super::derived::{MOST_CELLS, Values};
use super::kernels::{Aggregator, Distinct, Repeating, Sum, masks, partitions, table};
use super::range_cube::RangeCube;
use super::scan::{Locator, Scan};
use super::{Aggregate, CubeKey, Engine, Field, GroupBy, Lack, Measure, Stopped, Tally};

// Rough costs in nanoseconds of one core. They only choose between kernels that give the same answer.
const READ_ENTRY: f64 = 1.5;
const SELECT_CHUNK: f64 = 250.0;
const MASK_CHUNK: f64 = 22.0;
const LOCATE_CHUNK: f64 = 150.0;
const TABLE_ROW: f64 = 0.45;
const TABLE_CELL: f64 = 4.0;
const PARTITION_ROW: f64 = 4.0;
const PARTITIONS: f64 = 40_000.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kernel {
    /// Reads a range cube.
    Rollup,
    /// Counts the bits of a mask for each group.
    Masks,
    /// Sends each row through a table of all cells.
    #[default]
    Table,
    /// Shares the rows out by their cells first.
    Partitions,
}

/// A question, bound to the columns of the order in which it is counted.
struct Bound<'a> {
    group_by: &'a GroupBy,
    measure: &'a Measure,
    scan: Scan,
    locator: Locator,
    cells: u64,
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
        if self.facts.source.is_none() {
            let key = CubeKey::fitting(group_by, measure, true).map_err(Stopped::NotPrecomputed)?;
            let cube = self.range_cube(&key)?.ok_or_else(|| Stopped::NotPrecomputed(Lack::Set(key.set.clone())))?;
            return self.read(&cube, &key, group_by);
        }
        if let Some(tally) = forced.map(|kernel| self.tally_by(group_by, measure, kernel)).transpose()?.flatten() {
            return Ok(tally);
        }
        let Ok(key) = CubeKey::fitting(group_by, measure, false) else { return self.tally_once(group_by, measure) };
        let cube = self.range_cube(&key)?;
        // A cube holds every value of a filtered field, so a scan for one of them can be cheaper.
        let is_all_wanted = key.set == group_by.by;
        if let Some(cube) = cube.as_ref().filter(|_| is_all_wanted) {
            return self.read(cube, &key, group_by);
        }
        let bound = Bound::new(self, group_by, measure)?;
        let (kernel, cost) = bound.cheapest();
        if let Some(cube) = cube {
            if cube.reading(group_by).entries() as f64 * READ_ENTRY < cost {
                return self.read(&cube, &key, group_by);
            }
        } else if is_all_wanted || key.set.len() == 1 {
            self.want(key, cost as u64);
        }
        bound.count(self, kernel)
    }

    /// For a question that is asked once, and so is worth no range cube.
    pub fn tally_once(&self, group_by: &GroupBy, measure: &Measure) -> Result<Tally, Stopped> {
        let bound = Bound::new(self, group_by, measure)?;
        bound.count(self, bound.cheapest().0)
    }

    fn tally_by(&self, group_by: &GroupBy, measure: &Measure, kernel: Kernel) -> Result<Option<Tally>, Stopped> {
        if kernel != Kernel::Rollup {
            let bound = Bound::new(self, group_by, measure)?;
            return bound.fits(kernel).then(|| bound.count(self, kernel)).transpose();
        }
        let key = CubeKey::fitting(group_by, measure, false).ok().filter(|key| key.groups(&self.facts) <= MOST_CELLS);
        key.map(|key| self.read(&RangeCube::build(self, &key)?, &key, group_by)).transpose()
    }

    fn read(&self, cube: &RangeCube, key: &CubeKey, group_by: &GroupBy) -> Result<Tally, Stopped> {
        Ok(finish(cube.tally(key, &self.facts, group_by)?, group_by, &key.measure, Kernel::Rollup))
    }
}

impl<'a> Bound<'a> {
    fn new(engine: &Engine, group_by: &'a GroupBy, measure: &'a Measure) -> Result<Bound<'a>, Stopped> {
        let (order, cells) = (measure.aggregate.id(), group_by.cells(&engine.facts)?);
        let scan = Scan::new(engine, group_by, &measure.conditions, order)?;
        Ok(Bound { group_by, measure, scan, locator: Locator::new(engine, group_by, order)?, cells })
    }

    fn fits(&self, kernel: Kernel) -> bool {
        let only_counts = matches!(self.measure.aggregate, Aggregate::Count | Aggregate::Distinct(_));
        match kernel {
            Kernel::Masks => only_counts && self.group_by.buckets() == 1 && self.cells <= masks::MOST_GROUPS,
            Kernel::Table => self.cells <= MOST_CELLS,
            Kernel::Partitions => true,
            Kernel::Rollup => false,
        }
    }

    fn cheapest(&self) -> (Kernel, f64) {
        let (chunks, cells) = (self.scan.chunk_count() as f64, self.cells as f64);
        let by_masks = chunks * cells * MASK_CHUNK;
        let needs_no_estimate = self.fits(Kernel::Masks) && by_masks <= chunks * LOCATE_CHUNK;
        let rows = if needs_no_estimate { 0.0 } else { self.scan.estimate_rows() };
        let costs = [
            (Kernel::Masks, by_masks),
            (Kernel::Table, chunks * LOCATE_CHUNK + rows * TABLE_ROW + cells * TABLE_CELL),
            (Kernel::Partitions, chunks * LOCATE_CHUNK + rows * PARTITION_ROW + PARTITIONS),
        ];
        let fitting = costs.into_iter().filter(|&(kernel, _)| self.fits(kernel));
        let (kernel, cost) = fitting.min_by(|a, b| a.1.total_cmp(&b.1)).expect("partitions always fit");
        (kernel, cost + chunks * SELECT_CHUNK)
    }

    fn count(&self, engine: &Engine, kernel: Kernel) -> Result<Tally, Stopped> {
        let tally = match self.measure.aggregate {
            Aggregate::Count | Aggregate::Distinct(_) if kernel == Kernel::Masks => {
                masks::tally(&self.scan, &self.locator)?
            }
            Aggregate::Count | Aggregate::Distinct(_) => self.aggregate(&Distinct, kernel)?,
            Aggregate::Sum(amount) => self.aggregate(&Sum(engine.amounts(amount)?), kernel)?,
            Aggregate::Repeating { id, of } => {
                let repeating = Repeating(engine.planes(Values::Column(of), Some(id))?);
                // The kernels' total is that of all ids.
                Tally { total: None, ..self.aggregate(&repeating, kernel)? }
            }
        };
        Ok(finish(tally, self.group_by, self.measure, kernel))
    }

    fn aggregate(&self, aggregator: &impl Aggregator, kernel: Kernel) -> Result<Tally, Stopped> {
        match kernel {
            Kernel::Table => table::tally(&self.scan, &self.locator, aggregator, self.cells as usize),
            _ => partitions::tally(&self.scan, &self.locator, aggregator, self.cells, self.group_by.deadline),
        }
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
