//! How offlink checks an image of a family after it has linked it.
//!
//! A missing symbol or a kernel with too few registers would otherwise show only at run time, if at all. So offlink
//! reads the image back, and compares it with the symbols that it expects and with the objects that went into it.

use crate::formats;
use crate::formats::device_elf::{self, LinkSymbol};
use crate::target::{ObjectUsage, ResourceError, Target};
use std::collections::{BTreeSet, HashMap};

pub trait ImageChecks: Sync {
    /// Returns all the symbols of `object`, local ones too.
    fn object_symbols<'a>(&self, object: &'a [u8]) -> formats::Result<Vec<LinkSymbol<'a>>> {
        device_elf::object_symbols(object)
    }

    /// Returns the symbols of `image` that its loader sees.
    fn loader_symbols<'a>(&self, image: &'a [u8]) -> formats::Result<Vec<LinkSymbol<'a>>> {
        device_elf::dynamic_symbols(image)
    }

    /// Returns whether the runtime can launch `kernel` from an image whose loader sees the global definitions
    /// `exported`.
    fn can_launch(&self, kernel: &str, exported: &HashMap<&str, &LinkSymbol>) -> bool {
        exported.contains_key(kernel)
    }

    /// Returns whether the linker was right to leave `name` undefined for the driver, though
    /// [`Linking::provides`](super::Linking::provides) does not list it.
    fn leaves_to_driver(&self, _name: &str, _program_declares_it: &dyn Fn() -> bool) -> bool {
        false
    }

    /// Checks that `image` gives each kernel the resources that it uses with its callees, and records them for each of
    /// the `expected_kernels`. `slices` has the usage of the objects, grouped by the module that they were compiled
    /// from.
    fn check_resource_usage(
        &self,
        _target: &Target,
        _image: &[u8],
        _slices: &[Vec<&ObjectUsage>],
        _expected_kernels: &BTreeSet<String>,
    ) -> Result<(), ResourceError> {
        Ok(())
    }
}
