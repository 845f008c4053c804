//! The tables that clients see of one snapshot. They are views in a database in memory, beside the warehouse.

use std::collections::HashMap;

use anyhow::Result;
use chrono_tz::Tz;
use duckdb::Connection;
use indexmap::IndexMap;
use itertools::Itertools;
use moka::sync::Cache;
use sqlparser::dialect::DuckDbDialect;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::types::SqlType;
use super::{catalog, functions};
use crate::cube::Coded;
use crate::engine::Field;
use crate::model::{NOT_SET, Title};
use crate::query::{ServedCube, Snapshot};
use crate::settings::Settings;
use crate::warehouse::sql::{describe, identifier, literal};
use crate::warehouse::{limit_memory, sibling};

/// The DuckDB database of everything that a statement may read.
pub const CATALOG: &str = "_tallycube_sql";
/// Matches the texts that the engine takes for no value.
const BLANK: &str = r"[\s\p{Z}\x0b\x85]*";

/// Follows the warehouse's name, in that of the folder which DuckDB spills to.
pub const SPILL_SUFFIX: &str = "spill-";
/// DuckDB may put this many times its memory on disk.
const SPILL_FACTOR: u64 = 8;

pub struct Published {
    pub tables: IndexMap<String, Table>,
    /// The names and types of the columns of each table of the catalogue, such as `pg.pg_class`.
    pub catalog_columns: HashMap<String, Vec<(String, SqlType)>>,
    /// That of a session which sets none.
    pub timezone: Tz,
    facts: Cache<String, String>,
}

pub struct Table {
    pub title: Option<String>,
    pub columns: Vec<Column>,
}

pub struct Column {
    pub name: String,
    pub title: Option<String>,
    pub role: Role,
    /// DuckDB's name for its type.
    pub stored_as: String,
    pub kind: SqlType,
    /// The detail column that it shows.
    pub source: Option<String>,
    /// Makes it from the stored table's columns.
    pub sql: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Time,
    Dimension,
    HourOfDay,
    Attribute,
    Other,
}

/// A column of a view that is yet to be made.
struct Wanted {
    role: Role,
    title: Option<String>,
    source: Option<String>,
    sql: String,
}

impl Published {
    /// Makes the views and the catalogue, and then closes the snapshot's DuckDB to files and to changes of settings.
    pub fn create(snapshot: &Snapshot, settings: &Settings) -> Result<Published> {
        let db = snapshot.connect()?;
        let warehouse = identifier(&db.query_row("SELECT current_database()", [], |row| row.get::<_, String>(0))?);
        db.execute_batch(&format!(
            "ATTACH OR REPLACE ':memory:' AS {CATALOG} (READ_WRITE); CREATE SCHEMA {CATALOG}.public"
        ))?;
        functions::register(&db)?;
        let mut tables = IndexMap::new();
        // A subject that Spark built has no detail rows, and so only its wide tables.
        for (name, cube) in snapshot.cubes.iter().filter(|(_, cube)| cube.subject.precomputed.is_none()) {
            let detail = format!("{warehouse}.main.{}", identifier(&cube.definition().table));
            let wanted = cube_columns(cube, &describe(&db, &detail)?);
            let columns = create_view(&db, name, &detail, wanted, cube.timezone())?;
            tables.insert(name.clone(), Table { title: english(&cube.definition().title), columns });
        }
        let stored_tables = snapshot.subjects.iter().flat_map(|stored| {
            let views = stored.subject.views.keys().filter(|_| stored.precomputed.is_none());
            stored.subject.tables.keys().chain(views).map(|name| (name, stored.timezone))
        });
        for (name, zone) in stored_tables {
            // A cube keeps its name where a wide table has the same.
            if !tables.contains_key(name) {
                let wide = format!("{warehouse}.main.{}", identifier(name));
                let plain = |name: &str| Wanted { role: Role::Other, title: None, source: None, sql: identifier(name) };
                let wanted = describe(&db, &wide)?.into_iter().map(|(name, _)| (name.clone(), plain(&name)));
                let columns = create_view(&db, name, &wide, wanted.collect(), zone)?;
                tables.insert(name.clone(), Table { title: None, columns });
            }
        }
        let timezone = timezone(snapshot);
        catalog::create(&db, &tables, timezone)?;
        // DuckDB removes the files of processes that have ended, which it can tell only on their own machine.
        let spill = sibling(&settings.db, &format!("{SPILL_SUFFIX}{}", gethostname::gethostname().display()));
        if let Err(error) = db.execute_batch(&format!("SET temp_directory = {}", literal(&spill.to_string_lossy()))) {
            tracing::debug!("DuckDB keeps the folder that it spilled to while loading: {error}");
        }
        limit_memory(&db, settings.sql.memory.as_u64() - settings.sql.result_bytes())?;
        let spilled = settings.sql.memory.as_u64().saturating_mul(SPILL_FACTOR);
        db.execute_batch(&format!(
            "SET GLOBAL TimeZone = '{timezone}'; SET max_temp_directory_size = '{spilled}B';
             SET allowed_configs = ['streaming_buffer_size'];
             SET enable_external_access = false; SET lock_configuration = true"
        ))?;
        Ok(Published { tables, catalog_columns: catalog_columns(&db)?, timezone, facts: Cache::builder().build() })
    }

    /// The one text that `sql`, which comes from this program, gives on this snapshot. It is run only once.
    pub fn fact(&self, db: &Connection, sql: String) -> Option<String> {
        self.facts.optionally_get_with_by_ref(&sql, || db.query_row(&sql, [], |row| row.get(0)).ok())
    }

    /// Names are matched whatever their case, as DuckDB does.
    pub fn table(&self, name: &str) -> Option<(&String, &Table)> {
        self.tables.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
    }
}

impl Table {
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name.eq_ignore_ascii_case(name))
    }
}

pub fn timezone(snapshot: &Snapshot) -> Tz {
    snapshot.subjects.first().map_or(Tz::UTC, |subject| subject.timezone)
}

/// The time, the dimensions with their attributes, and the columns that the measures read.
fn cube_columns(cube: &ServedCube, detail: &[(String, String)]) -> IndexMap<String, Wanted> {
    let (definition, layout) = (cube.definition(), &cube.loaded.layout);
    let shown = |source: &str, role, title| {
        let is_text = detail.iter().any(|(name, kind)| name.eq_ignore_ascii_case(source) && kind == "VARCHAR");
        let name = identifier(source);
        let sql = match layout.text_column(source).filter(|_| is_text) {
            None => name,
            Some(column) => {
                let not_set =
                    if layout.is_shown(column) { format!("|{}", regex::escape(NOT_SET)) } else { String::new() };
                format!(
                    "CASE WHEN NOT regexp_full_match({name}, {}) THEN {name} END",
                    literal(&format!("{BLANK}{not_set}"))
                )
            }
        };
        Wanted { role, title, source: Some(source.to_owned()), sql }
    };
    let time = format!("{}::TIMESTAMP", identifier(&definition.time));
    let mut columns =
        vec![(&definition.time, Wanted { sql: time.clone(), ..shown(&definition.time, Role::Time, None) })];
    for (name, dimension) in &definition.dimensions {
        // Being new depends on the bucket that is asked for, so no row has a value of it.
        let Field::Column(column) = layout.dimensions[name] else { continue };
        let title = english(&dimension.title);
        columns.push(match &layout.columns[column] {
            Coded::Text(source) => (name, shown(source, Role::Dimension, title)),
            _ => (name, Wanted { role: Role::HourOfDay, title, source: None, sql: format!("hour({time})::INTEGER") }),
        });
        columns.extend(dimension.attributes.iter().map(|name| (name, shown(name, Role::Attribute, None))));
    }
    let read = layout.columns.iter().enumerate().flat_map(|(column, coded)| match coded {
        Coded::Text(name) if !layout.is_shown(column) => vec![name.clone()],
        Coded::Condition(sql) => words(sql),
        _ => Vec::new(),
    });
    let counted = definition.entities().cloned();
    let read = read.chain(counted).chain(layout.amounts.iter().flat_map(|sql| words(sql))).collect_vec();
    let read = detail.iter().filter(|(name, _)| read.iter().any(|word| word.eq_ignore_ascii_case(name)));
    columns.extend(read.map(|(name, _)| (name, shown(name, Role::Other, None))));
    columns.into_iter().unique_by(|(name, _)| name.to_lowercase()).map(|(name, it)| (name.clone(), it)).collect()
}

fn create_view(
    db: &Connection,
    name: &str,
    from: &str,
    wanted: IndexMap<String, Wanted>,
    zone: Tz,
) -> Result<Vec<Column>> {
    let items = select_list(wanted.iter().map(|(name, column)| (name, &column.sql)));
    let described = describe(db, &format!("(SELECT {items} FROM {from})"))?;
    let columns =
        wanted.into_iter().zip(described).map(|((name, Wanted { role, title, source, sql }), (_, stored_as))| {
            let (sql, kind) = match typed(sql, &stored_as) {
                (sql, SqlType::Timestamp(_)) => (sql, SqlType::Timestamp(Some(zone))),
                other => other,
            };
            let stored_as = if let SqlType::Decimal(_) = kind { stored_as } else { kind.stored_as() };
            Column { name, title, role, stored_as, kind, source, sql }
        });
    let columns = columns.collect_vec();
    let items = select_list(columns.iter().map(|column| (&column.name, &column.sql)));
    db.execute_batch(&format!("CREATE VIEW {CATALOG}.public.{} AS SELECT {items} FROM {from}", identifier(name)))?;
    Ok(columns)
}

/// A column of a type that PostgreSQL lacks is cast to the nearest one.
fn typed(sql: String, stored_as: &str) -> (String, SqlType) {
    let nearest = match (stored_as, SqlType::of_stored(stored_as)) {
        ("UINTEGER", _) => SqlType::Int8,
        (_, Some(kind)) => return (sql, kind),
        ("TIMESTAMP WITH TIME ZONE", _) => return (format!("timezone('UTC', {sql})"), super::types::INSTANT),
        ("TINYINT" | "UTINYINT", _) => SqlType::Int2,
        ("USMALLINT", _) => SqlType::Int4,
        ("UBIGINT" | "HUGEINT" | "UHUGEINT", _) => SqlType::Decimal(0),
        ("TIMESTAMP_S" | "TIMESTAMP_MS" | "TIMESTAMP_NS", _) => SqlType::Timestamp(None),
        _ => SqlType::Text,
    };
    (format!("CAST({sql} AS {})", nearest.stored_as()), nearest)
}

fn catalog_columns(db: &Connection) -> Result<HashMap<String, Vec<(String, SqlType)>>> {
    let mut statement = db.prepare(&format!(
        "SELECT schema_name || '.' || table_name, column_name, data_type FROM duckdb_columns()
         WHERE database_name = '{CATALOG}' AND schema_name IN ('pg', 'info') ORDER BY column_index"
    ))?;
    let rows: Vec<(String, String, String)> = statement.query_map([], |row| row.try_into())?.try_collect()?;
    let kind = |stored: &str| SqlType::of_stored(stored).unwrap_or_else(|| typed(String::new(), stored).1);
    Ok(rows.into_iter().map(|(table, name, stored)| (table, (name, kind(&stored)))).into_group_map())
}

/// From each column's name and SQL.
pub fn select_list<'a>(columns: impl Iterator<Item = (&'a String, &'a String)>) -> String {
    columns.map(|(name, sql)| format!("{sql} AS {}", identifier(name))).join(", ")
}

fn words(sql: &str) -> Vec<String> {
    let tokens = Tokenizer::new(&DuckDbDialect {}, sql).tokenize().unwrap_or_default();
    tokens.into_iter().filter_map(|token| if let Token::Word(word) = token { Some(word.value) } else { None }).collect()
}

fn english(title: &Option<Title>) -> Option<String> {
    title.as_ref().map(|title| title.en.clone())
}
