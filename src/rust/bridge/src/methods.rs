//! Each method's options, from R's list.

use std::sync::Arc;

use extendr_api::prelude::*;
use lacuna_core::method::Choice;
use lacuna_core::method::joint::{Coding, Options};
use lacuna_core::method::reference::{self, Assumption, Trial};
use lacuna_core::model::joint::prior::Named;

use crate::Outcome;
use crate::decode::{count, field, flag, matrix, number, optional, places, vector};

pub fn method(method: &Robj) -> Outcome<Choice> {
    let prior = optional(method, "prior", number)?.unwrap_or(1.0);
    let (is, donors) = (|name| flag(method, name), || count(method, "donors"));
    let columns = |name| Ok::<_, String>(optional(method, name, places)?.unwrap_or_default());
    Ok(match field(method, "name")?.as_str().ok_or("expected text")? {
        "pmm" if is("nominal")? => Choice::ClassMatching { donors: donors()?, prior },
        "pmm" => Choice::Matching { donors: donors()?, classic: is("classic")?, prior },
        "normal" => Choice::Normal { truncated: is("truncated").ok(), prior },
        "logit" => Choice::Logit { ordered: is("ordered")?, augment: is("augment")?, prior },
        "count" => {
            Choice::Count { poisson: is("poisson")?, exposure: columns("exposure")?.pop(), prior }
        }
        "two_part" => Choice::TwoPart {
            donors: donors().ok().filter(|_| is("lognormal") == Ok(false)),
            logs: columns("logs")?.pop(),
            prior,
        },
        "interval" => Choice::Interval { prior },
        "hot_deck" => Choice::HotDeck { donors: donors()?, together: columns("partners")? },
        "tree" | "forest" => Choice::Forest {
            trees: count(method, "trees")?,
            leaf: count(method, "leaf")?,
            tried: count(method, "tried").ok(),
            nominal: is("nominal")?,
        },
        "mean" => Choice::Mean { noise: is("noise")? },
        "joint_normal" => Choice::Joint(joint(method)?),
        "reference" => Choice::Reference(reference::Options {
            trial: optional(method, "trial", trial)?.map(Arc::new),
            leader: columns("partners")?.first().copied().ok_or("expected a column")?,
            cells: Arc::new(columns("cells")?),
        }),
        "function" => Choice::ByCaller { inputs: columns("inputs")? },
        other => return Err(format!("unknown method `{other}`")),
    })
}

fn joint(method: &Robj) -> Outcome<Options> {
    let coding = |name: &str| match name {
        "ordered" => Coding::Ordered,
        "nominal" => Coding::Nominal,
        "indicators" => Coding::Indicators,
        _ => Coding::Measured,
    };
    let codings = field(method, "codings")?;
    let codings = codings.as_str_iter().ok_or("expected text")?.map(coding);
    Ok(Options {
        members: places(&field(method, "partners")?)?.into_iter().zip(codings).collect(),
        prior: match field(method, "named_prior")?.as_str() {
            Some("uniform") => Named::Uniform,
            Some("jeffreys") => Named::Jeffreys,
            Some("ridge") => Named::Ridge(number(&field(method, "ridge")?)?),
            _ => Named::Default,
        },
        burnin: count(method, "burnin").ok(),
        spacing: count(method, "spacing").ok(),
        overdispersed: flag(method, "overdispersed")?,
    })
}

fn trial(trial: &Robj) -> Outcome<Trial> {
    let assumption = |name: &str| match name {
        "jump" => Assumption::Jump,
        "copy_reference" => Assumption::CopyReference,
        "copy_increments" => Assumption::CopyIncrements,
        "last_mean" => Assumption::LastMean,
        _ => Assumption::AtRandom,
    };
    let (y, assumptions) = (vector(&field(trial, "y")?)?, field(trial, "assumptions")?);
    Ok(Trial {
        centre: number(&field(trial, "centre")?)?,
        scale: number(&field(trial, "scale")?)?,
        x: matrix(&field(trial, "x")?, y.len())?,
        reference: matrix(&field(trial, "reference")?, y.len())?,
        assumptions: assumptions.as_str_iter().ok_or("expected text")?.map(assumption).collect(),
        ridge: number(&field(trial, "ridge")?)?,
        y,
    })
}
