//! Computes lower bounds for the registers and the stack that each function uses together with its callees.
//!
//! After linking, offlink checks that each kernel was given at least these amounts. The amounts that a kernel was given
//! come from the device linker or from [`usage_of_kernels`](super::usage_of_kernels). So that the check cannot repeat a
//! mistake of that function, this file shares no code with it and uses another method.
//!
//! `usage_of_kernels` finds the cycles of the call graph and estimates a stack size for each. This file estimates
//! nothing: each result is the value of one reachable function, or the sum of the frames on one real chain of calls in
//! which no function occurs twice.

use std::cmp::Reverse;

/// A call graph whose functions are numbered from zero.
pub struct CallGraph {
    /// The callees of each function.
    pub callees: Vec<Vec<usize>>,
}

/// The deepest chain of calls that the search found from a function.
#[derive(Clone, Copy, Default)]
pub struct Chain {
    /// The sum of the frames on the chain, including that of the function itself.
    pub stack_bytes: u64,
    /// Whether the function reaches a cycle, so that a run may go deeper.
    pub may_recurse: bool,
}

impl CallGraph {
    /// Returns, for each function, the largest `value` among the functions that it reaches, itself included.
    pub fn max_reachable(&self, value: impl Fn(usize) -> u64) -> Vec<u64> {
        let mut callers = vec![Vec::new(); self.callees.len()];
        for (caller, callees) in self.callees.iter().enumerate() {
            for &callee in callees {
                callers[callee].push(caller);
            }
        }

        // Starting with the largest value, each value spreads to all direct and indirect callers that have none yet.
        let mut largest_first: Vec<usize> = (0..callers.len()).collect();
        largest_first.sort_by_key(|&function| Reverse(value(function)));
        let mut maxima = vec![None; callers.len()];
        for source in largest_first {
            let mut pending = vec![source];
            while let Some(function) = pending.pop() {
                if maxima[function].is_none() {
                    maxima[function] = Some(value(source));
                    pending.extend(&callers[function]);
                }
            }
        }
        maxima.into_iter().flatten().collect()
    }

    /// Returns, for each function, the deepest chain of calls that a depth-first search finds from it.
    ///
    /// The result is exact for a function that reaches no cycle. Otherwise it is only a lower bound, since the search
    /// skips each call to a function that is already on its path, and visits no function twice.
    pub fn deepest_chains(&self, frame_bytes: impl Fn(usize) -> u64) -> Vec<Chain> {
        let mut is_entered = vec![false; self.callees.len()];
        let mut chains: Vec<Option<Chain>> = vec![None; self.callees.len()];
        for start in 0..self.callees.len() {
            if is_entered[start] {
                continue;
            }
            is_entered[start] = true;

            let mut path = vec![(start, self.callees[start].iter())];
            while let Some((function, untried)) = path.last_mut() {
                if let Some(&callee) = untried.find(|&&callee| !is_entered[callee]) {
                    is_entered[callee] = true;
                    path.push((callee, self.callees[callee].iter()));
                } else {
                    let mut chain = self.deepest_chain_of_callees(*function, &chains);
                    chain.stack_bytes += frame_bytes(*function);
                    chains[*function] = Some(chain);
                    path.pop();
                }
            }
        }
        chains.into_iter().flatten().collect()
    }

    /// Returns the deepest of the `chains` of the callees of `function`, marked as recursive if any of those chains is.
    /// A callee that has no chain yet is still on the search's path, so the call to it is recursion.
    fn deepest_chain_of_callees(&self, function: usize, chains: &[Option<Chain>]) -> Chain {
        let mut deepest = Chain::default();
        for &callee in &self.callees[function] {
            let chain = chains[callee].unwrap_or(Chain { stack_bytes: 0, may_recurse: true });
            deepest.stack_bytes = deepest.stack_bytes.max(chain.stack_bytes);
            deepest.may_recurse |= chain.may_recurse;
        }
        deepest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Function 0 calls into the cycle of 1 and 2, and 2 calls the leaf 3. Function 4 calls only that leaf.
    fn graph() -> CallGraph {
        CallGraph { callees: vec![vec![1], vec![2], vec![1, 3], vec![], vec![3]] }
    }

    #[test]
    fn a_function_needs_the_most_of_all_that_it_reaches() {
        assert_eq!(graph().max_reachable(|function| [4, 90, 6, 20, 8][function]), [90, 90, 90, 20, 20]);
    }

    #[test]
    fn a_chain_through_a_cycle_has_each_frame_once() {
        let chains = graph().deepest_chains(|function| [8, 100, 200, 40, 16][function]);
        assert_eq!((chains[0].stack_bytes, chains[0].may_recurse), (348, true));
        assert_eq!((chains[4].stack_bytes, chains[4].may_recurse), (56, false));
    }
}
