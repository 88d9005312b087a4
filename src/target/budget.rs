//! What a kernel needs of a GPU with all that it may call, and how an image may fall short of that.

use crate::formats::FormatError;
use crate::graphs;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ResourceUsage {
    pub vector_registers: u64,
    pub accumulation_registers: u64,
    pub scalar_registers: u64,
    /// The scalar registers with names of their own, such as VCC, which the hardware puts after the numbered ones.
    pub special_scalar_registers: u64,
    pub shared_bytes: u64,
    /// The deepest chain of frames, with one round of any recursion.
    pub stack_bytes: u64,
    /// The same with only the few largest frames of each cycle. Many small frames are seldom all on the stack at once.
    pub likely_stack_bytes: u64,
    /// There may be recursion, or a frame of varying or unknown size.
    pub stack_unbounded: bool,
    pub calls_indirectly: bool,
}

impl ResourceUsage {
    pub fn all_scalar_registers(&self) -> u64 {
        self.scalar_registers + self.special_scalar_registers
    }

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
    /// Without its callees.
    pub own: ResourceUsage,
    pub spill_bytes: u64,
    pub callees: BTreeSet<String>,
    /// A hash of the sizes of its parameters.
    pub signature: u64,
    /// The signatures of its calls through pointers.
    pub called_signatures: BTreeSet<u64>,
}

/// Those of one object, for a family whose linker adds nothing up.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ObjectUsage {
    pub functions: BTreeMap<String, FunctionUsage>,
    /// The functions, of any object, whose address it takes.
    pub pointed_at: Vec<String>,
}

/// A run may pass once through each function of a cycle, so a cycle needs the sum of its frames. But calls through
/// pointers can join most functions of a program into one cycle. So only its few largest frames count in any case, and the
/// others up to this much beside the largest.
pub const STACK_FOR_CYCLE: u64 = 16 << 10;
const LIKELY_FRAMES_OF_CYCLE: usize = 8;

/// Adds up the needs of each kernel, over all the `objects` of one slice.
pub fn needs_of_kernels<'a>(objects: &[&'a ObjectUsage]) -> BTreeMap<&'a str, ResourceUsage> {
    let functions: Vec<(&String, &FunctionUsage)> = objects.iter().flat_map(|object| &object.functions).collect();
    let numbers: HashMap<&String, usize> = functions.iter().map(|&(name, _)| name).zip(0..).collect();
    let number_of = |name: &String| numbers.get(name).copied();

    // One more node stands for whatever a pointer leads to.
    let any_pointer = functions.len();
    let (mut needs, mut callees) = (Vec::new(), Vec::<Vec<usize>>::new());
    for (_, function) in &functions {
        let known = function.callees.iter().filter_map(number_of);
        let calls_compiled_code = known.clone().count() < function.callees.len();
        needs.push(ResourceUsage {
            stack_unbounded: function.own.stack_unbounded || calls_compiled_code,
            ..function.own
        });
        callees.push(known.chain(function.own.calls_indirectly.then_some(any_pointer)).collect());
    }
    let pointed_at = objects.iter().flat_map(|object| &object.pointed_at).filter_map(number_of);
    needs.push(ResourceUsage::default());
    callees.push(pointed_at.filter(|&function| !functions[function].1.is_kernel).collect());

    for cycle in graphs::sccs_bottom_up(needs.len(), |caller| callees[caller].iter().copied()) {
        let called = cycle.iter().flat_map(|&caller| &callees[caller]);
        let (inner, outer): (Vec<usize>, Vec<usize>) = called.partition(|callee| cycle.binary_search(callee).is_ok());
        let most = |group: &[usize]| {
            group.iter().map(|&function| needs[function]).fold(ResourceUsage::default(), ResourceUsage::max)
        };
        let (own, below) = (most(&cycle), most(&outer));
        let mut frames: Vec<u64> = cycle.iter().map(|&function| needs[function].stack_bytes).collect();
        frames.sort_unstable();
        let all_frames = frames.iter().sum::<u64>().min(own.stack_bytes + STACK_FOR_CYCLE);
        let largest_frames: u64 = frames.iter().rev().take(LIKELY_FRAMES_OF_CYCLE).sum();
        let mut total = ResourceUsage {
            stack_bytes: all_frames.max(largest_frames) + below.stack_bytes,
            likely_stack_bytes: largest_frames + below.likely_stack_bytes,
            ..own.max(below)
        };
        total.stack_unbounded |= !inner.is_empty();
        cycle.iter().for_each(|&function| needs[function] = total);
    }
    let kernels = functions.into_iter().zip(needs).filter(|((_, function), _)| function.is_kernel);
    kernels.map(|((name, _), needs)| (name.as_str(), needs)).collect()
}

/// Each holds the symbol of its kernel.
pub enum ResourceError {
    Unreadable(FormatError),
    NoFigures(String),
    OverBudget { kernel: String, resource: &'static str, given: u64, needed: u64 },
    UnboundedStack(String),
    StackOverLimit { kernel: String, needed: u64, limit: u64 },
}

impl ResourceError {
    pub fn require(kernel: &str, resource: &'static str, given: u64, needed: u64) -> Result<(), Self> {
        if given < needed {
            return Err(Self::OverBudget { kernel: kernel.to_owned(), resource, given, needed });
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

    /// Each function is its name, registers, frame and callees. `*` is a pointer, and kernels start with `k`.
    fn object(functions: &[(&str, u64, u64, &[&str])], pointed_at: &[&str]) -> ObjectUsage {
        let footprint = |&(name, vector_registers, stack_bytes, callees): &(&str, u64, u64, &[&str])| {
            let own = ResourceUsage {
                vector_registers,
                stack_bytes,
                calls_indirectly: callees.contains(&"*"),
                ..ResourceUsage::default()
            };
            let callees = callees.iter().filter(|&&callee| callee != "*").map(ToString::to_string).collect();
            (
                name.to_owned(),
                FunctionUsage { is_kernel: name.starts_with('k'), own, callees, ..FunctionUsage::default() },
            )
        };
        let pointed_at = pointed_at.iter().map(ToString::to_string).collect();
        ObjectUsage { functions: functions.iter().map(footprint).collect(), pointed_at }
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
        let needs = needs_of_kernels(&[&kernels, &library, &cycle]);
        let figures =
            |kernel| (needs[kernel].vector_registers, needs[kernel].stack_bytes, needs[kernel].stack_unbounded);
        assert_eq!(figures("k_chain"), (70, 56, false));
        assert_eq!(figures("k_table"), (70, 56, false));
        assert_eq!(figures("k_cycle"), (90, 128, true));
        assert_eq!(figures("k_out"), (4, 8, true));
    }
}
