//! The behaviour analyses: their own routes, and the reports that are one of them.

use heck::ToUpperCamelCase;
use serde_json::{Value, json};
use utoipa::openapi::path::{HttpMethod, OperationBuilder, Parameter};
use utoipa::openapi::schema::{Object, Type};
use utoipa::openapi::{OpenApi, Required};

use super::operation::{answering, filters, one_of, parameters};
use super::rows::{self, Field};
use super::{RANGE, add, with_body};
use crate::calendar::Grain;
use crate::model::{AnalysisKind, Cube, Funnel, Lifecycle, Paths, Retention};
use crate::query::behaviour::columns;
use crate::query::{AnswerMeta, FILTER_LISTS, Scope};

pub fn add_routes<'a>(api: &mut OpenApi, cubes: impl Iterator<Item = &'a Cube> + Clone) {
    for kind in AnalysisKind::ALL {
        let (name, path) = (kind.name().to_upper_camel_case(), format!("/api/v1/{}", kind.name()));
        let summary = match kind {
            AnalysisKind::Retention => "How many of each cohort were active again later",
            AnalysisKind::Lifecycle => "Who churned and who came back, by day",
            AnalysisKind::Funnel => "How many entities reached each step",
            AnalysisKind::Paths => "Which value followed which within sessions",
        };
        let named = |operation: OperationBuilder, verb| {
            operation.tag("behaviour").operation_id(Some(format!("{verb}{name}"))).summary(Some(summary))
        };
        let by_url = by_url(api, kind, cubes.clone(), false).parameters(Some(parameters::<Scope>(&["cube"])));
        add(api, &path, HttpMethod::Get, named(by_url, "get"));
        let operation = named(answering_with(api, kind), "post");
        let by_body = match kind {
            AnalysisKind::Retention => with_body::<Retention>(api, operation),
            AnalysisKind::Lifecycle => with_body::<Lifecycle>(api, operation),
            AnalysisKind::Funnel => with_body::<Funnel>(api, operation),
            AnalysisKind::Paths => with_body::<Paths>(api, operation),
        };
        add(api, &path, HttpMethod::Post, by_body);
    }
}

/// A report has its own value for every parameter, so none is required and the general defaults don't hold.
pub fn by_url<'a>(
    api: &mut OpenApi,
    kind: AnalysisKind,
    cubes: impl IntoIterator<Item = &'a Cube>,
    is_report: bool,
) -> OperationBuilder {
    let mut own: Vec<Parameter> = match kind {
        AnalysisKind::Retention => parameters::<Retention>(kind.parameters()),
        AnalysisKind::Lifecycle => parameters::<Lifecycle>(kind.parameters()),
        AnalysisKind::Funnel => parameters::<Funnel>(kind.parameters()),
        AnalysisKind::Paths => parameters::<Paths>(kind.parameters()),
    };
    for parameter in &mut own {
        if FILTER_LISTS.contains(&parameter.name.as_str()) {
            parameter.schema = one_of(&parameter.name, "").schema;
        }
        if is_report {
            parameter.required = Required::False;
        }
    }
    let filters = filters(cubes).filter(|filter| !kind.parameters().contains(&filter.name.as_str()));
    answering_with(api, kind)
        .parameters(Some(parameters::<Scope>(&RANGE)))
        .parameters(Some(own))
        .parameters(Some(filters))
}

fn answering_with(api: &mut OpenApi, kind: AnalysisKind) -> OperationBuilder {
    let fields = || columns(kind).iter().map(|name| field(kind, name));
    let row: Object = rows::object(fields());
    let answer = rows::add_answer::<AnswerMeta>(api, &kind.name().to_upper_camel_case(), row, None);
    let grain = if columns(kind).contains(&"period") { Grain::Day } else { Grain::All };
    let example =
        json!({"data": [rows::examples(fields())], "meta": rows::example_meta(grain, chrono_tz::Asia::Shanghai)});
    answering(answer, Some(example))
}

fn field(kind: AnalysisKind, name: &str) -> Field {
    let is_retention = kind == AnalysisKind::Retention;
    let (example, is_nullable, description): (Value, _, _) = match name {
        "period" => (json!("2019-07-01"), false, "The bucket, which can be sent back as `period`."),
        "time" => (json!("2019-07-01T00:00:00+08:00"), false, "The bucket's start, as in RFC 3339."),
        "offset" => (json!(1), false, "How many buckets later."),
        "entities" if is_retention => (json!(128), false, "The size of the cohort."),
        "retained" => (json!(32), true, "Those of them active in the later bucket. Null until both are loaded whole."),
        "retained_so_far" => {
            (json!(32), true, "The same in what is loaded so far. Null where none of the later bucket is.")
        }
        "rate" if is_retention => (json!(0.25), true, "`retained` / `entities`."),
        "churned" => {
            (json!(40), true, "Last active exactly `gap` days before. Null unless those days are loaded whole.")
        }
        "came_back" => {
            (json!(12), true, "Active again after more than `gap` days. Null unless those are loaded whole.")
        }
        "step" => (json!(1), false, "From 1."),
        "name" => (json!("/products"), false, "The step's name."),
        "entities" => (json!(128), false, "Those that reached the step."),
        "rate" => (json!(1.0), true, "Against the first step."),
        "step_rate" => (json!(1.0), true, "Against the step before."),
        "source" => (json!("/"), false, "The value of the session's row number `step`."),
        "target" => (json!("/products"), true, "The value of its next row. Null at the exit."),
        _ => (json!(64), false, "The sessions that went this way."),
    };
    let kind = if example.is_string() {
        Type::String
    } else if example.is_f64() {
        Type::Number
    } else {
        Type::Integer
    };
    Field { is_nullable, example: Some(example), ..Field::new(name, kind, description) }
}
