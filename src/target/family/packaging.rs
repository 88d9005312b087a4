//! A vendor's own container for device code, which offlink calls a *package*.
//!
//! An *image* is the linked device code for one architecture. The runtimes of CUDA and HIP do not load bare images.
//! Each loads a package with one image for each architecture: a fat binary or an offload bundle. offlink writes
//! packages into the program, and reads them from inputs and programs.

use crate::formats::container::Model;
use crate::formats::{self, FormatError};
use crate::target::Target;
use bytes::Bytes;

/// One image in a package.
pub struct PackageMember {
    pub arch: String,
    pub image: Bytes,
}

/// What `--compress` asks for. Each package format chooses its own method.
#[derive(Clone, Copy)]
pub struct Compression {
    /// The value of `--compression-level`, if the user gave one.
    pub level: Option<i32>,
}

impl Compression {
    pub fn zstd_level(self) -> i32 {
        self.level.unwrap_or(zstd::DEFAULT_COMPRESSION_LEVEL)
    }
}

pub trait Packaging: Sync {
    /// Returns the programming model, such as CUDA, whose runtime loads these packages.
    fn model(&self) -> Model;

    /// Returns the names of the sections that hold packages in a host file. offlink looks there to list a file's
    /// images.
    fn sections(&self) -> &'static [&'static str] {
        &[]
    }

    /// Returns the section of a host object in which the vendor's compiler, such as nvcc, puts device code that is
    /// still to be linked. offlink links that code in too.
    fn unlinked_section(&self) -> Option<&'static str> {
        None
    }

    /// Returns a package of `members`, which is compressed if `compression` is given. The default fails, for a format
    /// that offlink only reads.
    fn pack(&self, _members: &[PackageMember], _compression: Option<Compression>) -> formats::Result<Vec<u8>> {
        Err(FormatError::UnknownImage)
    }

    /// Returns the images of all packages in `section`, or `None` if the section holds something else.
    fn unpack(&self, section: &Bytes) -> Option<formats::Result<Vec<PackageMember>>>;

    /// Returns the device code in `section` that can be linked for `target`. `section` is the contents of an
    /// [`Self::unlinked_section`].
    fn linkable_code(&self, _target: &Target, _section: &Bytes) -> formats::Result<Vec<Bytes>> {
        Ok(Vec::new())
    }
}
