//! The engine and DuckDB give the same rows for the same SQL, be it well formed or garbled.

use itertools::Itertools;
use rand::prelude::*;

use super::client::{Client, Outcome};
use super::{Port, route};
use crate::support::{chats, fuzz_rounds};

const DIMENSIONS: [&str; 6] = ["province", "city", "origin_channel", "from_url", "hour_of_day", "iso_code"];
const TIMES: [&str; 8] = [
    "date_trunc('hour', create_time)",
    "DATE_TRUNC('day', create_time)",
    "date_trunc('week', create_time)",
    "date_trunc('MONTH', v.create_time)",
    "date_trunc('quarter', create_time)::date",
    "date_trunc('year', create_time)",
    "CAST(create_time AS DATE)",
    "to_char(create_time, 'YYYY-MM')",
];
const AGGREGATES: [&str; 8] = [
    "count(*)",
    "COUNT(DISTINCT sid)",
    "count(DISTINCT v.session_id)",
    "count(DISTINCT ip) FILTER (WHERE msg_count >= 1)",
    "count(DISTINCT CASE WHEN msg_count >= 1 THEN sid END)",
    "sum(1)",
    "count(DISTINCT sid) * 100 / nullif(count(1), 0)",
    "sum(count(DISTINCT ip)) OVER ()",
];

fn pick<'a>(random: &mut StdRng, choices: &[&'a str]) -> &'a str {
    choices.choose(random).unwrap()
}

fn time_condition(random: &mut StdRng) -> String {
    let day = *[41, 101, 408, random.random_range(-20..470)].choose(random).unwrap();
    let (day, hour) = (chats::first_day() + chrono::TimeDelta::days(day), random.random_range(0..24));
    let (from_or_before, any) = (pick(random, &[">=", "<"]), pick(random, &[">=", "<", ">", "<=", "="]));
    match random.random_range(0..9) {
        7 => format!("create_time {any} '{day} {}'", pick(random, &["09:41:07", "10:15:00.5", "00:00:00", "23:59:59"])),
        8 => format!(
            "create_time BETWEEN '{day} 08:{hour:02}:30' AND timestamp '{day} 10:{hour:02}:10' + interval '{hour} days'"
        ),
        0 => format!("create_time {from_or_before} TO_DATE('{day}', 'YYYY-MM-DD')"),
        1 => format!("create_time {from_or_before} '{day} {hour:02}:00:00'"),
        2 => format!("timestamp '{day} {hour:02}:59:59' {} create_time", pick(random, &[">=", "<"])),
        3 => format!("create_time BETWEEN date '{day}' - 40 AND '{day} 23:59:59.999999'"),
        4 => format!("create_time::date {any} '{day}'"),
        5 => format!("{} {any} date '{day}'", pick(random, &TIMES[..7])),
        _ => format!("{} {any} timestamp '{day} {hour:02}:30:00'", pick(random, &TIMES[..4])),
    }
}

/// On one dimension, with NOT, AND and OR down to `depth`.
fn value_condition(random: &mut StdRng, name: &str, depth: u32) -> String {
    let values: &[&str] = match name {
        "hour_of_day" => &["0", "9", "10", "23", "24"],
        _ => &["'广东'", "'Ontario'", "'app'", "'App'", "'微信'", "'北京'", "''", "'(not set)'"],
    };
    let (a, b, not) = (pick(random, values), pick(random, values), pick(random, &["", "NOT"]));
    let choice = random.random_range(0..if depth == 0 { 4 } else { 7 });
    let mut inner = || value_condition(random, name, depth - 1);
    match choice {
        0 if name == "hour_of_day" => format!("{name} {not} BETWEEN {a} AND {b}"),
        0 => format!("{a} <> {name}"),
        1 => format!("{name} = {a}"),
        2 => format!("{name} {not} IN ({a}, {b})"),
        3 => format!("{name} IS {not} NULL"),
        4 => format!("NOT ({})", inner()),
        5 => format!("({} OR {})", inner(), inner()),
        _ => format!("({} AND {})", inner(), inner()),
    }
}

/// An aggregate that the engine can answer. Its order leaves no ties, or only among rows that look alike.
fn statement(random: &mut StdRng) -> String {
    let count = random.random_range(0..=2);
    let dimensions = DIMENSIONS.sample(random, count).copied().collect_vec();
    let time = random.random_bool(0.5).then(|| pick(random, &TIMES));
    let keys = time.into_iter().chain(dimensions.iter().copied()).collect_vec();
    let count = random.random_range(usize::from(keys.is_empty())..=2);
    let aggregates = AGGREGATES.sample(random, count).copied().collect_vec();

    let mut conditions = vec!["create_time IS NOT NULL".to_owned()];
    for _ in 0..random.random_range(0..=2) {
        let name = pick(random, &["province", "origin_channel", "hour_of_day"]);
        conditions.push(match (random.random_range(0..10), dimensions.first()) {
            (0..=2, _) => time_condition(random),
            (3, _) => pick(random, &["from_url LIKE 'https://example.com/3%'", "city LIKE '%1%'"]).to_owned(),
            (4, _) => "(msg_count >= 1)".to_owned(),
            (5, Some(grouped)) => format!("length({grouped}::text) % 2 = 0"),
            _ => value_condition(random, name, 2),
        });
    }
    let join = dimensions.first().filter(|_| random.random_bool(0.25)).map_or(String::new(), |key| {
        // Grouped by the channel too, the subquery can give a value several times.
        let groups = pick(random, &["1", "1, origin_channel"]);
        format!("JOIN (SELECT {key} AS k, count(DISTINCT sid) AS n FROM visits GROUP BY {groups} ORDER BY n DESC, k LIMIT 3) AS top ON {key} = k")
    });
    let groups = match random.random_bool(0.5) {
        _ if keys.is_empty() => String::new(),
        true => format!("GROUP BY {}", (1..=keys.len()).join(", ")),
        false => format!("GROUP BY {}", keys.join(", ")),
    };
    let from = format!("FROM visits AS v {join} WHERE {}", conditions.join(" AND "));
    let page = pick(random, &["", "", "LIMIT 3", "LIMIT 4 OFFSET 2"]);
    let mut direction = || pick(random, &["", "DESC", "DESC", "NULLS FIRST"]);
    if let Some(ranked) = aggregates.first().filter(|_| !page.is_empty() && conditions.len() == 2 && !keys.is_empty()) {
        return format!("SELECT {ranked} AS n {from} GROUP BY {} ORDER BY 1 {} {page}", keys.join(", "), direction());
    }
    let outputs = keys.iter().chain(&aggregates).collect_vec();
    let order = (1..=outputs.len()).rev().map(|place| format!("{place} {}", direction())).join(", ");
    let having = pick(random, &["", "", "", "HAVING count(DISTINCT sid) > 1"]);
    format!("SELECT {} {from} {groups} {having} ORDER BY {order} {page}", outputs.iter().join(", "))
}

/// Rows, or aggregates that only DuckDB has. The order leaves ties only among rows that look alike.
fn detail_statement(random: &mut StdRng) -> String {
    let mut conditions = vec!["create_time IS NOT NULL".to_owned()];
    for _ in 0..random.random_range(0..=2) {
        let name = pick(random, &["province", "origin_channel", "hour_of_day"]);
        let (day, minute) = (chats::first_day() + chrono::TimeDelta::days(41), random.random_range(1..60));
        conditions.push(match random.random_range(0..10) {
            0..=2 => time_condition(random),
            3 => format!("create_time {} '{day} 09:{minute:02}'", pick(random, &["<", ">"])),
            4 => pick(random, &["msg_count >= 1", "msg_count = 4", "length(sid) = 3"]).to_owned(),
            5 => pick(random, &["sid = 'vbot'", r"ip IN ('ip1', 'it''s \', 'ip2')", "session_id = ''"]).to_owned(),
            _ => value_condition(random, name, 1),
        });
    }
    let from = pick(random, &["visits AS v", "(SELECT * FROM visits) AS v"]);
    let (select, key, others) = *[
        ("*", "create_time", "sid, session_id, ip, city, from_url, msg_count"),
        ("sid, create_time AS at", "2", "1"),
        ("sid, create_time", "v.create_time", "1"),
        ("sid AS create_time, ip", "create_time", "2"),
        ("v.*, create_time", "2", "1, sid, session_id, ip, city, from_url, msg_count"),
        ("DISTINCT create_time", "create_time", "1"),
        ("create_time, count(*) OVER ()", "create_time", "2"),
        ("avg(msg_count), max(create_time)", "2", "1"),
    ]
    .choose(random)
    .unwrap();
    let (direction, page) =
        (pick(random, &["", "DESC"]), pick(random, &["", "LIMIT 1", "LIMIT 30", "LIMIT 5 OFFSET 200"]));
    format!(
        "SELECT {select} FROM {from} WHERE {} ORDER BY {key} {direction}, {others} {page}",
        conditions.join(" AND ")
    )
}

/// Drops, repeats or replaces a word.
fn garbled(random: &mut StdRng, sql: &str) -> String {
    let extras =
        ["NULL", "DISTINCT", "NOT", "OR", "1", "-1", "*", "sid", "city", "create_time", "LEFT", "$1", "'", "()", "ALL"];
    let spaced = sql.replace('(', "( ").replace(')', " )").replace(',', " ,");
    let mut words = spaced.split_whitespace().collect_vec();
    let (place, other) = (random.random_range(1..words.len()), pick(random, &words));
    match random.random_range(0..4) {
        0 => drop(words.remove(place)),
        1 => words.insert(place, pick(random, &extras)),
        2 => words[place] = pick(random, &extras),
        _ => words[place] = other,
    }
    words.join(" ").replace("( ", "(").replace(" )", ")")
}

fn both_routes(port: &Port) -> (Client, impl FnMut(&str) -> Outcome) {
    let mut plain = port.client();
    plain.rows("SET tallycube.engine = off");
    assert_eq!(route(&mut plain, "SELECT count(*) FROM visits"), "DuckDB");
    (port.client(), move |sql: &str| plain.query(sql))
}

#[test]
fn both_routes_give_the_same_rows() {
    let port = Port::new(chats::ingested(8, 1500), &[]);
    let ((mut client, mut in_duckdb), random) = (both_routes(&port), &mut StdRng::seed_from_u64(8));
    let (cases, mut with_rows) = (200 * fuzz_rounds(), 0);
    let asked = || port.metric("cache_hits_total") + port.metric("cache_misses_total");
    for _ in 0..cases {
        let (sql, before) = (statement(random), asked());
        let expected = in_duckdb(&sql).unwrap_or_else(|failure| panic!("{sql}: {failure:?}"));
        with_rows += usize::from(expected.rows.len() > 1);
        assert_eq!(client.query(&sql), Ok(expected), "{sql}");
        // The engine is not asked where no row can match.
        assert!(asked() > before || route(&mut client, &sql) == "engine", "left to DuckDB: {sql}");
    }
    assert!(with_rows > cases / 2, "only {with_rows} statements gave several rows");
}

#[test]
fn reading_only_some_days_changes_no_row() {
    let port = Port::new(chats::ingested(10, 1500), &[]);
    let ((mut client, mut on_all_days), random) = (both_routes(&port), &mut StdRng::seed_from_u64(10));
    let days = |client: &mut Client, sql: &str| {
        client.rows(&format!("EXPLAIN {sql}")).concat().into_iter().find(|line| line.starts_with("Days of"))
    };
    let all_days = days(&mut client, "SELECT * FROM visits WHERE true").unwrap();
    let (cases, mut narrowed) = (200 * fuzz_rounds(), 0);
    for _ in 0..cases {
        let sql = detail_statement(random);
        let expected = on_all_days(&sql).unwrap_or_else(|failure| panic!("{sql}: {failure:?}"));
        let has_rows = !expected.rows.is_empty();
        assert_eq!(client.query(&sql), Ok(expected), "{sql}");
        narrowed += usize::from(has_rows && days(&mut client, &sql).is_some_and(|days| days != all_days));
    }
    assert!(narrowed > cases / 4, "only {narrowed} statements were narrowed");
}

#[test]
fn pages_without_an_order_hold_each_row_once() {
    let port = Port::new(chats::ingested(11, 1000), &[]);
    let (mut client, mut on_all_days) = both_routes(&port);
    let all = "SELECT sid, from_url, create_time FROM visits WHERE province <> '北京'";
    let pages =
        (0..1000).step_by(70).flat_map(|offset| client.query(&format!("{all} LIMIT 70 OFFSET {offset}")).unwrap().rows);
    assert_eq!(pages.sorted().collect_vec(), on_all_days(all).unwrap().rows.into_iter().sorted().collect_vec());
}

#[test]
fn garbled_statements_get_the_same_rows_or_an_error() {
    let port = Port::new(chats::ingested(9, 300), &[]);
    let ((mut client, mut in_duckdb), random) = (both_routes(&port), &mut StdRng::seed_from_u64(9));
    let mut answered = 0;
    for turn in 0..800 * fuzz_rounds() {
        // Garbling can bring ties into the order, so all rows are compared, in any order.
        let sql = if turn % 8 == 0 { detail_statement(random) } else { statement(random) };
        let sql = garbled(random, sql.rsplit_once("ORDER BY").unwrap().0);
        match (client.query(&sql), in_duckdb(&sql)) {
            (Ok(_), Ok(_)) if sql.contains("LIMIT") => {}
            (Ok(found), Ok(expected)) => {
                assert_eq!(found.columns, expected.columns, "{sql}");
                assert_eq!(
                    found.rows.iter().sorted().collect_vec(),
                    expected.rows.iter().sorted().collect_vec(),
                    "{sql}"
                );
                answered += 1;
            }
            (Err(found), Err(_)) => assert!(!["closed", "XX000"].contains(&found.code.as_str()), "{sql}: {found:?}"),
            // A value that cannot be converted is an error only where a row comes to it.
            (Ok(_), Err(failure)) | (Err(failure), Ok(_)) if failure.code.starts_with("22") => {}
            (found, expected) => panic!("{sql}: {:?} against {:?}", found.err(), expected.err()),
        }
    }
    assert!(answered > 30, "only {answered} statements were valid");
    assert!(!port.server.log().contains("panic"), "{}", port.server.log());
}
