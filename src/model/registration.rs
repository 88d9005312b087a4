//! Writes the host module whose constructors hand the linked device images to their runtimes.

use super::ir::{IrWriter, RegistrationModule};
use super::package::Contents;
use super::{Host, Model, Package, cuda, hip, openmp, sycl};
use crate::error::Result;

/// Returns a host module that registers each of `packages` with its runtime when the program starts.
pub fn registration_module<'a>(host: &Host<'a>, packages: &'a [Package]) -> Result<RegistrationModule<'a>> {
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
