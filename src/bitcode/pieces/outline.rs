//! What cutting needs to know of an optimized slice. Symbols go by their place in [`Module::symbols`].

use crate::bitcode::{INITIALIZER_LISTS, USED_LISTS};
use crate::llvm::{Linkage, Module, References, Value};
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;
use crate::target::{self, PieceRules};
use std::collections::{BTreeSet, HashMap, HashSet};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Function,
    Kernel,
    Variable,
    /// A variable of which each piece has its own copy.
    Address,
    Declaration,
}

pub struct Entry {
    pub sort: Sort,
    pub is_local: bool,
    pub instructions: u64,
    /// The definitions that it calls directly, sorted.
    pub callees: Vec<usize>,
    pub calls_a_pointer: bool,
    /// It is a constant whose value the backend puts into the code of its users.
    pub is_copied_constant: bool,
    /// It is a variable in group-shared memory, and the linker gives it its address.
    pub is_group_shared: bool,
}

pub struct Outline {
    pub entries: Vec<Entry>,
    pub references: References,
    /// What LLVM's own lists keep.
    pub retained: BTreeSet<usize>,
    pub initializers: BTreeSet<usize>,
    /// See [`PieceRules::kernels_that_affect_callers`].
    pub kernels_that_affect_callers: Vec<usize>,
}

impl Outline {
    /// `None` if some symbol is not known to mean the same when its users are in other objects.
    pub fn of(module: &Module, rules: &dyn PieceRules, kernels: &[String]) -> Option<Self> {
        let values = module.symbols();
        if !values.iter().all(|&value| may_be_used_from_elsewhere(value)) {
            return None;
        }
        let kernels: HashSet<&String> = kernels.iter().collect();
        let numbers: HashMap<Value, usize> = values.iter().copied().zip(0..).collect();
        let entries: Vec<Entry> = values.iter().map(|&value| describe(value, rules, &kernels, &numbers)).collect();
        let references = References::new(module);
        if references.uses.iter().flatten().any(|&used| entries[used].sort == Sort::Kernel) {
            return None;
        }

        let number_of = |value: Value| numbers.get(&value.without_casts()).copied();
        let items_of = |lists: [&str; 2]| lists.map(|list| module.list(list)).into_iter().flatten();
        let retained = items_of(USED_LISTS).filter_map(number_of).collect();
        let initializers = items_of(INITIALIZER_LISTS).filter_map(|item| number_of(*item.operands().get(1)?)).collect();
        let kernels_that_affect_callers =
            rules.kernels_that_affect_callers(module).into_iter().filter_map(number_of).collect();
        Some(Self { entries, references, retained, initializers, kernels_that_affect_callers })
    }

    pub fn symbols_of(&self, sort: Sort) -> impl Iterator<Item = usize> {
        (0..self.entries.len()).filter(move |&symbol| self.entries[symbol].sort == sort)
    }

    /// The symbols of one sort that `user` refers to.
    pub fn used_by(&self, user: usize, sort: Sort) -> impl Iterator<Item = usize> {
        self.references.uses[user].iter().copied().filter(move |&used| self.entries[used].sort == sort)
    }
}

/// An alias, an ifunc and the address of a label all need the very body that they refer to.
fn may_be_used_from_elsewhere(value: Value) -> bool {
    value.is_variable() || value.is_function() && !value.users().into_iter().any(Value::is_block_address)
}

fn is_defined(value: Value) -> bool {
    !value.is_declaration() && value.linkage() != Linkage::AvailableExternally
}

fn describe(
    value: Value,
    rules: &dyn PieceRules,
    kernels: &HashSet<&String>,
    numbers: &HashMap<Value, usize>,
) -> Entry {
    let sort = if !is_defined(value) {
        Sort::Declaration
    } else if value.is_variable() {
        if rules.is_only_an_address(value) { Sort::Address } else { Sort::Variable }
    } else if target::has_kernel_convention(value) || kernels.contains(&value.name()) {
        Sort::Kernel
    } else {
        Sort::Function
    };
    let instructions = value.instructions();
    let mut callees = BTreeSet::new();
    let mut calls_a_pointer = false;
    for called in instructions.iter().filter_map(|instruction| instruction.callee()).map(Value::without_casts) {
        if !called.is_function() {
            calls_a_pointer |= !called.is_inline_assembly();
        } else if is_defined(called) {
            callees.insert(numbers[&called]);
        }
    }
    Entry {
        sort,
        is_local: value.is_local(),
        instructions: instructions.len() as u64,
        callees: callees.into_iter().collect(),
        calls_a_pointer,
        is_copied_constant: sort == Sort::Variable && value.is_copied_constant(),
        is_group_shared: sort == Sort::Variable && value.address_space() == GROUP_SHARED_ADDRESS_SPACE,
    }
}
