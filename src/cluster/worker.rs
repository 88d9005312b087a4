//! Runs jobs from their files, with nothing of the link that wrote them.

use super::parcel::{Returned, blob_file, job_file, result_file};
use super::protocol::{self, HEARTBEAT, LONGEST_REASON, Order, Report, State};
use crate::error::{Error, Result};
use crate::job::{Blobs, Compiled, Job, JobContext, Memo};
use crate::session::{Session, SessionOptions, Tool, ToolIdentity, cache, crash, read_file, write_atomically};
use crate::target;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Instant, SystemTime};

pub struct Worker {
    session: Session,
    /// Where the link had its assembler. If this machine has none there, it is looked for as usual.
    links_assembler: Option<PathBuf>,
    assembler: Option<(ToolIdentity, Tool)>,
    memo: Memo,
}

/// A job that this machine has been found fit for.
pub struct Accepted {
    label: String,
    job: Job,
    blobs: Blobs,
    start: (SystemTime, Instant),
}

impl Worker {
    pub fn new(links_assembler: Option<PathBuf>) -> Self {
        let options = SessionOptions { no_cache: true, jobs: Some(1), hashes_tools: true, ..SessionOptions::default() };
        Self { session: Session::new(options), links_assembler, assembler: None, memo: Memo::default() }
    }

    /// Refuses a job for another offlink, LLVM or assembler.
    pub fn accept(&mut self, file: &Path) -> Result<Accepted> {
        let (label, start) = (file.display().to_string(), (SystemTime::now(), Instant::now()));
        let job = Job::from_bytes(&read_file(file)?).map_err(|cause| Error::input(&label, cause))?;
        let mut blobs = Blobs::default();
        for hash in job.blobs() {
            blobs.add(read_file(&blob_file(file, hash))?);
        }
        self.find_assembler(&job, &label)?;
        Ok(Accepted { label, job, blobs, start })
    }

    fn find_assembler(&mut self, job: &Job, label: &str) -> Result<()> {
        let rules = target::family_of(&job.settings.machine.triple).assembler;
        let Some((wanted, rules)) = job.settings.assembler.as_ref().zip(rules) else { return Ok(()) };
        if self.assembler.as_ref().is_some_and(|(known, _)| *known == wanted.identity) {
            return Ok(());
        }
        let at_same_path = self.links_assembler.as_deref().filter(|path| path.is_file());
        let tool = at_same_path.map_or_else(|| rules.find(&self.session.tools), |path| Ok(Tool::new(path)))?;
        let identity = self.session.identity_of(&tool)?;
        if identity != wanted.identity {
            let cause = format!("the job is for another {} than {}", tool.name(), tool.program().display());
            return Err(Error::input(label, cause));
        }
        self.assembler = Some((identity, tool));
        Ok(())
    }

    pub fn compile(&self, accepted: &Accepted) -> Result<Compiled> {
        let (runner, assembler) = (&self.session.runner, self.assembler.as_ref().map(|(_, tool)| tool));
        let run = |Accepted { label, job, blobs, .. }: &Accepted| {
            job.run(blobs, &JobContext { label, runner, assembler, memo: &self.memo, keep_stage: None })
        };
        // The workers have the stack that LLVM needs.
        Ok(self.session.workers.map(std::slice::from_ref(accepted), run)?.remove(0))
    }

    /// As one task of a Slurm step, runs the jobs in `folder` that the link gives it.
    pub fn serve(&mut self, folder: &Path) -> Result<()> {
        let task = std::env::var("SLURM_PROCID").ok().and_then(|number| number.parse().ok());
        let task = task.ok_or_else(|| Error::Usage("a link starts this command through srun".into()))?;
        // Locked while reporting, so that no heartbeat follows the end of its job.
        let current: Arc<Mutex<Option<u64>>> = Arc::default();
        let beating = Arc::clone(&current);
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(HEARTBEAT);
                beating.lock().expect("no holder panics").inspect(|&job| report(task, State::Working(job)));
            }
        });

        crash::leave_last_words(protocol::line(&Report { task, machine: this_machine(), state: State::Crashed }));
        report(task, State::Started);
        for number in jobs_for(task) {
            *current.lock().expect("no holder panics") = Some(number);
            let state = self.run_in(folder, number).unwrap_or_else(|error| {
                // The folder's own name is random, and would tell the user nothing.
                let reason = error.to_string().replace(&format!("{}: ", job_file(folder, number).display()), "");
                State::Refuses(reason[..reason.floor_char_boundary(LONGEST_REASON)].to_owned())
            });
            let refuses = matches!(state, State::Refuses(_));
            *current.lock().expect("no holder panics") = None;
            report(task, state);
            if refuses {
                break;
            }
        }
        Ok(())
    }

    fn run_in(&mut self, folder: &Path, number: u64) -> Result<State> {
        if !folder.is_dir() {
            let cause = "it cannot see this folder; set OFFLINK_SHARED_DIR to one that all nodes share";
            return Err(Error::input(folder.parent().unwrap_or(folder).display(), cause));
        }
        let accepted = self.accept(&job_file(folder, number))?;
        let Ok(compiled) = self.compile(&accepted) else { return Ok(State::Failed(number)) };
        write_atomically(&result_file(folder, number), &accepted.for_link(compiled))?;
        Ok(State::Done(number))
    }
}

impl Accepted {
    /// The file that takes `compiled` back to the link.
    pub fn for_link(&self, compiled: Compiled) -> Vec<u8> {
        let (start, seconds) = (self.start.0, self.start.1.elapsed().as_secs_f64());
        let returned = Returned { compiled, start, seconds, machine: this_machine(), process: std::process::id() };
        cache::seal(&self.job.key(), &returned)
    }
}

/// A thread of its own reads the orders, since srun would hold up all workers for one that does not.
fn jobs_for(task: u32) -> mpsc::Receiver<u64> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let orders =
            std::io::stdin().lines().map_while(Result::ok).flat_map(|line| serde_json::from_str::<Order>(&line));
        orders.filter(|order| order.task == task).try_for_each(|order| sender.send(order.job))
    });
    receiver
}

fn report(task: u32, state: State) {
    drop(std::io::stdout().write_all(protocol::line(&Report { task, machine: this_machine(), state }).as_bytes()));
}

fn this_machine() -> String {
    let host_name = || std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or("another machine".into());
    std::env::var("SLURMD_NODENAME").unwrap_or_else(|_| host_name().trim_end().to_owned())
}
