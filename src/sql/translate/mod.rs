//! Finds the aggregates in a statement that the engine can answer.
//!
//! Such a SELECT keeps its shape, but reads a small table with one row for each group, in place of the cube's rows. So
//! DuckDB still gives its expressions, HAVING, ORDER BY and joins their meaning in SQL.

mod conditions;
mod explain;
mod filters;
mod measures;
mod probes;
mod relation;
mod rows;
mod select;
mod time;
mod top;

use std::ops::ControlFlow;

use duckdb::Connection;
use itertools::Itertools;
use sqlparser::ast::{self, OrderByKind, SetExpr, VisitMut, VisitorMut, visit_relations};

use self::rows::Window;
use super::published::{CATALOG, Published};
use super::{dialect, syntax};
use crate::calendar::{Grain, Interval};
use crate::query::{Order, Predicate, Snapshot};

/// What it takes to answer a statement.
pub struct Translation {
    /// Each makes a temporary table or view, which later steps and `sql` read.
    pub steps: Vec<Step>,
    pub sql: String,
    /// The published tables whose rows DuckDB reads itself.
    pub scanned: Vec<String>,
    /// Why the engine does not answer a SELECT on a cube.
    pub obstacles: Vec<String>,
}

impl Translation {
    pub fn counts(&self) -> impl Iterator<Item = &Count> {
        self.steps.iter().filter_map(|step| if let Step::Count(count) = step { Some(&**count) } else { None })
    }
}

fn windows(steps: &[Step]) -> impl Iterator<Item = &Window> {
    steps.iter().filter_map(|step| if let Step::Narrow(window) = step { Some(window) } else { None })
}

pub enum Step {
    Count(Box<Count>),
    Narrow(Window),
    /// A subquery whose rows narrow a later count. It runs once, so that a tie cannot fall in two ways.
    Keep {
        table: String,
        sql: String,
    },
}

/// The parts of a plan for the engine, and the table that takes its answer.
#[derive(Clone)]
pub struct Count {
    pub table: String,
    /// The name and type of the time, if there is a grain, of each dimension, and of each measure.
    pub columns: Vec<(String, String)>,
    pub cube: String,
    /// `None` where no row can match.
    pub range: Option<Interval>,
    pub predicate: Predicate,
    /// Dimensions, each with the SQL for its only values that matter.
    pub among: Vec<(String, String)>,
    pub measures: Vec<String>,
    pub by: Vec<String>,
    pub grain: Grain,
    pub order: Vec<Order>,
    pub limit: Option<u32>,
    /// The columns of sums whose amounts can be NULL. The engine stores those as 0, so its 0 may be SQL's NULL.
    pub doubtful: Vec<usize>,
}

/// Why a SELECT is left to DuckDB.
type Obstacle = String;

pub struct Translator<'a> {
    snapshot: &'a Snapshot,
    published: &'a Published,
    db: &'a Connection,
    steps: Vec<Step>,
    obstacles: Vec<Obstacle>,
}

impl<'a> Translator<'a> {
    pub fn new(snapshot: &'a Snapshot, published: &'a Published, db: &'a Connection) -> Translator<'a> {
        Translator { snapshot, published, db, steps: Vec::new(), obstacles: Vec::new() }
    }

    /// `query` is typed, as `dialect` describes.
    pub fn plan(mut self, mut query: ast::Query, uses_engine: bool) -> Translation {
        if uses_engine {
            let _ = query.visit(&mut self);
        }
        let mut scanned = windows(&self.steps).map(|window| window.cube.clone()).collect_vec();
        let _ = visit_relations(&query, |name| {
            if let [CATALOG, "public", table] = syntax::parts(name)[..] {
                scanned.push(table.to_owned());
            }
            ControlFlow::<()>::Continue(())
        });
        let scanned = scanned.into_iter().unique().collect();
        Translation { steps: self.steps, sql: dialect::render(query), scanned, obstacles: self.obstacles }
    }

    fn translate_body(&mut self, body: &mut SetExpr, order: &mut Vec<ast::OrderByExpr>, rows: Option<u32>) {
        match body {
            SetExpr::Select(select) => {
                if let Err(obstacle) = self.translate(select, order, rows.filter(|_| !order.is_empty())) {
                    self.obstacles.push(obstacle);
                    self.narrow(select, order, rows);
                }
            }
            SetExpr::SetOperation { left, right, .. } => {
                self.translate_body(left, &mut Vec::new(), None);
                self.translate_body(right, &mut Vec::new(), None);
            }
            _ => {}
        }
    }
}

impl VisitorMut for Translator<'_> {
    type Break = ();

    fn post_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<()> {
        let rows = top::rows_needed(query);
        match query.order_by.as_mut().map(|order| &mut order.kind) {
            Some(OrderByKind::Expressions(order)) => self.translate_body(&mut query.body, order, rows),
            Some(OrderByKind::All(_)) => self.translate_body(&mut query.body, &mut Vec::new(), None),
            None => self.translate_body(&mut query.body, &mut Vec::new(), rows),
        }
        ControlFlow::Continue(())
    }
}
