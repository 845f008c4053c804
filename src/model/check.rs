//! The rules of a subject that its types can't express. Each problem starts with the key that breaks the rule.

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Aggregate, ColumnType, Cube, DimensionType, Report, SHARE, Source, Subject, TableColumn, WideTable};
use crate::calendar::Grain;

/// Parameters and row keys that mean the same for every cube, and so can't name a dimension or a measure.
pub const RESERVED_NAMES: [&str; 18] = [
    "cube", "period", "time", "from", "to", "last", "grain", "by", "measures", "filters", "order", "limit", "offset",
    "compare", "format", "level", "search", SHARE,
];
/// Routes under `/api/v1/` that a subject would hide.
pub const ROUTES: [&str; 4] = ["query", "meta", "cubes", "tables"];

type Checked<T = ()> = Result<T, String>;

pub fn subject(subject: &Subject) -> Checked {
    name("name", &subject.name)?;
    require(!ROUTES.contains(&subject.name.as_str()), "name", "that is the name of a route; choose another")?;
    require(!subject.sources.is_empty(), "sources", "declare at least one source")?;
    require(!subject.cubes.is_empty(), "cubes", "declare at least one cube")?;
    each("sources", &subject.sources, |key, it| source(key, it, subject))?;
    each("views", &subject.views, |key, _| {
        let is_source = subject.sources.keys().any(|source| key["views.".len()..].eq_ignore_ascii_case(source));
        require(!is_source, key, "that is the name of a source; choose another")
    })?;
    each("cubes", &subject.cubes, |key, it| {
        all_known(&format!("{key}.needs"), "source", &it.needs, &subject.sources).and(cube(key, it))
    })?;
    each("tables", &subject.tables, |key, it| table(key, it, subject))?;
    for (route, it) in &subject.reports {
        let key = format!("reports.{route}");
        name(&key, &route.replace('-', "_"))?;
        all_known(&format!("{key}.needs"), "source", &it.needs, &subject.sources)?;
        report(&key, it, subject)?;
    }
    unique("tables", subject.table_names().map(|table| table.to_lowercase()))
}

fn source(key: &str, source: &Source, subject: &Subject) -> Checked {
    let columns = &source.columns;
    require(!columns.is_empty(), &format!("{key}.columns"), "declare at least one column")?;
    unique(&format!("{key}.columns"), columns.keys().map(|column| column.to_lowercase()))?;
    for column in columns.keys() {
        require(!column.starts_with('_'), &format!("{key}.columns.{column}"), "names that start with _ are reserved")?;
    }
    all_known(&format!("{key}.key"), "column", &source.key, columns)?;
    let times = source.time.iter().map(|column| ("time", column));
    for (part, column) in times.chain(source.updated.iter().map(|column| ("updated", column))) {
        let key = format!("{key}.{part}");
        let is_time = known(&key, "column", column, columns)?.kind == ColumnType::Timestamp;
        require(is_time, &key, &format!("`{column}` must have the type timestamp"))?;
    }
    let can_follow_changes = source.updated.is_none() || !(source.key.is_empty() || source.time.is_empty());
    require(can_follow_changes, &format!("{key}.updated"), "give the source a `key` and a `time` too")?;
    let can_keep = !source.keep_deleted || !source.key.is_empty();
    require(can_keep, &format!("{key}.keep_deleted"), "give the source a `key` too")?;
    for group in source.pattern.iter().flat_map(|pattern| pattern.regex.capture_names().flatten()) {
        known(&format!("{key}.pattern"), "column", group, columns)?;
    }
    let told_apart = source.pattern.is_some() || subject.sources.len() == 1;
    require(told_apart, &format!("{key}.pattern"), "with several sources, each needs a pattern for its names")?;
    if let Some(leader) = &source.follows {
        let key = format!("{key}.follows");
        let leader = known(&key, "source", leader, &subject.sources)?;
        let fits = !leader.time.is_empty() && !source.key.is_empty() && leader.key == source.key;
        require(fits, &key, "that source must have a time, and the same key as this one")?;
    }
    let problem = r#"give either a `key` or, for rows without one, `changed_file = "replace"` or `"append"`"#;
    require(source.key.is_empty() == source.changed_file.is_some(), key, problem)
}

fn cube(key: &str, cube: &Cube) -> Checked {
    name(&format!("{key}.table"), &cube.table)?;
    require(!cube.measures.is_empty(), &format!("{key}.measures"), "declare at least one measure")?;
    each(&format!("{key}.dimensions"), &cube.dimensions, |key, dimension| {
        let has_id = dimension.kind != DimensionType::IsNew || dimension.column.is_some() || cube.entity.is_some();
        require(has_id, key, "give it a `column`, or the cube an `entity`")?;
        require(
            dimension.kind == DimensionType::Text || dimension.attributes.is_empty(),
            key,
            "only a text dimension has attributes",
        )
    })?;
    each(&format!("{key}.measures"), &cube.measures, |key, measure| {
        use Aggregate::*;
        match &measure.aggregate {
            Ratio(a, b) => [a, b].into_iter().try_for_each(|part| {
                measure_that(&format!("{key}.divide"), part, cube, "a count or a sum", |it| !matches!(it, Ratio(..)))
            }),
            Difference(a, b) => [a, b].into_iter().try_for_each(|part| {
                let is_count = |it: &Aggregate| !matches!(it, Sum(_) | Difference(..) | Ratio(..));
                measure_that(&format!("{key}.subtract"), part, cube, "a count or a distinct count", is_count)
            }),
            _ => Ok(()),
        }
    })?;
    let attributes = cube.dimensions.values().flat_map(|dimension| &dimension.attributes);
    let row_keys = cube.dimensions.keys().chain(cube.measures.keys()).chain(attributes);
    for row_key in row_keys.clone() {
        let is_free = !RESERVED_NAMES.contains(&row_key.as_str()) && !row_key.ends_with("_previous");
        require(is_free, key, &format!("`{row_key}` is reserved for the API; rename that dimension or measure"))?;
    }
    unique(key, row_keys.cloned())?;
    all_known(&format!("{key}.sets"), "dimension", cube.sets.iter().flatten(), &cube.dimensions)?;
    all_known(&format!("{key}.headline"), "measure", &cube.headline, &cube.measures)
}

fn report(key: &str, report: &Report, subject: &Subject) -> Checked {
    let cube = known(&format!("{key}.cube"), "cube", &report.cube, &subject.cubes)?;
    if let Some(analysis) = &report.analysis {
        let is_alone = report.measures.is_empty() && report.groupings().concat().is_empty() && report.order.is_empty();
        require(
            is_alone && report.grain == Grain::All && report.limit.is_none(),
            key,
            "an analysis takes its parameters inside `analysis`",
        )?;
        return analysis.check(cube).map_err(|problem| format!("{key}.analysis.{}.{problem}", analysis.kind().name()));
    }
    let measures_key = format!("{key}.measures");
    let starts_with_measure = report.measures.first().is_some_and(|first| first != SHARE);
    require(starts_with_measure, &measures_key, "start with one of the cube's measures")?;
    all_known(&measures_key, "measure", report.measures.iter().filter(|name| *name != SHARE), &cube.measures)?;
    require(report.by.is_empty() || report.levels.is_empty(), key, "give `by` or `levels`, not both")?;
    all_known(&format!("{key}.by"), "dimension", &report.by, &cube.dimensions)?;
    all_known(&format!("{key}.levels"), "dimension", report.levels.values().flatten(), &cube.dimensions)?;
    for order in &report.order {
        let name = order.trim_start_matches('-').to_owned();
        let is_grouped = report.groupings().iter().all(|by| by.contains(&name));
        let is_column = name == "time" || is_grouped || report.measures.contains(&name);
        require(is_column, &format!("{key}.order"), &format!("`{name}` is not in the report's rows"))?;
    }
    Ok(())
}

fn table(key: &str, table: &WideTable, subject: &Subject) -> Checked {
    let cube = known(&format!("{key}.cube"), "cube", &table.cube, &subject.cubes)?;
    let columns_key = format!("{key}.columns");
    each(&columns_key, &table.columns, |key, column| match column {
        // Being new depends on rows of other buckets, and an increment counts only the buckets that it touches.
        TableColumn::Measure(name) => {
            measure_that(key, name, cube, "a count, a sum, or a distinct count without `new`", |it| {
                !matches!(it, Aggregate::New(_) | Aggregate::Difference(..) | Aggregate::Ratio(..))
            })
        }
        TableColumn::Dimension(name) => {
            let is_stored = known(key, "dimension", name, &cube.dimensions)?.kind != DimensionType::IsNew;
            require(is_stored, key, "a wide table can't group by being new")
        }
        _ => Ok(()),
    })?;
    let has_measure = table.columns.values().any(|column| matches!(column, TableColumn::Measure(_)));
    let is_complete = has_measure && TableColumn::IDENTITY.iter().all(|column| table.column_of(column).is_some());
    require(is_complete, &columns_key, r#"give a measure, a "group_code", a "grain_code" and a { time = "label" }"#)?;
    for dimension in table.groups.values().flatten() {
        let has_column = table.column_of(&TableColumn::Dimension(dimension.clone())).is_some();
        require(has_column, &format!("{key}.groups"), &format!("no column holds the dimension `{dimension}`"))?;
    }
    require(!table.grains.values().contains(&Grain::All), &format!("{key}.grains"), "`all` is no grain for a table")
}

fn measure_that(key: &str, name: &str, cube: &Cube, what: &str, fits: impl Fn(&Aggregate) -> bool) -> Checked {
    require(fits(&known(key, "measure", name, &cube.measures)?.aggregate), key, &format!("`{name}` must be {what}"))
}

fn each<T>(key: &str, entries: &IndexMap<String, T>, check: impl Fn(&str, &T) -> Checked) -> Checked {
    entries.iter().try_for_each(|(entry_name, entry)| {
        let key = format!("{key}.{entry_name}");
        name(&key, entry_name)?;
        check(&key, entry)
    })
}

fn name(key: &str, name: &str) -> Checked {
    let is_name = name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    require(is_name, key, "a name starts with a letter and holds only letters, digits and _")
}

fn known<'a, T>(key: &str, noun: &str, name: &str, among: &'a IndexMap<String, T>) -> Checked<&'a T> {
    among.get(name).ok_or_else(|| format!("{key}: there is no {noun} `{name}`; use one of {}", among.keys().join(", ")))
}

fn all_known<'a, T>(
    key: &str,
    noun: &str,
    names: impl IntoIterator<Item = &'a String>,
    among: &IndexMap<String, T>,
) -> Checked {
    names.into_iter().try_for_each(|name| known(key, noun, name, among).map(drop))
}

fn unique(key: &str, names: impl Iterator<Item = String>) -> Checked {
    names.duplicates().next().map_or(Ok(()), |name| Err(format!("{key}: the name `{name}` is used twice")))
}

fn require(holds: bool, key: &str, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err(format!("{key}: {problem}")) }
}
