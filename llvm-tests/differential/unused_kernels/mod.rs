//! With `--gc-sections`, offlink must keep each kernel that the host can launch, and should drop the others.
//!
//! The oracle is the host linker. It gets the line that offlink gets, with copies of the objects whose offload entries
//! point at nothing. Each kernel whose stub, handle or region ID it keeps must be in offlink's image. The generator
//! also knows kernels that nothing reaches, which must not be in the image, and what the program prints when it runs.
//!
//! Each group of `SEEDS_PER_GROUP` seeds shares a library: four files with about 20 kernels, for one platform and with
//! one set of compiler flags. A seed adds its own main file, and picks the linker, the kind of output, the archives and
//! the roots.
//!
//! `OFFLINK_TEST_SEEDS=FIRST..END` tries other seeds than the usual ones. `--nocapture` shows a line for each.

mod kernels;
mod library;
mod link;
mod program;
mod routes;
mod trial;

use crate::differential::trial::chosen_seeds;
use crate::support::MAJOR;
use std::collections::BTreeMap;
use std::ops::Range;
use tempfile::TempDir;
use trial::{Counts, Fault, Group};

const SEEDS_PER_GROUP: u64 = 20;

/// Five groups in a row cover each platform. The usual run takes only the first seeds of each. LLVM 23 has other
/// platforms, and needs other groups for each test to meet a dead kernel.
const USUAL_GROUPS: Range<u64> = match MAJOR {
    23.. => 6..12,
    _ => 0..5,
};
const USUAL_SEEDS_PER_GROUP: u64 = 3;

#[test]
fn even_groups_agree_with_the_host_linker() {
    try_groups(0);
}

#[test]
fn odd_groups_agree_with_the_host_linker() {
    try_groups(1);
}

/// The comparison must notice both an image that has a dead kernel and one that lacks a live kernel.
#[test]
fn wrong_images_are_noticed() {
    // This seed's link line names nothing of its main file, and leaves offlink in no doubt.
    let seed = 1;
    let cache = TempDir::new().unwrap();
    let group = Group::build(seed / SEEDS_PER_GROUP, cache.path());

    let keeps_all = group.try_seed(seed, "link_ours -Wl,--offlink-gc-kernels=off");
    assert_eq!(keeps_all.unwrap_err().fault, Fault::DeadKernelKept);

    // With another main file than the oracle's, offlink acts as if it had missed the references from that file.
    let misses_main = group.try_seed(seed, "echo 'int main() {}' >main.cpp; compile_main; link_ours");
    assert_eq!(misses_main.unwrap_err().fault, Fault::LiveKernelDropped);
}

/// Returns the seeds to try, by their groups.
fn seeds_by_group() -> BTreeMap<u64, Vec<u64>> {
    let mut seeds = Vec::new();
    if let Some(chosen) = chosen_seeds() {
        seeds.extend(chosen);
    } else {
        for group in USUAL_GROUPS {
            let first = group * SEEDS_PER_GROUP;
            seeds.extend(first..first + USUAL_SEEDS_PER_GROUP);
        }
    }
    let mut groups: BTreeMap<u64, Vec<u64>> = BTreeMap::new();
    for seed in seeds {
        groups.entry(seed / SEEDS_PER_GROUP).or_default().push(seed);
    }
    groups
}

/// Tries the even or the odd groups, and panics if any seed fails. Two tests share the groups, so that two cores do.
fn try_groups(parity: u64) {
    let cache = TempDir::new().unwrap();
    let mut tally = Tally::default();
    for (number, seeds) in seeds_by_group() {
        if number % 2 != parity {
            continue;
        }
        let Ok(mut group) = std::panic::catch_unwind(|| Group::build(number, cache.path())) else {
            tally.seeds_by_fault.entry(Fault::NotPrepared).or_default().extend(seeds);
            continue;
        };
        for seed in seeds {
            match group.try_seed(seed, "link_ours") {
                Ok(counts) => tally.add(&counts),
                Err(failure) => {
                    tally.seeds_by_fault.entry(failure.fault).or_default().push(seed);
                    group.keep_files(seed);
                }
            }
        }
        group.finish();
    }
    tally.print();

    // A long run meets bugs of the host linkers. The usual seeds must all test something.
    if chosen_seeds().is_some() {
        let excused = tally.seeds_by_fault.remove(&Fault::ControlFailsToo).unwrap_or_default();
        assert!(excused.len() * 20 <= tally.agreeing_seeds, "the control fails too often: {excused:?}");
    }
    assert!(tally.seeds_by_fault.is_empty(), "seeds that failed: {:?}", tally.seeds_by_fault);

    // A few chosen seeds may all be of one sort.
    if chosen_seeds().is_none_or(|seeds| seeds.count() >= 100) {
        let total = &tally.total;
        assert!(total.kept_by_oracle > 0 && total.known_dead > 0 && total.launched > 0, "too little was tested");
    }
}

/// The outcomes of all seeds of one test.
#[derive(Default)]
struct Tally {
    agreeing_seeds: usize,
    total: Counts,
    seeds_by_fault: BTreeMap<Fault, Vec<u64>>,
}

impl Tally {
    fn add(&mut self, counts: &Counts) {
        self.agreeing_seeds += 1;
        self.total.kept_by_oracle += counts.kept_by_oracle;
        self.total.kept_beyond_oracle += counts.kept_beyond_oracle;
        self.total.dropped += counts.dropped;
        self.total.known_dead += counts.known_dead;
        self.total.runs += counts.runs;
        self.total.launched += counts.launched;
    }

    fn print(&self) {
        let Counts { kept_by_oracle, kept_beyond_oracle, dropped, known_dead, runs, launched } = self.total;
        println!("total: {} programs agree with the oracle", self.agreeing_seeds);
        println!("total: the oracle keeps {kept_by_oracle} kernels, and offlink {kept_beyond_oracle} more");
        println!("total: offlink drops {dropped} kernels, of which it had to drop {known_dead}");
        println!("total: {runs} programs ran right, and launched at least {launched} kernels");
        for (fault, seeds) in &self.seeds_by_fault {
            println!("total: {fault:?}: seeds {seeds:?}");
        }
    }
}
