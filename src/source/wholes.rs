//! Totals that only their numbers give away: the rows of one label, such as `全部`, hold as much as all the others.

use foldhash::HashMap;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::totals::{TOLERANCE, is_named_as_total};
use super::{ColumnReading, Layout, Record, Value};
use crate::model::{ColumnType, Source, TotalRows};

/// Of a field with more labels than this, only those that name the whole are followed.
const MOST_LABELS: usize = 1000;
const WORDS: [&str; 4] = ["all", "overall", "gesamt", "insgesamt"];
const CHINESE_WORDS: [&str; 14] = [
    "全部",
    "所有",
    "全体",
    "全国",
    "全省",
    "全市",
    "全公司",
    "全渠道",
    "全平台",
    "全站",
    "整体",
    "总体",
    "总数",
    "总额",
];
/// Subtotals on several levels hold the rest that many times.
pub(super) const MOST_LEVELS: i128 = 3;
/// Sums of few steps meet by chance, as 10 + 20 and 30 do. Rows in no particular place or time need many.
const SOME_STEPS: u128 = 10;
const MANY_STEPS: u128 = 1000;

pub(super) struct Wholes {
    numbers: Vec<NumberColumn>,
    times: Vec<usize>,
    /// In a source with a key, the only columns with labels.
    key: Option<Vec<usize>>,
    all: Part,
    /// For each field, the rows of each label.
    fields: Vec<HashMap<String, Part>>,
}

struct NumberColumn {
    column: usize,
    reading: ColumnReading,
    /// The greatest common divisor of its values.
    step: u64,
    /// The current row's value.
    units: i128,
}

/// Some rows.
#[derive(Default)]
struct Part {
    first_line: u64,
    last_line: u64,
    /// For each column of numbers.
    sums: Vec<Sum>,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    units: i128,
    /// Those that are not zero.
    rows: u64,
    /// Each value times the hash of its row's time. Two parts agree in this if they have equal sums at each time.
    by_time: u64,
}

/// A label whose rows add up the others.
pub(super) struct Whole {
    field: usize,
    label: String,
    /// If not, the rows may as well be data, as one side of a ledger is.
    pub is_certain: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Data,
    Doubtful,
    Total,
}

impl Wholes {
    /// `None` if no row of the source can be such a total.
    pub fn new(source: &Source, readings: &[ColumnReading]) -> Option<Wholes> {
        let positions =
            |names: &[String]| names.iter().filter_map(|name| source.columns.get_index_of(name)).collect_vec();
        let mut key = positions(&source.key);
        let mut numbers = Vec::new();
        for (column, (declared, &reading)) in source.columns.values().zip(readings).enumerate() {
            if declared.kind.is_number() && !key.contains(&column) {
                numbers.push(NumberColumn { column, reading, step: 0, units: 0 });
            }
        }
        let keeps_totals = numbers.first()?.reading.conventions.total_rows == Some(TotalRows::Keep);
        key.retain(|column| source.columns[*column].kind == ColumnType::Text);
        let key = (!source.key.is_empty()).then_some(key);
        if keeps_totals || source.is_log() || key.as_ref().is_some_and(Vec::is_empty) {
            return None;
        }
        Some(Wholes { numbers, times: positions(&source.time), key, all: Part::default(), fields: Vec::new() })
    }

    pub fn add(&mut self, layout: &Layout, line: u64, record: &Record) {
        let Some(time) = self.time_hash(layout, record).filter(|_| layout.width.contains(&record.len())) else {
            return;
        };
        for number in &mut self.numbers {
            let value = layout.value(number.column, record);
            number.units = value.and_then(|it| it.decimal(number.reading.conventions).ok()).unwrap_or(0);
            number.step = greatest_common_divisor(number.units.unsigned_abs() as u64, number.step);
        }
        if self.numbers.iter().all(|number| number.units == 0) {
            return;
        }
        self.all.add(line, time, &self.numbers);
        self.fields.resize_with(self.fields.len().max(record.len()), HashMap::default);
        for (field, (labels, text)) in self.fields.iter_mut().zip(&record.texts).enumerate() {
            let is_here = |column: usize| layout.fields[column] == Some(field);
            let has_labels = match &self.key {
                Some(key) => key.iter().copied().any(is_here),
                None => !self.numbers.iter().map(|it| it.column).chain(self.times.iter().copied()).any(is_here),
            };
            let label = text.trim_ascii();
            if !has_labels || labels.len() > MOST_LABELS && !label.is_empty() && !names_the_whole(label) {
                continue;
            }
            let has_room = labels.len() < 2 * MOST_LABELS;
            match labels.get_mut(label) {
                Some(part) => part.add(line, time, &self.numbers),
                None if has_room => labels.entry(label.to_owned()).or_default().add(line, time, &self.numbers),
                None => {}
            }
        }
    }

    pub fn found(&self) -> Vec<Whole> {
        let mut found = Vec::new();
        for (field, labels) in self.fields.iter().enumerate() {
            for (label, part) in labels {
                let is_named = names_the_whole(label);
                let is_followed = labels.len() <= MOST_LABELS || is_named || label.is_empty();
                let verdict = if is_followed { self.judge(part, is_named) } else { Verdict::Data };
                if verdict != Verdict::Data {
                    found.push(Whole { field, label: label.clone(), is_certain: verdict == Verdict::Total });
                }
            }
        }
        found
    }

    /// A row without a time is rejected anyway, so it is none of a whole's.
    pub fn is_row_of(&self, whole: &Whole, layout: &Layout, record: &Record) -> bool {
        record.texts.get(whole.field).is_some_and(|text| text.trim_ascii() == whole.label)
            && self.time_hash(layout, record).is_some()
    }

    /// A total's averages and rates don't add up, so not all of its numbers need to.
    fn judge(&self, part: &Part, is_named: bool) -> Verdict {
        let numbers = (0..self.numbers.len()).filter(|number| part.sums[*number].rows > 0);
        let verdicts = numbers.map(|number| self.judge_number(part, number, is_named)).collect_vec();
        if verdicts.iter().all(|verdict| *verdict == Verdict::Data) {
            return Verdict::Data;
        }
        let totals = verdicts.iter().filter(|verdict| **verdict == Verdict::Total).count();
        if 2 * totals >= verdicts.len() { Verdict::Total } else { Verdict::Doubtful }
    }

    fn judge_number(&self, part: &Part, number: usize, is_named: bool) -> Verdict {
        let (own, all) = (part.sums[number], self.all.sums[number]);
        let (rest, rest_rows) = (all.units - own.units, all.rows - own.rows);
        if rest_rows < own.rows.max(2) || own.units.abs() <= TOLERANCE {
            return Verdict::Data;
        }
        let steps = own.units.unsigned_abs() / u128::from(self.numbers[number].step);
        let is_at_an_end = own.rows == 1 && [self.all.first_line, self.all.last_line].contains(&part.first_line);
        let rest_by_time = all.by_time.wrapping_sub(own.by_time);
        // Whether its own sum is to the rest as `share` is to `of`.
        let holds = |share: i128, of: i128| (of * own.units - share * rest).abs() <= TOLERANCE;
        let holds_in_place = |share: i128, of: i128| {
            let at_each_time = own.by_time.wrapping_mul(of as u64) == rest_by_time.wrapping_mul(share as u64);
            holds(share, of) && (at_each_time || is_at_an_end && share == 1)
        };
        if is_named {
            let levels = if steps >= SOME_STEPS { MOST_LEVELS } else { 1 };
            if (1..=levels).any(|times| holds_in_place(times, 1)) {
                return Verdict::Total;
            }
            // A report may round each figure.
            let is_near = 100 * (own.units - rest).abs() <= rest.abs();
            // Beside subtotals, a total is a part of the rest.
            let is_above_subtotals = steps >= SOME_STEPS && (2..=MOST_LEVELS).any(|times| holds_in_place(1, times));
            return if is_near || is_above_subtotals { Verdict::Doubtful } else { Verdict::Data };
        }
        let is_no_chance = steps >= SOME_STEPS && holds_in_place(1, 1) || steps >= MANY_STEPS && holds(1, 1);
        if is_no_chance && rest_rows >= (2 * own.rows).max(3) { Verdict::Doubtful } else { Verdict::Data }
    }

    /// `None` for a row that lacks the time which others have.
    fn time_hash(&self, layout: &Layout, record: &Record) -> Option<u64> {
        if self.times.iter().all(|column| layout.fields[*column].is_none()) {
            return Some(1);
        }
        Some(match self.times.iter().find_map(|column| layout.value(*column, record))? {
            Value::Text(text) if !text.bytes().any(|byte| byte.is_ascii_digit()) => return None,
            Value::Text(text) | Value::Digits(text) => xxh3_64(text.as_bytes()),
            Value::Number(number) | Value::Rounded(number) => xxh3_64(&number.units.to_le_bytes()),
            Value::WallTime(time) | Value::Instant(time) => xxh3_64(&time.and_utc().timestamp().to_le_bytes()),
        })
    }
}

impl Part {
    fn add(&mut self, line: u64, time: u64, numbers: &[NumberColumn]) {
        if self.sums.is_empty() {
            (self.first_line, self.sums) = (line, vec![Sum::default(); numbers.len()]);
        }
        self.last_line = line;
        for (sum, number) in self.sums.iter_mut().zip(numbers) {
            sum.units += number.units;
            sum.rows += u64::from(number.units != 0);
            sum.by_time = sum.by_time.wrapping_add(time.wrapping_mul(number.units as u64));
        }
    }
}

/// `All Regions`, `(All)`, `全部` or `Total (USD)`.
fn names_the_whole(label: &str) -> bool {
    let start = label.trim_start_matches(['(', '[', '（']);
    let is_first_word = |word: &&str| {
        start.split_at_checked(word.len()).is_some_and(|(first, rest)| {
            first.eq_ignore_ascii_case(word) && !rest.starts_with(|c: char| c.is_ascii_alphanumeric())
        })
    };
    WORDS.iter().any(is_first_word)
        || !start.is_ascii() && CHINESE_WORDS.iter().any(|word| start.starts_with(word))
        || is_named_as_total(label)
}

fn greatest_common_divisor(mut first: u64, mut second: u64) -> u64 {
    while second != 0 {
        (first, second) = (second, first % second);
    }
    first
}
