//! The syntax tree of a mangled C++ name, from LLVM's own parser.
//!
//! Substitutions make the tree a DAG, whose size is linear in the symbol's. The demangled text can be exponential.

use super::shim::{Text, slice};
use std::ffi::c_void;

unsafe extern "C" {
    fn OfflinkParseName(mangled: &Text, nodes: *mut c_void) -> bool;
}

/// The index of a node in its [`NameTree`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct NameId(u32);

/// One production of a mangled name. A list of template arguments has the elements of a pack in place of the pack.
#[derive(Debug)]
pub enum NameNode {
    /// An identifier, an operator's name, a built-in type or a literal.
    Word(String),
    /// `scope::name`.
    Nested {
        scope: NameId,
        name: NameId,
    },
    /// A type or a variable that is declared in the body of `function`.
    Local {
        function: NameId,
        entity: NameId,
    },
    Template {
        name: NameId,
        arguments: Vec<NameId>,
    },
    Function {
        name: NameId,
        parameters: Vec<NameId>,
    },
    /// A closure type. `number` counts from 1 among the lambdas of one scope that have the same parameters.
    Lambda {
        number: u32,
        parameters: Vec<NameId>,
    },
    Pointer(NameId),
    /// A pack, an expression, or a type that has no name, with its parts. A reference or a qualified type has one part.
    Other(Vec<NameId>),
}

pub struct NameTree {
    /// Each node comes after its children, so the root is the last.
    nodes: Vec<NameNode>,
}

impl NameTree {
    /// Parses `mangled`. Returns `None` if it is no C++ name, or is too long or too deeply nested.
    pub fn parse(mangled: &str) -> Option<Self> {
        let mut nodes = Vec::new();
        // SAFETY: both arguments are live through the call, and the shim passes `nodes` only to `OfflinkAddNameNode`.
        let is_valid = unsafe { OfflinkParseName(&Text::new(mangled), std::ptr::from_mut(&mut nodes).cast()) };
        if is_valid { Some(Self { nodes }) } else { None }
    }

    pub fn root(&self) -> NameId {
        NameId(self.nodes.len() as u32 - 1)
    }

    /// Returns the children of the node `id`, from left to right.
    pub fn children(&self, id: NameId) -> Vec<NameId> {
        match &self[id] {
            NameNode::Word(_) => Vec::new(),
            NameNode::Nested { scope, name } => vec![*scope, *name],
            NameNode::Local { function, entity } => vec![*function, *entity],
            NameNode::Template { name, arguments: list } | NameNode::Function { name, parameters: list } => {
                [&[*name], &list[..]].concat()
            }
            NameNode::Lambda { parameters: list, .. } | NameNode::Other(list) => list.clone(),
            NameNode::Pointer(pointee) => vec![*pointee],
        }
    }
}

impl std::ops::Index<NameId> for NameTree {
    type Output = NameNode;

    fn index(&self, id: NameId) -> &NameNode {
        &self.nodes[id.0 as usize]
    }
}

/// The variants of [`NameNode`], as in `name_tree.cpp`.
#[repr(C)]
#[expect(dead_code, reason = "they are made only in C++")]
enum RawNameKind {
    Word,
    Nested,
    Local,
    Template,
    Function,
    Lambda,
    Pointer,
    Other,
}

/// Called by the shim to append a node to the `nodes` of [`NameTree::parse`]. Returns the node's index.
#[unsafe(no_mangle)]
unsafe extern "C" fn OfflinkAddNameNode(
    nodes: *mut c_void,
    kind: RawNameKind,
    text: &Text,
    children: *const NameId,
    child_count: usize,
) -> NameId {
    // SAFETY: the shim passes back the vector during the call that received it, with an array of `child_count` indices.
    let (nodes, children) = unsafe { (&mut *nodes.cast::<Vec<NameNode>>(), slice(children, child_count)) };
    nodes.push(match kind {
        RawNameKind::Word => NameNode::Word(text.to_text()),
        RawNameKind::Nested => NameNode::Nested { scope: children[0], name: children[1] },
        RawNameKind::Local => NameNode::Local { function: children[0], entity: children[1] },
        RawNameKind::Template => NameNode::Template { name: children[0], arguments: children[1..].to_vec() },
        RawNameKind::Function => NameNode::Function { name: children[0], parameters: children[1..].to_vec() },
        RawNameKind::Lambda => {
            // The mangling gives the first lambda no number, and the second the number 0.
            let number = text.to_text().parse().map_or(1, |count: u32| count.saturating_add(2));
            NameNode::Lambda { number, parameters: children.to_vec() }
        }
        RawNameKind::Pointer => NameNode::Pointer(children[0]),
        RawNameKind::Other => NameNode::Other(children.to_vec()),
    });
    NameId(nodes.len() as u32 - 1)
}
