//! The options that DPC++'s driver passes to its wrapper.

use crate::options::sycl::SyclOptions;
use std::path::PathBuf;

/// The driver leaves this one out, and Intel's wrapper adds images of its own instead.
const BFLOAT16_LIBRARY: &str = "libsycl-fallback-bfloat16.bc";

pub const OPTIONS: &[(&str, &str)] = &[
    ("sycl-post-link-options=WORDS", "The options of SYCL's post-link step"),
    ("sycl-module-split-mode=MODE", "The same as the post-link option -split=MODE"),
    ("sycl-allow-device-image-dependencies", "Let SYCL images call the functions of others"),
    ("sycl-device-libraries=FILE,...", "SYCL's device libraries, linked as far as needed"),
    ("sycl-device-library-location=DIR", "Their folder"),
    ("llvm-spirv-options=WORDS", "-spirv-max-version and -spirv-ext limit the SPIR-V that is written"),
    ("sycl-backend-compile-options=WORDS", "For the SYCL runtime's compiler"),
    ("sycl-target-link-options=WORDS", "For the SYCL runtime's linker"),
    ("sycl-device-link", "Write the registration object and run no host linker"),
    ("sycl-dump-device-code=DIR", "Also write each SPIR-V image there"),
    ("sycl-embed-ir", "Accepted, with no effect"),
    ("sycl-thin-lto", "Accepted, with no effect"),
    ("use-sycl-post-link-tool", "Accepted, with no effect"),
    ("no-use-sycl-post-link-tool", "Accepted, with no effect"),
    ("sycl-nvptx-device-libraries=FILE,...", "Accepted; code for that target is refused"),
    ("cpu-tool-arg=ARG", "Accepted; code for that target is refused"),
    ("gpu-tool-arg=ARG", "Accepted; code for that target is refused"),
    ("syclbin=STATE", "Refused"),
];

#[derive(Debug, Default)]
pub struct SyclArgs {
    pub options: SyclOptions,
    pub device_link_only: bool,
    pub dump_folder: Option<PathBuf>,
    library_names: Vec<String>,
    library_folder: PathBuf,
}

impl SyclArgs {
    pub fn read_option(&mut self, name: &str, value: &str) -> Result<(), String> {
        let options = &mut self.options;
        match name {
            "sycl-post-link-options" => options.post_link.extend(value.split_whitespace().map(str::to_owned)),
            "sycl-module-split-mode" => options.post_link.push(format!("-split={value}")),
            "sycl-allow-device-image-dependencies" => options.post_link.push("-allow-device-image-dependencies".into()),
            "sycl-device-libraries" => {
                options.from_dpcpp = true;
                self.library_names.extend(value.split(',').filter(|name| !name.is_empty()).map(str::to_owned));
            }
            "sycl-device-library-location" => self.library_folder = value.into(),
            "llvm-spirv-options" => {
                value.split_whitespace().try_for_each(|word| read_translator_word(options, word))?
            }
            "sycl-backend-compile-options" => options.compile_options.push(value.to_owned()),
            "sycl-target-link-options" => options.link_options.push(value.to_owned()),
            "sycl-device-link" => self.device_link_only = true,
            "sycl-dump-device-code" => self.dump_folder = Some(value.into()),
            "syclbin" => return Err("offlink does not write SYCLBIN files".into()),
            _ => {}
        }
        Ok(())
    }

    pub fn libraries(&self) -> impl Iterator<Item = PathBuf> {
        let bfloat16 =
            Some(self.library_folder.join(BFLOAT16_LIBRARY)).filter(|path| self.options.from_dpcpp && path.is_file());
        self.library_names.iter().map(|name| self.library_folder.join(name)).chain(bfloat16)
    }
}

/// The other options of llvm-spirv mean nothing to LLVM's own backend.
fn read_translator_word(options: &mut SyclOptions, word: &str) -> Result<(), String> {
    match word.trim_start_matches('-').split_once('=') {
        Some(("spirv-ext", list)) => options.extensions.extend(list.split(',').map(str::to_owned)),
        Some(("spirv-max-version", version)) => {
            let minor = version.strip_prefix("1.").and_then(|minor| minor.parse().ok());
            options.newest_spirv = Some(minor.ok_or_else(|| format!("`{version}` is not a version of SPIR-V"))?);
        }
        _ => {}
    }
    Ok(())
}
