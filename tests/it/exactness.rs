//! Every kernel of the engine, and every wide-table row, against plain SQL that DuckDB runs on the detail rows.

use std::cell::Cell;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::json;
use tallycube::engine::Kernel;
use tallycube::query::{Limits, Preparation, Route, Snapshot};

use crate::support::questions::*;
use crate::support::{Sandbox, chats, rows};

const DIMENSIONS: [&str; 5] = ["province", "city", "origin_channel", "from_url", "hour_of_day"];
const GRAINS: [&str; 8] = ["hour", "day", "week", "month", "quarter", "year", "all", "all"];
const MEASURES: [&str; 6] = ["chats", "visitors", "sessions", "ips", "consult_ips", "consult_rate"];

fn measure_sql(name: &str) -> String {
    match name {
        "chats" => "count(*)".to_owned(),
        "visitors" => "count(DISTINCT sid)".to_owned(),
        "sessions" => "count(DISTINCT session_id)".to_owned(),
        "ips" => "count(DISTINCT ip)".to_owned(),
        "consult_ips" => "count(DISTINCT ip) FILTER (msg_count >= 1)".to_owned(),
        _ => ratio_sql("count(DISTINCT sid) FILTER (msg_count >= 1)", "count(DISTINCT sid)"),
    }
}

fn check_queries(sandbox: &Sandbox, seed: u8, cases: u32) {
    let snapshot = Snapshot::open(&sandbox.db(), Preparation::ForServing).unwrap();
    let db = snapshot.connect().unwrap();
    db.execute_batch("CREATE TEMP TABLE detail AS FROM visit_consult_dwd").unwrap();
    let rollups = Cell::new(0);
    let groupings = subsequence(&DIMENSIONS[..], 0..=2).prop_shuffle();
    let questions = (ranges(), filters(), select(&GRAINS[..]), groupings, subsequence(&MEASURES[..], 1..=3));
    check(seed, cases, questions, |(range, filters, grain, by, measures)| {
        let period = Some("period").filter(|_| grain != "all");
        let keys = period.iter().chain(&by).chain(&measures).copied().collect_vec();
        let groups =
            period.map(|_| period_sql(grain, "create_time")).into_iter().chain(by.iter().map(|it| dimension_sql(it)));
        let counts = measures.iter().map(|it| measure_sql(it)).join(", ");
        let selected = format!("FROM detail WHERE {} AND {}", range.sql(), filters_sql(&filters));
        let columns = groups.chain([counts.clone()]).join(", ");
        let expected = rows(&db, &format!("SELECT {columns} {selected} GROUP BY ALL HAVING count(*) > 0"));
        let expected = expected.into_iter().sorted().collect_vec();
        let mut expected_totals = rows(&db, &format!("SELECT {counts} {selected}"));
        let days = format!(
            "max(create_time)::DATE + 1 > TIMESTAMP '{}' AND min(create_time)::DATE < TIMESTAMP '{}'",
            range.start, range.end
        );
        if rows(&db, &format!("SELECT {days} FROM detail")) == [["false"]] {
            expected_totals[0].fill("NULL".to_owned());
        }

        let mut request = scope(&range, &filters);
        (request["grain"], request["by"], request["measures"]) = (json!(grain), json!(by), json!(measures));
        for kernel in [None, Some(Kernel::Rollup), Some(Kernel::Masks), Some(Kernel::Table), Some(Kernel::Partitions)] {
            let answer = ask(&snapshot, Route::Query, &request, Limits { kernel, ..Limits::NONE });
            let mut found = texts(answer["data"].as_array().unwrap(), &keys);
            // A series also has rows of zeros where SQL has no row.
            let is_zeros = |row: &Vec<String>| row[period.iter().len()..].iter().all(|it| it == "0" || it == "NULL");
            found.retain(|row| !(by.is_empty() && is_zeros(row) && expected.binary_search(row).is_err()));
            found.sort();
            prop_assert_eq!(&found, &expected, "by {:?}", kernel);
            prop_assert_eq!(&texts([&answer["totals"]], &measures), &expected_totals, "totals by {:?}", kernel);
            rollups.set(rollups.get() + u32::from(kernel.is_some() && answer["meta"]["source"] == "rollup"));
        }
        Ok(())
    });
    assert!(rollups.get() >= cases / 6, "only {} questions were read from range cubes", rollups.get());
}

fn check_wide_tables(sandbox: &Sandbox) {
    let visit_groups = [(1, "area"), (2, "seo_source"), (3, "origin_channel"), (4, "from_url"), (5, "")];
    let tables = [
        ("visit_dws", "true", &visit_groups[..]),
        ("consult_dws", "msg_count >= 1", &[(1, "area"), (2, "origin_channel")]),
    ];
    for (table, condition, groups) in tables {
        let labels = ["%Y-%m-%d %H", "%Y-%m-%d", "%Y-%m", "%Y-Q", "%Y"];
        let statements =
            groups.iter().cartesian_product((1..).zip(labels)).map(|((group_type, grouped), (time_type, label))| {
                let dimensions = groups.iter().map(|group| group.1).filter(|name| !name.is_empty()).map(|name| {
                    if name == *grouped {
                        format!("coalesce({name}, '-1') AS {name}")
                    } else {
                        format!("'-1' AS {name}")
                    }
                });
                let part = |finest, sql: &str| if time_type <= finest { sql.to_owned() } else { "'-1'".to_owned() };
                let quarter = "quarter(create_time)::TEXT";
                format!(
                    "SELECT count(DISTINCT sid) AS sid_total, count(DISTINCT session_id) AS sessionid_total,
                    count(DISTINCT ip) AS ip_total, {}, '{group_type}' AS groupType, '{time_type}' AS time_type,
                    strftime(create_time, '{label}') || {} AS time_str, strftime(create_time, '%Y') AS yearinfo,
                    {} AS quarterinfo, {} AS monthinfo, {} AS dayinfo, {} AS hourinfo
                 FROM visit_consult_dwd WHERE {condition} GROUP BY ALL",
                    dimensions.format(", "),
                    if time_type == 4 { quarter } else { "''" },
                    part(4, quarter),
                    part(3, "strftime(create_time, '%m')"),
                    part(2, "strftime(create_time, '%d')"),
                    part(1, "strftime(create_time, '%H')"),
                )
            });
        let expected = statements.collect_vec().join(" UNION ALL ");
        let columns = sandbox.sql(&format!("SELECT column_name FROM (DESCRIBE {table})")).concat().join(", ");
        let differing = format!(
            "WITH expected AS MATERIALIZED (SELECT {columns} FROM ({expected}))
             (FROM expected EXCEPT ALL FROM {table}) UNION ALL (FROM {table} EXCEPT ALL FROM expected) LIMIT 5"
        );
        assert_eq!(sandbox.sql(&differing), Vec::<Vec<String>>::new(), "{table}");
        assert_ne!(sandbox.sql(&format!("SELECT count(*) FROM {table}")), [["0"]]);
    }
}

#[test]
fn a_few_rows_with_many_empty_buckets() {
    let sandbox = chats::ingested(1, 40);
    check_queries(&sandbox, 1, 150);
    check_wide_tables(&sandbox);
}

#[test]
fn rows_that_span_several_chunks() {
    let sandbox = chats::ingested(2, 12_000);
    check_queries(&sandbox, 2, 200);
    check_wide_tables(&sandbox);
}

#[test]
fn enough_rows_to_share_among_threads() {
    let sandbox = chats::ingested(3, 200_000);
    check_queries(&sandbox, 3, 24);
    check_wide_tables(&sandbox);
}

#[test]
fn order_and_limit_pick_the_rows_that_sql_does() {
    let sandbox = chats::ingested(4, 3_000);
    let snapshot = Snapshot::open(&sandbox.db(), Preparation::ForServing).unwrap();
    let db = snapshot.connect().unwrap();
    let orders = select(
        &[("", "period"), ("visitors", "visitors"), ("-from_url", "from_url DESC"), ("-time", "period DESC")][..],
    );
    check(
        4,
        60,
        (ranges(), select(&["month", "year"][..]), orders, 0..6u32, 0..3u32),
        |(range, grain, order, limit, offset)| {
            let sorted = format!("ORDER BY {}, period, visitors DESC, from_url", order.1);
            let groups = format!(
                "SELECT {} AS period, {} AS from_url, count(DISTINCT sid) AS visitors FROM visit_consult_dwd WHERE {} GROUP BY ALL",
                period_sql(grain, "create_time"),
                dimension_sql("from_url"),
                range.sql()
            );
            let place = format!("row_number() OVER (PARTITION BY period {sorted})");
            let expected = rows(
                &db,
                &format!("FROM ({groups}) QUALIFY {place} BETWEEN {offset} + 1 AND {offset} + {limit} {sorted}"),
            );

            let mut request = scope(&range, &[]);
            (request["grain"], request["by"], request["measures"]) =
                (json!(grain), json!(["from_url"]), json!(["visitors"]));
            request["order"] = json!(Some(order.0).filter(|it| !it.is_empty()).into_iter().collect_vec());
            (request["limit"], request["offset"]) = (json!(limit), json!(offset));
            let answer = ask(&snapshot, Route::Query, &request, Limits::NONE);
            prop_assert_eq!(texts(answer["data"].as_array().unwrap(), &["period", "from_url", "visitors"]), expected);
            prop_assert_eq!(answer["meta"]["total_rows"].as_u64(), Some(rows(&db, &groups).len() as u64));
            Ok(())
        },
    );
}
