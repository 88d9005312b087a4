//! Tells from its metadata that a tool's file is the one that an earlier link has hashed. ptxas and nvlink have tens of
//! megabytes each, and hashing them would be a large share of a link that compiles little.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A smaller file is hashed about as quickly as its hash is looked up.
const MIN_SIZE: u64 = 256 << 10;
/// A file system's clock moves in ticks of up to two seconds, and two changes within one tick leave the same time. So
/// only a file that was last changed well before it is hashed is sure to get another time with its next change.
const MIN_AGE: Duration = Duration::from_secs(60);

/// Metadata that differs after any change to a file.
#[derive(Debug, PartialEq, serde::Serialize)]
pub struct FileStamp {
    path: Vec<u8>,
    device: u64,
    inode: u64,
    size: u64,
    modified: [i64; 2],
    /// The inode's change time, in seconds and nanoseconds. Unlike the other time, no program can set it back.
    changed: [i64; 2],
}

impl FileStamp {
    /// Returns the stamp of the file that `path` leads to. Returns `None` if the file is small, cannot be found, or was
    /// changed shortly before `now`.
    pub fn new(path: &Path, now: SystemTime) -> Option<Self> {
        let path = path.canonicalize().ok()?;
        let metadata = fs::metadata(&path).ok()?;
        let changed_at = UNIX_EPOCH + Duration::from_secs(metadata.ctime().try_into().ok()?);
        if metadata.len() < MIN_SIZE || now < changed_at + MIN_AGE {
            return None;
        }
        Some(Self {
            path: path.into_os_string().into_encoded_bytes(),
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.len(),
            modified: [metadata.mtime(), metadata.mtime_nsec()],
            changed: [metadata.ctime(), metadata.ctime_nsec()],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::FileExt;

    #[test]
    fn a_change_shows_even_if_it_keeps_the_size_and_the_modification_time() {
        let tool = tempfile::NamedTempFile::new().unwrap();
        let file = tool.as_file();
        file.set_len(MIN_SIZE).unwrap();
        let original = file.metadata().unwrap();
        assert_eq!(FileStamp::new(tool.path(), original.modified().unwrap()), None);

        let later = SystemTime::now() + 1000 * MIN_AGE;
        let stamp = FileStamp::new(tool.path(), later).unwrap();
        assert_eq!(FileStamp::new(tool.path(), later).unwrap(), stamp);

        // The file is changed until the file system's clock has ticked.
        while file.metadata().unwrap().modified().unwrap() == original.modified().unwrap() {
            file.write_all_at(b"patch", 0).unwrap();
        }
        file.set_modified(original.modified().unwrap()).unwrap();
        assert_ne!(FileStamp::new(tool.path(), later).unwrap(), stamp);
    }
}
