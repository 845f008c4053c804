//! `tallycube init`, and the ingest that it tells its user to run.

mod exports;
mod roles;
mod values;

use crate::support::reports::lines;
use crate::support::{Sandbox, assert_contains};

/// Runs `init`, and then the command that it prints.
pub fn init_and_ingest(sandbox: &Sandbox, args: &[&str]) -> String {
    let advice = sandbox.ok(&[&["init"], args].concat());
    let command = advice.lines().find_map(|line| line.trim().strip_prefix("tallycube ingest ")).unwrap();
    sandbox.ok(&["ingest"].into_iter().chain(command.split(' ')).collect::<Vec<_>>());
    advice
}

/// The name and the total of the measure that leads the subject's trend.
pub fn main_figure(sandbox: &Sandbox, subject: &str) -> (String, f64) {
    let answer = sandbox.query(&[subject, "trend", "--grain", "all"]);
    let (name, total) = answer["totals"].as_object().unwrap().iter().next().unwrap();
    (name.clone(), total.as_f64().unwrap())
}

#[test]
fn a_table_as_a_spreadsheet_saves_it_gives_a_board() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "Sales-2019.csv",
        "\u{feff}Sales of July;;;;;;;\r
Order No;Order date;Customer ID;\"Level\";Qty;Unit price;E-Mail;\"it's \"\"odd\"\"\"\r
1;01.07.2019;007;gold;2;1,50;SECRET@example.com;x\r
1;01.07.2019;007;gold;1;0,10;SECRET@example.com;x\r
2;21.07.2019;7;;3;2,00;SECRET@example.com;y\r
3;;8;gold;1;9,00;SECRET@example.com;y\r
",
    );
    let args = ["Sales-2019.csv"];
    let advice = init_and_ingest(&sandbox, &args);
    assert_contains(
        &advice,
        &["time: order_date", "entity: customer_id", "dimensions: level_2, it_s_odd", "--max-bad-percent 25"],
    );
    let server = sandbox.serve();
    server.check(
        "sales_2019/trend?grain=all&measures=revenue,customer_id_count,order_no_count,average_unit_price",
        &["9.1|2|2|1.2"],
    );
    server.check("sales_2019/by-it-s-odd", &["y|6|0.6593", "x|3.1|0.3407"]);
    assert!(!sandbox.sql("FROM ods_sales_2019.source_rows").concat().concat().contains("SECRET"));
    assert_contains(&sandbox.fails(&[&["init"], &args[..]].concat()), &["exists", "--schema"]);
}

#[test]
fn nested_json_chinese_names_and_other_formats_work_too() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "meta.jsonl",
        r#"{"_id": "a", "ts": 1561953600000, "user": {"id": 5}, "渠道": "微信", "金额": 0.1}
{"_id": "b", "ts": 1561953700000, "user": {"id": 5}, "渠道": "微信", "金额": 0.2}
"#,
    );
    init_and_ingest(&sandbox, &["meta.jsonl"]);
    assert_eq!(lines(&sandbox.query(&["my_meta", "trend", "--grain", "all", "--by", "渠道"])), ["微信|0.3|1"]);

    let db = duckdb::Connection::open_in_memory().unwrap();
    let rows = "SELECT DATE '2019-07-01' AS day, range AS clicks FROM range(4)";
    db.execute_batch(&format!("COPY ({rows}) TO '{}'", sandbox.path("clicks.parquet").display())).unwrap();
    init_and_ingest(&sandbox, &["clicks.parquet"]);
    assert_eq!(lines(&sandbox.query(&["clicks", "trend"])), ["2019-07-01|6|4"]);

    sandbox.write("book.xlsx", include_bytes!("../../data/sales.xlsx"));
    assert_contains(&init_and_ingest(&sandbox, &["book.xlsx"]), &["time: at", "entity: customer"]);
}

#[test]
fn a_file_that_cannot_be_a_subject_is_told_why() {
    let sandbox = Sandbox::new();
    for (content, message) in [
        (&b""[..], "it is empty"),
        (b"a,b\n", "it has no rows"),
        (b"a,b\n1,2\n", "no column holds dates or times"),
        (b"1,2\n3,4\n", "no column holds dates or times"),
        (b"day,n\n45364,1\n45365.5,2\n", "day numbers"),
        (b"day   n\n2019-07-01   1\n2019-07-02   2\n", "set apart by spaces"),
        (b"day;amount\n01/02/2019;1,234\n", "dmy or mdy. Also, amount \"1,234\" may have a decimal comma"),
        (b"Datum;Umsatz\n21.03.2024;1.200\n22.03.2024;950\n", "Umsatz \"1.200\" may have a decimal comma"),
        (b"when,n\n2024-03-01,1\n2024-03-02,2\nsoon,3\n", "In when, \"soon\" is not a time"),
        (b"date/time,n\n\"Mar 1, 2024 1:05:00 AM PST\",1\n", "1:05:00 AM PST\" ends in the short name of a zone"),
        (b"day,a,A\n2019-07-01,1,2\n", "two columns named a"),
        (b"day,\xb5\xd8\xc7\xf8\n2019-07-01,1\n", "--encoding"),
    ] {
        sandbox.write("table.csv", content);
        assert_contains(&sandbox.fails(&["init", "table.csv"]), &["table.csv", message]);
        assert!(!sandbox.path("table").exists());
    }
}
