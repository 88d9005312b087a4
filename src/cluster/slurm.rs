//! Feeds one Slurm step of long-lived workers.

use super::helper::Helper;
use super::parcel::{JobFolder, result_file};
use super::protocol::{self, Order, Report, State};
use super::queue::{Event, Offer};
use super::{Distributor, no_thread, srun};
use crate::error::{Error, Result};
use crate::session::TIME_TO_STOP;
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::ChildStdin;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

/// A link that has less left to compile is done before a step would pay.
const SHORTEST_DISTRIBUTED: Duration = Duration::from_secs(2);
/// A worker is worth starting for so much work.
const SECONDS_PER_WORKER: f64 = 0.5;
/// After so long with no word of a job, it is compiled here.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);
/// The same for a job that takes so much longer than its weight suggests, as when its node's disk hangs.
const STUCK_AFTER_SECONDS: f64 = 20.0;
const STUCK_AFTER_ESTIMATES: f64 = 10.0;
/// The estimate, until some job has ended.
const UNKNOWN_JOB_SECONDS: f64 = 30.0;
const TICK: Duration = Duration::from_millis(100);
/// srun ends by itself within this, once its workers have.
const TIME_TO_LEAVE: Duration = Duration::from_millis(500);

pub fn serve(distributor: &Distributor, folder: &JobFolder, events: &Receiver<Event>) -> Result<()> {
    let Some(wanted) = wait_for_enough_work(distributor, events) else { return Ok(()) };
    let folder = folder.path()?;
    let Some(command) = srun::command(distributor, folder, wanted)? else { return Ok(()) };
    let mut srun = Helper::start_piped(command)?;
    let (orders, reports) = srun.child.stdin.take().zip(srun.child.stdout.take()).expect("both are pipes");
    let to_us = distributor.queue.events.clone();
    let read_reports = move || {
        for line in BufReader::new(reports).split(b'\n').map_while(Result::ok) {
            drop(to_us.send(Event::Line(String::from_utf8_lossy(&line).into_owned())));
        }
        drop(to_us.send(Event::EndOfLines));
    };
    std::thread::Builder::new().spawn(read_reports).map_err(no_thread)?;

    let mut step = Step { distributor, folder, orders, idle: Vec::new(), busy: HashMap::new(), has_started: false };
    while !distributor.queue.has_ended() {
        match events.recv_timeout(TICK) {
            Ok(Event::Line(line)) => {
                // The user may have srun label each line.
                let report = serde_json::from_str(line.trim_start_matches(|c| c != '{'));
                report.map_or((), |report| step.hear(report))
            }
            Ok(Event::EndOfLines) => {
                let status = srun.wait_at_most(TIME_TO_STOP);
                return Err(status.map_or(Error::input("srun", "it closed its output"), |status| srun.failure(status)));
            }
            Ok(Event::QueueChanged) | Err(_) => {}
        }
        step.take_back_lost_jobs();
        step.feed()?;
    }
    // The end of their input tells the workers to leave, and Slurm then records a success.
    let may_leave = step.has_started && step.busy.is_empty();
    drop(step);
    if may_leave {
        srun.wait_at_most(TIME_TO_LEAVE);
    }
    Ok(())
}

/// Returns how many workers that work could keep busy, or `None` if the link ends first.
fn wait_for_enough_work(distributor: &Distributor, events: &Receiver<Event>) -> Option<usize> {
    let (queue, cores) = (&distributor.queue, distributor.session.workers.threads() as f64);
    let mut empty_until = Instant::now();
    while !queue.has_ended() {
        let jobs = queue.waiting_jobs();
        match queue.waiting_seconds() {
            _ if jobs == 0 => empty_until = Instant::now(),
            _ if !distributor.uses_local_cores => return Some(usize::MAX),
            Some(seconds) if seconds / cores > SHORTEST_DISTRIBUTED.as_secs_f64() => {
                return Some(jobs.min((seconds / SECONDS_PER_WORKER) as usize));
            }
            // There is no estimate, since the first jobs are that slow.
            None if empty_until.elapsed() > SHORTEST_DISTRIBUTED => return Some(jobs),
            _ => {}
        }
        drop(events.recv_timeout(TICK));
        events.try_iter().for_each(drop);
    }
    None
}

struct Step<'a> {
    distributor: &'a Distributor<'a>,
    folder: &'a Path,
    orders: ChildStdin,
    /// Each is a worker's task and its machine.
    idle: Vec<(u32, String)>,
    busy: HashMap<u32, Assignment>,
    has_started: bool,
}

struct Assignment {
    offer: Offer,
    machine: String,
    start: Instant,
    last_heard: Instant,
}

impl Step<'_> {
    fn hear(&mut self, Report { task, machine, state }: Report) {
        self.has_started = true;
        if let State::Working(job) = state {
            let own = self.busy.get_mut(&task).filter(|assignment| assignment.offer.number == job);
            return own.map_or((), |assignment| assignment.last_heard = Instant::now());
        }
        match (state, self.busy.remove(&task)) {
            (State::Refuses(reason), _) => return self.distributor.warn(&format!("the worker on {machine}: {reason}")),
            (State::Crashed, _) => return,
            (State::Done(job), Some(Assignment { offer, .. })) if offer.number == job => {
                offer.fulfil(result_file(self.folder, job))
            }
            _ => {}
        }
        self.idle.push((task, machine));
    }

    /// Such a worker gets no more, unless it does end its job.
    fn take_back_lost_jobs(&mut self) {
        for (_, lost) in self.busy.extract_if(|_, assignment| assignment.last_heard.elapsed() > LONGEST_SILENCE) {
            self.distributor.warn(&format!("a worker on {} has died, or does not answer", lost.machine));
        }
        let rate = self.distributor.queue.seconds_per_weight();
        let is_stuck = |_: &u32, Assignment { offer, start, .. }: &mut Assignment| {
            let estimate = rate.map_or(UNKNOWN_JOB_SECONDS, |rate| rate * offer.parcel.weight as f64);
            start.elapsed().as_secs_f64() > STUCK_AFTER_SECONDS + STUCK_AFTER_ESTIMATES * estimate
        };
        for (_, stuck) in self.busy.extract_if(is_stuck) {
            self.distributor.warn(&format!("a job on {} seems to be stuck", stuck.machine));
        }
    }

    fn feed(&mut self) -> Result<()> {
        while !self.idle.is_empty()
            && let Some(offer) = self.distributor.queue.take_largest()
        {
            let (task, machine) = self.idle.remove(0);
            offer.parcel.write(self.folder, offer.number)?;
            // If srun has ended, its output is about to, and says why.
            drop(self.orders.write_all(protocol::line(&Order { task, job: offer.number }).as_bytes()));
            self.busy.insert(task, Assignment { offer, machine, start: Instant::now(), last_heard: Instant::now() });
        }
        Ok(())
    }
}
