//! Keeps the kernels that share a library in one slice (separately compiled module). A *library* here is a large
//! amount of code that will not be inlined.
//!
//! Each slice would compile such code again, and the image would hold each copy. So all the *groups* (sets of kernels
//! and variables that must share a slice) that reach a library start as one slice. That slice is halved, by files and
//! then by kernels, for as long as the code that both halves would compile is small beside the rest. At worst this
//! leaves one module, as `clang-linker-wrapper` has, whose machine code is then generated in parallel, as several
//! objects.

use super::Analysis;
use super::costs::Costs;
use super::graph::{Node, breadth_first};
use super::groups::{GroupIndex, Groups};
use crate::resolve::UnitIndex;
use crate::{graphs, model};
use std::collections::{HashMap, HashSet};

/// The fewest instructions that count as a library. Compiling less code a second time costs no more than the fixed cost
/// of a slice.
const MIN_LIBRARY_COST: u64 = 512;
/// A slice is halved if `shared <= total / MIN_TOTAL_TO_SHARED_RATIO`, where `shared` is the code that both halves
/// would compile and `total` is all the slice's code. In all, about a tenth of the code is then compiled again.
const MIN_TOTAL_TO_SHARED_RATIO: u64 = 16;
/// OpenMP's optimizer spends about as long on each pair of a module's kernels as on this many instructions.
const INSTRUCTIONS_PER_OPENMP_PAIR: u64 = 24;

/// Joins the `groups` that share too much code to be compiled separately, and returns the result.
///
/// `slice_roots` are the kernels and other symbols that the groups consist of, in link order.
pub fn join_users(analysis: &Analysis, costs: &Costs, slice_roots: &[Node], mut groups: Groups) -> Groups {
    let users = find_library_users(analysis, costs, slice_roots, &groups);
    split_or_join(analysis, costs, &users, &mut groups);
    groups
}

/// A group that reaches a library.
struct LibraryUser {
    /// The members of the group, in link order. Never empty.
    roots: Vec<Node>,
    /// The input file of the first member, or `None` for the group of the anchor slice. That slice holds all that has
    /// to be compiled together, and belongs to no file.
    unit: Option<UnitIndex>,
    /// The name of the first member, without the line numbers and hashes that an edit elsewhere changes. A hash of this
    /// name decides where a file's groups are halved.
    name: String,
}

/// Returns the groups that reach a library: the anchor's first, and the others in link order.
fn find_library_users(analysis: &Analysis, costs: &Costs, slice_roots: &[Node], groups: &Groups) -> Vec<LibraryUser> {
    let graph = &analysis.graph;
    let mut members: HashMap<GroupIndex, Vec<Node>> = HashMap::new();
    for &root in slice_roots {
        members.entry(groups.find(root)).or_default().push(root);
    }

    let mut users = Vec::new();
    for (group, roots) in members {
        let library_cost = roots.iter().map(|&root| costs[root].out_of_line_total).fold(0, u64::saturating_add);
        if library_cost >= MIN_LIBRARY_COST {
            let unit = if group == groups.anchor() { None } else { Some(graph.id(roots[0]).unit) };
            users.push(LibraryUser { unit, name: model::stable_name(&graph.symbol(roots[0]).name), roots });
        }
    }
    users.sort_by_key(|user| (user.unit, user.roots[0]));
    users
}

/// Halves `users` recursively while that is worthwhile, and joins each set that is left into one group.
fn split_or_join(analysis: &Analysis, costs: &Costs, users: &[LibraryUser], groups: &mut Groups) {
    if users.len() < 2 {
        return;
    }

    let (first, second) = halve(analysis, users);
    let first_code = SliceCode::collect(analysis, costs, first);
    let second_code = SliceCode::collect(analysis, costs, second);
    if is_worth_splitting(&first_code, &second_code, costs) {
        split_or_join(analysis, costs, first, groups);
        split_or_join(analysis, costs, second, groups);
    } else {
        for user in users {
            groups.join(user.roots[0], users[0].roots[0]);
        }
    }
}

/// Splits two or more `users` near their middle: between two files, unless all are of one file.
fn halve<'u>(analysis: &Analysis, users: &'u [LibraryUser]) -> (&'u [LibraryUser], &'u [LibraryUser]) {
    let files: Vec<&[LibraryUser]> = users.chunk_by(|a, b| a.unit == b.unit).collect();
    if files.len() == 1 {
        return graphs::split_in_half(users, |user| user.name.clone());
    }

    let file_name = |file: &&[LibraryUser]| analysis.graph.unit(file[0].roots[0]).summary.source_file_name();
    let (first_files, _) = graphs::split_in_half(&files, file_name);
    users.split_at(first_files.iter().map(|file| file.len()).sum())
}

/// The code that a slice made of some groups would compile.
struct SliceCode {
    /// The kernels, and the functions that are not inlined.
    functions: HashSet<Node>,
    openmp_kernel_count: u64,
}

impl SliceCode {
    fn collect(analysis: &Analysis, costs: &Costs, users: &[LibraryUser]) -> Self {
        let graph = &analysis.graph;
        let roots: Vec<Node> = users.iter().flat_map(|user| &user.roots).copied().collect();

        let functions = compiled_functions(analysis, costs, &roots);

        let openmp_kernels = roots.iter().filter(|&&root| graph.is_kernel(root) && graph.unit(root).summary.is_openmp);
        Self { functions, openmp_kernel_count: openmp_kernels.count() as u64 }
    }
}

/// Returns the kernels among `roots`, and the functions that `roots` reach and that are not inlined.
pub fn compiled_functions(analysis: &Analysis, costs: &Costs, roots: &[Node]) -> HashSet<Node> {
    let Analysis { graph, copyability, .. } = analysis;
    let leads_to_library = |&node: &Node| costs[node].out_of_line_total > 0 && copyability.is_copyable(node);
    let reached = breadth_first(roots, |node| graph.successors(node).filter(leads_to_library));
    reached.into_iter().filter(|&node| costs[node].is_out_of_line || graph.is_kernel(node)).collect()
}

/// Returns whether the code that two slices would both compile is little enough to keep them separate.
fn is_worth_splitting(first: &SliceCode, second: &SliceCode, costs: &Costs) -> bool {
    let cost = |&function: &Node| costs[function].body;
    let shared: u64 = first.functions.intersection(&second.functions).map(cost).sum();
    let total: u64 = first.functions.union(&second.functions).map(cost).sum();
    // Separating the halves also saves OpenMP's optimizer every pair with one kernel in each half.
    let saved_in_openmp_opt = first.openmp_kernel_count * second.openmp_kernel_count * INSTRUCTIONS_PER_OPENMP_PAIR;
    shared < MIN_LIBRARY_COST || shared <= total / MIN_TOTAL_TO_SHARED_RATIO + saved_in_openmp_opt
}
