//! `offlink doctor`: what is installed, and whether it links.

mod routes;
mod survey;
mod trial;

use super::print;
use crate::error::{Error, Result};
use crate::session::{Session, SessionOptions};
use std::path::PathBuf;
use survey::Survey;

#[derive(clap::Args)]
pub struct Doctor {
    /// The compiler to try [default: the clang of this build's LLVM]
    #[arg(long, value_name = "PROGRAM")]
    clang: Option<PathBuf>,
    /// The CUDA toolkit
    #[arg(long, value_name = "DIR")]
    cuda_path: Option<PathBuf>,
    #[command(flatten)]
    remote: super::cache::Remote,
}

impl Doctor {
    /// A GPU toolchain that is missing is no failure, since most users need only one.
    pub fn run(&self) -> Result<()> {
        let session = Session::new(SessionOptions { cuda_path: self.cuda_path.clone(), ..SessionOptions::default() });
        let survey = Survey::take(&session, self.clang.as_deref());
        print("Installed\n")?;
        for (name, found) in survey.rows(&session) {
            row(name, &found.unwrap_or_else(|remedy| format!("missing: {remedy}")))?;
        }
        self.remote.describe()?.map_or(Ok(()), |remote| row("remote cache", &remote))?;
        for clang in routes::compilers(survey.clang.as_ref().ok()) {
            print(&format!("\nDevice links of {}, with offlink selected\n", clang.program().display()))?;
            routes::of(&session, &clang, &survey.gpus)?.iter().try_for_each(|(name, route)| row(name, route))?;
        }
        let clang = survey.clang.as_ref().map_err(|_| Error::Usage("no link can be tried without clang".into()))?;
        print("\nLinks\n")?;
        let mut failed = Vec::new();
        for trial in trial::all(&survey) {
            let outcome = match &trial.words {
                Err(lacking) => format!("not tried: it needs {lacking}"),
                Ok(words) => {
                    trial.run(&session, clang, words, survey.host_runtime.as_deref().ok()).unwrap_or_else(|error| {
                        failed.push(trial.name.clone());
                        format!("FAILED: {error}")
                    })
                }
            };
            row(&trial.name, &outcome)?;
        }
        if failed.is_empty() { Ok(()) } else { Err(Error::Usage(format!("links failed: {}", failed.join(", ")))) }
    }
}

fn row(name: &str, text: &str) -> Result<()> {
    print(&format!("  {name:<20}{}\n", text.trim_end().replace('\n', "\n      ")))
}
