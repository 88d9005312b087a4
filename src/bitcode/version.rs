//! Which bitcode this build may link.

use crate::error::{Error, NEEDS_ITS_OWN_LLVM, Result};
use crate::llvm;
use crate::versions::{self, DPCPP_MAJOR, RELEASES};
use std::sync::LazyLock;

static NEEDS_SYCL_BUILD: LazyLock<String> =
    LazyLock::new(|| format!("SYCL needs offlink's llvm{} build", versions::for_sycl().major));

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
            let build = RELEASES.iter().find(|release| release.major >= major);
            let holds = |text: &[u8]| memchr::memmem::find(bitcode, text).is_some();
            let is_sycl = (holds(b"spir64-") || holds(b"spirv64-unknown")) && major <= versions::for_sycl().major;
            let build = if is_sycl { Some(versions::for_sycl()) } else { build };
            let reason = if is_sycl { &NEEDS_SYCL_BUILD } else { "the bitcode is too new" };
            Err(mismatch(name, version, build.map_or(major, |release| release.major), reason))
        }
        _ => Ok(()),
    }
}

/// OpenMP's optimizer knows the private ABI of its own device runtime, and of no other.
pub fn check_gpu_openmp(name: &str, bitcode: &[u8]) -> Result<()> {
    match made_by(bitcode) {
        Some((version, major)) if major != llvm::MAJOR => Err(mismatch(name, version, major, NEEDS_ITS_OWN_LLVM)),
        _ => Ok(()),
    }
}

pub fn check_sycl(name: &str, bitcode: &[u8]) -> Result<()> {
    check_spirv_backend(name, bitcode, &NEEDS_SYCL_BUILD)
}

pub fn check_hip_for_spirv(name: &str, bitcode: &[u8]) -> Result<()> {
    check_spirv_backend(name, bitcode, "HIP for SPIR-V needs a newer SPIR-V backend")
}

fn check_spirv_backend(name: &str, bitcode: &[u8], reason: &'static str) -> Result<()> {
    if versions::THIS.links_sycl {
        return Ok(());
    }
    let version = made_by(bitcode).map_or_else(|| "of an unknown version".to_owned(), |(version, _)| version);
    Err(mismatch(name, version, versions::for_sycl().major, reason))
}

fn mismatch(name: &str, made_by: String, needed_major: u32, reason: &'static str) -> Error {
    let remedy = if versions::of_major(needed_major).is_some() {
        format!(
            "install offlink-{needed_major} beside this program: run `scripts/install` in offlink's source, or \
             `cargo install --path . --no-default-features --features llvm{needed_major}` to use that build alone"
        )
    } else {
        let majors: Vec<String> = RELEASES.iter().map(|release| release.major.to_string()).collect();
        format!("offlink has no build for LLVM {needed_major}: compile the file with clang {}", majors.join(" or "))
    };
    Error::Version { name: name.to_owned(), made_by, needed_major, reason, remedy }
}
