//! The worker that runs compile jobs on another machine.
//!
//! A *job* describes the compiling of one group of kernels or functions. The worker needs only the job's files, and
//! none of the state of the link that wrote them. Under Slurm, each worker is one *task* of a run of `srun`.

use super::job_files::{JobId, RemoteResult, blob_path, job_path, result_path};
use super::protocol::{self, HEARTBEAT_INTERVAL, MAX_REASON_LENGTH, Request, WorkerReport, WorkerState};
use crate::error::{Error, Result};
use crate::files::{read_file, write_atomically};
use crate::job::{Blobs, Compiled, Job, JobContext, Memo};
use crate::session::{Session, SessionOptions};
use crate::supervisor::crash;
use crate::tools::{Tool, ToolIdentity};
use crate::trace::CpuStopwatch;
use crate::{cache, target};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, mpsc};
use std::time::SystemTime;

pub struct Worker {
    session: Session,
    /// Where the link had its assembler. If this machine has none there, the assembler is looked for as usual.
    link_assembler_path: Option<PathBuf>,
    assembler: Option<VerifiedAssembler>,
    /// The intermediate results that the jobs of this worker share.
    memo: Memo,
}

/// An assembler on this machine that has been found to be the one that a job asks for.
struct VerifiedAssembler {
    identity: ToolIdentity,
    tool: Tool,
}

/// A job with its inputs, which this machine has been found able to run.
pub struct LoadedJob {
    label: String,
    job: Job,
    blobs: Blobs,
    /// When loading began, for the link's trace.
    start_time: SystemTime,
}

/// The result of a job, with the CPU time that compiling it took.
pub struct TimedResult {
    pub compiled: Compiled,
    seconds: f64,
}

impl Worker {
    pub fn new(link_assembler_path: Option<PathBuf>) -> Self {
        // The assembler's file is hashed, so that it can be compared with the assembler that a job asks for.
        let options = SessionOptions { no_cache: true, jobs: Some(1), hashes_tools: true, ..SessionOptions::default() };
        Self { session: Session::new(options), link_assembler_path, assembler: None, memo: Memo::default() }
    }

    /// Reads the job in `file` and its inputs. Fails if the job is for another offlink, LLVM or assembler.
    pub fn load_job(&mut self, file: &Path) -> Result<LoadedJob> {
        let start_time = SystemTime::now();

        let label = file.display().to_string();

        let job = Job::from_bytes(&read_file(file)?).map_err(|cause| Error::input(&label, cause))?;
        let mut blobs = Blobs::default();
        for hash in job.blobs() {
            blobs.add(read_file(&blob_path(file, hash))?);
        }
        self.find_assembler(&job, &label)?;
        Ok(LoadedJob { label, job, blobs, start_time })
    }

    /// Finds the assembler that `job` needs, if it needs one, and checks that it is the same build as the link's.
    fn find_assembler(&mut self, job: &Job, label: &str) -> Result<()> {
        // Only some target families, or kinds of device, use an external assembler.
        let Some(rules) = target::family_of(&job.settings.machine.triple).assembler else { return Ok(()) };
        let Some(wanted) = &job.settings.assembler else { return Ok(()) };
        if self.assembler.as_ref().is_some_and(|known| known.identity == wanted.identity) {
            return Ok(());
        }

        let tool = match &self.link_assembler_path {
            Some(path) if path.is_file() => Tool::new(path),
            _ => rules.find(&self.session.tools)?,
        };
        let identity = self.session.tool_identity(&tool)?;
        if identity != wanted.identity {
            let cause = format!("the job is for another {} than {}", tool.name(), tool.program().display());
            return Err(Error::input(label, cause));
        }
        self.assembler = Some(VerifiedAssembler { identity, tool });
        Ok(())
    }

    pub fn compile(&self, loaded: &LoadedJob) -> Result<TimedResult> {
        let runner = &self.session.runner;
        let assembler = self.assembler.as_ref().map(|assembler| &assembler.tool);
        // Going through the session's workers gives the job the large stack that LLVM needs.
        let mut results = self.session.workers.map(std::slice::from_ref(loaded), |loaded| {
            let context = JobContext { label: &loaded.label, runner, assembler, memo: &self.memo, keep_stage: None };
            let start = CpuStopwatch::start();
            let compiled = loaded.job.run(&loaded.blobs, &context)?;
            Ok(TimedResult { compiled, seconds: start.elapsed().as_secs_f64() })
        })?;
        Ok(results.remove(0))
    }

    /// Runs as one task of a Slurm step: compiles the jobs in `directory` that the link requests, until standard input
    /// ends.
    pub fn serve(&mut self, directory: &Path) -> Result<()> {
        let task = std::env::var("SLURM_PROCID").ok().and_then(|number| number.parse().ok());
        let task = task.ok_or_else(|| Error::Usage("a link starts this command through srun".into()))?;
        let current_job = start_heartbeat(task);
        crash::print_on_crash(report_line(task, WorkerState::Crashed));
        report(task, WorkerState::Started);

        for id in requested_jobs(task) {
            *current_job.lock().expect("no holder panics") = Some(id);
            let outcome = self.run_requested_job(directory, id);
            *current_job.lock().expect("no holder panics") = None;

            match outcome {
                Ok(state) => report(task, state),
                Err(error) => {
                    report(task, WorkerState::Refuses(refusal_reason(&error, &job_path(directory, id))));
                    break;
                }
            }
        }
        Ok(())
    }

    /// Compiles one job and writes its result. A job that does not compile gives [`WorkerState::Failed`]. An `Err`
    /// means that the worker is at fault, and not the job.
    fn run_requested_job(&mut self, directory: &Path, id: JobId) -> Result<WorkerState> {
        if !directory.is_dir() {
            let cause = "it cannot see this directory; set OFFLINK_SHARED_DIR to one that all nodes share";
            return Err(Error::input(directory.parent().unwrap_or(directory).display(), cause));
        }

        let loaded = self.load_job(&job_path(directory, id))?;
        let Ok(result) = self.compile(&loaded) else { return Ok(WorkerState::Failed(id)) };
        write_atomically(&result_path(directory, id), &loaded.result_file_contents(result))?;
        Ok(WorkerState::Done(id))
    }
}

impl LoadedJob {
    /// Returns the bytes of the file that takes `result` back to the link, together with a checksum, the job's times
    /// and this machine's name.
    pub fn result_file_contents(&self, result: TimedResult) -> Vec<u8> {
        let result = RemoteResult {
            compiled: result.compiled,
            start: self.start_time,
            seconds: result.seconds,
            machine: machine_name(),
            process: std::process::id(),
        };
        cache::encode_entry(&self.job.key(), &result)
    }
}

/// Returns the text of `error`, short enough for a report. The job's path is left out, since its directory has a random
/// name that would tell the user nothing.
fn refusal_reason(error: &Error, job_path: &Path) -> String {
    let mut reason = error.to_string().replace(&format!("{}: ", job_path.display()), "");
    reason.truncate(reason.floor_char_boundary(MAX_REASON_LENGTH));
    reason
}

/// Starts the thread that sends heartbeats, and returns a slot for the ID of the current job. The thread sends a
/// heartbeat at each interval at which the slot holds an ID.
fn start_heartbeat(task: u32) -> Arc<Mutex<Option<JobId>>> {
    let slot: Arc<Mutex<Option<JobId>>> = Arc::default();
    let shared_slot = Arc::clone(&slot);
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(HEARTBEAT_INTERVAL);
            // The slot stays locked while reporting, so that no heartbeat follows the end of its job.
            let current_job = shared_slot.lock().expect("no holder panics");
            if let Some(id) = *current_job {
                report(task, WorkerState::Working(id));
            }
        }
    });
    slot
}

/// Returns the jobs that the link requests of the Slurm task `task`, as they come.
///
/// A separate thread reads the requests even while a job is compiled. srun sends every request to every worker, and
/// would hold up all workers if one stopped reading.
fn requested_jobs(task: u32) -> mpsc::Receiver<JobId> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        for line in std::io::stdin().lines().map_while(Result::ok) {
            let Ok(request) = serde_json::from_str::<Request>(&line) else { continue };
            if request.task != task {
                continue;
            }
            if sender.send(request.job).is_err() {
                return;
            }
        }
    });
    receiver
}

fn report(task: u32, state: WorkerState) {
    drop(std::io::stdout().write_all(report_line(task, state).as_bytes()));
}

fn report_line(task: u32, state: WorkerState) -> String {
    protocol::to_line(&WorkerReport { task, machine: machine_name(), state })
}

/// Returns Slurm's name for this node, or else its host name.
fn machine_name() -> String {
    if let Ok(name) = std::env::var("SLURMD_NODENAME") {
        return name;
    }
    match std::fs::read_to_string("/proc/sys/kernel/hostname") {
        Ok(name) => name.trim_end().to_owned(),
        Err(_) => "another machine".to_owned(),
    }
}
