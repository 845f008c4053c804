//! Rows of a wide table, read from the warehouse.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Instant;

use duckdb::types::ValueRef;
use duckdb::{Connection, params_from_iter};
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::answer::Meta;
use super::plan::Page;

use super::{Answer, Code, Column, Limits, MOST_FILTER_VALUES, Parameters, Refusal, Snapshot, Value, ValueType};
use crate::engine::{Deadline, Stopped};
use crate::model::TableColumn;
use crate::warehouse::sql::identifier;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableRows {
    table: String,
    /// Columns, each with the values that it may have.
    filters: Vec<(String, Vec<String>)>,
    page: Page,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct TableMeta {
    /// The number of rows before `limit` and `offset`.
    pub total_rows: u64,
    pub timezone: String,
    /// Changes with every published snapshot.
    pub data_version: String,
}

impl TableRows {
    pub(super) fn resolve(snapshot: &Snapshot, name: &str, mut parameters: Parameters) -> Result<TableRows, Refusal> {
        let columns = &snapshot.table(name)?.columns;
        let mut filters = Vec::new();
        for (column, values) in parameters.take_others() {
            if !columns.contains_key(&column) {
                return Err(Code::UnknownParameter.unknown("column", &column, columns.keys()));
            }
            if values.len() > MOST_FILTER_VALUES {
                return Err(Code::TooManyValues
                    .because(format!("a filter takes at most {MOST_FILTER_VALUES} values. Use fewer")));
            }
            filters.extend((!values.is_empty()).then(|| (column, values.into_iter().sorted().dedup().collect())));
        }
        filters.sort();
        Ok(TableRows { table: name.to_owned(), filters, page: parameters.finish()? })
    }

    pub(super) fn run(&self, snapshot: &Snapshot, limits: Limits) -> Result<Answer, Refusal> {
        let (table, db) = (snapshot.table(&self.table)?, snapshot.connect()?);
        let one_of = |(column, values): &(String, Vec<String>)| {
            format!(" AND {}::TEXT IN ({})", identifier(column), values.iter().map(|_| "?").join(", "))
        };
        let matching =
            format!("FROM {} WHERE true{}", identifier(&self.table), self.filters.iter().map(one_of).join(""));
        let arguments = || params_from_iter(self.filters.iter().flat_map(|(_, values)| values));

        let dimensions = table.columns.values().filter(|column| matches!(column, TableColumn::Dimension(_)));
        let order = TableColumn::IDENTITY
            .iter()
            .chain(dimensions)
            .filter_map(|column| table.column_of(column))
            .map(identifier)
            .join(", ");

        interrupted_at(limits.deadline, &db, || {
            let total: usize = db.query_row(&format!("SELECT count(*) {matching}"), arguments(), |row| row.get(0))?;
            let Page { limit, offset } = self.page;
            let wanted = total.saturating_sub(offset as usize).min(limit.map_or(usize::MAX, |limit| limit as usize));
            limits.check_rows(wanted)?;
            let mut statement =
                db.prepare(&format!("SELECT * {matching} ORDER BY {order} LIMIT {wanted} OFFSET {offset}"))?;
            let (mut rows, mut values) = (statement.query(arguments())?, Vec::new());
            while let Some(row) = rows.next()? {
                for column in 0..table.columns.len() {
                    values.push(value(row.get_ref(column)?));
                }
            }
            let cube = snapshot.cube(&table.cube)?;
            let columns = table.columns.iter().map(|(name, holds)| match holds {
                TableColumn::Measure(measure) => Column::new(name, cube.measure_type(measure)),
                _ => Column::new(name, ValueType::Text),
            });
            let timezone = cube.timezone().name().to_owned();
            let meta =
                TableMeta { total_rows: total as u64, timezone, data_version: snapshot.stamp.data_version.clone() };
            Ok(Answer { columns: columns.collect(), values, totals: None, meta: Meta::Table(meta) })
        })
    }
}

fn value(stored: ValueRef) -> Value {
    match stored {
        ValueRef::BigInt(number) => Value::Integer(number),
        ValueRef::HugeInt(number) => Value::Integer(number as i64),
        ValueRef::Decimal(amount) => Value::Decimal { units: amount.value() as i64, scale: amount.scale() },
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into()),
        _ => Value::Null,
    }
}

/// Runs `work`, and stops DuckDB if it is still at it at the deadline.
fn interrupted_at<T>(
    deadline: Deadline,
    db: &Connection,
    work: impl FnOnce() -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let Deadline(Some(deadline)) = deadline else { return work() };
    let (running, (ended, has_ended)) = (db.interrupt_handle(), channel::<()>());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if has_ended.recv_timeout(deadline.saturating_duration_since(Instant::now()))
                == Err(RecvTimeoutError::Timeout)
            {
                running.interrupt();
            }
        });
        let outcome = work();
        drop(ended);
        outcome.map_err(|refusal| if Instant::now() >= deadline { Stopped::OutOfTime.into() } else { refusal })
    })
}
