//! Reads the source files that a report refers to.

use super::model::SourceLocation;
use super::source_text::blank_comments;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// Returns the contents of the source file at `path`, unless it is unreadable, too large, or not a regular file.
pub fn read(path: &Path) -> Option<Vec<u8>> {
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_SOURCE_BYTES {
        return None;
    }
    std::fs::read(path).ok()
}

/// A cache of source files, without their comments and literals. A file that could not be read is `None`.
#[derive(Default)]
pub struct SourceFiles {
    by_path: HashMap<PathBuf, Option<SourceFile>>,
}

struct SourceFile {
    text: String,
    /// The offset at which each line ends, before its line feed.
    line_ends: Vec<usize>,
}

impl SourceFiles {
    /// Returns the source text from the start of the file to the end of the line of `location`.
    pub fn up_to_line(&mut self, location: &SourceLocation) -> Option<&str> {
        let file = self.by_path.entry(location.path()?).or_insert_with_key(|path| {
            let text = blank_comments(&String::from_utf8_lossy(&read(path)?));
            let line_ends = text.match_indices('\n').map(|(offset, _)| offset).chain([text.len()]).collect();
            Some(SourceFile { text, line_ends })
        });
        let file = file.as_ref()?;
        // Lines and columns count from 1.
        let end = *file.line_ends.get(location.line?.checked_sub(1)? as usize)?;
        Some(&file.text[..end])
    }

    /// Returns the source text from `location` to the end of its line.
    pub fn rest_of_line(&mut self, location: &SourceLocation) -> Option<&str> {
        let line = self.up_to_line(location)?.rsplit('\n').next()?;
        line.get(location.column?.checked_sub(1)? as usize..)
    }
}
