//! Checks the inputs of SYCL and SPIR-V links, and chooses LLVM's options for them, before anything is compiled.
//!
//! A *portable* target is one whose code is SPIR-V. An input's *model* is its programming model, such as OpenMP or
//! SYCL. DPC++ is Intel's SYCL compiler.

use super::TargetLink;
use crate::bitcode::{self, version};
use crate::error::{Error, Result};
use crate::inputs::{DeviceInput, Need};
use crate::model::Model;
use crate::options::Emit;
use crate::session::SessionOptions;
use crate::target::spirv;

/// Fails on SYCL code for a target other than SPIR-V, on other code for SYCL's SPIR-V targets, and on code that needs
/// Intel's own backend or a newer LLVM.
pub(super) fn check_inputs(link: &TargetLink) -> Result<()> {
    // HIP has a SPIR-V target of its own, whose code the runtime compiles for any GPU.
    if link.target.is_for_any_gpu() {
        for input in &link.inputs {
            version::check_hip_for_spirv(&input.name, &input.image)?;
        }
        return Ok(());
    }

    // Lazy inputs, such as libraries, are not checked, since they may never be linked.
    for input in link.inputs.iter().filter(|input| input.need == Need::Always) {
        if link.target.is_portable() {
            check_input_for_spirv(link, input)?;
        } else {
            check_input_for_other_target(link, input)?;
        }
    }
    Ok(())
}

/// Fails unless `input` is SYCL bitcode from which this build can make the output that `link` asks for.
fn check_input_for_spirv(link: &TargetLink, input: &DeviceInput) -> Result<()> {
    let triple = &input.target.triple;
    if matches!(input.model, Model::OpenMp | Model::Cuda | Model::Hip) {
        let cause = format!("it has {} code for {triple}, and offlink links only SYCL for SPIR-V", input.model.name());
        return Err(Error::input(&input.name, cause));
    }

    let output_is_ir = matches!(link.options.emit, Emit::SyclTable | Emit::Ll | Emit::Bc);
    if spirv::is_ahead_of_time(&link.target) && !output_is_ir {
        let target = format!("{triple} {}", link.target.processor());
        let cause = format!(
            "it has SYCL code for the ahead-of-time target {}, which needs Intel's own backend: build for plain spir64 \
             or spirv64",
            target.trim_end()
        );
        return Err(Error::input(&input.name, cause));
    }

    if !bitcode::is_bitcode(&input.image) {
        return Err(Error::input(&input.name, format!("its SYCL code for {triple} is not LLVM bitcode")));
    }
    version::check_sycl(&input.name, &input.image)
}

/// Checks `input` for a target that is not SPIR-V. Fails if `input` is SYCL code, or if `link` asks for a table of SYCL
/// images.
fn check_input_for_other_target(link: &TargetLink, input: &DeviceInput) -> Result<()> {
    let triple = &input.target.triple;
    if input.model == Model::Sycl {
        let cause =
            format!("it has SYCL code for {triple}, which needs Intel's own backend: build with -fsycl-targets=spir64");
        return Err(Error::input(&input.name, cause));
    }
    if link.options.emit == Emit::SyclTable {
        let cause = format!("--emit sycl-table needs SYCL code for spir64 or spirv64, and this is for {triple}");
        return Err(Error::input(&input.name, cause));
    }
    Ok(())
}

/// Returns the LLVM option that enables the SPIR-V extensions which code from DPC++ needs. Returns `None` if no link
/// has such code, or if the user's own LLVM options choose the extensions.
pub(super) fn spirv_extension_option(links: &[TargetLink], session: &SessionOptions) -> Option<String> {
    if session.llvm_options.iter().any(|option| option.contains("spirv-ext")) {
        return None;
    }
    let link =
        links.iter().find(|link| link.target.is_for_sycl() && link.options.sycl.is_dpcpp(&link.target.triple))?;
    spirv::extension_option(&link.options.sycl)
}
