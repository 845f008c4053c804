//! The tables of a FROM clause, and their joins.

use itertools::Itertools;
use sqlparser::ast::{
    BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Join, JoinConstraint, JoinOperator,
    ObjectName, TableAlias, TableFactor, TableFunctionArgs, TableWithJoins,
};

use super::analyser::{Analyser, Field, Output, WITH_PREFIX, matching, only_field, unknown_column, unsupported};
use super::comparisons::all_joined;
use super::names;
use super::select::select_from;
use super::typed::{Call, Typed};
use crate::sql::error::{Result, State};
use crate::sql::published::CATALOG;
use crate::sql::syntax::{self, alias, folded, path, placeholder};
use crate::sql::types::SqlType;
use crate::sql::{DATABASE, catalog};

/// With the names that `AS t (a, b)` gives.
pub fn renamed(mut outputs: Vec<Output>, alias: Option<&TableAlias>) -> Result<Vec<Output>> {
    let names = alias.map_or(&[][..], |alias| &alias.columns);
    if names.len() > outputs.len() {
        return Err(State::Invalid.because(format!("a table has {} columns. Give it no more names", outputs.len())));
    }
    outputs.iter_mut().zip(names).for_each(|(output, column)| output.name = folded(&column.name));
    Ok(outputs)
}

fn folded_parts(name: &ObjectName) -> Vec<String> {
    name.0.iter().map(|part| part.as_ident().map(folded).unwrap_or_default()).collect()
}

impl Analyser<'_> {
    /// Adds their columns to the scope.
    pub fn joined_tables(&mut self, written: &TableWithJoins) -> Result<TableWithJoins> {
        let start = self.scope().fields.len();
        let mut tables = TableWithJoins { relation: self.factor(&written.relation)?, joins: Vec::new() };
        for join in &written.joins {
            use JoinOperator as J;
            let middle = self.scope().fields.len();
            let relation = self.factor(&join.relation)?;
            let (operator, constraint): (fn(_) -> _, _) = match &join.join_operator {
                J::Join(on) | J::Inner(on) => (J::Join, on),
                J::Left(on) | J::LeftOuter(on) => (J::Left, on),
                J::Right(on) | J::RightOuter(on) => (J::Right, on),
                J::FullOuter(on) => (J::FullOuter, on),
                J::CrossJoin(none @ JoinConstraint::None) => (J::CrossJoin, none),
                _ => return Err(unsupported(format!("`{join}`"))),
            };
            let shared = match constraint {
                JoinConstraint::Using(names) => names.iter().map(|name| folded_parts(name).join(".")).collect_vec(),
                JoinConstraint::Natural => {
                    let (left, right) = self.scope().fields[start..].split_at(middle - start);
                    left.iter()
                        .map(|it| it.name.clone())
                        .filter(|name| right.iter().any(|it| it.name == *name))
                        .collect()
                }
                _ => Vec::new(),
            };
            let constraint = match (constraint, &join.join_operator) {
                (JoinConstraint::On(condition), _) => JoinConstraint::On(self.condition(condition, "ON")?),
                (JoinConstraint::Using(_) | JoinConstraint::Natural, kind) => {
                    JoinConstraint::On(self.merge(&shared, start, middle, kind)?)
                }
                (_, J::CrossJoin(_)) => JoinConstraint::None,
                _ => return Err(State::Syntax.because("a JOIN has no condition. Add ON, or write CROSS JOIN")),
            };
            tables.joins.push(Join { relation, global: false, join_operator: operator(constraint) });
        }
        Ok(tables)
    }

    /// Makes one column of each pair that USING names. The sides' fields begin at `start` and `middle`.
    fn merge(&mut self, names: &[String], start: usize, middle: usize, kind: &JoinOperator) -> Result<Expr> {
        let mut right = self.scope().fields.split_off(middle);
        let mut left = self.scope().fields.split_off(start);
        let mut equalities = Vec::new();
        for name in names {
            let take = |side: &mut Vec<Field>| -> Result<Typed> {
                let field = only_field(side, name)?.ok_or_else(|| unknown_column(name))?.clone();
                side.retain(|it| it.name != field.name);
                Ok(field.value)
            };
            let pair = vec![take(&mut left)?, take(&mut right)?];
            equalities.push(self.compare(pair[0].clone(), &BinaryOperator::Eq, pair[1].clone())?);
            let value = match kind {
                JoinOperator::FullOuter(_) => self.choice("coalesce", pair)?,
                JoinOperator::Right(_) | JoinOperator::RightOuter(_) => self.unified(pair)?.0.remove(1),
                _ => self.unified(pair)?.0.remove(0),
            };
            self.scope().fields.push(Field { name: name.clone(), value });
        }
        self.scope().fields.extend(left.into_iter().chain(right));
        Ok(all_joined(equalities, BinaryOperator::And).expr)
    }

    fn factor(&mut self, written: &TableFactor) -> Result<TableFactor> {
        // The one function of several columns is kept as a table.
        let is_table = |name: &ObjectName, call: &Option<TableFunctionArgs>| {
            let is_keywords = folded_parts(name).last().is_some_and(|name| name == "pg_get_keywords");
            call.as_ref().is_none_or(|call| is_keywords && call.args.is_empty())
        };
        match written {
            TableFactor::Table { name, alias, args, sample: None, version: None, with_ordinality: false, .. }
                if is_table(name, args) =>
            {
                let (stored, outputs) = self.stored_table(name)?;
                let known_as =
                    self.add_table(alias.as_ref(), &folded_parts(name).pop().unwrap_or_default(), outputs)?;
                Ok(syntax::table(stored, &known_as))
            }
            TableFactor::Table { name, alias, args: Some(arguments), with_ordinality, .. } => {
                self.function_table(name, &arguments.args, *with_ordinality, alias.as_ref())
            }
            TableFactor::Function { name, args, with_ordinality, alias, .. } => {
                self.function_table(name, args, *with_ordinality, alias.as_ref())
            }
            TableFactor::UNNEST { alias, array_exprs, with_offset: false, with_ordinality, .. } => {
                let arguments = array_exprs.iter().map(|it| FunctionArg::Unnamed(FunctionArgExpr::Expr(it.clone())));
                self.function_table(&path(&["unnest"]), &arguments.collect_vec(), *with_ordinality, alias.as_ref())
            }
            TableFactor::Derived { lateral, subquery, alias: known_as, sample: None } => {
                // Only LATERAL sees the tables before it.
                let hidden = (!lateral).then(|| std::mem::take(self.scope()));
                let typed = self.query(subquery)?;
                if let Some(hidden) = hidden {
                    *self.scope() = hidden;
                }
                let unnamed = format!("subquery {}", self.scope().tables.len());
                let name = self.add_table(known_as.as_ref(), &unnamed, typed.outputs)?;
                Ok(TableFactor::Derived {
                    lateral: *lateral,
                    subquery: Box::new(typed.query),
                    alias: Some(alias(&name)),
                    sample: None,
                })
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => Ok(TableFactor::NestedJoin {
                table_with_joins: Box::new(self.joined_tables(table_with_joins)?),
                alias: None,
            }),
            _ => Err(unsupported(format!("`{written}`"))),
        }
    }

    /// Gives the name by which the table goes.
    fn add_table(&mut self, alias: Option<&TableAlias>, own_name: &str, outputs: Vec<Output>) -> Result<String> {
        let name = alias.map_or(own_name.to_owned(), |alias| folded(&alias.name));
        if self.scope().tables.iter().any(|(other, _)| other.eq_ignore_ascii_case(&name)) {
            return Err(State::Invalid.because(format!("two tables are named `{name}`. Give one an alias")));
        }
        let fields = renamed(outputs, alias)?.iter().map(|output| output.field_of(&name)).collect_vec();
        self.scope().fields.extend(fields.iter().cloned());
        self.scope().tables.push((name.clone(), fields));
        Ok(name)
    }

    /// Its name to DuckDB, and its columns.
    fn stored_table(&self, name: &ObjectName) -> Result<(ObjectName, Vec<Output>)> {
        let unknown = || {
            let known = self.published.tables.keys().join(", ");
            State::UnknownTable.because(format!("there is no table `{name}`. Use one of {known}"))
        };
        let parts = folded_parts(name);
        let (schema, table) = match parts.iter().map(String::as_str).collect_vec()[..] {
            [table] => (None, table),
            [schema, table] | [DATABASE, schema, table] => (Some(schema), table),
            _ => return Err(unknown()),
        };
        if let Some((name, outputs)) = matching(&self.defined, table, |it| &it.0).pop().filter(|_| schema.is_none()) {
            return Ok((path(&[&format!("{WITH_PREFIX}{name}")]), outputs.clone()));
        }
        if let (None | Some("public"), Some((name, table))) = (schema, self.published.table(table)) {
            let outputs = table.columns.iter().map(|column| Output::new(&column.name, column.kind.clone()));
            return Ok((path(&[CATALOG, "public", name]), outputs.collect()));
        }
        let schema = catalog::schema_of(schema, table).ok_or_else(unknown)?;
        let columns = self.published.catalog_columns.get(&format!("{schema}.{table}")).ok_or_else(unknown)?;
        Ok((
            path(&[CATALOG, schema, table]),
            columns.iter().map(|(name, kind)| Output::new(name, kind.clone())).collect(),
        ))
    }

    /// A function in FROM becomes a subquery that selects it.
    fn function_table(
        &mut self,
        name: &ObjectName,
        arguments: &[FunctionArg],
        is_numbered: bool,
        known_as: Option<&TableAlias>,
    ) -> Result<TableFactor> {
        let Expr::Function(mut call) = syntax::fill("f()", &[]) else { unreachable!("it is a call") };
        if let FunctionArguments::List(list) = &mut call.args {
            (call.name, list.args) = (name.clone(), arguments.to_vec());
        }
        let (mut value, own_name) = (self.function(&call)?, folded_parts(name).pop().unwrap_or_default());
        let column = known_as.map_or(own_name.clone(), |alias| folded(&alias.name));
        let mut from = None;
        let mut fields = match (&value.expr, &value.kind) {
            (_, SqlType::Numbered(item)) => {
                let part = |name: &str, kind| {
                    (
                        name.to_owned(),
                        Typed::native(name, &format!("struct_extract($1, '{name}')"), vec![value.clone()], kind),
                    )
                };
                vec![part("x", (**item).clone()), part("n", SqlType::Int4)]
            }
            // A series of whole numbers can be too long for an array.
            (Expr::Function(series), kind) if own_name == "generate_series" && kind.is_integer() && !is_numbered => {
                from = Some(streamed_series(&syntax::arguments(series)));
                value = Typed::native(
                    "cast",
                    "$1",
                    vec![Output::new("n", SqlType::Int8).field_of("a series").value],
                    kind.clone(),
                );
                vec![(column, value.clone())]
            }
            _ => vec![(column, value.clone())],
        };
        if is_numbered {
            fields.push(("ordinality".to_owned(), ordinality(value)?));
        }
        let (columns, exprs): (Vec<_>, _) = fields.into_iter().map(|(name, it)| ((name, it.kind), it.expr)).unzip();
        let outputs = names::outputs(columns);
        let subquery = Box::new(select_from(exprs, &outputs, from));
        let name = self.add_table(known_as, &own_name, outputs)?;
        Ok(TableFactor::Derived { lateral: true, subquery, alias: Some(alias(&name)), sample: None })
    }
}

fn streamed_series(arguments: &[&Expr]) -> TableFactor {
    let sql = format!(r#"generate_series({}) AS "a series" (n)"#, super::typed::places(arguments.len()));
    let mut series = syntax::parsed(&sql, |parser| parser.parse_table_factor());
    syntax::change_each(&mut series, |expr| {
        if let Some(place) = placeholder(expr) {
            *expr = arguments[place].clone();
        }
    });
    series
}

/// The places in the array whose items are the rows of `set`.
fn ordinality(set: Typed) -> Result<Typed> {
    let refused = || unsupported("WITH ORDINALITY for that function");
    let Expr::Function(mut function) = set.expr else { return Err(refused()) };
    let call = Call::of(&function).ok_or_else(refused)?;
    let array = call.template.strip_prefix("unnest").ok_or_else(refused)?;
    let template = format!("generate_subscripts({array}, 1)");
    function.name = Call { template, result: SqlType::Int8, ..call }.name("generate_subscripts");
    Ok(Typed::new(Expr::Function(function), SqlType::Int8))
}
