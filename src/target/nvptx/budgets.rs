//! Checks that a cubin gives each kernel the registers and the stack of the functions that it calls directly.
//!
//! nvlink makes those sums. The check counts again from what ptxas recorded of each function.

use super::cubin;
use crate::formats::device_elf;
use crate::formats::figures::{CompiledFunction, FunctionResources, KernelResources};
use crate::target::ResourceError;
use crate::target::recount::CallGraph;
use std::collections::{BTreeMap, BTreeSet};

pub fn check(image: &[u8], promised: &BTreeSet<String>) -> Result<(), ResourceError> {
    let mut kernels: BTreeMap<String, KernelResources> =
        promised.iter().map(|kernel| (kernel.clone(), KernelResources::default())).collect();
    cubin::add_figures(image, &mut kernels)?;
    if let Some((kernel, _)) = kernels.iter().find(|(_, given)| given.registers.is_none()) {
        return Err(ResourceError::NoFigures(kernel.clone()));
    }

    let found = device_elf::functions(image)?;
    let blank = |function: &device_elf::Function| CompiledFunction {
        symbol: function.name.to_owned(),
        figures: FunctionResources::default(),
        callees: Vec::new(),
    };
    let mut functions: Vec<CompiledFunction> = found.iter().map(blank).collect();
    cubin::describe_functions(image, &found, &mut functions)?;
    let graph = CallGraph { callees: functions.iter().map(|function| function.callees.clone()).collect() };
    let registers = graph.most(|function| functions[function].figures.registers.unwrap_or(0).into());
    let chains = graph.deepest_chains(|function| functions[function].figures.frame_bytes.unwrap_or(0).into());

    for (number, function) in functions.iter().enumerate() {
        let kernel = &function.symbol;
        let Some(given) = kernels.get(kernel) else { continue };
        ResourceError::require(kernel, "registers", given.registers.unwrap_or(0).into(), registers[number])?;
        match (given.stack_bytes, given.stack_unbounded) {
            (_, None) => return Err(ResourceError::NoFigures(kernel.clone())),
            (Some(bytes), _) => {
                ResourceError::require(kernel, "bytes of stack", bytes.into(), chains[number].stack_bytes)?
            }
            // The driver gives a kernel whose stack has no known size the limit that the program sets.
            (None, _) => {}
        }
    }
    Ok(())
}

/// Reads ptxas's and nvlink's "entry function 'k' with max regcount of 64 calls function 'f' with regcount of 253".
pub fn exceeded_register_limit(message: &str) -> Option<u32> {
    let complaints = message.split("with max regcount of ").skip(1);
    complaints.filter_map(|rest| rest.split_once(" calls function")?.0.parse().ok()).min()
}
