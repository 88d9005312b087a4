//! The cache on disk. Each entry is a file, which is renamed into place when it is whole.
//!
//! The entries lie in up to 256 *shards*, which are directories named by the first two hexadecimal digits of a key. The
//! cache's size is measured as a disk quota measures it: in whole blocks, and including the directories themselves. No
//! failure here may fail a link, so errors are dropped.

use super::{decode_entry, encode_entry};
use crate::error::{Error, Result};
use crate::supervisor::crash;
use blake3::Hash;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

/// The default limit on the cache's size in bytes, which is 5 GiB.
const DEFAULT_SIZE_LIMIT: u64 = 5 << 30;
/// The number of leading hexadecimal digits of a key that name its shard.
const SHARD_NAME_LENGTH: usize = 2;
/// The cache keeps to this subdirectory of `OFFLINK_CACHE_DIR`, since the user may have other files in the parent.
const SUBDIRECTORY: &str = "offlink-cache";
/// The file that holds the [`Ledger`].
const LEDGER_FILE: &str = "offlink-disk-usage";
/// The usual size of a disk block, in bytes.
const BLOCK_SIZE: u64 = 4096;
/// The unit of `st_blocks`, in bytes.
const SECTOR_SIZE: u64 = 512;
/// The start of the name of an entry that is being written.
const UNFINISHED_PREFIX: &str = ".tmp";
/// The total size is counted anew this often, since a link that is killed never adds its entries to the ledger.
const RECOUNT_INTERVAL: Duration = Duration::from_secs(24 * 3600);

pub struct Cache {
    /// The directory of the shards, or `None` if the cache is off.
    directory: Option<PathBuf>,
    /// The bytes that this link has stored, and not yet added to the ledger.
    bytes_added: AtomicU64,
}

pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

/// The running total of the cache's size, which spares a link from listing the entries.
#[derive(Serialize, Deserialize)]
struct Ledger {
    total_bytes: u64,
    last_counted: SystemTime,
}

/// The file of an entry, finished or not.
struct EntryFile {
    path: PathBuf,
    size: u64,
    last_used: SystemTime,
}

struct Shard {
    path: PathBuf,
    /// The size of the directory itself.
    size: u64,
    entries: Vec<EntryFile>,
}

/// Returns the directory that `OFFLINK_CACHE_DIR` names, if it names one.
fn configured_directory() -> Option<PathBuf> {
    std::env::var_os("OFFLINK_CACHE_DIR").filter(|directory| !directory.is_empty()).map(PathBuf::from)
}

/// Returns the user's directory for files that offlink can make again, usually `~/.cache/offlink`.
pub fn user_directory() -> Option<PathBuf> {
    dirs::cache_dir().map(|directory| directory.join("offlink"))
}

/// Returns the limit in bytes that `OFFLINK_CACHE_SIZE` sets, or the default.
pub fn size_limit() -> Result<u64> {
    let Ok(text) = std::env::var("OFFLINK_CACHE_SIZE") else { return Ok(DEFAULT_SIZE_LIMIT) };
    parse_size(&text)
        .ok_or_else(|| Error::Usage(format!("OFFLINK_CACHE_SIZE is `{text}`, not a size such as 500M or 5G")))
}

/// Parses a number of bytes, which may have the binary unit K, M or G.
fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_uppercase();
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit: u64 = match text[digits.len()..].trim_end_matches(['I', 'B']) {
        "" => 1,
        "K" => 1 << 10,
        "M" => 1 << 20,
        "G" => 1 << 30,
        _ => return None,
    };
    let number: f64 = digits.trim().parse().ok()?;
    if number >= 0.0 { Some((number * unit as f64) as u64) } else { None }
}

impl Cache {
    /// Returns a cache that finds nothing and stores nothing.
    pub fn disabled() -> Self {
        Self { directory: None, bytes_added: AtomicU64::new(0) }
    }

    /// Returns the cache in `OFFLINK_CACHE_DIR`, or else in the user's cache directory. With neither directory, the
    /// cache is disabled.
    pub fn open() -> Self {
        let directory = match configured_directory() {
            Some(configured) => Some(configured.join(SUBDIRECTORY)),
            None => user_directory().map(|directory| directory.join("slices")),
        };
        Self { directory, ..Self::disabled() }
    }

    /// Returns where the cache is, or `None` if it is disabled.
    pub fn directory(&self) -> Option<&Path> {
        self.directory.as_deref()
    }

    fn entry_path(&self, key: &Hash) -> Option<PathBuf> {
        let name = key.to_hex();
        Some(self.directory.as_ref()?.join(&name[..SHARD_NAME_LENGTH]).join(name.as_str()))
    }

    /// Returns the value under `key`, and marks its entry as recently used.
    pub fn get<T: DeserializeOwned>(&self, key: &Hash) -> Option<T> {
        let mut file = File::open(self.entry_path(key)?).ok()?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;

        let value = decode_entry(key, &entry)?;
        drop(file.set_modified(SystemTime::now()));
        Some(value)
    }

    pub fn put(&self, key: &Hash, value: &impl Serialize) {
        if self.directory.is_some() {
            self.put_entry(key, &encode_entry(key, value));
        }
    }

    /// Stores an entry that has already been [encoded](encode_entry) for `key`.
    pub fn put_entry(&self, key: &Hash, entry: &[u8]) {
        if let Some(path) = self.entry_path(key) {
            drop(self.write_entry(&path, entry));
        }
    }

    fn write_entry(&self, path: &Path, entry: &[u8]) -> io::Result<()> {
        let shard = path.parent().unwrap_or(path);
        if !shard.is_dir() {
            fs::create_dir_all(shard)?;
            // The new directory itself takes a block.
            self.bytes_added.fetch_add(BLOCK_SIZE, Relaxed);
        }

        let mut file = crash::create_temporary(shard, UNFINISHED_PREFIX, |path| File::create_new(path))?;
        file.write_all(entry)?;
        let metadata = file.persist(path)?.metadata()?;

        // Some file systems count a file's blocks only later, so the length in whole blocks is taken as a minimum. An
        // overestimate is harmless: it only makes the next recount happen sooner.
        let size = size_on_disk(&metadata).max(metadata.len().next_multiple_of(BLOCK_SIZE));
        self.bytes_added.fetch_add(size, Relaxed);
        Ok(())
    }

    /// Returns the value under `key`. If there is none, computes and stores it.
    pub fn get_or_compute<T>(&self, key: &Hash, compute: impl FnOnce() -> Result<T>) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
    {
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        let value = compute()?;
        self.put(key, &value);
        Ok(value)
    }

    fn shards(&self) -> Vec<Shard> {
        self.directory.as_deref().map(list_shards).unwrap_or_default()
    }

    pub fn usage(&self) -> Usage {
        total_usage(&self.shards())
    }

    /// Removes every entry, and none of the user's own files.
    pub fn clear(&self) -> Result<()> {
        for shard in self.shards() {
            for entry in &shard.entries {
                remove_if_present(&entry.path)?;
            }
            // This fails, as it should, if anything else is in the directory.
            drop(fs::remove_dir(&shard.path));
        }
        if let Some(directory) = &self.directory {
            remove_if_present(&directory.join(LEDGER_FILE))?;
        }

        // Older builds kept their shards among the user's files, directly in `OFFLINK_CACHE_DIR`. A file there is
        // removed only if its checksum proves it to be a cache entry.
        let Some(configured) = configured_directory() else { return Ok(()) };
        for shard in list_shards(&configured) {
            for entry in &shard.entries {
                if checksum_matches_name(&entry.path).unwrap_or(false) {
                    remove_if_present(&entry.path)?;
                }
            }
        }
        Ok(())
    }

    /// Adds the bytes that this link has stored to the ledger. If the total is over `limit`, removes the least recently
    /// used entries.
    pub fn enforce_size_limit(&self, limit: u64) {
        let added = self.bytes_added.swap(0, Relaxed);
        if let Some(directory) = &self.directory
            && added > 0
        {
            drop(self.update_ledger(&directory.join(LEDGER_FILE), added, limit));
        }
    }

    /// Adds `added` bytes to the ledger at `path`. Counts and trims the cache instead if the ledger is unreadable or
    /// too old, or if the new total would be over `limit`.
    fn update_ledger(&self, path: &Path, added: u64, limit: u64) -> io::Result<()> {
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        file.lock()?;
        let mut stored = Vec::new();
        file.read_to_end(&mut stored)?;

        let now = SystemTime::now();
        let ledger = if let Ok(old) = postcard::from_bytes::<Ledger>(&stored)
            && now.duration_since(old.last_counted).is_ok_and(|age| age < RECOUNT_INTERVAL)
            && old.total_bytes.saturating_add(added) <= limit
        {
            Ledger { total_bytes: old.total_bytes + added, ..old }
        } else {
            Ledger { total_bytes: self.count_and_trim(limit), last_counted: now }
        };
        file.write_all_at(&postcard::to_stdvec(&ledger).map_err(io::Error::other)?, 0)
    }

    /// Counts the cache's size. If the size is over `limit`, removes the least recently used entries. Returns the size
    /// that is left.
    fn count_and_trim(&self, limit: u64) -> u64 {
        let shards = self.shards();
        let mut total = total_usage(&shards).bytes;
        if total <= limit {
            return total;
        }

        let mut oldest_first = Vec::new();
        for (shard_index, shard) in shards.iter().enumerate() {
            oldest_first.extend(shard.entries.iter().map(|entry| (shard_index, entry)));
        }
        oldest_first.sort_by_key(|(_, entry)| entry.last_used);

        // The goal is 90% of the limit, so that the next link need not trim again.
        let goal = limit / 10 * 9;
        let mut entries_left: Vec<usize> = shards.iter().map(|shard| shard.entries.len()).collect();
        for (shard_index, entry) in oldest_first {
            if total <= goal {
                break;
            }
            if fs::remove_file(&entry.path).is_err() {
                continue;
            }
            total -= entry.size;
            entries_left[shard_index] -= 1;

            let shard = &shards[shard_index];
            if entries_left[shard_index] == 0 && fs::remove_dir(&shard.path).is_ok() {
                total -= shard.size;
            }
        }
        total
    }
}

fn size_on_disk(metadata: &Metadata) -> u64 {
    metadata.blocks() * SECTOR_SIZE
}

fn total_usage(shards: &[Shard]) -> Usage {
    let mut usage = Usage { entries: 0, bytes: 0 };
    for shard in shards {
        usage.entries += shard.entries.len();
        usage.bytes += shard.size + shard.entries.iter().map(|entry| entry.size).sum::<u64>();
    }
    usage
}

/// Returns the shards in `directory`, with their entries. Skips symbolic links, and anything whose name the cache would
/// not have given.
fn list_shards(directory: &Path) -> Vec<Shard> {
    let mut shards = Vec::new();
    for shard in list_directory(directory) {
        if !shard.metadata.is_dir() || !is_hex(&shard.name, SHARD_NAME_LENGTH) {
            continue;
        }
        let mut entries = Vec::new();
        for file in list_directory(&shard.path) {
            if file.metadata.is_file() && is_entry_name(&file.name, &shard.name) {
                let last_used = file.metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
                entries.push(EntryFile { path: file.path, size: size_on_disk(&file.metadata), last_used });
            }
        }
        shards.push(Shard { path: shard.path, size: size_on_disk(&shard.metadata), entries });
    }
    shards
}

struct ListedFile {
    path: PathBuf,
    name: String,
    metadata: Metadata,
}

/// Lists `directory`, leaving out what another link removes meanwhile.
fn list_directory(directory: &Path) -> Vec<ListedFile> {
    let Ok(children) = fs::read_dir(directory) else { return Vec::new() };
    let mut files = Vec::new();
    for child in children.flatten() {
        if let Ok(name) = child.file_name().into_string()
            && let Ok(metadata) = child.metadata()
        {
            files.push(ListedFile { path: child.path(), name, metadata });
        }
    }
    files
}

/// Returns whether `name` is that of an entry in the shard `shard_name`, finished or not.
fn is_entry_name(name: &str, shard_name: &str) -> bool {
    match name.strip_prefix(UNFINISHED_PREFIX) {
        Some(random) => random.len() == crash::RANDOM_NAME_LENGTH,
        // A key is written with two hexadecimal digits for each byte.
        None => is_hex(name, 2 * blake3::OUT_LEN) && name.starts_with(shard_name),
    }
}

fn is_hex(name: &str, length: usize) -> bool {
    name.len() == length && name.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Returns whether the file is what [`encode_entry`] gives for the key that is the file's name.
fn checksum_matches_name(path: &Path) -> io::Result<bool> {
    let Ok(key) = Hash::from_hex(path.file_name().unwrap_or_default().as_encoded_bytes()) else { return Ok(false) };
    let mut file = File::open(path)?;
    let mut checksum = [0; blake3::OUT_LEN];
    file.read_exact(&mut checksum)?;
    Ok(blake3::Hasher::new_keyed(key.as_bytes()).update_reader(file)?.finalize() == checksum)
}

fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::io(path)(error)),
        _ => Ok(()),
    }
}
