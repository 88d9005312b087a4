//! What host code asks of DPC++'s runtime, as far as its undefined symbols show.

use crate::options::sycl::HostCalls;

/// The names are parts of mangled ones, since `queue` and `handler` each have such a member.
pub fn host_calls<'n>(undefined: impl IntoIterator<Item = &'n String>) -> HostCalls {
    let mut calls = HostCalls::default();
    for name in undefined {
        calls.writes_globals |= name.contains("memcpyToDeviceGlobal");
        calls.reads_globals |= name.contains("memcpyFromDeviceGlobal");
        calls.sets_constants |= name.contains("set_specialization_constant_impl");
    }
    calls
}
