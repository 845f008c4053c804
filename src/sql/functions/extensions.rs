//! Functions of DuckDB that PostgreSQL lacks. They mean what DuckDB's manual says.

use super::signature::{Line, means, sql};

#[rustfmt::skip]
pub const LINES: &[Line] = &[
    sql("aggregate median(float8) float8", "{median($1)}"),
    sql("aggregate quantile_cont(float8, float8) float8", "{quantile_cont($1, $2)}"),
    sql("aggregate quantile_disc(T, float8) T", "{quantile_disc($1, $2)}"),
    sql("aggregate approx_count_distinct(any) int8", "{count(DISTINCT $1)}"),
    means("aggregate count_if(bool) int8", "count(nullif($1, false))"),
    sql("aggregate any_value(T) T", "{any_value($1)}"),
    sql("aggregate arg_max(T, any) T", "{arg_max($1, $2)}"),
    sql("aggregate arg_min(T, any) T", "{arg_min($1, $2)}"),

    means("round(float8, int4) float8", "round($1::numeric, $2)"),
    means("log2(float8) float8", "ln($1) / ln(2::float8)"),
    sql("contains(text, text) bool", "contains($1, $2)"),
    sql("ends_with(text, text) bool", "ends_with($1, $2)"),
    sql("regexp_extract(text, text) text", "regexp_extract($1, $2)"),
    sql("regexp_extract(text, text, int4) text", "regexp_extract($1, $2, $3)"),
    sql("url_decode(text) text", "url_decode($1)"),

    means("year(any) int8", "extract(year FROM $1)"),
    means("quarter(any) int8", "extract(quarter FROM $1)"),
    means("month(any) int8", "extract(month FROM $1)"),
    means("week(any) int8", "extract(week FROM $1)"),
    means("day(any) int8", "extract(day FROM $1)"),
    means("dayofweek(any) int8", "extract(dow FROM $1)"),
    means("isodow(any) int8", "extract(isodow FROM $1)"),
    means("dayofyear(any) int8", "extract(doy FROM $1)"),
    means("hour(any) int8", "extract(hour FROM $1)"),
    means("minute(any) int8", "extract(minute FROM $1)"),
    means("second(any) int8", "trunc(extract(second FROM $1))"),
    means("epoch(any) float8", "date_part('epoch', $1)"),
    sql("_strftime(timestamp, text) text", "strftime($1, $2)"),
    means("strftime(any, text) text", "_strftime($1::timestamp, $2)"),
    sql("strptime(text, text) timestamp", "strptime($1, $2)"),
    sql("_date_diff(text, timestamp, timestamp) int8", "date_diff($1, $2, $3)"),
    means("date_diff(text, any, any) int8", "_date_diff($1, $2::timestamp, $3::timestamp)"),
    means("last_day(any) date", "date_trunc('month', $1::timestamp) + interval '1 month -1 day'"),
    sql("time_bucket(interval, timestamp) timestamp", "time_bucket($1, $2)"),
    sql("time_bucket(interval, date) date", "time_bucket($1, $2)"),
];
