//! Which detail rows a plan reads. Filters, funnel steps and SQL's WHERE all come to this one form.

use itertools::Itertools;

use super::{Code, Refusal, ServedCube};
use crate::engine::{self, CodeSet, Field};
use crate::model::{Filter, NOT_SET, Op};

pub const MOST_FILTER_VALUES: usize = 10_000;
/// Each of these is tried on every value of its dimension.
const MOST_PATTERNS: usize = 100;

/// A row must pass every term. The terms are sorted and don't repeat, so that equal predicates share a cache entry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Predicate(Vec<Term>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    /// A test of a dimension's value. No row is `in` an empty list.
    Values { filter: Filter, field: Field },
    /// One of the conditions that the cube declares, which is stored as a column of 0 and 1.
    Condition(Field),
}

impl Term {
    pub fn of_filter(mut filter: Filter, cube: &ServedCube) -> Result<Term, Refusal> {
        filter.values.sort_unstable();
        filter.values.dedup();
        Ok(Term::Values { field: cube.dimension(&filter.dimension)?, filter })
    }

    fn field(&self) -> Field {
        let (Term::Values { field, .. } | Term::Condition(field)) = self;
        *field
    }
}

impl FromIterator<Term> for Predicate {
    fn from_iter<I: IntoIterator<Item = Term>>(terms: I) -> Predicate {
        Predicate(terms.into_iter().sorted_unstable().dedup().collect())
    }
}

impl Predicate {
    /// Of a request's filters. There, one without values is no filter, like an empty parameter.
    pub fn of_filters(filters: Vec<Filter>, cube: &ServedCube) -> Result<Predicate, Refusal> {
        let mut terms = Vec::new();
        for mut filter in filters {
            cube.dimension(&filter.dimension)?;
            filter.values.retain(|value| !value.is_empty());
            if !filter.values.is_empty() {
                terms.push(Term::of_filter(filter, cube)?);
            }
        }
        let predicate = Predicate::from_iter(terms);
        predicate.check_size()?;
        Ok(predicate)
    }

    pub fn and(&self, other: &Predicate) -> Predicate {
        self.0.iter().chain(&other.0).cloned().collect()
    }

    /// Whether it is plain from the terms alone that no row passes.
    pub fn is_never_true(&self) -> bool {
        self.filters().any(|filter| filter.op == Op::In && filter.values.is_empty())
    }

    pub fn filters(&self) -> impl Iterator<Item = &Filter> {
        self.0.iter().filter_map(|term| if let Term::Values { filter, .. } = term { Some(filter) } else { None })
    }

    pub fn conditions(&self) -> impl Iterator<Item = Field> {
        self.0.iter().filter_map(|term| if let Term::Condition(field) = term { Some(*field) } else { None })
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.0.iter().map(Term::field)
    }

    pub(super) fn check_size(&self) -> Result<(), Refusal> {
        let values =
            |ops: [Op; 2]| self.filters().filter(|it| ops.contains(&it.op)).map(|it| it.values.len()).sum::<usize>();
        if values([Op::In, Op::NotIn]) > MOST_FILTER_VALUES || values([Op::StartsWith, Op::Contains]) > MOST_PATTERNS {
            return Err(Code::TooManyValues.because(format!(
                "filters take at most {MOST_FILTER_VALUES} values, and {MOST_PATTERNS} for starts_with and contains. Use fewer, or a common prefix"
            )));
        }
        Ok(())
    }

    /// The codes that pass, with one filter for each field. Looking the values up can read a whole dictionary.
    pub(super) fn coded(&self, cube: &ServedCube) -> Result<Vec<engine::Filter>, Refusal> {
        let mut coded: Vec<engine::Filter> = Vec::new();
        for term in &self.0 {
            let allowed = match term {
                Term::Values { filter, field } => allowed(filter, *field, cube)?,
                Term::Condition(_) => CodeSet::run(1..2),
            };
            match coded.iter_mut().find(|earlier| earlier.field == term.field()) {
                Some(earlier) => earlier.allowed = earlier.allowed.intersection(&allowed),
                None => coded.push(engine::Filter { field: term.field(), allowed }),
            }
        }
        Ok(coded)
    }
}

fn allowed(filter: &Filter, field: Field, cube: &ServedCube) -> Result<CodeSet, Refusal> {
    let loaded = &cube.loaded;
    let cardinality = field.cardinality(&loaded.engine.facts);
    let having = |test: &dyn Fn(&str) -> bool| {
        CodeSet::of((0..cardinality).filter(|&code| loaded.label(field, code).is_some_and(test)))
    };
    let code = |value: &String| match loaded.dictionary(field) {
        Some(dictionary) => Ok(if value == NOT_SET { Some(0) } else { dictionary.code(value) }),
        None => {
            // Hours come as `9` and as `09`.
            let plain = value.parse::<u32>().map_or_else(|_| value.clone(), |number| number.to_string());
            let label = |code| loaded.label(field, code).unwrap_or_default();
            (0..cardinality).find(|&code| label(code) == plain).map(Some).ok_or_else(|| {
                let (name, first, last) = (&filter.dimension, label(0), label(cardinality - 1));
                Code::InvalidParameter
                    .because(format!("{name} has no value `{value}`. Its values run from {first} to {last}"))
            })
        }
    };
    let named = || {
        Ok::<_, Refusal>(CodeSet::of(
            filter.values.iter().map(code).collect::<Result<Vec<_>, _>>()?.into_iter().flatten(),
        ))
    };
    Ok(match filter.op {
        Op::In => named()?,
        Op::NotIn => named()?.complement(cardinality),
        Op::StartsWith => having(&|label| filter.values.iter().any(|value| label.starts_with(value))),
        Op::Contains => {
            let finders: Vec<_> = filter.values.iter().map(memchr::memmem::Finder::new).collect();
            having(&|label| finders.iter().any(|finder| finder.find(label.as_bytes()).is_some()))
        }
    })
}
