//! Checks each image against what its program promises, so that a fault of offlink or of LLVM is never a wrong kernel.
//!
//! The checks read the bytes that are about to be registered, whether those were made now or come from the cache.

mod symbols;

use super::{Compiled, Plan};
use crate::error::{Error, Result};
use crate::formats::FormatError;
use crate::llvm::Module;
use crate::model::readable;
use crate::slice::ExpectedSymbols;
use crate::target::{ObjectUsage, ResourceError, spirv};
use std::collections::BTreeSet;

/// What is wrong with an image. Each holds the symbol that it is about.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("it cannot be read: {0}")]
    Unreadable(#[from] FormatError),
    #[error("kernel `{}` cannot be looked up", readable(.0))]
    MissingKernel(String),
    #[error("variable `{}` cannot be looked up", readable(.0))]
    MissingVariable(String),
    #[error("`{}` has more than one owner", readable(.0))]
    Duplicated(String),
    #[error("`{}` is undefined", readable(.0))]
    Undefined(String),
    #[error("`{}` is called from a slice that does not hold it", readable(.0))]
    CrossingCall(String),
    #[error("kernel `{}` is given {given} {resource}, and with its callees needs {needed}", readable(.kernel))]
    OverBudget { kernel: String, resource: &'static str, given: u64, needed: u64 },
    #[error("kernel `{}` needs a stack of unknown size, and does not say so", readable(.0))]
    UnboundedStack(String),
    #[error("the registers and the stack of kernel `{}` are not known", readable(.0))]
    NoFigures(String),
    #[error(
        "kernel `{}` needs {needed} bytes of stack with the functions that it may call, which exceeds the limit of {limit}",
        readable(.kernel)
    )]
    StackOverLimit { kernel: String, needed: u64, limit: u64 },
}

impl From<ResourceError> for Fault {
    fn from(fault: ResourceError) -> Self {
        match fault {
            ResourceError::Unreadable(cause) => Self::Unreadable(cause),
            ResourceError::NotRecorded(kernel) => Self::NoFigures(kernel),
            ResourceError::Shortfall { kernel, resource, given, needed } => {
                Self::OverBudget { kernel, resource, given, needed }
            }
            ResourceError::UnboundedStack(kernel) => Self::UnboundedStack(kernel),
            ResourceError::StackOverLimit { kernel, needed, limit } => Self::StackOverLimit { kernel, needed, limit },
        }
    }
}

pub fn image(plan: &Plan, expected: &ExpectedSymbols, compiled: &[Compiled], image: &[u8]) -> Result<()> {
    let checked = if plan.link.target.is_portable() {
        check_entry_points(image, &expected.kernels)
    } else {
        symbols::check(plan, expected, compiled, image).and_then(|()| check_budgets(plan, expected, compiled, image))
    };
    checked.map_err(|fault| failure(plan, &fault))
}

/// Each slice of a SYCL target is an image of its own. One that is still IR has been through LLVM's verifier.
pub fn sycl_images(plan: &Plan, compiled: &[Compiled]) -> Result<()> {
    for (slice, compiled) in plan.slices.iter().zip(compiled) {
        for image in compiled.sycl_images().iter().filter(|image| spirv::is_spirv(&image.code)) {
            check_entry_points(&image.code, &slice.kernels).map_err(|fault| failure(plan, &fault))?;
        }
    }
    Ok(())
}

fn check_entry_points<'k>(module: &[u8], kernels: impl IntoIterator<Item = &'k String>) -> Result<(), Fault> {
    let symbols = spirv::summarize(module).symbols;
    let entry_points: BTreeSet<&String> =
        symbols.iter().filter(|symbol| symbol.is_defined_kernel()).map(|symbol| &symbol.name).collect();
    match kernels.into_iter().find(|kernel| !entry_points.contains(kernel)) {
        Some(kernel) => Err(Fault::MissingKernel(kernel.clone())),
        None => Ok(()),
    }
}

fn check_budgets(plan: &Plan, expected: &ExpectedSymbols, compiled: &[Compiled], image: &[u8]) -> Result<(), Fault> {
    let target = &plan.link.target;
    let slices: Vec<Vec<&ObjectUsage>> =
        compiled.iter().map(|slice| slice.objects().iter().map(|object| &object.resource_usage).collect()).collect();
    // The user's options for the device linker may hide any kernel.
    let promised = if plan.link.options.symbols.may_hide_symbols { &BTreeSet::new() } else { &expected.kernels };
    Ok(target.family().checks.check_resource_usage(target, image, &slices, promised)?)
}

/// For the outputs that are one file of code, which is generated from `module`.
pub fn joined_module(plan: &Plan, expected: &ExpectedSymbols, module: &Module) -> Result<()> {
    symbols::check_module(expected, module).map_err(|fault| failure(plan, &fault))
}

fn failure(plan: &Plan, fault: &Fault) -> Error {
    let kind = if plan.is_sliced() { "sliced image" } else { "image" };
    let what = format!("the {kind} for {} fails offlink's own check", plan.link.target);
    Error::compile(what, fault)
}
