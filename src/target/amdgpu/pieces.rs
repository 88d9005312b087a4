//! When an AMDGPU module may be cut into *pieces*: groups of functions that are compiled to separate objects.
//!
//! The hard part is LDS, which the backend lays out and the linker never sees. LDS is laid out for the whole module
//! before the cut, so that all pieces agree on its addresses.

use super::Amdgpu;
use crate::formats;
use crate::formats::elf_edit::Elf;
use crate::llvm::{self, Machine, Module, Value};
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;
use crate::target::PieceRules;
use bytes::Bytes;

const CODE_SECTION: &str = ".text";
/// The instructions that pad the end of the code: `s_nop 0` and `s_code_end`.
const PADDING: [u32; 2] = [0xBF80_0000, 0xBF9F_0000];
const GLOBAL_ADDRESS_SPACE: u32 = 1;
const CONSTANT_ADDRESS_SPACE: u32 = 4;
/// Generic, global and constant memory, whose variables the linker places. OpenMP's source locations are generic.
const LINKED_ADDRESS_SPACES: [u32; 3] = [0, GLOBAL_ADDRESS_SPACE, CONSTANT_ADDRESS_SPACE];
/// The table by which a function finds the dynamic LDS of whichever kernel called it.
const DYNAMIC_LDS_TABLE: &str = "llvm.amdgcn.dynlds.offset.table";

impl PieceRules for Amdgpu {
    /// Returns the number of IR instructions to aim for in a piece.
    fn usual_size(&self) -> u64 {
        1024
    }

    /// Runs the backend's module passes, which lay out LDS.
    fn lower(&self, machine: &Machine, module: &mut Module) -> llvm::Result<bool> {
        machine.lower_module(module)
    }

    fn lower_shard(&self, machine: &Machine, module: &mut Module) -> llvm::Result<bool> {
        machine.lower_shard(module)
    }

    fn run_late_passes_on_shard(&self, machine: &Machine, module: &mut Module, pipeline: &str) -> llvm::Result<()> {
        machine.run_late_passes_on_shard(module, pipeline)
    }

    /// The backend cannot compile a write to constant memory, even one that never runs.
    fn propagates_address_space(&self, parameter: Value, address_space: u32) -> bool {
        match address_space {
            GLOBAL_ADDRESS_SPACE | GROUP_SHARED_ADDRESS_SPACE => true,
            CONSTANT_ADDRESS_SPACE => parameter.is_read_only_parameter(),
            _ => false,
        }
    }

    fn lays_out_shared_memory(&self) -> bool {
        true
    }

    fn can_cut(&self, module: &Module) -> bool {
        let mut used_variables = module.symbols().into_iter().filter(|value| value.is_variable() && value.is_used());
        module.variable(DYNAMIC_LDS_TABLE).is_none()
            && used_variables.all(|variable| has_same_address_in_all_pieces(module, variable))
            && module.calls_only_definitions()
    }

    /// The backend leaves an `available_externally` variable undefined, so a piece may hold one for its value.
    fn can_import_values(&self) -> bool {
        true
    }

    /// Each piece has its own copy of the LDS variables that it uses, since the linker never sees them.
    fn is_only_an_address(&self, variable: Value) -> bool {
        variable.address_space() == GROUP_SHARED_ADDRESS_SPACE
    }

    /// A callee may be in another piece than its caller, since offlink tells the backend what that callee uses.
    fn calls_may_cross(&self) -> bool {
        true
    }

    /// Removes the padding after the code of `object`. LLVM ends each object with up to a kilobyte of padding, since
    /// the hardware fetches that far past the last instruction.
    fn without_end_padding(&self, object: &Bytes) -> formats::Result<Bytes> {
        let mut elf = Elf::read(object)?;
        // Symbols cannot tell where the code ends, since a private function has no symbol. Trimming by value is safe,
        // because code that is reached never ends in one of the padding instructions.
        elf.trim_end(CODE_SECTION, |word| PADDING.contains(&word));
        Ok(elf.write().into())
    }
}

fn has_same_address_in_all_pieces(module: &Module, variable: Value) -> bool {
    match variable.address_space() {
        GROUP_SHARED_ADDRESS_SPACE => lds_address(variable).is_some() || is_dynamic_lds_of_kernels(module, variable),
        space => LINKED_ADDRESS_SPACES.contains(&space),
    }
}

/// Returns the address that LLVM's lowering of LDS gave `variable`. The lowering gives an address to each variable that
/// a function other than a kernel uses.
pub fn lds_address(variable: Value) -> Option<u64> {
    variable.attachment("absolute_symbol")?.first()?.as_integer()
}

/// Returns whether `variable` is dynamic LDS that only kernels use. The backend puts such a variable after the kernel's
/// other LDS, whose size the kernel declares.
fn is_dynamic_lds_of_kernels(module: &Module, variable: Value) -> bool {
    let is_kernel = |user: Value| user.has_calling_convention(super::KERNEL_CONVENTION);
    module.size_of(variable) == 0 && variable.referrers().into_iter().all(is_kernel)
}
