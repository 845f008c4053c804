//! Bounds with a zone, and `SET TIME ZONE`. The subject's clock is 8 hours ahead of UTC.

use super::client::TEXT;
use super::{Port, assert_refused, route};
use crate::support::Sandbox;

/// 2019-12-31T16:00:00Z is 1577808000.
fn port() -> Port {
    let sandbox = Sandbox::new();
    let times = [
        "2019-12-31 23:59:00",
        "2020-01-01 00:00:00",
        "2020-01-01 07:59:59",
        "2020-01-01 08:00:00",
        "2020-01-01 09:10:00",
    ];
    let lines = times.iter().zip(1..).map(|(time, id)| format!("{id},{time},v{id},s{id},ip,,中国,广东,c,seo,app,1\n"));
    let header = "id,create_time,sid,session_id,ip,area,country,province,city,seo_source,origin_channel,msg_count\n";
    sandbox.write("chats/web_chat_ems_2020_01.csv", header.to_owned() + &lines.collect::<String>());
    sandbox.write("chats/web_chat_text_ems_2020_01.csv", "id,from_url\n1,https://example.com/\n");
    sandbox.ok(&["ingest", "visits", "chats"]);
    Port::new(sandbox, &[])
}

#[test]
fn a_bound_with_a_zone_selects_its_instants_on_both_routes() {
    let port = port();
    let client = &mut port.client();
    let panel = "FROM visits WHERE create_time BETWEEN '2020-01-01T00:00:00Z' AND '2020-01-01T06:00:00.5Z'";
    let bounds = [
        ("create_time >= '2020-01-01T00:00:00Z'", "2"),
        ("create_time < '2019-12-31 11:00:00-05'", "1"),
        ("create_time >= timestamptz '2020-01-01 00:00:00+00'", "2"),
        ("create_time >= to_timestamp(1577808000)", "4"),
        // These name a time on the wall clock.
        ("create_time >= '2020-01-01 08:00:00'", "2"),
        ("create_time >= to_timestamp('2020-01-01 08', 'YYYY-MM-DD HH24')", "2"),
        ("create_time >= date_trunc('month', date '2020-01-20')", "4"),
        ("create_time >= date_trunc('month', timestamptz '2020-01-20 00:00Z')", "4"),
        ("create_time >= date_trunc('hour', timestamptz '2020-01-01 00:30Z')", "2"),
    ];
    for (engine, zone) in itertools::iproduct!(["on", "off"], ["Asia/Shanghai", "America/New_York"]) {
        client.rows(&format!("SET tallycube.engine = {engine}; SET TIME ZONE '{zone}'"));
        for (bound, expected) in bounds {
            let sql = format!("SELECT count(*) FROM visits WHERE {bound}");
            assert_eq!(client.rows(&sql), [[expected]], "{bound} in {zone}");
            assert_eq!(route(client, &sql), if engine == "on" { "engine" } else { "DuckDB" }, "{bound}");
        }
        let since_midnight = "SELECT max(create_time - date_trunc('day', create_time::date)) FROM visits";
        assert_eq!(client.rows(since_midnight), [["23:59:00"]], "in {zone}");
        let bins = "date_bin('7 hours', create_time, '2020-01-01T00:00:00Z')";
        assert_eq!(client.rows(&format!("SELECT DISTINCT extract(epoch FROM {bins})::int {panel}")), [["1577836800"]]);
        let buckets = format!(
            "SELECT floor(extract(epoch from create_time)/3600)*3600 AS \"time\", count(*) {panel} GROUP BY 1 ORDER BY 1"
        );
        assert_eq!(client.rows(&buckets), [["1577836800", "1"], ["1577840400", "1"]]);
    }
    // Grafana would take a time without a zone for one in UTC.
    client.rows("RESET ALL");
    let days = format!("SELECT date_trunc('day', create_time) AS \"time\", count(*) {panel} GROUP BY 1");
    assert_eq!(route(client, &days), "engine");
    let reply = client.query(&days).unwrap();
    assert_eq!((reply.columns[0].1, reply.texts().concat()), (1184, vec!["2020-01-01 00:00:00+08".into(), "2".into()]));
    let plain = "SELECT min(create_time), extract(epoch FROM min(create_time)) FROM visits";
    assert_eq!(client.rows(plain), [["2019-12-31 23:59:00", "1577836740.000000"]]);

    client.prepare("SELECT count(*) FROM visits WHERE create_time >= $1", &[1184]).unwrap();
    assert_eq!(client.execute(&[Some(b"2019-12-31 19:00:00-05")], TEXT, 0).unwrap().texts(), [["2"]]);
}

#[test]
fn a_session_sets_its_zone() {
    let port = port();
    let client = &mut port.client();
    for (zone, shown, noon) in [
        ("'europe/berlin'", "Europe/Berlin", "2020-07-01 14:00:00+02"),
        ("-7", "<-07>+07", "2020-07-01 05:00:00-07"),
        ("INTERVAL '+05:30' HOUR TO MINUTE", "<+05:30>-05:30", "2020-07-01 17:30:00+05:30"),
        ("LOCAL", "Asia/Shanghai", "2020-07-01 20:00:00+08"),
        ("'UTC'", "UTC", "2020-07-01 12:00:00+00"),
    ] {
        client.rows(&format!("SET TIME ZONE {zone}"));
        assert_eq!(client.rows("SHOW TIME ZONE"), [[shown]]);
        let times = "SELECT timestamptz '2020-07-01T12:00:00Z', min(create_time) FROM visits";
        assert_eq!(client.rows(times), [[noon, "2019-12-31 23:59:00"]]);
    }
    assert_refused(client, "SET TIME ZONE 'Mars'", "22000", "Mars");
    let began = client.rows("BEGIN; SELECT now()");
    assert_eq!(client.rows("SELECT now()"), began);
    assert_ne!(client.rows("COMMIT; SELECT now()"), began);
}
