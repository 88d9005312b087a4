//! Runs the external assembler of a family for which LLVM writes only text, such as NVIDIA's ptxas.
//!
//! A target *family*, such as NVIDIA's GPUs or AMD's, is all the targets that share one LLVM backend and one linker.
//!
//! offlink caches the objects that the assembler writes. So all that decides an object must be in the text, the
//! [`AssemblerSettings`] or the [`AssemblyScope`].

use super::{AssemblerInput, Batch, Format};
use crate::error::{Error, Result};
use crate::formats::resources::Spills;
use crate::options::DeviceOptions;
use crate::session::Session;
use crate::target::effects::Effect;
use crate::target::{Target, family_of};
use crate::tools::{Runner, Tool, ToolIdentity, Tools};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// All that decides an assembler's output and is the same for each text of one target.
#[derive(Clone, Serialize, Deserialize)]
pub struct AssemblerSettings {
    pub identity: ToolIdentity,
    pub arch: String,
    /// The optimization level, if the user chose one.
    pub level: Option<u8>,
    /// Whether the user asked for debug information, so that an optimized object should keep its line tables.
    pub line_info: bool,
    /// The arguments that the user gave for the assembler.
    pub extra_args: Vec<String>,
}

/// What an assembler may assume of the other objects that its output will be linked with.
#[derive(Clone, Copy, Default)]
pub struct AssemblyScope {
    /// Whether the text calls nothing outside itself, and the assembler should compile it as a complete program.
    pub is_whole_program: bool,
    /// The most registers that a function other than a kernel may use. The limit comes from the launch bounds of
    /// kernels that may call the function, and those may be in other objects.
    pub register_limit: Option<u32>,
}

/// The results of one run of an assembler.
pub struct Assembled {
    pub object: Vec<u8>,
    /// What the assembler printed for the user.
    pub messages: String,
    /// The spills of each function, by symbol.
    pub spills: BTreeMap<String, Spills>,
}

/// How one family's assembler is found, called and understood.
pub trait AssemblerRules: Sync {
    /// Returns the name and the file extension of the assembler's language.
    fn input_format(&self) -> Format;

    /// Returns whether `text` is in the assembler's language.
    fn recognizes(&self, text: &[u8]) -> bool;

    /// Searches this machine for the assembler.
    fn find(&self, tools: &Tools) -> Result<Tool>;

    /// Returns the user's arguments for the assembler, with each options file replaced by its contents.
    fn extra_args(&self, session: &Session, options: &DeviceOptions) -> Result<Vec<String>>;

    /// Returns each option among `extra_args`, with what it is known to do. The effects decide whether offlink may
    /// still divide the program into several objects, and cache them.
    fn effects(&self, extra_args: &[String]) -> Vec<(String, Effect)>;

    /// Returns the arguments for assembling `text`. They precede the names of the input and the output.
    fn args(&self, settings: &AssemblerSettings, text: &[u8], scope: AssemblyScope) -> Vec<String>;

    /// Returns `text`, changed so that the assembler reads no other file, since no cache key would include that file.
    /// [`Self::finish`] undoes the change in the object.
    fn isolate_input<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]>;

    /// Turns the `object` that the assembler wrote and the text that it `printed` into the results of the run.
    fn finish(&self, settings: &AssemblerSettings, object: Vec<u8>, printed: String) -> Assembled;

    /// Returns whether any texts may share a run of the assembler with these `settings`.
    fn may_share_runs(&self, settings: &AssemblerSettings) -> bool;

    /// Returns the groups of `inputs` that may share a run. An input that may never share one is in no group.
    fn batches<'t>(&self, settings: &AssemblerSettings, inputs: &[AssemblerInput<'t>]) -> Vec<Box<dyn Batch + 't>>;
}

/// An assembler that is installed on this machine, set up for one target.
pub struct Assembler {
    pub tool: Tool,
    pub settings: AssemblerSettings,
    pub(super) rules: &'static dyn AssemblerRules,
    object_format: Format,
}

impl Assembler {
    /// Finds the assembler for `target`. Returns `None` if the target needs none.
    pub fn find(session: &Session, target: &Target, options: &DeviceOptions) -> Result<Option<Self>> {
        let Some(rules) = target.family().assembler else { return Ok(None) };
        let tool = match session.options.assembler_path.as_deref() {
            Some(path) => Tool::new(&std::path::absolute(path).map_err(Error::io(path))?),
            None => rules.find(&session.tools)?,
        };

        let settings = AssemblerSettings {
            identity: session.tool_identity(&tool)?,
            arch: target.arch.clone(),
            level: options.opt_level,
            line_info: options.debug,
            extra_args: rules.extra_args(session, options)?,
        };
        Ok(Self::new(&target.triple, tool, settings))
    }

    /// Sets up `tool` as the assembler for `triple`. Returns `None` if that triple needs no assembler.
    pub fn new(triple: &str, tool: Tool, settings: AssemblerSettings) -> Option<Self> {
        let family = family_of(triple);
        Some(Self { tool, settings, rules: family.assembler?, object_format: family.images.object_format() })
    }

    /// Returns the formats of the input and of the output.
    pub fn formats(&self) -> [Format; 2] {
        [self.rules.input_format(), self.object_format]
    }

    /// Returns the file names of the input and of the output. The names are relative, which keeps the temporary
    /// directory's path out of the object and the messages.
    fn file_names(&self) -> [String; 2] {
        self.formats().map(|format| format!("slice.{}", format.extension))
    }

    /// Returns the command that assembles `text`.
    pub fn command(&self, text: &[u8], scope: AssemblyScope) -> Tool {
        let [input, output] = self.file_names();
        self.tool.clone().args(self.rules.args(&self.settings, text, scope)).args([&input, "-o", &output])
    }

    /// Runs the assembler on `text` in a temporary directory. `what` names the text in error messages.
    pub(super) fn run(&self, runner: &Runner, what: &str, text: &[u8], scope: AssemblyScope) -> Result<Assembled> {
        let [input, output] = self.file_names();
        let directory = runner.scratch.create_directory()?;
        directory.write(&input, &self.rules.isolate_input(text))?;

        let command = self.command(text, scope).in_directory(directory.path()).with_large_heap();
        let (object, printed) = runner.run_for_elf(&command, &directory.path().join(output), what)?;
        Ok(self.rules.finish(&self.settings, object, printed))
    }
}
