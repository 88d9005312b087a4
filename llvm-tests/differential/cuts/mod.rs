//! Cutting a slice into pieces must not show: each kernel gets the resource usage, the remarks and the errors that it
//! gets uncut. A slice is a closed program of a few kernels, and its pieces go through code generation separately.
//!
//! A seed picks a processor, options and a program, which is linked both cut and uncut. The uncut link is the control.
//! Comparing the two needs no GPU, so it works for each processor that LLVM knows. Programs for the emulated GPUs are also run.
//!
//! For the later seeds, both links first optimize each slice as shards, which are groups of its functions. Those kernels are
//! also compared with the ones from a link without shards.
//!
//! `OFFLINK_TEST_SEEDS=FIRST..END` tries other seeds than the usual ones. `--nocapture` shows a line for each.

mod build;
mod comparison;
mod kernel_fields;
mod program;
mod trial;

use crate::differential::trial::chosen_seeds;
use crate::support::MAJOR;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use trial::Outcome;

/// Any 27 seeds in a row cover each generation of processors.
const USUAL_SEEDS: Range<u64> = match MAJOR {
    19 => 100..140,
    20 => 200..225,
    21 => 326..351,
    22 => 0..60,
    _ => 400..460,
};

/// The seeds with shards. There is one for each generation of processors, and two for LLVM 22.
const USUAL_SEEDS_WITH_SHARDS: Range<u64> = {
    let first = build::FIRST_SEED_WITH_SHARDS + USUAL_SEEDS.start;
    first..first + if MAJOR == 22 { 54 } else { 27 }
};

/// With LLVM 22, ptxas gave a function other registers where no table pointed at it, and LLVM folded a remark's number
/// wrongly. With LLVM 19, nvlink left a gap in shared memory, and one tree's launch bounds changed another tree's code.
#[cfg(any(feature = "llvm19", feature = "llvm22"))]
#[test]
fn seeds_that_once_differed_give_the_same_kernels() {
    let seeds = if MAJOR == 22 { [1737, 1618] } else { [2151, 2309] };
    for seed in seeds {
        assert!(trial::try_seed(seed).failures.is_empty(), "seed {seed}");
    }
}

#[test]
fn even_seeds_give_the_same_kernels_cut_and_uncut() {
    try_seeds(0);
}

#[test]
fn odd_seeds_give_the_same_kernels_cut_and_uncut() {
    try_seeds(1);
}

/// Tries the even or the odd seeds, and panics if any fails. Two tests share the seeds, so that two cores do.
fn try_seeds(parity: u64) {
    let mut tally = Tally::default();
    let seeds: Vec<u64> = match chosen_seeds() {
        Some(chosen) => chosen.collect(),
        None => USUAL_SEEDS.chain(USUAL_SEEDS_WITH_SHARDS).collect(),
    };
    for seed in seeds.into_iter().filter(|seed| seed % 2 == parity) {
        match std::panic::catch_unwind(|| trial::try_seed(seed)) {
            Ok(outcome) => tally.add(seed, &outcome),
            Err(_) => tally.add_failure(seed, "the program could not be prepared"),
        }
    }
    tally.print();

    let failed: BTreeSet<&u64> = tally.seeds_by_failure.values().flatten().collect();
    assert!(failed.is_empty(), "{} seeds failed: {failed:?}", failed.len());

    // A few chosen seeds may all be of one sort.
    if chosen_seeds().is_none_or(|seeds| seeds.count() >= 50) {
        tally.assert_enough_was_tested();
    }
    if chosen_seeds().is_none() {
        assert!(tally.amd.sharded > 0 && tally.nvidia.sharded > 0, "a vendor had no program with shards");
    }
}

/// How many seeds one vendor had, how many of their programs were cut or had shards, and how many ran right on an emulator.
#[derive(Default)]
struct Counts {
    seeds: usize,
    cut: usize,
    sharded: usize,
    ran: usize,
}

/// The outcomes of all seeds of one test.
#[derive(Default)]
struct Tally {
    amd: Counts,
    nvidia: Counts,
    seeds_by_failure: BTreeMap<String, BTreeSet<u64>>,
    /// The seeds that `clang-linker-wrapper` cannot link either, so that offlink is not to blame.
    seeds_by_excuse: BTreeMap<String, BTreeSet<u64>>,
}

impl Tally {
    fn add(&mut self, seed: u64, outcome: &Outcome) {
        let counts = if outcome.is_amd { &mut self.amd } else { &mut self.nvidia };
        counts.seeds += 1;
        counts.cut += usize::from(outcome.was_cut);
        counts.sharded += usize::from(outcome.was_sharded);
        counts.ran += usize::from(outcome.ran_right);
        for failure in &outcome.failures {
            self.add_failure(seed, &failure.kind);
        }
        for excuse in &outcome.excuses {
            self.seeds_by_excuse.entry(excuse.kind.clone()).or_default().insert(seed);
        }
    }

    fn add_failure(&mut self, seed: u64, kind: &str) {
        self.seeds_by_failure.entry(kind.to_owned()).or_default().insert(seed);
    }

    /// Prints the tally in one write, since the other test prints too.
    fn print(&self) {
        let mut text = "tally:\n".to_owned();
        for (vendor, Counts { seeds, cut, sharded, ran }) in [("AMD", &self.amd), ("NVIDIA", &self.nvidia)] {
            text += &format!("    {vendor}: {seeds} seeds, {cut} cut, {sharded} with shards, {ran} ran right\n");
        }
        for (verdict, seeds_by_kind) in [("excused", &self.seeds_by_excuse), ("FAILED", &self.seeds_by_failure)] {
            for (kind, seeds) in seeds_by_kind {
                let first: Vec<&u64> = seeds.iter().take(8).collect();
                text += &format!("    {verdict}, {kind}: {} seeds, first {first:?}\n", seeds.len());
            }
        }
        print!("{text}");
    }

    /// Checks that enough programs were cut and run. A link that is not cut equals its control, and shows nothing.
    fn assert_enough_was_tested(&self) {
        assert!(self.amd.cut > 0 && 3 * self.amd.cut >= self.amd.seeds, "too few of AMD's programs were cut");
        assert!(self.nvidia.cut > 0 && 4 * self.nvidia.cut >= self.nvidia.seeds, "too few of NVIDIA's were cut");
        assert!(self.amd.ran + self.nvidia.ran > 0, "no program ran");
    }
}
