//! Tests a chunk's codes against a set of codes, on their bit planes.

use std::collections::HashMap;
use std::ops::Range;

use super::CodeSet;
use super::mask::{CHUNK, Mask, WORDS};
use super::planes::{Listed, Listing, bits_for, listed};
use super::vector::{self, vectorized};

/// With more steps than this, it is quicker to unpack the codes and look each one up.
const MOST_STEPS: usize = 200;
/// The first two registers hold these answers. Each step writes the next register.
const NO: usize = 0;
const YES: usize = 1;

pub enum Matcher {
    /// A binary decision diagram, whose steps decide all rows of a chunk at once.
    Diagram { steps: Vec<Step>, result: usize, lowest_plane: usize },
    /// For each code, 1 if it is in the set.
    Table(Vec<u8>),
}

/// Takes a row's answer from one of two earlier registers, by the row's bit in `plane`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Step {
    plane: usize,
    if_clear: usize,
    if_set: usize,
}

/// The memory in which a thread works on one chunk after another.
pub struct Registers {
    masks: Vec<Mask>,
    pub listing: Listing,
    pub codes: Listed<u32>,
    pub other_codes: Listed<u32>,
}

impl Default for Registers {
    fn default() -> Registers {
        let masks = vec![Mask::NONE, Mask::ALL];
        Registers { masks, listing: Listing::default(), codes: listed(), other_codes: listed() }
    }
}

impl Matcher {
    pub fn new(allowed: &CodeSet, cardinality: u32) -> Matcher {
        let mut diagram = Diagram { cardinality: cardinality.into(), steps: Vec::new(), known: HashMap::new() };
        if let Some(result) = diagram.decide(allowed.runs(), 0, bits_for(cardinality)) {
            let lowest_plane = diagram.steps.iter().map(|step| step.plane).min().unwrap_or(bits_for(cardinality));
            return Matcher::Diagram { steps: diagram.steps, result, lowest_plane };
        }
        let mut table = vec![0; cardinality as usize];
        allowed.runs().iter().for_each(|run| table[run.start as usize..run.end as usize].fill(1));
        Matcher::Table(table)
    }

    /// It reads no plane below this one.
    pub fn lowest_plane(&self) -> usize {
        match self {
            Matcher::Diagram { lowest_plane, .. } => *lowest_plane,
            Matcher::Table(_) => 0,
        }
    }

    /// Clears the rows of `selected` whose code is not in the set, and says whether any is left.
    pub fn keep(&self, planes: &[Mask], selected: &mut Mask, registers: &mut Registers) -> bool {
        let Registers { masks, listing, codes, .. } = registers;
        match self {
            Matcher::Diagram { steps, result, .. } => {
                if masks.len() < steps.len() + 2 {
                    masks.resize(steps.len() + 2, Mask::NONE);
                }
                vectorized!({
                    for (number, step) in steps.iter().enumerate() {
                        let (earlier, own) = masks.split_at_mut(number + 2);
                        choose(&planes[step.plane], &earlier[step.if_clear], &earlier[step.if_set], &mut own[0]);
                    }
                    selected.keep(&masks[*result]);
                    !selected.is_empty()
                })
            }
            Matcher::Table(table) => {
                listing.pick(&Mask::ALL);
                let (mut flags, mut matches) = ([0; CHUNK], [Mask::NONE]);
                for (flag, &mut code) in flags.iter_mut().zip(listing.codes(planes, codes)) {
                    *flag = table[code as usize];
                }
                vector::pack(&flags, &mut matches);
                selected.keep(&matches[0]);
                !selected.is_empty()
            }
        }
    }
}

#[inline(always)]
fn choose(by: &Mask, if_clear: &Mask, if_set: &Mask, out: &mut Mask) {
    for word in 0..WORDS {
        out.0[word] = by.0[word] & if_set.0[word] | !by.0[word] & if_clear.0[word];
    }
}

struct Diagram {
    cardinality: u64,
    steps: Vec<Step>,
    known: HashMap<Step, usize>,
}

impl Diagram {
    /// The register that decides the codes from `first` on that differ only in their lowest `bits`.
    /// `runs` are the allowed ones that reach into those codes. `None` if that takes too many steps.
    fn decide(&mut self, runs: &[Range<u32>], first: u64, bits: usize) -> Option<usize> {
        let Some(run) = runs.first() else { return Some(NO) };
        if u64::from(run.start) <= first && self.cardinality.min(first + (1 << bits)) <= u64::from(run.end) {
            return Some(YES);
        }
        let (plane, middle) = (bits - 1, first + (1 << (bits - 1)));
        let lower = &runs[..runs.partition_point(|run| u64::from(run.start) < middle)];
        let upper = &runs[runs.partition_point(|run| u64::from(run.end) <= middle)..];
        let if_clear = self.decide(lower, first, plane)?;
        // No row has a code beyond the cardinality, so the answer for those can be whatever saves a step.
        let if_set = if middle < self.cardinality { self.decide(upper, middle, plane)? } else { if_clear };
        if if_clear == if_set {
            return Some(if_clear);
        }
        let step = Step { plane, if_clear, if_set };
        let register = *self.known.entry(step).or_insert_with(|| {
            self.steps.push(step);
            self.steps.len() + 1
        });
        (self.steps.len() <= MOST_STEPS).then_some(register)
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::engine::Codes;
    use crate::engine::planes::Planes;

    #[test]
    fn keeps_the_rows_whose_code_is_in_the_set() {
        let mut random = StdRng::seed_from_u64(1);
        let (mut registers, mut tables) = (Registers::default(), 0);
        for _ in 0..200 {
            let cardinality = *[1, 2, 3, 35, 256, 257, 5_000, 70_000].choose(&mut random).unwrap();
            let (density, width) = (random.random::<f64>().powi(3), *[1, 7, 3_000].choose(&mut random).unwrap());
            let blocks: Vec<bool> = (0..=cardinality / width).map(|_| random.random_bool(density)).collect();
            let is_allowed = |code: u32| blocks[(code / width) as usize];
            let codes: Vec<u32> = (0..CHUNK).map(|_| random.random_range(0..cardinality)).collect();

            let matcher = Matcher::new(&CodeSet::of((0..cardinality).filter(|&code| is_allowed(code))), cardinality);
            let (planes, mut selected) = (Planes::new(&Codes::narrowest(&codes), cardinality), Mask::ALL);
            let has_any = matcher.keep(planes.chunk(0), &mut selected, &mut registers);
            let mut found = Vec::new();
            selected.each_row(|row| found.push(row));
            assert_eq!(found, (0..CHUNK).filter(|&row| is_allowed(codes[row])).collect::<Vec<_>>());
            assert_eq!(has_any, !found.is_empty());
            tables += usize::from(matches!(matcher, Matcher::Table(_)));
        }
        assert!((5..100).contains(&tables), "{tables} of the sets were looked up in a table");
    }
}
