//! Time zones, and PostgreSQL's ways to name them.

use std::collections::HashMap;
use std::sync::LazyLock;

use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};
use serde::{Deserialize, Serialize};

use super::datum::bad;
use super::intervals::{DAY, Duration, SECOND};
use crate::sql::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Zone {
    Named(Tz),
    /// In seconds east of Greenwich.
    Fixed(i64),
}

/// With their minutes east. In a time's text and in AT TIME ZONE, these go before zones of the same name.
const ABBREVIATIONS: [(&str, i64); 26] = [
    ("z", 0),
    ("utc", 0),
    ("gmt", 0),
    ("wet", 0),
    ("bst", 60),
    ("cet", 60),
    ("met", 60),
    ("cest", 120),
    ("eet", 120),
    ("eest", 180),
    ("hkt", 480),
    ("jst", 540),
    ("kst", 540),
    ("aest", 600),
    ("aedt", 660),
    ("nzst", 720),
    ("nzdt", 780),
    ("edt", -240),
    ("est", -300),
    ("cdt", -300),
    ("cst", -360),
    ("mdt", -360),
    ("mst", -420),
    ("pdt", -420),
    ("pst", -480),
    ("hst", -600),
];

static BY_NAME: LazyLock<HashMap<String, Tz>> =
    LazyLock::new(|| TZ_VARIANTS.iter().map(|zone| (zone.name().to_lowercase(), *zone)).collect());

impl Zone {
    /// As `SET TIME ZONE` reads it: a bare number is hours east.
    pub fn of_setting(name: &str) -> Result<Zone> {
        match name.parse::<f64>() {
            Ok(hours) if hours.abs() < 24.0 => Ok(Zone::Fixed((hours * 3600.0) as i64)),
            _ => Zone::of_name(name),
        }
    }

    /// As SHOW gives it.
    pub fn setting(self) -> String {
        match self {
            Zone::Named(zone) => zone.name().to_owned(),
            Zone::Fixed(east) => format!("<{}>{}", print_offset(east), print_offset(-east)),
        }
    }

    /// As AT TIME ZONE reads it.
    pub fn parse(name: &str) -> Result<Zone> {
        let short = ABBREVIATIONS.iter().find(|(short, _)| short.eq_ignore_ascii_case(name));
        short.map_or_else(|| Zone::of_name(name), |(_, minutes)| Ok(Zone::Fixed(minutes * 60)))
    }

    pub fn of_interval(east: Duration) -> Result<Zone> {
        if east.months != 0 || east.days != 0 {
            return Err(bad("a time zone cannot have days or months. Give hours and minutes"));
        }
        Ok(Zone::Fixed(east.micros / SECOND))
    }

    fn of_name(name: &str) -> Result<Zone> {
        if let Some(zone) = BY_NAME.get(&name.to_lowercase()) {
            return Ok(Zone::Named(*zone));
        }
        // POSIX counts westwards, so `UTC+8` is west of Greenwich.
        let posix = name.rsplit('>').next().unwrap_or(name).trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let unknown = || bad(format!("the time zone `{name}` is unknown here. Use a name such as Asia/Shanghai"));
        offset(posix).map(|west| Zone::Fixed(-west)).ok_or_else(unknown)
    }

    /// Seconds east at an instant.
    pub fn offset_at(self, instant: i64) -> i64 {
        match (self, DateTime::from_timestamp_micros(instant)) {
            (Zone::Fixed(east), _) => east,
            (Zone::Named(zone), Some(at)) => {
                zone.offset_from_utc_datetime(&at.naive_utc()).fix().local_minus_utc().into()
            }
            (Zone::Named(_), None) => 0,
        }
    }

    pub fn wall_clock(self, instant: i64) -> i64 {
        if is_infinite(instant) { instant } else { instant.saturating_add(self.offset_at(instant) * SECOND) }
    }

    /// A time that the clocks skip has the offset from before the change, and one that they repeat has that from after.
    pub fn instant(self, wall_clock: i64) -> i64 {
        if is_infinite(wall_clock) {
            return wall_clock;
        }
        let with_offset_at = |near: i64| wall_clock.saturating_sub(self.offset_at(near) * SECOND);
        let after = with_offset_at(wall_clock.saturating_add(DAY));
        if self.wall_clock(after) == wall_clock { after } else { with_offset_at(wall_clock.saturating_sub(DAY)) }
    }

    /// The wall-clock time that parts those before `instant` from the others. Near a change of the clocks there is none.
    pub fn boundary(self, instant: i64) -> Option<i64> {
        let offsets = [-DAY, DAY].map(|step| self.offset_at(instant.saturating_add(step)));
        let wall_clock = self.wall_clock(instant);
        let moved = offsets.map(|offset| instant.saturating_add(offset * SECOND));
        let is_skipped = |time: &i64| self.wall_clock(self.instant(*time)) != *time;
        (self.instant(wall_clock) == instant && !moved.iter().any(is_skipped)).then_some(wall_clock)
    }
}

/// Both systems keep the extreme numbers for `infinity` and `-infinity`.
pub fn is_infinite(micros: i64) -> bool {
    micros.unsigned_abs() >= i64::MAX as u64
}

/// The seconds of `8`, `+08:00` or `-05:30:15`.
pub fn offset(text: &str) -> Option<i64> {
    let mut parts = text.strip_prefix(['+', '-']).unwrap_or(text).split(':');
    let mut seconds = 0;
    for ((unit, limit), part) in [(3600, 24), (60, 60), (1, 60)].into_iter().zip(parts.by_ref()) {
        seconds += unit * i64::from(part.parse::<u8>().ok().filter(|it| *it < limit)?);
    }
    parts.next().is_none().then_some(if text.starts_with('-') { -seconds } else { seconds })
}

/// Such as `+08` and `-03:30`.
pub fn print_offset(east: i64) -> String {
    let (sign, seconds) = (if east < 0 { '-' } else { '+' }, east.abs());
    let whole = format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    whole.trim_end_matches(":00").to_owned()
}
