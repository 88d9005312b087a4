//! The parts of one program's inputs, each cut at most once however many slices use it.

use crate::bitcode::part::{self, Selection};
use crate::error::{Error, Result};
use crate::job::Memo;
use crate::resolve::Unit;
use crate::session::{Session, cache, crash, trace};
use blake3::Hash;
use bytes::Bytes;

#[derive(Default)]
pub struct Parts(Memo);

impl Parts {
    /// The hash of a part's bytes. The cache knows it for an unchanged input, which is then not read.
    pub fn digest(&self, session: &Session, unit: &Unit, selection: &Selection) -> Result<Hash> {
        session.cache.remember(&key(unit, selection), || Ok(blake3::hash(&self.bitcode(unit, selection)?)))
    }

    pub fn bitcode(&self, unit: &Unit, selection: &Selection) -> Result<Bytes> {
        self.0.once(key(unit, selection), || {
            // The input has been verified, so a failure here is ours.
            let what = format!("cutting a slice's part from {}", unit.input.name);
            let extract = || trace::stage("read bitcode", || part::extract(&unit.input.image, selection));
            crash::while_busy(&what, extract).map_err(|cause| Error::compile(&what, cause))
        })
    }
}

fn key(unit: &Unit, selection: &Selection) -> Hash {
    cache::key(&("part", unit.digest, selection))
}
