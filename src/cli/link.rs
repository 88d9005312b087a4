//! `offlink link`: the device link alone.

use crate::args::CommandLine;
use crate::args::link::LinkOptions;
use crate::device::{self, TargetLink};
use crate::error::Result;
use crate::report;
use crate::reproduce::{self, Replay};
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
        let session = Session::new(args.session_options()?);
        session.conduct(|| {
            let link = self.target_link(&session, &args);
            if session.options.dry_run {
                device::print_commands(&session, &device::plan(&session, &[link?])?)
            } else {
                self.link(&session, &args, link, given)
            }
        })
    }

    fn target_link(&self, session: &Session, args: &CommandLine) -> Result<TargetLink> {
        let request = Request { arch: self.arch.as_deref(), triple: self.triple.as_deref(), args };
        standalone::target_link(session, &self.read_inputs(session)?, request)
    }

    /// A link whose inputs are bad is still worth packing.
    fn link(&self, session: &Session, args: &CommandLine, link: Result<TargetLink>, given: &[OsString]) -> Result<()> {
        if let Some(archive) = &args.reproduce {
            let replay = Replay { command: "link", words: given, output: &self.output, has_elf_host_link: false };
            reproduce::write(session, archive, &replay)?;
        }
        let links = [link?];
        let linked = device::link(session, device::plan(session, &links)?)?;
        report::write_for_link(session, &linked, &args.reports, &self.output)?;
        super::link_output::write(&linked[0], &self.output)
    }

    /// A file that is named twice is linked once.
    fn read_inputs(&self, session: &Session) -> Result<Vec<(PathBuf, Bytes)>> {
        let mut seen = HashSet::new();
        let inputs = self.inputs.iter().filter(|path| path.canonicalize().map_or(true, |real| seen.insert(real)));
        inputs.map(|path| Ok((path.clone(), session.read_input(path)?))).collect()
    }
}
