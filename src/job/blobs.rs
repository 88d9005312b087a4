//! The inputs of jobs, by their hashes.

use blake3::Hash;
use bytes::Bytes;
use std::collections::HashMap;

/// Bytes get their name only by being hashed, so a job cannot be given other bytes than it names.
#[derive(Clone, Default)]
pub struct Blobs(HashMap<Hash, Bytes>);

impl Blobs {
    pub fn add(&mut self, bytes: Bytes) -> Hash {
        let hash = blake3::hash(&bytes);
        self.0.insert(hash, bytes);
        hash
    }

    pub fn get(&self, hash: &Hash) -> Option<&[u8]> {
        self.0.get(hash).map(|bytes| &bytes[..])
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Hash, &Bytes)> {
        self.0.iter()
    }
}
