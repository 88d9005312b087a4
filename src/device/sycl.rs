//! What a SYCL target needs before its link begins.

use super::TargetLink;
use crate::bitcode::version;
use crate::error::{Error, Result};
use crate::inputs::Need;
use crate::model::Model;
use crate::options::Emit;
use crate::session::SessionOptions;
use crate::target::spirv;

/// Refuses SYCL for other targets, other models for SPIR-V, and what needs Intel's own backend.
pub(super) fn check(TargetLink { target, options, inputs, .. }: &TargetLink) -> Result<()> {
    if target.is_for_any_gpu() {
        return inputs.iter().try_for_each(|input| version::check_hip_for_spirv(&input.name, &input.image));
    }
    let (is_spirv, is_table) = (target.is_portable(), options.emit == Emit::SyclTable);
    let stays_ir = matches!(options.emit, Emit::SyclTable | Emit::Ll | Emit::Bc);
    for input in inputs.iter().filter(|input| input.need == Need::Always) {
        let triple = &input.target.triple;
        let fault = match input.model {
            Model::Sycl if !is_spirv => format!(
                "it has SYCL code for {triple}, which needs Intel's own backend: build with -fsycl-targets=spir64"
            ),
            _ if !is_spirv && is_table => {
                format!("--emit sycl-table needs SYCL code for spir64 or spirv64, and this is for {triple}")
            }
            _ if !is_spirv => continue,
            Model::OpenMp | Model::Cuda | Model::Hip => {
                format!("it has {} code for {triple}, and offlink links only SYCL for SPIR-V", input.model.name())
            }
            _ if spirv::is_ahead_of_time(target) && !stays_ir => {
                let target = format!("{triple} {}", target.processor());
                format!(
                    "it has SYCL code for the ahead-of-time target {}, which needs Intel's own backend: build for plain spir64 or spirv64",
                    target.trim_end()
                )
            }
            _ if !crate::bitcode::is_bitcode(&input.image) => format!("its SYCL code for {triple} is not LLVM bitcode"),
            _ => {
                version::check_sycl(&input.name, &input.image)?;
                continue;
            }
        };
        return Err(Error::input(&input.name, fault));
    }
    Ok(())
}

/// Enables the SPIR-V extensions that DPC++'s code needs, unless the user has chosen others.
pub(super) fn llvm_option(links: &[TargetLink], session: &SessionOptions) -> Option<String> {
    let link =
        links.iter().find(|link| link.target.is_for_sycl() && link.options.sycl.is_dpcpp(&link.target.triple))?;
    spirv::extension_option(&link.options.sycl)
        .filter(|_| !session.llvm_options.iter().any(|option| option.contains("spirv-ext")))
}
