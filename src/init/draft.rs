//! The text of the proposed subject.

use clap::ValueEnum;
use itertools::Itertools;
use toml::Value;

use super::measures::{self, Measure};
use super::personal::is_personal;
use super::profile::{MANY, Profile, Table};
use super::roles::{self, Role};
use super::spelling::{Names, key, quoted, title};
use crate::model::MAIN_FILE;
use crate::source::Conventions;
use crate::source::heading::Kind;
use crate::warehouse::sql::{identifier, utc_offset_column};

const SOURCE: &str = "source_rows";
const MOST_BREAKDOWNS: usize = 6;
/// With more values than this, a pie can't be read.
const MOST_SLICES: usize = 8;

pub struct Draft<'a> {
    pub name: &'a str,
    pub table: &'a Table,
    conventions: Conventions,
    sheets: &'a [String],
    /// In the table's order.
    pub fields: Vec<Field<'a>>,
    /// The most telling first.
    pub measures: Vec<Measure>,
}

pub struct Field<'a> {
    pub column: &'a Profile,
    pub role: Role,
    /// In the detail table and the API.
    pub name: String,
    pub is_key: bool,
    pub is_updated: bool,
}

impl Field<'_> {
    /// Why it is not needed.
    pub fn left_out(&self) -> Option<&'static str> {
        match self.role {
            Role::Unused(why) if !self.is_key && !self.is_updated => Some(why),
            _ => None,
        }
    }

    fn column_type(&self, table: &Table) -> &'static str {
        let (column, shape) = (self.column, &self.column.shape);
        let key = column.mysql.as_ref().filter(|_| self.is_key);
        let fits_integer = shape.longest < 19 && !shape.has_leading_zeros;
        match self.role {
            _ if self.role == Role::Time || self.is_updated => "timestamp",
            Role::Sum | Role::Average if shape.has_fractions || column.is_money() => "decimal",
            Role::Sum | Role::Average if shape.has_percent_sign => "decimal",
            // Its name does not say that a merged cell counts once, so its type must.
            Role::Sum if table.is_workbook && !matches!(column.heading.kind, Kind::Quantity | Kind::Count) => "decimal",
            Role::Sum | Role::Average => "integer",
            // By an integer key, a pull finds the rows that have moved to another day.
            _ if key.is_some_and(|it| it.is_integer()) && fits_integer => "integer",
            _ => "text",
        }
    }
}

impl<'a> Draft<'a> {
    pub fn new(
        name: &'a str,
        table: &'a Table,
        roles: &[Role],
        conventions: Conventions,
        sheets: &'a [String],
    ) -> Draft<'a> {
        // A key is stored, so a personal one won't do.
        let key = || table.columns.iter().filter(|column| column.is_key());
        let has_key = key().next().is_some() && !key().any(is_personal);
        let updated = roles::update_time(table).filter(|_| has_key);
        let (mut names, mut fields) = (Names::new(), Vec::new());
        for (index, (column, &role)) in table.columns.iter().zip(roles).enumerate() {
            let (is_key, is_updated) = (has_key && column.is_key(), updated == Some(index));
            fields.push(Field { column, role, name: names.claim(&column.name), is_key, is_updated });
        }
        Draft { name, table, conventions, sheets, measures: measures::propose(&fields), fields }
    }

    pub fn having(&self, role: Role) -> impl Iterator<Item = &Field<'a>> {
        self.fields.iter().filter(move |field| field.role == role)
    }

    /// Each file's name and text.
    pub fn files(&self, time: &Field, command: &str) -> [(&'static str, String); 2] {
        let used = self.fields.iter().filter(|field| !matches!(field.role, Role::Unused(_)));
        let columns =
            used.map(|field| format!("    {} AS {}", identifier(&field.column.name), identifier(&field.name)));
        let [offset, renamed] = [&time.column.name, &time.name].map(|name| identifier(&utc_offset_column(name)));
        let offset =
            format!("    -- Keeps the rows in their order when the clocks go back.\n    {offset} AS {renamed}");
        let columns = columns.chain([offset]);
        let detail = "-- The rows that are counted. Clean, join, filter or derive here, in DuckDB's SQL.";
        let subject = [self.source(time, command), self.cube(time), self.reports(time)].join("\n");
        [("detail.sql", format!("{detail}\nSELECT\n{}\nFROM {SOURCE}\n", columns.format(",\n"))), (MAIN_FILE, subject)]
    }

    fn source(&self, time: &Field, command: &str) -> String {
        let column = |field: &Field| {
            let (column, kind) = (field.column, field.column_type(self.table));
            let path = column.declared.path.iter().map(|path| format!(", path = {}", Value::from(path.as_str())));
            let aliases = column.declared.aliases.iter().map(|name| format!(", aliases = [{}]", quoted(name)));
            let line = format!("{} = {{ type = \"{kind}\"{} }}", key(&column.name), path.chain(aliases).join(""));
            match field.left_out() {
                Some(why) if self.table.has_header => format!("# {line} # left out: {why}\n"),
                Some(why) => format!("{line} # not used: {why}\n"),
                None => format!("{line}\n"),
            }
        };
        let about_columns = match self.table.has_header {
            true => "Only these columns are read and stored.",
            false => {
                "The file has no header, so these are all its columns, in order. Rename them here and in detail.sql."
            }
        };
        format!(
            "# Proposed by `tallycube init`. docs/subject-reference.md describes every key. After a change, run this again:
#
#   {command}

name = \"{name}\"
# timezone = \"Asia/Shanghai\" # by default, this machine's

[sources.{SOURCE}]
time = [{time}]
{identity}{conventions}
# {about_columns}
[sources.{SOURCE}.columns]
{columns}",
            command = command.replace(char::is_control, "?"),
            name = self.name,
            time = quoted(&time.column.name),
            identity = self.identity(),
            conventions = self.conventions(),
            columns = self.fields.iter().map(column).join("")
        )
    }

    /// The keys that say what becomes of a row that is read again.
    fn identity(&self) -> String {
        let key = self.fields.iter().filter(|field| field.is_key).map(|field| quoted(&field.column.name)).join(", ");
        if key.is_empty() {
            return "# A table that changes replaces the rows that it gave before. If rows have an id, write `key = [\"id\"]` instead.
changed_file = \"replace\"\n"
                .to_owned();
        }
        let updated = match self.fields.iter().find(|field| field.is_updated) {
            Some(field) => format!("updated = {}", quoted(&field.column.name)),
            None => "# updated = \"updated_at\" # if old rows change: the column that says when".to_owned(),
        };
        format!("key = [{key}]\n{updated}\n")
    }

    fn conventions(&self) -> String {
        fn named(choice: impl ValueEnum) -> Option<String> {
            Some(choice.to_possible_value()?.get_name().to_owned())
        }
        let keys = [
            ("encoding", self.conventions.encoding.map(|encoding| encoding.0.name().to_lowercase())),
            ("date_order", self.conventions.date_order.and_then(named)),
            ("decimal_mark", self.conventions.decimal_mark.and_then(named)),
            ("quoting", self.conventions.quoting.and_then(named)),
        ];
        let sheets = (!self.sheets.is_empty())
            .then(|| format!("sheets = [{}]\n", self.sheets.iter().map(|it| quoted(it)).join(", ")));
        keys.into_iter().filter_map(|(key, value)| Some(format!("{key} = \"{}\"\n", value?))).chain(sheets).join("")
    }

    fn cube(&self, time: &Field) -> String {
        let dimension = |Field { column, name, .. }: &Field| {
            let values = if column.distinct() < MANY { column.distinct().to_string() } else { "many".to_owned() };
            format!("{} = {{ {} }} # {values} values\n", key(name), title(&column.name, &column.name))
        };
        let hour = format!("hour_of_day = {{ {}, type = \"hour_of_day\" }}\n", title("Hour of the day", "时段"));
        let entity = self.having(Role::Entity).map(|field| format!("entity = \"{}\"", field.name)).next();
        format!(
            "[cubes.{cube}]
table = \"{name}_dwd\"
sql = \"detail.sql\"
time = \"{time}\"
# Who a row is about. Retention, funnels and `is_new` follow it.
{entity}
headline = {headline}

# What to group and filter by. Any column of detail.sql can be one.
[cubes.{cube}.dimensions]
{dimensions}
# Each is one of `count = true`, `sum`, `distinct`, `subtract` and `divide`. The first three take a `where`.
[cubes.{cube}.measures]
{measures}",
            cube = key(self.name),
            name = self.name,
            time = time.name,
            entity = entity.as_deref().unwrap_or("# entity = \"customer_id\""),
            headline = self.first_measures(4),
            dimensions =
                self.having(Role::Dimension).map(dimension).chain(time.column.has_clock.then_some(hour)).join(""),
            measures =
                self.measures.iter().map(|it| format!("{} = {{ {} }}\n", key(&it.name), it.declaration)).join("")
        )
    }

    fn reports(&self, time: &Field) -> String {
        let report = |route: &str, title: String, keys: String, chart: &str| {
            format!("[reports.{}]\n{title}\ncube = \"{}\"\n{keys}\nchart = \"{chart}\"\n", key(route), self.name)
        };
        let (grain, cohorts) = match time.column.first_and_last.map_or(0, |(first, last)| (last - first).num_days()) {
            ..=45 => ("day", "day"),
            46..=180 => ("day", "week"),
            181..=730 => ("week", "month"),
            _ => ("month", "month"),
        };
        let (first, two) = (&self.measures[0].name, self.first_measures(2));
        let chart = if self.measures.len() > 1 { "two_axes" } else { "line" };
        let mut reports =
            vec![report("trend", title("Trend", "趋势"), format!("measures = {two}\ngrain = \"{grain}\""), chart)];
        let telling = self.having(Role::Dimension).filter(|field| field.column.distinct() > 1);
        for Field { column, name, .. } in telling.sorted_by_key(|field| field.column.distinct()).take(MOST_BREAKDOWNS) {
            let (keys, chart) = match column.distinct() {
                ..=MOST_SLICES => (format!("measures = [\"{first}\", \"share\"]"), "pie"),
                _ => (format!("measures = {two}\nlimit = 20"), "bars"),
            };
            let title = match column.heading.has("by 按") {
                true => title(&column.name, &column.name),
                false => title(&format!("By {}", column.name), &format!("按 {}", column.name)),
            };
            reports.push(report(
                &format!("by-{}", name.replace('_', "-")),
                title,
                format!("by = [\"{name}\"]\n{keys}"),
                chart,
            ));
        }
        if time.column.has_clock {
            let keys = format!(
                "by = [\"hour_of_day\"]\nmeasures = [\"{first}\"]\nevery_hour = true\norder = [\"time\", \"hour_of_day\"]"
            );
            reports.push(report("hourly", title("By hour of the day", "按时段"), keys, "bars"));
        }
        if let Some(Field { column, .. }) = self.having(Role::Entity).next() {
            let title = title(&format!("Retention of {}", column.name), &format!("{} 留存", column.name));
            reports.push(report(
                "retention",
                title,
                format!("analysis.retention = {{ grain = \"{cohorts}\" }}"),
                "retention",
            ));
        }
        format!(
            "# Each report is a route, /api/v1/{}/NAME, and a chart on the dashboard.\n{}",
            self.name,
            reports.join("\n")
        )
    }

    fn first_measures(&self, count: usize) -> Value {
        self.measures.iter().filter(|it| it.is_shown).take(count).map(|it| it.name.as_str()).collect_vec().into()
    }
}
