//! What a link and its Slurm workers say to each other, as lines of JSON through `srun`'s input and output.
//!
//! The jobs themselves are files in a shared folder. Each is named only once it is whole, and so is never looked for
//! in vain, which NFS would remember.

use serde::{Deserialize, Serialize};
use std::time::Duration;

/// How often a worker says that it is still at its job.
pub const HEARTBEAT: Duration = Duration::from_secs(1);
/// Slurm keeps a task's lines whole only up to 1,024 bytes.
pub const LONGEST_REASON: usize = 400;

/// All workers hear it, and one acts.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub task: u32,
    pub job: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub task: u32,
    pub machine: String,
    pub state: State,
}

#[derive(Serialize, Deserialize)]
pub enum State {
    Started,
    Working(u64),
    Done(u64),
    /// The job's own fault.
    Failed(u64),
    /// The same, and the worker has gone with it.
    Crashed,
    /// The worker's fault, so it ends.
    Refuses(String),
}

pub fn line(message: &impl Serialize) -> String {
    serde_json::to_string(message).expect("a message is plain data") + "\n"
}
