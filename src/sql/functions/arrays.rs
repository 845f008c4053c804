//! Arrays and JSON.

use itertools::Itertools;

use super::signature::{Arguments, Line, means, rust, sql};
use crate::sql::error::Result;
use crate::sql::values::{Datum, arrays, bad, casts, json};

#[rustfmt::skip]
pub const LINES: &[Line] = &[
    sql("_item(T[], int4) T", "list_extract($1, CASE WHEN $2 > 0 THEN $2 END)"),
    sql("_slice(T[], int4, int4) T[]", "list_slice($1, CASE WHEN $2 < 1 THEN 1 ELSE $2 END, CASE WHEN $3 < 0 THEN 0 ELSE $3 END)"),
    // The value comes in an array, since it may be NULL.
    rust!("_any(text, T[], T[]) bool", |a| arrays::any(a.text(0), &a.items(1)[0], a.items(2))),
    sql("array_cat(T[], T[]) T[]", "CASE WHEN $1 IS NULL THEN $2 ELSE list_concat($1, $2) END"),
    sql("array_append(T[], T) T[]", "list_concat($1, list_value($2))"),
    sql("array_prepend(T, T[]) T[]", "list_concat(list_value($1), $2)"),
    means("||(T[], T[]) T[]", "array_cat($1, $2)"),
    means("||(T[], T) T[]", "array_append($1, $2)"),
    means("||(T, T[]) T[]", "array_prepend($1, $2)"),
    rust!("@>(T[], T[]) bool", |a| a.items(1).iter().all(|item| arrays::contains(a.items(0), item))),
    means("<@(T[], T[]) bool", "$2 @> $1"),
    rust!("&&(T[], T[]) bool", |a| a.items(1).iter().any(|item| arrays::contains(a.items(0), item))),
    sql("cardinality(T[]) int4", "len($1)"),
    sql("array_length|array_upper(T[], int4) int4", "CASE WHEN $2 = 1 THEN nullif(len($1), 0) END"),
    sql("array_lower(T[], int4) int4", "CASE WHEN $2 = 1 AND len($1) > 0 THEN 1 END"),
    rust!("_position(T[], T[]) int4", |a| a.items(0).iter().position(|it| is_same(it, a)).map(|it| it as i64 + 1)),
    means("array_position(T[], T) int4", "_position($1, ARRAY[$2])"),
    rust!("_remove(T[], T[]) T[]", |a| a.items(0).iter().filter(|it| !is_same(it, a)).cloned().collect_vec()),
    means("array_remove(T[], T) T[]", "_remove($1, ARRAY[$2])"),
    rust!("array_to_string(T[], text) text", |a| {
        let (items, kind) = (a.items(0).iter().filter(|it| !it.is_null()), a.types[0].item().unwrap_or(a.result));
        items.map(|item| casts::print(item, kind, a.zone)).join(a.text(1))
    }),
    sql("setof unnest(T[]) T", "$1"),
    sql("setof generate_subscripts(T[], int4) int4", "generate_series(1, CASE WHEN $2 = 1 THEN len($1) END)"),

    rust!("to_json(any) json", |a| json::of(&a.values[0], &a.types[0], a.zone)),
    rust!("json_build_array(jsoned...) json", |a| format!("[{}]", a.items(0).iter().map(or_null).join(", "))),
    rust!("json_build_object(jsoned...) json", |a| object(a.items(0))?),
    rust!("json_array_length(json) int4", |a| items(a.text(0))?.len() as i64),
    rust!("setof json_array_elements(json) json", |a| items(a.text(0))?),
    rust!("->(json, text) json", |a| json::field(a.text(0), a.text(1))),
    rust!("->(json, int4) json", |a| json::item(a.text(0), a.int(1))),
    rust!("#>(json, text[]) json", |a| json::at(a.text(0), a.items(1))),
    rust!("json_extract_path(json, text...) json", |a| json::at(a.text(0), a.items(1))),
    rust!("->>(json, text) text", |a| json::field(a.text(0), a.text(1)).and_then(json::text)),
    rust!("->>(json, int4) text", |a| json::item(a.text(0), a.int(1)).and_then(json::text)),
    rust!("#>>(json, text[]) text", |a| json::at(a.text(0), a.items(1)).and_then(json::text)),
    rust!("json_extract_path_text(json, text...) text", |a| json::at(a.text(0), a.items(1)).and_then(json::text)),
];

/// As the only item of the second argument, be that NULL.
fn is_same(item: &Datum, arguments: &Arguments) -> bool {
    let wanted = &arguments.items(1)[0];
    item.compare(wanted).map_or(item.is_null() && wanted.is_null(), |order| order.is_eq())
}

fn or_null(json: &Datum) -> &str {
    if json.is_null() { "null" } else { json.text() }
}

fn items(json: &str) -> Result<Vec<&str>> {
    json::items(json).ok_or_else(|| bad("a JSON value is not an array. Filter it out"))
}

fn object(parts: &[Datum]) -> Result<String> {
    let pairs = parts.chunks(2).map(|pair| match pair {
        [Datum::Text(key), value] if !key.starts_with(['[', '{']) => {
            let quote = if key.starts_with('"') { "" } else { "\"" };
            Ok(format!("{quote}{key}{quote} : {}", or_null(value)))
        }
        _ => Err(bad("json_build_object cannot use these arguments. Give a plain key before each value")),
    });
    Ok(format!("{{{}}}", pairs.collect::<Result<Vec<_>>>()?.join(", ")))
}
