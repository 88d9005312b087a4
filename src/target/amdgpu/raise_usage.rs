//! Raises the resource usage of an object's kernels to include what their callees use, where LLVM's own sums miss it.
//!
//! LLVM adds no stack for the target of a function pointer. For a cycle of calls, LLVM adds only the frames on the one
//! path by which it happened to enter the cycle. From LLVM 21 on, a cycle that holds an indirect call may also lose
//! that call's registers. offlink raises the values both in the kernel descriptor, which the hardware reads, and in the
//! metadata note, which the runtime reads. The result is the same whether a module was compiled to one object or to
//! several.

use super::code_object::{self, Allocation};
use super::descriptor::{self, Descriptor};
use crate::formats::elf_edit::Elf;
use crate::formats::{FormatError, Result, device_elf};
use crate::target::{LARGEST_DYNAMIC_STACK, LARGEST_STACK, ResourceUsage};
use std::collections::BTreeMap;

/// Returns `object` with the usage of each of `kernels` raised to at least the amounts listed there.
pub fn include_callees(processor: &str, object: &[u8], kernels: &BTreeMap<&str, ResourceUsage>) -> Result<Vec<u8>> {
    let mut elf = Elf::read(object)?;
    let contents = device_elf::contents(object)?;

    let note = code_object::rewrite_allocations(object, |kernel, original| {
        let Some(needed) = kernels.get(kernel) else { return Ok(original) };
        let missing = || FormatError::NoDescriptor(kernel.to_owned());
        let content = contents.get(descriptor::symbol_of(kernel).as_str()).ok_or_else(missing)?;
        let descriptor = Descriptor::read(content.bytes, processor).ok_or_else(missing)?;

        let mut raised = original;
        raise_stack(&mut raised, needed, descriptor.stack_limit);
        let accumulation_start = raise_registers(&mut raised, needed, &descriptor);

        if raised != original || accumulation_start != descriptor.vector_registers {
            let bytes = elf.bytes_mut(content.section, content.address, content.bytes.len()).ok_or_else(missing)?;
            descriptor.write(bytes, &raised, accumulation_start);
        }
        Ok(raised)
    })?;

    elf.replace_contents(code_object::NOTE_SECTION, note);
    Ok(elf.write())
}

/// Raises the stack of `allocation` to what is `needed`, and sets or clears the dynamic stack flag. The size is capped
/// at the hardware's `limit`. A kernel that does need more is reported by the check after the link.
fn raise_stack(allocation: &mut Allocation, needed: &ResourceUsage, limit: u64) {
    allocation.stack_bytes = allocation.stack_bytes.max(needed.stack_bytes.min(limit));

    let Some(is_dynamic) = &mut allocation.dynamic_stack else { return };
    if needed.stack_unbounded && needed.likely_stack_bytes > LARGEST_DYNAMIC_STACK {
        // With the flag, HIP would give the kernel less than even its known frames need. Without the flag, the user
        // cannot enlarge the stack at run time. So the kernel gets the largest fixed stack.
        *is_dynamic = false;
        allocation.stack_bytes = allocation.stack_bytes.max(LARGEST_STACK);
    } else if needed.stack_unbounded {
        *is_dynamic = true;
    } else if needed.stack_bytes > LARGEST_DYNAMIC_STACK {
        // LLVM sets the flag for any indirect call. But this stack's size is known, and with the flag HIP would give
        // the kernel less than that size.
        *is_dynamic = false;
    }
}

/// Raises the register counts of `allocation` to what is `needed`. Returns the number of the first accumulation
/// register, which matters where those follow the vector registers in one file.
fn raise_registers(allocation: &mut Allocation, needed: &ResourceUsage, descriptor: &Descriptor) -> u64 {
    allocation.accumulation_registers = allocation.accumulation_registers.max(needed.accumulation_registers);

    // The descriptor can only express a start that is a multiple of four.
    let accumulation_start = descriptor.vector_registers.max(needed.vector_registers.next_multiple_of(4));
    let all_vector_registers = if descriptor.has_one_register_file && allocation.accumulation_registers > 0 {
        accumulation_start + allocation.accumulation_registers
    } else {
        needed.vector_registers.max(allocation.accumulation_registers)
    };
    allocation.all_vector_registers = allocation.all_vector_registers.max(all_vector_registers);

    // A descriptor has no count of scalar registers on processors where each wave has all of them.
    if descriptor.scalar_registers.is_none() {
        allocation.scalar_registers = allocation.scalar_registers.max(needed.scalar_registers);
    } else if needed.calls_indirectly && needed.stack_unbounded {
        // The kernel may reach a cycle with an indirect call, for which LLVM may have lost registers. The note does not
        // say how many of its scalar registers are special ones, so room is added for all that the processor has.
        let with_special = needed.scalar_registers + descriptor.special_registers;
        allocation.scalar_registers = allocation.scalar_registers.max(with_special);
    }
    accumulation_start
}
