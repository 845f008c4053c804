//! Aggregates and window functions.

use num_integer::Integer;
use num_traits::ToPrimitive;

use super::signature::{Arguments, Line, means, rust, sql};
use crate::sql::error::{Result, State};
use crate::sql::values::intervals::Duration;
use crate::sql::values::numeric::{Numeric, Rounding, power_of_ten};

/// DuckDB sums a `numeric` of any scale as three whole numbers of so many digits, two of them after the point.
const LIMB_DIGITS: u32 = 27;

#[rustfmt::skip]
pub const LINES: &[Line] = &[
    sql("aggregate count() int8", "{count(*)}"),
    sql("aggregate count(any) int8", "{count($1)}"),
    sql("aggregate min(T) T", "{min($1)}"),
    sql("aggregate max(T) T", "{max($1)}"),
    sql("aggregate sum(int2) int8", "{sum($1)}"),
    sql("aggregate sum(int4) int8", "{sum($1)}"),
    means("aggregate sum(int8) numeric", "sum($1::numeric)"),
    sql("aggregate sum(float) float", "{sum($1)}"),
    means("aggregate sum(numeric) numeric", "_total(sum(_limb($1, 0)), sum(_limb($1, 1)), sum(_limb($1, 2)), max(scale($1)))"),
    rust!("_limb(numeric, int4) numeric", |a| limb(a.numeric(0), a.int(1))?),
    rust!("_total(numeric, numeric, numeric, int4) numeric", |a| total(a)),
    means("aggregate sum(interval) interval", "_interval(sum(_part($1, 0)), sum(_part($1, 1)), sum(_part($1, 2)))"),
    rust!("_part(interval, int4) int8", |a| [a.interval(0).months, a.interval(0).days, a.interval(0).micros][a.int(1) as usize]),
    rust!("_interval(numeric, numeric, numeric) interval", |a| {
        let part = |place| a.numeric(place).digits.to_i128().unwrap_or(i128::MAX);
        Duration::new(part(0), part(1), part(2))?
    }),
    means("aggregate avg(whole) numeric", "sum($1)::numeric / count($1)"),
    means("aggregate avg(numeric) numeric", "sum($1) / count($1)"),
    means("aggregate avg(interval) interval", "sum($1) / count($1)"),
    sql("aggregate avg(float) float8", "{avg($1)}"),

    rust!("_variance(int8, numeric, numeric, int4) numeric", |a| {
        Numeric::variance(a.int(0), a.numeric(1), a.numeric(2), a.int(3))?
    }),
    rust!("_deviation(numeric) numeric", |a| a.numeric(0).sqrt_to(a.numeric(0).scale)),
    means("aggregate variance|var_samp(numeric) numeric", "_variance(count($1), sum($1), sum($1 * $1), 1)"),
    means("aggregate var_pop(numeric) numeric", "_variance(count($1), sum($1), sum($1 * $1), 0)"),
    means("aggregate stddev|stddev_samp(numeric) numeric", "_deviation(var_samp($1))"),
    means("aggregate stddev_pop(numeric) numeric", "_deviation(var_pop($1))"),
    means("aggregate variance|var_samp(whole) numeric", "var_samp($1::numeric)"),
    means("aggregate var_pop(whole) numeric", "var_pop($1::numeric)"),
    means("aggregate stddev|stddev_samp(whole) numeric", "stddev_samp($1::numeric)"),
    means("aggregate stddev_pop(whole) numeric", "stddev_pop($1::numeric)"),
    sql("aggregate variance|var_samp(float) float8", "{var_samp($1)}"),
    sql("aggregate var_pop(float) float8", "{var_pop($1)}"),
    sql("aggregate stddev|stddev_samp(float) float8", "{stddev_samp($1)}"),
    sql("aggregate stddev_pop(float) float8", "{stddev_pop($1)}"),
    sql("aggregate covar_pop(float8, float8) float8", "{covar_pop($1, $2)}"),
    sql("aggregate covar_samp(float8, float8) float8", "{covar_samp($1, $2)}"),
    sql("aggregate regr_count(float8, float8) int8", "{regr_count($1, $2)}"),
    sql("aggregate regr_avgx(float8, float8) float8", "{regr_avgx($1, $2)}"),
    sql("aggregate regr_avgy(float8, float8) float8", "{regr_avgy($1, $2)}"),
    sql("aggregate regr_sxx(float8, float8) float8", "{regr_sxx($1, $2)}"),
    sql("aggregate regr_sxy(float8, float8) float8", "{regr_sxy($1, $2)}"),
    sql("aggregate regr_syy(float8, float8) float8", "{regr_syy($1, $2)}"),
    means("aggregate corr(float8, float8) float8", "regr_sxy($1, $2) / nullif(sqrt(regr_sxx($1, $2) * regr_syy($1, $2)), 0)"),
    means("aggregate regr_slope(float8, float8) float8", "regr_sxy($1, $2) / nullif(regr_sxx($1, $2), 0)"),
    means("aggregate regr_intercept(float8, float8) float8", "regr_avgy($1, $2) - regr_avgx($1, $2) * regr_slope($1, $2)"),
    means("aggregate regr_r2(float8, float8) float8", "CASE WHEN regr_sxx($1, $2) > 0 THEN coalesce(corr($1, $2) ^ 2, 1) END"),

    sql("aggregate bool_and|every(bool) bool", "{bool_and($1)}"),
    sql("aggregate bool_or(bool) bool", "{bool_or($1)}"),
    sql("aggregate bit_and(whole) whole", "{bit_and($1)}"),
    sql("aggregate bit_or(whole) whole", "{bit_or($1)}"),
    sql("aggregate string_agg(text, text) text", "{string_agg($1, coalesce($2, ''))}"),
    sql("aggregate array_agg(T) T[]", "{array_agg($1)}"),
    means("aggregate json_agg(scalar) json", "'[' || string_agg(coalesce(to_json($1)::text, 'null'), ', ') || ']'"),
    sql("ordered percentile_cont(float8, float8) float8", "{percentile_cont($1)}"),
    sql("ordered percentile_disc(float8, T) T", "{percentile_disc($1)}"),
    sql("ordered mode(T) T", "{mode()}"),

    sql("window row_number() int8", "{row_number()}"),
    sql("window rank() int8", "{rank()}"),
    sql("window dense_rank() int8", "{dense_rank()}"),
    sql("window percent_rank() float8", "{percent_rank()}"),
    sql("window cume_dist() float8", "{cume_dist()}"),
    sql("window ntile(int4) int4", "{ntile($1)}"),
    sql("window lag(T) T", "{lag($1)}"),
    sql("window lag(T, int4) T", "{lag($1, $2)}"),
    sql("window lag(T, int4, T) T", "{lag($1, $2, $3)}"),
    sql("window lead(T) T", "{lead($1)}"),
    sql("window lead(T, int4) T", "{lead($1, $2)}"),
    sql("window lead(T, int4, T) T", "{lead($1, $2, $3)}"),
    sql("window first_value(T) T", "{first_value($1)}"),
    sql("window last_value(T) T", "{last_value($1)}"),
    sql("window nth_value(T, int4) T", "{nth_value($1, CASE WHEN $2 < 1 THEN error('nth_value counts from 1') ELSE $2 END)}"),
];

/// Limb 0 has the digits before the point.
fn limb(number: &Numeric, place: i64) -> Result<Numeric> {
    if number.scale > 2 * LIMB_DIGITS {
        let most = 2 * LIMB_DIGITS;
        return Err(State::NotSupported.because(format!("a sum takes at most {most} decimal places. Round its values")));
    }
    let digits = number.rounded(place * i64::from(LIMB_DIGITS), Rounding::Down).digits;
    Ok(Numeric::new(if place == 0 { digits } else { digits.mod_floor(&power_of_ten(LIMB_DIGITS)) }, 0))
}

fn total(arguments: &Arguments) -> Numeric {
    let limbs = (0..3).map(|place| Numeric::new(arguments.numeric(place).digits.clone(), place as u32 * LIMB_DIGITS));
    limbs.fold(Numeric::ZERO, |sum, limb| sum.plus(&limb)).rounded(arguments.int(3), Rounding::Nearest)
}
