//! Binary inputs whose headers claim more than offlink's limits are refused, within caps on memory and processor time.
//!
//! The scripts in `limits/` test the other limits.

use crate::support::Sandbox;
use std::io::{self, Read};

/// Checks that `offlink inspect` refuses `file` within the caps, with an error that says each of `parts`.
#[track_caller]
fn assert_inspect_refuses(sandbox: &Sandbox, file: &str, parts: &[&str]) {
    sandbox.fails(&format!("source $ROOT/llvm-tests/inputs/support/limits.sh; capped offlink inspect {file}"), parts);
}

#[test]
fn a_bundle_that_unpacks_to_gigabytes() {
    const HEADER_SIZE: u32 = 24;
    const UNPACKED_SIZE: u32 = 1 << 30;
    let zeros = io::repeat(0).take(UNPACKED_SIZE.into());
    let packed = zstd::encode_all(zeros, 1).unwrap();

    // A compressed bundle has a magic, a version (2), a method (1 is zstd), its two sizes and a hash.
    let mut bundle = b"CCOB\x02\0\x01\0".to_vec();
    bundle.extend((HEADER_SIZE + packed.len() as u32).to_le_bytes());
    bundle.extend(UNPACKED_SIZE.to_le_bytes());
    bundle.extend([0; 8]);
    bundle.extend(packed);

    let sandbox = Sandbox::new();
    sandbox.write("bomb", bundle);
    assert_inspect_refuses(&sandbox, "bomb", &["bomb: ", "MiB"]);
}

#[test]
fn a_container_with_endless_strings() {
    let sandbox = Sandbox::with(&[("image", "code\n")]);
    sandbox.sh("offlink pack --image=file=image,triple=nvptx64,arch=sm_80 -o package");

    // These bytes hold the number of strings in the container's entry.
    let mut package = sandbox.read("package");
    package[48..56].copy_from_slice(&u64::MAX.to_le_bytes());
    sandbox.write("package", package);

    assert_inspect_refuses(&sandbox, "package", &["package: damaged offload container"]);
}
