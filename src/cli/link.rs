//! `offlink link`, which links device code for one target and runs no host linker.

use crate::args::CommandLine;
use crate::args::link::LinkOptions;
use crate::error::Result;
use crate::session::Session;
use crate::standalone::{self, LinkRequest};
use bytes::Bytes;
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Link {
    /// The inputs: host objects, archives, offload packages, device objects, .bc or .ll files
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// The GPU, such as sm_90 or gfx90a:xnack+. For the CPU target, `generic` or a processor. Not needed for SYCL
    #[arg(long)]
    arch: Option<String>,
    /// The target triple, if --arch and the inputs do not imply it
    #[arg(long)]
    triple: Option<String>,
    /// The output file, or - for standard output
    #[arg(short, long)]
    output: PathBuf,
    #[command(flatten)]
    options: LinkOptions,
}

impl Link {
    /// Runs the link. `arguments` are those that `self` was parsed from, which a reproducer needs.
    pub fn run(&self, arguments: &[OsString]) -> Result<()> {
        let mut args = CommandLine::default();
        // No host linker runs, but the files of `--save-temps` are named after this field.
        args.host.output = self.output.clone();
        self.options.apply(&mut args)?;

        let request = LinkRequest { arch: self.arch.as_deref(), triple: self.triple.as_deref(), args: &args };
        let prepare = |session: &Session| standalone::prepare_link(session, &self.read_inputs(session)?, request);
        // `standalone::run` prepares the link, runs it and writes its output.
        // "link" is the subcommand that a reproducer replays.
        standalone::run(&args, "link", arguments, prepare, |linked| super::link_output::write(linked, &self.output))
    }

    /// Reads the input files. A file that is named twice, by any path, is read once.
    fn read_inputs(&self, session: &Session) -> Result<Vec<(PathBuf, Bytes)>> {
        let mut seen = HashSet::new();
        let mut files = Vec::new();
        for path in &self.inputs {
            if let Ok(real_path) = path.canonicalize() {
                let is_new = seen.insert(real_path);
                if !is_new {
                    continue;
                }
            }
            files.push((path.clone(), session.read_input(path)?));
        }
        Ok(files)
    }
}
