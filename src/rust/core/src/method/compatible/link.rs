//! The likelihoods by which an outcome weighs a covariate's candidates.

use super::residuals::Residuals;
use crate::model::cox::relative_hazard;
use crate::numeric::elementary::{exp, larger, ln};
use crate::numeric::gaussian::Between;

/// How a row's log likelihood follows from its linear predictor and two numbers `[a, b]`. Zeros
/// stand for no outcome.
#[derive(Clone, Copy)]
pub enum Link {
    /// `a eta - b eta^2 / 2`
    Normal,
    /// `b ln f(a | eta)`
    Free(Residuals),
    /// `a eta - b ln(1 + e^eta)`
    Logit,
    /// `a eta - b e^eta`
    Log,
    /// `b ln Phi((2a - 1) eta)`
    Probit,
}

impl Link {
    #[inline(always)]
    pub fn add(self, logs: &mut [f64], eta: &[f64], [a, b]: [&[f64]; 2]) {
        let rows = logs.iter_mut().zip(eta).zip(a.iter().zip(b));
        let soft_plus = |x: f64| larger(x, 0.0) + ln(1.0 + exp(larger(-x.abs(), -100.0)));
        match self {
            Self::Normal => {
                for ((log, eta), (a, b)) in rows {
                    *log += eta * (a - 0.5 * b * eta);
                }
            }
            Self::Free(residuals) => {
                for ((log, &eta), (&a, b)) in rows {
                    *log += b * residuals.log_density(a, eta);
                }
            }
            Self::Logit => {
                for ((log, &eta), (a, b)) in rows {
                    *log += a * eta - b * soft_plus(eta);
                }
            }
            Self::Log => {
                for ((log, &eta), (a, b)) in rows {
                    *log += a * eta - b * relative_hazard(eta);
                }
            }
            Self::Probit => {
                for ((log, eta), (a, b)) in rows {
                    *log -= b * Between::new((1.0 - 2.0 * a) * eta, f64::INFINITY).loss;
                }
            }
        }
    }
}
