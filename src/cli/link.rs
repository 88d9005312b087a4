//! `offlink link`: the device link alone.

use crate::args::CommandLine;
use crate::args::link::LinkOptions;
use crate::error::Result;
use crate::session::Session;
use crate::standalone::{self, Request};
use bytes::Bytes;
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Link {
    /// Host objects, archives, containers, device objects, .bc or .ll files
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// A GPU such as sm_90 or gfx90a:xnack+, or for the CPU target `generic` or a processor. SYCL needs none
    #[arg(long)]
    arch: Option<String>,
    /// The target triple, where --arch and the inputs do not tell it
    #[arg(long)]
    triple: Option<String>,
    /// The output, or - for standard output
    #[arg(short, long)]
    output: PathBuf,
    #[command(flatten)]
    options: LinkOptions,
}

impl Link {
    /// `given` are the words that were parsed into `self`.
    pub fn run(&self, given: &[OsString]) -> Result<()> {
        let mut args = CommandLine::default();
        args.host.output = self.output.clone();
        self.options.apply(&mut args)?;
        let request = Request { arch: self.arch.as_deref(), triple: self.triple.as_deref(), args: &args };
        let read = |session: &Session| standalone::target_link(session, &self.read_inputs(session)?, request);
        standalone::run(&args, ("link", given), read, |linked| super::link_output::write(linked, &self.output))
    }

    /// A file that is named twice is linked once.
    fn read_inputs(&self, session: &Session) -> Result<Vec<(PathBuf, Bytes)>> {
        let mut seen = HashSet::new();
        let inputs = self.inputs.iter().filter(|path| path.canonicalize().map_or(true, |real| seen.insert(real)));
        inputs.map(|path| Ok((path.clone(), session.read_input(path)?))).collect()
    }
}
