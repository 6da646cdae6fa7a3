//! Cox's partial likelihood, with Efron's (1977) treatment of ties, strata and late entry.

use super::logit::factor;
use super::penalty::Prior;
use super::sample::Sample;
use crate::Failure;
use crate::numeric::elementary::{exp, larger, ln, smaller};
use crate::numeric::minimise::{Curvature, Objective};
use crate::numeric::{dot, vectorised};

/// One row's follow-up.
#[derive(Clone, Copy)]
pub struct Spell {
    pub stratum: f64,
    pub entry: f64,
    pub exit: f64,
    pub event: bool,
}

/// The distinct strata and times of some spells' events, and who is at risk at them.
#[derive(Clone)]
pub struct Risks {
    times: Vec<(f64, f64)>,
    /// How many events there are at each.
    ties: Vec<u32>,
    /// For each spell, the times from the first that it is at risk at, up to the next after it.
    spans: Vec<[u32; 2]>,
    events: Vec<bool>,
}

/// The baseline hazard that goes with some coefficients.
pub struct Hazard {
    /// Its sum over none, one and more of the times; and that for those with the event at the last,
    /// who are spared a part.
    cumulative: Vec<[f64; 2]>,
    loss: f64,
}

impl Risks {
    pub fn new(spells: &[Spell]) -> Self {
        let ended = spells.iter().filter(|spell| spell.event);
        let mut all: Vec<(f64, f64)> = ended.map(|spell| (spell.stratum, spell.exit)).collect();
        all.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let (times, ties) =
            all.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u32)).unzip();
        let events = spells.iter().map(|spell| spell.event).collect();
        let mut risks = Self { times, ties, spans: Vec::new(), events };
        risks.spans = spells.iter().map(|spell| risks.span(spell)).collect();
        risks
    }

    fn span(&self, spell: &Spell) -> [u32; 2] {
        let passed = |x: f64| match self.times.first() {
            Some(&first) if first > (spell.stratum, x) => 0,
            _ => self.times.partition_point(|&t| t <= (spell.stratum, x)) as u32,
        };
        [passed(spell.entry), passed(spell.exit)]
    }

    pub fn events(&self) -> &[bool] {
        &self.events
    }

    /// The baseline hazard that a spell has run, whether or not it is among the fitted ones.
    pub fn exposure(&self, hazard: &Hazard, spell: &Spell) -> f64 {
        let span = self.span(spell);
        let tied = self.times[..span[1] as usize].last() == Some(&(spell.stratum, spell.exit));
        hazard.over(span, spell.event && tied)
    }

    /// The same for one that is, by its place.
    pub fn exposure_at(&self, hazard: &Hazard, place: usize) -> f64 {
        hazard.over(self.spans[place], self.events[place])
    }

    /// `rates` are the spells' weights times their relative hazards.
    fn hazard(&self, weights: &[f32], rates: &[f64]) -> Hazard {
        let count = self.times.len();
        // At each time: the change in the rates at risk, and the events' weights and rates.
        let mut sums = vec![[0.0; 3]; count + 1];
        for (((&[from, to], &rate), &weight), &event) in
            self.spans.iter().zip(rates).zip(weights).zip(&self.events)
        {
            let (own, event) = (&mut sums[to as usize], f64::from(event));
            *own = [own[0] + rate, own[1] + event * f64::from(weight), own[2] + event * rate];
            if from > 0 {
                sums[from as usize][0] -= rate;
            }
        }
        let (mut cumulative, mut at_risk) = (vec![[0.0; 2]; count + 1], 0.0);
        let (mut lefts, mut shares) = (Vec::with_capacity(count), Vec::with_capacity(count));
        for ((&[change, weight, rate], &ties), own) in
            sums[1..].iter().zip(&self.ties).zip(&mut cumulative[1..]).rev()
        {
            at_risk += change;
            let each = if ties > 1 { 1.0 / f64::from(ties) } else { 1.0 };
            for gone in (0..ties).map(|j| f64::from(j) * each) {
                let left = larger(larger(at_risk, rate) - gone * rate, 1e-200);
                let step = weight * each / left;
                *own = [own[0] + step, own[1] + (1.0 - gone) * step];
                lefts.push(left);
                shares.push(weight * each);
            }
        }
        (0..count)
            .for_each(|k| cumulative[k + 1] = cumulative[k + 1].map(|x| x + cumulative[k][0]));
        vectorised(
            #[inline(always)]
            || lefts.iter_mut().for_each(|left| *left = ln(*left)),
        );
        Hazard { cumulative, loss: dot(&lefts, &shares) }
    }
}

impl Hazard {
    #[inline(always)]
    fn over(&self, [from, to]: [u32; 2], event: bool) -> f64 {
        self.cumulative[to as usize][usize::from(event)] - self.cumulative[from as usize][0]
    }
}

/// The intercept changes nothing, and stays wherever the search leaves it.
pub struct Posterior<'a> {
    pub sample: &'a Sample<'a>,
    pub risks: &'a Risks,
    pub prior: &'a Prior<'a>,
    pub weights: &'a [f32],
}

#[inline(always)]
pub fn relative_hazard(eta: f64) -> f64 {
    exp(larger(smaller(eta, 100.0), -100.0))
}

impl Posterior<'_> {
    /// The baseline hazard, its loss counting the events' own terms, and each row's weighted rate.
    pub fn hazard(&self, at: &[f64]) -> Result<(Hazard, Vec<f64>), Failure> {
        let mut rates = vec![0.0; self.sample.len()];
        self.sample.means(at, &mut rates)?;
        let events = rates.iter().zip(self.weights).zip(&self.risks.events);
        let own: f64 =
            events.map(|((eta, &w), &event)| f64::from(event) * f64::from(w) * eta).sum();
        vectorised(
            #[inline(always)]
            || {
                for (rate, &weight) in rates.iter_mut().zip(self.weights) {
                    *rate = f64::from(weight) * relative_hazard(*rate);
                }
            },
        );
        let hazard = self.risks.hazard(self.weights, &rates);
        Ok((Hazard { loss: hazard.loss - own, ..hazard }, rates))
    }
}

impl Objective for Posterior<'_> {
    fn evaluate(&self, at: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        let (hazard, rates) = self.hazard(at)?;
        self.sample.weigh(at, gradient, |block, slopes| {
            for (i, slope) in block.zip(slopes) {
                let expected = (rates[i] * self.risks.exposure_at(&hazard, i)) as f32;
                *slope = expected - f32::from(self.risks.events[i]) * self.weights[i];
            }
        })?;
        Ok(hazard.loss + self.prior.penalty(at, gradient))
    }

    /// That of a Poisson regression with the baseline held still, which is near enough.
    fn curvature(&self, at: &[f64]) -> Result<Curvature, Failure> {
        let (hazard, rates) = self.hazard(at)?;
        let expected =
            |(i, rate): (usize, f64)| (rate * self.risks.exposure_at(&hazard, i)).max(0.0) as f32;
        let weights: Vec<f32> = rates.into_iter().enumerate().map(expected).collect();
        let mut information = self.sample.rough_cross(Some(&weights))?;
        self.prior.add_precision(0, &mut information, 0);
        Ok(Curvature(vec![factor(information)?]))
    }

    fn curvature_cost(&self) -> usize {
        (self.sample.width() / 10).clamp(6, 40)
    }
}

#[cfg(test)]
#[test]
fn efrons_hazard_by_hand() {
    // Two of four tie at time one, and a fifth row enters after it.
    let spell = |entry, exit, event| Spell { stratum: 0.0, entry, exit, event };
    let spells = [(0., 1., true), (0., 1., true), (0., 2., false), (0., 3., true), (1., 4., false)];
    let risks = Risks::new(&spells.map(|(entry, exit, event)| spell(entry, exit, event)));
    let hazard = risks.hazard(&[1.0; 5], &[1.0; 5]);
    let (tied, first) = (1.0 / 4.0 + 0.5 / 3.0, 1.0 / 4.0 + 1.0 / 3.0);
    for (place, expected) in [tied, tied, first, first + 0.5, 0.5].into_iter().enumerate() {
        assert!((risks.exposure_at(&hazard, place) - expected).abs() < 1e-12);
    }
    assert!((hazard.loss - 24f64.ln()).abs() < 1e-8);
}

#[cfg(test)]
#[test]
fn a_time_in_another_stratum_is_no_tie() {
    let spell = Spell { stratum: 0.0, entry: 0.0, exit: 1.0, event: true };
    let risks = Risks::new(&[spell; 2]);
    let hazard = risks.hazard(&[1.0; 2], &[1.0; 2]);
    assert_eq!(risks.exposure(&hazard, &Spell { stratum: 1.0, ..spell }), 0.0);
}
