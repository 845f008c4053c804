//! A warehouse in a temporary folder, the real binary, and a server on a free loopback port.

pub mod chats;
pub mod questions;
pub mod reports;
mod server;
pub mod workbooks;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
pub use server::Server;
use tempfile::TempDir;

pub const VISITS_SMALL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/visits_small");

/// The working folder of every command, and so the place of the default warehouse and settings.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox(tempfile::tempdir().unwrap())
    }

    pub fn with_visits_small() -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.ok(&["ingest", "visits", VISITS_SMALL]);
        sandbox
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn db(&self) -> PathBuf {
        self.path("tallycube.duckdb")
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tallycube"));
        for (name, _) in
            std::env::vars().filter(|(name, _)| name.starts_with("TALLYCUBE_") || name.starts_with("RUST_"))
        {
            command.env_remove(name);
        }
        command.args(args).current_dir(self.0.path());
        command
    }

    /// Standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        assert!(output.status.success(), "{args:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Standard error of a command that must fail, without a panic.
    #[track_caller]
    pub fn fails(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(matches!(output.status.code(), Some(1 | 2)), "{args:?} ended with {}: {message}", output.status);
        message
    }

    /// The answer of `tallycube query`.
    #[track_caller]
    pub fn query(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[&["query", "--format", "json"], args].concat())).unwrap()
    }

    /// The rows of a query on the published file, each value as text and NULL as `NULL`.
    #[track_caller]
    pub fn sql(&self, query: &str) -> Vec<Vec<String>> {
        rows(&tallycube::warehouse::open_read_only(&self.db()).unwrap(), query)
    }

    pub fn serve(&self) -> Server {
        self.serve_with(&[])
    }

    /// A server that keeps its folder for as long as it runs.
    pub fn serve_owning(self) -> Server {
        let mut server = self.serve();
        server.folder = Some(self.0);
        server
    }

    pub fn serve_with(&self, variables: &[(&str, &str)]) -> Server {
        let mut command = self.command(&["serve", "--listen", "127.0.0.1:0"]);
        command.envs(variables.iter().copied());
        Server::start(command)
    }
}

#[track_caller]
pub fn rows(db: &duckdb::Connection, query: &str) -> Vec<Vec<String>> {
    let mut statement = db.prepare(&format!("SELECT coalesce(COLUMNS(*)::TEXT, 'NULL') FROM ({query})")).unwrap();
    let rows = statement.query_map([], |row| (0..row.as_ref().column_count()).map(|column| row.get(column)).collect());
    rows.unwrap().map(Result::unwrap).collect()
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
}

/// `FUZZ_ROUNDS=100` makes the fuzzing tests try a hundred times as much.
pub fn fuzz_rounds() -> usize {
    std::env::var("FUZZ_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

/// Waits for something that another process does.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !holds() {
        assert!(started.elapsed().as_secs() < 120, "never happened: {what}");
        std::thread::sleep(std::time::Duration::from_millis(25));
    }
}
