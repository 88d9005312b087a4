//! Finds the functions that may use a symbol, themselves or in a callee.

use crate::llvm::{Module, Value};
use std::collections::HashSet;

/// Returns `used`, with the functions and aliases that lead to any of them. A call through a pointer counts as reaching
/// each function whose address is taken.
pub fn transitive_users<'m>(module: &'m Module, used: Vec<Value<'m>>) -> HashSet<Value<'m>> {
    let mut found = HashSet::new();
    add_users(&mut found, used);
    if found.iter().any(|function| function.has_address_taken()) {
        let indirect_callers = module.symbols().into_iter().filter(calls_through_pointer).collect();
        add_users(&mut found, indirect_callers);
    }
    found
}

fn calls_through_pointer(function: &Value) -> bool {
    function.instructions().into_iter().any(Value::is_pointer_call)
}

/// Adds `pending` to `found`, with the functions and aliases that lead to them by name.
fn add_users<'m>(found: &mut HashSet<Value<'m>>, mut pending: Vec<Value<'m>>) {
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(value.referrers().into_iter().filter(|referrer| !referrer.is_variable()));
        }
    }
}
