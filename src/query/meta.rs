//! What a warehouse offers, for dashboards and other clients that adapt to it.

use chrono::{DateTime, Utc};
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::CoverageMeta;
use super::precomputed::{self, SetMeta};
use crate::calendar::{Coverage, Grain};
use crate::cube::Layout;
use crate::model::{
    Aggregate, Analysis, AnalysisKind, Chart, Cube, DimensionType, Filter, Funnel, FunnelMode, MeasureFormat, Report,
    SHARE, Step, Title,
};
use crate::warehouse::catalog::StoredSubject;
use crate::warehouse::history::LastRun;

#[derive(Debug, Serialize, ToSchema)]
pub struct SubjectMeta {
    pub name: String,
    pub title: Title,
    pub timezone: String,
    /// When an ingest last changed the subject.
    pub ingested_at: DateTime<Utc>,
    /// Its last ingest or scheduled job, whether that published or not.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub last_run: Option<LastRun>,
    pub cubes: Vec<CubeMeta>,
    pub reports: Vec<ReportMeta>,
    /// The wide tables, under `/api/v1/tables/`.
    pub tables: Vec<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct CubeMeta {
    pub name: String,
    pub title: Title,
    /// Absent while the cube has no rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub coverage: Option<CoverageMeta>,
    /// False where its times are dates. It then takes neither the grain `hour` nor a range of hours.
    pub has_hours: bool,
    pub dimensions: Vec<DimensionMeta>,
    pub measures: Vec<MeasureMeta>,
    /// The measures that head a dashboard.
    pub headline: Vec<String>,
    /// The ids that retention, lifecycle and funnels can follow, the default first. Empty where the cube has none.
    pub entities: Vec<String>,
    /// Whether paths can be asked for.
    pub has_sessions: bool,
    /// Present where the cube was built on Spark. It then answers only for these sets, over whole days or single hours.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub precomputed: Option<Vec<SetMeta>>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct DimensionMeta {
    pub name: String,
    pub title: Title,
    #[serde(rename = "type")]
    pub kind: DimensionType,
    /// Keys that come with the dimension in rows.
    pub attributes: Vec<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct MeasureMeta {
    pub name: String,
    pub title: Title,
    pub format: MeasureFormat,
    /// Whether rows may be added up. Distinct counts and rates may not: read `totals`, or ask at another grain.
    pub additive: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ReportMeta {
    /// The report is at `/api/v1/{subject}/{name}`.
    pub name: String,
    pub title: Title,
    pub cube: String,
    pub chart: Chart,
    /// Present where the report is a behaviour analysis, and has the rows of that route.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub analysis: Option<AnalysisKind>,
    /// Present where an analysis has a `start` of its own, which that of a request replaces.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub start: Vec<Filter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub funnel: Option<FunnelMeta>,
    pub measures: Vec<String>,
    /// The default grouping.
    pub by: Vec<String>,
    /// The choices for the `level` parameter, the default first.
    pub levels: Vec<LevelMeta>,
    pub grain: Grain,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct LevelMeta {
    pub name: String,
    pub by: Vec<String>,
}

/// What a funnel's rows stand for.
#[derive(Debug, Serialize, ToSchema)]
pub struct FunnelMeta {
    pub steps: Vec<StepMeta>,
    /// The longest time from the first step to any other. Absent where each step is counted on its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub window_seconds: Option<f64>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct StepMeta {
    /// Absent where the step has neither a title nor a name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub title: Option<Title>,
    pub filters: Vec<Filter>,
}

impl SubjectMeta {
    pub fn new(stored: &StoredSubject, last_run: Option<LastRun>) -> SubjectMeta {
        let subject = &stored.subject;
        let cubes: Vec<_> = subject.cubes.iter().map(|(name, cube)| CubeMeta::new(name, cube, stored)).collect();
        let reports = subject.reports.iter().filter_map(|(name, report)| {
            ReportMeta::new(name, report, cubes.iter().find(|cube| cube.name == report.cube)?, stored)
        });
        SubjectMeta {
            name: subject.name.clone(),
            title: Title::or_name(&subject.title, &subject.name),
            timezone: stored.timezone.name().to_owned(),
            ingested_at: stored.ingested_at,
            last_run: last_run.map(|run| LastRun { error: None, ..run }),
            reports: reports.collect(),
            cubes,
            tables: subject.tables.keys().cloned().collect(),
        }
    }
}

impl CubeMeta {
    fn new(name: &str, cube: &Cube, stored: &StoredSubject) -> CubeMeta {
        let sets =
            stored.precomputed.as_ref().map(|it| precomputed::sets(cube, &Layout::new(&stored.subject, name), it));
        let offers = |name: &String, of: fn(&SetMeta) -> &[String]| {
            sets.as_ref().is_none_or(|sets| sets.iter().any(|set| of(set).contains(name)))
        };
        let coverage = stored.coverage.get(name);
        let has_hours = coverage.is_none_or(Coverage::has_hours);
        let dimensions = cube.dimensions.iter().filter(|it| has_hours || it.1.kind != DimensionType::HourOfDay);
        let dimensions =
            dimensions.filter(|it| offers(it.0, |set| &set.dimensions)).map(|(name, dimension)| DimensionMeta {
                name: name.clone(),
                title: Title::or_name(&dimension.title, name),
                kind: dimension.kind,
                attributes: dimension.attributes.clone(),
            });
        let measures =
            cube.measures.iter().filter(|it| offers(it.0, |set| &set.measures)).map(|(name, measure)| MeasureMeta {
                name: name.clone(),
                title: Title::or_name(&measure.title, name),
                format: measure.format,
                additive: matches!(measure.aggregate, Aggregate::Count | Aggregate::Sum(_)),
            });
        CubeMeta {
            name: name.to_owned(),
            title: Title::or_name(&cube.title, name),
            coverage: coverage.and_then(|it| CoverageMeta::new(it, stored.timezone)),
            has_hours,
            dimensions: dimensions.collect(),
            measures: measures.collect(),
            headline: cube.headline.iter().filter(|name| offers(name, |set| &set.measures)).cloned().collect(),
            entities: cube.entities().filter(|_| sets.is_none()).cloned().collect(),
            has_sessions: cube.session.is_some() && sets.is_none(),
            precomputed: sets,
        }
    }
}

impl ReportMeta {
    /// `None` for a report that its cube can't answer, for want of hours or because Spark built it.
    fn new(name: &str, report: &Report, cube: &CubeMeta, stored: &StoredSubject) -> Option<ReportMeta> {
        let is_offered = |by: &[String]| {
            let has = |set: &SetMeta| report.measures.iter().all(|name| name == SHARE || set.measures.contains(name));
            let fits = |set: &SetMeta| set.dimensions.iter().sorted().eq(by.iter().sorted()) && has(set);
            let is_listed = |name: &String| cube.dimensions.iter().any(|dimension| dimension.name == *name);
            (cube.has_hours || report.grain != Grain::Hour && by.iter().all(is_listed))
                && cube.precomputed.as_ref().is_none_or(|sets| report.analysis.is_none() && sets.iter().any(fits))
        };
        let levels = report.levels.iter().filter(|(_, by)| is_offered(by));
        Some(ReportMeta {
            name: name.to_owned(),
            title: Title::or_name(&report.title, name),
            cube: report.cube.clone(),
            chart: report.chart,
            analysis: report.analysis.as_ref().map(Analysis::kind),
            start: report.analysis.iter().flat_map(Analysis::start).cloned().collect(),
            funnel: match &report.analysis {
                Some(Analysis::Funnel(funnel)) => Some(FunnelMeta::new(funnel)),
                _ => None,
            },
            measures: report.measures.clone(),
            by: stored.groupings(report).into_iter().find(|by| is_offered(by))?.to_vec(),
            levels: levels.map(|(name, by)| LevelMeta { name: name.clone(), by: by.clone() }).collect(),
            grain: report.analysis.as_ref().map_or(report.grain, Analysis::grain),
            limit: report.limit,
        })
    }
}

impl FunnelMeta {
    fn new(funnel: &Funnel) -> FunnelMeta {
        let step = |step: &Step| StepMeta {
            title: step.title.clone().or_else(|| Some(Title::or_name(&None, step.name.as_ref()?))),
            filters: step.filters.clone(),
        };
        FunnelMeta {
            steps: funnel.steps.iter().map(step).collect(),
            window_seconds: (funnel.mode == FunnelMode::Ordered).then_some(funnel.window.as_secs_f64()),
        }
    }
}
