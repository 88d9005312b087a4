//! The program that makes objects of LLVM's text, for a family whose objects LLVM cannot write.

use super::effects::Effect;
use super::{Format, Target};
use crate::error::{Error, Result};
use crate::formats::figures::Spills;
use crate::options::DeviceOptions;
use crate::session::Session;
use crate::tools::{Runner, Tool, ToolIdentity, Tools};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// All that decides an assembler's output, apart from its input.
#[derive(Clone, Serialize, Deserialize)]
pub struct AssemblerSettings {
    pub identity: ToolIdentity,
    pub arch: String,
    pub level: Option<u8>,
    pub line_info: bool,
    /// The user's own.
    pub extra_args: Vec<String>,
}

/// What an assembler may assume of the code around its input.
#[derive(Clone, Copy, Default)]
pub struct Scope {
    pub is_whole_program: bool,
    /// What the kernels of other objects leave to the functions of this one.
    pub register_limit: Option<u32>,
}

pub struct Assembled {
    pub object: Vec<u8>,
    pub messages: String,
    /// By function.
    pub spills: BTreeMap<String, Spills>,
}

/// How one family's assembler is found and spoken to.
pub trait AssemblerRules: Sync {
    /// Of its input.
    fn format(&self) -> Format;

    fn reads(&self, text: &[u8]) -> bool;

    fn find(&self, tools: &Tools) -> Result<Tool>;

    /// The user's words for it, with those of any file that they name in its place.
    fn extra_args(&self, session: &Session, options: &DeviceOptions) -> Result<Vec<String>>;

    /// Each option among those words, and what it is known to do.
    fn effects(&self, extra_args: &[String]) -> Vec<(String, Effect)>;

    /// The words before the names of its input and output.
    fn args(&self, settings: &AssemblerSettings, text: &[u8], scope: Scope) -> Vec<String>;

    /// `text`, changed so that the assembler reads no other file. [`Self::digest`] undoes that in the object.
    fn seal<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]>;

    /// Reads what it `said` while it made `object`.
    fn digest(&self, settings: &AssemblerSettings, object: Vec<u8>, said: String) -> Assembled;
}

/// An assembler that is installed here, set up for one target.
pub struct Assembler {
    pub tool: Tool,
    pub settings: AssemblerSettings,
    rules: &'static dyn AssemblerRules,
    object_format: Format,
}

impl Assembler {
    /// `None` if the target has none.
    pub fn find(session: &Session, target: &Target, options: &DeviceOptions) -> Result<Option<Self>> {
        let Some(rules) = target.family().assembler() else { return Ok(None) };
        let chosen =
            session.options.assembler_path.as_deref().map(|path| std::path::absolute(path).map_err(Error::io(path)));
        let tool = chosen.map_or_else(|| rules.find(&session.tools), |path| Ok(Tool::new(&path?)))?;
        let settings = AssemblerSettings {
            identity: session.tool_identity(&tool)?,
            arch: target.arch.clone(),
            level: options.opt_level,
            line_info: options.debug,
            extra_args: rules.extra_args(session, options)?,
        };
        Ok(Self::new(&target.triple, tool, settings))
    }

    pub fn new(triple: &str, tool: Tool, settings: AssemblerSettings) -> Option<Self> {
        let family = super::family_of(triple);
        Some(Self { tool, settings, rules: family.assembler()?, object_format: family.profile().object_format })
    }

    /// The formats of its input and of its output.
    pub fn formats(&self) -> [Format; 2] {
        [self.rules.format(), self.object_format]
    }

    /// Relative names keep the temporary folder out of the object and the messages.
    fn file_names(&self) -> [String; 2] {
        self.formats().map(|format| format!("slice.{}", format.extension))
    }

    pub fn command(&self, text: &[u8], scope: Scope) -> Tool {
        let [input, output] = self.file_names();
        self.tool.clone().args(self.rules.args(&self.settings, text, scope)).args([&input, "-o", &output])
    }

    pub fn assemble(&self, runner: &Runner, what: &str, text: &[u8], scope: Scope) -> Result<Assembled> {
        let ([input, output], folder) = (self.file_names(), runner.scratch.create_directory()?);
        folder.write(&input, &self.rules.seal(text))?;
        let command = self.command(text, scope).in_directory(folder.path()).with_large_heap();
        let (object, said) = runner.run_for_elf(&command, &folder.path().join(output), what)?;
        Ok(self.rules.digest(&self.settings, object, said))
    }
}
