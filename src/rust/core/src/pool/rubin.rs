//! Rubin's (1987) rules, with Barnard and Rubin's (1999) degrees of freedom.

use crate::numeric::add_scaled;

/// The pooled estimates of k terms. Matrices are k by k, column after column.
pub struct Pooled {
    pub estimate: Vec<f64>,
    pub within: Vec<f64>,
    pub between: Vec<f64>,
    pub total: Vec<f64>,
}

/// One pooled term, and what the missing data cost it.
#[derive(Debug, Clone, Copy)]
pub struct Term {
    pub estimate: f64,
    pub within: f64,
    pub between: f64,
    pub total: f64,
    /// The relative increase in variance, `(1 + 1/m) B / W`.
    pub rvi: f64,
    /// The share of the total variance that is due to the missing data.
    pub lambda: f64,
    pub df: f64,
    /// The fraction of missing information, as Stata has it.
    pub fmi: f64,
}

impl Pooled {
    /// From each imputation's k estimates and its covariance matrix, end to end.
    pub fn new(estimates: &[f64], covariances: &[f64], k: usize) -> Self {
        let m = estimates.len() / k;
        let (estimate, within) = (mean_of(estimates, k), mean_of(covariances, k * k));
        let mut between = vec![0.0; k * k];
        for one in estimates.chunks(k) {
            let apart: Vec<f64> = one.iter().zip(&estimate).map(|(x, mean)| x - mean).collect();
            between.chunks_mut(k).zip(&apart).for_each(|(sums, &x)| add_scaled(sums, x, &apart));
        }
        between.iter_mut().for_each(|sum| *sum /= m as f64 - 1.0);
        let total =
            within.iter().zip(&between).map(|(w, b)| w + (1.0 + 1.0 / m as f64) * b).collect();
        Self { estimate, within, between, total }
    }
}

/// Pools each of k terms alone, from each imputation's estimates and variances, end to end. The
/// complete-data df may be infinite.
pub fn pool_each(estimates: &[f64], variances: &[f64], complete_df: &[f64]) -> Vec<Term> {
    let (k, m) = (complete_df.len(), (estimates.len() / complete_df.len().max(1)) as f64);
    let term = |j: usize| {
        let own = |all: &[f64]| all[j..].iter().step_by(k).copied().collect::<Vec<_>>();
        let pooled = Pooled::new(&own(estimates), &own(variances), 1);
        Term::new([pooled.estimate[0], pooled.within[0], pooled.between[0]], m, complete_df[j])
    };
    (0..k).map(term).collect()
}

/// The same without each imputation in turn, from the sums over all.
pub fn pool_without_each(estimates: &[f64], variances: &[f64], complete_df: &[f64]) -> Vec<Term> {
    let (k, m) = (complete_df.len(), (estimates.len() / complete_df.len().max(1)) as f64);
    let whole = pool_each(estimates, variances, complete_df);
    let without = |(cell, (estimate, variance)): (usize, (&f64, &f64))| {
        let (all, rest) = (whole[cell % k], m - 1.0);
        let apart = estimate - all.estimate;
        let squares = (rest * all.between - apart * apart * m / rest).max(0.0);
        let within = all.within + (all.within - variance) / rest;
        Term::new(
            [all.estimate - apart / rest, within, squares / (m - 2.0)],
            rest,
            complete_df[cell % k],
        )
    };
    estimates.iter().zip(variances).enumerate().map(without).collect()
}

impl Term {
    fn new([estimate, within, between]: [f64; 3], m: f64, complete_df: f64) -> Self {
        let added = (1.0 + 1.0 / m) * between;
        let total = within + added;
        let share_of = |variance: f64| if added == 0.0 { 0.0 } else { added / variance };
        let (rvi, lambda) = (share_of(within), share_of(total));
        let df = barnard_rubin(m, lambda, complete_df);
        let fmi = 1.0 - efficiency(df) / efficiency(complete_df) * (1.0 - lambda);
        Self { estimate, within, between, total, rvi, lambda, df, fmi }
    }
}

/// `(df + 1) / (df + 3)`, in a form that is one at infinity.
fn efficiency(df: f64) -> f64 {
    1.0 - 2.0 / (df + 3.0)
}

/// The most degrees of freedom that imputed data can have.
pub(super) fn observed_df(complete_df: f64) -> f64 {
    complete_df * efficiency(complete_df)
}

/// Where all variance is between imputations, the complete-data df have no part in it.
pub(super) fn barnard_rubin(m: f64, lambda: f64, complete_df: f64) -> f64 {
    let within = if lambda < 1.0 { 1.0 / (observed_df(complete_df) * (1.0 - lambda)) } else { 0.0 };
    1.0 / (lambda * lambda / (m - 1.0) + within)
}

/// The mean of several vectors of one length. Summing departures from the first keeps equal
/// vectors exactly equal to their mean.
fn mean_of(vectors: &[f64], length: usize) -> Vec<f64> {
    let count = (vectors.len() / length) as f64;
    let departures =
        |j: usize| vectors[j..].iter().step_by(length).map(|x| x - vectors[j]).sum::<f64>();
    (0..length).map(|j| vectors[j] + departures(j) / count).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_term(estimates: &[f64], variances: &[f64], complete_df: f64) -> Term {
        pool_each(estimates, variances, &[complete_df])[0]
    }

    #[test]
    fn the_jackknife_pools_all_the_others() {
        let found = pool_without_each(&[1.0, 2.0, 7.0, 3.0], &[3.0, 4.0, 9.0, 5.0], &[9.0])[2];
        let expected = one_term(&[1.0, 2.0, 3.0], &[3.0, 4.0, 5.0], 9.0);
        assert!((found.estimate - 2.0).abs() + (found.between - 1.0).abs() < 1e-12);
        assert!((found.within - 4.0).abs() + (found.df - expected.df).abs() < 1e-12);
    }

    #[test]
    fn three_imputations_worked_by_hand() {
        let pooled = Pooled::new(&[1.0, 2.0, 3.0], &[3.0, 4.0, 5.0], 1);
        assert_eq!([pooled.estimate[0], pooled.within[0], pooled.between[0]], [2.0, 4.0, 1.0]);
        let term = one_term(&[1.0, 2.0, 3.0], &[3.0, 4.0, 5.0], f64::INFINITY);
        let found = [pooled.total[0], term.rvi, term.lambda, term.df, term.fmi];
        let expected = [16.0 / 3.0, 1.0 / 3.0, 0.25, 32.0, 1.0 - 33.0 / 35.0 * 0.75];
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{found:?}");
        // With 9 complete-data df, 9 * 10/12 * 3/4 = 5.625 are left.
        assert!(
            (one_term(&[1.0, 2.0, 3.0], &[3.0, 4.0, 5.0], 9.0).df
                - 1.0 / (1.0 / 32.0 + 1.0 / 5.625))
                .abs()
                < 1e-12
        );
    }

    #[test]
    fn equal_estimates_give_no_nan() {
        let term = one_term(&[0.1; 7], &[0.3; 7], f64::INFINITY);
        assert_eq!([term.rvi, term.lambda, term.df, term.fmi], [0.0, 0.0, f64::INFINITY, 0.0]);
    }
}
