//! Traits of a column's values that tell what it is, whatever its name.

use std::sync::LazyLock;

use regex::Regex;

use crate::source::Unit;

/// One, in the units of a decimal.
const ONE: i128 = 1_000_000;
/// With fewer values, a pattern may be chance.
const ENOUGH: u64 = 10;

static CLOCK: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^[0-9]{1,2}(:[0-9]{2}){1,2} ?([ap]m)?$"));
/// An e-mail address, an international or Chinese mobile number, or the number of a Chinese identity card.
static CONTACT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^ ( [^@\ ]+ @ [^@\ ]+ \. [a-zA-Z]+ | \+ [0-9\ ()-]{10,} | 1 [3-9] [0-9]{9}
        | [1-8] [0-9]{5} (19|20) [0-9]{2} (0[1-9]|1[0-2]) [0-3] [0-9]{4} [0-9xX] ) $",
    )
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

#[derive(Default)]
pub struct Shape {
    values: u64,
    pub has_digits: bool,
    has_words: bool,
    contacts: u64,
    clocks: u64,
    /// In characters.
    shortest: usize,
    pub longest: usize,
    pub has_non_digits: bool,
    pub has_percent_sign: bool,
    pub has_currency_sign: bool,
    pub has_leading_zeros: bool,
    pub has_fractions: bool,
    numbers: u64,
    pub negatives: u64,
    /// The numbers that are one more than the one before.
    steps: u64,
    last: i128,
    largest: i128,
    /// The sum of the numbers without their signs.
    pub size: i128,
    /// Whether some number is no hour and minute, as 13.08 is.
    exceeds_clock: bool,
    /// A bit for each minute that those have.
    minutes: u64,
}

impl Shape {
    pub fn add(&mut self, text: &str) {
        let length = text.chars().count();
        self.shortest = if self.values == 0 { length } else { self.shortest.min(length) };
        self.longest = self.longest.max(length);
        self.values += 1;
        let has_digits = text.bytes().any(|byte| byte.is_ascii_digit());
        self.has_digits |= has_digits;
        self.has_words |= !has_digits || !text.bytes().all(|byte| byte.is_ascii_graphic());
        self.has_non_digits |= !text.bytes().all(|byte| byte.is_ascii_digit());
        self.contacts += u64::from(CONTACT.is_match(text));
        self.clocks += u64::from(CLOCK.is_match(text));
    }

    /// For a value that was added, and reads as `units` millionths.
    pub fn add_number(&mut self, text: &str, units: i128, unit: Option<Unit>) {
        self.has_percent_sign |= unit == Some(Unit::Percent);
        self.has_currency_sign |= unit == Some(Unit::Currency);
        self.has_leading_zeros |= matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]) && !self.has_non_digits;
        self.has_fractions |= units % ONE != 0;
        self.steps += u64::from(self.numbers > 0 && units == self.last + ONE);
        self.numbers += 1;
        self.negatives += u64::from(units < 0);
        self.last = units;
        self.largest = self.largest.max(units.abs());
        self.size += units.abs();

        let minute = units % ONE / (ONE / 100);
        if (0..24 * ONE).contains(&units) && units % (ONE / 100) == 0 && minute < 60 {
            self.minutes |= 1 << minute;
        } else {
            self.exceeds_clock = true;
        }
    }

    /// Whether no number is further from 0 than `limit`.
    pub fn is_within(&self, limit: i128) -> bool {
        self.largest <= limit * ONE
    }

    /// Whether each value is like `17850` or `CU-12`.
    pub fn may_be_id(&self) -> bool {
        !self.has_words
    }

    /// Ids have one length, and figures don't.
    pub fn is_code(&self) -> bool {
        let is_figure = self.has_fractions || self.has_currency_sign || self.has_percent_sign;
        self.may_be_id() && self.shortest == self.longest && self.shortest >= 6 && !is_figure
    }

    pub fn counts_rows(&self) -> bool {
        self.values >= ENOUGH && self.steps + 1 == self.values
    }

    pub fn is_contact(&self) -> bool {
        2 * self.contacts > self.values
    }

    pub fn may_be_clock(&self) -> bool {
        self.has_fractions && !self.exceeds_clock
    }

    /// Other numbers would not have this many different fractions, and none above .59.
    pub fn is_clock(&self) -> bool {
        2 * self.clocks > self.values || self.may_be_clock() && self.minutes.count_ones() >= 20 && !self.is_within(1)
    }
}
