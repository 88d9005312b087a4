//! Finishes a slice whose shards have been optimized, and cuts it into pieces.
//!
//! A *shard* is some functions of a large slice, in a module of their own. This job sees only their *skeletons*, which
//! have a function's calls and its uses of symbols but none of its other instructions. That is enough for LLVM to lay
//! out LDS and to infer the attributes that depend on a function's callers and callees.

use super::{Code, Compiled, Cut, JobContext, Settings, SkeletonsTask, object};
use crate::bitcode::{bind, calls, pieces};
use crate::error::{Error, Result};
use crate::llvm::{self, Context, Linkage, Linker, Machine, Module, PipelineStage};
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;
use crate::target::{self, Family};
use crate::trace;
use std::collections::HashMap;

/// The passes that drop what no shard has used after all, and merge the constants that several shards have.
const CLEAN_UP_PIPELINE: &str = "globaldce,constmerge";
/// The pass that marks a local function `norecurse` if all its callers are.
const TOP_DOWN_PIPELINE: &str = "rpo-function-attrs";

/// Runs the job `task`. `skeletons` has the bitcode of each shard's skeletons.
pub fn compile(
    settings: &Settings,
    task: &SkeletonsTask,
    skeletons: &[&[u8]],
    job_context: &JobContext,
) -> Result<Compiled> {
    object::with_machine(settings, job_context, |machine| {
        let to_error = |cause| Error::compile(job_context.label, cause);
        let family = target::family_of(&settings.machine.triple);
        // A remark about a skeleton would say nothing of the real function.
        let context = Context::default();

        let mut module =
            trace::stage("join skeletons", || join(&context, machine, task, skeletons)).map_err(to_error)?;
        let run_passes = || run_passes(settings, family, machine, &mut module);
        trace::stage("optimize skeletons", run_passes).map_err(to_error)?;
        job_context.save_temp("skeletons.bc", || module.to_bitcode())?;
        let imports = bind::imports(&module);
        let functions = calls::describe_functions(&module);

        let cut = trace::stage("cut into pieces", || {
            let pieces = pieces::cut_skeletons(&mut module, family, &task.cutting, &task.kernels, machine)?;
            Ok(Cut { bitcode: module.to_bare_bitcode().into(), pieces })
        });
        let code = Code::Cut(cut.map_err(to_error)?);
        family.codegen.abandon(machine, &mut module).map_err(to_error)?;
        Ok(Compiled { code, imports, functions, warnings: context.take_warnings(), ..Compiled::default() })
    })
}

/// Links the `skeletons` of all shards, and internalizes the symbols that were global only for other shards.
fn join<'c>(
    context: &'c Context,
    machine: &Machine,
    task: &SkeletonsTask,
    skeletons: &[&[u8]],
) -> llvm::Result<Module<'c>> {
    let mut joined = context.parse("offlink", b"")?;
    machine.set_module_target(&mut joined);
    // Each shard's code relies on the alignment of its own copy or declaration of a variable in shared memory.
    let mut alignments: HashMap<String, u32> = HashMap::new();

    let mut linker = Linker::new(&mut joined);
    for (&shard, bitcode) in task.shards.iter().zip(skeletons) {
        let mut module = context.load(bitcode)?;
        module.set_shard_of_skeletons(shard);
        for symbol in module.symbols() {
            if symbol.is_variable() && !symbol.is_local() && symbol.address_space() == GROUP_SHARED_ADDRESS_SPACE {
                let alignment = alignments.entry(symbol.name()).or_default();
                *alignment = symbol.alignment().max(*alignment);
            }
        }
        linker.add(module)?;
    }
    drop(linker);

    joined.edit_symbols(|symbol, _| {
        if symbol.get().is_local() {
            return;
        }
        let name = symbol.get().name();
        if let Some(&alignment) = alignments.get(&name) {
            symbol.set_alignment(alignment);
        }
        if !symbol.get().is_declaration() && !task.exports.contains(&name) {
            symbol.set_linkage(Linkage::Internal);
        }
    });
    Ok(joined)
}

/// Runs the optimizer's passes that must see the whole slice.
fn run_passes(settings: &Settings, family: &Family, machine: &Machine, module: &mut Module) -> llvm::Result<()> {
    machine.optimize_stage(module, CLEAN_UP_PIPELINE, PipelineStage::All)?;
    module.infer_norecurse();
    machine.optimize_stage(module, TOP_DOWN_PIPELINE, PipelineStage::All)?;

    family.codegen.before_optimizing(machine, module)?;
    machine.optimize_stage(module, &settings.pipeline, PipelineStage::Late)?;
    family.codegen.after_optimizing(machine, module);
    module.drop_opaque_calls();
    Ok(())
}
