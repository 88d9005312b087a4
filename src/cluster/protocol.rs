//! What a link and its Slurm workers say to each other, as lines of JSON through `srun`'s input and output.
//!
//! The compile jobs themselves are files in a shared directory. A message refers to a file only once that file is
//! complete. So no machine looks for a file that does not exist yet, which matters because NFS caches the answer that a
//! file is missing.

use super::job_files::JobId;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// How often a worker says that it is still at its job.
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
/// The most bytes in the reason of [`WorkerState::Refuses`]. Slurm keeps a task's lines whole only up to 1,024 bytes.
pub const MAX_REASON_LENGTH: usize = 400;

/// Asks one worker to compile a job. All workers read the request, and only the one with this Slurm task number acts.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub task: u32,
    pub job: JobId,
}

/// A message from the worker with the Slurm task number `task`.
#[derive(Serialize, Deserialize)]
pub struct WorkerReport {
    pub task: u32,
    pub machine: String,
    pub state: WorkerState,
}

#[derive(Serialize, Deserialize)]
pub enum WorkerState {
    Started,
    /// The heartbeat of a worker that is still compiling this job.
    Working(JobId),
    /// The result file of this job is complete.
    Done(JobId),
    /// The job itself has an error. The worker can take another job.
    Failed(JobId),
    /// The job has crashed, and the worker with it.
    Crashed,
    /// The worker cannot run this link's jobs, for the reason given, and exits.
    Refuses(String),
}

pub fn to_line(message: &impl Serialize) -> String {
    serde_json::to_string(message).expect("a message is plain data") + "\n"
}
