//! Rows of a wide table, read from the warehouse.
//!
//! They are ordered by bucket first. So the number of rows in each bucket tells which buckets a page lies in, and only
//! those are read and sorted.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Instant;

use duckdb::Connection;
use duckdb::types::ValueRef;
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::answer::Meta;
use super::plan::Page;
use super::table_buckets::{BucketRun, TableSelection};
use super::{Answer, Code, Column, Limits, MOST_FILTER_VALUES, Parameters, Refusal, Snapshot, Value, ValueType};
use crate::engine::{Deadline, Stopped};
use crate::model::{TableColumn, TimePart, WideTable};
use crate::warehouse::sql::identifier;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableRows {
    selection: TableSelection,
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
        Ok(TableRows { selection: TableSelection { table: name.to_owned(), filters }, page: parameters.finish()? })
    }

    pub(super) fn run(&self, snapshot: &Snapshot, limits: Limits) -> Result<Answer, Refusal> {
        let (table, db) = (snapshot.table(&self.selection.table)?, snapshot.connect()?);
        interrupted_at(limits.deadline, &db, || {
            let buckets = snapshot.bucket_counts.get_or_count(&db, &self.selection, table)?;
            let (total, Page { limit, offset }) = (buckets.rows(), self.page);
            let first = u64::from(offset).min(total);
            let end = limit.map_or(total, |limit| total.min(first.saturating_add(limit.into())));
            limits.check_rows((end - first) as usize)?;

            let (name, condition) = (identifier(&self.selection.table), self.selection.condition());
            let (order, mut values) = (order(table), Vec::new());
            for BucketRun { condition: in_run, offset, rows } in buckets.runs(table, first..end) {
                let mut statement = db.prepare(&format!(
                    "FROM {name} WHERE {in_run} AND {condition} ORDER BY {order} LIMIT {rows} OFFSET {offset}"
                ))?;
                let mut rows = statement.query(self.selection.arguments())?;
                while let Some(row) = rows.next()? {
                    for column in 0..table.columns.len() {
                        values.push(value(row.get_ref(column)?));
                    }
                }
            }
            let cube = snapshot.cube(&table.cube)?;
            let columns = table.columns.iter().map(|(name, holds)| match holds {
                TableColumn::Measure(measure) => Column::new(name, cube.measure_type(measure)),
                _ => Column::new(name, ValueType::Text),
            });
            let timezone = cube.timezone().name().to_owned();
            let meta = TableMeta { total_rows: total, timezone, data_version: snapshot.stamp.data_version.clone() };
            Ok(Answer { columns: columns.collect(), values, totals: None, meta: Meta::Table(meta) })
        })
    }
}

/// Within one grouping and grain. The measures settle the order where a value is spelt like the table's `missing`.
fn order(table: &WideTable) -> String {
    let rank = |holds: &TableColumn| match holds {
        TableColumn::Time(TimePart::Label) => Some(0),
        TableColumn::Dimension(_) => Some(1),
        TableColumn::Measure(_) => Some(2),
        _ => None,
    };
    let ranked = table.columns.iter().filter_map(|(name, holds)| Some((rank(holds)?, identifier(name))));
    ranked.sorted_by_key(|(rank, _)| *rank).map(|(_, name)| name).join(", ")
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
