//! Checks that an AMDGPU *image*, which is a linked code object, can launch each kernel. Also checks that the image
//! gives each kernel the registers, stack and LDS that the kernel uses with its callees.
//!
//! The image records a kernel's resources twice. The hardware goes by the kernel descriptor, and the runtime by the
//! metadata note. Both must reach a lower bound, which this file computes from the usage of single functions. A *slice*
//! here is a group of objects that were compiled from one module, and that call each other by name.

use super::descriptor::{self, Descriptor};
use super::{Amdgpu, images};
use crate::formats::device_elf::{self, LinkSymbol};
use crate::formats::resources::KernelResources;
use crate::target::call_graph::CallGraph;
use crate::target::resource_usage::{LARGEST_STACK, STACK_FOR_CYCLE};
use crate::target::{FunctionUsage, ImageChecks, ObjectUsage, ResourceError, ResourceUsage, Target};
use std::collections::{BTreeSet, HashMap};

impl ImageChecks for Amdgpu {
    /// A launch needs the symbol of the kernel's descriptor as well as that of its code.
    fn can_launch(&self, kernel: &str, exported: &HashMap<&str, &LinkSymbol>) -> bool {
        exported.contains_key(kernel) && exported.contains_key(descriptor::symbol_of(kernel).as_str())
    }

    fn check_resource_usage(
        &self,
        target: &Target,
        image: &[u8],
        slices: &[Vec<&ObjectUsage>],
        expected_kernels: &BTreeSet<String>,
    ) -> Result<(), ResourceError> {
        let contents = device_elf::contents(image)?;
        let notes = images::resources_in_notes(image)?;

        let mut unchecked: BTreeSet<&str> = expected_kernels.iter().map(String::as_str).collect();
        for (kernel, needed) in slices.iter().flat_map(|objects| lower_bounds(objects)) {
            if let Some(descriptor) = Descriptor::find(&contents, kernel, target.processor())
                && let Some(note) = notes.get(kernel)
                && note.registers.is_some()
            {
                check_kernel(kernel, &needed, &descriptor, note)?;
                unchecked.remove(kernel);
            }
        }

        match unchecked.first() {
            Some(&kernel) => Err(ResourceError::NotRecorded(kernel.to_owned())),
            None => Ok(()),
        }
    }
}

/// The calls among the functions of one slice, with what each node uses without its callees.
///
/// The functions are the first nodes. Then comes one node for each signature, which stands for a pointer to a function
/// of that signature. Such a node uses no resources, and calls each address-taken function of its signature.
struct UsageGraph {
    calls: CallGraph,
    usage: Vec<ResourceUsage>,
}

impl UsageGraph {
    /// Builds the graph of a slice's `objects`. `functions` lists all their functions by name, in the order of the
    /// nodes.
    fn new(objects: &[&ObjectUsage], functions: &[(&String, &FunctionUsage)]) -> Self {
        let indices: HashMap<&String, usize> = functions.iter().map(|&(name, _)| name).zip(0..).collect();
        let mut usage = vec![ResourceUsage::default(); functions.len()];
        let mut callees = vec![Vec::new(); functions.len()];

        let mut pointer_nodes: HashMap<u64, usize> = HashMap::new();
        for &index in objects.iter().flat_map(|object| &object.address_taken).filter_map(|name| indices.get(name)) {
            let (_, function) = functions[index];
            if function.is_kernel {
                continue;
            }
            let pointer_node = *pointer_nodes.entry(function.signature).or_insert(usage.len());
            // The first function of a signature adds that signature's node.
            if pointer_node == usage.len() {
                usage.push(ResourceUsage::default());
                callees.push(Vec::new());
            }
            callees[pointer_node].push(index);
        }

        for (index, (_, function)) in functions.iter().enumerate() {
            let called = &mut callees[index];
            called.extend(function.callees.iter().filter_map(|name| indices.get(name)));
            let calls_unknown_code = called.len() < function.callees.len();
            called.extend(function.called_signatures.iter().filter_map(|signature| pointer_nodes.get(signature)));

            usage[index] = function.without_callees;
            usage[index].stack_unbounded |= calls_unknown_code;
        }
        Self { calls: CallGraph { callees }, usage }
    }

    /// Returns, for each node, the largest amount of `resource` among the nodes that it reaches, itself included.
    fn max_reachable(&self, resource: fn(&ResourceUsage) -> u64) -> Vec<u64> {
        self.calls.max_reachable(|node| resource(&self.usage[node]))
    }
}

/// Returns each kernel among the `objects` of one slice, with the least that the image must give it.
fn lower_bounds<'a>(objects: &[&'a ObjectUsage]) -> Vec<(&'a str, ResourceUsage)> {
    let functions: Vec<(&String, &FunctionUsage)> = objects.iter().flat_map(|object| &object.functions).collect();
    let graph = UsageGraph::new(objects, &functions);

    let vector_registers = graph.max_reachable(|usage| usage.vector_registers);
    let accumulation_registers = graph.max_reachable(|usage| usage.accumulation_registers);
    let scalar_registers = graph.max_reachable(|usage| usage.scalar_registers);
    let special_scalar_registers = graph.max_reachable(|usage| usage.special_scalar_registers);
    let shared_bytes = graph.max_reachable(|usage| usage.shared_bytes);
    let has_unknown_frame = graph.max_reachable(|usage| usage.stack_unbounded.into());
    let chains = graph.calls.deepest_chains(|node| graph.usage[node].stack_bytes);

    let mut kernels = Vec::new();
    for (index, (name, function)) in functions.into_iter().enumerate() {
        if !function.is_kernel {
            continue;
        }
        let chain = chains[index];
        let needed = ResourceUsage {
            vector_registers: vector_registers[index],
            accumulation_registers: accumulation_registers[index],
            scalar_registers: scalar_registers[index],
            special_scalar_registers: special_scalar_registers[index],
            shared_bytes: if runs_initializers(name) { 0 } else { shared_bytes[index] },
            // offlink caps the stack that it reserves for a cycle, so the check demands no more than that cap. The
            // program must provide for deeper recursion itself, through its runtime's limit on the stack.
            stack_bytes: if chain.may_recurse { chain.stack_bytes.min(STACK_FOR_CYCLE) } else { chain.stack_bytes },
            stack_unbounded: chain.may_recurse || has_unknown_frame[index] > 0,
            ..ResourceUsage::default()
        };
        kernels.push((name.as_str(), needed));
    }
    kernels
}

/// Returns whether `kernel` is one of the two that run constructors and destructors.
///
/// LLVM gives these kernels no LDS, since it creates them after it has laid LDS out. They call through pointers, so
/// they would seem to need the LDS of every address-taken function.
fn runs_initializers(kernel: &str) -> bool {
    matches!(kernel, "amdgcn.device.init" | "amdgcn.device.fini")
}

/// Checks that both the `descriptor` and the `note` of `kernel` give it what is `needed`.
fn check_kernel(
    kernel: &str,
    needed: &ResourceUsage,
    descriptor: &Descriptor,
    note: &KernelResources,
) -> Result<(), ResourceError> {
    let limit = descriptor.stack_limit;
    if needed.stack_bytes > limit {
        return Err(ResourceError::StackOverLimit { kernel: kernel.to_owned(), needed: needed.stack_bytes, limit });
    }

    let require = |resource, in_descriptor: u64, in_note: Option<u32>, amount| {
        ResourceError::require(kernel, resource, in_descriptor.min(in_note.unwrap_or(0).into()), amount)
    };
    require("vector registers", descriptor.vector_registers, note.registers, needed.vector_registers)?;
    require(
        "accumulation registers",
        descriptor.accumulation_registers,
        note.accumulation_registers,
        needed.accumulation_registers,
    )?;
    match descriptor.scalar_registers {
        Some(count) => require("scalar registers", count, note.scalar_registers, needed.all_scalar_registers())?,
        // Each wave has all scalar registers, so the descriptor sets no limit and only the note is checked.
        None => require("scalar registers", u64::MAX, note.scalar_registers, needed.scalar_registers)?,
    }
    require("bytes of stack", descriptor.stack_bytes, note.stack_bytes, needed.stack_bytes)?;
    require("bytes of LDS", descriptor.shared_bytes, note.shared_bytes, needed.shared_bytes)?;

    // Code objects before version 5 have no flag for a dynamic stack, and pass. So does a kernel that has the largest
    // possible stack in place of the flag.
    let says_unbounded = note.stack_unbounded.is_none_or(|in_note| in_note && descriptor.stack_unbounded);
    if needed.stack_unbounded && !says_unbounded && descriptor.stack_bytes < LARGEST_STACK {
        return Err(ResourceError::UnboundedStack(kernel.to_owned()));
    }
    Ok(())
}
