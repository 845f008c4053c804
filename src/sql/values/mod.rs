//! PostgreSQL's values, and the operations on them that DuckDB lacks or does in another way.

pub mod arrays;
pub mod casts;
pub mod columns;
mod datum;
pub mod fields;
pub mod floats;
pub mod identifiers;
pub mod intervals;
pub mod json;
pub mod number_formats;
pub mod numeric;
mod numeric_key;
mod numeric_powers;
pub mod patterns;
mod regex_flavour;
pub mod texts;
pub mod time_formats;
pub mod time_input;
pub mod times;
pub mod zone;

pub use self::datum::{Datum, bad, division_by_zero, out_of_range};
