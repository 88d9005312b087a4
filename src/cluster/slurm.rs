//! Starts one Slurm step of long-lived workers, and feeds them the compile jobs that the link offers.
//!
//! A *step* is Slurm's word for one run of `srun`, and a *task* is one of the step's processes: here, one worker. A
//! *job* is the compiling of one group of kernels or functions, and not a Slurm job. A job's *weight* is its size in
//! instructions.

use super::job_files::{JobDirectory, result_path};
use super::process::{ClusterProcess, Streams};
use super::protocol::{self, Request, WorkerReport, WorkerState};
use super::queue::{Event, Offer};
use super::{Distributor, srun, thread_spawn_error};
use crate::error::{Error, Result};
use crate::supervisor::TIME_TO_STOP;
use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout};
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

/// No step is started if the local cores can compile the waiting jobs within this time, as a step would not pay off.
const MIN_TIME_TO_DISTRIBUTE: Duration = Duration::from_secs(2);
/// At most one worker is requested for each this many seconds of estimated compile time.
const SECONDS_PER_WORKER: f64 = 0.5;
/// After so long with no heartbeat, a worker's job is compiled here.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(5);
/// A job is also compiled here once its worker has spent `STUCK_AFTER_SECONDS + STUCK_AFTER_ESTIMATES * estimate`
/// seconds on it, where `estimate` is the time that the job's weight suggests. A worker gets stuck when its node's disk
/// hangs, for example.
const STUCK_AFTER_SECONDS: f64 = 20.0;
const STUCK_AFTER_ESTIMATES: f64 = 10.0;
/// The estimate for any job, until some job has been compiled.
const UNKNOWN_JOB_SECONDS: f64 = 30.0;
/// How often the dispatcher checks the time when no event wakes it.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long srun is given to exit by itself after its workers have been told to exit.
const TIME_TO_EXIT: Duration = Duration::from_millis(500);

/// Starts the workers once there is enough work for them, and feeds them until the queue is closed.
pub fn dispatch(distributor: &Distributor, directory: &JobDirectory, events: &Receiver<Event>) -> Result<()> {
    let Some(wanted_workers) = wait_for_enough_work(distributor, events) else { return Ok(()) };
    let directory = directory.get_or_create()?;
    let Some(command) = srun::command(distributor, directory, wanted_workers)? else { return Ok(()) };

    let mut srun = ClusterProcess::start(command, Streams::Piped)?;
    let requests = srun.child.stdin.take().expect("the input is a pipe");
    let output = srun.child.stdout.take().expect("the output is a pipe");
    let sender = distributor.queue.events.clone();
    std::thread::Builder::new().spawn(move || forward_output(output, &sender)).map_err(thread_spawn_error)?;

    let mut pool = WorkerPool {
        distributor,
        directory,
        requests,
        idle: VecDeque::new(),
        busy: HashMap::new(),
        has_started: false,
    };
    while !distributor.queue.is_closed() {
        match events.recv_timeout(POLL_INTERVAL) {
            Ok(Event::WorkerOutput(line)) => {
                // The user may have srun put a label before each line.
                if let Ok(report) = serde_json::from_str(line.trim_start_matches(|c| c != '{')) {
                    pool.handle_report(report);
                }
            }
            Ok(Event::WorkerOutputClosed) => {
                return Err(match srun.wait_at_most(TIME_TO_STOP) {
                    Some(status) => srun.exit_error(status),
                    None => Error::input("srun", "it closed its output"),
                });
            }
            Ok(Event::QueueChanged) | Err(_) => {}
        }
        pool.take_back_lost_jobs();
        pool.assign_jobs()?;
    }

    // Dropping the pool closes the workers' input, which tells them to exit. Slurm then records the step as a success,
    // so it is worth waiting for idle workers. Otherwise srun is stopped when it is dropped.
    let will_exit_soon = pool.has_started && pool.busy.is_empty();
    drop(pool);
    if will_exit_soon {
        srun.wait_at_most(TIME_TO_EXIT);
    }
    Ok(())
}

/// Turns each line of srun's output into an event.
fn forward_output(output: ChildStdout, events: &Sender<Event>) {
    for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        drop(events.send(Event::WorkerOutput(String::from_utf8_lossy(&line).into_owned())));
    }
    drop(events.send(Event::WorkerOutputClosed));
}

/// Waits until the queue holds enough work to be worth a Slurm step. Returns how many workers that work could keep
/// busy, or `None` if the link ends first.
fn wait_for_enough_work(distributor: &Distributor, events: &Receiver<Event>) -> Option<usize> {
    let queue = &distributor.queue;
    let local_cores = distributor.session.workers.threads() as f64;
    let mut last_seen_empty = Instant::now();
    while !queue.is_closed() {
        let jobs = queue.waiting_jobs();
        if jobs == 0 {
            last_seen_empty = Instant::now();
        } else if !distributor.uses_local_cores {
            // Every job is to be distributed, so ask for as many workers as can be had.
            return Some(usize::MAX);
        } else if let Some(seconds) = queue.waiting_seconds() {
            if seconds / local_cores > MIN_TIME_TO_DISTRIBUTE.as_secs_f64() {
                return Some(jobs.min((seconds / SECONDS_PER_WORKER) as usize));
            }
        } else if last_seen_empty.elapsed() > MIN_TIME_TO_DISTRIBUTE {
            // Jobs have waited this long and still none has finished to give an estimate, so the jobs are slow.
            return Some(jobs);
        }

        // Wait for a change, and discard all other pending events, since the next round looks at the whole queue.
        drop(events.recv_timeout(POLL_INTERVAL));
        while events.try_recv().is_ok() {}
    }
    None
}

/// The workers of the Slurm step, as their reports show them.
struct WorkerPool<'a> {
    distributor: &'a Distributor<'a>,
    directory: &'a Path,
    requests: ChildStdin,
    idle: VecDeque<IdleWorker>,
    /// The job of each busy worker, by the worker's Slurm task number.
    busy: HashMap<u32, Assignment>,
    /// Whether any worker has reported.
    has_started: bool,
}

struct IdleWorker {
    task: u32,
    machine: String,
}

struct Assignment {
    offer: Offer,
    machine: String,
    start: Instant,
    last_heartbeat: Instant,
}

impl Assignment {
    /// Returns whether the job has taken far longer than its weight suggests.
    fn is_stuck(&self, seconds_per_weight: Option<f64>) -> bool {
        let estimate = match seconds_per_weight {
            Some(rate) => rate * self.offer.weight as f64,
            None => UNKNOWN_JOB_SECONDS,
        };
        self.start.elapsed().as_secs_f64() > STUCK_AFTER_SECONDS + STUCK_AFTER_ESTIMATES * estimate
    }
}

impl WorkerPool<'_> {
    fn handle_report(&mut self, WorkerReport { task, machine, state }: WorkerReport) {
        self.has_started = true;
        if let WorkerState::Working(job) = state {
            if let Some(assignment) = self.busy.get_mut(&task)
                && assignment.offer.id == job
            {
                assignment.last_heartbeat = Instant::now();
            }
            return;
        }

        // Any other report ends the worker's assignment. Unless its offer is completed below, dropping the assignment
        // hands the job back, to be compiled on this machine.
        let assignment = self.busy.remove(&task);
        match state {
            WorkerState::Refuses(reason) => self.distributor.warn(&format!("the worker on {machine}: {reason}")),
            WorkerState::Crashed => {}
            WorkerState::Done(job) => {
                if let Some(Assignment { offer, .. }) = assignment
                    && offer.id == job
                {
                    offer.complete(result_path(self.directory, job));
                }
                self.idle.push_back(IdleWorker { task, machine });
            }
            _ => self.idle.push_back(IdleWorker { task, machine }),
        }
    }

    /// Hands back the jobs of workers that are silent or stuck. Such a worker gets no further job, unless it later
    /// reports that its job has ended.
    fn take_back_lost_jobs(&mut self) {
        for (_, lost) in self.busy.extract_if(|_, assignment| assignment.last_heartbeat.elapsed() > HEARTBEAT_TIMEOUT) {
            self.distributor.warn(&format!("a worker on {} has died, or does not answer", lost.machine));
        }

        let rate = self.distributor.queue.seconds_per_weight();
        for (_, stuck) in self.busy.extract_if(|_, assignment| assignment.is_stuck(rate)) {
            self.distributor.warn(&format!("a job on {} seems to be stuck", stuck.machine));
        }
    }

    /// Gives the largest waiting jobs to the idle workers.
    fn assign_jobs(&mut self) -> Result<()> {
        while !self.idle.is_empty()
            && let Some(offer) = self.distributor.queue.take_largest()
        {
            let IdleWorker { task, machine } = self.idle.pop_front().expect("a worker is idle");
            offer.files.write(self.directory, offer.id)?;
            // A failed write means that srun has ended. Its output is then about to close, and `dispatch` reports the
            // cause when that happens.
            drop(self.requests.write_all(protocol::to_line(&Request { task, job: offer.id }).as_bytes()));

            let now = Instant::now();
            self.busy.insert(task, Assignment { offer, machine, start: now, last_heartbeat: now });
        }
        Ok(())
    }
}
