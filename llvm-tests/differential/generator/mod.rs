//! Writes seeded programs of several files, full of what is hard to slice. A slice is a closed program of a few kernels
//! that offlink compiles on its own, with copies of what those kernels use.
//!
//! A program has about half of the features that its platform allows, so that no feature always hides another. A
//! feature defines some things and returns its *uses*: statements that add to the kernel's number `x`. `kernels` gives
//! each use to two kernels. Their results differ from a host build's if a slice has its own copy of what they must share.
//!
//! All arithmetic is unsigned, and all that is printed is defined by the language or by ELF. The macros in the generated
//! text, such as `D` for device code, are those of `fixtures/generated/generated.h`.
//!
//! Tests name seeds that once found a bug. Any change to the order of the random choices gives those seeds other programs.

mod addresses;
mod assembly;
mod calls;
mod classes;
mod data;
mod groups;
mod host;
mod kernels;
mod templates;
mod writer;

use crate::differential::trial::Program;
use crate::support::platform::Platform;
use fastrand::Rng;
use kernels::{Candidates, Kernels};
use writer::Writer;

/// A function that adds a feature's definitions to the program, and returns its uses.
type Feature = fn(&mut Writer) -> Vec<String>;

/// The features that leave a kernel free to have a slice of its own.
const FREE_FEATURES: &[Feature] = &[
    data::file_statics,
    data::constant_tables,
    data::pointers,
    data::pointer_arguments,
    data::string_literals,
    calls::aliases,
    calls::weak_definitions,
    calls::recursion,
    calls::libcalls,
    classes::constructors_and_destructors,
    classes::global_constructors,
    templates::templates,
    templates::inline_definitions,
    groups::shared_memory,
    groups::parallel_regions,
    host::variables_of_both_sides,
    host::statics_of_both_sides,
    host::constants_that_the_host_sets,
    addresses::compared_variables,
];

/// The features that may force their kernels into the anchor slice, which holds what must stay together.
/// If all kernels had them, little would be sliced.
const ANCHORING_FEATURES: &[Feature] = &[
    calls::indirect_calls,
    classes::virtual_calls,
    assembly::computation,
    assembly::named_variables,
    assembly::hidden_state,
    assembly::named_sections,
    addresses::compared_functions,
    addresses::captured_functions,
];

/// Returns a random program for `platform`.
pub fn program(random: &mut Rng, platform: Platform) -> Program {
    let mut writer = Writer::new(random.fork(), platform);
    let mut kernels = Kernels::default();
    let uses = data::variables(&mut writer);
    kernels.distribute(&mut writer, uses, Candidates::Any);
    for (features, candidates) in [(FREE_FEATURES, Candidates::Any), (ANCHORING_FEATURES, Candidates::Few)] {
        for feature in features {
            if random.bool() {
                let uses = feature(&mut writer);
                kernels.distribute(&mut writer, uses, candidates);
            }
        }
    }

    let symbols = kernels.write(&mut writer);
    writer.finish(symbols)
}
