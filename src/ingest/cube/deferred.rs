//! Late materialisation, for SQL that runs on all rows of the changed ids.
//!
//! Those rows lie all over the source, and few of them give another result than before. So a text column that the SQL
//! only hands on is not read at first. The row's place stands in for it, and is exchanged in the rows that did change.

use itertools::Itertools;

use super::analysis::Lineage;
use crate::warehouse::sql::identifier;

/// A row's place as one number has its `_line` in this many bits, and its `_load` above them.
const LINE_BITS: u32 = 36;

#[derive(Default)]
pub struct Deferred {
    /// Each column of the result that is deferred, by its place, with the source's column that it holds.
    columns: Vec<(usize, String)>,
}

impl Deferred {
    pub fn of(lineage: &Lineage, source: &str) -> Deferred {
        let mut columns = Vec::new();
        for (name, ..) in lineage.columns(source).into_iter().filter(|&(_, kind, _)| kind == "VARCHAR") {
            columns.extend(lineage.places_of_untouched(source, name).into_iter().map(|place| (place, name.to_owned())));
        }
        Deferred { columns }
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// What to read in place of a column of the rows called `source`, if it is deferred.
    pub fn stand_in(&self, column: &str) -> Option<String> {
        let is_deferred = self.columns.iter().any(|(_, name)| name == column);
        is_deferred.then(|| format!("(source._load::BIGINT << {LINE_BITS}) + source._line::BIGINT"))
    }

    /// A query for the `_load` and `_line` of the source's rows that stand in `signed`.
    pub fn places_in(&self, signed: &str) -> String {
        let stand_ins = self.columns.iter().map(|(place, _)| format!("c{place}")).join(", ");
        format!(
            "SELECT _place, (_place >> {LINE_BITS})::UINTEGER AS _load, (_place % (1::BIGINT << {LINE_BITS}))::UBIGINT AS _line
             FROM (SELECT DISTINCT unnest([{stand_ins}]) AS _place FROM {signed})"
        )
    }

    /// A query for the deferred columns of those of `rows` that lie at `places`.
    pub fn values(&self, rows: &str, places: &str) -> String {
        let columns = self.columns.iter().map(|(place, name)| format!("source.{} AS c{place}", identifier(name)));
        format!(
            "SELECT places._place, {} FROM {rows} AS source JOIN {places} AS places USING (_load, _line)",
            columns.format(", ")
        )
    }

    /// A query for the rows of `signed` with their `values`. In a self-join, each column may come from another row.
    pub fn filled_in(&self, signed: &str, values: &str) -> String {
        let (mut replaced, mut joins) = (Vec::new(), String::new());
        for (place, _) in &self.columns {
            replaced.push(format!("values{place}.c{place} AS c{place}"));
            joins += &format!(" JOIN {values} AS values{place} ON values{place}._place = signed.c{place}");
        }
        format!("SELECT signed.* REPLACE ({}) FROM {signed} AS signed{joins}", replaced.join(", "))
    }
}
