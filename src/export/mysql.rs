//! Writing to a MySQL table, in one transaction.

use anyhow::{Context, Result, ensure};
use duckdb::Connection;
use itertools::Itertools;
use mysql::prelude::Queryable;
use mysql::{Conn, IsolationLevel, TxOpts, Value};

use super::{Replaces, Rows};
use crate::source::mysql::identifier;
use crate::warehouse::sql;

/// Well under the smallest usual `max_allowed_packet`, 4 MiB.
const STATEMENT_BYTES: usize = 1 << 20;
/// The binary collation keeps `a` and `A` apart.
const TEXT: &str = "CHARACTER SET utf8mb4 COLLATE utf8mb4_bin";
const REFUSED: &str = "the server refused the rows, and the table stays as it was. \
                       If a value doesn't fit, widen its column or export to a new table";

pub(super) fn write(db: &Connection, rows: &Rows, server: &mut Conn, table: &str, force: bool) -> Result<u64> {
    // Refuse a value rather than cut it, and take backslashes as `quoted` writes them.
    server.query_drop("SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'")?;
    let columns = rows.columns(db)?;
    prepare_table(server, rows, &columns, table, force)?;

    // At this level, two exports at once wait for each other and don't both add their rows.
    let mut transaction =
        server.start_transaction(TxOpts::default().set_isolation_level(Some(IsolationLevel::RepeatableRead)))?;
    let table = identifier(table);
    transaction.query_drop(format!("DELETE FROM {table} WHERE {}", condition(&rows.replaces))).context(REFUSED)?;

    let insert =
        format!("INSERT INTO {table} ({}) VALUES ", columns.iter().map(|(name, _)| identifier(name)).join(", "));
    let texts = columns.iter().map(|(name, kind)| match kind.as_str() {
        "BOOLEAN" => format!("{}::INTEGER::VARCHAR", sql::identifier(name)),
        _ => format!("{}::VARCHAR", sql::identifier(name)),
    });
    let (mut tuples, mut bytes, mut count) = (Vec::new(), 0, 0);
    let mut send = |tuples: &mut Vec<String>| {
        if tuples.is_empty() {
            return Ok(());
        }
        transaction.query_drop(format!("{insert}{}", tuples.drain(..).format(","))).context(REFUSED)
    };
    rows.stream(db, &texts.format(", ").to_string(), |row| {
        let tuple = format!("({})", row.iter().map(|value| quoted(*value)).format(","));
        if bytes + tuple.len() > STATEMENT_BYTES {
            send(&mut tuples)?;
            bytes = 0;
        }
        bytes += tuple.len();
        count += 1;
        tuples.push(tuple);
        Ok(())
    })?;
    send(&mut tuples)?;
    transaction.commit()?;
    Ok(count)
}

/// Creates the table, or checks that it may be written. Its comment says which export made it.
fn prepare_table(server: &mut Conn, rows: &Rows, columns: &[(String, String)], name: &str, force: bool) -> Result<()> {
    let (table, mark) = (identifier(name), format!("Tallycube export of {}", rows.name));
    let declared = |(name, kind): &(String, String)| {
        format!("{} {}", identifier(name), mysql_type(kind, rows.index.contains(name)))
    };
    let about = "SELECT table_comment, engine FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?";
    let Some((comment, engine)) = server.exec_first::<(String, Option<String>), _, _>(about, (name,))? else {
        let index = (!rows.index.is_empty())
            .then(|| format!("KEY ({})", rows.index.iter().map(|it| identifier(it)).join(", ")));
        let parts = columns.iter().map(declared).chain(index).join(", ");
        let comment = quoted(Some(&mark));
        return Ok(server.query_drop(format!("CREATE TABLE {table} ({parts}) ENGINE InnoDB {TEXT} COMMENT {comment}"))?);
    };
    let is_own = comment == mark;
    ensure!(
        is_own || force,
        "the table exists, and no export of {} created it. Name another, or give --force to replace its rows",
        rows.name
    );
    ensure!(
        engine.is_some_and(|engine| engine.eq_ignore_ascii_case("InnoDB")),
        "only an InnoDB table can change in one step. Run ALTER TABLE {table} ENGINE InnoDB, or name another table"
    );
    let names = "SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = ?";
    let present: Vec<String> = server.exec(names, (name,))?;
    for column in columns.iter().filter(|(name, _)| !present.iter().any(|it| it.eq_ignore_ascii_case(name))) {
        ensure!(is_own, "the table has no column {}. Add it, or name another table", column.0);
        server.query_drop(format!("ALTER TABLE {table} ADD COLUMN {}", declared(column)))?;
    }
    Ok(())
}

fn mysql_type(duckdb_type: &str, is_indexed: bool) -> &str {
    match duckdb_type {
        "BOOLEAN" | "DATE" | "DOUBLE" => duckdb_type,
        decimal if decimal.starts_with("DECIMAL(") && decimal.ends_with(')') => decimal,
        "TINYINT" | "SMALLINT" | "INTEGER" | "BIGINT" | "UTINYINT" | "USMALLINT" | "UINTEGER" => "BIGINT",
        "UBIGINT" | "HUGEINT" | "UHUGEINT" => "DECIMAL(39,0)",
        "FLOAT" => "DOUBLE",
        "TIMESTAMP" => "DATETIME(6)",
        _ if is_indexed => "VARCHAR(64)",
        _ => "LONGTEXT",
    }
}

fn condition(replaces: &Replaces) -> String {
    match replaces {
        Replaces::Everything => "TRUE".to_owned(),
        Replaces::Periods { column, periods } => {
            let starts_with =
                |period| format!("CAST({} AS CHAR) LIKE {}", identifier(column), quoted(Some(&format!("{period}%"))));
            periods.iter().map(starts_with).chain(["FALSE".to_owned()]).join(" OR ")
        }
        Replaces::Values { column, values } => {
            format!("{} IN ({})", identifier(column), values.iter().map(|value| quoted(Some(value))).join(", "))
        }
    }
}

fn quoted(text: Option<&str>) -> String {
    Value::from(text).as_sql(false)
}
