//! Makes the [`Summary`] of a bitcode module.
//!
//! Linking a large program into one module takes too long, yet symbol resolution must see the whole program. So must
//! *slicing*, which divides the program into modules that are compiled separately, each with copies of the code that it
//! uses. So each input is read once, alone, and what those steps need is written down: its symbols, which of them
//! refers to which, and anything else that would make it unsafe to separate or copy them. Later steps see only the
//! summary. What is not recorded here does not exist for the slicer.
//!
//! A symbol's index is its position in [`Module::symbols`]. Definitions are later extracted by the same indices.

use super::symbol::{self, binding};
use super::uses::{self, SymbolUse, UseKind};
use super::{INITIALIZER_LISTS, PRINTF_FORMATS, USED_LISTS, assembly, libcalls};
use crate::llvm::{Context, Module, Opcode, Result, Value};
use crate::model::{self, sycl};
use crate::symbols::{Binding, ImplicitDependency, Initializer, Reference, Summary, Symbol, SymbolIndex, SymbolKind};
use crate::target;
use index_vec::IndexVec;
use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

/// Returns the target triple of `bitcode`, without reading its code.
pub fn triple(bitcode: &[u8]) -> Result<String> {
    Ok(Context::default().load_lazily(bitcode)?.triple())
}

/// Returns the names of the global symbols that `bitcode` defines, without reading its code.
pub fn defined_names(bitcode: &[u8]) -> Result<Vec<String>> {
    let context = Context::default();
    let module = context.load_lazily(bitcode)?;
    let defined = module.symbols().into_iter().filter(|&symbol| binding(symbol).is_global_definition());
    Ok(defined.map(Value::name).collect())
}

/// Reads and verifies all of `bitcode`, and returns its summary.
pub fn summarize(bitcode: &[u8]) -> Result<Summary> {
    summarize_with_bodies(bitcode, |_| true)
}

/// Returns the summary of `bitcode` as if it had only the bodies of the functions whose index `is_read` accepts.
pub(super) fn summarize_with_bodies(bitcode: &[u8], is_read: impl Fn(u32) -> bool) -> Result<Summary> {
    let context = Context::default();
    let module = load_with_bodies(&context, bitcode, is_read)?;
    if module.verify_code().is_err() {
        verify_without_unused_odr_functions(bitcode)?;
    }
    let triple = module.triple();

    let mut table = SymbolTable::new(&module);
    table.add_references();
    table.mark_retained();
    table.read_annotations();
    table.scan_bodies(&triple);
    // The triple is `spir64` or `spirv64`, for example, which are the targets of SYCL.
    if triple.starts_with("spir") {
        table.add_sycl_traits();
    }

    Ok(Summary {
        source: module.source_name(),
        triple,
        initializers: table.initializers(),
        processors: table.processors_of_kernels(),
        symbols: table.symbols,
        assembly: assembly::scan_module_level(&module.assembly()),
        library_calls: module.intrinsics().iter().filter_map(|name| libcall_for_intrinsic(name)).collect(),
        has_printf_formats: !module.named_metadata(PRINTF_FORMATS).is_empty(),
        debug_detail: module.debug_detail(),
        is_openmp: model::is_openmp_device_module(&module),
        code_object_version: super::version_flags().find_map(|flag| module.flag(flag)),
    })
}

fn load_with_bodies<'a>(context: &'a Context, bitcode: &'a [u8], is_read: impl Fn(u32) -> bool) -> Result<Module<'a>> {
    let mut module = context.load_lazily(bitcode)?;
    module.materialize_bodies(is_read)?;
    Ok(module)
}

/// Verifies `bitcode`, apart from the `linkonce_odr` and `weak_odr` functions that nothing in the module uses.
///
/// clang 19 writes an invalid wrapper for each thread-local variable for AMD. The wrapper does no harm unless it is
/// compiled, and each module is verified again before it is compiled.
fn verify_without_unused_odr_functions(bitcode: &[u8]) -> Result<()> {
    let context = Context::default();
    let mut module = load_with_bodies(&context, bitcode, |_| true)?;
    module.drop_definitions(|value| value.is_function() && binding(value) == Binding::Odr && !value.is_used());
    module.verify_code()
}

/// The symbols of a module, while their descriptions are filled in.
struct SymbolTable<'m, 'ctx> {
    module: &'m Module<'ctx>,
    values: IndexVec<SymbolIndex, Value<'m>>,
    indices: HashMap<Value<'m>, SymbolIndex>,
    symbols: IndexVec<SymbolIndex, Symbol>,
}

impl<'m, 'ctx> SymbolTable<'m, 'ctx> {
    fn new(module: &'m Module<'ctx>) -> Self {
        let values: IndexVec<SymbolIndex, Value> = module.symbols().into();
        let indices = values.iter_enumerated().map(|(index, &value)| (value, index)).collect();
        let symbols = values.iter().map(|&value| symbol::describe(module, value)).collect();
        Self { module, values, indices, symbols }
    }

    /// Returns the index of the symbol that `value` is, or is a cast of. Returns `None` for any other value, and for
    /// LLVM's own arrays such as `llvm.used`.
    fn index_of(&self, value: Value<'m>) -> Option<SymbolIndex> {
        self.indices.get(&value.without_casts()).copied()
    }

    /// Records which symbols each symbol uses. LLVM has only the reverse, which is the users of each value.
    fn add_references(&mut self) {
        for used in self.values.indices() {
            self.add_references_to(used);
            self.add_associated_symbol(used);
        }
        for symbol in &mut self.symbols {
            symbol.references.sort_unstable();
            symbol.references.dedup();
        }
    }

    /// Records `used` among the references of each symbol that uses it.
    fn add_references_to(&mut self, used: SymbolIndex) {
        for SymbolUse { user, kind } in uses::find_uses(self.values[used]) {
            let Some(user) = self.index_of(user) else { continue };
            self.symbols[user].references.push(Reference { symbol: used, escapes: kind != UseKind::NonEscaping });

            // A difference of two addresses in an initializer must be known when the object is written, so both symbols
            // must be in one module. A function can compute the difference at run time instead, as HIP's `printf` does
            // for the length of its format.
            if kind == UseKind::Distance && !self.values[user].is_function() {
                self.add_mutual_dependency(user, used, ImplicitDependency::Distance);
            }
        }
    }

    /// Records the symbol that the `!associated` metadata of the symbol at `index` names, if it has any.
    fn add_associated_symbol(&mut self, index: SymbolIndex) {
        if let Some(operands) = self.values[index].attachment("associated")
            && let Some(&operand) = operands.first()
            && let Some(associated) = self.index_of(operand)
        {
            self.symbols[index].references.push(Reference { symbol: associated, escapes: true });
            self.add_mutual_dependency(index, associated, ImplicitDependency::Metadata);
        }
    }

    fn add_mutual_dependency(&mut self, one: SymbolIndex, other: SymbolIndex, dependency: ImplicitDependency) {
        self.symbols[one].implicit_dependency = Some(dependency);
        self.symbols[other].implicit_dependency = Some(dependency);
    }

    /// Marks the symbols in `llvm.used` and `llvm.compiler.used`. [`Self::add_references`] must have run.
    fn mark_retained(&mut self) {
        for element in USED_LISTS.iter().flat_map(|list| self.module.list(list)) {
            let Some(index) = self.index_of(element) else { continue };
            if model::is_host_use_list(&self.symbols[index].name) {
                // This is clang's list of what only the host uses. The list's elements are retained instead of the
                // list. A retained list would force all the kernels that it names into one module, and its order
                // changes with each compile.
                for reference in self.symbols[index].references.clone() {
                    self.symbols[reference.symbol].retained = true;
                }
            } else {
                self.symbols[index].retained = true;
            }
        }
    }

    /// Reads the target's annotations, which make a function a kernel, and a variable a texture, a surface or managed.
    fn read_annotations(&mut self) {
        for row in super::annotation_tables().flat_map(|table| self.module.named_metadata(table)) {
            let Some(value) = super::annotated_symbol(&row) else { continue };
            let Some(index) = self.index_of(value) else { continue };

            let symbol = &mut self.symbols[index];
            if symbol.kind == SymbolKind::Variable {
                symbol.implicit_dependency = Some(ImplicitDependency::Metadata);
            } else if row.iter().flatten().any(|field| field.as_metadata_string().as_deref() == Some("kernel")) {
                symbol.kind = SymbolKind::Kernel;
            }
        }
    }

    /// Counts each function's instructions, and records the calls that restrict slicing.
    fn scan_bodies(&mut self, triple: &str) {
        let math_rules = target::family_of(triple).math;
        for (value, symbol) in self.values.iter().zip(&mut self.symbols) {
            if !value.is_function() {
                continue;
            }

            let instructions = value.instructions();
            symbol.size = instructions.len() as u64;
            // The name of a function that was outlined from an OpenMP target region starts as the region's does, so
            // such a function is hashed too.
            if model::is_kernel_name(&symbol.name) {
                symbol.structural_hash = structural_hash(&instructions);
            }
            for instruction in instructions {
                record_call(instruction, symbol, triple);
                symbol.may_need_helpers |= may_need_helper(instruction);
                if let Some(rules) = math_rules {
                    symbol.libcalls.extend(libcalls::libcall_for(rules, self.module, instruction));
                }
            }
        }
    }

    fn add_sycl_traits(&mut self) {
        for (&value, symbol) in self.values.iter().zip(&mut self.symbols) {
            if !value.is_declaration() {
                symbol.sycl = Some(sycl::traits(value).into());
            }
        }
    }

    /// Returns the module's constructors, and then its destructors.
    fn initializers(&self) -> Vec<Initializer> {
        let mut initializers = Vec::new();
        for element in INITIALIZER_LISTS.iter().flat_map(|list| self.module.list(list)) {
            let Some(function) = super::initializer_function(element) else { continue };
            let Some(function) = self.index_of(function) else { continue };
            let key = super::initializer_key(element).and_then(|key| self.index_of(key));
            initializers.push(Initializer { function, key });
        }
        initializers
    }

    /// Returns the processors that the module's kernels were compiled for.
    fn processors_of_kernels(&self) -> BTreeSet<String> {
        let mut processors = BTreeSet::new();
        for (value, symbol) in self.values.iter().zip(&self.symbols) {
            if symbol.is_defined_kernel()
                && let Some(processor) = value.attribute("target-cpu")
            {
                processors.insert(processor);
            }
        }
        processors
    }
}

/// Returns whether `instruction` is a division or a square root that a GPU has no instruction for. LLVM's backend
/// expands an integer division by a constant, and ptxas one of 32 bits.
fn may_need_helper(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMFDiv | Opcode::LLVMFRem) => true,
        Some(Opcode::LLVMSDiv | Opcode::LLVMUDiv | Opcode::LLVMSRem | Opcode::LLVMURem) => {
            instruction.has_integer_type(64) && !instruction.operands()[1].is_constant()
        }
        _ => {
            let Some(callee) = instruction.callee() else { return false };
            callee.name_starts_with("llvm.")
                && callee.name().split('.').any(|word| ["sqrt", "div", "rcp"].contains(&word))
        }
    }
}

/// Hashes the opcodes and the integer constants of `instructions`.
fn structural_hash(instructions: &[Value]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for instruction in instructions {
        instruction.opcode().map(|opcode| opcode as u32).hash(&mut hasher);
        for integer in instruction.operands().into_iter().filter_map(Value::as_integer) {
            integer.hash(&mut hasher);
        }
    }
    hasher.finish()
}

/// If `instruction` is a call, records in `caller` what the call means for slicing: the text of inline assembly, the
/// fact that the call is indirect, or an implicit dependency that the callee brings.
fn record_call(instruction: Value, caller: &mut Symbol, triple: &str) {
    let Some(callee) = instruction.callee() else { return };
    if let Some(text) = callee.assembly_text() {
        assembly::add_inline_statement(caller.assembly.get_or_insert_default(), &text, triple);
        return;
    }
    if !callee.without_casts().is_global() {
        caller.calls_indirectly = true;
        return;
    }

    let name = callee.name();
    caller.calls_indirectly |= model::passes_unknown_callback(instruction, &name);

    // A symbol has room for only one dependency. A type test restricts slicing the least, so any other dependency
    // replaces it.
    if let Some(dependency) = dependency_of_calling(&name)
        && matches!(caller.implicit_dependency, None | Some(ImplicitDependency::TypeTest))
    {
        caller.implicit_dependency = Some(dependency);
    }
}

/// Returns the implicit dependency that a function gets by calling `callee`, if that is one of a few intrinsics.
fn dependency_of_calling(callee: &str) -> Option<ImplicitDependency> {
    if callee.starts_with("llvm.type.") || callee.starts_with("llvm.public.type.") {
        Some(ImplicitDependency::TypeTest)
    } else if target::families().any(|family| family.ir.scheduler_hint() == Some(callee)) {
        Some(ImplicitDependency::Scheduler)
    } else {
        None
    }
}

/// Returns the name of the C function that code generation may call for `intrinsic`, such as `sinf` for `llvm.sin.f32`.
/// Returns `None` if C has no functions for the intrinsic's type.
fn libcall_for_intrinsic(intrinsic: &str) -> Option<String> {
    /// The types in the names of intrinsics, each with the suffix of C's functions for that type. `p0` is a pointer, as
    /// in `llvm.memcpy.p0.p0.i64`.
    const SUFFIXES: [(&str, &str); 5] = [("f32", "f"), ("f64", ""), ("f80", "l"), ("f128", "l"), ("p0", "")];

    let mut components = intrinsic.split('.').skip(1);
    let operation = components.next()?;
    let operand_type = components.next()?;
    let (_, suffix) = SUFFIXES.iter().find(|(scalar_type, _)| operand_type.ends_with(scalar_type))?;
    Some(format!("{operation}{suffix}"))
}
