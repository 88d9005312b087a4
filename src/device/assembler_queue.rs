//! Gathers the assembly of small jobs, so that one run of the external assembler serves several of them.
//!
//! ptxas takes as long to start as to assemble a typical kernel, and most kernels are jobs of their own. So a small job
//! stops after LLVM's backend, adds its text to this queue, and frees its thread. The texts are assembled as one
//! *batch* when there are enough of them, or when a thread has nothing else to do.
//!
//! Which texts share a batch depends on the cache and on the timing of the threads. That cannot change the output,
//! since [`Assembler::assemble_all`] gives each text the object that it would get alone.

use super::Plan;
use crate::error::Result;
use crate::session::Session;
use crate::target::{Assembled, Assembler, AssemblerInput, AssemblyScope};
use crate::threads::{Reply, ReplySender, TaskHandle};
use crate::trace::CpuStopwatch;
use bytes::Bytes;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// A batch of this many instructions takes ptxas about twenty times as long as it takes to start.
const FULL_BATCH_WEIGHT: u64 = 4096;
const MAX_TEXTS_PER_BATCH: usize = 64;
/// A small program gets smaller batches, so that each thread has about this many and the threads finish together.
const MIN_BATCHES_PER_THREAD: u64 = 4;

/// The queue of one target.
pub struct AssemblerQueue<'p> {
    assembler: &'p Assembler,
    /// The number of instructions at which the waiting texts are assembled.
    batch_weight: u64,
    waiting: Mutex<Vec<WaitingText>>,
}

/// The assembly of one job.
pub struct QueuedText {
    /// The name of the job in messages.
    pub label: String,
    pub text: Bytes,
    /// The size of the job, in instructions.
    pub weight: u64,
}

struct WaitingText {
    queued: QueuedText,
    sender: ReplySender<AssemblerReply>,
}

pub struct AssemblerReply {
    pub assembled: Result<Assembled>,
    /// The text's share of the CPU time that its batch took.
    pub cpu_time: Duration,
    /// Its share of the batch's time on the clock.
    pub wall_time: Duration,
}

impl<'p> AssemblerQueue<'p> {
    /// Returns the queue for `plan`, or `None` if its slices need no assembler or must each have a run of their own.
    pub fn new(session: &Session, plan: &'p Plan) -> Option<Self> {
        let assembler = plan.assembler.as_ref()?;
        // With `--save-temps`, each slice's job writes the assembler's input and output itself.
        if !assembler.may_share_runs() || plan.link.options.save_temps.is_some() {
            return None;
        }

        let total_weight: u64 = plan.slices.iter().map(|slice| slice.weight).sum();
        let batch_count = MIN_BATCHES_PER_THREAD * session.workers.threads() as u64;
        let batch_weight = FULL_BATCH_WEIGHT.min(total_weight / batch_count.max(1));
        Some(Self { assembler, batch_weight, waiting: Mutex::default() })
    }

    /// Returns whether a job of `weight` instructions is small enough to share a batch.
    pub fn accepts(&self, weight: u64) -> bool {
        weight < self.batch_weight
    }

    /// Adds the text of the job that runs as `task`. If that fills a batch, assembles the batch on this thread.
    pub fn add(&self, session: &Session, task: &TaskHandle, queued: QueuedText) -> Reply<AssemblerReply> {
        let (sender, reply) = task.reply_channel();
        let mut waiting = self.waiting.lock().expect("no holder panics");
        waiting.push(WaitingText { queued, sender });

        let weight: u64 = waiting.iter().map(|text| text.queued.weight).sum();
        if weight >= self.batch_weight || waiting.len() >= MAX_TEXTS_PER_BATCH {
            let batch = std::mem::take(&mut *waiting);
            drop(waiting);
            self.assemble(session, batch);
        }
        reply
    }

    /// Assembles the waiting texts on this thread, however few they are.
    pub fn flush(&self, session: &Session) {
        let batch = std::mem::take(&mut *self.waiting.lock().expect("no holder panics"));
        if !batch.is_empty() {
            self.assemble(session, batch);
        }
    }

    /// Runs the assembler on `batch`, and sends each job its object.
    fn assemble(&self, session: &Session, batch: Vec<WaitingText>) {
        let mut inputs = Vec::new();
        for WaitingText { queued, .. } in &batch {
            inputs.push(AssemblerInput { label: &queued.label, text: &queued.text, scope: AssemblyScope::default() });
        }

        let weight = batch.iter().map(|text| text.queued.weight).sum();
        let stopwatch = CpuStopwatch::start();
        let start = Instant::now();
        let assemble_all = || self.assembler.assemble_all(&session.runner, &inputs);
        let results = session.workers.with_memory(super::compile::memory_for(weight), assemble_all);

        let cpu_time = stopwatch.elapsed();
        let wall_time = start.elapsed();

        let total_length: usize = inputs.iter().map(|input| input.text.len()).sum();
        for (WaitingText { queued, sender }, assembled) in batch.into_iter().zip(results) {
            let share = queued.text.len() as f64 / total_length.max(1) as f64;
            sender.send(AssemblerReply {
                assembled,
                cpu_time: cpu_time.mul_f64(share),
                wall_time: wall_time.mul_f64(share),
            });
        }
    }
}
