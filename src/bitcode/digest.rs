//! Proves that definitions in different modules are equal, by comparing their digests.
//!
//! A *digest* is a BLAKE3 hash of everything that decides a definition's behaviour. The digest covers the contents of
//! the local symbols that the definition reaches, since each module has its own local symbols. Of a global symbol that
//! the definition refers to, only the name is hashed.

use crate::llvm::{Context, Result, Value};
use crate::model;
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;
use blake3::Hash;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

/// The digest of some definitions, and the local symbols whose contents went into that digest.
pub struct Digest<'m> {
    pub hash: Hash,
    pub reached_locals: Vec<Value<'m>>,
}

/// Hashes `definitions` and the local symbols that they reach. Returns `None` if `may_include` refuses one of those
/// local symbols, or if one of the definitions cannot be compared.
pub fn hash_definitions<'m>(definitions: &[Value<'m>], may_include: impl Fn(Value<'m>) -> bool) -> Option<Digest<'m>> {
    let mut hasher = blake3::Hasher::new();
    // A reference to a local symbol is hashed as that symbol's index in `reached`, since the symbol's name may differ
    // between modules.
    let mut reached = definitions.to_vec();
    let mut indices: HashMap<Value, usize> = reached.iter().copied().zip(0..).collect();

    let mut next = 0;
    while let Some(&definition) = reached.get(next) {
        let (contents, locals) = definition.contents()?;
        hasher.update(&contents.len().to_le_bytes());
        hasher.update(&contents);

        for local in locals {
            let index = *indices.entry(local).or_insert(reached.len());
            let is_new = index == reached.len();
            if is_new {
                if !may_include(local) {
                    return None;
                }
                reached.push(local);
            }
            hasher.update(&index.to_le_bytes());
        }
        next += 1;
    }

    reached.drain(..definitions.len());
    Some(Digest { hash: hasher.finalize(), reached_locals: reached })
}

/// What is needed to tell whether two kernels of one name, from different files, are the same kernel.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct KernelDigest {
    /// The digest of the kernel's definition.
    pub code: Hash,
    /// The kernel reaches a static variable of its file, so even an equal kernel of another file is not the same.
    pub has_static_state: bool,
}

impl KernelDigest {
    /// Returns whether either kernel may run in place of the other.
    pub fn is_interchangeable_with(self, other: Self) -> bool {
        self.code == other.code && !self.has_static_state
    }
}

/// Returns the digests of the kernels that are [private to their file](model::is_file_private), by name. A kernel that
/// cannot be compared is left out.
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

        let mut definitions = vec![kernel];
        // An OpenMP kernel keeps its execution mode and its launch bounds in a global variable.
        if let Some(environment) = module.variable(&model::kernel_environment_name(&name)) {
            definitions.push(environment);
        }

        if let Some(digest) = hash_definitions(&definitions, |_| true) {
            let has_static_state = digest.reached_locals.into_iter().any(keeps_state_between_launches);
            digests.insert(name, KernelDigest { code: digest.hash, has_static_state });
        }
    }
    Ok(digests)
}

/// Returns whether `value` is a writable variable that outlives the launch of a kernel.
fn keeps_state_between_launches(value: Value) -> bool {
    value.is_variable() && value.address_space() != GROUP_SHARED_ADDRESS_SPACE && !value.is_constant_variable()
}
