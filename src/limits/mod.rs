//! How much more memory, address space and threads this process may take.
//!
//! A link that works under some limit must also work under every higher limit. That would not hold if the link took
//! whatever was free, and then lacked room for a later step. So a resource that only makes the link faster, such as
//! another thread, is taken only if much room is left afterwards.

mod cgroup;
pub mod processes;

use cgroup::ControlGroups;
use processes::numeric_field;
use rustix::process::{Resource, getrlimit, getuid};
use std::fs;

/// `ulimit -v` and `ulimit -d`, each with the field of `/proc/self/status` that it bounds. Both count memory that is
/// only reserved, such as a thread's whole stack.
const ADDRESS_SPACE_LIMITS: [(Resource, &str); 2] = [(Resource::As, "VmSize:"), (Resource::Data, "VmData:")];
/// The number of kernel tasks (threads and processes) that are set aside for each thread of ours. They cover the thread
/// itself and the tool that it may start, which can be a few scripts around an lld with 16 threads.
const TASKS_PER_THREAD: u64 = 24;
const KIB: u64 = 1024;

/// Returns whether `ulimit -v` or `ulimit -d` is set.
///
/// This function does not allocate, so it may be called before `main` and in a signal handler.
pub fn is_address_space_limited() -> bool {
    ADDRESS_SPACE_LIMITS.iter().any(|&(resource, _)| getrlimit(resource).current.is_some())
}

/// Returns how many more bytes this process may map, or `None` if there is no limit.
pub fn free_address_space() -> Option<u64> {
    ADDRESS_SPACE_LIMITS.iter().filter_map(|&(resource, field)| free_bytes_under(resource, field)).min()
}

fn free_bytes_under(resource: Resource, status_field: &str) -> Option<u64> {
    let limit = getrlimit(resource).current?;
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    match numeric_field(&status, status_field) {
        Some(used_kib) => Some(limit.saturating_sub(used_kib * KIB)),
        // There is a limit, but the use is not known, so nothing counts as free.
        None => Some(0),
    }
}

/// Returns the bytes that the machine has free, or that our control groups still allow if those are fewer.
pub fn free_memory() -> Option<u64> {
    let meminfo = fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let in_machine = numeric_field(&meminfo, "MemAvailable:").map(|free| free * KIB);
    let in_groups = ControlGroups::for_this_process().free_memory();
    [in_machine, in_groups].into_iter().flatten().min()
}

/// Returns how many of `wanted` more threads can be started under `ulimit -u` and the limits of the control groups.
///
/// Each thread needs room for [`TASKS_PER_THREAD`] tasks, and so does the thread that is already running. So the result
/// is `free tasks / TASKS_PER_THREAD - 1`, and at most `wanted`.
pub fn spare_threads(wanted: usize) -> usize {
    if wanted == 0 {
        return 0;
    }
    let needed = (wanted as u64).saturating_add(1).saturating_mul(TASKS_PER_THREAD);
    let in_groups = ControlGroups::for_this_process().free_tasks().unwrap_or(needed);
    let free = free_tasks_of_user(needed).min(in_groups);
    (free / TASKS_PER_THREAD).saturating_sub(1) as usize
}

/// Returns how many of `needed` more threads and processes `ulimit -u` allows.
fn free_tasks_of_user(needed: u64) -> u64 {
    let Some(limit) = getrlimit(Resource::Nproc).current else { return needed };
    // Counting one user's tasks is slow on a login node, and needless if the limit would leave room even if every task
    // on the machine were this user's.
    if tasks_on_machine().is_some_and(|tasks| limit.saturating_sub(tasks) >= needed) {
        return needed;
    }

    let user = getuid().as_raw();
    let used = processes::list().iter().filter(|process| process.user == user).map(|process| process.threads).sum();
    limit.saturating_sub(used).min(needed)
}

/// Returns the number of threads of all users. The fourth field of `/proc/loadavg` is `running/all`.
fn tasks_on_machine() -> Option<u64> {
    let load = fs::read_to_string("/proc/loadavg").ok()?;
    let (_, after_slash) = load.split_once('/')?;
    after_slash.split(' ').next()?.parse().ok()
}
