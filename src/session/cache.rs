//! The cache on disk: values by the hash of all that decides them.
//!
//! An entry is a checksum and a value, renamed into place when whole. The checksum covers the key, so a
//! damaged or misplaced entry is a miss. No failure here may fail a link, so errors are dropped.

use crate::error::{Error, Result};
use blake3::Hash;
use object::Object;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

const DEFAULT_SIZE_LIMIT: u64 = 5 << 30;
/// Holds the running total of the entries' sizes, so that a link need not list them.
const LEDGER: &str = "size";
/// Starts the name of an entry that is being written.
const UNFINISHED: &str = ".tmp";
/// The total is counted anew this often, since a killed link does not add its share.
const RECOUNT_AFTER: Duration = Duration::from_secs(24 * 3600);

pub struct Cache {
    /// `None` if the cache is off.
    folder: Option<PathBuf>,
    added: AtomicU64,
}

pub struct Entry {
    path: PathBuf,
    pub size: u64,
    used: SystemTime,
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
            let bytes = super::read_file(&path).unwrap_or_default();
            // A build ID is the linker's hash of the file, and spares us reading it all.
            let build_id = object::File::parse(&bytes[..]).ok().and_then(|file| file.build_id().ok()?);
            hasher.update(build_id.unwrap_or(&bytes));
        }
        hasher.finalize()
    })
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
        let chosen = std::env::var_os("OFFLINK_CACHE_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        Self { folder: chosen.or_else(|| Some(user_folder()?.join("slices"))), ..Self::off() }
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
            fs::create_dir_all(folder)?;
            let mut file = super::crash::make_temporary(folder, UNFINISHED, |path| File::create_new(path))?;
            file.write_all(entry)?;
            file.persist(&path)?;
            self.added.fetch_add(entry.len() as u64, Relaxed);
            Ok(())
        };
        drop(write());
    }

    /// The value under `key`, made and stored if it is not there.
    pub fn remember<T: Serialize + DeserializeOwned>(&self, key: &Hash, make: impl FnOnce() -> Result<T>) -> Result<T> {
        self.get(key).map_or_else(|| make().inspect(|value| self.put(key, value)), Ok)
    }

    /// Only files that we wrote, in case the folder is shared with others. Unfinished ones count too.
    pub fn entries(&self) -> Vec<Entry> {
        let children = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        let is_hex = |entry: &fs::DirEntry, length| {
            entry
                .file_name()
                .to_str()
                .is_some_and(|name| name.len() == length && name.bytes().all(|byte| byte.is_ascii_hexdigit()))
        };
        let shards = self.folder.iter().flat_map(|folder| children(folder)).filter(|shard| is_hex(shard, 2));
        let files = shards.flat_map(|shard| children(&shard.path()));
        files
            .filter(|file| {
                is_hex(file, 2 * blake3::OUT_LEN)
                    || file.file_name().as_encoded_bytes().starts_with(UNFINISHED.as_bytes())
            })
            .filter_map(|file| {
                let metadata = file.metadata().ok()?;
                Some(Entry { path: file.path(), size: metadata.len(), used: metadata.modified().ok()? })
            })
            .collect()
    }

    pub fn clear(&self) -> Result<()> {
        let paths = self
            .entries()
            .into_iter()
            .map(|entry| entry.path)
            .chain(self.folder.iter().map(|folder| folder.join(LEDGER)));
        paths.into_iter().try_for_each(|path| match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::io(&path)(error)),
            _ => Ok(()),
        })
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
        let mut entries = self.entries();
        let mut total: u64 = entries.iter().map(|entry| entry.size).sum();
        // Leaves room, so that the next link need not trim again.
        let goal = if total > limit { limit / 10 * 9 } else { limit };
        entries.sort_by_key(|entry| entry.used);
        for entry in entries {
            if total > goal && fs::remove_file(&entry.path).is_ok() {
                total -= entry.size;
            }
        }
        total
    }
}
