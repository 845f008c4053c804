//! What the generated statements are made of.

pub const COLUMNS: [(&str, &str); 14] = [
    ("id", "int4"),
    ("sold", "timestamp"),
    ("city", "text"),
    ("word", "text"),
    ("small", "int2"),
    ("amount", "int4"),
    ("big", "int8"),
    ("price", "numeric(12,2)"),
    ("share", "float4"),
    ("ratio", "float8"),
    ("flag", "bool"),
    ("due", "date"),
    ("clock", "time"),
    ("span", "interval"),
];

/// The types that casts and comparisons are generated for.
pub const TYPES: &str =
    "bool int2 int4 int8 numeric float4 float8 text varchar date time timestamp timestamptz interval";

/// The first five of a type are also the values of its column.
#[rustfmt::skip]
pub fn literals(kind: &str) -> &'static [&'static str] {
    match kind {
        "bool" => &["true", "false", "true", "false", "true", "yes", "off", " T "],
        "int2" => &["1", "2", "-3", "7", "12", "0", "32767", "-32768"],
        "int4" => &["1", "3", "-2", "7", "200", "0", "2", "5", "12", "2020", "-1", "2147483647", "-2147483648"],
        "int8" => &["1", "29", "-7", "5000000000", "4", "0", "9223372036854775807"],
        "numeric" => &["0.5", "2.5", "-1.5", "0.145", "3", "0", "1.10", "1.1", "100.00", "0.00001", "12345.678", "1e25", "0.999"],
        "float4" => &["0.5", "2.5", "-1.25", "0.1", "3", "0", "1000000", "1e30"],
        "float8" => &["0.5", "2.5", "-1.5", "0.1", "37.25", "0", "1", "1e15", "1e-5", "1e300", "1577836800.25", "NaN", "Infinity"],
        "date" => &["2020-02-29", "2019-12-31", "2021-01-03", "2020-03-08", "2020-11-01", "1999-07-04", "20200131", "Jan 8, 1999"],
        "time" => &["09:30:00", "00:00:00", "23:59:59.5", "12:00:05.25", "02:30:00", "4:05 pm"],
        "timestamp" => &[
            "2020-03-08 01:59:59", "2020-03-08 03:00:00", "2020-11-01 01:30:00", "2020-07-15 09:30:05.25", "2020-01-31 00:00:00",
            "2020-12-31 23:59:59.999999", "2020-02-29 12:00:00", "2021-01-03 13:07:00", "2020-10-31 02:30:00", "2020-03-08 02:30",
            "2000-01-01", "1969-12-31T23:59:59.5",
        ],
        "timestamptz" => &[
            "2020-01-01T00:00:00Z", "2020-11-01 05:30:00+00", "2020-11-01 01:30:00-05", "2020-07-01 12:00:00.5+05:30",
            "2020-03-08 02:30:00", "2020-06-01 08:00 Asia/Shanghai", "2020-06-01 08:00 PST", "epoch",
        ],
        "interval" => &[
            "1 day", "90 minutes", "1 month", "-1 year 2 mons", "1.5 weeks", "36:00:00", "1 mon -1 day 00:00:01.5", "0",
            "3 days ago", "P1Y2M3DT4H", "45 days", "5m", "1.75 months",
        ],
        "json" => &[r#"{"a": [1, 2.50, null], "b": "x\ny"}"#, r#"[1, "two", {"a": null}]"#, "[]", "null", r#""a""#],
        "text[]" => &["{a,b}", "{}", r#"{"k1 k2",NULL,""}"#, "{Oslo,12}", "{a,1}"],
        "int4[]" => &["{1,2,3}", "{}", "{7,NULL}", "{3,3}"],
        "numeric[]" => &["{1.5,2.50}", "{0.15,NULL}"],
        "date[]" => &["{2020-02-29,2019-12-31}"],
        _ => &["abcdef", "a", "", " pad ", "k1", "Oslo", "b", "ß straße É", "12", "-1.50", ",", "北京", r"a\b", "it''s", "2020-02-29", "t"],
    }
}

/// For an argument that only some texts or numbers suit.
#[rustfmt::skip]
pub fn special(function: &str, place: usize, kinds: &[String]) -> Option<&'static [&'static str]> {
    const PATTERNS: &[&str] = &[
        "'a'", "'^[a-k]+'", "'(k1|k2)'", r"'\d+'", r"'(\w+) (\w+)'", "'o|os|osl'", "'.*?o'", "'[[:upper:]]'", "'x*'", r"'\s*,\s*'",
        "'://([^/]+)/(.*)$'", r"'\mw'", "'(a)|(b)'", "'l{2,}'", "'(?i)OSLO'", "'[^a-c%]'", "'('", "''", r"'\.'",
    ];
    const UNITS: &[&str] = &[
        "'year'", "'quarter'", "'month'", "'week'", "'day'", "'hour'", "'minute'", "'second'", "'milliseconds'", "'microseconds'",
        "'decade'", "'century'", "'millennium'", "'epoch'", "'dow'", "'isodow'", "'doy'", "'isoyear'", "'timezone'", "'timezone_hour'",
    ];
    const ZONES: &[&str] = &["'UTC'", "'UTC+8'", "'Asia/Shanghai'", "'europe/berlin'", "'-03:30'", "'EST'", "'CET'", "'Mars'"];
    let kind = kinds[place].as_str();
    Some(match (function, place, kind) {
        ("extract" | "date_part", 0, _) => UNITS,
        ("date_trunc", 0, _) => &UNITS[..14],
        ("timezone", 0, "text") | ("date_trunc", 2, _) => ZONES,
        ("timezone", 0, _) => &["interval '8 hours'", "interval '-03:30'"],
        ("to_char", 1, _) if kinds[0] == "interval" => &["'HH24:MI:SS'", "'DD HH24'"],
        ("to_char", 1, _) if kinds[0].starts_with("time") => &[
            r#"'YYYY"Q"Q'"#, "'YYYY-MM-DD HH24:MI:SS.US'", "'FMMonth FMDDth, YY'", "'Day Dy DAY month MON'", "'IYYY-IW-ID D DDD WW W'",
            "'HH12:MI am SSSS MS FF2'", "'J CC TZH:TZM OF'", "'yyyy年mm月'", "''",
        ],
        ("to_char", 1, _) => &["'999'", "'FM9,990.00'", "'9999.99'", "'000'", "'FM999.99'", "'990.0%'", "'9G999G999'"],
        ("to_date" | "to_timestamp", 0, "text") => &["'2020-02-29'", "'2020-11-01 01:30:05'", "'2020-02-30'", "'2020-3-8 2:30:00'", "due::text"],
        ("to_date" | "to_timestamp", 1, _) => &["'YYYY-MM-DD'", "'YYYY-MM-DD HH24:MI:SS'", "'YYYY/MM'", "'YYYY-MM-DD HH12:MI:SS.MS'"],
        ("~" | "~*" | "!~" | "!~*" | "substring", 1, "text") => PATTERNS,
        ("regexp_extract", 1, _) => &["'([a-k]+)'"],
        ("regexp_extract", 2, _) => &["1"],
        ("regexp_replace", 2, _) => &["'-'", r"'<\1\&>'", "''", r"'\\$1'"],
        (_, 1, _) if function.starts_with("regexp_") => PATTERNS,
        (_, 2.., _) if function.starts_with("regexp_") => &["'i'", "''", "'g'", "'gi'"],
        ("~~" | "~~*" | "!~~" | "!~~*" | "like_escape", 1, _) if function != "like_escape" => &["'%o%'", r"'a\%%'", "'O_lo'", "'%'", "'HÉ%'", "city"],
        ("like_escape", 1, _) => &["'a'", "''", "'%'"],
        ("format", 0, _) => &["'%s and %L'", "'%I: 100%%'", "'%s'"],
        ("string_agg", 1, _) => &["', '", "''"],
        ("json_build_object", _, _) if place.is_multiple_of(2) => &["'a'", "id", r#"'q"'"#],
        ("->" | "->>" | "json_extract_path" | "json_extract_path_text", 1.., "text") => &["'a'", "'b'", "'1'"],
        ("percentile_cont" | "percentile_disc", 0, _) | ("quantile_cont" | "quantile_disc", 1, _) => &["0.5", "0.25", "0.9", "0", "1"],
        ("ntile", ..) | ("nth_value" | "lag" | "lead", 1, _) => &["1", "2", "5"],
        ("lpad" | "rpad" | "repeat" | "left" | "right", 1, _) => &["3", "8", "0", "-1", "small"],
        ("round" | "trunc", 1, _) => &["2", "0", "-1", "5", "small"],
        ("array_length" | "array_upper" | "array_lower" | "generate_subscripts", 1, _) => &["1", "1", "2"],
        ("generate_series", 0 | 1, "int4") => &["1", "small::int4", "10"],
        ("generate_series", 0 | 1, "int8") => &["1::int8", "small::int8"],
        ("generate_series", 2, "int4" | "int8") => &["2", "-3", "0"],
        ("generate_series", 0 | 1, "timestamp") => &["timestamp '2020-01-31'", "timestamp '2020-04-01 12:00'"],
        ("generate_series", 0 | 1, _) => &["timestamptz '2020-03-06 02:30'", "timestamptz '2020-03-31'"],
        ("generate_series", 2, _) => &["interval '1 day'", "interval '1 month'", "interval '-100 hours'"],
        ("log", ..) if kinds.len() == 2 => &["2.0", "0.5", "1000.25", "1.0", "(abs(price) + 2)", "price"],
        ("make_interval", ..) => &["1", "-2", "small", "id", "30"],
        ("make_date" | "make_timestamp" | "make_timestamptz", 0, _) => &["2020", "1999"],
        ("make_date" | "make_timestamp" | "make_timestamptz" | "make_time", _, "int4") => &["2", "11", "1", "30", "id + 1"],
        ("make_timestamp" | "make_timestamptz" | "make_time", ..) => &["0", "5.25", "59.9999999", "abs(ratio)"],
        _ => return None,
    })
}

/// The syntax that is not in the tables. `{T}` is a value of one type, `{N}` any number, and `{U}` the name of any type.
pub const FORMS: &[&str] = &[
    "CAST({T} AS {U})",
    "{T}::{U}",
    "{N}::{U}",
    "{T}::text::{U}",
    "{T}::varchar(4)",
    "{text}::char(3)",
    "{text}::char(8) || '|'",
    "concat({text}::char(8), '|')",
    "{text}::char(6) = {text}::varchar",
    "{N}::numeric(8, 2)",
    "{N}::numeric(3)",
    "{T} = {T}",
    "{T} < {T}",
    "{N} >= {N}",
    "{N} <> {N}",
    "{N} + {N}",
    "{N} * {N}",
    "{N} / {N}",
    "{N} % {N}",
    "- {N} ^ 2",
    "@ {N}",
    "{T} IS DISTINCT FROM {T}",
    "{T} IS NULL",
    "{bool} IS NOT TRUE",
    "{bool} AND NOT {bool} OR {bool}",
    "{T} BETWEEN {T} AND {T}",
    "{N} NOT BETWEEN {N} AND {N}",
    "{T} IN ({T}, {T})",
    "{T} NOT IN ({T}, NULL)",
    "({T}, {int4}) <= ({T}, {int4})",
    "{T} = ANY(ARRAY[{T}, {T}])",
    "{T} > ALL(ARRAY[{T}, {T}])",
    "{text} = ANY({text[]})",
    "{int4} <> ALL({int4[]})",
    "{text} LIKE ANY(ARRAY['O%', '%k%'])",
    "{T} IN (SELECT {T} FROM things WHERE id < 4)",
    "{N} < ALL (SELECT {N} FROM things WHERE id < 3)",
    "(SELECT {T} FROM things AS other WHERE other.id = things.id + 1)",
    "ARRAY(SELECT {T} FROM things WHERE id > 8 ORDER BY id)",
    "CASE WHEN {bool} THEN {T} ELSE {T} END",
    "CASE WHEN {bool} THEN {N} WHEN {bool} THEN {N} END",
    "CASE {T} WHEN {T} THEN {text} END",
    "sum(CASE WHEN {bool} THEN {numeric} ELSE {int4} END) OVER (ORDER BY id)",
    "sum(coalesce(price, {int2})) OVER (ORDER BY id ROWS 1 PRECEDING)",
    "coalesce({T}, {T})",
    "coalesce({N}, {N}, 0)",
    "nullif({T}, {T})",
    "nullif({N}, {N})",
    "greatest({T}, {T})",
    "least({N}, {N}, {N})",
    "ARRAY[{T}, {T}]",
    "({text[]})[{int2}]",
    "({int4[]})[{int2}:2]",
    "{text} LIKE '%o%'",
    "{text} NOT ILIKE 'A#%%' ESCAPE '#'",
    "{text} SIMILAR TO '%(k1|k2)%'",
    "{text} NOT SIMILAR TO '[a-c]+_?%.%'",
    "substring({text} FROM {int4} FOR {int4})",
    "position({text} IN {text})",
    "trim(LEADING {text} FROM {text})",
    "{timestamp} AT TIME ZONE 'UTC+8'",
    "{date} < {timestamptz}",
    "{timestamp} + interval '2' hour",
    "floor(extract(epoch FROM {timestamp}) / 300) * 300",
];

/// What each extension means, in PostgreSQL's SQL. `$1` is its first argument.
pub fn extension(name: &str, kinds: &[String]) -> String {
    let field = |field: &str| format!("trunc(extract({field} FROM $1))::int8");
    match (name, kinds.last().map(String::as_str)) {
        ("median", _) => "percentile_cont(0.5) WITHIN GROUP (ORDER BY $1)".to_owned(),
        ("quantile_cont" | "quantile_disc", _) => format!("percentile{}($2) WITHIN GROUP (ORDER BY $1)", &name[8..]),
        ("approx_count_distinct", _) => "count(DISTINCT $1)".to_owned(),
        ("count_if", _) => "count(*) FILTER (WHERE $1)".to_owned(),
        ("any_value", _) => "min($1)".to_owned(),
        ("arg_max", _) => "(array_agg($1 ORDER BY $2 DESC) FILTER (WHERE $1 IS NOT NULL))[1]".to_owned(),
        ("arg_min", _) => "(array_agg($1 ORDER BY $2) FILTER (WHERE $1 IS NOT NULL))[1]".to_owned(),
        ("round", _) => "round($1::numeric, $2)::float8".to_owned(),
        ("log2", _) => "ln($1) / ln(2::float8)".to_owned(),
        ("contains", _) => "strpos($1, $2) > 0".to_owned(),
        ("ends_with", _) => "starts_with(reverse($1), reverse($2))".to_owned(),
        ("regexp_extract", _) => "coalesce(substring($1, $2), left($1, 0))".to_owned(),
        ("url_decode", _) => "replace($1, '%20', ' ')".to_owned(),
        ("year" | "quarter" | "month" | "week" | "day" | "isodow" | "hour" | "minute" | "second", _) => field(name),
        ("dayofweek", _) => field("dow"),
        ("dayofyear", _) => field("doy"),
        ("epoch", _) => "date_part('epoch', $1)".to_owned(),
        ("strftime", _) => "to_char($1, 'YYYY/MM')".to_owned(),
        ("strptime", _) => "$1::timestamp".to_owned(),
        ("date_diff", _) => "($3::date - $2::date)::int8".to_owned(),
        ("last_day", _) => "(date_trunc('month', $1) + interval '1 month')::date - 1".to_owned(),
        ("time_bucket", Some("date")) => "$2 - ($2 - date '2000-01-03') % 7".to_owned(),
        ("time_bucket", _) => "$2 - (($2::date - date '2000-01-03') % 7) * interval '1 day'".to_owned(),
        _ => panic!("say here what the extension {name} means"),
    }
}

/// The arguments for which `extension` holds.
pub fn extension_arguments(name: &str, kinds: &[String]) -> Vec<&'static str> {
    let all: &[&str] = match name {
        "any_value" => &["length(city)"],
        "arg_max" | "arg_min" => &["word", "id"],
        "median" | "quantile_cont" | "quantile_disc" => &["ratio", "0.25"],
        "count_if" => &["flag"],
        "round" | "log2" => &["abs(ratio)", "1"],
        "approx_count_distinct" | "contains" | "ends_with" => &["word", "'c'"],
        "regexp_extract" => &["word", "'([a-k]+)'", "1"],
        "url_decode" => &["(city || '%20')"],
        "strftime" => &["sold", "'%Y/%m'"],
        "strptime" => &["due::text", "'%Y-%m-%d'"],
        "date_diff" => &["'day'", "due", "sold"],
        "time_bucket" if kinds[1] == "date" => &["interval '7 days'", "due"],
        "time_bucket" => &["interval '7 days'", "due::timestamp"],
        _ => &["sold"],
    };
    all[..kinds.len()].to_vec()
}
