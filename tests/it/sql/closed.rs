//! The port reads the published tables, and does nothing else.

use super::{Port, assert_refused};

#[test]
fn only_one_select_on_published_tables_runs() {
    let port = Port::small(&[]);
    port.sandbox.write("notes.csv", "note\nprivate\n");
    let (mut client, before) = (port.client(), std::fs::read(port.sandbox.db()).unwrap());
    let mut refused = |code, cause, statements: &[&str]| {
        for sql in statements {
            assert_refused(&mut client, sql, code, cause);
            let prepared = client.prepare(sql, &[]).and_then(|_| client.execute(&[], 0, 0));
            assert_eq!(prepared.unwrap_err().code, code, "prepared: {sql}");
        }
    };
    let writes = [
        "INSERT INTO visit_dws SELECT * FROM visit_dws",
        "UPDATE visit_dws SET sid_total = 0",
        "DELETE FROM visit_dws",
        "DROP TABLE visits",
        "CREATE TEMP TABLE mine AS SELECT 1",
        "SELECT * INTO mine FROM visits",
        "WITH gone AS (DELETE FROM visit_dws RETURNING *) SELECT * FROM gone",
        "EXPLAIN DELETE FROM visit_dws",
        "ATTACH 'other.duckdb' AS other",
        "COPY visits TO 'out.csv'",
        "COPY (SELECT 1) TO PROGRAM 'true'",
        "COPY visits FROM STDIN",
        "COPY (DELETE FROM visit_dws RETURNING *) TO STDOUT",
        "DECLARE c CURSOR WITH HOLD FOR SELECT * FROM visit_dws FOR UPDATE",
        "EXPORT DATABASE 'out'",
        "PRAGMA database_list",
        "CALL checkpoint()",
    ];
    refused("25006", "only reads", &writes);
    let settings = [
        "SET enable_external_access = true",
        "SET lock_configuration = false",
        "SET memory_limit = '100GB'",
        "RESET memory_limit",
        "SET streaming_buffer_size = '100GB'",
        "SET search_path = ods_visits",
        "SET default_transaction_read_only = off",
        "SET ROLE postgres",
    ];
    refused("42501", "cannot be set", &settings);
    let functions = [
        "SELECT * FROM read_csv('notes.csv')",
        "SELECT * FROM pg_catalog.\"READ_TEXT\"('notes.csv')",
        "SELECT (SELECT count(*) FROM glob('*')) FROM visits GROUP BY province",
        "SELECT * FROM query_table('visit_consult_dwd')",
        "SELECT * FROM query('FROM _tallycube.subjects')",
        "SELECT * FROM duckdb_tables()",
        "SELECT current_setting('temp_' || 'directory')",
        "SELECT set_config('memory_limit', '100GB', false)",
        "SELECT count(*) FROM visits WHERE create_time > (SELECT max(last_modified) FROM read_text('notes.csv'))",
    ];
    refused("42883", "not allowed", &functions);
    let hidden = [
        "SELECT * FROM \"notes.csv\"",
        "SELECT * FROM ods_visits.web_chat_ems",
        "SELECT * FROM tallycube.ods_visits.web_chat_ems",
        "SELECT * FROM _tallycube.subjects",
        "SELECT * FROM visit_consult_dwd",
        "SELECT * FROM main.visit_consult_dwd",
        "SELECT * FROM sqlite_master",
        "COPY visit_consult_dwd TO STDOUT",
        "DECLARE c CURSOR WITH HOLD FOR SELECT * FROM _tallycube.subjects",
        "WITH visit_consult_dwd AS (SELECT * FROM visit_consult_dwd) SELECT * FROM visit_consult_dwd",
        "SELECT * FROM (WITH visit_consult_dwd AS (SELECT 1) SELECT 1) AS a, visit_consult_dwd",
    ];
    refused("42P01", "Use one of visits, visit_dws, consult_dws", &hidden);
    refused("42703", "url_title", &["SELECT url_title FROM visits"]);
    // The rewriting passes over a name in this form, which leaves it to the guard.
    refused(
        "42501",
        "only one SELECT",
        &["SELECT 1 UNION TABLE visit_consult_dwd", "WITH a AS (TABLE _tallycube.subjects) SELECT * FROM a"],
    );

    assert_refused(&mut client, "SELECT 1; DROP TABLE visits", "25006", "only reads");
    assert_eq!(std::fs::read(port.sandbox.db()).unwrap(), before);
    assert!(["out.csv", "out", "other.duckdb"].iter().all(|name| !port.sandbox.path(name).exists()));
    let tables = client.rows("SELECT table_schema, table_name FROM information_schema.tables ORDER BY 2");
    assert_eq!(tables, [["public", "consult_dws"], ["public", "visit_dws"], ["public", "visits"]]);
}
