//! How many rows the inputs of a source have in common.
//!
//! Rows that each party has equally often form a class. A million common rows are mostly one class, so the rules can
//! work on a few numbers in memory, and the rows that they drop are removed in one statement afterwards.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use chrono::NaiveDateTime;
use duckdb::params;
use itertools::Itertools;

use super::Party;
use super::compared::{self, Basis};
use crate::ingest::ods::rows::{OdsRows, of_loads, on_days};

/// The hour of a row's time. `None` in a source without a time.
type Bucket = Option<NaiveDateTime>;
const BUCKET: &str = "date_trunc('hour', _time)";

#[derive(Default)]
struct Class {
    id: u64,
    /// How many different rows it has, and how many of those differ in more than their time.
    rows: u64,
    kinds: u64,
    bucket: Bucket,
    times: Option<(NaiveDateTime, NaiveDateTime)>,
    /// How often each party has each of them.
    copies: BTreeMap<usize, u64>,
}

#[derive(Default)]
pub struct Shares {
    classes: Vec<Class>,
    classes_of: HashMap<usize, Vec<usize>>,
    rows_by_bucket: HashMap<usize, HashMap<Bucket, u64>>,
    totals: HashMap<usize, u64>,
    dropped_parties: Vec<usize>,
    /// Copies, by class and party.
    dropped_copies: HashMap<(u64, usize), u64>,
}

/// What two sides have in common.
#[derive(Default)]
pub struct Common {
    pub rows: u64,
    /// Those that each side has only once.
    pub unrepeated: u64,
    /// At least this many differ in more than their time. Counted for logs alone.
    pub kinds: u64,
    pub buckets: BTreeSet<Bucket>,
    times: Option<(NaiveDateTime, NaiveDateTime)>,
}

impl Shares {
    pub fn count(
        rows: &OdsRows,
        parties: &[Party],
        takes_part: impl Fn(&Party) -> bool,
        basis: Basis,
    ) -> Result<Shares> {
        compared::create(rows, parties, takes_part, basis)?;
        let families = sharing_families(rows, parties, basis)?;
        let sharing = parties.iter().filter(|party| families.contains(&party.family));
        let loads = of_loads("_load", &sharing.flat_map(|party| party.loads.clone()).collect_vec());
        let mut shares = Shares::default();
        if !families.is_empty() {
            shares.count_classes(rows, &loads)?;
            shares.count_rows(rows, &loads)?;
        }
        Ok(shares)
    }

    fn count_classes(&mut self, rows: &OdsRows, loads: &str) -> Result<()> {
        // Tables are judged by the hours that they share. Logs are judged by how varied their common lines are.
        let (bucket, kinds) = if rows.source.is_log() { ("NULL::TIMESTAMP", "_kind") } else { (BUCKET, "0") };
        rows.db.execute_batch(&format!(
            "CREATE OR REPLACE TEMP TABLE _copies AS
             SELECT _row, _party, count(*) AS _copies, min(_time) AS _time FROM _compared WHERE {loads} GROUP BY ALL;
             CREATE OR REPLACE TEMP TABLE _classes AS
             SELECT _row, hash(bit_xor(hash((_party::BIGINT << 32) + _copies)), min({bucket})) AS _class
             FROM _copies GROUP BY _row HAVING count(*) > 1"
        ))?;
        let query = format!(
            "SELECT _class, _party, any_value(_copies), count(*), min({bucket}), min(_time), max(_time),
                    any_value(_kinds)
             FROM _copies JOIN _classes USING (_row) JOIN (
                 SELECT _class, count(DISTINCT {kinds}) AS _kinds FROM _compared JOIN _classes USING (_row)
                 WHERE {loads} GROUP BY _class) USING (_class)
             GROUP BY _class, _party ORDER BY _class"
        );
        let mut statement = rows.db.prepare(&query)?;
        let mut found = statement.query([])?;
        while let Some(row) = found.next()? {
            let (id, party) = (row.get(0)?, row.get(1)?);
            if self.classes.last().is_none_or(|class| class.id != id) {
                let times = Option::zip(row.get(5)?, row.get(6)?);
                let (rows, bucket, kinds) = (row.get(3)?, row.get(4)?, row.get(7)?);
                self.classes.push(Class { id, rows, kinds, bucket, times, copies: BTreeMap::new() });
            }
            let class = self.classes.len() - 1;
            self.classes[class].copies.insert(party, row.get(2)?);
            self.classes_of.entry(party).or_default().push(class);
        }
        Ok(())
    }

    fn count_rows(&mut self, rows: &OdsRows, loads: &str) -> Result<()> {
        let query = format!("SELECT _party, {BUCKET}, count(*) FROM _compared WHERE {loads} GROUP BY ALL");
        for row in rows.db.prepare(&query)?.query_map([], |row| <(usize, Bucket, u64)>::try_from(row))? {
            let (party, bucket, count) = row?;
            self.rows_by_bucket.entry(party).or_default().insert(bucket, count);
            *self.totals.entry(party).or_default() += count;
        }
        Ok(())
    }

    pub fn total(&self, parties: &[usize]) -> u64 {
        parties.iter().filter_map(|party| self.totals.get(party)).sum()
    }

    pub fn rows_in(&self, party: usize, buckets: &BTreeSet<Bucket>) -> u64 {
        buckets.iter().filter_map(|bucket| self.rows_by_bucket.get(&party)?.get(bucket)).sum()
    }

    /// The first and the last hour in which it has rows.
    pub fn extent(&self, party: usize) -> Option<(Bucket, Bucket)> {
        self.rows_by_bucket.get(&party)?.keys().copied().minmax().into_option()
    }

    /// The parties that have a row in common with this one.
    pub fn partners(&self, party: usize) -> BTreeSet<usize> {
        let classes = self.classes_with(&[party]).into_iter().map(|class| &self.classes[class]);
        classes.flat_map(|class| class.copies.keys().copied()).filter(|other| *other != party).collect()
    }

    pub fn common(&self, one: &[usize], other: &[usize]) -> Common {
        let mut common = Common::default();
        for class in self.classes_with(one).into_iter().map(|class| &self.classes[class]) {
            let (in_one, in_other) = (class.copies_in(one), class.copies_in(other));
            if in_other == 0 {
                continue;
            }
            common.rows += class.rows * in_one.min(in_other);
            common.unrepeated += if (in_one, in_other) == (1, 1) { class.rows } else { 0 };
            common.kinds = common.kinds.max(class.kinds);
            common.buckets.insert(class.bucket);
            let widen = |(first, last): (NaiveDateTime, NaiveDateTime), (start, end)| (first.min(start), last.max(end));
            common.times = common.times.into_iter().chain(class.times).reduce(widen);
        }
        common
    }

    /// Whether `parts` together have each row of `whole` just as often.
    pub fn is_split_into(&self, whole: usize, parts: &[usize]) -> bool {
        let mut classes = self.classes_with(&[whole]).into_iter().map(|class| &self.classes[class]);
        parts.len() > 1
            && self.common(&[whole], parts).rows == self.total(&[whole])
            && classes.all(|class| class.copies_in(&[whole]) == class.copies_in(parts))
    }

    /// How many rows these loads have between the first and the last common one, which no other input has.
    pub fn unshared_amid(&self, rows: &OdsRows, loads: &[u32], common: &Common) -> Result<u64> {
        let amid = common.times.map(|(first, last)| format!(" AND _time > '{first}' AND _time < '{last}'"));
        let loads = of_loads("_load", loads);
        rows.count(&format!("_compared ANTI JOIN _classes USING (_row) WHERE {loads}{}", amid.unwrap_or_default()))
    }

    pub fn drop_all(&mut self, party: usize) {
        for class in self.classes_with(&[party]) {
            self.classes[class].copies.remove(&party);
        }
        self.totals.remove(&party);
        self.dropped_parties.push(party);
    }

    /// Drops the rows of `party` that `others` have too, but for those that `earlier` accounts for.
    pub fn drop_common(&mut self, party: usize, earlier: &[usize], others: &[usize]) {
        for class in self.classes_with(&[party]) {
            let class = &mut self.classes[class];
            let own = class.copies_in(&[party]);
            let dropped = own.min(class.copies_in(others).saturating_sub(class.copies_in(earlier)));
            if dropped == 0 {
                continue;
            }
            class.copies.insert(party, own - dropped);
            class.copies.retain(|_, copies| *copies > 0);
            *self.totals.entry(party).or_default() -= dropped * class.rows;
            *self.dropped_copies.entry((class.id, party)).or_default() += dropped;
        }
    }

    /// Returns how many of this run's rows were among them.
    pub fn remove_dropped(&self, rows: &OdsRows) -> Result<u64> {
        let mut removed = 0;
        if !self.dropped_copies.is_empty() {
            rows.db.execute_batch(
                "CREATE OR REPLACE TEMP TABLE _dropped (_class UBIGINT, _party INTEGER, _copies BIGINT)",
            )?;
            let mut insert = rows.db.prepare("INSERT INTO _dropped VALUES (?, ?, ?)")?;
            for ((class, party), copies) in &self.dropped_copies {
                insert.execute(params![class, party, copies])?;
            }
            removed += rows.remove(
                "_compared JOIN _classes USING (_row) JOIN _dropped USING (_class, _party)
                 QUALIFY row_number() OVER (PARTITION BY _party, _row ORDER BY _load, _line) <= _copies",
            )?;
        }
        if !self.dropped_parties.is_empty() {
            removed +=
                rows.remove(&format!("_compared WHERE _party IN ({})", self.dropped_parties.iter().join(", ")))?;
        }
        Ok(removed)
    }

    fn classes_with(&self, parties: &[usize]) -> Vec<usize> {
        let classes = parties.iter().filter_map(|party| self.classes_of.get(party)).flatten().copied().unique();
        classes.filter(|&class| self.classes[class].copies_in(parties) > 0).collect()
    }
}

impl Class {
    fn copies_in(&self, parties: &[usize]) -> u64 {
        parties.iter().filter_map(|party| self.copies.get(party)).sum()
    }
}

/// The inputs that share a row of this run. Usually there are none, and this reads only the days that were loaded.
fn sharing_families(rows: &OdsRows, parties: &[Party], basis: Basis) -> Result<BTreeSet<usize>> {
    let is_shared = compared::is_shared(rows);
    // Equal rows have equal times, unless their text was read in different ways.
    let has_same_times = basis == Basis::Values || parties.iter().all(|party| !(party.has_text && party.is_outdated));
    let may_be_shared = if has_same_times && !rows.source.time.is_empty() {
        on_days("_time", Some(&compared::shared_days(rows)?))
    } else {
        format!("_row IN (SELECT _row FROM _compared WHERE _load >= {})", rows.run.first_load)
    };
    let candidates = format!("(SELECT _row, _family, _load FROM _compared WHERE {may_be_shared})");
    let query = format!(
        "SELECT DISTINCT _family FROM {candidates} AS candidate
         SEMI JOIN (SELECT _row FROM {candidates} GROUP BY _row HAVING {is_shared}) AS shared USING (_row)"
    );
    Ok(rows.db.prepare(&query)?.query_map([], |row| row.get(0))?.try_collect()?)
}
