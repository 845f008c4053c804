//! Inputs that tell of the same events in rows that all differ, and those that only look so.

use itertools::Itertools;
use tallycube::ingest::OnOverlap;

use super::inputs::{line, sales, stored, weblog};
use super::site::Site;

/// Rising numbers with steps of many lengths.
fn irregular(count: u32) -> impl Iterator<Item = u32> + Clone {
    (0..count).map(|number| number * 14 + number * number % 13)
}

#[test]
fn a_log_whose_addresses_were_masked_needs_a_choice() {
    let log = |lines: u32, mask: u32| {
        let request = |second| line(&format!("192.0.2.{}", second % 200 / mask), second, &format!("/{}", second % 17));
        irregular(lines).map(request).join("")
    };
    for choice in [OnOverlap::Replace, OnOverlap::Merge] {
        let mut site = weblog();
        site.write("access.log", log(100, 1));
        site.ingest(&["access.log"]);
        site.write("access.log", log(110, 256));
        site.refuses(&["access.log"], &["access.log held before", "at the same times", "--on-overlap replace"]);
        site.request.options.on_overlap = Some(choice);
        assert_eq!(stored(&site, &["access.log"]), 110);
        assert_eq!(site.rows("SELECT DISTINCT ip FROM weblog_dwd"), ["192.0.2.0"]);

        site.request.options.on_overlap = None;
        site.write("access.log", log(120, 256));
        assert_eq!(stored(&site, &["access.log"]), 120);
    }
}

#[test]
fn servers_that_take_turns_have_separate_logs() {
    let site = weblog();
    for server in 1..=3 {
        let request = |second| line(&format!("192.0.2.{server}"), second, &format!("/{}", (second + server) % 17));
        site.write(&format!("logs/web{server}/access.log"), irregular(100).map(request).join(""));
    }
    assert_eq!(stored(&site, &["logs"]), 300);
}

#[test]
fn a_table_that_was_corrected_in_every_row_needs_a_choice() {
    for (choice, rows_and_sum) in
        [(OnOverlap::Replace, "49|98"), (OnOverlap::Merge, "50|99"), (OnOverlap::Add, "99|148")]
    {
        let mut site = Site::sales();
        site.write("in/july.csv", sales(1, irregular(50)));
        site.ingest(&["in"]);
        site.write("in/with tax.csv", sales(1, irregular(50).skip(1)).replace(",1\n", ",2\n"));
        site.refuses(&["in"], &["with tax.csv", "july.csv", "at the same times"]);
        site.request.options.on_overlap = Some(choice);
        site.ingest(&["in"]);
        assert_eq!(site.rows("SELECT count(*), sum(amount)::BIGINT FROM sales_dwd"), [rows_and_sum]);
    }
}

#[test]
fn tables_on_one_schedule_are_separate() {
    let site = Site::sales();
    site.write("in/north.csv", sales(1, (0..50).map(|number| number * 10)));
    site.write("in/south.csv", sales(1, (0..50).map(|number| number * 10)).replace(",1\n", ",2\n"));
    site.write("in/west.csv", sales(1, irregular(50)).replace(",1\n", ",3\n"));
    assert_eq!(stored(&site, &["in"]), 150);
}

/// The figure of each of three customers, on each of these days of July.
fn daily(days: std::ops::RangeInclusive<u32>, amount: u32) -> String {
    let rows = days.cartesian_product(1..=3).map(|(day, customer)| format!("2019-07-{day:02},c{customer},{amount}\n"));
    format!("at,customer,amount\n{}", rows.format(""))
}

#[test]
fn daily_figures_that_come_again_with_other_numbers_need_a_choice() {
    let mut site = Site::sales();
    let rows_and_sum = |site: &Site| site.rows("SELECT count(*), sum(amount)::BIGINT FROM sales_dwd");
    site.write("in/sales.csv", daily(1..=10, 1));
    site.ingest(&["in"]);
    std::fs::remove_file(site.path("in/sales.csv")).unwrap();
    site.write("in/corrected.csv", daily(1..=10, 2));
    site.refuses(&["in"], &["corrected.csv", "but for their numbers", "is gone"]);
    site.request.options.on_overlap = Some(OnOverlap::Replace);
    site.ingest(&["in"]);
    assert_eq!(rows_and_sum(&site), ["30|60"]);

    site.request.options.on_overlap = None;
    site.write("in/later.csv", daily(10..=20, 3));
    site.refuses(&["in"], &["later.csv", "meet on a day", "--on-overlap merge"]);
    site.request.options.on_overlap = Some(OnOverlap::Merge);
    site.ingest(&["in"]);
    assert_eq!(rows_and_sum(&site), ["60|153"]);
}
