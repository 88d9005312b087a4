//! Chooses, for each input with full debug information, the one slice that describes its types and constants.

use super::recipe::Slice;
use crate::bitcode::part::{self, Selection};
use crate::resolve::Program;
use crate::symbols::{DebugDetail, Kind};
use std::collections::BTreeMap;

pub fn divide(program: &Program, slices: &mut [Slice]) {
    let mut parts_by_unit: BTreeMap<usize, Vec<&mut Selection>> = BTreeMap::new();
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
        // A slice with the file's code is compiled again after an edit in any case. The data slice serves all files.
        let is_code = |&number: &u32| summary.symbols[number as usize].kind != Kind::Variable;
        let first_with_code = parts.iter().position(|part| part.defined.iter().any(is_code));
        let common = parts.remove(first_with_code.unwrap_or(0));
        part::divide_debug_info(common, parts);
    }
}
