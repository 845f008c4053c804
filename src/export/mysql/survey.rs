//! Finding the periods in the destination, with a count and a checksum of each. No rows leave the server.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use chrono::DateTime;
use itertools::Itertools;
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

#[derive(Default)]
pub struct Found {
    pub periods: ByPeriod<Contents>,
    pub prefixes: Prefixes,
}

/// The values of the index's columns before the period, as a wide table's group code and grain code.
pub type Prefixes = BTreeSet<Vec<Option<String>>>;

impl Survey<'_> {
    pub fn all(&self, server: &mut impl Queryable) -> Result<Found> {
        if self.table.exists { self.count(server, "TRUE") } else { Ok(Found::default()) }
    }

    /// A condition in the server's SQL for the rows of `periods`. `prefixes` must have those of all its rows.
    pub fn condition(&self, periods: &[&str], prefixes: &Prefixes) -> String {
        match &self.rows.periods.division {
            Division::None => "TRUE".to_owned(),
            Division::Days { column } => {
                let (time, spans) = (identifier(column), self.rows.periods.spans(periods));
                let bound = |hour: Hour| match self.holds_instants(column) {
                    true => hour.in_zone(self.rows.zone).naive_utc().to_string(),
                    false => hour.date().to_string(),
                };
                let within = |start, end| format!("{time} >= '{}' AND {time} < '{}'", bound(start), bound(end));
                spans.iter().map(|span| within(span.start, span.end)).join(" OR ")
            }
            Division::Labels { column, .. } | Division::Asked { column, .. } => {
                let in_periods = format!("{} IN ({})", identifier(column), quoted_list(periods));
                // Every row has one of the prefixes. Naming them lets the server use the index.
                let has_prefix = |prefix: &Vec<Option<String>>| {
                    let is_equal = |(column, value): (&String, &Option<String>)| {
                        format!("{} <=> {} AND ", identifier(column), quoted(value.as_deref()))
                    };
                    self.rows.index.iter().zip(prefix).map(is_equal).join("") + "TRUE"
                };
                match prefixes.is_empty() || !self.table.is_own {
                    true => in_periods,
                    false => format!("({}) AND {in_periods}", prefixes.iter().map(has_prefix).format(" OR ")),
                }
            }
        }
    }

    pub fn count(&self, server: &mut impl Queryable, condition: &str) -> Result<Found> {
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
        let prefix = self.rows.index.iter().dropping_back(1).map(|column| format!(", {}", identifier(column))).join("");
        let query =
            format!("SELECT {key}, COUNT(*), SUM({checksum}){prefix} FROM {table} WHERE {condition} GROUP BY {groups}");
        let (mut sums, mut found) = (ByPeriod::<(u64, u64)>::new(), Found::default());
        for row in server.query_iter(query)? {
            let values: Vec<Option<String>> = row?.unwrap().into_iter().map(mysql::from_value_opt).try_collect()?;
            let [Some(key), Some(rows), Some(checksum), prefix @ ..] = values.as_slice() else { continue };
            let sum = sums.entry(self.period_of(key.clone())?).or_default();
            *sum = (sum.0 + rows.parse::<u64>()?, sum.1.wrapping_add(checksum.parse()?));
            found.prefixes.insert(prefix.to_vec());
        }
        for (period, (rows, sum)) in sums {
            found.periods.insert(period, Contents { rows, checksum: sum.to_string() });
        }
        Ok(found)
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
