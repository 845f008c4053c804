use std::f64::consts::PI;

use num_integer::Integer;

use super::signature::{Arguments, Line, means, rust, sql};
use crate::sql::error::Result;
use crate::sql::values::floats::{self, defined, finite, product};
use crate::sql::values::numeric::{Numeric, Rounding};
use crate::sql::values::{casts, number_formats, out_of_range};

#[rustfmt::skip]
pub const LINES: &[Line] = &[
    rust!("_cast(any) any", |a| casts::convert(&a.values[0], &a.types[0], a.result, a.zone)?),
    rust!("_limit_digits(numeric, int4, int4) numeric", |a| limited(a.numeric(0), a.int(1), a.int(2))?),

    sql("+(whole, whole) whole", "$1 + $2"),
    sql("-(whole, whole) whole", "$1 - $2"),
    sql("*(whole, whole) whole", "$1 * $2"),
    sql("/(whole, whole) whole", "$1 // $2"),
    sql("%(whole, whole) whole", "$1 % $2"),
    sql("mod(whole, whole) whole", "$1 % $2"),
    sql("&(whole, whole) whole", "$1 & $2"),
    sql("|(whole, whole) whole", "$1 | $2"),
    sql("#(whole, whole) whole", "xor($1, $2)"),
    sql("+(whole) whole", "$1"),
    sql("-(whole) whole", "0 - $1"),
    sql("~(whole) whole", "~ $1"),
    sql("abs(whole) whole", "abs($1)"),
    rust!("<<(int4, int4) int4", |a| i64::from((a.int(0) as i32).wrapping_shl(a.int(1) as u32))),
    rust!(">>(int4, int4) int4", |a| i64::from((a.int(0) as i32).wrapping_shr(a.int(1) as u32))),
    rust!("<<(int8, int4) int8", |a| a.int(0).wrapping_shl(a.int(1) as u32)),
    rust!(">>(int8, int4) int8", |a| a.int(0).wrapping_shr(a.int(1) as u32)),
    rust!("<<(int2, int4) int2", |a| i64::from((a.int(0) as i32).wrapping_shl(a.int(1) as u32) as i16)),
    rust!(">>(int2, int4) int2", |a| i64::from((a.int(0) as i32).wrapping_shr(a.int(1) as u32))),
    means("gcd(int4, int4) int4", "gcd($1::numeric, $2)"),
    means("gcd(int8, int8) int8", "gcd($1::numeric, $2)"),
    means("lcm(int4, int4) int4", "lcm($1::numeric, $2)"),
    means("lcm(int8, int8) int8", "lcm($1::numeric, $2)"),

    rust!("+(numeric, numeric) numeric", |a| a.numeric(0).plus(a.numeric(1))),
    rust!("-(numeric, numeric) numeric", |a| a.numeric(0).minus(a.numeric(1))),
    rust!("*(numeric, numeric) numeric", |a| a.numeric(0).times(a.numeric(1))),
    rust!("/(numeric, numeric) numeric", |a| a.numeric(0).over(a.numeric(1))?),
    rust!("%(numeric, numeric) numeric", |a| a.numeric(0).modulo(a.numeric(1))?),
    rust!("^(numeric, numeric) numeric", |a| a.numeric(0).power(a.numeric(1))?),
    means("+(numeric) numeric", "$1"),
    rust!("-(numeric) numeric", |a| Numeric::ZERO.minus(a.numeric(0))),
    means("mod(numeric, numeric) numeric", "$1 % $2"),
    means("power|pow(numeric, numeric) numeric", "$1 ^ $2"),
    rust!("div(numeric, numeric) numeric", |a| a.numeric(0).divided(a.numeric(1), 0, Rounding::ToZero)?),
    rust!("abs(numeric) numeric", |a| a.numeric(0).abs()),
    rust!("sign(numeric) numeric", |a| Numeric::new(a.numeric(0).compare(&Numeric::ZERO) as i8, 0)),
    rust!("round(numeric, int4?) numeric", |a| a.numeric(0).rounded(a.optional(1).unwrap_or(0), Rounding::Nearest)),
    rust!("trunc(numeric, int4?) numeric", |a| a.numeric(0).rounded(a.optional(1).unwrap_or(0), Rounding::ToZero)),
    rust!("ceil|ceiling(numeric) numeric", |a| a.numeric(0).rounded(0, Rounding::Up)),
    rust!("floor(numeric) numeric", |a| a.numeric(0).rounded(0, Rounding::Down)),
    rust!("gcd(numeric, numeric) numeric", |a| a.numeric(0).aligned(a.numeric(1), |a, b| a.gcd(&b))),
    rust!("lcm(numeric, numeric) numeric", |a| a.numeric(0).aligned(a.numeric(1), |a, b| a.lcm(&b))),
    rust!("scale(numeric) int4", |a| i64::from(a.numeric(0).scale)),
    rust!("trim_scale(numeric) numeric", |a| a.numeric(0).trimmed()),
    rust!("sqrt(numeric) numeric", |a| a.numeric(0).sqrt()?),
    rust!("exp(numeric) numeric", |a| a.numeric(0).exp()?),
    rust!("ln(numeric) numeric", |a| a.numeric(0).ln()?),
    rust!("log(numeric, numeric) numeric", |a| a.numeric(1).log(a.numeric(0))?),
    means("log|log10(numeric) numeric", "log(10, $1)"),
    rust!("width_bucket(numeric, numeric, numeric, int4) int4", |a| {
        floats::exact_width_bucket(a.numeric(0), a.numeric(1), a.numeric(2), a.int(3))?
    }),

    rust!("+(float, float) float", |a| finite(a.float(0) + a.float(1), &both(a))?),
    rust!("-(float, float) float", |a| finite(a.float(0) - a.float(1), &both(a))?),
    rust!("*(float, float) float", |a| product(a.float(0) * a.float(1), &both(a))?),
    rust!("/(float, float) float", |a| floats::quotient(a.float(0), a.float(1))?),
    means("+(float4, float8) float8", "$1::float8 + $2"),
    means("+(float8, float4) float8", "$1 + $2::float8"),
    means("-(float4, float8) float8", "$1::float8 - $2"),
    means("-(float8, float4) float8", "$1 - $2::float8"),
    means("*(float4, float8) float8", "$1::float8 * $2"),
    means("*(float8, float4) float8", "$1 * $2::float8"),
    means("/(float4, float8) float8", "$1::float8 / $2"),
    means("/(float8, float4) float8", "$1 / $2::float8"),
    rust!("^(float8, float8) float8", |a| floats::power(a.float(0), a.float(1))?),
    sql("+(float) float", "$1"),
    rust!("-(float) float", |a| -a.float(0)),
    means("power|pow(float8, float8) float8", "$1 ^ $2"),
    sql("abs(float) float", "abs($1)"),
    rust!("sign(float8) float8", |a| a.float(0).partial_cmp(&0.0).map_or(0.0, |sign| f64::from(sign as i8))),
    rust!("round(float8) float8", |a| a.float(0).round_ties_even()),
    sql("trunc(float8) float8", "trunc($1)"),
    sql("ceil|ceiling(float8) float8", "ceil($1)"),
    sql("floor(float8) float8", "floor($1)"),
    rust!("sqrt(float8) float8", |a| apply(a, f64::sqrt)?),
    sql("cbrt(float8) float8", "cbrt($1)"),
    rust!("exp(float8) float8", |a| product(a.float(0).exp(), &[a.float(0)])?),
    rust!("ln(float8) float8", |a| apply(a, f64::ln)?),
    rust!("log|log10(float8) float8", |a| apply(a, f64::log10)?),
    rust!("sin(float8) float8", |a| apply(a, f64::sin)?),
    rust!("cos(float8) float8", |a| apply(a, f64::cos)?),
    rust!("tan(float8) float8", |a| apply(a, f64::tan)?),
    rust!("cot(float8) float8", |a| 1.0 / apply(a, f64::tan)?),
    rust!("asin(float8) float8", |a| apply(a, f64::asin)?),
    rust!("acos(float8) float8", |a| apply(a, f64::acos)?),
    rust!("atan(float8) float8", |a| a.float(0).atan()),
    rust!("atan2(float8, float8) float8", |a| a.float(0).atan2(a.float(1))),
    rust!("degrees(float8) float8", |a| floats::quotient(a.float(0), PI / 180.0)?),
    rust!("radians(float8) float8", |a| product(a.float(0) * (PI / 180.0), &[a.float(0)])?),
    sql("pi() float8", "pi()"),
    sql("random() float8", "random()"),
    rust!("width_bucket(float8, float8, float8, int4) int4", |a| {
        floats::width_bucket(a.float(0), a.float(1), a.float(2), a.int(3))?
    }),

    rust!("to_char(numeric, text) text", |a| number_formats::write(a.numeric(0), a.text(1))?),
    means("to_char(int4, text) text", "to_char($1::numeric, $2)"),
    means("to_char(int8, text) text", "to_char($1::numeric, $2)"),
    rust!("to_char(float8, text) text", |a| number_formats::write_float(a.float(0), a.text(1))?),
    rust!("to_hex(int4) text", |a| format!("{:x}", a.int(0) as i32)),
    rust!("to_hex(int8) text", |a| format!("{:x}", a.int(0))),
    sql("setof generate_series(int4, int4) int4", "generate_series($1, $2)"),
    sql("setof generate_series(int8, int8) int8", "generate_series($1, $2)"),
    sql("setof generate_series(int4, int4, int4) int4", "generate_series($1, $2, $3 * ($3 // $3))"),
    sql("setof generate_series(int8, int8, int8) int8", "generate_series($1, $2, $3 * ($3 // $3))"),
];

fn both(arguments: &Arguments) -> [f64; 2] {
    [arguments.float(0), arguments.float(1)]
}

fn apply(arguments: &Arguments, function: fn(f64) -> f64) -> Result<f64> {
    defined(function(arguments.float(0)), &[arguments.float(0)])
}

/// As `numeric(precision, scale)` holds it.
fn limited(number: &Numeric, precision: i64, scale: i64) -> Result<Numeric> {
    let rounded = number.rounded(scale, Rounding::Nearest);
    if !rounded.is_zero() && rounded.magnitude() > precision - scale {
        return Err(out_of_range(format!("a numeric({precision}, {scale})")));
    }
    Ok(rounded)
}
