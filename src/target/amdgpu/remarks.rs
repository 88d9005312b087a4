//! Gives the remarks of `kernel-resource-usage` the figures that the kernels have in their image.
//!
//! LLVM makes those remarks as it prints each kernel. By then it knows no figure that depends on a call through a
//! pointer, and prints an assembler expression in its place. offlink may also raise a kernel's stack afterwards.

use super::descriptor::Descriptor;
use super::{DESCRIPTOR_SUFFIX, occupancy};
use crate::formats::figures::KernelResources;
use crate::formats::{Result, device_elf};
use crate::remark::Remark;

const PASS: &str = "kernel-resource-usage";

pub fn update(processor: &str, image: &[u8], remarks: &mut [&mut Remark]) -> Result<()> {
    if !remarks.iter().any(|remark| remark.pass == PASS) {
        return Ok(());
    }
    let notes = super::noted_figures(image)?;
    let contents = device_elf::contents(image)?;
    for remark in remarks.iter_mut().filter(|remark| remark.pass == PASS) {
        let descriptor = contents.get(format!("{}{DESCRIPTOR_SUFFIX}", remark.function).as_str());
        if let Some(descriptor) = descriptor.and_then(|content| Descriptor::read(content.bytes, processor))
            && let Some(note) = notes.get(&remark.function)
            && let Some(argument) = remark.arguments.last_mut()
            && let Some(figure) = final_figure(processor, &remark.name, &argument.value, note, &descriptor)
        {
            argument.value = figure;
        }
    }
    Ok(())
}

/// `None` if what LLVM `stated` in the remark `name` stands.
fn final_figure(
    processor: &str,
    name: &str,
    stated: &str,
    note: &KernelResources,
    descriptor: &Descriptor,
) -> Option<String> {
    let is_expression = stated.parse::<u32>().is_err();
    let number = match name {
        "NumSGPR" => note.scalar_registers?,
        "NumAGPR" => note.accumulation_registers?,
        "NumVGPR" if note.accumulation_registers.unwrap_or(0) == 0 => note.registers?,
        // The note counts the accumulation registers too, and only the descriptor says where those start.
        "NumVGPR" if is_expression => note.registers?.min(descriptor.vector_registers.try_into().ok()?),
        "ScratchSize" => note.stack_bytes?,
        "DynamicStack" => return Some(if note.stack_unbounded? { "True" } else { "False" }.to_owned()),
        "Occupancy" if is_expression => occupancy::of(processor, note, note.max_threads)?.warps,
        _ => return None,
    };
    Some(number.to_string())
}
