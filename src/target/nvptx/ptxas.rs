//! ptxas: its command, and what it prints.

use super::{ptx, source_files};
use crate::error::{Error, Result};
use crate::formats::figures::Spills;
use crate::formats::response;
use crate::options::DeviceOptions;
use crate::session::Session;
use crate::target::assembler::AssemblerRules;
use crate::target::effects::Effect;
use crate::target::{Assembled, AssemblerSettings, Format, Scope};
use crate::tools::{Tool, Tools};
use std::borrow::Cow;
use std::collections::BTreeMap;

const DEFAULT_LEVEL: u8 = 3;
const DEEPEST_OPTIONS_FILE: usize = 8;

pub struct Ptxas;

impl AssemblerRules for Ptxas {
    fn format(&self) -> Format {
        Format { name: "ptx", extension: "ptx" }
    }

    fn reads(&self, text: &[u8]) -> bool {
        ptx::version(text).is_some()
    }

    fn find(&self, tools: &Tools) -> Result<Tool> {
        super::toolkit::find(tools, "ptxas")
    }

    fn extra_args(&self, session: &Session, options: &DeviceOptions) -> Result<Vec<String>> {
        expand_options_files(session, &options.ptxas_args, 0)
    }

    fn effects(&self, extra_args: &[String]) -> Vec<(String, Effect)> {
        super::ptxas_options::effects(extra_args)
    }

    fn args(&self, settings: &AssemblerSettings, text: &[u8], scope: Scope) -> Vec<String> {
        let level = format!("-O{}", settings.level.unwrap_or(DEFAULT_LEVEL));
        let mut args = vec!["-m64", "-arch", &settings.arch];
        if ptx::has_debug_info(text) {
            // ptxas refuses to optimize code with full debug information.
            args.extend(["-g", "--dont-merge-basicblocks", "--return-at-end"]);
        } else {
            args.push(&level);
            args.extend(settings.line_info.then_some("-lineinfo"));
        }
        args.extend(settings.extra_args.iter().map(String::as_str));
        args.extend((!user_wants_figures(settings)).then_some("-v"));
        args.push(if scope.is_whole_program { "-ewp" } else { "-c" });
        // The user's own limit may be lower still.
        let limit = scope.register_limit.map(|limit| users_register_limits(settings).fold(limit, u32::min));
        let limit = limit.map(|limit| format!("--device-function-maxrregcount={limit}"));
        args.into_iter().map(str::to_owned).chain(limit).collect()
    }

    fn seal<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        source_files::hide(text)
    }

    fn digest(&self, settings: &AssemblerSettings, mut object: Vec<u8>, said: String) -> Assembled {
        source_files::reveal(&mut object);
        let spills = spills(&said);
        let messages = if user_wants_figures(settings) { said } else { without_information(&said) };
        Assembled { object, messages, spills }
    }
}

fn users_register_limits(settings: &AssemblerSettings) -> impl Iterator<Item = u32> {
    let words: Vec<&str> = settings.extra_args.iter().flat_map(|word| word.split('=')).collect();
    let values = words.windows(2).filter(|pair| pair[0].ends_with("maxrregcount")).map(|pair| pair[1].parse());
    values.flatten().collect::<Vec<_>>().into_iter()
}

fn user_wants_figures(settings: &AssemblerSettings) -> bool {
    settings.extra_args.iter().any(|arg| arg == "-v" || arg == "--verbose")
}

/// Puts the words of each `--options-file` in its place. So they are in the cache's key, and the file need not be
/// found from the folder that ptxas runs in.
fn expand_options_files(session: &Session, words: &[String], depth: usize) -> Result<Vec<String>> {
    let (mut expanded, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        let (name, joined) = word.split_once('=').map_or((word.as_str(), None), |(name, files)| (name, Some(files)));
        let names_files = ["--options-file", "-optf"].contains(&name);
        let Some(files) = names_files.then(|| joined.or_else(|| words.next().map(String::as_str))).flatten() else {
            expanded.push(word.clone());
            continue;
        };
        for file in files.split(',') {
            if depth == DEEPEST_OPTIONS_FILE {
                return Err(Error::input(file, "ptxas's options files nest too deeply: does this one name itself?"));
            }
            let inner = response::split(&session.read_input(file.as_ref())?);
            let inner: Vec<String> = inner.iter().map(|word| word.to_string_lossy().into_owned()).collect();
            expanded.extend(expand_options_files(session, &inner, depth + 1)?);
        }
    }
    Ok(expanded)
}

/// By function. A cubin does not record them.
fn spills(verbose_output: &str) -> BTreeMap<String, Spills> {
    let found = verbose_output.split("Function properties for ").skip(1).filter_map(|rest| {
        let mut lines = rest.lines();
        let (name, figures) = (lines.next()?, lines.next()?);
        let bytes = |what| figures.split(',').find_map(|figure| figure.trim().strip_suffix(what)?.parse().ok());
        Some((
            name.to_owned(),
            Spills { store_bytes: bytes(" bytes spill stores")?, load_bytes: bytes(" bytes spill loads")? },
        ))
    });
    found.collect()
}

/// Leaves what ptxas would have printed without `-v`.
fn without_information(verbose_output: &str) -> String {
    let is_information = |line: &&str| line.starts_with("ptxas info") || line.contains(" bytes stack frame, ");
    verbose_output.lines().filter(|line| !is_information(line)).collect::<Vec<_>>().join("\n")
}
