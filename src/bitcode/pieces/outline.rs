//! What cutting needs to know of an optimized slice. Symbols go by their place in [`Module::symbols`].

use crate::bitcode::{INITIALIZER_LISTS, USED_LISTS};
use crate::llvm::{Linkage, Module, References, Value};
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
    /// The least that any kernel which may call it allows.
    pub register_limit: Option<u32>,
}

pub struct Outline {
    pub entries: Vec<Entry>,
    pub references: References,
    /// What LLVM's own lists keep.
    pub retained: BTreeSet<usize>,
    pub initializers: BTreeSet<usize>,
}

impl Outline {
    /// `None` if some symbol must be in one object with its users.
    pub fn of(module: &Module, rules: &dyn PieceRules, kernels: &[String]) -> Option<Self> {
        let (values, kernels) = (module.symbols(), kernels.iter().collect::<HashSet<_>>());
        let entries: Vec<Entry> = values.iter().map(|&value| describe(value, rules, &kernels)).collect();
        let references = References::of(module);
        let is_kernel = |&used: &usize| entries[used].sort == Sort::Kernel;
        let is_alias_or_ifunc = |value: &Value| !value.is_function() && !value.is_variable();
        if values.iter().any(is_alias_or_ifunc) || references.uses.iter().flatten().any(is_kernel) {
            return None;
        }

        let numbers: HashMap<Value, usize> = values.iter().copied().zip(0..).collect();
        let number_of = |value: Value| numbers.get(&value.without_casts()).copied();
        let items_of = |lists: [&str; 2]| lists.map(|list| module.list(list)).into_iter().flatten();
        let retained = items_of(USED_LISTS).filter_map(number_of).collect();
        let initializers = items_of(INITIALIZER_LISTS).filter_map(|item| number_of(*item.operands().get(1)?)).collect();
        let mut outline = Self { entries, references, retained, initializers };
        let limits = rules.register_limits(module).into_iter().map(|(kernel, limit)| (limit, numbers[&kernel]));
        outline.pass_limits_down(&values, limits.collect());
        Some(outline)
    }

    /// `limits` are those of the kernels that have one, each before its kernel.
    fn pass_limits_down(&mut self, values: &[Value], limits: BTreeSet<(u32, usize)>) {
        let mut pointed_at: Vec<usize> =
            (0..values.len()).filter(|&symbol| values[symbol].has_address_taken()).collect();
        let mut is_reached = vec![false; values.len()];
        // The strictest comes first, so a function keeps the first limit that reaches it.
        for (limit, kernel) in limits {
            let mut pending = vec![kernel];
            while let Some(symbol) = pending.pop() {
                if std::mem::replace(&mut is_reached[symbol], true) {
                    continue;
                }
                let entry = &mut self.entries[symbol];
                entry.register_limit = Some(limit).filter(|_| entry.sort == Sort::Function);
                pending.extend(&self.references.uses[symbol]);
                if values[symbol].instructions().into_iter().any(calls_a_pointer) {
                    pending.append(&mut pointed_at);
                }
            }
        }
    }

    pub fn symbols_of(&self, sort: Sort) -> impl Iterator<Item = usize> {
        (0..self.entries.len()).filter(move |&symbol| self.entries[symbol].sort == sort)
    }

    /// The symbols of one sort that `user` refers to.
    pub fn used_by(&self, user: usize, sort: Sort) -> impl Iterator<Item = usize> {
        self.references.uses[user].iter().copied().filter(move |&used| self.entries[used].sort == sort)
    }
}

fn describe(value: Value, rules: &dyn PieceRules, kernels: &HashSet<&String>) -> Entry {
    let sort = if value.is_declaration() || value.linkage() == Linkage::AvailableExternally {
        Sort::Declaration
    } else if value.is_variable() {
        if rules.is_only_an_address(value) { Sort::Address } else { Sort::Variable }
    } else if target::has_kernel_convention(value) || kernels.contains(&value.name()) {
        Sort::Kernel
    } else {
        Sort::Function
    };
    Entry { sort, is_local: value.is_local(), instructions: value.instructions().len() as u64, register_limit: None }
}

fn calls_a_pointer(instruction: Value) -> bool {
    instruction.is_indirect_call() && !instruction.callee().is_some_and(Value::is_inline_assembly)
}
