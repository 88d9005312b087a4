//! Reads the source files that a report refers to.

use std::path::Path;

const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// Returns the contents of the source file at `path`, unless it is unreadable, too large, or not a regular file.
pub fn read(path: &Path) -> Option<Vec<u8>> {
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_SOURCE_BYTES {
        return None;
    }
    std::fs::read(path).ok()
}
