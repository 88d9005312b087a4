//! Gets PTX from LLVM that ptxas takes, and that is the same each time.

use crate::llvm::{FileType, Machine, Module, Result, Value};
use crate::versions;

/// PTX that depends on `module` alone. It ends up in the cubin when there is line information.
pub fn emit_ptx(machine: &Machine, module: &mut Module) -> Result<Vec<u8>> {
    declare_bits_as_bytes(module);
    module.retake_addresses();
    // ptxas may stop with "Checked Data was Invalid" if one compile unit of the DWARF has code and another has none.
    module.empty_units_without_code();
    // LLVM would order a variable's dependencies by their addresses in memory.
    module.order_variables();
    let ptx = machine.emit(module, FileType::Assembly)?;
    Ok(if versions::THIS.numbers_calls_across_threads { renumber_calls(&ptx) } else { ptx })
}

/// LLVM defines a variable of one bit as a byte, but declares it as a predicate, which ptxas allows only in a register.
fn declare_bits_as_bytes(module: &mut Module) {
    let is_declared_bit = |value: &Value| value.is_variable() && value.is_declaration() && module.holds_one_bit(*value);
    let bits = module.symbols().into_iter().filter(is_declared_bit);
    let bits: Vec<(String, u32)> = bits.map(|variable| (variable.name(), variable.address_space())).collect();
    for (name, address_space) in bits {
        module.redeclare(&name, address_space, 1, 1);
    }
}

/// For a module that gets no PTX. LLVM remembers its annotations by address until it has written that, and would
/// give them to the next module there. This leaves the module empty.
pub fn forget_annotations(machine: &Machine, module: &mut Module) -> Result<()> {
    module.drop_definitions(|value| !value.is_declaration());
    machine.emit(module, FileType::Assembly).map(drop)
}

/// Numbers the calls from 1, whatever other threads have taken from LLVM's counter.
fn renumber_calls(ptx: &[u8]) -> Vec<u8> {
    const NUMBERED: [&[u8]; 4] = [b"\t{ // callseq ", b"\t} // callseq ", b"\tprototype_", b"\t, prototype_"];
    let (mut renumbered, mut calls) = (Vec::with_capacity(ptx.len()), 0);
    for line in ptx.split_inclusive(|&byte| byte == b'\n') {
        let Some((start, rest)) = NUMBERED.iter().find_map(|&start| Some((start, line.strip_prefix(start)?))) else {
            renumbered.extend_from_slice(line);
            continue;
        };
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        // The user may have a function named `prototype_1`.
        if start == NUMBERED[2] && !rest[digits..].starts_with(b" : .callprototype") {
            renumbered.extend_from_slice(line);
            continue;
        }
        calls += usize::from(start == NUMBERED[0]);
        renumbered.extend([start, calls.to_string().as_bytes(), &rest[digits..]].concat());
    }
    renumbered
}
