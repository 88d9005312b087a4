//! Analyzes or optimizes a *shard*: some functions of a large slice, in a module of their own.
//!
//! [`crate::bitcode::shards`] gives the order of these jobs. A job that meets something that is not known to work
//! across shards *refuses*, and the link then optimizes the slice as one module.

use super::{Code, Compiled, JobContext, OptimizedShard, Settings, ShardGoal, ShardTask, Wrappers, object};
use crate::bitcode::bind::{self, SliceLinkage};
use crate::bitcode::calls;
use crate::bitcode::shards::{Argument, Calls, Role};
use crate::error::{Error, Result};
use crate::llvm::{self, Context, Linkage, Machine, Module, PipelineStage, References, Value, Visibility};
use crate::symbols::{DebugDetail, GROUP_SHARED_ADDRESS_SPACE};
use crate::target::{self, Family, PieceRules};
use crate::trace;
use std::collections::HashSet;

/// The passes that find what a function's callers may know of it: its attributes, and the range of its result.
const ANALYSIS_PIPELINE: &str = "cgscc(function-attrs),ipsccp<no-func-spec>";

const MISMATCHED_TYPE: &str = "a function that is declared with another type than it is defined with";

/// Why a job has ended without its usual result.
enum Stop {
    /// The shard has this, which is not known to work across shards.
    Refused(String),
    Failed(Error),
}

/// Runs the job `task`. `inputs` is the bitcode that the task names by its hashes.
pub fn compile(settings: &Settings, task: &ShardTask, inputs: &[&[u8]], job_context: &JobContext) -> Result<Compiled> {
    object::with_machine(settings, job_context, |machine| {
        let family = target::family_of(&settings.machine.triple);
        let rules = family.pieces.expect("only a family with pieces has shards");
        let compiler = ShardCompiler { settings, task, family, rules, machine, job_context };
        let (parts, others) = inputs.split_at(task.part_count);
        let (declarations, wrappers) = others.split_at(task.declaration_count);
        let result = match &task.goal {
            ShardGoal::Declare => compiler.declare(parts, declarations),
            ShardGoal::Optimize(calls) => compiler.optimize(parts, declarations, wrappers.first().copied(), calls),
        };
        match result {
            Ok(compiled) => Ok(compiled),
            Err(Stop::Refused(obstacle)) => Ok(Compiled { code: Code::Refused(obstacle), ..Compiled::default() }),
            Err(Stop::Failed(error)) => Err(error),
        }
    })
}

fn refuse<T>(obstacle: &str) -> Result<T, Stop> {
    Err(Stop::Refused(obstacle.to_owned()))
}

fn refuse_obstacles(module: &Module) -> Result<(), Stop> {
    match module.find_obstacle_to_sharding() {
        Some(obstacle) => refuse(&obstacle),
        None => Ok(()),
    }
}

struct ShardCompiler<'a> {
    settings: &'a Settings,
    task: &'a ShardTask,
    /// The target's family, such as NVPTX or AMDGPU.
    family: &'a Family,
    rules: &'a dyn PieceRules,
    machine: &'a Machine,
    job_context: &'a JobContext<'a>,
}

impl ShardCompiler<'_> {
    /// Returns `result`, with LLVM's error as that of this job.
    fn check<T>(&self, result: llvm::Result<T>) -> Result<T, Stop> {
        result.map_err(|cause| Stop::Failed(Error::compile(self.job_context.label, cause)))
    }

    fn save_temp(&self, extension: &str, module: &Module) -> Result<(), Stop> {
        self.job_context.save_temp(extension, || module.to_bitcode()).map_err(Stop::Failed)
    }

    fn names_with_role(&self, wanted: Role) -> impl Iterator<Item = &str> {
        self.task.roles.iter().filter(move |&(_, &role)| role == wanted).map(|(name, _)| name.as_str())
    }

    /// Returns the functions of other shards that have a wrapper in this one.
    fn callees_needing_wrappers(&self) -> impl Iterator<Item = &str> {
        self.names_with_role(Role::Wrapper).chain(self.names_with_role(Role::NeverInlinedCallee))
    }

    /// Links the shard's `parts`, gives their symbols their linkage, and gives their callees the attributes in
    /// `declarations`.
    fn join<'c>(&self, context: &'c Context, parts: &[&[u8]], declarations: &[&[u8]]) -> Result<Module<'c>, Stop> {
        let mut module = self.check(trace::stage("join parts", || bind::join(context, self.machine, parts)))?;
        bind::apply(&mut module, &self.task.bindings);
        refuse_obstacles(&module)?;
        for bitcode in declarations {
            if !module.copy_declared_attributes(&self.check(context.load(bitcode))?) {
                return refuse(MISMATCHED_TYPE);
            }
        }
        Ok(module)
    }

    /// Makes the declarations of the functions that other shards may call.
    fn declare(&self, parts: &[&[u8]], declarations: &[&[u8]]) -> Result<Compiled, Stop> {
        let context = Context::default();
        let mut module = self.join(&context, parts, declarations)?;
        module.mark_unused_parameters();
        // The passes infer nothing from an `available_externally` body, but these are the very bodies that the slice
        // has.
        module.edit_symbols(|symbol, _| {
            if symbol.get().is_function() && symbol.get().linkage() == Linkage::AvailableExternally {
                symbol.set_linkage(Linkage::Internal);
            }
        });

        self.check(self.family.codegen.before_optimizing(self.machine, &mut module))?;
        let analyze = || self.machine.optimize_stage(&mut module, ANALYSIS_PIPELINE, PipelineStage::All);
        self.check(trace::stage("infer attributes", analyze))?;
        let exports = module.declare_exports().to_bare_bitcode();
        self.check(self.family.codegen.abandon(self.machine, &mut module))?;
        Ok(Compiled { code: Code::Declarations(exports.into()), ..Compiled::default() })
    }

    /// Optimizes the shard. `received` are the calls from other shards.
    fn optimize(
        &self,
        parts: &[&[u8]],
        declarations: &[&[u8]],
        wrappers: Option<&[u8]>,
        received: &Calls,
    ) -> Result<Compiled, Stop> {
        let context = Context::with_remarks(&self.settings.remarks);
        let mut module = self.join(&context, parts, declarations)?;
        let references = Some(References::new(&module));
        let shared_variables = calls::describe_shared_variables(&module);
        self.add_wrappers_and_constants(&context, &mut module, wrappers, received)?;
        // A bug in dividing the slice must give an error, not a wrong kernel.
        self.check(module.verify())?;
        self.save_temp("preopt.bc", &module)?;

        let optimized = self.run_passes(&mut module, received).and_then(|(wrappers, calls)| {
            self.save_temp("postopt.bc", &module)?;
            let bodies = module.to_bare_bitcode().into();
            let skeletons = trace::stage("make skeletons", || self.make_skeletons(&mut module)).into();
            Ok(OptimizedShard { bodies, skeletons, wrappers, calls })
        });
        self.check(self.family.codegen.abandon(self.machine, &mut module))?;

        // A remark about a function that offlink has added would say nothing of the program.
        let wrapper_names: HashSet<&str> = self.callees_needing_wrappers().collect();
        let mut remarks = context.take_remarks();
        remarks.retain(|remark| {
            !wrapper_names.contains(remark.function.as_str()) && !llvm::is_temporary_function(&remark.function)
        });
        let code = Code::Shard(Box::new(optimized?));
        Ok(Compiled {
            code,
            references,
            shared_variables,
            warnings: context.take_warnings(),
            remarks,
            ..Compiled::default()
        })
    }

    /// Adds to `module` the wrappers, and the constants that its callers pass.
    fn add_wrappers_and_constants<'c>(
        &self,
        context: &'c Context,
        module: &mut Module<'c>,
        wrappers: Option<&[u8]>,
        received: &Calls,
    ) -> Result<(), Stop> {
        for name in self.callees_needing_wrappers() {
            module.define_wrapper(name, self.task.roles[name] == Role::Wrapper);
        }
        if let Some(bitcode) = wrappers
            && !self.check(module.inline_into_wrappers(self.check(context.load(bitcode))?))?
        {
            return refuse(MISMATCHED_TYPE);
        }

        for (function, number, argument) in known_arguments(module, received) {
            // A wrapper has brought the constants that one module would have had at this point.
            if let Some(constant) = &argument.constant
                && self.task.roles[function] != Role::Wrapped
            {
                module.replace_parameter(function, number, constant);
            }
        }
        Ok(())
    }

    /// Runs the optimizer, and the backend's module passes, but none that must see the whole slice. Returns the
    /// optimized wrappers, and the calls to other shards.
    fn run_passes(&self, module: &mut Module, received: &Calls) -> Result<(Option<Wrappers>, Calls), Stop> {
        let pipeline = &self.settings.pipeline;
        self.check(self.family.codegen.before_optimizing(self.machine, module))?;
        self.check(trace::stage("optimize", || {
            module.with_local_variables(self.names_with_role(Role::UncapturedVariable), |module| {
                self.machine.optimize_stage(module, pipeline, PipelineStage::Early)
            })
        }))?;
        self.mark_copies_of_shared_memory(module);
        let wrappers = self.take_wrappers(module)?;
        // The copies for inlining and folding have stayed until now, since the wrappers take the constants that they
        // use.
        module.drop_definitions(|symbol| symbol.linkage() == Linkage::AvailableExternally);
        module.erase_unused();

        refuse_obstacles(module)?;
        if module.symbols().into_iter().any(Value::is_alias) {
            return refuse("an alias");
        }

        let calls = Calls::to_declarations(module);
        for (function, number, argument) in known_arguments(module, received) {
            if let Some(address_space) = argument.address_space
                && let Some(parameter) = module.function(function).map(|function| function.parameters()[number])
                && self.rules.propagates_address_space(parameter, address_space)
            {
                module.assume_address_space(function, number, address_space);
            }
        }
        self.check(trace::stage("optimize", || self.rules.run_late_passes_on_shard(self.machine, module, pipeline)))?;

        self.family.codegen.after_optimizing(self.machine, module);
        if !self.check(self.rules.lower_shard(self.machine, module))? {
            return refuse("a backend whose passes are not known to be safe on pieces");
        }
        module.erase_unused();
        Ok((wrappers, calls))
    }

    /// Makes the variables in shared memory that other shards define too `weak_odr`, so that they become one.
    fn mark_copies_of_shared_memory(&self, module: &mut Module) {
        module.edit_symbols(|symbol, _| {
            let value = symbol.get();
            if !value.is_variable() || value.is_declaration() || value.address_space() != GROUP_SHARED_ADDRESS_SPACE {
                return;
            }
            let name = value.name();
            let is_shared = self.task.bindings.linkages.get(&name) == Some(&SliceLinkage::Share);
            // A local variable of that name is another one, unless it was made local for the optimizer.
            if is_shared && (!value.is_local() || self.task.roles.contains_key(&name)) {
                symbol.set_linkage(Linkage::WeakODR);
                symbol.set_visibility(Visibility::Hidden);
            }
        });
    }

    /// Takes the optimized wrappers out of the main shard. Any other shard has none.
    fn take_wrappers(&self, module: &mut Module) -> Result<Option<Wrappers>, Stop> {
        const SPECIALIZED: &str = "a function that the optimizer would specialize for its callers";
        if module.has_copied_wrapper() {
            return refuse(SPECIALIZED);
        }
        if self.names_with_role(Role::Wrapper).next().is_none() {
            return Ok(None);
        }
        let Some(mut taken) = module.take_wrappers(self.names_with_role(Role::Wrapper)) else {
            return refuse(SPECIALIZED);
        };
        taken.erase_unused();

        let mut wrappers = Wrappers { bitcode: taken.to_bare_bitcode().into(), ..Wrappers::default() };
        for (symbol, index) in taken.symbols().into_iter().zip(0..) {
            if symbol.is_declaration() {
                continue;
            }
            if symbol.is_function() {
                wrappers.functions.insert(symbol.name(), index);
            } else {
                wrappers.constants.insert(index);
            }
        }
        Ok(Some(wrappers))
    }

    /// Replaces the functions of `module` with their skeletons, and returns its bitcode.
    fn make_skeletons(&self, module: &mut Module) -> Vec<u8> {
        if module.debug_detail() == DebugDetail::Full {
            // A piece keeps only declarations of the classes that its functions use, so the skeletons keep those
            // classes.
            let is_function: Vec<bool> = module.symbols().into_iter().map(Value::is_function).collect();
            module.keep_common_debug_info(|index| !is_function[index as usize], |index| is_function[index as usize]);
            module.describe_imported_variables();
        } else {
            module.strip_debug_info();
        }
        module.replace_with_skeletons(self.rules.lays_out_shared_memory());
        module.erase_unused();
        module.to_bare_bitcode()
    }
}

/// Returns the function, the position and the description of each argument that holds for all calls of a function of
/// `module`. `received` are the calls from other shards.
fn known_arguments<'c>(module: &Module, received: &'c Calls) -> Vec<(&'c str, usize, &'c Argument)> {
    let mut known = Vec::new();
    for (name, arguments) in &received.0 {
        let Some(function) = module.function(name) else { continue };
        // A call within this shard may pass something else.
        if !function.is_used() && function.parameters().len() == arguments.len() {
            known.extend(arguments.iter().enumerate().map(|(number, argument)| (name.as_str(), number, argument)));
        }
    }
    known
}
