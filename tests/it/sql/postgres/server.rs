//! A real PostgreSQL and a port, which hold the same rows in a table `things`.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use itertools::Itertools;
use rand::prelude::*;

use super::vocabulary::{COLUMNS, literals};
use crate::sql::client::Client;
use crate::sql::{KEY, Port};
use crate::support::{Sandbox, eventually};

pub const ZONE: &str = "America/New_York";
pub const ROWS: usize = 12;

/// PostgreSQL refuses to run as root. The shell's input ends when the tests do, however they end.
const SERVE: &str = r#"set -e
    folder=$(mktemp -d) && cd "$folder" && echo "$2" > password
    as=""
    if [ "$(id -u)" = 0 ]; then chown -R nobody . && as="setpriv --reuid=nobody --regid=nogroup --clear-groups"; fi
    $as "$POSTGRES_BIN/initdb" -D data -U ann -A scram-sha-256 --pwfile password --locale C.UTF-8 --no-sync > /dev/null
    $as "$POSTGRES_BIN/pg_ctl" -D data -l log -w start -o "-p $1 -h 127.0.0.1 -k '' -c jit=off -c log_min_messages=panic" > /dev/null
    read -r _ || true
    $as "$POSTGRES_BIN/pg_ctl" -D data -m immediate stop > /dev/null
    rm -rf "$folder""#;

const SUBJECT: &str = r#"
    [cubes.things]
    table = "things_dwd"
    sql = "rows.sql"
    time = "sold"
    dimensions.city = {}
    measures.rows = { count = true }
    measures.words = { distinct = "word" }
    measures.money = { sum = "price" }
    measures.units = { sum = "amount" }
    measures.large = { sum = "price", where = "amount > 2" }"#;

pub struct Pair {
    pub postgres: Client,
    pub port: Client,
    pub served: Port,
    shell: Child,
}

impl Pair {
    pub fn start(random: &mut StdRng) -> Pair {
        assert!(std::env::var("POSTGRES_BIN").is_ok(), "run these through `make test-real`");
        let number = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
        let shell = Command::new("sh").args(["-c", SERVE, "sh", &number, KEY]).stdin(Stdio::piped()).spawn().unwrap();
        let rows = (0..ROWS).map(|id| COLUMNS.map(|(name, kind)| field(random, id, name, kind))).collect_vec();
        let served = Port::new(warehouse(&rows), &[]);
        let address = format!("127.0.0.1:{number}");
        let connect = || Client::connect(&address, "postgres", KEY);
        eventually("PostgreSQL starts", || std::net::TcpStream::connect(&address).is_ok() && connect().is_ok());
        let mut postgres = connect().unwrap();
        let columns = COLUMNS.iter().map(|(name, kind)| format!("{name} {kind}")).join(", ");
        let quoted = |field: &&str| if field.is_empty() { "NULL".to_owned() } else { format!("'{field}'") };
        let values = rows.iter().map(|row| format!("({})", row.iter().map(quoted).join(", "))).join(", ");
        postgres.rows(&format!("CREATE TABLE things ({columns}); INSERT INTO things VALUES {values}"));
        postgres.rows(&format!("SET TIME ZONE '{ZONE}'"));
        Pair { postgres, port: served.client(), served, shell }
    }
}

impl Drop for Pair {
    fn drop(&mut self) {
        drop(self.shell.stdin.take());
        let _ = self.shell.wait();
    }
}

/// Empty for NULL.
fn field(random: &mut StdRng, id: usize, name: &str, kind: &str) -> &'static str {
    let choices = match name {
        "id" => return id.to_string().leak(),
        // Around both changes of the clocks, and the ends of months and years.
        "sold" => return literals("timestamp")[id % 9],
        _ if random.random_bool(0.15) => return "",
        "city" => &["Oslo", "北京", "oslo"][..],
        "word" => &["k1 and k2", "Thomas", "a%b_c", "héllo wörld", "12", "a,b,,c", "https://example.com/a/7?q=1"],
        "price" => &["0.00", "12.50", "-0.05", "1999.99", "2.50", "0.15"],
        "span" => &["1 day", "02:30:00", "14 months 3 days", "-90 minutes", "00:00:00.25"],
        _ => &literals(kind)[..5],
    };
    choices.choose(random).unwrap()
}

fn warehouse(rows: &[[&str; COLUMNS.len()]]) -> Sandbox {
    let (sandbox, names) = (Sandbox::new(), COLUMNS.map(|(name, _)| name));
    let declared =
        names.iter().map(|name| format!("{name}.type = '{}'", if *name == "sold" { "timestamp" } else { "text" }));
    // A cube shows the columns that its measures read.
    let reads_all = names.iter().filter(|name| **name != "city").map(|name| format!("{name} IS NULL")).join(" OR ");
    let subject = format!(
        "name = 'things'\ntimezone = '{ZONE}'\n[sources.lines]\ntime = ['sold']\nchanged_file = 'replace'\n\
         columns = {{ {} }}\n{SUBJECT}\nmeasures.gaps = {{ count = true, where = '{reads_all}' }}",
        declared.format(", ")
    );
    sandbox.write("things/subject.toml", subject);
    let typed = COLUMNS.iter().map(|(name, kind)| format!("CAST({name} AS {kind}) AS {name}")).join(", ");
    sandbox.write("things/rows.sql", format!("SELECT {typed} FROM lines"));
    let lines = rows
        .iter()
        .map(|row| row.iter().map(|it| if it.contains(',') { format!("\"{it}\"") } else { it.to_string() }).join(","));
    sandbox.write("lines.csv", format!("{}\n{}\n", names.join(","), lines.format("\n")));
    sandbox.ok(&["ingest", "things", "lines.csv", "--schema", "things"]);
    sandbox
}
