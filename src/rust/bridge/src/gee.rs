//! Estimating equations, to and from R's lists.

use extendr_api::prelude::*;
use lacuna_core::model::gee::{Gee, Solution, Structure};

use crate::decode::{field, link, matrix, places, vector};
use crate::{Outcome, answer, background, encode};

/// A task, whose result has no `coefficients` if no solution is found.
#[extendr]
fn gee_start(model: Robj) -> Robj {
    answer(|| {
        let gee = decode(&model)?;
        background::start(move |stop| {
            let found = gee.solve(stop);
            Ok(Box::new(move || found.map_or(List::new(0), solution).into()))
        })
    })
}

fn solution(found: Solution) -> List {
    list!(
        coefficients = encode::numbers(&found.coefficients),
        influence = encode::matrix(&found.influence),
        correlation = encode::matrix(&found.working.correlation),
        dispersion = found.working.dispersion
    )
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
    fn gee_start;
}
