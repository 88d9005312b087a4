//! Checks that this build of offlink can link bitcode, given the version of LLVM that wrote the bitcode.
//!
//! There is one build of offlink for each supported LLVM. Each check takes the `name` of the input, which the error
//! message shows. The message also says which build is needed.

use crate::error::{Error, NEEDS_ITS_OWN_LLVM, Result};
use crate::formats::FormatError;
use crate::llvm;
use crate::versions::{self, DPCPP_MAJOR, RELEASES};
use std::sync::LazyLock;

static NEEDS_SYCL_BUILD: LazyLock<String> =
    LazyLock::new(|| format!("SYCL needs offlink's llvm{} build", versions::for_sycl().major));

/// The LLVM that wrote some bitcode.
struct Producer {
    /// The whole version, as messages show it.
    version: String,
    major: u32,
}

/// Reads which LLVM wrote `bitcode`. Returns `None` if its identification block names no known compiler.
fn read_producer(bitcode: &[u8]) -> Option<Producer> {
    let identification = llvm::producer(bitcode).ok()?;
    if let Some(release) = identification.strip_prefix("Intel.oneAPI.DPCPP.Compiler_") {
        return Some(Producer { version: format!("{DPCPP_MAJOR} (DPC++ {release})"), major: DPCPP_MAJOR });
    }

    let version = identification.strip_prefix("LLVM")?.to_owned();
    let major = version.split('.').next()?.parse().ok()?;
    Some(Producer { version, major })
}

/// Returns the LLVM release that wrote `bitcode`, if it is one that offlink is built for.
pub fn producing_release(bitcode: &[u8]) -> Option<&'static versions::Release> {
    versions::find_release(read_producer(bitcode)?.major)
}

/// Fails if `bitcode` is from a newer LLVM than this build's. LLVM reads older bitcode, never newer.
pub fn check_readable(name: &str, bitcode: &[u8]) -> Result<()> {
    let Some(Producer { version, major }) = read_producer(bitcode) else { return Ok(()) };
    if major <= llvm::MAJOR {
        return Ok(());
    }

    // Only one build links SYCL, so the error names that build rather than the oldest that can read the bitcode.
    let sycl_major = versions::for_sycl().major;
    if has_sycl_triple(bitcode) && major <= sycl_major {
        return Err(version_error(name, version, sycl_major, &NEEDS_SYCL_BUILD));
    }

    // `RELEASES` is in ascending order, so this finds the oldest build that can read the bitcode.
    let needed_major = match RELEASES.iter().find(|release| release.major >= major) {
        Some(release) => release.major,
        None => major,
    };
    Err(version_error(name, version, needed_major, "the bitcode is too new"))
}

/// Returns whether the bytes of `bitcode`, which this build cannot parse, hold one of SYCL's target triples.
fn has_sycl_triple(bitcode: &[u8]) -> bool {
    memchr::memmem::find(bitcode, b"spir64-").is_some() || memchr::memmem::find(bitcode, b"spirv64-unknown").is_some()
}

/// Fails if OpenMP `bitcode` for a GPU is from any other LLVM than this build's. OpenMP's optimizer knows the private
/// ABI of its own device runtime, and of no other.
pub fn check_gpu_openmp(name: &str, bitcode: &[u8]) -> Result<()> {
    match read_producer(bitcode) {
        Some(Producer { version, major }) if major != llvm::MAJOR => {
            Err(version_error(name, version, major, NEEDS_ITS_OWN_LLVM))
        }
        _ => Ok(()),
    }
}

/// Fails if this build's SPIR-V backend is too old for SYCL.
pub fn check_sycl(name: &str, bitcode: &[u8]) -> Result<()> {
    check_spirv_backend(name, bitcode, &NEEDS_SYCL_BUILD)
}

/// Fails if this build's SPIR-V backend is too old for HIP.
pub fn check_hip_for_spirv(name: &str, bitcode: &[u8]) -> Result<()> {
    check_spirv_backend(name, bitcode, "HIP for SPIR-V needs a newer SPIR-V backend")
}

/// Fails with `reason` unless this build has the SPIR-V backend that SYCL needs. HIP for SPIR-V needs that backend too.
fn check_spirv_backend(name: &str, bitcode: &[u8], reason: &'static str) -> Result<()> {
    if versions::THIS.links_sycl {
        return Ok(());
    }

    let version = match read_producer(bitcode) {
        Some(producer) => producer.version,
        None => "of an unknown version".to_owned(),
    };
    Err(version_error(name, version, versions::for_sycl().major, reason))
}

/// Returns the error for an input that has the format error `cause`. An offload container of a newer version is no
/// fault of the input, so it gives an [`Error::Version`].
pub fn format_error(name: &str, cause: FormatError) -> Error {
    if !cause.is_newer_container() {
        return Error::input(name, cause);
    }
    let newest = RELEASES.last().expect("there are releases").major;
    version_error(name, format!("newer than {newest}"), newest + 1, "its offload container is too new")
}

/// Returns the error for an input that LLVM `made_by` wrote, and that needs the build for LLVM `needed_major`.
fn version_error(name: &str, made_by: String, needed_major: u32, reason: &'static str) -> Error {
    let remedy = if versions::find_release(needed_major).is_some() {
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
