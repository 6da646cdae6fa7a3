//! Linear fits to many imputations at once, where few of their cells differ.

use faer::Mat;
use rayon::prelude::*;

use super::regress::{Factor, Fitted, Model};
use super::updates::{Changing, Updates};
use super::workspace::{Response, Workspace};
use crate::model::exact::{Link, Regression};
use crate::numeric::lower::cross;

impl Workspace {
    /// Linear fits to the imputations after this first one, by [`Updates`]. Each is absent where
    /// that would lose digits, and all are where it would not pay or the rows used may differ.
    pub fn fit_by_updates(&self, model: &Model) -> Option<Vec<Option<Fitted>>> {
        let fixed = |&k: &usize| model.variables[k].rows.is_empty();
        let same_rows = model.weights.iter().chain(&self.irregular).all(fixed);
        if model.link != Link::Identity
            || !model.offsets.is_empty()
            || !same_rows
            || model.imputations < 3
        {
            return None;
        }
        let (response, outcome) =
            (self.response(model), [Factor { variable: model.outcome, coding: None }]);
        let updates = self.updates(model, &response, &outcome)?;
        let (p, m) = (self.sizes.len(), model.imputations);
        let whole = cross(updates.rows.transpose(), None);
        let Response { y, offset, weights, .. } = &response;
        let regression = Regression { x: &self.x, y, offset, weights, link: model.link };
        let fit = |change: Mat<f64>| {
            let sums = change + &whole;
            let sound = (0..=p).all(|j| sums[(j, j)] > 1e-3 * whole[(j, j)]);
            let (xy, yy): (Vec<f64>, _) = ((0..p).map(|j| sums[(p, j)]).collect(), sums[(p, p)]);
            let total = yy - f64::from(model.has_intercept()) * xy[0] * xy[0] / sums[(0, 0)];
            let fit = regression.solve_sums(sums.submatrix(0, 0, p, p).cloned(), xy, yy).ok()?;
            (sound && fit.squares > 1e-3 * yy).then(|| self.in_own_units(&fit, &response, total))
        };
        let parts = (m - 1).div_ceil((1_000_000 / (p * p)).clamp(4, 64));
        let part = |k: usize| updates.of(1 + (m - 1) * k / parts..1 + (m - 1) * (k + 1) / parts);
        Some((0..parts).into_par_iter().flat_map_iter(|k| part(k).into_iter().map(fit)).collect())
    }

    fn updates<'a>(
        &self,
        model: &'a Model,
        response: &Response,
        outcome: &'a [Factor],
    ) -> Option<Updates<'a>> {
        let ((n, p), variables) = (self.x.shape(), &model.variables[..]);
        let column =
            |j: usize| Changing::new(&model.columns[j], self.centres[j], self.sizes[j], variables);
        let mut columns: Vec<Changing> = (0..p).map(column).collect();
        columns.push(Changing::new(outcome, response.level, 1.0, variables));
        if 3 * columns.iter().map(|column| column.rows.len()).sum::<usize>() > n * p {
            return None;
        }
        let roots: Vec<f64> = response.weights.iter().map(|weight| weight.sqrt()).collect();
        let cell =
            |j, i: usize| if j < p { self.x[(i, j)] } else { response.y[i] - response.level };
        let rows = Mat::from_fn(p + 1, n, |j, i| roots[i] * cell(j, i));
        Some(Updates { variables, columns, rows, roots })
    }
}
