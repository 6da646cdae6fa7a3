//! F tests of several parameters at once, over m imputations.

use faer::MatRef;

use super::rubin::{Pooled, barnard_rubin, observed_df};
use crate::Failure;
use crate::numeric::cholesky::Cholesky;
use crate::numeric::{dot, mean_and_variance};

#[derive(Debug, Clone, Copy)]
pub struct Test {
    pub statistic: f64,
    /// The denominator's degrees of freedom; the numerator's are the number of parameters.
    pub df: f64,
    /// The average relative increase in variance.
    pub rvi: f64,
}

/// Factors a covariance matrix, unless some of its terms are all but sums of others.
fn factor(covariance: &[f64], k: usize) -> Result<Cholesky, Failure> {
    let factor = Cholesky::new(MatRef::from_column_major_slice(covariance, k, k).to_owned())?;
    let sound = (0..k).all(|j| factor.pivot(j) > 1e-13 * covariance[j * k + j]);
    sound.then_some(factor).ok_or(Failure::Fit)
}

/// `x' A^-1 x`.
fn form(factor: &Cholesky, x: &[f64]) -> f64 {
    let mut whitened = x.to_vec();
    factor.forward(&mut whitened);
    dot(&whitened, &whitened)
}

/// That k parameters are zero, taking them to lose equal shares of information (D1; Li, Raghunathan
/// and Rubin, 1991). The arguments are as for [`Pooled::new`].
pub fn wald(
    estimates: &[f64],
    covariances: &[f64],
    k: usize,
    complete_df: f64,
) -> Result<Test, Failure> {
    let pooled = Pooled::new(estimates, covariances, k);
    let (within, m) = (factor(&pooled.within, k)?, (estimates.len() / k) as f64);
    let departure = |one: &[f64]| -> Vec<f64> {
        one.iter().zip(&pooled.estimate).map(|(x, mean)| x - mean).collect()
    };
    let trace =
        estimates.chunks(k).map(|one| form(&within, &departure(one))).sum::<f64>() / (m - 1.0);
    let rvi = (1.0 + 1.0 / m) * trace / k as f64;
    let statistic = form(&within, &pooled.estimate) / (k as f64 * (1.0 + rvi));
    Ok(Test { statistic, df: denominator_df(k as f64, m, rvi, complete_df), rvi })
}

/// Reiter's (2007) degrees of freedom where his formula holds, and else Barnard and Rubin's. Those
/// make a test of one parameter its t test. With too few imputations they are times `(k + 1) / 2`,
/// as the large-sample ones are.
fn denominator_df(k: f64, m: f64, rvi: f64, complete_df: f64) -> f64 {
    let (t, v) = (k * (m - 1.0), observed_df(complete_df));
    let single = barnard_rubin(m, rvi / (1.0 + rvi), complete_df);
    if k == 1.0 || t <= 4.0 {
        return (0.5 * (k + 1.0) * single).min(v);
    }
    let a = rvi * t / (t - 2.0);
    if v.is_infinite() {
        return 4.0 + (t - 4.0) * (1.0 + 1.0 / a).powi(2);
    }
    let (b, c1, c2) = (1.0 + a, v - 2.0 * (1.0 + a), v - 4.0 * (1.0 + a));
    if c2 <= 0.0 {
        return single;
    }
    let first = c1 / (b * b * c2) + 8.0 * c1 / (b * c2 * c2) + 4.0 / (b * c2);
    let second = 4.0 / (c1 * c2) + 16.0 * c1 / c2.powi(3) + 8.0 / (c2 * c2);
    4.0 + 1.0 / (1.0 / c2 + a * a * (first + second) / (t - 4.0))
}

/// Each imputation's own Wald statistic.
pub fn chi_squares(estimates: &[f64], covariances: &[f64], k: usize) -> Result<Vec<f64>, Failure> {
    let pairs = estimates.chunks(k).zip(covariances.chunks(k * k));
    pairs.map(|(estimate, covariance)| Ok(form(&factor(covariance, k)?, estimate))).collect()
}

/// From each imputation's chi-square on k degrees of freedom (D2; Li, Meng, Raghunathan and Rubin,
/// 1991).
pub fn combine_chi_squares(statistics: &[f64], k: f64) -> Test {
    let m = statistics.len() as f64;
    let roots: Vec<f64> = statistics.iter().map(|x| x.sqrt() - statistics[0].sqrt()).collect();
    let rvi = (1.0 + 1.0 / m) * mean_and_variance(&roots).1;
    let excess = mean_and_variance(statistics).0 / k - (m + 1.0) / (m - 1.0) * rvi;
    let df = k.powf(-3.0 / m) * (m - 1.0) * (1.0 + 1.0 / rvi).powi(2);
    Test { statistic: excess.max(0.0) / (1.0 + rvi), df, rvi }
}

/// From each imputation's likelihood-ratio statistic, and their mean at `shared` parameters: the
/// pooled estimates (D3; Meng and Rubin, 1992), or the `joint` maximum (D4; Chan and Meng, 2022).
pub fn likelihood_ratio(statistics: &[f64], shared: f64, k: f64, joint: bool) -> Test {
    let (m, mean) = (statistics.len() as f64, mean_and_variance(statistics).0);
    let t = k * (m - 1.0);
    let rvi = ((m + 1.0) / t * (mean - shared)).max(0.0);
    let df = match (joint, t > 4.0) {
        (true, _) => t * (1.0 + 1.0 / rvi).powi(2),
        (false, true) => 4.0 + (t - 4.0) * (1.0 + (1.0 - 2.0 / t) / rvi).powi(2),
        (false, false) => 0.5 * t * (1.0 + 1.0 / k) * (1.0 + 1.0 / rvi).powi(2),
    };
    Test { statistic: shared.max(0.0) / (k * (1.0 + rvi)), df, rvi }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn close(test: Test, expected: [f64; 3]) -> bool {
        [test.statistic, test.df, test.rvi].iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9)
    }

    #[test]
    fn tests_worked_by_hand() {
        // W = I, B = diag(1, 0) and m = 3, so r = 2/3, and t = 4 is too few for Reiter's formula.
        let identities = [1.0, 0.0, 0.0, 1.0].repeat(3);
        let test = wald(&[1.0, 1.0, 2.0, 1.0, 3.0, 1.0], &identities, 2, f64::INFINITY).unwrap();
        assert!(close(test, [1.5, 18.75, 2.0 / 3.0]), "{test:?}");
        // The roots 2, 3 and 4 have variance one.
        let test = combine_chi_squares(&[4.0, 9.0, 16.0], 1.0);
        assert!(close(test, [3.0, 6.125, 4.0 / 3.0]), "{test:?}");
        assert!(close(likelihood_ratio(&[8.0, 9.0, 10.0], 8.0, 2.0, true), [2.0, 16.0, 1.0]));
    }

    #[test]
    fn degrees_of_freedom_are_positive_and_no_more_than_the_complete_datas() {
        for (k, m) in [(1.0, 2.0), (2.0, 2.0), (2.0, 3.0), (3.0, 5.0), (40.0, 100.0)] {
            for rvi in [0.0, 1e-9, 0.3, 5.0, 500.0] {
                for complete_df in [1.0, 4.0, 6.0, 9.0, 200.0, f64::INFINITY] {
                    let df = denominator_df(k, m, rvi, complete_df);
                    assert!(df > 0.0 && df <= complete_df, "{k} {m} {rvi} {complete_df}: {df}");
                }
            }
        }
    }

    #[test]
    fn a_singular_covariance_fails() {
        assert!(wald(&[1.0; 4], &[1.0; 8], 2, 10.0).is_err());
    }
}
