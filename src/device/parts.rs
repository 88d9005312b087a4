//! The parts of inputs and the pieces of optimized slices, each taken from its bitcode at most once.

use crate::bitcode::part::{self, Selection};
use crate::canonical::RenameMap;
use crate::error::{Error, Result};
use crate::job::Memo;
use crate::session::Session;
use crate::supervisor::crash;
use crate::{cache, trace};
use blake3::Hash;
use bytes::Bytes;

/// Some definitions of a module.
pub struct Part<'a> {
    /// Names the module in messages.
    pub name: &'a str,
    pub bitcode: &'a [u8],
    /// Of `bitcode`.
    pub digest: Hash,
    pub selection: &'a Selection,
    /// `None` if it keeps the names that it has.
    pub rename_map: Option<&'a RenameMap>,
}

#[derive(Default)]
pub struct Parts(Memo);

impl Parts {
    /// The hash of a part's bytes. The cache knows it for an unchanged module, which is then not read.
    pub fn digest(&self, session: &Session, part: &Part) -> Result<Hash> {
        session.cache.get_or_compute(&key(part), || Ok(blake3::hash(&self.bitcode(part)?)))
    }

    pub fn bitcode(&self, part: &Part) -> Result<Bytes> {
        self.0.once(key(part), || {
            // The module has been verified, so a failure here is ours.
            let what = format!("cutting a part from {}", part.name);
            let extract =
                || trace::stage("read bitcode", || part::extract(part.bitcode, part.selection, part.rename_map));
            crash::with_activity(&what, extract).map_err(|cause| Error::compile(&what, cause))
        })
    }
}

fn key(part: &Part) -> Hash {
    cache::key(&("part", part.digest, part.selection, part.rename_map))
}
