//! Checks that an AMDGPU image gives each kernel the registers, stack and LDS that it needs with its callees.
//!
//! The image states them twice. The hardware goes by the kernel's descriptor, and the runtime by the metadata note.

use super::DESCRIPTOR_SUFFIX;
use super::cover::LARGEST_STACK;
use super::descriptor::Descriptor;
use crate::formats::device_elf;
use crate::formats::figures::KernelResources;
use crate::target::budget::STACK_FOR_CYCLE;
use crate::target::recount::CallGraph;
use crate::target::{FunctionUsage, ObjectUsage, ResourceError, ResourceUsage};
use std::collections::{BTreeSet, HashMap};

pub fn check(
    processor: &str,
    image: &[u8],
    slices: &[Vec<&ObjectUsage>],
    promised: &BTreeSet<String>,
) -> Result<(), ResourceError> {
    let contents = device_elf::contents(image)?;
    let notes = super::noted_figures(image)?;
    let mut unchecked: BTreeSet<&str> = promised.iter().map(String::as_str).collect();
    for (kernel, needs) in slices.iter().flat_map(|objects| least_needs(objects)) {
        let descriptor = contents.get(format!("{kernel}{DESCRIPTOR_SUFFIX}").as_str());
        let descriptor = descriptor.and_then(|content| Descriptor::read(content.bytes, processor));
        if let Some(descriptor) = descriptor
            && let Some(note) = notes.get(kernel).filter(|note| note.registers.is_some())
        {
            check_kernel(kernel, &owed(kernel, &needs), &descriptor, note)?;
            unchecked.remove(kernel);
        }
    }
    match unchecked.first() {
        Some(&kernel) => Err(ResourceError::NoFigures(kernel.to_owned())),
        None => Ok(()),
    }
}

/// What each kernel of one slice must be given, by the footprints of the slice's `objects`.
fn least_needs<'a>(objects: &[&'a ObjectUsage]) -> Vec<(&'a str, ResourceUsage)> {
    let functions: Vec<(&String, &FunctionUsage)> = objects.iter().flat_map(|object| &object.functions).collect();
    let numbers: HashMap<&String, usize> = functions.iter().map(|&(name, _)| name).zip(0..).collect();
    // One more node for each signature stands for the pointers to such functions. It uses nothing, and calls them all.
    let mut own = vec![ResourceUsage::default(); functions.len()];
    let mut graph = CallGraph { callees: vec![Vec::new(); functions.len()] };
    let mut pointers: HashMap<u64, usize> = HashMap::new();
    for &target in objects.iter().flat_map(|object| &object.pointed_at).filter_map(|name| numbers.get(name)) {
        let function = functions[target].1;
        if function.is_kernel {
            continue;
        }
        let pointer = *pointers.entry(function.signature).or_insert(own.len());
        if pointer == own.len() {
            own.push(ResourceUsage::default());
            graph.callees.push(Vec::new());
        }
        graph.callees[pointer].push(target);
    }
    for (number, (_, function)) in functions.iter().enumerate() {
        let callees = &mut graph.callees[number];
        callees.extend(function.callees.iter().filter_map(|name| numbers.get(name)));
        let calls_unknown_code = callees.len() < function.callees.len();
        own[number] =
            ResourceUsage { stack_unbounded: function.own.stack_unbounded || calls_unknown_code, ..function.own };
        callees.extend(function.called_signatures.iter().filter_map(|signature| pointers.get(signature)));
    }

    let most = |figure: fn(&ResourceUsage) -> u64| graph.most(|function| figure(&own[function]));
    let vector_registers = most(|own| own.vector_registers);
    let accumulation_registers = most(|own| own.accumulation_registers);
    let scalar_registers = most(|own| own.scalar_registers);
    let special_scalar_registers = most(|own| own.special_scalar_registers);
    let shared_bytes = most(|own| own.shared_bytes);
    let has_unknown_frame = most(|own| own.stack_unbounded.into());
    let chains = graph.deepest_chains(|function| own[function].stack_bytes);

    let mut kernels = Vec::new();
    for (number, (name, function)) in functions.into_iter().enumerate() {
        if !function.is_kernel {
            continue;
        }
        let chain = chains[number];
        let needs = ResourceUsage {
            vector_registers: vector_registers[number],
            accumulation_registers: accumulation_registers[number],
            scalar_registers: scalar_registers[number],
            special_scalar_registers: special_scalar_registers[number],
            shared_bytes: shared_bytes[number],
            // Deeper recursion than this is for the program to provide for, with its runtime's limit on the stack.
            stack_bytes: if chain.may_recurse { chain.stack_bytes.min(STACK_FOR_CYCLE) } else { chain.stack_bytes },
            stack_unbounded: chain.may_recurse || has_unknown_frame[number] > 0,
            ..ResourceUsage::default()
        };
        kernels.push((name.as_str(), needs));
    }
    kernels
}

/// LLVM gives the kernels that run constructors and destructors no LDS, since it makes them after it has laid that
/// out. They call through pointers, so they would seem to need that of every function whose address is taken.
fn owed(kernel: &str, needs: &ResourceUsage) -> ResourceUsage {
    let runs_initializers = matches!(kernel, "amdgcn.device.init" | "amdgcn.device.fini");
    ResourceUsage { shared_bytes: if runs_initializers { 0 } else { needs.shared_bytes }, ..*needs }
}

fn check_kernel(
    kernel: &str,
    needs: &ResourceUsage,
    descriptor: &Descriptor,
    note: &KernelResources,
) -> Result<(), ResourceError> {
    let limit = descriptor.stack_limit;
    if needs.stack_bytes > limit {
        return Err(ResourceError::StackOverLimit { kernel: kernel.to_owned(), needed: needs.stack_bytes, limit });
    }
    let require = |resource, described: u64, noted: Option<u32>, needed| {
        ResourceError::require(kernel, resource, described.min(noted.unwrap_or(0).into()), needed)
    };
    require("vector registers", descriptor.vector_registers, note.registers, needs.vector_registers)?;
    require(
        "accumulation registers",
        descriptor.accumulation_registers,
        note.accumulation_registers,
        needs.accumulation_registers,
    )?;
    match descriptor.scalar_registers {
        Some(described) => require("scalar registers", described, note.scalar_registers, needs.all_scalar_registers())?,
        None => require("scalar registers", u64::MAX, note.scalar_registers, needs.scalar_registers)?,
    }
    require("bytes of stack", descriptor.stack_bytes, note.stack_bytes, needs.stack_bytes)?;
    require("bytes of LDS", descriptor.shared_bytes, note.shared_bytes, needs.shared_bytes)?;
    // Code objects before version 5 have no such flag.
    let says_unbounded = note.stack_unbounded.is_none_or(|noted| noted && descriptor.stack_unbounded);
    if needs.stack_unbounded && !says_unbounded && descriptor.stack_bytes < LARGEST_STACK {
        return Err(ResourceError::UnboundedStack(kernel.to_owned()));
    }
    Ok(())
}
