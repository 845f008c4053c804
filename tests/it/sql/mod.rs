//! The SQL port, through a socket.

mod batches;
mod client;
mod closed;
mod limits;
mod login;
mod meaning;
mod postgres;
mod protocol;
mod routes;
mod streams;
mod zones;

use std::process::Command;
use std::sync::LazyLock;

use self::client::Client;
use crate::support::{Sandbox, Server, assert_contains};

const KEY: &str = "open sesame";
const SERVE: [&str; 5] = ["serve", "--listen", "127.0.0.1:0", "--sql-listen", "127.0.0.1:0"];
/// Would run for hours.
const ENDLESS: &str = "SELECT count(*) FROM generate_series(1, 1000000000000) AS n WHERE n % 7 = 8";

struct Port {
    server: Server,
    address: String,
    sandbox: Sandbox,
}

impl Port {
    fn new(sandbox: Sandbox, variables: &[(&str, &str)]) -> Port {
        let mut command = sandbox.command(&SERVE);
        command.envs(variables.iter().copied());
        Port::start(sandbox, command)
    }

    fn start(sandbox: Sandbox, mut command: Command) -> Port {
        command.env("TALLYCUBE_API_KEY", KEY);
        let server = Server::start(command);
        let log = server.log();
        let address = log.split_once("postgresql://").unwrap().1.split_once('/').unwrap().0.to_owned();
        Port { server, address, sandbox }
    }

    fn small(variables: &[(&str, &str)]) -> Port {
        Port::new(small_warehouse(), variables)
    }

    fn client(&self) -> Client {
        Client::connect(&self.address, "tallycube", KEY).unwrap()
    }

    fn metric(&self, name: &str) -> u64 {
        // An open HTTP connection would delay the server's stop.
        let headers = [("authorization", &*format!("Bearer {KEY}")), ("connection", "close")];
        let metrics = self.server.send("GET", "/metrics", &headers, "").body;
        metrics.lines().find_map(|line| line.strip_prefix(&format!("tallycube_{name} "))).unwrap().parse().unwrap()
    }
}

/// The eleven chats of tests/data/visits_small, ingested once for all tests.
fn small_warehouse() -> Sandbox {
    static FILE: LazyLock<Vec<u8>> = LazyLock::new(|| std::fs::read(Sandbox::with_visits_small().db()).unwrap());
    let sandbox = Sandbox::new();
    sandbox.write("tallycube.duckdb", &*FILE);
    sandbox
}

#[track_caller]
fn assert_refused(client: &mut Client, sql: &str, code: &str, cause: &str) {
    let shown: String = sql.chars().take(200).collect();
    let failure = client.query(sql).err().unwrap_or_else(|| panic!("not refused: {shown}"));
    assert_eq!(failure.code, code, "{shown}: {}", failure.message);
    assert_contains(&failure.message, &[cause]);
}

/// The first line of EXPLAIN, without its label.
#[track_caller]
fn route(client: &mut Client, sql: &str) -> String {
    client.rows(&format!("EXPLAIN {sql}"))[0][0].replace("Route: ", "")
}
