//! What a link does with the debug sections of its device images.

/// The format in which ELF debug sections are compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugCompression {
    None,
    Zlib,
    Zstd,
}

/// What `-s`, `-S` and `--compress-debug-sections` ask for.
///
/// These settings act on the linked image and never on a compile job. So they cannot change a kernel's code, they cause
/// no cache miss, and the report of the link keeps its source lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DebugSections {
    /// Whether the debug sections are dropped. Even `-s` drops no symbol table, since the GPUs' loaders look kernels up
    /// in `.symtab`.
    pub strip: bool,
    /// The format that an option names. Without one, the linker's default holds.
    pub compression: Option<DebugCompression>,
}

impl DebugSections {
    /// Applies the settings of options that come `later` than those of `self`. No option undoes a strip.
    pub fn override_with(&mut self, later: Self) {
        self.strip |= later.strip;
        self.compression = later.compression.or(self.compression);
    }

    /// Returns the arguments that ask GNU ld, or a linker like it, for these settings.
    pub fn gnu_linker_args(self) -> Vec<&'static str> {
        let mut args = Vec::new();
        if self.strip {
            args.push("--strip-debug");
        }
        if let Some(compression) = self.compression {
            args.push(match compression {
                DebugCompression::None => "--compress-debug-sections=none",
                DebugCompression::Zlib => "--compress-debug-sections=zlib",
                DebugCompression::Zstd => "--compress-debug-sections=zstd",
            });
        }
        args
    }
}
