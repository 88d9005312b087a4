//! What an image says of the resources of a kernel. These are fields of the saved report.

use serde::{Deserialize, Serialize};

/// A figure that is not known is `None`. Bytes are for one thread, and shared memory is for one block.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelResources {
    /// For AMD, vector registers.
    pub registers: Option<u32>,
    pub scalar_registers: Option<u32>,
    pub accumulation_registers: Option<u32>,
    pub spill_bytes: Option<u32>,
    pub spill_load_bytes: Option<u32>,
    pub vector_spills: Option<u32>,
    pub scalar_spills: Option<u32>,
    pub stack_bytes: Option<u32>,
    pub stack_unbounded: Option<bool>,
    pub shared_bytes: Option<u32>,
    pub code_bytes: Option<u32>,
    pub barriers: Option<u32>,
    /// The launch bound.
    pub max_threads: Option<u32>,
    pub wavefront_size: Option<u32>,
    /// On RDNA, whether a group may spread over two compute units.
    pub workgroup_processor_mode: Option<bool>,
    pub mode: Option<ExecutionMode>,
}

/// The same of one function, without those that it calls.
#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct FunctionResources {
    pub registers: Option<u32>,
    pub spill_bytes: Option<u32>,
    pub spill_load_bytes: Option<u32>,
    pub frame_bytes: Option<u32>,
    pub code_bytes: Option<u32>,
}

/// Local functions may share a name, so these go by their place in a list.
pub struct CompiledFunction {
    pub symbol: String,
    pub figures: FunctionResources,
    /// Those that it is seen to call directly.
    pub callees: Vec<usize>,
}

/// What a function keeps on its stack for want of registers.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Spills {
    pub store_bytes: u32,
    pub load_bytes: u32,
}

/// How an OpenMP kernel runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ExecutionMode {
    Generic,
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
