//! From a request to its answer: parse, resolve, count, shape, render. Every interface goes this way.

mod aggregate;
mod answer;
mod answer_meta;
pub mod behaviour;
mod column;
mod days;
pub mod meta;
mod parameters;
mod plan;
mod precomputed;
mod predicate;
mod refusal;
mod render;
mod request;
mod selection;
mod snapshot;
mod table_buckets;
mod table_rows;

pub use aggregate::{Aggregation, Order};
pub use answer::{Answer, Value};
pub use answer_meta::{AnswerMeta, ComparedRange, CoverageMeta, Dates, Source};
pub use column::{Column, ValueType};
pub use parameters::{FILTER_LISTS, Parameters};
pub use plan::{Limits, Plan, Route};
pub use predicate::{MOST_FILTER_VALUES, Predicate, Term};
pub use refusal::{Code, Refusal};
pub use render::Format;
pub use request::{Compare, Query, Scope};
pub use selection::Selection;
pub use snapshot::{Preparation, ServedCube, Snapshot};
pub use table_rows::TableMeta;
