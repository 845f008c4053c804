//! Tables that were laid out for people: totals and merged cells.

use super::site::Site;
use super::spellings::{drafted, table_bytes};
use crate::support::assert_contains;
use crate::support::workbooks::workbook;

const SUM: &str = "SELECT count(*), sum(amount)::BIGINT FROM ods_sales.lines";

/// `|` ends a row, and `@` stands for a day.
fn write(site: &Site, rows: &str) {
    site.write("a.csv", format!("at,customer,amount\n{}\n", rows.replace('|', "\n").replace('@', "2019-07-01")));
}

#[test]
fn rows_that_add_up_others_are_passed_over() {
    assert_eq!(drafted("subtotals.csv", "sum(amount)::BIGINT"), ["120"]);
    for rows in [
        "@,a,10|@,b,20|@,小计,30|@,c,40|@,小计,40|合 计：,,70",
        "@,a,10|@,a,20|@,a Total,30|@,c,40|@,c Total,40|,Grand Total,70",
        "@,a,10|@,a,20|,华东 汇总,30|@,c,40|,华南 汇总,40",
        "@,a,10|@,a,20|@,Total for a,30|@,c,40|@,Total for c,40",
        "@,TOTAL,70|@,a,10|@,b,20|@,c,40",
        "@,a,10|@,b,20|@,c,40|Total,,75",
        "@,a,10|@,b,20|@,c,40|Total,,",
        "@,a,10|@,b,20|@,c,40|@,全部,70",
        "@,All Regions,70|@,a,10|@,b,20|@,c,40",
        "@,a,10|@,b,20|@,c,40|@,Total (USD),70",
        "@,a,10|@,b,20|@,小计,30|2019-07-02,c,40|@,小计,40|@,合计金额,70",
        "@,全国,30|2019-07-02,全国,40|@,a,10|2019-07-02,a,40|@,b,20",
        "@,合计,30|2019-07-02,合计,40|@,a,10|2019-07-02,a,40|@,b,20",
        "@,a,$10.00|@,b,$20.00|@,Colgate Total,$40.00|Total,,$70.00",
    ] {
        let site = Site::sales();
        write(&site, rows);
        assert_contains(&site.ingest(&["a.csv"]).to_string(), &["Passed over the totals"]);
        assert_eq!(site.rows(SUM), ["3|70"], "{rows}");
    }
}

#[test]
fn a_name_is_no_total() {
    let site = Site::sales();
    write(&site, "@,a,10|@,Colgate Total,25|@,Capital,35");
    site.ingest(&["a.csv"]);
    assert_eq!(site.rows(SUM), ["3|70"]);
}

#[test]
fn a_row_that_holds_as_much_as_all_others_needs_a_choice_whatever_its_label() {
    for rows in [
        "@,a,11|@,b,19|@,c,40|@,Group,70",
        "@,,70|@,a,11|@,b,19|@,c,40",
        "@,a,11|@,b,19|@,集团,30|2019-07-02,a,15|2019-07-02,b,25|2019-07-02,集团,40",
        "@,a,11|@,b,19|@,c,40|@,全部,70.1",
        "@,全国,70|@,,30|@,a,11|@,b,19|@,,40|@,c,15|@,d,25",
    ] {
        let mut site = Site::sales();
        write(&site, rows);
        site.refuses(&["a.csv"], &["looks like a total", "total_rows"]);
        site.define_sales(&[("changed_file", "total_rows = 'skip'\nchanged_file")]);
        site.ingest(&["a.csv"]);
        assert_eq!(site.rows("SELECT sum(amount)::BIGINT FROM sales_dwd"), ["70"], "{rows}");
    }
}

#[test]
fn sums_that_meet_by_chance_are_data() {
    for (rows, expected) in [
        ("@,a,10|@,b,20|@,c,30|@,d,60", "4|120"),
        ("@,a,11|2019-07-02,b,70|2019-07-02,c,19|2019-07-03,d,40", "4|140"),
        ("@,All Bran,25|@,a,11|@,b,19", "3|55"),
        ("@,Bank,11|@,Rent,11|@,Bank,19|@,Fuel,19|@,Bank,40|@,Tax,40", "6|140"),
    ] {
        let site = Site::sales();
        write(&site, rows);
        site.ingest(&["a.csv"]);
        assert_eq!(site.rows(SUM), [expected], "{rows}");
    }
}

#[test]
fn the_total_of_one_region_repeats_it_each_day() {
    let site = Site::sales();
    write(&site, "@,a,30|@,All,30|2019-07-02,a,40|2019-07-02,All,40");
    site.ingest(&["a.csv"]);
    assert_eq!(site.rows(SUM), ["2|70"]);
}

#[test]
fn a_total_is_found_among_many_labels() {
    let site = Site::sales();
    write(&site, &((0..3000).map(|customer| format!("@,c{customer},2|")).collect::<String>() + "@,全部,6000"));
    site.ingest(&["a.csv"]);
    assert_eq!(site.rows(SUM), ["3000|6000"]);
}

#[test]
fn a_sheet_that_copies_another_needs_a_choice() {
    let (first, copy) = ("at,customer,amount|2019-07-01,a,10|2019-07-02,b,25", "amount,at,customer|10,2019-07-01,a");
    let other = "at,customer,amount|2019-07-03,a,10";
    let mut site = Site::sales();
    site.write("a.xlsx", workbook(&[("July", first), ("More", other), ("Copy", copy)], &[]));
    site.refuses(&["a.xlsx"], &["`Copy`", "`July`", "sheets = "]);
    site.request.options.allow_deletes = true;
    for (sheets, expected) in [("['July', 'More']", "3|45"), ("['July', 'More', 'Copy']", "4|55")] {
        site.define_sales(&[("changed_file", &format!("sheets = {sheets}\nchanged_file"))]);
        site.ingest(&["a.xlsx"]);
        assert_eq!(site.rows(SUM), [expected]);
    }
    site.define_sales(&[("changed_file", "sheets = ['June']\nchanged_file")]);
    site.refuses(&["a.xlsx"], &["no sheet `June`", "July, More, Copy"]);
}

#[test]
fn a_merged_number_goes_by_its_name_and_then_by_its_type() {
    let read = |name: &str, kind: &str| {
        let mut site = Site::sales();
        site.define_sales(&[("amount = { type = \"decimal\"", &format!("\"{name}\" = {{ type = \"{kind}\""))]);
        let rows = format!("at,customer,{name}|2019-07-01,a,2019|2019-07-01,b,");
        site.write("a.xlsx", workbook(&[("Sheet", &rows)], &["C2:C3"]));
        let count = format!("SELECT count(\"{name}\") FROM sales_dwd");
        site.run(&["a.xlsx"]).map(|_| site.rows(&count).concat()).unwrap_or_else(|error| format!("{error:#}"))
    };
    for (name, kind, rows) in [
        ("year", "integer", "2"),
        ("门店编号", "integer", "2"),
        ("unit_price", "decimal", "2"),
        ("qty", "integer", "1"),
        ("umsatz", "decimal", "1"),
    ] {
        assert_eq!(read(name, kind), rows, "{name}");
    }
    assert_contains(&read("jahr", "integer"), &["line 2: jahr is merged", "as text", "as decimal"]);
}

#[test]
fn a_total_that_does_not_add_up_needs_a_choice() {
    let mut site = Site::sales();
    write(&site, "@,Shell,10|@,Total,25|@,BP,35");
    site.refuses(&["a.csv"], &["line 3", "total_rows"]);
    site.write("b.csv", "at,customer,amount\n2019-07-01,a,1\n2019-07-01,Colgate Total,1\n");
    site.refuses(&["b.csv"], &["line 3", "total_rows"]);
    for (choice, expected) in [("skip", "2|45"), ("keep", "3|70")] {
        site.define_sales(&[("changed_file", &format!("total_rows = '{choice}'\nchanged_file"))]);
        site.ingest(&["a.csv"]);
        assert_eq!(site.rows(SUM), [expected]);
    }
}

#[test]
fn a_merged_label_holds_for_each_of_its_rows() {
    assert_eq!(drafted("merged.xlsx", "region, sum(amount)::BIGINT GROUP BY ALL"), ["N|60", "S|60"]);
}

/// From openpyxl and xlwt: a title, a header over two rows, an order whose time, customer and amount are merged over
/// two rows, a row without a customer, and a total.
#[test]
fn a_merged_amount_counts_once_in_either_kind_of_workbook() {
    for name in ["orders.xlsx", "orders.xls"] {
        let site = Site::sales();
        site.write(&format!("in/{name}"), table_bytes(name));
        site.ingest(&["in"]);
        let expected = [
            "4|2019-07-01 09:05:00|王|12.500000",
            "5|2019-07-01 09:05:00|王|NULL",
            "6|2019-07-02 00:00:00|NULL|7.000000",
        ];
        assert_eq!(site.rows("SELECT _line, \"at\", customer, amount FROM ods_sales.lines"), expected, "{name}");
    }
    let site = Site::sales();
    site.write("cut.xls", &table_bytes("orders.xls")[..1000]);
    site.refuses(&["cut.xls"], &["damaged workbook"]);
}
