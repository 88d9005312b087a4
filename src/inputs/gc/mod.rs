//! Finds the kernels that no host code can launch, by repeating the mark phase of the host linker's `--gc-sections`.
//!
//! Host code launches a kernel by an address: that of its stub in CUDA, of its handle in HIP, or of its region ID in
//! OpenMP. An *offload entry* pairs that address with the kernel's name. The entries keep every such address alive in
//! the real link, so here they are not roots. A kernel is *unused* if nothing else leads to any of its addresses.
//!
//! Dropping a kernel that can be launched would be the worst fault. So the marked set is a superset of what GNU ld,
//! gold, lld and mold keep, and anything that is not understood is a [`Doubt`], with which every kernel stays.
//!
//! | Module | Finds |
//! |---|---|
//! | `objects` | The objects that the linker may link, with their references |
//! | `shared_libraries` | The shared libraries whose references the linker sees |
//! | `exports` | The definitions that the output exports |
//! | `mark` | What the roots reach, and by which chain of references |

mod exports;
mod mark;
mod objects;
mod shared_libraries;

use super::{FileKind, Inputs};
use crate::args::host::{Flavor, HostCommandLine};
use crate::error::Error;
use crate::formats::references::Unfollowable;
use crate::formats::{elf_references, script};
use crate::session::Session;
use crate::{llvm, model};
use exports::Exports;
use mark::{Marker, Root};
use objects::Loader;
use std::collections::{BTreeMap, BTreeSet};

/// The entry point, unless an option or a script names another.
const DEFAULT_ENTRY: &str = "_start";
/// The functions that `-init` and `-fini` name by default.
const DEFAULT_INITIALIZERS: [&str; 2] = ["_init", "_fini"];
/// The functions that code generation may add calls to, and that LLVM does not list among its libcalls.
const INSTRUMENTATION_CALLS: [&str; 9] = [
    "mcount",
    "_mcount",
    "__fentry__",
    "__cyg_profile_func_enter",
    "__cyg_profile_func_enter_bare",
    "__cyg_profile_func_exit",
    "__morestack",
    "__tls_get_addr",
    "__emutls_get_address",
];

/// Why it is not known which kernels the host code can launch. Each message continues "every kernel stays, because".
#[derive(Debug, thiserror::Error)]
pub enum Doubt {
    #[error("offlink follows the host's references only in ELF links")]
    NotElf,
    #[error("offlink does not know what the host linker's option {0} keeps")]
    UnknownOption(String),
    #[error("offlink did not find the input {0}")]
    MissingInput(String),
    #[error("{0} is neither an object nor a linker script that only names files and symbols")]
    UnknownInput(String),
    #[error("offlink cannot read the list of symbols {0}")]
    UnknownSymbolList(String),
    #[error("{file} {cause}")]
    Unfollowable { file: String, cause: Unfollowable },
    #[error("no input defines the entry point `{0}`")]
    NoEntryPoint(String),
    #[error("host code calls `{0}`, after which it can look up any kernel by name")]
    LookupByName(String),
    #[error("of an error: {0}")]
    Failed(#[from] Error),
}

/// Which kernels the host code can launch.
#[derive(Default)]
pub struct KernelUses {
    /// The kernels that have offload entries, and that no host code can launch.
    pub unused: BTreeSet<String>,
    /// The chain of references from a root to each of the other kernels that was asked about, one line for each step.
    pub chains: BTreeMap<String, Vec<String>>,
}

/// Follows the references of the host link `line`, whose files are `inputs`. `is_asked_about` selects the kernels that
/// get a chain of references.
pub fn find_kernel_uses(
    session: &Session,
    line: &HostCommandLine,
    inputs: &Inputs,
    host_triple: &str,
    is_asked_about: impl Fn(&str) -> bool,
) -> Result<KernelUses, Doubt> {
    check_understood(line, inputs)?;
    let exports = Exports::read(session, line)?;
    let libraries = shared_libraries::find(session, line, inputs)?;
    let mut library_symbols = Vec::new();
    for library in &libraries {
        let symbols = elf_references::dynamic_symbols(&library.bytes);
        library_symbols.push(symbols.map_err(|cause| Doubt::Unfollowable { file: library.name.clone(), cause })?);
    }

    let entry = entry_point(line, inputs);
    let required = required_symbols(line, inputs);
    let redirects = super::extraction::wrap_redirects(&line.wrapped);

    let mut loader = Loader::new(session, inputs)?;
    loader.extract_matching(model::is_used_by_registration);
    for name in required.iter().chain(redirects.values()) {
        loader.extract(name.as_bytes());
    }
    loader.extract(entry.as_bytes());
    for name in library_symbols.iter().flat_map(|symbols| &symbols.undefined) {
        loader.extract(name);
    }
    loader.read_pending()?;

    let mut libcalls = BTreeSet::new();
    if loader.has_bitcode() {
        libcalls.extend(llvm::library_functions(host_triple, true));
        libcalls.extend(INSTRUMENTATION_CALLS.map(str::to_owned));
        for name in &libcalls {
            loader.extract(name.as_bytes());
        }
        loader.read_pending()?;
    }
    let objects = loader.finish(line);

    let mut marker = Marker::new(&objects, &redirects);
    // Without the symbol, a linker starts the program at an address, or at the start of its code.
    if !marker.is_defined(entry.as_bytes()) && (!line.roots.is_shared || line.roots.entry.is_some()) {
        return Err(Doubt::NoEntryPoint(entry.to_owned()));
    }
    marker.add_root(entry.as_bytes(), Root::EntryPoint);
    for name in &required {
        marker.add_root(name.as_bytes(), Root::CommandLine);
    }
    for name in &libcalls {
        marker.add_root(name.as_bytes(), Root::Libcall);
    }
    marker.add_roots_of_objects(&exports);
    for (library, symbols) in libraries.iter().zip(&library_symbols) {
        for name in symbols.undefined.iter().chain(&symbols.defined) {
            marker.add_use_by_library(name, &library.name);
        }
    }
    marker.follow_references();

    for function in model::MODULE_LOOKUP_FUNCTIONS {
        let is_used_by_library = library_symbols.iter().any(|symbols| symbols.undefined.contains(&function.as_bytes()));
        if marker.is_reached(function.as_bytes()) || is_used_by_library {
            return Err(Doubt::LookupByName(function.to_owned()));
        }
    }
    Ok(marker.kernel_uses(is_asked_about))
}

/// Fails if an option or an input may give the host linker a root that offlink does not know.
fn check_understood(line: &HostCommandLine, inputs: &Inputs) -> Result<(), Doubt> {
    if line.flavor == Flavor::Coff {
        return Err(Doubt::NotElf);
    }
    if let Some(option) = line.roots.unknown_options.first() {
        return Err(Doubt::UnknownOption(option.clone()));
    }
    if let Some(name) = inputs.missing.first() {
        return Err(Doubt::MissingInput(name.clone()));
    }
    for object in &inputs.objects {
        let is_understood = match object.kind {
            FileKind::Native | FileKind::Bitcode | FileKind::SharedLibrary => true,
            FileKind::Unknown => str::from_utf8(&object.bytes).is_ok_and(script::only_names_inputs),
            FileKind::Device => false,
        };
        if !is_understood {
            return Err(Doubt::UnknownInput(object.name.clone()));
        }
    }
    Ok(())
}

fn entry_point<'a>(line: &'a HostCommandLine, inputs: &'a Inputs) -> &'a str {
    line.roots.entry.as_deref().or(inputs.script_entry.as_deref()).unwrap_or(DEFAULT_ENTRY)
}

/// Returns the symbols that options and linker scripts make roots.
fn required_symbols(line: &HostCommandLine, inputs: &Inputs) -> Vec<String> {
    let mut names = Vec::from(DEFAULT_INITIALIZERS.map(str::to_owned));
    names.extend_from_slice(&inputs.undefined);
    names.extend_from_slice(&line.roots.initializers);
    // gold treats these as it does the symbols of `-u`.
    names.extend_from_slice(&line.roots.exported);
    // If `--defsym` redefines a kernel's stub, code can launch the kernel without naming the stub.
    names.extend(line.defined.iter().map(|(symbol, _expression)| symbol.clone()));
    names
}

#[cfg(test)]
mod tests;
