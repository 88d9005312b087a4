//! Finds different kernels of different files that have one name. They are weak, so the first would run for both.
//!
//! Where it can edit the host objects, the wrapper has renamed such kernels before. What is left
//! comes from a link with no host code in sight, such as that of the old HIP driver, or from SYCL.

use super::{Program, Unit, symbol_errors, unit};
use crate::bitcode::digest::KernelDigest;
use crate::error::Result;
use crate::model;
use crate::session::Session;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Fails if one source file name gave different kernels. For other kernels that are not proven equal it only warns:
/// they may be copies of one kernel in a header, and the program may run right.
pub fn check(session: &Session, program: &Program) -> Result<()> {
    let collisions = find(program);
    if collisions.is_empty() {
        return Ok(());
    }
    let involved: BTreeSet<usize> = collisions.iter().flat_map(|collision| [collision.kept, collision.lost]).collect();
    let involved = Vec::from_iter(involved);
    let read = |&at: &usize| unit::private_kernel_digests(session, &program.units[at].input);
    let digests: HashMap<usize, BTreeMap<String, KernelDigest>> =
        involved.iter().copied().zip(session.workers.map(&involved, read)?).collect();

    let mut errors = Vec::new();
    let mut warned = BTreeSet::new();
    for Collision { name, kept, lost } in collisions {
        let (kept_unit, lost_unit) = (&program.units[kept], &program.units[lost]);
        let mut differ = false;
        if let (Some(&first), Some(&second)) = (digests[&kept].get(name), digests[&lost].get(name)) {
            if first.is_interchangeable_with(second) {
                continue;
            }
            differ = first.code != second.code;
        }
        let (kernel, target, remedy) = (model::readable(name), &program.target, model::how_to_make_unique(name));
        let files = format!(">>> defined in {}\n>>> defined in {}", describe(kept_unit), describe(lost_unit));
        if differ && kept_unit.summary.source_without_folders() == lost_unit.summary.source_without_folders() {
            errors.push(format!("two different kernels for {target} have the name `{kernel}`\n{files}\n>>> {remedy}"));
        } else if warned.insert(lost) {
            session.warn(&format!(
                "two kernels for {target} that may differ have the name `{kernel}`, and both files will run the first\n\
                 {files}\n>>> {remedy}"
            ));
        }
    }
    symbol_errors(errors)
}

/// A private kernel of the unit `lost`, whose name means the kernel of the unit `kept`.
struct Collision<'p> {
    name: &'p str,
    kept: usize,
    lost: usize,
}

fn find(program: &Program) -> Vec<Collision<'_>> {
    let mut collisions = Vec::new();
    // A template kernel has a copy in many units, and its name is demangled only once.
    let mut is_private = HashMap::new();
    for (lost, unit) in program.units.iter().enumerate() {
        for kernel in unit.summary.symbols.iter().filter(|symbol| symbol.is_defined_kernel()) {
            let name = kernel.name.as_str();
            let Some(prevailing) = program.definition(name) else { continue };
            // That is this very unit, or the same object given twice.
            if program.units[prevailing.unit].digest == unit.digest {
                continue;
            }
            if *is_private.entry(name).or_insert_with(|| model::is_file_private(name)) {
                collisions.push(Collision { name, kept: prevailing.unit, lost });
            }
        }
    }
    collisions
}

/// The old HIP driver hands over temporary files, so the source says more than the object does.
fn describe(unit: &Unit) -> String {
    if unit.summary.source.is_empty() {
        return unit.input.name.clone();
    }
    format!("{}, from {}", unit.input.name, unit.summary.source)
}
