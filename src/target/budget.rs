//! What a kernel needs of a GPU with all that it may call, and how an image may fall short of that.

use crate::formats::FormatError;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Needs {
    pub vector_registers: u64,
    pub accumulation_registers: u64,
    pub scalar_registers: u64,
    pub shared_bytes: u64,
    /// The deepest chain of frames. It means nothing if the stack is unbounded.
    pub stack_bytes: u64,
    /// There is recursion, a call through a pointer, or a frame of varying size.
    pub stack_unbounded: bool,
}

impl Needs {
    pub(super) fn max(self, other: Self) -> Self {
        Self {
            vector_registers: self.vector_registers.max(other.vector_registers),
            accumulation_registers: self.accumulation_registers.max(other.accumulation_registers),
            scalar_registers: self.scalar_registers.max(other.scalar_registers),
            shared_bytes: self.shared_bytes.max(other.shared_bytes),
            stack_bytes: self.stack_bytes.max(other.stack_bytes),
            stack_unbounded: self.stack_unbounded || other.stack_unbounded,
        }
    }
}

/// Each holds the symbol of its kernel.
pub enum BudgetFault {
    Unreadable(FormatError),
    MissingKernel(String),
    OverBudget { kernel: String, resource: &'static str, given: u64, needed: u64 },
    UnboundedStack(String),
}
