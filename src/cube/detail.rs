//! Reading a cube's detail rows some days at a time, which bounds what a join in their SQL holds.

use anyhow::{Context, Result};
use duckdb::Connection;
use itertools::Itertools;

use crate::calendar::Span;
use crate::model::{Cube, Subject};
use crate::warehouse::sql::{identifier, ods_table, within};

/// How far from 1970 the calendar reaches.
pub const MOST_DAYS: i32 = 1_000_000;

/// What to read the rows from. A stored view forgets `NOT MATERIALIZED`, and then scans whole any source that it names twice.
pub fn rows(subject: &Subject, cube: &Cube) -> String {
    let table = identifier(&cube.table);
    if cube.view { format!("({}) AS {table}", on_sources(subject, &cube.sql)) } else { table }
}

/// Each day that has detail rows, among `days` if given, in order.
pub fn rows_by_day(
    db: &Connection,
    subject: &Subject,
    cube: &Cube,
    days: Option<&[Span]>,
) -> Result<Vec<(i32, usize)>> {
    let (table, time) = (rows(subject, cube), identifier(&cube.time));
    let condition = days.map_or_else(|| "true".to_owned(), |days| on_few_days(cube, days));
    let query = format!("SELECT {}, count(*) FROM {table} WHERE {condition} GROUP BY 1 ORDER BY 1", day_of(&time));
    let mut statement = db.prepare(&query)?;
    let counts = statement.query_and_then([], |row| {
        let (day, rows): (Option<i32>, usize) = (row.get(0)?, row.get(1)?);
        Ok((usable_day(cube, day, rows)?, rows))
    })?;
    counts.collect()
}

/// Refuses the `day` of some detail rows if it is null, or further off than the calendar reaches.
pub fn usable_day(cube: &Cube, day: Option<i32>, rows: usize) -> Result<i32> {
    day.filter(|day| (1 - MOST_DAYS..MOST_DAYS).contains(day)).with_context(|| {
        format!("{rows} rows of {} have no usable `{}`. Leave them out in its SQL", cube.table, cube.time)
    })
}

/// Runs of whole days with about `most` rows each.
pub fn portions(mut days: &[(i32, usize)], most: usize) -> impl Iterator<Item = &[(i32, usize)]> {
    std::iter::from_fn(move || {
        let mut rows = 0;
        let fitting = days.iter().take_while(|day| (rows += day.1, rows <= most).1).count();
        days.split_off(..fitting.max(1))
    })
}

/// DuckDB takes any range for a fifth of a table, and may then hash the whole other side of a join for each query.
/// A test of two columns, which every row passes, lowers its estimate so that it hashes these days' rows instead.
pub fn on_few_days(cube: &Cube, days: &[Span]) -> String {
    let time = identifier(&cube.time);
    let always = cube.sequence.iter().map(|sequence| format!("({time} IS NOT NULL OR ({sequence}) IS NULL)"));
    std::iter::once(within(&time, days)).chain(always).join(" AND ")
}

pub fn day_of(time: &str) -> String {
    format!("{time}::DATE - DATE '1970-01-01'")
}

/// Lets `query` call each ODS table by its source's name.
pub fn on_sources(subject: &Subject, query: &str) -> String {
    let named = |source: &String| {
        format!("{} AS NOT MATERIALIZED (SELECT * FROM {})", identifier(source), ods_table(&subject.name, source))
    };
    // The line breaks keep a comment at the end of the query from swallowing the bracket.
    format!("WITH {} SELECT * FROM (\n{query}\n)", subject.sources.keys().map(named).join(", "))
}
