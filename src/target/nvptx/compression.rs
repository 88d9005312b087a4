//! Chooses how the members of a fat binary are compressed, and compresses them.
//!
//! The CUDA driver unpacks the members. Every driver reads LZ4, but only those from CUDA 12.4 on read zstd, and a
//! program must run on every driver of its toolkit's major release. So offlink chooses as `fatbinary` does: zstd is the
//! default from CUDA 13 on, and with CUDA 12.8 or 12.9 the user has to ask for it.

use crate::formats::{Result, device_elf, host};
use crate::target::{Compression, PackageMember};
use object::{Object, ObjectSection};

/// The first toolkit whose `fatbinary` has `--compress-mode`, and whose other tools read zstd.
const FIRST_WITH_ZSTD: Release = Release { major: 12, minor: 8 };
/// The first toolkit whose programs need a driver that reads zstd anyway.
const FIRST_WITH_ZSTD_BY_DEFAULT: Release = Release { major: 13, minor: 0 };

/// `LZ4_MAX_INPUT_SIZE`: the largest block that LZ4's own decoder is made for.
const MAX_LZ4_INPUT: usize = 0x7E00_0000;

/// A release of the CUDA toolkit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Release {
    major: u32,
    minor: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Lz4,
    Zstd { level: i32 },
}

impl Codec {
    /// Chooses the codec for a fat binary of `members`, by the toolkit that linked the cubins among them.
    pub fn choose(members: &[PackageMember], compression: Compression) -> Self {
        let release = members.iter().filter_map(|member| toolkit_release(&member.image)).max();
        Self::for_release(release.unwrap_or_default(), compression)
    }

    /// Only zstd has levels, so a user who names a level asks for zstd.
    fn for_release(release: Release, compression: Compression) -> Self {
        let first_release = if compression.level.is_some() { FIRST_WITH_ZSTD } else { FIRST_WITH_ZSTD_BY_DEFAULT };
        if release >= first_release { Self::Zstd { level: compression.zstd_level() } } else { Self::Lz4 }
    }

    /// Returns `bytes` compressed, or `None` if they are too large for that. An entry's header has only 32 bits for the
    /// compressed size.
    pub fn compress(self, bytes: &[u8]) -> Result<Option<Vec<u8>>> {
        let packed = match self {
            Self::Lz4 if bytes.len() > MAX_LZ4_INPUT => return Ok(None),
            Self::Lz4 => lz4_flex::block::compress(bytes),
            Self::Zstd { level } => zstd::bulk::compress(bytes, level)?,
        };
        Ok(if u32::try_from(packed.len()).is_ok() { Some(packed) } else { None })
    }
}

/// Returns the release of the newest tool that worked on `cubin`. Returns `None` if `cubin` is something else, as PTX.
fn toolkit_release(cubin: &[u8]) -> Option<Release> {
    let header = device_elf::header(cubin)?;
    let file = host::parse(cubin).ok()?;
    let Some(note) = file.section_by_name(".note.nv.tkinfo") else {
        // A cubin without that note has the release in `e_version`, as 129 for 12.9.
        let number = header.e_version.get(object::LittleEndian);
        return Some(Release { major: number / 10, minor: number % 10 });
    };

    // The note has each tool's text of `--version`, such as "Cuda compilation tools, release 13.2, V13.2.51".
    let text = String::from_utf8_lossy(note.data().ok()?);
    text.split("tools, release ").skip(1).filter_map(parse_release).max()
}

/// Parses the `13.2,` that starts `text`.
fn parse_release(text: &str) -> Option<Release> {
    let (major, minor) = text.split_once(',')?.0.split_once('.')?;
    Some(Release { major: major.parse().ok()?, minor: minor.parse().ok()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zstd_is_chosen_only_where_the_toolkit_has_it() {
        let cases = [
            ("11.8,", Some(9), Codec::Lz4),
            ("12.6,", Some(9), Codec::Lz4),
            ("12.8,", Some(9), Codec::Zstd { level: 9 }),
            ("12.9,", None, Codec::Lz4),
            ("13.0,", None, Codec::Zstd { level: 3 }),
        ];
        for (release, level, codec) in cases {
            assert_eq!(Codec::for_release(parse_release(release).unwrap(), Compression { level }), codec, "{release}");
        }
    }
}
