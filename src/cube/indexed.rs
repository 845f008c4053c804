//! Loads a cube through its index, which is built again whenever it is missing, stale or damaged.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::{LoadedCube, StoredCube};
use crate::engine::{Engine, Field, Index};
use crate::warehouse::catalog::cube_version;
use crate::warehouse::index_file::IndexFile;
use crate::warehouse::sql::on_own_threads;

/// A stored cube, and the warehouse beside which its index lies.
pub struct IndexedCube<'a> {
    stored: StoredCube<'a>,
    file: IndexFile,
    /// Names the cube's rows, and what is derived from them.
    identity: String,
}

impl<'a> IndexedCube<'a> {
    pub fn new(stored: StoredCube<'a>, warehouse: &Path) -> Result<IndexedCube<'a>> {
        let name = &stored.layout.cube;
        let derived = xxh3_64(format!("{:?}", stored.workload()).as_bytes());
        let identity = format!("{} {derived:016x}", cube_version(stored.db, name)?);
        Ok(IndexedCube { file: IndexFile::new(warehouse, name), identity, stored })
    }

    /// With all in memory that questions usually need.
    pub fn load_for_serving(&self) -> Result<LoadedCube> {
        let load = |index: Index| {
            let cube = self.stored.load(index, |_| true, None)?;
            cube.engine.prepare(&self.stored.workload().resident(&cube.engine.facts))?;
            Ok::<_, anyhow::Error>(cube)
        };
        let lack = match self.open() {
            Ok(index) => {
                let cube = load(index)?;
                if cube.engine.index.check_the_rest() {
                    return Ok(cube);
                }
                io::Error::other("it is damaged")
            }
            Err(lack) => lack,
        };
        let path = self.file.path.display();
        match self.build()? {
            Ok(index) => {
                tracing::info!("built {path} ({lack})");
                load(index)
            }
            Err(error) => {
                tracing::warn!("cannot use {path} ({lack}), and cannot write it ({error}). It is derived in memory");
                on_own_threads(self.stored.db, || {
                    let cube = self.stored.load(Index::default(), |_| true, None)?;
                    cube.engine.prepare(&self.stored.workload().stages(&cube.engine.facts).concat())?;
                    Ok(cube)
                })
            }
        }
    }

    /// With the labels of `fields`. All else is read when the one question needs it.
    pub fn load_for_fields(&self, fields: &[Field]) -> Result<LoadedCube> {
        let index = match self.open() {
            Ok(index) => index,
            Err(_) => self.build()?.unwrap_or_default(),
        };
        self.stored.load(index, |column| fields.iter().map(|field| field.column()).contains(&column), None)
    }

    fn open(&self) -> io::Result<Index> {
        let index = Index::open(self.file.open()?, &self.file.path, &self.identity);
        index.ok_or_else(|| io::Error::other("it is of other rows, or unfinished"))
    }

    /// The outer error is from reading the warehouse. The inner one is from writing the index, which can be done without.
    pub fn build(&self) -> Result<io::Result<Index>> {
        let started = Instant::now();
        let (draft, file) = match self.file.begin().and_then(|draft| draft.file.try_clone().map(|file| (draft, file))) {
            Ok(begun) => begun,
            Err(error) => return Ok(Err(error)),
        };
        let index = on_own_threads(self.stored.db, || self.fill(Index::create(file)))?;
        let installed = index.finish(&self.identity).and_then(|()| {
            let index = Index::open(draft.file.try_clone()?, &self.file.path, &self.identity);
            self.file.install(draft)?;
            index.ok_or_else(|| io::Error::other("it can't be read back"))
        });
        tracing::debug!(seconds = started.elapsed().as_secs_f64(), "built an index");
        Ok(installed)
    }

    fn fill(&self, index: Index) -> Result<Arc<Index>> {
        let engine = self.stored.load(index, |_| true, None)?.engine;
        let (facts, index) = (engine.facts.clone(), engine.index.clone());
        drop(engine);
        // Each stage has an engine of its own, whose memory is then given back.
        for stage in self.stored.workload().stages(&facts) {
            if !index.has_failed() {
                Engine::new(facts.clone(), index.clone(), &[]).prepare(&stage)?;
            }
        }
        Ok(index)
    }
}
