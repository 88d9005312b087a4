//! Gives the kernels of an object the registers and the stack that their callees need.
//!
//! LLVM adds those up only for direct calls within one object, and lld adds up nothing. So offlink writes the sums into
//! each kernel's descriptor, which the hardware reads, and into the metadata note, which the runtime reads. LDS needs
//! no such care: the optimizer has given each variable its address, and each kernel its size.

use super::DESCRIPTOR_SUFFIX;
use super::code_object::{self, Budget};
use super::descriptor::Descriptor;
use crate::formats::elf_edit::Elf;
use crate::formats::{FormatError, Result, device_elf};
use crate::target::Needs;
use std::collections::BTreeMap;

/// HIP gives no more than this to a kernel that says that its stack has no known size.
const LARGEST_DYNAMIC_STACK: u64 = 16 << 10;
/// What LLVM adds where a code object cannot say that.
const RESERVE_FOR_RECURSION: u64 = 16 << 10;

/// Whether a kernel must say that its stack has no known size. As in LLVM, a call through a pointer is reason enough,
/// unless that would cost it a part of the stack that it is known to need.
pub fn has_dynamic_stack(needs: &Needs) -> bool {
    needs.stack_unbounded || needs.calls_indirectly && needs.stack_bytes <= LARGEST_DYNAMIC_STACK
}

pub fn callees(processor: &str, object: &[u8], kernels: &BTreeMap<&str, Needs>, is_piece: bool) -> Result<Vec<u8>> {
    let (mut elf, contents) = (Elf::read(object)?, device_elf::contents(object)?);
    let note = code_object::with_budgets(object, |kernel, stated| {
        // Even within one object, LLVM 19 may leave a callee out and call the stack unknown.
        let is_short = |needs: &Needs| !needs.stack_unbounded && stack_given(&stated) < needs.stack_bytes;
        let Some(needs) = kernels.get(kernel).filter(|needs| is_piece || needs.calls_indirectly || is_short(needs))
        else {
            return Ok(stated);
        };
        let missing = || FormatError::NoDescriptor(kernel.to_owned());
        let content = contents.get(format!("{kernel}{DESCRIPTOR_SUFFIX}").as_str()).ok_or_else(missing)?;
        let described = Descriptor::read(content.bytes, processor).ok_or_else(missing)?;
        let (budget, accumulation_start) = raise(processor, stated, &described, needs);
        let bytes = elf.bytes_mut(content.section, content.address, content.bytes.len()).ok_or_else(missing)?;
        described.write(bytes, &budget, accumulation_start);
        Ok(budget)
    })?;
    elf.replace_contents(code_object::NOTE_SECTION, note);
    Ok(elf.write())
}

fn stack_given(stated: &Budget) -> u64 {
    if stated.dynamic_stack == Some(true) { stated.stack_bytes.min(LARGEST_DYNAMIC_STACK) } else { stated.stack_bytes }
}

/// Also returns the number of the first accumulation register, where those follow the vector registers.
fn raise(processor: &str, stated: Budget, described: &Descriptor, needs: &Needs) -> (Budget, u64) {
    let accumulation_registers = stated.accumulation_registers.max(needs.accumulation_registers);
    let accumulation_start = described.vector_registers.max(needs.vector_registers.next_multiple_of(4));
    let all_vector_registers = match accumulation_registers {
        1.. if described.has_one_register_file => accumulation_start + accumulation_registers,
        _ => needs.vector_registers.max(accumulation_registers),
    };
    // For a call to another object LLVM can only guess, and with code objects before version 5 it guesses high.
    let is_stack_known = !needs.stack_unbounded && !needs.calls_indirectly;
    let reserve = if needs.stack_unbounded && stated.dynamic_stack.is_none() { RESERVE_FOR_RECURSION } else { 0 };
    let budget = Budget {
        all_vector_registers: stated.all_vector_registers.max(all_vector_registers),
        accumulation_registers,
        scalar_registers: stated.scalar_registers.max(needs.scalar_registers + special_scalar_registers(processor)),
        stack_bytes: if is_stack_known {
            needs.stack_bytes
        } else {
            stated.stack_bytes.max(needs.stack_bytes + reserve)
        },
        dynamic_stack: stated.dynamic_stack.map(|_| has_dynamic_stack(needs)),
    };
    (budget, accumulation_start)
}

/// These follow the numbered ones in a kernel that makes calls: VCC, and before RDNA those for XNACK and flat scratch.
fn special_scalar_registers(processor: &str) -> u64 {
    if super::is_rdna(processor) { 2 } else { 6 }
}
