//! Patches AMDGPU objects, and links them with lld.

use super::{Amdgpu, code_object, raise_usage, remarks, toolkit};
use crate::error::Result;
use crate::formats;
use crate::llvm::Rewriter;
use crate::remark::Remark;
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;
use crate::target::{ImageLink, LinkerCommand, Linking, ObjectRenaming, Overflow, ResourceUsage, Target};
use crate::tools::Tools;
use std::collections::BTreeMap;

impl ObjectRenaming for Amdgpu {
    /// Renames the kernels in the metadata note, whose MessagePack strings each start with their length.
    fn rename_in_records(&self, object: &[u8], rename: Rewriter) -> formats::Result<Option<Vec<u8>>> {
        code_object::rename_kernels(object, rename).map(Some)
    }
}

impl Linking for Amdgpu {
    /// Patches each kernel's descriptor and metadata to include its callees, since lld adds nothing up.
    fn raise_resource_usage(
        &self,
        target: &Target,
        object: &[u8],
        kernels: &BTreeMap<&str, ResourceUsage>,
    ) -> formats::Result<Vec<u8>> {
        raise_usage::include_callees(target.processor(), object, kernels)
    }

    fn linker_command(&self, tools: &Tools, _link: &ImageLink) -> Result<LinkerCommand> {
        let tool = toolkit::find_lld(tools)?.args(["--no-undefined", "--no-demangle", "-shared"]);
        Ok(LinkerCommand { tool, trailing_args: Vec::new() })
    }

    /// Reads the backend's "local memory (70000) exceeds limit (65536) in function 'k'".
    fn parse_overflow(&self, message: &str) -> Option<Overflow> {
        let (used, rest) = message.split_once("local memory (")?.1.split_once(") exceeds limit (")?;
        let (limit, rest) = rest.split_once(')')?;
        Some(Overflow {
            address_space: GROUP_SHARED_ADDRESS_SPACE,
            kernel: rest.split('\'').nth(1).map(str::to_owned),
            used: used.parse().ok()?,
            limit: limit.parse().ok()?,
        })
    }

    fn undefined_symbol_causes(&self) -> &'static [(&'static str, &'static str, &'static str)] {
        &[
            (
                "__ockl_*",
                "HIP's or OpenMP's headers in a file that was compiled without ROCm's libraries",
                "ROCm's ockl.bc has it: compile without -nogpulib, or name that file with --offlink-device-lib",
            ),
            (
                "__oclc_*",
                "one of ROCm's libraries, which reads its settings from such variables",
                "ROCm's oclc_*.bc files define them: name one for each setting with --offlink-device-lib",
            ),
        ]
    }

    /// Puts the values of the linked code object `image` into LLVM's `kernel-resource-usage` remarks.
    fn update_remarks(&self, target: &Target, image: &[u8], remarks: &mut [&mut Remark]) -> formats::Result<()> {
        remarks::update(target.processor(), image, remarks)
    }
}
