//! Writes seeded programs of several files, full of what is hard to slice.
//!
//! A program has about half of the features that its platform allows, so that no feature always hides another. A
//! feature defines some things and gives its *uses*: statements that add to the kernel's number `x`. `kernels` deals
//! each use to two kernels. They then differ from a plain build if a slice has its own copy of what they share.
//!
//! All arithmetic is unsigned, and all that is printed is defined by the language or by ELF.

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
use kernels::{Audience, Kernels};
use writer::Writer;

type Feature = fn(&mut Writer) -> Vec<String>;

/// Those that leave a kernel free to have a slice of its own.
const FREE_FEATURES: &[Feature] = &[
    data::file_statics,
    data::constant_tables,
    data::pointers,
    data::pointer_arguments,
    data::string_literals,
    calls::aliases,
    calls::weak_definitions,
    calls::recursion,
    calls::late_library_calls,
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

/// Those that may tie their kernels to one slice. If all kernels had them, little would be sliced.
const TYING_FEATURES: &[Feature] = &[
    calls::indirect_calls,
    classes::virtual_calls,
    assembly::computation,
    assembly::named_variables,
    assembly::hidden_state,
    assembly::named_sections,
    addresses::compared_functions,
    addresses::captured_functions,
];

pub fn program(random: &mut Rng, platform: Platform) -> Program {
    let mut writer = Writer::new(random.fork(), platform);
    let mut kernels = Kernels::default();
    let uses = data::variables(&mut writer);
    kernels.deal(&mut writer, uses, Audience::Any);
    for (features, audience) in [(FREE_FEATURES, Audience::Any), (TYING_FEATURES, Audience::Few)] {
        for feature in features.iter().filter(|_| random.bool()) {
            let uses = feature(&mut writer);
            kernels.deal(&mut writer, uses, audience);
        }
    }
    let symbols = kernels.write(&mut writer);
    writer.finish(symbols)
}
