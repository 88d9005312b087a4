//! The summary of a device module: all that symbol resolution and slicing need to know of the module, so that they
//! never read its code. A summary serves the same purpose as ThinLTO's module summary, and is cached.
//!
//! Slicing cuts a program into *slices*, modules that are compiled separately and that each have their own copy of the
//! code which they use. So a summary also records whatever would make it unsafe to copy a symbol, or to separate two.

use index_vec::IndexVec;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// The address space of a GPU's global memory.
pub const GLOBAL_ADDRESS_SPACE: u32 = 1;
/// The address space of `__shared__` memory, or LDS. A variable there lives for one launch of one thread group.
pub const GROUP_SHARED_ADDRESS_SPACE: u32 = 3;
/// The fixed cost of a function: however small a function is, a backend spends about as long on it as on this many
/// extra instructions.
pub const INSTRUCTIONS_PER_FUNCTION: u64 = 48;

index_vec::define_index_type! {
    /// The position of a symbol in [`Summary::symbols`], and in the module that was summarized.
    pub struct SymbolIndex = u32;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    /// The module's `source_filename`.
    pub source: String,
    pub triple: String,
    pub symbols: IndexVec<SymbolIndex, Symbol>,
    /// The module's constructors and destructors.
    pub initializers: Vec<Initializer>,
    /// The module-level assembly.
    pub assembly: Option<Assembly>,
    /// The libcalls (calls that code generation adds) that the module's intrinsics may become, such as `sinf` for
    /// `llvm.sin.f32`.
    pub library_calls: Vec<String>,
    /// The processors that the module's kernels were compiled for.
    pub processors: BTreeSet<String>,
    /// The module has a table of formats for AMD's buffered `printf`.
    pub has_printf_formats: bool,
    pub is_openmp: bool,
    /// AMD's code object version, as its module flag gives it: 500 for version 5.
    pub code_object_version: Option<u64>,
    pub debug_detail: DebugDetail,
}

impl Summary {
    /// Returns the name of the source file without its directories.
    pub fn source_file_name(&self) -> &str {
        self.source.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    /// Returns the module-level assembly, and the inline assembly of each function.
    pub fn all_assembly(&self) -> impl Iterator<Item = &Assembly> {
        self.assembly.iter().chain(self.symbols.iter().filter_map(|symbol| symbol.assembly.as_ref()))
    }
}

/// How much debug information a module has. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum DebugDetail {
    #[default]
    None,
    /// The line of each instruction, as directives for an assembler.
    Directives,
    /// Line tables, with the names of functions.
    LineTables,
    /// Variables and types, or an index of names.
    Full,
}

/// What can be known of assembly text without parsing it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Assembly {
    /// The words of the text, any of which may name a symbol.
    pub words: BTreeSet<String>,
    /// The text is not known to hold only instructions, so it may define data, symbols or macros, or read a file.
    pub is_opaque: bool,
}

/// A way in which a symbol depends on being in one module with others, beyond referring to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImplicitDependency {
    /// A `blockaddress` refers to one of the function's labels.
    LabelAddress,
    /// Metadata says what the symbol is, such as a texture, or associates it with another symbol.
    Metadata,
    /// A constant holds the difference between the symbol's address and that of another.
    Distance,
    /// The symbol is a virtual table that type tests consult, or a function that makes such a test. The result of a
    /// test depends on all virtual tables.
    TypeTest,
    /// The function asks for one of a backend's scheduling strategies that carry state from one function to the next.
    Scheduler,
}

/// An element of `llvm.global_ctors` or `llvm.global_dtors`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Initializer {
    pub function: SymbolIndex,
    /// If there is a key, the function runs only if this module's definition of the key prevails.
    pub key: Option<SymbolIndex>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SymbolKind {
    /// A function that is not a kernel.
    #[default]
    Function,
    Kernel,
    Variable,
    FunctionAlias,
    /// An alias of data, or an ifunc.
    OtherAlias,
}

/// A symbol's linkage, reduced to what resolution distinguishes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Binding {
    #[default]
    Undefined,
    /// `extern_weak`.
    WeakUndefined,
    /// Undefined for the linker, with a body that may be inlined.
    AvailableExternally,
    /// `internal` or `private`.
    Local,
    /// `weak` or `linkonce`.
    Weak,
    /// `weak_odr` or `linkonce_odr`: weak, and all definitions are equivalent.
    Odr,
    Common,
    Strong,
}

impl Binding {
    /// Returns whether this is a strong reference. Such a reference extracts the archive member that defines the
    /// symbol. If nothing defines the symbol, a strong reference from live code is an error.
    pub fn needs_definition(self) -> bool {
        matches!(self, Self::Undefined | Self::AvailableExternally)
    }

    /// Returns whether this is a definition that other modules can refer to.
    pub fn is_global_definition(self) -> bool {
        matches!(self, Self::Weak | Self::Odr | Self::Common | Self::Strong)
    }
}

/// A function, variable, alias or ifunc that a module defines or declares.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    pub binding: Binding,
    /// A runtime may look the symbol up by name: the symbol is neither local nor hidden, and a linker is not allowed to
    /// omit it from the symbol table.
    pub visible: bool,
    /// The symbol has protected visibility.
    pub protected: bool,
    /// The symbol is in `llvm.used` or `llvm.compiler.used`, or in a section that has `__start_` and `__stop_` symbols.
    pub retained: bool,
    pub comdat: Option<String>,
    /// The number of instructions of a function, or of bytes of a variable.
    pub size: u64,
    pub alignment: u32,
    pub address_space: u32,
    pub constant: bool,
    /// The symbol has `unnamed_addr`, so it may be merged with an equal one.
    pub unnamed_address: bool,
    /// The variable is marked as one that the host may set, so its initializer must not be folded.
    pub externally_initialized: bool,
    /// The function calls through a pointer, or gives a runtime a callback that could be any function.
    pub calls_indirectly: bool,
    pub never_inlined: bool,
    /// The function is `noreturn`.
    pub never_returns: bool,
    /// The function has a division or a square root for which an assembler, such as ptxas, may add a helper function.
    pub may_need_helpers: bool,
    /// The libcalls for those operations of a GPU function that the backend has no right code for.
    pub libcalls: BTreeSet<Libcall>,
    /// The section that the program chose for the symbol.
    pub section: Option<String>,
    /// All the inline assembly of a function.
    pub assembly: Option<Assembly>,
    pub implicit_dependency: Option<ImplicitDependency>,
    /// A hash of the whole of a [`Binding::Odr`] definition, with the local constants that the definition reaches.
    /// Copies with the same digest are equal. Other symbols, and definitions that cannot be compared, have none.
    pub digest: Option<blake3::Hash>,
    /// A hash of the opcodes and integer constants of an OpenMP target region, or of a function that was outlined from
    /// one. The hash tells apart regions whose names differ only in a line number, and no edit elsewhere changes it.
    /// The hash is zero for all other symbols.
    pub structural_hash: u64,
    /// The symbols of the same module that this symbol's body, initializer or aliasee uses.
    pub references: Vec<Reference>,
    /// How the symbol's own module uses it.
    pub usage: Usage,
    /// The field is filled in only for a function that is never inlined.
    pub parameters: Parameters,
    /// The SYCL properties of a definition in a SPIR module.
    pub sycl: Option<Box<SyclTraits>>,
}

impl Symbol {
    pub fn is_defined_kernel(&self) -> bool {
        self.kind == SymbolKind::Kernel && self.binding.is_global_definition()
    }

    /// Returns whether the symbol is a function or an alias of one, and not a kernel.
    pub fn is_function(&self) -> bool {
        matches!(self.kind, SymbolKind::Function | SymbolKind::FunctionAlias)
    }

    /// Returns whether the symbol is a kernel, a function, or an alias of a function.
    pub fn is_code(&self) -> bool {
        self.is_function() || self.kind == SymbolKind::Kernel
    }

    /// Returns whether the symbol is an alias or an ifunc.
    pub fn is_alias(&self) -> bool {
        matches!(self.kind, SymbolKind::FunctionAlias | SymbolKind::OtherAlias)
    }

    /// Returns whether the symbol is a variable in `__shared__` memory, or LDS.
    pub fn is_group_shared(&self) -> bool {
        self.kind == SymbolKind::Variable && self.address_space == GROUP_SHARED_ADDRESS_SPACE
    }
}

/// A function of libm or compiler-rt that could do the work of an operation, as `exp` does for `llvm.exp.f64`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Libcall {
    pub name: String,
    pub backend_code: BackendCode,
}

/// The code that a GPU's backend has for an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum BackendCode {
    Right,
    /// The code is less accurate than the library's. It stays unless the program needs the library anyway.
    Approximate,
    /// The code gives wrong results for ordinary operands.
    Wrong,
    Missing,
}

impl BackendCode {
    /// Describes an operation that the backend has code for from the LLVM release `first` on.
    pub fn since(first: u32) -> Self {
        if crate::versions::THIS.major >= first { Self::Right } else { Self::Missing }
    }
}

/// A use of one symbol by another of the same module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reference {
    pub symbol: SymbolIndex,
    /// The use may let the symbol's address escape, unlike a direct call or a plain load. So the code with this use
    /// could write to the symbol, or tell one copy of it from another.
    pub escapes: bool,
}

/// How some code uses a function, or a variable that is not constant.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    /// The number of direct calls.
    pub calls: u32,
    /// The hashes of the constant arguments of those calls. Only two different ones are kept.
    pub constant_arguments: Vec<u64>,
    pub is_loaded: bool,
    /// Some store writes a value that is not a constant.
    pub is_given_unknown_value: bool,
    /// Some access has an offset that is not a constant.
    pub is_indexed: bool,
    /// The address is used other than to load and store.
    pub is_captured: bool,
}

impl Usage {
    pub fn add_constant_arguments(&mut self, hash: u64) {
        if !self.has_differing_constant_arguments() && !self.constant_arguments.contains(&hash) {
            self.constant_arguments.push(hash);
        }
    }

    pub fn has_differing_constant_arguments(&self) -> bool {
        self.constant_arguments.len() > 1
    }

    /// Adds the uses of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.calls += other.calls;
        for &hash in &other.constant_arguments {
            self.add_constant_arguments(hash);
        }
        self.is_loaded |= other.is_loaded;
        self.is_given_unknown_value |= other.is_given_unknown_value;
        self.is_indexed |= other.is_indexed;
        self.is_captured |= other.is_captured;
    }
}

/// What the optimizer could do with the parameters of a function whose callers it sees.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Parameters {
    /// `argpromotion` might replace a pointer with the few values that the function loads from it.
    pub has_promotable: bool,
    /// A constant argument would decide a branch or the target of a call, so the function might be specialized for it.
    pub has_deciding: bool,
}

/// The properties that decide which SYCL device images hold a symbol.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SyclTraits {
    /// The symbol is a kernel or a `SYCL_EXTERNAL` function.
    pub is_external: bool,
    /// A key that is equal for the entry points that may share an image.
    pub category: String,
    /// The symbol is a variable that is linked even if nothing uses it.
    pub is_kept: bool,
    /// The symbol is a device global with `device_image_scope`. Each image that held the variable would have a separate
    /// instance, so only one image may hold it.
    pub is_image_scoped: bool,
    /// The type of the function, if indirect calls may reach it from any image.
    pub indirect_type: Option<String>,
    /// The function types of the indirect calls that the function makes. Such a call may reach each function with an
    /// equal `indirect_type`.
    pub called_types: Vec<String>,
    /// A feature that the symbol uses and that only Intel's tools can link.
    pub unsupported: Option<String>,
}

/// Returns the words of `text` that could be symbol names.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !(c.is_alphanumeric() || "_.$".contains(c))).filter(|word| !word.is_empty())
}

pub fn is_c_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Returns whether `name` is one that LLVM gives an unnamed global in bitcode for LTO. Such a name contains a hash of
/// the module, so an edit elsewhere in the file may change it.
pub fn is_anonymous_global_name(name: &str) -> bool {
    name.starts_with("anon.")
}
