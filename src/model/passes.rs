//! The steps that programming models need on device IR, in the order in which a link runs them.
//!
//! A link takes the bitcode that a group of kernels needs from each input, joins it into one module, and
//! optimizes that.
//! Each step here does nothing to the code of a model that does not need it. Only OpenMP needs any.

use super::openmp;
use crate::llvm::{Machine, Module, Result, workarounds};
use serde::Serialize;
use std::collections::BTreeSet;

/// Whether clang compiled `module` as OpenMP device code.
pub fn is_openmp_device_module(module: &Module) -> bool {
    module.flag(openmp::DEVICE_MODULE_FLAG).is_some()
}

/// Empties the metadata that describes a whole source file, and that nothing after the front end reads.
pub fn drop_front_end_metadata(module: &mut Module) {
    module.retain_named_metadata(openmp::REGION_TABLE, |_| false);
}

/// The functions of device runtimes that are worth a [`Specialization`].
pub const SPECIALIZABLE_FUNCTIONS: &[&str] = &openmp::specialize::PARALLEL_ENTRIES;

/// Shrinks a function of a device runtime to what its callers need, before the runtime is joined with them.
///
/// A `Specialization` and the runtime's bitcode together decide the shrunken bitcode, so they can serve as a cache key.
#[derive(Serialize)]
pub struct Specialization<'a> {
    function: &'a str,
    /// The numbers of arguments that the callers' parallel regions take. The function keeps its code only for these.
    argument_counts: BTreeSet<u64>,
}

impl<'a> Specialization<'a> {
    /// Finds what `module` needs of `function`. Returns `None` if it may need all of it.
    pub fn for_callers(module: &Module, function: &'a str) -> Option<Self> {
        let argument_counts = openmp::specialize::argument_counts(module, function)?;
        Some(Self { function, argument_counts })
    }

    /// Returns the specialized form of the bitcode `runtime`, which defines the function.
    pub fn apply(&self, runtime: &[u8]) -> Result<Vec<u8>> {
        openmp::specialize::keep_argument_counts(runtime, self.function, &self.argument_counts)
    }
}

/// Corrects the device runtime in `module`, which has just been joined and is not yet internalized or optimized.
pub fn after_joining(machine: &Machine, module: &mut Module) -> Result<()> {
    workarounds::openmp::fix_partial_teams(machine, module, &openmp::specialize::PARALLEL_ENTRIES)
}

/// Whether the pipeline runs a model's own optimizer on `module`, which is `openmp-opt`.
///
/// The pipeline must then guard against that optimizer's mistakes, and [`after_guarded_optimization`] must be called
/// after the pipeline.
pub fn needs_optimizer_guards(module: &Module) -> bool {
    module.flag(openmp::MODULE_FLAG).is_some()
}

/// Corrects the optimized `module`, for which [`needs_optimizer_guards`] held before it was optimized.
pub fn after_guarded_optimization(module: &mut Module) {
    workarounds::openmp::drop_false_norecurse(module);
}
