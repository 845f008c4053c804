//! Answers over HTTP on the eleven chats of tests/data/visits_small, worked out from those files.

use serde_json::{Value, json};

use crate::support::questions::texts;
use crate::support::{Sandbox, VISITS_SMALL};

fn rows(answer: &Value, keys: &[&str]) -> Vec<String> {
    texts(answer["data"].as_array().unwrap(), keys).iter().map(|row| row.join(" ")).collect()
}

#[test]
fn distinct_counts_for_ranges_and_filters() {
    let server = Sandbox::with_visits_small().serve_owning();
    for (question, [visitors, sessions, ips, consult_visitors]) in [
        ("", [6, 10, 6, 5]),
        ("period=2019-06", [3, 4, 3, 2]),
        ("period=2019-07", [5, 6, 5, 3]),
        ("period=2019-07-02", [0, 0, 0, 0]),
        ("from=2019-06-30&to=2019-07-01", [4, 6, 4, 4]),
        ("last=2d&to=2019-07-01&province=", [4, 6, 4, 4]),
        ("hour_of_day=9", [3, 4, 2, 3]),
        ("province=广东", [4, 7, 4, 3]),
        ("province=广东&origin_channel=微信", [3, 3, 2, 3]),
        ("from_url=https://www.example.com/java", [3, 4, 2, 3]),
        ("from_url.contains=/java", [3, 4, 2, 3]),
        ("from_url=(not set)", [2, 2, 2, 1]),
    ] {
        let answer =
            server.api(&format!("query?cube=visits&measures=visitors,sessions,ips,consult_visitors&{question}"));
        let expected =
            json!({"visitors": visitors, "sessions": sessions, "ips": ips, "consult_visitors": consult_visitors});
        assert_eq!((&answer["data"], &answer["totals"]), (&json!([expected]), &expected), "{question}");
    }
}

#[test]
fn the_general_query_limits_each_bucket() {
    let server = Sandbox::with_visits_small().serve_owning();
    let request = json!({
        "cube": "visits", "measures": ["visitors", "consult_rate"], "by": ["origin_channel"], "grain": "month",
        "from": "2019-06", "to": "2019-07-02", "limit": 1,
        "filters": [{"dimension": "province", "op": "in", "values": ["广东"]}]
    });
    let answer = server.post("/api/v1/query", &request).json();
    let row = |period: &str| json!({"period": period, "time": format!("{period}-01T00:00:00+08:00"), "origin_channel": "微信", "visitors": 1, "consult_rate": 1.0});
    let meta = json!({
        "from": "2019-06-01", "to": "2019-07-02", "grain": "month", "timezone": "Asia/Shanghai", "total_rows": 4,
        "coverage": {"from": "2019-06-29", "to": "2019-07-03", "until": "2019-07-03T23:59:59+08:00", "gaps": []},
        "partial": ["2019-06", "2019-07"],
        "data_version": server.api("meta")["data_version"], "source": "scan"
    });
    assert_eq!(
        answer,
        json!({"data": [row("2019-06"), row("2019-07")], "totals": {"visitors": 2, "consult_rate": 1.0}, "meta": meta})
    );
}

#[test]
fn the_eight_reports() {
    let server = Sandbox::with_visits_small().serve_owning();
    let report = |route: &str, keys: &[&str]| rows(&server.api(&format!("visits/{route}")), keys);
    assert_eq!(
        report("total", &["period", "visitors", "sessions", "ips"]),
        ["2019-06-29 1 1 1", "2019-06-30 3 3 3", "2019-07-01 3 3 3", "2019-07-02 0 0 0", "2019-07-03 2 3 2"]
    );
    assert_eq!(
        report("area-heatmap", &["province", "iso_code", "visitors"]),
        ["广东 CN-GD 4", "(not set) NULL 1", "北京 CN-BJ 1"]
    );
    assert_eq!(
        report("area-heatmap?level=city", &["province", "city", "visitors"]),
        ["广东 广州 3", "广东 深圳 2", "(not set) (not set) 1", "北京 北京 1"]
    );
    assert_eq!(
        report("consult-rate?last=2d", &["consult_rate", "consult_visitors", "visitors"]),
        ["NULL 0 0", "0.500000000 1 2"]
    );
    assert_eq!(
        report("visitors-and-consult-rate?grain=quarter", &["period", "visitors", "consult_rate"]),
        ["2019-Q2 3 0.666666667", "2019-Q3 5 0.600000000"]
    );
    let busy = |hour| [(0, 1), (9, 3), (14, 2), (20, 1), (23, 1)].iter().find(|it| it.0 == hour).map_or(0, |it| it.1);
    assert_eq!(
        report("hourly-trend", &["hour_of_day", "visitors"]),
        (0..24).map(|hour| format!("{hour} {}", busy(hour))).collect::<Vec<_>>()
    );
    assert_eq!(
        report("channel-share?limit=2", &["origin_channel", "visitors", "share"]),
        ["微信 4 0.500000000", "百度推广 3 0.375000000"]
    );
    assert_eq!(
        report("seo-share?period=2019-06", &["seo_source", "share"]),
        ["百度搜索 0.500000000", "(not set) 0.250000000", "站内 0.250000000"]
    );
    assert_eq!(
        report("top-pages?level=page", &["page", "visitors", "sessions"]),
        ["https://www.example.com/java 3 4", "https://www.example.com/python 2 2", "https://www.example.com/ui 1 2"]
    );
    assert_eq!(server.api("visits/top-pages")["meta"]["source"], "rollup");
    assert_eq!(
        report("total?period=2019-07-01T09&grain=hour", &["period", "time", "visitors"]),
        ["2019-07-01T09 2019-07-01T09:00:00+08:00 2"]
    );
}

#[test]
fn a_missing_month_is_a_gap_without_zeros() {
    let sandbox = Sandbox::new();
    let july = std::fs::read_to_string(format!("{VISITS_SMALL}/web_chat_ems_2019_07.csv")).unwrap();
    sandbox.write("web_chat_ems_2019_09.csv", july.replace("2019-07", "2019-09"));
    sandbox.ok(&["ingest", "visits", VISITS_SMALL, "web_chat_ems_2019_09.csv"]);
    let answer = sandbox.serve().api("visits/total?period=2019&grain=month");
    assert_eq!(rows(&answer, &["period", "visitors"]), ["2019-06 3", "2019-07 5", "2019-09 5"]);
    assert_eq!(answer["meta"]["coverage"]["gaps"], json!([{"from": "2019-08-01", "to": "2019-08-31"}]));
}

#[test]
fn values_and_wide_table_rows() {
    let server = Sandbox::with_visits_small().serve_owning();
    let values =
        |query: &str| rows(&server.api(&format!("cubes/visits/dimensions/city/values?{query}")), &["value", "rows"]);
    assert_eq!(values(""), ["广州 4", "北京 3", "深圳 3", "(not set) 1"]);
    assert_eq!(values("province=广东&offset=1"), ["深圳 3"]);
    assert_eq!(values("search=京"), ["北京 3"]);

    let answer = server.api("tables/visit_dws?groupType=5&time_type=4&limit=1&offset=1");
    let row = json!({
        "sid_total": 5, "sessionid_total": 6, "ip_total": 5, "area": "-1", "seo_source": "-1", "origin_channel": "-1",
        "hourinfo": "-1", "quarterinfo": "3", "time_str": "2019-Q3", "from_url": "-1", "groupType": "5", "time_type": "4",
        "yearinfo": "2019", "monthinfo": "-1", "dayinfo": "-1"
    });
    assert_eq!((&answer["data"], &answer["meta"]["total_rows"]), (&json!([row]), &json!(2)));
    assert_eq!(server.api("tables/consult_dws?area=' OR '1'='1")["data"], json!([]));
}

#[test]
fn csv_opens_in_a_spreadsheet_as_text() {
    let sandbox = Sandbox::new();
    let june = std::fs::read_to_string(format!("{VISITS_SMALL}/web_chat_ems_2019_06.csv")).unwrap();
    sandbox.write("web_chat_ems_2019_06.csv", june.replace("微信", r#""=SUM(1,2)""#));
    sandbox.ok(&["ingest", "visits", "web_chat_ems_2019_06.csv"]);
    let server = sandbox.serve();
    let expected = "\u{feff}origin_channel,visitors,share\n百度推广,2,0.5\n(not set),1,0.25\n\"'=SUM(1,2)\",1,0.25\n";
    let by_header = server.send("GET", "/api/v1/visits/channel-share", &[("accept", "text/csv")], "");
    assert_eq!((by_header.body.as_str(), by_header.header("content-type")), (expected, "text/csv; charset=utf-8"));
    assert_eq!(server.get("/api/v1/visits/channel-share?format=csv").body, expected);
    assert_eq!(sandbox.ok(&["query", "visits", "channel-share", "--format", "csv"]), expected);
    assert_eq!(server.api("visits/channel-share")["data"][2]["origin_channel"], "=SUM(1,2)");
}
