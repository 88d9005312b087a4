//! Sorts images by the model that registers them.

use crate::args::CommandLine;
use crate::device::{Linked, Plan};
use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::model::{Model, Package, sycl};
use crate::session::{read_file, write_atomically};
use crate::target::{self, Target};
use bytes::Bytes;
use std::collections::BTreeMap;
use std::path::Path;

const DEFAULT_ZSTD_LEVEL: i32 = 3;

pub fn of_linked(args: &CommandLine, inputs: &Inputs, linked: &[Linked]) -> Result<Vec<Package>> {
    let outputs = linked.iter().map(|image| (&image.plan, image.output.clone()));
    let zstd_level = args.compress.then(|| args.compression_level.unwrap_or(DEFAULT_ZSTD_LEVEL));
    let plans = || linked.iter().map(|image| &image.plan);
    let package =
        |(model, images): (Model, Vec<_>)| Ok(with_modules(Package::new(model, &images, zstd_level)?, plans()));
    let joined = by_model(inputs, outputs).into_iter().map(package);
    let sycl = linked.iter().filter_map(|image| of_sycl(&image.plan, image.sycl_images().cloned().collect()));
    joined.chain(sycl).collect()
}

/// The packages that `plans` would give, with no code in them.
pub fn empty(inputs: &Inputs, plans: &[Plan]) -> Result<Vec<Package>> {
    let models = by_model(inputs, plans.iter().map(|plan| (plan, Bytes::new()))).into_keys();
    let joined = models.map(|model| Ok(with_modules(Package::whole(model, Vec::new()), plans.iter())));
    joined.chain(plans.iter().filter_map(|plan| of_sycl(plan, Vec::new()))).collect()
}

fn with_modules<'a>(mut package: Package, plans: impl Iterator<Item = &'a Plan<'a>>) -> Package {
    let inputs = plans.flat_map(|plan| &plan.program.units).map(|unit| &unit.input);
    package
        .awaited_modules
        .extend(inputs.filter(|input| input.model == package.model).flat_map(|input| input.module_id.clone()));
    package
}

/// Leaves out SYCL, whose targets have many images each.
fn by_model<'a>(
    inputs: &Inputs,
    outputs: impl Iterator<Item = (&'a Plan<'a>, Bytes)>,
) -> BTreeMap<Model, Vec<(Target, Bytes)>> {
    let mut images: BTreeMap<Model, Vec<(Target, Bytes)>> = BTreeMap::new();
    for (plan, output) in outputs.filter(|(plan, _)| plan.sycl.is_none()) {
        for model in plan.link.models() {
            images.entry(model).or_default().push((plan.link.target.clone(), output.clone()));
        }
    }
    // The CUDA driver compiles PTX for GPUs that came later.
    let given = inputs.taken().flat_map(|object| &object.images);
    for ptx in given.filter(|image| image.model == Model::Cuda && image.is_assembly()) {
        images.entry(Model::Cuda).or_default().push((ptx.target.clone(), ptx.image.clone()));
    }
    images
}

fn of_sycl(plan: &Plan, images: Vec<sycl::Image>) -> Option<Result<Package>> {
    Some(sycl::package(&plan.link.target, &plan.link.options.sycl, plan.sycl.as_ref()?, images))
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
