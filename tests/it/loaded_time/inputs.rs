//! Which time files and their names speak for.

use chrono::{Datelike, NaiveDateTime, TimeDelta, Timelike, Utc, Weekday};
use itertools::Itertools;
use rand::prelude::*;
use serde_json::json;

use super::*;

/// Each hour from 09:03 to 18:03, but not on Sundays or on New Year's Day.
fn opening_hours(year: i32) -> impl Iterator<Item = NaiveDateTime> + Clone {
    let hours = every(60, &format!("{year}-01-02 00:03"), &format!("{year}-12-31 23:03"));
    hours.filter(|time| (9..=18).contains(&time.hour()) && time.weekday() != Weekday::Sun)
}

#[test]
fn a_shops_yearly_exports_keep_their_comparisons() {
    let sandbox = shop();
    write_sales(&sandbox, "old.csv", opening_hours(2018));
    write_sales(&sandbox, "new.csv", opening_hours(2019));
    ingest(&sandbox, &[]);
    let server = sandbox.serve();
    let months = server.api("shop/total?grain=month");
    let coverage = json!({"from": "2018-01-02", "to": "2019-12-31", "until": "2019-12-31T18:03:00+00:00", "gaps": []});
    assert_eq!((&months["meta"]["coverage"], &months["meta"]["partial"]), (&coverage, &json!(["2019-12"])));

    let in_month = |year, month| opening_hours(year).filter(|time| time.month() == month).count();
    for (question, previous) in [
        ("period=2019&compare=year", opening_hours(2018).count()),
        ("period=2019-01&compare=year", in_month(2018, 1)),
        ("period=2019-01&compare=previous", in_month(2018, 12)),
        ("period=2019-12&compare=previous", in_month(2019, 11)),
        ("period=2019-06-10&compare=previous", 0),
    ] {
        assert_eq!(server.api(&format!("shop/total?{question}"))["totals"]["sales_previous"], previous, "{question}");
    }
}

#[test]
fn a_small_sites_nights_between_daily_logs_are_no_gaps() {
    let (sandbox, mut random) = (Sandbox::new(), StdRng::seed_from_u64(1));
    let hits = every(1, "2024-05-01 00:00", "2024-06-30 23:59");
    let hits = hits.filter(|time| (7..23).contains(&time.hour()) && random.random_bool(0.04)).collect_vec();
    for (day, hits) in &hits.iter().copied().chunk_by(NaiveDateTime::date) {
        write_log(&sandbox, &format!("access.log-{}", day.format("%Y%m%d")), hits);
    }
    ingest_logs(&sandbox);
    let answer = sandbox.serve().api("query?cube=weblog&measures=requests&grain=day");
    assert_eq!(answer["meta"]["partial"], json!(["2024-06-30"]), "a log's name does not finish its day");
    assert_eq!(answer["meta"]["coverage"]["until"], hits.last().unwrap().and_utc().to_rfc3339());
}

#[test]
fn hours_that_are_missing_between_two_logs_are_not_zeros() {
    let sandbox = Sandbox::new();
    write_log(&sandbox, "access.log.1", every(5, "2024-06-01 06:25", "2024-06-08 10:00"));
    write_log(&sandbox, "access.log", every(5, "2024-06-08 15:00", "2024-06-12 23:55"));
    ingest_logs(&sandbox);
    let server = sandbox.serve();
    let ask = |question: &str| server.api(&format!("query?cube=weblog&measures=requests&{question}"));
    assert_eq!(ask("grain=day")["meta"]["partial"], json!(["2024-06-01", "2024-06-08", "2024-06-12"]));
    let hours = ask("from=2024-06-08T09&to=2024-06-08T15&grain=hour");
    assert_eq!(column(&hours, "period"), json!(["2024-06-08T09", "2024-06-08T10", "2024-06-08T15"]));
    assert_eq!(
        ask("period=2024-06-09&compare=previous")["totals"],
        json!({"requests": 288, "requests_previous": null})
    );
    assert!(sandbox.ok(&["status"]).contains("2024-06-08 10:00:01 to 2024-06-08 15:00:00"));
}

#[test]
fn a_day_that_is_over_is_whole_if_something_names_it() {
    let (whole, newest_row) = ("2019-07-01T23:59:59+00:00", "2019-07-01T18:00:00+00:00");
    for (name, flags, until) in [
        ("sales.csv", &[][..], newest_row),
        ("sales.csv", &["--date", "2019-07-01"], whole),
        ("sales_2019-07-01.csv", &[], whole),
        ("sales_201907.csv", &[], whole),
        ("dt=2019-07-01/part-0.csv", &[], whole),
        ("sales_2019-07-09.csv", &[], newest_row),
        ("sales_2019.csv", &[], newest_row),
    ] {
        let sandbox = shop();
        write_sales(&sandbox, name, every(60, "2019-07-01 09:00", "2019-07-01 18:00"));
        ingest(&sandbox, flags);
        assert_eq!(sandbox.query(&["shop", "total"])["meta"]["coverage"]["until"], until, "{name} {flags:?}");
    }
}

#[test]
fn a_name_does_not_finish_a_day_that_is_not_over() {
    let (sandbox, now) = (shop(), Utc::now().naive_utc().with_nanosecond(0).unwrap());
    // A little ahead, so that the day is not over even if midnight passes during the test.
    let newest = now + TimeDelta::minutes(30);
    write_sales(&sandbox, &format!("sales_{}.csv", newest.date()), [newest - TimeDelta::seconds(1), newest]);
    ingest(&sandbox, &[]);
    assert_eq!(sandbox.query(&["shop", "total"])["meta"]["coverage"]["until"], newest.and_utc().to_rfc3339());
}

#[test]
fn a_stray_line_covers_a_part_of_its_own_day() {
    let sandbox = Sandbox::new();
    let lines = every(60, "2020-06-01 00:00", "2020-06-21 23:00");
    write_log(&sandbox, "access.log", [at("1970-01-01 00:00")].into_iter().chain(lines));
    ingest_logs(&sandbox);
    let server = sandbox.serve();
    let days = server.api("query?cube=weblog&measures=requests&grain=day");
    assert_eq!(column(&days, "requests"), json!([vec![1], vec![24; 21]].concat()));
    assert_eq!(days["meta"]["partial"], json!(["1970-01-01", "2020-06-21"]));
    assert_eq!(days["meta"]["coverage"]["gaps"], json!([{"from": "1970-01-02", "to": "2020-05-31"}]));
    assert_eq!(server.api("query?cube=weblog&measures=requests&grain=hour")["meta"]["total_rows"], 1 + 21 * 24);
    assert_eq!(server.api("retention?cube=weblog")["meta"]["total_rows"], 22 * 7);
    assert_eq!(server.api("query?cube=weblog&measures=requests&period=2019")["totals"], json!({"requests": null}));
}

#[test]
fn rows_that_come_seldom_leave_no_gaps() {
    let monthly = (1..=12).map(|month| at(&format!("2019-{month:02}-01 00:00"))).collect_vec();
    let in_bursts =
        [0, 1, 2, 40, 41, 42, 100, 101, 102, 150].map(|days| at("2019-01-01 10:00") + TimeDelta::days(days));
    for times in [monthly, in_bursts.to_vec()] {
        assert_eq!(shop_with(times).query(&["shop", "total"])["meta"]["coverage"]["gaps"], json!([]));
    }
}

#[test]
fn a_cube_of_dates_has_whole_days_and_no_hours() {
    let server = shop_with(every(24 * 60, "2019-07-01 00:00", "2019-07-03 00:00")).serve_owning();
    let answer = server.api("shop/total?last=24h&compare=previous");
    assert_eq!(
        (&answer["totals"], &answer["meta"]["partial"]),
        (&json!({"sales": 1, "sales_previous": 1}), &json!([]))
    );
    for route in ["total?grain=hour", "total?last=3h", "total?period=2019-07-01T00", "total?hour_of_day=0", "hourly"] {
        let reply = server.get(&format!("/api/v1/shop/{route}"));
        assert!(reply.status == 400 && reply.body.contains("has no hours"), "{route}: {}", reply.body);
    }
    let subject = &server.api("meta")["subjects"][0];
    assert_eq!(subject["cubes"][0]["has_hours"], false);
    assert!(!subject.to_string().contains("hour_of_day"), "neither the dimension nor its report is offered");

    let ads = crate::ads::with_ads().serve_owning();
    assert_eq!(ads.get("/api/v1/query?cube=ads&period=2019-07-01&grain=hour").status, 400);
}

#[test]
fn a_stray_row_weeks_before_a_busy_file_covers_no_day_between() {
    let sandbox = shop_with(every(60, "2024-04-01 00:00", "2024-04-30 23:00").chain([at("2024-03-15 09:00")]));
    let server = sandbox.serve();
    assert_eq!(server.api("shop/total?period=2024-03-20")["totals"]["sales"], json!(null));
    assert_eq!(server.api("shop/total?period=2024-03")["totals"]["sales"], 1);
    let funnel = "funnel?cube=shop&steps=hour_of_day=1&steps=hour_of_day=2&period=";
    assert_eq!(column(&server.api(&format!("{funnel}2024-03-20")), "entities"), json!([]));
    assert_eq!(column(&server.api(&format!("{funnel}2024-04-20")), "entities"), json!([1, 1]));
}

#[test]
fn a_dump_of_many_days_does_not_finish_the_day_that_it_is_named_for() {
    let sandbox = shop();
    write_sales(&sandbox, "sales_20240310.csv", every(60, "2024-03-01 00:00", "2024-03-10 12:00"));
    ingest(&sandbox, &[]);
    let totals = &sandbox.serve().api("shop/total?period=2024-03-10&compare=previous")["totals"];
    assert_eq!(*totals, json!({"sales": 13, "sales_previous": 13}));
}

#[test]
fn nothing_compares_with_an_hour_that_the_clocks_skipped() {
    let sandbox = shop();
    let times =
        every(10, "2024-03-30 00:00", "2024-03-31 01:50").chain(every(10, "2024-03-31 03:00", "2024-03-31 06:00"));
    write_sales(&sandbox, "sales.csv", times);
    ingest(&sandbox, &["--timezone", "Europe/Berlin"]);
    let totals = &sandbox.serve().api("shop/total?period=2024-03-31T03&compare=previous")["totals"];
    assert_eq!(*totals, json!({"sales": 6, "sales_previous": null}));
}

#[test]
fn a_cube_is_whole_only_as_far_as_all_its_sources_reach() {
    let sandbox = Sandbox::new();
    let order = |(id, time)| format!("{id},1,{time},5\n");
    let orders: String = every(60, "2020-06-01 00:00", "2020-06-20 23:00").enumerate().map(order).collect();
    sandbox.write("in/order_info.csv", format!("id,user_id,create_time,total_amount\n{orders}"));
    let start = |time: chrono::NaiveDateTime| {
        format!("{{\"mid\": \"a\", \"en\": \"start\", \"t\": {}}}\n", time.and_utc().timestamp())
    };
    sandbox.write("in/app.log", every(60, "2020-06-01 00:00", "2020-06-30 23:00").map(start).collect::<String>());
    sandbox.ok(&["ingest", "mall", "in", "--timezone", "UTC"]);
    let server = sandbox.serve();
    let buyers = |day: &str| server.api(&format!("query?cube=mall_users&measures=buyers&period={day}&compare=week"));
    let (both, log_alone) = (buyers("2020-06-15"), buyers("2020-06-25"));
    assert_eq!((&both["meta"]["partial"], &both["totals"]["buyers_previous"]), (&json!([]), &json!(1)));
    assert_eq!(log_alone["meta"]["partial"], json!(["2020-06-25"]));
    assert_eq!(log_alone["totals"]["buyers_previous"], json!(null));
}
