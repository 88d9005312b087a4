//! What each function of an AMDGPU object needs of the hardware.
//!
//! No linker adds that up, and a kernel that is given less than it needs with its callees corrupts its neighbours in
//! silence. These figures come from the finished instructions, apart from LLVM's own sums.

use super::pieces::lds_address;
use crate::llvm::{GeneratedFunction, Module, Value};
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;
use crate::target::{FunctionUsage, ObjectUsage, ResourceUsage};
use std::collections::HashMap;

/// A named barrier is a group-shared variable that takes no LDS. Its address, from here on, encodes its number.
const FIRST_BARRIER_ADDRESS: u64 = 0x80_2000;

/// `module` is as code generation left it, and `generated` is what that made of it.
pub fn of(module: &Module, generated: Vec<GeneratedFunction>) -> ObjectUsage {
    let (symbols, shared_bytes) = (module.symbols(), shared_bytes_by_function(module));
    let places: HashMap<usize, usize> = symbols.iter().map(|symbol| symbol.identity()).zip(0..).collect();
    // A function with no name goes by its place.
    let name_at =
        |place: usize| Some(symbols[place].name()).filter(|name| !name.is_empty()).unwrap_or(format!("\0{place}"));
    let describe = |function: GeneratedFunction| {
        let place = *places.get(&function.identity)?;
        let callees = function.callees.iter().map(|callee| places.get(callee).map(|&place| name_at(place)));
        let own = ResourceUsage {
            vector_registers: register_count(&function, "VGPR"),
            accumulation_registers: register_count(&function, "AGPR"),
            scalar_registers: register_count(&function, "SGPR"),
            special_scalar_registers: special_scalar_registers(&function),
            shared_bytes: shared_bytes.get(&function.identity).copied().unwrap_or_default(),
            stack_bytes: function.frame_bytes,
            likely_stack_bytes: function.frame_bytes,
            stack_unbounded: function.frame_varies || callees.clone().any(|callee| callee.is_none()),
            calls_indirectly: function.calls_indirectly,
        };
        let footprint = FunctionUsage {
            is_kernel: symbols[place].has_convention(super::KERNEL_CONVENTION),
            own,
            spill_bytes: function.spill_bytes,
            callees: callees.flatten().collect(),
            signature: function.signature,
            called_signatures: function.called_signatures,
        };
        Some((name_at(place), footprint))
    };
    ObjectUsage {
        functions: generated.into_iter().filter_map(describe).collect(),
        pointed_at: (0..symbols.len()).filter(|&place| symbols[place].has_address_taken()).map(name_at).collect(),
    }
}

/// One more than the highest number among the registers of a kind.
fn register_count(function: &GeneratedFunction, kind: &str) -> u64 {
    let single_registers = function.registers.iter().flat_map(|tuple| tuple.split('_'));
    single_registers.filter_map(|name| name.strip_prefix(kind)?.parse::<u64>().ok()).max().map_or(0, |last| last + 1)
}

/// The top of a wave's scalar registers holds VCC, and below that the address of flat scratch, at least two each.
fn special_scalar_registers(function: &GeneratedFunction) -> u64 {
    let uses = |start: &str| function.registers.iter().any(|name| name.starts_with(start));
    // A kernel sets the address up by halves. Each flat instruction names the whole register, even if it needs none.
    if uses("FLAT_SCR_") {
        4
    } else if uses("VCC") {
        2
    } else {
        0
    }
}

/// Where the last group-shared variable ends that each function names. The backend has given each its address.
fn shared_bytes_by_function(module: &Module) -> HashMap<usize, u64> {
    let mut ends: HashMap<usize, u64> = HashMap::new();
    let is_shared = |value: &Value| value.is_variable() && value.address_space() == GROUP_SHARED_ADDRESS_SPACE;
    for variable in module.symbols().into_iter().filter(is_shared) {
        // One of no size is sized at launch.
        let size @ 1.. = module.size_of(variable) else { continue };
        let Some(start @ ..FIRST_BARRIER_ADDRESS) = lds_address(variable) else { continue };
        for user in variable.referrers() {
            let end = ends.entry(user.identity()).or_default();
            *end = (start + size).max(*end);
        }
    }
    ends
}
