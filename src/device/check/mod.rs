//! Checks each finished image, so that a bug in offlink or in LLVM gives an error and never a wrong kernel.
//!
//! The image is linked from *slices*, groups of kernels that were compiled separately. The image must have the symbols
//! that were expected before compiling, and each kernel must declare enough registers, stack and LDS for its callees.
//! The checks read the bytes that are about to be registered, whether those are fresh or come from the cache.

mod symbols;

use super::{Compiled, Plan};
use crate::error::{Error, Result};
use crate::formats::FormatError;
use crate::llvm::Module;
use crate::model::{kernel_label, readable};
use crate::slice::ExpectedSymbols;
use crate::target::{ObjectUsage, ResourceError, spirv};
use std::collections::BTreeSet;

/// What is wrong with an image. A variant's string is the symbol that it is about.
#[derive(Debug, thiserror::Error)]
enum ImageError {
    #[error("it cannot be read: {0}")]
    Unreadable(#[from] FormatError),
    #[error("kernel `{}` cannot be looked up", kernel_label(.0))]
    MissingKernel(String),
    #[error("variable `{}` cannot be looked up", readable(.0))]
    MissingVariable(String),
    /// A symbol is *non-copyable* if the program could tell its copies apart, so only one slice may define it.
    #[error("non-copyable symbol `{}` is defined more than once", readable(.0))]
    Duplicated(String),
    #[error("`{}` is undefined", readable(.0))]
    Undefined(String),
    #[error("`{}` is called from a slice that does not define it", readable(.0))]
    CallAcrossSlices(String),
    #[error("kernel `{}` is given {given} {resource}, and with its callees needs {needed}", kernel_label(.kernel))]
    TooFewResources { kernel: String, resource: &'static str, given: u64, needed: u64 },
    #[error("kernel `{}` needs a stack of unknown size, and does not say so", kernel_label(.0))]
    UnboundedStack(String),
    #[error("the registers and the stack of kernel `{}` are not known", kernel_label(.0))]
    NoResourceUsage(String),
    #[error(
        "kernel `{}` needs {needed} bytes of stack with the functions that it may call, which exceeds the limit of {limit}",
        kernel_label(.kernel)
    )]
    StackOverLimit { kernel: String, needed: u64, limit: u64 },
}

impl From<ResourceError> for ImageError {
    fn from(error: ResourceError) -> Self {
        match error {
            ResourceError::Unreadable(cause) => Self::Unreadable(cause),
            ResourceError::NotRecorded(kernel) => Self::NoResourceUsage(kernel),
            ResourceError::Shortfall { kernel, resource, given, needed } => {
                Self::TooFewResources { kernel, resource, given, needed }
            }
            ResourceError::UnboundedStack(kernel) => Self::UnboundedStack(kernel),
            ResourceError::StackOverLimit { kernel, needed, limit } => Self::StackOverLimit { kernel, needed, limit },
        }
    }
}

/// Checks the `image` that was linked from the `compiled` slices. For a portable target, which is one whose image is
/// SPIR-V, only the entry points are checked.
pub fn image(plan: &Plan, expected: &ExpectedSymbols, compiled: &[Compiled], image: &[u8]) -> Result<()> {
    let to_link_error = |cause| link_error(plan, cause);
    if plan.link.target.is_portable() {
        return check_entry_points(image, &expected.kernels).map_err(to_link_error);
    }
    symbols::check_image(plan, expected, compiled, image).map_err(to_link_error)?;
    check_resource_usage(plan, expected, compiled, image).map_err(to_link_error)
}

/// Checks the entry points of a SYCL target, each of whose slices is an image of its own. An image that is still IR is
/// skipped, as it has been through LLVM's verifier.
///
/// `compiled` has the result of each of the plan's slices, in the same order.
pub fn sycl_images(plan: &Plan, compiled: &[Compiled]) -> Result<()> {
    for (slice, compiled) in plan.slices.iter().zip(compiled) {
        for image in compiled.sycl_images().iter().filter(|image| spirv::is_spirv(&image.code)) {
            check_entry_points(&image.code, &slice.kernels).map_err(|cause| link_error(plan, cause))?;
        }
    }
    Ok(())
}

/// Checks the `module` into which the slices were joined, for an output that is one file of code and not an image.
pub fn joined_module(plan: &Plan, expected: &ExpectedSymbols, module: &Module) -> Result<()> {
    symbols::check_module(expected, module).map_err(|cause| link_error(plan, cause))
}

/// Checks that each of `kernels` is an entry point of the SPIR-V `module`.
fn check_entry_points<'k>(module: &[u8], kernels: impl IntoIterator<Item = &'k String>) -> Result<(), ImageError> {
    let symbols = spirv::summarize(module).symbols;
    let entry_points: BTreeSet<&String> =
        symbols.iter().filter(|symbol| symbol.is_defined_kernel()).map(|symbol| &symbol.name).collect();

    for kernel in kernels {
        if !entry_points.contains(kernel) {
            return Err(ImageError::MissingKernel(kernel.clone()));
        }
    }
    Ok(())
}

/// Checks that `image` records the resource usage of each kernel, and that the recorded usage includes the kernel's
/// callees. The target's family, such as NVPTX or AMDGPU, does the check.
fn check_resource_usage(
    plan: &Plan,
    expected: &ExpectedSymbols,
    compiled: &[Compiled],
    image: &[u8],
) -> Result<(), ImageError> {
    let mut usage_by_slice: Vec<Vec<&ObjectUsage>> = Vec::new();
    for slice in compiled {
        usage_by_slice.push(slice.objects().iter().map(|object| &object.resource_usage).collect());
    }

    // The user's options for the device linker may hide any kernel, and then no kernel is required to be in the image.
    let kernels = if plan.link.options.symbols.may_hide_symbols { &BTreeSet::new() } else { &expected.kernels };
    let target = &plan.link.target;
    Ok(target.family().checks.check_resource_usage(target, image, &usage_by_slice, kernels)?)
}

/// Returns the error with which the link fails, or falls back to one module, because of `cause`.
fn link_error(plan: &Plan, cause: ImageError) -> Error {
    let kind = if plan.is_sliced() { "sliced image" } else { "image" };
    let what = format!("the {kind} for {} fails offlink's own check", plan.link.target);
    Error::compile(what, cause)
}
