//! The numbers of one column must all be of one unit.

use super::{Conventions, Unit, Value};

/// What the numbers of a column have shown so far.
#[derive(Default)]
pub struct Units {
    currency: Option<String>,
    has_percentage: bool,
    /// A number other than 0 without a percent sign.
    has_other: bool,
}

impl Units {
    /// For a value that is a number. The error completes a sentence that starts with the column.
    #[inline]
    pub fn add(&mut self, value: Value, conventions: Conventions) -> Result<(), String> {
        let numeral = value.numeral_with_signs();
        if numeral.as_ref().is_some_and(|it| it.unit == Some(Unit::Percent)) {
            self.has_percentage = self.has_percentage || value.decimal(conventions) != Ok(0);
        } else {
            self.has_other = self.has_other || value.decimal(conventions) != Ok(0);
        }
        if self.has_percentage && self.has_other {
            return Err("has numbers with and without a percent sign, and a bare 10 may mean 10% or 1000%. Write \
                        them all one way, or declare the column as text and convert it in SQL"
                .to_owned());
        }
        let Some(currency) = numeral.and_then(|it| it.currency) else { return Ok(()) };
        let first = self.currency.get_or_insert_with(|| currency.clone());
        if *first != currency {
            return Err(format!(
                "has amounts in both {first} and {currency}, which can't be added up. Convert them, or move the \
                 currency to a column of its own"
            ));
        }
        Ok(())
    }
}
