//! On random graphs of objects and archives, offlink extracts the same members as GNU ld and lld.
//!
//! Object N has the host symbol `objectN` and the kernel `kernelN`. So an output's host symbols show which members the
//! host linker extracted, and its kernels show which offlink did.

use crate::support::Sandbox;
use fastrand::Rng;
use std::collections::BTreeSet;

const OBJECTS: usize = 10;
const ARCHIVES: usize = 3;
const SYMBOLS: usize = 7;

/// Returns the assembly of an object that defines or refers to each symbol at random, either strongly or weakly.
fn random_object(random: &mut Rng, number: usize) -> String {
    let mut text = format!(".data\nobject{number}:\n");
    for index in 0..SYMBOLS {
        let symbol = format!("s{index}");
        match random.u8(..14) {
            0 | 1 => text += &format!(".globl {symbol}\n{symbol}: .quad 0\n"),
            2 => text += &format!(".weak {symbol}\n{symbol}: .quad 0\n"),
            3..=5 => text += &format!(".quad {symbol}\n"),
            6 => text += &format!(".weak {symbol}\n.quad {symbol}\n"),
            _ => {}
        }
    }

    // The section's type is SHT_LLVM_OFFLOADING.
    text + &format!(".section .llvm.offloading,\"e\",@0x6fff4c0b\n.incbin \"{number}.package\"\n")
}

fn random_archive(random: &mut Rng) -> String {
    format!("lib{}.a", random.usize(..ARCHIVES))
}

/// Returns linker arguments: `0.o` among four archives, groups of archives or `-u` options.
fn random_arguments(random: &mut Rng) -> String {
    let mut arguments = Vec::new();
    for _ in 0..4 {
        arguments.push(match random.u8(..8) {
            0 | 1 => format!("--start-group {} {} --end-group", random_archive(random), random_archive(random)),
            2 => format!("-u s{}", random.usize(..SYMBOLS)),
            _ => random_archive(random),
        });
    }
    arguments.insert(random.usize(..3), "0.o".into());
    arguments.join(" ")
}

/// Returns each number that directly follows `prefix` in `text`.
fn numbers_after(text: &str, prefix: &str) -> BTreeSet<usize> {
    let mut numbers = BTreeSet::new();
    for rest in text.split(prefix).skip(1) {
        let digits: String = rest.chars().take_while(char::is_ascii_digit).collect();
        if let Ok(number) = digits.parse() {
            numbers.insert(number);
        }
    }
    numbers
}

/// Runs a function of `support/member_choice.sh`, and returns what it prints.
#[track_caller]
fn run(sandbox: &Sandbox, command: &str) -> String {
    sandbox.sh(&format!("source $ROOT/llvm-tests/inputs/support/member_choice.sh; {command}"))
}

#[test]
fn members_match_the_host_linkers() {
    let sandbox = Sandbox::new();
    for number in 0..OBJECTS {
        sandbox.write(&format!("{number}.ll"), format!("define amdgpu_kernel void @kernel{number}() {{ ret void }}"));
    }
    run(&sandbox, "pack_device_code");

    let mut members_extracted = 0;
    for seed in 0..12 {
        let mut random = Rng::with_seed(seed);
        for number in 0..OBJECTS {
            sandbox.write(&format!("{number}.s"), random_object(&mut random, number));
        }
        run(&sandbox, "build_archives");

        for _ in 0..2 {
            let arguments = random_arguments(&mut random);
            for linker in ["ld", "ld.lld"] {
                let listing = run(&sandbox, &format!("link_and_list {linker} {arguments}"));
                let by_host_linker = numbers_after(&listing, " object");
                let by_offlink = numbers_after(&listing, " kernel");
                assert_eq!(by_host_linker, by_offlink, "seed {seed}: {linker} {arguments}");
                // `0.o` is no member.
                members_extracted += by_host_linker.len() - 1;
            }
        }
    }
    assert!(members_extracted > 50, "the links extracted only {members_extracted} members");
}
