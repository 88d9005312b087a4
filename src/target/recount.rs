//! The least that each function needs with its callees, for the check of an image.
//!
//! This shares no code with [`needs_of_kernels`](super::needs_of_kernels), whose sums it checks, and goes another way.
//! It finds no cycles and guesses no sums. Each figure is that of one function, or of one chain of different functions,
//! that a run could reach.

use std::cmp::Reverse;

pub struct CallGraph {
    /// By function.
    pub callees: Vec<Vec<usize>>,
}

/// The deepest chain of calls that was found from a function.
#[derive(Clone, Copy, Default)]
pub struct Chain {
    pub stack_bytes: u64,
    /// The function reaches a cycle, so a run may go deeper.
    pub may_recurse: bool,
}

impl CallGraph {
    /// For each function, the largest `own` figure among the functions that it reaches, itself included.
    pub fn most(&self, own: impl Fn(usize) -> u64) -> Vec<u64> {
        let mut callers = vec![Vec::new(); self.callees.len()];
        for (caller, callees) in self.callees.iter().enumerate() {
            for &callee in callees {
                callers[callee].push(caller);
            }
        }
        let mut largest_first: Vec<usize> = (0..callers.len()).collect();
        largest_first.sort_by_key(|&function| Reverse(own(function)));
        let mut most = vec![None; callers.len()];
        for source in largest_first {
            let mut pending = vec![source];
            while let Some(function) = pending.pop() {
                if most[function].is_none() {
                    most[function] = Some(own(source));
                    pending.extend(&callers[function]);
                }
            }
        }
        most.into_iter().flatten().collect()
    }

    /// By function. The search is depth first, and skips a call to a function that is already on its path.
    pub fn deepest_chains(&self, frame_bytes: impl Fn(usize) -> u64) -> Vec<Chain> {
        let mut is_entered = vec![false; self.callees.len()];
        let mut chains: Vec<Option<Chain>> = vec![None; self.callees.len()];
        for start in 0..self.callees.len() {
            if std::mem::replace(&mut is_entered[start], true) {
                continue;
            }
            let mut path = vec![(start, self.callees[start].iter())];
            while let Some((function, untried)) = path.last_mut() {
                if let Some(&callee) = untried.find(|&&callee| !is_entered[callee]) {
                    is_entered[callee] = true;
                    path.push((callee, self.callees[callee].iter()));
                    continue;
                }
                let mut below = Chain::default();
                for &callee in &self.callees[*function] {
                    let chain = chains[callee].unwrap_or(Chain { stack_bytes: 0, may_recurse: true });
                    below.stack_bytes = below.stack_bytes.max(chain.stack_bytes);
                    below.may_recurse |= chain.may_recurse;
                }
                chains[*function] = Some(Chain { stack_bytes: frame_bytes(*function) + below.stack_bytes, ..below });
                path.pop();
            }
        }
        chains.into_iter().flatten().collect()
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
        assert_eq!(graph().most(|function| [4, 90, 6, 20, 8][function]), [90, 90, 90, 20, 20]);
    }

    #[test]
    fn a_chain_through_a_cycle_has_each_frame_once() {
        let chains = graph().deepest_chains(|function| [8, 100, 200, 40, 16][function]);
        assert_eq!((chains[0].stack_bytes, chains[0].may_recurse), (348, true));
        assert_eq!((chains[4].stack_bytes, chains[4].may_recurse), (56, false));
    }
}
