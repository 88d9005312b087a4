//! Has jobs compiled on other machines: by workers that Slurm starts, or through a distributor of LLVM's DTLTO.
//!
//! A *job* is the compiling of one group of kernels or functions, described as a value. The link's threads *offer* jobs
//! to a queue, and a dispatcher thread sends them out. With Slurm and with DTLTO alike, a job travels as files, and
//! `offlink` runs on those files on the other machine. A job whose result does not come back is compiled on this
//! machine. So a job with an error gives the same message as in a local link.
//!
//! A *task* is the item of work in [`crate::threads`] that has offered a job. The task pauses while the job is away.

mod dtlto;
mod job_files;
mod process;
mod protocol;
mod queue;
mod slurm;
mod srun;
pub mod worker;

pub use job_files::RemoteResult;

use crate::error::{Error, Result};
use crate::job::{Blobs, Job};
use crate::limits;
use crate::session::{DistributorKind, Session};
use crate::threads::{Reply, ReplyStatus, TaskHandle};
use blake3::Hash;
use job_files::{JobDirectory, JobFiles};
use queue::{Event, OfferQueue, QueueKey};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::Receiver;

/// The link's handle for offering jobs to other machines and collecting their results.
pub struct Distributor<'s> {
    session: &'s Session,
    queue: OfferQueue,
    /// The link's assembler, if it uses one. A worker first looks for its own assembler at this path.
    assembler: Option<&'s Path>,
    /// Whether an idle thread on this machine may take a job back from the queue and compile it. That is so only with
    /// Slurm, and only if the user has not asked for every job to be distributed.
    uses_local_cores: bool,
    has_warned: AtomicBool,
}

/// What the link keeps of a job that it has offered.
pub struct PendingOffer {
    queue_key: QueueKey,
    /// The hash of the job. The checksum of the result covers this hash, so the result of another job is rejected.
    job_key: Hash,
    result_file: Reply<PathBuf>,
}

pub enum OfferStatus {
    /// The job is queued or on another machine. Its task is requeued when the result comes or the job is handed back.
    Pending,
    Compiled(Box<RemoteResult>),
    /// The job is to be compiled here after all.
    HandedBack,
}

/// Runs `work` with the session's distributor, or with `None` if the session has none. When this function returns, the
/// distributor's programs have been stopped and its files removed.
pub fn with_distributor<T>(
    session: &Session,
    assembler: Option<&Path>,
    work: impl FnOnce(Option<&Distributor>) -> T,
) -> T {
    let Some(kind) = &session.options.distributor else { return work(None) };
    let (queue, events) = OfferQueue::new();
    let uses_local_cores = *kind == DistributorKind::Slurm && !session.options.distributes_all;
    let distributor = &Distributor { session, queue, assembler, uses_local_cores, has_warned: false.into() };
    if limits::spare_threads(1) == 0 {
        // The distributor's threads and programs count against the limit on processes, and would keep the link from
        // starting its own tools.
        distributor.warn("the limit on processes leaves no room for a distributor");
        return work(None);
    }

    // The directory must outlive the dispatcher thread, since the link may not yet have read the last results.
    let directory = &JobDirectory::default();
    std::thread::scope(|scope| {
        let dispatch = move || distributor.dispatch(kind, directory, &events);
        if let Err(cause) = std::thread::Builder::new().spawn_scoped(scope, dispatch) {
            distributor.give_up(&thread_spawn_error(cause));
        }
        let _close_queue = CloseOnDrop(&distributor.queue);
        work(Some(distributor))
    })
}

fn thread_spawn_error(cause: std::io::Error) -> Error {
    Error::input("a thread cannot be started", cause)
}

/// Closes the queue when dropped, which stops the dispatcher thread. Without this guard, a panic in the link would
/// leave `thread::scope` waiting for that thread forever.
struct CloseOnDrop<'q>(&'q OfferQueue);

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Distributor<'_> {
    /// Queues a job of `weight` instructions for another machine. Returns `None` if the distributor has been given up.
    ///
    /// `task` is requeued when the result has come, or when the job is handed back.
    pub fn offer(&self, job: &Job, blobs: &Blobs, weight: u64, task: &TaskHandle) -> Option<PendingOffer> {
        let files = JobFiles::new(job, blobs);
        let job_key = files.job_key();
        let (sender, result_file) = task.reply_channel();
        let queue_key = self.queue.add(files, weight, sender)?;
        Some(PendingOffer { queue_key, job_key, result_file })
    }

    /// Returns what has become of `offer`.
    ///
    /// Call this only when the reply has come, or when the calling thread has nothing else to do. With no reply, the
    /// thread is therefore taken to be idle, and the offer is withdrawn if `uses_local_cores` is set and the job has
    /// not been sent.
    pub fn collect_or_withdraw(&self, offer: &PendingOffer) -> OfferStatus {
        match offer.result_file.try_take() {
            ReplyStatus::Arrived(file) => self.read_result(&file, offer),
            ReplyStatus::Declined => OfferStatus::HandedBack,
            ReplyStatus::Pending => {
                if self.uses_local_cores && self.queue.withdraw(offer.queue_key) {
                    return OfferStatus::HandedBack;
                }
                self.queue.record_idle_core();
                OfferStatus::Pending
            }
        }
    }

    fn read_result(&self, file: &Path, offer: &PendingOffer) -> OfferStatus {
        let Some(result) = RemoteResult::read_and_remove(file, &offer.job_key) else {
            self.warn("a result from another machine is missing or damaged");
            return OfferStatus::HandedBack;
        };
        self.queue.record_compiled_job(offer.queue_key.weight(), result.seconds);
        OfferStatus::Compiled(Box::new(result))
    }

    /// Records that a job of `weight` instructions took `seconds` on this machine. Such times are used to estimate how
    /// long the remaining jobs will take.
    pub fn record_local_job(&self, weight: u64, seconds: f64) {
        self.queue.record_compiled_job(weight, seconds);
    }

    /// Sends the queue's jobs out until the queue is closed. This is the dispatcher thread.
    fn dispatch(&self, kind: &DistributorKind, directory: &JobDirectory, events: &Receiver<Event>) {
        let dispatched = match kind {
            DistributorKind::Slurm => slurm::dispatch(self, directory, events),
            DistributorKind::Program(program) => dtlto::dispatch(self, directory, events, program),
        };
        if let Err(error) = dispatched {
            self.give_up(&error);
        }
    }

    /// Warns that a job is compiled here. Only the first cause is printed, unless the output is verbose.
    fn warn(&self, cause: &str) {
        let is_first = !self.has_warned.swap(true, Relaxed);
        if is_first || self.session.options.verbose {
            self.session.warn(&format!("compiling here instead: {cause}"));
        }
    }

    /// Warns of `error`, and has all queued and later jobs compiled here.
    fn give_up(&self, error: &Error) {
        self.warn(&error.to_string());
        self.queue.refuse_all();
    }

    /// Returns the command line that starts `subcommand` of this build of offlink on another machine.
    fn worker_command_line(&self, subcommand: &str) -> Result<Vec<OsString>> {
        let program = std::env::current_exe().map_err(Error::io(Path::new("offlink")))?;
        let mut command_line = vec![program.into(), subcommand.into()];
        if let Some(assembler) = self.assembler {
            command_line.extend(["--assembler".into(), assembler.into()]);
        }
        Ok(command_line)
    }
}
