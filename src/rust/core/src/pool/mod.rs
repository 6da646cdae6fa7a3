//! Combining the analyses of several imputations.

pub mod joint;
mod linear;
pub mod regress;
mod rubin;
mod updates;
mod workspace;

pub use rubin::{Pooled, Term, pool_each, pool_without_each};
