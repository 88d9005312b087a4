//! Builds the command line of ptxas, and reads what ptxas prints.
//!
//! ptxas always runs with `-v` to print each function's spills, since a cubin does not record them. The user sees that
//! output only after asking for `-v` too.

use super::{batch, ptx, ptxas_options, source_files, toolkit};
use crate::error::{Error, Result};
use crate::formats::resources::Spills;
use crate::formats::response;
use crate::options::DeviceOptions;
use crate::session::Session;
use crate::target::effects::Effect;
use crate::target::{Assembled, AssemblerInput, AssemblerRules, AssemblerSettings, AssemblyScope, Batch, Format};
use crate::tools::{Tool, Tools};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// The optimization level of ptxas if the user chose none.
const DEFAULT_LEVEL: u8 = 3;
const MAX_OPTIONS_FILE_DEPTH: usize = 8;

pub struct Ptxas;

impl AssemblerRules for Ptxas {
    fn input_format(&self) -> Format {
        Format { name: "ptx", extension: "ptx" }
    }

    fn recognizes(&self, text: &[u8]) -> bool {
        ptx::version(text).is_some()
    }

    fn find(&self, tools: &Tools) -> Result<Tool> {
        toolkit::find(tools, "ptxas")
    }

    fn extra_args(&self, session: &Session, options: &DeviceOptions) -> Result<Vec<String>> {
        expand_options_files(session, &options.ptxas_args, 0)
    }

    fn effects(&self, extra_args: &[String]) -> Vec<(String, Effect)> {
        ptxas_options::effects(extra_args)
    }

    fn args(&self, settings: &AssemblerSettings, text: &[u8], scope: AssemblyScope) -> Vec<String> {
        let mut args: Vec<String> = vec!["-m64".into(), "-arch".into(), settings.arch.clone()];
        if ptx::has_debug_info(text) {
            // ptxas refuses to optimize code with full debug information.
            args.extend(["-g", "--dont-merge-basicblocks", "--return-at-end"].map(String::from));
        } else {
            args.push(format!("-O{}", settings.level.unwrap_or(DEFAULT_LEVEL)));
            if settings.line_info {
                args.push("-lineinfo".into());
            }
        }

        args.extend_from_slice(&settings.extra_args);
        if !user_wants_verbose_output(settings) {
            args.push("-v".into());
        }

        // `-ewp` compiles the text as an extensible whole program, and `-c` as a relocatable object.
        args.push(if scope.is_whole_program { "-ewp" } else { "-c" }.into());
        if let Some(limit) = scope.register_limit {
            args.push(format!("--device-function-maxrregcount={}", lower_to_users_limit(settings, limit)));
        }
        args
    }

    /// Hides the paths of the source files, whose times and sizes ptxas would write into the cubin.
    fn isolate_input<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        source_files::hide_paths(text)
    }

    /// Restores the hidden paths in the cubin, and reads the spills from what ptxas printed for `-v`.
    fn finish(&self, settings: &AssemblerSettings, mut object: Vec<u8>, printed: String) -> Assembled {
        source_files::restore_paths(&mut object);
        let spills = printed.split("Function properties for ").skip(1).filter_map(parse_spills);
        let spills: BTreeMap<String, Spills> = spills.collect();
        let messages = if user_wants_verbose_output(settings) { printed } else { without_verbose_lines(&printed) };
        Assembled { object, messages, spills }
    }

    fn may_share_runs(&self, settings: &AssemblerSettings) -> bool {
        batch::are_known(settings)
    }

    fn batches<'t>(&self, settings: &AssemblerSettings, inputs: &[AssemblerInput<'t>]) -> Vec<Box<dyn Batch + 't>> {
        batch::group(settings, inputs)
    }
}

/// Returns the lowest of `limit` and the register limits among the user's own arguments.
fn lower_to_users_limit(settings: &AssemblerSettings, mut limit: u32) -> u32 {
    let tokens: Vec<&str> = settings.extra_args.iter().flat_map(|arg| arg.split('=')).collect();
    for pair in tokens.windows(2) {
        if pair[0].ends_with("maxrregcount")
            && let Ok(users_limit) = pair[1].parse()
        {
            limit = limit.min(users_limit);
        }
    }
    limit
}

fn user_wants_verbose_output(settings: &AssemblerSettings) -> bool {
    settings.extra_args.iter().any(|arg| arg == "-v" || arg == "--verbose")
}

/// Returns `args` with each `--options-file` replaced by the arguments in that file. Those arguments are then part of
/// the cache key, and the file need not be found from the directory that ptxas runs in. `depth` is the number of
/// options files that `args` are nested in.
fn expand_options_files(session: &Session, args: &[String], depth: usize) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        let files = match arg.split_once('=') {
            Some((name, files)) if is_options_file_option(name) => Some(files),
            None if is_options_file_option(arg) => args.next().map(String::as_str),
            _ => None,
        };
        let Some(files) = files else {
            expanded.push(arg.clone());
            continue;
        };

        for file in files.split(',') {
            if depth == MAX_OPTIONS_FILE_DEPTH {
                return Err(Error::input(file, "ptxas's options files nest too deeply: does this one name itself?"));
            }
            let in_file = response::split(&session.read_input(file.as_ref())?);
            let in_file: Vec<String> = in_file.iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
            expanded.extend(expand_options_files(session, &in_file, depth + 1)?);
        }
    }
    Ok(expanded)
}

fn is_options_file_option(name: &str) -> bool {
    matches!(name, "--options-file" | "-optf")
}

/// Parses what follows "Function properties for ": a function's symbol, and a line such as "8 bytes stack frame, 4
/// bytes spill stores, 4 bytes spill loads".
fn parse_spills(properties: &str) -> Option<(String, Spills)> {
    let mut lines = properties.lines();
    let symbol = lines.next()?;
    let sizes = lines.next()?;

    let number_before = |suffix| sizes.split(',').find_map(|size| size.trim().strip_suffix(suffix)?.parse().ok());
    let store_bytes = number_before(" bytes spill stores")?;
    let load_bytes = number_before(" bytes spill loads")?;
    Some((symbol.to_owned(), Spills { store_bytes, load_bytes }))
}

/// Returns what ptxas would have printed without `-v`.
fn without_verbose_lines(printed: &str) -> String {
    let is_verbose = |line: &&str| line.starts_with("ptxas info") || line.contains(" bytes stack frame, ");
    printed.lines().filter(|line| !is_verbose(line)).collect::<Vec<_>>().join("\n")
}
