//! Moves read-only tables to global memory when a program's constant memory is full.
//!
//! clang puts each `const` table of CUDA code in constant memory. Without relocatable device code each file has that
//! memory to itself, and with it all files share it. Tables move only after a tool has found the memory to be full,
//! since summaries do not tell which of them the optimizer will remove.
//!
//! A *unit* is the device module of one input, and its *summary* lists the symbols that it defines and uses.

use super::overflow::{self, SizedVariable};
use super::{Plan, setup};
use crate::cache;
use crate::error::{Error, Result};
use crate::llvm::{self, Context};
use crate::names::demangle;
use crate::resolve::{Program, SymbolId, Unit, UnitIndex};
use crate::session::Session;
use crate::supervisor::crash;
use crate::symbols::{Binding, GLOBAL_ADDRESS_SPACE};
use crate::target::Overflow;
use index_vec::IndexVec;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// How many tables have left constant memory.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum MovedTables {
    #[default]
    None,
    /// The largest ones, until the others fit by the sizes in the summaries.
    Largest,
    /// All that can. Inputs that are already compiled may use constant memory that no summary shows.
    All,
}

/// How one unit uses constant memory.
#[derive(Default, Serialize, Deserialize)]
struct UnitUses {
    /// The variables there that this unit uses only in ways that work in global memory too.
    movable: BTreeSet<String>,
    /// The unit may assume of some generic pointer that it points to constant memory.
    assumes_constant_memory: bool,
}

/// Returns the overflow of constant memory that `error` reports, if moving more tables may end it.
pub fn curable_overflow(plan: &Plan, error: &Error) -> Option<Overflow> {
    let constant_memory = plan.link.target.family().slicing.scarce_address_space()?;
    let overflow = overflow::parse(plan, error)?;
    if overflow.address_space == constant_memory && plan.moved_tables != MovedTables::All {
        Some(overflow)
    } else {
        None
    }
}

/// Replaces `plan` with one that has fewer tables in the memory that `overflow` is about.
pub fn make_room(session: &Session, plan: &mut Plan, overflow: &Overflow) -> Result<()> {
    let program = &plan.program;
    let units: Vec<&Unit> = program.units.iter().collect();
    let uses = session.workers.map(&units, |unit| read_uses(session, unit, overflow.address_space))?;
    let uses = IndexVec::from_vec(uses);

    let stage = if plan.moved_tables == MovedTables::None { MovedTables::Largest } else { MovedTables::All };
    let variables = overflow::variables_by_size(plan, overflow);
    let mut remaining: u64 = variables.iter().map(|variable| variable.padded_size).sum();
    let mut moved: BTreeMap<UnitIndex, Vec<&str>> = BTreeMap::new();
    for SizedVariable { id, padded_size } in variables {
        if stage == MovedTables::Largest && remaining <= overflow.limit {
            break;
        }
        let copies = copies_of(program, id);
        if !may_move(plan, &copies, &uses, overflow.address_space) {
            continue;
        }
        let name = &program.symbol(id).name;
        for copy in copies {
            if program.symbol(copy).address_space == overflow.address_space {
                moved.entry(copy.unit).or_default().push(name);
            }
        }
        remaining -= padded_size;
        session.runner.explain(|| {
            let file = &program.units[id.unit].input.name;
            format!("offlink: {}: `{}` of {file} leaves constant memory, which is full", program.target, demangle(name))
        });
    }

    let mut inputs = plan.inputs.clone();
    let moved = Vec::from_iter(moved);
    let images = session.workers.map(&moved, |(unit, names)| {
        move_tables(&plan.inputs[program.units[*unit].position].image, &program.units[*unit], names)
    })?;
    for ((unit, _), image) in moved.iter().zip(images) {
        inputs[program.units[*unit].position].image = image.into();
    }
    setup::replan(session, plan, inputs)?;
    plan.moved_tables = stage;
    Ok(())
}

/// Returns the symbol that each unit has for the variable `id`.
fn copies_of(program: &Program, id: SymbolId) -> Vec<SymbolId> {
    let variable = program.symbol(id);
    if variable.binding == Binding::Local {
        return vec![id];
    }
    let mut copies = Vec::new();
    for (unit, contents) in program.units.iter_enumerated() {
        let symbol = contents
            .summary
            .symbols
            .position(|symbol| symbol.name == variable.name && symbol.binding != Binding::Local);
        copies.extend(symbol.map(|symbol| SymbolId { unit, symbol }));
    }
    copies
}

/// Returns whether nothing can tell that the variable with these `copies` has left constant memory.
fn may_move(plan: &Plan, copies: &[SymbolId], uses: &IndexVec<UnitIndex, UnitUses>, address_space: u32) -> bool {
    let program = &plan.program;
    let name = &program.symbol(copies[0]).name;
    let mut all_assembly = program.units.iter().flat_map(|unit| unit.summary.all_assembly());
    if plan.link.wanted.registered.contains(name)
        || program.is_named_by_options(name)
        || all_assembly.any(|assembly| assembly.words.contains(name))
    {
        return false;
    }

    let pointers_may_matter = uses.iter().any(|unit| unit.assumes_constant_memory);
    copies.iter().all(|&copy| {
        let unit = &program.units[copy.unit];
        let symbol = program.symbol(copy);
        // The host can look up and write a global `__constant__` variable even if it is not registered.
        let may_be_written = symbol.binding != Binding::Local && symbol.externally_initialized;
        let mut references = unit.summary.symbols.iter().flat_map(|user| &user.references);
        let is_observed =
            pointers_may_matter && references.any(|reference| reference.symbol == copy.symbol && reference.escapes);
        let is_movable = symbol.address_space != address_space || uses[copy.unit].movable.contains(name);
        is_movable && !unit.native && !may_be_written && !is_observed && symbol.section.is_none()
    })
}

fn read_uses(session: &Session, unit: &Unit, address_space: u32) -> Result<UnitUses> {
    if unit.native {
        return Ok(UnitUses { assumes_constant_memory: true, ..UnitUses::default() });
    }
    let read = || -> llvm::Result<UnitUses> {
        let context = Context::default();
        let module = context.load(&unit.input.image)?;
        let mut uses = UnitUses::default();
        for symbol in module.symbols() {
            if symbol.address_space() == address_space && symbol.can_change_address_space() {
                uses.movable.insert(symbol.name());
            }
        }
        // Instructions and intrinsics that take or test such a pointer have `const` as one part of their name.
        let mut names = module.intrinsics();
        names.extend(unit.summary.all_assembly().flat_map(|assembly| assembly.words.iter().cloned()));
        let names_the_memory = names.iter().any(|name| name.split('.').any(|part| part == "const"));
        uses.assumes_constant_memory = names_the_memory || module.casts_into(address_space);
        Ok(uses)
    };
    let key = cache::key(&("constant memory", unit.digest, address_space));
    session.cache.get_or_compute(&key, || read().map_err(|cause| Error::input(&unit.input.name, cause)))
}

/// Returns `bitcode`, the input that `unit` was read from, with the variables `names` in global memory.
fn move_tables(bitcode: &[u8], unit: &Unit, names: &[&str]) -> Result<Vec<u8>> {
    let step = format!("moving the tables of {} to global memory", unit.input.name);
    let edit = || -> llvm::Result<Vec<u8>> {
        let context = Context::default();
        let mut module = context.load(bitcode)?;
        for name in names {
            module.move_variable(name, GLOBAL_ADDRESS_SPACE);
        }
        Ok(module.to_bare_bitcode())
    };
    crash::with_activity(&step, edit).map_err(|cause| Error::compile(&step, cause))
}
