//! The linear fit that normal draws and matching both start from.

use crate::Failure;
use crate::model::linear::Linear;
use crate::sampler::visit::{Report, Visit};

/// Rounding at the sixth digit is far below a standard error while every share is above this.
const DELICATE: f64 = 2e-3;

#[derive(Clone)]
pub struct Regression {
    prior: f64,
    /// The last fit's unexplained share, from which the next one starts.
    unexplained: f64,
    /// Whether a fit has been found to need every digit of its sums.
    delicate: bool,
}

impl Regression {
    pub fn new(prior: f64) -> Self {
        Self { prior, unexplained: 0.5, delicate: prior == 0.0 }
    }

    /// The fit is of the standardised target; the report is in its own units.
    pub fn fit(&mut self, visit: &Visit) -> Result<(Linear, Report), Failure> {
        let fit = self.fit_closely(visit)?;
        self.unexplained = fit.unexplained;
        reported(visit, fit)
    }

    /// Rough sums are far quicker, and serve unless columns all but determine each other.
    fn fit_closely(&mut self, visit: &Visit) -> Result<Linear, Failure> {
        let prior = visit.prior(self.prior);
        if !self.delicate {
            let moments = visit.moments(true)?;
            match Linear::fit(&moments, &prior, self.unexplained) {
                Ok(fit) if fit.least_share(&moments, &prior) > DELICATE => return Ok(fit),
                _ => self.delicate = true,
            }
        }
        Linear::fit(&visit.moments(false)?, &prior, self.unexplained)
    }
}

pub fn reported(visit: &Visit, fit: Linear) -> Result<(Linear, Report), Failure> {
    let estimates = visit.restored(|contrasts| Some(fit.estimates(contrasts.clone())))?;
    let report = Report { estimates, ..Report::new(fit.unexplained, fit.thinness) };
    Ok((fit, report))
}
