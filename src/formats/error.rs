//! The error for a file that is damaged, or that cannot be edited as asked.

use super::container::ContainerError;

/// The messages do not name the file, so the caller must add that.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("damaged object file: {0}")]
    Object(#[from] object::Error),
    #[error("damaged object file: a section lies outside it")]
    SectionOutside,
    #[error("only a 64-bit little-endian relocatable ELF file can be edited")]
    NotEditable,
    #[error("section `{0}` holds a name that cannot be changed")]
    UnchangeableString(String),
    #[error("{} offload container at byte {offset}: {cause}", if is_newer(cause) { "newer" } else { "damaged" })]
    Container { offset: usize, cause: ContainerError },
    #[error("damaged metadata: {0}")]
    Metadata(#[from] rmp_serde::decode::Error),
    #[error("kernel `{0}` has no descriptor")]
    NoDescriptor(String),
    #[error("damaged fat binary")]
    FatBinary,
    #[error("damaged offload bundle, or one that is not compressed with zstd")]
    Bundle,
    #[error("its offload bundles or fat binaries would unpack to more than {mebibytes} MiB, the limit for their size")]
    UnpacksTooLarge { mebibytes: u64 },
    #[error("`{0}` is not an NVIDIA architecture")]
    UnknownArchitecture(String),
    #[error("the image is neither a cubin nor PTX")]
    UnknownImage,
    #[error(transparent)]
    Compression(#[from] std::io::Error),
}

impl FormatError {
    /// Returns whether the file is not damaged, but has an offload container of a version that offlink does not know
    /// yet.
    pub fn is_newer_container(&self) -> bool {
        matches!(self, Self::Container { cause, .. } if is_newer(cause))
    }
}

/// Versions start at 1, and offlink knows all of them up to some version. So only an unknown version of 0 is damage.
fn is_newer(cause: &ContainerError) -> bool {
    matches!(cause, ContainerError::UnknownVersion(1..))
}
