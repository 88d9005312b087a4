//! Holds the inputs of compile jobs, called *blobs*, by the hashes of their contents. A job is one cached run of the
//! compiler, and each of its blobs is a bitcode module.

use blake3::Hash;
use bytes::Bytes;
use std::collections::HashMap;

/// A set of blobs. A job names each input by a hash, and this set computes each hash itself. So a lookup always gives
/// the bytes that the job means.
#[derive(Clone, Default)]
pub struct Blobs(HashMap<Hash, Bytes>);

impl Blobs {
    /// Adds a blob, and returns the hash that names it.
    pub fn add(&mut self, bytes: Bytes) -> Hash {
        let hash = blake3::hash(&bytes);
        self.0.insert(hash, bytes);
        hash
    }

    pub fn get(&self, hash: &Hash) -> Option<&[u8]> {
        self.0.get(hash).map(|bytes| &bytes[..])
    }

    /// Returns each blob with its hash, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&Hash, &Bytes)> {
        self.0.iter()
    }
}
