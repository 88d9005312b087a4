//! Recognizes the linker options that strip or compress debug sections. Their names are given without dashes.

use crate::error::{Error, Result};
use crate::options::debug_sections::DebugCompression;

/// Returns whether `name` is `s`, `S`, or one of their long forms.
pub(super) fn is_strip_option(name: &str) -> bool {
    matches!(name, "s" | "S")
        || abbreviates(name, "strip-all", "strip-a")
        || abbreviates(name, "strip-debug", "strip-de")
}

pub(super) fn is_compression_option(name: &str) -> bool {
    abbreviates(name, "compress-debug-sections", "compress-d")
}

/// Returns whether `name` is `option`, or an abbreviation of it that GNU ld takes: one no shorter than `shortest`.
fn abbreviates(name: &str, option: &str, shortest: &str) -> bool {
    name.starts_with(shortest) && option.starts_with(name)
}

/// Parses the value of `--compress-debug-sections` or `-gz`.
///
/// The host linkers have variants of a format that lld lacks, such as GNU ld's `zlib-gnu` and mold's `zstd:9`. An image
/// gets the plain format for those.
pub(super) fn parse_compression(value: &str) -> Result<DebugCompression> {
    let format = value.split_once(':').map_or(value, |(format, _level)| format);
    match format.to_lowercase().as_str() {
        "none" => Ok(DebugCompression::None),
        "zlib" | "zlib-gnu" | "zlib-gabi" => Ok(DebugCompression::Zlib),
        "zstd" => Ok(DebugCompression::Zstd),
        _ => Err(Error::Usage(format!("`{value}` is not a compression of debug sections: give none, zlib or zstd"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::args::wrapper;
    use crate::options::debug_sections::DebugSections;
    use crate::target::Target;
    use std::ffi::OsString;

    /// Returns what the wrapper's command `line` asks for the image of a CPU target.
    fn settings_for(line: &str) -> Result<DebugSections> {
        let arguments: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        let args = wrapper::parse(&arguments)?;
        assert_eq!(args.host.directives, [], "{line}");

        let device = args.device_args(&Target::new("x86_64-pc-linux-gnu", ""), &mut Default::default())?;
        assert!(device.options.linker_args.is_empty(), "{line}");
        Ok(device.options.debug_sections)
    }

    #[test]
    fn each_spelling_strips() {
        let lines = ["-s", "-S", "--strip-all", "-strip-debug", "--strip-de", "--device-linker=-s", "-S -soname x"];
        for line in lines {
            assert!(settings_for(line).unwrap().strip, "{line}");
        }
        for line in ["-shared", "--strip-discarded", "-soname -s", "--device-linker=aarch64-linux-gnu=-s"] {
            assert!(!settings_for(line).unwrap().strip, "{line}");
        }
    }

    #[test]
    fn last_compression_wins_and_the_device_linkers_come_last() {
        let cases = [
            ("--device-compiler=-gz", DebugCompression::Zlib),
            ("--compress-debug-sections zstd", DebugCompression::Zstd),
            ("--compress-debug=ZLIB-GNU", DebugCompression::Zlib),
            ("--compress-debug-sections=zlib --compress-debug-sections=zstd:9", DebugCompression::Zstd),
            ("--device-compiler=-gz=zstd --compress-debug-sections=none", DebugCompression::None),
            ("--device-linker=--compress-debug-sections=none --compress-debug-sections=zlib", DebugCompression::None),
            ("--device-linker=--compress-debug-sections --device-linker=zstd", DebugCompression::Zstd),
        ];
        for (line, compression) in cases {
            assert_eq!(settings_for(line).unwrap().compression, Some(compression), "{line}");
        }
    }

    #[test]
    fn unknown_compression_is_an_error_unless_the_host_linker_judges_it() {
        assert!(settings_for("--device-linker=--compress-debug-sections=xz").is_err());
        assert!(settings_for("--device-compiler=-gz=xz").is_err());
        assert_eq!(settings_for("--compress-debug-sections=xz").unwrap().compression, None);
    }
}
