use tallycube::warehouse::rollback;

use super::server::Database;
use crate::export::export;
use crate::ingest::site::{JULY, JULY_TEXT, Site, chats};
use crate::support::{VISITS_SMALL, assert_contains};

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn text_arrives_whole_and_keeps_its_case() {
    let mut bi = Database::create("bi_text");
    let site = Site::visits();
    let long = format!("/😀'\\{}", "长".repeat(30_000));
    site.write(JULY, chats(["1,2019-07-01 09:00,a", "2,2019-07-01 09:00,A", "3,2019-07-01 09:00:00.25,"]));
    site.write(JULY_TEXT, format!("id,from_url\n1,/a\n2,/A\n3,{long}\n"));
    site.ingest(&[JULY, JULY_TEXT]);
    export(&site, "visit_dws", &format!("{}/itcast_visit", bi.url()), false).unwrap();
    assert_eq!(bi.rows("SELECT * FROM itcast_visit"), site.rows("FROM visit_dws"));
    let pages = bi.rows("SELECT from_url FROM itcast_visit WHERE groupType = '4' GROUP BY from_url");
    assert_eq!(pages, ["/A", "/a", &long]);

    for _ in 0..2 {
        export(&site, "visit_consult_dwd", &bi.url(), false).unwrap();
    }
    let expected = ["2019-07-01 09:00:00.000000|A", "2019-07-01 09:00:00.000000|a", "2019-07-01 09:00:00.250000|NULL"];
    assert_eq!(bi.rows("SELECT create_time, sid FROM visit_consult_dwd"), expected);
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn other_years_stay() {
    let mut bi = Database::create("bi_years");
    let url = format!("{}/itcast_consult", bi.url());
    let (recent, others) = (Site::visits(), Site::visits());
    recent.ingest(&[VISITS_SMALL]);
    others.write("in/web_chat_ems_2018_12.csv", chats(["1,2018-12-31 23:00,a"]));
    others.write("in/web_chat_ems_2020_01.csv", chats(["1,2020-01-01 00:00,a"]));
    others.ingest(&["in"]);
    for site in [&recent, &others, &others] {
        export(site, "consult_dws", &url, false).unwrap();
    }
    let years = "SELECT yearinfo, COUNT(*) > 0 FROM itcast_consult GROUP BY 1";
    assert_eq!(bi.rows(years), ["2018|1", "2019|1", "2020|1"]);
    assert_eq!(bi.rows("SELECT * FROM itcast_consult WHERE yearinfo = '2019'"), recent.rows("FROM consult_dws"));
    assert_eq!(bi.rows("SELECT * FROM itcast_consult WHERE yearinfo <> '2019'"), others.rows("FROM consult_dws"));
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn another_table_needs_the_flag_and_never_changes_in_part() {
    let mut bi = Database::create("bi_foreign");
    let site = Site::visits();
    site.ingest(&[VISITS_SMALL]);
    export(&site, "consult_dws", &bi.url(), false).unwrap();
    bi.run("CREATE TABLE theirs SELECT * FROM consult_dws LIMIT 0");
    bi.run("ALTER TABLE theirs MODIFY area VARCHAR(2)");
    bi.run("INSERT INTO theirs (time_str) VALUES ('2019-07-01'), ('2015')");
    let url = format!("{}/theirs", bi.url());
    for (table, force, cause) in
        [("consult_dws", false, "--force"), ("consult_dws", true, "too long"), ("visit_dws", true, "no column")]
    {
        let message = export(&site, table, &url, force).unwrap_err();
        assert!(message.contains(cause) && !message.contains("s3cret"), "{message}");
        assert_eq!(bi.rows("SELECT time_str FROM theirs"), ["2015", "2019-07-01"]);
    }
    bi.run("ALTER TABLE theirs MODIFY area TEXT, ENGINE MyISAM");
    assert!(export(&site, "consult_dws", &url, true).unwrap_err().contains("InnoDB"));
    bi.run("ALTER TABLE theirs ENGINE InnoDB");
    export(&site, "consult_dws", &url, true).unwrap();
    assert_eq!(bi.rows("SELECT * FROM theirs WHERE time_str <> '2015'"), site.rows("FROM consult_dws"));
    assert_eq!(bi.rows("SELECT COUNT(*) FROM theirs WHERE time_str = '2015'"), ["1"]);
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn readers_never_see_a_part() {
    let mut bi = Database::create("bi_readers");
    let (site, url) = (Site::visits(), bi.url());
    for visitor in ["a", "b"] {
        site.write(JULY, chats(["1,2019-07-01 09:00,a".to_owned(), format!("2,2019-07-01 09:30,{visitor}")]));
        site.ingest(&[JULY]);
    }
    export(&site, "visit_dws", &url, false).unwrap();
    let whole = site.rows("SELECT count(*) FROM visit_dws");
    std::thread::scope(|scope| {
        let exports = scope.spawn(|| {
            for _ in 0..10 {
                rollback(&site.db()).unwrap();
                assert!(export(&site, "visit_dws", &url, false).unwrap().rows > 0);
            }
        });
        while !exports.is_finished() {
            assert_eq!(bi.rows("SELECT COUNT(*) FROM visit_dws"), whole);
        }
    });
}

/// A warehouse with a chat on the first and the last day of each of these months of 2019.
fn with_months(months: std::ops::RangeInclusive<u32>) -> Site {
    let site = Site::visits();
    months.for_each(|month| write_month(&site, month, "a"));
    site.ingest(&["in"]);
    site
}

fn write_month(site: &Site, month: u32, last_visitor: &str) {
    let last = chrono::NaiveDate::from_ymd_opt(2019, month + 1, 1).unwrap().pred_opt().unwrap();
    let rows = [format!("1,2019-{month:02}-01 09:00,v{month}"), format!("2,{last} 23:00,{last_visitor}")];
    site.write(&format!("in/web_chat_ems_2019_{month:02}.csv"), chats(rows));
}

/// Each long period of a copy of `visit_dws`, with its visitors.
fn visitors(bi: &mut Database, table: &str) -> String {
    let query = format!("SELECT time_str, sid_total FROM {table} WHERE groupType = '5' AND LENGTH(time_str) < 10");
    bi.rows(&query).join(" ")
}

#[test]
#[ignore = "needs MariaDB and MySQL: make test-all"]
fn a_period_that_the_warehouse_has_only_in_part_stays() {
    let (spring, summer) = (with_months(5..=6), with_months(7..=7));
    for mut bi in Database::create_on_both("bi_history") {
        export(&spring, "visit_dws", &bi.url(), false).unwrap();
        bi.run("CREATE TABLE theirs SELECT * FROM visit_dws");
        for table in ["visit_dws", "theirs"] {
            let summary = export(&summer, "visit_dws", &format!("{}/{table}", bi.url()), true).unwrap();
            assert_contains(&summary.to_string(), &["6 inserted, 0 replaced", "1 passed over", "Passed over 2019:"]);
            assert_eq!(visitors(&mut bi, table), "2019-05|2 2019-06|2 2019-07|2 2019-Q2|3 2019-Q3|2 2019|3");
        }
        for site in [&spring, &summer] {
            export(site, "visit_consult_dwd", &bi.url(), false).unwrap();
        }
        assert_eq!(bi.rows("SELECT COUNT(*) FROM visit_consult_dwd"), ["6"]);
    }
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn a_stray_row_speaks_for_no_other_year() {
    let mut bi = Database::create("bi_stray");
    export(&with_months(5..=6), "visit_dws", &bi.url(), false).unwrap();
    let (site, before) = (Site::visits(), bi.rows("SELECT * FROM visit_dws"));
    site.write("in/web_chat_ems_2020_01.csv", chats(["1,1970-01-01 08:00,a", "2,2020-01-05 09:00,a"]));
    site.ingest(&["in"]);
    // Format 1 has no table of days, and covered every hour from the first row's day to the last one's.
    let as_format_1 = r#"DROP TABLE _tallycube.days_visits;
        UPDATE _tallycube.subjects SET coverage = '{"visits": [{"start": 0, "end": 438408}]}'"#;
    for change in ["SELECT 1", as_format_1] {
        duckdb::Connection::open(site.db()).unwrap().execute_batch(change).unwrap();
        export(&site, "visit_dws", &bi.url(), false).unwrap();
        assert_eq!(bi.rows("SELECT * FROM visit_dws WHERE time_str LIKE '2019%'"), before);
    }
}

#[test]
#[ignore = "needs MariaDB and MySQL: make test-all"]
fn only_the_periods_that_differ_there_are_written() {
    for mut bi in Database::create_on_both("bi_differ") {
        let (site, url) = (with_months(7..=7), bi.url());
        let check = |bi: &mut Database, table: &str, expected: &str| {
            assert_contains(&export(&site, table, &url, false).unwrap().to_string(), &[expected]);
            assert_eq!(bi.rows("SELECT * FROM visit_dws"), site.rows("FROM visit_dws"));
        };
        // Two hours, two days, a month, a quarter and a year.
        check(&mut bi, "visit_dws", "7 inserted, 0 replaced, 0 emptied, 0 unchanged, 0 passed over");
        check(&mut bi, "visit_dws", "Exported 0 rows");
        check(&mut bi, "visit_consult_dwd", "2 inserted");

        write_month(&site, 8, "b");
        site.ingest(&["in"]);
        let before = bi.rows("SELECT * FROM visit_dws");
        assert_contains(
            &site.ok(&["export", "visit_dws", &url, "--dry-run"]),
            &["Would export", "5 inserted, 2 replaced"],
        );
        assert_eq!(bi.rows("SELECT * FROM visit_dws"), before);
        check(&mut bi, "visit_dws", "5 inserted, 2 replaced, 0 emptied, 5 unchanged");
        check(&mut bi, "visit_consult_dwd", "2 inserted, 0 replaced, 0 emptied, 2 unchanged");

        rollback(&site.db()).unwrap();
        check(&mut bi, "visit_dws", "0 inserted, 2 replaced, 5 emptied, 5 unchanged");
        check(&mut bi, "visit_consult_dwd", "2 emptied");
        bi.run("UPDATE visit_dws SET sid_total = 99 WHERE time_str = '2019-07' LIMIT 1");
        bi.run("DELETE FROM visit_dws WHERE time_str = '2019-07-01' LIMIT 1");
        check(&mut bi, "visit_dws", "0 inserted, 2 replaced");
        bi.run("TRUNCATE visit_dws");
        check(&mut bi, "visit_dws", "7 inserted");
    }
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn a_table_that_only_its_comment_marks_goes_on_where_it_has_no_other_days() {
    let mut bi = Database::create("bi_unrecorded");
    export(&with_months(6..=7), "visit_dws", &bi.url(), false).unwrap();
    for (table, site, year) in [("own", with_months(6..=8), "2019|4"), ("other", with_months(7..=10), "2019|3")] {
        bi.run(&format!("CREATE TABLE {table} COMMENT 'Tallycube export of visit_dws' SELECT * FROM visit_dws"));
        export(&site, "visit_dws", &format!("{}/{table}", bi.url()), false).unwrap();
        assert!(visitors(&mut bi, table).ends_with(year), "{table}");
    }
}

#[test]
#[ignore = "needs MariaDB and MySQL: make test-all"]
fn a_value_keeps_its_instant_and_its_digits_or_the_export_stops() {
    let mut site = Site::visits();
    site.define_sales(&[("UTC", "Europe/Berlin")]);
    site.write("schema/lines.sql", r#"SELECT "at", customer, amount FROM lines"#);
    site.write("sales_2019-07.csv", "at,customer,amount\n2019-07-01 00:30,a,5.25\n2019-07-02 23:30,b,7\n");
    site.ingest(&["sales_2019-07.csv"]);
    for mut bi in Database::create_on_both("bi_types") {
        let url = format!("{}/theirs", bi.url());
        for (time, amount, misfit) in [
            ("DATETIME", "INT", "5.25"),
            ("DATETIME", "DECIMAL(10,1)", "5.25"),
            ("DATETIME", "FLOAT(10,1)", "5.25"),
            ("DATE", "DECIMAL(10,2)", "2019-07-01 00:30"),
        ] {
            bi.run(&format!("CREATE TABLE theirs (at {time}, customer VARCHAR(9), amount {amount})"));
            assert_contains(&export(&site, "sales_dwd", &url, true).unwrap_err(), &[misfit, "too exact", "MODIFY"]);
            assert_eq!(bi.rows("SELECT COUNT(*) FROM theirs"), ["0"]);
            bi.run("DROP TABLE theirs");
        }
        bi.run("CREATE TABLE theirs (at TIMESTAMP NULL, customer VARCHAR(9), amount DECIMAL(10,2))");
        // In Berlin, the last minute of June and the first of July.
        bi.run(
            "INSERT INTO theirs VALUES (FROM_UNIXTIME(1561931940), 'june', 1), (FROM_UNIXTIME(1561932000), 'old', 1)",
        );
        for written in [2, 0] {
            assert_eq!(export(&site, "sales_dwd", &url, true).unwrap().rows, written);
        }
        let expected = ["1561931940|june|1.00", "1561933800|a|5.25", "1562103000|b|7.00"];
        assert_eq!(bi.rows("SELECT UNIX_TIMESTAMP(at), customer, amount FROM theirs"), expected);
    }
}

#[test]
#[ignore = "needs MariaDB and MySQL: make test-all"]
fn new_tables_have_a_primary_key() {
    let site = with_months(7..=7);
    for mut bi in Database::create_on_both("bi_keys") {
        export(&site, "visit_dws", &bi.url(), false).unwrap();
        let keys = "SELECT table_name FROM information_schema.table_constraints
                    WHERE table_schema = DATABASE() AND constraint_type = 'PRIMARY KEY'";
        assert_eq!(bi.rows(keys), ["_tallycube_exports", "visit_dws"]);
    }
}

/// A sale at each noon of these days of 2024, counted from 1 January.
fn with_sales(files: &[(&str, std::ops::Range<u64>)]) -> Site {
    let mut site = Site::visits();
    let measures = "[cubes.sales.measures]\nsales = { count = true }\nnew = { distinct = \"customer\", new = true }";
    let report = "[reports.sales]\ncube = \"sales\"\nmeasures = [\"sales\"]\n[cubes.sales]\nentity = \"customer\"";
    site.define_sales(&[("[cubes.sales.measures]", measures), ("[cubes.sales]", report)]);
    for (name, days) in files {
        let day = |number| chrono::NaiveDate::from_ymd_opt(2024, 1, 1).unwrap() + chrono::Days::new(number);
        let rows = days.clone().map(|number| format!("{} 12:00,a,1\n", day(number)));
        site.write(name, format!("at,customer,amount\n{}", rows.collect::<String>()));
        site.ingest(&[name]);
    }
    site
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn a_report_keeps_the_periods_that_it_knew_better_before() {
    let mut bi = Database::create("bi_rolling");
    let url = bi.url();
    let export = |site: &Site, table: &str, flags: &str| {
        let url = format!("{url}/{table}");
        site.ok(&["export", "sales/sales", &url].into_iter().chain(flags.split(' ')).collect::<Vec<_>>())
    };
    let site = with_sales(&[("a.csv", 0..20), ("b.csv", 20..24)]);
    for last_day in [10, 16, 20] {
        export(&site, "weeks", &format!("--grain week --last 10d --to 2024-01-{last_day}"));
    }
    assert_eq!(bi.rows("SELECT period, sales FROM weeks"), ["2024-W01|7", "2024-W02|7", "2024-W03|6"]);

    // A warehouse that starts later takes old customers for new ones.
    export(&site, "days", "--grain day --measures new");
    let later = with_sales(&[("sales_2024-01.csv", 4..24)]);
    assert_contains(&export(&later, "days", "--grain day --measures new"), &["Passed over 2024-01-05"]);
    assert_eq!(bi.rows("SELECT SUM(new) FROM days"), ["1"]);

    rollback(&site.db()).unwrap();
    assert_contains(&export(&site, "days", "--grain day --measures new --last 2d"), &["4 emptied"]);
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn weeks_that_only_a_name_claims_are_not_emptied() {
    let mut bi = Database::create("bi_missed");
    export(&with_sales(&[("sales.csv", 0..31)]), "sales_dwd", &bi.url(), false).unwrap();
    let broken_off = with_sales(&[("sales_2024-01.csv", 0..10), ("sales_2024-02.csv", 31..60)]);
    assert_contains(&export(&broken_off, "sales_dwd", &bi.url(), false).unwrap().to_string(), &["21 passed over"]);
    assert_eq!(bi.rows("SELECT COUNT(*) FROM sales_dwd"), ["60"]);
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn both_passes_of_an_hour_keep_their_instants() {
    let (mut site, mut bi) = (Site::visits(), Database::create("bi_clocks"));
    site.define_sales(&[("UTC", "Europe/Berlin")]);
    site.write("schema/lines.sql", r#"SELECT "at", customer, _utc_offset_at FROM lines"#);
    site.write("sales.csv", "at,customer,amount\n2024-10-27T00:30:00Z,a,1\n2024-10-27T01:30:00Z,b,1\n");
    site.ingest(&["sales.csv"]);
    bi.run("CREATE TABLE sales_dwd (at TIMESTAMP NULL, customer TEXT)");
    export(&site, "sales_dwd", &bi.url(), true).unwrap();
    assert_eq!(bi.rows("SELECT UNIX_TIMESTAMP(at), customer FROM sales_dwd"), ["1729989000|a", "1729992600|b"]);
}
