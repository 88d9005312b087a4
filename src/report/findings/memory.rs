//! Looks for problems in how a kernel uses memory: register spills, its stack and its shared memory.
//!
//! A *problem* is a likely cause of slowness in one kernel. The problems that have the same cause are later merged into
//! one *finding*, which the report shows.

use super::occupancy::{LOW_PERCENT, loss_against};
use super::problem::{Problem, Subject};
use crate::model;
use crate::report::model::{FindingKind, Function, Kernel, Variable};
use crate::target::Target;
use crate::target::occupancy::{self, LARGEST_BLOCK, Limit, Occupancy};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// A callee that spills fewer bytes than this is not reported. A callee normally saves a few registers for its caller,
/// and tools count those as spills.
const MIN_CALLEE_SPILL_BYTES: u32 = 32;
/// A smaller array on the stack is not reported.
const MIN_ARRAY_BYTES: u32 = 256;
/// Only this many of a kernel's functions are named for each kind of problem. The kernel's totals and its list of
/// functions still cover all of them.
const MAX_FUNCTIONS: usize = 3;
/// With this many bytes of spills, a function is taken to lose half of its time.
const HALF_LOSS_SPILL_BYTES: f64 = 128.0;
/// The same for arrays on the stack, of which a thread may touch only a part.
const HALF_LOSS_STACK_BYTES: f64 = 512.0;
/// Shared memory is reported only if using less would raise occupancy by at least this factor.
const MIN_OCCUPANCY_GAIN: f64 = 1.3;
/// The step, in bytes, at which smaller amounts of shared memory are tried.
const SHARED_MEMORY_STEP: usize = 256;

/// Returns up to [`MAX_FUNCTIONS`] functions of `kernel` for which `measure` gives the most bytes, each with that
/// number. Functions for which `measure` gives zero or `None` are left out.
fn worst_functions(kernel: &Kernel, measure: fn(&Function) -> Option<u32>) -> Vec<(&Function, u32)> {
    let mut measured = Vec::new();
    for function in &kernel.functions {
        if let Some(bytes @ 1..) = measure(function) {
            measured.push((function, bytes));
        }
    }
    measured.sort_by_key(|&(_, bytes)| Reverse(bytes));

    // The instances of a template have one source location, and count as one function.
    let mut seen_locations = BTreeSet::new();
    let mut worst = Vec::new();
    for (function, bytes) in measured {
        if function.location.line.is_none() || seen_locations.insert(&function.location) {
            worst.push((function, bytes));
        }
    }
    worst.truncate(MAX_FUNCTIONS);
    worst
}

/// Returns a share of time that grows with `bytes`, from 0 through 1/2 at `half_loss_bytes` towards 1.
fn loss_for(bytes: u32, half_loss_bytes: f64) -> f64 {
    f64::from(bytes) / (f64::from(bytes) + half_loss_bytes)
}

/// Reports the register spills of the kernel itself and of its worst callees.
pub fn check_spills(target: &Target, subject: Subject, problems: &mut Vec<Problem>) {
    let kernel = subject.kernel;
    let registers = match kernel.resources.registers {
        Some(count) => count.to_string(),
        None => "its".to_owned(),
    };
    let has_default_bound = target.family().advice.default_bound_limits_registers(target, &kernel.resources);
    let make_problem = |bytes: u32, load_bytes: Option<u32>, place: String, usual_advice: &str| {
        let mut origin = format!("more live values than {registers} registers hold, in {place}");
        let mut advice = usual_advice.to_owned();
        if has_default_bound {
            origin = format!(
                "a launch bound of {LARGEST_BLOCK} threads, the default, leaves {registers} registers, in {place}"
            );
            advice = model::how_to_set_launch_bound(&kernel.resources, &subject.name.function);
        }
        let loss = loss_for(bytes, HALF_LOSS_SPILL_BYTES);
        Problem::new(FindingKind::Spills, loss, spill_cost(bytes, load_bytes), origin, advice)
    };

    if let Some(bytes @ 1..) = kernel.resources.spill_bytes {
        let advice =
            "lower the launch bound's threads or blocks, lift any register cap, unroll less, or split the kernel";
        let problem = make_problem(bytes, kernel.resources.spill_load_bytes, subject.describe(), advice);
        problems.push(problem.in_kernel(subject));
    }

    for (callee, bytes) in worst_functions(kernel, notable_callee_spill_bytes) {
        let advice = "unroll less, loosen the launch bound, or mark it always_inline so that it saves no registers for its caller";
        let place = subject.describe_function(&callee.symbol, &callee.location);
        let problem = make_problem(bytes, callee.resources.spill_load_bytes, place, advice);
        problems.push(problem.in_callee(callee).slowing_only(callee));
    }
}

/// Returns the spills of `function`, if it is a callee and spills enough to be reported. Every function but the kernel
/// itself has a `caller`.
fn notable_callee_spill_bytes(function: &Function) -> Option<u32> {
    let bytes = function.resources.spill_bytes?;
    if function.caller.is_some() && bytes >= MIN_CALLEE_SPILL_BYTES { Some(bytes) } else { None }
}

fn spill_cost(store_bytes: u32, load_bytes: Option<u32>) -> String {
    let loads = match load_bytes {
        Some(bytes) => format!(" and loads {bytes}"),
        None => String::new(),
    };
    format!("each thread stores {store_bytes} bytes{loads} in slow memory that would have stayed in registers")
}

/// Returns the name, source location and size of `variable`, as far as they are known.
fn describe_variable(variable: &Variable) -> String {
    let name = match &variable.name {
        Some(name) => format!("`{name}`"),
        None => "a variable".to_owned(),
    };
    format!("{name}{}, of {} bytes", variable.location.describe_after(" at "), variable.bytes)
}

/// Reports the large arrays on the stack, in those few functions of `kernel` that have the largest arrays.
pub fn check_stack_arrays(subject: Subject, problems: &mut Vec<Problem>) {
    let kernel = subject.kernel;
    for (function, _) in worst_functions(kernel, largest_array_bytes) {
        // If an array is larger than the frame, the backend has found room for it in registers.
        let large_arrays = function.arrays.iter().filter(|array| {
            array.bytes >= MIN_ARRAY_BYTES && function.resources.frame_bytes.is_none_or(|frame| frame >= array.bytes)
        });
        for (index, array) in large_arrays.enumerate() {
            problems.push(stack_array_problem(subject, function, array, index));
        }
    }
}

fn largest_array_bytes(function: &Function) -> Option<u32> {
    function.arrays.iter().map(|array| array.bytes).max()
}

/// Returns the problem for `array`, which is at `index` among the large arrays of `function`.
fn stack_array_problem(subject: Subject, function: &Function, array: &Variable, index: usize) -> Problem {
    let has_line = array.location.line.is_some();
    let hint = if has_line { "" } else { " (-gline-tables-only gives its line)" };
    let problem = Problem::new(
        FindingKind::StackArray,
        loss_for(array.bytes, HALF_LOSS_STACK_BYTES),
        format!("each thread keeps {} bytes in slow memory, and sets that much aside at launch", array.bytes),
        format!("{}{hint}, in {}", describe_variable(array), subject.quote_function(&function.symbol)),
        "make it smaller, index it only by constants so that it stays in registers, or make it `static const`",
    );

    // Problems are merged by source location, but one statement may declare several arrays. So the array's name, or
    // else its index, keeps them apart. With no line, problems are merged by function name, which several functions may
    // share. The array's size then keeps those apart.
    let identity = match &array.name {
        Some(name) => name.clone(),
        None => {
            let bytes = if has_line { None } else { Some(array.bytes) };
            format!("{index} {bytes:?}")
        }
    };
    problem.in_function(&function.symbol, &array.location).distinguished_by(&identity).slowing_only(function)
}

/// Reports the stack use of a kernel that was read from a finished image. Such an image does not say what the stack
/// frames hold. For a kernel that the link compiled, [`check_spills`] and [`check_stack_arrays`] say that instead.
pub fn check_unexplained_stack(subject: Subject, problems: &mut Vec<Problem>) {
    let kernel = subject.kernel;
    let was_compiled_by_link = kernel.slice.is_some();
    if was_compiled_by_link {
        return;
    }

    // Spills that the image records are reported by `check_spills`, which leaves the rest of the stack to explain.
    if let Some(spill_bytes) = kernel.resources.spill_bytes {
        let other_bytes = kernel.resources.stack_bytes.unwrap_or_default().saturating_sub(spill_bytes);
        if other_bytes >= MIN_ARRAY_BYTES {
            problems.push(stack_use_problem(subject, other_bytes, None, "arrays, or the frames of callees"));
        }
    } else {
        for (function, bytes) in worst_functions(kernel, notable_frame_bytes) {
            let callee = if function.caller.is_some() { Some(function) } else { None };
            problems.push(stack_use_problem(subject, bytes, callee, "spills or arrays"));
        }
    }
}

/// Returns the frame size of `function`, unless it is a callee whose frame may hold only a few saved registers.
fn notable_frame_bytes(function: &Function) -> Option<u32> {
    let bytes = function.resources.frame_bytes?;
    if function.caller.is_none() || bytes >= MIN_CALLEE_SPILL_BYTES { Some(bytes) } else { None }
}

/// Returns the problem that `callee`, or else the kernel, keeps `bytes` on the stack. `contents` says what they may be.
fn stack_use_problem(subject: Subject, bytes: u32, callee: Option<&Function>, contents: &str) -> Problem {
    let place = match callee {
        Some(callee) => subject.quote_function(&callee.symbol),
        None => subject.describe(),
    };
    let problem = Problem::new(
        FindingKind::StackUse,
        loss_for(bytes, HALF_LOSS_STACK_BYTES),
        format!("each thread keeps {bytes} bytes in slow memory"),
        format!("{contents}, in {place}"),
        "loosen the launch bound, unroll less, or shrink its arrays and index them only by constants",
    );
    match callee {
        Some(callee) => problem.in_callee(callee).slowing_only(callee),
        None => problem.in_kernel(subject),
    }
}

/// Reports shared memory that keeps the occupancy of `kernel` low, and names the largest variable in it.
pub fn check_shared_memory(target: &Target, subject: Subject, problems: &mut Vec<Problem>) {
    let kernel = subject.kernel;
    let Some(bytes) = kernel.resources.shared_bytes else { return };
    let Some(current) = kernel.occupancy else { return };
    if current.limited_by != Limit::SharedMemory || current.percent > LOW_PERCENT {
        return;
    }
    let wanted_percent = current.percent * MIN_OCCUPANCY_GAIN;
    let Some((fewer_bytes, improved)) = shared_bytes_for_occupancy(target, kernel, wanted_percent) else { return };

    let largest = kernel.shared_variables.first();
    let origin = match largest {
        Some(variable) => format!("{}, among {bytes} bytes of shared memory", describe_variable(variable)),
        None => format!("{bytes} bytes of shared memory in {}", subject.describe()),
    };
    let mut problem = Problem::new(
        FindingKind::SharedMemory,
        loss_against(&current, &improved),
        format!("occupancy is {}%, and with {fewer_bytes} bytes it would be {}%", current.percent, improved.percent),
        origin,
        "use a smaller tile or a narrower type, or let larger blocks share it",
    );
    // With the variable's source location, the problems of all kernels that use the variable are merged.
    if let Some(variable) = largest
        && variable.location.line.is_some()
    {
        problem = problem.in_function(&kernel.symbol, &variable.location);
    } else {
        problem = problem.at(&kernel.location);
    }
    problems.push(problem);
}

/// Returns how many bytes of shared memory `kernel` could keep and still reach `wanted_percent` of occupancy, together
/// with the occupancy that the kernel would have. Only multiples of [`SHARED_MEMORY_STEP`] below the kernel's present
/// amount are tried.
fn shared_bytes_for_occupancy(target: &Target, kernel: &Kernel, wanted_percent: f64) -> Option<(u32, Occupancy)> {
    let mut resources = kernel.resources.clone();
    for bytes in (0..kernel.resources.shared_bytes?).step_by(SHARED_MEMORY_STEP).rev() {
        resources.shared_bytes = Some(bytes);
        if let Some(occupancy) = occupancy::compute(target, &resources)
            && occupancy.percent >= wanted_percent
        {
            return Some((bytes, occupancy));
        }
    }
    None
}
