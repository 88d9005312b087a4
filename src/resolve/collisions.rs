//! Finds different kernels of different files that have the same name.
//!
//! A kernel that is private to its source file still has a weak global symbol, so if two files give their private
//! kernels the same name, the first file's kernel would silently run for both files. Where offlink can edit the host
//! objects, it has renamed such kernels before resolution. The remaining collisions come from SYCL, or from a link that
//! sees no host code, such as that of the old HIP driver.
//!
//! Kernels are compared by their *digests*, which are hashes of their code. A *unit* is one input's device module.

use super::context::Context;
use super::unit::KernelDigests;
use super::{Program, Unit, UnitIndex, diagnostics};
use crate::error::Result;
use crate::inputs::DeviceInput;
use crate::model;
use std::collections::{BTreeSet, HashMap};

/// A name that two units each give to a kernel that is private to their file.
struct Collision<'p> {
    name: &'p str,
    /// The unit whose kernel will run.
    prevailing: UnitIndex,
    /// The unit whose kernel is dropped.
    discarded: UnitIndex,
}

/// What the digests of two kernels prove.
#[derive(PartialEq)]
enum Comparison {
    Interchangeable,
    DifferentCode,
    /// One of the kernels has no digest, or their code is equal and each uses its own file's static variables.
    Unproven,
}

/// Fails if two private kernels have the same name and different code, and their source files have the same name too,
/// such as `a/util.cpp` and `b/util.cpp`.
///
/// Other kernels that are not proven interchangeable get only a warning, once for each file: they may be copies of one
/// kernel in a header, and the program may run correctly.
pub fn check(context: &dyn Context, program: &Program) -> Result<()> {
    let collisions = find_collisions(program);
    if collisions.is_empty() {
        return Ok(());
    }
    let digests = read_digests(context, program, &collisions)?;

    let target = &program.target;
    let mut errors = Vec::new();
    let mut warned_units = BTreeSet::new();
    for Collision { name, prevailing, discarded } in collisions {
        let comparison = compare(name, &digests[&prevailing], &digests[&discarded]);
        if comparison == Comparison::Interchangeable {
            continue;
        }

        let first = &program.units[prevailing];
        let second = &program.units[discarded];
        let kernel = model::kernel_label(name);
        let details = format!(
            ">>> defined in {}\n>>> defined in {}\n>>> {}",
            describe(first),
            describe(second),
            model::how_to_make_unique(name)
        );
        let same_file_name = first.summary.source_file_name() == second.summary.source_file_name();
        if comparison == Comparison::DifferentCode && same_file_name {
            errors.push(format!("two different kernels for {target} have the name `{kernel}`\n{details}"));
        } else if warned_units.insert(discarded) {
            context.warn(&format!(
                "two kernels for {target} that may differ have the name `{kernel}`, and both files will run the first\n\
                 {details}"
            ));
        }
    }
    diagnostics::fail_if_any(errors)
}

/// Returns a collision for each private kernel whose name resolves to another input's kernel.
fn find_collisions(program: &Program) -> Vec<Collision<'_>> {
    let mut collisions = Vec::new();
    // A template kernel has a copy in many units, so the answer is remembered, and the kernel's name is demangled only
    // once.
    let mut is_private = HashMap::new();
    for (index, unit) in program.units.iter_enumerated() {
        for kernel in unit.summary.symbols.iter().filter(|symbol| symbol.is_defined_kernel()) {
            let name = kernel.name.as_str();
            let Some(prevailing) = program.prevailing_definition(name) else { continue };
            // The prevailing kernel is in this very unit, or the same object was given twice.
            if program.units[prevailing.unit].digest == unit.digest {
                continue;
            }
            if *is_private.entry(name).or_insert_with(|| model::is_file_private(name)) {
                collisions.push(Collision { name, prevailing: prevailing.unit, discarded: index });
            }
        }
    }
    collisions
}

/// Returns the digests of the private kernels of each unit that is involved in one of the `collisions`.
fn read_digests(
    context: &dyn Context,
    program: &Program,
    collisions: &[Collision],
) -> Result<HashMap<UnitIndex, KernelDigests>> {
    let units: BTreeSet<UnitIndex> =
        collisions.iter().flat_map(|collision| [collision.prevailing, collision.discarded]).collect();
    let inputs: Vec<&DeviceInput> = units.iter().map(|&unit| &program.units[unit].input).collect();
    Ok(units.into_iter().zip(context.private_kernel_digests(&inputs)?).collect())
}

/// Compares the kernels that two units call `name`.
fn compare(name: &str, first: &KernelDigests, second: &KernelDigests) -> Comparison {
    match (first.get(name), second.get(name)) {
        (Some(&first), Some(&second)) if first.is_interchangeable_with(second) => Comparison::Interchangeable,
        (Some(first), Some(second)) if first.code != second.code => Comparison::DifferentCode,
        _ => Comparison::Unproven,
    }
}

/// Names `unit` in a message, with its source file: the old HIP driver passes temporary files, whose names say little.
fn describe(unit: &Unit) -> String {
    if unit.summary.source.is_empty() {
        return unit.input.name.clone();
    }
    format!("{}, from {}", unit.input.name, unit.summary.source)
}
