use itertools::Itertools;

use super::signature::{Line, means, rust, sql};
use crate::sql::error::{Result, State};
use crate::sql::values::patterns::{Pattern, like_pattern, similar_pattern};
use crate::sql::values::{Datum, arrays, casts, identifiers, texts};

#[rustfmt::skip]
pub const LINES: &[Line] = &[
    rust!("_print(any) text", |a| casts::print(&a.values[0], &a.types[0], a.zone)),
    sql("||(text, text) text", "$1 || $2"),
    means("||(text, scalar) text", "$1 || $2::text"),
    means("||(scalar, text) text", "$1::text || $2"),
    rust!("concat(printed...) text", |a| a.items(0).iter().map(Datum::text).join("")),
    rust!("concat_ws(text, printed...) text", |a| {
        a.items(1).iter().filter(|it| !it.is_null()).map(Datum::text).join(a.text(0))
    }),
    rust!("format(text, printed...) text", |a| format(a.text(0), a.items(1))?),
    sql("length|char_length|character_length(text) int4", "length($1)"),
    sql("octet_length(text) int4", "strlen($1)"),
    sql("bit_length(text) int4", "strlen($1) * 8"),
    sql("lower(text) text", "lower($1)"),
    rust!("upper(text) text", |a| a.text(0).chars().map(texts::upper).collect::<String>()),
    rust!("initcap(text) text", |a| texts::initcap(a.text(0))),
    sql("ascii(text) int4", "ascii($1)"),
    rust!("chr(int4) text", |a| texts::chr(a.int(0))?),
    sql("md5(text) text", "md5($1)"),
    sql("left(text, int4) text", "left($1, $2)"),
    sql("right(text, int4) text", "right($1, $2)"),
    rust!("substr|substring(text, int4, int4?) text", |a| texts::substring(a.text(0), a.int(1), a.optional(2))?),
    rust!("overlay(text, text, int4, int4?) text", |a| texts::overlay(a.text(0), a.text(1), a.int(2), a.optional(3))?),
    rust!("lpad(text, int4, text?) text", |a| {
        texts::padded(a.text(0), a.int(1), a.values.get(2).map(Datum::text))?.iter().rev().join("")
    }),
    rust!("rpad(text, int4, text?) text", |a| {
        texts::padded(a.text(0), a.int(1), a.values.get(2).map(Datum::text))?.concat()
    }),
    rust!("repeat(text, int4) text", |a| texts::repeat(a.text(0), a.int(1))?),
    sql("btrim(text) text", "trim($1, ' ')"),
    sql("ltrim(text) text", "ltrim($1, ' ')"),
    sql("rtrim(text) text", "rtrim($1, ' ')"),
    sql("btrim(text, text) text", "trim($1, $2)"),
    sql("ltrim(text, text) text", "ltrim($1, $2)"),
    sql("rtrim(text, text) text", "rtrim($1, $2)"),
    sql("replace(text, text, text) text", "replace($1, $2, $3)"),
    sql("translate(text, text, text) text", "translate($1, $2, $3)"),
    rust!("reverse(text) text", |a| a.text(0).chars().rev().collect::<String>()),
    sql("strpos(text, text) int4", "instr($1, $2)"),
    sql("starts_with(text, text) bool", "starts_with($1, $2)"),
    sql("^@(text, text) bool", "starts_with($1, $2)"),
    rust!("split_part(text, text, int4) text", |a| texts::split_part(a.text(0), a.text(1), a.int(2))?),
    rust!("_split(text, text) text[]", |a| texts::split(a.text(0), a.text(1))),
    rust!("_letters(text) text[]", |a| a.text(0).chars().map(String::from).collect_vec()),
    means("string_to_array(text, text) text[]", "CASE WHEN $2 IS NULL THEN _letters($1) ELSE _split($1, $2) END"),
    rust!("parse_ident(text) text[]", |a| identifiers::parse_ident(a.text(0))?),
    rust!("quote_ident(text) text", |a| identifiers::quote_ident(a.text(0))),
    rust!("quote_literal(text) text", |a| texts::quote_literal(a.text(0))),

    sql("~~(text, text) bool", r"like_escape($1, $2, '\')"),
    sql("~~*(text, text) bool", r"like_escape(lower($1), lower($2), '\')"),
    means("!~~(text, text) bool", "NOT $1 LIKE $2"),
    means("!~~*(text, text) bool", "NOT $1 ILIKE $2"),
    rust!("like_escape(text, text) text", |a| like_pattern(a.text(0), a.text(1))?),
    rust!("_similar_pattern(text, text) text", |a| similar_pattern(a.text(0), a.text(1))?),
    means("~(text, text) bool", "regexp_like($1, $2)"),
    means("~*(text, text) bool", "regexp_like($1, $2, 'i')"),
    means("!~(text, text) bool", "NOT regexp_like($1, $2)"),
    means("!~*(text, text) bool", "NOT regexp_like($1, $2, 'i')"),
    rust!("regexp_like(text, text, text?) bool", |a| Pattern::single(a.text(1), a.text(2))?.is_match(a.text(0))),
    rust!("regexp_count(text, text) int4", |a| Pattern::single(a.text(1), "")?.count(a.text(0))?),
    rust!("regexp_match(text, text, text?) text[]", |a| Pattern::single(a.text(1), a.text(2))?.matches(a.text(0))?.pop()),
    means("substring(text, text) text", "(regexp_match($1, $2))[1]"),
    rust!("regexp_replace(text, text, text, text?) text", |a| {
        Pattern::new(a.text(1), a.text(3))?.replace(a.text(0), a.text(2))?
    }),
    rust!("regexp_split_to_array(text, text, text?) text[]", |a| Pattern::single(a.text(1), a.text(2))?.split(a.text(0))?),
    means("setof regexp_split_to_table(text, text) text", "unnest(regexp_split_to_array($1, $2))"),
    // An array cannot hold arrays, so each match passes as its text.
    rust!("_matches(text, text, text) text[]", |a| {
        let matches = Pattern::new(a.text(1), a.text(2))?.matches(a.text(0))?.into_iter();
        matches.map(|groups| arrays::print(groups.into_iter().map(|it| it.map(str::to_owned)))).collect_vec()
    }),
    means("setof regexp_matches(text, text) text[]", "unnest(_matches($1, $2, ''))::text[]"),
    means("setof regexp_matches(text, text, text) text[]", "unnest(_matches($1, $2, $3))::text[]"),
];

fn format(template: &str, values: &[Datum]) -> Result<String> {
    let (mut letters, mut values, mut out) = (template.chars(), values.iter(), String::new());
    while let Some(letter) = letters.next() {
        let code = if letter == '%' { letters.next().unwrap_or(' ') } else { '%' };
        match (code, if code == '%' { None } else { values.next() }) {
            ('%', _) => out.push(letter),
            ('s', Some(value)) => out += value.text(),
            ('I', Some(Datum::Text(name))) => out += &identifiers::quote_ident(name),
            ('L', Some(Datum::Text(text))) => out += &texts::quote_literal(text),
            ('L', Some(_)) => out += "NULL",
            _ => return Err(State::NotSupported.because("format takes only %s, %I, %L and %%. Give a value for each")),
        }
    }
    Ok(out)
}
