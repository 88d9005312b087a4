//! Prepares a module to be cut into pieces: smaller modules that are compiled separately, yet give the code of the
//! whole.

use super::sys::prelude::LLVMModuleRef;
use super::sys::target_machine::LLVMTargetMachineRef;
use super::{CalleeUsage, Machine, Module, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// What the code generator must know of the calls between one piece and the other pieces of its module.
#[derive(Default, Serialize, Deserialize)]
pub struct PieceInterface {
    /// The resource usage that earlier pieces exported for the functions that this piece may call.
    pub imports: CalleeUsage,
    /// The functions of this piece that later pieces call.
    pub entries: BTreeSet<String>,
}

unsafe extern "C" {
    fn OfflinkLowerModule(machine: LLVMTargetMachineRef, module: LLVMModuleRef) -> bool;
    fn OfflinkMarkAddressTaken(module: LLVMModuleRef);
    fn OfflinkRetakeAddresses(module: LLVMModuleRef);
    fn OfflinkRecordCallGraphFacts(module: LLVMModuleRef);
    fn OfflinkCallsOnlyDefinitions(module: LLVMModuleRef) -> bool;
}

impl Module<'_> {
    /// Adds an attribute to each address-taken function, so that its piece knows that even if the use is in another.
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

    /// Returns whether each direct call has its callee's type, and goes to a definition or an intrinsic.
    pub fn calls_only_definitions(&self) -> bool {
        // SAFETY: the module is live.
        unsafe { OfflinkCallsOnlyDefinitions(self.raw()) }
    }
}

impl Machine {
    /// Runs the passes of AMD's code generator that need the whole module. [`Self::emit_described_object`] then runs
    /// only the others. Returns `false`, with the module unchanged, if one of those others is not known to be safe for
    /// pieces.
    pub fn lower_module(&self, module: &mut Module) -> Result<bool> {
        // SAFETY: the machine and the module live through the call.
        let is_lowered = unsafe { OfflinkLowerModule(self.inner.as_mut_ptr(), module.raw()) };
        module.context.check()?;
        if is_lowered {
            // A dead function gets no code in a whole module. A piece must not count its registers either.
            module.erase_unused();
            // SAFETY: the module is live.
            unsafe { OfflinkRecordCallGraphFacts(module.raw()) };
        }
        Ok(is_lowered)
    }
}
