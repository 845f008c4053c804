//! Exact counting over coded columns. The engine knows neither SQL nor HTTP; docs/architecture.md explains its kernels.

mod behaviour;
mod codes;
mod derived;
mod dictionary;
mod entity_order;
mod facts;
mod group_by;
mod matcher;
mod planner;
mod range_cube;
mod scan;
mod sorted;
mod stamps;
mod sums;
mod timeline;
mod vector;

pub use behaviour::{Change, CohortRules, Edge, Rows};
pub use codes::{CodeSet, Codes};
pub use derived::Engine;
pub use dictionary::Dictionary;
pub use facts::{Column, Facts};
pub use group_by::{Aggregate, Deadline, Field, Filter, GroupBy, Lack, Measure, Stopped, Tally};
pub use planner::Kernel;
pub use range_cube::{CubeBuilder, CubeKey, RangeCube};
pub use timeline::Timeline;
