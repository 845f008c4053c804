//! A steady stream, cut at random instants and with random gaps, against the same stream uncut.

use std::collections::BTreeSet;
use std::ops::Range;

use chrono::{DateTime, Datelike, Months, NaiveDate};
use rand::prelude::*;
use serde_json::json;
use tallycube::model::AnalysisKind;
use tallycube::query::{Limits, Preparation, Route, Snapshot};

use super::*;
use crate::support::fuzz_rounds;
use crate::support::questions::ask;

const DAY: i64 = 86_400;

type Times = Range<NaiveDateTime>;

/// Sales in order of their time, each with its buyer.
struct Stream(Vec<(NaiveDateTime, u32)>);

impl Stream {
    /// Reaches well past everything that is loaded or asked for.
    fn new(random: &mut StdRng) -> Stream {
        let (minutes, phase) = (*[10, 20, 60].choose(random).unwrap(), TimeDelta::seconds(random.random_range(1..600)));
        let times = every(minutes, "2020-10-01 00:00", "2021-09-01 00:00");
        Stream(times.map(|time| (time + phase, random.random_range(0..300))).collect())
    }

    fn within(&self, times: &Times) -> &[(NaiveDateTime, u32)] {
        let from = |time| self.0.partition_point(|sale| sale.0 < time);
        &self.0[from(times.start)..from(times.end).max(from(times.start))]
    }

    fn buyers(&self, times: &Times) -> BTreeSet<u32> {
        self.within(times).iter().map(|sale| sale.1).collect()
    }

    fn figures(&self, times: &Times) -> Value {
        json!([self.within(times).len(), self.buyers(times).len()])
    }
}

/// Ingests some pieces of the stream, one file each, and gives the time of the newest row.
fn load_pieces(sandbox: &Sandbox, stream: &Stream, random: &mut StdRng) -> NaiveDateTime {
    let mut start = at("2021-01-01 00:00") + TimeDelta::seconds(random.random_range(0..3 * DAY));
    let mut newest = start;
    for piece in 0..random.random_range(1..=4) {
        let end = start + TimeDelta::seconds(random.random_range(7 * DAY..40 * DAY));
        let sales = stream.within(&(start..end));
        let rows: String = sales.iter().map(|(time, buyer)| format!("{time},b{buyer}\n")).collect();
        sandbox.write(&format!("in/piece{piece}.csv"), format!("sold,buyer\n{rows}"));
        newest = sales.last().unwrap().0;
        let longest_gap = *[0, 3_600, DAY, 5 * DAY].choose(random).unwrap();
        start = end + TimeDelta::seconds(random.random_range(0..=longest_gap));
    }
    ingest(sandbox, &[]);
    newest
}

fn time_of(value: &Value) -> NaiveDateTime {
    DateTime::parse_from_rfc3339(value.as_str().unwrap()).unwrap().naive_local()
}

fn later(time: NaiveDateTime, grain: &str, steps: i64) -> NaiveDateTime {
    match grain {
        "hour" => time + TimeDelta::hours(steps),
        "day" => time + TimeDelta::days(steps),
        "week" => time + TimeDelta::weeks(steps),
        _ => time + Months::new(steps as u32),
    }
}

fn overlap(a: Times, b: &Times) -> Times {
    a.start.max(b.start)..a.end.min(b.end)
}

/// How many figures of each kind were given, and how many withheld.
#[derive(Debug, Default)]
struct Seen {
    compared: usize,
    compared_unfinished: usize,
    not_compared: usize,
    whole: usize,
    rates: usize,
}

struct Trial<'a> {
    stream: &'a Stream,
    snapshot: Snapshot,
    newest: NaiveDateTime,
}

impl Trial<'_> {
    fn check_query(&self, random: &mut StdRng, seen: &mut Seen) {
        let day = self.newest.date() - TimeDelta::days(*[0, 0, random.random_range(-3..90)].choose(random).unwrap());
        let midnight = |day: NaiveDate| day.and_hms_opt(0, 0, 0).unwrap();
        let is_month = random.random_bool(0.25);
        let (mut request, range) = if is_month {
            let first = midnight(day.with_day(1).unwrap());
            (json!({"period": first.format("%Y-%m").to_string()}), first..later(first, "month", 1))
        } else {
            let end = midnight(day) + TimeDelta::hours(*[24, 24, random.random_range(1..24)].choose(random).unwrap());
            let start = end - TimeDelta::hours(*[24, 72, 168, random.random_range(2..200)].choose(random).unwrap());
            let hour = |time: NaiveDateTime| time.format("%FT%H").to_string();
            (json!({"from": hour(start), "to": hour(end - TimeDelta::hours(1))}), start..end)
        };
        let grain = *["hour", "day", "week", "month", "all"].choose(random).unwrap();
        let compare = *["previous", "week"].choose(random).unwrap();
        (request["cube"], request["grain"], request["compare"]) = (json!("shop"), json!(grain), json!(compare));
        let answer = ask(&self.snapshot, Route::Query, &request, Limits::NONE);

        let shift = match compare {
            "week" => TimeDelta::weeks(1),
            _ if is_month => range.start - (range.start - Months::new(1)),
            _ => TimeDelta::days(((range.end - range.start).num_hours() + 23) / 24),
        };
        let partial = answer["meta"]["partial"].as_array().unwrap();
        let mut check = |row: &Value, times: Times, is_whole: bool| {
            let figures = json!([row["sales"], row["buyers"]]);
            if is_whole {
                assert_eq!(figures, self.stream.figures(&times), "{request}: {row}");
                seen.whole += 1;
            }
            if row["sales_previous"].is_null() {
                return seen.not_compared += 1;
            }
            let elapsed = times.start..times.end.min(self.newest + TimeDelta::seconds(1));
            let mut earlier = elapsed.start - shift..elapsed.end - shift;
            if is_month && compare == "previous" {
                earlier.end = if elapsed == range { range.start } else { earlier.end.min(range.start) };
            }
            assert_eq!(figures, self.stream.figures(&elapsed), "{request}: {row}");
            let previous = json!([row["sales_previous"], row["buyers_previous"]]);
            assert_eq!(previous, self.stream.figures(&earlier), "{request}: {row}");
            seen.compared += 1;
            seen.compared_unfinished += usize::from(elapsed != times);
        };
        check(&answer["totals"], range.clone(), grain == "all" && partial.is_empty());
        for row in answer["data"].as_array().unwrap().iter().filter(|_| grain != "all") {
            let start = time_of(&row["time"]);
            check(row, overlap(start..later(start, grain, 1), &range), !partial.contains(&row["period"]));
        }
    }

    fn check_retention(&self, grain: &str, seen: &mut Seen) {
        let request =
            json!({"cube": "shop", "from": "2020-12", "to": "2021", "grain": grain, "cohort": "active", "offsets": 3});
        let answer = ask(&self.snapshot, Route::Analysis(AnalysisKind::Retention), &request, Limits::NONE);
        for row in answer["data"].as_array().unwrap().iter().filter(|row| !row["rate"].is_null()) {
            let (start, offset) = (time_of(&row["time"]), row["offset"].as_i64().unwrap());
            let active = |offset| self.stream.buyers(&(later(start, grain, offset)..later(start, grain, offset + 1)));
            let (cohort, retained) = (active(0).len(), active(0).intersection(&active(offset)).count());
            assert_eq!([&row["entities"], &row["retained"]], [cohort, retained], "{row}");
            assert!((row["rate"].as_f64().unwrap() - retained as f64 / cohort as f64).abs() < 1e-12, "{row}");
            seen.rates += 1;
        }
    }
}

#[test]
fn every_figure_is_the_uncut_streams_or_is_withheld() {
    let (random, mut seen) = (&mut StdRng::seed_from_u64(16), Seen::default());
    for _ in 0..12 * fuzz_rounds() {
        let (sandbox, stream) = (shop(), Stream::new(random));
        let newest = load_pieces(&sandbox, &stream, random);
        let snapshot = Snapshot::open(&sandbox.db(), Preparation::ForServing).unwrap();
        let trial = Trial { stream: &stream, snapshot, newest };
        (0..80).for_each(|_| trial.check_query(random, &mut seen));
        ["day", "week", "month"].into_iter().for_each(|grain| trial.check_retention(grain, &mut seen));
    }
    let Seen { compared, compared_unfinished, not_compared, whole, rates } = seen;
    assert!([compared, compared_unfinished, not_compared, whole, rates].iter().all(|&it| it > 200), "{seen:?}");
}
