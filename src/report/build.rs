//! Makes the report of one target from its image, and from what its link saw.

use super::findings;
use super::functions::{self, CallGraph};
use super::model::{Argument, Call, Kernel, Place, Remark, Slice, TargetReport};
use crate::catalog::Image;
use crate::device::{Linked, select_remarks};
use crate::error::{Error, Result};
use crate::formats::resources::KernelResources;
use crate::formats::{FormatError, device_elf};
use crate::job::Compiled;
use crate::machine_code;
use crate::model;
use crate::model::readable;
use crate::remark::{self, Location, RemarkFilters};
use crate::target::{Target, occupancy};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub fn of_image(image: &Image) -> Result<TargetReport> {
    let read = || Ok((machine_code::kernel_resources(&image.bytes)?, CallGraph::of_image(&image.bytes)?));
    let (figures, graph) = read().map_err(|cause: FormatError| Error::input(&image.file, cause))?;
    let mut kernels: Vec<Kernel> = figures.into_iter().map(|(symbol, figures)| kernel(symbol, figures)).collect();
    // The calls of a CPU's image are not read, so its sums would be too low.
    kernels.iter_mut().filter(|_| image.target.is_gpu()).for_each(|kernel| graph.add_to(kernel));
    Ok(finish(&image.target, kernels.into_iter()))
}

pub fn of_link(linked: &Linked) -> Result<TargetReport> {
    let Linked { plan, compiled, seconds, .. } = linked;
    let output = linked.image();
    let target = &plan.link.target;
    let figures = device_elf::is_elf(output).then(|| machine_code::kernel_resources(output)).transpose();
    let unreadable = |cause| Error::compile(format!("the report for {target}"), cause);
    let figures = figures.map_err(unreadable)?;
    let mut kernels: BTreeMap<String, Kernel> =
        figures.into_iter().flatten().map(|(symbol, figures)| (symbol.clone(), kernel(symbol, figures))).collect();
    let asked = BTreeMap::from_iter(select_remarks(compiled, &plan.link.options.remarks));
    let explaining = BTreeMap::from_iter(select_remarks(compiled, &RemarkFilters::for_reports()));

    for (number, (slice, compiled)) in plan.slices.iter().zip(compiled).enumerate() {
        let mut remarks = remarks_by_kernel(compiled, &slice.kernels);
        let graph = CallGraph::of_slice(compiled, &slice.kernels).map_err(unreadable)?;
        for symbol in &slice.kernels {
            let kernel =
                kernels.entry(symbol.clone()).or_insert_with(|| kernel(symbol.clone(), KernelResources::default()));
            let source =
                plan.program.prevailing_definition(symbol).map(|id| &plan.program.units[id.unit].summary.source);
            kernel.place.file = source.filter(|source| !source.is_empty()).cloned();
            add_code(kernel, compiled);
            let callees: HashSet<&str> =
                kernel.calls.iter().flatten().filter_map(|call| call.callee.as_deref()).collect();
            let shown = remarks.remove(symbol.as_str()).into_iter().flatten().filter_map(|remark| {
                let count =
                    asked.get(remark).or_else(|| explaining.get(remark).filter(|_| still_holds(remark, &callees)))?;
                Some(copy_remark(remark, *count))
            });
            kernel.remarks = Some(shown.collect());
            let (seconds, tied_by) =
                ((seconds[number] * 1000.0).round() / 1000.0, slice.anchor_reasons.get(symbol).cloned());
            kernel.slice = Some(Slice { number, kernels: slice.kernels.len(), seconds, tied_by });
            graph.add_to(kernel);
            add_dynamic_frames(kernel, compiled);
            add_shared_variables(kernel, compiled);
        }
    }
    Ok(finish(target, kernels.into_values()))
}

fn kernel(symbol: String, figures: KernelResources) -> Kernel {
    let place = Place { line: model::source_line_in_name(&symbol), ..Place::default() };
    Kernel { name: readable(&symbol), symbol, place, figures, ..Kernel::default() }
}

fn finish(target: &Target, kernels: impl Iterator<Item = Kernel>) -> TargetReport {
    let mut kernels: Vec<_> =
        kernels.map(|kernel| Kernel { occupancy: occupancy::compute(target, &kernel.figures), ..kernel }).collect();
    super::declarations::name_arrays(&mut kernels);
    kernels.sort_by(|a, b| (&a.place, &a.name).cmp(&(&b.place, &b.name)));
    TargetReport {
        triple: target.triple.clone(),
        arch: target.arch.clone(),
        findings: findings::find(target, &kernels),
        kernels,
    }
}

/// A remark is for each of `kernels` that reached its function before optimizing, or for all if that is not known.
fn remarks_by_kernel<'a>(
    compiled: &'a Compiled,
    kernels: &'a [String],
) -> HashMap<&'a str, BTreeSet<&'a remark::Remark>> {
    let Some(references) = compiled.references.as_ref().filter(|_| !compiled.remarks.is_empty()) else {
        return HashMap::new();
    };
    let numbers: HashMap<&str, usize> = references.names.iter().map(String::as_str).zip(0..).collect();
    // A pass names its copy of a function as in `f.specialized.1`.
    let original = |function| {
        let mut names = std::iter::successors(Some(function), |name: &&str| Some(name.rsplit_once('.')?.0));
        names.find_map(|name| numbers.get(name).copied().filter(|_| !name.is_empty()))
    };
    let remarks: Vec<_> = compiled.remarks.iter().map(|remark| (remark, original(&remark.function))).collect();
    let of_kernel = |kernel: &'a String| {
        let is_reached = references.closure(numbers.get(kernel.as_str()).copied());
        let own = remarks.iter().filter(|(_, function)| function.is_none_or(|function| is_reached[function]));
        (kernel.as_str(), own.map(|&(remark, _)| remark).collect())
    };
    kernels.iter().map(of_kernel).collect()
}

/// The inliner also speaks of calls that a later pass inlines or removes.
fn still_holds(remark: &remark::Remark, callees: &HashSet<&str>) -> bool {
    remark.pass != "inline"
        || remark.arguments.iter().any(|given| given.key == "Callee" && callees.contains(given.value.as_str()))
}

/// Adds what the optimized code of its slice says of `kernel`.
fn add_code(kernel: &mut Kernel, compiled: &Compiled) {
    if let Some(spills) = compiled.objects().iter().find_map(|object| object.spills.get(&kernel.symbol)) {
        kernel.figures.spill_bytes = Some(spills.store_bytes);
        kernel.figures.spill_load_bytes = Some(spills.load_bytes);
    }
    if let Some(location) = compiled.functions.get(&kernel.symbol).and_then(|function| function.location.as_ref()) {
        kernel.place = place(Some(location));
    }
    let (mut calls, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![&kernel.symbol]);
    while let Some(caller) = pending.pop() {
        let Some(function) = compiled.functions.get(caller).filter(|_| seen.insert(caller)) else { continue };
        pending.extend(function.calls.iter().rev().filter_map(|call| call.callee.as_ref()));
        calls.extend(function.calls.iter().map(|call| Call {
            caller: caller.clone(),
            callee: call.callee.clone(),
            name: call.callee.as_deref().map(readable),
            count: call.count,
            place: place(call.location.as_ref()),
        }));
    }
    kernel.calls = Some(calls);
}

fn add_dynamic_frames(kernel: &mut Kernel, compiled: &Compiled) {
    let grows = |symbol: &&String| compiled.functions.get(*symbol).is_some_and(|function| function.grows_stack);
    kernel.dynamic_frames = kernel.functions.iter().map(|function| &function.symbol).filter(grows).cloned().collect();
    if !kernel.dynamic_frames.is_empty() {
        // A cubin gives the fixed part as if it were all.
        kernel.figures.stack_unbounded = kernel.figures.stack_unbounded.map(|_| true);
    }
}

/// Those that it reached before optimizing, unless it has too little shared memory to hold them now.
fn add_shared_variables(kernel: &mut Kernel, compiled: &Compiled) {
    let (Some(references), Some(room @ 1..)) = (&compiled.references, kernel.figures.shared_bytes) else { return };
    let is_reached = references.closure(references.names.iter().position(|name| *name == kernel.symbol));
    let reached = references.names.iter().zip(is_reached).filter_map(|(name, is_reached)| is_reached.then_some(name));
    let variables =
        reached.filter_map(|name| Some(functions::variable(compiled.shared_variables.get(name)?, Some(name))));
    kernel.shared_variables = variables.filter(|variable| (1..=room).contains(&variable.bytes)).collect();
    kernel.shared_variables.sort_by_key(|variable| std::cmp::Reverse(variable.bytes));
}

pub fn place(location: Option<&Location>) -> Place {
    location.map_or_else(Place::default, |at| Place {
        file: Some(at.file.clone()),
        line: Some(at.line).filter(|&line| line > 0),
        column: Some(at.column).filter(|&column| column > 0),
        directory: Some(at.directory.clone()).filter(|directory| !["", "."].contains(&directory.as_str())),
    })
}

fn copy_remark(remark: &remark::Remark, count: u32) -> Remark {
    let copy = |given: &remark::Argument| Argument {
        key: given.key.clone(),
        value: given.value.clone(),
        place: place(given.location.as_ref()),
    };
    Remark {
        kind: remark.kind,
        pass: remark.pass.clone(),
        name: remark.name.clone(),
        function: remark.function.clone(),
        place: place(remark.location.as_ref()),
        message: remark.message().trim_end().to_owned(),
        arguments: remark.arguments.iter().map(copy).collect(),
        count,
    }
}
