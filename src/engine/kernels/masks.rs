//! For a few groups in one bucket: a mask for each group, whose ids are counted without looking at any single row.

use crate::engine::mask::{Mask, WORDS};
use crate::engine::scan::{Located, Locator, Scan};
use crate::engine::vector::{self, vectorized};
use crate::engine::{Stopped, Tally};

pub const MOST_GROUPS: u64 = 256;

/// Splits the rows of one mask by their bit in a plane. Those with the bit set move to another mask.
struct Split {
    axis: usize,
    plane: usize,
    from: usize,
    to: usize,
}

struct Counter {
    /// Each group's rows in the current chunk.
    masks: Vec<Mask>,
    groups: Vec<Group>,
    located: Located<u32>,
}

#[derive(Clone, Copy, Default)]
struct Group {
    ids: u32,
    /// Whether another id has started since the group's last row.
    has_id_started: bool,
    has_rows_without_id: bool,
}

/// Counts distinct ids, or in time order rows.
pub fn tally(scan: &Scan, locator: &Locator) -> Result<Tally, Stopped> {
    let (groups, splits) = (locator.groups as usize, splits(locator));
    let counter = || Counter {
        masks: vec![Mask::NONE; groups],
        groups: vec![Group::default(); groups],
        located: Located::new(locator),
    };
    let walked = scan.walk(counter, |Counter { masks, groups, located }, batch| {
        locator.enter(batch, located);
        vectorized!({
            masks[0] = batch.selected;
            for split in &splits {
                let (lower, upper) = masks.split_at_mut(split.to);
                move_rows(
                    &locator.planes(split.axis, batch.chunk, located)[split.plane],
                    &mut lower[split.from],
                    &mut upper[0],
                );
            }
            let mut firsts = Mask::NONE;
            for (group, rows) in groups.iter_mut().zip(&*masks) {
                if batch.has_ids {
                    vector::firsts(rows, &batch.firsts, &mut group.has_id_started, &mut firsts);
                    group.ids += firsts.count() as u32;
                } else {
                    group.has_rows_without_id |= !rows.is_empty();
                }
            }
        })
    })?;

    let mut tally = Tally { total: Some(walked.ids), ..Tally::default() };
    for number in 0..groups {
        let of_threads = || walked.states.iter().map(|counter| counter.groups[number]);
        let ids = of_threads().map(|group| i64::from(group.ids)).sum();
        if ids > 0 || of_threads().any(|group| group.has_rows_without_id) {
            tally.push(number as u64, ids);
        }
    }
    Ok(tally)
}

/// The splits that share the rows of mask 0 out among all groups.
fn splits(locator: &Locator) -> Vec<Split> {
    let (mut splits, mut in_use) = (Vec::new(), vec![0]);
    for (axis, own) in locator.axes.iter().enumerate() {
        let (stride, earlier) = (own.stride as usize, in_use.clone());
        // A code's rows lie in the mask of the code that is the same but for its lowest set bit, until that bit splits them off.
        for code in 1..own.cardinality as usize {
            let plane = code.trailing_zeros() as usize;
            for group in &earlier {
                let to = group + code * stride;
                splits.push(Split { axis, plane, from: to - (stride << plane), to });
                in_use.push(to);
            }
        }
    }
    // Higher planes split first.
    splits.sort_by_key(|split| (split.axis, std::cmp::Reverse(split.plane)));
    splits
}

#[inline(always)]
fn move_rows(plane: &Mask, from: &mut Mask, to: &mut Mask) {
    for word in 0..WORDS {
        to.0[word] = from.0[word] & plane.0[word];
        from.0[word] &= !plane.0[word];
    }
}
