//! SYCL: its post-link step on IR, and its registration.
//!
//! A SYCL program is many images, each of which stands alone. `slice/sycl.rs` decides what each holds, and
//! `job/sycl.rs` makes one.

mod annotations;
pub mod constants;
mod host_calls;
pub mod post_link;
pub mod properties;
pub mod property_sets;
mod registration;

pub use annotations::{is_builtin, is_image_scoped, is_importable, traits};
pub use host_calls::host_calls;
pub use registration::package;
pub(super) use registration::{Details, register};

use crate::llvm;
use crate::names::demangle;
use crate::options::{DeviceOptions, Emit};
use bytes::Bytes;
use post_link::{BadOption, PostLink};
use property_sets::PropertySet;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Image {
    pub code: Bytes,
    pub entry_points: Vec<String>,
    pub properties: Vec<PropertySet>,
}

/// Why an image cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Llvm(#[from] llvm::Error),
    #[error("`{}` reads a specialization constant whose name or default is not known", demangle(.function))]
    UnknownConstant { function: String },
    #[error("the specialization constant `{0}` holds something other than numbers")]
    NotNumbers(String),
    #[error("it reads a specialization constant, and in SPIR-V that needs the post-link option -spec-const=native")]
    NeedsNativeConstants,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Form {
    Text,
    Bitcode,
    Assembly,
    Spirv,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub post_link: PostLink,
    pub form: Form,
}

impl Settings {
    pub fn new(triple: &str, options: &DeviceOptions) -> Result<Self, BadOption> {
        let post_link = match options.emit {
            Emit::SyclTable => PostLink::as_given(&options.sycl)?,
            _ => PostLink::completed(&options.sycl, triple, options.slice)?,
        };
        let form = match options.emit {
            Emit::SyclTable if post_link.as_text => Form::Text,
            Emit::Ll => Form::Text,
            Emit::Bc | Emit::SyclTable => Form::Bitcode,
            Emit::Ptx | Emit::Asm => Form::Assembly,
            Emit::Obj | Emit::Image => Form::Spirv,
        };
        Ok(Self { post_link, form })
    }

    /// An image that is cut already is the same however the program was split.
    pub fn for_one_image(&self) -> Self {
        Self { post_link: PostLink { split: None, ..self.post_link.clone() }, form: self.form }
    }

    pub fn extension(&self) -> &'static str {
        match self.form {
            Form::Text => "ll",
            Form::Bitcode => "bc",
            Form::Assembly => "spvasm",
            Form::Spirv => "spv",
        }
    }
}
