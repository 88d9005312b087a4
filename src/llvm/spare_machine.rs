//! Keeps a thread's machine from one job to the next.
//!
//! A backend with thousands of registers takes as long to build its tables as to compile a few small kernels. A job's
//! result must not depend on the jobs before it, so a machine is kept only if all that a module left in it is undone.

use super::{Machine, MachineSpec};
use std::cell::Cell;

thread_local! {
    static SPARE: Cell<Option<(MachineSpec, Machine)>> = const { Cell::new(None) };
}

pub fn take_spare_machine(spec: &MachineSpec) -> Option<Machine> {
    SPARE.take().filter(|(its_spec, _)| its_spec == spec).map(|(_, machine)| machine)
}

/// Only for a backend that counts nothing from one module to the next.
pub fn keep_spare_machine(spec: &MachineSpec, machine: Machine) {
    SPARE.set(machine.forget_modules().then(|| (spec.clone(), machine)));
}
