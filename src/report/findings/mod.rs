//! Looks for *findings*: likely causes of a slow kernel, each with its cost, its origin and advice.
//!
//! Each `check_` function looks for one kind of *problem* in one kernel. The problems of all kernels that have the same
//! cause are then merged into one finding.
//!
//! The link compiles groups of kernels, or *slices*, in parallel. The *anchor* slice holds all code that cannot be
//! compiled separately. A target *family* is a kind of device, such as one vendor's GPUs.

mod memory;
mod occupancy;
mod problem;

use super::model::{Call, Finding, FindingKind, Kernel, SourceLocation};
use super::weight::weight_or_size;
use crate::formats::resources::ExecutionMode;
use crate::model::{self, KernelName};
use crate::target::Target;
use occupancy::RegisterLimits;
use problem::{KernelProblem, Problem, Subject};
use std::collections::{HashMap, HashSet};

// Guesses at the share of its time that a kernel loses, for the problems that have no measure.
const GENERIC_MODE_LOSS: f64 = 0.7;
const GLOBALIZED_VARIABLE_LOSS: f64 = 0.5;
const UNBOUNDED_STACK_LOSS: f64 = 0.4;
const INDIRECT_CALL_LOSS: f64 = 0.25;

/// Returns the findings in the `kernels` of one target, worst first. `names` has their names, in the same order.
///
/// For a link, `in_image` has each kernel as its finished image shows it, by symbol. The findings then include all that
/// the image would show.
pub fn find(
    target: &Target,
    kernels: &[Kernel],
    names: &[KernelName],
    in_image: &HashMap<String, Kernel>,
) -> Vec<Finding> {
    let subjects: Vec<Subject> = kernels.iter().zip(names).map(|(kernel, name)| Subject { kernel, name }).collect();
    let anchored_count = kernels.iter().filter(|kernel| anchor_reason(kernel).is_some()).count();
    let limits = RegisterLimits::new(target, &subjects);

    let mut all_problems = Vec::new();
    for &subject in &subjects {
        let mut problems = Vec::new();
        check_slow_slice(subject.kernel, anchored_count, &mut problems);
        if target.is_gpu() {
            check_gpu_kernel(target, subject, &limits, &mut problems);
            if let Some(kernel) = in_image.get(&subject.kernel.symbol) {
                let mut of_image = Vec::new();
                check_gpu_kernel(target, Subject { kernel, ..subject }, &limits, &mut of_image);
                of_image.retain(|problem| !problems.iter().any(|known| explains(known.kind(), problem.kind())));
                problems.extend(of_image);
            }
        }
        all_problems.extend(problems.into_iter().map(|problem| KernelProblem { subject, problem }));
    }
    problem::merge(all_problems, kernels.iter().map(weight_or_size).max().unwrap_or(0))
}

fn check_gpu_kernel<'k>(
    target: &Target,
    subject: Subject<'k>,
    limits: &RegisterLimits<'k>,
    problems: &mut Vec<Problem>,
) {
    memory::check_spills(target, subject, problems);
    memory::check_stack_arrays(subject, problems);
    memory::check_unexplained_stack(subject, problems);
    memory::check_shared_memory(target, subject, problems);
    check_unbounded_stack(target, subject, problems);
    check_generic_mode(subject, problems);
    occupancy::check(subject, limits, problems);
    check_globalized_variables(subject, problems);
    check_indirect_calls(subject, problems);
}

/// Returns whether a link's problem of the kind `of_link` says all that an image's problem of the kind `of_image` does.
fn explains(of_link: FindingKind, of_image: FindingKind) -> bool {
    of_link == of_image
        || (of_image == FindingKind::StackUse && matches!(of_link, FindingKind::Spills | FindingKind::StackArray))
}

/// Reports a kernel whose stack size has no known bound, with the likeliest reason.
fn check_unbounded_stack(target: &Target, subject: Subject, problems: &mut Vec<Problem>) {
    let kernel = subject.kernel;
    if kernel.resources.stack_unbounded != Some(true) {
        return;
    }

    // A programming model such as OpenMP may have its own setting for the stack size. Otherwise the family names one.
    let limit = model::stack_limit_setting(&kernel.resources).unwrap_or(target.family().advice.stack_limit_setting());
    let make_problem = |reason: &str, function: &str, location: &SourceLocation, remedy: &str| {
        let problem = Problem::new(
            FindingKind::UnboundedStack,
            UNBOUNDED_STACK_LOSS,
            "each thread gets the runtime's default stack, and the kernel fails if it needs more",
            format!("{reason} {}", subject.describe_function(function, location)),
            format!("{remedy}, or set {limit} to what it needs"),
        );
        problem.in_function(function, location)
    };

    let calls = kernel.calls.as_deref().unwrap_or_default();
    let problem = if let Some(call) = find_recursive_call(kernel, calls) {
        make_problem("recursion in", &call.caller, &call.location, "turn the recursion into a loop")
    } else if let Some(function) = kernel.dynamic_frames.first() {
        let definition = kernel.callees().iter().find(|callee| callee.symbol == *function);
        let location = definition.map_or(&kernel.location, |callee| &callee.location);
        make_problem("an array of variable length in", function, location, "give the array a fixed size")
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
fn check_globalized_variables(subject: Subject, problems: &mut Vec<Problem>) {
    let kernel = subject.kernel;
    for remark in kernel.remarks.iter().flatten().filter(|remark| remark.name == model::DATA_SHARING_REMARK) {
        let problem = Problem::new(
            FindingKind::GlobalizedVariable,
            GLOBALIZED_VARIABLE_LOSS,
            "each thread allocates a local variable at run time, in shared memory or on the heap",
            format!("its address escapes in {}", subject.describe_function(&remark.function, &remark.location)),
            "pass it by value, let the link see the callee, or mark that parameter __attribute__((noescape))",
        );
        problems.push(problem.in_function(&remark.function, &remark.location));
    }
}

/// Reports an OpenMP kernel that runs in generic mode, in which one thread of each team runs the serial code. If a
/// remark says what kept the optimizer from converting the kernel to SPMD mode, in which all threads run, the report
/// names that cause.
fn check_generic_mode(subject: Subject, problems: &mut Vec<Problem>) {
    let kernel = subject.kernel;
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
    let problem = if let Some(remark) = blocker {
        let function = subject.describe_function(&remark.function, &remark.location);
        Problem::new(
            FindingKind::GenericMode,
            GENERIC_MODE_LOSS,
            cost,
            format!("a side effect outside parallel regions, in {function}"),
            "use `teams distribute parallel for`, or mark the callee [[omp::assume(\"ompx_spmd_amenable\")]]",
        )
        .at(&remark.location)
    } else {
        Problem::new(
            FindingKind::GenericMode,
            GENERIC_MODE_LOSS,
            cost,
            format!("code outside parallel regions, in {}", subject.describe()),
            "use a combined construct such as `target teams distribute parallel for`",
        )
        .at(&kernel.location)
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
fn check_indirect_calls(subject: Subject, problems: &mut Vec<Problem>) {
    let kernel = subject.kernel;
    for call in kernel.calls.iter().flatten().filter(|call| call.callee.is_none()) {
        let problem = Problem::new(
            FindingKind::IndirectCall,
            INDIRECT_CALL_LOSS,
            "nothing is inlined through it, and the kernel takes the registers of the largest possible callee",
            format!(
                "a function pointer or a virtual call in {}",
                subject.describe_function(&call.caller, &call.location)
            ),
            "use a template or a switch, or mark the class final",
        );
        problems.push(problem.in_function(&call.caller, &call.location));
    }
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
            0.0,
            format!("{anchored} kernels are compiled as one, on one thread, and all again when one of them changes"),
            reason.clone(),
            "keep that function out of the kernels that do not need it, or make its calls direct and its callees bitcode",
        ));
    }
}
