//! What every interface makes of a request. Equal plans have equal answers on one snapshot, so a plan is also a cache key.

use std::path::Path;

use serde_json::json;

use super::aggregate::Aggregation;
use super::behaviour::Behaviour;

use super::table_rows::TableRows;
use super::{Answer, Code, Parameters, Predicate, Preparation, Query, Refusal, Selection, ServedCube, Snapshot};
use crate::calendar::{Grain, Span};
use crate::engine::{Deadline, Field, Kernel};
use crate::model::{AnalysisKind, Filter, Op, Report};

/// What a request's parameters are for.
#[derive(Clone, Copy, Debug)]
pub enum Route<'a> {
    Query,
    Analysis(AnalysisKind),
    Report { subject: &'a str, report: &'a str },
    Values { cube: &'a str, dimension: &'a str },
    Table(&'a str),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Plan {
    Aggregate(Aggregation),
    Behaviour(Behaviour),
    Table(TableRows),
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub most_rows: usize,
    pub deadline: Deadline,
    /// Overrules the planner wherever this kernel can answer. For checking kernels against each other.
    pub kernel: Option<Kernel>,
}

impl Limits {
    pub const NONE: Limits = Limits { most_rows: usize::MAX, deadline: Deadline(None), kernel: None };

    pub(super) fn check_rows(self, rows: usize) -> Result<(), Refusal> {
        if rows <= self.most_rows {
            return Ok(());
        }
        Err(Code::TooManyRows.because(format!(
            "the answer would have {rows} rows, and the limit is {}. Narrow it, or page with `limit` and `offset`",
            self.most_rows
        )))
    }
}

impl Plan {
    /// Checks the request against the snapshot's subjects. This is quick, and reads no data.
    pub fn resolve(snapshot: &Snapshot, route: Route, mut parameters: Parameters) -> Result<Plan, Refusal> {
        let select = |parameters: &mut Parameters, name: &str| {
            let cube = snapshot.cube(name)?;
            cube.require_sources(&[])?;
            Ok::<_, Refusal>((Selection::resolve(parameters.take_scope(name, cube.definition())?, cube)?, cube))
        };
        let analyse = |mut parameters: Parameters, cube: &str, kind: AnalysisKind, defaults: serde_json::Value| {
            parameters.claim(kind.parameters(), snapshot.cube(cube)?.definition())?;
            let (selection, cube) = select(&mut parameters, cube)?;
            let defaults = defaults[kind.name()].as_object().into_iter().flatten();
            defaults.for_each(|(name, value)| parameters.set_default(name, value.clone()));
            Ok(Plan::Behaviour(Behaviour::resolve(selection, kind, parameters, cube)?))
        };
        let named_cube: Option<String> = parameters.take("cube")?;
        let required_cube = || {
            let known = || itertools::join(snapshot.cubes.keys(), ", ");
            named_cube
                .as_deref()
                .ok_or_else(|| Code::InvalidParameter.because(format!("`cube` is missing. Give one of {}", known())))
        };
        match route {
            Route::Query => {
                let (selection, cube) = select(&mut parameters, required_cube()?)?;
                Ok(Plan::Aggregate(Aggregation::resolve(selection, parameters.finish()?, None, cube)?))
            }
            Route::Analysis(kind) => analyse(parameters, required_cube()?, kind, json!(null)),
            _ if named_cube.is_some() => {
                Err(Code::UnknownParameter.because("`cube` is given by this route. Leave it out"))
            }
            Route::Report { subject, report } => {
                let reports = &snapshot.subject(subject)?.reports;
                let report =
                    reports.get(report).ok_or_else(|| Code::UnknownReport.unknown("report", report, reports.keys()))?;
                snapshot.cube(&report.cube)?.require_sources(&report.needs)?;
                if let Some(analysis) = &report.analysis {
                    return analyse(parameters, &report.cube, analysis.kind(), json!(analysis));
                }
                let (selection, cube) = select(&mut parameters, &report.cube)?;
                set_defaults(&mut parameters, report, cube)?;
                Ok(Plan::Aggregate(Aggregation::resolve(selection, parameters.finish()?, Some(report), cube)?))
            }
            Route::Values { cube, dimension } => {
                let search: Option<String> = parameters.take("search")?;
                let (mut selection, cube) = select(&mut parameters, cube)?;
                let dimension = dimension.to_owned();
                let query = Query { by: vec![dimension.clone()], ..parameters.finish::<Page>()?.into() };
                let search =
                    Vec::from_iter(search.map(|text| Filter { dimension, op: Op::Contains, values: vec![text] }));
                selection.predicate = selection.predicate.and(&Predicate::of_filters(search, cube)?);
                Ok(Plan::Aggregate(Aggregation::of_values(selection, query, cube)?))
            }
            Route::Table(name) => Ok(Plan::Table(TableRows::resolve(snapshot, name, parameters)?)),
        }
    }

    /// Resolves a request on the warehouse at `path`, and loads only what its plan reads.
    pub fn alone(path: &Path, route: Route, parameters: Parameters) -> anyhow::Result<(Plan, Snapshot)> {
        let snapshot = Snapshot::open(path, Preparation::ForResolving)?;
        let plan = Plan::resolve(&snapshot, route, parameters)?;
        let Some((cube, ..)) = plan.extent() else { return Ok((plan, snapshot)) };
        let fields = plan.fields(snapshot.cube(cube)?);
        let snapshot = snapshot.reopen(path, Preparation::ForOnePlan { cube, fields: &fields })?;
        Ok((plan, snapshot))
    }

    /// The cube, the range and the grain that it asks for; `None` for a table's rows.
    pub fn extent(&self) -> Option<(&str, Span, Grain)> {
        let (selection, grain) = match self {
            Plan::Aggregate(aggregation) => (&aggregation.selection, aggregation.grain),
            Plan::Behaviour(behaviour) => (&behaviour.selection, behaviour.analysis.grain()),
            Plan::Table(_) => return None,
        };
        Some((&selection.cube, selection.span(), grain))
    }

    /// Whether a bucket's figures may depend on rows outside it, as new visitors, comparisons and retention do.
    pub fn looks_beyond_buckets(&self, cube: &ServedCube) -> bool {
        let asks_who_is_new = self.fields(cube).iter().any(|field| matches!(field, Field::IsNew(_)));
        match self {
            Plan::Aggregate(aggregation) => asks_who_is_new || aggregation.compares(),
            Plan::Behaviour(_) => true,
            Plan::Table(_) => false,
        }
    }

    fn fields(&self, cube: &ServedCube) -> Vec<Field> {
        match self {
            Plan::Aggregate(aggregation) => aggregation.fields(cube),
            Plan::Behaviour(behaviour) => behaviour.fields(cube),
            Plan::Table(_) => Vec::new(),
        }
    }

    pub fn run(&self, snapshot: &Snapshot, limits: Limits) -> Result<Answer, Refusal> {
        match self {
            Plan::Aggregate(aggregation) => aggregation.run(snapshot, limits),
            Plan::Behaviour(behaviour) => behaviour.run(snapshot, limits),
            Plan::Table(rows) => rows.run(snapshot, limits),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Page {
    pub limit: Option<u32>,
    pub offset: u32,
}

impl From<Page> for Query {
    fn from(Page { limit, offset }: Page) -> Query {
        Query { limit, offset, ..Query::default() }
    }
}

fn set_defaults(parameters: &mut Parameters, report: &Report, cube: &ServedCube) -> Result<(), Refusal> {
    let by = match parameters.take::<String>("level")? {
        None => cube.subject.groupings(report).first().copied().unwrap_or(report.groupings()[0]),
        Some(_) if report.levels.is_empty() => {
            return Err(Code::UnknownParameter.because("this report has no `level`. Leave it out"));
        }
        Some(_) if parameters.has("by") => return Err(Code::InvalidParameter.because("give `level` or `by`, not both")),
        Some(level) => report
            .levels
            .get(&level)
            .ok_or_else(|| Code::InvalidParameter.unknown("level", &level, report.levels.keys()))?,
    };
    // The report's order may name columns that the request has replaced.
    if !parameters.has("by") && !parameters.has("measures") {
        parameters.set_default("order", json!(report.order));
    }
    let defaults = [
        ("by", json!(by)),
        ("measures", json!(report.measures)),
        ("grain", json!(report.grain)),
        ("limit", json!(report.limit)),
    ];
    defaults.into_iter().for_each(|(name, value)| parameters.set_default(name, value));
    Ok(())
}
