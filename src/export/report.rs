//! A report's answer as rows to export. Each row says which days it stands for, so that a table can keep many.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use duckdb::{Connection, appender_params_from_iter};
use itertools::Itertools;

use super::Rows;
use super::periods::{Division, Periods};
use crate::calendar::{Grain, Period, Span};

use crate::query::{Column, Dates, Limits, Parameters, Plan, Route, ServedCube, Value, ValueType};
use crate::warehouse::sql::identifier;

const PERIOD: &str = "period";
/// What every row starts with: its bucket or range, the last day of that, and its number of days.
const STAMP: [(&str, &str); 3] = [(PERIOD, "VARCHAR"), ("dt", "DATE"), ("recent_days", "BIGINT")];

/// Asks for the report, and leaves its rows in a temporary table of the connection that it returns.
pub(super) fn ask(
    warehouse: &Path,
    subject: &str,
    report: &str,
    parameters: &[(String, String)],
) -> Result<(Connection, Rows)> {
    let parameters = Parameters::from_pairs(parameters.iter().map(|(name, value)| (name.into(), value.into())))?;
    let (plan, snapshot) = Plan::alone(warehouse, Route::Report { subject, report }, parameters)?;
    let (cube, range, grain) = plan.extent().context("a report has a range")?;
    let cube = snapshot.cube(cube)?;
    let periods = periods(cube, range, grain)?;
    let answer = plan.run(&snapshot, Limits::NONE)?;
    if let Some(caveat) = answer.caveat() {
        tracing::warn!("{caveat}");
    }

    // The stamp takes the place of `period` and `time`.
    let first = if grain == Grain::All { 0 } else { 2 };
    let own = answer.columns[first..].iter().map(|Column { name, kind }| {
        let name =
            if STAMP.iter().any(|(stamp, _)| name.eq_ignore_ascii_case(stamp)) { &format!("{name}_") } else { name };
        format!("{} {}", identifier(name), sql_type(*kind))
    });
    let columns = STAMP.iter().map(|(name, kind)| format!("{name} {kind}")).chain(own).join(", ");
    let db = snapshot.connect()?;
    db.execute_batch(&format!("CREATE TEMP TABLE _report ({columns})"))?;
    let mut appender = db.appender_to_catalog_and_db("_report", "temp", "main")?;
    let whole = label(range, Grain::All);
    for row in answer.rows() {
        let period = if grain == Grain::All { whole.clone() } else { row[0].to_string() };
        let span = periods.get(&period).with_context(|| format!("the period {period} is not loaded"))?;
        let (first_day, last_day) = (span.start.date(), span.last().date());
        let stamp = [period, last_day.to_string(), ((last_day - first_day).num_days() + 1).to_string()];
        let values = row[first..].iter().map(|value| (*value != Value::Null).then(|| value.to_string()));
        appender.append_row(appender_params_from_iter(stamp.into_iter().map(Some).chain(values)))?;
    }
    appender.flush()?;
    drop(appender);

    let name = format!("{subject}_{report}").replace('-', "_");
    let mut rows = Rows::whole(&name, "FROM _report".to_owned(), cube.timezone());
    let division =
        Division::Asked { column: PERIOD.to_owned(), spans: periods, looks_beyond: plan.looks_beyond_buckets(cube) };
    rows.periods = Periods::new(&db, &cube.subject, &cube.loaded.layout.cube, division)?;
    rows.index = vec![PERIOD.to_owned()];
    Ok((db, rows))
}

/// The buckets that the warehouse can speak for, by their labels. The destination may have the only rows of others.
fn periods(cube: &ServedCube, range: Span, grain: Grain) -> Result<HashMap<String, Span>> {
    let Dates { from, to } = cube.loaded_span()?.into();
    let buckets = cube.coverage.buckets(grain, range);
    ensure!(!buckets.is_empty(), "no day of that range is loaded. Ingest it, or ask within {from} to {to}");
    let buckets = if grain == Grain::All { vec![range] } else { buckets };
    Ok(buckets.into_iter().map(|bucket| (label(bucket, grain), bucket)).collect())
}

/// One day has the same label as a range and as a bucket.
fn label(bucket: Span, grain: Grain) -> String {
    match (grain, Dates::from(bucket)) {
        (Grain::All, Dates { from, to }) if from == to => to,
        (Grain::All, Dates { from, to }) => format!("{from}/{to}"),
        _ => Period::holding(grain, bucket.start).to_string(),
    }
}

fn sql_type(kind: ValueType) -> String {
    match kind {
        ValueType::Boolean => "BOOLEAN".to_owned(),
        ValueType::Integer => "BIGINT".to_owned(),
        ValueType::Decimal { scale } => format!("DECIMAL(20,{scale})"),
        ValueType::Float => "DOUBLE".to_owned(),
        ValueType::Text | ValueType::Time => "VARCHAR".to_owned(),
    }
}
