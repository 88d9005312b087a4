//! Decides which kernels share a slice (separately compiled module), among those that are free to be apart.
//!
//! A slice is what the cache stores. So a kernel that is a slice of its own is compiled once, whichever program links
//! it and whichever of its neighbours that program drops. That is the rule, and a kernel is *packed* with the
//! neighbours in its file only where a slice of its own would cost too much.
//!
//! The runs of packed kernels depend on their file, and not on the size of the program. The one exception is a program
//! with hundreds of tiny kernels, which are packed across files. A run from which a kernel is dropped falls apart into
//! single kernels, since no other program is likely to drop just the same ones.
//!
//! A *group* is a set of kernels and variables that must share a slice. Most groups are one kernel.

use super::costs::Costs;
use super::graph::{Graph, Node, breadth_first};
use super::groups::{GroupIndex, Groups};
use super::{Analysis, libraries};
use crate::graphs::{self, WeightedItem};
use crate::model;
use crate::options::SliceMode;
use crate::symbols::{DebugDetail, INSTRUCTIONS_PER_FUNCTION, Summary, SymbolKind};
use std::collections::{HashMap, HashSet};

/// The average number of kernels in a run of OpenMP kernels, or of large ones. More kernels would spread the fixed cost
/// of a slice better. Fewer make a relink quicker, and suit OpenMP's optimizer, whose time grows with the square of a
/// module's kernels.
const USUAL_KERNELS_PER_RUN: u64 = 4;
/// The average number of kernels in a run of small CUDA or HIP kernels, unless their file has very many.
const SMALL_KERNELS_PER_RUN: u64 = 16;
/// A run of small kernels grows no further once it has about this many instructions.
const COST_OF_FULL_RUN: u64 = 4096;
/// Runs grow beyond [`SMALL_KERNELS_PER_RUN`] only as long as their file still has at least this many runs.
const MIN_RUNS_OF_LARGE_FILE: u64 = 16;
/// Makes a large kernel count as several when runs are filled: its weight is
/// `1 + instructions / INSTRUCTIONS_PER_EXTRA_WEIGHT`. So a kernel of 20,000 instructions takes the room of three small
/// ones. The step is coarse, so that an edit rarely changes a weight and moves a boundary between runs.
const INSTRUCTIONS_PER_EXTRA_WEIGHT: u64 = 8192;
/// The number of slices of one file beyond which its smaller kernels are packed. Rounding lets a file have up to about
/// twice as many. Each slice reads the symbols of its whole file, so without a limit the link would be quadratic in a
/// file's kernels.
const MAX_SLICES_PER_FILE: u64 = 64;
/// A kernel is packed if it shares functions that are not inlined with other kernels of its file, and those functions
/// are more than one part in this many of its code. Each slice compiles such a function again.
const MAX_TOTAL_TO_SHARED_RATIO: u64 = 4;

/// The size, in instructions, of the functions that ptxas adds for division and square roots. Each slice has a copy.
const COST_OF_ASSEMBLER_HELPERS: u64 = 64;
/// A kernel of fewer instructions is packed if its slice would need a run of ptxas of its own. Starting ptxas takes
/// about a fifth as long as compiling this many.
const MIN_COST_FOR_OWN_ASSEMBLER_RUN: u64 = 1024;

/// A *tiny* kernel costs at most this much. The fixed cost of a slice is then most of the time that the kernel takes.
const MAX_COST_OF_TINY_KERNEL: u64 = INSTRUCTIONS_PER_FUNCTION + 32;
/// From this many tiny kernels on, a slice for each would add most of a second to a link.
const MANY_TINY_KERNELS: usize = 512;
/// The most tiny kernels in a run that crosses files.
const MAX_TINY_KERNELS_PER_RUN: u64 = 42;

/// The groups that would share a slice if no kernel were dropped, each given as its kernels.
type Run = Vec<Vec<Node>>;

/// How often a target's external assembler, such as ptxas, is started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AssemblerRuns {
    /// The target has no external assembler.
    Never,
    /// Small slices share runs, unless they have debug information.
    Shared,
    ForEachSlice,
}

/// Returns the groups that each slice of kernels holds. The anchor's group is left out.
///
/// `kernels` are those of the whole program, in link order. A group with kernels of several files counts as belonging
/// to the file of its first kernel.
pub fn pack(
    analysis: &Analysis,
    costs: &Costs,
    kernels: &[Node],
    groups: &Groups,
    mode: SliceMode,
    assembler_runs: AssemblerRuns,
) -> Vec<Vec<GroupIndex>> {
    let graph = &analysis.graph;
    let mut members: HashMap<GroupIndex, Vec<Node>> = HashMap::new();
    for &kernel in kernels {
        members.entry(groups.find(kernel)).or_default().push(kernel);
    }
    members.remove(&groups.anchor());

    let mut runs: Vec<Run> = Vec::new();
    for file_kernels in kernels.chunk_by(|&a, &b| graph.id(a).unit == graph.id(b).unit) {
        let file_groups: Vec<Vec<Node>> =
            file_kernels.iter().filter_map(|&kernel| members.remove(&groups.find(kernel))).collect();
        let file_runs = match mode {
            SliceMode::Kernel => (0..file_groups.len()).map(|index| vec![index]).collect(),
            // With `SliceMode::None`, every kernel is in the anchor's group already, so there is nothing to pack.
            SliceMode::Auto | SliceMode::None => find_runs(analysis, costs, file_kernels, &file_groups, assembler_runs),
        };

        for indices in file_runs {
            runs.push(indices.into_iter().map(|index| file_groups[index].clone()).collect());
        }
    }
    if mode == SliceMode::Auto {
        runs = pack_tiny_kernels(graph, costs, runs);
    }

    let mut slices = Vec::new();
    for run in runs {
        let run_groups = run.iter().map(|group_kernels| groups.find(group_kernels[0]));
        if run.iter().flatten().all(|&kernel| analysis.kept.live.contains(kernel)) {
            slices.push(run_groups.collect());
        } else {
            slices.extend(run_groups.map(|group| vec![group]));
        }
    }
    slices
}

/// Joins the `runs` that are one tiny kernel each, whatever their files, if there are very many of them.
fn pack_tiny_kernels(graph: &Graph, costs: &Costs, runs: Vec<Run>) -> Vec<Run> {
    let is_tiny = |run: &Run| {
        let &[kernel] = &run.concat()[..] else { return false };
        let summary = &graph.unit(kernel).summary;
        costs[kernel].total() <= MAX_COST_OF_TINY_KERNEL
            && !summary.is_openmp
            && summary.debug_detail < DebugDetail::Full
    };
    if runs.iter().filter(|run| is_tiny(run)).count() < MANY_TINY_KERNELS {
        return runs;
    }

    let mut packed = Vec::new();
    let mut tiny = Vec::new();
    for run in runs {
        if is_tiny(&run) {
            tiny.push(run[0][0]);
        } else {
            packed.push(run);
        }
    }

    let names = stable_names(graph, costs, &tiny);
    let items: Vec<_> = names.into_iter().map(|name| WeightedItem { name, weight: 1 }).collect();
    for range in graphs::split_into_runs(&items, MAX_TINY_KERNELS_PER_RUN) {
        packed.push(tiny[range].iter().map(|&kernel| vec![kernel]).collect());
    }
    packed
}

/// Divides one file's groups, each given as its kernels, into runs. Returns the runs as indices into `file_groups`, in
/// the order of their first groups. A group that is not packed is a run by itself.
fn find_runs(
    analysis: &Analysis,
    costs: &Costs,
    file_kernels: &[Node],
    file_groups: &[Vec<Node>],
    assembler_runs: AssemblerRuns,
) -> Vec<Vec<usize>> {
    let graph = &analysis.graph;
    let summary = &graph.unit(file_kernels[0]).summary;
    let kernel_count = count_kernels(summary);
    let min_cost = min_cost_of_own_slice(summary, kernel_count, assembler_runs);
    let shared_costs = find_shared_costs(analysis, costs, file_groups);

    let mut runs = Vec::new();
    let mut packed = Vec::new();
    for (index, kernels) in file_groups.iter().enumerate() {
        let cost = kernels.iter().map(|&kernel| costs[kernel].total()).fold(0, u64::saturating_add);
        let mut shared_cost = shared_costs[index];
        if assembler_runs != AssemblerRuns::Never && kernels.iter().any(|&kernel| costs[kernel].may_need_helpers) {
            shared_cost = shared_cost.saturating_add(COST_OF_ASSEMBLER_HELPERS);
        }
        let shares_little = shared_cost <= cost / MAX_TOTAL_TO_SHARED_RATIO;
        if shares_little && min_cost.is_some_and(|min_cost| cost >= min_cost) {
            runs.push(vec![index]);
        } else {
            packed.push(index);
        }
    }

    // The boundaries between runs are chosen by hashes of these names, so that an edit seldom moves them.
    let first_kernels: Vec<Node> = packed.iter().map(|&index| file_groups[index][0]).collect();
    let mut items = Vec::new();
    for (name, &index) in stable_names(graph, costs, &first_kernels).into_iter().zip(&packed) {
        let weights =
            file_groups[index].iter().map(|&kernel| 1 + costs[kernel].total() / INSTRUCTIONS_PER_EXTRA_WEIGHT);
        items.push(WeightedItem { name, weight: weights.fold(0, u64::saturating_add) });
    }
    let mean_cost = file_kernels.iter().map(|&kernel| costs[kernel].body).sum::<u64>() / file_kernels.len() as u64;
    for range in graphs::split_into_runs(&items, run_capacity(summary, kernel_count, mean_cost)) {
        runs.push(packed[range].to_vec());
    }

    runs.sort_unstable();
    runs
}

/// Returns the number of kernels in a file. Those that do not prevail count too, since that depends on the program.
fn count_kernels(summary: &Summary) -> u64 {
    summary.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Kernel).count() as u64
}

/// Returns the fewest instructions that are worth a slice of their own, in a file with `summary` and `kernel_count`
/// kernels. Returns `None` if all kernels of that file are packed.
fn min_cost_of_own_slice(summary: &Summary, kernel_count: u64, assembler_runs: AssemblerRuns) -> Option<u64> {
    // Each OpenMP slice optimizes a copy of the device runtime. Each slice with full debug information reads all the
    // metadata of its file. Either takes longer than compiling most kernels.
    if summary.is_openmp || summary.debug_detail == DebugDetail::Full {
        return None;
    }

    let has_own_assembler_run = match assembler_runs {
        AssemblerRuns::Never => false,
        AssemblerRuns::Shared => summary.debug_detail != DebugDetail::None,
        AssemblerRuns::ForEachSlice => true,
    };
    let mut min_cost = if has_own_assembler_run { MIN_COST_FOR_OWN_ASSEMBLER_RUN } else { 0 };
    if kernel_count > 2 * MAX_SLICES_PER_FILE {
        // Reading the symbols of `n` kernels takes about a tenth as long as compiling `n` instructions. The count is
        // rounded so that an edit rarely changes the result.
        min_cost = min_cost.max(kernel_count.next_power_of_two());
    }
    Some(min_cost)
}

/// Returns, for each of one file's groups, the cost of the functions that are not inlined and that another of those
/// groups reaches too.
fn find_shared_costs(analysis: &Analysis, costs: &Costs, file_groups: &[Vec<Node>]) -> Vec<u64> {
    let reached: Vec<HashSet<Node>> =
        file_groups.iter().map(|kernels| libraries::compiled_functions(analysis, costs, kernels)).collect();
    let mut user_counts: HashMap<Node, usize> = HashMap::new();
    for &function in reached.iter().flatten() {
        *user_counts.entry(function).or_default() += 1;
    }

    let mut shared_costs = Vec::new();
    for functions in &reached {
        let shared = functions.iter().filter(|function| user_counts[function] > 1);
        shared_costs.push(shared.map(|&function| costs[function].body).fold(0, u64::saturating_add));
    }
    shared_costs
}

/// Returns a distinct name for each of `kernels` that an edit elsewhere in their file seldom changes.
///
/// The target regions of one OpenMP function differ only in their line numbers, which the names must leave out. So such
/// regions are told apart by a hash of their code, and regions with equal hashes by their order in the file.
fn stable_names(graph: &Graph, costs: &Costs, kernels: &[Node]) -> Vec<String> {
    let names: Vec<String> = kernels.iter().map(|&kernel| model::stable_name(&graph.symbol(kernel).name)).collect();
    let mut name_counts: HashMap<&str, usize> = HashMap::new();
    for name in &names {
        *name_counts.entry(name).or_default() += 1;
    }

    let mut distinct_names = Vec::new();
    let mut earlier_counts: HashMap<(&str, u64), usize> = HashMap::new();
    for (name, &kernel) in names.iter().zip(kernels) {
        let is_ambiguous = name_counts[name.as_str()] > 1;
        // The hash does not cover the ordinary functions that a region calls. Adding the cost, which includes the
        // inlined ones, tells apart most regions that differ only in those.
        let hash = if is_ambiguous { region_hash(graph, kernel).wrapping_add(costs[kernel].body) } else { 0 };
        let earlier = earlier_counts.entry((name, hash)).or_default();
        distinct_names.push(format!("{name} {hash} {earlier}"));
        *earlier += 1;
    }
    distinct_names
}

/// Returns a hash of the opcodes and integer constants of an OpenMP target `region`, and of the functions that were
/// outlined from it.
fn region_hash(graph: &Graph, region: Node) -> u64 {
    // Only target regions and the functions outlined from them have a structural hash. It is zero for other symbols.
    let is_outlined = |&node: &Node| graph.symbol(node).structural_hash != 0;
    let functions = breadth_first(&[region], |node| graph.successors(node).filter(is_outlined));
    functions.into_iter().map(|function| graph.symbol(function).structural_hash).fold(0, u64::wrapping_add)
}

/// Returns the greatest total weight of a run in a file with `kernel_count` kernels, of `mean_cost` instructions on
/// average. A small kernel weighs 1. The average run is rounded down to a power of two, so an edit rarely changes the
/// result.
fn run_capacity(summary: &Summary, kernel_count: u64, mean_cost: u64) -> u64 {
    let mut average = USUAL_KERNELS_PER_RUN.max(kernel_count / MAX_SLICES_PER_FILE);

    // OpenMP's runs do not grow to share their fixed cost, since the time of OpenMP's optimizer grows with the square
    // of a slice's kernels.
    if !summary.is_openmp {
        let most = SMALL_KERNELS_PER_RUN.max(kernel_count / MIN_RUNS_OF_LARGE_FILE);
        average = average.max(most.min(COST_OF_FULL_RUN / mean_cost.max(1)));
    }

    // `split_into_runs` fills three quarters of the capacity on average.
    let rounded_average: u64 = 1 << average.ilog2();
    rounded_average * 4 / 3
}
