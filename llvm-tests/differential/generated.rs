//! Slicing never changes what a generated program does. `trial.rs` says how to try other programs.

use crate::differential::generator;
use crate::differential::trial::{Program, try_seeds};
use crate::support::platform::Platform;
use crate::support::{MAJOR, Sandbox};
use fastrand::Rng;

/// Each build has programs of its own.
const USUAL_SEEDS: std::ops::Range<u64> = if MAJOR == 19 { 0..40 } else { 40..82 };

#[test]
fn programs_of_even_seeds_keep_their_meaning() {
    try_seeds(USUAL_SEEDS, 0, write_program);
}

#[test]
fn programs_of_odd_seeds_keep_their_meaning() {
    try_seeds(USUAL_SEEDS, 1, write_program);
}

/// The oracle is a plain build by GCC, which shares no fault with LLVM and starts sooner.
pub fn write_program(random: &mut Rng, platform: Platform, sandbox: &Sandbox) -> (Program, String) {
    let program = generator::program(random, platform);
    program.write(sandbox);
    let sources: String = program.sources().map(|(name, _)| format!(" {name}.cpp")).collect();
    let expected = sandbox.sh(&format!("g++ -std=c++17 -w -I\"$FIXTURES/generated\"{sources} -o plain; ./plain"));
    (program, expected)
}
