//! Bytes that several threads may want, each made at most once.

use blake3::Hash;
use bytes::Bytes;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct Memo(Mutex<HashMap<Hash, Arc<Mutex<Option<Bytes>>>>>);

impl Memo {
    /// `key` covers all that `make` depends on.
    pub fn once<E>(&self, key: Hash, make: impl FnOnce() -> Result<Vec<u8>, E>) -> Result<Bytes, E> {
        let slot = Arc::clone(self.0.lock().expect("no holder panics").entry(key).or_default());
        let mut slot = slot.lock().expect("no holder panics");
        if let Some(made) = &*slot {
            return Ok(made.clone());
        }
        Ok(slot.insert(make()?.into()).clone())
    }
}
