//! Adds up the resource usage of a GPU kernel with all that it may call.
//!
//! A GPU reserves registers, stack and shared memory when it launches a kernel, and the callees must live within those.
//! So a kernel needs the most registers and shared memory of any function that it reaches, and the stack of its deepest
//! chain of calls. This file makes those sums for a target whose linker does not, such as an AMD GPU.

use crate::formats::FormatError;
use crate::graphs;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The resources that a function uses, alone or with its callees.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ResourceUsage {
    pub vector_registers: u64,
    pub accumulation_registers: u64,
    pub scalar_registers: u64,
    /// The scalar registers with names of their own, such as VCC, which the hardware puts after the numbered ones.
    pub special_scalar_registers: u64,
    pub shared_bytes: u64,
    /// The sum of the frames on the deepest chain of calls. A cycle counts as one trip through all of its functions,
    /// capped as [`STACK_FOR_CYCLE`] describes.
    pub stack_bytes: u64,
    /// A smaller estimate of `stack_bytes`, in which each cycle counts with only its few largest frames. The many small
    /// frames of a cycle are seldom all on the stack at once.
    pub likely_stack_bytes: u64,
    /// Whether there may be recursion, or a frame of varying or unknown size.
    pub stack_unbounded: bool,
    pub calls_indirectly: bool,
}

impl ResourceUsage {
    pub fn all_scalar_registers(&self) -> u64 {
        self.scalar_registers + self.special_scalar_registers
    }

    /// Returns the larger amount of each resource.
    fn max(self, other: Self) -> Self {
        Self {
            vector_registers: self.vector_registers.max(other.vector_registers),
            accumulation_registers: self.accumulation_registers.max(other.accumulation_registers),
            scalar_registers: self.scalar_registers.max(other.scalar_registers),
            special_scalar_registers: self.special_scalar_registers.max(other.special_scalar_registers),
            shared_bytes: self.shared_bytes.max(other.shared_bytes),
            stack_bytes: self.stack_bytes.max(other.stack_bytes),
            likely_stack_bytes: self.likely_stack_bytes.max(other.likely_stack_bytes),
            stack_unbounded: self.stack_unbounded || other.stack_unbounded,
            calls_indirectly: self.calls_indirectly || other.calls_indirectly,
        }
    }
}

/// What the finished instructions of one function use.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FunctionUsage {
    pub is_kernel: bool,
    pub without_callees: ResourceUsage,
    pub spill_bytes: u64,
    pub callees: BTreeSet<String>,
    /// A hash of the sizes of the function's parameters. It tells which indirect calls are likely to reach the
    /// function.
    pub signature: u64,
    /// The same kind of hash for the arguments of each indirect call in the function.
    pub called_signatures: BTreeSet<u64>,
}

/// The usage of the functions of one object, by symbol. It is empty for a target whose linker adds usage up itself.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ObjectUsage {
    pub functions: BTreeMap<String, FunctionUsage>,
    /// The functions, of any object, whose address this object takes.
    pub address_taken: Vec<String>,
}

/// The most bytes of stack that HIP 6 gives a kernel with the dynamic stack flag, which says that the stack has no
/// known size.
pub const LARGEST_DYNAMIC_STACK: u64 = 16 << 10;
/// The most bytes of stack that every AMD generation can give a thread. Those with the lowest limit allow a wave
/// 8191 KiB, and its 64 threads share that.
pub const LARGEST_STACK: u64 = (128 << 10) - 16;

/// The most bytes of stack that are reserved for the frames of a cycle, beside its largest frame.
///
/// A run may pass once through each function of a cycle, so a cycle needs the sum of its frames. But indirect calls can
/// join most functions of a program into one cycle, so the sum is capped.
pub const STACK_FOR_CYCLE: u64 = 16 << 10;
/// The number of a cycle's largest frames that count in full, even beyond [`STACK_FOR_CYCLE`].
const LIKELY_FRAMES_OF_CYCLE: usize = 8;

/// Returns the resource usage of each kernel with all that it may call, over the `objects` compiled from one module.
pub fn usage_of_kernels<'a>(objects: &[&'a ObjectUsage]) -> BTreeMap<&'a str, ResourceUsage> {
    let functions: Vec<(&String, &FunctionUsage)> = objects.iter().flat_map(|object| &object.functions).collect();
    let indices: HashMap<&String, usize> = functions.iter().map(|&(name, _)| name).zip(0..).collect();
    let index_of = |name: &String| indices.get(name).copied();

    // The call graph has a node for each function, and one more that stands for whatever a pointer leads to.
    let any_pointer = functions.len();
    let mut usage = Vec::new();
    let mut callees: Vec<Vec<usize>> = Vec::new();
    for (_, function) in &functions {
        let mut called: Vec<usize> = function.callees.iter().filter_map(index_of).collect();
        let mut without_callees = function.without_callees;
        // A callee that is in none of the objects came as machine code, and its frame is unknown.
        without_callees.stack_unbounded |= called.len() < function.callees.len();
        if without_callees.calls_indirectly {
            called.push(any_pointer);
        }
        usage.push(without_callees);
        callees.push(called);
    }
    let address_taken = objects.iter().flat_map(|object| &object.address_taken).filter_map(index_of);
    usage.push(ResourceUsage::default());
    callees.push(address_taken.filter(|&index| !functions[index].1.is_kernel).collect());

    for component in graphs::sccs_bottom_up(usage.len(), |caller| callees[caller].iter().copied()) {
        let total = usage_of_component(&component, &callees, &usage);
        for &node in &component {
            usage[node] = total;
        }
    }

    let mut kernels = BTreeMap::new();
    for ((name, function), total) in functions.into_iter().zip(usage) {
        if function.is_kernel {
            kernels.insert(name.as_str(), total);
        }
    }
    kernels
}

/// Returns the usage of a strongly connected `component` of the call graph, with all that the component calls.
///
/// `component` is a sorted list of nodes, and `callees` and `usage` are indexed by node. For the nodes of `component`,
/// `usage` must hold the usage without callees. For the other nodes that they call, it must already hold the totals.
fn usage_of_component(component: &[usize], callees: &[Vec<usize>], usage: &[ResourceUsage]) -> ResourceUsage {
    let mut inside = ResourceUsage::default();
    let mut below = ResourceUsage::default();
    let mut is_recursive = false;
    for &node in component {
        inside = inside.max(usage[node]);
        for &callee in &callees[node] {
            if component.binary_search(&callee).is_ok() {
                is_recursive = true;
            } else {
                below = below.max(usage[callee]);
            }
        }
    }

    // The component's own stack is `max(min(sum of all frames, largest frame + cap), sum of the few largest frames)`.
    let mut frames: Vec<u64> = component.iter().map(|&node| usage[node].stack_bytes).collect();
    frames.sort_unstable();
    let all_frames = frames.iter().sum::<u64>().min(inside.stack_bytes + STACK_FOR_CYCLE);
    let largest_frames: u64 = frames.iter().rev().take(LIKELY_FRAMES_OF_CYCLE).sum();

    let mut total = inside.max(below);
    total.stack_bytes = all_frames.max(largest_frames) + below.stack_bytes;
    total.likely_stack_bytes = largest_frames + below.likely_stack_bytes;
    total.stack_unbounded |= is_recursive;
    total
}

/// How an image, which is linked device code, fails to give a kernel the resources that the kernel uses. Kernels are
/// named by their symbols.
pub enum ResourceError {
    Unreadable(FormatError),
    /// The image does not record the resources of this kernel.
    NotRecorded(String),
    /// The image gives the kernel less of a resource than the kernel needs.
    Shortfall {
        kernel: String,
        resource: &'static str,
        given: u64,
        needed: u64,
    },
    /// The stack of this kernel has no known size, and the image does not say so.
    UnboundedStack(String),
    /// The kernel needs more stack than the hardware can give it.
    StackOverLimit {
        kernel: String,
        needed: u64,
        limit: u64,
    },
}

impl ResourceError {
    /// Fails if `kernel` is `given` less of `resource` than is `needed`.
    pub fn require(kernel: &str, resource: &'static str, given: u64, needed: u64) -> Result<(), Self> {
        if given < needed {
            return Err(Self::Shortfall { kernel: kernel.to_owned(), resource, given, needed });
        }
        Ok(())
    }
}

impl From<FormatError> for ResourceError {
    fn from(cause: FormatError) -> Self {
        Self::Unreadable(cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes an object from the name, registers, frame and callees of each function. The callee `*` is an indirect
    /// call, and the names of kernels start with `k`.
    fn object(functions: &[(&str, u64, u64, &[&str])], address_taken: &[&str]) -> ObjectUsage {
        let usage = |&(name, vector_registers, stack_bytes, callees): &(&str, u64, u64, &[&str])| {
            let without_callees = ResourceUsage {
                vector_registers,
                stack_bytes,
                calls_indirectly: callees.contains(&"*"),
                ..ResourceUsage::default()
            };
            let callees = callees.iter().filter(|&&callee| callee != "*").map(ToString::to_string).collect();
            (
                name.to_owned(),
                FunctionUsage {
                    is_kernel: name.starts_with('k'),
                    without_callees,
                    callees,
                    ..FunctionUsage::default()
                },
            )
        };
        let address_taken = address_taken.iter().map(ToString::to_string).collect();
        ObjectUsage { functions: functions.iter().map(usage).collect(), address_taken }
    }

    #[test]
    fn a_kernel_needs_the_most_registers_and_the_deepest_chain_of_any_object() {
        let kernels = object(
            &[
                ("k_chain", 4, 8, &["a", "c"]),
                ("k_table", 4, 8, &["*"]),
                ("k_cycle", 4, 8, &["x"]),
                ("k_out", 4, 8, &["z"]),
            ],
            &[],
        );
        let library = object(&[("a", 9, 16, &["b"]), ("b", 70, 32, &[]), ("c", 5, 40, &[])], &[]);
        let cycle = object(&[("x", 6, 16, &["y"]), ("y", 90, 64, &["x", "c"])], &["a"]);
        let usage = usage_of_kernels(&[&kernels, &library, &cycle]);
        let totals =
            |kernel| (usage[kernel].vector_registers, usage[kernel].stack_bytes, usage[kernel].stack_unbounded);
        assert_eq!(totals("k_chain"), (70, 56, false));
        assert_eq!(totals("k_table"), (70, 56, false));
        assert_eq!(totals("k_cycle"), (90, 128, true));
        assert_eq!(totals("k_out"), (4, 8, true));
    }
}
