//! SYCL: its post-link step on IR, and the registration of its images.
//!
//! A SYCL program becomes many device images, each of which stands alone. In Intel's compiler, DPC++, the tool
//! `sycl-post-link` splits the linked module, lowers specialization constants and describes each image to the runtime.
//! Here `slice/sycl.rs` decides what each image holds, and `job/sycl.rs` makes one image with the help of this module.

mod annotations;
pub mod constants;
mod container;
mod host_calls;
pub mod post_link;
pub mod properties;
pub mod property_sets;
mod registration;

pub use annotations::{is_builtin, is_image_scoped, is_importable, traits};
pub(super) use container::register_container;
pub use host_calls::host_calls;
pub use registration::package;
pub(super) use registration::{DescribedImages, register};

use crate::llvm;
use crate::names::demangle;
use crate::options::sycl::SyclOptions;
use crate::options::{DeviceOptions, Emit};
use crate::versions::Release;
use bytes::Bytes;
use post_link::{BadOption, PostLink};
use property_sets::PropertySet;
use serde::{Deserialize, Serialize};

/// One device image, with what the runtime is told about it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Image {
    pub code: Bytes,
    /// The image's kernels, and the functions that it offers to other images.
    pub entry_points: Vec<String>,
    pub properties: Vec<PropertySet>,
}

/// Why an image cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error(transparent)]
    Llvm(#[from] llvm::Error),
    #[error("`{}` reads a specialization constant whose name or default is not known", demangle(.function))]
    UnknownConstant { function: String },
    #[error("the specialization constant `{0}` holds something other than numbers")]
    NotNumbers(String),
    #[error("it reads a specialization constant, and in SPIR-V that needs the post-link option -spec-const=native")]
    NeedsNativeConstants,
}

/// The format of an image's code.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum OutputFormat {
    /// LLVM IR as text.
    Text,
    Bitcode,
    /// SPIR-V as text.
    Assembly,
    Spirv,
}

/// The SYCL runtimes, which differ in how the images are split by default and in how they are registered.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Runtime {
    Dpcpp,
    /// Upstream clang's runtime in the releases where it takes a descriptor, as that of DPC++ does.
    UpstreamWithDescriptor,
    /// Upstream clang's runtime in the releases where it takes one offload container.
    UpstreamWithContainer,
}

impl Runtime {
    /// Returns the runtime for code for `triple`. `compiler` is the LLVM release that compiled that code.
    pub fn new(triple: &str, options: &SyclOptions, compiler: &Release) -> Self {
        if options.is_dpcpp(triple) {
            Self::Dpcpp
        } else if compiler.registers_sycl_container {
            Self::UpstreamWithContainer
        } else {
            Self::UpstreamWithDescriptor
        }
    }
}

/// How the images of one SYCL target are made.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub runtime: Runtime,
    pub post_link: PostLink,
    pub format: OutputFormat,
}

impl Settings {
    /// Works out the settings for the images of `runtime` from the user's `options`.
    pub fn new(runtime: Runtime, options: &DeviceOptions) -> Result<Self, BadOption> {
        let post_link = match options.emit {
            Emit::SyclTable => PostLink::for_standalone_tool(&options.sycl)?,
            _ => PostLink::for_link(&options.sycl, runtime, options.slice)?,
        };
        let format = match options.emit {
            Emit::SyclTable if post_link.as_text => OutputFormat::Text,
            Emit::Ll => OutputFormat::Text,
            Emit::Bc | Emit::SyclTable => OutputFormat::Bitcode,
            Emit::Ptx | Emit::Asm => OutputFormat::Assembly,
            Emit::Obj | Emit::Image => OutputFormat::Spirv,
        };
        Ok(Self { runtime, post_link, format })
    }

    /// Returns the settings with which one image is compiled. They are part of the image's cache key.
    ///
    /// The settings leave out the split mode, since an image with given contents is the same however the program was
    /// split.
    pub fn for_one_image(&self) -> Self {
        Self { post_link: PostLink { split: None, ..self.post_link.clone() }, ..*self }
    }

    /// Returns the extension of a file that holds an image's code.
    pub fn extension(&self) -> &'static str {
        match self.format {
            OutputFormat::Text => "ll",
            OutputFormat::Bitcode => "bc",
            OutputFormat::Assembly => "spvasm",
            OutputFormat::Spirv => "spv",
        }
    }
}

/// The starts of the names of the functions that register SYCL's images.
pub(super) const REGISTRATION_PREFIXES: [&str; 2] = ["__sycl_register", "__sycl_unregister"];
