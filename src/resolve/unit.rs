//! Reads a device input into a *unit*: its bytes, with a summary of the symbols that it defines and uses.
//!
//! What is read from bitcode is cached by the hash of the bytes, so an unchanged input is not parsed again.

use super::large_inputs::LargeInput;
use crate::bitcode::digest::{self, KernelDigest};
use crate::bitcode::{self, kernel_alias, redirect, retarget, summary, version};
use crate::error::{Error, Result};
use crate::formats::device_elf;
use crate::inputs::DeviceInput;
use crate::options::symbols::SymbolOptions;
use crate::session::Session;
use crate::supervisor::crash;
use crate::symbols::{Binding, Summary, Symbol};
use crate::target::{self, Target};
use crate::{cache, trace};
use crate::{llvm, machine_code};
use blake3::Hash;
use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, HashSet};

/// The digests (hashes of the code) of some kernels of one input, by symbol name.
pub type KernelDigests = BTreeMap<String, KernelDigest>;

/// The device module of one input, for one target.
pub struct Unit {
    pub input: DeviceInput,
    /// The index of the input among all those of the target, linked or not.
    pub position: usize,
    /// The input is a native object rather than bitcode, so it goes straight to the device linker.
    pub native: bool,
    /// The hash of `input.image`.
    pub digest: Hash,
    pub summary: Summary,
    /// The comdats that an earlier unit provides instead of this one.
    pub(super) discarded_comdats: HashSet<String>,
}

impl Unit {
    /// Summarizes `input`, checks that it is for `target`, and makes the edits that must precede resolution. `large` is
    /// the input with its summary, if it was large enough to be summarized beforehand.
    pub(super) fn read(
        session: &Session,
        target: &Target,
        input: &DeviceInput,
        options: &SymbolOptions,
        large: Option<LargeInput>,
    ) -> Result<Self> {
        let unit = match large {
            Some(LargeInput { input, digest, summary }) => Self::with_summary(target, input, digest, summary)?,
            None => Self::summarize(session, target, snapshot(input))?,
        };
        let unit = unit.retarget(session, target)?;
        unit.check_target(target)?;
        unit.apply_redirects(session, target, options)?.replace_kernel_aliases(session, target)
    }

    /// Returns whether `symbol`, which is one of this unit's, is in a comdat that an earlier unit provides.
    pub fn is_in_discarded_comdat(&self, symbol: &Symbol) -> bool {
        symbol.comdat.as_ref().is_some_and(|comdat| self.discarded_comdats.contains(comdat))
    }

    /// Makes bitcode for an older or a generic GPU name the processor of `target`. A kernel is then compiled for that
    /// processor, and the unit's functions can be inlined into those of other units.
    fn retarget(self, session: &Session, target: &Target) -> Result<Self> {
        // A summary lists the operations that need the device library only if the module says which backend it is for.
        if !self.native && self.summary.triple.is_empty() && target.family().math.is_some() {
            return self.rewrite(session, target, "setting the triple of", |image| {
                retarget::set_triple(image, &target.triple)
            });
        }
        if self.input.distance_from(target) == 0 || self.native {
            return Ok(self);
        }
        let compiled_for = self.input.target.processor().to_owned();
        self.rewrite(session, target, "setting the processor of", |image| {
            retarget::apply(image, &compiled_for, target.processor())
        })
    }

    /// Applies `--wrap` and `--defsym` to the unit's bitcode.
    fn apply_redirects(self, session: &Session, target: &Target, options: &SymbolOptions) -> Result<Self> {
        let is_redirected = |symbol: &Symbol| symbol.binding != Binding::Local && options.redirects(&symbol.name);
        if self.native || !self.summary.symbols.iter().any(is_redirected) {
            return Ok(self);
        }
        self.rewrite(session, target, "applying --wrap and --defsym to", |image| redirect::apply(image, options))
    }

    /// Replaces each alias of a kernel with a copy of the kernel, since a GPU's runtime cannot launch an alias.
    fn replace_kernel_aliases(self, session: &Session, target: &Target) -> Result<Self> {
        let aliases = kernel_alias::find(&self.summary);
        // On a CPU a kernel is an ordinary function, and its alias works as it is.
        if aliases.is_empty() || target.is_cpu() {
            return Ok(self);
        }
        self.rewrite(session, target, "replacing the kernel aliases of", |image| kernel_alias::replace(image, &aliases))
    }

    /// Replaces the unit's bitcode with the result of `edit`, and summarizes the new bitcode. Messages describe the
    /// step as `action` followed by the input's name.
    fn rewrite(
        self,
        session: &Session,
        target: &Target,
        action: &str,
        edit: impl FnOnce(&[u8]) -> llvm::Result<Vec<u8>>,
    ) -> Result<Self> {
        let step = format!("{action} {}", self.input.name);
        let image = crash::with_activity(&step, || edit(&self.input.image));
        let image = image.map_err(|cause| Error::compile(step, cause))?;
        Self::summarize(session, target, DeviceInput { image: image.into(), ..self.input })
    }

    fn summarize(session: &Session, target: &Target, input: DeviceInput) -> Result<Self> {
        let digest = blake3::hash(&input.image);
        let summary = if !bitcode::is_bitcode(&input.image) {
            if !device_elf::is_elf(&input.image) {
                let cause = format!("its device code for {target} is neither bitcode nor an ELF object");
                return Err(Error::input(&input.name, cause));
            }
            summarize_native(&input)?
        } else {
            check_version_by_header(target, &input)?;
            session.cache.get_or_compute(&summary_key(digest), || read_bitcode(&input, summary::summarize))?
        };
        Self::with_summary(target, input, digest, summary)
    }

    fn with_summary(target: &Target, input: DeviceInput, digest: Hash, summary: Summary) -> Result<Self> {
        let native = !bitcode::is_bitcode(&input.image);
        // If the input has no offload header, only the summary shows that its code is OpenMP.
        if target.is_gpu() && summary.is_openmp {
            version::check_gpu_openmp(&input.name, &input.image)?;
        }
        Ok(Self { input, position: 0, native, digest, summary, discarded_comdats: HashSet::new() })
    }

    /// Fails if the unit's code is not for `target`. The target comes from the inputs' offload headers, and nothing
    /// else compares those headers with the code.
    fn check_target(&self, target: &Target) -> Result<()> {
        let code_triple = &self.summary.triple;
        if !code_triple.is_empty() && !target.accepts(&Target::new(code_triple, "")) {
            let cause = format!("its device code is for {code_triple}, not for {}", target.triple);
            return Err(Error::input(&self.input.name, cause));
        }

        let header_triple = &self.input.target.triple;
        if !self.native && target::triples_conflict(header_triple, code_triple) {
            let cause = format!("its offload header says {header_triple}, and its device code is for {code_triple}");
            return Err(Error::input(&self.input.name, cause));
        }

        // On some target families, such as AMDGPU, a kernel is compiled for the processor in its own attributes,
        // whatever the link asks for.
        if target.family().ir.kernels_keep_their_processor() {
            for processor in &self.summary.processors {
                // A generic processor, such as `gfx9-generic`, stands for several, so its name is not compared.
                if processor != target.processor() && !processor.contains("generic") {
                    let cause = format!("its kernels are compiled for {processor}, not for {target}");
                    return Err(Error::input(&self.input.name, cause));
                }
            }
        }
        Ok(())
    }
}

/// Fails if the offload header of `input` says that it is OpenMP for a GPU, and its compiler does not fit this build.
pub(super) fn check_version_by_header(target: &Target, input: &DeviceInput) -> Result<()> {
    if target.is_gpu() && input.is_openmp() {
        version::check_gpu_openmp(&input.name, &input.image)?;
    }
    Ok(())
}

/// Returns the cache key of the summary of the bitcode that has the hash `digest`.
pub(super) fn summary_key(digest: Hash) -> Hash {
    cache::key(&("summary", digest))
}

/// Returns the global names that `input` defines, without reading its code.
pub fn defined_names(session: &Session, input: &DeviceInput) -> Result<Vec<String>> {
    if bitcode::is_bitcode(&input.image) {
        return read_cached(session, input, "index", summary::defined_names);
    }
    native_definitions(input)
}

/// Does what [`defined_names`] does, for an input that the link does not need. One that cannot be read defines nothing.
pub fn defined_names_if_readable(input: &DeviceInput) -> Vec<String> {
    let is_bitcode = bitcode::is_bitcode(&input.image);
    if is_bitcode { read_bitcode(input, summary::defined_names) } else { native_definitions(input) }.unwrap_or_default()
}

fn native_definitions(input: &DeviceInput) -> Result<Vec<String>> {
    let symbols = summarize_native(input)?.symbols;
    Ok(symbols.into_iter().filter(|symbol| symbol.binding.is_global_definition()).map(|symbol| symbol.name).collect())
}

/// Returns the digests of the kernels of `input` that are private to its source file. A native object has none.
pub fn private_kernel_digests(session: &Session, input: &DeviceInput) -> Result<KernelDigests> {
    if !bitcode::is_bitcode(&input.image) {
        return Ok(KernelDigests::new());
    }
    read_cached(session, input, "private kernels", digest::hash_private_kernels)
}

fn summarize_native(input: &DeviceInput) -> Result<Summary> {
    machine_code::summarize(&input.image).map_err(|cause| Error::input(&input.name, cause))
}

/// Returns what `read` finds in the bitcode of `input`. The result is cached under `topic` and the bitcode's hash.
fn read_cached<T: Serialize + DeserializeOwned>(
    session: &Session,
    input: &DeviceInput,
    topic: &str,
    read: impl FnOnce(&[u8]) -> llvm::Result<T>,
) -> Result<T> {
    let key = |input: &DeviceInput| cache::key(&(topic, blake3::hash(&input.image)));
    if let Some(cached) = session.cache.get(&key(input)) {
        return Ok(cached);
    }
    // The key is computed again, since the file may have changed since the lookup above.
    let input = snapshot(input);
    session.cache.get_or_compute(&key(&input), || read_bitcode(&input, read))
}

/// Returns `input` with a private copy of its bytes. The bytes of a mapped file change if another process rewrites the
/// file, and a cache entry must be made from the very bytes that were hashed.
pub(super) fn snapshot(input: &DeviceInput) -> DeviceInput {
    DeviceInput { image: Bytes::copy_from_slice(&input.image), ..input.clone() }
}

/// Runs `read` on the bitcode of `input`. The bitcode has not been verified yet, so any failure, even a crash in LLVM,
/// is reported as damage to the input.
pub(super) fn read_bitcode<T>(input: &DeviceInput, read: impl FnOnce(&[u8]) -> llvm::Result<T>) -> Result<T> {
    let checked_read = || {
        version::check_readable(&input.name, &input.image)?;
        let result = trace::stage("read bitcode", || read(&input.image));
        result.map_err(|cause| Error::input(&input.name, format!("damaged device bitcode: {cause}")))
    };
    let crash_message = format!("{}: damaged device bitcode", input.name);
    crash::with_activity(&format!("reading {}", input.name), || crash::with_message(&crash_message, checked_read))
}
