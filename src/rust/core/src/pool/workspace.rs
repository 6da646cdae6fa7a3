//! One imputation's variables and design, and its fit.

use faer::Mat;

use super::regress::{Factor, Fitted, Model, Variable};
use crate::model::exact::{Fit, Flaw, Link, Regression};
use crate::numeric::{dot, sum_of};

/// One imputation's variables and design. Each column is less its `centre`, over its `size`.
#[derive(Clone)]
pub struct Workspace {
    values: Vec<Vec<f64>>,
    /// The variables that have a NaN or a zero code in some imputation.
    pub irregular: Vec<usize>,
    pub x: Mat<f64>,
    pub centres: Vec<f64>,
    pub sizes: Vec<f64>,
}

/// What a regression needs beside its design. The weights are over `unit`, so their mean is one,
/// and the offset holds a first guess at the intercept, `level`.
pub struct Response {
    pub y: Vec<f64>,
    pub offset: Vec<f64>,
    pub weights: Vec<f64>,
    unit: f64,
    pub level: f64,
    rows: usize,
}

/// A row with NaN has no weight, so zero will do for it.
#[inline(always)]
pub fn read(coding: &Option<Vec<f64>>, value: f64) -> f64 {
    match coding {
        Some(coding) => coding.get((value as u32 as usize).wrapping_sub(1)).copied().unwrap_or(0.0),
        None if value.is_nan() => 0.0,
        None => value,
    }
}

#[inline(always)]
fn product(factors: &[Factor], values: &[Vec<f64>], row: usize) -> f64 {
    factors.iter().map(|factor| read(&factor.coding, values[factor.variable][row])).product()
}

impl Workspace {
    pub fn new(model: &Model, imputation: usize) -> Self {
        let values: Vec<Vec<f64>> = model.variables.iter().map(|x| x.values.to_vec()).collect();
        let (n, p) = (values[model.outcome].len(), model.columns.len());
        let mut space = Self {
            values,
            irregular: model.irregular(),
            x: Mat::zeros(n, p),
            centres: vec![0.0; p],
            sizes: vec![1.0; p],
        };
        space.set_values(model, imputation);
        let weights = space.weights(model);
        let total = sum_of(&weights, |x| x).max(f64::MIN_POSITIVE);
        for (j, factors) in model.columns.iter().enumerate() {
            let column = space.x.col_as_slice_mut(j);
            column.fill(1.0);
            for Factor { variable, coding } in factors {
                let cells = column.iter_mut().zip(&space.values[*variable]);
                cells.for_each(|(x, &value)| *x *= read(coding, value));
            }
            let centre =
                if j > 0 && model.has_intercept() { dot(column, &weights) / total } else { 0.0 };
            column.iter_mut().for_each(|x| *x -= centre);
            let weighted: Vec<f64> = column.iter().zip(&weights).map(|(x, w)| w * x).collect();
            let squares = dot(column, &weighted);
            // A constant's rounding must not be blown up into a column.
            let size = (squares / total).sqrt().max(1e-9 * centre.abs());
            let size = if size > 0.0 { size } else { 1.0 };
            column.iter_mut().for_each(|x| *x *= 1.0 / size);
            (space.centres[j], space.sizes[j]) = (centre, size);
        }
        space
    }

    fn set_values(&mut self, model: &Model, imputation: usize) {
        for (values, variable) in self.values.iter_mut().zip(&model.variables) {
            if let Some(cells) = variable.imputed.get(imputation) {
                cells.each(0..variable.rows.len(), |k, x| values[variable.rows[k] as usize] = x);
            }
        }
    }

    pub fn change_to(&mut self, model: &Model, imputation: usize) {
        self.set_values(model, imputation);
        for (j, factors) in model.columns.iter().enumerate() {
            let (column, centre) = (self.x.col_as_slice_mut(j), self.centres[j]);
            let (values, per_size) = (&self.values, 1.0 / self.sizes[j]);
            for Factor { variable, coding } in factors {
                let Variable { rows, imputed, .. } = &model.variables[*variable];
                let Some(cells) = imputed.get(imputation) else { continue };
                cells.each(0..rows.len(), |k, cell| {
                    let row = rows[k] as usize;
                    let new = if factors.len() == 1 {
                        read(coding, cell)
                    } else {
                        product(factors, values, row)
                    };
                    column[row] = (new - centre) * per_size;
                });
            }
        }
    }

    /// Zero in a row where any variable is missing.
    fn weights(&self, model: &Model) -> Vec<f64> {
        let mut weights = vec![1.0; self.x.nrows()];
        for &k in &model.weights {
            weights.iter_mut().zip(&self.values[k]).for_each(|(weight, x)| *weight *= x);
        }
        for values in self.irregular.iter().map(|&k| &self.values[k]) {
            weights
                .iter_mut()
                .zip(values)
                .for_each(|(w, x)| *w = if x.is_nan() { 0.0 } else { *w });
        }
        weights
    }

    fn check_levels(&self, model: &Model, weights: &[f64]) -> Result<(), Flaw> {
        let mut checked: Vec<bool> =
            (0..self.values.len()).map(|k| !self.irregular.contains(&k)).collect();
        for (j, factors) in model.columns.iter().enumerate() {
            for factor in factors.iter().filter(|factor| factor.coding.is_some()) {
                let rows = self.values[factor.variable].iter().zip(weights);
                let fresh = !std::mem::replace(&mut checked[factor.variable], true);
                if fresh && rows.fold(false, |any, (&code, &w)| any | ((code == 0.0) & (w > 0.0))) {
                    return Err(Flaw::Level(j));
                }
            }
        }
        Ok(())
    }

    pub fn response(&self, model: &Model) -> Response {
        let mut weights = self.weights(model);
        let (rows, total) = (weights.iter().filter(|&&w| w > 0.0).count(), sum_of(&weights, |x| x));
        let unit = total.max(f64::MIN_POSITIVE) / weights.len() as f64;
        weights.iter_mut().for_each(|weight| *weight /= unit);
        let known = |k: usize| {
            self.values[k].iter().zip(&weights).map(|(&x, &w)| if w > 0.0 { x } else { 0.0 })
        };
        let y: Vec<f64> = known(model.outcome).collect();
        let mut offset = vec![0.0; weights.len()];
        for &k in &model.offsets {
            offset.iter_mut().zip(known(k)).for_each(|(sum, x)| *sum += x);
        }
        let level = if model.has_intercept() {
            null_intercept(&y, &offset, &weights, model.link)
        } else {
            0.0
        };
        offset.iter_mut().for_each(|x| *x += level);
        Response { y, offset, weights, unit, level, rows }
    }

    pub fn fit(&self, model: &Model, warm: Option<&Fit>) -> Result<(Fitted, Fit), Flaw> {
        let response = self.response(model);
        let Response { y, offset, weights, .. } = &response;
        self.check_levels(model, weights)?;
        let fit = Regression { x: &self.x, y, offset, weights, link: model.link }.fit(warm)?;
        let total = (0..y.len()).map(|i| weights[i] * (y[i] - offset[i]).powi(2)).sum();
        Ok((self.in_own_units(&fit, &response, total), fit))
    }

    pub fn in_own_units(&self, fit: &Fit, response: &Response, total_squares: f64) -> Fitted {
        let &Response { unit, level, rows, .. } = response;
        let p = self.sizes.len();
        // Column j holds the weights that give the jth coefficient.
        let entry = |i: usize, j: usize| {
            (f64::from(i == j) - f64::from(j == 0) * self.centres[i]) / self.sizes[i]
        };
        let back = Mat::from_fn(p, p, entry);
        let mut coefficients: Vec<f64> =
            (0..p).map(|j| dot(back.col_as_slice(j), &fit.coefficients)).collect();
        coefficients[0] += level;
        let root = fit.information.forward_all(back);
        let (squares, total_squares) = (unit * fit.squares, unit * total_squares);
        Fitted {
            coefficients,
            covariance: root.transpose() * &root / unit,
            rows,
            squares,
            total_squares,
        }
    }
}

/// The intercept without predictors, or near it. In the offset, it lets the search start at zero.
fn null_intercept(y: &[f64], offset: &[f64], weights: &[f64], link: Link) -> f64 {
    let n = weights.len() as f64;
    let (mean, shift) = (dot(y, weights) / n, dot(offset, weights) / n);
    let linked = match link {
        Link::Identity => mean,
        Link::Logit => (mean / (1.0 - mean)).ln(),
        Link::Log => mean.ln(),
    };
    if linked.is_finite() { linked - shift } else { 0.0 }
}
