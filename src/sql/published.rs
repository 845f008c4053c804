//! The tables that clients see of one snapshot. They are views in a database in memory, beside the warehouse.

use anyhow::Result;
use chrono_tz::Tz;
use duckdb::Connection;
use indexmap::IndexMap;
use itertools::Itertools;
use moka::sync::Cache;
use pgwire::api::Type;
use sqlparser::dialect::DuckDbDialect;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::{catalog, types};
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
    /// That of `now()`.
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
    pub sent_as: Type,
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
        let mut tables = IndexMap::new();
        // A subject that Spark built has no detail rows, and so only its wide tables.
        for (name, cube) in snapshot.cubes.iter().filter(|(_, cube)| cube.subject.precomputed.is_none()) {
            let detail = format!("{warehouse}.main.{}", identifier(&cube.definition().table));
            let columns = create_view(&db, name, &detail, cube_columns(cube, &describe(&db, &detail)?))?;
            tables.insert(name.clone(), Table { title: english(&cube.definition().title), columns });
        }
        let stored_tables = snapshot.subjects.iter().flat_map(|stored| {
            stored.subject.tables.keys().chain(stored.subject.views.keys().filter(|_| stored.precomputed.is_none()))
        });
        for name in stored_tables {
            // A cube keeps its name where a wide table has the same.
            if !tables.contains_key(name) {
                let wide = format!("{warehouse}.main.{}", identifier(name));
                let plain = |name: &str| Wanted { role: Role::Other, title: None, source: None, sql: identifier(name) };
                let wanted = describe(&db, &wide)?.into_iter().map(|(name, _)| (name.clone(), plain(&name)));
                let columns = create_view(&db, name, &wide, wanted.collect())?;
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
        Ok(Published { tables, timezone, facts: Cache::builder().build() })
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

fn create_view(db: &Connection, name: &str, from: &str, wanted: IndexMap<String, Wanted>) -> Result<Vec<Column>> {
    let view = format!("{CATALOG}.public.{}", identifier(name));
    let items = select_list(wanted.iter().map(|(name, column)| (name, &column.sql)));
    db.execute_batch(&format!("CREATE VIEW {view} AS SELECT {items} FROM {from}"))?;
    let schema = db.prepare(&format!("FROM {view} LIMIT 0"))?.query_arrow([])?.get_schema();
    let columns = itertools::izip!(wanted, describe(db, &view)?, schema.fields());
    let columns = columns.map(|((name, Wanted { role, title, source, sql }), (_, stored_as), field)| Column {
        name,
        title,
        role,
        stored_as,
        sent_as: types::of_result(field.data_type()),
        source,
        sql,
    });
    Ok(columns.collect())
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
