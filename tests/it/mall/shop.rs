use super::{MALL_SMALL, assert_nothing_personal, with_log};
use crate::support::{Sandbox, Server, assert_contains};

impl Server {
    /// Every report that reads the shop's tables, which are those of mall_small.
    pub fn check_shop_reports(&self) {
        let days = ["2020-06-01|1|250.1|1", "2020-06-02|2|95.2|2", "2020-06-03|0|0|0"];
        assert_eq!(self.check("mall/orders?to=2020-06-03", &days), "3|345.3|2");
        self.check(
            "mall/orders-by-province",
            &[
                "北京|110000|CN-11|CN-BJ|2|350.1|2",
                "(not set)|null|null|null|1|95|1",
                "广东|440000|CN-44|CN-GD|1|0.2|1",
            ],
        );
        self.check("mall/user-stats?period=2020-06-02", &["2|1|2|95.2|2"]);
        self.check("mall/user-stats?last=30d", &["4|3|3|445.3|1"]);
        self.check(
            "mall/shopping-funnel",
            &[
                "1|home|3|1|1",
                "2|good_detail|2|0.6667|0.6667",
                "3|cart|4|1.3333|2",
                "4|order|3|1|0.75",
                "5|payment|2|0.6667|0.6667",
            ],
        );

        // The last order's 100.00 falls on three equal lines.
        let products = [
            "Phone|1|Acme|Digital|Mobile|Phones|283.63|3",
            "Tea|2|Brook|Food|Drinks|Green tea|128.34|2",
            "(not set)|null|null|null|null|null|33.33|1",
        ];
        assert_eq!(self.check("mall/products", &products), "445.3|4");
        self.check("mall/repeat-purchase", &["Acme|0.5|1|2", "(not set)|0|0|1", "Brook|0|0|2"]);
        self.check("mall/repeat-purchase?period=2020-06-01", &["Acme|0|0|1"]);

        // The first line has two coupons, one of them listed twice, and a promotion.
        let coupons = [
            "Big|1|2020-06-01|Spend 200, save 20.5|满200元减20.5元|3|1|1|100.1|80.07|10.02|0.1001",
            "Gift #3|3|2020-06-02|Save 5|减5元|1|1|0|100|95|5|0.05",
            "Many|2|2020-06-01|Buy 3, save 30%|满3件打7折|1|1|0|100.1|80.08|10.03|0.1002",
            "Gift #4|4|2020-06-02|Save 10|减10元|0|0|0|0|0|0|null",
        ];
        assert_eq!(self.check("mall/coupons?last=30d", &coupons), "5|3|1|300.2|255.15|25.05|0.0834");
        self.check("mall/coupons?last=7d", &[]);
        let activities = ["Launch|1|2020-06-01|1|300.3|250.1|30.15|0.1004", "Week|2|2020-06-02|1|40|33.33|6.67|0.1668"];
        self.check("mall/activities", &activities);
        self.check("mall/activities?from=2020-06-02", &activities[1..]);

        // By the day on which it happened, whenever the coupon or promotion started.
        let days = ["Big|1|Spend 200, save 20.5|满200元减20.5元|0|1|0|0|0|0|null"];
        self.check("mall/coupon-use?period=2020-06-09", &days);
        self.check("mall/coupon-use?period=2020-06-02", &["Gift #3|3|Save 5|减5元|1|1|1|100|95|5|0.05"]);
        self.check(
            "mall/coupon-use?period=2020-06-01&by=coupon_type&measures=taken,used,discount",
            &["3201|2|1|10.02", "3202|1|1|10.03"],
        );
        self.check("mall/activity-use?period=2020-06-09", &["Week|2|1|40|33.33|6.67|0.1668"]);
        self.check("mall/activity-use?period=2020-06-02", &[]);
    }
}

#[test]
fn every_report_is_exact_and_follows_a_changed_order() {
    let sandbox = with_log();
    sandbox.ok(&["ingest", "mall", MALL_SMALL]);
    sandbox.serve().check_shop_reports();

    // In the older schema. The second row's fields have shifted, which puts an address where the time should be.
    sandbox.write(
        "order_info_2020-06-20.csv",
        "id,consignee,delivery_address,create_time,user_id,province_id,order_status,final_total_amount,remark
4,SECRET,SECRET,2020-06-09 15:00:00,2,2,1003,60.01,
5,SECRET,SECRET,SECRET Road,2020-06-09 16:00:00,2,2,1001,7.00
",
    );
    sandbox.ok(&["ingest", "mall", "order_info_2020-06-20.csv", "--max-bad-percent", "50"]);
    let server = sandbox.serve();
    server.check("mall/orders-by-province?order_status=1003", &["广东|440000|CN-44|CN-GD|1|60.01|1"]);
    server.check("mall/orders?grain=all", &["4|405.31|3"]);
    server.check("mall/products?period=2020-06-09&by=brand", &["Brook|20.01|1", "(not set)|20|1", "Acme|20|1"]);
    server.check("mall/user-stats?period=2020-06-09", &["0|1|1|60.01|0"]);
    assert_eq!(sandbox.sql("SELECT line, outcome FROM _tallycube.rejects"), [["3", "rejected"]]);
    assert_nothing_personal(&sandbox);
}

#[test]
fn sample_data_has_the_rows_asked_for_and_adds_up() {
    let sandbox = Sandbox::new();
    for subject in ["mall", "ads"] {
        sandbox.ok(&["generate", subject, subject, "--rows", "3000", "--from", "2020-06-01", "--to", "2020-06-20"]);
        sandbox.ok(&["ingest", subject, subject, "--max-bad-percent", "0"]);
    }
    let counts = "SELECT (SELECT count(*) FROM mall_app_dwd), (SELECT count(*) FROM ad_dwd),
                         (SELECT sum(amount) FROM mall_order_dwd) = (SELECT sum(amount) FROM mall_order_line_dwd)";
    assert_eq!(sandbox.sql(counts), [["3000", "3000", "true"]]);
}

#[test]
fn a_discount_is_read_as_its_value_or_its_orders_show() {
    let shop = |written: &str, paid: u32| {
        let sandbox = Sandbox::new();
        let coupon = format!(
            "id,coupon_name,coupon_type,start_time,condition_num,benefit_discount\n1,c,3202,2022-02-13,2,{written}"
        );
        sandbox.write("in/coupon_info.csv", coupon);
        sandbox.write("in/order_info.csv", format!("id,user_id,create_time,total_amount\n1,1,2022-02-14,{paid}"));
        sandbox
            .write("in/order_detail.csv", "id,order_id,sku_id,order_price,sku_num,create_time\n1,1,1,50,2,2022-02-14");
        sandbox.write("in/order_detail_coupon.csv", "id,order_detail_id,coupon_id\n1,1,1");
        sandbox
    };
    let rule = |sandbox: &Sandbox| {
        sandbox.ok(&["ingest", "mall", "in"]);
        sandbox.sql("SELECT DISTINCT rule, rule_zh FROM mall_coupon_dwd").concat().join("|")
    };
    assert_eq!(rule(&shop("5.00", 50)), "Buy 2, save 50%|满2件打5折");
    assert_eq!(rule(&shop("0.85", 85)), "Buy 2, save 15%|满2件打8.5折");
    assert_eq!(rule(&shop("1.00", 10)), "Buy 2, save 90%|满2件打1折");

    let unclear = shop("1.00", 60);
    assert_contains(&unclear.fails(&["ingest", "mall", "in"]), &["benefit_discount", "coupon_convention.csv"]);
    unclear.write("in/coupon_convention.csv", "means\ntenths_paid\n");
    assert_eq!(rule(&unclear), "Buy 2, save 90%|满2件打1折");
}
