//! The types of rows, and examples of them.

use chrono::TimeZone;
use itertools::Itertools;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;
use utoipa::openapi::schema::{
    AdditionalProperties, Array, KnownFormat, Object, ObjectBuilder, SchemaFormat, SchemaType, Type,
};
use utoipa::openapi::{OpenApi, Ref};

use crate::calendar::{Grain, Period};
use crate::model::{Aggregate, Cube, DimensionType, Report, SHARE, Subject, TableColumn, Title, WideTable};

/// One key of a row.
pub struct Field {
    pub name: String,
    pub kind: Type,
    pub description: String,
    pub is_nullable: bool,
    /// Whether the rows have it whatever the parameters.
    pub is_required: bool,
    /// Its value in the default report; `None` where that lacks it.
    pub example: Option<Value>,
}

pub fn add_schema(api: &mut OpenApi, name: &str, schema: Object) -> Ref {
    api.components.get_or_insert_default().schemas.insert(name.to_owned(), schema.into());
    Ref::from_schema_name(name)
}

/// Adds the types `<name>Row`, `<name>Totals` and `<name>Answer`, and refers to the last.
pub fn add_answer<Meta: ToSchema>(api: &mut OpenApi, name: &str, row: Object, totals: Option<Object>) -> Ref {
    // OpenAPI allows only ASCII in the name of a type, and a subject's names may be Chinese.
    let name: String =
        name.chars().map(|c| if c.is_ascii() { c.to_string() } else { format!("U{:X}", u32::from(c)) }).collect();
    let row = add_schema(api, &format!("{name}Row"), row);
    let mut answer = ObjectBuilder::new().property("data", Array::new(row)).required("data");
    if let Some(totals) = totals {
        answer = answer.property("totals", add_schema(api, &format!("{name}Totals"), totals)).required("totals");
    }
    add_schema(
        api,
        &format!("{name}Answer"),
        answer.property("meta", Ref::from_schema_name(Meta::name())).required("meta").build(),
    )
}

/// An object whose keys depend on the request.
pub fn any() -> Object {
    ObjectBuilder::new().additional_properties(Some(AdditionalProperties::FreeForm(true))).build()
}

pub fn of_report(cube: &Cube, report: &Report) -> Object {
    object(report_fields(cube, report))
}

pub fn totals(cube: &Cube, report: &Report) -> Object {
    let fields = measures(cube, report).filter(|field| !field.name.starts_with(SHARE));
    let mut totals = object(fields.map(|field| Field { is_nullable: true, ..field }));
    totals.description = Some(
        "Over the whole range and all groups. Not the sum of the rows. Null where none of it is loaded.".to_owned(),
    );
    totals
}

pub fn of_values() -> Object {
    object([
        Field::new("value", Type::String, "What to send as a filter."),
        Field::new("rows", Type::Integer, "Its detail rows."),
    ])
}

pub fn of_table(subject: &Subject, table: &WideTable) -> Object {
    object(table.columns.iter().map(|(name, column)| match column {
        TableColumn::Measure(counted) => Field { name: name.clone(), ..measure(&subject.cubes[&table.cube], counted) },
        _ => Field { is_nullable: table.missing.is_none(), ..Field::new(name, Type::String, "") },
    }))
}

/// Made up from the definition, so that the document shows no data.
pub fn example(subject: &Subject, cube: &Cube, report: &Report) -> Value {
    let mut row = examples(report_fields(cube, report));
    let zone = subject.timezone.unwrap_or(chrono_tz::UTC);
    if let Some(day) = "2019-07-01".parse::<Period>().ok().filter(|_| report.grain != Grain::All) {
        let period = Period::holding(report.grain, day.start);
        row.shift_insert(0, "time".to_owned(), period.start.in_zone(zone).to_rfc3339().into());
        row.shift_insert(0, "period".to_owned(), period.to_string().into());
    }
    json!({
        "data": [row],
        "totals": examples(measures(cube, report).filter(|field| field.name != SHARE)),
        "meta": example_meta(report.grain, zone)
    })
}

pub fn examples(fields: impl Iterator<Item = Field>) -> Map<String, Value> {
    fields.filter_map(|field| Some((field.name, field.example?))).collect()
}

pub fn example_meta(grain: Grain, zone: chrono_tz::Tz) -> Value {
    let until = zone.with_ymd_and_hms(2019, 7, 31, 20, 16, 5).earliest().map(|time| time.to_rfc3339());
    json!({
        "from": "2019-07-01", "to": "2019-07-01", "grain": grain, "timezone": zone.name(), "total_rows": 1,
        "coverage": {"from": "2019-06-01", "to": "2019-07-31", "until": until, "gaps": []},
        "partial": [],
        "data_version": "5f1c0b7a9e3d2468", "source": "scan"
    })
}

fn report_fields<'a>(cube: &'a Cube, report: &'a Report) -> impl Iterator<Item = Field> + 'a {
    let time = [
        ("period", "The bucket, which can be sent back as `period`."),
        ("time", "The bucket's start, as in RFC 3339."),
    ];
    let time = time.map(|(name, what)| Field {
        is_required: false,
        ..Field::new(name, Type::String, &format!("{what} Absent at the grain `all`."))
    });
    let groupings = report.groupings();
    let dimensions = groupings.iter().copied().flatten().unique().flat_map(|name| {
        let (dimension, is_default) = (&cube.dimensions[name], groupings[0].contains(name));
        let is_required = groupings.iter().all(|by| by.contains(name));
        let (kind, example) = match dimension.kind {
            DimensionType::Text => (Type::String, json!(dimension.example.as_deref().unwrap_or(crate::model::NOT_SET))),
            DimensionType::IsNew => (Type::Boolean, json!(true)),
            DimensionType::HourOfDay => (Type::Integer, json!(9)),
        };
        let own = Field {
            is_required,
            example: is_default.then_some(example),
            ..Field::new(name, kind, &Title::or_name(&dimension.title, name).en)
        };
        let attribute = move |name: &String| Field {
            is_required,
            is_nullable: true,
            example: is_default.then_some(Value::Null),
            ..Field::new(name, Type::String, "")
        };
        std::iter::once(own).chain(dimension.attributes.iter().map(attribute))
    });
    time.into_iter().chain(dimensions.collect_vec()).chain(measures(cube, report))
}

fn measures<'a>(cube: &'a Cube, report: &'a Report) -> impl Iterator<Item = Field> + 'a {
    let current = report.measures.iter().map(|name| measure(cube, name));
    let previous = current.clone().map(|field| Field {
        is_nullable: true,
        is_required: false,
        ..Field::new(
            &format!("{}_previous", field.name),
            field.kind,
            "With `compare`. Null where either side has a gap, or the earlier is not loaded.",
        )
    });
    current.chain(previous)
}

fn measure(cube: &Cube, name: &str) -> Field {
    let Some(measure) = cube.measures.get(name) else {
        let share = Field::new(name, Type::Number, "The row's part of its bucket, from 0 to 1.");
        return Field { is_nullable: true, example: Some(json!(1.0)), ..share };
    };
    let (kind, example) = match measure.aggregate {
        Aggregate::Ratio(..) => (Type::Number, json!(1.0)),
        Aggregate::Sum(_) => (Type::Number, json!(1280.5)),
        _ => (Type::Integer, json!(128)),
    };
    let is_nullable = matches!(measure.aggregate, Aggregate::Ratio(..));
    Field { is_nullable, example: Some(example), ..Field::new(name, kind, &Title::or_name(&measure.title, name).en) }
}

impl Field {
    pub fn new(name: &str, kind: Type, description: &str) -> Field {
        Field {
            name: name.to_owned(),
            kind,
            description: description.to_owned(),
            is_nullable: false,
            is_required: true,
            example: None,
        }
    }
}

pub fn object(fields: impl IntoIterator<Item = Field>) -> Object {
    let mut object = Object::new();
    for Field { name, kind, description, is_nullable, is_required, .. } in fields {
        let format = match kind {
            Type::Integer => Some(KnownFormat::Int64),
            Type::Number => Some(KnownFormat::Double),
            _ => None,
        };
        let kind = if is_nullable { SchemaType::from_iter([kind, Type::Null]) } else { SchemaType::new(kind) };
        let schema = ObjectBuilder::new().schema_type(kind).format(format.map(SchemaFormat::KnownFormat));
        object.required.extend(is_required.then(|| name.clone()));
        object.properties.insert(name, schema.description(Some(description).filter(|it| !it.is_empty())).into());
    }
    object
}
