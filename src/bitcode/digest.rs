//! Proves that definitions of different modules are equal.
//!
//! A digest is a BLAKE3 hash of all that a definition means, as a cache key is of a job. It covers the local symbols
//! that the definition reaches, since each module has its own. A global symbol counts by its name alone.

use crate::llvm::{Context, Result, Value};
use crate::model;
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;
use blake3::Hash;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

/// Hashes `roots` and the local symbols that they reach. `None` if `may_include` refuses one of those local symbols,
/// or if one of the definitions cannot be compared.
pub fn hash_definitions<'m>(roots: &[Value<'m>], mut may_include: impl FnMut(Value<'m>) -> bool) -> Option<Hash> {
    let mut hasher = blake3::Hasher::new();
    let mut reached = roots.to_vec();
    let mut places: HashMap<Value, usize> = reached.iter().copied().zip(0..).collect();
    let mut next = 0;
    while let Some(&definition) = reached.get(next) {
        let (contents, locals) = definition.contents()?;
        hasher.update(&contents.len().to_le_bytes());
        hasher.update(&contents);
        for local in locals {
            let place = *places.entry(local).or_insert(reached.len());
            if place == reached.len() {
                if !may_include(local) {
                    return None;
                }
                reached.push(local);
            }
            hasher.update(&place.to_le_bytes());
        }
        next += 1;
    }
    Some(hasher.finalize())
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct KernelDigest {
    pub code: Hash,
    /// The kernel reaches a static variable of its file, so even an equal kernel of another file is not the same.
    pub has_static_state: bool,
}

impl KernelDigest {
    /// Whether either kernel may run in place of the other.
    pub fn is_interchangeable_with(self, other: Self) -> bool {
        self.code == other.code && !self.has_static_state
    }
}

/// The digests of the kernels that are [private to their file](model::is_file_private), by name.
pub fn hash_private_kernels(bitcode: &[u8]) -> Result<BTreeMap<String, KernelDigest>> {
    let context = Context::default();
    let mut module = context.load_lazily(bitcode)?;
    module.materialize_bodies(|_| true)?;
    let mut digests = BTreeMap::new();
    for kernel in module.symbols() {
        let name = kernel.name();
        if !kernel.is_function() || kernel.is_local() || !model::is_file_private(&name) {
            continue;
        }
        let mut roots = vec![kernel];
        // An OpenMP kernel keeps its execution mode and its launch bounds in a global variable.
        roots.extend(module.variable(&model::kernel_environment_name(&name)));
        let mut has_static_state = false;
        let note_state = |local: Value| {
            let outlives_a_launch = local.is_variable() && local.address_space() != GROUP_SHARED_ADDRESS_SPACE;
            has_static_state |= outlives_a_launch && !local.is_constant_variable();
            true
        };
        if let Some(code) = hash_definitions(&roots, note_state) {
            digests.insert(name, KernelDigest { code, has_static_state });
        }
    }
    Ok(digests)
}
