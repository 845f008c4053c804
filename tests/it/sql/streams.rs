//! Results that stay open: what they may hold, and what ends them.

use postgres_protocol::message::frontend;

use super::client::{Client, TEXT};
use super::{ENDLESS, KEY, Port, assert_refused};
use crate::support::{assert_contains, eventually};

/// No memory or disk would hold it.
const BOUNDLESS: &str = "SELECT n, lpad('', 100, 'x') AS filler FROM generate_series(1, 1000000000000) AS n";

#[test]
fn cursors_portals_and_copies_have_no_row_limit() {
    let port = Port::small(&[("TALLYCUBE_MAX_ROWS", "10"), ("TALLYCUBE_SQL__MEMORY", "64MB")]);
    let client = &mut port.client();
    client.rows(&format!("BEGIN; DECLARE c CURSOR FOR {BOUNDLESS}"));
    assert_eq!(client.rows("FETCH 20000 c").len(), 20_000);
    assert_eq!(client.rows("MOVE 500000 c; FETCH c")[0][0], "520001");
    client.prepare(BOUNDLESS, &[]).unwrap();
    assert!(client.execute(&[], TEXT, 15_000).unwrap().is_suspended);
    let next = client.exchange(|out| frontend::execute("rows", 15_000, out).unwrap()).unwrap().texts();
    assert_eq!([&next[0][0], &next[14_999][0]], ["15001", "30000"]);
    assert_eq!(port.metric("queue_length"), 0, "an open result takes no turn");

    // More bytes than all results together may hold.
    let sql = "COPY (SELECT n, lpad('', 100, 'x') FROM generate_series(1, 200000) AS n) TO STDOUT";
    let expected: String = (1..=200_000).map(|n| format!("{n}\t{}\n", "x".repeat(100))).collect();
    assert!(client.copy(sql) == expected.as_bytes());
}

#[test]
fn open_results_share_one_budget() {
    let port = Port::small(&[("TALLYCUBE_SQL__MEMORY", "64MiB")]);
    let (mut hoarder, mut other) = (port.client(), port.client());
    let declare = |number: usize| format!("DECLARE c{number} CURSOR WITH HOLD FOR {BOUNDLESS}");
    let refused = (0..16).find(|&number| hoarder.query(&declare(number)).is_err());
    assert!(refused.is_some_and(|number| number > 1), "{refused:?}");
    assert_refused(&mut other, &declare(0), "53200", "the 16.0 MiB that `sql.memory` leaves");
    assert_eq!(other.rows("SELECT count(*) FROM visits"), [["11"]]);
    assert_eq!(hoarder.rows("MOVE 100000 c0; FETCH c0")[0][0], "100001");
    drop(hoarder);
    eventually("the memory is free", || other.query(&declare(0)).is_ok());
    let large = "SELECT lpad(n::text, 1000) FROM generate_series(1, 20000) AS n";
    assert_refused(&mut other, large, "53200", "COPY or a cursor");
}

#[test]
fn the_time_limit_is_for_each_wait_and_a_failed_cursor_stays_failed() {
    let port = Port::small(&[("TALLYCUBE_QUERY_TIMEOUT", "2s")]);
    let client = &mut port.client();
    client.rows(&format!("DECLARE c CURSOR WITH HOLD FOR {BOUNDLESS}; DECLARE d CURSOR WITH HOLD FOR {BOUNDLESS}"));
    assert_refused(client, "MOVE ALL c", "57014", "time limit of 2s");
    assert_refused(client, "FETCH c", "55000", "has failed");
    assert_eq!(client.rows("MOVE 100000 d; FETCH d")[0][0], "100001");
    client.rows("SET statement_timeout = 200");
    assert_refused(client, &format!("COPY ({BOUNDLESS}) TO STDOUT"), "57014", "time limit of 200ms");
    assert_refused(client, &format!("COPY ({ENDLESS}) TO STDOUT"), "57014", "time limit of 200ms");
    eventually("DuckDB stops", || port.metric("queue_length") == 0);
}

#[test]
fn a_client_that_stops_reading_loses_its_results() {
    let port = Port::small(&[("TALLYCUBE_SQL__IDLE_TIMEOUT", "500ms")]);
    let (mut idle, mut stuck) = (port.client(), port.client());
    idle.rows(&format!("DECLARE c CURSOR WITH HOLD FOR {BOUNDLESS}"));
    stuck.send(|out| frontend::query(&format!("COPY ({BOUNDLESS}) TO STDOUT"), out).unwrap());
    eventually("it is closed", || port.server.log().contains("whose client read nothing"));
    assert_eq!(stuck.reply().unwrap_err().code, "closed");
    assert_refused(&mut idle, "FETCH c", "55000", "sql.idle_timeout");
    assert_eq!(idle.rows("CLOSE c; SELECT 1"), [["1"]]);
}

#[test]
fn a_cursor_keeps_its_snapshot_until_three_newer_ones_are_read() {
    let port = Port::small(&[]);
    let client = &mut port.client();
    let declare = |client: &mut Client, name: usize| {
        let rows = "SELECT n, sid FROM generate_series(1, 1000000000) AS n, visits";
        client.rows(&format!("DECLARE c{name} CURSOR WITH HOLD FOR {rows}"));
    };
    declare(client, 0);
    for newer in 1..=3 {
        let header = include_str!("../../data/visits_small/web_chat_ems_2019_07.csv").lines().next().unwrap();
        let chat = format!("{header}\n90{newer},2020-0{newer}-01 10:00:00,n{newer},new{}\n", ",".repeat(19));
        port.sandbox.write(&format!("more/web_chat_ems_2020_0{newer}.csv"), chat);
        port.sandbox.ok(&["ingest", "visits", "more"]);
        eventually("it is served", || client.rows("SELECT count(*) FROM visits") == [[(11 + newer).to_string()]]);
        declare(client, newer);
        if newer == 2 {
            assert!(client.rows("MOVE 300000 c0; FETCH 30000 c0").iter().all(|row| row[1] != "new"));
        }
    }
    assert_refused(client, "MOVE 1000000 c0", "72000", "3 newer snapshots");
    assert_eq!(client.rows("MOVE 300000 c1; FETCH c1").len(), 1);
}

#[test]
fn runaway_statements_leave_http_its_turns() {
    let port =
        Port::small(&[("TALLYCUBE_QUERY_TIMEOUT", "1h"), ("TALLYCUBE_QUEUE_SIZE", "1"), ("RAYON_NUM_THREADS", "2")]);
    let runaway = "WITH RECURSIVE r (n) AS (SELECT 0 UNION ALL SELECT (n + 1) % 9 FROM r) SELECT count(*) FROM r";
    let mut clients: Vec<Client> = Vec::new();
    // Four turns and one place to wait.
    for length in 1..=5 {
        clients.push(port.client());
        clients[length - 1].send(|out| frontend::query(runaway, out).unwrap());
        eventually("it is in the queue", || port.metric("queue_length") == length as u64);
    }
    assert_refused(&mut port.client(), "SELECT 1", "53000", "more queries than it can take");
    let headers = [("authorization", &*format!("Bearer {KEY}")), ("connection", "close")];
    let report = port.server.send("GET", "/api/v1/query?cube=visits&measures=visitors&period=2019", &headers, "");
    assert_eq!(report.status, 200, "{}", report.body);
    drop(clients);
    eventually("they stop", || port.metric("queue_length") == 0);
}

#[test]
fn an_oversized_message_is_refused_before_its_body_comes() {
    let port = Port::small(&[]);
    let client = &mut port.client();
    let length = 20_u32 << 20;
    client.send(|out| out.extend([b'Q'].into_iter().chain(length.to_be_bytes())));
    let failure = client.reply().unwrap_err();
    assert_eq!(failure.code, "54000");
    assert_contains(&failure.message, &["at most 8 MiB"]);
    client.send(|out| out.resize(length as usize - 4, b' '));
    assert_eq!(client.prepare(&" ".repeat(9 << 20), &[]).unwrap_err(), failure);
    assert_eq!(client.rows("SELECT 1"), [["1"]]);
}
