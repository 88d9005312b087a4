//! Builds the report of one target.
//!
//! A finished image gives only resource usage and direct calls. A link also knows source locations, variables, indirect
//! calls and remarks, from the result of compiling each *slice*: a group of kernels that is optimized as one module. A
//! *unit* is the device module of one input file. A *finding* is a likely cause of a slow kernel.

use super::call_graph::{self, CallGraph};
use super::model::{Argument, Call, Kernel, Remark, Slice, SourceLocation, TargetReport};
use super::placement::Launched;
use super::sources::SourceFiles;
use super::{declarations, findings, labels, placement, weight};
use crate::catalog::Image;
use crate::device::{Linked, select_remarks};
use crate::error::{Error, Result};
use crate::formats::resources::KernelResources;
use crate::formats::{self, FormatError, device_elf};
use crate::job::Compiled;
use crate::machine_code;
use crate::model::{self, KernelName, readable};
use crate::remark::{self, RemarkFilters};
use crate::target::{Target, occupancy};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// Builds the report of one device image of a finished program.
pub fn from_image(image: &Image) -> Result<TargetReport> {
    let unreadable = |cause: FormatError| Error::input(&image.file, cause);
    let graph = CallGraph::from_image(&image.bytes).map_err(unreadable)?;
    let kernels = read_kernels(&image.target, &image.bytes, &graph).map_err(unreadable)?;
    let named = kernels.into_iter().map(|kernel| NamedKernel { name: KernelName::parse(&kernel.symbol), kernel });
    Ok(finish_report(&image.target, named.collect(), HashMap::new()))
}

/// Returns the kernels of `image` as far as its machine code shows them. `graph` is the image's call graph.
fn read_kernels(target: &Target, image: &[u8], graph: &CallGraph) -> formats::Result<Vec<Kernel>> {
    let mut kernels = Vec::new();
    for (symbol, resources) in machine_code::kernel_resources(image)? {
        let mut kernel = new_kernel(target, symbol, resources);
        // The calls in a CPU's image are not read, so the totals of its kernels would be too low.
        if target.is_gpu() {
            graph.add_reached_functions(&mut kernel);
            weight::add_weights(target, &mut kernel, &BTreeMap::new());
        }
        kernels.push(kernel);
    }
    Ok(kernels)
}

/// A kernel, with what its symbol and its debug information say of its name.
struct NamedKernel {
    kernel: Kernel,
    name: KernelName,
}

/// Builds the report of the device link for one target.
pub fn from_link(linked: &Linked) -> Result<TargetReport> {
    let plan = &linked.plan;
    let target = &plan.link.target;
    let unreadable = |cause| Error::compile(format!("the report for {target}"), cause);

    // Resource usage is read only from machine code. For other output, the kernels are created below without any.
    let mut image_graph = CallGraph::default();
    let mut in_image = HashMap::new();
    let image = linked.image();
    if device_elf::is_elf(image) {
        image_graph = CallGraph::from_image(image).map_err(unreadable)?;
        let kernels = read_kernels(target, image, &image_graph).map_err(unreadable)?;
        in_image.extend(kernels.into_iter().map(|kernel| (kernel.symbol.clone(), kernel)));
    }

    let mut kernels = Vec::new();
    let mut files = SourceFiles::default();
    let selection = RemarkSelection::new(linked);
    for (number, (slice, compiled)) in plan.slices.iter().zip(&linked.compiled).enumerate() {
        let mut remarks = remarks_by_kernel(compiled, &slice.kernels);
        let graph = CallGraph::from_slice(compiled, &slice.kernels, &image_graph).map_err(unreadable)?;

        for symbol in &slice.kernels {
            let resources = in_image.get(symbol).map(|kernel| kernel.resources.clone()).unwrap_or_default();
            let mut kernel = new_kernel(target, symbol.clone(), resources);
            let mut name = KernelName::parse(symbol);
            add_spills(&mut kernel, compiled);
            add_location(&mut kernel, linked, compiled);
            place_at_launched_code(&mut kernel, &mut name, compiled, &mut files);
            add_calls(&mut kernel, compiled);
            add_remarks(&mut kernel, remarks.remove(symbol.as_str()).unwrap_or_default(), &selection);
            kernel.slice = Some(Slice {
                number,
                kernels: slice.kernels.len(),
                // The time is rounded to milliseconds.
                seconds: (linked.seconds[number] * 1000.0).round() / 1000.0,
                anchor_reason: slice.anchor_reasons.get(symbol).cloned(),
            });
            graph.add_reached_functions(&mut kernel);
            weight::add_weights(target, &mut kernel, &compiled.functions);
            add_dynamic_frames(&mut kernel, compiled);
            add_shared_variables(&mut kernel, compiled);
            declarations::name_arrays(&mut kernel, &mut files);
            kernels.push(NamedKernel { kernel, name });
        }
    }

    // A kernel of an object that was compiled without LTO is in no slice, so only the image describes it.
    let in_slices: HashSet<&String> = plan.slices.iter().flat_map(|slice| &slice.kernels).collect();
    for (symbol, kernel) in in_image.extract_if(|symbol, _| !in_slices.contains(symbol)) {
        kernels.push(NamedKernel { kernel, name: KernelName::parse(&symbol) });
    }
    Ok(TargetReport { is_of_link: true, ..finish_report(target, kernels, in_image) })
}

/// Creates a kernel with its resource usage, its occupancy and its demangled name. The symbol of an OpenMP kernel also
/// gives the kernel's source line.
fn new_kernel(target: &Target, symbol: String, resources: KernelResources) -> Kernel {
    let location = SourceLocation { line: model::source_line_in_name(&symbol), ..SourceLocation::default() };
    let occupancy = occupancy::compute(target, &resources);
    Kernel { name: readable(&symbol), symbol, location, resources, occupancy, ..Kernel::default() }
}

/// Sorts the kernels by source location, labels them and looks for findings. `in_image` has the kernels that a link has
/// compiled as their image shows them, by symbol.
fn finish_report(target: &Target, mut named: Vec<NamedKernel>, mut in_image: HashMap<String, Kernel>) -> TargetReport {
    named.sort_by(|NamedKernel { kernel: a, .. }, NamedKernel { kernel: b, .. }| {
        (&a.location, &a.name, &a.symbol).cmp(&(&b.location, &b.name, &b.symbol))
    });
    let (mut kernels, names): (Vec<Kernel>, Vec<KernelName>) =
        named.into_iter().map(|NamedKernel { kernel, name }| (kernel, name)).unzip();
    labels::assign_names(&mut kernels, &names);
    for kernel in &kernels {
        if let Some(same) = in_image.get_mut(&kernel.symbol) {
            same.label = kernel.label.clone();
            same.location = kernel.location.clone();
        }
    }

    let findings = findings::find(target, &kernels, &names, &in_image);
    TargetReport { triple: target.triple.clone(), arch: target.arch.clone(), is_of_link: false, kernels, findings }
}

/// Sets the kernel's spills to those that the assembler printed, if it printed any.
fn add_spills(kernel: &mut Kernel, compiled: &Compiled) {
    if let Some(spills) = compiled.objects().iter().find_map(|object| object.spills.get(&kernel.symbol)) {
        kernel.resources.spill_bytes = Some(spills.store_bytes);
        kernel.resources.spill_load_bytes = Some(spills.load_bytes);
    }
}

/// Sets the kernel's source location from debug information, or else names the source file of the defining module.
fn add_location(kernel: &mut Kernel, linked: &Linked, compiled: &Compiled) {
    if let Some(function) = compiled.functions.get(&kernel.symbol)
        && let Some(location) = &function.location
    {
        kernel.location = SourceLocation::from_debug_info(Some(location));
        return;
    }

    let program = &linked.plan.program;
    if let Some(definition) = program.prevailing_definition(&kernel.symbol) {
        let source = &program.units[definition.unit].summary.source;
        if !source.is_empty() {
            kernel.location.file = Some(source.clone());
        }
    }
}

/// Moves the source location of a kernel that launches a lambda or a functor to that code, if debug information shows
/// where it is. That code also gives the kernel its `name`.
fn place_at_launched_code(kernel: &mut Kernel, name: &mut KernelName, compiled: &Compiled, files: &mut SourceFiles) {
    let Some(function) = compiled.functions.get(&kernel.symbol) else { return };
    let Some(placement) = placement::find(name, &function.call_operators, files) else { return };
    kernel.location = placement.location;
    match placement.code {
        // The symbol alone has named the kernel by its innermost lambda.
        Launched::Lambda(0) => {}
        Launched::Lambda(index) => name.name_by_lambda(index),
        Launched::Functor(index) => name.name_by_functor(index),
    }
}

/// Lists the calls that remain after optimization, in the kernel and in the functions that the kernel reaches by direct
/// calls. The functions are visited depth first.
fn add_calls(kernel: &mut Kernel, compiled: &Compiled) {
    let mut calls = Vec::new();
    let mut visited = HashSet::new();
    let mut worklist = vec![&kernel.symbol];
    while let Some(caller) = worklist.pop() {
        let Some(function) = compiled.functions.get(caller) else { continue };
        if !visited.insert(caller) {
            continue;
        }

        // The callees are pushed in reverse, so that the first callee is visited first.
        worklist.extend(function.calls.iter().rev().filter_map(|call| call.callee.as_ref()));
        for call in &function.calls {
            calls.push(Call {
                caller: caller.clone(),
                callee: call.callee.clone(),
                name: call.callee.as_deref().map(readable),
                count: call.count,
                location: SourceLocation::from_debug_info(call.location.as_ref()),
            });
        }
    }
    kernel.calls = Some(calls);
}

/// Lists the kernel's functions whose stack frame has no fixed size. `kernel.functions` must be set first.
fn add_dynamic_frames(kernel: &mut Kernel, compiled: &Compiled) {
    let has_dynamic_frame =
        |symbol: &&String| compiled.functions.get(*symbol).is_some_and(|function| function.grows_stack);
    kernel.dynamic_frames =
        kernel.functions.iter().map(|function| &function.symbol).filter(has_dynamic_frame).cloned().collect();

    // A cubin records only the fixed part of such a frame, and so makes the stack look bounded. Correct that.
    if !kernel.dynamic_frames.is_empty() && kernel.resources.stack_unbounded.is_some() {
        kernel.resources.stack_unbounded = Some(true);
    }
}

/// Lists the shared-memory variables that the kernel reached before optimization. A variable is left out if its size is
/// zero, or is more than all the shared memory that the optimized kernel has.
fn add_shared_variables(kernel: &mut Kernel, compiled: &Compiled) {
    let Some(references) = &compiled.references else { return };
    let Some(shared_bytes @ 1..) = kernel.resources.shared_bytes else { return };

    let is_reached = references.reachable_from(references.names.iter().position(|name| *name == kernel.symbol));
    let mut variables = Vec::new();
    for (name, is_reached) in references.names.iter().zip(is_reached) {
        if is_reached && let Some(declared) = compiled.shared_variables.get(name) {
            let variable = call_graph::convert_variable(declared, Some(name));
            if (1..=shared_bytes).contains(&variable.bytes) {
                variables.push(variable);
            }
        }
    }
    variables.sort_by_key(|variable| Reverse(variable.bytes));
    kernel.shared_variables = variables;
}

/// The remarks of a link that its report may show, each with the number of times that LLVM made the remark.
struct RemarkSelection<'a> {
    /// The remarks that the user asked for, as with `-Rpass`.
    requested: BTreeMap<&'a remark::Remark, u32>,
    /// The remarks that every link collects for its report.
    standard: BTreeMap<&'a remark::Remark, u32>,
}

impl<'a> RemarkSelection<'a> {
    fn new(linked: &'a Linked) -> Self {
        Self {
            requested: BTreeMap::from_iter(select_remarks(&linked.compiled, &linked.plan.link.options.remarks)),
            standard: BTreeMap::from_iter(select_remarks(&linked.compiled, &RemarkFilters::for_reports())),
        }
    }
}

/// Gives the kernel those of `candidates` that are in `selection`. A [stale](is_stale_inline_remark) remark of the
/// inliner is kept only if the user asked for it. `kernel.calls` must be set first.
fn add_remarks(kernel: &mut Kernel, candidates: BTreeSet<&remark::Remark>, selection: &RemarkSelection) {
    let callees: HashSet<&str> = kernel.calls.iter().flatten().filter_map(|call| call.callee.as_deref()).collect();

    let mut remarks = Vec::new();
    for remark in candidates {
        if let Some(&count) = selection.requested.get(remark) {
            remarks.push(convert_remark(remark, count));
        } else if let Some(&count) = selection.standard.get(remark)
            && !is_stale_inline_remark(remark, &callees)
        {
            remarks.push(convert_remark(remark, count));
        }
    }
    kernel.remarks = Some(remarks);
}

/// Returns the remarks of a slice that concern each of its `kernels`. A remark is about one function, and concerns each
/// kernel that reached that function before optimization. If the function did not exist before optimization, the remark
/// concerns every kernel.
fn remarks_by_kernel<'a>(
    compiled: &'a Compiled,
    kernels: &'a [String],
) -> HashMap<&'a str, BTreeSet<&'a remark::Remark>> {
    let mut by_kernel = HashMap::new();
    let Some(references) = &compiled.references else { return by_kernel };
    if compiled.remarks.is_empty() {
        return by_kernel;
    }

    let index_by_name: HashMap<&str, usize> = references.names.iter().map(String::as_str).zip(0..).collect();
    let remark_functions: Vec<Option<usize>> =
        compiled.remarks.iter().map(|remark| find_original_function(&remark.function, &index_by_name)).collect();

    for kernel in kernels {
        let is_reached = references.reachable_from(index_by_name.get(kernel.as_str()).copied());
        let remarks = compiled
            .remarks
            .iter()
            .zip(&remark_functions)
            .filter(|(_, function)| function.is_none_or(|function| is_reached[function]))
            .map(|(remark, _)| remark);
        by_kernel.insert(kernel.as_str(), remarks.collect());
    }
    by_kernel
}

/// Returns the index of the function `name`, or of the function that it is a clone of. A pass names its clone by adding
/// suffixes, as in `f.specialized.1`.
fn find_original_function(mut name: &str, index_by_name: &HashMap<&str, usize>) -> Option<usize> {
    while !name.is_empty() {
        if let Some(&index) = index_by_name.get(name) {
            return Some(index);
        }
        name = name.rsplit_once('.')?.0;
    }
    None
}

/// Returns whether `remark` is the inliner's remark about a call that no longer exists, because a later pass has
/// inlined or removed the call. `callees` are the functions that the kernel still calls after optimization.
fn is_stale_inline_remark(remark: &remark::Remark, callees: &HashSet<&str>) -> bool {
    remark.pass == "inline"
        && !remark
            .arguments
            .iter()
            .any(|argument| argument.key == "Callee" && callees.contains(argument.value.as_str()))
}

/// Converts a remark that LLVM made `count` times to the form that a report saves.
fn convert_remark(remark: &remark::Remark, count: u32) -> Remark {
    let arguments = remark.arguments.iter().map(|argument| Argument {
        key: argument.key.clone(),
        value: argument.value.clone(),
        location: SourceLocation::from_debug_info(argument.location.as_ref()),
    });
    Remark {
        kind: remark.kind,
        pass: remark.pass.clone(),
        name: remark.name.clone(),
        function: remark.function.clone(),
        location: SourceLocation::from_debug_info(remark.location.as_ref()),
        message: remark.message().trim_end().to_owned(),
        arguments: arguments.collect(),
        count,
    }
}
