//! Goes through the host linker's inputs in order, opening each file and following scripts.

use super::search::Search;
use super::{Bare, DeviceInput, Form, Need, Object, follow, read_objects};
use crate::args::host::{Directive, Flavor, HostLine};
use crate::error::{Error, Result};
use crate::formats::script::{self, Command};
use crate::session::Session;
use crate::target::Target;
use std::collections::HashMap;
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};

const DEEPEST_SCRIPT: usize = 32;

/// One thing that the host linker does, in its order.
pub(super) enum Step {
    /// Takes these objects, unless it has already.
    Take(Range<usize>),
    /// Takes those of these that define a symbol that it needs.
    Offer(Range<usize>),
    GroupStart,
    GroupEnd,
}

/// Why the host linker takes an object.
#[derive(Clone, PartialEq)]
pub(super) enum Taken {
    Named,
    For { symbol: String, needed_by: Option<usize> },
}

/// Where on the command line a file was first reached.
pub struct Origin {
    pub word: usize,
    pub objects: Range<usize>,
    /// That word alone names the file, and all its objects are taken.
    pub replaceable: bool,
}

#[derive(Default)]
pub struct Inputs {
    pub objects: Vec<Object>,
    pub origins: Vec<Origin>,
    pub search_dirs: Vec<PathBuf>,
    /// The libraries on the line, as words for another link.
    pub libraries: Vec<OsString>,
    taken: Vec<Option<Taken>>,
}

impl Inputs {
    /// The objects that the host linker takes. An archive member without device code may be missing.
    pub fn taken(&self) -> impl Iterator<Item = &Object> + Clone {
        self.objects.iter().zip(&self.taken).filter(|(_, taken)| taken.is_some()).map(|(object, _)| object)
    }

    pub fn is_taken(&self, object: usize) -> bool {
        self.taken[object].is_some()
    }

    /// The objects that the host linker takes whatever their symbols are.
    pub fn named(&self) -> impl Iterator<Item = &Object> {
        self.objects
            .iter()
            .zip(&self.taken)
            .filter(|(_, taken)| **taken == Some(Taken::Named))
            .map(|(object, _)| object)
    }

    /// All the device code that could go into `target`'s image, in link order.
    pub fn device_inputs(&self, target: &Target) -> Vec<DeviceInput> {
        let mut inputs = Vec::new();
        for (object, taken) in self.objects.iter().zip(&self.taken) {
            let reason = match taken {
                None => String::new(),
                Some(Taken::Named) => "it is on the command line".to_owned(),
                Some(Taken::For { symbol, needed_by }) => {
                    let user = needed_by.map_or("the command line".to_owned(), |user| {
                        format!("the host code of {}", self.objects[user].name)
                    });
                    format!("{user} needs `{}`", crate::names::demangle(symbol))
                }
            };
            let need = if taken.is_some() { Need::Always } else { Need::IfReferenced };
            // PTX beside other code for the same GPU is that code again, for the driver to compile.
            let has_binary = object.images_for(target).any(|image| !image.is_ptx());
            let images = object.images_for(target).filter(|image| !(has_binary && image.is_ptx()));
            inputs.extend(images.map(|image| DeviceInput { need, reason: reason.clone(), ..image.clone() }));
        }
        inputs
    }
}

pub fn gather(session: &Session, line: &HostLine, bare: Bare) -> Result<Inputs> {
    let mut walk = Walk {
        line,
        bare,
        search: Search::new(session, line),
        state: State { static_only: line.relocatable, whole: line.all_archives_whole, raw_data: false },
        word: 0,
        lib_start: None,
        opened: HashMap::new(),
        inputs: Inputs::default(),
        steps: Vec::new(),
        undefined: line.undefined.clone(),
    };
    let mut saved_states = Vec::new();
    for (word, directive) in &line.directives {
        walk.word = *word;
        match directive {
            Directive::File(_) if walk.state.raw_data => {}
            Directive::File(path) if line.flavor != Flavor::Coff => walk.open_if_there(Some(path.clone()), 0)?,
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
    line: &'a HostLine,
    bare: Bare,
    search: Search<'a>,
    state: State,
    word: usize,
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
        if !self.opened.contains_key(&real_path) {
            let (objects, is_archive) = read_objects(&path, self.bare)?;
            let range = self.inputs.objects.len()..self.inputs.objects.len() + objects.len();
            let replaceable = depth == 0 && (!is_archive || self.state.whole);
            self.inputs.origins.push(Origin { word: self.word, objects: range.clone(), replaceable });
            self.inputs.objects.extend(objects);
            self.opened.insert(real_path.clone(), (range, is_archive));
        }
        let (objects, is_archive) = self.opened[&real_path].clone();
        let form = self.inputs.objects[objects.clone()].first().filter(|_| !is_archive).map(|object| object.form);
        if depth == 0 && matches!(form, None | Some(Form::SharedLibrary)) {
            self.inputs.libraries.push(path.clone().into());
        }
        match form {
            Some(Form::Unknown) if self.bare != Bare::None => {
                Err(Error::input(path.display(), "it is not an object, an archive, a container, bitcode or a .ll file"))
            }
            Some(Form::Unknown) => self.script(&path, objects.start, depth),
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
        if depth > DEEPEST_SCRIPT {
            return Err(Error::input(
                path.display(),
                format!("linker scripts name each other more than {DEEPEST_SCRIPT} deep"),
            ));
        }
        let text = str::from_utf8(&self.inputs.objects[object].bytes).ok().filter(|_| self.line.flavor != Flavor::Coff);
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
