//! Estimates, from the inputs' symbol summaries and without reading any code, what each function costs to compile.
//! Costs are counted in instructions.
//!
//! A function that is inlined is compiled again for each caller, however the program is cut into slices (separately
//! compiled modules). A function that is not inlined is compiled once for each slice that reaches it. So only such
//! out-of-line functions make slicing expensive.

use super::Analysis;
use super::graph::Node;
use crate::graphs;
use crate::symbols::INSTRUCTIONS_PER_FUNCTION;
use index_vec::IndexVec;

/// The most instructions that a function may have, with all that is inlined into it, and still be expected to be
/// inlined. On GPUs the inliner's threshold is eleven times that of a CPU.
const MAX_INLINED_SIZE: u64 = 600;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// The function is not a kernel, and is not expected to be inlined.
    pub is_out_of_line: bool,
    /// The cost of the function with all that is inlined into it.
    pub body: u64,
    /// The total cost of the out-of-line functions among this function and all that it calls, directly or not. A
    /// function that is reached along two paths counts twice.
    pub out_of_line_total: u64,
    /// An assembler may add helper functions for this function or one that it calls.
    pub may_need_helpers: bool,
}

impl Cost {
    /// Returns the cost of a kernel with all that it calls.
    pub fn total(self) -> u64 {
        self.body.saturating_add(self.out_of_line_total)
    }
}

pub type Costs = IndexVec<Node, Cost>;

/// Estimates the cost of each node, callees first. At `opt_level` 0 nothing is inlined.
pub fn estimate(analysis: &Analysis, opt_level: u8) -> Costs {
    let estimator = Estimator { analysis, optimizes: opt_level > 0 };
    let mut costs: Costs = index_vec::index_vec![Cost::default(); analysis.graph.node_count()];
    let successors = |caller| estimator.callees(Node::new(caller)).into_iter().map(Node::index);
    for scc in graphs::sccs_bottom_up(costs.len(), successors) {
        for node in scc.iter().copied().map(Node::new) {
            if estimator.has_cost(node) {
                costs[node] = estimator.function_cost(node, scc.len(), &costs);
            }
        }
    }
    costs
}

struct Estimator<'a> {
    analysis: &'a Analysis<'a>,
    optimizes: bool,
}

impl Estimator<'_> {
    /// Returns whether `node` is code whose cost is counted.
    fn has_cost(&self, node: Node) -> bool {
        let Analysis { graph, liveness, .. } = self.analysis;
        // OpenMP's runtime is inlined into each kernel, so its size says nothing of that kernel's share.
        let is_inlined_runtime = self.optimizes && graph.is_in_openmp_runtime(node);
        graph.symbol(node).is_code()
            && liveness.live.contains(node)
            && graph.is_bitcode_definition(node)
            && !is_inlined_runtime
    }

    /// Returns the copyable symbols that `caller` refers to: those that each slice with `caller` gets its own copy of.
    /// Returns none if the cost of `caller` is not counted.
    fn callees(&self, caller: Node) -> Vec<Node> {
        if !self.has_cost(caller) {
            return Vec::new();
        }
        let Analysis { graph, copyability, .. } = self.analysis;
        let mut callees: Vec<Node> = graph.successors(caller).filter(|&used| copyability.is_copyable(used)).collect();
        // A symbol with both an escaping and a non-escaping use is listed twice in a row.
        callees.dedup();
        callees
    }

    /// Returns the cost of `function`, which is one of `scc_size` functions that call one another. `costs` must already
    /// hold the costs of its callees outside that cycle.
    fn function_cost(&self, function: Node, scc_size: usize, costs: &Costs) -> Cost {
        let symbol = self.analysis.graph.symbol(function);
        let callees = self.callees(function);

        let mut body = symbol.size;
        let mut out_of_line_total = 0u64;
        for &callee in &callees {
            if !costs[callee].is_out_of_line {
                body = body.saturating_add(costs[callee].body);
            }
            out_of_line_total = out_of_line_total.saturating_add(costs[callee].out_of_line_total);
        }

        let is_kernel = self.analysis.graph.is_kernel(function);
        let is_recursive = scc_size > 1 || callees.contains(&function);
        let is_inlinable = self.optimizes && !symbol.never_inlined && !is_recursive && body <= MAX_INLINED_SIZE;
        let is_out_of_line = !is_kernel && !is_inlinable;
        if is_kernel || is_out_of_line {
            body += INSTRUCTIONS_PER_FUNCTION;
        }
        if is_out_of_line {
            out_of_line_total = out_of_line_total.saturating_add(body);
        }
        let may_need_helpers = symbol.may_need_helpers || callees.iter().any(|&callee| costs[callee].may_need_helpers);
        Cost { is_out_of_line, body, out_of_line_total, may_need_helpers }
    }
}
