//! Turns a tool's complaint that constant or shared memory is full into an error that names the largest variables
//! there.

use super::Plan;
use crate::error::Error;
use crate::model::kernel_label;
use crate::names::demangle;
use crate::resolve::SymbolId;
use crate::slice;
use crate::symbols::{GROUP_SHARED_ADDRESS_SPACE, SymbolKind};
use crate::target::Overflow;
use std::cmp::Reverse;
use std::collections::HashSet;

/// The most variables that the error lists.
const MAX_LISTED_VARIABLES: usize = 5;

pub struct SizedVariable {
    pub id: SymbolId,
    /// The variable's size, with the most padding that its alignment can need.
    pub padded_size: u64,
}

/// Returns the overflow that `error` reports, if it reports one.
pub fn parse(plan: &Plan, error: &Error) -> Option<Overflow> {
    let (Error::Compile { cause: text, .. } | Error::Tool { output: text, .. }) = error else { return None };
    plan.link.target.family().linking.parse_overflow(text)
}

/// Returns the variables that may take up the memory that `overflow` is about, the largest first.
pub fn variables_by_size(plan: &Plan, overflow: &Overflow) -> Vec<SizedVariable> {
    let program = &plan.program;
    let mut ids = match overflow.kernel.as_ref().and_then(|kernel| program.prevailing_definition(kernel)) {
        Some(kernel) => slice::reachable_from(program, kernel),
        None => definitions_in_slices(plan),
    };
    ids.retain(|&id| {
        let symbol = program.symbol(id);
        symbol.kind == SymbolKind::Variable && symbol.address_space == overflow.address_space && symbol.size > 0
    });
    ids.sort_by_key(|&id| (Reverse(program.symbol(id).size), id.unit, id.symbol));

    let padded_size = |id| program.symbol(id).size + u64::from(program.symbol(id).alignment.saturating_sub(1));
    ids.into_iter().map(|id| SizedVariable { id, padded_size: padded_size(id) }).collect()
}

fn definitions_in_slices(plan: &Plan) -> Vec<SymbolId> {
    let mut ids = HashSet::new();
    for (&unit, selection) in plan.slices.iter().flat_map(|slice| &slice.parts) {
        ids.extend(selection.defined.iter().map(|&symbol| SymbolId { unit, symbol: (symbol as usize).into() }));
    }
    ids.into_iter().collect()
}

/// Returns an error in the program's terms if `error` reports an overflow, and otherwise `error` itself.
pub fn explain(plan: &Plan, error: Error) -> Error {
    let Some(overflow) = parse(plan, &error) else { return error };
    let program = &plan.program;
    let (memory, remedy) = if overflow.address_space == GROUP_SHARED_ADDRESS_SPACE {
        ("shared memory", "make them smaller, or move some to global memory")
    } else {
        ("constant memory", "all files share this memory: declare some of them `__device__` and not `const`")
    };

    let mut cause = format!("it needs {} bytes of {memory}, and the limit is {}", overflow.used, overflow.limit);
    let variables = variables_by_size(plan, &overflow);
    for SizedVariable { id, .. } in variables.iter().take(MAX_LISTED_VARIABLES) {
        let symbol = program.symbol(*id);
        let file = &program.units[id.unit].input.name;
        cause += &format!("\n>>> {} bytes: `{}` of {file}", symbol.size, demangle(&symbol.name));
    }
    if variables.len() > MAX_LISTED_VARIABLES {
        cause += &format!("\n>>> and {} smaller variables", variables.len() - MAX_LISTED_VARIABLES);
    }
    for input in plan.native_inputs().take(MAX_LISTED_VARIABLES) {
        cause += &format!("\n>>> and those of {}, which is already compiled", input.name);
    }
    cause += &format!("\n>>> {remedy}");

    let target = &plan.link.target;
    let subject = match &overflow.kernel {
        Some(kernel) => format!("kernel `{}` for {target}", kernel_label(kernel)),
        None => format!("the device code for {target}"),
    };
    Error::compile(subject, cause)
}
