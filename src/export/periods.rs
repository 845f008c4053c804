//! How exported rows divide into periods, and which of those the warehouse has loaded whole.

use std::collections::HashMap;

use anyhow::Result;
use duckdb::Connection;
use itertools::Itertools;

use crate::calendar::{Coverage, Grain, Loaded, Moment, Period, Span};
use crate::cube::detail::rows_by_day;
use crate::ingest::cube::is_of_format_1;
use crate::warehouse::catalog::StoredSubject;
use crate::warehouse::sql::{self, identifier, literal};

/// The name of the one period of rows that have no time.
pub const ALL: &str = "all";

/// A period goes by the text that its rows carry, such as `2019-Q3` or `2019-07-01 09`.
pub struct Periods {
    pub division: Division,
    pub coverage: Coverage,
}

pub enum Division {
    /// A view has no time, so all its rows are one period.
    None,
    /// A detail table, by the day of this column.
    Days { column: String },
    /// A wide table, by the label in this column.
    Labels { column: String, grains: Vec<Grain> },
    /// A report, by the label in this column. It speaks only for the time that was asked for.
    /// With `looks_beyond`, its figures depend on other periods too, so that none is known to be whole.
    Asked { column: String, spans: HashMap<String, Span>, looks_beyond: bool },
}

impl Periods {
    pub fn none() -> Periods {
        Periods { division: Division::None, coverage: Coverage::default() }
    }

    /// Of rows that come from `cube`.
    pub fn new(db: &Connection, stored: &StoredSubject, cube: &str, division: Division) -> Result<Periods> {
        let subject = &stored.subject;
        if stored.precomputed.is_some() || !is_of_format_1(db, subject)? {
            return Ok(Periods { division, coverage: stored.coverage.get(cube).cloned().unwrap_or_default() });
        }
        // Format 1 took all days between two rows as loaded, also those after a stray row from 1970.
        let with_rows = rows_by_day(db, subject, &subject.cubes[cube], None)?.into_iter().map(|(day, _)| day);
        let read_at = Moment::of_instant(stored.ingested_at, stored.timezone);
        Ok(Periods { division, coverage: Coverage::of_days(&Span::of_days(with_rows), read_at) })
    }

    /// Each row's period, in DuckDB's SQL.
    pub fn of_row(&self) -> String {
        match &self.division {
            Division::None => literal(ALL),
            Division::Days { column } => format!("{}::DATE::VARCHAR", identifier(column)),
            Division::Labels { column, .. } | Division::Asked { column, .. } => identifier(column),
        }
    }

    /// A condition in DuckDB's SQL for the rows of `periods`.
    pub fn condition(&self, periods: &[&str]) -> String {
        match &self.division {
            Division::Days { column } => sql::within(&identifier(column), &self.spans(periods)),
            _ => format!("{} IN ({})", self.of_row(), periods.iter().map(|period| literal(period)).join(", ")),
        }
    }

    /// Whether the export says anything about this period.
    pub fn includes(&self, period: &str) -> bool {
        matches!(self.division, Division::None) || self.span(period).is_some()
    }

    pub fn loaded(&self, period: &str) -> Loaded {
        if matches!(self.division, Division::None) {
            return Loaded::Whole;
        }
        let Some(span) = self.span(period) else { return Loaded::Nothing };
        // A report may have been asked for only some days of a bucket.
        let is_cut = parse(period).is_some_and(|period| period.span() != span);
        let looks_beyond = matches!(self.division, Division::Asked { looks_beyond: true, .. });
        match self.coverage.of(span) {
            Loaded::Whole if is_cut || looks_beyond => Loaded::Part,
            loaded => loaded,
        }
    }

    /// Whether the export's rows of `period` leave out loaded time that rows for `earlier` stood for.
    pub fn leaves_out(&self, period: &str, earlier: Span) -> bool {
        let Some(span) = self.span(period) else { return false };
        let outside = [Span { end: span.start, ..earlier }, Span { start: span.end, ..earlier }];
        outside.into_iter().any(|it| !it.is_empty() && self.coverage.of(it) != Loaded::Nothing)
    }

    /// Whether nothing of `period` is loaded, or of its last day if it is a range.
    pub fn is_gone(&self, period: &str) -> bool {
        let last = period.rsplit('/').next().and_then(parse);
        last.is_some_and(|last| self.coverage.of(last.span()) == Loaded::Nothing)
    }

    /// The time that the export's rows of this period stand for.
    pub fn span(&self, period: &str) -> Option<Span> {
        match &self.division {
            Division::None => None,
            Division::Days { .. } => parse(period).map(Period::span),
            Division::Labels { grains, .. } => parse(period).filter(|it| grains.contains(&it.grain)).map(Period::span),
            Division::Asked { spans, .. } => spans.get(period).copied(),
        }
    }

    pub fn spans(&self, periods: &[&str]) -> Vec<Span> {
        Span::merge(periods.iter().filter_map(|period| self.span(period)))
    }
}

/// A wide table writes an hour with a space.
pub fn parse(period: &str) -> Option<Period> {
    period.replace(' ', "T").parse().ok()
}
