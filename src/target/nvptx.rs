//! NVPTX: PTX from LLVM, assembled by ptxas and joined by nvlink.

use super::Target;
use crate::error::{Error, Result};
use crate::formats::fatbin::sm_number;
use crate::formats::ptx::{self, Spills};
use crate::formats::response;
use crate::llvm::{self, FileType, Machine, Module, Value};
use crate::options::DeviceOptions;
use crate::session::{Session, Tool, ToolIdentity};
use serde::Serialize;
use std::collections::BTreeMap;

/// `__constant__` memory. An image has 64 KiB of it, so nothing there is copied.
pub const CONSTANT_ADDRESS_SPACE: u32 = 4;

const DEEPEST_OPTIONS_FILE: usize = 8;

/// The newest PTX that our LLVM can write.
const NEWEST_PTX: u32 = if llvm::MAJOR == 19 { 85 } else { 90 };

/// What nvlink leaves for the driver, and `__nvvm_reflect`, which LLVM's own backend answers.
pub fn driver_supplies(symbol: &str) -> bool {
    ["vprintf", "vfprintf", "malloc", "free", "__assertfail", "__profile", "__nv_aligned_device_malloc"]
        .contains(&symbol)
        || ["__cuda_syscall", "cnp", "cudaGraph", "__nvvm_reflect", "__init_array_", "__fini_array_"]
            .iter()
            .any(|start| symbol.starts_with(start))
}

/// Whether PTX can spell `name`. LLVM mends only the names of local symbols.
pub fn is_valid_name(name: &str) -> bool {
    crate::symbols::is_c_identifier(&name.replace('$', "_"))
}

/// The oldest PTX that knows `arch`.
fn oldest_ptx(arch: &str) -> u32 {
    match sm_number(arch).unwrap_or_default() {
        _ if arch.ends_with('f') => 88,
        0..75 => 61,
        75..80 => 63,
        80..86 => 70,
        86 => 71,
        87 => 74,
        90 if arch.ends_with('a') => 80,
        89 | 90 => 78,
        100 | 101 => 86,
        120 => 87,
        103 | 121 => 88,
        _ => 90,
    }
}

/// The newest PTX that ptxas takes, from the `release 12.9` in its version text.
fn newest_ptx_for(ptxas_version: &str) -> Option<u32> {
    let (major, minor) = ptxas_version.split_once("release ")?.1.split_once(',')?.0.split_once('.')?;
    Some(match (major.parse::<u32>().ok()?, minor.parse::<u32>().ok()?) {
        (10, minor) => 63 + minor,
        (12, minor @ (6 | 8 | 9)) => 79 + minor,
        (major, minor) => major.checked_sub(4)? * 10 + minor.min(9),
    })
}

/// Replaces the `+ptxNN` among `features` by one: the highest, within what ptxas and the processor allow.
pub fn choose_ptx_version(features: &mut Vec<String>, target: &Target, assembler: Option<&Assembler>) {
    let version = |feature: &String| feature.strip_prefix("+ptx")?.parse::<u32>().ok();
    let installed = assembler.and_then(|assembler| newest_ptx_for(&assembler.identity.version));
    let wanted = features.iter().filter_map(version).max().or(installed).unwrap_or_default();
    let chosen = wanted.min(installed.unwrap_or(NEWEST_PTX)).min(NEWEST_PTX).max(oldest_ptx(&target.arch));
    features.retain(|feature| version(feature).is_none());
    features.push(format!("+ptx{chosen}"));
}

/// PTX that depends on `module` alone. It ends up in the cubin when there is line information.
pub fn emit_ptx(machine: &Machine, module: &mut Module) -> Result<Vec<u8>, String> {
    declare_bits_as_bytes(module);
    // LLVM would order a variable's dependencies by their addresses in memory.
    module.order_variables();
    let ptx = machine.emit(module, FileType::Assembly)?;
    Ok(if llvm::MAJOR == 19 { renumber_calls(&ptx) } else { ptx })
}

/// LLVM defines a variable of one bit as a byte, but declares it as a predicate, which ptxas allows only in a register.
fn declare_bits_as_bytes(module: &mut Module) {
    let is_declared_bit = |value: &Value| value.is_variable() && value.is_declaration() && module.holds_one_bit(*value);
    let bits = module.symbols().into_iter().filter(is_declared_bit);
    let bits: Vec<(String, u32)> = bits.map(|variable| (variable.name(), variable.address_space())).collect();
    for (name, address_space) in bits {
        module.redeclare(&name, address_space, 1, 1);
    }
}

/// For a module that gets no PTX. LLVM remembers its annotations by address until it has written that, and would
/// give them to the next module there. This leaves the module empty.
pub fn forget_annotations(machine: &Machine, module: &mut Module) -> Result<(), String> {
    module.drop_definitions(|value| !value.is_declaration());
    machine.emit(module, FileType::Assembly).map(drop)
}

/// LLVM 19 numbers calls with one counter for all threads.
fn renumber_calls(ptx: &[u8]) -> Vec<u8> {
    const NUMBERED: [&[u8]; 4] = [b"\t{ // callseq ", b"\t} // callseq ", b"\tprototype_", b"\t, prototype_"];
    let (mut renumbered, mut calls) = (Vec::with_capacity(ptx.len()), 0);
    for line in ptx.split_inclusive(|&byte| byte == b'\n') {
        let Some((start, rest)) = NUMBERED.iter().find_map(|&start| Some((start, line.strip_prefix(start)?))) else {
            renumbered.extend_from_slice(line);
            continue;
        };
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        // The user may have a function named `prototype_1`.
        if start == NUMBERED[2] && !rest[digits..].starts_with(b" : .callprototype") {
            renumbered.extend_from_slice(line);
            continue;
        }
        calls += usize::from(start == NUMBERED[0]);
        renumbered.extend([start, calls.to_string().as_bytes(), &rest[digits..]].concat());
    }
    renumbered
}

/// ptxas, set up for one target. What it serializes is what decides its output.
#[derive(Serialize)]
pub struct Assembler {
    #[serde(skip)]
    tool: Tool,
    identity: ToolIdentity,
    arch: String,
    level: u8,
    line_info: bool,
    extra_args: Vec<String>,
}

pub struct Assembled {
    pub cubin: Vec<u8>,
    pub messages: String,
    pub spills: BTreeMap<String, Spills>,
}

impl Assembler {
    pub fn new(session: &Session, target: &Target, options: &DeviceOptions) -> Result<Self> {
        let tool = session.tools.cuda("ptxas")?;
        Ok(Self {
            identity: session.identity_of(&tool)?,
            tool,
            arch: target.arch.clone(),
            level: options.opt_level.unwrap_or(3),
            line_info: options.debug,
            extra_args: expand_options_files(session, &options.ptxas_args, 0)?,
        })
    }

    pub fn extra_args(&self) -> &[String] {
        &self.extra_args
    }

    /// With `whole`, registers are allocated as for a complete program.
    pub fn assemble(&self, session: &Session, what: &str, ptx: &[u8], whole: bool) -> Result<Assembled> {
        let folder = session.scratch.folder()?;
        folder.write("slice.ptx", ptx)?;
        let mut tool = self.tool.clone().args(["-m64", "-arch", &self.arch]);
        if has_debug_info(ptx) {
            // ptxas refuses to optimize code with full debug information.
            tool = tool.args(["-g", "--dont-merge-basicblocks", "--return-at-end"]);
        } else {
            tool = tool.args([format!("-O{}", self.level)]).args(self.line_info.then_some("-lineinfo"));
        }
        let user_wants_figures = self.extra_args.iter().any(|arg| arg == "-v" || arg == "--verbose");
        let tool = tool.args(&self.extra_args).args((!user_wants_figures).then_some("-v"));
        // Relative names keep the folder out of the cubin and the messages.
        let tool = tool.args([if whole { "-ewp" } else { "-c" }, "slice.ptx", "-o", "slice.cubin"]);
        let said = session.run(&tool.in_folder(folder.path()), what)?;
        Ok(Assembled {
            cubin: session.read_result(&self.tool, &folder.path().join("slice.cubin"), what)?,
            spills: ptx::spills(&said),
            messages: if user_wants_figures { said } else { ptx::without_information(&said) },
        })
    }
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

pub fn has_debug_info(ptx: &[u8]) -> bool {
    let target = ptx.split(|&byte| byte == b'\n').find(|line| line.starts_with(b".target"));
    target.is_some_and(|line| line.trim_ascii_end().ends_with(b"debug"))
}

pub fn linker(session: &Session, target: &Target, debug: bool) -> Result<Tool> {
    Ok(session.tools.cuda("nvlink")?.args(["-arch", &target.arch]).args(debug.then_some("-g")))
}

/// nvlink repeats this one for each relocatable slice, under its temporary name.
pub fn merge_whole_program_warnings(messages: &str) -> String {
    let (repeats, mut others): (Vec<&str>, Vec<&str>) =
        messages.lines().partition(|line| line.contains("-ewp compiled objects"));
    others.extend(repeats.first().map(|_| {
        "offlink: warning: some code cannot go through `ptxas -ewp`, and nvlink supports such a mix only with libcudadevrt"
    }));
    others.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ptx_versions_follow_the_cuda_release() {
        for (release, ptx) in [("10.2", 65), ("11.8", 78), ("12.5", 85), ("12.6", 85), ("12.9", 88), ("13.0", 90)] {
            assert_eq!(newest_ptx_for(&format!("Cuda compilation tools, release {release}, V0")), Some(ptx));
        }
    }
}
