//! Which symbols of a module refer to which.

use super::{Module, Value};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};

impl Value<'_> {
    /// The globals whose body or initializer refers to this one, directly or within constants. One may come twice.
    pub fn referrers(self) -> Vec<Self> {
        let (mut referrers, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![self]);
        while let Some(value) = pending.pop() {
            for user in value.users() {
                match user.parent_function() {
                    Some(function) => referrers.push(function),
                    None if user.is_global() => referrers.push(user),
                    None => pending.extend(seen.insert(user).then_some(user)),
                }
            }
        }
        referrers
    }

    /// This global, and those that lead to it. The way goes only through globals that `passes` accepts.
    pub fn reached_from(self, passes: impl Fn(Self) -> bool) -> HashSet<Self> {
        let (mut found, mut pending) = (HashSet::from([self]), vec![self]);
        while let Some(used) = pending.pop() {
            pending.extend(used.referrers().into_iter().filter(|&referrer| passes(referrer) && found.insert(referrer)));
        }
        found
    }
}

/// The symbols of a module by their place in [`Module::symbols`], each with those that it refers to.
#[derive(Default, Serialize, Deserialize)]
pub struct References {
    pub names: Vec<String>,
    /// Each list is sorted.
    pub uses: Vec<Vec<usize>>,
}

impl References {
    pub fn new(module: &Module) -> Self {
        let values = module.symbols();
        let numbers: HashMap<Value, usize> = values.iter().copied().zip(0..).collect();
        let mut uses = vec![Vec::new(); values.len()];
        for (used, value) in values.iter().enumerate() {
            value.referrers().iter().filter_map(|user| numbers.get(user)).for_each(|&user| uses[user].push(used));
        }
        uses.iter_mut().for_each(Vec::dedup);
        Self { names: values.iter().map(|value| value.name()).collect(), uses }
    }

    /// For each symbol, whether any of `starts` leads to it.
    pub fn closure(&self, starts: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let (mut reached, mut pending) = (vec![false; self.names.len()], Vec::from_iter(starts));
        while let Some(symbol) = pending.pop() {
            if !std::mem::replace(&mut reached[symbol], true) {
                pending.extend(&self.uses[symbol]);
            }
        }
        reached
    }
}
