//! Puts Spark's output into the warehouse, in place of what was there from its first day on.

use anyhow::{Result, ensure};
use duckdb::{Connection, appender_params_from_iter};
use itertools::Itertools;

use super::output::{ATTRIBUTES, DAYS, ENTRIES, Output, table_part};
use super::recipe::Build;
use crate::calendar::{Grain, Hour};
use crate::cube::{Coded, Layout};
use crate::engine::Aggregate;
use crate::ingest::cube::wide;
use crate::model::{TableColumn, TimePart, WideTable};
use crate::warehouse::catalog::Precomputed;
use crate::warehouse::sql::{count, identifier, literal};

pub fn create(db: &Connection, build: &Build, precomputed: &Precomputed) -> Result<()> {
    let layout = &build.layout;
    let codes = (0..build.width()).map(|place| format!(", v{place} UINTEGER")).join("");
    db.execute_batch(&format!(
        "CREATE TABLE {} (cube INTEGER, is_hour BOOLEAN, start INTEGER, previous_day INTEGER, weight BIGINT{codes})",
        layout.entries_table()
    ))?;
    layout.create_dictionaries(db)?;
    for (name, table) in wide::tables_of(&build.subject, &layout.cube) {
        let declare = |(column, holds): (&String, _)| {
            format!("{} {}", identifier(column), wide::sql_type(holds, layout, &precomputed.scales))
        };
        let columns = table.columns.iter().map(declare).join(", ");
        db.execute_batch(&format!("CREATE TABLE {} ({columns})", identifier(name)))?;
    }
    Ok(())
}

pub fn replace(
    db: &Connection,
    build: &Build,
    stored: &Precomputed,
    output: &Output,
    since: Option<Hour>,
) -> Result<()> {
    let layout = &build.layout;
    for (table, part) in [(layout.days_table(), DAYS), (layout.attributes_table(), ATTRIBUTES)] {
        db.execute_batch(&format!("CREATE OR REPLACE TABLE {table} AS FROM {}", output.rows(part)))?;
    }
    for (name, &column) in &layout.attributes {
        let values = format!("SELECT value FROM {} WHERE attribute = {}", layout.attributes_table(), literal(name));
        extend_dictionary(db, layout, column, &values)?;
    }
    replace_entries(db, build, stored, output, since)?;
    // Refuses here what the server would refuse to load.
    layout.empty_facts(db, stored)?;
    for (name, table) in wide::tables_of(&build.subject, &layout.cube) {
        replace_wide_rows(db, name, table, &output.rows(&table_part(name)), since)?;
    }
    Ok(())
}

fn replace_entries(
    db: &Connection,
    build: &Build,
    stored: &Precomputed,
    output: &Output,
    since: Option<Hour>,
) -> Result<()> {
    let (layout, table) = (&build.layout, build.layout.entries_table());
    if let Some(since) = since {
        db.execute_batch(&format!("DELETE FROM {table} WHERE start >= {}", since.0))?;
    }
    for (number, cube) in stored.cubes() {
        let (key, rows) = (layout.key(cube), format!("(FROM {} WHERE number = {number})", output.rows(ENTRIES)));
        let (mut codes, mut joins) = (vec!["NULL".to_owned(); build.width()], String::new());
        for (place, column) in key.set.iter().map(|field| field.column()).enumerate() {
            if layout.columns[column] == Coded::HourOfDay {
                codes[place] = format!("v{place}::UINTEGER");
                continue;
            }
            extend_dictionary(db, layout, column, &format!("SELECT v{place} AS value FROM {rows}"))?;
            joins +=
                &format!(" LEFT JOIN {} AS d{place} ON d{place}.value = v{place}", layout.dictionary_table(column));
            codes[place] = format!("coalesce(d{place}.code, 0)");
        }
        let scale = if let Aggregate::Sum(amount) = key.measure.aggregate { stored.scales[amount] } else { 0 };
        let columns = format!(
            "{number}, hour IS NOT NULL, coalesce(hour, day * 24), previous_day, weight * {}{}",
            10_u64.pow(scale.into()),
            codes.iter().map(|code| format!(", {code}")).join("")
        );
        db.execute_batch(&format!("INSERT INTO {table} SELECT {columns} FROM {rows}{joins} ORDER BY 2, 3, 4"))?;
    }
    let sums = format!("SELECT sum(abs(weight)) AS reach FROM {table} WHERE is_hour GROUP BY cube");
    let too_large = count(db, &format!("({sums}) WHERE reach >= {}", 1_u64 << 62))?;
    ensure!(too_large == 0, "a sum needs more than 18 digits. Cast it to fewer decimal places");
    Ok(())
}

/// Gives each new `value` of the query `values` the next code.
fn extend_dictionary(db: &Connection, layout: &Layout, column: usize, values: &str) -> Result<()> {
    let table = layout.dictionary_table(column);
    Ok(db.execute_batch(&format!(
        "INSERT INTO {table}
         SELECT (SELECT count(*) FROM {table}) + row_number() OVER (ORDER BY value) AS code, value
         FROM (SELECT DISTINCT value FROM ({values}) WHERE value IS NOT NULL) ANTI JOIN {table} USING (value)
         ORDER BY code"
    ))?)
}

fn replace_wide_rows(db: &Connection, name: &str, table: &WideTable, rows: &str, since: Option<Hour>) -> Result<()> {
    if let Some(since) = since {
        let column = |holds| identifier(table.column_of(&holds).unwrap_or_default());
        let (grain_code, label) = (column(TableColumn::GrainCode), column(TableColumn::Time(TimePart::Label)));
        for (code, &grain) in &table.grains {
            let first = wide::time_part(TimePart::Label, grain, grain.bucket(since).start).unwrap_or_default();
            let outdated = format!("{grain_code} = {} AND {label} >= {}", literal(code), literal(&first));
            db.execute_batch(&format!("DELETE FROM {} WHERE {outdated}", identifier(name)))?;
        }
    }
    name_buckets(db, table, rows)?;
    let missing = table.missing.as_deref().map_or_else(|| "NULL".to_owned(), literal);
    let columns = table.columns.values().enumerate().map(|(place, column)| match column {
        TableColumn::GroupCode => "group_code".to_owned(),
        TableColumn::GrainCode => "grain_code".to_owned(),
        TableColumn::Measure(_) => format!("m{place}"),
        TableColumn::Time(_) => format!("coalesce(t{place}, {missing})"),
        TableColumn::Dimension(name) => {
            let values = table.groups.iter().filter_map(|(code, by)| {
                Some(format!(
                    "CASE WHEN group_code = {} THEN v{} END",
                    literal(code),
                    by.iter().position(|it| it == name)?
                ))
            });
            format!("coalesce({})", values.chain([missing.clone()]).join(", "))
        }
    });
    Ok(db.execute_batch(&format!(
        "INSERT INTO {} SELECT {} FROM {rows} JOIN buckets USING (grain_code, start) ORDER BY grain_code, group_code, start",
        identifier(name),
        columns.format(", ")
    ))?)
}

/// Makes the temporary table `buckets`, with the text `t<n>` of each time column for each bucket in `rows`.
fn name_buckets(db: &Connection, table: &WideTable, rows: &str) -> Result<()> {
    let parts = table.columns.values().enumerate().filter_map(|(place, column)| match column {
        TableColumn::Time(part) => Some((place, *part)),
        _ => None,
    });
    let columns = parts.clone().map(|(place, _)| format!(", t{place} TEXT")).join("");
    db.execute_batch(&format!("CREATE OR REPLACE TEMP TABLE buckets (grain_code TEXT, start INTEGER{columns})"))?;
    let mut buckets = db.prepare(&format!("SELECT DISTINCT grain_code, start FROM {rows}"))?;
    let buckets: Vec<(String, i32)> = buckets.query_map([], |row| row.try_into())?.try_collect()?;
    let mut appender = db.appender_to_catalog_and_db("buckets", "temp", "main")?;
    for (code, start) in buckets {
        let grain = table.grains.get(&code).copied().unwrap_or(Grain::Year);
        let texts = parts.clone().map(|(_, part)| wide::time_part(part, grain, Hour(start)));
        appender
            .append_row(appender_params_from_iter([Some(code), Some(start.to_string())].into_iter().chain(texts)))?;
    }
    Ok(appender.flush()?)
}
