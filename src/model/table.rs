use indexmap::IndexMap;
use serde::Deserialize;

use crate::calendar::Grain;

/// A DWS table: a cube's measures for every listed grouping at every listed grain.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WideTable {
    pub cube: String,
    /// An SQL condition on the detail row.
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// The text for an unknown value, and for a column that doesn't apply to the row. NULL by default.
    pub missing: Option<String>,
    /// The dimensions of each grouping, by the code that its rows carry.
    pub groups: IndexMap<String, Vec<String>>,
    /// Each grain, by the code that its rows carry.
    pub grains: IndexMap<String, Grain>,
    pub columns: IndexMap<String, TableColumn>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableColumn {
    Measure(String),
    Dimension(String),
    Time(TimePart),
    GroupCode,
    GrainCode,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TimePart {
    /// The whole bucket, as in `2019-07-01 09` or `2019-Q3`.
    Label,
    Year,
    Quarter,
    Month,
    Day,
    Hour,
}

impl TableColumn {
    /// What every wide table has, in the order in which its rows are sorted.
    pub const IDENTITY: [TableColumn; 3] =
        [TableColumn::GroupCode, TableColumn::GrainCode, TableColumn::Time(TimePart::Label)];
}

impl WideTable {
    /// The name of the column that holds `what`.
    pub fn column_of(&self, what: &TableColumn) -> Option<&str> {
        self.columns.iter().find(|(_, column)| *column == what).map(|(name, _)| name.as_str())
    }
}
