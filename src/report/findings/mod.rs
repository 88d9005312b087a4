//! Looks for *findings*: likely causes of a slow kernel, each with its cost, its origin and advice.
//!
//! Each `check_` function looks for one kind of *problem* in one kernel. The problems of all kernels that have the same
//! cause are then merged into one finding.
//!
//! The link compiles groups of kernels, or *slices*, in parallel. The *anchor* slice holds all code that cannot be
//! compiled separately. A target *family* is a kind of device, such as one vendor's GPUs.

mod memory;
mod problem;

use super::model::{Call, Finding, FindingKind, Kernel, SourceLocation};
use crate::formats::resources::ExecutionMode;
use crate::model;
use crate::target::Target;
use crate::target::occupancy::{self, Occupancy};
use problem::{KernelProblem, Problem, describe_function};
use std::collections::{HashMap, HashSet};

/// An occupancy *step* is a register count above which fewer warps fit. A kernel is "just past" a step if it uses at
/// most this many registers more than the step allows.
const NEAR_REGISTERS: u32 = 4;
/// Some targets give a kernel more registers than it uses. On those, a step that is up to `2 * NEAR_REGISTERS`
/// registers away is reported too, provided that reaching the step raises occupancy by at least this factor.
const LARGE_OCCUPANCY_GAIN: f64 = 1.3;

/// Returns the findings in the `kernels` of one target, worst first.
pub fn find(target: &Target, kernels: &[Kernel]) -> Vec<Finding> {
    let anchored_count = kernels.iter().filter(|kernel| anchor_reason(kernel).is_some()).count();

    let mut all_problems = Vec::new();
    for kernel in kernels {
        let mut problems = Vec::new();
        check_slow_slice(kernel, anchored_count, &mut problems);
        if target.is_gpu() {
            memory::check_spills(kernel, &mut problems);
            memory::check_stack_arrays(kernel, &mut problems);
            memory::check_unexplained_stack(kernel, &mut problems);
            memory::check_shared_memory(target, kernel, &mut problems);
            check_unbounded_stack(target, kernel, &mut problems);
            check_generic_mode(kernel, &mut problems);
            check_occupancy_step(target, kernel, &mut problems);
            check_globalized_variables(kernel, &mut problems);
            check_indirect_calls(kernel, &mut problems);
        }
        all_problems.extend(problems.into_iter().map(|problem| KernelProblem { kernel, problem }));
    }
    problem::merge(all_problems)
}

/// Reports a kernel whose stack size has no known bound, with the likeliest reason.
fn check_unbounded_stack(target: &Target, kernel: &Kernel, problems: &mut Vec<Problem>) {
    if kernel.resources.stack_unbounded != Some(true) {
        return;
    }

    // A programming model such as OpenMP may have its own setting for the stack size. Otherwise the family names one.
    let limit = model::stack_limit_setting(&kernel.resources).unwrap_or(target.family().advice.stack_limit_setting());
    let make_problem = |reason: &str, function: &str, location: &SourceLocation, remedy: &str| {
        let problem = Problem::new(
            FindingKind::UnboundedStack,
            0,
            "each thread gets the runtime's default stack, and the kernel fails if it needs more",
            format!("{reason} {}", describe_function(function, location)),
            format!("{remedy}, or set {limit} to what it needs"),
        );
        problem.in_function(function, location)
    };

    let calls = kernel.calls.as_deref().unwrap_or_default();
    let problem = if let Some(call) = find_recursive_call(kernel, calls) {
        make_problem("recursion in", &call.caller, &call.location, "turn the recursion into a loop")
    } else if let Some(function) = kernel.dynamic_frames.first() {
        let location = SourceLocation::default();
        make_problem("an array of variable length in", function, &location, "give the array a fixed size")
    } else if let Some(call) = calls.iter().find(|call| call.callee.is_none()) {
        make_problem("a call through a pointer in", &call.caller, &call.location, "call the function directly")
    } else {
        let reason = "recursion or a call of unknown depth below";
        make_problem(reason, &kernel.symbol, &kernel.location, "bound the depth of the calls")
    };
    problems.push(problem);
}

/// Returns one of `calls` that closes a cycle, by a depth-first search from `kernel`.
fn find_recursive_call<'k>(kernel: &'k Kernel, calls: &'k [Call]) -> Option<&'k Call> {
    let mut unvisited_calls: HashMap<&str, Vec<&Call>> = HashMap::new();
    for call in calls {
        unvisited_calls.entry(&call.caller).or_default().push(call);
    }

    let mut stack = vec![kernel.symbol.as_str()];
    let mut on_stack = HashSet::from([kernel.symbol.as_str()]);
    while let Some(&caller) = stack.last() {
        let Some(call) = unvisited_calls.get_mut(caller).and_then(Vec::pop) else {
            stack.pop();
            on_stack.remove(caller);
            continue;
        };
        let Some(callee) = call.callee.as_deref() else { continue };
        if !on_stack.insert(callee) {
            return Some(call);
        }
        stack.push(callee);
    }
    None
}

/// Reports each local variable that OpenMP has moved to shared memory or the heap, as a remark of `openmp-opt` says.
fn check_globalized_variables(kernel: &Kernel, problems: &mut Vec<Problem>) {
    for remark in kernel.remarks.iter().flatten().filter(|remark| remark.name == model::DATA_SHARING_REMARK) {
        let problem = Problem::new(
            FindingKind::GlobalizedVariable,
            0,
            "each thread allocates a local variable at run time, in shared memory or on the heap",
            format!("its address escapes in {}", describe_function(&remark.function, &remark.location)),
            "pass it by value, let the link see the callee, or mark that parameter __attribute__((noescape))",
        );
        problems.push(problem.in_function(&remark.function, &remark.location));
    }
}

/// Reports an OpenMP kernel that runs in generic mode, in which one thread of each team runs the serial code. If a
/// remark says what kept the optimizer from converting the kernel to SPMD mode, in which all threads run, the report
/// names that cause.
fn check_generic_mode(kernel: &Kernel, problems: &mut Vec<Problem>) {
    if kernel.resources.mode != Some(ExecutionMode::Generic) {
        return;
    }

    // The most helpful remark is one whose source line is known and differs from the kernel's own line.
    let blockers = kernel.remarks.iter().flatten().filter(|remark| remark.name == model::NOT_SPMD_REMARK);
    let blocker = blockers.min_by_key(|remark| match remark.location.line {
        None => RemarkLine::Unknown,
        line if line == kernel.location.line => RemarkLine::SameAsKernel,
        Some(_) => RemarkLine::Other,
    });

    let cost = "one thread of each team runs the serial code, while the others hold their registers and wait";
    // A problem with a known cause has severity 1 instead of 0, so that it is listed first.
    let problem = if let Some(remark) = blocker {
        let function = describe_function(&remark.function, &remark.location);
        Problem::new(
            FindingKind::GenericMode,
            1,
            cost,
            format!("a side effect outside parallel regions, in {function}"),
            "use `teams distribute parallel for`, or mark the callee [[omp::assume(\"ompx_spmd_amenable\")]]",
        )
    } else {
        Problem::new(
            FindingKind::GenericMode,
            0,
            cost,
            format!("code outside parallel regions, in {}", describe_function(&kernel.symbol, &kernel.location)),
            "use a combined construct such as `target teams distribute parallel for`",
        )
    };
    problems.push(problem);
}

/// The source line of a remark about a kernel, from the most helpful to the least.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum RemarkLine {
    Other,
    SameAsKernel,
    Unknown,
}

/// Reports the indirect calls in `kernel` and its callees.
fn check_indirect_calls(kernel: &Kernel, problems: &mut Vec<Problem>) {
    for call in kernel.calls.iter().flatten().filter(|call| call.callee.is_none()) {
        let problem = Problem::new(
            FindingKind::IndirectCall,
            0,
            "nothing is inlined through it, and the kernel takes the registers of the largest possible callee",
            format!("a function pointer or a virtual call in {}", describe_function(&call.caller, &call.location)),
            "use a template or a switch, or mark the class final",
        );
        problems.push(problem.in_function(&call.caller, &call.location));
    }
}

/// Reports a kernel that could run more warps at once if it used slightly fewer registers.
fn check_occupancy_step(target: &Target, kernel: &Kernel, problems: &mut Vec<Problem>) {
    let Some(registers) = kernel.resources.registers else { return };
    let Some(current) = kernel.occupancy else { return };
    let Some((fewer, improved)) = registers_for_more_warps(target, kernel, current.warps) else { return };

    let advice = &target.family().advice;
    let is_near = registers - fewer <= NEAR_REGISTERS;
    let has_large_gain = advice.rounds_registers_up() && improved.percent >= current.percent * LARGE_OCCUPANCY_GAIN;
    if !is_near && !has_large_gain {
        return;
    }
    // Only OpenMP's kernels have an execution mode.
    let is_openmp = kernel.resources.mode.is_some();
    let Some(setting) = advice.setting_for_occupancy(&improved, is_openmp) else { return };

    let setter = kernel.callees().iter().find(|callee| Some(&callee.symbol) == kernel.registers_set_by.as_ref());
    let (symbol, location) = match setter {
        Some(callee) => (&callee.symbol, &callee.location),
        None => (&kernel.symbol, &kernel.location),
    };
    let relation = if setter.is_some() { ", set by the callee" } else { " in" };
    let problem = Problem::new(
        FindingKind::OccupancyStep,
        improved.warps - current.warps,
        format!("occupancy is {}%, and with {fewer} registers it would be {}%", current.percent, improved.percent),
        format!("{registers} registers{relation} {}", describe_function(symbol, location)),
        format!("keep fewer values live, or set {setting} and watch for spills"),
    );
    problems.push(problem.in_function(symbol, location).distinguished_by(&setting));
}

/// Returns the largest register count with which `kernel` could run more than `warps` warps at once, together with the
/// resulting occupancy. Only the `2 * NEAR_REGISTERS` counts below the kernel's present count are tried.
fn registers_for_more_warps(target: &Target, kernel: &Kernel, warps: u32) -> Option<(u32, Occupancy)> {
    let registers = kernel.resources.registers?;
    let mut resources = kernel.resources.clone();
    for fewer in (registers.saturating_sub(2 * NEAR_REGISTERS)..registers).rev() {
        resources.registers = Some(fewer);
        if let Some(occupancy) = occupancy::compute(target, &resources)
            && occupancy.warps > warps
        {
            return Some((fewer, occupancy));
        }
    }
    None
}

/// Returns why `kernel` had to be in the anchor slice, or `None` if any slice could have held the kernel.
fn anchor_reason(kernel: &Kernel) -> Option<&String> {
    kernel.slice.as_ref()?.anchor_reason.as_ref()
}

/// Reports a kernel that had to be in the anchor slice together with other kernels. This makes the link slow, not the
/// kernel. `anchored` is the number of kernels that had to be in the anchor slice.
fn check_slow_slice(kernel: &Kernel, anchored: usize, problems: &mut Vec<Problem>) {
    if anchored > 1
        && let Some(reason) = anchor_reason(kernel)
    {
        problems.push(Problem::new(
            FindingKind::SlowSlice,
            0,
            format!("{anchored} kernels are compiled as one, on one thread, and all again when one of them changes"),
            reason.clone(),
            "keep that function out of the kernels that do not need it, or make its calls direct and its callees bitcode",
        ));
    }
}
