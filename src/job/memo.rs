//! Memoizes bytes that several threads may need, so that only one thread computes each value.

use blake3::Hash;
use bytes::Bytes;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// The value for one key. It has a lock of its own, so that computing it blocks only the threads that need it too.
type Slot = Arc<Mutex<Option<Bytes>>>;

#[derive(Default)]
pub struct Memo(Mutex<HashMap<Hash, Slot>>);

impl Memo {
    /// Returns the value for `key`, and calls `compute` if there is none yet. `key` must cover all that `compute`
    /// depends on. A failure is not remembered.
    pub fn get_or_compute<E>(&self, key: Hash, compute: impl FnOnce() -> Result<Vec<u8>, E>) -> Result<Bytes, E> {
        let slot = self.slot(key);
        let mut value = slot.lock().expect("no holder panics");
        if let Some(bytes) = &*value {
            return Ok(bytes.clone());
        }

        let bytes = Bytes::from(compute()?);
        *value = Some(bytes.clone());
        Ok(bytes)
    }

    fn slot(&self, key: Hash) -> Slot {
        let mut slots = self.0.lock().expect("no holder panics");
        Arc::clone(slots.entry(key).or_default())
    }
}
