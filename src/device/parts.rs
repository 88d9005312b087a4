//! The parts of one program's inputs, each cut at most once however many slices use it.

use crate::bitcode::part::{self, Selection};
use crate::bitcode::specialize;
use crate::error::{Error, Result};
use crate::resolve::Unit;
use crate::session::{Session, cache, crash};
use blake3::Hash;
use bytes::Bytes;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct Parts(Mutex<HashMap<Hash, Arc<Mutex<Option<Bytes>>>>>);

impl Parts {
    /// The hash of a part's bytes. The cache knows it for an unchanged input, which is then not read.
    pub fn digest(&self, session: &Session, unit: &Unit, selection: &Selection) -> Result<Hash> {
        session.cache.remember(&key(unit, selection), || Ok(blake3::hash(&self.bitcode(session, unit, selection)?)))
    }

    pub fn bitcode(&self, session: &Session, unit: &Unit, selection: &Selection) -> Result<Bytes> {
        self.once(key(unit, selection), || {
            // The input has been verified, so a failure here is ours.
            let what = format!("cutting a slice's part from {}", unit.input.name);
            let extract = || session.trace.stage("read bitcode", || part::extract(&unit.input.image, selection));
            crash::while_busy(&what, extract).map_err(|cause| Error::Compile { what: what.clone(), cause })
        })
    }

    /// A part of OpenMP's runtime, as [`specialize::narrow`] leaves it. Most slices of a program want the same few.
    pub fn narrowed(&self, runtime: &[u8], entry: &str, counts: &BTreeSet<u64>) -> Result<Bytes, String> {
        let key = cache::key(&("narrowed", blake3::hash(runtime), counts));
        self.once(key, || specialize::narrow(runtime, entry, counts))
    }

    fn once<E>(&self, key: Hash, make: impl FnOnce() -> Result<Vec<u8>, E>) -> Result<Bytes, E> {
        let slot = Arc::clone(self.0.lock().expect("no holder panics").entry(key).or_default());
        let mut slot = slot.lock().expect("no holder panics");
        if let Some(bitcode) = &*slot {
            return Ok(bitcode.clone());
        }
        Ok(slot.insert(make()?.into()).clone())
    }
}

fn key(unit: &Unit, selection: &Selection) -> Hash {
    cache::key(&("part", unit.digest, selection))
}
