//! The symbol names that clang makes up for CUDA and HIP.
//!
//! Host code looks up a static kernel or device variable by name, so clang makes it global. To keep the name unique,
//! clang appends a mark and a *file hash*, as in `_ZL1kv__intern__b04fd23c98500190`.

use crate::model::{FileScope, UnstablePart};

/// The marks that come before a file hash.
const FILE_HASH_MARKS: [&str; 4] = [".intern.", "__intern__", ".static.", "__static__"];
/// Each HIP source file defines a *file marker*: a variable whose name is this prefix and the file hash.
const FILE_MARKER_PREFIX: &str = "__hip_cuid_";
/// The fewest characters of a file hash. A shorter number after a mark is part of a name that the user chose.
const SHORTEST_FILE_HASH: usize = 10;
/// When two objects have the same file hash, one of them gets a new hash that differs only in this many leading digits.
/// The last digits must stay, since an ELF string table shares tails: a name that ends in the hexadecimal digits `add`
/// may also hold the name of a function `add`.
const CHANGEABLE_DIGITS: usize = 6;

/// Whether `variable` is the array by which clang keeps the kernels and variables that only host code uses.
pub fn is_host_use_list(variable: &str) -> bool {
    variable == "__clang_gpu_used_external"
}

/// Whether `symbol` is the variable that each HIP source file defines under its file hash.
pub fn is_file_marker(symbol: &str) -> bool {
    symbol.starts_with(FILE_MARKER_PREFIX)
}

/// Whether `image` is worth parsing for static kernels and variables. Bitcode and ELF both store symbol names as plain
/// bytes, so a search for the marks misses none.
pub fn may_define_statics(image: &[u8]) -> bool {
    FILE_HASH_MARKS.iter().any(|mark| memchr::memmem::find(image, mark.as_bytes()).is_some())
}

/// Returns `symbol` up to the mark of its file hash, or all of it if it has none.
pub fn without_file_hash(symbol: &str) -> &str {
    for mark in FILE_HASH_MARKS {
        if let Some((name, _)) = symbol.split_once(mark) {
            return name;
        }
    }
    symbol
}

/// Returns the numbers that make up the file hash of `symbol`. They are *unstable*: they change with the way in which
/// the file is built, though its code does not.
///
/// The hash is usually one number. If clang was given no ID for the file, it is two with `_` between them: the inode,
/// and a hash of the macros.
pub fn unstable_parts(symbol: &str) -> Vec<UnstablePart<'_>> {
    let Some(hash_start) = hash_prefixes().find_map(|prefix| Some(symbol.rfind(prefix)? + prefix.len())) else {
        return Vec::new();
    };
    let Some(first) = number_at(symbol, hash_start, hash_start) else { return Vec::new() };
    let first_end = first.range.end;

    let mut parts = vec![first];
    if symbol[first_end..].starts_with('_')
        && let Some(second) = number_at(symbol, hash_start, first_end + 1)
    {
        parts.push(second);
    }
    parts
}

/// Returns the file hash of `symbol`, together with the mark before it. That text is the *file scope*, which all of the
/// file's static symbols with that mark share.
pub fn file_scope(symbol: &str) -> Option<FileScope<'_>> {
    let parts = unstable_parts(symbol);
    let hash = parts.first()?.range.start..parts.last()?.range.end;
    if hash.len() < SHORTEST_FILE_HASH {
        return None;
    }

    let prefix = hash_prefixes().find(|prefix| symbol[..hash.start].ends_with(prefix))?;
    Some(FileScope {
        text: &symbol[hash.start - prefix.len()..hash.end],
        id: prefix.len()..prefix.len() + CHANGEABLE_DIGITS,
    })
}

/// Returns each text that a file hash may follow.
fn hash_prefixes() -> impl Iterator<Item = &'static str> {
    FILE_HASH_MARKS.into_iter().chain([FILE_MARKER_PREFIX])
}

/// Returns the hexadecimal number at `offset` in `symbol`, as a part of the file hash that begins at `hash_start`.
fn number_at(symbol: &str, hash_start: usize, offset: usize) -> Option<UnstablePart<'_>> {
    let digits = symbol[offset..].bytes().take_while(u8::is_ascii_hexdigit).count();
    if digits == 0 {
        return None;
    }
    let end = offset + digits;
    Some(UnstablePart { range: offset..end, key: &symbol[hash_start..end], stable_text: "" })
}
