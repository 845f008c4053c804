//! Sums of negative, null and zero amounts, by every kernel, against plain SQL that DuckDB runs on the file itself.

use std::cell::Cell;
use std::fmt::Write;

use chrono::TimeDelta;
use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use rand::prelude::*;
use serde_json::json;
use tallycube::engine::Kernel;
use tallycube::query::{Limits, Preparation, Route, Snapshot};

use crate::support::chats::first_day;
use crate::support::questions::{ask, check, period_sql, ranges, scope, texts};
use crate::support::{Sandbox, rows};

const DEFINITION: &str = r#"
name = "ledger"
timezone = "Asia/Shanghai"

[sources.entries]
changed_file = "replace"
time = ["booked"]

[sources.entries.columns]
booked = { type = "timestamp" }
shop = { type = "text" }
item = { type = "text" }
batch = { type = "text" }
shelf = { type = "text" }
buyer = { type = "text" }
amount = { type = "decimal" }
units = { type = "integer" }

[cubes.ledger]
table = "ledger_dwd"
sql = "ledger.sql"
time = "booked"
dimensions = { shop = {}, item = {}, batch = {}, shelf = {} }

[cubes.ledger.measures]
amount = { sum = "amount" }
units = { sum = "units" }
returned = { sum = "amount", where = "units < 0" }
buyers = { distinct = "buyer" }

[tables.ledger_dws]
cube = "ledger"
groups = { 1 = ["shop"] }
grains = { 1 = "year" }

[tables.ledger_dws.columns]
grouping = "group_code"
grain = "grain_code"
year = { time = "label" }
shop = { dimension = "shop" }
units = { measure = "units" }
"#;

const MEASURES: [(&str, &str); 4] = [
    ("amount", "printf('%.9f', coalesce(sum(amount), 0))"),
    ("units", "coalesce(sum(units), 0)"),
    ("returned", "printf('%.9f', coalesce(sum(amount) FILTER (units < 0), 0))"),
    ("buyers", "count(DISTINCT buyer)"),
];

/// Three of the dimensions have so many values that their combinations don't fit in 32 bits.
fn ledger(seed: u64, entries: usize) -> Sandbox {
    let (sandbox, mut random) = (Sandbox::new(), StdRng::seed_from_u64(seed));
    let mut csv = "booked,shop,item,batch,shelf,buyer,amount,units\n".to_owned();
    for _ in 0..entries {
        let booked = first_day().and_hms_opt(0, 0, 0).unwrap() + TimeDelta::minutes(random.random_range(0..450 * 1440));
        let [shop, item, batch, shelf, buyer] = [5, 3000, 3000, 3000, 500].map(|values| {
            let value = random.random_range(0..values);
            if value % 50 == 0 { String::new() } else { format!("x{value}") }
        });
        // Quarters are exact as floats too, and few different amounts make many sums come to 0.
        let amount = ["", "0", "-0.25", "0.25", "-1000.75", "1000.75", "12.5"].choose(&mut random).unwrap();
        let units = ["", "0", "-1", "1", "-70000", "3"].choose(&mut random).unwrap();
        writeln!(csv, "{booked},{shop},{item},{batch},{shelf},{buyer},{amount},{units}").unwrap();
    }
    sandbox.write("entries.csv", csv);
    sandbox.write("ledger/subject.toml", DEFINITION);
    sandbox.write("ledger/ledger.sql", "SELECT booked, shop, item, batch, shelf, buyer, amount, units FROM entries");
    sandbox.ok(&["ingest", "ledger", "entries.csv", "--schema", "ledger"]);
    sandbox
}

#[test]
fn every_kernel_sums_as_sql_does() {
    let sandbox = ledger(1, 9_000);
    let snapshot = Snapshot::open(&sandbox.db(), Preparation::ForServing).unwrap();
    let db = duckdb::Connection::open_in_memory().unwrap();
    let types = "{'amount': 'DECIMAL(18, 2)', 'units': 'BIGINT'}";
    let file = sandbox.path("entries.csv");
    db.execute_batch(&format!("CREATE TABLE entries AS FROM read_csv('{}', types = {types})", file.display())).unwrap();

    let groupings =
        select(vec![&[][..], &["shop"], &["shop"], &["item"], &["shop", "item"], &["item", "batch", "shelf"]]);
    let shops = proptest::option::of(subsequence(vec!["x1", "x2", "x3", "(not set)"], 1..=3));
    let grains = select(&["day", "month", "all", "all"][..]);
    let rollups = Cell::new(0);
    check(1, 80, (ranges(), shops, grains, groupings, subsequence(&MEASURES[..], 1..=3)), |question| {
        let (range, shops, grain, by, measures) = question;
        let period = Some("period").filter(|_| grain != "all");
        let (names, sums): (Vec<&str>, Vec<&str>) = measures.into_iter().unzip();
        let groups = by.iter().map(|name| format!("coalesce({name}, '(not set)')"));
        let groups = period.map(|_| period_sql(grain, "booked")).into_iter().chain(groups);
        let mut selected = format!("FROM entries WHERE booked >= '{}' AND booked < '{}'", range.start, range.end);
        let mut request = scope(&range, &[]);
        if let Some(shops) = shops {
            write!(selected, " AND coalesce(shop, '(not set)') IN ('{}')", shops.join("', '")).unwrap();
            request["filters"] = json!([{"dimension": "shop", "values": shops}]);
        }
        let columns = groups.chain([sums.join(", ")]).join(", ");
        let expected = rows(&db, &format!("SELECT {columns} {selected} GROUP BY ALL HAVING count(*) > 0"));
        let expected = expected.into_iter().sorted().collect_vec();
        prop_assume!(!expected.is_empty());
        let expected_totals = rows(&db, &format!("SELECT {} {selected}", sums.join(", ")));

        (request["cube"], request["grain"]) = (json!("ledger"), json!(grain));
        (request["by"], request["measures"]) = (json!(by), json!(names));
        let keys = period.iter().chain(by).chain(&names).copied().collect_vec();
        for kernel in [None, Some(Kernel::Rollup), Some(Kernel::Masks), Some(Kernel::Table), Some(Kernel::Partitions)] {
            let answer = ask(&snapshot, Route::Query, &request, Limits { kernel, ..Limits::NONE });
            let mut found = texts(answer["data"].as_array().unwrap(), &keys);
            // A series also has rows of zeros where SQL has no row.
            let is_zeros = |row: &Vec<String>| row[period.iter().len()..].iter().all(|it| it.parse() == Ok(0.0));
            found.retain(|row| !(by.is_empty() && is_zeros(row) && expected.binary_search(row).is_err()));
            found.sort();
            prop_assert_eq!(&found, &expected, "by {:?}", kernel);
            prop_assert_eq!(&texts([&answer["totals"]], &names), &expected_totals, "totals by {:?}", kernel);
            rollups.set(rollups.get() + u32::from(kernel.is_some() && answer["meta"]["source"] == "rollup"));
        }
        Ok(())
    });
    assert!(rollups.get() >= 15, "only {} questions were read from range cubes", rollups.get());
}

#[test]
fn a_wide_table_has_the_sums_of_the_rows_whose_dimension_is_not_set() {
    let sandbox = ledger(2, 200);
    let expected =
        sandbox.sql("SELECT year(booked), printf('%.9f', sum(units)::DOUBLE) FROM ledger_dwd WHERE shop IS NULL GROUP BY 1 ORDER BY 1");
    let answer = sandbox.serve().api("tables/ledger_dws?shop=(not set)");
    assert_eq!(texts(answer["data"].as_array().unwrap(), &["year", "units"]), expected);
    assert_ne!(expected.len(), 0);
}
