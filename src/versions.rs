//! The interfaces and formats that differ between the LLVM releases that offlink is built for.
//!
//! No other Rust file compares a version with a number. A build for a release that has no row here does not compile,
//! nor does a row that leaves a field out. `llvm/versions.h` holds such differences for the C++ files, and
//! `llvm/workarounds/mod.rs` lists the faults of each release.

/// What sets one release of LLVM apart.
pub struct Release {
    /// The major version number, such as 19 for LLVM 19.1.7.
    pub major: u32,
    /// The `OffloadKind` that stands for HIP in an `OffloadBinary`. LLVM changed this number without changing the
    /// format's version number.
    pub hip_offload_kind: u16,
    /// The ID of the host's entry in an offload bundle. Each `clang-offload-bundler` lists that entry only if the ID is
    /// spelled as in its own release.
    pub bundle_host_id: &'static str,
    /// Whether the offload entries of OpenMP, CUDA and HIP share one section, where each entry says which of the three
    /// it belongs to. An offload entry is the record by which the host registers a kernel or a variable.
    pub shares_entry_section: bool,
    /// The newest PTX ISA version that the release can write, as `10 * major + minor`: 85 is 8.5.
    pub newest_ptx: u32,
    /// Whether the release has a SPIR-V backend whose code SYCL's runtimes accept.
    pub links_sycl: bool,
    /// Whether the SYCL runtime of upstream clang takes one offload container with all images, in place of a
    /// descriptor that points to a record for each.
    pub registers_sycl_container: bool,
    /// The Debian package with libomptarget.
    pub offload_runtime_package: &'static str,
    /// The advice that `offlink doctor` gives when OpenMP's device runtime is missing.
    pub device_runtime_remedy: &'static str,
}

const DEBIAN_LACKS_DEVICE_RUNTIME: &str =
    "Debian has it only for LLVM 19 and 21, so use one of those, or build LLVM's offload runtimes";

/// The supported releases, oldest first.
pub const RELEASES: &[Release] = &[
    Release {
        major: 19,
        hip_offload_kind: 3,
        bundle_host_id: "host-x86_64-unknown-linux--",
        shares_entry_section: false,
        newest_ptx: 85,
        links_sycl: false,
        registers_sycl_container: false,
        offload_runtime_package: "libomp-19-dev",
        device_runtime_remedy: "on Debian, install libomp-19-dev",
    },
    Release {
        major: 20,
        hip_offload_kind: 3,
        bundle_host_id: "host-x86_64-unknown-linux-gnu-",
        shares_entry_section: false,
        newest_ptx: 87,
        links_sycl: false,
        registers_sycl_container: false,
        offload_runtime_package: "liboffload-20-dev",
        device_runtime_remedy: "install or build the offload runtimes of LLVM 20",
    },
    Release {
        major: 21,
        hip_offload_kind: 4,
        bundle_host_id: "host-x86_64-unknown-linux-gnu-",
        shares_entry_section: true,
        newest_ptx: 88,
        links_sycl: false,
        registers_sycl_container: false,
        offload_runtime_package: "liboffload-21-dev",
        device_runtime_remedy: "on Debian, install liboffload-21-dev",
    },
    Release {
        major: 22,
        hip_offload_kind: 4,
        bundle_host_id: "host-x86_64-unknown-linux-gnu-",
        shares_entry_section: true,
        newest_ptx: 90,
        links_sycl: true,
        registers_sycl_container: false,
        offload_runtime_package: "liboffload-22-dev",
        device_runtime_remedy: DEBIAN_LACKS_DEVICE_RUNTIME,
    },
    Release {
        major: 23,
        hip_offload_kind: 4,
        bundle_host_id: "host-x86_64-unknown-linux-gnu-",
        shares_entry_section: true,
        newest_ptx: 93,
        links_sycl: true,
        registers_sycl_container: true,
        offload_runtime_package: "liboffload-23-dev",
        device_runtime_remedy: DEBIAN_LACKS_DEVICE_RUNTIME,
    },
];

/// The release of this build.
pub const THIS: &Release = match u32::from_str_radix(env!("OFFLINK_LLVM_MAJOR"), 10) {
    Ok(major) => find_release(major).expect("this LLVM needs a row in `RELEASES`"),
    Err(_) => panic!("build.rs gives a number"),
};

/// The LLVM release that is assumed for bitcode from Intel's DPC++ compiler, whose bitcode names only the version of
/// DPC++. The number is that of the LLVM in DPC++ 2025.3.
pub const DPCPP_MAJOR: u32 = 21;

/// Returns the row of the release `major`, if offlink supports that release.
pub const fn find_release(major: u32) -> Option<&'static Release> {
    // Iterators are not available in a `const fn`.
    let mut row = 0;
    while row < RELEASES.len() {
        if RELEASES[row].major == major {
            return Some(&RELEASES[row]);
        }
        row += 1;
    }
    None
}

/// Returns the oldest release that links SYCL.
pub fn for_sycl() -> &'static Release {
    RELEASES.iter().find(|release| release.links_sycl).expect("some release links SYCL")
}
