use anyhow::{Context, Result};
use duckdb::Connection;
use indexmap::{IndexMap, IndexSet};

use crate::engine::{self, CubeKey, Field};
use crate::model::{Aggregate, DimensionType, Subject};
use crate::warehouse::sql::{INTERNAL, count, identifier};

/// Sums are exact to this many decimal places.
pub const MOST_DECIMALS: u8 = 6;

/// One of the engine's columns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Coded {
    /// A detail column, through a dictionary.
    Text(String),
    /// An SQL condition, as 0 or 1.
    Condition(String),
    /// Comes from the time, and is not stored.
    HourOfDay,
}

/// Which columns a cube needs. It follows from the definition alone, and is part of the warehouse's format.
#[derive(Clone, Debug)]
pub struct Layout {
    pub cube: String,
    pub columns: IndexSet<Coded>,
    /// The SQL expressions that are summed.
    pub amounts: IndexSet<String>,
    pub dimensions: IndexMap<String, Field>,
    /// The column of each attribute.
    pub attributes: IndexMap<String, usize>,
    /// The measures that are counted, not computed from others.
    pub measures: IndexMap<String, engine::Measure>,
}

impl Layout {
    pub fn new(subject: &Subject, name: &str) -> Layout {
        let cube = &subject.cubes[name];
        let (mut columns, mut amounts) = (IndexSet::new(), IndexSet::new());
        let (mut dimensions, mut attributes, mut measures) = (IndexMap::new(), IndexMap::new(), IndexMap::new());
        let mut column = |coded| columns.insert_full(coded).0;
        for (name, dimension) in &cube.dimensions {
            let field = match dimension.kind {
                DimensionType::Text => {
                    Field::Column(column(Coded::Text(dimension.column.as_ref().unwrap_or(name).clone())))
                }
                DimensionType::IsNew => Field::IsNew(column(Coded::Text(
                    dimension.column.as_ref().or(cube.entity.as_ref()).unwrap_or(name).clone(),
                ))),
                DimensionType::HourOfDay => Field::Column(column(Coded::HourOfDay)),
            };
            dimensions.insert(name.clone(), field);
            attributes
                .extend(dimension.attributes.iter().map(|name| (name.clone(), column(Coded::Text(name.clone())))));
        }
        for (name, measure) in &cube.measures {
            let mut conditions =
                Vec::from_iter(measure.condition.clone().map(|sql| Field::Column(column(Coded::Condition(sql)))));
            let mut text = |name: &String| column(Coded::Text(name.clone()));
            let aggregate = match &measure.aggregate {
                Aggregate::Count => engine::Aggregate::Count,
                Aggregate::Sum(amount) => engine::Aggregate::Sum(amounts.insert_full(amount.clone()).0),
                Aggregate::Distinct(id) => engine::Aggregate::Distinct(text(id)),
                Aggregate::New(id) => {
                    conditions.push(Field::IsNew(text(id)));
                    engine::Aggregate::Distinct(text(id))
                }
                Aggregate::Repeating { id, of } => engine::Aggregate::Repeating { id: text(id), of: text(of) },
                Aggregate::Difference(..) | Aggregate::Ratio(..) => continue,
            };
            measures.insert(name.clone(), engine::Measure { aggregate, conditions });
        }
        columns.extend(cube.entity.iter().chain(&cube.session).cloned().map(Coded::Text));
        let tables = subject.tables.values().filter(|table| table.cube == name);
        columns.extend(tables.filter_map(|table| table.condition.clone()).map(Coded::Condition));
        Layout { cube: name.to_owned(), columns, amounts, dimensions, attributes, measures }
    }

    pub fn text_column(&self, name: &str) -> Option<usize> {
        self.columns.get_index_of(&Coded::Text(name.to_owned()))
    }

    /// The field that is 1 where a declared condition holds.
    pub fn condition(&self, sql: &str) -> Option<Field> {
        self.columns.get_index_of(&Coded::Condition(sql.to_owned())).map(Field::Column)
    }

    /// Whether rows show the column's values. Other text columns hold ids, whose text only ingest reads.
    pub fn is_shown(&self, column: usize) -> bool {
        self.dimensions.values().any(|&field| field == Field::Column(column))
            || self.attributes.values().any(|&attribute| attribute == column)
    }

    /// The table of the coded rows: `time` in microseconds, `c<n>` for each stored column and `a<n>` for each amount.
    pub fn coded_table(&self) -> String {
        format!("{INTERNAL}.{}", identifier(&self.coded_name()))
    }

    pub fn coded_name(&self) -> String {
        format!("coded_{}", self.cube)
    }

    /// Each `day` that has detail rows, with their number (`rows`) and `checksum`.
    pub fn days_table(&self) -> String {
        format!("{INTERNAL}.{}", identifier(&self.days_name()))
    }

    pub fn days_name(&self) -> String {
        format!("days_{}", self.cube)
    }

    /// The table of a text column's `code` and `value`.
    pub fn dictionary_table(&self, column: usize) -> String {
        format!("{INTERNAL}.{}", identifier(&self.dictionary_name(column)))
    }

    pub fn dictionary_name(&self, column: usize) -> String {
        format!("dictionary_{column}_{}", self.cube)
    }

    pub fn create_dictionaries(&self, db: &Connection) -> Result<()> {
        // No value repeats, so DuckDB need not try to make a dictionary of them.
        let columns = "code UINTEGER USING COMPRESSION bitpacking, value TEXT USING COMPRESSION fsst";
        let create = |column| format!("CREATE TABLE {} ({columns});", self.dictionary_table(column));
        Ok(db.execute_batch(&self.text_columns().map(create).collect::<String>())?)
    }

    /// For each column, the number of its codes.
    pub fn cardinalities(&self, db: &Connection) -> Result<Vec<u32>> {
        let cardinality = |(column, coded): (usize, &Coded)| match coded {
            Coded::Text(_) => Ok(count(db, &self.dictionary_table(column))? as u32 + 1),
            Coded::Condition(_) => Ok(2),
            Coded::HourOfDay => Ok(24),
        };
        self.columns.iter().enumerate().map(cardinality).collect()
    }

    pub fn hour_of_day(&self) -> Option<usize> {
        self.columns.get_index_of(&Coded::HourOfDay)
    }

    pub fn stored_columns(&self) -> impl Iterator<Item = (usize, &Coded)> {
        self.columns.iter().enumerate().filter(|(_, coded)| **coded != Coded::HourOfDay)
    }

    pub fn text_columns(&self) -> impl Iterator<Item = usize> {
        self.stored_columns().filter(|(_, coded)| matches!(coded, Coded::Text(_))).map(|(column, _)| column)
    }

    /// The range cubes that the subject's reports and headline figures call for, and every measure for each of `sets`.
    pub fn declared_cubes(&self, subject: &Subject, sets: &[Vec<String>]) -> Vec<CubeKey> {
        let cube = &subject.cubes[&self.cube];
        let all_measures: Vec<String> = cube.measures.keys().cloned().collect();
        let mut wanted: Vec<(&[String], &[String])> = vec![(&[], &cube.headline)];
        wanted.extend(sets.iter().map(|set| (set.as_slice(), all_measures.as_slice())));
        for report in subject.reports.values().filter(|report| report.cube == self.cube) {
            let with_totals = report.groupings().into_iter().chain([&[][..]]);
            wanted.extend(with_totals.map(|by| (by, report.measures.as_slice())));
        }
        let keys = wanted.into_iter().flat_map(|(set, measures)| {
            let parts = measures.iter().flat_map(|name| cube.counted_parts(name));
            parts.filter_map(move |name| CubeKey::new(self.fields(set), self.measures.get(name)?))
        });
        keys.collect()
    }

    /// The names of the dimensions that are these fields.
    pub fn names(&self, fields: &[Field]) -> Vec<String> {
        let name = |field| self.dimensions.iter().find(|dimension| dimension.1 == field).map(|it| it.0.clone());
        fields.iter().filter_map(name).collect()
    }

    /// The fields of these dimensions, in the engine's order.
    pub fn fields(&self, dimensions: &[String]) -> Vec<Field> {
        let fields: std::collections::BTreeSet<Field> = dimensions.iter().map(|name| self.field(name)).collect();
        fields.into_iter().collect()
    }

    /// The field of a dimension or an attribute.
    pub fn field(&self, name: &str) -> Field {
        self.dimensions.get(name).copied().unwrap_or_else(|| Field::Column(self.attributes[name]))
    }
}

/// The decimal places in which `amount`, an expression on the detail table, is stored.
pub fn amount_scale(db: &Connection, table: &str, amount: &str) -> Result<u8> {
    let describe = format!("SELECT column_type FROM (DESCRIBE SELECT ({amount}) FROM {})", identifier(table));
    let kind: String =
        db.query_row(&describe, [], |row| row.get(0)).with_context(|| format!("cannot sum `{amount}`"))?;
    Ok(scale_of_type(&kind))
}

/// For a type as DuckDB or Spark names it.
pub fn scale_of_type(kind: &str) -> u8 {
    let decimals = kind.strip_suffix(')').and_then(|kind| kind.rsplit(',').next()?.parse::<u8>().ok());
    if kind.to_uppercase().contains("INT") { 0 } else { decimals.unwrap_or(MOST_DECIMALS).min(MOST_DECIMALS) }
}
