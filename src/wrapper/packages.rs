//! Groups device images into *packages*. A package is the images of one programming model, such as CUDA or OpenMP, in
//! the form that the model's runtime loads: a fat binary, a bundle, or offload containers.
//!
//! SYCL has a package for each target. Each other model has one for all targets.

use crate::args::CommandLine;
use crate::device::{LinkOutput, Linked, Plan, PlanKind};
use crate::error::{Error, Result};
use crate::files::{read_file, write_atomically};
use crate::inputs::Inputs;
use crate::model::{Model, Package, sycl};
use crate::target::{self, Compression, Target};
use bytes::Bytes;
use std::collections::BTreeMap;
use std::path::Path;

/// The images of each programming model, with their targets.
type ImagesByModel = BTreeMap<Model, Vec<(Target, Bytes)>>;

/// Returns the packages that hold the `linked` images. Those of SYCL come last.
pub fn from_linked(args: &CommandLine, inputs: &Inputs, linked: &[Linked]) -> Result<Vec<Package>> {
    let mut by_model = ImagesByModel::new();
    for Linked { plan, output, .. } in linked {
        if let LinkOutput::File(image) = output {
            add_image(&mut by_model, plan, image);
        }
    }
    add_ptx_inputs(&mut by_model, inputs);

    let compression = if args.compress { Some(Compression { level: args.compression_level }) } else { None };
    let plans: Vec<&Plan> = linked.iter().map(|target| &target.plan).collect();
    let mut packages = Vec::new();
    for (model, images) in by_model {
        packages.push(with_nvcc_modules(Package::new(model, &images, compression)?, &plans));
    }

    for Linked { plan, output, .. } in linked {
        if let LinkOutput::SyclImages { settings, images } = output {
            packages.push(sycl_package(plan, settings, images.clone())?);
        }
    }
    Ok(packages)
}

/// Returns the packages that `plans` would give, with no code in them, for a dry run.
pub fn without_code(inputs: &Inputs, plans: &[&Plan]) -> Result<Vec<Package>> {
    let mut by_model = ImagesByModel::new();
    for plan in plans {
        if let PlanKind::LinkedImage(_) = plan.kind {
            add_image(&mut by_model, plan, &Bytes::new());
        }
    }
    add_ptx_inputs(&mut by_model, inputs);

    let mut packages = Vec::new();
    for model in by_model.into_keys() {
        packages.push(with_nvcc_modules(Package::from_bytes(model, Bytes::new()), plans));
    }

    for plan in plans {
        if let PlanKind::SyclImages(settings) = &plan.kind {
            packages.push(sycl_package(plan, settings, Vec::new())?);
        }
    }
    Ok(packages)
}

/// Returns the packages for the files that `--override-image` names.
///
/// For CUDA and HIP a file is the finished fat binary, and the last one wins. For OpenMP each file is one image.
pub fn from_overrides(args: &CommandLine) -> Result<Vec<Package>> {
    let mut by_model = ImagesByModel::new();
    for (model, path) in &args.override_images {
        let image = read_file(path)?;
        let gpu_triple = target::family_of_elf(&image).naming.default_triple();
        let triple = gpu_triple.or(args.host_triple.as_deref()).unwrap_or_default();
        by_model.entry(*model).or_default().push((Target::new(triple, ""), image));
    }

    let mut packages = Vec::new();
    for (model, images) in by_model {
        if matches!(model, Model::Cuda | Model::Hip)
            && let Some((_, fat_binary)) = images.last()
        {
            packages.push(Package::from_bytes(model, fat_binary.clone()));
        } else {
            packages.push(Package::new(model, &images, None)?);
        }
    }
    Ok(packages)
}

/// Adds the `image` that was linked for `plan` to each model that has code in it.
fn add_image(by_model: &mut ImagesByModel, plan: &Plan, image: &Bytes) {
    for model in plan.link.models() {
        by_model.entry(model).or_default().push((plan.link.target.clone(), image.clone()));
    }
}

/// Adds the PTX of the linked CUDA objects unchanged. The CUDA driver compiles that PTX if the GPU is newer than any
/// image.
fn add_ptx_inputs(by_model: &mut ImagesByModel, inputs: &Inputs) {
    for input in inputs.linked().flat_map(|object| &object.images) {
        if input.model == Model::Cuda && input.is_assembly() {
            by_model.entry(Model::Cuda).or_default().push((input.target.clone(), input.image.clone()));
        }
    }
}

/// Returns `package` with the module IDs of the `nvcc -dc` objects whose device code is in it.
///
/// The constructor of such an object calls a function that is named after its module ID, and the registration object
/// must define that function. A *unit* is the device code of one linked input.
fn with_nvcc_modules(mut package: Package, plans: &[&Plan]) -> Package {
    for unit in plans.iter().flat_map(|plan| &plan.program.units) {
        if unit.input.model == package.model
            && let Some(module_id) = &unit.input.module_id
        {
            package.nvcc_modules.insert(module_id.clone());
        }
    }
    package
}

fn sycl_package(plan: &Plan, settings: &sycl::Settings, images: Vec<sycl::Image>) -> Result<Package> {
    sycl::package(&plan.link.target, &plan.link.options.sycl, settings, images)
}

/// Writes each SYCL image as `<directory>/<name of output>_<number>.spv`.
pub fn dump_sycl_images(linked: &[Linked], directory: &Path, output: &Path) -> Result<()> {
    std::fs::create_dir_all(directory).map_err(Error::io(directory))?;

    let name = output.file_name().unwrap_or_default().display();
    for (number, image) in linked.iter().flat_map(Linked::sycl_images).enumerate() {
        write_atomically(&directory.join(format!("{name}_{number}.spv")), &image.code)?;
    }
    Ok(())
}
