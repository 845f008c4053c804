//! Several statements in one message, transactions and cursors.

use postgres_protocol::message::frontend;

use super::client::{Client, TEXT};
use super::{Port, assert_refused};

/// Messages in the order in which they are sent, each with what PostgreSQL answers: the rows and tags, any error's code,
/// and the state of the transaction.
const SCRIPT: &[(&str, &str)] = &[
    ("SELECT 1; SELECT 'a;b' ;; -- ;\n SELECT 3", "1, SELECT 1, a;b, SELECT 1, 3, SELECT 1, I"),
    ("SELECT 1; SELECT * FROM nowhere; SELECT 3", "1, SELECT 1, 42P01, I"),
    ("SELECT 1; SELECT FROM WHERE (; SELECT 3", "42601, I"),
    ("SET application_name = 'kept'", "SET, application_name=kept, I"),
    ("SET application_name = 'lost'; SELECT * FROM nowhere", "SET, 42P01, I"),
    ("SHOW application_name", "kept, SHOW, I"),
    (
        "BEGIN; SET application_name = 'a'; COMMIT; SET application_name = 'b'; FETCH c",
        "BEGIN, SET, COMMIT, SET, 34000, application_name=a, I",
    ),
    ("SET LOCAL application_name = 'brief'; SHOW application_name", "SET, brief, SHOW, I"),
    ("BEGIN; SELECT * FROM nowhere; ROLLBACK", "BEGIN, 42P01, E"),
    ("ROLLBACK", "ROLLBACK, I"),
    ("SELECT '文';\nPREPARE one AS SELECT 'é;'; PREPARE two AS SELECT 2", "文, SELECT 1, PREPARE, PREPARE, I"),
    ("EXECUTE two; EXECUTE one; DEALLOCATE ALL", "2, SELECT 1, é;, SELECT 1, DEALLOCATE ALL, I"),
    ("SAVEPOINT s", "25P01, I"),
    (
        "BEGIN; SAVEPOINT s; SET application_name = 'c'; DECLARE c CURSOR FOR SELECT 1",
        "BEGIN, SAVEPOINT, SET, DECLARE CURSOR, application_name=c, T",
    ),
    ("ROLLBACK TO s; FETCH c", "ROLLBACK, 34000, application_name=a, E"),
    ("ROLLBACK TO SAVEPOINT s; RELEASE s", "ROLLBACK, RELEASE, T"),
    ("RELEASE s", "3B001, E"),
    ("ROLLBACK", "ROLLBACK, I"),
    ("DECLARE c CURSOR FOR SELECT 1", "25P01, I"),
    ("DECLARE c CURSOR FOR SELECT 1; FETCH ALL c", "DECLARE CURSOR, 1, FETCH 1, I"),
    ("BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT * FROM generate_series(1, 12)", "BEGIN, DECLARE CURSOR, T"),
    (
        "FETCH 0 c; MOVE 0 c; FETCH FIRST c; FETCH c; FETCH 2 FROM c",
        "FETCH 0, MOVE 0, 1, FETCH 1, 2, FETCH 1, 3, 4, FETCH 2, T",
    ),
    (
        "MOVE 0 c; MOVE FORWARD 2 IN c; FETCH RELATIVE 2 c; FETCH ABSOLUTE 10 c",
        "MOVE 1, MOVE 2, 8, FETCH 1, 10, FETCH 1, T",
    ),
    ("FETCH FORWARD 5 C; FETCH NEXT c; MOVE ALL c; MOVE 0 c", "11, 12, FETCH 2, FETCH 0, MOVE 0, MOVE 0, T"),
    (
        "DECLARE h CURSOR WITH HOLD FOR SELECT * FROM generate_series(1, 3); FETCH h; COMMIT",
        "DECLARE CURSOR, 1, FETCH 1, COMMIT, I",
    ),
    ("FETCH c", "34000, I"),
    ("DECLARE h CURSOR WITH HOLD FOR SELECT 1", "42P03, I"),
    (
        "BEGIN; FETCH h; DECLARE g CURSOR WITH HOLD FOR SELECT 1; ROLLBACK",
        "BEGIN, 2, FETCH 1, DECLARE CURSOR, ROLLBACK, I",
    ),
    ("FETCH g", "34000, I"),
    ("FETCH FORWARD ALL h; CLOSE h; CLOSE h", "3, FETCH 1, CLOSE CURSOR, 34000, I"),
    ("DECLARE b NO SCROLL CURSOR FOR SELECT 1; FETCH b; FETCH PRIOR b", "DECLARE CURSOR, 1, FETCH 1, 55000, I"),
    (
        "DECLARE b BINARY CURSOR FOR SELECT 1094861636; FETCH b; CLOSE ALL",
        "DECLARE CURSOR, ABCD, FETCH 1, CLOSE CURSOR ALL, I",
    ),
    ("SET SESSION AUTHORIZATION DEFAULT; CLOSE ALL; UNLISTEN *", "SET, CLOSE CURSOR ALL, UNLISTEN, I"),
];

/// Each with its whole output.
const COPIES: &[(&str, &str)] = &[
    ("", "a,\"b\"\t\\N\t\t1\\\\\\t\\n\n"),
    ("(DELIMITER ',', NULL 'nil')", "a\\,\"b\",nil,,1\\\\\\t\\n\n"),
    ("(FORMAT csv, HEADER)", "w,\"x,\",y,z\n\"a,\"\"b\"\"\",,\"\",\"1\\\t\n\"\n"),
    (
        "WITH (FORMAT 'csv', HEADER off, DELIMITER E'\\t', NULL 'nil', ENCODING 'utf-8')",
        "\"a,\"\"b\"\"\"\tnil\t\t\"1\\\t\n\"\n",
    ),
    ("(FORMAT csv, QUOTE '''', ESCAPE '\\', DELIMITER ';', FORCE_QUOTE *)", "'a,\"b\"';;'';'1\\\\\t\n'\n"),
    ("WITH DELIMITER AS '|' NULL AS '-' CSV HEADER QUOTE AS '$' FORCE QUOTE y", "w|x,|y|z\na,\"b\"|-|$$|$1\\\t\n$\n"),
];

pub fn follow_script(client: &mut Client) {
    for (sql, expected) in SCRIPT {
        assert_eq!(client.transcript(|out| frontend::query(sql, out).unwrap()), *expected, "{sql}");
    }
    let row = r#"SELECT 'a,"b"' AS w, NULL::text AS "x,", '' AS y, '1\' || chr(9) || chr(10) AS z"#;
    for (options, expected) in COPIES {
        assert_eq!(client.copy(&format!("COPY ({row}) TO STDOUT {options}")), expected.as_bytes(), "{options}");
    }
    assert_eq!(client.copy(r"COPY (SELECT '\.') TO STDOUT CSV"), b"\"\\.\"\n");
    let header = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
    let binary = |sql| format!("COPY (SELECT 7, NULL::text {sql}) TO STDOUT (FORMAT binary)");
    assert_eq!(client.copy(&binary("")), [header, &b"\0\x02\0\0\0\x04\0\0\0\x07\xff\xff\xff\xff\xff\xff"[..]].concat());
    assert_eq!(client.copy(&binary("LIMIT 0")), [header, &b"\xff\xff"[..]].concat());

    // A FETCH that is itself read in parts, and a portal that SQL fetches from.
    client.rows("BEGIN; DECLARE c CURSOR FOR SELECT * FROM generate_series(1, 9)");
    let transcript = client.transcript(|out| {
        frontend::parse("", "FETCH 3 c", [], out).unwrap();
        Client::bind("p", out);
        (0..2).for_each(|_| frontend::execute("p", 2, out).unwrap());
        frontend::parse("", "SELECT * FROM generate_series(5, 9)", [], out).unwrap();
        Client::bind("q", out);
        frontend::execute("q", 1, out).unwrap();
        frontend::sync(out);
    });
    assert_eq!(transcript, "1, 2, suspended, 3, FETCH 1, 5, suspended, T");
    assert_eq!(client.rows("FETCH q; FETCH c; COMMIT"), [["6"], ["4"]]);
    assert_eq!(client.prepare("SELECT 1; SELECT 2", &[]).unwrap_err().code, "42601");
}

#[test]
fn messages_transactions_cursors_and_copies_go_as_in_postgresql() {
    follow_script(&mut Port::small(&[]).client());
}

#[test]
fn what_cursors_and_copy_cannot_do_is_refused() {
    let port = Port::small(&[]);
    let client = &mut port.client();
    assert_refused(client, "DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT 1", "0A000", "only forward");
    for (options, code, cause) in [
        ("(FORMAT parquet)", "22023", "text, csv or binary"),
        ("(DELIMITER '||')", "22023", "single byte"),
        ("(DELIMITER 'n')", "22023", "cannot be the delimiter"),
        ("CSV NULL ','", "22023", "the text for NULL"),
        ("(QUOTE '$')", "42601", "no option `quote`"),
        ("(HEADER, HEADER)", "42601", "twice"),
        ("(ENCODING 'GBK')", "0A000", "only UTF8"),
        ("CSV FORCE QUOTE nothing", "42703", "`nothing`"),
    ] {
        assert_refused(client, &format!("COPY visits TO STDOUT {options}"), code, cause);
    }
    let (deep, prefixes) = (" + 1".repeat(400), ["DECLARE c CURSOR WITH HOLD FOR (", "COPY ("]);
    for (prefix, suffix) in prefixes.into_iter().zip([")", ") TO STDOUT"]) {
        assert_refused(client, &format!("{prefix}SELECT 1{deep}{suffix}"), "54001", "too deeply");
    }
    (0..64).for_each(|number| drop(client.rows(&format!("DECLARE c{number} CURSOR WITH HOLD FOR SELECT 1"))));
    assert_refused(client, "DECLARE more CURSOR WITH HOLD FOR SELECT 1", "54000", "at most 64 open results");
    client.rows("DISCARD ALL");
    client.prepare("COPY public.visits (sid, province) TO STDOUT CSV", &[]).unwrap();
    assert_eq!(client.execute(&[], TEXT, 0).unwrap().copied.split(|byte| *byte == b'\n').count(), 11 + 1);
}
