//! Requests as clients write them. The doc comments here are the descriptions in the OpenAPI file.

use serde::Deserialize;
use utoipa::ToSchema;

use crate::calendar::Grain;
use crate::model::Filter;

/// The rows that a request is about.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Scope {
    /// The cube to ask. `/api/v1/meta` lists them.
    pub cube: String,
    /// The range as one period: `2019`, `2019-Q3`, `2019-07`, `2019-W27`, `2019-07-01`, `2019-07-01T09`,
    /// `today` or `yesterday`.
    /// With no `period`, `from`, `to` or `last`, the range is all loaded data.
    #[schema(nullable = false, example = "2019-07")]
    pub period: Option<String>,
    /// The range's first period, included.
    #[schema(nullable = false)]
    pub from: Option<String>,
    /// The range's last period, included.
    #[schema(nullable = false)]
    pub to: Option<String>,
    /// The range's length in hours, days or weeks (`24h`, `7d`, `4w`). It ends at `to`, else with the newest loaded
    /// hour or day.
    #[schema(nullable = false)]
    pub last: Option<String>,
    /// A detail row must pass every filter.
    #[serde(default)]
    pub filters: Vec<Filter>,
}

/// Measures, by time and by dimensions.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    /// The measures to return; all of the cube's by default. `share` adds each row's part of the first measure's sum
    /// over its bucket.
    #[serde(default)]
    pub measures: Vec<String>,
    /// The dimensions to group by.
    #[serde(default)]
    pub by: Vec<String>,
    #[serde(default)]
    pub grain: Grain,
    /// Columns to sort by, each with `-` in front for descending. After them: time, the first measure descending, and
    /// the dimensions by code point.
    #[serde(default)]
    pub order: Vec<String>,
    /// The most rows to return; per bucket, with both `grain` and `by`.
    #[schema(nullable = false)]
    pub limit: Option<u32>,
    /// The rows to pass over first; per bucket, with both `grain` and `by`.
    #[serde(default)]
    pub offset: u32,
    #[schema(nullable = false)]
    pub compare: Option<Compare>,
}

/// Adds `<measure>_previous`, from the period before, or from the same span a week or a year earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Compare {
    Previous,
    Week,
    Year,
}
