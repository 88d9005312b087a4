//! The options of SYCL's post-link step, as Intel's sycl-post-link takes them.

use crate::options::SliceMode;
use crate::options::sycl::SyclOptions;
use clap::error::{ContextKind, ErrorKind};
use clap::{Parser, ValueEnum};
use serde::{Deserialize, Serialize};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum Split {
    #[value(alias = "auto")]
    Source,
    Kernel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum Lowering {
    Native,
    Emulation,
}

#[derive(Clone, Debug, Parser, Serialize, Deserialize)]
#[command(no_binary_name = true, args_override_self = true, disable_help_flag = true)]
pub struct PostLink {
    #[arg(long)]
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

#[derive(Debug, thiserror::Error)]
pub enum BadOption {
    #[error("unknown post-link option {0}")]
    Unknown(String),
    #[error("bad post-link option {option}={value}")]
    Value { option: String, value: String },
    #[error("the post-link option {0} cannot go with -ir-output-only")]
    NeedsTable(&'static str),
}

impl PostLink {
    /// The options as they were given, which is how sycl-post-link takes them.
    pub fn as_given(given: &SyclOptions) -> Result<Self, BadOption> {
        let mut options = parse(given.post_link.iter().map(String::as_str))?;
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
                return Err(BadOption::NeedsTable(option));
            }
            options.split = None;
        }
        Ok(options)
    }

    /// The options with what the dialect of `triple` adds to them.
    pub fn completed(given: &SyclOptions, triple: &str, slice: SliceMode) -> Result<Self, BadOption> {
        let is_dpcpp = given.is_dpcpp(triple);
        let added = [(is_dpcpp, FOR_DPCPP), (is_dpcpp && given.registered, "-split=auto")];
        let added = added.into_iter().filter(|&(applies, _)| applies).flat_map(|(_, words)| words.split_whitespace());
        let mut options = parse(added.chain(given.post_link.iter().map(String::as_str)))?;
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
fn parse<'w>(words: impl Iterator<Item = &'w str>) -> Result<PostLink, BadOption> {
    let mut kept: Vec<String> = Vec::new();
    for word in words {
        let body = word.strip_prefix('-').ok_or_else(|| BadOption::Unknown(word.to_owned()))?.trim_start_matches('-');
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
        let option = argument.split(' ').next().unwrap_or_default().to_owned();
        match error.kind() {
            ErrorKind::UnknownArgument => BadOption::Unknown(option),
            _ => BadOption::Value { option, value: said(ContextKind::InvalidValue) },
        }
    })
}
