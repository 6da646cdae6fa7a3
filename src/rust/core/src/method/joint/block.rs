//! One chain's state of a joint model, and data augmentation (Tanner and Wong, 1987) on it.

use std::sync::Arc;

use faer::Mat;

use super::latent::{self, Observed};
use super::member::Member;
use super::{Options, Trace};
use crate::Failure;
use crate::model::joint::em::{Estimate, Search};
use crate::model::joint::information::Complete;
use crate::model::joint::rows::Rows;
use crate::model::joint::{Conditionals, Parameters, Posterior};
use crate::numeric::random::Stream;
use crate::numeric::sum_of;
use crate::sampler::visit::Visit;

#[derive(Clone)]
pub struct Block {
    pub members: Vec<Member>,
    /// For each member; empty unless it is latent.
    observed: Arc<Vec<Observed>>,
    pub rows: Rows,
    compact: Option<Rows>,
    pub estimate: Estimate,
    /// The worst linear function, in the standard errors of complete data.
    worst: Parameters,
    parameters: Parameters,
    pub given: Conditionals,
}

/// Sets each row's weight: zero outside the condition, and scaled to Kish's effective size.
/// Returns whether the rows inside have a blind spot.
fn weigh(visit: &Visit, rows: &mut Rows) -> bool {
    for (row, weight) in (0..).zip(&mut rows.weights) {
        *weight = visit.weight(row) * f64::from(visit.applies(row));
    }
    let blind = rows.has_blind_spot();
    rows.ignore_empty();
    let scale = sum_of(&rows.weights, |w| w) / sum_of(&rows.weights, |w| w * w);
    rows.weights.iter_mut().for_each(|weight| *weight *= scale);
    blind
}

fn write_predictors(visit: &Visit, row: usize, cells: &mut [f64]) {
    let features = visit.row(row as u32);
    cells.iter_mut().zip(visit.predictors).for_each(|(x, &j)| *x = f64::from(features[j]));
}

/// The members, the observed rows of those that are latent, and all rows.
fn gather(visit: &Visit, options: &Options) -> (Vec<Member>, Vec<Observed>, Rows) {
    let (mut members, mut width) = (Vec::new(), visit.predictors.len());
    let columns: Vec<Vec<f64>> = options.members.iter().map(|x| visit.usable_values(x.0)).collect();
    for (&(_, coding), values) in options.members.iter().zip(&columns) {
        let taught = (0..).zip(values).filter(|&(row, x)| !x.is_nan() && visit.weight(row) > 0.0);
        let member = Member::new(coding, taught.map(|x| *x.1).collect(), width);
        width = member.places.end;
        members.push(member);
    }
    let mut cells = Mat::zeros(width, visit.target().values.len());
    for row in 0..cells.ncols() {
        let cells = cells.col_as_slice_mut(row);
        write_predictors(visit, row, cells);
        members.iter().zip(&columns).for_each(|(member, values)| member.write(values[row], cells));
    }
    let by_class = |(member, values): (&Member, &Vec<f64>)| {
        let rows_of =
            |&class: &f64| (0..).zip(values).filter(|x| *x.1 == class).map(|x| x.0).collect();
        member.classes.iter().filter(|_| member.is_latent()).map(rows_of).collect()
    };
    let observed = members.iter().zip(&columns).map(by_class).collect();
    (members, observed, Rows::new(visit.predictors.len(), cells))
}

impl Block {
    /// At the EM estimate, for which a category counts as the mean of its latent variable.
    pub fn new(visit: &Visit, options: &Options) -> Result<Self, Failure> {
        let (members, observed, mut rows) = gather(visit, options);
        let blind = weigh(visit, &mut rows);
        let mut compact = rows.compact();
        let search = Search {
            prior: options.prior,
            firm: visit.firm,
            blind,
            tolerance: if visit.starting { 1e-2 } else { 1e-6 },
            most: if visit.starting { 10 } else { 500 },
            go_on: &|| visit.go_on(),
        };
        let mut estimate = search.run(&mut rows, compact.as_mut())?;
        let complete = Complete::new(&estimate.mode, &estimate.sums, &estimate.prior)?;
        let length = complete.length(&estimate.direction).max(1e-100);
        let worst = complete.times(&estimate.direction).times(1.0 / length);
        let mut parameters = estimate.mode.clone();
        for member in members.iter().filter(|member| member.is_latent()) {
            compact = None;
            for (j, place) in member.places.clone().enumerate() {
                parameters.covariance[(place - rows.given, place - rows.given)] +=
                    1.0 - member.revealed(j);
                // Categories cannot rule out a singular covariance, so the prior must.
                estimate.prior.diagonal[place] = estimate.prior.ridge.max(1.0);
            }
        }
        let (given, observed) = (Conditionals::new(&parameters)?, Arc::new(observed));
        if members.iter().any(Member::is_latent) {
            given.expect(&mut rows);
        }
        Ok(Self { members, observed, rows, compact, estimate, worst, parameters, given })
    }

    /// Takes up predictors and a condition that other steps have changed.
    pub fn refresh(&mut self, visit: &Visit) -> Result<(), Failure> {
        for row in 0..self.rows.weights.len() {
            write_predictors(visit, row, self.rows.cells.col_as_slice_mut(row));
        }
        weigh(visit, &mut self.rows);
        self.compact = self.compact.as_ref().and_then(|_| self.rows.compact());
        self.estimate.prior.fit_to(&self.rows)
    }

    pub fn has_latents(&self) -> bool {
        self.members.iter().any(Member::is_latent)
    }

    /// The lag-one autocorrelation of the slowest function. EM has not seen what categories hide
    /// of their latent variables, nor that a strong association hides more.
    pub fn rate(&self) -> f64 {
        let cells = self.members.iter().flat_map(|x| (0..x.places.len()).map(|j| x.revealed(j)));
        let revealed = cells.fold(1.0, f64::min) * if self.has_latents() { 0.5 } else { 1.0 };
        1.0 - (1.0 - self.estimate.rate) * revealed
    }

    /// About how many multiplications a step takes.
    pub fn cost(&self) -> f64 {
        let (width, rows) = self.compact.as_ref().unwrap_or(&self.rows).cells.shape();
        ((rows + 5 * width + 20) * (width + 10).pow(2)) as f64
    }

    /// Moves to a draw given a share of the data, which is twice as spread as the posterior in its
    /// worst direction, and more so in all others.
    pub fn disperse(&mut self, rng: &mut Stream) -> Result<(), Failure> {
        let Estimate { sums, prior, rate, mode, .. } = &self.estimate;
        let least = (3.0 * sums.nrows() as f64 + 10.0) / sums[(0, 0)];
        let drawn =
            Posterior::new(((1.0 - rate) / 4.0).max(least).min(1.0) * sums, prior)?.draw(rng);
        self.parameters = self.parameters.plus(1.0, &drawn.plus(-1.0, mode));
        self.given = Conditionals::new(&self.parameters)?;
        Ok(())
    }

    /// Draws the gaps and then the parameters, so many times.
    pub fn advance(
        &mut self,
        steps: usize,
        visit: &Visit,
        trace: &mut Trace,
        rng: &mut Stream,
    ) -> Result<(), Failure> {
        let centre = self.worst.dot(&self.estimate.mode);
        for _ in 0..steps {
            visit.go_on()?;
            self.draw_latents(rng);
            let rows = self.compact.as_mut().unwrap_or(&mut self.rows);
            self.given.draw(rows, rng);
            self.parameters = Posterior::new(rows.sums(), &self.estimate.prior)?.draw(rng);
            for member in self.members.iter_mut().filter(|member| member.is_latent()) {
                latent::identify(member, rows, &mut self.parameters)?;
            }
            self.given = Conditionals::new(&self.parameters)?;
            trace.worst.push(self.worst.dot(&self.parameters) - centre);
            if let Some(contrasts) = visit.contrasts() {
                self.record(contrasts, &mut trace.parameters);
            }
        }
        Ok(())
    }

    fn draw_latents(&mut self, rng: &mut Stream) {
        for (member, observed) in
            self.members.iter_mut().zip(&*self.observed).filter(|x| x.0.is_latent())
        {
            latent::draw(member, observed, &mut self.rows, &self.given, rng);
        }
    }

    /// Draws the real rows' gaps.
    pub fn fill(&mut self, rng: &mut Stream) {
        self.draw_latents(rng);
        self.given.draw(&mut self.rows, rng);
    }

    /// The coefficients and the covariance's lower triangle by columns, in the data's own units.
    fn record(&self, contrasts: &Mat<f64>, out: &mut Vec<f64>) {
        let units: Vec<(f64, f64)> =
            self.members.iter().flat_map(|x| (0..x.places.len()).map(|j| x.units(j))).collect();
        let coefficients = contrasts.transpose() * &self.parameters.coefficients;
        for (j, (centre, scale)) in units.iter().enumerate() {
            let own = coefficients.col_as_slice(j).iter().enumerate();
            out.extend(own.map(|(i, b)| b * scale + f64::from(i == 0) * centre));
        }
        for (j, (_, scale)) in units.iter().enumerate() {
            let column = self.parameters.covariance.col_as_slice(j).iter().zip(&units);
            out.extend(column.skip(j).map(|(x, other)| x * scale * other.1));
        }
    }
}
