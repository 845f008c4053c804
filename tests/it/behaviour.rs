//! Each behaviour analysis against a plain SQL statement of its definition.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};
use tallycube::engine::Kernel;
use tallycube::model::AnalysisKind;
use tallycube::query::{Limits, Preparation, Route, Snapshot};

use crate::support::questions::*;
use crate::support::{Sandbox, Server, chats, rows};

struct Chats {
    snapshot: Snapshot,
    /// Has `detail`, with each row's place `n` in time and its visitor's `first_seen`, and `loaded`, the covered days.
    db: duckdb::Connection,
    _folder: Sandbox,
}

impl Chats {
    /// Its earliest and some middle rows arrive last, which changes who was new in every later month.
    fn after_increments(seed: u64, rows: usize) -> Chats {
        let sandbox = chats::written(seed, rows);
        sandbox.ok(&["ingest", "visits", "chats/*_2020_0[13579].csv", "chats/*_2021_*"]);
        sandbox.ok(&["ingest", "visits", "chats"]);
        let snapshot = Snapshot::open(&sandbox.db(), Preparation::ForServing).unwrap();
        let db = snapshot.connect().unwrap();
        db.execute_batch(
            "CREATE TEMP TABLE detail AS SELECT *, row_number() OVER (ORDER BY create_time, id) AS n,
                 if(sid IS NULL, NULL, min(create_time) OVER (PARTITION BY sid)) AS first_seen FROM visit_consult_dwd;
             CREATE TEMP TABLE loaded AS SELECT unnest(generate_series(
                 min(create_time)::DATE::TIMESTAMP, max(create_time)::DATE::TIMESTAMP, INTERVAL 1 DAY)) AS day FROM detail;
             CREATE TEMP MACRO is_loaded(since, before) AS
                 since >= (SELECT min(day) FROM loaded) AND before <= (SELECT max(day) + INTERVAL 1 DAY FROM loaded)",
        )
        .unwrap();
        Chats { snapshot, db, _folder: sandbox }
    }

    fn ask(
        &self,
        route: Route,
        mut request: Value,
        parameters: Value,
        keys: &[&str],
        kernel: Option<Kernel>,
    ) -> Vec<Vec<String>> {
        request.as_object_mut().unwrap().extend(parameters.as_object().unwrap().clone());
        texts(ask(&self.snapshot, route, &request, Limits { kernel, ..Limits::NONE })["data"].as_array().unwrap(), keys)
    }

    fn check_new_and_repeating(&self, cases: u32) {
        let grains = select(&["hour", "day", "week", "month", "all"][..]);
        check(1, cases, (ranges(), filters(), grains, any::<bool>()), |(range, filters, grain, only_new)| {
            let (period, bucket) = match grain {
                "all" => ("'all'".to_owned(), format!("TIMESTAMP '{}'", range.start)),
                _ => (
                    period_sql(grain, "create_time"),
                    format!("greatest(date_trunc('{grain}', create_time), '{}')", range.start),
                ),
            };
            let expected = format!(
                "SELECT is_new, channel, count(sid), count(sid) FILTER (is_new), count(sid) FILTER (NOT is_new),
                     count(sid) FILTER (sessions > 1) {}
                 FROM (SELECT {period} AS period, coalesce(first_seen >= {bucket}, false) AS is_new, sid,
                           {} AS channel, count(DISTINCT session_id) AS sessions
                       FROM detail WHERE {} AND {} GROUP BY ALL)
                 WHERE is_new OR NOT {only_new} GROUP BY is_new, channel, period",
                if grain == "all" { "" } else { ", period" },
                dimension_sql("origin_channel"),
                range.sql(),
                filters_sql(&filters),
            );
            let expected = rows(&self.db, &expected).into_iter().sorted().collect_vec();
            let keys = [
                "is_new",
                "origin_channel",
                "visitors",
                "new_visitors",
                "returning_visitors",
                "repeat_visitors",
                "period",
            ];
            let mut request = scope(&range, &filters);
            request["filters"]
                .as_array_mut()
                .unwrap()
                .extend(only_new.then(|| json!({"dimension": "is_new", "values": [true]})));
            for kernel in [Kernel::Masks, Kernel::Table, Kernel::Partitions] {
                let parameters = json!({"grain": grain, "by": keys[..2], "measures": keys[2..6]});
                let found = self.ask(
                    Route::Query,
                    request.clone(),
                    parameters,
                    &keys[..6 + usize::from(grain != "all")],
                    Some(kernel),
                );
                prop_assert_eq!(&found.into_iter().sorted().collect_vec(), &expected, "by {:?}", kernel);
            }
            Ok(())
        });
    }

    fn check_retention(&self, cases: u32) {
        let (grains, cohorts) = (select(&["day", "week", "month"][..]), select(&["new", "active"][..]));
        let strategy = (ranges(), filters(), grains, cohorts, 1..9, some_filters(), some_filters());
        check(2, cases, strategy, |(range, filters, grain, cohort, offsets, entry, returning)| {
            let (in_range, passes, start, end) = (range.sql(), filters_sql(&filters), range.start, range.end);
            let is_final = format!(
                "is_loaded(greatest(cells.bucket, '{start}'), least(cells.bucket + INTERVAL 1 {grain}, '{end}'))
                 AND is_loaded(later, later + INTERVAL 1 {grain})"
            );
            let expected = format!(
                "WITH active AS (SELECT DISTINCT sid, date_trunc('{grain}', create_time) AS bucket FROM detail WHERE {passes} AND {}),
                 members AS (SELECT DISTINCT sid, date_trunc('{grain}', create_time) AS bucket
                     FROM (SELECT *, n = min(n) OVER (PARTITION BY sid) AS is_first FROM detail WHERE {passes} AND {in_range})
                     WHERE {} AND ('{cohort}' = 'active' OR is_first AND first_seen >= greatest(bucket, '{start}'))),
                 cells AS (SELECT DISTINCT date_trunc('{grain}', day) AS bucket, step, bucket + step * INTERVAL 1 {grain} AS later
                     FROM loaded, generate_series(1, {offsets}) AS steps (step) WHERE day + INTERVAL 1 DAY > '{start}' AND day < '{end}')
                 SELECT period, step, entities, if(is_final, so_far, NULL), {}, if(is_begun, so_far, NULL)
                 FROM (SELECT {} AS period, cells.bucket, step, later, count(members.sid) AS entities, count(active.sid) AS so_far
                     FROM cells LEFT JOIN members USING (bucket)
                     LEFT JOIN active ON active.sid = members.sid AND active.bucket = later
                     GROUP BY cells.bucket, step, later) AS cells,
                     LATERAL (SELECT {is_final} AS is_final, later <= (SELECT max(day) FROM loaded) AS is_begun)
                 ORDER BY cells.bucket, step",
                filters_sql(&returning),
                filters_sql(&entry),
                ratio_sql("if(is_final, so_far, NULL)", "entities"),
                period_sql(grain, "cells.bucket"),
            );
            let parameters = json!({"grain": grain, "cohort": cohort, "offsets": offsets, "start": listed(&entry), "return": listed(&returning)});
            let keys = ["period", "offset", "entities", "retained", "rate", "retained_so_far"];
            let found =
                self.ask(Route::Analysis(AnalysisKind::Retention), scope(&range, &filters), parameters, &keys, None);
            prop_assert_eq!(found, rows(&self.db, &expected));
            Ok(())
        });
    }

    fn check_lifecycle(&self, cases: u32) {
        check(3, cases, (ranges(), filters(), select(&["sid", "ip"][..]), 1..12), |(range, filters, entity, gap)| {
            let expected = format!(
                "WITH active AS (SELECT id, day, lag(day) OVER days AS before, lead(day) OVER days AS after
                     FROM (SELECT DISTINCT {entity} AS id, create_time::DATE AS day FROM detail WHERE {} AND {entity} NOTNULL)
                     WINDOW days AS (PARTITION BY id ORDER BY day))
                 SELECT day::DATE,
                     if(is_known, (SELECT count(*) FROM active WHERE active.day + {gap} = loaded.day AND (after IS NULL OR after > loaded.day)), NULL),
                     if(is_known, (SELECT count(*) FROM active WHERE active.day = loaded.day AND active.day - before >= {gap} + 1), NULL)
                 FROM (SELECT day, day - INTERVAL {gap} DAYS >= min(day) OVER () AS is_known FROM loaded) AS loaded WHERE day + INTERVAL 1 DAY > '{}' AND day < '{}' ORDER BY 1",
                filters_sql(&filters),
                range.start,
                range.end,
            );
            let (route, parameters) = (Route::Analysis(AnalysisKind::Lifecycle), json!({"entity": entity, "gap": gap}));
            let found = self.ask(route, scope(&range, &filters), parameters, &["period", "churned", "came_back"], None);
            prop_assert_eq!(found, rows(&self.db, &expected));
            Ok(())
        });
    }

    fn check_funnel(&self, cases: u32) {
        let steps = proptest::collection::vec(filter(), 1..=3);
        let windows = select(&[0, 1, 50, 86_399, 86_400, 9_000, 3_000_000][..]);
        check(
            4,
            cases,
            (ranges(), filters(), steps, any::<bool>(), windows),
            |(range, filters, steps, is_ordered, seconds)| {
                let rows_of = |step: &Filter| {
                    format!(
                        "(SELECT sid, n, create_time FROM detail WHERE {} AND {} AND {})",
                        range.sql(),
                        filters_sql(&filters),
                        step.sql()
                    )
                };
                // Every first-step row begins a chain, which goes on with the earliest fitting row after it.
                let mut chains = format!("(SELECT sid, n, create_time AS began FROM {})", rows_of(&steps[0]));
                let mut counts = vec![format!("(SELECT count(DISTINCT sid) FROM {chains})")];
                for step in &steps[1..] {
                    chains = format!(
                    "(SELECT chain.sid, next.n, began FROM {chains} AS chain ASOF JOIN {} AS next ON next.sid = chain.sid AND chain.n < next.n
                      WHERE next.create_time <= began + INTERVAL {seconds} SECONDS)",
                    rows_of(step)
                );
                    counts.push(format!(
                        "(SELECT count(DISTINCT sid) FROM {})",
                        if is_ordered { chains.clone() } else { rows_of(step) }
                    ));
                }
                let expected = format!(
                    "SELECT step, entities, {}, {} FROM (VALUES {}) AS steps (step, entities)
                     WHERE EXISTS (FROM loaded WHERE day + INTERVAL 1 DAY > '{}' AND day < '{}') WINDOW w AS (ORDER BY step) ORDER BY step",
                    ratio_sql("entities", "first(entities) OVER w"),
                    ratio_sql("entities", "lag(entities, 1, entities) OVER w"),
                    (1..).zip(counts).map(|(step, count)| format!("({step}, {count})")).format(", "),
                    range.start,
                    range.end,
                );
                let steps = steps.iter().map(|step| json!({"filters": [step.json()]})).collect_vec();
                let parameters = json!({"steps": steps, "mode": if is_ordered { "ordered" } else { "any" }, "window": format!("{seconds}s")});
                let keys = ["step", "entities", "rate", "step_rate"];
                let found =
                    self.ask(Route::Analysis(AnalysisKind::Funnel), scope(&range, &filters), parameters, &keys, None);
                prop_assert_eq!(found, rows(&self.db, &expected));
                Ok(())
            },
        );
    }

    fn check_paths(&self, cases: u32) {
        let dimensions = subsequence(&["province", "from_url"][..], 1);
        check(
            5,
            cases,
            (ranges(), filters(), dimensions, select(&[1, 3, 100][..]), 1..40, some_filters()),
            |(range, filters, dimension, depth, limit, entry)| {
                let station = dimension_sql(dimension[0]);
                let expected = format!(
                    "SELECT step, source, target, count(*) AS sessions
                 FROM (SELECT row_number() OVER w AS step, {station} AS source, lead({station}) OVER w AS target,
                           first({}) OVER w AS has_entered FROM detail
                       WHERE {} AND {} AND session_id NOTNULL WINDOW w AS (PARTITION BY session_id ORDER BY n))
                 WHERE step <= {depth} AND has_entered GROUP BY step, source, target
                 QUALIFY row_number() OVER (PARTITION BY step ORDER BY sessions DESC, source, target) <= {limit}
                 ORDER BY step, sessions DESC, source, target",
                    filters_sql(&entry),
                    range.sql(),
                    filters_sql(&filters),
                );
                let parameters =
                    json!({"dimension": dimension[0], "depth": depth, "limit": limit, "start": listed(&entry)});
                let keys = ["step", "source", "target", "sessions"];
                let found =
                    self.ask(Route::Analysis(AnalysisKind::Paths), scope(&range, &filters), parameters, &keys, None);
                prop_assert_eq!(found, rows(&self.db, &expected));
                Ok(())
            },
        );
    }

    fn check_all(&self, cases: u32) {
        self.check_new_and_repeating(cases);
        self.check_retention(cases);
        self.check_lifecycle(cases);
        self.check_funnel(cases);
        self.check_paths(cases);
    }
}

/// Half of the time, none.
fn some_filters() -> impl Strategy<Value = Vec<Filter>> {
    proptest::collection::vec(filter(), 0..=1)
}

fn listed(filters: &[Filter]) -> Vec<Value> {
    filters.iter().map(Filter::json).collect()
}

#[test]
fn analyses_equal_their_definitions() {
    Chats::after_increments(6, 8_000).check_all(48);
}

#[test]
fn also_when_threads_share_the_entities() {
    Chats::after_increments(7, 150_000).check_all(5);
}

#[test]
fn analyses_answer_urls_as_they_do_bodies() {
    let server = Sandbox::with_visits_small().serve_owning();
    // a: 百度推广 on 29 June, 微信 a day and a half-hour later. b: 百度推广 at midnight, 微信 next morning. 007: only the first.
    let steps = "steps=origin_channel=百度推广&steps=origin_channel.starts_with=微";
    let entities = |query: &str| {
        texts(server.api(&format!("funnel?cube=visits&{steps}&{query}"))["data"].as_array().unwrap(), &["entities"])
            .concat()
    };
    assert_eq!([entities(""), entities("window=25h"), entities("mode=any")], [["3", "1"], ["3", "2"], ["3", "4"]]);

    let by_url = server.get("/api/v1/retention?cube=visits&period=2019-06-30&offsets=4&format=csv");
    let cohort = "2019-06-30,2019-06-30T00:00:00+08:00";
    let expected = format!(
        "\u{feff}period,time,offset,entities,retained,rate,retained_so_far\n{cohort},1,2,1,0.5,1\n{cohort},2,2,0,0,0\n{cohort},3,2,0,0,0\n{cohort},4,2,,,\n"
    );
    assert_eq!(by_url.body, expected);
    let by_body = server
        .post("/api/v1/retention", &json!({"cube": "visits", "period": "2019-06-30", "offsets": 4, "format": "csv"}));
    assert_eq!((by_body.header("x-cache"), by_body.body.as_str()), ("hit", expected.as_str()));
}

/// On 1 June, visitors 1 to 3 come from a search engine and 4 does not. The next day 1 and 4 return by themselves.
fn site() -> Server {
    let visits = [
        (1, 1, "/ /a /cart"),
        (2, 1, "/ /a"),
        (3, 1, "/b /c"),
        (4, 1, "/ /d /cart"),
        (1, 2, "/e"),
        (4, 2, "/"),
        (5, 3, "/"),
    ];
    let mut log = String::new();
    for (visitor, day, paths) in visits {
        for (minute, path) in paths.split(' ').enumerate() {
            let referrer = if minute == 0 && day == 1 && visitor < 4 { "https://search.example/" } else { "-" };
            log += &format!(
                "203.0.113.{visitor} - - [0{day}/Jun/2024:10:0{minute}:00 +0000] \"GET {path} HTTP/1.1\" 200 1 \"{referrer}\" \"Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0\"\n"
            );
        }
    }
    let sandbox = Sandbox::new();
    sandbox.write("access.log", log);
    sandbox.ok(&["ingest", "weblog", "access.log", "--timezone", "UTC"]);
    sandbox.serve_owning()
}

fn lines(server: &Server, route: &str, keys: &[&str]) -> Vec<String> {
    texts(server.api(route)["data"].as_array().unwrap(), keys).iter().map(|row| row.join(" ")).collect()
}

#[test]
fn start_picks_who_enters_and_leaves_their_other_rows_alone() {
    let (server, searched) = (site(), "start=referrer.contains=search.example");
    let funnel = format!("funnel?cube=weblog&steps=path=/&steps=path=/a&steps=path=/cart&{searched}");
    assert_eq!(lines(&server, &funnel, &["name", "entities"]), ["/ 2", "/a 2", "/cart 1"]);
    assert_eq!(
        lines(&server, &format!("weblog/paths?{searched}"), &["step", "source", "target", "sessions"]),
        ["1 / /a 2", "1 /b /c 1", "2 /a /cart 1", "2 /a NULL 1", "2 /c NULL 1", "3 /cart NULL 1"]
    );
    let retention = |more: &str| {
        lines(&server, &format!("retention?cube=weblog&period=2024-06-01&offsets=1&{more}"), &["entities", "retained"])
    };
    assert_eq!(retention(searched), ["3 1"]);
    assert_eq!(retention("start=path=/&start=path=/b&return=path=/"), ["4 1"]);
}

#[test]
fn paths_with_few_stations_account_for_every_session() {
    assert_eq!(
        lines(&site(), "paths?cube=weblog&dimension=path&depth=1&stations=1", &["source", "target", "sessions"]),
        ["/ /a 2", "/ NULL 2", "(other) (other) 1", "(other) NULL 1", "/ (other) 1"]
    );
}
