//! A table succeeds one from another origin only by holding every row of it. If they share a large part, the user decides.

use anyhow::Result;
use itertools::Itertools;

use super::Judge;
use super::shares::Common;
use crate::ingest::OnOverlap;
use crate::ingest::ods::ledger::Relation;
use crate::ingest::summary::counted;

pub fn judge(judge: &mut Judge) -> Result<()> {
    for old in 0..judge.parties.len() {
        let later = later_partners(judge, old);
        let holds_all = |(new, common): &&(usize, Common)| {
            common.rows == judge.shares.total(&[old]) && are_equal_rows_the_same(judge, *new, old)
        };
        if let Some(&(new, _)) = later.iter().rfind(holds_all) {
            succeed(judge, &[new], old)?;
            continue;
        }
        let is_in_doubt = |(new, common): &(usize, Common)| {
            judge.is_related(*new, Relation::MergedWith, old) || is_large(judge, *new, old, common)
        };
        let doubtful = later.into_iter().filter(is_in_doubt).map(|(new, _)| new).collect_vec();
        if judge.shares.is_split_into(old, &doubtful) && are_equal_rows_the_same(judge, doubtful[0], old) {
            succeed(judge, &doubtful, old)?;
            continue;
        }
        for new in doubtful {
            let common = judge.shares.common(&[new], &[old]).rows;
            if common == 0 {
                continue;
            }
            match judge.choice(new, old, &format!("have {} in common", counted(common, "row")))? {
                OnOverlap::Replace => {
                    judge.drop_all(old)?;
                    judge.note(new, "takes the place of", old);
                }
                OnOverlap::Merge => {
                    judge.shares.drop_common(old, &[], &[new]);
                    judge.relate(new, Relation::Holds, old);
                    judge.note(new, &format!("takes over {} of", counted(common, "row")), old);
                }
                OnOverlap::Add => {}
            }
        }
    }
    Ok(())
}

/// Equal rows in `store=a` and `store=b` may be two stores' sales. In `dt=1` and `dt=2`, they may be one table on two days.
fn are_equal_rows_the_same(judge: &Judge, new: usize, old: usize) -> bool {
    let [one, other] = [new, old].map(|party| &judge.parties[party].partition_values);
    !judge.only_values_agree(new, old) && (one == other || one.is_empty() || other.is_empty())
}

/// The inputs after `old` that may have some of the same rows, each with what the two have in common.
fn later_partners(judge: &Judge, old: usize) -> Vec<(usize, Common)> {
    let mut partners = Vec::new();
    for new in judge.shares.partners(old).into_iter().filter(|&new| new > old) {
        let is_settled = !judge.parties[new].is_new && !judge.parties[old].is_new;
        if is_settled || judge.is_related(new, Relation::AddedTo, old) {
            continue;
        }
        let common = judge.shares.common(&[new], &[old]);
        if !judge.only_values_agree(new, old) || is_saved_again(judge, new, old, &common) {
            partners.push((new, common));
        }
    }
    partners
}

fn succeed(judge: &mut Judge, successors: &[usize], old: usize) -> Result<()> {
    for &new in successors {
        judge.relate(new, Relation::Holds, old);
        judge.note(new, "has the rows of, and so replaces,", old);
    }
    judge.drop_all(old)
}

/// Two exports that overlap by a month share little of their rows, but all of those of that month.
fn is_large(judge: &Judge, new: usize, old: usize, common: &Common) -> bool {
    let is_part_of_old = common.rows == judge.shares.total(&[new]);
    let is_more_than_chance = common.rows >= 2 || adjoin(judge, new, old) || adjoin(judge, old, new);
    is_part_of_old || is_more_than_chance && common.rows * 4 > fewest_in_common_hours(judge, new, old, common)
}

/// Whether `later` starts where `earlier` ends, as two exports do that both include their bound.
fn adjoin(judge: &Judge, earlier: usize, later: usize) -> bool {
    let (Some((first, end)), Some((start, last))) = (judge.shares.extent(earlier), judge.shares.extent(later)) else {
        return false;
    };
    first < end && end == start && start < last
}

/// Rows that differ in their text are the same only if nearly all agree, and most are too particular to agree by chance.
fn is_saved_again(judge: &Judge, new: usize, old: usize, common: &Common) -> bool {
    let fewest = fewest_in_common_hours(judge, new, old, common);
    common.rows >= 3 && common.rows * 10 >= fewest * 9 && common.unrepeated * 2 > common.rows
}

fn fewest_in_common_hours(judge: &Judge, new: usize, old: usize, common: &Common) -> u64 {
    judge.shares.rows_in(new, &common.buckets).min(judge.shares.rows_in(old, &common.buckets))
}
