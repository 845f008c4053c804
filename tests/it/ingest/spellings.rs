//! Numbers, dates and ids as spreadsheets and data frames write them.

use itertools::Itertools;
use tallycube::source::{DateOrder, DecimalMark};

use super::site::Site;
use crate::init::init_and_ingest;
use crate::support::{Sandbox, assert_contains};

pub const AS_LOG: (&str, &str) = (r#""replace""#, r#""append""#);

pub fn table_bytes(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/data/tables/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A sandbox with a copy of a file of `tests/data/tables`.
fn with_table(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(name, table_bytes(name));
    sandbox
}

/// What `select` gives on the rows of such a file, after `init` and the ingest that it names.
pub fn drafted(name: &str, select: &str) -> Vec<String> {
    let sandbox = with_table(name);
    init_and_ingest(&sandbox, &[name, "--name", "shop"]);
    let table = sandbox.sql("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'ods_shop'").concat().concat();
    let rows = sandbox.sql(&format!("FROM ods_shop.{table} SELECT {select}"));
    rows.iter().map(|row| row.join("|")).sorted().collect()
}

/// A table in which `column` has these values, which `|` sets apart.
fn table(column: &str, values: &str) -> String {
    let row = |value| {
        let field = |name, usual| if name == column { value } else { usual };
        format!("{};{};{}\n", field("at", "2019-07-01"), field("customer", "a"), field("amount", "1"))
    };
    format!("at;customer;amount\n{}", values.split('|').map(row).join(""))
}

fn stored(site: &Site, column: &str) -> String {
    let value = match column {
        "at" => "strftime(\"at\", '%Y-%m-%d %H')",
        "amount" => "amount::DOUBLE",
        other => other,
    };
    site.rows(&format!("SELECT string_agg(coalesce({value}::TEXT, 'null'), '|' ORDER BY _line) FROM ods_sales.lines"))
        .concat()
}

#[track_caller]
fn check(column: &str, values: &str, expected: &str) {
    let site = Site::sales();
    site.write("a.csv", table(column, values));
    site.ingest(&["a.csv"]);
    assert_eq!(stored(&site, column), expected);
}

#[track_caller]
fn check_refused(column: &str, values: &str, words: &[&str]) {
    let site = Site::sales();
    site.write("a.csv", table(column, values));
    site.refuses(&["a.csv"], words);
}

#[test]
fn money_and_percentages_are_numbers() {
    check("amount", "$1,200.50| $-   |$(5.00)|($5.00)|-$5|500-|US$ 3", "1200.5|0.0|-5.0|-5.0|-5.0|-500.0|3.0");
    check("amount", "￥5.50|12元|1,23,456.5|1.2万|¥3万|-0.5亿元", "5.5|12.0|123456.5|12000.0|30000.0|-50000000.0");
    check("amount", "12.5%|(3%)|0|N/A", "0.125|-0.03|0.0|null");
    check("amount", "-3,5 %", "-0.035");
    check("amount", "7 USD|$8", "7.0|8.0");
    check("amount", "1.200,50 €|1.200 €", "1200.5|1200.0");
    check("amount", "1|NA|n/a|#N/A|NaN|None|-|无|#DIV/0!", "1.0|null|null|null|null|null|null|null|null");
    assert_eq!(drafted("usd.csv", "sum(sales)"), ["3646.500000"]);
    assert_eq!(drafted("cny.csv", "sum(金额)::DOUBLE"), ["726.0"]);
    assert_eq!(drafted("refund.csv", "sum(amount)::DOUBLE"), ["1490.0"]);
}

#[test]
fn damaged_ids_are_mended_or_bad() {
    assert_eq!(drafted("na.csv", "count(DISTINCT customer_id)"), ["3"]);
    assert_eq!(drafted("dotzero.csv", "count(DISTINCT customer_id)"), ["3"]);
    assert_contains(&with_table("sci.csv").fails(&["init", "sci.csv"]), &["1.10011E+15", "lost digits"]);
    check_refused("customer", "1.10011E+15|1.1E+15", &["2 of the 2 rows", "lost digits"]);

    check("customer", "NA|007|17850.0|1.23456E+05|nan", "null|007|17850|123456|null");
    check_refused("customer", "1|12345678901234568.0", &["line 3", "lost digits"]);
    check_refused("customer", "11010519491231002X|1.10105E+17", &["line 3", "lost digits"]);
    for text in ["1.1|1.10|1.0|1", "NA|US", "NA|NA", "1.0|2.0", "100|100.0|1.1", "12E345|100"] {
        check("customer", text, text);
    }
    check("customer", "100|NA|100.0|A7", "100|null|100|A7");
    let mut site = Site::sales();
    site.define_sales(&[(r#""text""#, r#""integer""#)]);
    site.write("a.csv", table("customer", "1.10011E+15"));
    site.refuses(&["a.csv"], &["lost digits"]);
}

#[test]
fn a_column_settles_its_own_order_and_mark() {
    check("at", "01/02/2026|25/02/2026", "2026-02-01 00|2026-02-25 00");
    check("at", "04/05/19|04/19/19", "2019-04-05 00|2019-04-19 00");
    check("at", "01/02/19|25/12/99", "2019-02-01 00|1999-12-25 00");
    check("at", "22-Aug-23|2023-08|2023年9月|Oct 2023", "2023-08-22 00|2023-08-01 00|2023-09-01 00|2023-10-01 00");
    check("at", "2023-08-12 10|2023-08-12T09", "2023-08-12 10|2023-08-12 09");
    check("amount", "1.234|1,234|5,95", "1234.0|1.234|5.95");
    check("amount", "1.234|1,234|5.95", "1.234|1234.0|5.95");
    check("amount", "1.234|1.234.567", "1234.0|1234567.0");
    check_refused("at", "23/08/22|23/08/21", &["line 2", "ymd"]);
    check_refused("at", "01/02/2019|25/02/2019|02/25/2019", &["line 2", "--date-order"]);
    check_refused("at", "45364.375", &["day number"]);
    check_refused("amount", "5.95|5,95", &["line 3", "--decimal-mark"]);
}

#[test]
fn the_last_line_settles_rows_that_were_already_stored() {
    let site = Site::sales();
    site.write("a.csv", table("amount", &format!("x|{}0,5", "1.000|".repeat(20_000))));
    site.ingest(&["a.csv"]);
    assert_eq!(site.rows("SELECT count(*), sum(amount) FROM ods_sales.lines"), ["20002|20000000.500000"]);
    assert_eq!(site.rows("SELECT line FROM _tallycube.rejects"), ["2"]);
}

#[test]
fn one_message_names_every_flag_and_the_subject_can_state_them() {
    let mut site = Site::sales();
    let text = "at;customer;amount\n01/02/2019;王;1,234\n";
    site.write("a.csv", text);
    site.refuses(&["a.csv"], &["--date-order", "--decimal-mark"]);
    site.write("a.csv", encoding_rs::GBK.encode(text).0);
    site.define_sales(&[(
        "changed_file",
        "encoding = 'gbk'\ndate_order = 'dmy'\ndecimal_mark = 'comma'\nchanged_file",
    )]);
    site.ingest(&["a.csv"]);
    assert_eq!(site.rows("SELECT \"at\", customer, amount FROM sales_dwd"), ["2019-02-01 00:00:00|王|1.234000"]);
    site.request.options.date_order = Some(DateOrder::Mdy);
    site.request.options.decimal_mark = Some(DecimalMark::Point);
    site.request.options.allow_deletes = true;
    site.ingest(&["a.csv"]);
    assert_eq!(site.rows("SELECT \"at\", amount FROM sales_dwd"), ["2019-01-02 00:00:00|1234.000000"]);
}

#[test]
fn what_a_log_has_settled_holds_as_it_grows() {
    let grown = |column, first, then: &str| {
        let mut site = Site::sales();
        site.define_sales(&[AS_LOG]);
        site.write("a.csv", table(column, first));
        site.ingest(&["a.csv"]);
        site.write("a.csv", table(column, &format!("{first}|{then}")));
        site.run(&["a.csv"]).map(|_| stored(&site, column)).unwrap_or_else(|error| format!("{error:#}"))
    };
    assert_eq!(grown("at", "25/01/2019", "01/02/2019"), "2019-01-25 00|2019-02-01 00");
    assert_eq!(grown("amount", "5,95", "1.234"), "5.95|1234.0");
    assert_eq!(grown("customer", "100|NA", "US"), "100|NA|US");

    let mut site = Site::sales();
    site.define_sales(&[AS_LOG]);
    site.write("a.tsv", table("amount", "1.234").replace(';', "\t"));
    site.ingest(&["a.tsv"]);
    site.write("a.tsv", table("amount", "1.234|5,95").replace(';', "\t"));
    site.refuses(&["a.tsv"], &["line 3", "--decimal-mark"]);
}

#[test]
fn a_word_for_missing_is_no_customer() {
    check("customer", "C1|N/A|#N/A|-|None|无|cus_2", "C1|null|null|null|null|null|cus_2");
    check("customer", "Ann|n/a|#REF!|NaN|<NA>|Nan|NA|None", "Ann|null|null|null|null|Nan|NA|None");
}

#[test]
fn three_decimals_need_a_mark_only_where_the_file_hints_at_a_comma() {
    let read = |rows: &str| {
        let mut site = Site::sales();
        site.define_sales(&[("[cubes.sales]", "fee = { type = \"decimal\" }\n[cubes.sales]")]);
        let separator = rows.chars().find(|letter| ";,\t".contains(*letter)).unwrap().to_string();
        let rows = rows.replace('|', "\n").replace('@', "2024-03-21");
        site.write("a.csv", format!("{}\n{rows}\n", ["at", "customer", "amount", "fee"].join(&separator)));
        site.run(&["a.csv"]).map(|_| stored(&site, "amount")).unwrap_or_else(|error| format!("{error:#}"))
    };
    for (rows, expected) in [
        ("@,a,1.200,1|@,a,12.375,1|@,a,0,1", "1.2|12.375|0.0"),
        ("@\ta\t1.125\t1|@\ta\t950\t1", "1.125|950.0"),
        ("21.03.2024;a;1.200;1|22.03.2024;a;0.950;1", "1.2|0.95"),
        ("21.03.2024;a;1.200;1|22.03.2024;a;950;5.95", "1.2|950.0"),
        ("21.03.2024;a;1.200;1|22.03.2024;a;950;5,95", "1200.0|950.0"),
        ("@,a,1.200,1|@,a,3.000,\"5,95\"", "1200.0|3000.0"),
        ("@,a,\"1,200\",5.95", "1200.0"),
    ] {
        assert_eq!(read(rows), expected, "{rows}");
    }
    for rows in ["@;a;1.200;1|@;a;12.375;1", "21.03.2024\ta\t1.200\t1", "@,a,1.200,1|@,a,950,1"] {
        assert_contains(&read(rows), &["line 2: amount `1.200`", "--decimal-mark"]);
    }
}

#[test]
fn percentages_are_not_mixed_with_bare_numbers() {
    check_refused("amount", "10%|10", &["line 3", "amount", "percent sign"]);
    check_refused("amount", "0.1|0|20%", &["line 4", "amount", "percent sign"]);
}

#[test]
fn two_currencies_are_not_added_up() {
    let site = Site::sales();
    site.write("sales.csv", table("amount", "$100.00|USD 5|€100.00"));
    site.refuses(&["sales.csv"], &["line 4", "amount", "both $ and €"]);
}

#[test]
fn a_row_called_sum_is_a_total() {
    let site = Site::sales();
    for label in ["Sum", "总和"] {
        site.write(
            "sales.csv",
            format!("at,customer,amount\n2024-03-01,a,10\n2024-03-02,b,25\n2024-03-02,{label},35\n"),
        );
        site.ingest(&["sales.csv"]);
        assert_eq!(site.rows("SELECT sum(amount)::BIGINT FROM sales_dwd"), ["35"]);
    }
}
