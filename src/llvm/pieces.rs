//! Prepares a module to be cut into pieces: smaller modules that are compiled separately, callees before callers.
//! Together the pieces give the same machine code as the whole module would.

use super::sys::prelude::LLVMModuleRef;
use super::sys::target_machine::LLVMTargetMachineRef;
use super::{CalleeUsage, Machine, Module, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// What the code generator must know of the calls between one piece and the other pieces of its module.
#[derive(Default, Serialize, Deserialize)]
pub struct PieceInterface {
    /// The resource usage (registers and stack size) that earlier pieces exported for the functions that this piece may
    /// call.
    pub imports: CalleeUsage,
    /// The functions of this piece that later pieces call.
    pub entries: BTreeSet<String>,
}

/// What a module holds when the backend's module passes run on it.
#[repr(u32)]
#[derive(Clone, Copy)]
pub(super) enum LoweredContents {
    /// A slice that was optimized as one module.
    Slice = 0,
    /// The real functions of one [shard](super::shards).
    Shard = 1,
    /// The skeletons of all shards of a slice.
    Skeletons = 2,
}

unsafe extern "C" {
    pub(super) fn OfflinkLowerModule(
        machine: LLVMTargetMachineRef,
        module: LLVMModuleRef,
        contents: LoweredContents,
    ) -> bool;
    fn OfflinkMarkAddressTaken(module: LLVMModuleRef);
    fn OfflinkRetakeAddresses(module: LLVMModuleRef);
    fn OfflinkRecordCallGraphFacts(module: LLVMModuleRef);
    fn OfflinkCallsOnlyDefinitions(module: LLVMModuleRef) -> bool;
}

impl Module<'_> {
    /// Adds an attribute to each address-taken function, before the module is cut. The piece that defines the function
    /// then knows that its address is taken, even if the use that takes it is in another piece.
    pub fn mark_address_taken(&mut self) {
        // SAFETY: the module is live.
        unsafe { OfflinkMarkAddressTaken(self.raw()) }
    }

    /// Adds an unused array of the functions that [`Self::mark_address_taken`] marked, but whose address nothing in
    /// this piece takes. ptxas then sees them as address-taken.
    pub fn retake_addresses(&mut self) {
        // SAFETY: the module is live.
        unsafe { OfflinkRetakeAddresses(self.raw()) }
    }

    /// Returns whether each direct call has its callee's type, and goes to a definition or an intrinsic. A module with
    /// any other direct call is not cut for AMD's backend.
    pub fn calls_only_definitions(&self) -> bool {
        // SAFETY: the module is live.
        unsafe { OfflinkCallsOnlyDefinitions(self.raw()) }
    }
}

impl Machine {
    /// Runs the passes of AMD's code generator that need the whole module. [`Self::emit_described_object`] then runs
    /// only the remaining passes. Returns `false`, with the module unchanged, if a remaining pass is not known to give
    /// a function the same code in a piece as in the whole module.
    pub fn lower_module(&self, module: &mut Module) -> Result<bool> {
        let has_skeletons = module.symbols().into_iter().any(|symbol| symbol.body_location().is_some());
        let contents = if has_skeletons { LoweredContents::Skeletons } else { LoweredContents::Slice };
        // SAFETY: the machine and the module live through the call.
        let is_lowered = unsafe { OfflinkLowerModule(self.inner.as_mut_ptr(), module.raw(), contents) };
        module.context.check()?;
        if is_lowered {
            // A dead function gets no code in a whole module. It is erased so that no piece counts that function's
            // registers either.
            module.erase_unused();
            // SAFETY: the module is live.
            unsafe { OfflinkRecordCallGraphFacts(module.raw()) };
        }
        Ok(is_lowered)
    }
}
