//! Finding the periods in the destination, with a count and a checksum of each. No rows leave the server.

use anyhow::{Context, Result};
use chrono::DateTime;
use itertools::Itertools;
use mysql::Row;
use mysql::prelude::Queryable;

use super::table::{CHANGED, Table};
use super::{ByPeriod, Contents, quoted, quoted_list};
use crate::calendar::Hour;
use crate::export::Rows;
use crate::export::periods::{ALL, Division};
use crate::source::mysql::identifier;

/// Every zone's days begin on a multiple of this.
const QUARTER_HOUR: i64 = 900;

pub struct Survey<'a> {
    pub table: &'a Table,
    pub rows: &'a Rows,
}

impl Survey<'_> {
    pub fn all(&self, server: &mut impl Queryable) -> Result<ByPeriod<Contents>> {
        if self.table.exists { self.count(server, "TRUE") } else { Ok(ByPeriod::new()) }
    }

    pub fn of_periods(&self, server: &mut impl Queryable, periods: &[&str]) -> Result<ByPeriod<Contents>> {
        let condition = self.condition(server, periods)?;
        self.count(server, &condition)
    }

    /// A condition in the server's SQL for the rows of `periods`.
    pub fn condition(&self, server: &mut impl Queryable, periods: &[&str]) -> Result<String> {
        match &self.rows.periods.division {
            Division::None => Ok("TRUE".to_owned()),
            Division::Days { column } => {
                let (time, spans) = (identifier(column), self.rows.periods.spans(periods));
                let bound = |hour: Hour| match self.holds_instants(column) {
                    true => hour.in_zone(self.rows.zone).naive_utc().to_string(),
                    false => hour.date().to_string(),
                };
                let within = |start, end| format!("{time} >= '{}' AND {time} < '{}'", bound(start), bound(end));
                Ok(spans.iter().map(|span| within(span.start, span.end)).join(" OR "))
            }
            Division::Labels { column, .. } | Division::Asked { column, .. } => {
                let in_periods = format!("{} IN ({})", identifier(column), quoted_list(periods));
                Ok(self.start_of_index(server)?.into_iter().chain([in_periods]).join(" AND "))
            }
        }
    }

    /// A condition that every row meets, on the columns before the period. With it, the server can use the index.
    fn start_of_index(&self, server: &mut impl Queryable) -> Result<Option<String>> {
        let columns = self.rows.index.iter().dropping_back(1).map(|column| identifier(column)).collect_vec();
        if columns.is_empty() || !self.table.is_own {
            return Ok(None);
        }
        let query = format!("SELECT DISTINCT {} FROM {}", columns.join(", "), identifier(&self.table.name));
        let found = server.query_map(query, |row: Row| {
            let values = row.unwrap().into_iter().map(|value| value.as_sql(false));
            columns.iter().zip(values).map(|(column, value)| format!("{column} <=> {value}")).join(" AND ")
        })?;
        Ok((!found.is_empty()).then(|| format!("({})", found.join(" OR "))))
    }

    fn count(&self, server: &mut impl Queryable, condition: &str) -> Result<ByPeriod<Contents>> {
        let (key, groups) = match &self.rows.periods.division {
            Division::None => (quoted(Some(ALL)), "1".to_owned()),
            Division::Days { column } if self.holds_instants(column) => {
                (format!("UNIX_TIMESTAMP({}) DIV {QUARTER_HOUR}", identifier(column)), "1".to_owned())
            }
            Division::Days { column } => (format!("DATE({})", identifier(column)), "1".to_owned()),
            // In the order of the index, which saves the server from sorting.
            Division::Labels { column, .. } | Division::Asked { column, .. } => {
                (identifier(column), self.rows.index.iter().map(|column| identifier(column)).join(", "))
            }
        };
        let (table, checksum) = (identifier(&self.table.name), self.checksum_of_row());
        let query = format!("SELECT {key}, COUNT(*), SUM({checksum}) FROM {table} WHERE {condition} GROUP BY {groups}");
        let mut sums: ByPeriod<(u64, u64)> = ByPeriod::new();
        for row in server.query_iter(query)? {
            let (key, rows, checksum): (Option<String>, u64, u64) = mysql::from_row_opt(row?)?;
            let Some(key) = key else { continue };
            let sum = sums.entry(self.period_of(key)?).or_default();
            *sum = (sum.0 + rows, sum.1.wrapping_add(checksum));
        }
        Ok(sums
            .into_iter()
            .map(|(period, (rows, sum))| (period, Contents { rows, checksum: sum.to_string() }))
            .collect())
    }

    fn checksum_of_row(&self) -> String {
        if self.table.has_changed_column {
            return format!("MICROSECOND({CHANGED})");
        }
        let stored = self.table.columns.iter().filter(|column| column.stored.is_some());
        let values = stored.map(|column| format!("CAST({} AS BINARY)", identifier(&column.name)));
        format!("CRC32(CONCAT_WS(0x1F, {}))", values.format(", "))
    }

    fn period_of(&self, key: String) -> Result<String> {
        match &self.rows.periods.division {
            Division::Days { column } if self.holds_instants(column) => {
                let instant = DateTime::from_timestamp(key.parse::<i64>()? * QUARTER_HOUR, 0);
                Ok(instant.context("a time is out of range")?.with_timezone(&self.rows.zone).date_naive().to_string())
            }
            _ => Ok(key),
        }
    }

    fn holds_instants(&self, name: &str) -> bool {
        self.table.columns.iter().any(|column| column.name.eq_ignore_ascii_case(name) && column.holds_instants())
    }
}
