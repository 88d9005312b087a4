//! All that a command line says, whether it is the wrapper's or that of `offlink link`.

use super::device::{DeviceWords, Library, Take};
use super::host::HostLine;
use super::sycl::SyclArgs;
use crate::error::Result;
use crate::model::Model;
use crate::options::{ReportFile, side_file_start};
use crate::session::SessionOptions;
use crate::target::{self, Target, machine_of};
use std::ffi::OsString;
use std::path::PathBuf;

/// Words for the targets of one triple, or for all.
type Scoped = Vec<(Option<String>, OsString)>;

#[derive(Debug, Default)]
pub struct CommandLine {
    /// `offlink link` has only its output.
    pub host: HostLine,
    pub host_triple: Option<String>,
    pub session: SessionOptions,
    pub should_extract: Vec<String>,
    pub embed_bitcode: bool,
    pub fatbin_only: bool,
    pub save_temps: bool,
    pub print_registration: bool,
    pub override_images: Vec<(Model, PathBuf)>,
    pub reports: Vec<ReportFile>,
    pub compress: bool,
    pub compression_level: Option<i32>,
    pub sycl: SyclArgs,
    pub reproduce: Option<PathBuf>,
    /// All the words, with response files expanded.
    pub words: Vec<OsString>,
    /// What holds for every target.
    pub common: DeviceWords,
    pub(super) compiler_words: Scoped,
    pub(super) linker_words: Scoped,
    /// Libraries for the target that a `KIND-TRIPLE-ARCH` names.
    pub(super) libraries_by_arch: Vec<(String, PathBuf)>,
}

impl CommandLine {
    /// The process-wide settings, with those that only one triple's words give.
    pub fn session_options(&self) -> Result<SessionOptions> {
        let mut session = SessionOptions { output: self.host.output.clone(), ..self.session.clone() };
        let triples = self
            .compiler_words
            .iter()
            .chain(&self.linker_words)
            .map(|(triple, _)| triple.as_deref().unwrap_or_default());
        for triple in triples.collect::<std::collections::BTreeSet<_>>() {
            self.device_words(&Target::new(triple, ""), &mut session)?;
        }
        session.llvm_prints = target::effects::any_prints(&session.llvm_options);
        Ok(session)
    }

    pub fn save_temps_start(&self) -> Option<PathBuf> {
        (self.save_temps && !self.session.dry_run).then(|| side_file_start(&self.host.output))
    }

    /// All that the command line says about `target`. Process-wide settings among it go to `session`.
    pub fn device_words(&self, target: &Target, session: &mut SessionOptions) -> Result<DeviceWords> {
        let applies = |triple: &str| machine_of(triple) == machine_of(&target.triple);
        let select = |words: &Scoped| -> Vec<OsString> {
            words
                .iter()
                .filter(|(triple, _)| triple.as_deref().is_none_or(applies))
                .map(|(_, word)| word.clone())
                .collect()
        };
        let mut words = self.common.clone();
        words.read_compiler_words(&select(&self.compiler_words), session)?;
        words.read_linker_words(&select(&self.linker_words), session)?;
        if target.is_for_sycl() {
            words.options.sycl = self.sycl.options.clone();
            words.libraries.extend(self.sycl.libraries().map(|path| (Library::File(path), Take::AsLibrary)));
        }
        for (id, path) in &self.libraries_by_arch {
            if id.is_empty() || target.accepts(&Target::new(id, target::gpu_at_end_of(id).unwrap_or_default())) {
                words.libraries.push((Library::File(path.clone()), Take::AsLibrary));
            }
        }
        let saves_temps = (self.save_temps || words.saves_temps) && !self.session.dry_run;
        words.options.save_temps = saves_temps.then(|| side_file_start(&self.host.output));
        Ok(words)
    }
}
