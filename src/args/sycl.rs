//! The options that DPC++'s driver passes to its wrapper.

use super::declaration::{Declaration, both, wrapper};
use crate::error::Error;
use crate::options::BadValue;
use crate::options::sycl::SyclOptions;
use std::path::PathBuf;

/// The driver leaves this one out, and Intel's wrapper adds images of its own instead.
const BFLOAT16_LIBRARY: &str = "libsycl-fallback-bfloat16.bc";

#[derive(Debug, Default)]
pub struct SyclArgs {
    pub options: SyclOptions,
    pub device_link_only: bool,
    pub dump_folder: Option<PathBuf>,
    library_names: Vec<String>,
    library_folder: PathBuf,
}

impl SyclArgs {
    pub fn libraries(&self) -> impl Iterator<Item = PathBuf> {
        let bfloat16 =
            Some(self.library_folder.join(BFLOAT16_LIBRARY)).filter(|path| self.options.from_dpcpp && path.is_file());
        self.library_names.iter().map(|name| self.library_folder.join(name)).chain(bfloat16)
    }
}

pub(super) fn declarations() -> Vec<Declaration> {
    const REFUSED_LATER: &str = "Accepted; code for that target is refused";
    vec![
        both("sycl-post-link-options").alias("post-link-options").repeats().takes_dashes().text(
            "WORDS",
            "The options of SYCL's post-link step, as for sycl-post-link",
            |to, words| to.sycl.options.post_link.extend(words.split_whitespace().map(str::to_owned)),
        ),
        wrapper("sycl-module-split-mode").text("MODE", "The same as the post-link option -split=MODE", |to, mode| {
            to.sycl.options.post_link.push(format!("-split={mode}"))
        }),
        wrapper("sycl-allow-device-image-dependencies").flag("Let SYCL images call the functions of others", |to| {
            to.sycl.options.post_link.push("-allow-device-image-dependencies".into())
        }),
        wrapper("sycl-device-libraries").text(
            "FILE,...",
            "SYCL's device libraries, linked as far as needed",
            |to, list| {
                to.sycl.options.from_dpcpp = true;
                to.sycl.library_names.extend(list.split(',').filter(|name| !name.is_empty()).map(str::to_owned));
            },
        ),
        wrapper("sycl-device-library-location")
            .path("DIR", "Their folder", |to, folder| to.sycl.library_folder = folder),
        wrapper("llvm-spirv-options").checked(
            "WORDS",
            "-spirv-max-version and -spirv-ext limit the SPIR-V that is written",
            |to, words| {
                words
                    .split_whitespace()
                    .try_for_each(|word| read_translator_word(&mut to.sycl.options, word))
                    .map_err(Error::usage)
            },
        ),
        wrapper("sycl-backend-compile-options")
            .text("WORDS", "For the SYCL runtime's compiler", |to, words| to.sycl.options.compile_options.push(words)),
        wrapper("sycl-target-link-options")
            .text("WORDS", "For the SYCL runtime's linker", |to, words| to.sycl.options.link_options.push(words)),
        wrapper("sycl-device-link")
            .flag("Write the registration object and run no host linker", |to| to.sycl.device_link_only = true),
        wrapper("sycl-dump-device-code")
            .path("DIR", "Also write each SPIR-V image there", |to, folder| to.sycl.dump_folder = Some(folder)),
        wrapper("sycl-embed-ir").without_effect(),
        wrapper("sycl-thin-lto").without_effect(),
        wrapper("use-sycl-post-link-tool").without_effect(),
        wrapper("no-use-sycl-post-link-tool").without_effect(),
        wrapper("sycl-nvptx-device-libraries").text("FILE,...", REFUSED_LATER, |_, _| {}),
        wrapper("cpu-tool-arg").text("ARG", REFUSED_LATER, |_, _| {}),
        wrapper("gpu-tool-arg").text("ARG", REFUSED_LATER, |_, _| {}),
        wrapper("syclbin").checked("STATE", "Refused", |_, _| Err(Error::usage(BadValue::NotWritten("SYCLBIN")))),
    ]
}

/// The other options of llvm-spirv mean nothing to LLVM's own backend.
fn read_translator_word(options: &mut SyclOptions, word: &str) -> Result<(), BadValue> {
    match word.trim_start_matches('-').split_once('=') {
        Some(("spirv-ext", list)) => options.extensions.extend(list.split(',').map(str::to_owned)),
        Some(("spirv-max-version", version)) => {
            let minor = version.strip_prefix("1.").and_then(|minor| minor.parse().ok());
            options.newest_spirv = Some(minor.ok_or_else(|| BadValue::SpirvVersion(version.to_owned()))?);
        }
        _ => {}
    }
    Ok(())
}
