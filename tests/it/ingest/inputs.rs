//! What a file, a partition or a log replaces.

use std::fs;
use std::ops::Range;

use itertools::Itertools;
use tallycube::ingest::OnOverlap;
use tallycube::model::Definition;
use tallycube::source::DateOrder;

use super::site::{JULY, Site, chats, chats_on, gzip};
use crate::support::assert_contains;

/// A sale for each number, a minute apart, on this day of July.
pub fn sales(day: u32, numbers: impl IntoIterator<Item = u32>) -> String {
    let row = |number: u32| format!("2019-07-{day:02} {:02}:{:02},c{number},1\n", number / 60, number % 60);
    format!("at,customer,amount\n{}", numbers.into_iter().map(row).join(""))
}

#[track_caller]
pub fn stored(site: &Site, sources: &[&str]) -> u64 {
    let stored = site.ingest(sources).sources[0].stored;
    let table = if site.request.subject == "sales" { "sales_dwd" } else { "weblog_dwd" };
    assert_eq!(site.rows(&format!("SELECT count(*) FROM {table}")), [stored.to_string()]);
    stored
}

fn rename(site: &Site, from: &str, to: &str) {
    fs::rename(site.path(from), site.path(to)).unwrap();
}

#[test]
fn a_partition_is_replaced_with_all_its_parts() {
    let mut site = Site::sales();
    let part = |name: &str| format!("ev/dt=2019-07-01/part-0000{name}.csv");
    site.write(&part("0-aaaa"), sales(1, 0..20));
    site.write("ev/dt=2019-07-02/part-00000-aaaa.csv", sales(2, 0..5));
    site.ingest(&["ev"]);
    fs::remove_file(site.path(part("0-aaaa"))).unwrap();
    site.write(&part("0-bbbb"), sales(1, (0..20).rev()));
    assert_contains(
        &site.ingest(&["ev"]).to_string(),
        &["20 rows loaded from 1 input, 20 stored rows replaced; 25 in all"],
    );

    // Parts that are alike are not copies of each other.
    fs::remove_file(site.path(part("0-bbbb"))).unwrap();
    site.write(&part("0-cccc"), sales(1, 100..110));
    site.write(&part("1-cccc"), sales(1, 100..110));
    assert_eq!(stored(site.on_days("2019-07-01", "2019-07-01"), &["ev"]), 25);
    site.request.days = None;
    assert_eq!(stored(&site, &["ev"]), 25);

    site.write(&part("2-cccc"), sales(1, 0..2));
    assert_eq!((stored(&site, &["ev"]), site.ingest(&["ev"]).unchanged_files), (27, 4));
    fs::remove_file(site.path(part("2-cccc"))).unwrap();
    assert_eq!(stored(&site, &["ev"]), 25);
    rename(&site, "ev", "moved");
    assert_eq!(site.ingest(&["moved"]).sources[0].inputs, 0);
    fs::remove_dir_all(site.path("moved/dt=2019-07-01")).unwrap();
    assert_eq!(stored(&site, &["moved"]), 25, "a partition that was dropped is history");
}

#[test]
fn equal_names_and_first_rows_prove_nothing() {
    let site = Site::sales();
    site.write("store1/sales.csv", sales(1, [0].into_iter().chain(1..10)));
    site.write("store2/sales.csv", sales(1, [0].into_iter().chain(10..30)));
    site.ingest(&["store1"]);
    assert_eq!(stored(&site, &["store2"]), 31);
}

#[test]
fn rows_that_now_stand_under_another_name_stay() {
    let site = Site::sales();
    site.write("in/sales.csv", sales(1, 0..30));
    site.ingest(&["in"]);
    rename(&site, "in/sales.csv", "in/sales_old.csv");
    site.write("in/sales.csv", sales(1, 30..60));
    assert_eq!(stored(&site, &["in"]), 60);

    // The copy is on record, so it need not be named when its original is overwritten.
    site.write("copy.csv", sales(1, 30..60));
    assert_eq!(stored(&site, &["copy.csv"]), 60);
    site.write("in/sales.csv", sales(1, 60..90));
    assert_eq!(stored(&site, &["in"]), 90);
}

#[test]
fn files_that_share_a_large_part_need_a_choice() {
    let flags =
        ["sales (1).csv", "29 rows in common", "--on-overlap replace", "--on-overlap merge", "--on-overlap add"];
    for (choice, rows, after_edit) in
        [(OnOverlap::Replace, 29, 31), (OnOverlap::Merge, 30, 32), (OnOverlap::Add, 59, 61)]
    {
        let mut site = Site::sales();
        site.write("sales.csv", sales(1, 0..30));
        site.ingest(&["sales.csv"]);
        site.write("sales (1).csv", sales(1, (0..30).filter(|number| *number != 3)));
        site.refuses(&["sales (1).csv"], &flags);
        site.request.options.on_overlap = Some(choice);
        assert_eq!(stored(&site, &["sales (1).csv"]), rows);

        site.request.options.on_overlap = None;
        site.write("sales (1).csv", sales(1, (0..32).filter(|number| *number != 3)));
        assert_eq!(stored(&site, &["sales.csv", "sales (1).csv"]), after_edit, "the choice holds");
    }
}

#[test]
fn exports_that_overlap_in_time_or_were_saved_again_are_noticed() {
    let site = Site::sales();
    site.write("morning.csv", sales(1, 0..780));
    site.write("evening.csv", sales(1, 740..1440));
    site.refuses(&["morning.csv", "evening.csv"], &["40 rows in common"]);
    site.ingest(&["morning.csv"]);
    site.write("saved.csv", sales(1, 0..790).replace("2019-07-01", "2019/7/1").replace(",1\n", ",1.00\n"));
    site.refuses(&["saved.csv"], &["780 rows in common", "morning.csv"]);
}

#[test]
fn a_column_that_is_not_declared_tells_rows_apart() {
    let site = Site::sales();
    for (store, receipts) in [("small", 0..5), ("large", 100..150)] {
        let rows = receipts.map(|receipt| format!("{receipt},2019-07-01,guest,{}\n", receipt % 2)).join("");
        site.write(&format!("in/{store}.csv"), format!("receipt,at,customer,amount\n{rows}"));
    }
    assert_eq!(stored(&site, &["in/small.csv", "in/large.csv"]), 55);
}

#[test]
fn one_inputs_new_rows_do_not_hide_anothers_loss() {
    let mut site = Site::sales();
    site.write("in/a.csv", sales(1, 0..20));
    site.write("in/b.csv", sales(1, 100..120));
    site.ingest(&["in"]);
    site.write("in/a.csv", sales(1, 0..10));
    site.write("in/b.csv", sales(1, 100..150));
    site.refuses(&["in"], &["10 of the 20 rows", "2019-07-01", "a.csv", "--allow-deletes", "--keep-missing"]);
    site.request.options.keep_missing = true;
    assert_contains(&site.ingest(&["in"]).to_string(), &["10 rows kept", "70 in all"]);

    // What was kept is history, and is still known when it comes back.
    site.request.options.keep_missing = false;
    site.write("in/a.csv", sales(1, 0..15));
    assert_eq!(stored(&site, &["in"]), 70);
}

#[test]
fn a_file_with_keys_loses_rows_but_not_its_history() {
    let site = Site::visits();
    let write = |ids: Range<u32>, without: u32| {
        let ids = ids.filter(|id| *id != without);
        site.write(JULY, chats(ids.map(|id| format!("{id},2019-07-01 09:{id:02},v{id}"))));
        let source = site.ingest(&[JULY]).sources.remove(0);
        (source.stored, source.replaced, source.kept, source.deleted)
    };
    assert_eq!(write(0..30, 99), (30, 0, 0, 0));
    assert_eq!(write(0..30, 15), (29, 29, 0, 1));
    assert_eq!(write(5..35, 15), (34, 24, 5, 0), "an export of the last half hour");
    assert_eq!(write(40..50, 99), (44, 0, 29, 0), "an export of the next rows");
}

#[test]
fn a_row_that_one_file_loses_comes_back_from_another() {
    let site = Site::visits();
    let other = format!("other/{JULY}");
    site.write(&other, chats(["7,2019-07-01 09:00,older"]));
    site.write(JULY, chats(chats_on(1, 1..=20)));
    site.ingest(&[&other, JULY]);
    site.write(JULY, chats([chats_on(1, 1..=6), chats_on(1, 8..=20)].concat()));
    site.ingest(&[JULY]);
    assert_eq!(site.rows("SELECT sid FROM visit_consult_dwd WHERE id = 7"), ["older"]);
}

#[test]
fn the_row_that_was_updated_last_wins_in_any_order() {
    let mut site = Site::visits();
    site.request.subject = "mall".to_owned();
    let write = |name: &str, rows: &[(u32, &str, &str)]| {
        let row = |(id, status, updated): &(u32, &str, &str)| format!("{id},1,2020-06-01 09:00,5,{status},{updated}\n");
        let header = "id,user_id,create_time,total_amount,order_status,operate_time";
        site.write(&format!("in/order_info_{name}.csv"), format!("{header}\n{}", rows.iter().map(row).join("")));
    };
    let statuses = || {
        site.ingest(&["in"]);
        site.rows("SELECT id, order_status FROM mall_order_dwd")
    };
    write("2020-6-9", &[(1, "unpaid", ""), (2, "unpaid", "2020-06-09"), (3, "first", "2020-06-09")]);
    write("2020-6-10", &[(1, "paid", "2020-06-10"), (2, "paid", "2020-06-10"), (3, "second", "2020-06-09")]);
    assert_eq!(statuses(), ["1|paid", "2|paid", "3|first"], "6-9 sorts last, and so wins the tie");
    write("2020-6-9", &[(1, "unpaid", ""), (2, "unpaid", "2020-06-09"), (3, "first", "2020-06-09"), (4, "late", "")]);
    assert_eq!(statuses(), ["1|paid", "2|paid", "3|first", "4|late"]);
    write("2020-6-10", &[(1, "paid", "2020-06-10"), (2, "undone", ""), (3, "second", "2020-06-09")]);
    assert_eq!(statuses(), ["1|paid", "2|unpaid", "3|second", "4|late"]);
}

pub fn weblog() -> Site {
    let mut site = Site::visits();
    (site.request.subject, site.request.timezone) = ("weblog".to_owned(), Some(chrono_tz::UTC));
    site
}

pub fn line(client: &str, second: u32, path: &str) -> String {
    let time = format!("04/Mar/2024:10:{:02}:{:02} +0000", second / 60, second % 60);
    format!("{client} - - [{time}] \"GET {path} HTTP/1.1\" 200 10 \"-\" \"Firefox\"\n")
}

pub fn requests(seconds: Range<u32>) -> String {
    seconds.map(|second| line(&format!("192.0.2.{}", second % 9), second, "/")).join("")
}

pub fn app_log(numbers: Range<u32>) -> String {
    let line =
        |number| format!("{{\"mid\": \"m{}\", \"en\": \"start\", \"t\": {}}}\n", number % 7, 1592099100 + number);
    numbers.map(line).join("")
}

fn health_checks(seconds: Range<u32>) -> String {
    seconds.map(|second| line("10.0.0.2", second, "/health")).join("")
}

#[test]
fn a_line_counts_once_in_logs_that_are_joined_cut_or_sorted() {
    let site = weblog();
    site.write("a.log", requests(0..100));
    site.write("b.log", requests(100..200));
    site.ingest(&["a.log", "b.log"]);
    site.write("joined.log", requests(0..200));
    assert_eq!(stored(&site, &["joined.log"]), 200);
    site.write("sorted.log.gz", gzip(requests(0..200).lines().sorted().join("\n") + "\n"));
    assert_eq!(stored(&site, &["sorted.log.gz"]), 200);
    site.write("b.log", requests(180..210));
    assert_eq!(stored(&site, &["b.log"]), 210, "cut to its tail, and written on");
    site.write("edited.log", requests(0..40) + &line("192.0.2.99", 40, "/") + &requests(41..100));
    site.refuses(&["edited.log"], &["99 rows in common", "--on-overlap"]);
}

#[test]
fn logs_that_diverge_are_separate_whatever_health_checks_they_share() {
    for checks in [1, 200] {
        let (at_once, by_turns) = (weblog(), weblog());
        let log = |visitor| health_checks(0..checks) + &line(visitor, 300, "/") + &health_checks(301..302);
        for site in [&at_once, &by_turns] {
            site.write("logs/web1/access.log", health_checks(0..checks));
            site.write("logs/web2/access.log", health_checks(0..checks));
        }
        by_turns.ingest(&["logs"]);
        for (server, visitor) in [("web2", "203.0.113.2"), ("web1", "203.0.113.1")] {
            for site in [&at_once, &by_turns] {
                site.write(&format!("logs/{server}/access.log"), log(visitor));
            }
            by_turns.ingest(&["logs"]);
        }
        let expected = 2 * u64::from(checks + 2);
        assert_eq!([stored(&at_once, &["logs"]), stored(&by_turns, &["logs"])], [expected; 2]);
    }
}

#[test]
fn lines_that_differ_only_after_their_request_are_different_lines() {
    let site = weblog();
    site.write("logs/https.log", requests(0..100));
    site.write("logs/http.log", (0..100).step_by(3).map(|at| requests(at..at + 1).replace(" 200 ", " 301 ")).join(""));
    assert_eq!(stored(&site, &["logs"]), 134);
}

#[test]
fn a_log_is_read_on_from_its_last_position() {
    let site = weblog();
    site.write("logs/access.log", requests(0..300));
    site.ingest(&["logs"]);
    rename(&site, "logs/access.log", "logs/access.log.1");
    site.write("logs/access.log.1", requests(0..302) + "not a request\n");
    let source = site.ingest(&["logs"]).sources.remove(0);
    assert_eq!((source.read, source.repeated, source.replaced, source.stored), (2, 0, 0, 302));
    assert_eq!(site.rows("SELECT line FROM _tallycube.rejects"), ["303"]);
}

#[test]
fn a_line_is_known_whatever_columns_are_declared() {
    let mut site = Site::visits();
    site.request.subject = "mall".to_owned();
    site.write("app.log", app_log(0..100));
    site.ingest(&["app.log"]);
    for (name, text) in Definition::built_in("mall").unwrap().files {
        let columns = "[sources.app_log.columns]";
        site.write(
            &format!("schema/{name}"),
            text.replace(columns, &format!("{columns}\nen = {{ type = \"text\", optional = true }}")),
        );
    }
    site.request.schema = Some(site.path("schema"));
    site.ingest(&["app.log"]);
    assert_eq!(site.rows("SELECT en, count(*) FROM ods_mall.app_log GROUP BY en"), ["start|100"]);
}

#[test]
fn an_old_file_that_is_read_in_another_way_stays_old() {
    let mut site = Site::visits();
    let newer = format!("newer/{JULY}");
    site.write(JULY, chats(["1,2019-07-01 09:00,old", "2,2019-07-01 10:00,only"]));
    site.write(&newer, chats(["1,2019-07-01 09:00,new"]));
    site.ingest(&[JULY, &newer]);
    site.request.options.date_order = Some(DateOrder::Dmy);
    assert_eq!(site.ingest(&[JULY]).sources[0].inputs, 1);
    assert_eq!(site.chats(), ["1,2019-07-01 09:00,new", "2,2019-07-01 10:00,only"]);
}

#[test]
fn other_options_read_the_files_that_are_still_there_again() {
    let mut site = Site::sales();
    for (name, rows) in [("gone", "03/04/2019,a,1\n03/04/2019,b,1"), ("here", "05/06/2019,c,1")] {
        site.write(&format!("in/{name}.csv"), format!("at,customer,amount\n{rows}\n"));
    }
    site.request.options.date_order = Some(DateOrder::Dmy);
    site.ingest(&["in"]);
    fs::remove_file(site.path("in/gone.csv")).unwrap();
    site.request.options.date_order = Some(DateOrder::Mdy);
    assert_contains(&site.ingest(&["in"]).to_string(), &["2 rows of lines could not be read again", "gone.csv"]);
    assert_eq!(site.rows(r#"SELECT "at"::DATE, count(*) FROM sales_dwd GROUP BY 1"#), ["2019-04-03|2", "2019-05-06|1"]);
}

#[test]
fn a_new_parser_reads_files_again_that_the_run_does_not_name() {
    let site = Site::sales();
    site.write("old.csv", sales(1, 0..5));
    site.ingest(&["old.csv"]);
    let db = duckdb::Connection::open(site.db()).unwrap();
    let misread = "UPDATE _tallycube.loads SET reading = json_merge_patch(reading, json_object('parser', 1));
                   UPDATE ods_sales.lines SET amount = 1000";
    db.execute_batch(misread).unwrap();
    drop(db);
    site.write("new.csv", sales(2, 0..1));
    site.ingest(&["new.csv"]);
    assert_eq!(site.rows("SELECT count(*), sum(amount)::BIGINT FROM ods_sales.lines"), ["6|6"]);
}

#[test]
fn a_partition_of_a_log_is_rewritten_like_any_other() {
    let mut site = Site::visits();
    site.request.subject = "mall".to_owned();
    site.write("ods_log/dt=2020-06-14/part-00000-a.json", app_log(0..20));
    site.ingest(&["ods_log"]);
    fs::remove_file(site.path("ods_log/dt=2020-06-14/part-00000-a.json")).unwrap();
    site.write("ods_log/dt=2020-06-14/part-00000-b.json", app_log(0..21).replace(' ', ""));
    site.ingest(&["ods_log"]);
    assert_eq!(site.rows("SELECT count(*) FROM mall_app_dwd"), ["21"]);
}

#[test]
fn a_short_log_that_was_joined_to_another_goes_on() {
    let site = weblog();
    site.write("logs/access.log.1", requests(0..200));
    site.write("logs/access.log", requests(200..202));
    site.ingest(&["logs"]);
    site.write("logs/all.log", requests(0..202));
    site.write("logs/access.log", requests(200..203));
    assert_eq!(stored(&site, &["logs"]), 203);
}

#[test]
fn the_same_times_with_other_values_or_keys_need_a_choice() {
    let mut site = Site::sales();
    site.write("sales.csv", sales(1, 0..20));
    site.ingest(&["sales.csv"]);
    fs::remove_file(site.path("sales.csv")).unwrap();
    site.write("sales.csv.gz", gzip(sales(1, 0..20).replace(",1\n", "x,1\n")));
    site.refuses(&["sales.csv.gz"], &["the same name and times", "--on-overlap replace"]);
    site.request.options.on_overlap = Some(OnOverlap::Replace);
    assert_eq!(stored(&site, &["sales.csv.gz"]), 20);

    // A corrected row is not a missing one.
    site.request.options.keep_missing = true;
    site.write("sales.csv.gz", gzip(sales(1, 10..20)));
    assert_eq!(stored(&site, &["sales.csv.gz"]), 20);

    let site = Site::visits();
    site.write(JULY, chats(chats_on(1, 1..=20)));
    site.ingest(&[JULY]);
    site.write(JULY, chats(chats_on(1, 21..=40)));
    site.refuses(&[JULY], &["20 of the 20 rows", "--allow-deletes", "--keep-missing"]);
}

#[test]
fn other_proxies_read_a_log_again() {
    let site = weblog();
    let forwarded = |second| line("198.51.100.1", second, "/").replace('\n', &format!(" \"203.0.113.{second}\"\n"));
    site.write("access.log", (0..3).map(forwarded).join(""));
    let rows_and_visitors = |arguments: &[&str]| {
        site.ok(&[&["ingest", "weblog"], arguments].concat());
        site.rows("SELECT count(*), count(DISTINCT visitor) FROM weblog_dwd")
    };
    assert_eq!(rows_and_visitors(&["access.log", "--trusted-proxies", "private"]), ["3|1"]);
    assert_eq!(rows_and_visitors(&["access.log", "--trusted-proxies", "198.51.100.0/24"]), ["3|3"]);
    assert_eq!(rows_and_visitors(&["access.log", "--trusted-proxies", "private"]), ["3|1"]);

    // They describe the site, so they hold for the logs that the run does not name too.
    site.write("next.log", forwarded(3));
    assert_eq!(rows_and_visitors(&["next.log", "--trusted-proxies", "198.51.100.0/24"]), ["4|4"]);
    site.write("last.log", line("203.0.113.4", 4, "/"));
    assert_eq!(rows_and_visitors(&["last.log"]), ["5|5"]);
}

#[test]
fn exports_that_both_include_their_bound_need_a_choice() {
    let mut site = Site::sales();
    site.write("in/morning.csv", sales(1, 0..=120));
    site.write("in/noon.csv", sales(1, 120..=240));
    site.refuses(&["in"], &["1 row in common", "--on-overlap merge"]);
    site.request.options.on_overlap = Some(OnOverlap::Merge);
    assert_eq!(stored(&site, &["in"]), 241);
}

#[test]
fn equal_rows_in_other_partitions_need_a_choice() {
    let mut site = Site::sales();
    site.write("in/store=north/part-0.csv", sales(1, 0..5));
    site.ingest(&["in"]);
    site.write("in/store=south/part-0.csv", sales(1, 0..5));
    site.refuses(&["in"], &["store=north", "store=south", "--on-overlap add"]);
    site.request.options.on_overlap = Some(OnOverlap::Add);
    assert_eq!(stored(&site, &["in"]), 10);
}

#[test]
fn a_partition_that_is_rewritten_without_rows_loses_them() {
    let mut site = Site::sales();
    for day in 1..=3 {
        site.write(&format!("ev/dt=2019-07-0{day}/part-00000.csv"), sales(day, 0..5));
        site.write(&format!("ev/dt=2019-07-0{day}/_SUCCESS"), "");
    }
    site.ingest(&["ev"]);
    fs::remove_file(site.path("ev/dt=2019-07-01/part-00000.csv")).unwrap();
    assert_eq!(stored(&site, &["ev"]), 15, "a part that was only taken away is history");

    fs::remove_file(site.path("ev/dt=2019-07-02/part-00000.csv")).unwrap();
    site.write("ev/dt=2019-07-02/_SUCCESS", "");
    site.refuses(&["ev"], &["5 of the 5 rows", "dt=2019-07-02", "--allow-deletes"]);
    site.request.options.allow_deletes = true;
    assert_eq!(stored(&site, &["ev"]), 10);
    assert_eq!(site.ingest(&["ev"]).data_version, None);
}

#[test]
fn a_row_from_the_future_is_read_once_its_time_has_come() {
    let mut site = Site::sales();
    let soon = chrono::Utc::now().naive_utc() + chrono::TimeDelta::hours(4);
    site.write("sales.csv", sales(1, 0..200) + &format!("{},early,1\n", soon.format("%F %T")));
    assert_eq!(stored(&site, &["sales.csv"]), 200);
    assert_eq!(site.ingest(&["sales.csv"]).data_version, None);
    // There it is eight hours later.
    site.request.timezone = Some(chrono_tz::Asia::Shanghai);
    assert_eq!(stored(&site, &["sales.csv"]), 201);
    assert_eq!(site.rows("SELECT count(*) FROM _tallycube.rejects"), ["0"]);
    assert_eq!(site.ingest(&["sales.csv"]).data_version, None);
}
