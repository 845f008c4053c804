//! Follows the sources' columns through a query, and notes what each step needs to find in one part of their rows.
//!
//! Whatever is not understood gives a column without a lineage or a [`Need::Whole`], and so can only prevent narrowing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use duckdb::Connection;
use indexmap::IndexMap;
use itertools::Itertools;

use super::functions::Functions;
use super::syntax::{Body, Expr, ExprKind, Modifier, Name, Query};
use crate::model::Subject;
use crate::warehouse::sql::{describe, ods_table};

/// A source, and one of its columns.
pub type Origin = (Name, Name);
pub type Sources = BTreeSet<Name>;

pub struct Lineage {
    pub(super) sources: BTreeMap<Name, SourceTable>,
    pub(super) needs: Vec<Need>,
    /// The columns whose values some step looks at. Merely handing one on is no use of it.
    pub(super) used: BTreeSet<Origin>,
    result: Relation,
}

pub struct SourceTable {
    /// The name and type of each ODS column.
    pub columns: Vec<(String, String)>,
    /// The sets of columns in which no two rows agree.
    pub unique: Vec<Vec<Name>>,
}

pub enum Need {
    /// The step needs all the rows of these sources at once, as LIMIT does.
    Whole(Sources),
    /// It needs the rows together that agree in `by`, as a group or a window does.
    Groups { sources: Sources, by: Vec<Column> },
    Join {
        sides: [Sources; 2],
        /// Whether each row of that side is joined on its own, whatever other rows that side has.
        is_row_wise: [bool; 2],
        /// Columns of the left and the right side that are equal in the rows that match.
        equal: Vec<[Column; 2]>,
        /// The source, where rows match only if both come from the same row of it.
        same_row: Option<Name>,
    },
}

#[derive(Clone, Default)]
pub struct Column {
    /// The alias of its table.
    pub table: Name,
    pub name: Name,
    /// The source columns that it hands on as they are. A union has several.
    pub origins: BTreeSet<Origin>,
    /// Whether every value is from `origins`. That is not so where an outer join fills in nulls.
    pub is_copy: bool,
    /// Whether it is found only with its table's name, because USING gave the bare name to the other side.
    pub is_hidden: bool,
}

/// What is known about the rows of a query or a table.
#[derive(Clone, Default)]
pub struct Relation {
    pub sources: Sources,
    pub columns: Vec<Column>,
    /// The aliases of its tables whose columns are not known.
    pub unknown: Vec<Name>,
    /// Whether each row comes from one row of its only source, and no two from the same.
    pub is_one_to_one: bool,
}

impl Lineage {
    /// Of `sql` on the sources of `subject`. `views` are the views that it reads, each after those that it reads.
    pub fn of(
        db: &Connection,
        functions: &Functions,
        subject: &Subject,
        views: &IndexMap<&str, &str>,
        sql: &str,
    ) -> Result<Option<Lineage>> {
        let lineage =
            Lineage { sources: BTreeMap::new(), needs: Vec::new(), used: BTreeSet::new(), result: Relation::default() };
        let mut tracer = Tracer { functions, scope: Vec::new(), mentions: Vec::new(), lineage };
        for (name, source) in &subject.sources {
            let columns = describe(db, &ods_table(&subject.name, name))?;
            let mut unique = vec![vec!["_load".into(), "_line".into()]];
            unique.extend((!source.key.is_empty()).then(|| source.key.iter().map(Name::from).collect()));
            tracer.add_source(name.into(), SourceTable { columns, unique });
        }
        for (name, sql) in views {
            let Some(query) = functions.parser.parse(sql)? else { return Ok(None) };
            let relation = tracer.query(&query);
            tracer.scope.push((name.into(), relation));
        }
        let Some(query) = functions.parser.parse(sql)? else { return Ok(None) };
        tracer.lineage.result = tracer.query(&query);
        Ok(Some(tracer.lineage))
    }

    /// The name and type of each ODS column of `source`, and whether its values can affect the result.
    pub fn columns(&self, source: &str) -> Vec<(&str, &str, bool)> {
        let columns = self.sources.get(&source.into()).into_iter().flat_map(|table| &table.columns);
        let matters = |origin: Origin| {
            self.used.contains(&origin) || self.result.columns.iter().any(|column| column.origins.contains(&origin))
        };
        columns.map(|(name, kind)| (&**name, &**kind, matters((source.into(), name.into())))).collect()
    }

    /// The places in the result that hold a column of `source` as it is, if nothing else depends on that column.
    pub fn places_of_untouched(&self, source: &str, column: &str) -> Vec<usize> {
        let (origin, result) = ((source.into(), column.into()), &self.result.columns);
        let places = result.iter().positions(|column| column.origins.contains(&origin)).collect_vec();
        let is_untouched = self.result.unknown.is_empty()
            && !self.used.contains(&origin)
            && places.iter().all(|&place| result[place].is_copy && result[place].origins.len() == 1);
        if is_untouched { places } else { Vec::new() }
    }
}

/// What an expression says of the columns that it uses.
pub enum Mention {
    /// A column, or the whole row of a table.
    Name(Name),
    /// What stands before a dot: a table, or a column that has fields.
    Qualifier(Name),
    /// As in `COLUMNS(*)`.
    Everything,
}

pub struct Tracer<'a> {
    pub functions: &'a Functions,
    /// The sources, views and CTEs that a bare name can mean, the innermost last.
    pub scope: Vec<(Name, Relation)>,
    /// Those of every expression so far. A subquery's may mean a column of the query around it.
    pub mentions: Vec<Mention>,
    pub lineage: Lineage,
}

impl Tracer<'_> {
    fn add_source(&mut self, source: Name, table: SourceTable) {
        let column = |(name, _): &(String, String)| {
            let origins = [(source.clone(), name.into())].into();
            Column { name: name.into(), origins, is_copy: true, ..Column::default() }
        };
        let (sources, columns) = ([source.clone()].into(), table.columns.iter().map(column).collect());
        self.scope.push((source.clone(), Relation { sources, columns, unknown: Vec::new(), is_one_to_one: true }));
        self.lineage.sources.insert(source, table);
    }

    pub fn query(&mut self, query: &Query) -> Relation {
        let outer = self.scope.len();
        for cte in &query.cte_map.map {
            let relation = self.query(&cte.value.query_node).with_column_names(&cte.value.aliases);
            self.scope.push((cte.key.clone(), relation));
        }
        let mut relation = match &query.body {
            Body::Select(select) => self.select(query, select),
            Body::SetOperation { setop_type, setop_all, children } => {
                let branches = children.iter().map(|child| self.query(child)).collect();
                match (setop_type.as_str(), setop_all) {
                    ("UNION", true) => self.union_all(branches),
                    ("UNION_BY_NAME", true) => self.without_columns(branches),
                    _ => self.whole(branches),
                }
            }
            Body::Recursive { cte_name, left, right } => {
                let first = self.query(left);
                self.scope.push((cte_name.clone(), Relation::unknown()));
                let later = self.query(right);
                self.whole(vec![first, later])
            }
        };
        if !matches!(query.body, Body::Select(_)) && !query.modifiers.is_empty() {
            let read = self.expressions(&query.expressions());
            relation.sources.extend(read);
            self.use_columns(&relation.columns);
        }
        if query.modifiers.iter().any(|modifier| matches!(modifier, Modifier::Limit { .. })) {
            self.lineage.needs.push(Need::Whole(relation.sources.clone()));
        }
        self.scope.truncate(outer);
        relation
    }

    fn union_all(&mut self, branches: Vec<Relation>) -> Relation {
        if branches.iter().any(|branch| !branch.unknown.is_empty()) {
            return self.without_columns(branches);
        }
        let mut branches = branches.into_iter();
        let mut union = Relation { is_one_to_one: false, ..branches.next().unwrap_or_default() };
        for branch in branches {
            union.sources.extend(branch.sources);
            for (column, other) in union.columns.iter_mut().zip(branch.columns) {
                column.origins.extend(other.origins);
                column.is_copy &= other.is_copy;
            }
        }
        union
    }

    /// Notes the names in `expressions`, and returns the sources that their subqueries read.
    pub fn expressions(&mut self, expressions: &[&Expr]) -> Sources {
        let mut read = Sources::new();
        for expression in expressions {
            match &expression.kind {
                ExprKind::ColumnRef { column_names } => self.mention(column_names),
                ExprKind::Function(call) => self.mention(call.qualified_name.path.split_last().map_or(&[], |it| it.1)),
                ExprKind::Star(_) | ExprKind::PositionalReference => self.mentions.push(Mention::Everything),
                ExprKind::Subquery { subquery, .. } => {
                    let rows = self.query(&subquery.node);
                    read.extend(self.whole(vec![rows]).sources);
                }
                _ => {}
            }
        }
        read
    }

    /// `path` is the parts of a name such as `table.column`.
    fn mention(&mut self, path: &[Name]) {
        let Some((last, qualifiers)) = path.split_last() else { return };
        self.mentions.extend(qualifiers.iter().cloned().map(Mention::Qualifier));
        self.mentions.push(Mention::Name(last.clone()));
    }

    pub fn use_columns<'a>(&mut self, columns: impl IntoIterator<Item = &'a Column>) {
        self.lineage.used.extend(columns.into_iter().flat_map(|column| column.origins.iter().cloned()));
    }

    /// The rows of `inputs`, in columns that can't be followed further. So any of theirs may be used.
    pub fn without_columns(&mut self, inputs: Vec<Relation>) -> Relation {
        self.use_columns(inputs.iter().flat_map(|input| &input.columns));
        Relation { sources: inputs.into_iter().flat_map(|input| input.sources).collect(), ..Relation::unknown() }
    }

    /// The result of a step that may do anything with `inputs`.
    pub fn whole(&mut self, inputs: Vec<Relation>) -> Relation {
        let result = self.without_columns(inputs);
        self.lineage.needs.push(Need::Whole(result.sources.clone()));
        result
    }
}

impl Relation {
    pub fn unknown() -> Relation {
        Relation { unknown: vec![Name::default()], ..Relation::default() }
    }

    /// The source that its rows come from, one from each.
    pub fn only_source(&self) -> Option<&Name> {
        self.sources.first().filter(|_| self.is_one_to_one && self.sources.len() == 1)
    }

    pub fn with_column_names(mut self, names: &[Name]) -> Relation {
        for (column, name) in self.columns.iter_mut().zip(names) {
            column.name = name.clone();
        }
        self
    }

    /// The column that `expression` is, if it is nothing but a known column.
    pub fn column(&self, expression: &Expr) -> Option<&Column> {
        let ExprKind::ColumnRef { column_names } = &expression.kind else { return None };
        match column_names.as_slice() {
            [name] => self.named(name),
            [table, name] => self.columns.iter().find(|column| column.table == *table && column.name == *name),
            _ => None,
        }
    }

    pub fn named(&self, name: &Name) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == *name && !column.is_hidden)
    }
}

impl Column {
    pub fn is_copy_of(&self, name: &Name) -> bool {
        self.is_copy && self.origins.iter().all(|(_, column)| column == name)
    }
}
