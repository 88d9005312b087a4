//! The changes to LLVM's IR by which a large module is optimized as several smaller ones, its *shards*.
//!
//! - A *wrapper* stands for a function in the module of its callers, so that the optimizer's interprocedural passes
//!   still reach that function. `wrappers.cpp` has the details.
//! - A *skeleton* stands for an optimized function while the passes run that must see the whole module. `skeleton.h`
//!   has the details.

use super::pieces::{LoweredContents, OfflinkLowerModule};
use super::shim::{Buffer, Text};
use super::sys::core::{LLVMCountParams, LLVMDeleteFunction, LLVMGetNumArgOperands, LLVMGetParam};
use super::sys::debuginfo::LLVMStripModuleDebugInfo;
use super::sys::prelude::{LLVMModuleRef, LLVMValueRef};
use super::sys::target_machine::LLVMTargetMachineRef;
use super::{Error, Machine, Module, Result, Value};
use std::ffi::{c_uint, c_void};
use std::mem::ManuallyDrop;

/// The attribute of a skeleton that gives about how many instructions its real body has.
const INSTRUCTIONS_ATTRIBUTE: &str = "offlink-instructions";
/// The attributes of a skeleton that give its [`BodyLocation`].
const BODY_INDEX_ATTRIBUTE: &str = "offlink-body";
const SHARD_ATTRIBUTE: &str = "offlink-shard";

unsafe extern "C" {
    // module.cpp
    fn OfflinkFindObstacleToSharding(module: LLVMModuleRef, out: *mut c_void);
    fn OfflinkLocalizeWithAccessor(variable: LLVMValueRef) -> LLVMValueRef;
    fn OfflinkIsReadOnlyParameter(value: LLVMValueRef) -> bool;
    fn OfflinkPrintScalarConstant(value: LLVMValueRef, out: *mut c_void);
    fn OfflinkReplaceParameter(function: LLVMValueRef, number: c_uint, text: &Text);
    fn OfflinkAssumeAddressSpace(function: LLVMValueRef, number: c_uint, address_space: c_uint);

    // wrappers.cpp
    fn OfflinkMarkUnusedParameters(module: LLVMModuleRef);
    fn OfflinkDeclareExports(module: LLVMModuleRef) -> LLVMModuleRef;
    fn OfflinkCopyDeclaredAttributes(module: LLVMModuleRef, declarations: LLVMModuleRef) -> bool;
    fn OfflinkDefineWrapper(function: LLVMValueRef, is_local: bool);
    fn OfflinkHasCopiedWrapper(module: LLVMModuleRef) -> bool;
    fn OfflinkTakeWrappers(module: LLVMModuleRef, wrappers: *mut LLVMValueRef, count: usize) -> LLVMModuleRef;
    fn OfflinkRenameAsBody(function: LLVMValueRef);
    fn OfflinkInlineBodies(module: LLVMModuleRef) -> bool;

    // skeleton.cpp and bodies.cpp
    fn OfflinkReplaceWithSkeletons(module: LLVMModuleRef, loads_shared_variables: bool);

    fn OfflinkInferNoRecurse(module: LLVMModuleRef);
    fn OfflinkDropOpaqueCalls(module: LLVMModuleRef);
    fn OfflinkRestoreBodies(
        module: LLVMModuleRef,
        bodies: *const LLVMModuleRef,
        count: usize,
        message: *mut c_void,
    ) -> bool;

    // shard_passes.cpp
    fn OfflinkRunLatePassesOnShard(module: LLVMModuleRef, pipeline: &Text, machine: LLVMTargetMachineRef);
}

/// Where the real body of a skeleton is.
pub struct BodyLocation {
    /// The number of the shard, which [`Module::set_shard_of_skeletons`] has recorded.
    pub shard: usize,
    /// The index of the function in [`Module::symbols`] of the optimized shard.
    pub symbol: u32,
}

/// Returns the name under which [`Module::restore_bodies`] expects the body of the skeleton `function`.
pub fn body_name(function: &str) -> String {
    format!("offlink.body.{function}")
}

/// Returns whether `name` is that of a function which exists only while a shard is optimized.
pub fn is_temporary_function(name: &str) -> bool {
    name.starts_with("offlink.")
}

impl<'m> Value<'m> {
    /// Returns whether this is a parameter through which its function does not write (`Argument::onlyReadsMemory`).
    pub fn is_read_only_parameter(self) -> bool {
        // SAFETY: the function takes any value.
        unsafe { OfflinkIsReadOnlyParameter(self.raw()) }
    }
    /// Returns the parameters of a function.
    pub fn parameters(self) -> Vec<Self> {
        if !self.is_function() {
            return Vec::new();
        }
        // SAFETY: this is a function, and the indices are in range.
        unsafe {
            (0..LLVMCountParams(self.raw())).filter_map(|index| Self::new(LLVMGetParam(self.raw(), index))).collect()
        }
    }

    /// Returns the arguments of a call, without its callee and its operand bundles.
    pub fn arguments(self) -> Vec<Self> {
        if self.callee().is_none() {
            return Vec::new();
        }
        let mut operands = self.operands();
        // SAFETY: this is a call.
        operands.truncate(unsafe { LLVMGetNumArgOperands(self.raw()) } as usize);
        operands
    }

    /// Returns a constant integer, floating-point number or null pointer as LLVM writes it, such as `i32 4`.
    pub fn scalar_constant_text(self) -> Option<String> {
        if !self.is_constant() {
            return None;
        }
        let mut text = Buffer::default();
        // SAFETY: the function takes any value, and the buffer is live.
        unsafe { OfflinkPrintScalarConstant(self.raw(), text.as_sink()) };
        if text.0.is_empty() { None } else { Some(text.into_text()) }
    }

    /// Returns the number of instructions of a function. For a skeleton, that is an estimate for its real body.
    pub fn real_instruction_count(self) -> u64 {
        match self.numeric_attribute(INSTRUCTIONS_ATTRIBUTE) {
            Some(count) => count,
            None => self.instructions().len() as u64,
        }
    }

    /// Returns where the real body of this function is, if it is a skeleton.
    pub fn body_location(self) -> Option<BodyLocation> {
        let shard = self.numeric_attribute(SHARD_ATTRIBUTE)?;
        Some(BodyLocation { shard, symbol: self.numeric_attribute(BODY_INDEX_ATTRIBUTE)? })
    }

    fn numeric_attribute<T: std::str::FromStr>(self, name: &str) -> Option<T> {
        self.attribute(name)?.parse().ok()
    }
}

/// The changes to the module of one shard.
impl<'ctx> Module<'ctx> {
    /// Returns what the module has that is not known to work in a shard, such as "a variadic function".
    pub fn find_obstacle_to_sharding(&self) -> Option<String> {
        let mut obstacle = Buffer::default();
        // SAFETY: the module and the buffer are live.
        unsafe { OfflinkFindObstacleToSharding(self.raw(), obstacle.as_sink()) };
        if obstacle.0.is_empty() { None } else { Some(obstacle.into_text()) }
    }

    /// Marks each parameter that its function does not use, so that the function's callers pass poison for it. No pass
    /// may have run yet: a pass may fold `x * 0`, but the function that is compiled in the end would multiply the
    /// poison.
    pub fn mark_unused_parameters(&mut self) {
        // SAFETY: the module is live.
        unsafe { OfflinkMarkUnusedParameters(self.raw()) }
    }

    /// Returns a module that declares each function which this one defines for others. The declarations have the
    /// functions' attributes, and tell which results are constant.
    pub fn declare_exports(&self) -> Self {
        // SAFETY: the module is live, and the result is a new module of the same context.
        unsafe { Self::from_raw(self.context, OfflinkDeclareExports(self.raw())) }
    }

    /// Gives the functions that the module imports the attributes that they have in `declarations`, a result of
    /// [`Self::declare_exports`]. Returns `false` if a function has another type there.
    pub fn copy_declared_attributes(&mut self, declarations: &Self) -> bool {
        assert!(std::ptr::eq(self.context, declarations.context), "attributes belong to a context");
        // SAFETY: both modules are live, and of one context.
        unsafe { OfflinkCopyDeclaredAttributes(self.raw(), declarations.raw()) }
    }

    /// Defines the function `name` as a wrapper, if the module declares it. The optimizer may change a wrapper that
    /// `is_local`. Any other is `available_externally`, and is gone after optimization.
    pub fn define_wrapper(&mut self, name: &str, is_local: bool) {
        if let Some(function) = self.function(name)
            && function.is_declaration()
        {
            // SAFETY: this is a function without a body.
            unsafe { OfflinkDefineWrapper(function.raw(), is_local) }
        }
    }

    /// Returns whether the optimizer has inlined or cloned a wrapper.
    pub fn has_copied_wrapper(&self) -> bool {
        // SAFETY: the module is live.
        unsafe { OfflinkHasCopiedWrapper(self.raw()) }
    }

    /// Moves those of the wrappers `names` that the optimizer has left into a new module, and leaves declarations.
    /// Returns `None` if the optimizer has done to a wrapper what cannot be carried to another module.
    pub fn take_wrappers<'n>(&mut self, names: impl IntoIterator<Item = &'n str>) -> Option<Self> {
        let mut wrappers = self.raw_definitions(names);
        // SAFETY: these are defined functions of this module. The result is null or a new module of the same context.
        unsafe {
            let taken = OfflinkTakeWrappers(self.raw(), wrappers.as_mut_ptr(), wrappers.len());
            if taken.is_null() { None } else { Some(Self::from_raw(self.context, taken)) }
        }
    }

    /// Links in `wrappers`, and inlines into each the function of the same name that this module defines. Returns
    /// `false`, and leaves the module unusable, if the two modules disagree on the type of a function.
    pub fn inline_into_wrappers(&mut self, wrappers: Self) -> Result<bool> {
        for wrapper in wrappers.symbols() {
            if wrapper.is_function() && !wrapper.is_declaration() {
                let [body] = self.raw_definitions([wrapper.name().as_str()])[..] else { return Ok(false) };
                // SAFETY: this is a function of this module.
                unsafe { OfflinkRenameAsBody(body) };
            }
        }
        self.link(wrappers)?;
        // SAFETY: the module is live, and each wrapper has one block, as `take_wrappers` has checked.
        Ok(unsafe { OfflinkInlineBodies(self.raw()) })
    }

    /// Replaces the uses of a parameter of `function` with the `constant` that [`Value::scalar_constant_text`] gave.
    /// Does nothing unless the function has such a parameter, of the constant's type.
    pub fn replace_parameter(&mut self, function: &str, number: usize, constant: &str) {
        if let Some(function) = self.function(function)
            && number < function.parameters().len()
        {
            // SAFETY: this is a function that has the parameter, and the text lives through the call.
            unsafe { OfflinkReplaceParameter(function.raw(), number as c_uint, &Text::new(constant)) }
        }
    }

    /// Makes the accesses through a parameter of `function` use `address_space`, if the module defines the function and
    /// that parameter is a generic pointer.
    pub fn assume_address_space(&mut self, function: &str, number: usize, address_space: u32) {
        if let Some(function) = self.function(function)
            && !function.is_declaration()
            && number < function.parameters().len()
        {
            // SAFETY: this is a function that has a body and the parameter.
            unsafe { OfflinkAssumeAddressSpace(function.raw(), number as c_uint, address_space) }
        }
    }

    /// Calls `optimize` while the defined `variables` are local, and each has an external function that accesses it.
    /// The optimizer then knows that the address of such a variable is in no other pointer, but assumes nothing of its
    /// contents. The variables stay local afterwards.
    pub fn with_local_variables<'n>(
        &mut self,
        variables: impl IntoIterator<Item = &'n str>,
        optimize: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut accessors = Vec::new();
        for name in variables {
            if let Some(variable) = self.variable(name)
                && !variable.is_declaration()
            {
                // SAFETY: this is a defined variable, and the result is a function of this module.
                let accessor = unsafe { Value::new(OfflinkLocalizeWithAccessor(variable.raw())) };
                accessors.extend(accessor.map(Value::name));
            }
        }
        optimize(self)?;

        for accessor in self.raw_definitions(accessors.iter().map(String::as_str)) {
            // SAFETY: this is a function of this module, which nothing uses.
            unsafe { LLVMDeleteFunction(accessor) };
        }
        Ok(())
    }

    /// Replaces each defined function with its skeleton. `lays_out_shared_memory` says that a pass will assign the
    /// addresses of the variables in shared memory.
    pub fn replace_with_skeletons(&mut self, lays_out_shared_memory: bool) {
        // SAFETY: no value is borrowed, and `find_obstacle_to_sharding` has ruled out calls that are not `call`s.
        unsafe { OfflinkReplaceWithSkeletons(self.raw(), lays_out_shared_memory) }
    }

    pub fn strip_debug_info(&mut self) {
        // SAFETY: no value is borrowed.
        unsafe { LLVMStripModuleDebugInfo(self.raw()) };
    }

    /// Returns those of the functions `names` that the module defines.
    fn raw_definitions<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<LLVMValueRef> {
        let functions = names.into_iter().filter_map(|name| self.function(name));
        functions.filter(|function| !function.is_declaration()).map(Value::raw).collect()
    }
}

/// The changes to a module of skeletons.
impl<'ctx> Module<'ctx> {
    /// Records that the real bodies of the module's skeletons are in the shard with the number `shard`.
    pub fn set_shard_of_skeletons(&mut self, shard: usize) {
        let shard = shard.to_string();
        self.edit_symbols(|symbol, _| {
            if !symbol.get().is_declaration() {
                symbol.set_attribute(SHARD_ATTRIBUTE, &shard);
            }
        });
    }

    /// Removes the [`BodyLocation`] of each skeleton. It changes with other functions, and must not be in a piece's
    /// cache key.
    pub fn drop_body_locations(&mut self) {
        self.edit_symbols(|symbol, _| {
            symbol.remove_attribute(SHARD_ATTRIBUTE);
            symbol.remove_attribute(BODY_INDEX_ATTRIBUTE);
        });
    }

    /// Marks each skeleton `norecurse` that calls only such functions.
    pub fn infer_norecurse(&mut self) {
        // SAFETY: the module is live.
        unsafe { OfflinkInferNoRecurse(self.raw()) }
    }

    /// Removes the declarations that the skeletons call in place of their other instructions. No pass may infer
    /// attributes after this.
    pub fn drop_opaque_calls(&mut self) {
        // SAFETY: no value is borrowed.
        unsafe { OfflinkDropOpaqueCalls(self.raw()) }
    }

    /// Gives each skeleton its real body. Each of `bodies` defines some of those, under their [`body_name`], and
    /// nothing else.
    pub fn restore_bodies(&mut self, bodies: Vec<Self>) -> Result<()> {
        let mut handles = Vec::new();
        for module in bodies {
            assert!(std::ptr::eq(self.context, module.context), "only modules of one context can be linked");
            handles.push(ManuallyDrop::new(module).raw());
        }
        let mut message = Buffer::default();
        // SAFETY: no value is borrowed. LLVM destroys the modules of `handles`, which are therefore not dropped here.
        let is_restored =
            unsafe { OfflinkRestoreBodies(self.raw(), handles.as_ptr(), handles.len(), message.as_sink()) };
        self.context.check()?;
        if is_restored { Ok(()) } else { Err(Error::Reported(vec![message.into_text()])) }
    }
}

impl Machine {
    /// Runs the late passes of AMD's `pipeline` on a shard, apart from those that lay out LDS.
    pub fn run_late_passes_on_shard(&self, module: &mut Module, pipeline: &str) -> Result<()> {
        // SAFETY: all arguments live through the call.
        unsafe { OfflinkRunLatePassesOnShard(module.raw(), &Text::new(pipeline), self.inner.as_mut_ptr()) };
        module.context.check()
    }

    /// Runs on a shard the module passes of AMD's code generator that change a function's instructions. Returns `false`
    /// where [`Self::lower_module`] would.
    pub fn lower_shard(&self, module: &mut Module) -> Result<bool> {
        // SAFETY: the machine and the module live through the call.
        let is_lowered = unsafe { OfflinkLowerModule(self.inner.as_mut_ptr(), module.raw(), LoweredContents::Shard) };
        module.context.check()?;
        Ok(is_lowered)
    }
}
