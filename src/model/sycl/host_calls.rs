//! Finds out what host code asks of the runtime of DPC++, Intel's SYCL compiler, as far as its undefined symbols show.

use crate::options::sycl::HostCalls;

/// Returns whether host code writes device globals, reads them, or sets specialization constants. Each of these calls a
/// function of the runtime, which is then among the host's `undefined` symbols.
pub fn host_calls<'n>(undefined: impl IntoIterator<Item = &'n String>) -> HostCalls {
    let mut calls = HostCalls::default();
    for name in undefined {
        // Only part of the mangled name is matched, since `queue` and `handler` each have such a member.
        calls.writes_globals |= name.contains("memcpyToDeviceGlobal");
        calls.reads_globals |= name.contains("memcpyFromDeviceGlobal");
        calls.sets_constants |= name.contains("set_specialization_constant_impl");
    }
    calls
}
