//! The distribution of a regression's residuals, as the residual that each normal score stands for.
//!
//! Its body is cut into cells at order statistics, whose chances are then Dirichlet (Rubin, 1981).
//! Between those knots it is linear in the score, so a normal distribution needs no cells at all.

use rand::RngExt;
use rand_distr::Gamma;
use statrs::distribution::{ContinuousCDF, Normal};

use super::tail::Tail;
use crate::numeric::elementary::{larger, smaller, whole};
use crate::numeric::random::Stream;
use crate::numeric::spread::probe;
use crate::numeric::{sorted, vectorised};

const STEPS: usize = 64;
/// Fewer rows show no shape.
const LEAST_ROWS: f64 = 40.0;
const MOST_CELLS: f64 = 24.0;
/// How many residuals place the knots.
const PLACING: usize = 2048;

pub struct Shape {
    /// At even steps of the score from minus to plus `reach`. Beyond, the last step repeats.
    residuals: [f64; STEPS + 1],
    reach: f64,
}

impl Shape {
    fn tabulate(reach: f64, residual: impl Fn(f64) -> f64) -> Self {
        let score = |k: usize| reach * (2.0 * k as f64 / STEPS as f64 - 1.0);
        Self { residuals: std::array::from_fn(|k| residual(score(k))), reach }
    }

    pub fn normal(sigma: f64) -> Self {
        Self::tabulate(1.0, |score| sigma * score)
    }

    /// A posterior draw; none if the residuals are too few, or too much alike.
    pub fn draw(residuals: &[f64], weights: &[f32], rng: &mut Stream) -> Option<Self> {
        let rows: f64 = weights.iter().copied().map(f64::from).sum();
        let knots = (rows >= LEAST_ROWS).then(|| knots(residuals, rows)).filter(|x| x.len() > 1)?;
        let scores = draw_scores(&weights_below(&knots, residuals, weights), rows, rng)?;
        let last = knots.len() - 1;
        let mut tail = |k: usize, side: f64| {
            let excess = residuals.iter().map(|x| side * (x - knots[k])).zip(weights);
            Tail::draw(
                excess.filter(|x| x.0 > 0.0).map(|(x, &w)| (x, w.into())),
                side * scores[k],
                rng,
            )
        };
        let (lower, upper) = (tail(0, -1.0)?, tail(last, 1.0)?);
        // A tail bends no further than rows can be expected to lie.
        let reach = -Normal::standard().inverse_cdf(0.25 / rows);
        let shape = Self::tabulate(reach, |score| match scores.partition_point(|&x| x < score) {
            0 => knots[0] - lower.excess(-score),
            k if k > last => knots[last] + upper.excess(score),
            k => {
                let share = (score - scores[k - 1]) / (scores[k] - scores[k - 1]);
                knots[k - 1] + share * (knots[k] - knots[k - 1])
            }
        });
        shape.residuals.is_sorted_by(|a, b| a < b).then_some(shape)
    }

    #[inline(always)]
    pub fn residual(&self, score: f64) -> f64 {
        let steps = (score + self.reach) * (0.5 * STEPS as f64 / self.reach);
        let (rounded, k) = whole(smaller(larger(steps - 0.5, 0.0), (STEPS - 1) as f64));
        let (low, high) = (self.residuals[k % STEPS], self.residuals[k % STEPS + 1]);
        low + (steps - rounded) * (high - low)
    }

    #[inline(always)]
    pub fn score(&self, residual: f64) -> f64 {
        let k = self.residuals[1..STEPS].partition_point(|&x| x < residual);
        let (low, high) = (self.residuals[k], self.residuals[k + 1]);
        self.reach * ((k as f64 + (residual - low) / (high - low)) * (2.0 / STEPS as f64) - 1.0)
    }
}

/// Ascending, at even normal scores. Each tail keeps twice the root of the rows.
fn knots(residuals: &[f64], rows: f64) -> Vec<f64> {
    let (sample, normal) = (sorted(probe(residuals, PLACING, |&x| x)), Normal::standard());
    let edge = normal.inverse_cdf((2.0 / rows.sqrt()).clamp(0.01, 0.25));
    let cells = (0.4 * rows.sqrt()).min(MOST_CELLS) as usize;
    let knot = |k: usize| {
        let rank = normal.cdf(edge * (1.0 - 2.0 * k as f64 / cells as f64)) * sample.len() as f64;
        let above = (rank.round() as usize).clamp(1, sample.len() - 1);
        0.5 * (sample[above - 1] + sample[above])
    };
    let mut knots: Vec<f64> = (0..=cells).map(knot).collect();
    knots.dedup();
    knots
}

fn weights_below(knots: &[f64], residuals: &[f64], weights: &[f32]) -> Vec<f64> {
    const LANES: usize = 16;
    const BLOCK: usize = 32 * LANES;
    let mut below = vec![0.0; knots.len()];
    vectorised(
        #[inline(always)]
        || {
            for (residuals, weights) in residuals.chunks(BLOCK).zip(weights.chunks(BLOCK)) {
                let (mut xs, mut ws) = ([0.0f32; BLOCK], [0.0f32; BLOCK]);
                xs.iter_mut().zip(residuals).for_each(|(x, &residual)| *x = residual as f32);
                ws[..weights.len()].copy_from_slice(weights);
                for (below, &knot) in below.iter_mut().zip(knots) {
                    let mut sums = [0.0f32; LANES];
                    for (xs, ws) in xs.chunks_exact(LANES).zip(ws.chunks_exact(LANES)) {
                        for k in 0..LANES {
                            sums[k] += if xs[k] < knot as f32 { ws[k] } else { 0.0 };
                        }
                    }
                    *below += f64::from(sums.iter().sum::<f32>());
                }
            }
        },
    );
    below
}

/// The knots' normal scores, from the weight `below` each.
fn draw_scores(below: &[f64], rows: f64, rng: &mut Stream) -> Option<Vec<f64>> {
    let (mut sums, mut last, mut sum) = (Vec::new(), 0.0, 0.0);
    for &weight in below.iter().chain(&[rows]) {
        sum += rng.sample(Gamma::new((weight - last).max(1.0), 1.0).ok()?);
        sums.push(sum);
        last = weight;
    }
    Some(sums[..below.len()].iter().map(|x| Normal::standard().inverse_cdf(x / sum)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::mean_and_variance;
    use crate::numeric::random::{normals, stream};

    #[test]
    fn a_large_sample_gives_its_own_quantiles() {
        let mut rng = stream(1, 0, 0, 0);
        let shapes: [fn(f64) -> f64; 4] = [
            |z| z,
            |z| (0.6 * z).exp(),
            |z| -z * (0.1 * z * z).exp(),
            |z| z + 2.0 * (3.0 * z).tanh(),
        ];
        for (k, truth) in shapes.into_iter().enumerate() {
            let residuals: Vec<f64> = normals(&mut rng, 200_000).into_iter().map(truth).collect();
            let shape = Shape::draw(&residuals, &vec![1.0; 200_000], &mut rng).unwrap();
            for score in [-3.0, -2.0, -0.7, 0.9, 2.0, 3.0] {
                let expected = truth(if k == 2 { -score } else { score });
                assert!((shape.score(expected) - score).abs() < 0.06, "{k} at {score}");
            }
            for score in [-9.0, -1.3, 0.0, 2.7, 9.0] {
                assert!((shape.score(shape.residual(score)) - score).abs() < 1e-9);
            }
        }
    }

    #[test]
    fn draws_keep_the_moments_of_their_sample() {
        let mut rng = stream(1, 0, 0, 0);
        let scores: Vec<f64> = (-100..=100).map(|k| 0.05 * f64::from(k)).collect();
        let density = |z: f64| 0.05 * (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt();
        for rows in [500, 3000] {
            let (mut drawn, mut seen) = ([0.0; 2], [0.0; 2]);
            for _ in 0..1000 {
                let residuals = normals(&mut rng, rows);
                let shape = Shape::draw(&residuals, &vec![1.0; rows], &mut rng).unwrap();
                for (k, power) in [2, 4].into_iter().enumerate() {
                    drawn[k] += scores
                        .iter()
                        .map(|&z| density(z) * shape.residual(z).powi(power))
                        .sum::<f64>();
                    seen[k] += residuals.iter().map(|x| x.powi(power)).sum::<f64>() / rows as f64;
                }
            }
            // A predictive distribution is a little wider than its sample.
            assert!((0.995..1.015).contains(&(drawn[0] / seen[0])), "{drawn:?} {seen:?}");
            assert!((0.98..1.25).contains(&(drawn[1] / seen[1])), "{drawn:?} {seen:?}");
        }
    }

    #[test]
    fn draws_vary_as_a_median_does() {
        let mut rng = stream(1, 0, 0, 0);
        let mut median = |_| {
            let residuals = normals(&mut rng, 400);
            let mut one = || Shape::draw(&residuals, &[1.0; 400], &mut rng).unwrap().residual(0.0);
            one() - one()
        };
        let differences: Vec<f64> = (0..2000).map(&mut median).collect();
        let expected = 2.0 * std::f64::consts::FRAC_PI_2 / 400.0;
        assert!((mean_and_variance(&differences).1 / expected - 1.0).abs() < 0.15);
    }
}
