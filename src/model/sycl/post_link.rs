//! Parses the options of SYCL's post-link step, which splits the linked module into images and describes each.
//!
//! The options are spelled as for `sycl-post-link`, the tool that does this step in Intel's compiler, DPC++.

use super::Runtime;
use crate::options::SliceMode;
use crate::options::sycl::SyclOptions;
use clap::error::{ContextKind, ErrorKind};
use clap::{Parser, ValueEnum};
use serde::{Deserialize, Serialize};

/// The options that DPC++'s linker wrapper puts before the user's. Its default for `-split` is added separately.
const DPCPP_DEFAULTS: &str = "-properties -symbols -emit-param-info -emit-exported-symbols -emit-imported-symbols \
    -spec-const=native -emit-only-kernels-as-entry-points";

/// The options that are accepted and ignored. They concern ESIMD code, which is refused, or the tool's own output.
const IGNORED_OPTIONS: [&str; 11] = [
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

/// Whether each source file or each kernel gets an image of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum Split {
    #[value(alias = "auto")]
    Source,
    Kernel,
}

/// Whether specialization constants become SPIR-V's own, or loads from a buffer that the runtime fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum Lowering {
    Native,
    Emulation,
}

/// The post-link options. Unless it says otherwise, each field is the `sycl-post-link` option of the same name.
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
    /// `-S`: write IR as text.
    #[arg(long = "S")]
    pub as_text: bool,
    /// Not an option: every global definition is kept, as in upstream clang's link, which has no post-link step.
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
    /// Parses only the options that the user gave, as `sycl-post-link` does when it is run on its own.
    pub fn for_standalone_tool(given: &SyclOptions) -> Result<Self, BadOption> {
        let mut options = parse(given.post_link.iter().map(String::as_str))?;
        if options.ir_output_only {
            if let Some(option) = options.first_option_needing_table() {
                return Err(BadOption::NeedsTable(option));
            }
            options.split = None;
        }
        Ok(options)
    }

    /// Parses the user's options. The defaults of the linker that belongs to `runtime` come first.
    ///
    /// `slice` is offlink's own choice of how finely to split, `--offlink-slice`.
    /// Unless that is `auto`, it overrides `-split`.
    pub fn for_link(given: &SyclOptions, runtime: Runtime, slice: SliceMode) -> Result<Self, BadOption> {
        let is_dpcpp = runtime == Runtime::Dpcpp;
        let mut arguments = Vec::new();
        if is_dpcpp {
            arguments.extend(DPCPP_DEFAULTS.split_whitespace());
            // In a link with a host program, the runtime takes any number of images, so the code is split by default.
            if given.registered {
                arguments.push("-split=auto");
            }
        } else if runtime == Runtime::UpstreamWithContainer && given.registered {
            arguments.push("-split=source");
        }
        arguments.extend(given.post_link.iter().map(String::as_str));

        let mut options = parse(arguments)?;
        if options.allow_device_image_dependencies {
            // Other images may call an image's exported functions, so those must be entry points too.
            options.emit_only_kernels_as_entry_points = false;
        }
        match slice {
            SliceMode::Auto => {}
            SliceMode::Kernel => options.split = Some(Split::Kernel),
            SliceMode::None => options.split = None,
        }
        if runtime == Runtime::UpstreamWithContainer && options.split.is_some() {
            // `clang-sycl-linker` makes images only for kernels.
            options.emit_only_kernels_as_entry_points |= !options.allow_device_image_dependencies;
        }
        options.keeps_all = !is_dpcpp && options.split.is_none() && !options.emit_only_kernels_as_entry_points;
        Ok(options)
    }

    /// Returns the first option in effect that needs `sycl-post-link`'s `.table` of output files,
    /// and so conflicts with `-ir-output-only`.
    fn first_option_needing_table(&self) -> Option<&'static str> {
        if self.split == Some(Split::Kernel) {
            Some("-split=kernel")
        } else if self.symbols {
            Some("-symbols")
        } else if self.emit_param_info {
            Some("-emit-param-info")
        } else if self.emit_program_metadata {
            Some("-emit-program-metadata")
        } else if self.emit_exported_symbols {
            Some("-emit-exported-symbols")
        } else if self.generate_device_image_default_spec_consts {
            Some("-generate-device-image-default-spec-consts")
        } else {
            None
        }
    }
}

/// Parses `arguments` as LLVM's tools do, which take one dash or two, and `=true` or `=false` after a flag.
fn parse<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Result<PostLink, BadOption> {
    let mut for_clap: Vec<String> = Vec::new();
    for argument in arguments {
        if !argument.starts_with('-') {
            return Err(BadOption::Unknown(argument.to_owned()));
        }
        let body = argument.trim_start_matches('-');
        let (name, value) = body.split_once('=').unwrap_or((body, "true"));
        if IGNORED_OPTIONS.contains(&name) {
            continue;
        }

        let flag = format!("--{name}");
        match value {
            "true" | "1" => for_clap.push(flag),
            // clap has no `--flag=false`, so the earlier uses of the flag are removed instead.
            "false" | "0" if is_known_flag(&flag) => for_clap.retain(|earlier| *earlier != flag),
            _ => for_clap.push(format!("--{body}")),
        }
    }
    PostLink::try_parse_from(for_clap).map_err(|error| translate_error(&error))
}

/// Whether `flag` is an option that takes no value.
fn is_known_flag(flag: &str) -> bool {
    PostLink::try_parse_from([flag]).is_ok()
}

/// Turns clap's `error` into one that spells the option with one dash, as LLVM's tools do.
fn translate_error(error: &clap::Error) -> BadOption {
    let detail = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let argument = detail(ContextKind::InvalidArg).replacen("--", "-", 1);
    let option = argument.split(' ').next().unwrap_or_default().to_owned();
    match error.kind() {
        ErrorKind::UnknownArgument => BadOption::Unknown(option),
        _ => BadOption::Value { option, value: detail(ContextKind::InvalidValue) },
    }
}
