//! The library's interface for linking device code from memory.

use crate::args::CommandLine;
use crate::args::device::LinkMode;
use crate::device;
use crate::error::{Error, Result};
use crate::inputs::library;
use crate::options::{DeviceOptions, Emit, SliceMode};
use crate::session::{Session, SessionOptions};
use crate::standalone::{self, LinkRequest};
use bytes::Bytes;
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// A link of device code for one target, from buffers to a buffer. It does what `offlink link` does.
///
/// ```
/// use offlink::{DeviceLink, Emit};
///
/// let kernel = "define ptx_kernel void @nothing() { ret void }";
/// let linked = DeviceLink::new("sm_80").input("kernel.ll", kernel).emit(Emit::Ptx).run()?;
/// assert_eq!(linked.kernels, ["nothing"]);
/// assert!(String::from_utf8_lossy(&linked.bytes).contains(".entry nothing"));
/// # Ok::<(), offlink::Error>(())
/// ```
///
/// Only [`Emit::Image`], and [`Emit::Obj`] for NVIDIA, start other programs and make temporary files.
/// Links may run on several threads at once.
///
/// LLVM ends the process on some damaged bitcode, and on code that its backend cannot compile. The `offlink` command
/// links in a child process, so that it survives to report the crash. This library links in the caller's process.
#[derive(Clone, Debug)]
#[must_use = "nothing is linked until `run` is called"]
pub struct DeviceLink {
    arch: String,
    inputs: Vec<(PathBuf, Bytes)>,
    libraries: Vec<(PathBuf, Bytes)>,
    options: DeviceOptions,
    session: SessionOptions,
}

/// The result of a [`DeviceLink`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Linked {
    /// The image, or whatever else [`DeviceLink::emit`] asked for.
    pub bytes: Vec<u8>,
    /// The symbols of the kernels that were linked from bitcode, sorted.
    pub kernels: Vec<String>,
    /// The warnings of LLVM and of the tools, as the command would print them.
    pub messages: String,
}

impl DeviceLink {
    /// Starts a link for `arch`: a GPU such as `sm_90` or `gfx90a:xnack+`, or `generic` for the CPU and for SYCL.
    pub fn new(arch: &str) -> Self {
        Self {
            arch: arch.to_owned(),
            inputs: Vec::new(),
            libraries: Vec::new(),
            options: DeviceOptions::default(),
            session: SessionOptions { no_cache: true, keeps_messages: true, ..SessionOptions::default() },
        }
    }

    /// Adds a host object, an archive, an offload container, a device object or bitcode.
    ///
    /// Errors refer to the input by `name`. If the name ends in `.ll` or `.ptx`, the bytes are read as IR or PTX text.
    pub fn input(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.inputs.push((name.into(), bytes.into().into()));
        self
    }

    /// Adds a device library, such as libdevice. It is linked after all inputs, and only as far as they need it.
    pub fn library(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.libraries.push((name.into(), bytes.into().into()));
        self
    }

    /// Sets the kind of output. The default is [`Emit::Image`].
    pub fn emit(mut self, emit: Emit) -> Self {
        self.options.emit = emit;
        self
    }

    /// Sets the level of LTO, code generation and ptxas, from 0 to 3. The default is 2, and 3 for ptxas.
    pub fn opt_level(mut self, level: u8) -> Self {
        self.options.opt_level = Some(level.min(3));
        self
    }

    /// Sets how the kernels are grouped into slices. A slice is a few kernels, with copies of the code that they reach,
    /// that is optimized as one module. Slices are optimized in parallel.
    ///
    /// The default is [`SliceMode::Auto`].
    pub fn slice(mut self, mode: SliceMode) -> Self {
        self.options.slice = mode;
        self
    }

    /// Sets whether a link that fails when split into slices is retried as one module, with a warning.
    ///
    /// The default is on. If it is off, such a failure is an error.
    pub fn fallback(mut self, is_on: bool) -> Self {
        self.options.no_fallback = !is_on;
        self
    }

    /// Sets the maximum number of threads. The default is one for each core.
    pub fn jobs(mut self, jobs: NonZeroUsize) -> Self {
        self.session.jobs = Some(jobs.get());
        self
    }

    /// Sets whether to use the `offlink` command's cache of compiled code. The default is off.
    pub fn cache(mut self, is_on: bool) -> Self {
        self.session.no_cache = !is_on;
        self
    }

    /// Runs the link. An error names the input, symbol or kernel at fault.
    pub fn run(&self) -> Result<Linked> {
        let session = Session::new(self.session.clone());
        let mut linked = session.run(|| self.link(&session))?;
        linked.messages = session.runner.take_messages();
        Ok(linked)
    }

    /// Links within `session`. The result has no messages yet, since the session may add more as it ends.
    fn link(&self, session: &Session) -> Result<Linked> {
        let mut args = CommandLine::default();
        args.common.options = self.options.clone();
        let request = LinkRequest { arch: Some(&self.arch), triple: None, args: &args };
        let mut link = standalone::prepare_link(session, &self.inputs, request)?;
        for (name, bytes) in &self.libraries {
            let found = library::read(name, bytes.clone(), &link.target, LinkMode::AsLibrary)?;
            link.inputs
                .extend(found.ok_or_else(|| Error::input(name.display(), "it holds no device code"))?.for_target);
        }

        let links = [link];
        let linked = &device::link(session, device::plan(session, &links)?)?[0];

        let mut kernels: Vec<String> = linked.plan.slices.iter().flat_map(|slice| slice.kernels.clone()).collect();
        kernels.sort_unstable();
        Ok(Linked { bytes: linked.single_output()?.to_vec(), kernels, messages: String::new() })
    }
}
