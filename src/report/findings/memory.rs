//! Findings about where a kernel's values lie: spills, its stack and its shared memory.

use super::problem::{Problem, within};
use crate::formats::resources::KernelResources;
use crate::report::model::{FindingKind, Function, Kernel, Place, Variable};
use crate::target::Target;
use crate::target::occupancy::{self, Limit};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// A callee that saves a few registers for its caller is in order, and the tools count those as spills too.
const FEWEST_SPILLED_BY_CALLEE: u32 = 32;
const SMALLEST_ARRAY: u32 = 256;
/// Of a kernel's functions, only the worst are named. Its sums and its call tree have the rest.
const MOST_FUNCTIONS: usize = 3;
/// Shared memory is a finding if it leaves at most this occupancy, and less of it would give so many times more.
const LOW_OCCUPANCY_PERCENT: f64 = 50.0;
const WORTHWHILE_GAIN: f64 = 1.3;
const SHARED_MEMORY_STEP: usize = 256;

/// Those whose `figure` is known and not zero, with it.
fn worst_functions(kernel: &Kernel, figure: impl Fn(&Function) -> Option<u32>) -> Vec<(&Function, u32)> {
    let figures = kernel.functions.iter().filter_map(|function| Some((function, figure(function)?)));
    let mut worst: Vec<_> = figures.filter(|&(_, bytes)| bytes > 0).collect();
    worst.sort_by_key(|&(_, bytes)| Reverse(bytes));
    // The instances of a template are one finding.
    let mut places = BTreeSet::new();
    worst.retain(|(function, _)| function.place.line.is_none() || places.insert(&function.place));
    worst.truncate(MOST_FUNCTIONS);
    worst
}

pub fn spills(kernel: &Kernel) -> Vec<Problem> {
    let registers = kernel.figures.registers.map_or("its".to_owned(), |count| count.to_string());
    let problem = |bytes: u32, loads: Option<u32>, symbol: &str, place: &Place, advice: &str| {
        let loads = loads.map(|loads| format!(" and loads {loads}")).unwrap_or_default();
        let cost =
            format!("each thread stores {bytes} bytes{loads} in slow memory that would have stayed in registers");
        let origin = format!("more live values than {registers} registers hold, in {}", within(symbol, place));
        Problem::new(FindingKind::Spills, bytes, cost, origin, advice).in_function(symbol, place)
    };
    let own = kernel.figures.spill_bytes.filter(|&bytes| bytes > 0).map(|bytes| {
        let advice =
            "lower the launch bound's threads or blocks, lift any register cap, unroll less, or split the kernel";
        problem(bytes, kernel.figures.spill_load_bytes, &kernel.symbol, &kernel.place, advice)
    });
    let of_callee = |function: &Function| {
        function.figures.spill_bytes.filter(|&bytes| function.caller.is_some() && bytes >= FEWEST_SPILLED_BY_CALLEE)
    };
    let callees = worst_functions(kernel, of_callee).into_iter().map(|(callee, bytes)| {
        let advice =
            "unroll less, loosen the launch bound, or mark it always_inline so that it saves no registers for its caller";
        problem(bytes, callee.figures.spill_load_bytes, &callee.symbol, &callee.place, advice).in_callee(callee)
    });
    own.into_iter().chain(callees).collect()
}

fn name_of(variable: &Variable, otherwise: &str) -> String {
    let at = variable.place.describe().map(|place| format!(" at {place}")).unwrap_or_default();
    let name = variable.name.as_ref().map_or(otherwise.to_owned(), |name| format!("`{name}`"));
    format!("{name}{at}, of {} bytes", variable.bytes)
}

pub fn stack_arrays(kernel: &Kernel) -> Vec<Problem> {
    let largest = |function: &Function| function.arrays.iter().map(|array| array.bytes).max();
    let mut problems = Vec::new();
    for (function, _) in worst_functions(kernel, largest) {
        // The backend may still have found room for it in registers.
        let is_in_frame = |array: &&Variable| function.figures.frame_bytes.is_none_or(|frame| frame >= array.bytes);
        for (number, array) in
            function.arrays.iter().filter(|array| array.bytes >= SMALLEST_ARRAY).filter(is_in_frame).enumerate()
        {
            let hint = if array.place.line.is_some() { "" } else { " (-gline-tables-only gives its line)" };
            let problem = Problem::new(
                FindingKind::StackArray,
                array.bytes,
                format!("each thread keeps {} bytes in slow memory, and sets that much aside at launch", array.bytes),
                format!("{}{hint}, in {}", name_of(array, "a variable"), within(&function.symbol, &Place::default())),
                "make it smaller, index it only by constants so that it stays in registers, or make it `static const`",
            );
            // One statement may declare several, and with no line one name may stand for several functions.
            let detail = array
                .name
                .clone()
                .unwrap_or_else(|| format!("{number} {:?}", array.place.line.is_none().then_some(array.bytes)));
            problems.push(problem.in_function(&function.symbol, &array.place).about(&detail));
        }
    }
    problems
}

/// For a finished image, which does not say what its frames hold.
pub fn unexplained_stack(kernel: &Kernel) -> Vec<Problem> {
    let problem = |bytes: u32, symbol: &str, holds: &str| {
        let problem = Problem::new(
            FindingKind::StackUse,
            bytes,
            format!("each thread keeps {bytes} bytes in slow memory"),
            format!("{holds}, in {}", within(symbol, &Place::default())),
            "loosen the launch bound, unroll less or shrink its arrays. A report of the link tells which",
        );
        problem.in_function(symbol, &Place::default())
    };
    match kernel.figures.spill_bytes {
        _ if kernel.slice.is_some() => Vec::new(),
        Some(spilled) => {
            let rest = kernel.figures.stack_bytes.unwrap_or_default().saturating_sub(spilled);
            Vec::from_iter(
                (rest >= SMALLEST_ARRAY).then(|| problem(rest, &kernel.symbol, "arrays, or the frames of callees")),
            )
        }
        None => {
            let least = |function: &Function| if function.caller.is_some() { FEWEST_SPILLED_BY_CALLEE } else { 1 };
            let frame = |function: &Function| function.figures.frame_bytes.filter(|&bytes| bytes >= least(function));
            let worst = worst_functions(kernel, frame).into_iter();
            worst
                .map(|(function, bytes)| problem(bytes, &function.symbol, "spills or arrays").in_callee(function))
                .collect()
        }
    }
}

pub fn shared_memory(target: &Target, kernel: &Kernel) -> Option<Problem> {
    let (bytes, now) = (kernel.figures.shared_bytes?, kernel.occupancy?);
    if now.limited_by != Limit::SharedMemory || now.percent > LOW_OCCUPANCY_PERCENT {
        return None;
    }
    let (fewer, then) = (0..bytes).step_by(SHARED_MEMORY_STEP).rev().find_map(|fewer| {
        let then =
            occupancy::compute(target, &KernelResources { shared_bytes: Some(fewer), ..kernel.figures.clone() })?;
        (then.percent >= now.percent * WORTHWHILE_GAIN).then_some((fewer, then))
    })?;
    let largest = kernel.shared_variables.first();
    let origin = match largest {
        Some(variable) => format!("{}, among {bytes} bytes of shared memory", name_of(variable, "a variable")),
        None => format!("{bytes} bytes of shared memory in {}", within(&kernel.symbol, &kernel.place)),
    };
    let problem = Problem::new(
        FindingKind::SharedMemory,
        now.max_warps - now.warps,
        format!("occupancy is {}%, and with {fewer} bytes it would be {}%", now.percent, then.percent),
        origin,
        "use a smaller tile or a narrower type, or let larger blocks share it",
    );
    Some(match largest.filter(|variable| variable.place.line.is_some()) {
        Some(variable) => problem.in_function(&kernel.symbol, &variable.place),
        None => problem,
    })
}
