//! The symbols of an optimized module, with their calls and references.
//!
//! This graph is all that is needed to cut the module into *pieces*: smaller modules whose code is generated
//! separately.

use crate::bitcode::bind::is_defined_elsewhere;
use crate::bitcode::{INITIALIZER_LISTS, USED_LISTS, initializer_function};
use crate::llvm::{Module, References, Value};
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;
use crate::target::{self, PieceRules};
use index_vec::IndexVec;
use std::collections::{BTreeSet, HashMap, HashSet};

index_vec::define_index_type! {
    /// The position of a symbol in [`Module::symbols`] of the module that is being cut.
    pub struct NodeIndex = u32;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NodeKind {
    /// A function that is not a kernel.
    Function,
    Kernel,
    /// A variable that one piece defines.
    Variable,
    /// A variable that the linker never sees, such as AMD's LDS. Each piece that uses the variable has its own copy.
    AddressOnlyVariable,
    /// A symbol that the module does not define.
    Declaration,
}

/// One symbol of the module.
pub struct Node {
    pub kind: NodeKind,
    pub is_local: bool,
    pub instructions: u64,
    /// The definitions that the symbol calls directly, sorted.
    pub callees: Vec<NodeIndex>,
    /// The [types](Value::called_type) of the symbol's indirect calls.
    pub indirect_call_types: BTreeSet<usize>,
    /// The symbol is a constant whose value the backend puts into the code of its users.
    pub is_copied_constant: bool,
    /// Set if the symbol is a variable in `__shared__` memory, and the linker gives it its address.
    pub group_shared: Option<Extent>,
}

/// The size and the alignment of a variable, in bytes.
#[derive(Clone, Copy)]
pub struct Extent {
    pub size: u64,
    pub alignment: u64,
}

pub struct SymbolGraph {
    pub nodes: IndexVec<NodeIndex, Node>,
    references: References,
    /// The symbols in `llvm.used` and `llvm.compiler.used`.
    pub retained: BTreeSet<NodeIndex>,
    /// The constructors and destructors.
    pub initializers: BTreeSet<NodeIndex>,
    /// The kernels whose launch bounds may change the code of any function in their object that makes calls.
    pub kernels_that_affect_callers: Vec<NodeIndex>,
}

impl SymbolGraph {
    /// Makes the graph of `module`. `kernels` names its kernels, since not every kernel has a kernel's calling
    /// convention.
    ///
    /// Returns `None` if some symbol is not known to behave the same when its users are in other objects.
    pub fn build(module: &Module, rules: &dyn PieceRules, kernels: &[String]) -> Option<Self> {
        let values: IndexVec<NodeIndex, Value> = module.symbols().into();
        if !values.iter().all(|&value| may_be_used_from_another_object(value)) {
            return None;
        }

        let kernels: HashSet<&String> = kernels.iter().collect();
        let indices: HashMap<Value, NodeIndex> = values.iter_enumerated().map(|(node, &value)| (value, node)).collect();
        let mut nodes: IndexVec<NodeIndex, Node> = IndexVec::with_capacity(values.len());
        for &value in &values {
            nodes.push(describe_symbol(module, value, node_kind(value, rules, &kernels), &indices));
        }

        let references = References::new(module);
        // A kernel that another symbol refers to is not known to behave the same in another object.
        let mut used_nodes = references.uses.iter().flatten().map(|&used| &nodes[NodeIndex::new(used)]);
        if used_nodes.any(|node| node.kind == NodeKind::Kernel) {
            return None;
        }

        let index_of = |value: Value| indices.get(&value.without_casts()).copied();
        let retained = USED_LISTS.iter().flat_map(|list| module.list(list));
        let initializers = INITIALIZER_LISTS.iter().flat_map(|list| module.list(list)).filter_map(initializer_function);
        let bounded_kernels = rules.kernels_that_affect_callers(module).into_iter();
        Some(Self {
            nodes,
            references,
            retained: retained.filter_map(index_of).collect(),
            initializers: initializers.filter_map(index_of).collect(),
            kernels_that_affect_callers: bounded_kernels.filter_map(index_of).collect(),
        })
    }

    /// Returns the name that `node` had when the graph was built.
    pub fn name(&self, node: NodeIndex) -> &str {
        &self.references.names[node.index()]
    }

    pub fn nodes_of_kind(&self, kind: NodeKind) -> impl Iterator<Item = NodeIndex> {
        self.nodes.indices().filter(move |&node| self.nodes[node].kind == kind)
    }

    /// Returns the symbols that the body or the initializer of `user` refers to.
    pub fn used_nodes(&self, user: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        self.references.uses[user.index()].iter().copied().map(NodeIndex::new)
    }

    pub fn used_nodes_of_kind(&self, user: NodeIndex, kind: NodeKind) -> impl Iterator<Item = NodeIndex> {
        self.used_nodes(user).filter(move |&used| self.nodes[used].kind == kind)
    }
}

/// Returns whether `value` is a variable, or a function that no `blockaddress` points into. An alias, an ifunc and the
/// address of a label must all be in one object with the body that they refer to.
fn may_be_used_from_another_object(value: Value) -> bool {
    value.is_variable() || (value.is_function() && !value.users().into_iter().any(Value::is_block_address))
}

fn node_kind(value: Value, rules: &dyn PieceRules, kernels: &HashSet<&String>) -> NodeKind {
    if is_defined_elsewhere(value) {
        NodeKind::Declaration
    } else if value.is_variable() {
        if rules.is_only_an_address(value) { NodeKind::AddressOnlyVariable } else { NodeKind::Variable }
    } else if target::has_kernel_convention(value) || kernels.contains(&value.name()) {
        NodeKind::Kernel
    } else {
        NodeKind::Function
    }
}

fn describe_symbol(module: &Module, value: Value, kind: NodeKind, indices: &HashMap<Value, NodeIndex>) -> Node {
    let instructions = value.instructions();
    let mut callees = BTreeSet::new();
    let mut indirect_call_types = BTreeSet::new();
    for instruction in &instructions {
        let Some(called) = instruction.callee().map(Value::without_casts) else { continue };
        if called.is_inline_assembly() {
            continue;
        }
        if !called.is_function() {
            indirect_call_types.extend(instruction.called_type());
        } else if !is_defined_elsewhere(called) {
            callees.insert(indices[&called]);
        }
    }

    let mut group_shared = None;
    if kind == NodeKind::Variable && value.address_space() == GROUP_SHARED_ADDRESS_SPACE {
        group_shared = Some(Extent { size: module.size_of(value), alignment: value.alignment().into() });
    }

    Node {
        kind,
        is_local: value.is_local(),
        instructions: value.real_instruction_count(),
        callees: callees.into_iter().collect(),
        indirect_call_types,
        is_copied_constant: kind == NodeKind::Variable && value.is_copied_constant(),
        group_shared,
    }
}
