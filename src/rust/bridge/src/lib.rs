//! Carries values between R and `lacuna_core`.
//!
//! No function here calls R code, or raises an R error unless R's memory runs out. A failure comes
//! back as a list with a `failed` element, and R raises it.

mod background;
mod decode;
mod encode;
mod gee;
mod likelihood;
mod methods;
mod pooling;
mod summaries;

use std::time::Duration;

use extendr_api::prelude::*;
use lacuna_core::sampler::run::{Run, guarded};

type Outcome<T> = std::result::Result<T, String>;

/// Empty once the run is stopped.
type Handle = ExternalPtr<Option<Run>>;

fn answer(work: impl FnOnce() -> Outcome<Robj>) -> Robj {
    guarded(work).unwrap_or_else(|why| list!(failed = why).into())
}

fn with_run(handle: Robj, work: impl FnOnce(&mut Option<Run>) -> Outcome<Robj>) -> Robj {
    answer(|| work(&mut *Handle::try_from(handle).map_err(|error| error.to_string())?))
}

fn running(run: &mut Option<Run>) -> Outcome<&mut Run> {
    run.as_mut().ok_or_else(|| "the run was stopped".into())
}

#[extendr]
fn run_start(plan: Robj) -> Robj {
    answer(|| Ok(Handle::new(Some(Run::start(decode::plan(&plan)?)?)).into()))
}

#[extendr]
fn run_poll(handle: Robj, seconds: Robj) -> Robj {
    with_run(handle, |run| {
        let run = running(run)?;
        let message = run.poll(Duration::from_secs_f64(decode::number(&seconds)?));
        encode::message(message, run.progress())
    })
}

#[extendr]
fn run_reply(handle: Robj, chain: Robj, outputs: Robj) -> Robj {
    with_run(handle, |run| {
        let reply = decode::each(&outputs, decode::vector)?;
        running(run)?.reply(decode::place(&chain)?, reply).map(Robj::from)
    })
}

#[extendr]
fn run_stop(handle: Robj) -> Robj {
    with_run(handle, |run| {
        *run = None;
        Ok(().into())
    })
}

#[extendr]
fn available_cores() -> Robj {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as i32).into()
}

extendr_module! {
    mod lacuna;
    fn run_start;
    fn run_poll;
    fn run_reply;
    fn run_stop;
    fn available_cores;
    use background;
    use gee;
    use likelihood;
    use pooling;
    use summaries;
}
