//! Finds the functions that each kernel reaches, with the resource usage of each.
//!
//! The call graph of a finished image comes from its machine code. The call graph of a *slice*, a group of kernels that
//! the link optimizes as one module, comes from the optimized IR. The slice's object files add the resource usage. A
//! large slice has several object files, since it is cut into *pieces*: groups of functions whose code is generated in
//! parallel.

use super::model::{Function, Kernel, SourceLocation, Variable};
use crate::formats::resources::{CompiledFunction, FunctionResources};
use crate::formats::{self, device_elf};
use crate::job::{Compiled, Object};
use crate::model::readable;
use crate::{llvm, machine_code, names};
use std::collections::{HashMap, HashSet, VecDeque};

/// The index of a function in [`CallGraph::nodes`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct NodeIndex(usize);

struct Node {
    function: Function,
    callees: Vec<NodeIndex>,
    has_indirect_call: bool,
}

/// The functions of one slice or of a finished image, and the calls between them.
#[derive(Default)]
pub struct CallGraph {
    nodes: Vec<Node>,
    /// The nodes by their [normalized](normalize_symbol) symbols. Two functions may have the same normalized symbol,
    /// but a kernel's is unique.
    index_by_symbol: HashMap<String, NodeIndex>,
    /// The functions that an indirect call may reach.
    address_taken: Vec<NodeIndex>,
}

impl CallGraph {
    /// Reads the functions and direct calls of a finished ELF image.
    pub fn from_image(image: &[u8]) -> formats::Result<Self> {
        let mut graph = Self::default();
        for function in machine_code::functions(image)? {
            let index =
                graph.add(Function { symbol: function.symbol, resources: function.resources, ..Function::default() });
            // A callee is an index into the list of functions, and the nodes are added in the order of that list.
            graph.nodes[index.0].callees = function.callees.into_iter().map(NodeIndex).collect();
        }
        Ok(graph)
    }

    /// Builds the call graph of the slice that has `kernels` and was compiled to `compiled`. `image` is the graph of
    /// the finished image, which has the callees that come from objects without bitcode.
    pub fn from_slice(compiled: &Compiled, kernels: &[String], image: &Self) -> formats::Result<Self> {
        let mut graph = Self::default();
        let kernels: HashSet<&String> = kernels.iter().collect();

        for (symbol, function) in &compiled.functions {
            let index = graph.add(Function {
                symbol: symbol.clone(),
                location: SourceLocation::from_debug_info(function.location.as_ref()),
                arrays: function.arrays.iter().map(|array| convert_variable(array, None)).collect(),
                ..Function::default()
            });
            // A kernel is launched, and is never the target of an indirect call.
            if function.is_address_taken && !kernels.contains(symbol) {
                graph.address_taken.push(index);
            }
        }

        // The nodes are in the order of `compiled.functions`. A call with no callee is an indirect call.
        for (index, function) in compiled.functions.values().enumerate() {
            let callees = function.calls.iter().filter_map(|call| graph.find(call.callee.as_ref()?)).collect();
            graph.nodes[index].callees = callees;
            graph.nodes[index].has_indirect_call = function.calls.iter().any(|call| call.callee.is_none());
        }

        for object in compiled.objects() {
            if device_elf::is_elf(&object.code) {
                graph.add_object(object, compiled.functions.len())?;
            }
        }

        for (index, function) in compiled.functions.values().enumerate() {
            for callee in function.calls.iter().filter_map(|call| call.callee.as_ref()) {
                if !compiled.functions.contains_key(callee)
                    && let Some(in_image) = image.find(callee)
                {
                    let callee = graph.copy_reached(image, in_image);
                    graph.nodes[index].callees.push(callee);
                }
            }
        }
        Ok(graph)
    }

    /// Adds the function `root` of `image`, and all that it reaches there, unless this graph has them already. Returns
    /// the index of `root` in this graph.
    fn copy_reached(&mut self, image: &Self, root: NodeIndex) -> NodeIndex {
        let mut worklist = Vec::new();
        let copy = |graph: &mut Self, worklist: &mut Vec<_>, original: NodeIndex| {
            let function = &image.nodes[original.0].function;
            graph.find(&function.symbol).unwrap_or_else(|| {
                let copy = graph.add(function.clone());
                worklist.push((original, copy));
                copy
            })
        };

        let copy_of_root = copy(self, &mut worklist, root);
        while let Some((original, caller)) = worklist.pop() {
            for &callee in &image.nodes[original.0].callees {
                let callee = copy(self, &mut worklist, callee);
                self.nodes[caller.0].callees.push(callee);
            }
        }
        copy_of_root
    }

    fn add(&mut self, function: Function) -> NodeIndex {
        let index = NodeIndex(self.nodes.len());
        self.index_by_symbol.insert(normalize_symbol(&function.symbol), index);
        self.nodes.push(Node { function, callees: Vec::new(), has_indirect_call: false });
        index
    }

    fn find(&self, symbol: &str) -> Option<NodeIndex> {
        self.index_by_symbol.get(&normalize_symbol(symbol)).copied()
    }

    fn find_or_add(&mut self, symbol: &str) -> NodeIndex {
        match self.find(symbol) {
            Some(index) => index,
            None => self.add(Function { symbol: symbol.to_owned(), ..Function::default() }),
        }
    }

    /// Records the resource usage of the functions in `object`. Also adds the functions that code generation has added,
    /// such as a helper for a division, and the calls to them. The first `ir_function_count` nodes are from the IR.
    fn add_object(&mut self, object: &Object, ir_function_count: usize) -> formats::Result<()> {
        let functions = machine_code::functions(&object.code)?;
        let mut indices = Vec::new();
        for function in &functions {
            indices.push(self.find_or_add(&function.symbol));
        }

        for (function, index) in functions.iter().zip(&indices) {
            let node = &mut self.nodes[index.0];
            for &callee in &function.callees {
                // The IR has already given the calls to the functions that are in the IR.
                if indices[callee].0 >= ir_function_count {
                    node.callees.push(indices[callee]);
                }
            }
            node.function.resources = function_resources(function, object);
        }
        Ok(())
    }

    /// Gives `kernel` the list of the functions that it reaches, and the totals over them. In a link, `kernel.slice`
    /// must be set first, since a kernel without a slice is taken to come from a finished image.
    pub fn add_reached_functions(&self, kernel: &mut Kernel) {
        let Some(index) = self.find(&kernel.symbol) else { return };
        kernel.functions = self.reached_functions(index);
        add_totals(kernel);
        find_register_setter(kernel);
    }

    /// Returns `kernel` and all that it reaches, breadth first, so that each function gets the caller on a shortest
    /// chain of calls. An indirect call may reach every address-taken function, so the first function found to have
    /// such a call is recorded as their caller.
    fn reached_functions(&self, kernel: NodeIndex) -> Vec<Function> {
        let mut reached = vec![self.nodes[kernel.0].function.clone()];
        let mut visited = HashSet::from([kernel]);
        let mut queue = VecDeque::from([kernel]);
        let mut has_visited_address_taken = false;

        while let Some(caller) = queue.pop_front() {
            let caller = &self.nodes[caller.0];
            let mut visit = |callees: &[NodeIndex], through_pointer: bool| {
                for &callee in callees {
                    if visited.insert(callee) {
                        let function = self.nodes[callee.0].function.clone();
                        reached.push(Function {
                            caller: Some(caller.function.symbol.clone()),
                            through_pointer,
                            ..function
                        });
                        queue.push_back(callee);
                    }
                }
            };

            visit(&caller.callees, false);
            if caller.has_indirect_call && !has_visited_address_taken {
                has_visited_address_taken = true;
                visit(&self.address_taken, true);
            }
        }
        reached
    }
}

/// Sums the code size and the spills over the functions of `kernel`. The total of the spills is `None` unless the
/// spills of every function are known.
fn add_totals(kernel: &mut Kernel) {
    let [kernel_function, callees @ ..] = &mut kernel.functions[..] else { return };
    // The kernel's own spills are taken from the image, since the vendor's tools show the image's number.
    kernel_function.resources.spill_bytes = kernel.resources.spill_bytes;

    let callee_code = callees.iter().filter_map(|callee| callee.resources.code_bytes);
    kernel.total_code_bytes = kernel.resources.code_bytes.map(|bytes| callee_code.fold(bytes, u32::saturating_add));

    kernel.total_spill_bytes = kernel.resources.spill_bytes;
    for callee in callees {
        kernel.total_spill_bytes = match (kernel.total_spill_bytes, callee.resources.spill_bytes) {
            (Some(total), Some(bytes)) => Some(total.saturating_add(bytes)),
            _ => None,
        };
    }
    if kernel.may_have_unseen_callees() {
        kernel.total_spill_bytes = None;
    }
}

/// Sets `kernel.registers_set_by` to the callee that determines how many registers the kernel takes, if one does.
fn find_register_setter(kernel: &mut Kernel) {
    let [kernel_function, callees @ ..] = &mut kernel.functions[..] else { return };

    // A finished image gives one register count for a kernel and its callees, so the kernel's own count is not known.
    let is_finished_image = kernel.slice.is_none();
    if is_finished_image && !callees.is_empty() {
        kernel_function.resources.registers = None;
    }

    // A callee determines the count if it needs more registers than `threshold`, which is the kernel's own count. If
    // that count is not known, the callee must need at least the kernel's total, which is more than `total - 1`.
    let threshold =
        kernel_function.resources.registers.or(kernel.resources.registers.map(|count| count.saturating_sub(1)));
    // The list is reversed so that the first of several equal callees wins.
    let largest = callees.iter().rev().max_by_key(|callee| callee.resources.registers);
    kernel.registers_set_by = match (largest, threshold) {
        (Some(callee), Some(threshold)) if callee.resources.registers > Some(threshold) => Some(callee.symbol.clone()),
        _ => None,
    };
}

/// Returns a spelling of `symbol` that is the same in the IR and in the object files. Cutting a slice into pieces adds
/// a suffix to the names of local functions. Backends replace the punctuation in such names, by `_$_` or by `_`.
fn normalize_symbol(symbol: &str) -> String {
    names::strip_origin_suffix(symbol).replace("_$_", "_").replace(|c: char| c.is_ascii_punctuation() && c != '$', "_")
}

/// Returns the resource usage of `function`: the numbers that its ELF file records, each replaced by the number that
/// the assembler or the backend reported for `object`, if there is one.
fn function_resources(function: &CompiledFunction, object: &Object) -> FunctionResources {
    let mut resources = function.resources;
    // A function with no stack frame has no spills. For any other function the spills are not known yet, since the ELF
    // file does not say what a frame holds.
    resources.spill_bytes = if resources.frame_bytes == Some(0) { Some(0) } else { None };

    if let Some(spills) = object.spills.get(&function.symbol) {
        resources.spill_bytes = Some(spills.store_bytes);
        resources.spill_load_bytes = Some(spills.load_bytes);
    }
    if let Some(usage) = object.resource_usage.functions.get(&function.symbol) {
        let registers = usage.without_callees.vector_registers + usage.without_callees.accumulation_registers;
        resources.registers = registers.try_into().ok();
        resources.frame_bytes = usage.without_callees.stack_bytes.try_into().ok();
        resources.spill_bytes = usage.spill_bytes.try_into().ok();
    }
    resources
}

/// Converts a variable of the IR to the form that a report saves. `symbol` is given for a global variable, and is used
/// as the variable's name if debug information has none.
pub fn convert_variable(declared: &llvm::Variable, symbol: Option<&str>) -> Variable {
    let name = match (&declared.name, symbol) {
        (Some(name), _) => Some(name.clone()),
        (None, Some(symbol)) if !symbol.is_empty() => Some(readable(symbol)),
        (None, _) => None,
    };
    Variable {
        name,
        bytes: declared.bytes.try_into().unwrap_or(u32::MAX),
        location: SourceLocation::from_debug_info(declared.location.as_ref()),
    }
}
