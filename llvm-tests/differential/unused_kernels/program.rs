//! A generated program's sources, with what the generator knows about the kernels that each host function reaches.

use fastrand::Rng;
use std::collections::BTreeSet;
use std::ops::Range;

/// The files with device code, which a group of seeds shares.
pub const LIBRARY_FILES: Range<usize> = 0..4;
/// The library's files that are always objects on the link line. The others may be members of an archive.
pub const DIRECT_FILES: Range<usize> = 0..2;
/// The file that each seed writes for itself. It has only host code.
pub const MAIN_FILE: usize = 4;

/// The numbers of some kernels. The symbols of kernel 7 have `kernel_7` in their names.
pub type Kernels = BTreeSet<usize>;

#[derive(Clone)]
pub struct Kernel {
    pub file: usize,
    /// Whether no host symbol of the kernel can be exported.
    pub is_local: bool,
    /// The host symbol by which `dlsym` can find the kernel, if that needs no mangling.
    pub handle: Option<String>,
    /// The kernel whose address this one takes on the device, as it would for a launch from there.
    pub child: Option<usize>,
}

/// A lower and an upper bound on what some host code keeps alive.
#[derive(Clone, Default)]
pub struct Reach {
    /// The kernels that the code launches when it runs, with any linker.
    pub launched: Kernels,
    /// The files that the link must have taken for the code to run.
    pub files: BTreeSet<usize>,
    /// The kernels that a cautious linker may keep for the code. It includes `launched`.
    pub referenced: Kernels,
}

impl Reach {
    pub fn add_call(&mut self, callee: &Reach) {
        self.launched.extend(&callee.launched);
        self.files.extend(&callee.files);
        self.add_reference(callee);
    }

    pub fn add_reference(&mut self, target: &Reach) {
        self.referenced.extend(&target.referenced);
    }
}

/// A host function with C linkage, which takes nothing and returns a `long`.
#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub file: usize,
    /// Whether the function has hidden visibility, and so do the tables and classes that were written with it.
    pub is_hidden: bool,
    /// Whether it calls no other generated function. Only such a function is safe to call before all constructors have
    /// run.
    pub is_leaf: bool,
    /// Whether it has only a weak definition, which `MAIN_FILE` may override.
    pub is_overridable: bool,
    /// What it returns if its kernels ran right.
    pub value: usize,
    pub reach: Reach,
}

#[derive(Clone, Default)]
pub struct Program {
    /// The text that the library's files include.
    pub header: String,
    pub sources: [String; MAIN_FILE + 1],
    pub kernels: Vec<Kernel>,
    /// Whether device code may take the address of a kernel.
    pub takes_kernel_addresses: bool,
    /// Each refers only to earlier ones.
    pub functions: Vec<Function>,
    /// What the linker may keep whatever `main` calls: constructors, retained sections and the like.
    pub roots: Reach,
}

impl Program {
    /// Returns a leaf function with the next free name. The caller defines it, and then adds it to `functions`.
    pub fn new_function(&self, random: &mut Rng, file: usize) -> Function {
        Function {
            name: format!("function_{:03}", self.functions.len()),
            file,
            is_hidden: random.bool(),
            is_leaf: true,
            is_overridable: false,
            value: 0,
            reach: Reach { files: BTreeSet::from([file]), ..Reach::default() },
        }
    }

    pub fn write(&mut self, file: usize, text: &str) {
        self.sources[file] += text;
        self.sources[file] += "\n";
    }

    /// Writes `text` so that all that it defines has the visibility of `function`.
    pub fn define(&mut self, file: usize, function: &Function, text: &str) {
        if function.is_hidden {
            self.write(file, &format!("#pragma GCC visibility push(hidden)\n{text}\n#pragma GCC visibility pop"));
        } else {
            self.write(file, text);
        }
    }

    pub fn declare(&mut self, file: usize, function: &Function) {
        self.define(file, function, &format!("FUNCTION {}();", function.name));
    }

    /// Returns a random one of the functions that are `suitable`, if any is.
    pub fn pick(&self, random: &mut Rng, suitable: impl Fn(&Function) -> bool) -> Option<Function> {
        let candidates: Vec<&Function> = self.functions.iter().filter(|function| suitable(function)).collect();
        random.choice(candidates).cloned()
    }

    /// Returns `kernels` with those that their device code refers to.
    pub fn with_children(&self, kernels: &Kernels) -> Kernels {
        let children = kernels.iter().filter_map(|&kernel| self.kernels[kernel].child);
        kernels.iter().copied().chain(children).collect()
    }
}

/// Returns a random file of the library other than `file`.
pub fn other_file(random: &mut Rng, file: usize) -> usize {
    (file + random.usize(1..LIBRARY_FILES.end)) % LIBRARY_FILES.end
}
