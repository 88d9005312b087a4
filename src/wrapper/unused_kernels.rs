//! Implements `--offlink-gc-kernels`: decides whether to look for unused kernels, and says what became of them.
//!
//! A kernel is *unused* if no host code can launch it. The device link of each target *drops* the unused kernels that
//! its remaining device code does not refer to either. The host then does not register those.

use crate::args::CommandLine;
use crate::device::Plan;
use crate::error::Result;
use crate::inputs::gc::{self, KernelUses};
use crate::inputs::{FileKind, Inputs};
use crate::model::{self, HostEntry, Model};
use crate::names::demangle;
use crate::options::DeviceOptions;
use crate::session::Session;
use crate::trace;
use std::collections::{BTreeSet, HashSet};

/// What is known of the kernels that host code can launch.
pub enum HostKernels {
    /// Every kernel stays. The text is the end of the sentence "It stays, because ...".
    AllStay(String),
    Known(KernelUses),
}

impl Default for HostKernels {
    fn default() -> Self {
        Self::Known(KernelUses::default())
    }
}

impl HostKernels {
    /// Follows the host's references, if the options ask for that and one of the offload `entries` is a kernel's.
    pub fn find(session: &Session, args: &CommandLine, inputs: &Inputs, entries: &[HostEntry]) -> Self {
        if args.gc_kernels == Some(false) {
            return Self::AllStay("the link has --offlink-gc-kernels=off".to_owned());
        }
        if args.gc_kernels.is_none() && !args.host.gc_sections {
            return Self::AllStay("the link does not have --gc-sections".to_owned());
        }
        if !entries.iter().any(|host_entry| host_entry.entry.is_kernel()) {
            return Self::default();
        }

        let reason = if args.host.relocatable || args.fatbin_only || args.sycl.device_link_only {
            "a later link may add host code".to_owned()
        } else {
            let is_asked_about = |kernel: &str| is_asked_about(args, kernel);
            let uses = trace::step("follow host references", || {
                gc::find_kernel_uses(session, &args.host, inputs, &super::host_triple(args), is_asked_about)
            });
            match uses {
                Ok(uses) => {
                    session
                        .runner
                        .explain(|| format!("offlink: kernels that no host code can launch: {}", uses.unused.len()));
                    return Self::Known(uses);
                }
                Err(doubt) => doubt.to_string(),
            }
        };
        session.runner.explain(|| format!("offlink: every kernel stays, because {reason}"));
        Self::AllStay(reason)
    }

    pub fn unused(&self) -> BTreeSet<String> {
        match self {
            Self::AllStay(_) => BTreeSet::new(),
            Self::Known(uses) => uses.unused.clone(),
        }
    }

    /// Counts the kernels that `plans` drop for the statistics, and answers `-v` and `--offlink-why`.
    pub fn report(&self, session: &Session, args: &CommandLine, plans: &[Plan]) {
        for plan in plans {
            let target = &plan.link.target;
            let dropped: BTreeSet<&String> = plan.dropped_kernels().collect();
            trace::count_unused_kernels(dropped.len());
            for kernel in &dropped {
                session
                    .runner
                    .explain(|| format!("offlink: {target}: drops the unused `{}`", model::kernel_label(kernel)));
            }
            if args.common.options.why.is_empty() {
                continue;
            }

            let symbols = plan.program.units.iter().flat_map(|unit| &unit.summary.symbols);
            let kernels: BTreeSet<&String> =
                symbols.filter(|symbol| symbol.is_defined_kernel()).map(|symbol| &symbol.name).collect();
            for kernel in kernels.into_iter().filter(|kernel| is_asked_about(args, kernel)) {
                let fate = if dropped.contains(kernel) {
                    "is dropped, because no host code that stays can launch it".to_owned()
                } else {
                    format!("stays, because {}", self.reason_to_stay(plan, kernel))
                };
                session.print(&format!("offlink: {target}: kernel `{}` {fate}", model::kernel_label(kernel)));
            }
        }
    }

    /// Returns why `plan` does not drop `kernel`, as the end of the sentence "It stays, because ...".
    fn reason_to_stay(&self, plan: &Plan, kernel: &str) -> String {
        let uses = match self {
            Self::AllStay(reason) => return reason.clone(),
            Self::Known(uses) => uses,
        };
        if let Some(chain) = uses.chains.get(kernel) {
            return format!("host code can launch it:\n>>> {}", chain.join("\n>>> "));
        }

        let reason = if plan.link.target.is_for_sycl() {
            "SYCL's runtime finds kernels by name"
        } else if !uses.unused.contains(kernel) {
            "no linked host object has an offload entry for it, so it may be looked up by name"
        } else if plan.program.bitcode_definition(kernel).is_none() {
            "it is already machine code: compile it with -foffload-lto"
        } else if device_linker_may_want_any(&plan.link.options) {
            "the device linker gets a library that offlink cannot read, or an option that selects symbols"
        } else {
            "device code, an attribute or an option of the device linker refers to it"
        };
        reason.to_owned()
    }
}

/// Returns whether the device linker may want a kernel that offlink knows no use of: for a library that only that
/// linker can read, or for an option such as nvlink's `--kernels-used`.
pub fn device_linker_may_want_any(options: &DeviceOptions) -> bool {
    options.has_opaque_libraries || options.symbols.may_hide_symbols
}

/// Returns whether `--offlink-why` names `kernel`: by its symbol or its label, by its demangled name with or without
/// the parameters, or by the function that holds its target region.
fn is_asked_about(args: &CommandLine, kernel: &str) -> bool {
    args.common.options.why.iter().any(|asked| {
        let function = model::enclosing_function(kernel);
        let spellings = [
            kernel.to_owned(),
            model::readable(kernel),
            model::kernel_label(kernel),
            function.to_owned(),
            demangle(function),
        ];
        spellings.iter().any(|spelling| spelling == asked || spelling.split('(').next() == Some(asked))
    })
}

/// Returns the symbols that the host's libraries refer to. An image for the CPU is linked with those libraries, which
/// may call back into it. A member with device code is left out, since the image has that code in its place.
pub fn library_references(inputs: &Inputs) -> Result<BTreeSet<String>> {
    let shared = inputs.objects.iter().filter(|object| object.kind == FileKind::SharedLibrary);
    let mut names = BTreeSet::new();
    for object in inputs.archive_members().filter(|member| member.images.is_empty()).chain(shared) {
        names.extend(object.symbols()?.undefined.iter().cloned());
    }
    Ok(names)
}

/// Marks the `entries` that must not be registered, because one of `plans` drops their kernel.
///
/// Targets can disagree, if the device code of only some refers to a kernel. libomptarget, and HIP without deferred
/// loading, refuse an image that lacks a registered kernel. So such a kernel is registered only with CUDA, which looks
/// for a kernel when it is launched, and which alone lets device code launch one.
pub fn mark_dropped_entries(entries: &mut [HostEntry], plans: &[Plan]) {
    let models: BTreeSet<Model> = entries.iter().map(|host_entry| host_entry.entry.model).collect();
    for model in models {
        let mut dropped: HashSet<&String> = HashSet::new();
        let plans: Vec<&Plan> = plans.iter().filter(|plan| plan.link.models().contains(&model)).collect();
        for plan in &plans {
            dropped.extend(plan.dropped_kernels());
        }
        if model == Model::Cuda {
            for plan in &plans {
                let dropped_here: HashSet<&String> = plan.dropped_kernels().collect();
                dropped
                    .retain(|name| dropped_here.contains(name) || plan.program.prevailing_definition(name).is_none());
            }
        }

        for host_entry in entries.iter_mut().filter(|host_entry| host_entry.entry.model == model) {
            host_entry.is_dropped = dropped.contains(&host_entry.entry.name);
        }
    }
}
