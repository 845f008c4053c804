//! The lineage of one SELECT: its columns, groups, windows and DISTINCT.

use super::functions::Effect;
use super::lineage::{Column, Mention, Need, Relation, Tracer};
use super::syntax::{Expr, ExprKind, Modifier, Name, Query, Select, Star, Window};
use super::walk::{operands, with_parts};

/// The window functions that give equal rows the same value.
const RANKS: [&str; 5] = ["rank", "dense_rank", "rank_dense", "percent_rank", "cume_dist"];
/// Those that go by a row's place in the order.
const POSITIONAL: [&str; 7] = ["row_number", "ntile", "lag", "lead", "first_value", "last_value", "nth_value"];

impl Tracer<'_> {
    pub fn select(&mut self, query: &Query, select: &Select) -> Relation {
        let first_mention = self.mentions.len();
        let input = self.table(&select.from_table);
        let expressions = query.expressions();
        // A plain column or `*` in the select list hands columns on, and uses none.
        let is_plain = |it: &Expr| {
            (plain_star(it).is_some() || input.column(it).is_some())
                && select.select_list.iter().any(|item| std::ptr::eq(item, it))
        };
        let read = self.expressions(&expressions.iter().copied().filter(|it| !is_plain(it)).collect::<Vec<_>>());
        for star in select.select_list.iter().filter_map(plain_star) {
            // Unless it names a table of an outer query, or a struct.
            let is_own = input.columns.iter().any(|column| column.table == star.relation_name);
            if !star.relation_name.is_empty() && !is_own {
                self.mentions.push(Mention::Everything);
            }
        }
        self.use_mentioned(&input, first_mention);

        let effects: Vec<Effect> = expressions.iter().map(|it| self.functions.effect(it)).collect();
        let columns = self.output(select, &input).filter(|_| !effects.contains(&Effect::Unnest));
        let mut output = match columns {
            Some(columns) => Relation { columns, unknown: Vec::new(), ..input.clone() },
            None => self.without_columns(vec![input.clone()]),
        };
        // The other clauses, and later items of the list, can call a column by its new name.
        self.use_mentioned(&output, first_mention);
        let is_grouped = !select.group_sets.is_empty()
            || select.aggregate_handling != "STANDARD_HANDLING"
            || select.having.is_some()
            || effects.contains(&Effect::Aggregate);
        output.is_one_to_one &= !is_grouped;
        let clauses = Clauses { input: &input, output: &output };

        // Of texts that a collation makes equal, a group shows any.
        let has_collation = expressions.iter().any(|it| matches!(it.kind, ExprKind::Collate { .. }));
        let mut groupings = Vec::new();
        if has_collation || effects.contains(&Effect::OrderedAggregate) || select.group_sets.len() > 1 {
            groupings.push(Vec::new());
        } else if select.aggregate_handling != "STANDARD_HANDLING" {
            self.use_columns(&output.columns);
            groupings.push(output.columns.clone());
        } else if is_grouped {
            self.use_columns(&output.columns);
            groupings.push(clauses.keys(&select.group_expressions));
        }
        for expression in &expressions {
            if let ExprKind::Window(window) = &expression.kind {
                groupings.push(self.window(window, &clauses, is_grouped));
            }
        }
        for modifier in &query.modifiers {
            match modifier {
                Modifier::Distinct { distinct_on_targets: on } if on.is_empty() => {
                    self.use_columns(&output.columns);
                    groupings.push(output.columns.clone());
                }
                Modifier::Distinct { distinct_on_targets: on } => groupings.push(self.distinct_on(on, query, &clauses)),
                Modifier::Order { orders } => self.use_columns(&clauses.keys(operands(orders))),
                Modifier::Limit { .. } => {}
            }
        }
        self.lineage.needs.extend(groupings.into_iter().map(|by| Need::Groups { sources: input.sources.clone(), by }));
        output.sources.extend(read);
        output
    }

    /// Uses the columns that the mentions from `first` on may mean. A table's bare name means its whole row.
    fn use_mentioned(&mut self, input: &Relation, first: usize) {
        let mentions = &self.mentions[first..];
        let is_meant = |column: &&Column| {
            mentions.iter().any(|mention| match mention {
                Mention::Everything => true,
                Mention::Qualifier(name) => *name == column.name,
                Mention::Name(name) => *name == column.name || *name == column.table,
            })
        };
        let meant: Vec<&Column> = input.columns.iter().filter(is_meant).collect();
        self.use_columns(meant);
    }

    /// `None` where the columns can't be listed.
    fn output(&self, select: &Select, input: &Relation) -> Option<Vec<Column>> {
        let mut columns = Vec::new();
        for item in &select.select_list {
            if let Some(star) = plain_star(item) {
                columns.extend(expand(star, input)?);
                continue;
            }
            if with_parts(vec![item]).iter().any(|part| matches!(part.kind, ExprKind::Star(_))) {
                return None;
            }
            let name = match &item.kind {
                ExprKind::ColumnRef { column_names } if item.alias.is_empty() => column_names.last()?.clone(),
                _ => item.alias.clone(),
            };
            columns.push(Column { name, is_hidden: false, ..input.column(item).cloned().unwrap_or_default() });
        }
        Some(columns)
    }

    /// The columns that a window partitions by. It has none if the same rows may give it other values.
    fn window(&self, window: &Window, clauses: &Clauses, is_grouped: bool) -> Vec<Column> {
        let columns =
            |list: Vec<&Expr>| -> Vec<Column> { list.into_iter().filter_map(|it| clauses.column(it)).collect() };
        let order = columns(window.partitions.iter().chain(operands(&window.orders)).collect());
        let has_no_ties = !is_grouped && self.is_unique(clauses.input, &order);
        let counts_rows = [&window.start, &window.end].iter().any(|end| end.ends_with("_ROWS"));
        let is_repeatable = match &window.function_name {
            _ if !window.arg_orders.is_empty() => false,
            name if RANKS.contains(&&**name) => true,
            name if POSITIONAL.contains(&&**name) => has_no_ties,
            name => self.functions.effect_of(name) == Effect::Aggregate && (has_no_ties || !counts_rows),
        };
        if is_repeatable { columns(window.partitions.iter().collect()) } else { Vec::new() }
    }

    /// Likewise for DISTINCT ON, which keeps any of the rows that tie for the first place.
    fn distinct_on(&mut self, on: &[Expr], query: &Query, clauses: &Clauses) -> Vec<Column> {
        let mut order = clauses.keys(on);
        for modifier in &query.modifiers {
            if let Modifier::Order { orders } = modifier {
                order.extend(clauses.keys(operands(orders)));
            }
        }
        if clauses.output.is_one_to_one && self.is_unique(clauses.input, &order) {
            self.use_columns(&order);
            return clauses.keys(on);
        }
        self.use_columns(&clauses.output.columns);
        Vec::new()
    }

    /// Whether no two rows of the only source of `input` agree in `columns`.
    fn is_unique(&self, input: &Relation, columns: &[Column]) -> bool {
        let has = |name: &Name| columns.iter().any(|column| column.is_copy_of(name));
        let source = input.only_source().and_then(|source| self.lineage.sources.get(source));
        source.is_some_and(|source| source.unique.iter().any(|key| key.iter().all(has)))
    }
}

/// The clauses after the select list, in which a name may mean a column of the input or of the output.
struct Clauses<'a> {
    input: &'a Relation,
    output: &'a Relation,
}

impl Clauses<'_> {
    /// The clauses differ in which meaning they prefer, so a name with two has no lineage.
    fn column(&self, expression: &Expr) -> Option<Column> {
        let ExprKind::ColumnRef { column_names } = &expression.kind else { return None };
        let [name] = column_names.as_slice() else { return self.input.column(expression).cloned() };
        let mut meanings: Vec<&Column> = self.output.columns.iter().filter(|it| it.name == *name).collect();
        match self.input.named(name) {
            Some(column) => meanings.push(column),
            None if self.input.unknown.is_empty() => {}
            None => return None,
        }
        let first = meanings.first()?;
        let is_clear = meanings.iter().all(|it| it.is_copy && it.origins == first.origins);
        (is_clear && self.output.unknown.is_empty()).then(|| (*first).clone())
    }

    /// The known columns among the keys of GROUP BY, DISTINCT ON or ORDER BY, where a number means an output column.
    fn keys<'a>(&self, keys: impl IntoIterator<Item = &'a Expr>) -> Vec<Column> {
        let column = |key: &Expr| match &key.kind {
            ExprKind::Constant { literal } if literal.kind == "INTEGER" => {
                self.output.columns.get(literal.text.parse::<usize>().ok()?.checked_sub(1)?).cloned()
            }
            _ => self.column(key),
        };
        keys.into_iter().filter_map(column).collect()
    }
}

/// `*` or `table.*`, with no more than EXCLUDE and REPLACE.
fn plain_star(expression: &Expr) -> Option<&Star> {
    let ExprKind::Star(star) = &expression.kind else { return None };
    let has_more = star.columns || star.expr.is_some() || !star.rename_list.is_empty();
    (!has_more && star.qualified_exclude_list.is_empty()).then_some(star)
}

fn expand(star: &Star, input: &Relation) -> Option<Vec<Column>> {
    let table = &star.relation_name;
    let is_known = match table.is_empty() {
        true => input.unknown.is_empty(),
        false => !input.unknown.contains(table) && input.columns.iter().any(|column| column.table == *table),
    };
    let mut columns = Vec::new();
    for column in &input.columns {
        let is_meant = if table.is_empty() { !column.is_hidden } else { column.table == *table };
        if !is_meant || star.exclude_list.contains(&column.name) {
            continue;
        }
        let is_replaced = star.replace_list.iter().any(|entry| entry.key == column.name);
        columns.push(Column { is_copy: column.is_copy && !is_replaced, is_hidden: false, ..column.clone() });
    }
    is_known.then_some(columns)
}
