//! Checks that an AMDGPU image gives each kernel the registers, stack and LDS that it needs with its callees.
//!
//! The image states them twice. The hardware goes by the kernel's descriptor, and the runtime by the metadata note.

use super::descriptor::Descriptor;
use super::{Amdgpu, DESCRIPTOR_SUFFIX, code_object, cover};
use crate::formats::figures::Figures;
use crate::formats::{self, device_elf};
use crate::symbols::Symbol;
use crate::target::{BudgetFault, Family, Needs};
use std::collections::BTreeMap;

pub fn check(
    processor: &str,
    image: &[u8],
    kernels: &[(&str, Needs)],
    is_promised: &dyn Fn(&str) -> bool,
) -> Result<(), BudgetFault> {
    let contents = device_elf::contents(image).map_err(BudgetFault::Unreadable)?;
    let notes = noted_figures(image).map_err(BudgetFault::Unreadable)?;
    for &(kernel, ref needs) in kernels {
        let descriptor = contents.get(format!("{kernel}{DESCRIPTOR_SUFFIX}").as_str());
        let descriptor = descriptor.and_then(|content| Descriptor::read(content.bytes, processor));
        match descriptor.zip(notes.get(kernel).filter(|note| note.registers.is_some())) {
            Some((descriptor, note)) => check_kernel(kernel, &owed(kernel, needs), &descriptor, note)?,
            None if is_promised(kernel) => return Err(BudgetFault::MissingKernel(kernel.to_owned())),
            None => {}
        }
    }
    Ok(())
}

/// Only for global kernels, since local ones may share a name.
fn noted_figures(image: &[u8]) -> formats::Result<BTreeMap<String, Figures>> {
    let symbols = Amdgpu.find_kernels(device_elf::global_symbols(image)?);
    let kernels = symbols.into_iter().filter(Symbol::is_defined_kernel);
    let mut figures = kernels.map(|kernel| (kernel.name, Figures::default())).collect();
    code_object::add_figures(image, &mut figures)?;
    Ok(figures)
}

/// LLVM gives the kernels that run constructors and destructors no LDS, since it makes them after it has laid that
/// out. They call through pointers, so they would seem to need that of every function whose address is taken.
fn owed(kernel: &str, needs: &Needs) -> Needs {
    let runs_initializers = matches!(kernel, "amdgcn.device.init" | "amdgcn.device.fini");
    Needs { shared_bytes: if runs_initializers { 0 } else { needs.shared_bytes }, ..*needs }
}

fn check_kernel(kernel: &str, needs: &Needs, descriptor: &Descriptor, note: &Figures) -> Result<(), BudgetFault> {
    let least = |described: u64, noted: Option<u32>| noted.map_or(described, |noted| described.min(noted.into()));
    // Of a stack that has no bound, LLVM states only some part.
    let bounded_stack = if needs.stack_unbounded { 0 } else { needs.stack_bytes };
    let budgets = [
        ("vector registers", least(descriptor.vector_registers, note.registers), needs.vector_registers),
        (
            "accumulation registers",
            least(descriptor.accumulation_registers, note.accumulation_registers),
            needs.accumulation_registers,
        ),
        (
            "scalar registers",
            least(descriptor.scalar_registers.unwrap_or(u64::MAX), note.scalar_registers),
            needs.scalar_registers,
        ),
        ("bytes of stack", least(descriptor.stack_bytes, note.stack_bytes), bounded_stack),
        ("bytes of LDS", least(descriptor.shared_bytes, note.shared_bytes), needs.shared_bytes),
    ];
    if let Some((resource, given, needed)) = budgets.into_iter().find(|(_, given, needed)| given < needed) {
        return Err(BudgetFault::OverBudget { kernel: kernel.to_owned(), resource, given, needed });
    }
    // Code objects before version 5 have no such flag.
    let says_unbounded = note.stack_unbounded.is_none_or(|noted| noted && descriptor.stack_unbounded);
    if cover::has_dynamic_stack(needs) && !says_unbounded {
        Err(BudgetFault::UnboundedStack(kernel.to_owned()))
    } else {
        Ok(())
    }
}
