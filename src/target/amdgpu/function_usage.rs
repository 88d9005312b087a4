//! Measures the registers, stack and LDS that each function of an AMDGPU object uses, without its callees.
//!
//! lld does not add up the usage of a kernel and its callees, so offlink does so from these values. A kernel that is
//! given too little silently corrupts its neighbours on the GPU. The values come from the finished instructions, and do
//! not depend on LLVM's own sums.

use super::pieces::lds_address;
use crate::llvm::{GeneratedFunction, Module, Value};
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;
use crate::target::{FunctionUsage, ObjectUsage, ResourceUsage};
use std::collections::{BTreeSet, HashMap};

/// The lowest address of a named barrier. A named barrier is a variable in the LDS address space that takes no LDS, and
/// whose address only encodes the barrier's number.
const FIRST_BARRIER_ADDRESS: u64 = 0x80_2000;

/// Returns the usage of the `generated` functions. `module` must be as code generation left it.
pub fn measure(module: &Module, generated: Vec<GeneratedFunction>) -> ObjectUsage {
    let symbols = module.symbols();
    let indices: HashMap<usize, usize> = symbols.iter().map(|symbol| symbol.identity()).zip(0..).collect();
    let lds_bytes = lds_bytes_by_function(module);

    let mut object = ObjectUsage::default();
    for function in generated {
        let Some(&index) = indices.get(&function.identity) else { continue };

        let mut callees = BTreeSet::new();
        let mut calls_unknown_code = false;
        for callee in &function.callees {
            if let Some(&callee_index) = indices.get(callee) {
                callees.insert(unique_name(&symbols, callee_index));
            } else {
                calls_unknown_code = true;
            }
        }

        let without_callees = ResourceUsage {
            vector_registers: register_count(&function, "VGPR"),
            accumulation_registers: register_count(&function, "AGPR"),
            scalar_registers: register_count(&function, "SGPR"),
            special_scalar_registers: special_scalar_registers(&function),
            shared_bytes: lds_bytes.get(&function.identity).copied().unwrap_or_default(),
            stack_bytes: function.frame_bytes,
            likely_stack_bytes: function.frame_bytes,
            stack_unbounded: function.frame_varies || calls_unknown_code,
            calls_indirectly: function.calls_indirectly,
        };
        let usage = FunctionUsage {
            is_kernel: symbols[index].has_calling_convention(super::KERNEL_CONVENTION),
            without_callees,
            spill_bytes: function.spill_bytes,
            callees,
            signature: function.signature,
            called_signatures: function.called_signatures,
        };
        object.functions.insert(unique_name(&symbols, index), usage);
    }

    for (index, symbol) in symbols.iter().enumerate() {
        if symbol.has_address_taken() {
            object.address_taken.push(unique_name(&symbols, index));
        }
    }
    object
}

/// Returns the name of the symbol at `index`. An unnamed symbol is called by a zero byte and its index, which no real
/// name can equal.
fn unique_name(symbols: &[Value], index: usize) -> String {
    let name = symbols[index].name();
    if name.is_empty() { format!("\0{index}") } else { name }
}

/// Returns one more than the highest number among the registers of one `kind`, such as `VGPR`, that `function` uses.
fn register_count(function: &GeneratedFunction, kind: &str) -> u64 {
    // LLVM names a tuple of registers like `VGPR4_VGPR5`.
    let single_registers = function.registers.iter().flat_map(|tuple| tuple.split('_'));
    match single_registers.filter_map(|name| name.strip_prefix(kind)?.parse::<u64>().ok()).max() {
        Some(highest) => highest + 1,
        None => 0,
    }
}

/// Returns how many special scalar registers `function` needs room for. The top of a wave's scalar registers holds VCC,
/// and below VCC the address of flat scratch, at least two registers each. So room for flat scratch includes room for
/// VCC.
fn special_scalar_registers(function: &GeneratedFunction) -> u64 {
    let uses = |prefix: &str| function.registers.iter().any(|name| name.starts_with(prefix));
    // Only `FLAT_SCR_LO` and `FLAT_SCR_HI` count, by which a kernel sets the address up. The whole register `FLAT_SCR`
    // tells nothing, since each flat instruction names it even if that instruction needs no scratch.
    if uses("FLAT_SCR_") {
        4
    } else if uses("VCC") {
        2
    } else {
        0
    }
}

/// Returns the bytes of LDS that each function needs, keyed by the function's identity. That is the highest end address
/// among the LDS variables that the function refers to. The backend has given each variable its address.
fn lds_bytes_by_function(module: &Module) -> HashMap<usize, u64> {
    let mut ends: HashMap<usize, u64> = HashMap::new();
    let is_lds = |value: &Value| value.is_variable() && value.address_space() == GROUP_SHARED_ADDRESS_SPACE;
    for variable in module.symbols().into_iter().filter(is_lds) {
        let size = module.size_of(variable);
        // A variable of no size gets its size at launch.
        if size == 0 {
            continue;
        }
        let Some(start @ ..FIRST_BARRIER_ADDRESS) = lds_address(variable) else { continue };

        for user in variable.referrers() {
            let end = ends.entry(user.identity()).or_default();
            *end = (start + size).max(*end);
        }
    }
    ends
}
