//! One device input of an image: its bytes, and the summary of what they hold.

use crate::bitcode::digest::{self, KernelDigest};
use crate::bitcode::{self, kernel_alias, redirect, summary, version};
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

pub struct Unit {
    pub input: DeviceInput,
    /// Already compiled, so it goes straight to the device linker.
    pub native: bool,
    pub digest: Hash,
    pub summary: Summary,
    /// The comdat groups that an earlier unit provides instead.
    pub(super) lost_comdats: HashSet<String>,
}

impl Unit {
    pub(super) fn read(
        session: &Session,
        target: &Target,
        input: &DeviceInput,
        options: &SymbolOptions,
    ) -> Result<Self> {
        let unit = Self::summarize(session, target, snapshot(input))?;
        unit.check_target(target)?;
        unit.with_redirects(session, target, options)?.without_kernel_aliases(session, target)
    }

    fn with_redirects(self, session: &Session, target: &Target, options: &SymbolOptions) -> Result<Self> {
        let is_redirected = |symbol: &Symbol| symbol.binding != Binding::Local && options.redirects(&symbol.name);
        if self.native || !self.summary.symbols.iter().any(is_redirected) {
            return Ok(self);
        }
        self.rewrite(session, target, "applying --wrap and --defsym to", |image| redirect::apply(image, options))
    }

    fn without_kernel_aliases(self, session: &Session, target: &Target) -> Result<Self> {
        let aliases = kernel_alias::find(&self.summary);
        // On a CPU a kernel is an ordinary function, and its alias works as it is.
        if aliases.is_empty() || target.is_cpu() {
            return Ok(self);
        }
        self.rewrite(session, target, "replacing the kernel aliases of", |image| kernel_alias::replace(image, &aliases))
    }

    /// The unit with the bitcode that `edit` makes of its own. `doing` is followed by the input's name in messages.
    fn rewrite(
        self,
        session: &Session,
        target: &Target,
        doing: &str,
        edit: impl FnOnce(&[u8]) -> llvm::Result<Vec<u8>>,
    ) -> Result<Self> {
        let what = format!("{doing} {}", self.input.name);
        let image = crash::with_activity(&what, || edit(&self.input.image));
        let image = image.map_err(|cause| Error::compile(what, cause))?;
        Self::summarize(session, target, DeviceInput { image: image.into(), ..self.input })
    }

    fn summarize(session: &Session, target: &Target, input: DeviceInput) -> Result<Self> {
        let (native, digest) = (!bitcode::is_bitcode(&input.image), blake3::hash(&input.image));
        let summary = if native {
            if !device_elf::is_elf(&input.image) {
                let cause = format!("its device code for {target} is neither bitcode nor an ELF object");
                return Err(Error::input(&input.name, cause));
            }
            machine_code::summarize(&input.image).map_err(|cause| Error::input(&input.name, cause))?
        } else {
            if target.is_gpu() && input.is_openmp() {
                version::check_gpu_openmp(&input.name, &input.image)?;
            }
            let key = cache::key(&("summary", digest));
            session.cache.get_or_compute(&key, || read_bitcode(&input, summary::summarize))?
        };
        if target.is_gpu() && summary.is_openmp {
            version::check_gpu_openmp(&input.name, &input.image)?;
        }
        Ok(Self { input, native, digest, summary, lost_comdats: HashSet::new() })
    }

    /// The target comes from the inputs' offload headers, which nothing but this compares with their code.
    fn check_target(&self, target: &Target) -> Result<()> {
        let (own, stated) = (&self.summary.triple, &self.input.target.triple);
        let refuse = |cause: String| Err(Error::input(&self.input.name, cause));
        if !own.is_empty() && !target.accepts(&Target::new(own, "")) {
            return refuse(format!("its device code is for {own}, not for {}", target.triple));
        }
        if !self.native && target::triples_conflict(stated, own) {
            return refuse(format!("its offload header says {stated}, and its device code is for {own}"));
        }
        let is_foreign = |processor: &&String| *processor != target.processor() && !processor.contains("generic");
        match self
            .summary
            .processors
            .iter()
            .find(is_foreign)
            .filter(|_| target.family().ir.kernels_keep_their_processor())
        {
            Some(processor) => refuse(format!("its kernels are compiled for {processor}, not for {target}")),
            None => Ok(()),
        }
    }

    pub fn has_lost_comdat(&self, symbol: &Symbol) -> bool {
        symbol.comdat.as_ref().is_some_and(|comdat| self.lost_comdats.contains(comdat))
    }
}

/// The global names that `input` defines, without reading its code.
pub fn defined_names(session: &Session, input: &DeviceInput) -> Result<Vec<String>> {
    if bitcode::is_bitcode(&input.image) {
        return read_cached(session, input, "index", summary::index);
    }
    let symbols = machine_code::summarize(&input.image).map_err(|cause| Error::input(&input.name, cause))?.symbols;
    Ok(symbols.into_iter().filter(|symbol| symbol.binding.is_global_definition()).map(|symbol| symbol.name).collect())
}

/// The digests of the kernels of `input` that are private to its file. Compiled code has none.
pub fn private_kernel_digests(session: &Session, input: &DeviceInput) -> Result<BTreeMap<String, KernelDigest>> {
    if !bitcode::is_bitcode(&input.image) {
        return Ok(BTreeMap::new());
    }
    read_cached(session, input, "private kernels", digest::hash_private_kernels)
}

/// What `read` finds in the bitcode of `input`. The cache keeps that under `topic`.
fn read_cached<T: Serialize + DeserializeOwned>(
    session: &Session,
    input: &DeviceInput,
    topic: &str,
    read: impl FnOnce(&[u8]) -> llvm::Result<T>,
) -> Result<T> {
    let key = |input: &DeviceInput| cache::key(&(topic, blake3::hash(&input.image)));
    if let Some(known) = session.cache.get(&key(input)) {
        return Ok(known);
    }
    let input = snapshot(input);
    session.cache.get_or_compute(&key(&input), || read_bitcode(&input, read))
}

/// A mapped file changes when it is rewritten. A cache entry must be made from the very bytes that were hashed.
fn snapshot(input: &DeviceInput) -> DeviceInput {
    DeviceInput { image: Bytes::copy_from_slice(&input.image), ..input.clone() }
}

/// Runs `read` on bitcode that has not been verified yet, so its input is to blame for whatever goes wrong.
fn read_bitcode<T>(input: &DeviceInput, read: impl FnOnce(&[u8]) -> llvm::Result<T>) -> Result<T> {
    let read = || {
        version::check_readable(&input.name, &input.image)?;
        let result = trace::stage("read bitcode", || read(&input.image));
        result.map_err(|cause| Error::input(&input.name, format!("damaged device bitcode: {cause}")))
    };
    let blame = format!("{}: damaged device bitcode", input.name);
    crash::with_activity(&format!("reading {}", input.name), || crash::with_message(&blame, read))
}
