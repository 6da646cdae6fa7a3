//! The arithmetic of lacuna. Nothing here knows of R.

#![forbid(unsafe_code)]

pub mod method;
pub mod model;
pub mod numeric;
pub mod pool;
pub mod sampler;

pub use faer::Mat;

/// Why a computation ended without a result.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Failure {
    /// The run was cancelled.
    Stopped,
    /// A model could not be fitted; a firmer or simpler one may be.
    Fit,
    /// A step has no value to give within a row's bounds.
    Bounds { step: usize, row: u32, limits: (f64, f64) },
}
