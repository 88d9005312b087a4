//! Keeps a thread's `TargetMachine` from one job to the next. A job compiles one module, and its result is cached.
//!
//! A backend with thousands of registers takes as long to build a new machine's tables as to compile a few small
//! kernels, so reusing the machine saves time. A job's result must not depend on the jobs before it, so a machine is
//! kept only if all the state that a module left in the machine can be reset.

use super::{Machine, MachineSpec};
use std::cell::Cell;

thread_local! {
    static SPARE: Cell<Option<(MachineSpec, Machine)>> = const { Cell::new(None) };
}

/// Returns this thread's spare machine, if it was made from `spec`. A spare with other settings is dropped.
pub fn take_spare_machine(spec: &MachineSpec) -> Option<Machine> {
    let (spare_spec, machine) = SPARE.take()?;
    if spare_spec == *spec { Some(machine) } else { None }
}

/// Makes `machine`, which was made from `spec`, this thread's spare if the machine can be reset. Call this only for a
/// backend that carries no counters from one module to the next.
pub fn keep_spare_machine(spec: &MachineSpec, machine: Machine) {
    if machine.reset_for_reuse() {
        SPARE.set(Some((spec.clone(), machine)));
    } else {
        SPARE.set(None);
    }
}
