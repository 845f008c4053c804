//! A declared cube as the engine sees it: coded columns, stored in the warehouse and loaded from it.

pub mod detail;
mod grid;
mod layout;
mod load;
mod precomputed;

pub use grid::Grid;
pub use layout::{Coded, Layout, MOST_DECIMALS, amount_scale, scale_of_type};
pub use load::{Labels, LoadedCube};
