//! Gives a kernel or a function a *label*: the short name by which its author would know it.
//!
//! A label has no return type, no parameters, one scope, and only as many template arguments as fit. A kernel that only
//! launches a lambda is labelled by the function that holds the lambda, as in `iMultiFab::min, lambda 1`. Two symbols
//! may get the same label here. `report::labels` tells those of one report apart.

mod launch;
mod path;
#[cfg(test)]
mod tests;
mod unnumbered;

pub use unnumbered::UnnumberedName;

use super::cuda_hip;
use super::openmp::RegionName;
use crate::llvm::{NameId, NameNode, NameTree};
use console::truncate_str;
use launch::{find_classes, find_lambda, is_outside_library, is_users};
use path::{Path, spell_list};
use std::collections::HashSet;

/// Template arguments are left out until a label has at most this many characters.
const WANTED_LENGTH: usize = 48;
/// A kernel's own template arguments are all that tells its instances apart, so its label may have this many.
const WANTED_LENGTH_OF_INSTANCE: usize = 64;
/// A label that is longer than this even without template arguments is cut.
const MAX_LENGTH: usize = 80;

/// What the symbol of a kernel says about the code that the kernel's author wrote.
#[derive(Default)]
pub struct KernelName {
    pub label: String,
    /// The label without template arguments, which the instances of one template share.
    pub stem: String,
    /// The unqualified name of the `__global__` function, or of the function that has the target region.
    pub function: String,
    /// Whether that function only launches a lambda or a functor.
    pub is_launched: bool,
    /// Whether that function is in a namespace, which is then taken to be a library's.
    pub has_library: bool,
    /// The lambdas that may be the kernel's code: the innermost, which gives the label, and then those of the user's
    /// that wrap it. Only debug information can show that the innermost does not run on the device.
    pub lambdas: Vec<LaunchedLambda>,
    /// The classes among the template arguments. One of them may be a functor that the kernel runs.
    pub classes: Vec<Class>,
    /// The identifiers and literals of the whole name, those nearest to the label first.
    pub words: Vec<String>,
}

pub struct LaunchedLambda {
    /// The unqualified name of the function that holds the lambda.
    pub holder: String,
    /// The number of lambdas that wrap it.
    pub wrappers: usize,
    /// Whether the kernel is in a library's namespace, and the holder is not.
    pub is_outside_library: bool,
    /// Whether the kernel is given other lambdas beside this one.
    pub has_siblings: bool,
    label: String,
    stem: String,
    words: Vec<String>,
}

pub struct Class {
    /// The unqualified name, without template arguments.
    pub name: String,
    /// The label for a kernel that runs this class's `operator()`.
    functor_label: String,
    /// Whether the kernel is in a library's namespace, and the class is not.
    pub is_outside_library: bool,
    words: Vec<String>,
}

/// A symbol, without what a programming model has added to it.
struct Symbol<'s> {
    function: &'s str,
    tree: Option<NameTree>,
    /// For an OpenMP target region, text such as ` [line 7]`. Otherwise it is empty.
    region: String,
}

impl<'s> Symbol<'s> {
    fn parse(symbol: &'s str) -> Self {
        let (function, region) = match RegionName::parse(symbol) {
            Some(region) => (region.function, region.describe_line()),
            None => (cuda_hip::names::without_file_hash(symbol), String::new()),
        };
        Self { function, tree: NameTree::parse(function), region }
    }

    /// Returns the tree and the path of the function, if it has a C++ name.
    fn path(&self) -> Option<(&NameTree, Path<'_>)> {
        let tree = self.tree.as_ref()?;
        let path = Path::new(tree, tree.root());
        if path.components.is_empty() { None } else { Some((tree, path)) }
    }

    fn own_label(&self) -> String {
        let name = match self.path() {
            Some((tree, path)) => spell_briefly(tree, &path, path.namespace()),
            None => truncate_str(&crate::names::strip_origin_suffix(self.function), MAX_LENGTH, "…").into_owned(),
        };
        name + &self.region
    }
}

/// Returns the label of the function `symbol` itself, whatever lambda it may be instantiated for.
pub fn label(symbol: &str) -> String {
    Symbol::parse(symbol).own_label()
}

/// Returns the label of the kernel `symbol`.
pub fn kernel_label(symbol: &str) -> String {
    KernelName::parse(symbol).label
}

impl KernelName {
    pub fn parse(symbol: &str) -> Self {
        let symbol = Symbol::parse(symbol);
        let Some((tree, kernel)) = symbol.path() else {
            let label = symbol.own_label();
            return Self { stem: label.clone(), label, function: symbol.function.to_owned(), ..Self::default() };
        };

        let namespace = kernel.namespace();
        let mut name =
            Self { function: kernel.last_word().to_owned(), has_library: namespace.is_some(), ..Self::default() };
        name.words = words(tree, tree.root());
        if let Some(innermost) = find_lambda(tree, &kernel) {
            let layers = [&[innermost.id], &innermost.wrappers[..]].concat();
            name.lambdas.push(LaunchedLambda::new(tree, &kernel, &layers, innermost.has_siblings));
            for depth in 1..layers.len() {
                if is_outside_library(&Path::new(tree, layers[depth]), namespace) {
                    name.lambdas.push(LaunchedLambda::new(tree, &kernel, &layers[depth..], false));
                }
            }
            name.name_by_lambda(0);
        } else {
            name.label = symbol.own_label();
            name.stem = kernel.spell(|_| String::new()) + &symbol.region;
        }

        for id in find_classes(tree, &kernel.arguments(), |_| false) {
            let path = Path::new(tree, id);
            name.classes.push(Class {
                name: path.last_word().to_owned(),
                functor_label: spell_briefly(tree, &path, namespace) + "::operator()",
                is_outside_library: is_outside_library(&path, namespace),
                words: words(tree, id),
            });
        }
        name
    }

    /// Returns whether a report might show this kernel as `label`, with any debug information and any note.
    pub fn may_have_label(&self, label: &str) -> bool {
        let mut own_labels = vec![&self.label];
        own_labels.extend(self.lambdas.iter().map(|lambda| &lambda.label));
        own_labels.extend(self.classes.iter().map(|class| &class.functor_label));
        own_labels
            .into_iter()
            .filter_map(|own| label.strip_prefix(own))
            .any(|note| note.is_empty() || note.starts_with(" [") || note.starts_with(" #"))
    }

    /// Names the kernel by `self.lambdas[index]`.
    pub fn name_by_lambda(&mut self, index: usize) {
        let lambda = &self.lambdas[index];
        self.is_launched = true;
        self.label = lambda.label.clone();
        self.stem = lambda.stem.clone();
        self.words.splice(..0, lambda.words.iter().cloned());
    }

    /// Names the kernel by `self.classes[index]`, once debug information has shown that the kernel runs that functor.
    pub fn name_by_functor(&mut self, index: usize) {
        let class = &self.classes[index];
        self.is_launched = true;
        self.label = class.functor_label.clone();
        self.stem = class.name.clone();
        self.words.splice(..0, class.words.iter().cloned());
    }
}

impl LaunchedLambda {
    /// Describes the first lambda of `layers`. The others wrap it, innermost first.
    fn new(tree: &NameTree, kernel: &Path, layers: &[NameId], has_siblings: bool) -> Self {
        let namespace = kernel.namespace();
        let path = Path::new(tree, layers[0]);
        let mut words = words(tree, layers[0]);
        // A library may launch one lambda in several ways.
        for &wrapper in &layers[1..] {
            words.push(format!("via {}", Path::new(tree, wrapper).last_word()));
        }
        words.push(format!("via {}", kernel.last_word()));
        Self {
            holder: path.last_word().to_owned(),
            wrappers: layers.len() - 1,
            is_outside_library: is_outside_library(&path, namespace),
            has_siblings,
            label: spell_briefly(tree, &path, namespace),
            stem: path.spell(|_| String::new()),
            words,
        }
    }
}

/// Spells `path` with the most helpful template arguments that fit. `namespace` is that of the launcher.
fn spell_briefly(tree: &NameTree, path: &Path, namespace: Option<&str>) -> String {
    let all = |list: &[NameId]| spell_list(tree, list, 2, WANTED_LENGTH);
    // A library wraps the user's functor in its own classes, which say little.
    let users_classes = |list: &[NameId]| {
        let mut classes = find_classes(tree, list, |class| is_users(class, namespace));
        classes.retain(|&class| is_users(&Path::new(tree, class), namespace));
        spell_list(tree, &classes, 0, WANTED_LENGTH / 3)
    };
    let outermost = |list: &[NameId]| spell_list(tree, list, 0, WANTED_LENGTH);
    let leading = |list: &[NameId]| spell_list(tree, list, 0, WANTED_LENGTH / 3);

    let stem = path.spell(|_| String::new());
    let mut label = path.spell(all);
    // The function that holds a lambda says enough without its other arguments.
    if path.is_lambda() || label.chars().count() > WANTED_LENGTH {
        label = path.spell(users_classes);
    }
    if label == stem && !path.is_lambda() {
        label = path.spell(outermost);
        if label.chars().count() > WANTED_LENGTH_OF_INSTANCE {
            label = path.spell(leading);
        }
    }
    if label.chars().count() > MAX_LENGTH {
        label = stem;
    }
    truncate_str(&label, MAX_LENGTH, "…").into_owned()
}

/// Returns the words of the tree at `root`, from left to right. A subtree that occurs again gives only its own name.
fn words(tree: &NameTree, root: NameId) -> Vec<String> {
    let mut words = Vec::new();
    let mut visited = HashSet::new();
    let mut worklist = vec![root];
    while let Some(id) = worklist.pop() {
        if !visited.insert(id) {
            words.push(spell_list(tree, &[id], 0, 0));
            continue;
        }
        match &tree[id] {
            NameNode::Word(word) => words.push(word.clone()),
            NameNode::Lambda { number, parameters } => {
                words.extend([format!("lambda {number}"), format!("{}-parameter", parameters.len())]);
            }
            NameNode::Pointer(_) => words.push(spell_list(tree, &[id], 0, 0)),
            // A class's own name says more than its namespace, so it comes first.
            NameNode::Nested { scope, name } => {
                worklist.extend([*scope, *name]);
                continue;
            }
            _ => {}
        }
        worklist.extend(tree.children(id).into_iter().rev());
    }
    words
}
