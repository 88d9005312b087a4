//! Compiles a *slice*: a few kernels with all that they reach, which are optimized as one module.
//!
//! The slice is linked from its *parts*, which are the bitcode that the slice takes from each input, and optimized.
//! Then the slice becomes one object or, if it is large, is cut into *pieces*. Other jobs (cached runs of the compiler)
//! generate the code of the pieces.

use super::{Code, Compiled, Cut, JobContext, Object, RuntimeEntry, Settings, SliceTask, object};
use crate::bitcode::{bind, calls, libcalls, pieces, rename};
use crate::error::{Error, Result};
use crate::llvm::{self, Context, Machine, Module, References};
use crate::model::{self, Specialization};
use crate::target::{self, AssemblyScope, Family};
use crate::{cache, trace};

/// Compiles the slice that `task` describes. `parts` is the bitcode that the task names by its hashes.
pub fn compile(settings: &Settings, task: &SliceTask, parts: &[&[u8]], job_context: &JobContext) -> Result<Compiled> {
    let compiled = compile_until_assembler(settings, task, parts, job_context)?;
    if settings.stop_at_bitcode {
        return Ok(compiled);
    }

    let scope = AssemblyScope { is_whole_program: task.is_whole_program, register_limit: task.register_limit };
    object::assemble(settings, compiled, scope, job_context)
}

/// Takes the steps of [`compile`] that run in LLVM. If the target has an external assembler, the object is still text.
pub fn compile_until_assembler(
    settings: &Settings,
    task: &SliceTask,
    parts: &[&[u8]],
    job_context: &JobContext,
) -> Result<Compiled> {
    object::with_machine(settings, job_context, |machine| {
        let family = target::family_of(&settings.machine.triple);
        SliceCompiler { settings, task, family, machine, job_context }.run_llvm(parts)
    })
}

/// What the steps that run in LLVM have in common.
struct SliceCompiler<'a> {
    settings: &'a Settings,
    task: &'a SliceTask,
    /// The target's family, such as NVPTX or AMDGPU.
    family: &'a Family,
    machine: &'a Machine,
    job_context: &'a JobContext<'a>,
}

impl SliceCompiler<'_> {
    /// Runs all steps but the external assembler, in an LLVM context of their own.
    fn run_llvm(&self, parts: &[&[u8]]) -> Result<Compiled> {
        let to_error = |cause| Error::compile(self.job_context.label, cause);
        let context = Context::with_remarks(&self.settings.remarks);

        let mut module = trace::stage("join parts", || self.link_parts(&context, parts)).map_err(to_error)?;
        // Apply the fixes that a programming model, such as OpenMP, needs in its device runtime.
        model::after_joining(self.machine, &mut module).map_err(to_error)?;
        bind::apply(&mut module, &self.task.bindings);
        // A bug in slicing must give an error, not a wrong kernel.
        module.verify().map_err(to_error)?;
        self.job_context.save_temp("preopt.bc", || module.to_bitcode())?;
        let references = Some(References::new(&module));
        let shared_variables = calls::describe_shared_variables(&module);

        self.optimize(&mut module).map_err(to_error)?;
        self.job_context.save_temp("postopt.bc", || module.to_bitcode())?;
        let imports = bind::imports(&module);
        let functions = calls::describe_functions(&module);

        let missing_libcalls = libcalls::find_missing(self.family.math, &module);

        let code = if missing_libcalls.is_empty() || self.settings.stop_at_bitcode {
            self.cut_or_generate(&mut module).map_err(to_error)?
        } else {
            self.family.codegen.abandon(self.machine, &mut module).map_err(to_error)?;
            Code::default()
        };
        let warnings = context.take_warnings();
        let remarks = context.take_remarks();
        Ok(Compiled { code, imports, missing_libcalls, functions, references, shared_variables, warnings, remarks })
    }

    /// Links `parts` into one module. The part with a device runtime that can be specialized is linked last, because
    /// the calls in the other parts decide how far the runtime can be shrunk.
    fn link_parts<'c>(&self, context: &'c Context, parts: &[&[u8]]) -> llvm::Result<Module<'c>> {
        let Some(RuntimeEntry { name, part: runtime_index }) = &self.task.runtime_entry else {
            return bind::join(context, self.machine, parts);
        };

        let mut other_parts = parts.to_vec();
        let runtime = other_parts.remove(*runtime_index);
        let mut module = bind::join(context, self.machine, &other_parts)?;

        match Specialization::for_callers(&module, name) {
            Some(specialization) => {
                // Most slices of a program need the same few specializations.
                let key = cache::key(&("narrowed", self.task.parts[*runtime_index], &specialization));
                let specialized = self.job_context.memo.get_or_compute(key, || specialization.apply(runtime))?;
                bind::link_part(context, self.machine, &mut module, &specialized)?;
            }
            None => bind::link_part(context, self.machine, &mut module, runtime)?,
        }
        Ok(module)
    }

    /// Runs the optimization pipeline, with the fixes that the target and OpenMP's optimizer need around it.
    fn optimize(&self, module: &mut Module) -> llvm::Result<()> {
        let pipeline = &self.settings.pipeline;
        let needs_guards = model::needs_optimizer_guards(module);
        if !pipeline.is_empty() {
            self.family.codegen.before_optimizing(self.machine, module)?;
            trace::stage("optimize", || self.machine.optimize(module, pipeline, needs_guards))?;
        }

        if needs_guards {
            model::after_guarded_optimization(module);
            // OpenMP's optimizer makes source location strings from the line tables. Those strings must not keep the
            // placeholders that stand in symbol names while the slice is compiled.
            rename::drop_placeholders_from_locations(module);
        }
        self.family.codegen.after_optimizing(self.machine, module);
        // The slice has the initializers of some imported variables only so that the optimizer can fold them.
        bind::drop_folded_variables(module);
        Ok(())
    }

    /// Turns the optimized `module` into the job's code: a plan for its pieces, its bitcode, or the backend's output.
    ///
    /// In the first two cases no code is generated from `module`, so `abandon` tells the backend to forget the module.
    fn cut_or_generate(&self, module: &mut Module) -> llvm::Result<Code> {
        if let Some(cut) = self.cut_into_pieces(module)? {
            self.family.codegen.abandon(self.machine, module)?;
            return Ok(Code::Cut(cut));
        }

        let object = if self.settings.stop_at_bitcode {
            let code = module.to_bare_bitcode().into();
            self.family.codegen.abandon(self.machine, module)?;
            Object { code, ..Object::default() }
        } else {
            object::generate(self.family, self.machine, module, None)?
        };
        Ok(Code::Objects(vec![object]))
    }

    /// Plans the pieces of `module`. Returns `None` if it stays one object.
    fn cut_into_pieces(&self, module: &mut Module) -> llvm::Result<Option<Cut>> {
        let Some(cutting) = &self.task.cutting else { return Ok(None) };
        trace::stage("cut into pieces", || {
            let pieces = pieces::cut(module, self.family, cutting, &self.task.kernels, self.machine)?;
            Ok(pieces.map(|pieces| Cut { bitcode: module.to_bare_bitcode().into(), pieces }))
        })
    }
}
