//! The resource usage that an image records for its kernels and functions: registers, stack, shared memory and code.
//!
//! The names of the serialized fields are part of the saved report, and must not change.

use super::device_elf::ElfFunction;
use serde::{Deserialize, Serialize};

/// The resource usage of one kernel. A value that is not known is `None`. Stack and spills are for one thread, and
/// shared memory is for one block.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelResources {
    /// The number of registers, which on AMD GPUs means vector registers.
    pub registers: Option<u32>,
    pub scalar_registers: Option<u32>,
    /// The number of AGPRs, the registers for matrix instructions on some AMD GPUs.
    pub accumulation_registers: Option<u32>,
    pub spill_bytes: Option<u32>,
    pub spill_load_bytes: Option<u32>,
    /// The number of vector registers that are spilled, on AMD GPUs.
    pub vector_spills: Option<u32>,
    /// The number of scalar registers that are spilled, on AMD GPUs.
    pub scalar_spills: Option<u32>,
    pub stack_bytes: Option<u32>,
    /// Whether the stack may grow beyond `stack_bytes`, as through recursion or a dynamic `alloca`.
    pub stack_unbounded: Option<bool>,
    pub shared_bytes: Option<u32>,
    pub code_bytes: Option<u32>,
    pub barriers: Option<u32>,
    /// The launch bound: the most threads that a block may have.
    pub max_threads: Option<u32>,
    pub wavefront_size: Option<u32>,
    /// Whether a workgroup may spread over two compute units, on RDNA.
    pub workgroup_processor_mode: Option<bool>,
    pub mode: Option<ExecutionMode>,
}

/// The resource usage of one function, without its callees.
#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct FunctionResources {
    pub registers: Option<u32>,
    pub spill_bytes: Option<u32>,
    pub spill_load_bytes: Option<u32>,
    pub frame_bytes: Option<u32>,
    pub code_bytes: Option<u32>,
}

/// One entry in the list of the functions of an object or an image. Local functions may share a name, so entries refer
/// to each other by index.
pub struct CompiledFunction {
    pub symbol: String,
    pub resources: FunctionResources,
    /// The indices of the functions that this function is seen to call directly.
    pub callees: Vec<usize>,
}

impl CompiledFunction {
    /// Returns what plain ELF says of `function`: its symbol and the size of its code.
    pub fn new(function: &ElfFunction) -> Self {
        let code_bytes = function.code.len().try_into().ok();
        Self {
            symbol: function.name.to_owned(),
            resources: FunctionResources { code_bytes, ..FunctionResources::default() },
            callees: Vec::new(),
        }
    }
}

/// The bytes that a function stores to its stack and loads from it, for want of registers.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Spills {
    pub store_bytes: u32,
    pub load_bytes: u32,
}

/// How an OpenMP kernel runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ExecutionMode {
    /// One thread runs the sequential code, and the other threads wait for a parallel region.
    Generic,
    /// All threads run the kernel from its start.
    Spmd,
    /// Written as generic, and made SPMD by the optimizer.
    GenericSpmd,
}

impl ExecutionMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Generic => "generic",
            Self::Spmd => "spmd",
            Self::GenericSpmd => "generic-spmd",
        }
    }
}
