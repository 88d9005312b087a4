//! What is likely to make a kernel slow: what it costs, where it comes from and what to try.

use super::model::{Call, Finding, FindingKind, Kernel, Place};
use crate::formats::figures::{ExecutionMode, Figures};
use crate::model::{openmp, readable};
use crate::names::brief;
use crate::target::{Target, occupancy};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

/// A kernel is "just past" an occupancy step if this many registers fewer would reach it.
const NEAR_REGISTERS: u32 = 4;
/// Where a count may have been rounded up, twice as many still count if a third more warps would fit.
const LARGE_GAIN: f64 = 1.3;

/// One finding in one kernel. Those with the same words become one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Problem {
    kind: FindingKind,
    /// Orders those of one kind.
    size: Reverse<u32>,
    cost: String,
    origin: String,
    advice: String,
}

fn problem(
    kind: FindingKind,
    size: u32,
    cost: impl Into<String>,
    origin: String,
    advice: impl Into<String>,
) -> Problem {
    Problem { kind, size: Reverse(size), cost: cost.into(), origin, advice: advice.into() }
}

/// Worst first.
pub fn find(target: &Target, kernels: &[Kernel]) -> Vec<Finding> {
    let tied = kernels.iter().filter(|kernel| tie(kernel).is_some()).count();
    let mut problems: BTreeMap<Problem, Vec<String>> = BTreeMap::new();
    for kernel in kernels {
        let mut found = Vec::from_iter(slow_slice(kernel, tied));
        if target.is_gpu() {
            found.extend(
                [spills(kernel), unbounded_stack(target, kernel), generic_mode(kernel), occupancy_step(target, kernel)]
                    .into_iter()
                    .flatten(),
            );
            found.extend(globalized_variables(kernel).chain(indirect_calls(kernel)));
        }
        found.sort();
        found.dedup();
        found.into_iter().for_each(|problem| problems.entry(problem).or_default().push(kernel.symbol.clone()));
    }
    let mut problems = Vec::from_iter(problems);
    problems.sort_by_key(|(problem, kernels)| (problem.kind, problem.size, Reverse(kernels.len())));
    let finding =
        |(Problem { kind, cost, origin, advice, .. }, kernels)| Finding { kind, kernels, cost, origin, advice };
    problems.into_iter().map(finding).collect()
}

/// Names a function, and the place in it if that is known.
fn within(function: &str, place: &Place) -> String {
    let at = place.describe().map(|place| format!(" at {place}")).unwrap_or_default();
    format!("`{}`{at}", brief(&readable(function)))
}

fn own_place(kernel: &Kernel) -> String {
    within(&kernel.symbol, &kernel.place)
}

fn spills(kernel: &Kernel) -> Option<Problem> {
    let bytes = kernel.figures.spill_bytes.filter(|&bytes| bytes > 0)?;
    let loads = kernel.figures.spill_load_bytes.map(|loads| format!(" and loads {loads}")).unwrap_or_default();
    let registers = kernel.figures.registers.map_or("its".to_owned(), |count| count.to_string());
    Some(problem(
        FindingKind::Spills,
        bytes,
        format!("each thread stores {bytes} bytes{loads} in slow memory that would have stayed in registers"),
        format!("more live values than {registers} registers hold, in {}", own_place(kernel)),
        "lower the launch bound's threads or blocks, lift any register cap, unroll less, or split the kernel",
    ))
}

/// A call that closes a cycle.
fn recursive_call<'k>(kernel: &'k Kernel, calls: &'k [Call]) -> Option<&'k Call> {
    let mut by_caller: HashMap<&str, Vec<&Call>> = HashMap::new();
    calls.iter().for_each(|call| by_caller.entry(&call.caller).or_default().push(call));
    let (mut path, mut on_path) = (vec![kernel.symbol.as_str()], HashSet::from([kernel.symbol.as_str()]));
    while let Some(&caller) = path.last() {
        let Some(call) = by_caller.get_mut(caller).and_then(Vec::pop) else {
            on_path.remove(path.pop()?);
            continue;
        };
        match call.callee.as_deref() {
            Some(callee) if !on_path.insert(callee) => return Some(call),
            callee => path.extend(callee),
        }
    }
    None
}

fn unbounded_stack(target: &Target, kernel: &Kernel) -> Option<Problem> {
    kernel.figures.stack_unbounded.filter(|&unbounded| unbounded)?;
    let calls = kernel.calls.as_deref().unwrap_or_default();
    let (origin, remedy) = if let Some(call) = recursive_call(kernel, calls) {
        (format!("recursion in {}", within(&call.caller, &call.place)), "turn the recursion into a loop")
    } else if let Some(function) = kernel.dynamic_frames.first() {
        (format!("an array of variable length in `{}`", readable(function)), "give the array a fixed size")
    } else if let Some(call) = calls.iter().find(|call| call.callee.is_none()) {
        (format!("a call through a pointer in {}", within(&call.caller, &call.place)), "call the function directly")
    } else {
        (format!("recursion or a call of unknown depth below {}", own_place(kernel)), "bound the depth of the calls")
    };
    let is_openmp = kernel.figures.mode.is_some();
    let limit = if is_openmp { openmp::STACK_LIMIT_SETTING } else { target.profile().stack_limit_setting };
    Some(problem(
        FindingKind::UnboundedStack,
        0,
        "each thread gets the runtime's default stack, and the kernel fails if it needs more",
        origin,
        format!("{remedy}, or set {limit} to what it needs"),
    ))
}

fn globalized_variables(kernel: &Kernel) -> impl Iterator<Item = Problem> {
    kernel.remarks.iter().flatten().filter(|remark| remark.name == openmp::DATA_SHARING_REMARK).map(|remark| {
        problem(
            FindingKind::GlobalizedVariable,
            0,
            "each thread allocates a local variable at run time, in shared memory or on the heap",
            format!("its address escapes in {}", within(&remark.function, &remark.place)),
            "pass it by value, let the link see the callee, or mark that parameter __attribute__((noescape))",
        )
    })
}

fn generic_mode(kernel: &Kernel) -> Option<Problem> {
    kernel.figures.mode.filter(|&mode| mode == ExecutionMode::Generic)?;
    let blockers = kernel.remarks.iter().flatten().filter(|remark| remark.name == openmp::NOT_SPMD_REMARK);
    // The most telling one has a line, and another than the kernel's own.
    let blocker = blockers.min_by_key(|remark| (remark.place.line.is_none(), remark.place.line == kernel.place.line));
    let (origin, advice) = match blocker {
        Some(remark) => (
            format!("a side effect outside parallel regions, in {}", within(&remark.function, &remark.place)),
            "use `teams distribute parallel for`, or mark the callee [[omp::assume(\"ompx_spmd_amenable\")]]",
        ),
        None => (
            format!("code outside parallel regions, in {}", own_place(kernel)),
            "use a combined construct such as `target teams distribute parallel for`",
        ),
    };
    let cost = "one thread of each team runs the serial code, while the others hold their registers and wait";
    Some(problem(FindingKind::GenericMode, u32::from(blocker.is_some()), cost, origin, advice))
}

fn indirect_calls(kernel: &Kernel) -> impl Iterator<Item = Problem> {
    kernel.calls.iter().flatten().filter(|call| call.callee.is_none()).map(|call| {
        problem(
            FindingKind::IndirectCall,
            0,
            "nothing is inlined through it, and the kernel takes the registers of the largest possible callee",
            format!("a function pointer or a virtual call in {}", within(&call.caller, &call.place)),
            "use a template or a switch, or mark the class final",
        )
    })
}

fn occupancy_step(target: &Target, kernel: &Kernel) -> Option<Problem> {
    let (registers, now) = (kernel.figures.registers?, kernel.occupancy?);
    let (fewer, then) = (registers.saturating_sub(2 * NEAR_REGISTERS)..registers).rev().find_map(|fewer| {
        let then = occupancy::of(target, &Figures { registers: Some(fewer), ..kernel.figures.clone() })?;
        (then.warps > now.warps).then_some((fewer, then))
    })?;
    let is_worth_more = target.profile().rounds_registers_up && then.percent >= now.percent * LARGE_GAIN;
    if registers - fewer > NEAR_REGISTERS && !is_worth_more {
        return None;
    }
    let means = target.family().means_to_reach(&then, kernel.figures.mode.is_some())?;
    Some(problem(
        FindingKind::OccupancyStep,
        then.warps - now.warps,
        format!("occupancy is {}%, and with {fewer} registers it would be {}%", now.percent, then.percent),
        format!("{registers} registers in {}", own_place(kernel)),
        format!("keep fewer values live, or set {means} and watch for spills"),
    ))
}

fn tie(kernel: &Kernel) -> Option<&String> {
    kernel.slice.as_ref()?.tied_by.as_ref()
}

fn slow_slice(kernel: &Kernel, tied: usize) -> Option<Problem> {
    Some(problem(
        FindingKind::SlowSlice,
        0,
        format!("{tied} kernels are compiled as one, on one thread, and all again when one of them changes"),
        tie(kernel).filter(|_| tied > 1)?.clone(),
        "keep that function out of the kernels that do not need it, or make its calls direct and its callees bitcode",
    ))
}
