//! Cubes built on a real Spark, against a local ingest of the same rows. `make test-all` installs Spark and runs these.

use std::process::Command;

use itertools::Itertools;
use rand::prelude::*;
use serde_json::{Value, json};

use crate::support::{Sandbox, Server, VISITS_SMALL, assert_contains, chats, rows};

const RETAIL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/retail");
const ON_SPARK: [&str; 6] = ["--db", "spark.duckdb", "--engine", "spark", "--conf", "spark.sql.shuffle.partitions=2"];
/// Compiling for speed takes longer than these few rows do.
const QUICKLY: [&str; 4] = [
    "--conf=spark.sql.codegen.wholeStage=false",
    "--conf=spark.ui.enabled=false",
    "--conf=spark.driver.extraJavaOptions=-XX:TieredStopAtLevel=1",
    "--conf=spark.executor.extraJavaOptions=-XX:TieredStopAtLevel=1",
];

fn ingest<'a>(args: &[&'a str]) -> Vec<&'a str> {
    [&["ingest"], args, &ON_SPARK, &QUICKLY].concat()
}

fn serve_spark(sandbox: &Sandbox) -> Server {
    sandbox.serve_with(&[("TALLYCUBE_DB", "spark.duckdb")])
}

/// Runs the user's own `spark-sql` in the sandbox, where it keeps its Hive metastore.
fn spark_sql(sandbox: &Sandbox, statements: &str) {
    sandbox.write("own.sql", statements);
    let home = std::env::var("SPARK_HOME").expect("set SPARK_HOME, as `make test-all` does");
    let mut command = Command::new(format!("{home}/bin/spark-sql"));
    command.args(["--master", "local[2]"]).args(&ON_SPARK[4..]).args(QUICKLY).args(["-f", "own.sql"]);
    let output = command.env("LC_ALL", "C.UTF-8").current_dir(sandbox.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn table(sandbox: &Sandbox, file: &str, query: &str) -> Vec<Vec<String>> {
    let db = tallycube::warehouse::open_read_only(&sandbox.path(file)).unwrap();
    rows(&db, query).into_iter().sorted().collect()
}

#[track_caller]
fn assert_same_answer(local: &Server, spark: &Server, route: &str) {
    let essence = |answer: Value| json!([answer["data"], answer["totals"], answer["meta"]["total_rows"]]);
    assert_eq!(essence(spark.api(route)), essence(local.api(route)), "{route}");
}

fn assert_same_as_local(sandbox: &Sandbox, seed: u64) {
    for query in ["FROM visit_dws", "FROM consult_dws"] {
        let expected = table(sandbox, "tallycube.duckdb", query);
        assert!(expected.len() > 1000 && table(sandbox, "spark.duckdb", query) == expected, "{query}");
    }
    let (local, spark, mut random) = (sandbox.serve(), serve_spark(sandbox), StdRng::seed_from_u64(seed));
    let reports = [
        "total?",
        "total?province=北京",
        "area-heatmap?",
        "area-heatmap?level=city",
        "area-heatmap?level=city&province=广东",
        "area-heatmap?level=area",
        "area-heatmap?level=country",
        "consult-rate?",
        "consult-rate?province=(not set)",
        "consult-rate?city=c3",
        "consult-rate?province=江苏&city=c7",
        "consult-rate?province=absent",
        "visitors-and-consult-rate?compare=previous",
        "hourly-trend?",
        "channel-share?",
        "seo-share?",
        "top-pages?",
        "top-pages?level=page",
    ];
    for report in reports.iter().cycle().take(reports.len() * 12) {
        let grain = ["hour", "day", "week", "month", "quarter", "year", "all"].choose(&mut random).unwrap();
        let from = chats::first_day() + chrono::TimeDelta::days(random.random_range(-10..450));
        let to = from + chrono::TimeDelta::days(random.random_range(0..if *grain == "hour" { 20 } else { 400 }));
        assert_same_answer(&local, &spark, &format!("visits/{report}&grain={grain}&from={from}&to={to}"));
    }
    for route in [
        "visits/total?period=2020-02-29T23",
        "query?cube=visits&measures=chats&province=广东&province=北京&from=2020-02-28T09&to=2020-03-01T10",
        "query?cube=visits&measures=consult_ips&by=city",
        "cubes/visits/dimensions/origin_channel/values",
    ] {
        assert_same_answer(&local, &spark, route);
    }
}

#[test]
#[ignore = "needs Spark"]
fn two_executors_build_what_a_local_ingest_does_also_in_an_increment() {
    let sandbox = chats::ingested(9, 3_000);
    let export = || sandbox.ok(&["export", "visit_consult_dwd", "detail/rows.parquet"]);
    let on_cluster = ingest(&["visits", "detail", "--master", "local-cluster[2,1,1024]"]);
    sandbox.write("detail/_SUCCESS", "");
    export();
    sandbox.ok(&on_cluster);
    assert_same_as_local(&sandbox, 1);

    // A late row, which changes the previous day of its visitor's next row, and a new day.
    let header = "id,create_time,sid,session_id,ip,area,country,province,city,seo_source,origin_channel,msg_count";
    for (month, row) in [("2020_08", "2020-08-19 10:00:00,v7,s1,ip1"), ("2021_02", "2021-02-20 09:00:00,vbot,s2,ip2")] {
        let row = format!("{header}\n9000,{row},新 c1,中国,新疆,c1,seo0,new channel,1\n");
        sandbox.write(&format!("late/web_chat_ems_{month}.csv"), row);
    }
    sandbox.ok(&["ingest", "visits", "late"]);
    export();
    let days = sandbox
        .sql("SELECT count(DISTINCT create_time::DATE) FROM visit_consult_dwd WHERE create_time >= '2020-08-19'");
    assert_contains(&sandbox.ok(&on_cluster), &[&format!(" {} days rebuilt", days[0][0])]);
    assert_same_as_local(&sandbox, 2);

    let server = serve_spark(&sandbox);
    for (route, cause) in [
        ("visits/channel-share?province=广东", "--set province,origin_channel"),
        ("visits/total?province=广东&province=北京", "several values of `province`"),
        ("visits/total?from=2020-02-29T09&to=2020-02-29T11", "whole days"),
        ("visits/total?measures=new_visitors", "new, returning"),
        ("retention?cube=visits", "behaviour analysis"),
    ] {
        let reply = server.get(&format!("/api/v1/{route}"));
        assert_eq!((reply.status, &reply.json()["error"]["code"]), (422, &json!("not_precomputed")), "{route}");
        assert_contains(&reply.body, &[cause]);
    }
    let cube = &server.api("meta")["subjects"][0]["cubes"][0];
    assert!(cube["precomputed"].as_array().unwrap().iter().any(|set| set["dimensions"] == json!(["province", "city"])));
    assert_eq!(cube["entities"], json!([]));
    assert!(!cube.to_string().contains("new_visitors") && !cube.to_string().contains("browser_name"));
    assert_contains(&sandbox.ok(&["status", "--db", "spark.duckdb"]), &["built on Spark"]);
    assert_contains(&sandbox.fails(&["ingest", "visits", "late", "--db", "spark.duckdb"]), &["--engine spark"]);
}

#[test]
#[ignore = "needs Spark"]
fn printed_statements_read_a_hive_table_with_epoch_seconds_and_fewer_dimensions() {
    let sandbox = Sandbox::with_visits_small();
    sandbox.ok(&["export", "visit_consult_dwd", "rows.parquet"]);
    let print = |output, more: &[&str]| {
        sandbox.ok(&ingest(&[&["visits", "dwd.chats", "--print-sql", "--output", output], more].concat()))
    };
    let fill = |condition: &str| {
        format!(
            "SET spark.sql.session.timeZone=Asia/Shanghai;
             CREATE DATABASE IF NOT EXISTS dwd; DROP TABLE IF EXISTS dwd.chats;
             CREATE TABLE dwd.chats STORED AS ORC AS
             SELECT unix_timestamp(CAST(create_time AS TIMESTAMP)) AS create_time, sid, session_id, ip, area,
                    seo_source, origin_channel, from_url, msg_count
             FROM parquet.`{}` WHERE {condition};\n",
            sandbox.path("rows.parquet").display()
        )
    };
    let (first, later) = (print("it's first", &[]), print("later", &["--from", "2019-07-01"]));
    spark_sql(&sandbox, &[fill("create_time < '2019-07-01'"), first, fill("true"), later].concat());

    let load = |folder| ["ingest", "visits", folder, "--db", "spark.duckdb"];
    assert_contains(&sandbox.fails(&load("later")), &["an increment", "without --from"]);
    assert_contains(&sandbox.ok(&load("it's first")), &["left out: country, province, city"]);
    sandbox.ok(&load("later"));
    assert_contains(&sandbox.fails(&load("it's first")), &["2019-07-01 had", "--allow-deletes"]);
    assert_eq!(
        table(&sandbox, "spark.duckdb", "FROM visit_dws"),
        table(&sandbox, "tallycube.duckdb", "FROM visit_dws")
    );
    let server = serve_spark(&sandbox);
    assert_eq!(
        server.api("visits/total?from=2019-06-30&to=2019-07-01")["totals"],
        json!({"visitors": 4, "sessions": 6, "ips": 4})
    );
    assert!(server.api("visits/area-heatmap")["data"][0]["area"].is_string());
    assert_contains(
        &server.get("/api/v1/visits/total?province=广东").body,
        &["no column for the dimension `province`"],
    );

    std::fs::remove_dir_all(sandbox.path("later/tallycube_manifest")).unwrap();
    sandbox.write("later/tallycube_manifest/_temporary", "");
    assert_contains(&sandbox.fails(&load("later")), &["ran to its end"]);
}

#[test]
#[ignore = "needs Spark"]
fn sums_are_exact_and_a_failed_job_leaves_the_warehouse() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "lines.csv",
        "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country
1,a,Mug,3,2011-03-26 23:30:00,0.1,7,France
C2,a,Mug,-1,2011-03-27 09:00:00,0.1,7,France
3,b,Pen,1,2011-07-01 00:30:00,0.001,,Côte d'Ivoire
",
    );
    // Spark takes its source's days as loaded whole, and a file does that only for named days.
    sandbox.ok(&["ingest", "retail", "lines.csv", "--schema", RETAIL, "--from", "2011-03-26", "--to", "2011-07-01"]);
    sandbox.ok(&["export", "retail_dwd", "rows.parquet"]);
    let url = format!("file://{}", sandbox.path("shared").display());
    let job =
        ["retail", "rows.parquet", "--schema", RETAIL, "--master", "local[2]", "--output", &url, "--set", "country"];
    sandbox.ok(&ingest(&job));
    let (local, spark) = (sandbox.serve(), serve_spark(&sandbox));
    assert_eq!(spark.api("retail/sales")["totals"], json!({"revenue": 0.201, "customers": 1}));
    for route in ["retail/sales?grain=hour", "retail/countries", "retail/sales?country=France&measures=return_rate"] {
        assert_same_answer(&local, &spark, route);
    }

    let before = std::fs::read(sandbox.path("spark.duckdb")).unwrap();
    let message = sandbox.fails(&ingest(&["visits", "rows.parquet", "--master", "local[2]"]));
    assert_contains(&message, &["Spark failed", "UNRESOLVED_COLUMN", "`create_time`", "spark.duckdb.spark.log"]);
    assert!(before == std::fs::read(sandbox.path("spark.duckdb")).unwrap());
}

#[test]
fn mistakes_are_named_before_spark_starts() {
    let sandbox = Sandbox::with_visits_small();
    let mut without_spark = sandbox.command(&ingest(&["visits", "dwd.chats", "--master", "local"]));
    let output = without_spark.env("SPARK_HOME", "nowhere").output().unwrap();
    assert_contains(&String::from_utf8_lossy(&output.stderr), &["cannot run", "spark-sql", "SPARK_HOME"]);
    assert!(!output.status.success() && !sandbox.path("spark.duckdb").exists());
    for (args, cause) in [
        (&["dwd.chats", "--master", "yarn"][..], "--output"),
        (&["dwd.chats", "--set", "planet"], "`planet` is not one of"),
        (&[VISITS_SMALL], "no Parquet or ORC file"),
        (&["a", "b"], "one source"),
    ] {
        assert_contains(&sandbox.fails(&ingest(&[&["visits"], args].concat())), &[cause]);
    }
    assert_contains(&sandbox.fails(&["ingest", "visits", "dwd.chats", "--engine", "spark"]), &["another --db"]);
}

#[test]
fn replicas_of_one_file_give_equal_tags() {
    let sandbox = Sandbox::with_visits_small();
    let (one, other, route) = (sandbox.serve(), sandbox.serve(), "/api/v1/visits/top-pages?period=2019");
    let (first, second) = (one.get(route), other.get(route));
    assert!(!first.header("etag").is_empty());
    assert_eq!((first.header("etag"), &first.body), (second.header("etag"), &second.body));
    assert_eq!(other.send("GET", route, &[("if-none-match", first.header("etag"))], "").status, 304);
}
