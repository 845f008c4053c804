use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Context;
use bytesize::ByteSize;
use chrono_tz::Tz;
use duckdb::Connection;
use indexmap::IndexMap;

use super::table_buckets::BucketCache;
use super::{Code, Refusal};
use crate::calendar::{Coverage, Span};
use crate::cube::{IndexedCube, Layout, LoadedCube, StoredCube};
use crate::engine::Field;
use crate::model::{Cube, DimensionType, Subject, WideTable};
use crate::warehouse::catalog::{self, Stamp, StoredSubject};
use crate::warehouse::{limit_memory, open_read_only};

/// While cubes load, DuckDB would otherwise keep every block that it reads.
const LOADING_MEMORY: ByteSize = ByteSize::mib(128);
const SERVING_MEMORY: ByteSize = ByteSize::gib(1);

/// One published state of the warehouse. A request holds one from its start to its end.
pub struct Snapshot {
    pub stamp: Stamp,
    pub subjects: Vec<Arc<StoredSubject>>,
    pub cubes: IndexMap<String, ServedCube>,
    pub(super) bucket_counts: BucketCache,
    db: Mutex<Connection>,
}

pub struct ServedCube {
    pub subject: Arc<StoredSubject>,
    pub loaded: LoadedCube,
    pub coverage: Coverage,
    missing_sources: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Preparation<'a> {
    /// Every cube, with its declared range cubes.
    ForServing,
    /// No rows at all, which is enough to resolve a plan.
    ForResolving,
    /// One cube, with the labels of these fields. Its columns are read when the plan needs them.
    ForOnePlan { cube: &'a str, fields: &'a [Field] },
}

impl Snapshot {
    pub fn open(path: &Path, preparation: Preparation) -> anyhow::Result<Snapshot> {
        Snapshot::load(open_read_only(path)?, path, preparation).with_context(|| cannot_load(path))
    }

    /// The same state, even if another has been published at `path` since.
    pub fn reopen(self, path: &Path, preparation: Preparation) -> anyhow::Result<Snapshot> {
        Snapshot::load(self.connect()?, path, preparation).with_context(|| cannot_load(path))
    }

    fn load(db: Connection, path: &Path, preparation: Preparation) -> anyhow::Result<Snapshot> {
        limit_memory(&db, LOADING_MEMORY.as_u64())?;
        let subjects: Vec<_> = catalog::subjects(&db)?.into_iter().map(Arc::new).collect();
        let mut cubes = IndexMap::new();
        for stored in &subjects {
            let subject = &stored.subject;
            let missing =
                if stored.precomputed.is_some() { Vec::new() } else { catalog::missing_sources(&db, subject)? };
            for (name, cube) in &subject.cubes {
                let layout = Layout::new(subject, name);
                let indexed = || IndexedCube::new(StoredCube::new(&db, subject, name, stored.timezone), path);
                let loaded = match (preparation, &stored.precomputed) {
                    (Preparation::ForResolving, _) => LoadedCube::without_rows(layout),
                    (Preparation::ForOnePlan { cube: asked, .. }, _) if asked != name => continue,
                    (_, Some(precomputed)) => LoadedCube::load_precomputed(&db, cube, layout, precomputed)?,
                    (Preparation::ForOnePlan { fields, .. }, None) => indexed()?.load_for_fields(fields)?,
                    (Preparation::ForServing, None) => indexed()?.load_for_serving()?,
                };
                let coverage = stored.coverage.get(name).cloned().unwrap_or_default();
                cubes.insert(
                    name.clone(),
                    ServedCube { subject: stored.clone(), loaded, coverage, missing_sources: missing.clone() },
                );
            }
        }
        limit_memory(&db, SERVING_MEMORY.as_u64())?;
        Ok(Snapshot {
            stamp: catalog::stamp(&db)?,
            subjects,
            cubes,
            bucket_counts: BucketCache::default(),
            db: Mutex::new(db),
        })
    }

    pub fn connect(&self) -> duckdb::Result<Connection> {
        self.db.lock().unwrap_or_else(PoisonError::into_inner).try_clone()
    }

    pub fn definitions(&self) -> impl Iterator<Item = &Subject> + Clone {
        self.subjects.iter().map(|stored| &stored.subject)
    }

    pub fn subject(&self, name: &str) -> Result<&Subject, Refusal> {
        let known = self.definitions().map(|subject| &subject.name);
        self.definitions()
            .find(|subject| subject.name == name)
            .ok_or_else(|| Code::UnknownSubject.unknown("subject", name, known))
    }

    pub fn cube(&self, name: &str) -> Result<&ServedCube, Refusal> {
        self.cubes.get(name).ok_or_else(|| Code::UnknownCube.unknown("cube", name, self.cubes.keys()))
    }

    pub fn table(&self, name: &str) -> Result<&WideTable, Refusal> {
        let known = self.definitions().flat_map(|subject| subject.tables.keys());
        let table = self.definitions().find_map(|subject| subject.tables.get(name));
        table.ok_or_else(|| Code::UnknownTable.unknown("table", name, known))
    }
}

fn cannot_load(path: &Path) -> String {
    format!("cannot load {}. If it is damaged, `tallycube rollback` restores the one before", path.display())
}

impl ServedCube {
    pub fn definition(&self) -> &Cube {
        &self.subject.subject.cubes[&self.loaded.layout.cube]
    }

    pub fn timezone(&self) -> Tz {
        self.subject.timezone
    }

    pub fn dimension(&self, name: &str) -> Result<Field, Refusal> {
        let dimensions = &self.loaded.layout.dimensions;
        if self.subject.lacks(name) {
            let message = format!("the source that Spark read has no column for the dimension `{name}`. Use another");
            return Err(Code::UnknownDimension.because(message));
        }
        if self.definition().dimensions.get(name).is_some_and(|it| it.kind == DimensionType::HourOfDay) {
            self.require_hours()?;
        }
        dimensions
            .get(name)
            .copied()
            .ok_or_else(|| Code::UnknownDimension.unknown("dimension", name, dimensions.keys()))
    }

    pub(super) fn require_hours(&self) -> Result<(), Refusal> {
        if self.coverage.has_hours() {
            return Ok(());
        }
        let cube = &self.loaded.layout.cube;
        Err(Code::InvalidParameter
            .because(format!("the times of `{cube}` are dates, so it has no hours. Ask for whole days")))
    }

    /// Refuses while a source is missing that the cube needs, or one of `also`.
    pub fn require_sources(&self, also: &[String]) -> Result<(), Refusal> {
        let needed = |source: &&String| self.definition().needs.contains(source) || also.contains(source);
        match itertools::join(self.missing_sources.iter().filter(needed), ", ") {
            missing if missing.is_empty() => Ok(()),
            missing => Err(Code::NoData.because(format!(
                "this needs {missing}, of which no table or file has been read. Give it to `tallycube ingest {}`",
                self.subject.subject.name
            ))),
        }
    }

    /// From the first loaded day to the last.
    pub fn loaded_span(&self) -> Result<Span, Refusal> {
        self.coverage.extent().ok_or_else(|| {
            let subject = &self.subject.subject;
            let sources = subject.sources.keys().filter(|source| subject.reads(&self.definition().sql, source));
            let (cube, sources) = (&self.loaded.layout.cube, itertools::join(sources, ", "));
            Code::NoData.because(format!("the cube `{cube}` has no rows yet. Ingest its sources: {sources}"))
        })
    }
}
