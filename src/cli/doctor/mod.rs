//! `offlink doctor`, which prints three tables: what is installed (`survey`), which of each clang's device links reach
//! offlink (`routes`), and whether small programs link (`trial`).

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
    /// The compiler to test with [default: the clang of the LLVM that offlink was built with]
    #[arg(long, value_name = "PROGRAM")]
    clang: Option<PathBuf>,
    /// Look in this CUDA toolkit first for ptxas and nvlink
    #[arg(long, value_name = "DIR")]
    cuda_path: Option<PathBuf>,
    #[command(flatten)]
    remote_cache: super::cache::RemoteCacheOption,
}

impl Doctor {
    /// Prints the tables, and fails if a link fails. A missing GPU toolchain is no error: most users need only one.
    pub fn run(&self) -> Result<()> {
        let session = Session::new(SessionOptions { cuda_path: self.cuda_path.clone(), ..SessionOptions::default() });
        let survey = Survey::new(&session, self.clang.as_deref());
        self.print_installed(&session, &survey)?;
        print_routes(&session, &survey)?;
        run_trials(&session, &survey)
    }

    fn print_installed(&self, session: &Session, survey: &Survey) -> Result<()> {
        print("Installed\n")?;
        for (name, found) in survey.rows(session) {
            match found {
                Ok(description) => print_row(name, &description)?,
                Err(remedy) => print_row(name, &format!("missing: {remedy}"))?,
            }
        }
        if let Some(status) = self.remote_cache.probe()? {
            print_row("remote cache", &status)?;
        }
        Ok(())
    }
}

fn print_routes(session: &Session, survey: &Survey) -> Result<()> {
    for clang in routes::find_compilers(survey.clang.as_ref().ok()) {
        print(&format!("\nDevice links of {}, with offlink selected\n", clang.program().display()))?;
        for route in routes::find_routes(session, &clang, &survey.gpus)? {
            print_row(&route.link_name, &route.description)?;
        }
    }
    Ok(())
}

/// Links each trial program whose toolchain is installed, and prints the outcomes. Fails if any link fails.
fn run_trials(session: &Session, survey: &Survey) -> Result<()> {
    let Ok(clang) = &survey.clang else { return Err(Error::Usage("no link can be tried without clang".into())) };
    let host_runtime = survey.host_runtime.as_deref().ok();

    print("\nLinks\n")?;
    let mut failed = Vec::new();
    for trial in trial::all(survey) {
        let outcome = match &trial.clang_args {
            Err(missing) => format!("not tried: it needs {missing}"),
            Ok(clang_args) => match trial.run(session, clang, clang_args, host_runtime) {
                Ok(success) => success.to_owned(),
                Err(error) => {
                    failed.push(trial.name.clone());
                    format!("FAILED: {error}")
                }
            },
        };
        print_row(&trial.name, &outcome)?;
    }

    if !failed.is_empty() {
        return Err(Error::Usage(format!("links failed: {}", failed.join(", "))));
    }
    Ok(())
}

fn print_row(name: &str, text: &str) -> Result<()> {
    print(&format!("  {name:<20}{}\n", text.trim_end().replace('\n', "\n      ")))
}
