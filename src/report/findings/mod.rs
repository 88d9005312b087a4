//! What is likely to make a kernel slow: what it costs, where it comes from and what to try.

mod memory;
mod problem;

use super::model::{Call, Finding, FindingKind, Kernel};
use crate::formats::resources::{ExecutionMode, KernelResources};
use crate::model;
use crate::target::{Target, occupancy};
use problem::{Problem, within};
use std::collections::{HashMap, HashSet};

/// A kernel is "just past" an occupancy step if this many registers fewer would reach it.
const NEAR_REGISTERS: u32 = 4;
/// Where a count may have been rounded up, twice as many still count if a third more warps would fit.
const LARGE_GAIN: f64 = 1.3;

/// Worst first.
pub fn find(target: &Target, kernels: &[Kernel]) -> Vec<Finding> {
    let tied = kernels.iter().filter(|kernel| tie(kernel).is_some()).count();
    let problems = |kernel| {
        let mut found = Vec::from_iter(slow_slice(kernel, tied));
        if target.is_gpu() {
            let on_stack = [memory::spills(kernel), memory::stack_arrays(kernel), memory::unexplained_stack(kernel)];
            found.extend(on_stack.into_iter().flatten().chain(memory::shared_memory(target, kernel)));
            found.extend(
                [unbounded_stack(target, kernel), generic_mode(kernel), occupancy_step(target, kernel)]
                    .into_iter()
                    .flatten(),
            );
            found.extend(globalized_variables(kernel).chain(indirect_calls(kernel)));
        }
        found.into_iter().map(move |problem| (kernel, problem))
    };
    problem::merge(kernels.iter().flat_map(problems))
}

fn own_place(kernel: &Kernel) -> String {
    within(&kernel.symbol, &kernel.place)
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
    let unknown = Default::default();
    let (what, function, place, remedy) = if let Some(call) = recursive_call(kernel, calls) {
        ("recursion in", &call.caller, &call.place, "turn the recursion into a loop")
    } else if let Some(function) = kernel.dynamic_frames.first() {
        ("an array of variable length in", function, &unknown, "give the array a fixed size")
    } else if let Some(call) = calls.iter().find(|call| call.callee.is_none()) {
        ("a call through a pointer in", &call.caller, &call.place, "call the function directly")
    } else {
        ("recursion or a call of unknown depth below", &kernel.symbol, &kernel.place, "bound the depth of the calls")
    };
    let limit = model::stack_limit_setting(&kernel.figures).unwrap_or(target.family().advice.stack_limit_setting());
    Some(
        Problem::new(
            FindingKind::UnboundedStack,
            0,
            "each thread gets the runtime's default stack, and the kernel fails if it needs more",
            format!("{what} {}", within(function, place)),
            format!("{remedy}, or set {limit} to what it needs"),
        )
        .in_function(function, place),
    )
}

fn globalized_variables(kernel: &Kernel) -> impl Iterator<Item = Problem> {
    kernel.remarks.iter().flatten().filter(|remark| remark.name == model::DATA_SHARING_REMARK).map(|remark| {
        Problem::new(
            FindingKind::GlobalizedVariable,
            0,
            "each thread allocates a local variable at run time, in shared memory or on the heap",
            format!("its address escapes in {}", within(&remark.function, &remark.place)),
            "pass it by value, let the link see the callee, or mark that parameter __attribute__((noescape))",
        )
        .in_function(&remark.function, &remark.place)
    })
}

fn generic_mode(kernel: &Kernel) -> Option<Problem> {
    kernel.figures.mode.filter(|&mode| mode == ExecutionMode::Generic)?;
    let blockers = kernel.remarks.iter().flatten().filter(|remark| remark.name == model::NOT_SPMD_REMARK);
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
    Some(Problem::new(FindingKind::GenericMode, u32::from(blocker.is_some()), cost, origin, advice))
}

fn indirect_calls(kernel: &Kernel) -> impl Iterator<Item = Problem> {
    kernel.calls.iter().flatten().filter(|call| call.callee.is_none()).map(|call| {
        Problem::new(
            FindingKind::IndirectCall,
            0,
            "nothing is inlined through it, and the kernel takes the registers of the largest possible callee",
            format!("a function pointer or a virtual call in {}", within(&call.caller, &call.place)),
            "use a template or a switch, or mark the class final",
        )
        .in_function(&call.caller, &call.place)
    })
}

fn occupancy_step(target: &Target, kernel: &Kernel) -> Option<Problem> {
    let (registers, now) = (kernel.figures.registers?, kernel.occupancy?);
    let (fewer, then) = (registers.saturating_sub(2 * NEAR_REGISTERS)..registers).rev().find_map(|fewer| {
        let then = occupancy::compute(target, &KernelResources { registers: Some(fewer), ..kernel.figures.clone() })?;
        (then.warps > now.warps).then_some((fewer, then))
    })?;
    let is_worth_more = target.family().advice.rounds_registers_up() && then.percent >= now.percent * LARGE_GAIN;
    if registers - fewer > NEAR_REGISTERS && !is_worth_more {
        return None;
    }
    let means = target.family().advice.setting_for_occupancy(&then, kernel.figures.mode.is_some())?;
    let setter = kernel.callees().iter().find(|callee| Some(&callee.symbol) == kernel.registers_set_by.as_ref());
    let (symbol, place) = setter.map_or((&kernel.symbol, &kernel.place), |callee| (&callee.symbol, &callee.place));
    let role = if setter.is_some() { ", set by the callee" } else { " in" };
    Some(
        Problem::new(
            FindingKind::OccupancyStep,
            then.warps - now.warps,
            format!("occupancy is {}%, and with {fewer} registers it would be {}%", now.percent, then.percent),
            format!("{registers} registers{role} {}", within(symbol, place)),
            format!("keep fewer values live, or set {means} and watch for spills"),
        )
        .in_function(symbol, place)
        .about(&means),
    )
}

fn tie(kernel: &Kernel) -> Option<&String> {
    kernel.slice.as_ref()?.tied_by.as_ref()
}

fn slow_slice(kernel: &Kernel, tied: usize) -> Option<Problem> {
    Some(Problem::new(
        FindingKind::SlowSlice,
        0,
        format!("{tied} kernels are compiled as one, on one thread, and all again when one of them changes"),
        tie(kernel).filter(|_| tied > 1)?.clone(),
        "keep that function out of the kernels that do not need it, or make its calls direct and its callees bitcode",
    ))
}
