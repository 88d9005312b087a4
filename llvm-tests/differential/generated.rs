//! Slicing, which compiles a program as many closed programs of a few kernels, never changes what a generated program does.
//! `generator` writes the programs, and `trial.rs` says how to try other seeds.

use crate::differential::generator;
use crate::differential::trial::{Program, try_seeds};
use crate::support::platform::Platform;
use crate::support::{MAJOR, Sandbox};
use fastrand::Rng;

/// The builds for different versions of LLVM test different programs.
const USUAL_SEEDS: std::ops::Range<u64> = match MAJOR {
    19 => 0..40,
    23 => 82..124,
    _ => 40..82,
};

#[test]
fn programs_of_even_seeds_keep_their_behaviour() {
    try_seeds(USUAL_SEEDS, 0, write_program);
}

#[test]
fn programs_of_odd_seeds_keep_their_behaviour() {
    try_seeds(USUAL_SEEDS, 1, write_program);
}

/// Writes a random program, and returns it with what it must print. The oracle is a build for the host alone by GCC,
/// which shares no bug with LLVM and starts sooner.
pub fn write_program(random: &mut Rng, platform: Platform, sandbox: &Sandbox) -> (Program, String) {
    let program = generator::program(random, platform);
    program.write(sandbox);
    let sources: String = program.sources().map(|source| format!(" {}.cpp", source.name)).collect();
    let expected = sandbox.sh(&format!("g++ -std=c++17 -w -I\"$FIXTURES/generated\"{sources} -o plain; ./plain"));
    (program, expected)
}
