//! Symbol resolution for one target: decides which device inputs are linked, and which definition of each global
//! symbol prevails.
//!
//! Resolution reads no code. It works on *units*: a unit is one input's device module, with a summary of the symbols
//! that it defines and uses. All reading goes through a [`Context`], so the rest is a pure function of summaries.

mod collisions;
mod context;
mod diagnostics;
mod large_inputs;
mod members;
mod patterns;
mod prevailing;
#[cfg(test)]
pub mod testing;
mod unit;

pub use unit::{Unit, defined_names, defined_names_if_readable, private_kernel_digests};

use crate::error::{Error, Result};
use crate::inputs::{DeviceInput, Need};
use crate::options::symbols::SymbolOptions;
use crate::session::Session;
use crate::symbols::{Symbol, SymbolIndex};
use crate::target::Target;
use context::{Context, SessionContext};
use index_vec::IndexVec;
use patterns::Patterns;
use std::collections::HashMap;

index_vec::define_index_type! {
    /// The position of a unit in [`Program::units`].
    pub struct UnitIndex = u32;
}

/// Identifies one symbol of one unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolId {
    pub unit: UnitIndex,
    pub symbol: SymbolIndex,
}

/// All the device code that is linked for one target, with its symbols resolved.
pub struct Program {
    pub target: Target,
    /// The units in link order, with the device libraries after all of the user's code.
    pub units: IndexVec<UnitIndex, Unit>,
    prevailing: HashMap<String, SymbolId>,
    /// The symbols that the device linker's options name. They must stay in the image even if no code uses them.
    named_by_options: Patterns,
}

/// Reads the `inputs` that are needed, and resolves their symbols. The inputs are in link order, and all have code that
/// may be linked for `target`.
///
/// An undefined symbol is no error here, since the optimizer may yet remove its uses.
pub fn resolve(session: &Session, target: &Target, inputs: &[DeviceInput], options: &SymbolOptions) -> Result<Program> {
    resolve_in(&SessionContext { session, target, options, warns: true }, target, inputs, options)
}

/// Does what [`resolve`] does, for inputs whose warnings the user has already seen.
pub fn resolve_without_warnings(
    session: &Session,
    target: &Target,
    inputs: &[DeviceInput],
    options: &SymbolOptions,
) -> Result<Program> {
    resolve_in(&SessionContext { session, target, options, warns: false }, target, inputs, options)
}

/// Does the work of [`resolve`], with all reading done through `context`.
fn resolve_in(
    context: &dyn Context,
    target: &Target,
    inputs: &[DeviceInput],
    options: &SymbolOptions,
) -> Result<Program> {
    let mut units = members::extract(context, target, inputs, options)?;
    let named_by_options = Patterns::from_options(context, options);

    // The sort is stable, so it only moves the device libraries to the end, and the code for older GPUs after that for
    // nearer ones.
    units.sort_by_key(|unit| (unit.input.need == Need::Library, unit.input.distance_from(target)));
    let mut units = IndexVec::from_vec(units);
    prevailing::select_comdats(&mut units);
    let resolution = prevailing::choose_definitions(&units, target);

    let program = Program { target: target.clone(), units, prevailing: resolution.prevailing, named_by_options };
    if !options.allows_duplicates {
        program.report_duplicates(&resolution.duplicates)?;
    }
    collisions::check(context, &program)?;
    program.check_code_object_versions()?;
    Ok(program)
}

impl Program {
    /// Returns the definition that all references to the global `name` resolve to, if any unit defines it.
    pub fn prevailing_definition(&self, name: &str) -> Option<SymbolId> {
        self.prevailing.get(name).copied()
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.units[id.unit].summary.symbols[id.symbol]
    }

    /// Returns the prevailing definition of `name`, unless there is none or it is in a native object.
    pub fn bitcode_definition(&self, name: &str) -> Option<&Symbol> {
        let id = self.prevailing_definition(name)?;
        if self.units[id.unit].native {
            return None;
        }
        Some(self.symbol(id))
    }

    /// Returns whether an option of the device linker, or a script that such an option refers to, names the symbol
    /// `name`.
    pub fn is_named_by_options(&self, name: &str) -> bool {
        self.named_by_options.matches(name)
    }

    /// Returns AMD's code object version that the units were compiled for, such as 500 for version 5, if any unit
    /// declares one.
    pub fn code_object_version(&self) -> Option<u64> {
        self.units.iter().find_map(|unit| unit.summary.code_object_version)
    }

    /// Fails if two units were compiled for different code object versions.
    fn check_code_object_versions(&self) -> Result<()> {
        let mut first: Option<(&str, u64)> = None;
        for unit in &self.units {
            let Some(version) = unit.summary.code_object_version else { continue };
            let (first_name, first_version) = *first.get_or_insert((&unit.input.name, version));
            if version != first_version {
                // The module flag holds 500 for version 5.
                let cause = format!(
                    "it is for code object version {}, and {first_name} for {}: compile both with one \
                     -mcode-object-version",
                    version / 100,
                    first_version / 100
                );
                return Err(Error::input(&unit.input.name, cause));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
