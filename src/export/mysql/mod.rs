//! Writing to a MySQL table: only the periods that differ there, in one transaction, and none that it knows better.

mod changes;
mod columns;
mod record;
mod survey;
mod table;

use std::collections::BTreeMap;
use std::{panic, thread};

use anyhow::{Context, Result, ensure};
use duckdb::Connection;
use itertools::Itertools;
use mysql::prelude::Queryable;
use mysql::{Conn, IsolationLevel, Transaction, TxOpts, Value};
use xxhash_rust::xxh3::xxh3_64;

pub use self::changes::Changes;
use self::record::Record;
use self::survey::{Found, Survey};
use self::table::Table;
use super::{Options, Rows};
use crate::calendar::{Grain, Hour};
use crate::source::mysql::identifier;
use crate::warehouse::{catalog, sql};

/// Well under the smallest usual `max_allowed_packet`, 4 MiB.
const STATEMENT_BYTES: usize = 1 << 20;
const LOCK_SECONDS: u32 = 1500;
const REFUSED: &str = "the server refused the rows, and the table stays as it was. \
                       If a value doesn't fit, widen its column or export to a new table";

/// The rows that one period has, here or in the destination.
#[derive(Clone, Debug, PartialEq)]
struct Contents {
    rows: u64,
    checksum: String,
}

type ByPeriod<T> = BTreeMap<String, T>;

pub(super) fn write(db: &Connection, rows: &Rows, server: &mut Conn, name: &str, options: &Options) -> Result<Changes> {
    // Refuse a value rather than cut it, and take backslashes as `quoted` writes them.
    server.query_drop("SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'")?;
    wait_for_other_exports(server, name)?;
    let mut table = Table::inspect(server, rows, rows.columns(db)?, name, options.force)?;
    let records = record::read(server, name)?;
    let (here, there) = thread::scope(|scope| {
        let there = scope.spawn(|| Survey { table: &table, rows }.all(server));
        (contents(db, rows, &table), there.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    });
    let (here, Found { periods: there, mut prefixes }) = (here?, there?);
    prefixes.extend(rows.index_prefixes.iter().map(|prefix| prefix.iter().cloned().map(Some).collect()));
    let writer = format!("{} {}", catalog::warehouse_id(db)?, rows.name);
    let changes = Changes::decide(&rows.periods, &table, &here, &there, &records, &writer)?;

    let written = changes.written();
    let condition = if written.len() == here.len() { "true".to_owned() } else { rows.periods.condition(&written) };
    if !written.is_empty() {
        columns::check_values_fit(db, rows, &table.columns, &condition)?;
    }
    if options.dry_run {
        return Ok(changes);
    }
    record::create(server)?;
    table.create_or_extend(server, rows)?;

    let mut transaction =
        server.start_transaction(TxOpts::default().set_isolation_level(Some(IsolationLevel::RepeatableRead)))?;
    let (survey, cleared) = (Survey { table: &table, rows }, changes.cleared());
    if !cleared.is_empty() {
        let delete = format!("DELETE FROM {} WHERE {}", identifier(name), survey.condition(&cleared, &prefixes));
        transaction.query_drop(delete).context(REFUSED)?;
        ensure!(
            transaction.affected_rows() == cleared.iter().map(|&period| there[period].rows).sum::<u64>(),
            "the rows to replace are not those that were counted, so the table stays as it was. \
             Run the export again, while nothing else writes to the table"
        );
        record::delete(&mut transaction, name, &cleared)?;
    }
    if !written.is_empty() {
        insert(db, rows, &table, &condition, &mut transaction)?;
        let mut arrived = survey.count(&mut transaction, &survey.condition(&written, &prefixes))?.periods;
        let mut records = Vec::new();
        for &period in &written {
            let there = arrived.remove(period).filter(|there| there.rows == here[period].rows);
            let there = there.with_context(|| format!("the rows of {period} did not arrive as they were sent"))?;
            let span = rows.periods.span(period).unwrap_or(Grain::All.bucket(Hour(0)));
            records.push((period, Record { writer: writer.clone(), span, sent: here[period].checksum.clone(), there }));
        }
        record::delete(&mut transaction, name, &written)?;
        record::insert(&mut transaction, name, &records)?;
    }
    transaction.commit()?;
    Ok(changes)
}

/// Two exports at once would both add the periods that the table lacks. The lock ends with the connection.
fn wait_for_other_exports(server: &mut Conn, table: &str) -> Result<()> {
    let lock = "SELECT GET_LOCK(CONCAT('tallycube ', CRC32(LOWER(CONCAT(DATABASE(), '.', ?)))), ?) <=> 1";
    let is_locked = server.exec_first(lock, (table, LOCK_SECONDS))?;
    ensure!(is_locked == Some(true), "another export is still writing this table. Try again when it has ended");
    Ok(())
}

/// Of the rows to export.
fn contents(db: &Connection, rows: &Rows, table: &Table) -> Result<ByPeriod<Contents>> {
    let names = table.columns.iter().map(|column| sql::identifier(&column.name)).join(", ");
    let layout = xxh3_64(format!("{names} {}", rows.zone).as_bytes());
    let mut found = ByPeriod::new();
    for query in &rows.queries {
        // The inner hash ends in an XOR, so without the outer one two rows could swap a value and keep their sum.
        let sums = format!(
            "SELECT {}, count(*), sum(hash(hash({names})))::VARCHAR FROM ({query}) GROUP BY 1",
            rows.periods.of_row()
        );
        for row in db.prepare(&sums)?.query_map([], |row| <(String, u64, String)>::try_from(row))? {
            let (period, rows, sum) = row?;
            found.insert(period, Contents { rows, checksum: format!("{layout:x} {rows} {sum}") });
        }
    }
    Ok(found)
}

fn insert(db: &Connection, rows: &Rows, table: &Table, condition: &str, server: &mut Transaction) -> Result<()> {
    let names = table.columns.iter().map(|column| identifier(&column.name)).join(", ");
    let texts = table.columns.iter().map(|column| column.as_text(rows)).join(", ");
    let mut inserter = Inserter::new(server, format!("INSERT INTO {} ({names}) VALUES ", identifier(&table.name)));
    rows.stream(db, &texts, condition, |row| inserter.add(row).context(REFUSED))?;
    inserter.send().context(REFUSED)
}

/// Sends rows in statements of many.
struct Inserter<'a, 't> {
    server: &'a mut Transaction<'t>,
    statement: String,
    /// The length of the statement without rows.
    start: usize,
}

impl<'a, 't> Inserter<'a, 't> {
    fn new(server: &'a mut Transaction<'t>, statement: String) -> Self {
        Inserter { server, start: statement.len(), statement }
    }

    fn add(&mut self, row: &[Option<&str>]) -> Result<()> {
        let tuple = format!("({})", row.iter().map(|value| quoted(*value)).format(","));
        if self.statement.len() + tuple.len() > STATEMENT_BYTES {
            self.send()?;
        }
        if self.statement.len() > self.start {
            self.statement.push(',');
        }
        self.statement += &tuple;
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        if self.statement.len() > self.start {
            self.server.query_drop(&self.statement)?;
            self.statement.truncate(self.start);
        }
        Ok(())
    }
}

fn quoted(text: Option<&str>) -> String {
    Value::from(text).as_sql(false)
}

fn quoted_list(texts: &[&str]) -> String {
    texts.iter().map(|&text| quoted(Some(text))).join(", ")
}
