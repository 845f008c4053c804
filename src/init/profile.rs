//! What the values of each column look like.

use anyhow::{Result, bail, ensure};
use chrono::{Datelike, NaiveDateTime, TimeDelta, Utc};
use chrono_tz::Tz;
use foldhash::HashSet;
use indexmap::IndexMap;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::shape::Shape;
use crate::model::Column;
use crate::source::heading::{DOCUMENTS, Heading, Kind, MONEY, PRICES};
use crate::source::mysql::ColumnSchema;
use crate::source::{ColumnReading, Conventions, DAY_NUMBER, Flaw, Layout, Record, Units, Value};

/// Distinct values are counted up to this many.
pub const MANY: usize = 20_000;
/// A type is given up once it has failed this often, and more often than it has fitted.
const ENOUGH_FAILURES: u64 = 50;
const ENOUGH_LINES: u64 = 5;
/// There are fewer currencies than this.
const MOST_LABELS: usize = 200;
const SHOWN_CHARACTERS: usize = 40;

pub struct Table {
    pub rows: u64,
    pub columns: Vec<Profile>,
    pub has_header: bool,
    pub is_workbook: bool,
    documents: Vec<Documents>,
    /// A later time is no event's.
    latest: NaiveDateTime,
}

/// The neighbouring rows that share a value of a column such as `Order No`.
struct Documents {
    id: usize,
    /// The rows that go on with the document of the row before.
    later_lines: u64,
    /// For each column, whether it has differed between two lines of one document.
    varies: Vec<bool>,
}

#[derive(Default)]
pub struct Profile {
    /// What the source calls it.
    pub name: String,
    pub heading: Heading,
    pub declared: Column,
    pub mysql: Option<ColumnSchema>,
    pub reading: ColumnReading,
    pub present: u64,
    values: HashSet<u64>,
    /// The rows of each value in upper case, until there are too many.
    labels: IndexMap<String, u64>,
    units: Units,
    /// Why its numbers can't be added up.
    pub clash: Option<String>,
    /// The hash of the last row's value.
    last: Option<u64>,
    differs_from_last: bool,
    pub has_repeats: bool,
    pub shape: Shape,
    pub has_clock: bool,
    /// The values that a text column would refuse, as it does `1.10011E+15` among ids.
    pub damaged: u64,
    /// The first of them, and what is wrong with it.
    pub damage: Option<String>,
    day_numbers: u64,
    pub numbers: Fit,
    pub times: Fit,
    /// The times that an ingest takes for an event's.
    pub past_times: u64,
    pub first_and_last: Option<(NaiveDateTime, NaiveDateTime)>,
}

/// How the values took to a type.
#[derive(Default)]
pub struct Fit {
    fitted: u64,
    failed: u64,
    /// The first value that only an option can settle, and how.
    doubt: Option<String>,
    /// The first value that does not have the type, and why.
    pub failure: Option<String>,
}

impl Table {
    pub fn new(columns: Vec<Profile>, has_header: bool) -> Result<Table> {
        if let Some(name) = columns.iter().map(|column| column.name.to_lowercase()).duplicates().next() {
            bail!("it has two columns named {name}. Rename or remove one");
        }
        let is_document = |it: &Profile| matches!(it.heading.kind, Kind::Id | Kind::Thing) && it.heading.has(DOCUMENTS);
        let documents = columns.iter().positions(is_document);
        let documents = documents.map(|id| Documents { id, later_lines: 0, varies: vec![false; columns.len()] });
        let latest = Utc::now().naive_utc() + TimeDelta::days(1);
        Ok(Table { rows: 0, documents: documents.collect(), columns, has_header, is_workbook: false, latest })
    }

    /// `layout` has a field for each column but the binary ones.
    pub fn add(&mut self, layout: &Layout, record: &Record) {
        if !layout.is_row(record) {
            return;
        }
        self.rows += 1;
        for (column, field) in self.columns.iter_mut().filter(|column| !column.is_binary()).zip(&layout.fields) {
            let value = field.and_then(|field| record.get(field));
            let hash = value.and_then(|value| column.add(value, self.latest));
            column.differs_from_last = hash != column.last;
            column.last = hash;
        }
        for documents in &mut self.documents {
            let id = &self.columns[documents.id];
            if id.last.is_some() && !id.differs_from_last {
                documents.later_lines += 1;
                for (varies, column) in documents.varies.iter_mut().zip(&self.columns) {
                    *varies |= column.differs_from_last;
                }
            }
        }
    }

    /// Those that were given, and else the order and the mark on which the columns of times and numbers agree. A later
    /// export may not settle them by itself.
    pub fn conventions(&self, given: Conventions) -> Conventions {
        let times = self.columns.iter().filter(|it| it.times.mostly_holds());
        let numbers = self.columns.iter().filter(|it| it.numbers.mostly_holds());
        let order = times.filter_map(|it| it.reading.conventions.date_order).all_equal_value();
        let mark = numbers.filter_map(|it| it.reading.conventions.decimal_mark).all_equal_value();
        Conventions {
            date_order: given.date_order.or(order.ok()),
            decimal_mark: given.decimal_mark.or(mark.ok()),
            ..given
        }
    }

    /// Whether the column is a figure of a whole order, which an export has copied to each of its lines.
    pub fn repeats_on_lines(&self, column: usize) -> bool {
        let has_lines = |it: &&Documents| it.later_lines >= ENOUGH_LINES && it.varies.contains(&true);
        let is_constant = |it: &Documents| !it.varies[column];
        // Where there are few prices, the lines of an order may share one by chance.
        self.columns[column].distinct() > 3 && self.documents.iter().filter(has_lines).any(is_constant)
    }
}

impl Profile {
    /// `path` is its name, or the keys that lead to it in nested JSON.
    pub fn new(path: &[String]) -> Profile {
        let written = path.join("_");
        // Names that start with _ are the warehouse's own.
        let name = if written.starts_with('_') { format!("source{written}") } else { written.clone() };
        let declared = Column {
            aliases: Vec::from_iter((name != written).then_some(written)),
            path: (path.len() > 1).then(|| path.join(".")),
            ..Column::default()
        };
        Profile { heading: Heading::new(&name), name, declared, ..Profile::default() }
    }

    /// Returns the value's hash, unless it is null.
    fn add(&mut self, value: Value, latest: NaiveDateTime) -> Option<u64> {
        let text = match self.reading.text(value) {
            Ok(text) => text?,
            Err(flaw) => {
                self.damaged += 1;
                self.damage.get_or_insert_with(|| described(&value.spelling(), flaw));
                value.spelling()
            }
        };
        self.present += 1;
        let hash = xxh3_64(text.as_bytes());
        self.has_repeats |=
            if self.values.len() < MANY { !self.values.insert(hash) } else { self.values.contains(&hash) };
        if !value.is_missing() {
            if self.labels.len() <= MOST_LABELS {
                *self.labels.entry(text.to_uppercase()).or_default() += 1;
            }
            self.try_types(value, &text, latest);
        }
        Some(hash)
    }

    fn try_types(&mut self, value: Value, text: &str, latest: NaiveDateTime) {
        let conventions = self.reading.conventions;
        self.shape.add(text);
        if let Some(units) = self.numbers.attempt(text, || self.reading.decimal(value)) {
            if self.clash.is_none() {
                self.clash = self.units.add(value, conventions).err();
            }
            self.shape.add_number(text, units, value.unit());
            // A large float only looks whole, and an integer column would refuse it.
            self.shape.has_fractions |= matches!(value, Value::Rounded(_));
        }
        if self.day_numbers + 1 == self.present && value.timestamp(conventions, Tz::UTC) == Err(DAY_NUMBER) {
            self.day_numbers += 1;
        }
        if let Some(time) = self.times.attempt(text, || value.timestamp(conventions, Tz::UTC)).flatten() {
            let time = time.local;
            self.has_clock |= time != time.date().into();
            if time.year() >= 1900 && time <= latest {
                self.past_times += 1;
                let (first, last) = self.first_and_last.unwrap_or((time, time));
                self.first_and_last = Some((first.min(time), last.max(time)));
            }
        }
    }

    /// Each value in upper case with its count of rows, if there are few.
    pub fn labels(&self) -> impl Iterator<Item = (&str, u64)> {
        let few = self.labels.iter().filter(|_| self.labels.len() <= MOST_LABELS);
        few.map(|(label, rows)| (label.as_str(), *rows))
    }

    /// At most [`MANY`].
    pub fn distinct(&self) -> usize {
        self.values.len()
    }

    /// Whether it has at most `most` values, each of which comes up often.
    pub fn is_label(&self, most: usize) -> bool {
        self.distinct() <= most && self.present >= 20 * self.distinct() as u64
    }

    pub fn is_number(&self) -> bool {
        self.numbers.mostly_holds() && !self.shape.has_leading_zeros
    }

    /// A spreadsheet counts its days from 1900 or from 1904, and its text does not say which.
    pub fn may_be_day_numbers(&self) -> bool {
        self.present > 0 && self.day_numbers == self.present
    }

    pub fn is_money(&self) -> bool {
        let is_named_so = match self.heading.kind {
            Kind::Amount | Kind::Price => true,
            Kind::Discount => !self.shape.is_within(100),
            Kind::Level => self.heading.is_average() && (self.heading.has(MONEY) || self.heading.has(PRICES)),
            _ => false,
        };
        self.shape.has_currency_sign || is_named_so && !self.shape.has_percent_sign
    }

    /// The value that keeps a column which looks like a figure from being one.
    pub fn why_no_figure(&self) -> Option<&str> {
        let looks_like_one = match self.heading.kind {
            Kind::Amount | Kind::Discount | Kind::Price | Kind::Quantity | Kind::Count | Kind::Level => {
                self.shape.has_digits
            }
            Kind::Unknown => self.numbers.holds_more_often_than_not(),
            _ => false,
        };
        self.numbers.failure.as_deref().filter(|_| looks_like_one && !self.numbers.mostly_holds())
    }

    pub fn is_binary(&self) -> bool {
        // A key must be read, and is nearly always text.
        self.mysql.as_ref().is_some_and(|it| it.is_binary() && !it.is_key)
    }

    pub fn is_key(&self) -> bool {
        self.mysql.as_ref().is_some_and(|it| it.is_key)
    }

    pub fn is_set_on_update(&self) -> bool {
        self.mysql.as_ref().is_some_and(|it| it.is_set_on_update)
    }
}

impl Fit {
    fn attempt<T>(&mut self, text: &str, read: impl FnOnce() -> Result<T, Flaw>) -> Option<T> {
        if self.failed > ENOUGH_FAILURES.max(self.fitted) {
            return None;
        }
        let outcome = read();
        match outcome {
            Err(flaw @ Flaw::Unreadable(_)) => {
                self.failed += 1;
                self.failure.get_or_insert_with(|| described(text, flaw));
            }
            Err(doubt) => {
                self.fitted += 1;
                self.doubt.get_or_insert_with(|| described(text, doubt));
            }
            Ok(_) => self.fitted += 1,
        }
        outcome.ok()
    }

    /// Whether nine values in ten have the type.
    pub fn mostly_holds(&self) -> bool {
        self.fitted > 0 && self.failed * 9 <= self.fitted
    }

    pub fn failures(&self) -> u64 {
        self.failed
    }

    pub fn holds_more_often_than_not(&self) -> bool {
        self.fitted > self.failed
    }
}

fn described(text: &str, flaw: Flaw) -> String {
    format!("{:?} {}", text.chars().take(SHOWN_CHARACTERS).collect::<String>(), flaw.text())
}

/// Refuses the columns that an ingest would refuse, all in one message.
pub fn refuse_doubts<'a>(fits: impl IntoIterator<Item = (&'a Profile, &'a Fit)>) -> Result<()> {
    let doubt = |(column, fit): (&Profile, &Fit)| Some(format!("{} {}", column.name, fit.doubt.as_ref()?));
    let doubts = fits.into_iter().filter_map(doubt).join(". Also, ");
    ensure!(doubts.is_empty(), doubts);
    Ok(())
}
