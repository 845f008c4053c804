//! The picked rows, with their labels.

use itertools::Itertools;

use super::compare::Earlier;
use super::{Aggregation, Counted, ROWS};
use crate::calendar::{Grain, Interval, Loaded};
use crate::engine::Field;
use crate::query::{Column, Refusal, ServedCube, Value, ValueType};

pub fn columns(query: &Aggregation, cube: &ServedCube) -> Vec<Column> {
    if query.measures == [ROWS] {
        return vec![Column::new("value", ValueType::Text), Column::new("rows", ValueType::Integer)];
    }
    let mut columns = Vec::new();
    if query.grain != Grain::All {
        columns.extend([Column::new("period", ValueType::Text), Column::new("time", ValueType::Time)]);
    }
    let dimensions = query.by.iter().flat_map(|name| std::iter::once(name).chain(attributes(query, cube, name)));
    columns.extend(dimensions.map(|name| Column::new(name, cube.dimension_type(name))));
    columns.extend(query.measures.iter().map(|name| Column::new(name, cube.measure_type(name))));
    if query.compare.is_some() {
        columns.extend(query.measures.iter().map(|name| Column::new(previous(name), cube.measure_type(name))));
    }
    columns
}

pub fn values(query: &Aggregation, current: &Counted, earlier: Option<&Earlier>, rows: &[usize]) -> Vec<Value> {
    let (cube, loaded) = (current.cube, &current.cube.loaded);
    let dimensions = query.by.iter().map(|name| {
        let field = loaded.layout.field(name);
        let attribute =
            |name: &String| (&loaded.labels.attributes[name], Field::Column(loaded.layout.attributes[name]));
        (
            field,
            current.group_by.digit(&loaded.engine.facts, field),
            attributes(query, cube, name).iter().map(attribute).collect_vec(),
        )
    });
    let dimensions = dimensions.collect_vec();
    let mut times = vec![None; if query.grain == Grain::All { 0 } else { current.group_by.buckets() }];
    let mut values = Vec::with_capacity(rows.len() * columns(query, cube).len());
    for &row in rows {
        let (cell, bucket) = (current.grid.cells[row], current.bucket_of(row));
        if let Some(time) = times.get_mut(bucket) {
            values.extend_from_slice(
                time.get_or_insert_with(|| Value::of_bucket(query.grain, current.group_by.edges[bucket], cube)),
            );
        }
        for (field, code, attributes) in &dimensions {
            let code = code(cell);
            values.push(match query.measures == [ROWS] {
                true => loaded.label(*field, code).map_or(Value::NotSet, |text| Value::Text(text.into())),
                false => Value::of_code(*field, code, cube),
            });
            let labels = attributes.iter().map(|(codes, column)| loaded.label(*column, codes[code as usize]));
            values.extend(labels.map(|label| label.map_or(Value::Null, |text| Value::Text(text.into()))));
        }
        let measures = 0..query.measures.len();
        values.extend(measures.clone().map(|measure| current.value(measure, row)));
        if let Some(earlier) = earlier {
            values.extend(measures.map(|measure| earlier.value(measure, bucket, cell % current.groups)));
        }
    }
    values
}

pub fn totals(
    query: &Aggregation,
    current: &Counted,
    earlier: Option<&Earlier>,
) -> Result<Option<Vec<(String, Value)>>, Refusal> {
    if query.measures == [ROWS] || query.is_bare {
        return Ok(None);
    }
    let named = |totals: Vec<Option<Value>>| {
        query.measures.iter().zip(totals).filter_map(|(name, total)| Some((name.clone(), total?)))
    };
    let (coverage, range) = (&current.cube.coverage, query.selection.span());
    // Up to the end of an unfinished day, so that range cubes answer.
    let loaded =
        coverage.extent().and_then(|days| days.overlap(range)).filter(|&it| coverage.of(it) != Loaded::Nothing);
    let mut totals = named(current.totals(loaded.map(Interval::from))?).collect_vec();
    if let Some(earlier) = earlier {
        totals.extend(named(earlier.totals()?).map(|(name, total)| (previous(&name), total)));
    }
    Ok(Some(totals))
}

fn previous(measure: &str) -> String {
    format!("{measure}_previous")
}

pub fn attributes<'a>(query: &Aggregation, cube: &'a ServedCube, dimension: &str) -> &'a [String] {
    if query.measures == [ROWS] || query.is_bare { &[] } else { &cube.definition().dimensions[dimension].attributes }
}
