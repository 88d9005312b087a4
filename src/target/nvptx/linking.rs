//! Renames symbols in cubins, and links cubins with nvlink.

use super::{Nvptx, ptx, toolkit};
use crate::error::Result;
use crate::symbols::DebugDetail;
use crate::target::{ImageLink, LinkerCommand, Linking, ObjectRenaming};
use crate::tools::Tools;

/// The options of nvlink whose value is the next argument.
pub const OPTIONS_WITH_VALUE: &[&str] =
    &["kernels-used", "variables-used", "options-file", "optf", "dot-file", "dot", "register-link-binaries"];

const MIXED_OBJECTS_WARNING: &str =
    "offlink: warning: some code cannot go through `ptxas -ewp`, and nvlink supports such a mix only with libcudadevrt";

impl ObjectRenaming for Nvptx {
    fn debug_detail_that_prevents_renaming(&self) -> DebugDetail {
        DebugDetail::LineTables
    }

    /// A cubin may hold a copy of its PTX. A profiler finds a line of that by counting the ends of the lines before it,
    /// so the padding must not end one.
    fn padding_byte(&self, section: &str) -> Option<u8> {
        if section.contains("nv_debug_ptx_txt") { Some(b' ') } else { None }
    }
}

impl Linking for Nvptx {
    /// nvlink leaves these symbols for the driver, except `__nvvm_reflect`, which LLVM's own backend answers.
    fn provides(&self, symbol: &str) -> bool {
        let names =
            ["vprintf", "vfprintf", "malloc", "free", "__assertfail", "__profile", "__nv_aligned_device_malloc"];
        let prefixes = ["__cuda_syscall", "cnp", "cudaGraph", "__nvvm_reflect", "__init_array_", "__fini_array_"];
        names.contains(&symbol) || prefixes.iter().any(|prefix| symbol.starts_with(prefix))
    }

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

    /// nvlink repeats one warning for each relocatable object, under its temporary name. One line replaces them all.
    fn format_linker_messages(&self, messages: &str) -> String {
        let (repeats, mut lines): (Vec<&str>, Vec<&str>) =
            messages.lines().partition(|line| line.contains("-ewp compiled objects"));
        if !repeats.is_empty() {
            lines.push(MIXED_OBJECTS_WARNING);
        }
        lines.join("\n")
    }

    /// Returns the lowest limit in complaints of ptxas and nvlink such as "entry function 'k' with max regcount of 64
    /// calls function 'f' with regcount of 253".
    fn exceeded_register_limit(&self, message: &str) -> Option<u32> {
        let complaints = message.split("with max regcount of ").skip(1);
        complaints.filter_map(|rest| rest.split_once(" calls function")?.0.parse().ok()).min()
    }
}
