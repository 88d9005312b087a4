//! The functions that each kernel reaches, with the figures of each.

use super::build::place;
use super::model::{Function, Kernel, Variable};
use crate::formats::resources::{CompiledFunction, FunctionResources};
use crate::formats::{self, device_elf};
use crate::job::{Compiled, Object};
use crate::model::readable;
use crate::{llvm, machine_code, names};
use std::collections::{HashMap, HashSet};

struct Node {
    function: Function,
    callees: Vec<usize>,
    calls_through_pointer: bool,
}

/// The functions of one slice, or of a finished image.
#[derive(Default)]
pub struct CallGraph {
    nodes: Vec<Node>,
    /// By the [`common_spelling`] of their symbols. A kernel's is its alone.
    places: HashMap<String, usize>,
    /// What a call through a pointer may reach.
    pointed_at: Vec<usize>,
}

impl CallGraph {
    pub fn of_image(image: &[u8]) -> formats::Result<Self> {
        let mut graph = Self::default();
        for CompiledFunction { symbol, resources: figures, callees } in machine_code::functions(image)? {
            let place = graph.add(Function { symbol, figures, ..Function::default() });
            graph.nodes[place].callees = callees;
        }
        Ok(graph)
    }

    /// `kernels` are the slice's own.
    pub fn of_slice(compiled: &Compiled, kernels: &[String]) -> formats::Result<Self> {
        let (mut graph, kernels) = (Self::default(), kernels.iter().collect::<HashSet<_>>());
        for (symbol, code) in &compiled.functions {
            let arrays = code.arrays.iter().map(|array| variable(array, None)).collect();
            let at = graph.add(Function {
                symbol: symbol.clone(),
                place: place(code.location.as_ref()),
                arrays,
                ..Function::default()
            });
            graph.pointed_at.extend((code.is_pointed_at && !kernels.contains(symbol)).then_some(at));
        }
        for (at, code) in compiled.functions.values().enumerate() {
            graph.nodes[at].callees = code.calls.iter().filter_map(|call| graph.find(call.callee.as_ref()?)).collect();
            graph.nodes[at].calls_through_pointer = code.calls.iter().any(|call| call.callee.is_none());
        }
        for object in compiled.objects().iter().filter(|object| device_elf::is_elf(&object.code)) {
            graph.add_object(object, compiled.functions.len())?;
        }
        Ok(graph)
    }

    fn add(&mut self, function: Function) -> usize {
        self.places.insert(common_spelling(&function.symbol), self.nodes.len());
        self.nodes.push(Node { function, callees: Vec::new(), calls_through_pointer: false });
        self.nodes.len() - 1
    }

    fn find(&self, symbol: &str) -> Option<usize> {
        self.places.get(&common_spelling(symbol)).copied()
    }

    /// Adds its figures, and the functions that compiling has added, as for a division. The first `in_ir` nodes are not such.
    fn add_object(&mut self, object: &Object, in_ir: usize) -> formats::Result<()> {
        let functions = machine_code::functions(&object.code)?;
        let mut place_of = |CompiledFunction { symbol, .. }: &CompiledFunction| {
            self.find(symbol).unwrap_or_else(|| self.add(Function { symbol: symbol.clone(), ..Function::default() }))
        };
        let places: Vec<usize> = functions.iter().map(&mut place_of).collect();
        for (function, &at) in functions.iter().zip(&places) {
            let added = function.callees.iter().map(|&callee| places[callee]).filter(|&callee| callee >= in_ir);
            self.nodes[at].callees.extend(added);
            self.nodes[at].function.figures = figures_of(function, object);
        }
        Ok(())
    }

    /// Gives `kernel` its functions, each with the caller on a shortest way to it, and their sums.
    pub fn add_to(&self, kernel: &mut Kernel) {
        let Some(own) = self.find(&kernel.symbol) else { return };
        let (mut reached, mut seen) = (vec![(&self.nodes[own], None, false)], HashSet::from([own]));
        let (mut next, mut has_followed_pointers) = (0, false);
        while let Some(&(node, ..)) = reached.get(next) {
            let follows_pointers = node.calls_through_pointer && !std::mem::replace(&mut has_followed_pointers, true);
            let pointed_at = self.pointed_at.iter().take_while(|_| follows_pointers).map(|&callee| (callee, true));
            for (callee, through_pointer) in node.callees.iter().map(|&callee| (callee, false)).chain(pointed_at) {
                if seen.insert(callee) {
                    reached.push((&self.nodes[callee], Some(&node.function.symbol), through_pointer));
                }
            }
            next += 1;
        }
        let function = |(node, caller, through_pointer): (&Node, Option<&String>, bool)| Function {
            caller: caller.cloned(),
            through_pointer,
            ..node.function.clone()
        };
        kernel.functions = reached.into_iter().map(function).collect();
        add_totals(kernel);
    }
}

fn add_totals(kernel: &mut Kernel) {
    let (figures, [own, callees @ ..]) = (&kernel.figures, &mut kernel.functions[..]) else { return };
    // What the image says of the kernel is what its vendor's tools show.
    own.figures.spill_bytes = figures.spill_bytes;
    let with_callees = |own: Option<u32>, figure: fn(&FunctionResources) -> Option<u32>| {
        Some(callees.iter().filter_map(|callee| figure(&callee.figures)).fold(own?, u32::saturating_add))
    };
    kernel.total_code_bytes = with_callees(figures.code_bytes, |callee| callee.code_bytes);
    let spills_are_known = callees.iter().all(|callee| callee.figures.spill_bytes.is_some());
    kernel.total_spill_bytes =
        with_callees(figures.spill_bytes, |callee| callee.spill_bytes).filter(|_| spills_are_known);

    // A finished image gives a kernel's registers only with those of its callees.
    let is_finished = kernel.slice.is_none();
    if is_finished && !callees.is_empty() {
        own.figures.registers = None;
    }
    let hungriest = callees.iter().rev().max_by_key(|callee| callee.figures.registers);
    let to_exceed = own.figures.registers.or(figures.registers.map(|count| count.saturating_sub(1)));
    kernel.registers_set_by = hungriest
        .filter(|callee| to_exceed.is_some() && callee.figures.registers > to_exceed)
        .map(|callee| callee.symbol.clone());
}

/// Pieces and backends each change the names of local functions a little.
fn common_spelling(symbol: &str) -> String {
    names::strip_origin_suffix(symbol).replace("_$_", "_").replace(|c: char| c.is_ascii_punctuation() && c != '$', "_")
}

fn figures_of(function: &CompiledFunction, object: &Object) -> FunctionResources {
    let mut figures = function.resources;
    figures.spill_bytes = figures.frame_bytes.filter(|&bytes| bytes == 0);
    if let Some(spills) = object.spills.get(&function.symbol) {
        (figures.spill_bytes, figures.spill_load_bytes) = (Some(spills.store_bytes), Some(spills.load_bytes));
    }
    if let Some(footprint) = object.resource_usage.functions.get(&function.symbol) {
        figures.registers = (footprint.without_callees.vector_registers
            + footprint.without_callees.accumulation_registers)
            .try_into()
            .ok();
        figures.frame_bytes = footprint.without_callees.stack_bytes.try_into().ok();
        figures.spill_bytes = footprint.spill_bytes.try_into().ok();
    }
    figures
}

/// A global variable has a `symbol`, which names it if debug information does not.
pub fn variable(declared: &llvm::Variable, symbol: Option<&str>) -> Variable {
    Variable {
        name: declared.name.clone().or_else(|| symbol.filter(|symbol| !symbol.is_empty()).map(readable)),
        bytes: declared.bytes.try_into().unwrap_or(u32::MAX),
        place: place(declared.location.as_ref()),
    }
}
