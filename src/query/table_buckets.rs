//! How many of a wide table's selected rows each bucket has, which tells where a page of them lies.

use std::ops::Range;
use std::sync::Arc;

use duckdb::{Connection, Params, params_from_iter};
use itertools::Itertools;
use moka::sync::Cache;

use super::Refusal;
use crate::model::{NOT_SET, TableColumn, WideTable};
use crate::warehouse::sql::{identifier, literal};
use crate::warehouse::wide;

const CACHE_BYTES: u64 = 32 << 20;

/// The rows of a wide table that pass some filters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableSelection {
    pub table: String,
    /// Columns, each with the values that it may have.
    pub filters: Vec<(String, Vec<String>)>,
}

impl TableSelection {
    /// SQL that takes [`Self::arguments`].
    pub fn condition(&self) -> String {
        let one_of = |(column, values): &(String, Vec<String>)| {
            let (column, places) = (identifier(column), values.iter().map(|_| "?").join(", "));
            let takes_null = values.iter().any(|value| value == NOT_SET);
            format!("({column}::TEXT IN ({places}) OR {takes_null} AND {column} IS NULL)")
        };
        self.filters.iter().map(one_of).chain(["true".to_owned()]).join(" AND ")
    }

    pub fn arguments(&self) -> impl Params {
        params_from_iter(self.values())
    }

    fn values(&self) -> impl Iterator<Item = &String> {
        self.filters.iter().flat_map(|(_, values)| values)
    }
}

/// The counts of recent selections, for their other pages.
pub struct BucketCache(Cache<TableSelection, Arc<BucketCounts>>);

impl Default for BucketCache {
    fn default() -> BucketCache {
        let weight = |selection: &TableSelection, counts: &Arc<BucketCounts>| {
            let key: usize = selection.values().map(|value| size_of::<String>() + value.len()).sum();
            let buckets: usize = counts.0.iter().map(|series| series.buckets.len()).sum();
            // A label takes 16 bytes of its own, and an entry of the cache a few hundred.
            (512 + key + buckets * (size_of::<(Box<str>, u64)>() + 16)).try_into().unwrap_or(u32::MAX)
        };
        BucketCache(Cache::builder().max_capacity(CACHE_BYTES).weigher(weight).build())
    }
}

impl BucketCache {
    pub fn get_or_count(
        &self,
        db: &Connection,
        selection: &TableSelection,
        table: &WideTable,
    ) -> Result<Arc<BucketCounts>, Refusal> {
        if let Some(counts) = self.0.get(selection) {
            return Ok(counts);
        }
        let counts = Arc::new(BucketCounts::count(db, selection, table)?);
        self.0.insert(selection.clone(), counts.clone());
        Ok(counts)
    }
}

/// In the order of the table's rows.
pub struct BucketCounts(Vec<BucketSeries>);

/// The buckets of one grouping at one grain.
struct BucketSeries {
    group_code: String,
    grain_code: String,
    /// The places of its rows among all selected ones.
    rows: Range<u64>,
    /// Each label, with the place of the bucket's first row.
    buckets: Vec<(Box<str>, u64)>,
}

/// The part of a page that lies in one series.
pub struct BucketRun {
    /// SQL for the rows of its buckets.
    pub condition: String,
    /// How many rows of the first bucket come before it.
    pub offset: u64,
    pub rows: u64,
}

impl BucketCounts {
    /// Reads the stored counts, unless a filter tells the rows of a bucket apart.
    fn count(db: &Connection, selection: &TableSelection, table: &WideTable) -> Result<BucketCounts, Refusal> {
        let (name, condition, bucket) = (&selection.table, selection.condition(), bucket_columns(table).join(", "));
        let keeps_whole_buckets =
            selection.filters.iter().all(|(column, _)| wide::is_of_bucket(&table.columns[column]));
        let query = if keeps_whole_buckets && wide::has_buckets(db, name)? {
            format!("SELECT {bucket}, _rows FROM {} WHERE {condition} ORDER BY ALL", wide::buckets_table(name))
        } else {
            format!("SELECT {bucket}, count(*) FROM {} WHERE {condition} GROUP BY ALL ORDER BY ALL", identifier(name))
        };
        let mut statement = db.prepare(&query)?;
        let (mut found, mut all, mut place) = (statement.query(selection.arguments())?, Vec::new(), 0);
        while let Some(row) = found.next()? {
            let (group_code, grain_code, label, rows): (String, String, String, u64) = row.try_into()?;
            let is_same =
                |series: &mut BucketSeries| series.group_code == group_code && series.grain_code == grain_code;
            let mut series = all.pop_if(is_same).unwrap_or(BucketSeries {
                group_code,
                grain_code,
                rows: place..place,
                buckets: Vec::new(),
            });
            series.buckets.push((label.into(), place));
            place += rows;
            series.rows.end = place;
            all.push(series);
        }
        Ok(BucketCounts(all))
    }

    pub fn rows(&self) -> u64 {
        self.0.last().map_or(0, |series| series.rows.end)
    }

    /// Where the rows at these places lie, in order.
    pub fn runs(&self, table: &WideTable, page: Range<u64>) -> Vec<BucketRun> {
        let ([group, grain, label], mut runs) = (bucket_columns(table), Vec::new());
        for BucketSeries { group_code, grain_code, rows, buckets } in &self.0 {
            let (start, end) = (page.start.max(rows.start), page.end.min(rows.end));
            if start >= end {
                continue;
            }
            let holding = |place: u64| &buckets[buckets.partition_point(|(_, first)| *first <= place) - 1];
            let ((first_label, first_place), (last_label, _)) = (holding(start), holding(end - 1));
            let condition = format!(
                "{group} = {} AND {grain} = {} AND {label} BETWEEN {} AND {}",
                literal(group_code),
                literal(grain_code),
                literal(first_label),
                literal(last_label)
            );
            runs.push(BucketRun { condition, offset: start - first_place, rows: end - start });
        }
        runs
    }
}

fn bucket_columns(table: &WideTable) -> [String; 3] {
    TableColumn::IDENTITY.map(|holds| identifier(table.column_of(&holds).unwrap_or_default()))
}
