//! Makes the [`Summary`] of a bitcode module.
//!
//! A large program does not fit in one module in good time, yet resolution and slicing must see all of it. So each
//! input is read once, alone, and what those steps need is written down: its symbols, which of them refers to which,
//! and anything else that would make it unsafe to part or copy them. Later steps see only that. What is not noted here
//! does not exist for the slicer.
//!
//! Symbols go by their place in [`Module::symbols`]. A part is later cut by the same numbers.

use super::symbol::{binding, describe};
use super::uses::{self, Usage};
use super::{INITIALIZER_LISTS, PRINTF_FORMATS, USED_LISTS, assembly};
use crate::llvm::{Context, Module, Result, Value};
use crate::model::{self, sycl};
use crate::symbols::{Binding, ImplicitDependency, Initializer, Reference, Summary, Symbol, SymbolKind};
use crate::target;
use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

pub fn triple(bitcode: &[u8]) -> Result<String> {
    Ok(Context::default().load_lazily(bitcode)?.triple())
}

/// The names that `bitcode` defines, without reading its code.
pub fn index(bitcode: &[u8]) -> Result<Vec<String>> {
    let context = Context::default();
    let module = context.load_lazily(bitcode)?;
    let defined = module.symbols().into_iter().filter(|&symbol| binding(symbol).is_global_definition());
    Ok(defined.map(Value::name).collect())
}

pub fn summarize(bitcode: &[u8]) -> Result<Summary> {
    let context = Context::default();
    let module = load_bodies(&context, bitcode)?;
    module.verify_code().or_else(|_| verify_what_is_used(bitcode))?;
    let triple = module.triple();

    let mut table = Table::of(&module);
    table.add_references();
    table.mark_retained();
    table.read_annotations();
    table.scan_bodies(&triple);
    if triple.starts_with("spir") {
        table.add_sycl_traits();
    }
    Ok(Summary {
        source: module.source_name(),
        triple,
        initializers: table.initializers(),
        processors: table.processors_of_kernels(),
        symbols: table.symbols.into(),
        assembly: assembly::of_module(&module.assembly()),
        library_calls: module.intrinsics().iter().filter_map(|name| library_function_for(name)).collect(),
        has_printf_formats: !module.table(PRINTF_FORMATS).is_empty(),
        debug_detail: module.debug_detail(),
        is_openmp: model::is_openmp_device_module(&module),
        code_object_version: super::version_flags().find_map(|flag| module.flag(flag)),
    })
}

fn load_bodies<'a>(context: &'a Context, bitcode: &'a [u8]) -> Result<Module<'a>> {
    let mut module = context.load_lazily(bitcode)?;
    module.materialize_bodies(|_| true)?;
    Ok(module)
}

/// clang 19 writes an invalid wrapper for each thread-local variable for AMD. It does no harm unless a slice takes
/// it, and each slice is verified again.
fn verify_what_is_used(bitcode: &[u8]) -> Result<()> {
    let context = Context::default();
    let mut module = load_bodies(&context, bitcode)?;
    module.drop_definitions(|value| value.is_function() && binding(value) == Binding::Odr && !value.is_used());
    module.verify_code()
}

/// The symbols of a module, while their descriptions are filled in.
struct Table<'m, 'ctx> {
    module: &'m Module<'ctx>,
    values: Vec<Value<'m>>,
    numbers: HashMap<Value<'m>, usize>,
    /// One for each value.
    symbols: Vec<Symbol>,
}

impl<'m, 'ctx> Table<'m, 'ctx> {
    fn of(module: &'m Module<'ctx>) -> Self {
        let values = module.symbols();
        let numbers = values.iter().copied().zip(0..).collect();
        let symbols = values.iter().map(|&value| describe(module, value)).collect();
        Self { module, values, numbers, symbols }
    }

    /// `None` for what is no symbol, such as one of LLVM's own lists.
    fn number(&self, value: Value<'m>) -> Option<usize> {
        self.numbers.get(&value.without_casts()).copied()
    }

    /// LLVM keeps the users of each value, and the slicer wants what each symbol uses. This turns the one into the other.
    fn add_references(&mut self) {
        for used in 0..self.values.len() {
            let value = self.values[used];
            for (user, usage) in uses::users_of(value) {
                let Some(user) = self.number(user) else { continue };
                self.refer(user, used, usage != Usage::NonEscaping);
                // Code works a difference out as it runs. HIP's `printf` does so for the length of its format.
                if usage == Usage::Distance && !self.values[user].is_function() {
                    self.bond(user, used, ImplicitDependency::Distance);
                }
            }
            let partner = value.attachment("associated").and_then(|operands| self.number(*operands.first()?));
            if let Some(partner) = partner {
                self.refer(used, partner, true);
                self.bond(used, partner, ImplicitDependency::Metadata);
            }
        }
        for symbol in &mut self.symbols {
            symbol.references.sort_unstable();
            symbol.references.dedup();
        }
    }

    fn refer(&mut self, user: usize, used: usize, escapes: bool) {
        self.symbols[user].references.push(Reference { symbol: used.into(), escapes });
    }

    fn bond(&mut self, one: usize, other: usize, bond: ImplicitDependency) {
        self.symbols[one].implicit_dependency = Some(bond);
        self.symbols[other].implicit_dependency = Some(bond);
    }

    fn mark_retained(&mut self) {
        for item in USED_LISTS.iter().flat_map(|list| self.module.list(list)) {
            if let Some(number) = self.number(item) {
                // Such a list would keep all its kernels in one slice, in an order that changes with each compile.
                let is_list = model::is_host_use_list(&self.symbols[number].name);
                let items = self.symbols[number].references.iter().map(|item| item.symbol.index());
                for kept in if is_list { items.collect() } else { vec![number] } {
                    self.symbols[kept].retained = true;
                }
            }
        }
    }

    /// An annotation makes a function a kernel, and a variable a texture, a surface or a managed one.
    fn read_annotations(&mut self) {
        for row in super::annotation_tables().flat_map(|table| self.module.table(table)) {
            let Some(subject) = row.first().copied().flatten().and_then(|value| self.number(value)) else { continue };
            let subject = &mut self.symbols[subject];
            if subject.kind == SymbolKind::Variable {
                subject.implicit_dependency = Some(ImplicitDependency::Metadata);
            } else if row.iter().flatten().any(|field| field.metadata_text().is_some_and(|text| text == "kernel")) {
                subject.kind = SymbolKind::Kernel;
            }
        }
    }

    /// Counts each function's instructions, and notes the calls that bear on slicing.
    fn scan_bodies(&mut self, triple: &str) {
        for (function, symbol) in self.values.iter().zip(&mut self.symbols).filter(|(value, _)| value.is_function()) {
            let instructions = function.instructions();
            symbol.size = instructions.len() as u64;
            symbol.structural_hash =
                if model::is_kernel_name(&symbol.name) { structural_hash(&instructions) } else { 0 };
            for instruction in instructions {
                note_call(instruction, symbol, triple);
            }
        }
    }

    fn add_sycl_traits(&mut self) {
        for (&value, symbol) in self.values.iter().zip(&mut self.symbols).filter(|(value, _)| !value.is_declaration()) {
            symbol.sycl = Some(sycl::traits(value).into());
        }
    }

    /// Each item of the lists is a priority, a function and a key.
    fn initializers(&self) -> Vec<Initializer> {
        let items = INITIALIZER_LISTS.iter().flat_map(|list| self.module.list(list));
        let described = items.filter_map(|item| {
            let fields = item.operands();
            let symbol_in = |field: usize| Some(self.number(*fields.get(field)?)?.into());
            Some(Initializer { function: symbol_in(1)?, key: symbol_in(2) })
        });
        described.collect()
    }

    fn processors_of_kernels(&self) -> BTreeSet<String> {
        let kernels = self.values.iter().zip(&self.symbols).filter(|(_, symbol)| symbol.is_defined_kernel());
        kernels.filter_map(|(kernel, _)| kernel.attribute("target-cpu")).collect()
    }
}

fn structural_hash(instructions: &[Value]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for instruction in instructions {
        instruction.opcode().map(|opcode| opcode as u32).hash(&mut hasher);
        instruction.operands().into_iter().filter_map(Value::as_integer).for_each(|number| number.hash(&mut hasher));
    }
    hasher.finish()
}

/// If `instruction` is a call, notes what it means for its `caller`.
fn note_call(instruction: Value, caller: &mut Symbol, triple: &str) {
    let Some(callee) = instruction.callee() else { return };
    if let Some(text) = callee.assembly_text() {
        assembly::add_inline(caller.assembly.get_or_insert_default(), &text, triple);
    } else if callee.without_casts().is_global() {
        let name = callee.name();
        caller.calls_indirectly |= model::passes_unknown_callback(instruction, &name);
        // A type test asks the least, so it hides no other bond.
        caller.implicit_dependency = caller
            .implicit_dependency
            .into_iter()
            .chain(bond_of_calling(&name))
            .min_by_key(|&bond| bond == ImplicitDependency::TypeTest);
    } else {
        caller.calls_indirectly = true;
    }
}

fn bond_of_calling(callee: &str) -> Option<ImplicitDependency> {
    if callee.starts_with("llvm.type.") || callee.starts_with("llvm.public.type.") {
        return Some(ImplicitDependency::TypeTest);
    }
    target::families().any(|family| family.ir.scheduler_hint() == Some(callee)).then_some(ImplicitDependency::Scheduler)
}

/// The name that C gives to what `intrinsic` does, if it has one.
fn library_function_for(intrinsic: &str) -> Option<String> {
    let mut words = intrinsic.split('.').skip(1);
    let (operation, operand) = (words.next()?, words.next()?);
    let suffixes = [("f32", "f"), ("f64", ""), ("f80", "l"), ("f128", "l"), ("p0", "")];
    suffixes.iter().find(|(kind, _)| operand.ends_with(kind)).map(|(_, suffix)| format!("{operation}{suffix}"))
}
