//! Translates one SELECT on a cube.

use itertools::Itertools;
use sqlparser::ast::{
    BinaryOperator, Distinct, Expr, GroupByExpr, InTarget, Join, JoinConstraint, JoinOperator, OrderByExpr, Select,
    SelectItem, SetExpr, TableFactor,
};

use super::conditions::Conditions;
use super::measures::{self, Measure, Measures, column_of};
use super::relation::Relation;
use super::{Count, Obstacle, Step, Translator, time, top};
use crate::calendar::Grain;

use crate::sql::dialect::{render, shown};
use crate::sql::published::{Column, Role};
use crate::sql::syntax::{self, conjuncts, fill, has};
use crate::warehouse::sql::identifier;

/// Starts the name of each table of groups.
const GROUPS: &str = "groups_";

/// What a SELECT groups by.
struct Keys<'a> {
    grain: Grain,
    dimensions: Vec<&'a Column>,
}

impl Translator<'_> {
    /// Leaves all as it is where the SELECT is not on a cube, or meets an obstacle. `rows` is how many are needed.
    pub(super) fn translate(
        &mut self,
        select: &mut Select,
        order: &mut Vec<OrderByExpr>,
        rows: Option<u32>,
    ) -> Result<(), Obstacle> {
        let Some(relation) = select.from.first().and_then(|from| self.relation(&from.relation)) else { return Ok(()) };
        check_form(select, order)?;
        let keys = Keys::new(select, order, &relation)?;
        let Conditions { range, predicate, rest } = Conditions::new(&relation, select.selection.as_ref());
        let joins = select.from[0].joins.iter().map(|join| self.joined(join)).collect::<Option<Vec<_>>>();
        let joins = joins.ok_or("it joins something other than a subquery that the engine answers")?;
        // A condition on grouped dimensions keeps or drops whole groups, so it can be applied after the counting.
        for condition in rest.iter().chain(joins.iter().map(|join| join.condition)) {
            let is_known = |expr: &Expr| match relation.column(expr) {
                Some(column) => keys.dimensions.iter().any(|key| key.name == column.name),
                None => syntax::column(expr).is_none() || joins.iter().any(|join| join.output(expr).is_some()),
            };
            if has(condition, |expr| {
                !is_known(expr) || syntax::is_call(expr, "random") || measures::aggregate(expr).is_some()
            }) {
                return Err(format!("the engine cannot filter by {}", shown(condition)));
            }
        }

        let (mut changed, mut changed_order, mut measures) = (select.clone(), order.clone(), Measures::default());
        let items = changed.projection.iter_mut().filter_map(|item| match item {
            SelectItem::ExprWithAlias { expr, .. } => Some(expr),
            _ => None,
        });
        let sorted_by = changed_order.iter_mut().map(|key| &mut key.expr).filter(|key| output(select, key).is_none());
        for expr in items.chain(&mut changed.having).chain(sorted_by) {
            measures.replace(expr, &relation)?;
            let is_lost = |expr: &Expr| relation.column(expr).is_some_and(|column| !keys.holds(column));
            if has(expr, is_lost) {
                return Err(format!("{} reads a column that is not grouped", shown(expr)));
            }
        }
        if measures.0.is_empty() {
            // The engine finds the groups that have rows by counting something in them.
            let any = relation.cube.loaded.layout.measures.keys().next().ok_or("the cube counts nothing")?;
            measures.0.insert(any.clone(), Measure::default());
        }

        // With both a grain and dimensions, a query's limit is for each bucket.
        let can_rank = rest.is_empty() && joins.is_empty() && (keys.grain == Grain::All || keys.dimensions.is_empty());
        let ranking = rows.filter(|_| can_rank).zip(top::order(select, order, &relation));
        let (limit, ranked_by) = ranking.unzip();
        let names = measures.0.keys().cloned().collect();
        let columns = relation.table.columns.iter().filter(|it| it.role == Role::Time && keys.holds(it));
        let columns = columns
            .chain(keys.dimensions.iter().copied())
            .map(|column| (column.name.clone(), column.stored_as.clone()));
        let mut columns = columns.collect_vec();
        let doubtful = measures.0.values().positions(|it| it.is_doubtful).map(|place| columns.len() + place).collect();
        let typed = |(name, measure): (String, Measure)| (column_of(&name), measure.stored_as.unwrap_or("TEXT".into()));
        columns.extend(measures.0.into_iter().map(typed));

        let mut among = Vec::new();
        for (join, changed) in joins.iter().zip(&mut changed.from[0].joins) {
            among.extend(self.keep(join, &mut changed.relation, &relation));
        }
        let table = format!("{GROUPS}{}", self.steps.len() + 1);
        changed.from[0].relation = temporary(&table, &relation.alias);
        changed.selection = rest.into_iter().reduce(|a, b| fill("$1 AND $2", &[&a, &b]));
        let cube = relation.cube.loaded.layout.cube.clone();
        self.steps.push(Step::Count(Box::new(Count {
            table,
            columns,
            cube,
            range,
            predicate,
            among,
            measures: names,
            by: keys.dimensions.iter().map(|column| column.name.clone()).collect(),
            grain: keys.grain,
            order: ranked_by.unwrap_or_default(),
            limit,
            doubtful,
        })));
        (*select, *order) = (changed, changed_order);
        Ok(())
    }

    /// An inner join with a subquery that reads nothing but its own table of groups, as in Superset's series limit.
    fn joined<'j>(&self, join: &'j Join) -> Option<Joined<'j>> {
        let (JoinOperator::Join(JoinConstraint::On(condition)) | JoinOperator::Inner(JoinConstraint::On(condition))) =
            &join.join_operator
        else {
            return None;
        };
        let TableFactor::Derived { lateral: false, subquery, alias: Some(alias), sample: None } = &join.relation else {
            return None;
        };
        let SetExpr::Select(select) = &*subquery.body else { return None };
        let TableFactor::Table { name, .. } = &select.from.first()?.relation else { return None };
        let is_counted = matches!(syntax::parts(name)[..], ["temp", _, table] if table.starts_with(GROUPS))
            && subquery.with.is_none();
        (is_counted && alias.columns.is_empty()).then_some(Joined { alias: &alias.name.value, select, condition })
    }

    /// Has the joined subquery run first. Gives the dimensions that it narrows, each with the SQL for its values.
    fn keep(&mut self, join: &Joined, factor: &mut TableFactor, relation: &Relation) -> Vec<(String, String)> {
        let TableFactor::Derived { subquery, .. } = factor else { return Vec::new() };
        let table = format!("kept_{}", self.steps.len() + 1);
        let all = syntax::parsed(&format!("SELECT * FROM temp.main.{table}"), |parser| parser.parse_query());
        self.steps.push(Step::Keep { table: table.clone(), sql: render(*std::mem::replace(subquery, all)) });
        let narrowed = |own: &Expr, other: &Expr| {
            let column = relation.column(own).filter(|it| it.role == Role::Dimension && it.stored_as == "VARCHAR")?;
            let name = identifier(join.output(other).filter(|_| relation.column(other).is_none())?);
            Some((column.name.clone(), format!("SELECT DISTINCT {name} FROM temp.main.{table}")))
        };
        let equalities = conjuncts(join.condition).into_iter().filter_map(|condition| match condition {
            Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => narrowed(left, right).or(narrowed(right, left)),
            _ => None,
        });
        equalities.collect()
    }
}

struct Joined<'a> {
    alias: &'a str,
    select: &'a Select,
    condition: &'a Expr,
}

impl Joined<'_> {
    /// The name of the subquery's column that `expr` is.
    fn output(&self, expr: &Expr) -> Option<&str> {
        let (table, name) = syntax::column(expr)?;
        let found = outputs(self.select).find(|(alias, _)| alias.eq_ignore_ascii_case(name))?;
        table.is_none_or(|table| table.eq_ignore_ascii_case(self.alias)).then_some(found.0)
    }
}

impl<'a> Keys<'a> {
    fn new(select: &Select, order: &[OrderByExpr], relation: &Relation<'a>) -> Result<Keys<'a>, Obstacle> {
        let GroupByExpr::Expressions(grouped, _) = &select.group_by else {
            return Err("it uses GROUP BY ALL".to_owned());
        };
        let mut computed =
            outputs(select).map(|it| it.1).chain(&select.having).chain(order.iter().map(|key| &key.expr));
        let keys = if !grouped.is_empty() || computed.any(|expr| has(expr, |expr| measures::aggregate(expr).is_some()))
        {
            grouped.iter().map(|key| output(select, key).unwrap_or(key)).collect_vec()
        } else if select.distinct == Some(Distinct::Distinct) && select.having.is_none() {
            outputs(select).map(|it| it.1).collect()
        } else {
            return Err("it asks for rows, not for groups".to_owned());
        };
        let (mut grains, mut dimensions) = (Vec::new(), Vec::new());
        for key in keys {
            match (relation.column(key), time::grain(relation, key)) {
                (Some(column), _) if ![Role::Time, Role::Other].contains(&column.role) => dimensions.push(column),
                (_, Some(grain)) => grains.push(grain),
                _ => return Err(format!("{} is neither a dimension nor a grain of the time", shown(key))),
            }
        }
        let grain = grains.iter().copied().min().unwrap_or(Grain::All);
        if grain == Grain::Week && !grains.iter().all_equal() {
            return Err("weeks do not fit into longer grains".to_owned());
        }
        Ok(Keys { grain, dimensions: dimensions.into_iter().unique_by(|column| &column.name).collect() })
    }

    /// Whether the table of groups has this column.
    fn holds(&self, column: &Column) -> bool {
        let is_grouped = self.dimensions.iter().any(|key| key.name == column.name);
        is_grouped || column.role == Role::Time && self.grain != Grain::All
    }
}

pub fn temporary(table: &str, alias: &str) -> TableFactor {
    syntax::table(syntax::path(&["temp", "main", table]), alias)
}

fn check_form(select: &Select, order: &[OrderByExpr]) -> Result<(), Obstacle> {
    let is_subquery = |expr: &Expr| {
        matches!(expr, Expr::Subquery(_) | Expr::Exists { .. } | Expr::In { target: InTarget::Subquery(_), .. })
    };
    let is_plain = select.from.len() == 1 && !matches!(select.distinct, Some(Distinct::On(_)));
    match is_plain && !has(select, is_subquery) && !order.iter().any(|key| has(key, is_subquery)) {
        true => Ok(()),
        false => Err("it has a list of tables, a subquery in an expression, or DISTINCT ON".to_owned()),
    }
}

/// The name and expression of each output.
pub fn outputs(select: &Select) -> impl Iterator<Item = (&str, &Expr)> {
    select.projection.iter().filter_map(|item| match item {
        SelectItem::ExprWithAlias { expr, alias } => Some((alias.value.as_str(), expr)),
        _ => None,
    })
}

/// The output that a key of GROUP BY or ORDER BY names by its place.
pub fn output<'a>(select: &'a Select, key: &Expr) -> Option<&'a Expr> {
    let place = usize::try_from(syntax::value(key).and(syntax::integer(key))?).ok()?;
    outputs(select).nth(place.checked_sub(1)?).map(|(_, expr)| expr)
}
