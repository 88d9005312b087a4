//! Which symbols of a module refer to which.

use super::{Module, Value};
use std::collections::{HashMap, HashSet};

impl Value<'_> {
    /// The globals whose body or initializer refers to this one, directly or within constants. One may come twice.
    pub fn holders(self) -> Vec<Self> {
        let (mut holders, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![self]);
        while let Some(value) = pending.pop() {
            for user in value.users() {
                match user.parent_function() {
                    Some(function) => holders.push(function),
                    None if user.is_global() => holders.push(user),
                    None => pending.extend(seen.insert(user).then_some(user)),
                }
            }
        }
        holders
    }
}

/// The symbols of a module, each with those that refer to it.
pub struct Users {
    numbers: HashMap<String, usize>,
    users: Vec<Vec<usize>>,
}

impl Users {
    pub fn of(module: &Module) -> Self {
        let values = module.symbols();
        let numbers: HashMap<Value, usize> = values.iter().copied().zip(0..).collect();
        let users = |value: &Value| value.holders().iter().filter_map(|user| numbers.get(user).copied()).collect();
        Self {
            users: values.iter().map(users).collect(),
            numbers: values.iter().map(|value| value.name()).zip(0..).collect(),
        }
    }

    /// Which of `kernels` reach `function`, which may be a copy that a pass made, such as `f.specialized.1`.
    /// All do if it is unknown.
    pub fn reaching(&self, function: &str, kernels: &[String]) -> Vec<String> {
        let mut originals = std::iter::successors(Some(function), |name| Some(name.rsplit_once('.')?.0));
        let Some(&start) = originals.find_map(|name| self.numbers.get(name).filter(|_| !name.is_empty())) else {
            return kernels.to_vec();
        };
        let (mut reached, mut pending) = (vec![false; self.users.len()], vec![start]);
        while let Some(symbol) = pending.pop() {
            if !std::mem::replace(&mut reached[symbol], true) {
                pending.extend(&self.users[symbol]);
            }
        }
        kernels.iter().filter(|&kernel| self.numbers.get(kernel).is_some_and(|&at| reached[at])).cloned().collect()
    }
}
