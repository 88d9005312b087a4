//! Extracts *parts*, the bitcode that a compile job (one cached run of the compiler) reads, and remembers them so that
//! each is extracted at most once.
//!
//! A part is a small module with some of the definitions of a larger one. The larger module is either an input of the
//! link, or optimized code that is cut up to generate its machine code in parallel.

use crate::bitcode::part::{self, Selection};
use crate::canonical::RenameMap;
use crate::error::{Error, Result};
use crate::job::Memo;
use crate::session::Session;
use crate::supervisor::crash;
use crate::{cache, trace};
use blake3::Hash;
use bytes::Bytes;

/// Describes a part: the module that it comes from, and the definitions that it takes.
pub struct Part<'a> {
    /// The name of the module in messages.
    pub name: &'a str,
    /// The bitcode of the whole module.
    pub bitcode: &'a [u8],
    /// The hash of `bitcode`.
    pub digest: Hash,
    pub selection: &'a Selection,
    /// The new names of the part's symbols, unless they keep the names that they have.
    pub rename_map: Option<&'a RenameMap>,
}

impl Part<'_> {
    /// Returns a hash of all that decides the part's bytes.
    fn cache_key(&self) -> Hash {
        cache::key(&("part", self.digest, self.selection, self.rename_map))
    }

    fn extract(&self) -> Result<Vec<u8>> {
        // The module has been verified, so a failure here is offlink's and not the input's.
        let what = format!("cutting a part from {}", self.name);
        let extracted = crash::with_activity(&what, || {
            trace::stage("read bitcode", || part::extract(self.bitcode, self.selection, self.rename_map))
        });
        extracted.map_err(|cause| Error::compile(&what, cause))
    }
}

/// Extracts parts for all threads, and keeps each part's bitcode in memory.
#[derive(Default)]
pub struct PartExtractor {
    extracted: Memo,
}

impl PartExtractor {
    /// Returns the hash of the part's bitcode. If the module is unchanged since an earlier link, the hash comes from
    /// the cache, and the module is not parsed.
    pub fn digest(&self, session: &Session, part: &Part) -> Result<Hash> {
        session.cache.get_or_compute(&part.cache_key(), || Ok(blake3::hash(&self.bitcode(part)?)))
    }

    /// Returns the part's bitcode, which is extracted on first use.
    pub fn bitcode(&self, part: &Part) -> Result<Bytes> {
        self.extracted.get_or_compute(part.cache_key(), || part.extract())
    }
}
