//! Writes the host module whose constructors hand the linked device images to their runtimes.

use super::ir::{IrWriter, RegistrationModule};
use super::package::Contents;
use super::{Host, Model, Package, cuda, hip, openmp, sycl};
use crate::error::Result;

/// The functions that give host code the module of a registered kernel, in which it can look up any other kernel by
/// name.
pub const MODULE_LOOKUP_FUNCTIONS: [&str; 3] = ["cuFuncGetModule", "cuKernelGetLibrary", "hipKernelGetLibrary"];

/// The functions of the C library that the registration module calls.
const LIBRARY_FUNCTIONS: [&str; 2] = ["atexit", "malloc"];
/// The starts of the names of the other symbols that it refers to, apart from OpenMP's and SYCL's.
const RUNTIME_PREFIXES: [&str; 5] =
    ["__cudaRegister", "__cudaUnregister", "__hipRegister", "__hipUnregister", cuda::MODULE_DESCRIPTOR_PREFIX];

/// Whether the registration module may refer to the host's `symbol`. The program may define such a function itself.
pub fn is_used_by_registration(symbol: &[u8]) -> bool {
    let mut functions = LIBRARY_FUNCTIONS.iter().chain(&openmp::REGISTRATION_FUNCTIONS);
    let mut prefixes = RUNTIME_PREFIXES.iter().chain(&sycl::REGISTRATION_PREFIXES);
    functions.any(|name| symbol == name.as_bytes()) || prefixes.any(|prefix| symbol.starts_with(prefix.as_bytes()))
}

/// Returns a host module that registers each of `packages` with its runtime when the program starts.
pub fn registration_module<'a>(host: &Host, packages: &'a [Package]) -> Result<RegistrationModule<'a>> {
    let mut ir = IrWriter::new(host);
    for package in packages {
        match &package.contents {
            Contents::OpenMpImages(images) => openmp::register(&mut ir, host, images)?,
            Contents::SyclImages(images) => sycl::register(&mut ir, host, images),
            Contents::SyclContainer(container) => sycl::register_container(&mut ir, host, container),
            Contents::FatBinary(bytes) => match package.model {
                Model::Cuda => cuda::API.register(&mut ir, host, bytes, &package.nvcc_modules)?,
                Model::Hip => hip::API.register(&mut ir, host, bytes, &package.nvcc_modules)?,
                // No other runtime loads a fat binary.
                Model::OpenMp | Model::Sycl => {}
                Model::None => unreachable!("no package is made without a model"),
            },
        }
    }
    Ok(ir.finish())
}
