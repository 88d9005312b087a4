//! `offlink run-job` and `offlink serve-jobs`, which compile for a link on other machines. Slurm starts `serve-jobs`.
//! `run-job` is started by a *distributor*, a program that runs commands remotely for LLVM's DTLTO.
//!
//! A *job* describes how to compile some of a link's device code, and names each input by the hash of that input's
//! contents.

use crate::cluster::worker::Worker;
use crate::error::Result;
use crate::files::write_atomically;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct RunJob {
    /// The job file. Its inputs are in the same directory, each named HASH.blob
    job: PathBuf,
    /// The file to write the result to
    #[arg(short, long)]
    output: PathBuf,
    /// The path of the assembler on the machine that runs the link
    #[arg(long)]
    assembler: Option<PathBuf>,
    /// Add a checksum, the time and this machine's name to the result, as a link expects
    #[arg(long)]
    for_link: bool,
}

impl RunJob {
    pub fn run(&self) -> Result<()> {
        let mut worker = Worker::new(self.assembler.clone());
        let job = worker.load_job(&self.job)?;
        let result = worker.compile(&job)?;
        let result = if self.for_link { job.result_file_contents(result) } else { result.compiled.to_bytes() };
        write_atomically(&self.output, &result)
    }
}

#[derive(clap::Args)]
pub struct ServeJobs {
    /// The directory in which the link puts its jobs
    directory: PathBuf,
    /// The path of the assembler on the machine that runs the link
    #[arg(long)]
    assembler: Option<PathBuf>,
}

impl ServeJobs {
    pub fn run(&self) -> Result<()> {
        Worker::new(self.assembler.clone()).serve(&self.directory)
    }
}
