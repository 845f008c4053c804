//! Random ranges and filters on the random chats, each as a request and as plain SQL.

use chrono::{NaiveDateTime, TimeDelta};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value, json};
use tallycube::query::{Format, Limits, Parameters, Plan, Route, Snapshot};

use super::chats::{CHANNELS, PROVINCES, URLS, first_day, url};

#[derive(Clone, Debug)]
pub struct Range {
    pub start: NaiveDateTime,
    pub end: NaiveDateTime,
}

#[derive(Clone, Debug)]
pub struct Filter {
    dimension: &'static str,
    op: &'static str,
    values: Vec<String>,
}

pub fn check<S: Strategy>(seed: u8, cases: u32, strategy: S, test: impl Fn(S::Value) -> Result<(), TestCaseError>) {
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 64, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]));
    runner.run(&strategy, test).unwrap_or_else(|failure| panic!("{failure}"));
}

pub fn ask(snapshot: &Snapshot, route: Route, body: &Value, limits: Limits) -> Value {
    let plan = Plan::resolve(snapshot, route, Parameters::from_json(body.to_string().as_bytes()).unwrap()).unwrap();
    serde_json::from_slice(&plan.run(snapshot, limits).unwrap().render(Format::Json)).unwrap()
}

pub fn ranges() -> impl Strategy<Value = Range> {
    let first_days = prop_oneof![-20..470i64, 38..44i64, 98..104i64, 403..412i64];
    let hours = prop_oneof![3 => Just((0, 0)), 1 => (0..24i64, 0..24i64)];
    (first_days, prop_oneof![1..10i64, 1..100i64, 100..500i64], hours).prop_map(
        |(first, days, (from_hour, to_hour))| {
            let midnight = first_day().and_hms_opt(0, 0, 0).unwrap() + TimeDelta::days(first);
            Range {
                start: midnight + TimeDelta::hours(from_hour),
                end: midnight + TimeDelta::hours(days * 24 + to_hour),
            }
        },
    )
}

pub fn filter() -> impl Strategy<Value = Filter> {
    let labels = |values: &[&str]| {
        values
            .iter()
            .map(|it| if it.is_empty() { "(not set)" } else { it }.to_owned())
            .chain(["absent".to_owned()])
            .collect_vec()
    };
    let of = |dimension, ops: &'static [&'static str], values: Vec<String>, most: usize| {
        (select(ops), subsequence(values, 1..=most)).prop_map(move |(op, values)| Filter { dimension, op, values })
    };
    let listed = &["in", "in", "not_in"];
    prop_oneof![
        of("province", listed, labels(&PROVINCES), 3),
        of("origin_channel", listed, labels(&CHANNELS), 2),
        of("hour_of_day", listed, (0..24).map(|hour| hour.to_string()).collect(), 12),
        of("from_url", listed, (0..URLS).map(url).collect(), 60),
        of("from_url", &["starts_with", "contains"], labels(&["https://example.com/3", "1?", "/2/"]), 2),
    ]
}

pub fn filters() -> impl Strategy<Value = Vec<Filter>> {
    proptest::collection::vec(filter(), 0..=2)
}

pub fn scope(range: &Range, filters: &[Filter]) -> Value {
    let hour = |time: NaiveDateTime| time.format("%Y-%m-%dT%H").to_string();
    let filters = filters.iter().map(Filter::json).collect_vec();
    json!({"cube": "visits", "from": hour(range.start), "to": hour(range.end - TimeDelta::hours(1)), "filters": filters})
}

pub fn dimension_sql(name: &str) -> String {
    if name == "hour_of_day" { "hour(create_time)".to_owned() } else { format!("coalesce({name}, '(not set)')") }
}

pub fn period_sql(grain: &str, time: &str) -> String {
    match grain {
        "hour" => format!("strftime({time}, '%Y-%m-%dT%H')"),
        "day" => format!("strftime({time}, '%Y-%m-%d')"),
        "week" => format!("strftime({time}, '%G-W%V')"),
        "month" => format!("strftime({time}, '%Y-%m')"),
        "quarter" => format!("year({time}) || '-Q' || quarter({time})"),
        _ => format!("year({time})::TEXT"),
    }
}

pub fn filters_sql(filters: &[Filter]) -> String {
    filters.iter().map(Filter::sql).chain(["true".to_owned()]).join(" AND ")
}

impl Range {
    pub fn sql(&self) -> String {
        format!("create_time >= '{}' AND create_time < '{}'", self.start, self.end)
    }
}

impl Filter {
    pub fn json(&self) -> Value {
        json!({"dimension": self.dimension, "op": self.op, "values": self.values})
    }

    pub fn sql(&self) -> String {
        let values = self.values.iter().map(|value| format!("'{value}'"));
        match self.op {
            "in" => format!("{} IN ({})", dimension_sql(self.dimension), values.format(", ")),
            "not_in" => format!("{} NOT IN ({})", dimension_sql(self.dimension), values.format(", ")),
            function => {
                format!("({})", values.map(|value| format!("{function}({}, {value})", self.dimension)).format(" OR "))
            }
        }
    }
}

/// The values of `keys` in each of the answer's rows, written as `support::rows` writes DuckDB's.
pub fn texts<'a>(rows: impl IntoIterator<Item = &'a Value>, keys: &[&str]) -> Vec<Vec<String>> {
    let text = |value: &Value| match value {
        Value::String(text) => text.clone(),
        Value::Null => "NULL".to_owned(),
        Value::Number(number) if number.is_f64() => format!("{:.9}", number.as_f64().unwrap()),
        other => other.to_string(),
    };
    rows.into_iter()
        .map(|row| keys.iter().map(|key| text(row.get(key).unwrap_or_else(|| panic!("no {key} in {row}")))).collect())
        .collect()
}

/// A fraction, as `texts` writes it.
pub fn ratio_sql(dividend: &str, divisor: &str) -> String {
    format!("printf('%.9f', {dividend} / nullif({divisor}, 0))")
}
