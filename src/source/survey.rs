//! Reading a whole file to settle how it is meant.

use anyhow::Result;
use indicatif::ProgressBar;

use super::evidence::OrderEvidence;
use super::ids::IdEvidence;
use super::marks::Marks;
use super::reading::NullWords;
use super::totals::{self, Labels};
use super::{Bookmark, ColumnReading, Conventions, Reading, SourceFile, Unsettled, Value, quoting};
use crate::model::ColumnType;

#[derive(Clone, Default)]
struct Evidence {
    orders: OrderEvidence,
    ids: IdEvidence,
}

impl SourceFile<'_> {
    /// Each column is judged as dates, as numbers and as ids, whatever its type. Only its doubts depend on the type.
    ///
    /// `from` is where a log will be read on. What its earlier lines meant must not change.
    pub fn survey(&self, given: Conventions, from: Option<Bookmark>) -> Result<Reading> {
        match self.survey_values(given, from) {
            // A log's later lines could overturn what its quotes seem to say now.
            Err(fault) if fault.is::<Unsettled>() && given.quoting.is_none() && !self.is_log() => {
                let quoting = quoting::other_than_doubled(self, given).ok_or(fault)?;
                self.survey_values(Conventions { quoting: Some(quoting), ..given }, from)
            }
            outcome => outcome,
        }
    }

    fn survey_values(&self, given: Conventions, from: Option<Bookmark>) -> Result<Reading> {
        let source = self.input.source;
        let mut columns = vec![Evidence::default(); source.columns.len()];
        let (mut reading, mut marks) = (Reading::given(source, given), Marks::for_survey(source, from));
        let (labels, mut has_labels) = (Labels::of(source, given), false);
        self.read(given, &ProgressBar::hidden(), &mut |layout, line, record| {
            let label = labels.find(layout, record);
            has_labels |= label.is_some();
            if !layout.is_row(record) {
                return Ok(());
            }
            marks.add(layout, line, record);
            for (column, evidence) in columns.iter_mut().enumerate() {
                let is_label = label.is_some_and(|label| layout.fields[column] == Some(label.field));
                if let Some(value) =
                    layout.value(column, record).filter(|it| !is_label && !reading.columns[column].is_null(*it))
                {
                    evidence.add(line, value);
                }
            }
            Ok(())
        })?;

        for (column, evidence) in columns.iter().enumerate() {
            let conventions = Conventions {
                date_order: given.date_order.or(evidence.orders.order()),
                decimal_mark: given.decimal_mark.or(marks.mark(column)),
                ..given
            };
            let mark_doubt = marks.doubt(column).filter(|_| given.decimal_mark.is_none());
            let has_gaps = evidence.ids.has_gaps() && !self.is_log();
            reading.columns[column] = ColumnReading {
                conventions,
                mends_ids: evidence.ids.needs_mending() && !self.is_log(),
                null_words: if has_gaps { NullWords::All } else { reading.columns[column].null_words },
                has_unclear_mark: mark_doubt.is_some(),
            };
            let doubt = match source.columns[column].kind {
                ColumnType::Timestamp | ColumnType::Month => {
                    evidence.orders.doubt.as_ref().filter(|_| conventions.date_order.is_none())
                }
                ColumnType::Integer | ColumnType::Decimal => mark_doubt,
                ColumnType::Text => None,
            };
            if let Some(doubt) = doubt {
                let value = if source.personal { String::new() } else { format!(" `{}`", doubt.text) };
                let name = self.input.column_name(column);
                reading.doubts.push(format!("line {}: {name}{value} {}", doubt.line, doubt.remedy));
            }
        }
        let found = totals::find(self, &reading, has_labels)?;
        reading.doubts.extend(found.doubt());
        Ok(Reading { totals: found.lines, is_surveyed: true, ..reading })
    }
}

impl Evidence {
    fn add(&mut self, line: u64, value: Value) {
        if !self.ids.has_other {
            self.ids.add(value);
        }
        if let Value::Text(text) = value {
            self.orders.add(line, text);
        }
    }
}
