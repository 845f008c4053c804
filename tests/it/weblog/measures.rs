//! The measures against a calculation from the requests that the test made up.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{NaiveDate, NaiveDateTime, TimeDelta};
use itertools::Itertools;
use rand::prelude::*;
use serde_json::{Value, json};

use super::{line, site};
use crate::ingest::site::Site;
use crate::support::Sandbox;
use crate::support::questions::texts;

const TARGETS: [&str; 7] = ["/", "/blog/a", "/blog/b?x=1.css", "/shop/js", "/shop/a.PNG", "/site.css?v=2", "/v1.2/a"];

struct Request {
    client: u32,
    time: NaiveDateTime,
    target: &'static str,
    status: u16,
    bytes: u32,
    /// Of the visit that it begins: its page views, and the seconds from the first to the last.
    visit: Option<(u32, i64)>,
}

impl Request {
    fn is_page_view(&self) -> bool {
        self.status < 400 && ![TARGETS[4], TARGETS[5]].contains(&self.target)
    }

    fn line(&self) -> String {
        line(&format!("10.0.0.{}", self.client), &self.time.to_string(), self.target, self.status, self.bytes)
    }
}

/// Runs of requests, many around midnight and about half an hour apart. One client never stops for long.
fn requests() -> Vec<Request> {
    let (mut random, mut requests) = (StdRng::seed_from_u64(6), Vec::new());
    for client in 0..200 {
        let day = NaiveDate::from_ymd_opt(2024, 3, random.random_range(1..9)).unwrap();
        let mut time = day.and_hms_opt(23, 0, 0).unwrap() + TimeDelta::seconds(random.random_range(0..5000));
        let (count, gaps): (_, &[i64]) = match client {
            0 => (900, &[300]),
            _ => (random.random_range(1..14), &[1, 40, 900, 1000, 1800, 1801, 20_000, 86_000]),
        };
        for _ in 0..count {
            let (target, bytes) = (*TARGETS.choose(&mut random).unwrap(), random.random_range(0..5000));
            let status = *[200, 200, 200, 200, 304, 399, 400, 503].choose(&mut random).unwrap();
            requests.push(Request { client, time, target, status, bytes, visit: None });
            time += TimeDelta::seconds(*gaps.choose(&mut random).unwrap());
        }
    }
    let mut views = requests.iter_mut().filter(|it| it.is_page_view()).collect_vec();
    for visit in
        views.chunk_by_mut(|one, next| one.client == next.client && (next.time - one.time).num_seconds() <= 1800)
    {
        visit[0].visit = Some((visit.len() as u32, (visit[visit.len() - 1].time - visit[0].time).num_seconds()));
    }
    requests
}

fn measures(group: &[&Request], start: NaiveDate, all: &[Request]) -> Value {
    let valid = group.iter().filter(|it| it.status < 400).collect_vec();
    let views = group.iter().filter(|it| it.is_page_view()).collect_vec();
    let visitors: BTreeSet<u32> = valid.iter().map(|it| it.client).collect();
    let earlier: BTreeSet<u32> =
        all.iter().filter(|it| it.status < 400 && it.time.date() < start).map(|it| it.client).collect();
    let visits = group.iter().filter_map(|it| it.visit).collect_vec();
    let visits_of = group.iter().filter(|it| it.visit.is_some()).counts_by(|it| it.client);
    let duration: i64 = visits.iter().map(|&(pages, seconds)| if pages == 1 { 30 } else { seconds }).sum();
    let bounces = visits.iter().filter(|(pages, _)| *pages == 1).count();
    let repeating = visits_of.values().filter(|visits| **visits > 1).count();
    let ratio = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
    json!({
        "timed_requests": 0, "timed_ms": 0, "average_response_ms": null,
        "requests": valid.len(),
        "errors": group.len() - valid.len(),
        "bytes": valid.iter().map(|it| it.bytes).sum::<u32>(),
        "pageviews": views.len(),
        "visitors": visitors.len(),
        "viewers": views.iter().unique_by(|it| it.client).count(),
        "new_visitors": visitors.difference(&earlier).count(),
        "returning_visitors": visitors.intersection(&earlier).count(),
        "visits": visits.len(),
        "pages_per_visitor": ratio(views.len(), visitors.len()),
        "visits_per_visitor": ratio(visits.len(), visitors.len()),
        "duration": duration,
        "average_duration": ratio(duration as usize, visits.len()),
        "bounces": bounces,
        "bounce_rate": ratio(bounces, visits.len()),
        "visitors_with_visits": visits_of.len(),
        "repeat_visitors": repeating,
        "one_time_visitors": visits_of.values().filter(|visits| **visits == 1).count(),
        "repeat_rate": ratio(repeating, visitors.len()),
    })
}

fn check_measures(site: &Site, requests: &[Request]) {
    let server = site.serve();
    let rounded = |row: &Value| -> BTreeMap<String, Option<String>> {
        let measures = row.as_object().unwrap().iter().filter(|(_, value)| !value.is_string());
        measures.map(|(name, value)| (name.clone(), value.as_f64().map(|it| format!("{it:.9}")))).collect()
    };
    let section = |it: &Request| format!("/{}", it.target.split(['/', '?']).nth(1).unwrap());
    let groups = requests.iter().into_group_map_by(|it| (it.time.date(), section(it)));
    let answer = server.api("query?cube=weblog&grain=day&by=section");
    assert_eq!(answer["data"].as_array().unwrap().len(), groups.len());
    for row in answer["data"].as_array().unwrap() {
        let day = row["period"].as_str().unwrap().parse().unwrap();
        let group = &groups[&(day, row["section"].as_str().unwrap().to_owned())];
        assert_eq!(rounded(row), rounded(&measures(group, day, requests)), "{row}");
    }
    let from = NaiveDate::from_ymd_opt(2024, 3, 4).unwrap();
    let later = requests.iter().filter(|it| it.time.date() >= from).collect_vec();
    let totals = &server.api(&format!("query?cube=weblog&from={from}"))["totals"];
    assert_eq!(rounded(totals), rounded(&measures(&later, from, requests)));
}

#[test]
fn measures_equal_their_definitions_however_the_lines_arrive() {
    let (mut requests, whole, parts) = (requests(), site("UTC"), site("UTC"));
    requests.shuffle(&mut StdRng::seed_from_u64(1));
    whole.write("access.log", requests.iter().map(Request::line).join(""));
    whole.ingest(&["access.log"]);
    check_measures(&whole, &requests);

    // The late files are small, so that each touches few days and a day that it misses stays wrong.
    let part = |it: &Request| match (it.client, it.time.format("%d %H").to_string().as_str()) {
        (0, hour) if hour.ends_with("12") => 1,
        (_, "03 00") => 2,
        (_, "06 23") => 3,
        _ => 0,
    };
    let detail = "SELECT * EXCLUDE (sequence) FROM weblog_dwd";
    for (part, requests) in requests.iter().into_group_map_by(|it| part(it)).into_iter().sorted_by_key(|it| it.0) {
        parts.write(&format!("logs/{part}.log"), requests.iter().map(|it| it.line()).join(""));
        parts.ingest(&["logs"]);
    }
    assert_eq!(parts.rows(detail), whole.rows(detail));
    check_measures(&parts, &requests);
}

#[test]
fn a_late_line_joins_visits_across_days_and_files() {
    let site = site("UTC");
    let start = NaiveDate::from_ymd_opt(2024, 3, 1).unwrap().and_hms_opt(23, 50, 0).unwrap();
    let view = |step: i32| line("::1", &(start + TimeDelta::minutes(30) * step).to_string(), "/", 200, 1);
    let visits = |name: &str, steps: Vec<i32>| {
        site.write(name, steps.into_iter().map(view).join(""));
        let days = site.ingest(&[name]).cubes[0].rebuilt_days;
        (site.rows("SELECT min(time), sum(duration) / 3600, count(*) FROM weblog_dwd GROUP BY visit"), days)
    };
    let two = visits("a.log", (0..=240).filter(|step| *step != 120).collect()).0;
    assert_eq!(two, ["2024-03-01 23:50:00|59.5|120", "2024-03-04 12:20:00|59.5|120"]);
    // Besides its own day, the line changes the first visit's first day and all days of the second.
    assert_eq!(visits("b.log", vec![120]), (vec!["2024-03-01 23:50:00|120.0|241".to_owned()], 4));
    // This one changes only its own day, and the duration on the first.
    assert_eq!(visits("c.log", vec![241]), (vec!["2024-03-01 23:50:00|120.5|242".to_owned()], 2));
}

#[test]
fn a_change_of_the_clocks_neither_splits_nor_joins_visits() {
    let site = site("Europe/Berlin");
    let times = ["03-31 00:50", "03-31 01:10", "10-27 00:30", "10-27 01:30"];
    site.write("access.log", times.map(|time| line("::1", &format!("2024-{time}:00"), "/", 200, 1)).concat());
    site.ingest(&["access.log"]);
    let visits = site.rows("SELECT strftime(min(time), '%m %H:%M'), sum(duration) FROM weblog_dwd GROUP BY visit");
    assert_eq!(visits, ["03 01:50|1200", "10 02:30|30", "10 02:30|30"]);
}

#[test]
fn requests_keep_their_order_and_their_distance_when_the_clocks_change() {
    let site = site("Europe/Berlin");
    // Four minutes apart in autumn, by the wall clock from 02:55 to 02:07. In spring, it goes from 01:55 to 03:03.
    site.write("autumn.log", super::sample("clocks-go-back.log"));
    let spring = [("00:55", "/"), ("01:03", "/products")];
    let spring = spring.map(|(time, path)| line("::1", &format!("2024-03-31 {time}:00"), path, 200, 1));
    site.write("spring.log", spring.concat());
    site.ingest(&["autumn.log", "spring.log"]);
    let server = site.serve();
    let rows = |route: &str, keys: &[&str]| {
        let rows = texts(server.api(&format!("weblog/{route}"))["data"].as_array().unwrap(), keys);
        rows.iter().map(|row| row.join(" ")).join(", ")
    };
    assert_eq!(rows("funnel?period=2024-10-27", &["entities"]), "1, 1, 1, 1");
    assert_eq!(rows("funnel?period=2024-10-27&window=10m", &["entities"]), "1, 1, 1, 0");
    assert_eq!(rows("funnel?period=2024-03-31&window=10m", &["entities"]), "1, 1, 0, 0");
    assert_eq!(rows("paths?period=2024-10-27", &["source"]), "/, /products, /cart, /checkout");
}

#[test]
fn reports_follow_a_visit_in_the_order_of_its_lines() {
    let site = site("UTC");
    let asked = [("a", "/", 200), ("a", "/x.css", 200), ("a", "/products/1", 200), ("a", "/cart", 200)];
    let asked = asked.into_iter().chain([("b", "/cart", 200), ("b", "/products", 200), ("b", "/checkout", 500)]);
    let lines = asked.map(|(client, target, status)| line(client, "2024-03-01 09:00:00", target, status, 1));
    site.write("access.log", lines.collect::<String>());
    site.ingest(&["access.log"]);
    let server = site.serve();
    let rows = |route: &str, keys: &[&str]| {
        let rows = texts(server.api(&format!("weblog/{route}"))["data"].as_array().unwrap(), keys);
        rows.iter().map(|row| row.join(" ")).join(", ")
    };
    assert_eq!(rows("funnel", &["entities"]), "2, 2, 1, 0");
    assert_eq!(rows("funnel?mode=any", &["entities"]), "2, 2, 2, 0");
    assert_eq!(rows("top-pages", &["path", "pageviews"]), "/cart 2, / 1, /products 1, /products/1 1");
    assert_eq!(
        rows("paths", &["step", "source", "target"]),
        "1 / /products/1, 1 /cart /products, 2 /products NULL, 2 /products/1 /cart, 3 /cart NULL"
    );
}

#[test]
fn sample_logs_have_exactly_their_rows() {
    let sandbox = Sandbox::new();
    let generate = |folder: &str| {
        let files =
            sandbox.ok(&["generate", "weblog", folder, "--rows", "3000", "--from", "2020-01", "--to", "2020-03"]);
        files.lines().map(|file| std::fs::read(sandbox.path(file)).unwrap()).collect_vec()
    };
    assert!(generate("logs") == generate("again"));
    sandbox.ok(&["ingest", "weblog", "logs", "--timezone", "Asia/Shanghai"]);
    let facts = "SELECT count(*), min(time)::DATE, max(time)::DATE, (SELECT count(*) FROM _tallycube.rejects),
                     list_sort(list(DISTINCT device) FILTER (NOT is_bot AND status < 400)) FROM weblog_dwd";
    assert_eq!(sandbox.sql(facts), [["3000", "2020-01-01", "2020-03-31", "0", "[desktop, mobile, tablet]"]]);
}
