//! Building the detail (DWD) table, which the subject's own SQL makes from ODS.

use anyhow::{Context, Result, ensure};
use duckdb::Connection;
use itertools::Itertools;

use crate::calendar::Span;
use crate::cube::detail::{day_of, on_sources};
use crate::model::{Cube, Subject};
use crate::warehouse::sql::{changed_rows, identifier, within};

pub fn kind(cube: &Cube) -> &'static str {
    if cube.view { "VIEW" } else { "TABLE" }
}

pub fn create_views(db: &Connection, subject: &Subject) -> Result<()> {
    subject.views.iter().try_for_each(|(name, sql)| {
        db.execute_batch(&format!("CREATE VIEW {} AS {}", identifier(name), on_sources(subject, sql)))
            .with_context(|| format!("cannot build views.{name} of the subject {}", subject.name))
    })
}

pub fn create(db: &Connection, subject: &Subject, cube: &Cube) -> Result<()> {
    let (table, time) = (identifier(&cube.table), identifier(&cube.time));
    db.execute_batch(&format!("CREATE {} {table} AS {}", kind(cube), on_sources(subject, &cube.sql)))?;
    let describe = format!("SELECT column_type FROM (DESCRIBE SELECT {time} FROM {table})");
    let kind: String = db.query_row(&describe, [], |row| row.get(0))?;
    ensure!(kind == "TIMESTAMP" || kind == "DATE", "its time, `{}`, is a {kind}. Cast it to TIMESTAMP", cube.time);
    Ok(())
}

pub fn replace(db: &Connection, subject: &Subject, cube: &Cube, days: &[Span]) -> Result<()> {
    if !cube.view {
        let (table, on_days) = (identifier(&cube.table), within(&identifier(&cube.time), days));
        db.execute_batch(&format!("DELETE FROM {table} WHERE {on_days}"))?;
        db.execute_batch(&format!("INSERT INTO {table} {} WHERE {on_days}", on_sources(subject, &cube.sql)))?;
    }
    Ok(())
}

/// The days whose detail rows the changed source rows can affect; `None` where that can be any day.
pub fn touched_days(db: &Connection, subject: &Subject, cube: &Cube) -> Result<Option<Vec<Span>>> {
    let Some(touched) = &cube.touched else {
        let read = subject.sources.keys().filter(|source| subject.reads(&cube.sql, source));
        let changes = read.map(|source| format!("EXISTS (FROM {})", changed_rows(source))).join(" OR ");
        let is_changed: bool =
            db.query_row(&format!("SELECT {}", if changes.is_empty() { "false" } else { &changes }), [], |row| {
                row.get(0)
            })?;
        return Ok((!is_changed).then(Vec::new));
    };
    let times = format!("({}) AS touched (time)", on_sources(subject, touched));
    let mut days = db.prepare(&format!("SELECT DISTINCT {} FROM {times} WHERE time IS NOT NULL", day_of("time")))?;
    Ok(Some(Span::of_days(days.query_map([], |row| row.get(0))?.collect::<Result<Vec<i32>, _>>()?)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cube::detail::{on_few_days, rows};
    use crate::ingest::ods;
    use crate::model::Definition;

    #[test]
    fn a_query_for_few_days_hashes_their_chats_and_not_all_texts() {
        let subject = Definition::built_in("visits").unwrap().subject().unwrap();
        let (db, cube) = (Connection::open_in_memory().unwrap(), &subject.cubes["visits"]);
        ods::create_all(&db, &subject).unwrap();
        db.execute_batch(
            "INSERT INTO ods_visits.web_chat_ems BY NAME
             SELECT range AS id, TIMESTAMP '1970-01-01' + to_hours(range) AS create_time, DATE '1970-01-01' AS month,
                    range::TEXT AS province
             FROM range(10000);
             INSERT INTO ods_visits.web_chat_text_ems BY NAME SELECT id, month FROM ods_visits.web_chat_ems WHERE id % 2 = 0",
        )
        .unwrap();
        let (rows, on_days) = (rows(&subject, cube), on_few_days(cube, &Span::of_days([7])));
        let explain = format!("EXPLAIN (FORMAT json) SELECT sid, ip, from_url, referrer FROM {rows} WHERE {on_days}");
        let plan: String = db.query_row(&explain, [], |row| row.get(1)).unwrap();
        // DuckDB hashes a join's right side, so it has to turn the view's LEFT JOIN round.
        assert!(plan.contains("\"RIGHT\""), "{plan}");
    }
}
