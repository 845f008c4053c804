//! What `init` makes of each column.

use itertools::Itertools;

use super::{init_and_ingest, main_figure};
use crate::support::reports::lines;
use crate::support::{Sandbox, assert_contains};

/// Makes and ingests the subject `t`, and returns what `init` said.
fn subject_of(table: impl AsRef<[u8]>) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", table);
    let advice = init_and_ingest(&sandbox, &["t.csv"]);
    (sandbox, advice)
}

/// With a date before each row.
fn dated(header: &str, rows: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    format!("Date,{header}\n{}", rows.into_iter().map(|row| format!("2024-03-13,{row}\n")).join(""))
}

#[test]
fn a_figure_that_is_named_after_people_is_summed() {
    let (sandbox, advice) = subject_of(include_bytes!("../../data/tables/paid.csv"));
    assert_contains(&advice, &["entity: none"]);
    assert_eq!(main_figure(&sandbox, "t"), ("total_买家实际支付金额".into(), 306.0));
    let (sandbox, advice) = subject_of(include_bytes!("../../data/tables/daily.csv"));
    assert_contains(&advice, &["entity: none"]);
    assert_eq!(main_figure(&sandbox, "t"), ("total_访客数".into(), 132.0));
}

#[test]
fn revenue_leads() {
    for (header, rows, measure, figure) in [
        ("Quantity,Unit Price,Shipping Cost", ["2,1.50,40", "3,2.00,50"], "revenue", 9.0),
        ("Unit Cost,Total Cost,Total Revenue", ["70,140,100", "9,27,30.5"], "total_revenue", 130.5),
        ("tax,quantity,unit_price,total", ["0.3,2,1.5,3.3", "0.6,3,2,6.6"], "total", 9.9),
        ("Sales tax,Total after discount", ["30,3", "60,6"], "total_after_discount", 9.0),
        ("Gross Sales,Discounts,Sales", ["5,1,4", "7,2,5"], "total_sales", 9.0),
        ("Revenue / User,Annual Revenue,Deal Value", ["50,900,4", "70,800,5"], "total_deal_value", 9.0),
        ("Annual Revenue,Amount", ["900,4", "800,5"], "total_amount", 9.0),
        ("Sales LY,Last Year Revenue,Sales", ["50,60,4", "70,80,5"], "total_sales", 9.0),
        ("Qty,Item Cost", ["2,1.50", "3,2.00"], "cost", 9.0),
        ("Qty,Unit cost", ["2,1.50", "3,2.00"], "cost", 9.0),
    ] {
        let (sandbox, advice) = subject_of(dated(header, rows));
        assert_eq!(main_figure(&sandbox, "t"), (measure.into(), figure), "{advice}");
    }
}

#[test]
fn joined_words_are_read_apart() {
    let header = "ORDERNUMBER,QUANTITYORDERED,PRICEEACH,POSTALCODE,CUSTOMERNAME,ADDRESSLINE1,userid";
    let (sandbox, advice) =
        subject_of(dated(header, ["7,2,1.5,10022,A,1 Example Street,4", "7,3,2,10022,A,1 Example Street,4"]));
    assert_contains(
        &advice,
        &[
            "entity: userid",
            "dimensions: postalcode\n",
            "CUSTOMERNAME: it looks personal",
            "ADDRESSLINE1: it looks personal",
        ],
    );
    assert_eq!(main_figure(&sandbox, "t"), ("revenue".into(), 9.0));
}

#[test]
fn no_title_or_name_doubles_a_word() {
    let (sandbox, _) = subject_of(dated("Total Revenue,Average Price,价税合计,平均单价,Sold By", ["1,2,3,4,web"]));
    let subject = std::fs::read_to_string(sandbox.path("t/subject.toml")).unwrap();
    assert_contains(&subject, &["title = \"Total Revenue\"", "title = \"Average Price\"", "title = \"价税合计\""]);
    for doubled in ["Total Total", "total_total", "Average Average", "合计 合计", "平均 平均", "By Sold By"] {
        assert!(!subject.contains(doubled), "{subject}");
    }
}

#[test]
fn a_region_is_a_dimension_and_a_street_is_personal() {
    const PROVINCES: &str = "北京 天津 上海 重庆 河北省 山西省 辽宁省 吉林省 黑龙江省 江苏省 浙江省 安徽省 福建省 江西省 山东省 \
        河南省 湖北省 湖南省 广东省 海南省 四川省 贵州省 云南省 陕西省 甘肃省 青海省 内蒙古自治区 广西壮族自治区 西藏自治区 \
        宁夏回族自治区 新疆维吾尔自治区";
    let rows = PROVINCES.split(' ').cycle().take(62).enumerate().map(|(row, province)| {
        format!("United Kingdom,{province},{row} Example Street,person{row}@example.com,{},yes", row % 3)
    });
    let header = "Billing Address Country,收货地址,Billing Address,Contact,Email Opens,Email Consent";
    let (sandbox, advice) = subject_of(dated(header, rows));
    assert_contains(
        &advice,
        &[
            "dimensions: billing_address_country, 收货地址, email_consent\n",
            "measures: total_email_opens",
            "Left out:\n  Billing Address: it looks personal\n  Contact: it looks personal\n",
        ],
    );
    assert_eq!(lines(&sandbox.query(&["t", "trend", "--by", "收货地址"])).len(), 31);
    assert!(!sandbox.sql("FROM ods_t.source_rows").concat().concat().to_lowercase().contains("example"));
}

#[test]
fn times_of_day_percentages_and_unit_prices_are_not_summed() {
    let rows = (10..40).map(|row| format!("13.{row},9.{row},13:{row},{row},0.{row},{row}.75,{row}.5,{row},2"));
    let (sandbox, advice) =
        subject_of(dated("Time,Uhrzeit,Clock,Margin %,Share,Unit Cost,Tax Rate,Revenue / User,Sales", rows));
    assert_contains(
        &advice,
        &[
            "measures: total_sales, rows, average_margin, average_share_2, average_unit_cost, average_tax_rate, \
             average_revenue_user\n",
            "Time: it is a time of day\n  Uhrzeit: it is a time of day\n  Clock: it is a time of day\n",
        ],
    );
    assert_eq!(lines(&sandbox.query(&["t", "trend", "--measures", "average_margin"])), ["2024-03-13|24.5"]);
}

#[test]
fn an_orders_total_is_not_summed_over_its_lines() {
    let rows =
        (1..=6).flat_map(|order| [format!("A{order},{},{order}", order + 10), format!("A{order},{},10", order + 10)]);
    let (sandbox, advice) = subject_of(dated("Order No,Order Total,Line Amount", rows));
    assert_contains(&advice, &["Order Total: it repeats on each line of an order", "entity: none"]);
    assert_eq!(main_figure(&sandbox, "t"), ("total_line_amount".into(), 81.0));
}

#[test]
fn a_column_of_directions_gives_amounts_their_sign() {
    let (sandbox, advice) = subject_of(dated("收/支,金额", ["收入,¥100.00", "支出,¥30.50", "支出,¥9.50", "/,¥7.00"]));
    assert_contains(&advice, &["net_金额 (收入 less 支出, by 收/支)"]);
    let flows = ["t", "trend", "--measures", "net_金额,incoming_金额,outgoing_金额"];
    assert_eq!(lines(&sandbox.query(&flows)), ["2024-03-13|60|100|40"]);
    for (header, rows, measure, figure) in [
        ("Type,Amount", ["Credit,100", "debit,30"], "net_amount", 70.0),
        ("Type,Amount", ["Credit,100", "Debit,-30"], "total_amount", 70.0),
        ("Card Type,Amount", ["Credit,100", "Debit,30"], "total_amount", 130.0),
    ] {
        let (sandbox, advice) = subject_of(dated(header, rows));
        assert_eq!(main_figure(&sandbox, "t"), (measure.into(), figure), "{advice}");
    }
}

#[test]
fn no_measure_adds_up_several_currencies() {
    let rows = ["3900,jpy,26,usd", "11,usd,11,usd", "80,USD,80,usd"];
    let (sandbox, advice) = subject_of(dated("Amount,Currency,Converted Amount,Converted Currency", rows));
    assert_contains(&advice, &["measures: total_converted_amount, total_amount_usd, total_amount_jpy, rows\n"]);
    assert_eq!(main_figure(&sandbox, "t").1, 117.0);
    for (header, rows, measure, figure) in [
        ("Amount,Currency", ["3900,JPY", "11,USD", "80,USD"], "total_amount_usd", 91.0),
        ("Betrag,Währung", ["3900.5,JPY", "11.5,USD", "80.5,USD"], "total_betrag_usd", 92.0),
        ("Qty,Price,Currency", ["1,3900,JPY", "2,11,USD", "1,80,USD"], "revenue_usd", 102.0),
        ("原币金额,币种,本位币金额", ["900,日元,45", "10,美元,70", "1,美元,7"], "total_本位币金额", 122.0),
    ] {
        let (sandbox, advice) = subject_of(dated(header, rows));
        assert_contains(&advice, &["several currencies"]);
        assert_eq!(main_figure(&sandbox, "t"), (measure.into(), figure), "{advice}");
    }
}

#[test]
fn an_amount_without_a_currency_is_not_lost() {
    let (sandbox, _) = subject_of(dated("Amount,Currency", ["3900,JPY", "11,USD", "80,"]));
    assert_eq!(lines(&sandbox.query(&["t", "trend", "--measures", "total_amount_unknown"])), ["2024-03-13|80"]);
}

#[test]
fn a_figure_that_is_no_measure_is_told_why() {
    let (sandbox, advice) = subject_of(dated("Amount,Rate,Fee,销售额", ["100 CR,10%,$1,1.2万", "50 DR,10,€1,3500"]));
    let reasons =
        ["Amount is no measure, since \"100 CR\" is not a number", "Rate has numbers with and", "both $ and €"];
    assert_contains(&advice, &reasons);
    assert_eq!(main_figure(&sandbox, "t"), ("total_销售额".into(), 15500.0));
}

#[test]
fn a_total_in_the_place_of_a_date_is_no_row() {
    for total in ["Total,", "Total,31", "合计,30"] {
        let (sandbox, advice) = subject_of(dated("Amount", [10, 20]) + total);
        assert_contains(&advice, &["Read 2 rows"]);
        assert_eq!(main_figure(&sandbox, "t").1, 30.0);
    }
}

#[test]
fn a_file_without_a_header_keeps_its_first_row() {
    for table in [
        "2024-03-13T10:00:00,web,1.25\n2024-03-14T10:00:00,app,2.50\n",
        "web\t1710324000\t1.25\napp\t1710410400\t2.50\n",
        "web\u{1}13 Mar 2024\u{1}1.25\napp\u{1}14 Mar 2024\u{1}2.50\n",
    ] {
        let (sandbox, advice) = subject_of(table);
        assert_contains(&advice, &["Read 2 rows", "no header"]);
        assert_eq!(main_figure(&sandbox, "t"), ("total_column_3".into(), 3.75));
    }
}
