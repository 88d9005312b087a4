//! Updates the `kernel-resource-usage` remarks with the values that the kernels have in the *image*, which is the
//! linked code object.
//!
//! LLVM makes those remarks as it prints each kernel. At that time LLVM does not yet know a value that depends on an
//! indirect call, and prints an assembler expression instead. offlink may also raise a kernel's stack afterwards.

use super::descriptor::Descriptor;
use super::{images, occupancy};
use crate::formats::resources::KernelResources;
use crate::formats::{Result, device_elf};
use crate::remark::Remark;

const PASS: &str = "kernel-resource-usage";

/// Replaces the value in each of `remarks` that is about a kernel's resource usage by the one in `image`.
pub fn update(processor: &str, image: &[u8], remarks: &mut [&mut Remark]) -> Result<()> {
    if !remarks.iter().any(|remark| remark.pass == PASS) {
        return Ok(());
    }

    let notes = images::resources_in_notes(image)?;
    let contents = device_elf::contents(image)?;
    for remark in remarks.iter_mut().filter(|remark| remark.pass == PASS) {
        if let Some(descriptor) = Descriptor::find(&contents, &remark.function, processor)
            && let Some(note) = notes.get(&remark.function)
            && let Some(argument) = remark.arguments.last_mut()
            && let Some(value) = final_value(processor, &remark.name, &argument.value, note, &descriptor)
        {
            argument.value = value;
        }
    }
    Ok(())
}

/// Returns the value that the remark `name` should have, given the kernel's `note` and `descriptor`. Returns `None` to
/// keep the value that LLVM `printed`.
fn final_value(
    processor: &str,
    name: &str,
    printed: &str,
    note: &KernelResources,
    descriptor: &Descriptor,
) -> Option<String> {
    let is_expression = printed.parse::<u32>().is_err();
    let number = match name {
        "NumSGPR" => note.scalar_registers?,
        "NumAGPR" => note.accumulation_registers?,
        "NumVGPR" if note.accumulation_registers.unwrap_or(0) == 0 => note.registers?,
        // The note's count includes the accumulation registers, and only the descriptor says where those start.
        "NumVGPR" if is_expression => note.registers?.min(descriptor.vector_registers.try_into().ok()?),
        "ScratchSize" => note.stack_bytes?,
        "DynamicStack" => return Some(if note.stack_unbounded? { "True" } else { "False" }.to_owned()),
        "Occupancy" if is_expression => occupancy::compute(processor, note, note.max_threads)?.warps,
        _ => return None,
    };
    Some(number.to_string())
}
