//! The DuckDB file: what it holds, how it is opened, and how a new snapshot is published.

mod access;
pub mod catalog;
mod draft;
pub mod history;
pub mod index_file;
mod insert;
mod migrate;
mod open;
pub mod sql;
pub mod wide;
mod workspace;

pub use access::Access;
pub use draft::{Draft, rollback};
pub use insert::insert;
pub use open::{FORMAT_VERSION, format_version, limit_memory, open_read_only};
pub use workspace::sibling;
