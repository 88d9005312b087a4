//! What an AMDGPU kernel needs of the hardware, with all that it may call.
//!
//! No linker adds that up, and a kernel that is given less corrupts its neighbours in silence. These figures come
//! from the finished instructions, apart from LLVM's own sums, so that the image can be checked against them.

use crate::llvm::{GeneratedFunction, Module, Value};
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;
use crate::target::Needs;
use std::collections::{BTreeMap, HashMap};

/// `module` is as code generation left it, and `functions` are what that made of it.
pub fn of_kernels(module: &Module, functions: &[GeneratedFunction]) -> BTreeMap<String, Needs> {
    let is_kernel = |value: &Value| value.has_convention(super::KERNEL_CONVENTION) && !value.is_declaration();
    let kernels = module.symbols().into_iter().filter(is_kernel);
    let kernels: HashMap<usize, String> = kernels.map(|kernel| (kernel.identity(), kernel.name())).collect();
    let pointed_at = functions.iter().filter(|function| function.address_taken).map(|function| function.identity);
    let mut calls = CallGraph {
        functions: functions.iter().map(|function| (function.identity, function)).collect(),
        pointed_at: pointed_at.filter(|function| !kernels.contains_key(function)).collect(),
        shared_bytes: shared_bytes_by_function(module),
        known: HashMap::new(),
    };
    let generated_kernels = functions.iter().filter_map(|function| kernels.get_key_value(&function.identity));
    generated_kernels.map(|(&kernel, name)| (name.clone(), calls.needs(kernel))).collect()
}

/// Functions go by their identity.
struct CallGraph<'a> {
    functions: HashMap<usize, &'a GeneratedFunction>,
    /// What a call through a pointer may reach.
    pointed_at: Vec<usize>,
    shared_bytes: HashMap<usize, u64>,
    known: HashMap<usize, Needs>,
}

impl CallGraph<'_> {
    /// Within a cycle of calls this may fall short, which can hide a fault but never invent one.
    fn needs(&mut self, identity: usize) -> Needs {
        let Some(&function) = self.functions.get(&identity) else { return Needs::default() };
        if let Some(&known) = self.known.get(&identity) {
            return known;
        }
        // What a recursive call finds.
        self.known.insert(identity, Needs { stack_unbounded: true, ..Needs::default() });
        let mut needs = Needs {
            vector_registers: register_count(function, "VGPR"),
            accumulation_registers: register_count(function, "AGPR"),
            scalar_registers: register_count(function, "SGPR"),
            shared_bytes: self.shared_bytes.get(&identity).copied().unwrap_or_default(),
            stack_bytes: 0,
            stack_unbounded: function.frame_varies || function.calls_indirectly,
        };
        let by_pointer = if function.calls_indirectly { self.pointed_at.clone() } else { Vec::new() };
        for callee in function.callees.iter().copied().chain(by_pointer) {
            needs = needs.max(self.needs(callee));
        }
        needs.stack_bytes += function.frame_bytes;
        self.known.insert(identity, needs);
        needs
    }
}

/// One more than the highest number among the registers of a kind.
fn register_count(function: &GeneratedFunction, kind: &str) -> u64 {
    let single_registers = function.registers.iter().flat_map(|tuple| tuple.split('_'));
    single_registers.filter_map(|name| name.strip_prefix(kind)?.parse::<u64>().ok()).max().map_or(0, |last| last + 1)
}

/// Where the last group-shared variable ends that each function names. The backend has given each its address.
fn shared_bytes_by_function(module: &Module) -> HashMap<usize, u64> {
    let mut ends: HashMap<usize, u64> = HashMap::new();
    let is_shared = |value: &Value| value.is_variable() && value.address_space() == GROUP_SHARED_ADDRESS_SPACE;
    for variable in module.symbols().into_iter().filter(is_shared) {
        // One of no size is sized at launch.
        let size @ 1.. = module.size_of(variable) else { continue };
        let start = variable.attachment("absolute_symbol").and_then(|range| range.first()?.as_integer());
        let Some(start) = start else { continue };
        for user in variable.holders() {
            let end = ends.entry(user.identity()).or_default();
            *end = (start + size).max(*end);
        }
    }
    ends
}
