//! The cache on disk: values by the hash of all that decides them.
//!
//! An entry is a checksum and a value, renamed into place when whole. The checksum covers the key, so a
//! damaged or misplaced entry is a miss. No failure here may fail a link, so errors are dropped.
//!
//! The entries lie in up to 256 *shards*, which are folders named by the first two digits of a key. Sizes are those on
//! the disk, in whole blocks and with the shards, since that is what a quota counts.

use super::crash;
use crate::error::{Error, Result};
use blake3::Hash;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, ReadCache, elf};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

const DEFAULT_SIZE_LIMIT: u64 = 5 << 30;
/// The cache's own folder in `OFFLINK_CACHE_DIR`, which may hold the user's files too.
const OWN_FOLDER: &str = "offlink-cache";
/// Holds the running total of the cache's size, so that a link need not list the entries.
const LEDGER: &str = "offlink-disk-usage";
/// The usual size of a disk block.
const BLOCK_SIZE: u64 = 4096;
/// The unit of `st_blocks`.
const SECTOR_SIZE: u64 = 512;
/// Starts the name of an entry that is being written.
const UNFINISHED: &str = ".tmp";
/// The total is counted anew this often, since a killed link does not add its share.
const RECOUNT_AFTER: Duration = Duration::from_secs(24 * 3600);

pub struct Cache {
    /// `None` if the cache is off.
    folder: Option<PathBuf>,
    added: AtomicU64,
}

pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

/// An entry's file, finished or not.
struct Entry {
    path: PathBuf,
    size: u64,
    used: SystemTime,
}

struct Shard {
    path: PathBuf,
    /// Of the folder itself.
    size: u64,
    entries: Vec<Entry>,
}

/// The key for whatever `parts` decide. Each build of offlink and each LLVM has keys of its own.
pub fn key(parts: &impl Serialize) -> Hash {
    blake3::keyed_hash(build().as_bytes(), &postcard::to_stdvec(parts).expect("keys are plain data"))
}

/// The entry that holds `value` under `key`.
pub fn seal(key: &Hash, value: &impl Serialize) -> Vec<u8> {
    let mut entry = postcard::to_extend(value, vec![0; blake3::OUT_LEN]).expect("values are plain data");
    let (checksum, value) = entry.split_at_mut(blake3::OUT_LEN);
    checksum.copy_from_slice(blake3::keyed_hash(key.as_bytes(), value).as_bytes());
    entry
}

/// `None` if `entry` is damaged, or another key's.
pub fn unseal<T: DeserializeOwned>(key: &Hash, entry: &[u8]) -> Option<T> {
    let (checksum, value) = entry.split_first_chunk()?;
    (blake3::keyed_hash(key.as_bytes(), value) == *checksum).then(|| postcard::from_bytes(value).ok())?
}

/// Tells this build of offlink, with the LLVM that it has loaded, from any other.
pub fn build() -> Hash {
    static BUILD: OnceLock<Hash> = OnceLock::new();
    *BUILD.get_or_init(|| {
        let mut hasher = blake3::Hasher::new();
        hasher.update(env!("CARGO_PKG_VERSION").as_bytes()).update(crate::llvm::version().as_bytes());
        for path in [PathBuf::from("/proc/self/exe")].into_iter().chain(crate::llvm::library_file()) {
            // The file is read and not mapped, since `ulimit -v` may leave no room for a second copy of LLVM.
            let Ok(file) = File::open(path) else { continue };
            // A build ID is the linker's hash of the file, and spares us reading it all.
            match build_id(&file) {
                Some(id) => _ = hasher.update(&id),
                None => drop((&file).rewind().and_then(|()| hasher.update_reader(&file))),
            }
        }
        hasher.finalize()
    })
}

fn build_id(file: &File) -> Option<Vec<u8>> {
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

/// `OFFLINK_CACHE_DIR`.
fn chosen_folder() -> Option<PathBuf> {
    std::env::var_os("OFFLINK_CACHE_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// The user's folder for what offlink can make again.
pub fn user_folder() -> Option<PathBuf> {
    dirs::cache_dir().map(|folder| folder.join("offlink"))
}

/// `OFFLINK_CACHE_SIZE`: bytes, or a number with K, M or G.
pub fn size_limit() -> Result<u64> {
    let Ok(text) = std::env::var("OFFLINK_CACHE_SIZE") else { return Ok(DEFAULT_SIZE_LIMIT) };
    let upper = text.trim().to_ascii_uppercase();
    let digits = upper.trim_end_matches(char::is_alphabetic);
    let shift = ["", "K", "M", "G"].iter().position(|&unit| unit == upper[digits.len()..].trim_end_matches(['I', 'B']));
    let size = digits.trim().parse::<f64>().ok().filter(|&number| number >= 0.0).zip(shift);
    size.map(|(number, shift)| (number * (1_u64 << (10 * shift)) as f64) as u64)
        .ok_or_else(|| Error::Usage(format!("OFFLINK_CACHE_SIZE is `{text}`, not a size such as 500M or 5G")))
}

impl Cache {
    pub fn off() -> Self {
        Self { folder: None, added: AtomicU64::new(0) }
    }

    pub fn open() -> Self {
        let folder = match chosen_folder() {
            Some(chosen) => Some(chosen.join(OWN_FOLDER)),
            None => user_folder().map(|folder| folder.join("slices")),
        };
        Self { folder, ..Self::off() }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    fn path(&self, key: &Hash) -> Option<PathBuf> {
        let name = key.to_hex();
        Some(self.folder.as_ref()?.join(&name[..2]).join(name.as_str()))
    }

    pub fn get<T: DeserializeOwned>(&self, key: &Hash) -> Option<T> {
        let mut file = File::open(self.path(key)?).ok()?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        unseal(key, &entry).inspect(|_| drop(file.set_modified(SystemTime::now())))
    }

    pub fn put(&self, key: &Hash, value: &impl Serialize) {
        if self.folder.is_some() {
            self.put_entry(key, &seal(key, value));
        }
    }

    /// For what has been [sealed](seal) with that key.
    pub fn put_entry(&self, key: &Hash, entry: &[u8]) {
        let Some(path) = self.path(key) else { return };
        let write = || -> io::Result<()> {
            let folder = path.parent().unwrap_or(&path);
            if !folder.is_dir() {
                fs::create_dir_all(folder)?;
                self.added.fetch_add(BLOCK_SIZE, Relaxed);
            }
            let mut file = crash::make_temporary(folder, UNFINISHED, |path| File::create_new(path))?;
            file.write_all(entry)?;
            let written = file.persist(&path)?.metadata()?;
            // Some file systems count a file's blocks only later. Too high a total just brings a recount forward.
            self.added.fetch_add(size_on_disk(&written).max(written.len().next_multiple_of(BLOCK_SIZE)), Relaxed);
            Ok(())
        };
        drop(write());
    }

    /// The value under `key`, made and stored if it is not there.
    pub fn remember<T: Serialize + DeserializeOwned>(&self, key: &Hash, make: impl FnOnce() -> Result<T>) -> Result<T> {
        self.get(key).map_or_else(|| make().inspect(|value| self.put(key, value)), Ok)
    }

    fn shards(&self) -> Vec<Shard> {
        self.folder.as_deref().map(shards_in).unwrap_or_default()
    }

    pub fn usage(&self) -> Usage {
        usage_of(&self.shards())
    }

    pub fn clear(&self) -> Result<()> {
        for shard in self.shards() {
            for entry in &shard.entries {
                remove_if_present(&entry.path)?;
            }
            // This fails, as it should, if anything else is in there.
            drop(fs::remove_dir(&shard.path));
        }
        if let Some(folder) = &self.folder {
            remove_if_present(&folder.join(LEDGER))?;
        }
        // Older builds kept their shards among the user's files, where only its checksum proves an entry to be ours.
        for shard in chosen_folder().as_deref().map(shards_in).unwrap_or_default() {
            for entry in shard.entries.iter().filter(|entry| is_sealed_under_its_name(&entry.path)) {
                remove_if_present(&entry.path)?;
            }
        }
        Ok(())
    }

    /// Adds what this link stored to the ledger. Over `limit`, removes the least recently used entries.
    pub fn settle(&self, limit: u64) {
        let (Some(folder), added @ 1..) = (&self.folder, self.added.swap(0, Relaxed)) else { return };
        let update = || -> io::Result<()> {
            let mut ledger =
                File::options().read(true).write(true).create(true).truncate(false).open(folder.join(LEDGER))?;
            ledger.lock()?;
            let mut stored = Vec::new();
            ledger.read_to_end(&mut stored)?;
            let now = SystemTime::now();
            let is_recent = |counted| now.duration_since(counted).is_ok_and(|age| age < RECOUNT_AFTER);
            let state = match postcard::from_bytes::<(u64, SystemTime)>(&stored) {
                Ok((total, counted)) if is_recent(counted) && total.saturating_add(added) <= limit => {
                    (total + added, counted)
                }
                _ => (self.trim(limit), now),
            };
            ledger.write_all_at(&postcard::to_stdvec(&state).map_err(io::Error::other)?, 0)
        };
        drop(update());
    }

    /// Returns the size that is left.
    fn trim(&self, limit: u64) -> u64 {
        let shards = self.shards();
        let mut total = usage_of(&shards).bytes;
        if total <= limit {
            return total;
        }
        // Leaves room, so that the next link need not trim again.
        let goal = limit / 10 * 9;
        let mut entries_left: HashMap<&Path, usize> = HashMap::new();
        let mut by_age = Vec::new();
        for shard in &shards {
            entries_left.insert(&shard.path, shard.entries.len());
            by_age.extend(shard.entries.iter().map(|entry| (shard, entry)));
        }
        by_age.sort_by_key(|(_, entry)| entry.used);
        for (shard, entry) in by_age {
            if total <= goal {
                break;
            }
            if fs::remove_file(&entry.path).is_err() {
                continue;
            }
            total -= entry.size;
            let left = entries_left.entry(&shard.path).or_default();
            *left -= 1;
            if *left == 0 && fs::remove_dir(&shard.path).is_ok() {
                total -= shard.size;
            }
        }
        total
    }
}

fn size_on_disk(metadata: &Metadata) -> u64 {
    metadata.blocks() * SECTOR_SIZE
}

fn usage_of(shards: &[Shard]) -> Usage {
    let mut usage = Usage { entries: 0, bytes: 0 };
    for shard in shards {
        usage.entries += shard.entries.len();
        usage.bytes += shard.size + shard.entries.iter().map(|entry| entry.size).sum::<u64>();
    }
    usage
}

/// Lists only folders and files with the names that the cache gives them, and follows no symbolic link.
fn shards_in(folder: &Path) -> Vec<Shard> {
    let mut shards = Vec::new();
    for (child, name, metadata) in children(folder) {
        if !metadata.is_dir() || !is_hex(&name, 2) {
            continue;
        }
        let mut entries = Vec::new();
        for (file, file_name, metadata) in children(&child) {
            let is_finished = is_hex(&file_name, 2 * blake3::OUT_LEN) && file_name.starts_with(&name);
            let is_unfinished =
                file_name.strip_prefix(UNFINISHED).is_some_and(|random| random.len() == crash::UNGUESSABLE_NAME);
            if metadata.is_file() && (is_finished || is_unfinished) {
                let used = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
                entries.push(Entry { path: file, size: size_on_disk(&metadata), used });
            }
        }
        shards.push(Shard { path: child, size: size_on_disk(&metadata), entries });
    }
    shards
}

/// Leaves out what another link removes meanwhile.
fn children(folder: &Path) -> impl Iterator<Item = (PathBuf, String, Metadata)> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|child| {
        let name = child.file_name().into_string().ok()?;
        let metadata = child.metadata().ok()?;
        Some((child.path(), name, metadata))
    })
}

fn is_hex(name: &str, length: usize) -> bool {
    name.len() == length && name.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Whether the file is what [`seal`] gives for the key that is its name.
fn is_sealed_under_its_name(path: &Path) -> bool {
    let Ok(key) = Hash::from_hex(path.file_name().unwrap_or_default().as_encoded_bytes()) else { return false };
    let check = || -> io::Result<bool> {
        let mut file = File::open(path)?;
        let mut checksum = [0; blake3::OUT_LEN];
        file.read_exact(&mut checksum)?;
        Ok(blake3::Hasher::new_keyed(key.as_bytes()).update_reader(file)?.finalize() == checksum)
    };
    check().unwrap_or(false)
}

fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::io(path)(error)),
        _ => Ok(()),
    }
}
