//! Binary inputs with damaged bytes give one error that names the file, and never a crash.
//!
//! The scripts in `bad_input/` test the faults that need no editing of bytes.

use crate::support::{Sandbox, assert_has};

const OFFLOAD_CONTAINER_MAGIC: &[u8] = b"\x10\xFF\x10\xAD";

/// Makes a sandbox that holds `k.cu`, its CUDA object `k.o`, and that object's device code as `k.bc`.
fn sandbox_with_object() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh("source $ROOT/llvm-tests/inputs/support/bad_input.sh");
    sandbox
}

#[test]
fn a_damaged_offload_container_is_named() {
    let sandbox = sandbox_with_object();
    let mut object = sandbox.read("k.o");
    let container_offset = object.windows(4).position(|bytes| bytes == OFFLOAD_CONTAINER_MAGIC).unwrap();
    // This byte is part of the image's size, which then reaches past the container's end.
    object[container_offset + 66] = 0x7F;
    sandbox.write("container.o", &object);

    sandbox.fails("gpulink container.o -o out", &["container.o: damaged offload container"]);
}

#[test]
fn damaged_bitcode_never_crashes_raw() {
    let sandbox = sandbox_with_object();
    let original = sandbox.read("k.bc");
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..40 {
        let mut bitcode = original.clone();
        for _ in 0..4 {
            let value = random.u8(..);
            let offset = random.usize(40..original.len() / 2);
            bitcode[offset] = value;
        }
        sandbox.write(&format!("damaged{round}.bc"), bitcode);
    }

    // "1 1" stands for exit status 1 with one error that names the file.
    let outcomes = sandbox.sh("source $ROOT/llvm-tests/inputs/support/link_damaged_bitcode.sh");
    assert!(outcomes.lines().all(|line| line == "linked" || line == "1 1"), "{outcomes}");
    assert_has(&outcomes, &["1 1"]);
}

/// Overwrites eight random bytes, each with 0, 0xFF or a random value.
fn damage(bytes: &mut [u8], random: &mut fastrand::Rng) {
    // Most zeros are padding, so only a byte that follows a non-zero one is worth damaging.
    let offsets: Vec<usize> = (1..bytes.len()).filter(|&offset| bytes[offset - 1] != 0).collect();
    for _ in 0..8 {
        let values = [0, 0xFF, random.u8(..)];
        let value = values[random.usize(..values.len())];
        let offset = offsets[random.usize(..offsets.len())];
        bytes[offset] = value;
    }
}

#[test]
fn damaged_objects_and_programs_are_linked_or_named() {
    let sandbox = sandbox_with_object();
    sandbox.sh("cudacc -fno-offload-lto k.cu -o cubin.o");
    sandbox.sh("hipcc k.cu -o hip.o");
    sandbox.sh("gpulink k.o hip.o -Wl,-z,muldefs -o app");

    let mut random = fastrand::Rng::with_seed(11);
    for round in 0..30 {
        for original in ["k.o", "cubin.o", "hip.o", "app"] {
            let mut bytes = sandbox.read(original);
            damage(&mut bytes, &mut random);
            sandbox.write(&format!("damaged{round}-{original}"), bytes);
        }
    }

    assert_eq!(sandbox.sh("source $ROOT/llvm-tests/inputs/support/read_damaged_files.sh"), "");
}
