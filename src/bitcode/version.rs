//! Which bitcode this build may link.

use crate::error::{Error, Result};
use crate::llvm;

/// The LLVM majors that offlink can be built for.
const BUILDS: [u32; 2] = [19, 22];

/// The version and major of the LLVM that wrote `bitcode`, if it names one.
fn made_by(bitcode: &[u8]) -> Option<(String, u32)> {
    let version = llvm::producer(bitcode).ok()?.strip_prefix("LLVM")?.to_owned();
    let major = version.split('.').next()?.parse().ok()?;
    Some((version, major))
}

/// LLVM reads older bitcode, never newer.
pub fn check_readable(name: &str, bitcode: &[u8]) -> Result<()> {
    match made_by(bitcode) {
        Some((version, major)) if major > llvm::MAJOR => {
            let build = BUILDS.into_iter().find(|&build| build >= major).unwrap_or(major);
            Err(mismatch(name, version, build, "the bitcode is too new"))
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
