//! `compare`, on a shop that sells one item a day for the day's number: 1 March brings 1, 31 March brings 31.

use chrono::{Datelike, NaiveDate};
use serde_json::json;

use crate::support::{Sandbox, Server};

/// Loaded from 1 January 2019 to 10 April 2020.
fn shop() -> Server {
    let sandbox = Sandbox::new();
    let days = NaiveDate::from_ymd_opt(2019, 1, 1).unwrap().iter_days().take(365 + 101);
    let lines: String = days.map(|day| format!("{day},A,Item,{},{day} 10:00:00,1,7,France\n", day.day())).collect();
    sandbox.write(
        "lines.csv",
        format!("InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n{lines}"),
    );
    sandbox.ok(&["ingest", "retail", "lines.csv", "--schema", concat!(env!("CARGO_MANIFEST_DIR"), "/examples/retail")]);
    sandbox.serve_owning()
}

#[test]
fn ranges_shift_by_the_calendar_or_by_their_length() {
    let server = shop();
    for (question, from, to, days) in [
        ("period=2020-03&compare=previous", "2020-02-01", "2020-02-29", json!(29)),
        ("period=2020-02&compare=previous", "2020-01-01", "2020-01-31", json!(31)),
        ("period=2020-02&compare=year", "2019-02-01", "2019-02-28", json!(28)),
        ("period=2020-Q1&compare=previous", "2019-10-01", "2019-12-31", json!(92)),
        ("period=2020-W10&compare=previous", "2020-02-24", "2020-03-01", json!(7)),
        ("last=30d&to=2019-06-30&compare=previous", "2019-05-02", "2019-05-31", json!(30)),
        // April is loaded up to the 10th.
        ("period=2020-04&compare=previous", "2020-03-01", "2020-03-10", json!(10)),
        ("period=2020&compare=previous", "2019-01-01", "2019-04-10", json!(100)),
        ("period=2019-01&compare=previous", "2018-12-01", "2018-12-31", json!(null)),
    ] {
        let answer = server.api(&format!("query?cube=retail&measures=rows&{question}"));
        let compared = &answer["meta"]["compare"];
        assert_eq!([&compared["from"], &compared["to"]], [from, to], "{question}");
        assert_eq!(
            (&answer["totals"]["rows_previous"], &answer["data"][0]["rows_previous"]),
            (&days, &days),
            "{question}"
        );
    }
}

#[test]
fn each_bucket_meets_its_counterpart() {
    let server = shop();
    let previous = |question: &str, measure: &str| {
        let answer = server.api(&format!("query?cube=retail&measures={measure}&{question}"));
        json!(
            answer["data"]
                .as_array()
                .unwrap()
                .iter()
                .map(|row| &row[format!("{measure}_previous")])
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(
        previous("period=2020-03&grain=day&offset=27&compare=previous", "revenue"),
        json!([28.0, 29.0, null, null])
    );
    assert_eq!(previous("period=2020-02&grain=day&offset=27&compare=previous", "revenue"), json!([28.0, 29.0]));
    assert_eq!(previous("from=2020-02-28&to=2020-03-01&grain=day&compare=year", "revenue"), json!([28.0, null, 1.0]));
    assert_eq!(previous("period=2020&grain=month&by=country&compare=year", "rows"), json!([31, 28, 31, 10]));
}
