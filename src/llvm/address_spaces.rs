//! Moves a read-only variable to another address space.

use super::sys::prelude::{LLVMModuleRef, LLVMValueRef};
use super::{Module, Value};

unsafe extern "C" {
    fn OfflinkCanMoveVariable(variable: LLVMValueRef) -> bool;
    fn OfflinkMoveVariable(variable: LLVMValueRef, address_space: u32);
    fn OfflinkCastsInto(module: LLVMModuleRef, address_space: u32) -> bool;
}

impl Value<'_> {
    /// Returns whether this is a variable whose address is only read from, or cast to the generic address space.
    pub fn can_change_address_space(self) -> bool {
        // SAFETY: this is a live variable.
        self.is_variable() && unsafe { OfflinkCanMoveVariable(self.raw()) }
    }
}

impl Module<'_> {
    /// Makes the variable `name` a constant in `address_space`, if it [can be moved](Value::can_change_address_space).
    pub fn move_variable(&mut self, name: &str, address_space: u32) {
        if let Some(variable) = self.variable(name)
            && variable.can_change_address_space()
        {
            // SAFETY: the variable is live and can be moved, and the module is borrowed mutably.
            unsafe { OfflinkMoveVariable(variable.raw(), address_space) }
        }
    }

    /// Returns whether an instruction casts a pointer into `address_space`.
    pub fn casts_into(&self, address_space: u32) -> bool {
        // SAFETY: the module is live.
        unsafe { OfflinkCastsInto(self.raw(), address_space) }
    }
}
