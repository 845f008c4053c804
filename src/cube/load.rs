use std::sync::{Arc, LazyLock};

use anyhow::Result;
use chrono_tz::Tz;
use duckdb::Connection;
use itertools::Itertools;

use super::coded_rows::CodedRows;
use super::{Labels, Layout, amount_scale};
use crate::calendar::Span;
use crate::engine::{Dictionary, Engine, Facts, Field, Index, Timeline, Workload};
use crate::model::{Cube, Subject};
use crate::warehouse::sql::on_own_threads;

/// A cube that has coded rows in the warehouse.
pub struct StoredCube<'a> {
    pub db: &'a Connection,
    subject: &'a Subject,
    pub layout: Layout,
    zone: Tz,
}

/// A cube that is ready for questions.
pub struct LoadedCube {
    pub layout: Layout,
    pub engine: Arc<Engine>,
    pub labels: Labels,
    /// The decimal places of each amount.
    pub scales: Vec<u8>,
}

impl<'a> StoredCube<'a> {
    pub fn new(db: &'a Connection, subject: &'a Subject, name: &str, zone: Tz) -> StoredCube<'a> {
        StoredCube { db, subject, layout: Layout::new(subject, name), zone }
    }

    fn definition(&self) -> &Cube {
        &self.subject.cubes[&self.layout.cube]
    }

    /// Loads the rows of `spans`, with all in memory that it takes to count `fields` in them. It uses no index.
    pub fn load_spans(&self, fields: &[Field], spans: &[Span]) -> Result<LoadedCube> {
        let is_wanted = |column: usize| fields.iter().any(|field| field.column() == column);
        let mut workload = self.workload();
        workload.dimensions.retain(|field| fields.contains(field));
        workload.measures.retain(|measure| measure.fields().all(|field| fields.contains(&field)));
        (workload.followed, workload.cubes) = (Vec::new(), Vec::new());
        on_own_threads(self.db, || {
            let cube = self.load(Index::default(), is_wanted, Some(spans))?;
            cube.engine.prepare(&workload.stages(&cube.engine.facts).concat())?;
            Ok(cube)
        })
    }

    /// Loads the times, and the labels of the `wanted` columns. The engine reads the rest when it needs it.
    pub(super) fn load(
        &self,
        index: Index,
        wanted: impl Fn(usize) -> bool,
        spans: Option<&[Span]>,
    ) -> Result<LoadedCube> {
        let (db, layout, cube) = (self.db, &self.layout, self.definition());
        let cardinalities = index.get_or("cardinalities", || layout.cardinalities(db))?;
        let rows = CodedRows::new(db, layout, cardinalities.clone(), spans)?;
        let timeline = index.get_or("timeline", || rows.timeline(self.zone))?;
        let scales =
            || layout.amounts.iter().map(|sql| amount_scale(db, &cube.table, sql)).collect::<Result<Vec<u8>>>();
        let scales = index.get_or("scales", scales)?;

        // Subjects list their main dimensions first, and one with few values makes no narrow filter.
        let mut dimensions =
            layout.text_columns().filter(|&column| layout.dimensions.values().contains(&Field::Column(column)));
        let clustered_by = dimensions.find(|&column| spans.is_none() && (16..=256).contains(&cardinalities[column]));
        let (hour_of_day, source) = (layout.hour_of_day(), Some(Box::new(rows) as _));
        let facts = Facts { timeline, cardinalities, hour_of_day, clustered_by, source };
        let engine = Engine::new(Arc::new(facts), Arc::new(index), &self.workload().cubes);
        let labels = Labels::load(db, cube, layout, &engine, wanted)?;
        Ok(LoadedCube { layout: layout.clone(), engine: Arc::new(engine), labels, scales })
    }

    pub(super) fn workload(&self) -> Workload {
        let (layout, cube) = (&self.layout, self.definition());
        let followed = cube.entity.iter().chain(&cube.session).filter_map(|name| layout.text_column(name));
        Workload {
            dimensions: layout.dimensions.values().copied().collect(),
            measures: layout.measures.values().cloned().collect(),
            followed: followed.collect(),
            cubes: layout.declared_cubes(self.subject, &[]).into_iter().unique().collect(),
        }
    }
}

impl LoadedCube {
    pub fn without_rows(layout: Layout) -> LoadedCube {
        let facts = Facts {
            timeline: Timeline::empty(),
            cardinalities: Vec::new(),
            hour_of_day: None,
            clustered_by: None,
            source: None,
        };
        let engine = Arc::new(Engine::of_cubes(facts, Vec::new()));
        LoadedCube { layout, engine, labels: Labels::default(), scales: Vec::new() }
    }

    /// A dimension's value as text; `None` where it is not set.
    pub fn label(&self, field: Field, code: u32) -> Option<&str> {
        static HOURS: LazyLock<[String; 24]> = LazyLock::new(|| std::array::from_fn(|hour| hour.to_string()));
        match (field, self.dictionary(field)) {
            (_, Some(dictionary)) => dictionary.value(code),
            (Field::IsNew(_), None) => Some(if code == 1 { "true" } else { "false" }),
            (Field::Column(_), None) => Some(&HOURS[code as usize]),
        }
    }

    /// `None` for the dimensions that are not text: the hour of the day, and being new.
    pub fn dictionary(&self, field: Field) -> Option<&Dictionary> {
        let Field::Column(column) = field else { return None };
        self.labels.dictionaries.get(&column)
    }
}
