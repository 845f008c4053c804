//! What EXPLAIN says.

use itertools::Itertools;
use serde_json::json;

use super::{Count, Translation, Window, windows};
use crate::calendar::Loaded;
use crate::cube::Coded;
use crate::query::{CoverageMeta, Dates, Order, ServedCube, Snapshot};

impl Translation {
    pub fn explain(&self, snapshot: &Snapshot) -> Vec<String> {
        let counts = self.counts().map(|count| count.explain(&snapshot.cubes[&count.cube])).collect_vec();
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
            .chain(self.counts().filter_map(|count| count.caveat(&snapshot.cubes[&count.cube])))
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
    /// SQL counts the rows that there are, so only EXPLAIN can say that some are missing.
    fn caveat(&self, cube: &ServedCube) -> Option<String> {
        let loaded = CoverageMeta::new(&cube.coverage, cube.timezone())?;
        (cube.coverage.of(self.range?) != Loaded::Whole)
            .then(|| format!("Not loaded whole: {} runs {loaded}", self.cube))
    }

    fn explain(&self, cube: &ServedCube) -> String {
        let Some(range) = self.range else { return format!("No row of {} can match", self.cube) };
        let Dates { from, to } = range.span().into();
        let signed = |key: &Order| format!("{}{}", if key.is_descending { "-" } else { "" }, key.column);
        let mut asked = json!({
            "cube": self.cube, "measures": self.measures, "by": self.by, "grain": self.grain, "from": from, "to": to,
            "filters": self.predicate.filters().collect_vec(), "order": self.order.iter().map(signed).collect_vec(),
            "limit": self.limit,
        });
        if let Some(fields) = asked.as_object_mut() {
            fields.retain(|_, value| !value.is_null() && *value != json!([]));
        }
        let is_cut = cube.loaded.engine.facts.timeline.cut(range).is_some();
        let bounds = is_cut.then(|| format!(", from {} and before {}", range.start.time(), range.end.time()));
        let conditions =
            self.predicate.conditions().filter_map(|field| match &cube.loaded.layout.columns[field.column()] {
                Coded::Condition(sql) => Some(format!(", where {sql}")),
                _ => None,
            });
        let among = self.among.iter().map(|(dimension, _)| format!(", for the joined values of {dimension}"));
        let doubt = (!self.doubtful.is_empty()).then(|| ", unless a sum is 0, which may be NULL in SQL".to_owned());
        format!("Query: {asked}{}", bounds.into_iter().chain(conditions).chain(among).chain(doubt).join(""))
    }
}
