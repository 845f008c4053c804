//! PostgreSQL's rules for choosing among the functions of one name, and for finding a type that several values share.

use itertools::Itertools;

use super::analyser::unsupported;
use super::typed::Typed;
use crate::sql::error::{Result, State};
use crate::sql::functions::{Parameter, Signature, Source};
use crate::sql::types::{Category, INSTANT, SqlType};

/// A string among numerics can have any scale. A NULL has none.
pub fn common_type<'a>(values: impl IntoIterator<Item = &'a Typed>) -> Result<SqlType> {
    let values = values.into_iter().filter(|value| !(value.kind == SqlType::Unknown && value.is_null()));
    common_of(&values.map(|value| &value.kind).collect_vec())
}

/// As in CASE and UNION.
pub fn common_of(kinds: &[&SqlType]) -> Result<SqlType> {
    let known = kinds.iter().copied().filter(|kind| **kind != SqlType::Unknown).collect_vec();
    let Some(mut chosen) = known.first().copied() else { return Ok(SqlType::Text) };
    for kind in &known {
        if !chosen.is_preferred() && chosen.converts_to(kind) && !kind.converts_to(chosen) {
            chosen = kind;
        }
    }
    if let Some(other) = known.iter().find(|kind| kind.category() != chosen.category() || !kind.converts_to(chosen)) {
        return Err(State::Invalid.because(format!("the types {chosen} and {other} do not match. Cast one of them")));
    }
    Ok(match chosen {
        SqlType::Decimal(_) if !kinds.iter().map(|kind| kind.scale()).all_equal() => SqlType::Numeric,
        SqlType::Padded(_) if !kinds.iter().all_equal() => return Err(unsupported("mixing char(n) with other text")),
        SqlType::Timestamp(None) => {
            known.iter().copied().find(|it| matches!(it, SqlType::Timestamp(Some(_)))).unwrap_or(chosen).clone()
        }
        SqlType::Timestamptz(_) if known.contains(&&INSTANT) => INSTANT,
        SqlType::Array(_) => common_of(&kinds.iter().map(|kind| kind.item().unwrap_or(kind)).collect_vec())?.array(),
        _ => chosen.clone(),
    })
}

/// What `T` stands for in a call. `None` where its arguments have no common type.
pub fn item_type(parameters: &[&Parameter], arguments: &[Typed]) -> Option<SqlType> {
    let mut items = Vec::new();
    for (parameter, argument) in parameters.iter().zip(arguments) {
        match (parameter, &argument.kind) {
            (_, SqlType::Unknown) if argument.is_null() => {}
            (Parameter::Item, kind) | (Parameter::Items, kind @ SqlType::Unknown) => items.push(kind),
            (Parameter::Items, kind) => items.push(kind.item()?),
            _ => {}
        }
    }
    common_of(&items).ok().filter(|item| item.item().is_none() || !parameters.contains(&&Parameter::Items))
}

struct Candidate {
    signature: &'static Signature,
    parameters: Vec<&'static Parameter>,
}

impl Candidate {
    fn takes(&self, arguments: &[Typed]) -> bool {
        let each = self.parameters.iter().zip(arguments).all(|(parameter, argument)| match parameter {
            Parameter::Exact(kind) => argument.kind.converts_to(kind),
            Parameter::Scalar => argument.kind.item().is_none(),
            _ => true,
        });
        // Something has to tell the type of an array's items.
        let tells = |(parameter, argument): (&&Parameter, &Typed)| {
            matches!(parameter, Parameter::Item | Parameter::Items) && argument.kind != SqlType::Unknown
        };
        let is_told = !self.parameters.contains(&&Parameter::Items) || self.parameters.iter().zip(arguments).any(tells);
        each && is_told && item_type(&self.parameters, arguments).is_some()
    }

    fn exact(&self, place: usize) -> Option<&SqlType> {
        if let Parameter::Exact(kind) = self.parameters[place] { Some(kind) } else { None }
    }

    /// How many arguments have a parameter that passes `test`.
    fn count(&self, arguments: &[Typed], test: impl Fn(&SqlType, &SqlType) -> bool) -> usize {
        (0..arguments.len()).filter(|&at| self.exact(at).is_some_and(|kind| test(&arguments[at].kind, kind))).count()
    }
}

pub fn choose(name: &str, signatures: &[&'static Signature], arguments: &[Typed]) -> Result<&'static Signature> {
    let failure = |how: &str| {
        let kinds = arguments.iter().map(|argument| &argument.kind).join(", ");
        State::UnknownFunction
            .because(format!("`{name}` for ({kinds}) {how}. Add a cast, or see docs/sql-reference.md"))
    };
    let candidate = |signature: &&'static Signature| {
        Some(Candidate { signature, parameters: signature.parameters_for(arguments.len())? })
    };
    let mut left = signatures.iter().filter_map(candidate).filter(|it| it.takes(arguments)).collect_vec();
    // An extension never takes a call that PostgreSQL answers.
    left = left.into_iter().max_set_by_key(|it| it.signature.source != Source::Extension);
    let known = arguments.iter().map(|it| &it.kind).filter(|kind| **kind != SqlType::Unknown).collect_vec();
    let only_known = known.first().filter(|first| known.iter().all(|kind| kind.is_like(first)));
    // Beside an operand of a known type, an unknown one is first taken to be of that type.
    if let Some(kind) = only_known.filter(|_| !name.contains(char::is_alphabetic))
        && let Some(same) = left.iter().find(|it| it.count(arguments, |_, own| own.is_like(kind)) == arguments.len())
    {
        return Ok(same.signature);
    }
    left = left.into_iter().max_set_by_key(|it| it.count(arguments, SqlType::is_like));
    let is_preferred = |given: &SqlType, own: &SqlType| own.is_preferred() && own.category() == given.category();
    left = left
        .into_iter()
        .max_set_by_key(|it| it.count(arguments, |given, own| given.is_like(own) || is_preferred(given, own)));
    for place in arguments.iter().positions(|argument| argument.kind == SqlType::Unknown) {
        let category = |it: &Candidate| it.exact(place).map(SqlType::category);
        if left.iter().any(|it| category(it) == Some(Category::String)) {
            left.retain(|it| category(it) == Some(Category::String));
        }
        if left.iter().map(category).all_equal() {
            left = left.into_iter().max_set_by_key(|it| it.exact(place).is_some_and(SqlType::is_preferred));
        }
    }
    if let Some(&kind) = only_known.filter(|_| left.len() > 1) {
        let assumed = arguments.iter().map(|it| Typed::new(it.expr.clone(), kind.clone())).collect_vec();
        left.retain(|it| it.takes(&assumed));
    }
    match &left[..] {
        [chosen] => Ok(chosen.signature),
        [] => Err(failure("is unknown or not allowed")),
        _ => Err(failure("is ambiguous")),
    }
}
