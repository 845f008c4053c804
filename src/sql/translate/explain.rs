//! What EXPLAIN says.

use itertools::Itertools;
use serde_json::json;

use super::{Count, Plan, Window, windows};
use crate::query::Dates;

impl Plan {
    pub fn explain(&self) -> Vec<String> {
        let counts = self.counts().map(Count::explain).collect_vec();
        let route = match (counts.is_empty(), self.scanned.is_empty()) {
            (true, _) => "DuckDB",
            (false, true) => "engine",
            (false, false) => "engine and DuckDB",
        };
        let scans = self.scanned.iter().map(|table| format!("DuckDB reads the rows of {table}"));
        let obstacles = self.obstacles.iter().map(|obstacle| format!("Not for the engine: {obstacle}"));
        [format!("Route: {route}")]
            .into_iter()
            .chain(counts)
            .chain(scans)
            .chain(windows(&self.steps).map(Window::explain))
            .chain(obstacles)
            .collect()
    }
}

impl Window {
    fn explain(&self) -> String {
        match self.days.map(Dates::from) {
            Some(Dates { from, to }) => format!("Days of {}: {from} to {to}", self.cube),
            None => format!("No row of {} can match", self.cube),
        }
    }
}

impl Count {
    fn explain(&self) -> String {
        let Some(Dates { from, to }) = self.range.map(Dates::from) else {
            return format!("No row of {} can match", self.cube);
        };
        let query = &self.query;
        let mut asked = json!({
            "cube": self.cube, "measures": query.measures, "by": query.by, "grain": query.grain, "from": from, "to": to,
            "filters": self.filters, "order": query.order, "limit": query.limit,
        });
        if let Some(fields) = asked.as_object_mut() {
            fields.retain(|_, value| !value.is_null() && *value != json!([]));
        }
        let conditions = self.conditions.iter().map(|condition| format!(", where {condition}"));
        let among = self.among.iter().map(|(dimension, _)| format!(", for the joined values of {dimension}"));
        let doubt = (!self.doubtful.is_empty()).then(|| ", unless a sum is 0, which may be NULL in SQL".to_owned());
        format!("Query: {asked}{}", conditions.chain(among).chain(doubt).join(""))
    }
}
