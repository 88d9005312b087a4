//! Chooses the prevailing definition of each global symbol among the units (input modules) of a link.
//!
//! The rules are those of an ELF linker, with two additions. The user's code always overrides a device library, and an
//! ODR definition (`linkonce_odr` or `weak_odr`, such as an inline function) in bitcode is preferred to an equally
//! strong one in a native object.

use super::{SymbolId, Unit, UnitIndex};
use crate::inputs::Need;
use crate::model;
use crate::symbols::{Binding, Symbol};
use crate::target::Target;
use index_vec::IndexVec;
use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap, HashSet};

/// Maps each name that has several strong definitions in the user's code to the units that have them, in link order.
pub type Duplicates = BTreeMap<String, Vec<UnitIndex>>;

/// The outcome of symbol resolution: the prevailing definition of each global name, and the duplicate symbols.
pub struct Resolution {
    pub prevailing: HashMap<String, SymbolId>,
    pub duplicates: Duplicates,
}

/// Ranks the definitions of one name. The greatest prevails, and the origin counts before the strength.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Precedence {
    origin: Origin,
    strength: Strength,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    DeviceLibrary,
    UserCode,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    /// The definition is in a comdat that an earlier unit provides, so the definition prevails only if the name has no
    /// other.
    InDiscardedComdat,
    Weak,
    /// The largest common symbol prevails.
    Common {
        size: u64,
    },
    Strong,
}

impl Precedence {
    /// Two definitions with this precedence are a duplicate symbol.
    const STRONG_IN_USER_CODE: Self = Self { origin: Origin::UserCode, strength: Strength::Strong };

    fn new(unit: &Unit, definition: &Symbol) -> Self {
        let origin = if unit.input.need == Need::Library { Origin::DeviceLibrary } else { Origin::UserCode };
        let strength = match definition.binding {
            _ if unit.is_in_discarded_comdat(definition) => Strength::InDiscardedComdat,
            Binding::Strong => Strength::Strong,
            Binding::Common => Strength::Common { size: definition.size },
            _ => Strength::Weak,
        };
        Self { origin, strength }
    }
}

/// Keeps each comdat in the first unit that has it, and marks the comdat as discarded in all later units.
pub fn select_comdats(units: &mut IndexVec<UnitIndex, Unit>) {
    let mut selected: HashSet<String> = HashSet::new();
    for unit in units {
        let comdats: HashSet<&String> =
            unit.summary.symbols.iter().filter_map(|symbol| symbol.comdat.as_ref()).collect();
        for comdat in comdats {
            if !selected.insert(comdat.clone()) {
                unit.discarded_comdats.insert(comdat.clone());
            }
        }
    }
}

/// Chooses the definition with the highest precedence for each name. Among definitions of equal precedence the first
/// wins, unless it is in a native object and a later one is an ODR definition.
pub fn choose_definitions(units: &IndexVec<UnitIndex, Unit>, target: &Target) -> Resolution {
    let mut prevailing: HashMap<String, SymbolId> = HashMap::new();
    let mut duplicates = Duplicates::new();
    for (unit_index, unit) in units.iter_enumerated() {
        for (symbol_index, symbol) in unit.summary.symbols.iter_enumerated() {
            if !symbol.binding.is_global_definition() {
                continue;
            }
            let id = SymbolId { unit: unit_index, symbol: symbol_index };
            let Some(best) = prevailing.get_mut(&symbol.name) else {
                prevailing.insert(symbol.name.clone(), id);
                continue;
            };

            let best_unit = &units[best.unit];
            let precedence = Precedence::new(unit, symbol);
            match precedence.cmp(&Precedence::new(best_unit, &best_unit.summary.symbols[best.symbol])) {
                Ordering::Greater => *best = id,
                // ODR definitions are all equivalent, and only one in bitcode can be inlined.
                Ordering::Equal if best_unit.native && symbol.binding == Binding::Odr => *best = id,
                // Nothing uses the variable that marks a HIP file's unit ID. If two files with one ID also have static
                // symbols of the same name, those are reported.
                Ordering::Equal if model::is_file_marker(&symbol.name) => {}
                // A program may have one definition for each GPU. The nearest to the target is the first.
                Ordering::Equal if unit.input.distance_from(target) != best_unit.input.distance_from(target) => {}
                Ordering::Equal if precedence == Precedence::STRONG_IN_USER_CODE => {
                    duplicates.entry(symbol.name.clone()).or_insert_with(|| vec![best.unit]).push(unit_index);
                }
                Ordering::Equal | Ordering::Less => {}
            }
        }
    }
    Resolution { prevailing, duplicates }
}
