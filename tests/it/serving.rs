//! The cache, the OpenAPI document, and what the server does over time.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::support::{Sandbox, VISITS_SMALL, assert_contains, chats, eventually};

const TOTAL: &str = "/api/v1/visits/total?grain=all";

/// A month table with one chat of each of `visitors` new visitors.
fn august(visitors: usize) -> String {
    let chats: String = (0..visitors).map(|id| format!("{id},2019-08-01 10:00:00,new{id},s,ip,,,,,,,0\n")).collect();
    format!("id,create_time,sid,session_id,ip,area,country,province,city,seo_source,origin_channel,msg_count\n{chats}")
}

#[test]
fn a_repeated_url_keeps_its_headers_and_its_guards() {
    let sandbox = Sandbox::with_visits_small();
    let origin = "https://bi.example.com";
    let server = sandbox.serve_with(&[("TALLYCUBE_API_KEY", "s3cret"), ("TALLYCUBE_CORS_ORIGINS", origin)]);
    let send = |method, more: &[(&str, &str)]| {
        server.send(method, TOTAL, &[&[("authorization", "Bearer s3cret"), ("origin", origin)], more].concat(), "")
    };
    let first = send("GET", &[]);
    // Often enough for each worker to know the URL, and to go back to the shared cache in between.
    for _ in 0..600 {
        let again = send("GET", &[]);
        assert_eq!((again.header("x-cache"), &again.body), ("hit", &first.body));
        assert_eq!(again.header("etag"), first.header("etag"));
        let headers = ["content-type", "cache-control", "x-content-type-options", "access-control-allow-origin"];
        assert_eq!(
            headers.map(|name| again.header(name)),
            ["application/json", "private, no-cache", "nosniff", origin]
        );
        assert_contains(again.header("vary"), &["Accept"]);
    }
    let metrics = server.send("GET", "/metrics", &[("authorization", "Bearer s3cret")], "");
    assert_contains(&metrics.body, &["tallycube_cache_hits_total 600"]);
    assert_eq!(server.get(TOTAL).status, 401);
    assert_eq!(send("DELETE", &[]).status, 405);
    assert_eq!(send("GET", &[("if-none-match", first.header("etag"))]).status, 304);
    assert_eq!(send("GET", &[("accept", "text/csv")]).header("content-type"), "text/csv; charset=utf-8");
    let forced = send("GET", &[("cache-control", "no-cache"), ("if-none-match", first.header("etag"))]);
    assert_eq!((forced.status, forced.header("x-cache")), (200, "miss"));
}

#[test]
fn equal_questions_share_one_cached_answer() {
    let server = Sandbox::with_visits_small().serve_owning();
    let first = server.get("/api/v1/visits/total?period=2019-07&province=广东&province=北京");
    assert_eq!(first.header("x-cache"), "miss");
    let reworded = json!({
        "cube": "visits", "measures": ["visitors", "sessions", "ips"], "grain": "day", "from": "2019-07", "to": "2019-07",
        "filters": [{"dimension": "province", "values": ["北京", "广东", "北京"]}]
    });
    let second = server.post("/api/v1/query", &reworded);
    assert_eq!(
        (second.header("x-cache"), second.header("etag"), &second.body),
        ("hit", first.header("etag"), &first.body)
    );

    let etag = server.get(TOTAL).header("etag").to_owned();
    assert_ne!(etag, first.header("etag"));
    assert_eq!(server.send("GET", TOTAL, &[("if-none-match", &etag)], "").status, 304);
    assert_eq!(server.send("GET", TOTAL, &[("cache-control", "no-cache")], "").header("x-cache"), "miss");
    let head = server.send("HEAD", TOTAL, &[], "");
    assert_eq!((head.status, head.header("content-type"), head.body.as_str()), (200, "application/json", ""));
    assert_contains(
        &server.get("/metrics").body,
        &["tallycube_cache_hits_total 3", "tallycube_cube_rows{cube=\"visits\"} 11"],
    );
}

#[test]
fn requests_in_flight_compute_once_and_a_full_queue_sheds() {
    let sandbox = chats::ingested(5, 20_000);
    let server = sandbox.serve_with(&[("TALLYCUBE_QUEUE_SIZE", "0"), ("RAYON_NUM_THREADS", "1")]);
    let together = |path: &(dyn Fn(usize) -> String + Sync)| {
        std::thread::scope(|scope| {
            let requests: Vec<_> = (0..32)
                .map(|number| (path(number), &server))
                .map(|(path, server)| scope.spawn(move || server.get(&path)))
                .collect();
            requests.into_iter().map(|request| request.join().unwrap()).collect::<Vec<_>>()
        })
    };
    let slow = "/api/v1/query?cube=visits&by=from_url,city&grain=hour";
    let equal = together(&|_| slow.to_owned());
    assert!(equal.iter().all(|reply| reply.status == 200));
    assert_eq!(equal.iter().filter(|reply| reply.header("x-cache") == "miss").count(), 1);

    let distinct = together(&|number| format!("{slow}&limit={}", number + 1));
    assert!(
        distinct.iter().all(|reply| reply.status == 200 || (reply.status, reply.header("retry-after")) == (503, "1"))
    );
    assert!([200, 503].iter().all(|status| distinct.iter().any(|reply| reply.status == *status)));
}

#[test]
fn twenty_snapshots_are_picked_up_under_load() {
    let sandbox = Sandbox::with_visits_small();
    let (server, is_over) = (sandbox.serve(), AtomicBool::new(false));
    let visitors = || server.api("visits/total?grain=all")["totals"]["visitors"].as_u64().unwrap();
    std::thread::scope(|scope| {
        let client = scope.spawn(|| {
            let mut seen = vec![(String::new(), 6)];
            while !is_over.load(Ordering::Relaxed) {
                let answer = server.api("visits/total?grain=all");
                let now = (answer["meta"]["data_version"].to_string(), answer["data"][0]["visitors"].as_u64().unwrap());
                let before = seen.last().unwrap();
                assert!(
                    if now.0 == before.0 { now.1 == before.1 } else { now.1 >= before.1 },
                    "{now:?} after {before:?}"
                );
                seen.push(now);
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
        });
        let publishing = scope.spawn(|| {
            for added in 1..=20 {
                sandbox.write("web_chat_ems_2019_08.csv", august(added));
                sandbox.ok(&["ingest", "visits", "web_chat_ems_2019_08.csv"]);
                eventually("the new snapshot is served", || visitors() == 6 + added as u64);
            }
        });
        let published = publishing.join();
        is_over.store(true, Ordering::Relaxed);
        assert!(published.is_ok() && client.join().is_ok());
    });
    sandbox.ok(&["rollback"]);
    eventually("the earlier snapshot is served", || visitors() == 25);
}

#[test]
fn a_damaged_file_leaves_the_old_snapshot_in_service() {
    let sandbox = Sandbox::with_visits_small();
    let server = sandbox.serve();
    let whole = std::fs::read(sandbox.db()).unwrap();
    sandbox.write("damaged", &whole[..whole.len() / 3]);
    std::fs::rename(sandbox.path("damaged"), sandbox.db()).unwrap();
    eventually("the damage is logged", || server.log().contains("the snapshot before stays in service"));
    assert_eq!(server.api("visits/total")["totals"]["visitors"], 6);
    assert_eq!(server.api("tables/visit_dws?groupType=5&time_type=5")["data"][0]["sid_total"], 6);

    std::fs::remove_file(sandbox.db()).unwrap();
    sandbox.ok(&["ingest", "visits", &format!("{VISITS_SMALL}/web_chat_ems_2019_06.csv")]);
    eventually("a whole file is served again", || server.api("visits/total")["totals"]["visitors"] == 3);
}

#[test]
fn a_scheduled_job_ingests_exports_and_reports_how_it_went() {
    let sandbox = Sandbox::with_visits_small();
    let job = "cron = '*/2 * * * * *'\nsubject = 'visits'\nsources = ['incoming']\nexports = [{ table = 'consult_dws', to = 'consult.csv' }]";
    sandbox.write("tallycube.toml", format!("[jobs.nightly]\n{job}"));
    let server = sandbox.serve();
    let last_run = || server.api("meta")["subjects"][0]["last_run"].clone();
    eventually("the job fails for want of its folder", || last_run()["outcome"] == "failed");
    eventually("status gives the cause", || {
        sandbox.ok(&["status"]).lines().any(|line| line.contains("failed") && line.contains("incoming"))
    });
    eventually("it shows in the metrics", || {
        server.get("/metrics").body.contains(r#"{subject="visits",outcome="failed"}"#)
    });
    assert!(last_run().get("error").is_none());

    sandbox.write("arriving/web_chat_ems_2019_08.csv", august(2));
    std::fs::rename(sandbox.path("arriving"), sandbox.path("incoming")).unwrap();
    eventually("the new month is served", || server.api("visits/total")["totals"]["visitors"] == 8);
    eventually("the table is exported", || sandbox.path("consult.csv").exists());
    eventually("a later run finds nothing new", || last_run()["outcome"] == "unchanged");
}

#[test]
fn the_committed_openapi_file_is_current() {
    let sandbox = Sandbox::with_visits_small();
    assert!(
        sandbox.ok(&["openapi"]) == include_str!("../../openapi/tallycube.json"),
        "it is stale: run `make openapi`"
    );

    let server = sandbox.serve();
    let spec = server.get("/openapi.json").json();
    assert_eq!(spec["components"]["schemas"]["VisitsTotalRow"]["required"], json!(["visitors", "sessions", "ips"]));
    assert_eq!(server.get("/docs").header("location"), "docs/");
    assert_contains(&server.get("/docs/swagger-initializer.js").body, &["../openapi.json"]);
}

#[test]
fn the_dashboard_is_embedded_and_needs_no_key() {
    let sandbox = Sandbox::with_visits_small();
    let server = sandbox.serve_with(&[("TALLYCUBE_API_KEY", "s3cret")]);
    let page = server.get("/");
    assert_contains(page.header("content-security-policy"), &["default-src 'none'", "script-src 'self';"]);
    assert_eq!(page.header("cache-control"), "no-cache");

    let assets: Vec<_> = page.body.split('"').filter(|text| text.starts_with("assets/")).collect();
    assert_eq!(assets.len(), 3, "{}", page.body);
    for asset in assets {
        let zipped = server.send("HEAD", &format!("/{asset}"), &[("accept-encoding", "gzip")], "");
        assert_eq!((zipped.status, zipped.header("content-encoding")), (200, "gzip"), "{asset}");
    }
    assert_eq!([server.get("/assets/missing.js").status, server.get("/map.json").status], [404, 401]);
}
