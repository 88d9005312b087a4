//! Caches each value under a *key*, the hash of all the inputs that determine the value, [on disk](local) and in a
//! [remote] cache.
//!
//! Both caches hold the same *entries*: a checksum followed by the serialized value. The checksum covers the key too,
//! so a damaged or misplaced entry is a miss.

mod local;
pub mod remote;

pub use local::{Cache, Usage, size_limit, user_directory};

use blake3::{Hash, Hasher};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, ReadCache, elf};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::sync::OnceLock;

/// Returns the key for the value that is computed from `inputs`. Each build of offlink and each LLVM has keys of its
/// own.
pub fn key(inputs: &impl Serialize) -> Hash {
    blake3::keyed_hash(build_hash().as_bytes(), &postcard::to_stdvec(inputs).expect("keys are plain data"))
}

/// Returns the entry that holds `value` under `key`.
pub fn encode_entry(key: &Hash, value: &impl Serialize) -> Vec<u8> {
    // The leading zeros reserve room for the checksum.
    let mut entry = postcard::to_extend(value, vec![0; blake3::OUT_LEN]).expect("values are plain data");
    let (checksum, value) = entry.split_at_mut(blake3::OUT_LEN);
    checksum.copy_from_slice(blake3::keyed_hash(key.as_bytes(), value).as_bytes());
    entry
}

/// Returns the value in `entry`, or `None` if the entry is damaged or belongs to another key.
pub fn decode_entry<T: DeserializeOwned>(key: &Hash, entry: &[u8]) -> Option<T> {
    let (checksum, value) = entry.split_first_chunk()?;
    if blake3::keyed_hash(key.as_bytes(), value) != *checksum {
        return None;
    }
    postcard::from_bytes(value).ok()
}

/// Returns a hash that tells this build of offlink, with the LLVM that it has loaded, from any other.
pub fn build_hash() -> Hash {
    static BUILD_HASH: OnceLock<Hash> = OnceLock::new();
    *BUILD_HASH.get_or_init(|| {
        let mut hasher = Hasher::new();
        hasher.update(env!("CARGO_PKG_VERSION").as_bytes());
        hasher.update(crate::llvm::version().as_bytes());
        drop(hash_binary(&mut hasher, Path::new("/proc/self/exe")));
        if let Some(library) = crate::llvm::library_file() {
            drop(hash_binary(&mut hasher, &library));
        }
        hasher.finalize()
    })
}

/// Adds the identity of a program or a shared library to `hasher`.
fn hash_binary(hasher: &mut Hasher, path: &Path) -> io::Result<()> {
    // The file is read and not mapped, since `ulimit -v` may leave no room for a second copy of LLVM.
    let mut file = File::open(path)?;
    // A build ID is the linker's hash of the file, and saves reading the whole file.
    if let Some(id) = gnu_build_id(&file) {
        hasher.update(&id);
    } else {
        file.rewind()?;
        hasher.update_reader(file)?;
    }
    Ok(())
}

fn gnu_build_id(file: &File) -> Option<Vec<u8>> {
    let data = &ReadCache::new(file);
    let header = elf::FileHeader64::<Endianness>::parse(data).ok()?;
    let endian = header.endian().ok()?;
    for segment in header.program_headers(endian, data).ok()? {
        let Some(mut notes) = segment.notes(endian, data).ok()? else { continue };
        while let Some(note) = notes.next().ok()? {
            if note.name() == elf::ELF_NOTE_GNU && note.n_type(endian) == elf::NT_GNU_BUILD_ID {
                return Some(note.desc().to_vec());
            }
        }
    }
    None
}
