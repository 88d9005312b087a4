//! Sorts images by the model that registers them.

use super::jobs::models;
use crate::args::wrapper::WrapperArgs;
use crate::device::Linked;
use crate::error::{Error, Result};
use crate::formats::container::Model;
use crate::formats::device_elf;
use crate::inputs::Inputs;
use crate::register::package::Package;
use crate::session::{Session, read_file, write_atomically};
use crate::target::Target;
use bytes::Bytes;
use std::collections::BTreeMap;
use std::path::Path;

const DEFAULT_ZSTD_LEVEL: i32 = 3;

pub fn of_linked(session: &Session, args: &WrapperArgs, inputs: &Inputs, linked: &[Linked]) -> Result<Vec<Package>> {
    let mut images: BTreeMap<Model, Vec<(Target, Bytes)>> = BTreeMap::new();
    let (sycl, others): (Vec<&Linked>, Vec<&Linked>) = linked.iter().partition(|image| image.plan.sycl().is_some());
    for image in others {
        for model in models(image.plan.job) {
            images.entry(model).or_default().push((image.plan.job.target.clone(), image.output.clone()));
        }
    }
    // The CUDA driver compiles PTX for GPUs that came later.
    for ptx in
        inputs.taken().flat_map(|object| &object.images).filter(|image| image.model == Model::Cuda && image.is_ptx())
    {
        images.entry(Model::Cuda).or_default().push((ptx.target.clone(), ptx.image.clone()));
    }
    let zstd_level = args.compress.then(|| args.compression_level.unwrap_or(DEFAULT_ZSTD_LEVEL));
    let package = |(model, images): (Model, Vec<_>)| {
        if session.options.dry_run {
            Ok(Package::whole(model, Vec::new()))
        } else {
            Package::new(model, &images, zstd_level)
        }
    };
    images.into_iter().map(package).chain(sycl.into_iter().map(Package::of_sycl)).collect()
}

/// For CUDA and HIP, the file is the finished fat binary. For OpenMP each file is one image.
pub fn of_overrides(args: &WrapperArgs) -> Result<Vec<Package>> {
    let mut images: BTreeMap<Model, Vec<(Target, Bytes)>> = BTreeMap::new();
    for (model, path) in &args.override_images {
        let image = read_file(path)?;
        let triple = device_elf::gpu_triple(&image).or(args.host_triple.as_deref()).unwrap_or_default();
        images.entry(*model).or_default().push((Target::new(triple, ""), image));
    }
    let package = |(model, images): (Model, Vec<(Target, Bytes)>)| match (model, &images[..]) {
        (Model::Cuda | Model::Hip, [.., (_, last)]) => Ok(Package::whole(model, last.to_vec())),
        _ => Package::new(model, &images, None),
    };
    images.into_iter().map(package).collect()
}

/// Writes each SYCL image as `<folder>/<output's name>_<number>.spv`.
pub fn dump_sycl_images(linked: &[Linked], folder: &Path, output: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
    let name = output.file_name().unwrap_or_default().display();
    let mut images = linked.iter().flat_map(Linked::sycl_images).enumerate();
    images.try_for_each(|(number, image)| write_atomically(&folder.join(format!("{name}_{number}.spv")), &image.code))
}
