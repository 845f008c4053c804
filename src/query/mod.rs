//! From a request to its answer: parse, resolve, count, shape, render. Every interface goes this way.

mod aggregate;
mod answer;
pub mod behaviour;
mod days;
mod job;
pub mod meta;
mod parameters;
mod precomputed;
mod refusal;
mod render;
mod request;
mod scope;
mod snapshot;
mod table_rows;

pub use answer::{Answer, AnswerMeta, CoverageMeta, Dates, Source, Value};
pub use job::{Job, Limits, Route};
pub use parameters::Parameters;
pub use refusal::{Code, Refusal};
pub use render::Format;
pub use request::{Compare, Query, Scope};
pub use scope::MOST_FILTER_VALUES;
pub use snapshot::{Preparation, ServedCube, Snapshot};
pub use table_rows::TableMeta;
