//! What the translation has to ask of DuckDB. Where a probe fails, DuckDB answers the statement and reports the cause.

use sqlparser::ast::Expr;

use super::relation::Relation;
use crate::sql::syntax::{self, has};
use crate::sql::{database, dialect};
use crate::warehouse::sql::identifier;

impl Relation<'_> {
    /// The type in which the engine's sum of `amount` is exact. There is none where the engine rounds the amount.
    pub fn sum_type(&self, amount: &str) -> Option<String> {
        let scale = self.cube.loaded.scales[self.cube.loaded.layout.amounts.get_index_of(amount)?];
        let describe = format!("SELECT column_type FROM (DESCRIBE SELECT ({amount}) FROM {})", self.detail());
        match self.published.fact(self.db, describe)? {
            kind if kind.ends_with("INT") || kind.ends_with("INTEGER") => Some("BIGINT".to_owned()),
            kind if kind.ends_with(&format!(",{scale})")) => Some(format!("DECIMAL(38, {scale})")),
            _ => None,
        }
    }

    pub fn is_never_null(&self, amount: &str) -> bool {
        self.has_no_row(&self.detail(), &format!("({amount}) IS NULL"))
    }

    /// The text of a time that is computed from constants, such as `current_date - 7 * 4`.
    pub fn computed_time(&self, expr: &Expr) -> Option<String> {
        let varies = |expr: &Expr| syntax::column(expr).is_some() || syntax::is_call(expr, "random");
        if has(expr, varies) {
            return None;
        }
        let sql = format!("SELECT CAST({} AS TEXT)", dialect::render(expr.clone()));
        database::texts(self.db, &sql, 1).ok()??.pop()
    }

    fn has_no_row(&self, table: &str, condition: &str) -> bool {
        let sql = format!("SELECT (NOT EXISTS (FROM {table} WHERE {condition}))::TEXT");
        self.published.fact(self.db, sql).is_some_and(|holds| holds == "true")
    }

    fn detail(&self) -> String {
        identifier(&self.cube.definition().table)
    }
}
