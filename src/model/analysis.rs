//! The behaviour analyses, as a report declares them and a request asks for them. The doc comments go into OpenAPI.

use std::time::Duration;

use itertools::Itertools;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::{Cube, DimensionType, Filter, Title};
use crate::calendar::Grain;

/// The most offsets, days of a gap, and steps of a path.
const LONGEST: u16 = 366;
const MOST_STEPS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Analysis {
    Retention(Retention),
    Lifecycle(Lifecycle),
    Funnel(Funnel),
    Paths(Paths),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum AnalysisKind {
    Retention,
    Lifecycle,
    Funnel,
    Paths,
}

/// For the entities of each bucket, how many were active in each of the next buckets.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Retention {
    /// Whom to count: one of the cube's `entities`. By default the first.
    #[schema(nullable = false)]
    pub entity: Option<String>,
    /// `day` (the default), `week` or `month`.
    #[schema(nullable = false)]
    pub grain: Option<Grain>,
    #[serde(default)]
    pub cohort: Cohort,
    /// How many later buckets to follow each cohort through; 7 by default.
    #[serde(default = "a_week")]
    #[schema(default = 7, minimum = 1, maximum = 366)]
    pub offsets: u16,
    /// Filters on the row by which an entity joins a cohort: for `new`, its first. In a URL: `start=channel=app`.
    #[serde(default, deserialize_with = "filters")]
    pub start: Vec<Filter>,
    /// Filters on the rows by which it comes back.
    #[serde(default, rename = "return", deserialize_with = "filters")]
    pub returning: Vec<Filter>,
}

/// A cohort is the entities that were first seen in a bucket, or all that were active in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cohort {
    #[default]
    New,
    Active,
}

/// For each day, the entities that churned and those that came back.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Lifecycle {
    /// Whom to count: one of the cube's `entities`. By default the first.
    #[schema(nullable = false)]
    pub entity: Option<String>,
    /// An entity churns this many days after it was last active, and comes back on any later day; 7 by default.
    #[serde(default = "a_week")]
    #[schema(default = 7, minimum = 1, maximum = 366)]
    pub gap: u16,
}

/// How many entities reached each step.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Funnel {
    /// Whom to count: one of the cube's `entities`. By default the first.
    #[schema(nullable = false)]
    pub entity: Option<String>,
    /// In a URL, each step is one filter: `steps=path.starts_with=/cart`.
    #[serde(deserialize_with = "steps")]
    #[schema(min_items = 1, max_items = 16)]
    pub steps: Vec<Step>,
    #[serde(default)]
    pub mode: FunnelMode,
    /// The longest time from the first step to any other, such as `30m` or `7d`; a day by default.
    #[serde(default = "a_day", with = "humantime_serde")]
    #[schema(value_type = String, default = "1d")]
    pub window: Duration,
    /// Filters on the row by which an entity enters: the first step's, or with `mode=any` each step's.
    #[serde(default, deserialize_with = "filters")]
    pub start: Vec<Filter>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = FunnelStep)]
pub struct Step {
    /// By default its English title, or else the values of its filters.
    #[schema(nullable = false)]
    pub name: Option<String>,
    /// What a dashboard calls it.
    #[schema(nullable = false)]
    pub title: Option<Title>,
    /// Counts another entity at this step. Only with `mode=any`.
    #[schema(nullable = false)]
    pub entity: Option<String>,
    pub filters: Vec<Filter>,
}

/// `ordered` needs a row for each step, in order and within the window. `any` counts each step on its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum FunnelMode {
    #[default]
    Ordered,
    Any,
}

/// Within sessions, how often one value followed another at each step.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Paths {
    /// The text dimension whose values are the stations of a path.
    pub dimension: String,
    /// How many steps to follow; 5 by default.
    #[serde(default = "five")]
    #[schema(default = 5, minimum = 1, maximum = 366)]
    pub depth: u16,
    /// The most rows to return for each step, the most frequent first.
    #[schema(nullable = false)]
    pub limit: Option<u32>,
    /// Keeps this many values at each step, the most frequent, and calls the rest `(other)`. No session is left out.
    #[schema(nullable = false)]
    pub stations: Option<u32>,
    /// Filters on a session's first row. In a URL: `start=path=/`.
    #[serde(default, deserialize_with = "filters")]
    pub start: Vec<Filter>,
}

impl AnalysisKind {
    pub const ALL: [AnalysisKind; 4] =
        [AnalysisKind::Retention, AnalysisKind::Lifecycle, AnalysisKind::Funnel, AnalysisKind::Paths];

    /// Its key in a report, and its route.
    pub fn name(self) -> &'static str {
        ["retention", "lifecycle", "funnel", "paths"][self as usize]
    }

    /// Its parameters, besides the range and the filters.
    pub fn parameters(self) -> &'static [&'static str] {
        match self {
            AnalysisKind::Retention => &["entity", "grain", "cohort", "offsets", "start", "return"],
            AnalysisKind::Lifecycle => &["entity", "gap"],
            AnalysisKind::Funnel => &["entity", "steps", "mode", "window", "start"],
            AnalysisKind::Paths => &["dimension", "depth", "limit", "stations", "start"],
        }
    }
}

impl Analysis {
    pub fn kind(&self) -> AnalysisKind {
        match self {
            Analysis::Retention(_) => AnalysisKind::Retention,
            Analysis::Lifecycle(_) => AnalysisKind::Lifecycle,
            Analysis::Funnel(_) => AnalysisKind::Funnel,
            Analysis::Paths(_) => AnalysisKind::Paths,
        }
    }

    pub fn grain(&self) -> Grain {
        match self {
            Analysis::Retention(retention) => retention.grain.unwrap_or(Grain::Day),
            Analysis::Lifecycle(_) => Grain::Day,
            Analysis::Funnel(_) | Analysis::Paths(_) => Grain::All,
        }
    }

    /// The filters on the row by which an entity or a session enters.
    pub fn start(&self) -> &[Filter] {
        match self {
            Analysis::Retention(retention) => &retention.start,
            Analysis::Lifecycle(_) => &[],
            Analysis::Funnel(funnel) => &funnel.start,
            Analysis::Paths(paths) => &paths.start,
        }
    }

    /// Whether `cube` can answer it. A problem starts with the parameter's name.
    pub fn check(&self, cube: &Cube) -> Result<(), String> {
        let require = |holds: bool, problem: &str| if holds { Ok(()) } else { Err(problem.to_owned()) };
        let in_reach = |name: &str, value: u16| {
            require((1..=LONGEST).contains(&value), &format!("{name}: give a number from 1 to {LONGEST}"))
        };
        let entity = |id: &Option<String>| match id.as_ref().or(cube.entity.as_ref()) {
            Some(id) if cube.entities().contains(id) => Ok(()),
            Some(id) if cube.entity.is_some() => {
                Err(format!("entity: there is no entity `{id}`. Use one of {}", cube.entities().join(", ")))
            }
            _ => Err("cube: it has no entity to follow. Declare its `entity` in the subject".to_owned()),
        };
        let dimension = |key: &str, name: &String| {
            let known =
                || format!("{key}: there is no dimension `{name}`. Use one of {}", cube.dimensions.keys().join(", "));
            cube.dimensions.get(name).ok_or_else(known)
        };
        let filters =
            |key: &str, filters: &[Filter]| filters.iter().try_for_each(|it| dimension(key, &it.dimension).map(drop));
        match self {
            Analysis::Retention(retention) => {
                filters("start", &retention.start).and(filters("return", &retention.returning))?;
                require(
                    matches!(self.grain(), Grain::Day | Grain::Week | Grain::Month),
                    "grain: retention goes by day, week or month",
                )?;
                entity(&retention.entity).and(in_reach("offsets", retention.offsets))
            }
            Analysis::Lifecycle(lifecycle) => entity(&lifecycle.entity).and(in_reach("gap", lifecycle.gap)),
            Analysis::Funnel(funnel) => {
                require(
                    (1..=MOST_STEPS).contains(&funnel.steps.len()),
                    &format!("steps: give from 1 to {MOST_STEPS}"),
                )?;
                for step in &funnel.steps {
                    require(
                        step.entity.is_none() || funnel.mode == FunnelMode::Any,
                        "steps: a step names its own entity only with mode=any",
                    )?;
                    entity(&step.entity)?;
                    filters("steps", &step.filters)?;
                }
                entity(&funnel.entity).and(filters("start", &funnel.start))
            }
            Analysis::Paths(paths) => {
                require(cube.session.is_some(), "cube: it has no sessions. Declare its `session` in the subject")?;
                require(
                    dimension("dimension", &paths.dimension)?.kind == DimensionType::Text,
                    "dimension: give one whose values are text",
                )?;
                in_reach("depth", paths.depth).and(filters("start", &paths.start))
            }
        }
    }
}

fn a_week() -> u16 {
    7
}

fn five() -> u16 {
    5
}

fn a_day() -> Duration {
    Duration::from_hours(24)
}

/// Each step is an object, or one filter as text.
fn steps<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Step>, D::Error> {
    let step = |step: serde_json::Value| {
        let Some(text) = step.as_str() else { return serde_json::from_value(step) };
        Ok(Step { name: None, title: None, entity: None, filters: vec![filter_of_text(text)?] })
    };
    Vec::deserialize(deserializer)?.into_iter().map(step).collect::<Result<_, _>>().map_err(Error::custom)
}

/// Each is an object, or text. As in a URL, texts with the same dimension and operator are the values of one filter.
fn filters<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Filter>, D::Error> {
    let (mut objects, mut texts) = (Vec::new(), Vec::<Filter>::new());
    for item in Vec::<serde_json::Value>::deserialize(deserializer)? {
        let Some(text) = item.as_str() else {
            objects.push(serde_json::from_value(item).map_err(Error::custom)?);
            continue;
        };
        let filter = filter_of_text(text).map_err(Error::custom)?;
        match texts.iter_mut().find(|it| (&it.dimension, it.op) == (&filter.dimension, filter.op)) {
            Some(earlier) => earlier.values.extend(filter.values),
            None => texts.push(filter),
        }
    }
    Ok([objects, texts].concat())
}

fn filter_of_text(text: &str) -> Result<Filter, serde_json::Error> {
    let (name, value) =
        text.split_once('=').ok_or_else(|| Error::custom(format!("write `{text}` as dimension=value")))?;
    Filter::named(name, vec![value.to_owned()])
}
