//! How a family's objects become one *image*, which is the linked device code for one target.
//!
//! A target *family*, such as NVIDIA's GPUs or AMD's, is all the targets that share one LLVM backend and one linker.
//!
//! offlink generates the objects in its own process, and then runs the family's linker on them. A kernel must reserve
//! the registers and the stack of all that it calls. Some linkers add those amounts up. For the other linkers, offlink
//! adds them up and patches the objects before the link.

use crate::error::{Error, Result};
use crate::formats;
use crate::options::DeviceOptions;
use crate::remark::Remark;
use crate::target::cpu::HostLibraries;
use crate::target::{BadTarget, ResourceUsage, Target};
use crate::tools::{Tool, Tools};
use bytes::Bytes;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

/// All that decides the linker's command for one image.
pub struct ImageLink<'a> {
    pub target: &'a Target,
    pub options: &'a DeviceOptions,
    /// The host's linker and libraries. Only a CPU image needs them.
    pub host: &'a HostLibraries,
    /// The symbols that the inputs refer to and do not define. Only a CPU image needs them.
    pub undefined: BTreeSet<&'a str>,
    /// The text that each object was assembled from. A text is empty if LLVM wrote the object itself.
    pub assembly: Vec<&'a [u8]>,
}

/// A linker's command line, without the objects.
pub struct LinkerCommand {
    /// The program, with the arguments that precede the objects.
    pub tool: Tool,
    /// The arguments that follow the objects and the user's own arguments.
    pub trailing_args: Vec<OsString>,
}

/// A memory of the GPU that the code needs more of than there is.
pub struct Overflow {
    pub address_space: u32,
    /// The symbol of the kernel that needs the memory, unless the whole image shares it.
    pub kernel: Option<String>,
    pub used: u64,
    pub limit: u64,
}

pub trait Linking: Sync {
    /// Returns whether the driver or the linker defines `symbol`, so that no input has to. The default lists the bounds
    /// of sections, which ELF linkers define.
    fn provides(&self, symbol: &str) -> bool {
        ["__start_", "__stop_", "__init_array_", "__fini_array_"].iter().any(|prefix| symbol.starts_with(prefix))
    }

    /// Returns whether offlink leaves undefined symbols for the linker to report, instead of failing before it
    /// compiles. That is for a family where only the linker knows all the symbols that the driver provides.
    fn linker_reports_undefined(&self) -> bool {
        false
    }

    /// Returns `object` with the resource usage of each of `kernels` raised to the amounts listed there, which include
    /// the kernel's callees. offlink calls this only for a family whose code generator fills in
    /// [`Generated::usage`](super::Generated::usage).
    fn raise_resource_usage(
        &self,
        _target: &Target,
        object: &[u8],
        _kernels: &BTreeMap<&str, ResourceUsage>,
    ) -> formats::Result<Vec<u8>> {
        Ok(object.to_vec())
    }

    /// Finds the linker, and returns its command for `link`. The default fails, for a family that has no linker.
    fn linker_command(&self, _tools: &Tools, link: &ImageLink) -> Result<LinkerCommand> {
        Err(Error::usage(BadTarget::Unsupported(link.target.triple.clone())))
    }

    /// Returns the linker's `image` without its debug information. The default is for a linker that takes GNU ld's
    /// options, which has been given `--strip-debug` and has left nothing to do.
    fn strip_linked_image(&self, image: Bytes) -> formats::Result<Bytes> {
        Ok(image)
    }

    /// Returns what the linker printed, in the form that the user should see.
    fn format_linker_messages(&self, messages: &str) -> String {
        messages.to_owned()
    }

    /// Returns the number of registers that a kernel's launch bounds allow, if the error `message` of the assembler or
    /// the linker says that a callee uses more. offlink then compiles again, with the callees held to that number.
    fn exceeded_register_limit(&self, _message: &str) -> Option<u32> {
        None
    }

    /// Returns the overflow that the error `message` of the backend, the assembler or the linker reports, if any.
    fn parse_overflow(&self, _message: &str) -> Option<Overflow> {
        None
    }

    /// Explains the undefined symbols that only this family's tools and libraries use. The rows are like those of
    /// `device_library/advice.rs`.
    fn undefined_symbol_causes(&self) -> &'static [(&'static str, &'static str, &'static str)] {
        &[]
    }

    /// Updates LLVM's remarks about the resource usage of kernels with the final values in the linked `image`.
    fn update_remarks(&self, _target: &Target, _image: &[u8], _remarks: &mut [&mut Remark]) -> formats::Result<()> {
        Ok(())
    }
}
