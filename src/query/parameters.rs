//! A request's parameters before they have a type, whether they came in a URL, in a JSON body or as flags.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::selection::days_ago;
use super::{Code, Refusal, Scope};
use crate::model::{Cube, Filter, RESERVED_NAMES};

const SCOPE: [&str; 6] = ["cube", "period", "from", "to", "last", "filters"];
const LISTS: [&str; 3] = ["measures", "by", "order"];
const INTEGERS: [&str; 6] = ["limit", "offset", "offsets", "gap", "depth", "stations"];
/// A filter may hold commas, so each is a parameter of its own.
pub const FILTER_LISTS: [&str; 3] = ["steps", "start", "return"];
/// Where a cube has a dimension of one of these names, a URL means that.
const YIELDING: [&str; 3] = ["start", "return", "stations"];

#[derive(Clone, Debug, Default)]
pub struct Parameters {
    named: Map<String, Value>,
    /// The parameters of a URL whose names depend on the cube or table: filters, or mistakes.
    others: IndexMap<String, Vec<String>>,
}

impl Parameters {
    /// An empty value counts as absent, since BI tools send `province=` for "no choice".
    pub fn from_pairs<'a>(
        pairs: impl IntoIterator<Item = (Cow<'a, str>, Cow<'a, str>)>,
    ) -> Result<Parameters, Refusal> {
        let mut parameters = Parameters::default();
        for (name, value) in pairs {
            if !RESERVED_NAMES.contains(&&*name) {
                let values = parameters.others.entry(name.into_owned()).or_default();
                values.extend((!value.is_empty()).then(|| value.into_owned()));
            } else if !value.is_empty() {
                parameters.add(&name, &value)?;
            }
        }
        Ok(parameters)
    }

    pub fn from_json(body: &[u8]) -> Result<Parameters, Refusal> {
        let mut named: Map<String, Value> = serde_json::from_slice(body)
            .map_err(|error| Code::InvalidBody.because(format!("the body must be one JSON object: {error}")))?;
        named.retain(|_, value| !value.is_null() && value != "");
        Ok(Parameters { named, others: IndexMap::new() })
    }

    pub fn add(&mut self, name: &str, value: &str) -> Result<(), Refusal> {
        if LISTS.contains(&name) {
            if let Value::Array(list) = self.named.entry(name).or_insert(json!([])) {
                list.extend(value.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Value::from));
            }
            return Ok(());
        }
        let number = value.parse::<i64>().ok().filter(|_| INTEGERS.contains(&name));
        match self.named.insert(name.to_owned(), number.map_or_else(|| value.into(), Value::from)) {
            Some(_) => Err(Code::InvalidParameter.because(format!("`{name}` is given twice. Give it once"))),
            None => Ok(()),
        }
    }

    /// Takes these as a route's own parameters. A dimension of the same name can still be filtered as `name.in`.
    pub(super) fn claim(&mut self, names: &[&str], cube: &Cube) -> Result<(), Refusal> {
        for &name in names.iter().filter(|&&name| !(YIELDING.contains(&name) && cube.dimensions.contains_key(name))) {
            match self.others.shift_remove(name).unwrap_or_default() {
                filters if FILTER_LISTS.contains(&name) && !filters.is_empty() => {
                    self.set_default(name, json!(filters))
                }
                values => values.iter().try_for_each(|value| self.add(name, value))?,
            }
        }
        Ok(())
    }

    /// Whether the same parameters ask for another range tomorrow.
    pub fn depends_on_clock(&self) -> bool {
        let mut periods = ["period", "from", "to"].into_iter().filter_map(|name| self.named.get(name)?.as_str());
        periods.any(|period| days_ago(period).is_some())
    }

    pub fn has(&self, name: &str) -> bool {
        self.named.contains_key(name)
    }

    pub(super) fn set_default(&mut self, name: &str, value: Value) {
        self.named.entry(name).or_insert(value);
    }

    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>, Refusal> {
        let typed = self.named.swap_remove(name).map(serde_json::from_value).transpose();
        typed.map_err(|error| Code::InvalidParameter.because(format!("{name}: {error}")))
    }

    /// The values of parameters that no route knows by name.
    pub(super) fn take_others(&mut self) -> IndexMap<String, Vec<String>> {
        std::mem::take(&mut self.others)
    }

    /// Takes the range and the filters. In a URL a filter is `dimension=value` or `dimension.op=value`.
    pub(super) fn take_scope(&mut self, name: &str, cube: &Cube) -> Result<Scope, Refusal> {
        self.named.insert("cube".to_owned(), name.into());
        let mut scope: Scope = typed(SCOPE.iter().filter_map(|&name| self.named.swap_remove_entry(name)).collect())?;
        for (name, values) in self.take_others() {
            let filter = Filter::named(&name, values)
                .map_err(|error| Code::UnknownParameter.because(format!("{name}: {error}")))?;
            if !cube.dimensions.contains_key(&filter.dimension) {
                let filters = itertools::join(cube.dimensions.keys(), ", ");
                let message =
                    format!("there is no parameter `{name}`. See /docs for this route's; its filters are {filters}");
                return Err(Code::UnknownParameter.because(message));
            }
            scope.filters.push(filter);
        }
        Ok(scope)
    }

    /// All that is left, as a `T`.
    pub(super) fn finish<T: DeserializeOwned>(self) -> Result<T, Refusal> {
        typed(self.named)
    }
}

fn typed<T: DeserializeOwned>(object: Map<String, Value>) -> Result<T, Refusal> {
    serde_path_to_error::deserialize(Value::Object(object)).map_err(|error| {
        let is_unknown = error.inner().to_string().starts_with("unknown field");
        if is_unknown { Code::UnknownParameter } else { Code::InvalidParameter }.because(error)
    })
}
