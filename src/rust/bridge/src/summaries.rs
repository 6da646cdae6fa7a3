//! Summaries of columns and of chains, to and from R's vectors.

use extendr_api::prelude::*;
use lacuna_core::numeric::mixing::{Chains, burn_in};
use lacuna_core::numeric::pairwise::correlations;
use lacuna_core::numeric::row_set::RowSet;
use lacuna_core::numeric::summary::Summary;
use lacuna_core::sampler::stopping::Stopping;

use crate::decode::{self, each, number, numbers, places};
use crate::{Outcome, answer, encode};

/// Five numbers for each column.
#[extendr]
fn summarise_columns(columns: Robj) -> Robj {
    answer(|| {
        let found = each(&columns, |column| Ok(Summary::of(numbers(column)?)))?;
        let five = |x: &Summary| [x.count, x.least, x.greatest, x.mean, x.spread];
        Ok(encode::numbers(&found.iter().flat_map(five).collect::<Vec<_>>()))
    })
}

/// `a` and any `b` are lists of columns or matrices, of so many `rows`.
#[extendr]
fn correlate_columns(a: Robj, b: Robj, rows: Robj) -> Robj {
    answer(|| {
        let (rows, parts) = (number(&rows)? as usize, |list| each(list, |part| Ok(part.clone())));
        let (a, b) = (parts(&a)?, parts(&b)?);
        let (a, b) = (columns_of(&a, rows)?, columns_of(&b, rows)?);
        let found = correlations(&a, (!b.is_empty()).then_some(&b[..]));
        Ok(list!(r = encode::matrix(&found.r), pairs = encode::matrix(&found.pairs)).into())
    })
}

fn columns_of(parts: &[Robj], rows: usize) -> Outcome<Vec<&[f64]>> {
    let parts: Outcome<Vec<&[f64]>> = parts.iter().map(numbers).collect();
    Ok(parts?.into_iter().flat_map(|part| part.chunks(rows.max(1))).collect())
}

/// For each pair of some sets of rows, how many they share.
#[extendr]
fn count_shared_rows(sets: Robj) -> Robj {
    answer(|| {
        let sets = each(&sets, |rows| Ok(RowSet::new(&places(rows)?)))?;
        let pairs = sets.iter().flat_map(|a| sets.iter().map(|b| a.shared(b)));
        Ok(encode::numbers(&pairs.collect::<Vec<_>>()))
    })
}

/// Four numbers for each statistic. `values` are by sweep, within chain, within statistic. R-hat
/// and the effective size take far longer, and are left out unless `ranked`.
#[extendr]
fn summarise_chains(values: Robj, sweeps: Robj, errors: Robj, ranked: Robj) -> Robj {
    answer(|| {
        let ranked = ranked.as_bool().ok_or("expected TRUE or FALSE")?;
        let (values, sweeps, errors) =
            (numbers(&values)?, number(&sweeps)? as usize, numbers(&errors)?);
        let four = |(values, &error): (&[f64], &f64)| {
            let kept = values.chunks(sweeps).flat_map(|chain| &chain[burn_in(sweeps)..]);
            let chains = Chains::new(kept.copied().collect(), sweeps - burn_in(sweeps));
            let (rhat, size) = if ranked { chains.rhat_and_size() } else { (f64::NAN, f64::NAN) };
            [rhat, size, chains.autocorrelation(), chains.memory(error)]
        };
        let each = values.chunks((values.len() / errors.len().max(1)).max(1)).zip(errors);
        Ok(encode::numbers(&each.flat_map(four).collect::<Vec<_>>()))
    })
}

/// [`Stopping::sweeps`]. `values` are by statistic, within sweep, within chain, and `sweeps` are
/// those that were run, the least and the most.
#[extendr]
fn stopping_sweep(statistics: Robj, values: Robj, sweeps: Robj) -> Robj {
    answer(|| {
        let &[swept, least, most] = numbers(&sweeps)? else { return Err("expected three".into()) };
        let (statistics, swept) = (&decode::statistics(&statistics)?, swept as usize);
        let watched: Vec<_> = numbers(&values)?.chunks((statistics.len() * swept).max(1)).collect();
        let stopping = Stopping { statistics, least: least as usize, most: most as usize };
        Ok((stopping.sweeps(&watched, swept) as f64).into())
    })
}

/// The sums of a matrix's rows within each of `count` groups, column after column.
#[extendr]
fn sum_by_group(matrix: Robj, groups: Robj, count: Robj) -> Robj {
    answer(|| {
        let (groups, count) = (places::<u32>(&groups)?, number(&count)? as usize);
        let columns = numbers(&matrix)?.chunks(groups.len().max(1));
        let mut sums = vec![0.0; count * columns.len()];
        for (sums, column) in sums.chunks_mut(count).zip(columns) {
            groups.iter().zip(column).for_each(|(&group, x)| sums[group as usize] += x);
        }
        Ok(encode::numbers(&sums))
    })
}

extendr_module! {
    mod summaries;
    fn summarise_columns;
    fn correlate_columns;
    fn count_shared_rows;
    fn summarise_chains;
    fn stopping_sweep;
    fn sum_by_group;
}
