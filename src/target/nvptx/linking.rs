//! Renames symbols in cubins, and links cubins with nvlink.

use super::{Nvptx, overflow, ptx, strip, toolkit};
use crate::error::Result;
use crate::formats;
use crate::symbols::DebugDetail;
use crate::target::{ImageLink, LinkerCommand, Linking, ObjectRenaming, Overflow};
use crate::tools::Tools;
use bytes::Bytes;

/// The options of nvlink whose value is the next argument.
pub const OPTIONS_WITH_VALUE: &[&str] =
    &["kernels-used", "variables-used", "options-file", "optf", "dot-file", "dot", "register-link-binaries"];

const MIXED_OBJECTS_WARNING: &str =
    "offlink: warning: some code cannot go through `ptxas -ewp`, and nvlink supports such a mix only with libcudadevrt";

impl ObjectRenaming for Nvptx {
    /// Even with only line tables, a cubin holds names where offlink cannot change them.
    fn debug_detail_that_prevents_renaming(&self) -> DebugDetail {
        DebugDetail::LineTables
    }

    /// Pads a shortened name with spaces in the copy of its PTX that a cubin may hold. A profiler finds a line of that
    /// PTX by counting the line ends before it, so the padding must not be a byte that ends a line.
    fn padding_byte(&self, section: &str) -> Option<u8> {
        if section.contains("nv_debug_ptx_txt") { Some(b' ') } else { None }
    }
}

impl Linking for Nvptx {
    /// Lists the symbols that nvlink leaves for the driver to define, and `__nvvm_reflect`, whose calls LLVM's own
    /// backend replaces.
    fn provides(&self, symbol: &str) -> bool {
        let names =
            ["vprintf", "vfprintf", "malloc", "free", "__assertfail", "__profile", "__nv_aligned_device_malloc"];
        let prefixes = ["__cuda_syscall", "cnp", "cudaGraph", "__nvvm_reflect", "__init_array_", "__fini_array_"];
        names.contains(&symbol) || prefixes.iter().any(|prefix| symbol.starts_with(prefix))
    }

    /// Only nvlink knows all the symbols that the driver defines, so offlink lets nvlink report undefined ones.
    fn linker_reports_undefined(&self) -> bool {
        true
    }

    fn linker_command(&self, tools: &Tools, link: &ImageLink) -> Result<LinkerCommand> {
        let mut tool = toolkit::find(tools, "nvlink")?.args(["-arch", &link.target.arch]);
        let has_debug_info = link.assembly.iter().any(|text| ptx::has_debug_info(text));
        if has_debug_info || link.options.debug && link.options.level() == 0 {
            tool = tool.args(["-g"]);
        }
        Ok(LinkerCommand { tool, trailing_args: Vec::new() })
    }

    fn strip_linked_image(&self, image: Bytes) -> formats::Result<Bytes> {
        Ok(strip::strip_debug_info(&image)?.into())
    }

    /// Replaces by one line the warning that nvlink gives when objects from `ptxas -ewp` are mixed with relocatable
    /// ones. nvlink repeats that warning for each relocatable object, under the object's temporary name.
    fn format_linker_messages(&self, messages: &str) -> String {
        let (repeats, mut lines): (Vec<&str>, Vec<&str>) =
            messages.lines().partition(|line| line.contains("-ewp compiled objects"));
        if !repeats.is_empty() {
            lines.push(MIXED_OBJECTS_WARNING);
        }
        lines.join("\n")
    }

    fn parse_overflow(&self, message: &str) -> Option<Overflow> {
        overflow::parse(message)
    }

    fn undefined_symbol_causes(&self) -> &'static [(&'static str, &'static str, &'static str)] {
        &[(
            "cudaLaunchDevice* cudaGetParameterBuffer* __cudaCDP*",
            "a launch or a call of the CUDA runtime in device code",
            "CUDA's device runtime has it: link with -lcudadevrt",
        )]
    }

    /// Returns the lowest limit in complaints of ptxas and nvlink such as "entry function 'k' with max regcount of 64
    /// calls function 'f' with regcount of 253".
    fn exceeded_register_limit(&self, message: &str) -> Option<u32> {
        let complaints = message.split("with max regcount of ").skip(1);
        complaints.filter_map(|rest| rest.split_once(" calls function")?.0.parse().ok()).min()
    }
}
