//! What the shards of a slice know of each other.
//!
//! A *slice* is a few kernels with all that they reach. A large one is optimized as several modules, its *shards*. To
//! LLVM each shard is an ordinary module with external symbols, so no pass assumes more than it sees. These steps carry
//! between the shards what LLVM's interprocedural passes would have found in one module:
//!
//! 1. A shard that others call is analyzed alone, which gives *declarations* of its functions with their attributes.
//! 2. The *main shard*, which has the kernels, is optimized with a [wrapper](crate::llvm) for each function that only
//!    it calls.
//! 3. Each other shard is optimized after its callers, with its wrappers and with the [`Argument`]s that they pass.
//! 4. The *skeletons* of all optimized functions are linked into one module. That gets the passes which must see the
//!    whole slice, and is cut into pieces.
//! 5. Each piece takes the real bodies of its functions from their shards.

use super::usage::derives_pointer;
use crate::llvm::{Module, Value};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const GENERIC_ADDRESS_SPACE: u32 = 0;

/// What a symbol of one shard is to the other shards, beyond its linkage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// The main shard only declares this function, and has all its calls. It optimizes a wrapper in the function's
    /// place.
    Wrapper,
    /// The shard defines this function, for which the main shard has a wrapper.
    Wrapped,
    /// The shard defines this function, and other shards call it. All its calls are direct, and within the slice.
    CalleeOfOtherShards,
    /// The shard calls this `noinline` function of another shard, as other shards may too. A wrapper that the optimizer
    /// cannot change stands for it, so that the inliner's remarks say why it is not inlined.
    NeverInlinedCallee,
    /// The shard only declares this function, which is not `noinline`, and which no function calls directly before
    /// optimization.
    OnlyAddressTaken,
    /// Each shard that uses this variable in shared memory defines it, and no shard lets its address escape.
    UncapturedVariable,
}

impl Role {
    /// Returns whether the symbol is a function of this shard that is optimized after the other shards that call it.
    pub fn waits_for_callers(self) -> bool {
        matches!(self, Self::Wrapped | Self::CalleeOfOtherShards)
    }
}

/// What is known of one argument in all the calls of a function.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    /// The number or null pointer that the argument is, as LLVM writes it.
    pub constant: Option<String>,
    /// The address space of the variable that the argument points into, unless that is the generic one.
    pub address_space: Option<u32>,
}

impl Argument {
    fn describe(value: Value) -> Self {
        // LLVM's attributor, too, looks no further than a constant address.
        let mut base = value;
        while base.is_constant() && derives_pointer(base) {
            base = base.operands()[0];
        }
        let is_specific = base.is_variable() && base.address_space() != GENERIC_ADDRESS_SPACE;
        Self { constant: value.scalar_constant_text(), address_space: is_specific.then(|| base.address_space()) }
    }
}

/// The arguments of the calls from some shards to the functions of others, by the callee's name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calls(pub BTreeMap<String, Vec<Argument>>);

impl Calls {
    /// Returns the calls of `module` to the functions that it only declares.
    pub fn to_declarations(module: &Module) -> Self {
        let mut calls = Self::default();
        for callee in module.symbols().into_iter().filter(|symbol| symbol.is_function() && symbol.is_declaration()) {
            let name = callee.name();
            for call in callee.direct_calls() {
                calls.add(&name, &Vec::from_iter(call.arguments().into_iter().map(Argument::describe)));
            }
        }
        calls
    }

    /// Adds one more call of `callee`. Only what it has in common with the earlier calls stays known.
    pub fn add(&mut self, callee: &str, arguments: &[Argument]) {
        let Some(known) = self.0.get_mut(callee) else {
            self.0.insert(callee.to_owned(), arguments.to_vec());
            return;
        };
        if known.len() != arguments.len() {
            known.clear();
        }
        for (known, argument) in known.iter_mut().zip(arguments) {
            if known.constant != argument.constant {
                known.constant = None;
            }
            if known.address_space != argument.address_space {
                known.address_space = None;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn argument(constant: Option<&str>, address_space: Option<u32>) -> Argument {
        Argument { constant: constant.map(str::to_owned), address_space }
    }

    #[test]
    fn only_what_all_calls_pass_stays_known() {
        let mut calls = Calls::default();
        calls.add("f", &[argument(Some("i32 1"), None), argument(Some("i32 2"), None), argument(None, Some(3))]);
        calls.add("f", &[argument(Some("i32 1"), None), argument(None, None), argument(None, Some(1))]);
        calls.add("f", &[argument(Some("i32 1"), None), argument(Some("i32 2"), None), argument(None, Some(3))]);
        assert_eq!(calls.0["f"], [argument(Some("i32 1"), None), Argument::default(), Argument::default()]);
    }

    #[test]
    fn a_call_with_another_number_of_arguments_leaves_none_known() {
        let mut calls = Calls::default();
        for count in [1, 2, 1] {
            calls.add("f", &vec![argument(Some("i32 1"), None); count]);
        }
        assert_eq!(calls.0["f"], []);
    }
}
