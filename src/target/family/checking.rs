//! How offlink checks an *image*, which is the linked device code for one target, after the device linker has made it.
//!
//! A missing symbol or a kernel with too few registers would otherwise show only at run time, if at all. So offlink
//! reads the image back, and compares the image with the expected symbols and with the objects that it was linked from.
//!
//! A target *family*, such as NVIDIA's GPUs or AMD's, is all the targets that share one LLVM backend and one linker.

use crate::formats;
use crate::formats::device_elf::{self, LinkSymbol};
use crate::target::{ObjectUsage, ResourceError, Target};
use std::collections::{BTreeSet, HashMap};

pub trait ImageChecks: Sync {
    /// Returns all the symbols of `object`, local ones too. The check finds in them what each object defines and
    /// imports.
    fn object_symbols<'a>(&self, object: &'a [u8]) -> formats::Result<Vec<LinkSymbol<'a>>> {
        device_elf::object_symbols(object)
    }

    /// Returns the symbols of `image` that its loader sees. By default those are the dynamic symbols, as for any shared
    /// library.
    fn loader_symbols<'a>(&self, image: &'a [u8]) -> formats::Result<Vec<LinkSymbol<'a>>> {
        device_elf::dynamic_symbols(image)
    }

    /// Returns whether the runtime can launch `kernel`. `exported` holds, by name, the global definitions among the
    /// image's [`Self::loader_symbols`]. By default the runtime needs only the kernel's own symbol.
    fn can_launch(&self, kernel: &str, exported: &HashMap<&str, &LinkSymbol>) -> bool {
        exported.contains_key(kernel)
    }

    /// Returns whether the linker was right to leave `name` undefined for the GPU's driver to define, though
    /// [`Linking::provides`](super::Linking::provides) does not list that name. If not, the image fails its check.
    ///
    /// `program_declares_it` returns whether any input has a symbol called `name`. It is a function because it searches
    /// all inputs.
    fn leaves_to_driver(&self, _name: &str, _program_declares_it: &dyn Fn() -> bool) -> bool {
        false
    }

    /// Checks that `image` gives each kernel the resources that the kernel uses with its callees. Fails too if the
    /// image has no record of the resources of one of the `expected_kernels`. The default checks nothing, since only a
    /// GPU reserves resources for a kernel.
    ///
    /// `slices` has one element for each *slice*, which is one of the independent modules that the program was compiled
    /// as. The element holds the usage of each object of that slice.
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
