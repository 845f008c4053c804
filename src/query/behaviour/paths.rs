//! The rows of a path analysis.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;

use super::rows::Shaped;
use crate::engine::{Edge, Filter, Rows};
use crate::model::{NOT_SET, Paths};
use crate::query::{Limits, ServedCube, Value};

/// Stands for all values that `stations` leaves out.
const OTHER: &str = "(other)";
const OTHER_CODE: u32 = u32::MAX;

pub fn rows(cube: &ServedCube, sessions: Rows, start: &[Filter], asked: &Paths, limits: Limits) -> Shaped {
    let field = cube.dimension(&asked.dimension)?;
    let label = |code| if code == OTHER_CODE { OTHER } else { cube.loaded.label(field, code).unwrap_or(NOT_SET) };
    let mut edges = cube.loaded.engine.paths(sessions, field, asked.depth, start)?;
    if let Some(most) = asked.stations {
        edges = fold(&edges, &busiest(&edges, asked.depth, most as usize, label));
    }
    let steps = edges.chunk_by(|a, b| a.step == b.step);
    let limit = asked.limit.map_or(usize::MAX, |limit| limit as usize);
    limits.check_rows(steps.clone().map(|edges| edges.len().min(limit)).sum())?;

    // The exit comes after every target.
    let names = |edge: &Edge| (label(edge.source), edge.target.is_none(), edge.target.map(label));
    let order =
        |a: &&Edge, b: &&Edge| Reverse(a.sessions).cmp(&Reverse(b.sessions)).then_with(|| names(a).cmp(&names(b)));
    let value = |code| if code == OTHER_CODE { Value::Text(OTHER.into()) } else { Value::of_code(field, code, cube) };
    let picked = steps.flat_map(|edges| edges.iter().k_smallest_relaxed_by(limit.min(edges.len()), order));
    let values = picked.flat_map(|edge| {
        let target = edge.target.map_or(Value::Null, value);
        [Value::Integer(edge.step.into()), value(edge.source), target, Value::Integer(edge.sessions.into())]
    });
    Ok((values.collect(), edges.len()))
}

/// A value as a session's row number `step`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Station {
    step: u16,
    code: u32,
}

/// The `most` stations of each step that the most sessions pass.
fn busiest<'a>(edges: &[Edge], depth: u16, most: usize, label: impl Fn(u32) -> &'a str) -> HashSet<Station> {
    let mut sessions: BTreeMap<u16, HashMap<u32, u32>> = BTreeMap::new();
    for edge in edges {
        *sessions.entry(edge.step).or_default().entry(edge.source).or_default() += edge.sessions;
        // Any other target is counted as a source of the next step.
        if let Some(target) = edge.target.filter(|_| edge.step == depth) {
            *sessions.entry(depth + 1).or_default().entry(target).or_default() += edge.sessions;
        }
    }
    let mut kept = HashSet::new();
    for (step, by_code) in sessions {
        let most = most.min(by_code.len());
        let first =
            by_code.into_iter().k_smallest_relaxed_by_key(most, |&(code, sessions)| (Reverse(sessions), label(code)));
        kept.extend(first.map(|(code, _)| Station { step, code }));
    }
    kept
}

/// The same sessions, with one station at each step for all that are not `kept`.
fn fold(edges: &[Edge], kept: &HashSet<Station>) -> Vec<Edge> {
    let shown = |step, code| if kept.contains(&Station { step, code }) { code } else { OTHER_CODE };
    let mut folded = BTreeMap::new();
    for &Edge { step, source, target, sessions } in edges {
        *folded.entry((step, shown(step, source), target.map(|code| shown(step + 1, code)))).or_default() += sessions;
    }
    folded.into_iter().map(|((step, source, target), sessions)| Edge { step, source, target, sessions }).collect()
}
