//! Which bitcode this build may link.

use crate::error::{Error, Result};
use crate::llvm;

/// The LLVM majors that offlink can be built for.
const BUILDS: [u32; 2] = [19, 22];

/// DPC++ does not name its LLVM. This is that of release 2025.3.
const DPCPP_MAJOR: u32 = 21;
const SYCL_BUILD: u32 = 22;
const NEEDS_SYCL_BUILD: &str = "SYCL needs offlink's llvm22 build";

/// The version and major of the LLVM that wrote `bitcode`, if it names one.
fn made_by(bitcode: &[u8]) -> Option<(String, u32)> {
    let producer = llvm::producer(bitcode).ok()?;
    if let Some(release) = producer.strip_prefix("Intel.oneAPI.DPCPP.Compiler_") {
        return Some((format!("{DPCPP_MAJOR} (DPC++ {release})"), DPCPP_MAJOR));
    }
    let version = producer.strip_prefix("LLVM")?.to_owned();
    let major = version.split('.').next()?.parse().ok()?;
    Some((version, major))
}

/// LLVM reads older bitcode, never newer.
pub fn check_readable(name: &str, bitcode: &[u8]) -> Result<()> {
    match made_by(bitcode) {
        Some((version, major)) if major > llvm::MAJOR => {
            let build = BUILDS.into_iter().find(|&build| build >= major).unwrap_or(major);
            let is_sycl =
                memchr::memmem::find(bitcode, b"spir64-").or(memchr::memmem::find(bitcode, b"spirv64-")).is_some();
            Err(mismatch(
                name,
                version,
                build,
                if is_sycl && build == SYCL_BUILD { NEEDS_SYCL_BUILD } else { "the bitcode is too new" },
            ))
        }
        _ => Ok(()),
    }
}

/// OpenMP's optimizer knows the private ABI of its own device runtime, and of no other.
pub fn check_gpu_openmp(name: &str, bitcode: &[u8]) -> Result<()> {
    match made_by(bitcode) {
        Some((version, major)) if major != llvm::MAJOR => {
            Err(mismatch(name, version, major, "OpenMP code for a GPU must be linked by the LLVM that compiled it"))
        }
        _ => Ok(()),
    }
}

/// LLVM 19 has no SPIR-V backend.
pub fn check_sycl(name: &str, bitcode: &[u8]) -> Result<()> {
    if llvm::MAJOR == SYCL_BUILD {
        return Ok(());
    }
    let version = made_by(bitcode).map_or_else(|| "of an unknown version".to_owned(), |(version, _)| version);
    Err(mismatch(name, version, SYCL_BUILD, NEEDS_SYCL_BUILD))
}

fn mismatch(name: &str, made_by: String, needed_major: u32, reason: &'static str) -> Error {
    let remedy = if BUILDS.contains(&needed_major) {
        format!(
            "install offlink-{needed_major} beside this program: run `scripts/install` in offlink's source, or \
             `cargo install --path . --no-default-features --features llvm{needed_major}` to use that build alone"
        )
    } else {
        format!("offlink has no build for LLVM {needed_major}: compile the file with clang 19 or 22")
    };
    Error::Version { name: name.to_owned(), made_by, needed_major, reason, remedy }
}
