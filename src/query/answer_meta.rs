//! What an answer says about itself. The doc comments here are the descriptions in the OpenAPI file.

use std::fmt;

use chrono_tz::Tz;
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Selection, ServedCube, Snapshot};
use crate::calendar::{Coverage, Grain, Interval, Loaded, Moment, Period, Span};

/// What was asked, and of which data.
#[derive(Debug, Serialize, ToSchema)]
pub struct AnswerMeta {
    /// The range's first day, or its first hour where it is not made of whole days.
    #[schema(example = "2019-07-01")]
    pub from: String,
    /// The range's last day or hour, included.
    #[schema(example = "2019-07-31")]
    pub to: String,
    pub grain: Grain,
    #[schema(example = "Asia/Shanghai")]
    pub timezone: String,
    /// The number of rows before `limit` and `offset`.
    pub total_rows: u64,
    pub coverage: CoverageMeta,
    /// The periods of the answer that are not loaded whole, so that their figures may be too low. At the grain `all`
    /// that is the range, as a period or as `FROM/TO`.
    pub partial: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub compare: Option<ComparedRange>,
    /// Changes with every published snapshot.
    pub data_version: String,
    pub source: Source,
    #[serde(skip)]
    loaded: Loaded,
}

/// Whether the rows were read from precomputed cubes or counted from the detail rows. Both are exact.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = AnswerSource)]
pub enum Source {
    Rollup,
    Scan,
}

/// The first and the last loaded day, and the days between of which nothing is loaded.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Coverage)]
pub struct CoverageMeta {
    pub from: String,
    pub to: String,
    /// The second up to which data is loaded, included, as in RFC 3339.
    #[schema(example = "2019-07-31T20:16:05+08:00")]
    pub until: String,
    pub gaps: Vec<Dates>,
}

/// The range that the `_previous` totals come from. Both ends are included.
#[derive(Debug, Serialize, ToSchema)]
pub struct ComparedRange {
    pub from: String,
    pub to: String,
    /// Where the asked range is unfinished: the last second of `to` that counts, as in RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub until: Option<String>,
}

/// Both are included.
#[derive(Debug, Serialize, ToSchema)]
pub struct Dates {
    pub from: String,
    pub to: String,
}

impl AnswerMeta {
    pub(super) fn new(
        snapshot: &Snapshot,
        cube: &ServedCube,
        selection: &Selection,
        grain: Grain,
        total_rows: usize,
    ) -> AnswerMeta {
        let (Dates { from, to }, zone) = (selection.span().into(), cube.timezone());
        AnswerMeta {
            from,
            to,
            grain,
            timezone: zone.name().to_owned(),
            total_rows: total_rows as u64,
            coverage: CoverageMeta::new(&cube.coverage, zone).expect("a selection is only made of a cube with rows"),
            partial: partial(&cube.coverage, selection.span(), grain),
            compare: None,
            data_version: snapshot.stamp.data_version.clone(),
            source: Source::Scan,
            loaded: cube.coverage.of(selection.range),
        }
    }

    /// For readers who see only the rows: what is not loaded whole, if anything.
    pub fn caveat(&self) -> Option<String> {
        let AnswerMeta { from, to, coverage, partial, .. } = self;
        let lack = match self.loaded {
            Loaded::Nothing => format!("Nothing of {from} to {to} is loaded"),
            _ if !partial.is_empty() => format!("Not loaded whole: {}", first_few(partial)),
            Loaded::Part => format!("Only a part of {from} to {to} is loaded"),
            Loaded::Whole => return None,
        };
        Some(format!("{lack}. The data runs {coverage}"))
    }
}

fn partial(coverage: &Coverage, range: Span, grain: Grain) -> Vec<String> {
    let is_partial = |span: Span| coverage.of(span) != Loaded::Whole;
    if grain == Grain::All {
        return Vec::from_iter(is_partial(range).then(|| name_of(range)));
    }
    let periods = coverage.buckets(grain, range).into_iter().map(|bucket| Period::holding(grain, bucket.start));
    periods.filter(|period| is_partial(period.span())).map(|period| period.to_string()).collect()
}

fn name_of(range: Span) -> String {
    let grains = [Grain::Hour, Grain::Day, Grain::Week, Grain::Month, Grain::Quarter, Grain::Year];
    let period = grains.into_iter().map(|grain| Period::holding(grain, range.start)).find(|it| it.span() == range);
    let Dates { from, to } = range.into();
    period.map_or_else(|| format!("{from}/{to}"), |period| period.to_string())
}

fn first_few(items: &[impl fmt::Display]) -> String {
    let (shown, others) = items.split_at(items.len().min(5));
    let more = (!others.is_empty()).then(|| format!(" and {} more", others.len()));
    shown.iter().join(", ") + &more.unwrap_or_default()
}

impl CoverageMeta {
    pub fn new(coverage: &Coverage, zone: Tz) -> Option<CoverageMeta> {
        let (Dates { from, to }, until) = (coverage.extent()?.into(), coverage.until()?.in_zone(zone).to_rfc3339());
        Some(CoverageMeta { from, to, until, gaps: coverage.gaps().map(Dates::from).collect() })
    }
}

impl fmt::Display for CoverageMeta {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "from {} until {}", self.from, self.until)?;
        let gaps = self.gaps.iter().map(|Dates { from, to }| format!("{from} to {to}")).collect_vec();
        if gaps.is_empty() { Ok(()) } else { write!(out, ", without {}", first_few(&gaps)) }
    }
}

impl ComparedRange {
    /// In days, if the `asked` range is.
    pub(super) fn new(earlier: Interval, asked: Interval, cube: &ServedCube) -> ComparedRange {
        let span = if asked.span().is_whole_days() { Grain::Day.widen(earlier.span()) } else { earlier.span() };
        let (Dates { from, to }, last) = (span.into(), Moment(earlier.end.0 - 1).second());
        let until = (earlier.end < span.end.into()).then(|| last.in_zone(cube.timezone()).to_rfc3339());
        ComparedRange { from, to, until }
    }
}

impl From<Span> for Dates {
    fn from(span: Span) -> Dates {
        let grain = if span.is_whole_days() { Grain::Day } else { Grain::Hour };
        Dates {
            from: Period::holding(grain, span.start).to_string(),
            to: Period::holding(grain, span.last()).to_string(),
        }
    }
}
