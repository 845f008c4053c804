//! The text behind the codes that rows show.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use duckdb::Connection;
use duckdb::arrow::array::AsArray;
use duckdb::arrow::datatypes::UInt32Type;
use itertools::Itertools;
use rayon::prelude::*;

use super::Layout;
use crate::engine::{Dictionary, Engine, Field, Section, SectionReader, SectionWriter};
use crate::model::Cube;
use crate::warehouse::sql::stream;

#[derive(Default)]
pub struct Labels {
    pub dictionaries: HashMap<usize, Dictionary>,
    /// For each attribute, its code for each code of its dimension.
    pub attributes: HashMap<String, Vec<u32>>,
}

impl Labels {
    /// Of the columns that are `wanted`.
    pub fn load(
        db: &Connection,
        cube: &Cube,
        layout: &Layout,
        engine: &Engine,
        wanted: impl Fn(usize) -> bool,
    ) -> Result<Labels> {
        let shown = layout.text_columns().filter(|&column| layout.is_shown(column) && wanted(column));
        let tasks: Vec<_> = shown.map(|column| db.try_clone().map(|db| (db, column))).try_collect()?;
        let dictionaries = tasks.into_par_iter().with_max_len(1).map(|(db, column)| {
            let read = || Texts::from_table(&db, &layout.dictionary_table(column));
            Ok((column, engine.index.get_or(&format!("dictionary {column}"), read)?.into_dictionary()?))
        });
        let mut labels = Labels { dictionaries: dictionaries.collect::<Result<_>>()?, attributes: HashMap::new() };

        for (name, dimension) in &cube.dimensions {
            let Field::Column(owner) = layout.dimensions[name] else { continue };
            for attribute in &dimension.attributes {
                let column = layout.attributes[attribute];
                if wanted(owner) && wanted(column) {
                    let derive = || latest_values(engine, owner, column);
                    let by_code = engine.index.get_or(&format!("attribute {column} of {owner}"), derive)?;
                    labels.attributes.insert(attribute.clone(), by_code);
                }
            }
        }
        Ok(labels)
    }
}

/// Where a dimension's value came with several values of an attribute, the latest holds.
fn latest_values(engine: &Engine, owner: usize, attribute: usize) -> Result<Vec<u32>> {
    let (owners, values) = (engine.codes(owner)?, engine.codes(attribute)?);
    let mut by_code = vec![0; engine.facts.cardinalities[owner] as usize];
    for row in 0..owners.len() {
        by_code[owners.get(row) as usize] = values.get(row);
    }
    Ok(by_code)
}

/// A dictionary's values in the order of their codes, from 1.
pub(super) struct Texts {
    joined: String,
    ends: Vec<usize>,
}

impl Texts {
    pub fn from_table(db: &Connection, table: &str) -> Result<Texts> {
        let mut texts = Texts { joined: String::new(), ends: vec![0] };
        stream(db, &format!("SELECT code, value FROM {table}"), |batch| {
            let codes = batch.column(0).as_primitive_opt::<UInt32Type>().context("a damaged dictionary")?.values();
            let values = batch.column(1).as_string_opt::<i32>().context("a damaged dictionary")?;
            for (&code, value) in codes.iter().zip(values.iter().flatten()) {
                ensure!(code as usize == texts.ends.len(), "a dictionary is out of order");
                texts.joined.push_str(value);
                texts.ends.push(texts.joined.len());
            }
            Ok(())
        })?;
        Ok(texts)
    }

    pub fn into_dictionary(self) -> Result<Dictionary> {
        let mut dictionary = Dictionary::default();
        for (code, ends) in (1..).zip(self.ends.windows(2)) {
            ensure!(dictionary.intern(&self.joined[ends[0]..ends[1]]) == code, "a dictionary has a value twice");
        }
        Ok(dictionary)
    }
}

impl Section for Texts {
    fn write<'a>(&'a self, out: &mut SectionWriter<'a>) {
        out.slice(self.joined.as_bytes());
        out.slice(&self.ends);
    }

    fn read(stored: &mut SectionReader) -> Option<Texts> {
        Some(Texts { joined: String::from_utf8(stored.vec()?).ok()?, ends: stored.vec()? })
    }
}
