//! Runs chains in the background while the caller polls. Nothing here calls the caller: a chain
//! that needs a formula computed posts a request and waits for the reply.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use super::chain::Imputation;
use super::monitor::Statistic;
use super::plan::Plan;
use super::rounds::run_chains;
use crate::Failure;

/// What a chain may ask of the caller.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Task {
    /// The values for the gaps of each of a formula's outputs.
    Compute,
    /// A weight for each candidate of a step. The details are their rows and their values.
    Weigh,
    /// A step's values. The details are its observed rows, its recipients, and their two limits.
    Draw,
    /// For each candidate, each computed column of the analysis model. The details are
    /// some rows, and their candidates' values, one for each row after another.
    Evaluate,
}

#[derive(Debug)]
pub struct Request {
    pub chain: usize,
    pub task: Task,
    /// The formula or the step.
    pub index: usize,
    /// For any random numbers that the caller draws.
    pub seed: i32,
    /// The current values in the gaps of each input.
    pub inputs: Vec<Vec<f64>>,
    pub details: Vec<Vec<f64>>,
}

pub type Reply = Vec<Vec<f64>>;

#[derive(Debug)]
pub enum Message {
    Request(Request),
    /// Sent before any imputation.
    Watching(Vec<Statistic>),
    Imputation(Imputation),
    Done,
    /// See [`Failure::Bounds`].
    Bounds {
        step: usize,
        row: u32,
        limits: (f64, f64),
    },
    Failed(String),
}

pub(crate) type Post = (Message, Option<Sender<Reply>>);

/// Counts of steps.
#[derive(Default)]
pub(crate) struct Progress {
    pub done: AtomicUsize,
    pub all: AtomicUsize,
}

/// The chains' end of the line to the caller.
pub(crate) struct Caller {
    post: Sender<Post>,
    pub stop: Arc<AtomicBool>,
    pub progress: Arc<Progress>,
}

impl Caller {
    pub fn new() -> (Self, Receiver<Post>) {
        let (post, posts) = channel();
        (Self { post, stop: Arc::default(), progress: Arc::default() }, posts)
    }

    pub fn tell(&self, message: Message) -> Result<(), Failure> {
        self.post.send((message, None)).map_err(|_| Failure::Stopped)
    }

    pub fn go_on(&self) -> Result<(), Failure> {
        if self.stop.load(Ordering::Relaxed) { Err(Failure::Stopped) } else { Ok(()) }
    }

    pub fn ask(&self, request: Request) -> Result<Reply, Failure> {
        let (sender, reply) = channel();
        self.post.send((Message::Request(request), Some(sender))).map_err(|_| Failure::Stopped)?;
        reply.recv().map_err(|_| Failure::Stopped)
    }
}

/// The caller's end. Dropping it stops every chain, waiting or working.
pub struct Run {
    posts: Receiver<Post>,
    waiting: HashMap<usize, Sender<Reply>>,
    stop: Arc<AtomicBool>,
    progress: Arc<Progress>,
}

impl Run {
    pub fn start(plan: Plan) -> Result<Self, String> {
        let (caller, posts) = Caller::new();
        let (stop, progress) = (caller.stop.clone(), caller.progress.clone());
        progress.all.store(plan.work(plan.swept + plan.sweeps), Ordering::Relaxed);
        thread_pool(plan.threads.min(plan.chains.len()))?.spawn(move || {
            let last = match guarded(|| run_chains(plan, &caller)) {
                Ok(()) => Message::Done,
                Err(why) => Message::Failed(why),
            };
            // The caller may have gone, and then nobody is left to tell.
            caller.tell(last).ok();
        });
        Ok(Self { posts, waiting: HashMap::new(), stop, progress })
    }

    /// The next message, if one comes within `patience`.
    pub fn poll(&mut self, patience: Duration) -> Option<Message> {
        match self.posts.recv_timeout(patience) {
            Ok((message, reply)) => {
                if let (Message::Request(request), Some(reply)) = (&message, reply) {
                    self.waiting.insert(request.chain, reply);
                }
                Some(message)
            }
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => {
                Some(Message::Failed("the run has ended".into()))
            }
        }
    }

    pub fn reply(&mut self, chain: usize, reply: Reply) -> Result<(), String> {
        let waiting = self.waiting.remove(&chain);
        waiting.and_then(|chain| chain.send(reply).ok()).ok_or_else(|| "no such request".into())
    }

    /// The share of all steps that is done.
    pub fn progress(&self) -> f64 {
        let Progress { done, all } = &*self.progress;
        done.load(Ordering::Relaxed) as f64 / all.load(Ordering::Relaxed).max(1) as f64
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
    }
}

/// A pool for one call: the global one would hang in a forked child.
pub fn thread_pool(threads: usize) -> Result<rayon::ThreadPool, String> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads.max(1))
        .build()
        .map_err(|error| error.to_string())
}

/// Turns a panic into an error value.
pub fn guarded<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<&str>().map(|text| text.to_string());
        Err(text.or_else(|| panic.downcast_ref::<String>().cloned()).unwrap_or_default())
    })
}
