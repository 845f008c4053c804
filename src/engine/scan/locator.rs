//! Finds the cell of each selected row. A cell is `bucket * groups + group`.

use std::sync::Arc;

use super::Batch;
use super::input::Input;
use crate::engine::derived::Values;
use crate::engine::mask::{Mask, WORDS, first_selected};
use crate::engine::order::RowOrder;
use crate::engine::planes::{Cell, Listed, Planes, listed};
use crate::engine::timeline::HOUR_BITS;
use crate::engine::vector::vectorized;
use crate::engine::{Engine, GroupBy, Stopped};

/// With fewer selected rows in a chunk, dropping the repeats among them costs more than it saves.
const FEW_ROWS: usize = 128;

pub struct Locator {
    order: Arc<RowOrder>,
    /// The last one counts in ones.
    pub axes: Vec<Axis>,
    pub groups: u64,
    /// `None` where there is one bucket.
    buckets: Option<Buckets>,
}

pub struct Axis {
    input: Input,
    pub cardinality: u32,
    /// What one step of its code adds to a cell.
    pub stride: u64,
}

struct Buckets {
    slots: Arc<Planes>,
    /// The lowest planes of the slots that tell no bucket from another. What remains of a slot is its *unit*.
    skipped_bits: usize,
    /// The first row of each bucket, and the end of the last.
    row_edges: Vec<usize>,
    first_unit: u32,
    /// From `first_unit` on. `None` where each unit is a bucket of its own.
    bucket_of_unit: Option<Vec<u32>>,
}

/// A thread's lists for one chunk after another.
pub struct Located<C> {
    /// For each axis, its plane if that is not stored.
    computed: Vec<Mask>,
    cells: Listed<C>,
    count: usize,
}

impl<C: Cell> Located<C> {
    pub fn new(locator: &Locator) -> Located<C> {
        Located { computed: vec![Mask::NONE; locator.axes.len()], cells: listed(), count: 0 }
    }

    pub fn cells(&self) -> &[C] {
        &self.cells[..self.count]
    }
}

impl Locator {
    pub fn new(engine: &Engine, group_by: &GroupBy, order: Option<usize>) -> Result<Locator, Stopped> {
        let groups = group_by.groups(&engine.facts)?;
        let (mut axes, mut stride) = (Vec::new(), groups);
        for &field in &group_by.by {
            let cardinality = field.cardinality(&engine.facts);
            stride /= u64::from(cardinality);
            axes.push(Axis { input: Input::new(engine, group_by, field, order)?, cardinality, stride });
        }
        let buckets = (group_by.buckets() > 1).then(|| Buckets::new(engine, group_by, order)).transpose()?;
        Ok(Locator { order: engine.order(order)?, axes, groups, buckets })
    }

    /// Must come before [`Locator::planes`] for each chunk.
    pub fn enter<C>(&self, batch: &mut Batch, located: &mut Located<C>) {
        for (axis, computed) in self.axes.iter().zip(&mut located.computed) {
            axis.input.compute(batch.chunk, computed, &mut batch.registers);
        }
    }

    #[inline(always)]
    pub fn planes<'a, C>(&'a self, axis: usize, chunk: usize, located: &'a Located<C>) -> &'a [Mask] {
        self.axes[axis].input.planes(chunk, &located.computed[axis])
    }

    /// Picks the selected rows in the batch's listing, and lists their cells.
    /// With `may_drop_repeats`, a row may be left out where an earlier one of its id has its cell.
    pub fn locate<C: Cell>(&self, batch: &mut Batch, may_drop_repeats: bool, located: &mut Located<C>) {
        self.list_groups(batch, may_drop_repeats, located);
        let (cells, groups) = (&mut located.cells[..located.count], C::truncate(self.groups));
        if self.buckets.is_some() {
            let buckets = self.list_buckets(batch);
            vectorized!(for (cell, &bucket) in cells.iter_mut().zip(buckets) {
                *cell += C::from(bucket) * groups;
            });
        }
    }

    /// The first half of [`Locator::locate`], which lists each row's group in place of its cell.
    pub fn list_groups<C: Cell>(&self, batch: &mut Batch, may_drop_repeats: bool, located: &mut Located<C>) {
        self.enter(batch, located);
        let mut rows = batch.selected;
        if may_drop_repeats && !self.order.is_by_time() {
            vectorized!(if rows.count() > FEW_ROWS {
                self.drop_repeats(batch.chunk, located, &mut rows);
            });
        }
        let Located { computed, cells, count } = located;
        *count = batch.registers.listing.pick(&rows);
        let (listing, cells) = (&mut batch.registers.listing, &mut cells[..*count]);
        let mut axes =
            self.axes.iter().zip(computed).map(|(axis, it)| (axis.input.planes(batch.chunk, it), axis.stride));
        let (planes, stride) = axes.next().unwrap_or_default();
        listing.write::<C, false>(planes, stride, cells);
        axes.for_each(|(planes, stride)| listing.write::<C, true>(planes, stride, cells));
    }

    /// The second half, which gives each picked row's bucket.
    pub fn list_buckets<'a>(&self, batch: &'a mut Batch) -> &'a [u32] {
        let (listing, codes) = (&mut batch.registers.listing, &mut batch.registers.codes);
        let Some(buckets) = &self.buckets else { return listing.codes(&[], codes) };
        if let Some(only) = buckets.only_one(&self.order, batch.chunk) {
            let listed = listing.codes(&[], codes);
            listed.fill(only);
            return listed;
        }
        let planes = buckets.slots.chunk(batch.chunk);
        buckets.slots.read_ahead(batch.chunk, buckets.skipped_bits..planes.len());
        let (units, first) = (listing.codes(&planes[buckets.skipped_bits..], codes), buckets.first_unit);
        match &buckets.bucket_of_unit {
            Some(table) => units.iter_mut().for_each(|unit| *unit = table[(*unit - first) as usize]),
            None => vectorized!(units.iter_mut().for_each(|unit| *unit -= first)),
        }
        units
    }

    /// Most of an id's rows lie in the same cell as its row before. Of each such run, this keeps the first in `rows`.
    #[inline(always)]
    fn drop_repeats<C>(&self, chunk: usize, located: &Located<C>, rows: &mut Mask) {
        let mut run_starts = *self.order.starts(chunk);
        for axis in 0..self.axes.len() {
            mark_changes(self.planes(axis, chunk, located), &mut run_starts);
        }
        if let Some(buckets) = self.buckets.as_ref().filter(|it| it.only_one(&self.order, chunk).is_none()) {
            mark_changes(&buckets.slots.chunk(chunk)[buckets.skipped_bits..], &mut run_starts);
        }
        // Each word starts a run too. That leaves a few repeats in, and frees the words from waiting for each other.
        for word in 0..WORDS {
            rows.0[word] = first_selected(rows.0[word], run_starts.0[word] | 1, &mut false);
        }
    }
}

#[inline(always)]
fn mark_changes(planes: &[Mask], changes: &mut Mask) {
    for plane in planes {
        for word in 0..WORDS {
            changes.0[word] |= plane.0[word] ^ (plane.0[word] << 1);
        }
    }
}

impl Buckets {
    fn new(engine: &Engine, group_by: &GroupBy, order: Option<usize>) -> Result<Buckets, Stopped> {
        let (timeline, edges) = (&engine.facts.timeline, group_by.slot_edges(&engine.facts));
        let skipped_bits = if edges.iter().all(|edge| edge % (1 << HOUR_BITS) == 0) { HOUR_BITS } else { 0 };
        let first_unit = edges[0] >> skipped_bits;
        let mut bucket_of_unit = Vec::new();
        for (bucket, end) in edges[1..].iter().enumerate() {
            bucket_of_unit.resize(((end >> skipped_bits) - first_unit) as usize, bucket as u32);
        }
        let is_identity = bucket_of_unit.iter().copied().eq(0..bucket_of_unit.len() as u32);
        Ok(Buckets {
            slots: engine.planes(Values::Slot, order)?,
            skipped_bits,
            row_edges: edges.iter().map(|&edge| timeline.rows_of(edge..edge).start).collect(),
            first_unit,
            bucket_of_unit: (!is_identity).then_some(bucket_of_unit),
        })
    }

    /// The bucket of all the chunk's rows that lie in the range, if they share one.
    #[inline(always)]
    fn only_one(&self, order: &RowOrder, chunk: usize) -> Option<u32> {
        let (zone, inner_edges) = (order.zone(chunk), &self.row_edges[1..self.row_edges.len() - 1]);
        let bucket = inner_edges.partition_point(|&edge| edge <= zone.start);
        inner_edges.get(bucket).is_none_or(|&end| zone.end <= end).then_some(bucket as u32)
    }
}
