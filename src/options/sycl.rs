//! The settings of a SYCL link.

use super::SliceMode;
use clap::error::{ContextKind, ErrorKind};
use clap::{Parser, ValueEnum};
use serde::Serialize;

/// What Intel's wrapper puts before the driver's options, apart from the split.
const FOR_DPCPP: &str = "-properties -symbols -emit-param-info -emit-exported-symbols -emit-imported-symbols \
    -spec-const=native -emit-only-kernels-as-entry-points";
/// These concern only ESIMD code, which is refused, or the tool's own output.
const WITHOUT_EFFECT: [&str; 11] = [
    "O0",
    "O1",
    "O2",
    "O3",
    "Os",
    "Oz",
    "f",
    "device-lib-dir",
    "split-esimd",
    "lower-esimd",
    "lower-esimd-force-stateless-mem",
];

/// What the command line says.
#[derive(Clone, Debug, Default)]
pub struct SyclOptions {
    /// The words of each `--sycl-post-link-options`.
    pub post_link: Vec<String>,
    /// DPC++'s driver made the command line, whatever the triple.
    pub from_dpcpp: bool,
    /// The images go to a runtime, which takes any number of them.
    pub registered: bool,
    /// `-spirv-max-version=`, as its minor.
    pub newest_spirv: Option<u32>,
    /// The items of `-spirv-ext=`, such as `-all` or `+SPV_KHR_expect_assume`.
    pub extensions: Vec<String>,
    /// For the runtime's compiler and linker.
    pub compile_options: Vec<String>,
    pub link_options: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize)]
pub enum Split {
    #[value(alias = "auto")]
    Source,
    Kernel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize)]
pub enum Lowering {
    Native,
    Emulation,
}

/// The options of sycl-post-link.
#[derive(Clone, Debug, Parser, Serialize)]
#[command(no_binary_name = true, args_override_self = true, disable_help_flag = true)]
pub struct PostLink {
    #[arg(long)]
    #[serde(skip)]
    pub split: Option<Split>,
    #[arg(long)]
    pub spec_const: Option<Lowering>,
    #[arg(long)]
    pub generate_device_image_default_spec_consts: bool,
    #[arg(long)]
    pub emit_only_kernels_as_entry_points: bool,
    #[arg(long)]
    pub allow_device_image_dependencies: bool,
    #[arg(long)]
    pub properties: bool,
    #[arg(long)]
    pub symbols: bool,
    #[arg(long)]
    pub emit_param_info: bool,
    #[arg(long)]
    pub emit_exported_symbols: bool,
    #[arg(long)]
    pub emit_imported_symbols: bool,
    #[arg(long)]
    pub emit_kernel_names: bool,
    #[arg(long)]
    pub emit_program_metadata: bool,
    #[arg(long)]
    pub device_globals: bool,
    #[arg(long)]
    pub ir_output_only: bool,
    #[arg(long = "S")]
    pub as_text: bool,
    /// As upstream's link, which has no post-link step: every global definition stays.
    #[arg(skip)]
    pub keeps_all: bool,
}

impl SyclOptions {
    /// Whether code for `triple` goes to DPC++'s runtime, not to one for upstream clang.
    pub fn is_dpcpp(&self, triple: &str) -> bool {
        self.from_dpcpp || !triple.starts_with("spirv")
    }

    /// The options as they were given, which is how sycl-post-link takes them.
    pub fn as_given(&self) -> Result<PostLink, String> {
        let mut options = parse(self.post_link.iter().map(String::as_str))?;
        if options.ir_output_only {
            let needing_a_table = [
                (options.split == Some(Split::Kernel), "-split=kernel"),
                (options.symbols, "-symbols"),
                (options.emit_param_info, "-emit-param-info"),
                (options.emit_program_metadata, "-emit-program-metadata"),
                (options.emit_exported_symbols, "-emit-exported-symbols"),
                (options.generate_device_image_default_spec_consts, "-generate-device-image-default-spec-consts"),
            ];
            if let Some((_, option)) = needing_a_table.into_iter().find(|&(is_given, _)| is_given) {
                return Err(format!("the post-link option {option} cannot go with -ir-output-only"));
            }
            options.split = None;
        }
        Ok(options)
    }

    /// The options with what the dialect of `triple` adds to them.
    pub fn completed(&self, triple: &str, slice: SliceMode) -> Result<PostLink, String> {
        let is_dpcpp = self.is_dpcpp(triple);
        let added = [(is_dpcpp, FOR_DPCPP), (is_dpcpp && self.registered, "-split=auto")];
        let added = added.into_iter().filter(|&(applies, _)| applies).flat_map(|(_, words)| words.split_whitespace());
        let mut options = parse(added.chain(self.post_link.iter().map(String::as_str)))?;
        options.emit_only_kernels_as_entry_points &= !options.allow_device_image_dependencies;
        options.split = match slice {
            SliceMode::Auto => options.split,
            SliceMode::Kernel => Some(Split::Kernel),
            SliceMode::None => None,
        };
        options.keeps_all = !is_dpcpp && options.split.is_none() && !options.emit_only_kernels_as_entry_points;
        Ok(options)
    }
}

/// LLVM's tools take one dash or two, and `=true` or `=false` after a flag.
fn parse<'w>(words: impl Iterator<Item = &'w str>) -> Result<PostLink, String> {
    let mut kept: Vec<String> = Vec::new();
    for word in words {
        let body =
            word.strip_prefix('-').ok_or_else(|| format!("unknown post-link option {word}"))?.trim_start_matches('-');
        match body.split_once('=').unwrap_or((body, "true")) {
            (name, _) if WITHOUT_EFFECT.contains(&name) => {}
            (name, "true" | "1") => kept.push(format!("--{name}")),
            (name, "false" | "0") if PostLink::try_parse_from([format!("--{name}")]).is_ok() => {
                kept.retain(|flag| flag[2..] != *name)
            }
            _ => kept.push(format!("--{body}")),
        }
    }
    PostLink::try_parse_from(kept).map_err(|error| {
        let said = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
        let argument = said(ContextKind::InvalidArg).replacen("--", "-", 1);
        let option = argument.split(' ').next().unwrap_or_default();
        match error.kind() {
            ErrorKind::UnknownArgument => format!("unknown post-link option {option}"),
            _ => format!("bad post-link option {option}={}", said(ContextKind::InvalidValue)),
        }
    })
}
