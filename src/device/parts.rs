//! Extracts *parts*, the bitcode that a compile job (one cached run of the compiler) reads, and keeps each for as long
//! as an unfinished job needs it.
//!
//! A part is a small module with some of the definitions of a larger one. The larger module is either an input of the
//! link, or optimized code that is cut up to generate its machine code in parallel.

use super::{Plan, SliceIndex};
use crate::bitcode::part::{self, Selection};
use crate::canonical::RenameMap;
use crate::error::{Error, Result};
use crate::job::Memo;
use crate::session::Session;
use crate::supervisor::crash;
use crate::{cache, trace};
use blake3::Hash;
use bytes::Bytes;
use index_vec::IndexVec;
use std::collections::HashMap;
use std::sync::Arc;

/// Holds the bitcode of a part once it is extracted. The jobs that take the same definitions from the same module own
/// one memo together, so the bitcode is extracted once, and freed when the last of those jobs ends.
pub type PartMemo = Arc<Memo>;

/// Returns the memo of each part of each slice of `plan`.
pub fn memos_for_slices(plan: &Plan) -> IndexVec<SliceIndex, Vec<PartMemo>> {
    let mut by_source: HashMap<_, PartMemo> = HashMap::new();
    let mut memos = IndexVec::new();
    for slice in &plan.slices {
        memos.push(slice.parts.iter().map(|source| Arc::clone(by_source.entry(source).or_default())).collect());
    }
    memos
}

/// Describes a part: the module that it comes from, and the definitions that it takes.
pub struct Part<'a> {
    /// The name of the module in messages.
    pub name: &'a str,
    /// The bitcode of the whole module.
    pub bitcode: &'a Bytes,
    /// The hash of `bitcode`.
    pub digest: Hash,
    /// What the part takes, or `None` if the part is the module as it is.
    pub selection: Option<&'a Selection>,
    /// The new names of the part's symbols, unless they keep the names that they have.
    pub rename_map: Option<&'a RenameMap>,
    pub memo: &'a Memo,
}

impl<'a> Part<'a> {
    /// Returns the part that is all of `bitcode`, which an earlier job has made.
    pub fn whole(name: &'a str, bitcode: &'a Bytes, memo: &'a Memo) -> Self {
        Self { name, bitcode, digest: blake3::hash(bitcode), selection: None, rename_map: None, memo }
    }

    /// Returns the part that `selection` takes from `bitcode`, which an earlier job has made.
    pub fn of_optimized(
        name: &'a str,
        bitcode: &'a Bytes,
        digest: Hash,
        selection: &'a Selection,
        memo: &'a Memo,
    ) -> Self {
        Self { name, bitcode, digest, selection: Some(selection), rename_map: None, memo }
    }

    /// Returns the hash of the part's bitcode. If the module is unchanged since an earlier link, the hash comes from
    /// the cache, and the module is not parsed.
    pub fn digest(&self, session: &Session) -> Result<Hash> {
        if self.selection.is_none() {
            return Ok(self.digest);
        }
        session.cache.get_or_compute(&self.cache_key(), || Ok(blake3::hash(&self.bitcode()?)))
    }

    /// Returns the part's bitcode, which is extracted on first use.
    pub fn bitcode(&self) -> Result<Bytes> {
        match self.selection {
            Some(selection) => self.memo.get_or_compute(self.cache_key(), || self.extract(selection)),
            None => Ok(self.bitcode.clone()),
        }
    }

    /// Returns a hash of all that decides the part's bytes.
    fn cache_key(&self) -> Hash {
        cache::key(&("part", self.digest, self.selection, self.rename_map))
    }

    fn extract(&self, selection: &Selection) -> Result<Vec<u8>> {
        // The module has been verified, so a failure here is offlink's and not the input's.
        let what = format!("cutting a part from {}", self.name);
        let extracted = crash::with_activity(&what, || {
            trace::stage("read bitcode", || part::extract(self.bitcode, selection, self.rename_map))
        });
        extracted.map_err(|cause| Error::compile(&what, cause))
    }
}
