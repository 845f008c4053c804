use std::process::Command;

use postgres_protocol::message::frontend;

use super::client::{self, TEXT};
use super::{ENDLESS, Port, SERVE, assert_refused, small_warehouse};
use crate::support::eventually;

/// Needs more than 64 MB.
const SPILLING: &str = "SELECT count(DISTINCT md5(n::text)) FROM generate_series(1, 1500000) AS n";

#[test]
fn cancelling_or_leaving_stops_the_work() {
    let port = Port::small(&[("TALLYCUBE_QUERY_TIMEOUT", "1h")]);
    let mut client = port.client();
    let wait_for = |queries| eventually("the queue has its length", || port.metric("queue_length") == queries);
    for is_prepared in [false, true] {
        let key = client.key;
        std::thread::scope(|scope| {
            let running = scope.spawn(|| match is_prepared {
                true => client.prepare(ENDLESS, &[]).and_then(|_| client.execute(&[], TEXT, 0)),
                false => client.query(ENDLESS),
            });
            wait_for(1);
            client::cancel(&port.address, (key.0, key.1 ^ 1));
            assert!(!running.is_finished(), "a wrong secret cancelled it");
            eventually("it is cancelled", || {
                client::cancel(&port.address, key);
                running.is_finished()
            });
            assert_eq!(running.join().unwrap().unwrap_err().code, "57014");
        });
        wait_for(0);
        assert_eq!(client.rows("SELECT count(*) FROM visits"), [["11"]]);
    }
    client.send(|out| frontend::query(ENDLESS, out).unwrap());
    wait_for(1);
    drop(client);
    wait_for(0);
}

#[test]
fn sigterm_waits_for_statements_in_flight_and_not_for_idle_connections() {
    let slow = "SELECT count(*) FROM generate_series(1, 700000000) AS n WHERE n % 7 = 0";
    for is_prepared in [false, true] {
        let mut port = Port::small(&[("TALLYCUBE_QUERY_TIMEOUT", "1h")]);
        let (mut client, mut idle) = (port.client(), port.client());
        idle.rows("SELECT 1");
        idle.prepare("SELECT 1", &[]).and_then(|_| idle.execute(&[], TEXT, 0)).unwrap();
        // Preparing takes a turn in the queue too, which must not be taken for the statement's.
        client.prepare(slow, &[]).unwrap();
        eventually("it is prepared", || port.metric("queue_length") == 0);
        let running = std::thread::spawn(move || match is_prepared {
            true => client.execute(&[], TEXT, 0),
            false => client.query(slow),
        });
        eventually("it runs", || port.metric("queue_length") == 1 || running.is_finished());
        assert!(Command::new("kill").arg(port.server.child.id().to_string()).status().unwrap().success());
        assert_eq!(running.join().unwrap().unwrap().rows, [[Some("100000000".into())]]);
        eventually("the server stops", || port.server.child.try_wait().unwrap().is_some_and(|it| it.success()));
    }
}

#[test]
fn rows_time_and_memory_are_limited() {
    let port = Port::small(&[("TALLYCUBE_MAX_ROWS", "10"), ("TALLYCUBE_SQL__MEMORY", "64MB")]);
    let client = &mut port.client();
    assert_eq!(client.rows("SELECT sid FROM visits LIMIT 10").len(), 10);
    assert_refused(client, "SELECT sid FROM visits", "54000", "at most 10 rows");
    assert_refused(client, "SELECT * FROM generate_series(1, 1000000000000)", "54000", "COPY, a cursor");
    let hoard = "SELECT length(string_agg(lpad(n::text, 1000), ',')) FROM generate_series(1, 200000) AS n";
    assert_refused(client, hoard, "53200", "sql.memory");
    assert_refused(client, "SELECT lpad('', 2000000000)", "54000", "up to 1000");
    client.rows("SET statement_timeout = 100");
    assert_refused(client, ENDLESS, "57014", "time limit of 100ms");
    eventually("DuckDB stops", || port.metric("queue_length") == 0);

    let hurried = Port::small(&[("TALLYCUBE_QUERY_TIMEOUT", "200ms")]);
    let client = &mut hurried.client();
    client.rows("SET statement_timeout = '1h'");
    assert_refused(client, ENDLESS, "57014", "time limit of 200ms");
}

#[test]
fn what_a_killed_server_spilled_is_removed_by_the_next() {
    let variables = [("TALLYCUBE_SQL__MEMORY", "64MB")];
    let spill = |port: &Port| {
        assert_eq!(port.client().rows(SPILLING), [["1500000"]]);
        let files = glob::glob(port.sandbox.path("*.spill-*/*").to_str().unwrap()).unwrap();
        files.map(Result::unwrap).collect::<Vec<_>>()
    };
    let first = Port::small(&variables);
    let left = spill(&first);
    drop(first.server);
    assert!(!left.is_empty() && left.iter().all(|file| file.exists()), "{left:?}");
    let next = Port::new(first.sandbox, &variables);
    assert!(spill(&next).iter().all(|file| !left.contains(file)));
}

#[test]
fn a_disk_that_takes_no_more_is_named() {
    // A limit on the size of files fails a write as a full disk does, and needs no root.
    let (sandbox, mut command) = (small_warehouse(), Command::new("sh"));
    command.args(["-c", r#"trap '' XFSZ; ulimit -f 64; exec "$@""#, "sh", env!("CARGO_BIN_EXE_tallycube")]).args(SERVE);
    command.current_dir(sandbox.path("")).env_clear().env("TALLYCUBE_SQL__MEMORY", "64MB");
    let port = Port::start(sandbox, command);
    let client = &mut port.client();
    assert_refused(client, SPILLING, "53100", "cannot spill to the disk beside the warehouse: File too large");
    assert_eq!(client.rows("SELECT count(*) FROM visits"), [["11"]]);
}

#[test]
fn huge_and_deep_statements_are_refused() {
    let port = Port::small(&[]);
    let client = &mut port.client();
    let nested = |open: &str, close: &str, times| format!("SELECT {}1{}", open.repeat(times), close.repeat(times));
    let too_deep = [
        nested("(", ")", 20_000),
        nested("abs(", ")", 10_000),
        nested("(SELECT ", ")", 5_000),
        nested("ARRAY[", "]", 10_000),
        nested("- ", "", 40_000),
        nested("CASE WHEN true THEN ", " END", 5_000),
        nested("", " + 1", 24_000),
        nested("", "::int", 24_000),
        nested("", " IS NULL", 24_000),
        nested("", " UNION SELECT 1", 10_000),
        format!("SELECT 1 FROM visits{}", " JOIN visits ON true".repeat(5_000)),
        format!("SELECT 1::int{}", "[]".repeat(20_000)),
    ];
    too_deep.iter().for_each(|sql| assert_refused(client, sql, "54001", "nested too deeply"));
    // At its depth limit the parser takes NOT for a name.
    assert_refused(client, &nested("NOT ", "", 40_000), "42601", "NOT");
    assert_refused(client, &nested("", ", 1", 30_000), "54000", "50000 tokens");
    assert_refused(client, &format!("SELECT '{}'", "x".repeat(1 << 20)), "54000", "1 MiB");

    assert_eq!(client.rows(&nested("", " + 1", 250)), [["251"]]);
    assert_eq!(client.rows(&nested("abs(", ")", 20)), [["1"]]);
    let many = (0..5_000).map(|number| format!("'p{number}', ")).collect::<String>();
    assert_eq!(
        client.rows(&format!("SELECT count(DISTINCT sid) FROM visits WHERE province IN ({many}'广东')")),
        [["4"]]
    );

    let prepared =
        client.exchange(|out| (0..1025).for_each(|it| frontend::parse(&format!("s{it}"), "", [], out).unwrap()));
    assert_eq!(prepared.unwrap_err().message, "a connection holds at most 1024 prepared statements. Close some");
}
