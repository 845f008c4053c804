//! Exact counting over coded columns. The engine knows neither SQL nor HTTP; docs/architecture.md explains its kernels.

mod behaviour;
mod codes;
mod derived;
mod dictionary;
mod facts;
mod group_by;
mod index;
mod kernels;
mod mask;
mod matcher;
mod order;
mod planes;
mod planner;
mod range_cube;
mod scan;
mod timeline;
mod vector;
mod workload;

pub use behaviour::{Change, CohortRules, Edge, Rows};
pub use codes::{CodeSet, Codes, rearranged};
pub use derived::Engine;
pub use dictionary::Dictionary;
pub use facts::{Facts, RowSource};
pub use group_by::{Aggregate, Deadline, Field, Filter, GroupBy, Lack, Measure, Stopped, Tally};
pub use index::{Index, Section, SectionReader, SectionWriter};
pub use planner::Kernel;
pub use range_cube::{CubeBuilder, CubeKey, RangeCube};
pub use timeline::Timeline;
pub use workload::Workload;
