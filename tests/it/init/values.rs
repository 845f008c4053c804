//! Values as spreadsheets write them, on their way through `init`.

use super::{init_and_ingest, main_figure};
use crate::support::reports::lines;
use crate::support::workbooks::workbook;
use crate::support::{Sandbox, assert_contains};

fn with_table(file: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(file, std::fs::read(format!("{}/tests/data/tables/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap());
    sandbox
}

#[test]
fn money_is_summed_and_subtotals_are_not() {
    for (table, figure) in [("usd", 3646.5), ("cny", 726.0), ("refund", 1490.0), ("subtotals", 120.0)] {
        let file = format!("{table}.csv");
        let sandbox = with_table(&file);
        let advice = init_and_ingest(&sandbox, &[&file]);
        assert_eq!(main_figure(&sandbox, table).1, figure, "{advice}");
    }
}

#[test]
fn merged_cells_give_each_row_its_region() {
    let sandbox = with_table("merged.xlsx");
    init_and_ingest(&sandbox, &["merged.xlsx"]);
    assert_eq!(lines(&sandbox.query(&["merged", "by-region", "--order", "region"])), ["N|60|0.5", "S|60|0.5"]);
}

#[test]
fn damaged_ids_are_mended_or_refused() {
    for table in ["na", "dotzero"] {
        let file = format!("{table}.csv");
        let sandbox = with_table(&file);
        init_and_ingest(&sandbox, &[&file]);
        assert_eq!(sandbox.query(&[table, "trend"])["totals"]["customer_id_count"], 3, "{table}");
    }
    let sandbox = with_table("sci.csv");
    assert_contains(&sandbox.fails(&["init", "sci.csv"]), &["customer_id", "1.10011E+15", "lost digits"]);

    sandbox.write("orders.csv", "date,order_id,amount\n2024-03-13,1.10011E+15,1\n2024-03-14,1.10011E+15,2\n");
    assert_contains(&init_and_ingest(&sandbox, &["orders.csv"]), &["order_id: its values have lost digits"]);
}

#[test]
fn a_percent_sign_makes_an_average_whatever_the_name() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "date,Sales,Visits\n2024-03-13,10%,4\n2024-03-13,15%,5\n");
    assert_contains(&init_and_ingest(&sandbox, &["t.csv"]), &["measures: total_visits, rows, average_sales\n"]);
    assert_eq!(sandbox.query(&["t", "trend", "--measures", "average_sales"])["totals"]["average_sales"], 0.125);
}

#[test]
fn flags_go_into_the_subject() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", b"day;region;amount\n01/02/2019;K\xf6ln;1,234\n");
    let flags = ["--encoding", "windows-1252", "--date-order", "dmy", "--decimal-mark", "comma"];
    assert_contains(&init_and_ingest(&sandbox, &[&["t.csv"], &flags[..]].concat()), &["ingest t t.csv --schema t\n"]);
    let by_day = ["t", "trend", "--by", "region", "--measures", "total_amount"];
    assert_eq!(lines(&sandbox.query(&by_day)), ["2019-02-01|Köln|1.234"]);
}

#[test]
fn what_the_first_export_settled_holds_for_the_next() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "day;amount\n25/01/2019;5,95\n");
    init_and_ingest(&sandbox, &["t.csv"]);
    sandbox.write("next.csv", "day;amount\n01/02/2019;1,234\n");
    sandbox.ok(&["ingest", "t", "next.csv"]);
    let by_month = ["t", "trend", "--grain", "month", "--measures", "total_amount"];
    assert_eq!(lines(&sandbox.query(&by_month)), ["2019-01|5.95", "2019-02|1.234"]);
}

#[test]
fn a_merged_amount_is_summed_once() {
    let orders = (1..=6).map(|order| format!("|{order},2024-03-13,A,10{order}|,,B,")).collect::<String>();
    let ranges = ['A', 'B', 'D'].map(|at| [2, 4, 6, 8, 10, 12].map(|row| format!("{at}{row}:{at}{}", row + 1)));
    let ranges: Vec<&str> = ranges.iter().flatten().map(String::as_str).collect();
    for name in ["Amount", "Umsatz"] {
        let sandbox = Sandbox::new();
        sandbox.write("t.xlsx", workbook(&[("Sheet", &format!("Order ID,Date,Item,{name}{orders}"))], &ranges));
        let advice = init_and_ingest(&sandbox, &["t.xlsx"]);
        let measure = format!("total_{}", name.to_lowercase());
        assert_eq!(sandbox.query(&["t", "trend", "--measures", &measure])["totals"][&measure], 621.0, "{advice}");
    }
}

#[test]
fn each_remedy_that_it_names_is_a_flag_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "date,item,amount\n2024-03-01,\"Big TV,10\n2024-03-02,Pipe 5\",20\n2024-03-03,Nut,30\n");
    assert_contains(&sandbox.fails(&["init", "t.csv"]), &["line 2", "--quoting"]);
    init_and_ingest(&sandbox, &["t.csv", "--quoting", "none"]);
    assert_eq!(main_figure(&sandbox, "t").1, 60.0);

    let rows = "date,amount|2024-03-01,10|2024-03-02,25";
    sandbox.write("book.xlsx", workbook(&[("March", rows), ("Backup", rows)], &[]));
    assert_contains(&sandbox.fails(&["init", "book.xlsx"]), &["`Backup`", "--sheet"]);
    init_and_ingest(&sandbox, &["book.xlsx", "--sheet", "March"]);
    assert_eq!(main_figure(&sandbox, "book").1, 35.0);
}
