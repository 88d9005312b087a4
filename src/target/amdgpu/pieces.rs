//! When the functions of an AMDGPU module may be compiled apart.

use crate::formats;
use crate::formats::elf_edit::Elf;
use crate::llvm::{Machine, Module, Value};
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;
use crate::target::PieceRules;
use bytes::Bytes;
use std::collections::HashSet;

const CODE_SECTION: &str = ".text";
/// `s_nop 0` and `s_code_end`.
const PADDING: [u32; 2] = [0xBF80_0000, 0xBF9F_0000];
const JUDGED_FEATURES: [&str; 6] =
    ["+dpp", "+16-bit-insts", "+extended-image-insts", "+s-memrealtime", "+s-memtime-inst", "+gws"];
/// GDS. The backend inlines each function that uses it into its kernels.
const REGION_ADDRESS_SPACE: u32 = 2;
/// By this a function finds the dynamic LDS of whichever kernel called it.
const DYNAMIC_LDS_TABLE: &str = "llvm.amdgcn.dynlds.offset.table";

pub struct Rules;

impl PieceRules for Rules {
    fn usual_size(&self) -> u64 {
        1024
    }

    fn allow(&self, machine: &Machine, module: &Module) -> bool {
        let is_settled = |variable: Value| match variable.address_space() {
            GROUP_SHARED_ADDRESS_SPACE => {
                lds_address(variable).is_some() || is_dynamic_lds_of_kernels(module, variable)
            }
            space => space != REGION_ADDRESS_SPACE,
        };
        // The backend itself inlines what is marked so.
        let binds_its_users =
            |value: Value| if value.is_variable() { !is_settled(value) } else { value.is_marked("alwaysinline") };
        let mut used = module.symbols().into_iter().filter(|value| value.is_used());
        module.variable(DYNAMIC_LDS_TABLE).is_none()
            && !super::constructors::has_kernels(module)
            && !used.any(binds_its_users)
            && keeps_all_functions(machine, module)
    }

    fn is_only_an_address(&self, variable: Value) -> bool {
        variable.address_space() == GROUP_SHARED_ADDRESS_SPACE
    }

    fn callers_wait_for_callees(&self) -> bool {
        true
    }

    /// The hardware fetches up to a kilobyte past the last instruction, so LLVM ends each object with as much.
    fn without_end_padding(&self, object: &Bytes) -> formats::Result<Bytes> {
        let mut elf = Elf::read(object)?;
        // Symbols would not do, since a private function has none. Code that is reached never ends in one of these.
        elf.trim_end(CODE_SECTION, |word| PADDING.contains(&word));
        Ok(elf.write().into())
    }
}

/// The last pass of the usual pipelines gives one to each variable in LDS.
pub fn lds_address(variable: Value) -> Option<u64> {
    variable.attachment("absolute_symbol")?.first()?.as_integer()
}

/// The backend puts such a variable after the kernel's other LDS, whose size the kernel states.
fn is_dynamic_lds_of_kernels(module: &Module, variable: Value) -> bool {
    let is_kernel = |holder: Value| holder.has_convention(super::KERNEL_CONVENTION);
    module.size_of(variable) == 0 && variable.holders().into_iter().all(is_kernel)
}

/// The backend deletes a function that asks for instructions which the processor lacks, and makes its callers call
/// null. It cannot reach the callers in another object. Device libraries have such functions, behind a test.
fn keeps_all_functions(machine: &Machine, module: &Module) -> bool {
    let lists: HashSet<String> =
        module.symbols().into_iter().filter_map(|value| value.attribute("target-features")).collect();
    let is_judged = |feature: &&str| {
        let is_a_generation =
            (feature.starts_with("+gfx") || feature.starts_with("+dot")) && feature.ends_with("-insts");
        is_a_generation || JUDGED_FEATURES.contains(feature)
    };
    // A processor that has both sizes of wave states neither.
    let asked = lists
        .iter()
        .flat_map(|list| list.split(','))
        .map(|feature| if feature == "+wavefrontsize32" { "+gfx10-insts" } else { feature });
    asked.filter(is_judged).all(|feature| machine.has_feature(feature))
}
