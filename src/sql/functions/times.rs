use super::signature::{Arguments, Line, means, rust};
use crate::sql::error::Result;
use crate::sql::values::intervals::{DAY, Duration, HOUR, MINUTE};
use crate::sql::values::zone::{Zone, is_infinite};
use crate::sql::values::{fields, out_of_range, time_formats, times};

#[rustfmt::skip]
pub const LINES: &[Line] = &[
    rust!("+(date, int4) date", |a| times::plus_days(a.int(0), a.int(1))?),
    rust!("-(date, int4) date", |a| times::plus_days(a.int(0), -a.int(1))?),
    means("+(int4, date) date", "$2 + $1"),
    rust!("-(date, date) int4", |a| times::between(a.int(0), a.int(1))?.days),
    means("+(date, interval) timestamp", "$1::timestamp + $2"),
    means("-(date, interval) timestamp", "$1::timestamp - $2"),
    means("+(interval, date) timestamp", "$2 + $1"),
    means("+(date, time) timestamp", "$1 + $2::interval"),
    means("+(time, date) timestamp", "$2 + $1"),
    rust!("+(moment, interval) moment", |a| times::plus(a.int(0), a.interval(1), a.clock(0))?),
    rust!("-(moment, interval) moment", |a| times::plus(a.int(0), a.interval(1).negated(), a.clock(0))?),
    means("+(interval, moment) moment", "$2 + $1"),
    rust!("-(moment, moment) interval", |a| times::between(a.int(0), a.int(1))?),
    rust!("+(time, interval) time", |a| (a.int(0) + a.interval(1).micros).rem_euclid(DAY)),
    rust!("-(time, interval) time", |a| (a.int(0) - a.interval(1).micros).rem_euclid(DAY)),
    means("+(interval, time) time", "$2 + $1"),
    rust!("-(time, time) interval", |a| Duration { months: 0, days: 0, micros: a.int(0) - a.int(1) }),
    rust!("+(interval, interval) interval", |a| a.interval(0).plus(a.interval(1))?),
    rust!("-(interval, interval) interval", |a| a.interval(0).plus(a.interval(1).negated())?),
    rust!("-(interval) interval", |a| Duration::default().plus(a.interval(0).negated())?),
    rust!("*(interval, float8) interval", |a| a.interval(0).scaled(|part| part * a.float(1))?),
    means("*(float8, interval) interval", "$2 * $1"),
    rust!("/(interval, float8) interval", |a| a.interval(0).over(a.float(1))?),

    rust!("extract(text, moment) numeric", |a| fields::extract(a.text(0), &a.values[1], &a.types[1], a.zone)?),
    rust!("extract(text, date) numeric", |a| fields::extract(a.text(0), &a.values[1], &a.types[1], a.zone)?),
    rust!("extract(text, time) numeric", |a| fields::extract(a.text(0), &a.values[1], &a.types[1], a.zone)?),
    rust!("extract(text, interval) numeric", |a| fields::extract(a.text(0), &a.values[1], &a.types[1], a.zone)?),
    rust!("date_part(text, moment) float8", |a| fields::date_part(a.text(0), &a.values[1], &a.types[1], a.zone)?),
    rust!("date_part(text, time) float8", |a| fields::date_part(a.text(0), &a.values[1], &a.types[1], a.zone)?),
    rust!("date_part(text, interval) float8", |a| fields::date_part(a.text(0), &a.values[1], &a.types[1], a.zone)?),
    means("date_part(text, date) float8", "date_part($1, $2::timestamp)"),
    rust!("date_trunc(text, moment) moment", |a| fields::truncate(a.text(0), a.int(1), a.clock(1))?),
    rust!("date_trunc(text, timestamptz, text) timestamptz", |a| {
        fields::truncate(a.text(0), a.int(1), Zone::parse(a.text(2))?)?
    }),
    rust!("date_trunc(text, interval) interval", |a| fields::truncate_interval(a.text(0), a.interval(1))?),
    rust!("date_bin(interval, moment, moment) moment", |a| times::bin(a.interval(0), a.int(1), a.int(2))?),
    rust!("age(moment, moment) interval", |a| times::age(a.int(0), a.int(1), a.clock(0))?),
    means("age(moment) interval", "age(current_date, $1)"),
    rust!("justify_hours(interval) interval", |a| Duration::default().plus(a.interval(0).justified_hours())?),
    rust!("justify_days(interval) interval", |a| Duration::default().plus(a.interval(0).justified_days())?),
    rust!("justify_interval(interval) interval", |a| a.interval(0).justified()?),
    rust!("isfinite(moment) bool", |a| !is_infinite(a.int(0))),
    rust!("isfinite(date) bool", |a| !is_infinite(a.int(0))),
    means("date(moment) date", "$1::date"),

    rust!("timezone(text, timestamp) timestamptz", |a| Zone::parse(a.text(0))?.instant(a.int(1))),
    rust!("timezone(text, timestamptz) timestamp", |a| Zone::parse(a.text(0))?.wall_clock(a.int(1))),
    rust!("timezone(interval, timestamp) timestamptz", |a| Zone::of_interval(a.interval(0))?.instant(a.int(1))),
    rust!("timezone(interval, timestamptz) timestamp", |a| Zone::of_interval(a.interval(0))?.wall_clock(a.int(1))),

    rust!("make_date(int4, int4, int4) date", |a| times::make_date(a.int(0), a.int(1), a.int(2))?),
    rust!("make_time(int4, int4, float8) time", |a| times::make_time(a.int(0), a.int(1), a.float(2))?),
    means("make_timestamp(int4, int4, int4, int4, int4, float8) timestamp", "make_date($1, $2, $3) + make_time($4, $5, $6)"),
    means("make_timestamptz(int4, int4, int4, int4, int4, float8) localtz", "make_timestamp($1, $2, $3, $4, $5, $6)"),
    rust!("make_interval(int4, int4, int4, int4, int4, int4, float8) interval", |a| make_interval(a)?),
    rust!("to_timestamp(float8) timestamptz", |a| times::of_epoch(a.float(0))?),
    rust!("to_timestamp(text, text) localtz", |a| a.zone.instant(time_formats::read(a.text(0), a.text(1))?)),
    rust!("to_date(text, text) date", |a| time_formats::read(a.text(0), a.text(1))?.div_euclid(DAY) * DAY),
    rust!("to_char(moment, text) text", |a| {
        time_formats::write_time(a.clock(0).wall_clock(a.int(0)), a.clock(0).offset_at(a.int(0)), a.text(1))?
    }),
    rust!("to_char(interval, text) text", |a| time_formats::write_interval(a.interval(0), a.text(1))?),
    rust!("setof generate_series(moment, moment, interval) moment", |a| {
        times::series(a.int(0), a.int(1), a.interval(2), a.clock(0))?
    }),
];

fn make_interval(arguments: &Arguments) -> Result<Duration> {
    let (part, micros) = (|place| i128::from(arguments.int(place)), (arguments.float(6) * 1e6).round_ties_even());
    if !micros.is_finite() {
        return Err(out_of_range("an interval"));
    }
    let micros = (micros as i128).saturating_add(part(4) * i128::from(HOUR) + part(5) * i128::from(MINUTE));
    Duration::new(part(0) * 12 + part(1), part(2) * 7 + part(3), micros)
}
