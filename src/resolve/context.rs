//! The input and output of symbol resolution, behind a trait so that tests can provide summaries made by hand.
//!
//! A *summary* lists the symbols that a module defines and uses. A *unit* is one input's device module with its
//! summary.

use super::large_inputs;
use super::unit::{self, KernelDigests, Unit};
use crate::error::Result;
use crate::inputs::DeviceInput;
use crate::options::symbols::SymbolOptions;
use crate::session::Session;
use crate::target::Target;
use std::path::Path;
use std::sync::Mutex;

/// All that resolution needs besides its arguments. A method that takes several inputs may read them in parallel,
/// and returns one result for each, in order.
pub trait Context {
    /// Summarizes the symbols of each of `inputs`.
    fn read_units(&self, inputs: &[&DeviceInput]) -> Result<Vec<Unit>>;

    /// Returns the global names that each of `inputs` defines, which is much cheaper than summarizing them.
    fn defined_names(&self, inputs: &[&DeviceInput]) -> Result<Vec<Vec<String>>>;

    /// Returns, for each of `inputs`, the digests (hashes of the code) of the kernels that are private to that input's
    /// source file. They show whether two such kernels with the same name differ.
    fn private_kernel_digests(&self, inputs: &[&DeviceInput]) -> Result<Vec<KernelDigests>>;

    /// Returns the text of a linker script or a list of symbols, or `None` if the file cannot be read.
    fn read_script(&self, path: &Path) -> Option<String>;

    /// Shows the user a warning. The link goes on.
    fn warn(&self, message: &str);
}

/// The context of a real link, which uses the session's threads and cache.
pub struct SessionContext<'a> {
    pub session: &'a Session,
    pub target: &'a Target,
    pub options: &'a SymbolOptions,
    pub warns: bool,
}

impl Context for SessionContext<'_> {
    fn read_units(&self, inputs: &[&DeviceInput]) -> Result<Vec<Unit>> {
        let large = large_inputs::summarize(self.session, self.target, inputs)?;
        let inputs: Vec<_> = inputs.iter().zip(large.into_iter().map(Mutex::new)).collect();
        self.session.workers.map(&inputs, |(input, large)| {
            let large = large.lock().expect("no holder panics").take();
            Unit::read(self.session, self.target, input, self.options, large)
        })
    }

    fn defined_names(&self, inputs: &[&DeviceInput]) -> Result<Vec<Vec<String>>> {
        self.session.workers.map(inputs, |input| unit::defined_names(self.session, input))
    }

    fn private_kernel_digests(&self, inputs: &[&DeviceInput]) -> Result<Vec<KernelDigests>> {
        self.session.workers.map(inputs, |input| unit::private_kernel_digests(self.session, input))
    }

    fn read_script(&self, path: &Path) -> Option<String> {
        let bytes = self.session.read_input(path).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn warn(&self, message: &str) {
        if self.warns {
            self.session.warn(message);
        }
    }
}
