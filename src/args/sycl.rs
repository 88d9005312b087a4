//! Declares the options that the driver of DPC++, Intel's SYCL compiler, passes to its `clang-linker-wrapper`.

use super::CommandLine;
use super::declaration::Affects::{Process, Program, SideOutput};
use super::declaration::{Declaration, shared_option, wrapper_option};
use crate::error::{Error, Result};
use crate::options::BadValue;
use crate::options::sycl::SyclOptions;
use std::path::PathBuf;

/// A device library that DPC++'s driver leaves out of `--sycl-device-libraries`, because Intel's wrapper adds this
/// library by itself, as separate images.
const BFLOAT16_LIBRARY: &str = "libsycl-fallback-bfloat16.bc";

#[derive(Debug, Default)]
pub struct SyclArgs {
    pub options: SyclOptions,
    /// Whether to write the host object that registers the images, and run no host linker.
    pub device_link_only: bool,
    /// The directory that gets a copy of each image.
    pub dump_directory: Option<PathBuf>,
    library_names: Vec<String>,
    library_directory: PathBuf,
}

impl SyclArgs {
    /// Returns the paths of the device libraries to link.
    pub fn libraries(&self) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> = self.library_names.iter().map(|name| self.library_directory.join(name)).collect();
        let bfloat16 = self.library_directory.join(BFLOAT16_LIBRARY);
        if self.options.from_dpcpp && bfloat16.is_file() {
            paths.push(bfloat16);
        }
        paths
    }
}

pub(super) fn declarations() -> Vec<Declaration> {
    const UNSUPPORTED_TARGET: &str = "Accepted and ignored. SYCL code for this option's target is an error";
    vec![
        shared_option("sycl-post-link-options", Program)
            .alias("post-link-options")
            .repeatable()
            .allow_hyphen_values()
            .text("OPTIONS", "Apply these options of sycl-post-link", |args, options| {
                args.sycl.options.post_link.extend(options.split_whitespace().map(str::to_owned))
            }),
        wrapper_option("sycl-module-split-mode", Program).text(
            "MODE",
            "Split SYCL images as sycl-post-link does with -split=MODE",
            |args, mode| args.sycl.options.post_link.push(format!("-split={mode}")),
        ),
        wrapper_option("sycl-allow-device-image-dependencies", Program)
            .flag("Let SYCL images call the functions of other images", |args| {
                args.sycl.options.post_link.push("-allow-device-image-dependencies".into())
            }),
        wrapper_option("sycl-device-libraries", Program).text(
            "FILE,...",
            "Link the needed parts of these SYCL device libraries",
            add_device_libraries,
        ),
        wrapper_option("sycl-device-library-location", Program).path(
            "DIR",
            "Look for the SYCL device libraries in DIR",
            |args, directory| args.sycl.library_directory = directory,
        ),
        wrapper_option("llvm-spirv-options", Program).fallible(
            "OPTIONS",
            "Limit the SPIR-V version and extensions, with -spirv-max-version and -spirv-ext",
            apply_llvm_spirv_options,
        ),
        wrapper_option("sycl-backend-compile-options", Program).text(
            "OPTIONS",
            "Store these options in the image, for the SYCL runtime's compiler",
            |args, options| args.sycl.options.compile_options.push(options),
        ),
        wrapper_option("sycl-target-link-options", Program).text(
            "OPTIONS",
            "Store these options in the image, for the SYCL runtime's linker",
            |args, options| args.sycl.options.link_options.push(options),
        ),
        wrapper_option("sycl-device-link", Program)
            .flag("Write the host object that registers the images, and run no host linker", |args| {
                args.sycl.device_link_only = true
            }),
        wrapper_option("sycl-dump-device-code", SideOutput).path(
            "DIR",
            "Also write each SPIR-V image to DIR",
            |args, directory| args.sycl.dump_directory = Some(directory),
        ),
        wrapper_option("sycl-embed-ir", Process).ignored_flag(),
        wrapper_option("sycl-thin-lto", Process).ignored_flag(),
        wrapper_option("use-sycl-post-link-tool", Process).ignored_flag(),
        wrapper_option("no-use-sycl-post-link-tool", Process).ignored_flag(),
        wrapper_option("sycl-nvptx-device-libraries", Program).text("FILE,...", UNSUPPORTED_TARGET, |_, _| {}),
        wrapper_option("cpu-tool-arg", Program).text("ARG", UNSUPPORTED_TARGET, |_, _| {}),
        wrapper_option("gpu-tool-arg", Program).text("ARG", UNSUPPORTED_TARGET, |_, _| {}),
        wrapper_option("syclbin", Program).fallible(
            "STATE",
            "Not supported: offlink does not write SYCLBIN files",
            |_, _| Err(Error::usage(BadValue::UnsupportedOutput("SYCLBIN"))),
        ),
    ]
}

/// Adds the libraries in the comma-separated `list`. Only the driver of DPC++ passes such a list, so the list also
/// shows which compiler has started the link.
fn add_device_libraries(args: &mut CommandLine, list: String) {
    args.sycl.options.from_dpcpp = true;
    args.sycl.library_names.extend(list.split(',').filter(|name| !name.is_empty()).map(str::to_owned));
}

/// Applies `-spirv-ext` and `-spirv-max-version`. The other options of llvm-spirv mean nothing to LLVM's own backend.
fn apply_llvm_spirv_options(args: &mut CommandLine, arguments: &str) -> Result<()> {
    let options = &mut args.sycl.options;
    for argument in arguments.split_whitespace() {
        match argument.trim_start_matches('-').split_once('=') {
            Some(("spirv-ext", list)) => options.extensions.extend(list.split(',').map(str::to_owned)),
            Some(("spirv-max-version", version)) => {
                let Some(minor) = version.strip_prefix("1.").and_then(|minor| minor.parse().ok()) else {
                    return Err(Error::usage(BadValue::SpirvVersion(version.to_owned())));
                };
                options.newest_spirv = Some(minor);
            }
            _ => {}
        }
    }
    Ok(())
}
