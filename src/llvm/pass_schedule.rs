//! The code generator's pass manager, kept from one module to the next. `pass_schedule.cpp` says how that is safe.

use super::shim::Buffer;
use super::sys::prelude::LLVMModuleRef;
use super::sys::target_machine::LLVMTargetMachineRef;
use super::{Error, FileType, Machine, Module, Result};
use std::ffi::c_void;

unsafe extern "C" {
    fn OfflinkCreatePassSchedule() -> *mut c_void;
    fn OfflinkDisposePassSchedule(schedule: *mut c_void);
    fn OfflinkEmitWithSchedule(
        machine: LLVMTargetMachineRef,
        module: LLVMModuleRef,
        schedule: *mut c_void,
        emits_assembly: bool,
        out: *mut c_void,
    ) -> bool;
}

/// An owned `PassSchedule` of the shim. It serves one [`Machine`], and must be dropped before that machine.
pub(super) struct PassSchedule(*mut c_void);

impl PassSchedule {
    pub(super) fn new() -> Self {
        // SAFETY: the function only allocates.
        Self(unsafe { OfflinkCreatePassSchedule() })
    }
}

impl Drop for PassSchedule {
    fn drop(&mut self) {
        // SAFETY: the schedule is live, and no pass is running.
        unsafe { OfflinkDisposePassSchedule(self.0) }
    }
}

impl Machine {
    /// Returns the machine's schedule for the shim, or null if the machine has none.
    pub(super) fn raw_schedule(&self) -> *mut c_void {
        self.schedule.as_ref().map_or(std::ptr::null_mut(), |schedule| schedule.0)
    }

    /// Runs the code generator on `module` with the machine's schedule, and returns the object or the assembly.
    pub(super) fn emit_with_schedule(&self, module: &mut Module, file_type: FileType) -> Result<Vec<u8>> {
        let mut output = Buffer::default();
        // SAFETY: all arguments live through the call, and the schedule is this machine's own.
        let succeeded = unsafe {
            OfflinkEmitWithSchedule(
                self.inner.as_mut_ptr(),
                module.raw(),
                self.raw_schedule(),
                file_type == FileType::Assembly,
                output.as_sink(),
            )
        };
        if succeeded { Ok(output.0) } else { Err(Error::FileType) }
    }
}
