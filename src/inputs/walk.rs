//! Goes through the host linker's inputs in order, opening each file and following scripts.

use super::list::{Inputs, Origin, OriginKind, Step};
use super::search::Search;
use super::{DeviceFiles, FileKind, follow, read_objects};
use crate::args::host::{Directive, Flavor, HostLine};
use crate::error::{Error, Result};
use crate::formats::script::{self, Command};
use crate::session::Session;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

const DEEPEST_SCRIPT: usize = 32;
/// Scripts that each name the next twice are shallow, and would take for ever. So each reading of one counts.
const MOST_SCRIPT_MEBIBYTES: usize = 64;
const LEAST_SCRIPT_SIZE: usize = 4 << 10;
/// The spellings of `-l` whose value is the next word.
const SEPARATE_LIBRARY_OPTIONS: [&str; 3] = ["-l", "-library", "--library"];

pub fn gather(session: &Session, line: &HostLine) -> Result<Inputs> {
    let mut walk = Walk {
        session,
        line,
        script_bytes: 0,
        search: Search::new(session, line),
        state: State { static_only: line.relocatable, whole: line.all_archives_whole, raw_data: false },
        words: 0..0,
        is_in_script: false,
        lib_start: None,
        opened: HashMap::new(),
        inputs: Inputs::default(),
        steps: Vec::new(),
        undefined: line.undefined.clone(),
    };
    let mut saved_states = Vec::new();
    for (word, directive) in &line.directives {
        let has_separate_value = SEPARATE_LIBRARY_OPTIONS.iter().any(|option| line.words[*word] == *option);
        walk.words = *word..*word + 1 + usize::from(has_separate_value);
        walk.is_in_script = false;
        match directive {
            Directive::File(_) if walk.state.raw_data => {}
            Directive::File(path) if line.flavor != Flavor::Coff => {
                let first_origin = walk.inputs.origins.len();
                walk.open_if_there(Some(path.clone()), 0)?;
                walk.inputs.merge_origins_of_list(first_origin);
            }
            Directive::File(path) | Directive::Script(path) => walk.open_if_there(walk.search.file(path), 0)?,
            Directive::WholeFile(path) => {
                let before = std::mem::replace(&mut walk.state.whole, true);
                walk.open_if_there(walk.search.file(path), 0)?;
                walk.state.whole = before;
            }
            Directive::Library(name) => walk.library(name, 0)?,
            Directive::Whole(whole) => walk.state.whole = *whole,
            Directive::StaticOnly(static_only) => walk.state.static_only = *static_only || line.relocatable,
            Directive::RawData(raw_data) => walk.state.raw_data = *raw_data,
            Directive::PushState => saved_states.push(walk.state),
            Directive::PopState => walk.state = saved_states.pop().unwrap_or(walk.state),
            Directive::GroupStart => walk.steps.push(Step::GroupStart),
            Directive::GroupEnd => walk.steps.push(Step::GroupEnd),
            Directive::LibStart => walk.lib_start = Some(walk.steps.len()),
            Directive::LibEnd => walk.end_lib(),
        }
    }
    walk.end_lib();
    let Walk { mut inputs, steps, undefined, search, .. } = walk;
    inputs.search_dirs = search.into_folders();
    let named =
        steps.iter().filter_map(|step| if let Step::Take(objects) = step { Some(objects.clone()) } else { None });
    inputs.namings = named.flatten().collect();
    inputs.taken = follow::taken_by_host(&inputs.objects, &steps, line, &undefined)?;
    Ok(inputs)
}

/// What `--push-state` saves.
#[derive(Clone, Copy)]
struct State {
    static_only: bool,
    whole: bool,
    raw_data: bool,
}

struct Walk<'a> {
    session: &'a Session,
    line: &'a HostLine,
    script_bytes: usize,
    search: Search<'a>,
    state: State,
    /// The words of the command line that are being followed.
    words: Range<usize>,
    /// Those words have led to a linker script.
    is_in_script: bool,
    /// The first step after `--start-lib`.
    lib_start: Option<usize>,
    /// Each file is read once: its objects, and whether it is an archive.
    opened: HashMap<PathBuf, (Range<usize>, bool)>,
    inputs: Inputs,
    steps: Vec<Step>,
    undefined: Vec<String>,
}

impl Walk<'_> {
    fn library(&mut self, name: &str, depth: usize) -> Result<()> {
        let found = self.search.library(name, self.state.static_only);
        // A CPU image is a shared library, so it takes the shared form of a library where there is one.
        if depth == 0 && found.is_some() {
            self.inputs.libraries.push(format!("-l{name}").into());
        }
        self.open_if_there(found, depth + 1)
    }

    /// A file that is not there is the host linker's to report.
    fn open_if_there(&mut self, path: Option<PathBuf>, depth: usize) -> Result<()> {
        let Some(path) = path.filter(|path| path.is_file()) else { return Ok(()) };
        let real_path = path.canonicalize().map_err(Error::io(&path))?;
        let bytes = self.session.read_input(&path)?;
        if !self.opened.contains_key(&real_path) {
            let (objects, is_archive) = read_objects(&path, bytes, DeviceFiles::None)?;
            let range = self.inputs.objects.len()..self.inputs.objects.len() + objects.len();
            self.inputs.objects.extend(objects);
            self.opened.insert(real_path.clone(), (range, is_archive));
        }
        let (objects, is_archive) = self.opened[&real_path].clone();
        let reach = if is_archive && !self.state.whole {
            OriginKind::Searched
        } else if self.is_in_script {
            OriginKind::ThroughScript
        } else {
            OriginKind::Named
        };
        self.inputs.origins.push(Origin { arguments: self.words.clone(), objects: objects.clone(), kind: reach });
        let form = self.inputs.objects[objects.clone()].first().filter(|_| !is_archive).map(|object| object.kind);
        if depth == 0 && matches!(form, None | Some(FileKind::SharedLibrary)) {
            self.inputs.libraries.push(path.clone().into());
        }
        match form {
            Some(FileKind::Unknown) => self.script(&path, objects.start, depth),
            _ => {
                self.steps.push(if is_archive && !self.state.whole {
                    Step::Offer(objects)
                } else {
                    Step::Take(objects)
                });
                Ok(())
            }
        }
    }

    fn script(&mut self, path: &Path, object: usize, depth: usize) -> Result<()> {
        self.is_in_script = true;
        if depth > DEEPEST_SCRIPT {
            return Err(Error::input(
                path.display(),
                format!("linker scripts name each other more than {DEEPEST_SCRIPT} deep"),
            ));
        }
        let text = str::from_utf8(&self.inputs.objects[object].bytes).ok().filter(|_| self.line.flavor != Flavor::Coff);
        self.script_bytes += text.map_or(0, |text| text.len().max(LEAST_SCRIPT_SIZE));
        if self.script_bytes > MOST_SCRIPT_MEBIBYTES << 20 {
            let cause =
                format!("the linker scripts are too many, or hold more than {MOST_SCRIPT_MEBIBYTES} MiB in all");
            return Err(Error::input(path.display(), cause));
        }
        for command in script::commands(text.unwrap_or_default()) {
            match command {
                Command::SearchDir(folder) => self.search.add_folder(Path::new(&folder)),
                Command::Undefined(names) => self.undefined.extend(names),
                Command::Include(name) => self.open_if_there(self.search.file_in_script(&name, path), depth + 1)?,
                Command::Files { names, group } => {
                    self.steps.extend(group.then_some(Step::GroupStart));
                    for name in names {
                        match name.strip_prefix("-l") {
                            Some(library) => self.library(library, depth + 1)?,
                            None => self.open_if_there(self.search.file_in_script(&name, path), depth + 1)?,
                        }
                    }
                    self.steps.extend(group.then_some(Step::GroupEnd));
                }
            }
        }
        Ok(())
    }

    /// The objects since `--start-lib` act as one archive.
    fn end_lib(&mut self) {
        let Some(start) = self.lib_start.take().filter(|_| !self.state.whole) else { return };
        for step in &mut self.steps[start..] {
            if let Step::Take(objects) = step {
                *step = Step::Offer(objects.clone());
            }
        }
        self.steps.insert(start, Step::GroupStart);
        self.steps.push(Step::GroupEnd);
    }
}
