//! What the values of one column show about its date order.

use chrono_tz::Tz;

use super::time::possible_orders;
use super::{Conventions, DateOrder, Flaw, Value};

/// The first value that can't be read without an order or a mark.
#[derive(Clone)]
pub(super) struct Doubt {
    pub line: u64,
    pub text: String,
    pub remedy: &'static str,
}

#[derive(Clone, Default)]
pub(super) struct OrderEvidence {
    /// The orders that fit every date so far.
    orders: Option<Vec<DateOrder>>,
    pub doubt: Option<Doubt>,
}

impl OrderEvidence {
    pub fn add(&mut self, line: u64, text: &str) {
        let possible = possible_orders(text);
        if possible.is_empty() {
            return;
        }
        self.orders.get_or_insert_with(|| possible.clone()).retain(|order| possible.contains(order));
        if self.doubt.is_none() {
            self.doubt = Doubt::of(line, text, Value::Text(text).timestamp(Conventions::default(), Tz::UTC));
        }
    }

    pub fn order(&self) -> Option<DateOrder> {
        match self.orders.as_deref() {
            Some(&[only]) => Some(only),
            _ => None,
        }
    }
}

impl Doubt {
    pub fn new(line: u64, text: &str, flaw: Flaw) -> Doubt {
        Doubt { line, text: text.to_owned(), remedy: flaw.text() }
    }

    pub fn of<T>(line: u64, text: &str, outcome: Result<T, Flaw>) -> Option<Doubt> {
        let Err(flaw @ Flaw::Ambiguous(_)) = outcome else { return None };
        Some(Doubt::new(line, text, flaw))
    }
}
