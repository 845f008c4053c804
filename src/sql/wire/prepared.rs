//! The statements that a connection has named in SQL, with `PREPARE`. That is how psql prepares one.

use std::collections::HashMap;

use sqlparser::ast::{CastKind, DataType, Expr, Query};

use super::parameters;
use crate::sql::error::{Result, State};
use crate::sql::parse::{self, Statement};
use crate::sql::syntax;

/// Drivers keep some hundreds.
pub const MOST_STATEMENTS: usize = 1024;

/// The text of each `PREPARE`, by name.
#[derive(Default)]
pub struct Prepared(HashMap<String, String>);

impl Prepared {
    pub fn keep(&mut self, name: String, text: String) -> Result<()> {
        if self.0.contains_key(&name) {
            return Err(State::DuplicateStatement.because(format!("`{name}` is prepared already. DEALLOCATE it first")));
        }
        if self.0.len() >= MOST_STATEMENTS {
            let message = format!("a connection holds at most {MOST_STATEMENTS} prepared statements. DEALLOCATE some");
            return Err(State::TooLarge.because(message));
        }
        self.0.insert(name, text);
        Ok(())
    }

    pub fn forget(&mut self, name: &str) {
        self.0.remove(name);
    }

    pub fn bound(&self, name: &str, arguments: Vec<Expr>) -> Result<Box<Query>> {
        let kept = self.0.get(name).map(|text| parse::statement(text)).transpose()?.flatten();
        let Some(Statement::Prepare { types, mut query, .. }) = kept else {
            return Err(State::UnknownStatement.because(format!("no statement is named `{name}`. PREPARE it first")));
        };
        let mut count = types.len();
        syntax::has(&query, |expr| {
            count = count.max(syntax::placeholder(expr).map_or(0, |number| number + 1));
            false
        });
        if arguments.len() != count || syntax::has(&arguments, |expr| !is_part_of_constant(expr)) {
            return Err(State::Syntax.because(format!("`{name}` has {count} parameters. Give a constant for each")));
        }
        let sizes: Vec<usize> = arguments.iter().map(|argument| argument.to_string().len()).collect();
        parameters::check_size(&query, |number| sizes.get(number).copied())?;

        let mut types = types.into_iter();
        let typed = arguments.into_iter().map(|argument| match types.next() {
            // The engine takes a filter on a text only where that stands without a cast.
            Some(DataType::Text | DataType::Varchar(None)) | None if syntax::text(&argument).is_some() => argument,
            Some(data_type) => Expr::Cast { kind: CastKind::Cast, expr: Box::new(argument), data_type, format: None },
            None => Expr::Nested(Box::new(argument)),
        });
        parameters::put_in(&mut query, &typed.collect::<Vec<_>>());
        Ok(query)
    }
}

/// A subquery, copied to each place of its parameter, would get past the limits on a statement's parts.
fn is_part_of_constant(expr: &Expr) -> bool {
    use Expr::*;
    matches!(expr, Value(_) | TypedString(_) | Interval(_) | Cast { .. } | UnaryOp { .. } | Array(_))
}
