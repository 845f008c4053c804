//! Wall-clock time in a subject's zone: hours, spans, grains and periods.

mod coverage;
mod grain;
mod interval;
mod period;
mod span;

pub use coverage::{Coverage, Loaded};
pub use grain::Grain;
pub use interval::{Interval, MICROS_PER_SECOND, Moment};
pub use period::{BadPeriod, Period};
pub use span::{Hour, MICROS_PER_HOUR, Span};
