//! Keeps the types and constants of an input from being described by every slice (separately compiled module) that
//! takes some of the input's bitcode. What one slice takes from one input is a *part*.

use super::Slice;
use crate::bitcode::part::{self, Selection};
use crate::resolve::{Program, UnitIndex};
use crate::symbols::{DebugDetail, Summary, SymbolIndex, SymbolKind};
use std::collections::BTreeMap;

/// Chooses, for each input with full debug information, the one part that describes the input's enums, classes and
/// other common items. The input's other parts describe only their own definitions.
pub fn divide(program: &Program, slices: &mut [Slice]) {
    let mut parts_by_unit: BTreeMap<UnitIndex, Vec<&mut Selection>> = BTreeMap::new();
    for slice in slices {
        for (&unit, part) in &mut slice.parts {
            parts_by_unit.entry(unit).or_default().push(part);
        }
    }

    for (unit, mut parts) in parts_by_unit {
        let summary = &program.units[unit].summary;
        if summary.debug_detail < DebugDetail::Full || parts.len() == 1 {
            continue;
        }
        // An edit of the file may change the common information, and so the slice that holds it. A part with code is
        // preferred, since its slice is compiled again after such an edit in any case. A part with only variables may
        // be in a slice that serves all files.
        let first_with_code = parts.iter().position(|part| !has_only_variables(summary, part));
        let common = parts.remove(first_with_code.unwrap_or(0));
        part::divide_debug_info(common, parts);
    }
}

fn has_only_variables(summary: &Summary, part: &Selection) -> bool {
    part.defined.iter().all(|&index| summary.symbols[SymbolIndex::from_raw(index)].kind == SymbolKind::Variable)
}
