//! Answers about time that is unfinished or missing.

use chrono::{Datelike, TimeDelta, Timelike, Utc};
use serde_json::json;

use super::*;
use crate::support::assert_contains;

/// A request each hour, until 05:00 on 10 June.
fn morning() -> Sandbox {
    let sandbox = Sandbox::new();
    write_log(&sandbox, "access.log", every(60, "2024-06-01 00:00", "2024-06-10 05:00"));
    ingest_logs(&sandbox);
    sandbox
}

#[test]
fn an_unfinished_day_meets_the_same_hours() {
    let server = morning().serve_owning();
    let ask = |question: &str| server.api(&format!("query?cube=weblog&measures=requests&{question}"));
    for (question, requests, compared) in [
        (
            "period=2024-06-10&compare=previous",
            6,
            json!({"from": "2024-06-09", "to": "2024-06-09", "until": "2024-06-09T05:00:00+00:00"}),
        ),
        (
            "period=2024-06-10&compare=week",
            6,
            json!({"from": "2024-06-03", "to": "2024-06-03", "until": "2024-06-03T05:00:00+00:00"}),
        ),
        (
            "last=2d&compare=previous",
            30,
            json!({"from": "2024-06-07", "to": "2024-06-08", "until": "2024-06-08T05:00:00+00:00"}),
        ),
        (
            "from=2024-06-09T00&to=2024-06-09T19&compare=previous",
            20,
            json!({"from": "2024-06-08T00", "to": "2024-06-08T19"}),
        ),
        ("period=2024-06-09T09&compare=previous", 1, json!({"from": "2024-06-09T08", "to": "2024-06-09T08"})),
    ] {
        let answer = ask(question);
        let expected = json!({"requests": requests, "requests_previous": requests});
        assert_eq!((&answer["totals"], &answer["data"][0]), (&expected, &expected), "{question}");
        assert_eq!(answer["meta"]["compare"], compared, "{question}");
    }
    assert_eq!(ask("period=2024-06-10")["meta"]["partial"], json!(["2024-06-10"]));
    assert_eq!(ask("period=2024-06-09")["meta"]["partial"], json!([]));
}

#[test]
fn hours_end_where_the_data_does() {
    let server = morning().serve_owning();
    let hours = |range: &str| server.api(&format!("query?cube=weblog&measures=requests&grain=hour&{range}"));
    assert_eq!(column(&hours("last=3h"), "period"), json!(["2024-06-10T03", "2024-06-10T04", "2024-06-10T05"]));
    assert_eq!(column(&hours("last=1d"), "requests"), json!([1, 1, 1, 1, 1, 1]));
    assert_eq!(hours("last=1d")["meta"]["partial"], json!(["2024-06-10T05"]));
    let until = at("2024-06-10 05:00").and_utc().timestamp();
    assert_contains(&server.get("/metrics").body, &[&format!("until_timestamp_seconds{{cube=\"weblog\"}} {until}\n")]);
}

#[test]
fn range_cubes_answer_an_unfinished_day() {
    let server = shop_with(every(60, "2024-06-01 00:00", "2024-06-10 05:00")).serve_owning();
    assert_eq!(server.api("shop/total?last=7d&grain=day&compare=previous")["meta"]["source"], "rollup");
}

#[test]
fn today_and_yesterday_go_by_the_subjects_clock() {
    let (sandbox, now) = (shop(), Utc::now());
    // A zone in which it is about noon, so that no midnight falls into the test.
    let hours_ahead = 12 - i64::from(now.hour());
    let local = now.naive_utc().with_nanosecond(0).unwrap() + TimeDelta::hours(hours_ahead);
    write_sales(&sandbox, "sales.csv", (0..96).map(|hours| local - TimeDelta::hours(hours)));
    ingest(&sandbox, &["--timezone", &format!("Etc/GMT{:+}", -hours_ahead)]);
    let server = sandbox.serve();
    let today = server.api("shop/total?period=today&compare=previous");
    assert_eq!(today["totals"], json!({"sales": 13, "sales_previous": 13}));
    assert_eq!(today["meta"]["partial"], json!([local.date().to_string()]));
    assert_eq!(server.api("shop/total?from=yesterday&to=today")["totals"]["sales"], 24 + 13);
    assert_eq!(sandbox.query(&["shop", "total", "--period", "yesterday"])["totals"]["sales"], 24);
}

/// A sale each noon from October 2018 to 2019, but for August.
fn without_august() -> Sandbox {
    let (sandbox, noons) = (shop(), every(24 * 60, "2018-10-01 12:00", "2019-12-31 12:00"));
    write_sales(&sandbox, "a.csv", noons.clone().filter(|time| *time < at("2019-08-01 00:00")));
    write_sales(&sandbox, "b.csv", noons.filter(|time| *time > at("2019-09-01 00:00")));
    ingest(&sandbox, &[]);
    sandbox
}

#[test]
fn a_gap_on_either_side_leaves_no_comparison() {
    let server = without_august().serve_owning();
    let ask = |question: &str| server.api(&format!("shop/total?{question}"));
    for question in ["period=2019&compare=year", "period=2019-Q3&compare=previous", "period=2019-Q4&compare=previous"] {
        let answer = ask(question);
        assert!(
            answer["totals"]["sales_previous"].is_null() && answer["data"][0]["sales_previous"].is_null(),
            "{question}"
        );
    }
    assert_eq!(column(&ask("period=2019-Q4&grain=month&compare=previous"), "sales_previous"), json!([31, null, 30]));
    assert_eq!(ask("period=2019&grain=quarter")["meta"]["partial"], json!(["2019-Q3", "2019-Q4"]));
}

#[test]
fn weeks_meet_as_many_days() {
    let answer = without_august().serve().api("shop/total?period=2019-Q1&grain=week&compare=previous");
    let days = json!([vec![6], vec![7; 12]].concat());
    assert_eq!((column(&answer, "sales"), column(&answer, "sales_previous")), (days.clone(), days));
}

#[test]
fn totals_of_what_is_not_loaded_are_null_and_commands_say_why() {
    let sandbox = without_august();
    for period in ["2019-08", "2015"] {
        let answer = sandbox.query(&["shop", "total", "--period", period]);
        assert_eq!((&answer["data"], &answer["totals"]), (&json!([]), &json!({"sales": null})));
    }
    let said = |args: &[&str]| String::from_utf8(sandbox.command(args).output().unwrap().stderr).unwrap();
    let why = ["Nothing of 2019-08-01 to 2019-08-31 is loaded", "from 2018-10-01 until 2019-12-31T12:00:00"];
    assert_contains(&said(&["query", "shop", "total", "--period", "2019-08"]), &why);
    assert_eq!(said(&["query", "shop", "total", "--period", "2019-07"]), "");
    assert_contains(&said(&["export", "shop/total", "out.csv", "--grain", "month"]), &["Not loaded whole: 2019-12"]);
    assert_contains(&said(&["export", "shop_dwd", "out.csv"]), &["without 2019-08-01 to 2019-08-31"]);
}

#[test]
fn retention_and_churn_wait_for_their_days() {
    // One buyer, on the first two days of each month. The file goes on to 2 April.
    let noons = every(24 * 60, "2019-01-01 12:00", "2019-04-02 12:00");
    let rows: String = noons.map(|time| format!("{time},{}\n", if time.day() <= 2 { "a" } else { "" })).collect();
    let sandbox = shop();
    sandbox.write("in/sales.csv", format!("sold,buyer\n{rows}"));
    ingest(&sandbox, &[]);
    let server = sandbox.serve();
    let retention = server.api("retention?cube=shop&period=2019-01&grain=month&offsets=4");
    assert_eq!(column(&retention, "rate"), json!([1.0, 1.0, null, null]));
    assert_eq!(column(&retention, "retained"), json!([1, 1, null, null]));
    assert_eq!(column(&retention, "retained_so_far"), json!([1, 1, 1, null]));

    let lifecycle = |range: &str| server.api(&format!("lifecycle?cube=shop&gap=2&{range}"));
    assert_eq!(column(&lifecycle("to=2019-01-05"), "churned"), json!([null, null, 0, 1, 0]));
    let newest = lifecycle("last=2d");
    assert_eq!((column(&newest, "churned"), column(&newest, "came_back")), (json!([0, null]), json!([1, 0])));
}
