//! Finds the functions that may use a symbol, themselves or in a callee.

use crate::llvm::{Module, Value};
use std::collections::HashSet;

/// Returns the symbols in `used`, together with the functions and aliases that use any of those symbols, directly or
/// transitively. An indirect call counts as reaching each address-taken function.
pub fn transitive_users<'m>(module: &'m Module, used: Vec<Value<'m>>) -> HashSet<Value<'m>> {
    let mut found = HashSet::new();
    add_users(&mut found, used);
    if found.iter().any(|function| function.has_address_taken()) {
        let indirect_callers = module.symbols().into_iter().filter(has_indirect_call).collect();
        add_users(&mut found, indirect_callers);
    }
    found
}

fn has_indirect_call(function: &Value) -> bool {
    function.instructions().into_iter().any(Value::is_pointer_call)
}

/// Adds the symbols in `pending` to `found`, together with the functions and aliases that refer to those symbols by
/// name, directly or transitively.
fn add_users<'m>(found: &mut HashSet<Value<'m>>, mut pending: Vec<Value<'m>>) {
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(value.referrers().into_iter().filter(|referrer| !referrer.is_variable()));
        }
    }
}
