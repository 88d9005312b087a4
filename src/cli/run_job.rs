//! `offlink run-job` and `offlink serve-jobs`, which a distributor and Slurm run on other machines.
//!
//! A *job* describes how to compile some of a link's device code, and names each of its inputs by its hash.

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
        let compiled = worker.compile(&job)?;
        let result = if self.for_link { job.result_file_contents(compiled) } else { compiled.to_bytes() };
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
