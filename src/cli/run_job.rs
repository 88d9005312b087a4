//! `offlink run-job`: runs a job that a link has saved, with nothing of that link.

use crate::error::{Error, Result};
use crate::job::{Blobs, Job, Memo, Workshop};
use crate::session::{Session, SessionOptions, Tool, read_file, write_atomically};
use crate::target;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct RunJob {
    /// Its blobs lie beside it, each as HASH.blob
    job: PathBuf,
    #[arg(short, long)]
    output: PathBuf,
}

impl RunJob {
    pub fn run(&self) -> Result<()> {
        let label = self.job.display().to_string();
        let job = Job::from_bytes(&read_file(&self.job)?).map_err(|cause| Error::input(&label, cause))?;
        let mut blobs = Blobs::default();
        for hash in job.blobs() {
            blobs.add(read_file(&self.job.with_file_name(format!("{hash}.blob")))?);
        }
        let job_folder = Some(self.job.with_file_name(""));
        let session = Session::new(SessionOptions { no_cache: true, job_folder, ..SessionOptions::default() });
        let (assembler, memo) = (find_assembler(&session, &job, &label)?, Memo::default());
        let run = |job: &Job| {
            let (runner, assembler) = (&session.runner, assembler.as_ref());
            job.run(&blobs, &Workshop { label: &label, runner, assembler, memo: &memo, keep_stage: None })
        };
        // A worker has the stack that LLVM needs.
        let results = session.workers.map(&[job], run)?;
        write_atomically(&self.output, &results[0].to_bytes())
    }
}

fn find_assembler(session: &Session, job: &Job, label: &str) -> Result<Option<Tool>> {
    let rules = target::family_of(&job.settings.machine.triple).assembler();
    let Some((wanted, rules)) = job.settings.assembler.as_ref().zip(rules) else { return Ok(None) };
    let tool = rules.find(&session.tools)?;
    if session.identity_of(&tool)? != wanted.identity {
        return Err(Error::input(
            label,
            format!("the job is for another {} than {}", tool.name(), tool.program().display()),
        ));
    }
    Ok(Some(tool))
}
