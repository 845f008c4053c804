//! Warehouses that earlier builds wrote must keep opening, whole. Add a fixture for each format; never remake one.
//! `1-local` and `1-spark` hold `tests/data/visits_small`: ingested from its files, and built on Spark from its detail rows.

use std::fs::File;

use itertools::Itertools;
use serde_json::json;

use crate::ingest::inputs::{app_log, requests, sales};
use crate::ingest::site::gzip;
use crate::support::{Sandbox, Server};

fn unpacked(fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let packed = File::open(format!("{}/tests/data/formats/{fixture}.gz", env!("CARGO_MANIFEST_DIR"))).unwrap();
    std::io::copy(&mut flate2::read::GzDecoder::new(packed), &mut File::create(sandbox.db()).unwrap()).unwrap();
    sandbox
}

fn assert_whole(server: &Server) {
    let totals = |query: &str| server.api(&format!("visits/total?{query}"))["totals"].clone();
    assert_eq!(totals("to=2019-07"), json!({"visitors": 6, "sessions": 10, "ips": 6}));
    assert_eq!(totals("to=2019-07&province=广东"), json!({"visitors": 4, "sessions": 7, "ips": 4}));
    assert_eq!(totals("period=2019-07-01&compare=previous")["visitors_previous"], 3);
    assert_eq!(totals("period=2018")["visitors"], json!(null));
    assert_eq!(server.api("tables/visit_dws?groupType=5&time_str=2019-07")["data"][0]["sid_total"], 5);
    assert_eq!(server.api("visits/area-heatmap")["data"][0]["iso_code"], "CN-GD");
}

#[test]
fn format_1_answers_and_takes_an_increment() {
    let sandbox = unpacked("1-local");
    assert_whole(&sandbox.serve());
    let header = "id,create_time,sid,session_id,ip,seo_source,area,country,province,city,origin_channel,msg_count";
    sandbox.write("web_chat_ems_2019_08.csv", format!("{header}\n1,2019-08-01 09:00,newcomer,s,i,,,,,,,1\n"));
    let summary = sandbox.ok(&["ingest", "visits", "web_chat_ems_2019_08.csv"]);
    assert!(!summary.contains("customised"), "the built-in subject of that version follows upgrades: {summary}");
    assert!(summary.contains("days rebuilt"), "its cubes may have missed changes, so all days are built: {summary}");
    let server = sandbox.serve();
    assert_whole(&server);
    assert_eq!(server.api("visits/total")["totals"]["visitors"], 7);
}

#[test]
fn format_1_from_spark_answers() {
    assert_whole(&unpacked("1-spark").serve());
}

/// `1-inputs` was ingested from /srv/upgrade:
///
/// | subject | files |
/// |---|---|
/// | `weblog` | `logs/access.log.1` with `requests(0..40)`, and `logs/access.log` with `requests(40..43)` |
/// | `mall` | `shop/app.log` with `app_log(0..30)`; `shop/order_info.csv` with orders 1 to 20, and then 1 to 21 less 10 |
/// | `sales`, with `touched` | `sales/a.csv` with `sales(1, 0..20)`, and `sales/b.csv` with `sales(1, 30..50)` |
#[test]
fn format_1_counts_nothing_twice_when_its_files_go_on() {
    let sandbox = unpacked("1-inputs");
    let here = sandbox.path("").canonicalize().unwrap().display().to_string();
    let db = duckdb::Connection::open(sandbox.db()).unwrap();
    db.execute("UPDATE _tallycube.loads SET origin = replace(origin, '/srv/upgrade', ?)", [here]).unwrap();
    drop(db);
    let count_after = |subject: &str, folder: &str, table: &str| {
        sandbox.ok(&["ingest", subject, folder]);
        sandbox.sql(&format!("SELECT count(*) FROM {table}"))[0][0].clone()
    };

    sandbox.write("logs/access.log.2.gz", gzip(requests(0..40)));
    sandbox.write("logs/access.log", requests(40..45));
    assert_eq!(count_after("weblog", "logs", "weblog_dwd"), "45");
    sandbox.write("logs/access.log", requests(40..46));
    assert_eq!(count_after("weblog", "logs", "weblog_dwd"), "46");

    sandbox.write("shop/app.log", app_log(0..33));
    let orders = (1..=22).filter(|id| *id != 10).map(|id| format!("{id},1,2020-06-01 09:{id:02},5\n")).join("");
    sandbox.write("shop/order_info.csv", format!("id,user_id,create_time,total_amount\n{orders}"));
    assert_eq!(count_after("mall", "shop", "mall_app_dwd"), "33");
    assert_eq!(count_after("mall", "shop", "mall_order_dwd"), "22", "order 10 was kept, and is history now");

    sandbox.write("sales/a.csv", sales(1, (0..22).rev()));
    sandbox.write("sales/renamed.csv", sales(1, 30..55));
    assert_eq!(count_after("sales", "sales", "sales_dwd"), "47");
}

#[test]
fn format_1_from_spark_goes_on_unless_the_definition_counts_otherwise() {
    let sandbox = unpacked("1-spark");
    let recipe = sandbox.sql("SELECT precomputed ->> '$.recipe.definition' FROM _tallycube.subjects").concat().concat();
    for (old, new, goes_on) in [("\"Chats\"", "\"Talks\"", true), ("msg_count >= 1", "msg_count >= 2", false)] {
        for (name, text) in tallycube::model::Definition::built_in("visits").unwrap().files {
            sandbox.write(&format!("mine/{name}"), text.replace(old, new));
        }
        let print = "ingest visits dwd.chats --schema mine --engine spark --print-sql --output out";
        assert_eq!(sandbox.ok(&print.split(' ').collect::<Vec<_>>()).contains(&recipe), goes_on, "{new}");
    }
}
