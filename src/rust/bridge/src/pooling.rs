//! Pooling, joint tests and regressions across imputations, to and from R's lists.

use extendr_api::prelude::*;
use lacuna_core::model::exact::Flaw;
use lacuna_core::pool::joint::{self, Test};
use lacuna_core::pool::regress::{Cells, Factor, Fitted, Model, Variable};
use lacuna_core::pool::{Pooled, Term, pool_each, pool_without_each};
use lacuna_core::sampler::run::thread_pool;

use crate::decode::{count, each, field, link, number, numbers, optional, place, places, vector};
use crate::{Outcome, answer, encode};

/// `estimates` and `variances` hold one imputation after another; `df` is for each term. With
/// `jackknife`, the terms are pooled without each imputation in turn.
#[extendr]
fn pool_terms(estimates: Robj, variances: Robj, df: Robj, jackknife: Robj) -> Robj {
    answer(|| {
        let pool = if jackknife.as_bool() == Some(true) { pool_without_each } else { pool_each };
        let terms = pool(numbers(&estimates)?, numbers(&variances)?, numbers(&df)?);
        let each =
            |part: fn(&Term) -> f64| encode::numbers(&terms.iter().map(part).collect::<Vec<_>>());
        let table = list!(
            estimate = each(|term| term.estimate),
            within = each(|term| term.within),
            between = each(|term| term.between),
            total = each(|term| term.total),
            rvi = each(|term| term.rvi),
            lambda = each(|term| term.lambda),
            fmi = each(|term| term.fmi),
            df = each(|term| term.df)
        );
        Ok(table.into())
    })
}

#[extendr]
fn pool_matrices(estimates: Robj, covariances: Robj, terms: Robj) -> Robj {
    answer(|| {
        let pooled =
            Pooled::new(numbers(&estimates)?, numbers(&covariances)?, number(&terms)? as usize);
        let [within, between, total] =
            [pooled.within, pooled.between, pooled.total].map(|x| encode::numbers(&x));
        Ok(list!(within = within, between = between, total = total).into())
    })
}

fn test(test: Test) -> Robj {
    list!(statistic = test.statistic, df = test.df, rvi = test.rvi).into()
}

/// `NULL` where the covariance is singular, as in [`wald_chi_squares`].
#[extendr]
fn test_wald(estimates: Robj, covariances: Robj, terms: Robj, df: Robj) -> Robj {
    answer(|| {
        let found = joint::wald(
            numbers(&estimates)?,
            numbers(&covariances)?,
            number(&terms)? as usize,
            number(&df)?,
        );
        Ok(found.map_or(().into(), test))
    })
}

#[extendr]
fn wald_chi_squares(estimates: Robj, covariances: Robj, terms: Robj) -> Robj {
    answer(|| {
        let found = joint::chi_squares(
            numbers(&estimates)?,
            numbers(&covariances)?,
            number(&terms)? as usize,
        );
        Ok(found.map_or(().into(), |statistics| encode::numbers(&statistics)))
    })
}

#[extendr]
fn test_chi_squares(statistics: Robj, df: Robj) -> Robj {
    answer(|| Ok(test(joint::combine_chi_squares(numbers(&statistics)?, number(&df)?))))
}

#[extendr]
fn test_likelihood(statistics: Robj, shared: Robj, df: Robj, is_joint: Robj) -> Robj {
    answer(|| {
        let is_joint = is_joint.as_bool().ok_or("expected TRUE or FALSE")?;
        Ok(test(joint::likelihood_ratio(
            numbers(&statistics)?,
            number(&shared)?,
            number(&df)?,
            is_joint,
        )))
    })
}

#[extendr]
fn regress_all(model: Robj) -> Robj {
    answer(|| {
        let hold = |variable: &Robj| {
            let imputed = each(&field(variable, "imputed")?, |values| Ok(values.clone()))?;
            Ok((field(variable, "values")?, places(&field(variable, "rows")?)?, imputed))
        };
        let held: Vec<Held> = each(&field(&model, "variables")?, hold)?;
        let (decoded, threads) = (decode_model(&model, &held)?, count(&model, "threads")?);
        let fits = thread_pool(threads.min(decoded.imputations))?.install(|| decoded.fit_all());
        Ok(List::from_values(fits.into_iter().map(fitted)).into())
    })
}

/// A variable's R vectors, kept alive while the model borrows their numbers.
type Held = (Robj, Vec<u32>, Vec<Robj>);

fn cells(values: &Robj) -> Outcome<Cells<'_>> {
    let whole = if values.is_empty() { Some(&[][..]) } else { values.as_integer_slice() };
    whole.map_or_else(|| numbers(values).map(Cells::Numbers), |whole| Ok(Cells::Whole(whole)))
}

fn decode_model<'a>(model: &Robj, held: &'a [Held]) -> Outcome<Model<'a>> {
    let variable = |(values, rows, imputed): &'a Held| {
        let imputed = imputed.iter().map(cells).collect::<Outcome<_>>()?;
        Ok(Variable { values: numbers(values)?, rows: rows.clone(), imputed })
    };
    let factor = |factor: &Robj| {
        Ok(Factor {
            variable: place(&field(factor, "variable")?)?,
            coding: optional(factor, "coding", vector)?,
        })
    };
    Ok(Model {
        variables: held.iter().map(variable).collect::<Outcome<_>>()?,
        columns: each(&field(model, "columns")?, |column| each(column, factor))?,
        outcome: place(&field(model, "outcome")?)?,
        weights: places(&field(model, "weights")?)?,
        offsets: places(&field(model, "offsets")?)?,
        link: link(model)?,
        imputations: count(model, "imputations")?,
    })
}

fn fitted(fit: std::result::Result<Fitted, Flaw>) -> List {
    match fit {
        Err(Flaw::Collinear(column)) => list!(flaw = "collinear", column = column as i32 + 1),
        Err(Flaw::Separated(column)) => list!(flaw = "separated", column = column as i32 + 1),
        Err(Flaw::Level(column)) => list!(flaw = "level", column = column as i32 + 1),
        Ok(fit) => {
            list!(
                coefficients = encode::numbers(&fit.coefficients),
                covariance = encode::matrix(&fit.covariance),
                rows = fit.rows as f64,
                squares = fit.squares,
                total_squares = fit.total_squares
            )
        }
    }
}

extendr_module! {
    mod pooling;
    fn pool_terms;
    fn pool_matrices;
    fn test_wald;
    fn wald_chi_squares;
    fn test_chi_squares;
    fn test_likelihood;
    fn regress_all;
}
