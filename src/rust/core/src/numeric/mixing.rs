//! How well some chains of one statistic have mixed.

use statrs::distribution::{ContinuousCDF, Normal};

use super::{dot, mean_and_variance, sorted};

/// Variation cannot matter if it is under this share of the completed data's sampling variance,
/// unless the chains drift by the second share of its root.
const NEGLIGIBLE: (f64, f64) = (0.15, 0.1);

/// Chains of equal length, end to end.
pub struct Chains {
    values: Vec<f64>,
    length: usize,
}

/// How many of some sweeps are left out as the start.
pub fn burn_in(sweeps: usize) -> usize {
    if sweeps < 6 { 0 } else { (sweeps / 4).max(2) }
}

impl Chains {
    pub fn new(values: Vec<f64>, length: usize) -> Self {
        Self { values, length }
    }

    fn each(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks(self.length.max(1))
    }

    fn varies(&self) -> bool {
        self.values.iter().all(|x| x.is_finite())
            && self.values.iter().any(|&x| x != self.values[0])
    }

    /// At lag one, about the mean of all chains, by von Neumann's ratio of successive differences.
    /// A trend raises it, and so do chains that stay apart.
    pub fn autocorrelation(&self) -> f64 {
        let steps = self.each().flat_map(|chain| chain.windows(2)).map(|x| (x[1] - x[0]).powi(2));
        let count = (self.values.len() - self.each().count()) as f64;
        1.0 - steps.sum::<f64>() / count / (2.0 * mean_and_variance(&self.values).1)
    }

    /// The sweeps in which it forgets all but 1/e of where it was. That is none if it varies by
    /// next to nothing beside `error`.
    pub fn memory(&self, error: f64) -> f64 {
        let half = self.length / 2;
        let rise = |x: &[f64]| x[x.len() - half..].iter().zip(x).map(|(a, b)| a - b).sum::<f64>();
        let drift = self.each().map(rise).sum::<f64>() / (half * self.each().count()) as f64;
        let large = mean_and_variance(&self.values).1 > NEGLIGIBLE.0 * error * error;
        let matters = self.varies() && (large || drift.abs() > NEGLIGIBLE.1 * error);
        if matters { -self.autocorrelation().clamp(1e-9, 1.0 - 1e-9).ln().recip() } else { 0.0 }
    }

    /// R-hat and the bulk effective size, from split chains and normal scores of ranks (Vehtari,
    /// Gelman, Simpson, Carpenter and Buerkner, 2021).
    pub fn rhat_and_size(&self) -> (f64, f64) {
        if !self.varies() || self.length < 4 {
            return (f64::NAN, f64::NAN);
        }
        let ordered = sorted(self.values.clone());
        let median = 0.5 * (ordered[(ordered.len() - 1) / 2] + ordered[ordered.len() / 2]);
        let folded = self.values.iter().map(|x| (x - median).abs()).collect();
        let (bulk, tails) = (self.scores(), Self::new(folded, self.length).scores());
        (bulk.rhat().max(tails.rhat()), bulk.size())
    }

    fn scores(&self) -> Self {
        let half = self.length / 2;
        let halves = self.each().flat_map(|x| x[..half].iter().chain(&x[x.len() - half..]));
        let values: Vec<f64> = halves.copied().collect();
        let ordered = sorted(values.clone());
        let score = |&x: &f64| {
            let ends = ordered.partition_point(|&y| y < x) + ordered.partition_point(|&y| y <= x);
            let rank = 0.5 * (ends + 1) as f64;
            Normal::standard().inverse_cdf((rank - 0.375) / (values.len() as f64 + 0.25))
        };
        Self::new(values.iter().map(score).collect(), half)
    }

    /// The variance within chains, and the estimate of the whole from that and their means.
    fn variances(&self) -> (f64, f64) {
        let (means, variances): (Vec<f64>, Vec<f64>) = self.each().map(mean_and_variance).unzip();
        let (within, n) = (mean_and_variance(&variances).0, self.length as f64);
        (within, within * (n - 1.0) / n + mean_and_variance(&means).1)
    }

    fn rhat(&self) -> f64 {
        let (within, whole) = self.variances();
        (whole / within).sqrt()
    }

    /// By Geyer's initial monotone sequence of sums of neighbouring autocorrelations.
    fn size(&self) -> f64 {
        let (n, all, (within, whole)) = (self.length, self.values.len() as f64, self.variances());
        let centre = |x: &[f64]| {
            let mean = mean_and_variance(x).0;
            x.iter().map(|x| x - mean).collect::<Vec<_>>()
        };
        let centred: Vec<Vec<f64>> = self.each().map(centre).collect();
        let rho = |lag: usize| {
            let covariance = centred.iter().map(|x| dot(x, &x[lag..])).sum::<f64>() / all;
            if lag == 0 { 1.0 } else { 1.0 - (within - covariance) / whole }
        };
        let (mut lag, mut pair, mut least, mut sum) = (0, rho(0) + rho(1), f64::INFINITY, 0.0);
        while lag + 5 < n && pair > 0.0 {
            least = least.min(pair);
            (lag, sum) = (lag + 2, sum + least);
            pair = rho(lag) + rho(lag + 1);
        }
        let last = if pair >= 0.0 { rho(lag) } else { rho(lag).max(0.0) };
        // Chains too short for any pair count as half their length.
        let time = if lag == 0 { 2.0 } else { 2.0 * sum - 1.0 + last };
        if n < 3 { f64::NAN } else { all / time.max(all.log10().recip()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chains_that_stay_apart_worked_by_hand() {
        // Each step is of one, and the variance of all eight values is 202 / 7.
        let chains = Chains::new(vec![0.0, 1.0, 0.0, 1.0, 10.0, 11.0, 10.0, 11.0], 4);
        assert!((chains.autocorrelation() - (1.0 - 7.0 / 404.0)).abs() < 1e-12);
        assert!((chains.memory(1.0) - 57.2).abs() < 0.1);
        assert_eq!(chains.memory(100.0), 0.0);
    }
}
