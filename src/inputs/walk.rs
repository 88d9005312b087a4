//! Goes through the host linker's command line in order, as that linker will. Opens each file that the command line
//! names, follows linker scripts, and tracks the options that depend on position, such as `--whole-archive`.

use super::extraction::{self, LinkStep};
use super::list::{Archive, Inputs, Origin, OriginKind};
use super::search::SearchPath;
use super::{BareDeviceCode, FileKind, InputFile, ObjectIndex, ObjectRange};
use crate::args::host::{Directive, Flavor, HostCommandLine};
use crate::error::{Error, Result};
use crate::formats::script::{self, Command};
use crate::session::Session;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

const MAX_SCRIPT_DEPTH: usize = 32;
/// The limit on the total size of linker scripts, which counts a script each time that it is read. The limit on depth
/// is not enough: scripts that each name the next one twice are shallow, and would still take for ever.
const MAX_SCRIPT_MEBIBYTES: usize = 64;
/// A script that is smaller than this many bytes still counts as this many towards [`MAX_SCRIPT_MEBIBYTES`]. So that
/// limit bounds the number of scripts too.
const MIN_COUNTED_SCRIPT_SIZE: usize = 4 << 10;
/// The spellings of `-l` whose value is the next argument.
const SEPARATE_LIBRARY_OPTIONS: [&str; 3] = ["-l", "-library", "--library"];

/// Reads all the inputs of the host link, and works out which of them the host linker links.
pub fn gather(session: &Session, line: &HostCommandLine) -> Result<Inputs> {
    let mut walker = Walker::new(session, line);
    for (argument, directive) in &line.directives {
        walker.visit(*argument, directive)?;
    }
    walker.finish()
}

/// The options that apply to the files after them, and that `--push-state` saves.
#[derive(Clone, Copy)]
struct PositionalOptions {
    /// `-Bstatic`: `-l` finds no shared libraries.
    static_only: bool,
    whole_archive: bool,
    /// `--format=binary`: the files are data, not objects.
    raw_data: bool,
}

/// A file whose objects are in [`Inputs::objects`].
#[derive(Clone)]
struct OpenedFile {
    objects: ObjectRange,
    is_archive: bool,
}

/// The state of the walk. Its methods take a `depth`, which is 0 for a file or library on the command line itself, and
/// grows with each library search and each linker script on the way to a file.
struct Walker<'a> {
    session: &'a Session,
    line: &'a HostCommandLine,
    search_path: SearchPath<'a>,
    options: PositionalOptions,
    /// The stack of `--push-state`.
    saved_options: Vec<PositionalOptions>,
    /// The indices of the arguments that are being visited.
    current_arguments: Range<usize>,
    /// Whether the current arguments have led to a linker script.
    is_in_script: bool,
    /// The size of all linker scripts so far, as it counts towards [`MAX_SCRIPT_MEBIBYTES`].
    script_bytes: usize,
    /// The index of the first step after `--start-lib`, until `--end-lib`.
    lib_start: Option<usize>,
    /// The files by their canonical paths, so that each is parsed once.
    opened: HashMap<PathBuf, OpenedFile>,
    inputs: Inputs,
    steps: Vec<LinkStep>,
    /// The symbols that options and linker scripts declare as undefined.
    undefined: Vec<String>,
}

impl<'a> Walker<'a> {
    fn new(session: &'a Session, line: &'a HostCommandLine) -> Self {
        Self {
            session,
            line,
            search_path: SearchPath::new(session, line),
            options: PositionalOptions {
                // A `-r` link never takes a shared library.
                static_only: line.relocatable,
                whole_archive: line.all_archives_whole,
                raw_data: false,
            },
            saved_options: Vec::new(),
            current_arguments: 0..0,
            is_in_script: false,
            script_bytes: 0,
            lib_start: None,
            opened: HashMap::new(),
            inputs: Inputs::default(),
            steps: Vec::new(),
            undefined: line.undefined.clone(),
        }
    }

    /// Acts on `directive`, which starts at index `argument` of the command line.
    fn visit(&mut self, argument: usize, directive: &Directive) -> Result<()> {
        let line = self.line;
        let has_separate_value = SEPARATE_LIBRARY_OPTIONS.iter().any(|option| line.arguments[argument] == *option);
        let argument_count = if has_separate_value { 2 } else { 1 };
        self.current_arguments = argument..argument + argument_count;
        self.is_in_script = false;

        match directive {
            Directive::File(_) if self.options.raw_data => {}
            // An ELF linker does not look for a plain input file on the search path.
            Directive::File(path) if line.flavor != Flavor::Coff => {
                let first_origin = self.inputs.origins.len();
                self.add_file(path, 0)?;
                self.inputs.merge_origins_of_list(first_origin);
            }
            Directive::File(path) | Directive::Script(path) => self.search_and_add_file(path)?,
            Directive::WholeFile(path) => {
                let was_whole = std::mem::replace(&mut self.options.whole_archive, true);
                self.search_and_add_file(path)?;
                self.options.whole_archive = was_whole;
            }
            Directive::Library(name) => self.add_library(name, 0)?,
            Directive::Whole(whole) => self.options.whole_archive = *whole,
            Directive::StaticOnly(static_only) => self.options.static_only = *static_only || line.relocatable,
            Directive::RawData(raw_data) => self.options.raw_data = *raw_data,
            Directive::PushState => self.saved_options.push(self.options),
            Directive::PopState => {
                if let Some(saved) = self.saved_options.pop() {
                    self.options = saved;
                }
            }
            Directive::GroupStart => self.steps.push(LinkStep::GroupStart),
            Directive::GroupEnd => self.steps.push(LinkStep::GroupEnd),
            Directive::LibStart => self.lib_start = Some(self.steps.len()),
            Directive::LibEnd => self.end_lib(),
        }
        Ok(())
    }

    /// Ends the walk, and decides which archive members are extracted.
    fn finish(mut self) -> Result<Inputs> {
        self.end_lib();

        let mut inputs = self.inputs;
        inputs.search_dirs = self.search_path.into_directories();
        inputs.named_objects = extraction::named_objects(&self.steps);
        inputs.link_reasons = extraction::predict(&inputs.objects, &self.steps, self.line, &self.undefined)?;
        inputs.undefined = self.undefined;
        Ok(inputs)
    }

    /// Adds the file that the command line calls `name`, which may be on the search path.
    fn search_and_add_file(&mut self, name: &Path) -> Result<()> {
        let Some(path) = self.search_path.find_file(name) else {
            self.inputs.missing.push(name.display().to_string());
            return Ok(());
        };
        self.add_file(&path, 0)
    }

    /// Adds the library `-l<name>`, if it is on the search path.
    fn add_library(&mut self, name: &str, depth: usize) -> Result<()> {
        let Some(path) = self.search_path.find_library(name, self.options.static_only) else {
            self.inputs.missing.push(format!("-l{name}"));
            return Ok(());
        };

        // The libraries are recorded for the link of a device image that runs on the CPU. That image is a shared
        // library, so its link should find the shared form of a library where there is one. That is why `-l<name>` is
        // recorded, and not the path that was found here.
        if depth == 0 {
            self.inputs.libraries.push(format!("-l{name}").into());
        }
        self.add_file(&path, depth + 1)
    }

    /// Adds the object, library or linker script at `path`. A missing file is left for the host linker to report.
    fn add_file(&mut self, path: &Path, depth: usize) -> Result<()> {
        if !path.is_file() {
            self.inputs.missing.push(path.display().to_string());
            return Ok(());
        }
        let OpenedFile { objects, is_archive } = self.open(path)?;

        let is_lazy = is_archive && !self.options.whole_archive;
        let origin_kind = if is_lazy {
            OriginKind::Searched
        } else if self.is_in_script {
            OriginKind::ThroughScript
        } else {
            OriginKind::Named
        };
        self.inputs.origins.push(Origin {
            arguments: self.current_arguments.clone(),
            objects: objects.start.index()..objects.end.index(),
            kind: origin_kind,
        });

        let is_library = is_archive || self.inputs.objects[objects.start].kind == FileKind::SharedLibrary;
        if depth == 0 && is_library {
            self.inputs.libraries.push(path.into());
        }

        // Linkers read a file of no known format as a script.
        if !is_archive && self.inputs.objects[objects.start].kind == FileKind::Unknown {
            return self.add_script(path, objects.start, depth);
        }
        self.steps.push(if is_lazy { LinkStep::AddLazy(objects) } else { LinkStep::Add(objects) });
        Ok(())
    }

    /// Parses the file at `path`, unless it has been opened before under any name.
    fn open(&mut self, path: &Path) -> Result<OpenedFile> {
        let canonical_path = path.canonicalize().map_err(Error::io(path))?;
        // The session must learn of each name of the file, for a reproducer.
        let bytes = self.session.read_input(path)?;
        if let Some(opened) = self.opened.get(&canonical_path) {
            return Ok(opened.clone());
        }

        let file = InputFile::read(path, bytes, BareDeviceCode::Never)?;
        let opened = OpenedFile { objects: self.inputs.add_objects(file.objects), is_archive: file.is_archive };
        if opened.is_archive {
            self.inputs.archives.push(Archive { path: path.to_owned(), members: opened.objects.clone() });
        }
        self.opened.insert(canonical_path, opened.clone());
        Ok(opened)
    }

    /// Runs the commands of the linker script at `path`, whose contents are those of `object`.
    fn add_script(&mut self, path: &Path, object: ObjectIndex, depth: usize) -> Result<()> {
        self.is_in_script = true;
        for command in self.parse_script(path, object, depth)? {
            match command {
                Command::SearchDir(directory) => self.search_path.add_directory(Path::new(&directory)),
                Command::Undefined(names) => self.undefined.extend(names),
                Command::Entry(name) => {
                    self.undefined.push(name.clone());
                    self.inputs.script_entry = Some(name);
                }
                Command::Include(name) => self.add_file_from_script(&name, path, depth + 1)?,
                Command::Files { names, group } => {
                    if group {
                        self.steps.push(LinkStep::GroupStart);
                    }
                    for name in names {
                        match name.strip_prefix("-l") {
                            Some(library) => self.add_library(library, depth + 1)?,
                            None => self.add_file_from_script(&name, path, depth + 1)?,
                        }
                    }
                    if group {
                        self.steps.push(LinkStep::GroupEnd);
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns the commands of a linker script, or fails if it exceeds the limits on scripts. A file that is not text
    /// has no commands, and neither has any file in a COFF link.
    fn parse_script(&mut self, path: &Path, object: ObjectIndex, depth: usize) -> Result<Vec<Command>> {
        if depth > MAX_SCRIPT_DEPTH {
            let cause = format!("linker scripts name each other more than {MAX_SCRIPT_DEPTH} deep");
            return Err(Error::input(path.display(), cause));
        }
        if self.line.flavor == Flavor::Coff {
            return Ok(Vec::new());
        }
        let Ok(text) = str::from_utf8(&self.inputs.objects[object].bytes) else { return Ok(Vec::new()) };

        self.script_bytes += text.len().max(MIN_COUNTED_SCRIPT_SIZE);
        if self.script_bytes > MAX_SCRIPT_MEBIBYTES << 20 {
            let cause = format!("the linker scripts are too many, or hold more than {MAX_SCRIPT_MEBIBYTES} MiB in all");
            return Err(Error::input(path.display(), cause));
        }
        Ok(script::commands(text))
    }

    /// Adds the file that the linker script at `script` calls `name`.
    fn add_file_from_script(&mut self, name: &str, script: &Path, depth: usize) -> Result<()> {
        let Some(path) = self.search_path.find_file_for_script(name, script) else {
            self.inputs.missing.push(name.to_owned());
            return Ok(());
        };
        self.add_file(&path, depth)
    }

    /// Makes the objects since `--start-lib` lazy and puts them in a group, so that they act as one archive.
    fn end_lib(&mut self) {
        let Some(start) = self.lib_start.take() else { return };
        if self.options.whole_archive {
            return;
        }

        for step in &mut self.steps[start..] {
            if let LinkStep::Add(objects) = step {
                *step = LinkStep::AddLazy(objects.clone());
            }
        }
        self.steps.insert(start, LinkStep::GroupStart);
        self.steps.push(LinkStep::GroupEnd);
    }
}
