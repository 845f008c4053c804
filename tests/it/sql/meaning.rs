//! Statements mean what they mean to PostgreSQL. The expected values are from its manual, and from the files' rows.

use super::{Port, assert_refused, route};
use crate::support::{Sandbox, VISITS_SMALL, assert_contains, eventually};

const SERIES_LIMIT: &str = r#"
    SELECT DATE_TRUNC('month', create_time) AS create_time, province AS province, COUNT(DISTINCT sid) AS "COUNT_DISTINCT(sid)"
    FROM public.visits JOIN (
        SELECT province AS province__, COUNT(DISTINCT sid) AS mme_inner__ FROM public.visits
        WHERE create_time >= TO_DATE('2019-01-01', 'YYYY-MM-DD') GROUP BY province ORDER BY mme_inner__ DESC LIMIT 1
    ) AS series_limit ON province = province__
    WHERE create_time < TO_TIMESTAMP('2020-01-01 00:00:00.000000', 'YYYY-MM-DD HH24:MI:SS.US')
    GROUP BY DATE_TRUNC('month', create_time), province ORDER BY "COUNT_DISTINCT(sid)" DESC LIMIT 10000"#;

#[test]
fn what_could_be_read_in_two_ways_is_refused() {
    let port = Port::small(&[]);
    let client = &mut port.client();
    for expression in ["'abc' ~ 'x' || 'y'", "~1 + 1", "@ -3 + 1", "1 + ~2 + 3"] {
        assert_refused(client, &format!("SELECT {expression}"), "0A000", "Add brackets");
    }
    assert_eq!(client.rows("SELECT 'abc' ~ ('x' || 'y'), ~(1 + 1), 'a' || 1 + 2 || 'b'"), [["f", "-3", "a3b"]]);
    assert_refused(client, "SELECT date '01/04/2024'", "22000", "year first");
    assert_eq!(client.rows("SELECT date '01/24/2024'"), [["2024-01-24"]]);
}

#[test]
fn expressions_are_postgresqls() {
    let port = Port::small(&[]);
    let client = &mut port.client();
    for (expression, expected) in [
        ("7 / 2", "3"),
        ("7.0 / 2", "3.5000000000000000"),
        ("sum(7::bigint) / 2", "3.5000000000000000"),
        ("(SELECT concat(sum(NULL::numeric), sum(1e25)))", "10000000000000000000000000"),
        ("round(1::numeric / 3, 5)", "0.33333"),
        ("1e15::float8 + 37.25", "1.0000000000000372e+15"),
        ("1e23::float8", "9.999999999999999e+22"),
        ("3944592000::float4", "3.9445919e+09"),
        ("0.1234567891::float", "0.1234567891"),
        (r"'it''''s \' || E'a\'b' || $$'$$", r"it''s \a'b'"),
        (r"'a_' LIKE 'a\_' AND 'ab' NOT LIKE 'a\_'", "t"),
        ("'thomas' ~ 'hom' AND 'thomas' !~ 'HOM' AND 'thomas' ~* 'HOM'", "t"),
        ("to_date('05 Dec 2000', 'DD Mon YYYY')", "2000-12-05"),
        ("to_timestamp('2019-07-01 09:30:00.250000', 'YYYY-MM-DD HH24:MI:SS.US')", "2019-07-01 09:30:00.25+08"),
        (r#"to_char(timestamp '2002-04-20 17:31:12', 'yyyy"年"MM HH12:MI:SS')"#, "2002年04 05:31:12"),
        ("timestamptz '2019-07-01 00:00:00+00'", "2019-07-01 08:00:00+08"),
        ("current_date = now()::date", "t"),
        (r#"ARRAY['a"b', NULL]"#, r#"{"a\"b",NULL}"#),
        (
            "lpad('7', 2, '0') || btrim(' x ') || substring('Thomas' FROM 2 FOR 3) || position('om' IN 'Thomas')",
            "07xhom3",
        ),
        ("(SELECT x FROM (VALUES (1), (NULL)) AS v (x) ORDER BY x DESC FETCH FIRST 1 ROW ONLY)", "NULL"),
        ("(SELECT count(v.msg_count) FROM ONLY visits AS v) + (SELECT count(msg_count) FROM visits *)", "22"),
        // A keyword to DuckDB alone.
        ("(SELECT anti.x FROM (SELECT 1 AS x) AS anti)", "1"),
        ("(WITH visits AS (SELECT * FROM visits LIMIT 2), b AS (SELECT * FROM visits) SELECT count(*) FROM b)", "2"),
        (
            "(WITH RECURSIVE t (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM t WHERE n < 100) SELECT sum(n) FROM t)",
            "5050",
        ),
    ] {
        assert_eq!(client.rows(&format!("SELECT {expression}")), [[expected]], "{expression}");
    }
    let named = client.query(r#"SELECT COUNT(*), 1 + 1, Province, 1 AS Low, 2 AS "A""""b" FROM VISITS GROUP BY 3"#);
    let names: Vec<_> = named.unwrap().columns.into_iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["count", "?column?", "province", "low", r#"A""b"#]);
    assert_refused(client, "SELECT count(*) / 0 FROM visits", "22012", "NULLIF");
    assert_refused(client, "SELECT province, count(*) FROM visits", "42803", "GROUP BY");
    assert_refused(client, "SELECT 1 +", "42601", "syntax error");
    assert_refused(client, "SELECT to_char(now(), 'RM')", "0A000", "YYYY");
}

#[test]
fn statements_from_habit_get_postgresqls_answers() {
    let port = Port::small(&[]);
    let client = &mut port.client();
    let rows = "FROM (SELECT timestamp '2019-07-01 09:30:05.25' + n / 151 * interval '1 day 1 second' AS t, \
        'a k' || n % 5 AS kw FROM generate_series(1, 300) AS n) AS rows";
    for (select, rest, expected) in [
        ("ceil(extract(month from t) / 3)", "GROUP BY 1", &["3"][..]),
        ("date_part('minute', t) / 60", "GROUP BY 1", &["0.5"]),
        ("round(count(*), 2) / 7", "", &["42.8571428571428571"]),
        ("trunc(count(*), 2) / 7, sign(count(*)) / 4", "", &["42.8571428571428571", "0.25"]),
        ("min(extract(second from t))", "", &["5.250000"]),
        ("cast(t AS varchar(10))", "GROUP BY cast(t AS varchar(10)) ORDER BY 1", &["2019-07-01", "2019-07-02"]),
        ("count(*)", "WHERE kw SIMILAR TO '%(k1|k2)%'", &["120"]),
        ("round(29::numeric / 200, 2)", "LIMIT 1", &["0.15"]),
        ("percentile_cont(0.5) WITHIN GROUP (ORDER BY x)", ", (VALUES (1.1), (1.2)) AS v (x)", &["1.15"]),
        ("substr('abcdef', -2)", "LIMIT 1", &["abcdef"]),
        ("timestamptz '2019-07-01 12:00+00' AT TIME ZONE 'UTC+8'", "LIMIT 1", &["2019-07-01 04:00:00"]),
        (r#"to_char(t, 'YYYY"Q"Q')"#, "GROUP BY 1", &["2019Q3"]),
        ("width_bucket(5.35, 0.024, 10.06, 5)", "LIMIT 1", &["3"]),
        (
            "(t + interval '1 month')::date, (t + interval '30 days')::date",
            "ORDER BY t LIMIT 1",
            &["2019-08-01", "2019-07-31"],
        ),
        ("interval '1 day' / 2", "LIMIT 1", &["12:00:00"]),
        ("count(*)", "WHERE left(kw, 1) = ANY('{a,b}')", &["300"]),
    ] {
        assert_eq!(client.rows(&format!("SELECT {select} {rows} {rest}")).concat(), expected, "{select}");
    }
    assert_refused(client, "SELECT 2147483647 + msg_count::int FROM visits", "22003", "verflow");
    assert_refused(client, r"SELECT sid ~ '(a)\1' FROM visits", "0A000", r"\1");
    assert_refused(client, "SELECT '1'::money", "0A000", "money");
}

#[test]
fn the_engine_and_its_cache_answer_charts() {
    let port = Port::small(&[]);
    let client = &mut port.client();
    let expected = [["2019-07-01 00:00:00", "广东", "4"], ["2019-06-01 00:00:00", "广东", "1"]];
    for (setting, hits, misses) in [("on", 0, 2), ("on", 2, 2), ("off", 2, 4)] {
        client.rows(&format!("SET tallycube.cache = {setting}"));
        assert_eq!(client.rows(SERIES_LIMIT), expected);
        assert_eq!((port.metric("cache_hits_total"), port.metric("cache_misses_total")), (hits, misses));
    }
    let explained = client.rows(&format!("EXPLAIN {SERIES_LIMIT}")).concat().join("\n");
    assert_contains(
        &explained,
        &["Route: engine\n", r#""order":["-visitors"],"limit":1"#, "joined values of province"],
    );
    let explained = client.rows("EXPLAIN SELECT avg(msg_count) FROM visits").concat().join("\n");
    assert_contains(&explained, &["Route: DuckDB", "reads the rows of visits", "avg(msg_count) is not a measure"]);
    let explained = client.rows("EXPLAIN SELECT * FROM visits ORDER BY create_time DESC LIMIT 1").concat().join("\n");
    assert_contains(&explained, &["Route: DuckDB", "Days of visits: 2019-07-03 to 2019-07-03"]);

    for (sql, expected) in [
        ("SELECT DISTINCT province FROM visits LIMIT 1000", "engine"),
        ("SELECT iso_code, count(DISTINCT sid) FROM (SELECT * FROM visits) AS virtual_table GROUP BY 1", "engine"),
        ("SELECT count(*) FROM visits WHERE create_time >= current_date - 7", "engine"),
        (
            "SELECT count(*) FROM visits WHERE create_time BETWEEN '2019-07-01' AND '2019-07-01 23:59:59.999999'",
            "engine",
        ),
        ("SELECT count(*) FROM visits WHERE create_time >= '2019-07-01 09:30:00'", "engine"),
        ("SELECT count(*) FROM (SELECT * FROM visits LIMIT 3) AS few", "DuckDB"),
        ("SELECT sum(sid_total) FROM visit_dws", "DuckDB"),
        ("SELECT sid, (SELECT count(*) FROM visits) FROM visits", "engine and DuckDB"),
    ] {
        assert_eq!(route(client, sql), expected, "{sql}");
    }
}

#[test]
fn sums_are_exact_and_a_sum_of_nothing_is_null() {
    let sandbox = Sandbox::new();
    let lines = "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country
1,a,pen,3,2011-01-04 10:00:00,0.10,7,France
2,a,pen,1,2011-01-04 23:59:59.5,0.01,7,France
3,b,,1,2011-01-05 10:00:00,,8,Spain
4,c,(not set),2,2011-01-06 10:00:00,1.50,9,Italy
C4,c,cup,-2,2011-01-07 10:00:00,1.50,9,Italy
";
    sandbox.write("lines.csv", lines);
    sandbox.ok(&["ingest", "retail", "lines.csv", "--schema", concat!(env!("CARGO_MANIFEST_DIR"), "/examples/retail")]);
    let port = Port::new(sandbox, &[]);
    let client = &mut port.client();
    let revenue = "SELECT (sum(quantity * unit_price) * 100)::bigint FROM retail";
    for (rest, expected) in [
        ("", &["31"][..]),
        ("WHERE country = 'Peru'", &["NULL"]),
        ("GROUP BY country ORDER BY country", &["31", "0", "NULL"]),
        ("GROUP BY country ORDER BY sum(quantity * unit_price) DESC LIMIT 1", &["NULL"]),
        ("WHERE product IS NULL", &["300"]),
    ] {
        assert_eq!(route(client, &format!("{revenue} {rest}")), "engine");
        assert_eq!(client.rows(&format!("{revenue} {rest}")).concat(), expected, "{rest}");
    }
    assert_eq!(client.rows(&format!("{revenue} WHERE invoiced_at <= '2011-01-04 23:59:59'")), [["30"]]);
    assert_eq!(client.rows("SELECT count(product) FROM retail"), [["3"]]);
}

#[test]
fn a_conditional_sum_is_null_without_rows_unless_else_says_zero() {
    let sandbox = Sandbox::new();
    sandbox.write("shop/rows.sql", "FROM sales");
    sandbox.write(
        "shop/subject.toml",
        r#"name = "shop"
        timezone = "UTC"
        [sources.sales]
        time = ["sold"]
        changed_file = "replace"
        columns = { sold = { type = "timestamp" }, city = { type = "text" }, items = { type = "integer" } }
        [cubes.shop]
        table = "shop_dwd"
        sql = "rows.sql"
        time = "sold"
        dimensions.city = {}
        measures.large = { count = true, where = "items > 5" }
        measures.large_items = { sum = "items", where = "items > 5" }"#,
    );
    sandbox.write("sales.csv", "sold,city,items\n2020-01-01 09:00,a,7\n2020-01-01 10:00,b,2\n");
    sandbox.ok(&["ingest", "shop", "sales.csv", "--schema", "shop"]);
    let port = Port::new(sandbox, &[]);
    let client = &mut port.client();
    for (sum, expected) in [
        ("sum(items) FILTER (WHERE items > 5)", ["7", "NULL"]),
        ("sum(CASE WHEN items > 5 THEN items ELSE 0 END)", ["7", "0"]),
        ("sum(CASE WHEN items > 5 THEN 1 END)", ["1", "NULL"]),
        ("sum(CASE WHEN items > 5 THEN 1 ELSE 0 END)", ["1", "0"]),
    ] {
        let sql = format!("SELECT {sum} FROM shop GROUP BY city ORDER BY city");
        assert_eq!(route(client, &sql), "engine", "{sum}");
        assert_eq!(client.rows(&sql).concat(), expected, "{sum}");
    }
}

#[test]
fn an_open_connection_follows_new_snapshots() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["ingest", "visits", &format!("{VISITS_SMALL}/*_06.csv")]);
    let port = Port::new(sandbox, &[]);
    let mut client = port.client();
    let both_routes = "SELECT (SELECT count(*) FROM visits), count(create_time) FROM visits";
    assert_eq!(client.rows(both_routes), [["4", "4"]]);
    port.sandbox.ok(&["ingest", "visits", VISITS_SMALL]);
    eventually("the new rows show", || client.rows(both_routes) == [["11", "11"]]);
    assert_refused(&mut client, "SELECT * FROM visit_consult_dwd", "42P01", "no table");
}
