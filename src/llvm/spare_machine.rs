//! Keeps a thread's `TargetMachine` from one job to the next. A job compiles one module, and its result is cached.
//!
//! A backend with thousands of registers takes as long to build a new machine's tables as to compile a few small
//! kernels, and the machine also keeps its pass manager, so reusing the machine saves time. A job's result must not
//! depend on the jobs before it, so a machine is kept only if all the state that a module left in it can be reset.

use super::{Machine, MachineSpec, Result};
use std::cell::Cell;

thread_local! {
    static SPARE: Cell<Option<(MachineSpec, Machine)>> = const { Cell::new(None) };
}

/// Returns this thread's spare machine if it was made from `spec`, or else a new machine that may become the spare. A
/// spare with other settings is dropped.
pub fn take_spare_machine(spec: &MachineSpec) -> Result<Machine> {
    match SPARE.take() {
        Some((spare_spec, machine)) if spare_spec == *spec => Ok(machine),
        _ => Machine::for_many_modules(spec),
    }
}

/// Makes `machine`, which was made from `spec`, this thread's spare if the machine can be reset. Call this only for a
/// backend whose state is known: one that retires a machine in which a module has left anything else.
pub fn keep_spare_machine(spec: &MachineSpec, machine: Machine) {
    if machine.reset_for_reuse() {
        SPARE.set(Some((spec.clone(), machine)));
    } else {
        SPARE.set(None);
    }
}
