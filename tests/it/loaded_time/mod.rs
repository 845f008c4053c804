//! What counts as loaded, and what each answer makes of the rest. Expected figures follow from the rows that a test writes.

mod answers;
mod compare;
mod cuts;
mod inputs;

use chrono::{NaiveDateTime, TimeDelta};
use serde_json::Value;

use crate::support::Sandbox;

const SUBJECT: &str = r#"
name = "shop"
timezone = "UTC"
[sources.sales]
time = ["sold"]
changed_file = "replace"
columns = { sold = { type = "timestamp" }, buyer = { type = "text" } }
[cubes.shop]
table = "shop_dwd"
sql = "rows.sql"
time = "sold"
entity = "buyer"
dimensions.hour_of_day = { type = "hour_of_day" }
measures.sales = { count = true }
measures.buyers = { distinct = "buyer" }
[reports.total]
cube = "shop"
measures = ["sales"]
[reports.hourly]
cube = "shop"
measures = ["sales"]
by = ["hour_of_day"]
"#;

fn at(time: &str) -> NaiveDateTime {
    NaiveDateTime::parse_from_str(time, "%F %R").unwrap()
}

/// From `first` to `last`, both included.
fn every(minutes: i64, first: &str, last: &str) -> impl Iterator<Item = NaiveDateTime> + Clone + use<> {
    let last = at(last);
    std::iter::successors(Some(at(first)), move |time| Some(*time + TimeDelta::minutes(minutes)))
        .take_while(move |time| *time <= last)
}

/// A subject whose files go into the folder `in`.
fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shop/subject.toml", SUBJECT);
    sandbox.write("shop/rows.sql", "FROM sales");
    sandbox
}

/// All to one buyer.
fn write_sales(sandbox: &Sandbox, name: &str, times: impl IntoIterator<Item = NaiveDateTime>) {
    let rows: String = times.into_iter().map(|time| format!("{time},a\n")).collect();
    sandbox.write(&format!("in/{name}"), format!("sold,buyer\n{rows}"));
}

fn ingest(sandbox: &Sandbox, flags: &[&str]) {
    sandbox.ok(&[&["ingest", "shop", "in", "--schema", "shop"], flags].concat());
}

fn shop_with(times: impl IntoIterator<Item = NaiveDateTime>) -> Sandbox {
    let sandbox = shop();
    write_sales(&sandbox, "sales.csv", times);
    ingest(&sandbox, &[]);
    sandbox
}

fn write_log(sandbox: &Sandbox, name: &str, times: impl IntoIterator<Item = NaiveDateTime>) {
    let line = |time: NaiveDateTime| {
        let time = time.format("%d/%b/%Y:%T");
        format!("203.0.113.1 - - [{time} +0000] \"GET / HTTP/1.1\" 200 10 \"-\" \"Mozilla/5.0 Firefox/128.0\"\n")
    };
    sandbox.write(&format!("in/{name}"), times.into_iter().map(line).collect::<String>());
}

fn ingest_logs(sandbox: &Sandbox) {
    sandbox.ok(&["ingest", "weblog", "in", "--timezone", "UTC"]);
}

/// One key of every row.
fn column(answer: &Value, key: &str) -> Value {
    answer["data"].as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}
