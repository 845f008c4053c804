use itertools::Itertools;

use super::{LINES, log, with_log};
use crate::support::reports::lines;
use crate::support::{Sandbox, assert_contains};

#[test]
fn a_log_may_have_any_line_ends() {
    for line_end in ["\r", "\r\n"] {
        let sandbox = Sandbox::new();
        sandbox.write("app.2020-06-10.log", log(&LINES).replace('\n', line_end));
        sandbox.ok(&["ingest", "mall", "app.2020-06-10.log"]);
        assert_eq!(sandbox.sql("SELECT count(*) FROM ods_mall.app_log"), [[LINES.len().to_string()]]);
    }
}

#[test]
fn the_log_alone_gives_its_reports_and_views() {
    let sandbox = with_log();
    let server = sandbox.serve();
    server.check(
        "mall/active-devices?to=2020-06-04",
        &["2020-06-01|2|2", "2020-06-02|4|2", "2020-06-03|1|0", "2020-06-04|0|0"],
    );
    server.check("mall/active-devices?grain=week", &["2020-W23|4|4", "2020-W24|2|0"]);
    server.check("mall/active-devices?grain=month", &["2020-06|4|4"]);

    let first_day = ["store|true|1|0|0|0|null|null|0|null", "web|true|1|2|5|21.5|2.5|10.75|0|0"];
    server.check("mall/visit-stats?period=2020-06-01", &first_day);
    let second_day =
        ["web|true|2|2|2|1|1|0.5|2|1", "store|false|1|1|1|0.5|1|0.5|1|1", "web|false|1|0|0|0|null|null|0|null"];
    server.check("mall/visit-stats?last=1d&to=2020-06-02", &second_day);
    let month = ["web|true|3|5|8|26.5|1.6|5.3|3|0.6", "store|true|1|1|1|0.5|1|0.5|1|1"];
    assert_eq!(server.check("mall/visit-stats?last=30d", &month), "4|6|9|27|1.5|4.5|4|0.6667");

    let first_steps = ["1|home|null|3", "1|home|good_detail|2", "1|good_detail|null|1"];
    server.check(
        "mall/page-paths",
        &[first_steps, ["2|good_detail|cart|1", "2|good_detail|null|1", "3|cart|null|1"]].concat(),
    );

    // The log ends at 09:00 on the 10th, so whoever is away then may yet come that day.
    server.check("mall/user-change?last=3d", &["2020-06-08|0|0", "2020-06-09|1|0", "2020-06-10|null|1"]);
    server.check("mall/device-change?last=3d", &["2020-06-08|0|0", "2020-06-09|2|0", "2020-06-10|null|1"]);
    let users = ["2020-06-01|1|2|2|1|2", "2020-06-01|2|2|0|0|0", "2020-06-02|1|1|1|1|1", "2020-06-02|2|1|0|0|0"];
    server.check("mall/retention?to=2020-06-02&offsets=2", &users);
    server.check("mall/device-retention?to=2020-06-02&offsets=1", &["2020-06-01|1|2|2|1|2", "2020-06-02|1|2|1|0.5|1"]);
    assert_eq!(lines(&server.api("mall/retention?period=2020-06-01")).len(), 7);

    for (report, sources) in [
        ("orders", "order_info"),
        ("shopping-funnel", "order_info, cart_info, payment_info"),
        ("repeat-purchase", "order_info, order_detail, sku_info, base_trademark"),
    ] {
        assert_contains(
            &server.get(&format!("/api/v1/mall/{report}")).body,
            &["no_data", &format!("needs {sources},")],
        );
    }

    let view = |query: &str| sandbox.sql(query).iter().map(|row| row.join(" ")).sorted().collect_vec();
    assert_eq!(
        view("SELECT mid_id, user_id FROM dws_uv_detail_day WHERE dt = '2020-06-02'"),
        ["a 1", "b 2", "c NULL", "d 1|3"]
    );
    assert_eq!(
        view("SELECT wk_dt, version_code, source, lang FROM dws_uv_detail_wk WHERE mid_id = 'b'"),
        ["2020-06-01_2020-06-07 1|2 store zh", "2020-06-08_2020-06-14 2 store NULL"]
    );
    assert_eq!(view("SELECT mn, count(*) FROM dws_uv_detail_mn GROUP BY mn"), ["2020-06 4"]);
    assert_eq!(view("SELECT mid_id, day(create_date) FROM dws_new_mid_day"), ["a 1", "b 1", "c 2", "d 2"]);
    assert_eq!(
        view("SELECT mid_id, day(create_date), retention_day FROM dws_user_retention_day"),
        ["a 1 1", "a 1 9", "b 1 1", "b 1 8", "d 2 1"]
    );
    assert_contains(&sandbox.ok(&["export", "dws_new_mid_day", "new.csv"]), &["Exported 4 rows"]);
}

#[test]
fn a_later_file_continues_a_session() {
    let sandbox = with_log();
    sandbox.write("app.2020-06-11.log", log(&["11 00:10:00 a 1 web search home 1000"]) + "\n{\"common\": {\"mi");
    sandbox.ok(&["ingest", "mall", "app.2020-06-10.log", "app.2020-06-11.log"]);
    let answer = sandbox.query(&["mall", "visit-stats", "--period", "2020-06-10"]);
    assert_eq!(lines(&answer), ["web|false|1|1|2|5|2|5|0|0"]);
}
