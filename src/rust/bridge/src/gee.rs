//! Estimating equations, to and from R's lists.

use extendr_api::prelude::*;
use lacuna_core::model::gee::{Gee, Structure};

use crate::decode::{field, link, matrix, places, vector};
use crate::{Outcome, answer, encode};

/// `NULL` if no solution is found.
#[extendr]
fn gee_fit(model: Robj) -> Robj {
    answer(|| {
        let Ok(found) = decode(&model)?.solve() else { return Ok(().into()) };
        let fit = list!(
            coefficients = encode::numbers(&found.coefficients),
            influence = encode::matrix(&found.influence),
            correlation = encode::matrix(&found.working.correlation),
            dispersion = found.working.dispersion
        );
        Ok(fit.into())
    })
}

fn decode(model: &Robj) -> Outcome<Gee> {
    let own = |name| vector(&field(model, name)?);
    let y = own("y")?;
    let (x, subjects) =
        (matrix(&field(model, "x")?, y.len())?, places::<u32>(&field(model, "subjects")?)?);
    let rows = subjects.chunk_by(|a, b| a == b).scan(0, |end, run| {
        *end += run.len();
        Some(*end - run.len()..*end)
    });
    Ok(Gee {
        x: x.transpose().cloned(),
        y,
        offset: own("offset")?,
        weights: own("weights")?,
        subjects: rows.collect(),
        visits: places(&field(model, "visits")?)?,
        link: link(model)?,
        structure: match field(model, "corstr")?.as_str() {
            Some("exchangeable") => Structure::Exchangeable,
            Some("ar1") => Structure::Autoregressive,
            Some("unstructured") => Structure::Unstructured,
            _ => Structure::Independence,
        },
    })
}

extendr_module! {
    mod gee;
    fn gee_fit;
}
