//! `offlink run-job` and `offlink serve-jobs`: what a distributor and Slurm run on other machines.

use crate::cluster::worker::Worker;
use crate::error::Result;
use crate::files::write_atomically;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct RunJob {
    /// Its blobs lie beside it, each as HASH.blob
    job: PathBuf,
    #[arg(short, long)]
    output: PathBuf,
    /// Where the link had its assembler
    #[arg(long)]
    assembler: Option<PathBuf>,
    /// Add a checksum, the time and the place to the result
    #[arg(long)]
    for_link: bool,
}

impl RunJob {
    pub fn run(&self) -> Result<()> {
        let mut worker = Worker::new(self.assembler.clone());
        let accepted = worker.load_job(&self.job)?;
        let compiled = worker.compile(&accepted)?;
        write_atomically(
            &self.output,
            &if self.for_link { accepted.result_file_contents(compiled) } else { compiled.to_bytes() },
        )
    }
}

#[derive(clap::Args)]
pub struct ServeJobs {
    /// Where the link puts the jobs
    folder: PathBuf,
    /// Where the link has its assembler
    #[arg(long)]
    assembler: Option<PathBuf>,
}

impl ServeJobs {
    pub fn run(&self) -> Result<()> {
        Worker::new(self.assembler.clone()).serve(&self.folder)
    }
}
