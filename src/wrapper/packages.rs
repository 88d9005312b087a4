//! Sorts images by the model that registers them.

use crate::args::CommandLine;
use crate::device::{LinkOutput, Linked, Plan, PlanKind};
use crate::error::{Error, Result};
use crate::files::{read_file, write_atomically};
use crate::inputs::Inputs;
use crate::model::{Model, Package, sycl};
use crate::target::{self, Target};
use bytes::Bytes;
use std::collections::BTreeMap;
use std::path::Path;

const DEFAULT_ZSTD_LEVEL: i32 = 3;

pub fn of_linked(args: &CommandLine, inputs: &Inputs, linked: &[Linked]) -> Result<Vec<Package>> {
    let mut outputs = Vec::new();
    let mut sycl = Vec::new();
    for Linked { plan, output, .. } in linked {
        match output {
            LinkOutput::File(bytes) => outputs.push((plan, bytes.clone())),
            LinkOutput::SyclImages { settings, images } => sycl.push(sycl_package(plan, settings, images.clone())),
        }
    }
    let zstd_level = args.compress.then(|| args.compression_level.unwrap_or(DEFAULT_ZSTD_LEVEL));
    let plans = || linked.iter().map(|image| &image.plan);
    let package =
        |(model, images): (Model, Vec<_>)| Ok(with_modules(Package::new(model, &images, zstd_level)?, plans()));
    let joined = by_model(inputs, outputs).into_iter().map(package);
    joined.chain(sycl).collect()
}

/// The packages that `plans` would give, with no code in them.
pub fn empty(inputs: &Inputs, plans: &[Plan]) -> Result<Vec<Package>> {
    let mut outputs = Vec::new();
    let mut sycl = Vec::new();
    for plan in plans {
        match &plan.kind {
            PlanKind::LinkedImage(_) => outputs.push((plan, Bytes::new())),
            PlanKind::SyclImages(settings) => sycl.push(sycl_package(plan, settings, Vec::new())),
        }
    }
    let models = by_model(inputs, outputs).into_keys();
    let joined = models.map(|model| Ok(with_modules(Package::from_bytes(model, Vec::new()), plans.iter())));
    joined.chain(sycl).collect()
}

fn with_modules<'a>(mut package: Package, plans: impl Iterator<Item = &'a Plan<'a>>) -> Package {
    let inputs = plans.flat_map(|plan| &plan.program.units).map(|unit| &unit.input);
    package
        .nvcc_modules
        .extend(inputs.filter(|input| input.model == package.model).flat_map(|input| input.module_id.clone()));
    package
}

fn by_model(inputs: &Inputs, outputs: Vec<(&Plan, Bytes)>) -> BTreeMap<Model, Vec<(Target, Bytes)>> {
    let mut images: BTreeMap<Model, Vec<(Target, Bytes)>> = BTreeMap::new();
    for (plan, output) in outputs {
        for model in plan.link.models() {
            images.entry(model).or_default().push((plan.link.target.clone(), output.clone()));
        }
    }
    // The CUDA driver compiles PTX for GPUs that came later.
    let given = inputs.linked().flat_map(|object| &object.images);
    for ptx in given.filter(|image| image.model == Model::Cuda && image.is_assembly()) {
        images.entry(Model::Cuda).or_default().push((ptx.target.clone(), ptx.image.clone()));
    }
    images
}

fn sycl_package(plan: &Plan, settings: &sycl::Settings, images: Vec<sycl::Image>) -> Result<Package> {
    sycl::package(&plan.link.target, &plan.link.options.sycl, settings, images)
}

/// For CUDA and HIP, the file is the finished fat binary. For OpenMP each file is one image.
pub fn of_overrides(args: &CommandLine) -> Result<Vec<Package>> {
    let mut images: BTreeMap<Model, Vec<(Target, Bytes)>> = BTreeMap::new();
    for (model, path) in &args.override_images {
        let image = read_file(path)?;
        let triple =
            target::family_of_elf(&image).naming.default_triple().or(args.host_triple.as_deref()).unwrap_or_default();
        images.entry(*model).or_default().push((Target::new(triple, ""), image));
    }
    let package = |(model, images): (Model, Vec<(Target, Bytes)>)| match (model, &images[..]) {
        (Model::Cuda | Model::Hip, [.., (_, last)]) => Ok(Package::from_bytes(model, last.to_vec())),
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
