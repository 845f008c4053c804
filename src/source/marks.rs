//! What a file shows about the decimal mark of each of its columns.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::evidence::Doubt;
use super::numeral::{Numeral, UNCLEAR_MARK};
use super::{Bookmark, Conventions, DecimalMark, Layout, Record, Value};
use crate::model::{ColumnType, Source};

/// A column is no longer tried as numbers once this many more of its values have failed than have fitted.
const ENOUGH_FAILURES: i64 = 50;

static DOTTED_DATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4}|[0-9]{2}\.[0-9]{2}\.[0-9]{2})(?:$|[ ,])")
        .expect("a valid pattern")
});

pub(super) struct Marks {
    /// For each declared column that is looked at.
    columns: Vec<(usize, Evidence)>,
    /// Whether the file has the semicolons or the dotted dates of the countries that write a decimal comma.
    hints_at_comma: bool,
    is_log: bool,
    /// Where a log is read on.
    from: Option<Bookmark>,
}

/// Each line is that of the first such value.
#[derive(Default)]
struct Evidence {
    only_point: Option<u64>,
    only_comma: Option<u64>,
    /// A value such as `1.234`, which has another meaning with each mark.
    either: Option<Doubt>,
    /// A value such as `1,234` or `5,95`, which is never read without a mark.
    unread: Option<Doubt>,
    /// Whoever writes `950` does not write `1.200` for 1.2, so these two together hint at a comma.
    has_bare_whole: bool,
    has_last_zero: bool,
    excess_failures: i64,
}

impl Marks {
    /// Looks at the columns of numbers.
    pub fn new(source: &Source, from: Option<Bookmark>) -> Marks {
        Marks::of_columns(source.columns.values().positions(|column| column.kind.is_number()), source, from)
    }

    /// Looks at every column where all are text, as they are before `init` has given them types.
    pub fn for_survey(source: &Source, from: Option<Bookmark>) -> Marks {
        match source.columns.values().all(|column| column.kind == ColumnType::Text) {
            true => Marks::of_columns(0..source.columns.len(), source, from),
            false => Marks::new(source, from),
        }
    }

    fn of_columns(columns: impl Iterator<Item = usize>, source: &Source, from: Option<Bookmark>) -> Marks {
        let columns = columns.map(|column| (column, Evidence::default())).collect();
        Marks { columns, hints_at_comma: false, is_log: source.is_log(), from }
    }

    pub fn add(&mut self, layout: &Layout, line: u64, record: &Record) {
        for (column, evidence) in &mut self.columns {
            let Some(Value::Text(text)) = layout.value(*column, record) else { continue };
            let had_either = evidence.either.is_some();
            evidence.add(line, text);
            if !had_either && evidence.either.is_some() {
                self.hints_at_comma |=
                    layout.has_semicolons || record.texts.iter().any(|field| DOTTED_DATE.is_match(field.trim()));
            }
        }
    }

    /// Whether reading every value with a point is right, unless one of them asks for a survey itself.
    pub fn shows_point(&self) -> bool {
        // The earlier lines of a log may have shown a comma in any other column.
        match self.from {
            Some(_) => self.columns.iter().all(|(_, evidence)| evidence.only_point.is_some()),
            None => self.columns.iter().any(|(_, evidence)| evidence.only_point.is_some()),
        }
    }

    /// Whether other lines of the file could change what these values mean.
    pub fn needs_survey(&self) -> bool {
        self.columns.iter().any(|(column, evidence)| match self.from {
            Some(_) => evidence.either.is_some() && evidence.only_point.is_none(),
            None => self.doubt(*column).is_some(),
        })
    }

    /// The one that the column shows or, if it shows none, the one on which the others agree.
    pub fn mark(&self, column: usize) -> Option<DecimalMark> {
        let evidence = self.evidence(column)?;
        if self.from.is_some_and(|from| evidence.overturns(from.lines)) {
            return None;
        }
        if evidence.shown().next().is_some() {
            return evidence.shown().exactly_one().ok();
        }
        // A log's stored lines may have been read with a point before another column showed a comma.
        self.shown().all_equal_value().ok().filter(|mark| *mark == DecimalMark::Point || !self.is_log)
    }

    /// `1.234` has a decimal point in a file that has nothing to say against it.
    pub fn doubt(&self, column: usize) -> Option<&Doubt> {
        let evidence = self.evidence(column).filter(|_| self.mark(column).is_none())?;
        let may_have_comma = self.hints_at_comma
            || evidence.has_bare_whole && evidence.has_last_zero
            || self.shown().contains(&DecimalMark::Comma);
        evidence.unread.as_ref().or(evidence.either.as_ref().filter(|_| may_have_comma))
    }

    fn evidence(&self, column: usize) -> Option<&Evidence> {
        self.columns.iter().find(|(it, _)| *it == column).map(|(_, evidence)| evidence)
    }

    fn shown(&self) -> impl Iterator<Item = DecimalMark> {
        let numbers = self.columns.iter().filter(|(_, evidence)| evidence.excess_failures < 0);
        numbers.flat_map(|(_, evidence)| evidence.shown())
    }
}

impl Evidence {
    fn add(&mut self, line: u64, text: &str) {
        if self.excess_failures > ENOUGH_FAILURES {
            return;
        }
        if !text.contains(['.', ',', '．', '，']) {
            self.has_bare_whole = self.has_bare_whole || text.contains(|c| matches!(c, '1'..='9'));
            return;
        }
        // This saves parsing a column in which each value has three decimals.
        if self.either.is_some() && has_three_places(text) {
            self.has_last_zero |= text.ends_with('0');
            return;
        }
        let numeral = Numeral::of(text);
        let read = |mark| numeral.as_ref()?.read(mark);
        match (read(DecimalMark::Point), read(DecimalMark::Comma)) {
            (Some(_), Some(_)) => {
                self.either.get_or_insert_with(|| Doubt::new(line, text, UNCLEAR_MARK));
                self.has_last_zero |= text.ends_with('0');
            }
            (Some(_), None) => self.only_point = self.only_point.or(Some(line)),
            (None, Some(_)) => self.only_comma = self.only_comma.or(Some(line)),
            (None, None) => {
                self.excess_failures += 1;
                return;
            }
        }
        self.excess_failures -= 1;
        if self.unread.is_none() {
            self.unread = Doubt::of(line, text, Conventions::default().number(text));
        }
    }

    fn shown(&self) -> impl Iterator<Item = DecimalMark> + use<> {
        self.only_point.map(|_| DecimalMark::Point).into_iter().chain(self.only_comma.map(|_| DecimalMark::Comma))
    }

    /// Whether a log's first `lines` were read with a point, and only its later ones show a comma.
    fn overturns(&self, lines: u64) -> bool {
        self.either.as_ref().is_some_and(|it| it.line <= lines) && self.only_comma.is_some_and(|line| line > lines)
    }
}

/// `1.234` to `999.999`.
fn has_three_places(text: &str) -> bool {
    let [b'1'..=b'9', whole @ .., b'.', _, _, _] = text.as_bytes() else { return false };
    whole.len() <= 2 && text.bytes().filter(|byte| !byte.is_ascii_digit()).count() == 1
}
