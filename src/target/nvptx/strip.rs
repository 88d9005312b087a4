//! Strips the debug information from a linked cubin.
//!
//! nvlink cannot do that: its `--suppress-debug-info` leaves the line tables and the text of the PTX. A general tool
//! such as `strip` would renumber sections and symbols, whose indices are in NVIDIA's own records.

use crate::formats::{Result, elf_shrink};

/// From `sm_100` on, a cubin has a second form of its code, with a twin of each debug section under this prefix.
const TWIN_PREFIX: &[u8] = b".nv.merc";

/// Returns `cubin` with its debug sections and their relocations emptied.
pub fn strip_debug_info(cubin: &[u8]) -> Result<Vec<u8>> {
    elf_shrink::empty_sections(cubin, holds_debug_info)
}

/// Returns whether the section `name` is DWARF, one of NVIDIA's additions such as `.nv_debug_ptx_txt`, or the
/// relocations of either.
fn holds_debug_info(name: &[u8]) -> bool {
    let name = name.strip_prefix(TWIN_PREFIX).unwrap_or(name);
    let name = name.strip_prefix(b".rela").or(name.strip_prefix(b".rel")).unwrap_or(name);
    // ptxas writes `.debug_frame` even without debug information, so nothing shows that a driver can do without it.
    name != b".debug_frame" && (name.starts_with(b".debug_") || name.starts_with(b".nv_debug_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_debug_sections_and_their_relocations_are_chosen() {
        for name in [".debug_info", ".rel.debug_line", ".nv_debug_ptx_txt.12", ".nv.merc.rela.nv_debug_line_sass"] {
            assert!(holds_debug_info(name.as_bytes()), "{name}");
        }
        let needed = [
            ".debug_frame",
            ".nv.merc.rela.debug_frame",
            ".nv_debug.shared",
            ".nv.rel.action",
            ".nv.info.debug_kernel",
            ".rela.text.debug_kernel",
        ];
        for name in needed {
            assert!(!holds_debug_info(name.as_bytes()), "{name}");
        }
    }
}
