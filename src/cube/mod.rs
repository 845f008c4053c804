//! A declared cube as the engine sees it: coded columns, stored in the warehouse and loaded from it.

mod coded_rows;
pub mod detail;
mod grid;
mod indexed;
mod labels;
mod layout;
mod load;
mod precomputed;

pub use grid::Grid;
pub use indexed::IndexedCube;
pub use labels::Labels;
pub use layout::{Coded, Layout, MOST_DECIMALS, amount_scale, scale_of_type};
pub use load::{LoadedCube, StoredCube};
