//! The three ways to count by scanning. They give the same answer, and differ in how many cells suit them.

mod aggregator;
pub mod masks;
pub mod partitions;
pub mod table;

pub use aggregator::{Aggregator, Distinct, Repeating, Sum};
