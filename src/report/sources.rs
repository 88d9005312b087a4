//! The source files that a report points at.

use std::path::Path;

const LARGEST_SOURCE: u64 = 4 << 20;

/// `None` if it is gone, too large, or no regular file.
pub fn read(path: &Path) -> Option<Vec<u8>> {
    path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= LARGEST_SOURCE)?;
    std::fs::read(path).ok()
}
