//! The references of one host object, in the form that the mark phase of `--gc-sections` needs.
//!
//! A *node* is the unit that is kept or discarded as a whole: a section of an ELF object, or a function or variable of
//! bitcode. An *offload entry* is the record by which a host object names a kernel or a device variable. The entries
//! refer to every kernel's host symbol, so they are not roots, and the kernels' entries are listed apart.

use super::FormatError;
use index_vec::IndexVec;
use std::borrow::Cow;

index_vec::define_index_type! {
    /// The position of a node in [`ReferenceGraph::nodes`].
    pub struct NodeIndex = u32;
}

index_vec::define_index_type! {
    /// The position of a symbol in [`ReferenceGraph::globals`].
    pub struct GlobalIndex = u32;
}

/// The name of a symbol or a section. It is borrowed from the file where the format allows that.
pub type Name<'data> = Cow<'data, [u8]>;

/// The sections that every linker discards if nothing refers to them. `-ffunction-sections` and `-fdata-sections` add a
/// dot and the symbol's name. Linkers keep various other sections by their names, so all others count as roots.
const COLLECTED_SECTIONS: [&str; 13] = [
    ".text",
    ".ltext",
    ".rodata",
    ".lrodata",
    ".data",
    ".ldata",
    ".sdata",
    ".tdata",
    ".bss",
    ".lbss",
    ".sbss",
    ".tbss",
    EXCEPTION_TABLE_SECTION,
];
/// gold keeps a section that has one of these words in its name.
const WORDS_THAT_GOLD_KEEPS: [&str; 2] = ["personality", "nptl_version"];
/// The section of the language-specific data areas (LSDAs) of exception handling.
pub const EXCEPTION_TABLE_SECTION: &str = ".gcc_except_table";

/// Why the references of a file cannot be followed. Each message continues a sentence that starts with the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Unfollowable {
    #[error("cannot be read: {0}")]
    Damaged(String),
    #[error("is not a 64-bit little-endian ELF file of a kind that offlink knows")]
    UnknownFormat,
    #[error("holds code for LTO in its section {0}")]
    LtoSection(String),
    #[error("names libraries for the linker to add")]
    DependentLibraries,
    #[error("has assembly with macros or included files")]
    AssemblyMacros,
}

impl From<object::Error> for Unfollowable {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl From<FormatError> for Unfollowable {
    fn from(error: FormatError) -> Self {
        Self::Damaged(error.to_string())
    }
}

#[derive(Default)]
pub struct ReferenceGraph<'data> {
    pub nodes: IndexVec<NodeIndex, Node<'data>>,
    /// The global symbols that the object defines or refers to.
    pub globals: IndexVec<GlobalIndex, Global<'data>>,
    /// The nodes that some linker keeps even if nothing refers to them.
    pub roots: Vec<NodeIndex>,
    pub kernels: Vec<KernelEntry>,
}

pub struct Node<'data> {
    pub label: Label<'data>,
    pub references: Vec<Referent>,
}

/// How messages name a node.
pub enum Label<'data> {
    Symbol(Name<'data>),
    Section(Name<'data>),
    Description(&'static str),
}

/// What a reference leads to.
#[derive(Clone, Copy, PartialEq)]
pub enum Referent {
    /// A node of the same object.
    Node(NodeIndex),
    /// Whatever the name of a global symbol resolves to.
    Global(GlobalIndex),
}

pub struct Global<'data> {
    /// The name without its version.
    pub name: Name<'data>,
    pub definition: Option<Definition>,
    /// Whether a linker may extract an archive member to define the symbol.
    pub extracts_members: bool,
}

#[derive(Clone, Copy)]
pub struct Definition {
    pub node: NodeIndex,
    pub precedence: Precedence,
    pub export: Export,
}

/// How a definition competes with other definitions of its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precedence {
    /// It prevails over the weak ones.
    Strong,
    Weak,
    /// It is not known to displace another or to be displaced, such as a member of a comdat or a symbol with a version.
    Undecided,
}

/// Whether a definition gets into the dynamic symbol table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Export {
    /// The symbol is hidden, or is an offload entry, which no other module refers to.
    Never,
    /// The kind of output and the linker's options decide.
    ByOptions,
    /// The object gives the symbol a version.
    Always,
}

/// The offload entry of a kernel.
pub struct KernelEntry {
    /// The kernel's name in device code.
    pub name: String,
    /// The stub, handle or region ID by which host code launches the kernel, if the entry names one.
    pub address: Option<Referent>,
}

impl<'data> ReferenceGraph<'data> {
    pub fn add_node(&mut self, label: Label<'data>) -> NodeIndex {
        self.nodes.push(Node { label, references: Vec::new() })
    }

    /// Adds a root that is no section or symbol, and only holds references.
    pub fn add_root(&mut self, description: &'static str) -> NodeIndex {
        let node = self.add_node(Label::Description(description));
        self.roots.push(node);
        node
    }

    pub fn add_reference(&mut self, from: NodeIndex, to: Referent) {
        let references = &mut self.nodes[from].references;
        if references.last() != Some(&to) {
            references.push(to);
        }
    }

    /// Makes `group` and `member` keep each other.
    pub fn add_to_group(&mut self, group: NodeIndex, member: NodeIndex) {
        self.add_reference(group, Referent::Node(member));
        self.add_reference(member, Referent::Node(group));
    }

    /// Makes the `__start_` and `__stop_` symbols of `section` lead to `node`.
    pub fn define_section_bounds(&mut self, section: &str, node: NodeIndex) {
        for prefix in ["__start_", "__stop_"] {
            self.globals.push(Global {
                name: format!("{prefix}{section}").into_bytes().into(),
                definition: Some(Definition { node, precedence: Precedence::Undecided, export: Export::Never }),
                extracts_members: false,
            });
        }
    }
}

/// Returns whether `name` is `section`, alone or with a suffix that starts with a dot.
pub fn is_named_after(name: &[u8], section: &str) -> bool {
    matches!(name.strip_prefix(section.as_bytes()), Some([] | [b'.', ..]))
}

/// Returns whether every linker discards an ordinary section called `name` if nothing refers to it.
pub fn is_collected_section(name: &[u8]) -> bool {
    COLLECTED_SECTIONS.iter().any(|section| is_named_after(name, section))
        && !WORDS_THAT_GOLD_KEEPS.iter().any(|word| memchr::memmem::find(name, word.as_bytes()).is_some())
}

/// Returns `name` for `name@VERSION` and `name@@VERSION`.
pub fn without_version(symbol: &[u8]) -> &[u8] {
    &symbol[..memchr::memchr(b'@', symbol).unwrap_or(symbol.len())]
}
