//! Pages of a wide table, against plain SQL that sorts the whole table.

use std::cell::Cell;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::subsequence;
use tallycube::query::{Format, Limits, Parameters, Plan, Preparation, Route, Snapshot};

use crate::support::questions::{check, texts};
use crate::support::{Sandbox, chats, rows};

const ORDER: &str = "groupType, time_type, time_str, area, seo_source, origin_channel, from_url, \
                     sid_total, sessionid_total, ip_total";
const FILTERS: [(&str, &[&str]); 10] = [
    ("groupType", &["1", "4", "9"]),
    ("time_type", &["1", "3", "5"]),
    ("time_str", &["2019-12-31", "2020-Q1", "2020", "2020-02-29 00"]),
    ("yearinfo", &["2020"]),
    ("dayinfo", &["-1", "29", "31"]),
    ("area", &["-1", "广东 c3"]),
    ("origin_channel", &["app", "App", "it's"]),
    ("seo_source", &["-1"]),
    ("sid_total", &["2", "3"]),
    ("ip_total", &["1"]),
];

fn check_pages(sandbox: &Sandbox, seed: u8) {
    let snapshot = Snapshot::open(&sandbox.db(), Preparation::ForServing).unwrap();
    let db = snapshot.connect().unwrap();
    db.execute_batch("CREATE TEMP TABLE plain AS FROM visit_dws").unwrap();
    let columns = snapshot.table("visit_dws").unwrap().columns.keys().map(String::as_str).collect_vec();
    let (limits, with_rows) = (prop_oneof![1..4_u64, 1..3000_u64], Cell::new(0));
    let pages = proptest::collection::vec((0..110_u64, limits), 2);
    check(seed, 30, (subsequence(&FILTERS[..], 0..=2), pages), |(filters, pages)| {
        let one_of = |(column, values): &(&str, &[&str])| {
            let values = values.iter().map(|value| format!("'{}'", value.replace('\'', "''"))).join(", ");
            format!(" AND {column}::TEXT IN ({values})")
        };
        let selected = format!("FROM plain WHERE true{}", filters.iter().map(one_of).join(""));
        let total: u64 = rows(&db, &format!("SELECT count(*) {selected}"))[0][0].parse().unwrap();
        for (percent, limit) in pages {
            let offset = total * percent / 100;
            let mut pairs =
                vec![("limit".into(), limit.to_string().into()), ("offset".into(), offset.to_string().into())];
            for &(column, values) in &filters {
                pairs.extend(values.iter().map(|&value| (column.into(), value.into())));
            }
            let plan = Plan::resolve(&snapshot, Route::Table("visit_dws"), Parameters::from_pairs(pairs).unwrap());
            let body = plan.unwrap().run(&snapshot, Limits::NONE).unwrap().render(Format::Json);
            let answer: serde_json::Value = serde_json::from_slice(&body).unwrap();
            let expected = rows(&db, &format!("{selected} ORDER BY {ORDER} LIMIT {limit} OFFSET {offset}"));
            prop_assert_eq!(&texts(answer["data"].as_array().unwrap(), &columns), &expected);
            prop_assert_eq!(&answer["meta"]["total_rows"], total);
            with_rows.set(with_rows.get() + u32::from(!expected.is_empty()));
        }
        Ok(())
    });
    assert!(with_rows.get() >= 30, "only {} pages had rows", with_rows.get());
}

#[test]
fn pages_are_those_of_the_sorted_table_also_after_an_increment() {
    let sandbox = chats::ingested(11, 1500);
    check_pages(&sandbox, 1);

    // A month in the middle loses some buckets and gains others. Its first area is spelt like a missing one.
    let file = "chats/web_chat_ems_2020_02.csv";
    let before = std::fs::read_to_string(sandbox.path(file)).unwrap();
    let added = "9001,2020-02-03 04:00:00,x,x,x,-1,,,,,,1\n9002,2020-02-03 04:00:00,,y,y,,,,,,,1\n";
    sandbox.write(file, before.lines().step_by(2).join("\n") + "\n" + added);
    sandbox.ok(&["ingest", "visits", "chats", "--allow-deletes"]);
    check_pages(&sandbox, 2);
}
