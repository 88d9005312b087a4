//! Gives the kernels of an object what their callees need and LLVM leaves out of its sums.
//!
//! LLVM adds no stack for the target of a function pointer, and for a cycle only the frames on the one path by which it
//! happened to enter. From LLVM 21 on, a cycle that holds a call through a pointer may also lose that call's registers.
//! offlink raises those figures in the kernel's descriptor, which the hardware reads, and in the metadata note, which the
//! runtime reads. A cut slice and an uncut one get the same treatment.

use super::DESCRIPTOR_SUFFIX;
use super::code_object::{self, Budget};
use super::descriptor::Descriptor;
use crate::formats::elf_edit::Elf;
use crate::formats::{FormatError, Result, device_elf};
use crate::target::ResourceUsage;
use std::collections::BTreeMap;

/// HIP 6 gives no more than this to a kernel that says that its stack has no known size.
const LARGEST_DYNAMIC_STACK: u64 = 16 << 10;
/// The most that each generation can give a lane.
pub const LARGEST_STACK: u64 = (128 << 10) - 16;

pub fn callees(processor: &str, object: &[u8], kernels: &BTreeMap<&str, ResourceUsage>) -> Result<Vec<u8>> {
    let mut elf = Elf::read(object)?;
    let contents = device_elf::contents(object)?;
    let note = code_object::with_budgets(object, |kernel, stated| {
        let Some(needs) = kernels.get(kernel) else { return Ok(stated) };
        let missing = || FormatError::NoDescriptor(kernel.to_owned());
        let content = contents.get(format!("{kernel}{DESCRIPTOR_SUFFIX}").as_str()).ok_or_else(missing)?;
        let described = Descriptor::read(content.bytes, processor).ok_or_else(missing)?;
        let mut budget = stated;
        raise_stack(&mut budget, needs, described.stack_limit);
        let accumulation_start = raise_registers(&mut budget, needs, &described);
        if budget != stated || accumulation_start != described.vector_registers {
            let bytes = elf.bytes_mut(content.section, content.address, content.bytes.len()).ok_or_else(missing)?;
            described.write(bytes, &budget, accumulation_start);
        }
        Ok(budget)
    })?;
    elf.replace_contents(code_object::NOTE_SECTION, note);
    Ok(elf.write())
}

/// A kernel that does need more than `limit` then fails the check of its image.
fn raise_stack(budget: &mut Budget, needs: &ResourceUsage, limit: u64) {
    budget.stack_bytes = budget.stack_bytes.max(needs.stack_bytes.min(limit));
    let Some(is_dynamic) = &mut budget.dynamic_stack else { return };
    if needs.stack_unbounded && needs.likely_stack_bytes > LARGEST_DYNAMIC_STACK {
        // With the flag the kernel would not get even its known frames. Without it no limit at run time can add to them.
        *is_dynamic = false;
        budget.stack_bytes = budget.stack_bytes.max(LARGEST_STACK);
    } else if needs.stack_unbounded {
        *is_dynamic = true;
    } else if needs.stack_bytes > LARGEST_DYNAMIC_STACK {
        // LLVM sets the flag for any call through a pointer. Here it would cost a part of a stack whose size is known.
        *is_dynamic = false;
    }
}

/// Returns the number of the first accumulation register, where those follow the vector registers.
fn raise_registers(budget: &mut Budget, needs: &ResourceUsage, described: &Descriptor) -> u64 {
    budget.accumulation_registers = budget.accumulation_registers.max(needs.accumulation_registers);
    let accumulation_start = described.vector_registers.max(needs.vector_registers.next_multiple_of(4));
    let all_vector_registers = match budget.accumulation_registers {
        count @ 1.. if described.has_one_register_file => accumulation_start + count,
        count => needs.vector_registers.max(count),
    };
    budget.all_vector_registers = budget.all_vector_registers.max(all_vector_registers);
    if described.scalar_registers.is_none() {
        budget.scalar_registers = budget.scalar_registers.max(needs.scalar_registers);
    } else if needs.calls_indirectly && needs.stack_unbounded {
        // The note does not say how many of its scalar registers are special ones, so all of those get room.
        budget.scalar_registers = budget.scalar_registers.max(needs.scalar_registers + described.special_registers);
    }
    accumulation_start
}
