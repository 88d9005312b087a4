//! What a link needs to know of a device input without looking at its code again.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Variables here live for one launch of one thread group: `__shared__` memory, or LDS.
pub const GROUP_SHARED_ADDRESS_SPACE: u32 = 3;
/// A backend spends about as long on any function as on this many instructions.
pub const INSTRUCTIONS_PER_FUNCTION: u64 = 48;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub source: String,
    pub triple: String,
    pub symbols: Vec<Symbol>,
    /// Constructors and destructors.
    pub initializers: Vec<Initializer>,
    /// The assembly outside its functions.
    pub assembly: Option<Assembly>,
    /// The library functions that its intrinsics may become, such as `sinf` for `llvm.sin.f32`.
    pub library_calls: Vec<String>,
    /// The processors that its kernels were compiled for.
    pub processors: BTreeSet<String>,
    /// Has a table of formats for AMD's buffered `printf`.
    pub has_printf_formats: bool,
    pub is_openmp: bool,
    pub code_object_version: Option<u64>,
    pub debug_detail: DebugDetail,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum DebugDetail {
    #[default]
    None,
    /// Only the line of each instruction, for an assembler.
    Directives,
    /// With the names of functions.
    LineTables,
    /// With variables and types, or with an index of names.
    Full,
}

impl Summary {
    pub fn source_without_folders(&self) -> &str {
        self.source.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    /// The module's own assembly, and that of each function.
    pub fn all_assembly(&self) -> impl Iterator<Item = &Assembly> {
        self.assembly.iter().chain(self.symbols.iter().filter_map(|symbol| symbol.assembly.as_ref()))
    }
}

/// Text that LLVM cannot see into.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Assembly {
    /// Any of these may name a symbol.
    pub words: BTreeSet<String>,
    /// It is more than instructions, so it may define data, symbols or macros, or read a file.
    pub is_opaque: bool,
}

/// What holds a symbol to others of its module, other than a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImplicitDependency {
    /// Something holds the address of one of its labels.
    LabelAddress,
    /// Metadata says what it is, such as a texture, or joins it to another symbol.
    Metadata,
    /// A constant holds its distance from another symbol.
    Distance,
    /// A virtual table that type tests consult, or a function that makes one. The answer depends on all tables.
    TypeTest,
    /// It asks for one of a backend's scheduling strategies that carry state from one function to the next.
    Scheduler,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Initializer {
    pub function: u32,
    /// It runs only if this input's definition of that symbol prevails.
    pub key: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Function,
    Kernel,
    Variable,
    FunctionAlias,
    /// An alias of data, or an ifunc.
    OtherAlias,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Binding {
    #[default]
    Undefined,
    WeakUndefined,
    /// `available_externally`: undefined, with a body to inline.
    Inlinable,
    Local,
    Weak,
    /// Weak, and all definitions mean the same.
    Odr,
    Common,
    Strong,
}

impl Binding {
    /// Whether this reference takes an archive member, and is an error if it is live and finds none.
    pub fn needs_definition(self) -> bool {
        matches!(self, Self::Undefined | Self::Inlinable)
    }

    /// Whether other inputs can refer to this definition.
    pub fn is_global_definition(self) -> bool {
        matches!(self, Self::Weak | Self::Odr | Self::Common | Self::Strong)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Symbol {
    pub name: String,
    pub kind: Kind,
    pub binding: Binding,
    /// A runtime may look it up by name: it is neither hidden nor omittable.
    pub visible: bool,
    pub protected: bool,
    /// In `llvm.used` or `llvm.compiler.used`, or in a section that the linker gives bounds.
    pub retained: bool,
    pub comdat: Option<String>,
    /// Instructions of a function, bytes of a variable.
    pub size: u64,
    pub alignment: u32,
    pub address_space: u32,
    pub constant: bool,
    pub unnamed_address: bool,
    pub externally_initialized: bool,
    pub calls_indirectly: bool,
    pub never_inlined: bool,
    /// The section that the program chose for it.
    pub section: Option<String>,
    /// All the inline assembly of a function.
    pub assembly: Option<Assembly>,
    pub bond: Option<ImplicitDependency>,
    /// For an ODR definition: a hash of all that it means, with the local constants that it reaches. Copies with one
    /// digest are equal. `None` if it cannot be compared.
    pub digest: Option<blake3::Hash>,
    /// For a part of an OpenMP region: a hash of its operations and numbers, which no edit elsewhere changes.
    pub structural_hash: u64,
    pub references: Vec<Reference>,
    /// For a definition in a SPIR module.
    pub sycl: Option<Box<SyclTraits>>,
}

/// What decides which SYCL images hold a symbol.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SyclTraits {
    /// A kernel or a `SYCL_EXTERNAL` function.
    pub is_external: bool,
    /// Equal for entry points that may share an image.
    pub category: String,
    /// A variable that is linked though nothing uses it.
    pub is_kept: bool,
    /// A device global that lives in its image, so that there must be only one.
    pub is_image_scoped: bool,
    /// The type of a function that indirect calls may reach from any image.
    pub indirect_type: Option<String>,
    /// The types that it calls indirectly.
    pub called_types: Vec<String>,
    /// What it uses that only Intel's tools can link.
    pub unsupported: Option<String>,
}

impl Symbol {
    pub fn is_defined_kernel(&self) -> bool {
        self.kind == Kind::Kernel && self.binding.is_global_definition()
    }

    pub fn is_alias(&self) -> bool {
        matches!(self.kind, Kind::FunctionAlias | Kind::OtherAlias)
    }

    pub fn is_group_shared(&self) -> bool {
        self.kind == Kind::Variable && self.address_space == GROUP_SHARED_ADDRESS_SPACE
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reference {
    pub symbol: u32,
    /// Not known to be blind to the address, so it could tell one copy from another.
    pub observes: bool,
}

/// The words of `text` that could be symbol names.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !(c.is_alphanumeric() || "_.$".contains(c))).filter(|word| !word.is_empty())
}

pub fn is_c_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Bitcode for LTO has such a name, with a hash of its file, for each global that had none.
pub fn is_made_up(name: &str) -> bool {
    name.starts_with("anon.")
}
