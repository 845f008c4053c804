use std::fs;

use itertools::Itertools;

use super::server::Database;
use crate::ads::with_ads;
use crate::mall::{MALL_SMALL, assert_nothing_personal, with_log};
use crate::support::reports::lines;

/// The files of mall_small, with the types of a shop's tables.
fn add_shop(shop: &mut Database) {
    for path in fs::read_dir(MALL_SMALL).unwrap().map(|entry| entry.unwrap().path()) {
        let (table, text) = (path.file_stem().unwrap().display(), fs::read_to_string(&path).unwrap());
        let mut rows = text.lines().map(|line| line.split(','));
        let column = |name: &str| match name.rsplit('_').next().unwrap() {
            "id" => format!("{name} BIGINT"),
            "time" => format!("{name} DATETIME"),
            "amount" | "price" | "discount" => format!("{name} DECIMAL(16, 2)"),
            _ => format!("{name} VARCHAR(100)"),
        };
        shop.run(&format!("CREATE TABLE {table} ({}, PRIMARY KEY (id))", rows.next().unwrap().map(column).join(", ")));
        let mut values = rows.map(|row| format!("({})", row.map(|value| format!("NULLIF('{value}', '')")).join(", ")));
        shop.run(&format!("INSERT INTO {table} VALUES {}", values.join(", ")));
    }
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn increments_follow_the_shop_and_leave_personal_data_there() {
    let mut shop = Database::create("shop");
    add_shop(&mut shop);
    shop.run("INSERT INTO user_info (id, name, phone_num) VALUES (5, 'SECRET without a time', 'SECRET')");
    let sandbox = with_log();
    let url = shop.url();
    let ingest = ["ingest", "mall", &url, "--max-bad-percent", "20"];
    sandbox.ok(&ingest);
    sandbox.serve().check_shop_reports();

    // The newest order is of 9 June, so the next pull starts on the 6th. Order 3 changes without saying when.
    for change in [
        "UPDATE order_info SET order_status = '1006', total_amount = 200.10, operate_time = '2020-06-25' WHERE id = 1",
        "UPDATE order_info SET order_status = '1006' WHERE id = 3",
        "UPDATE coupon_use SET using_time = '2020-06-07' WHERE id = 2",
        "DELETE FROM cart_info",
    ] {
        shop.run(change);
    }
    sandbox.ok(&ingest);
    let server = sandbox.serve();
    server.check("mall/orders?grain=all&order_status=1006", &["1|200.1|1"]);
    server.check("mall/coupons?by=coupon_type&coupon=Big&measures=taken,used,expired", &["3201|3|2|0"]);
    assert!(lines(&server.api("mall/shopping-funnel"))[2].starts_with("3|cart|4|"));

    sandbox.ok(&[&ingest[..], &["--date", "2020-06-02"]].concat());
    let answer = sandbox.query(&["mall", "orders", "--grain", "all", "-f", "order_status=1006"]);
    assert_eq!(lines(&answer), ["2|295.1|2"]);
    assert_ne!(sandbox.sql("SELECT count(*) FROM _tallycube.rejects"), [["0"]]);
    assert_nothing_personal(&sandbox);

    sandbox.ok(&["export", "mall/orders-by-province", &url, "--date", "2020-06-01"]);
    assert_eq!(shop.rows("SELECT dt, province, amount FROM mall_orders_by_province"), ["2020-06-01|北京|200.10"]);
    sandbox.ok(&["export", "mall/retention", &url, "--date", "2020-06-01", "--param", "offsets=1"]);
    assert_eq!(shop.rows("SELECT * FROM mall_retention"), ["2020-06-01|2020-06-01|1|1|2|2|1|2"]);
}

#[test]
#[ignore = "needs MariaDB: make test-all"]
fn a_report_is_kept_day_by_day() {
    let mut bi = Database::create("bi_reports");
    let (sandbox, url) = (with_ads(), bi.url());
    let export = |range: &[&str]| sandbox.ok(&[&["export", "ads/ranking", &url], range].concat());
    export(&["--grain", "day", "--to", "2019-07-02"]);
    export(&["--last", "7d", "--to", "2019-07-02"]);

    // In the ad server's own table, both lines of the second day now belong to Acme.
    bi.run(
        "CREATE TABLE ad_log (id INT, advertiser_id INT, duration INT, position INT, area_id INT, terminal_id TEXT,
                              view_type INT, device_id TEXT, dt DATE)",
    );
    bi.run("INSERT INTO ad_log VALUES (2, 10, 15, 1, 2, '9.9', 2, 'c', '2019-07-02'), (1, 20, 15, 1, 1, '1.1', 1, 'a', '2019-07-01')");
    sandbox.ok(&["ingest", "ads", &url]);
    export(&["--date", "2019-07-02"]);
    assert_eq!(
        bi.rows("SELECT dt, recent_days, advertiser, pv, click FROM ads_ranking"),
        [
            "2019-07-01|1|Acme|2|1",
            "2019-07-01|1|Brook|1|0",
            "2019-07-02|1|Acme|1|1",
            "2019-07-02|7|Acme|3|1",
            "2019-07-02|7|Brook|1|1"
        ]
    );
}
