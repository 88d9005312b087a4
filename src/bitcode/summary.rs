//! Makes the [`Summary`] of a bitcode module: its symbols, and how each uses the others.

use super::uses::{self, Usage};
use super::{
    AMDGPU_SCHEDULER_HINT, CODE_OBJECT_VERSION, INITIALIZER_LISTS, NVVM_ANNOTATIONS, PRINTF_FORMATS, USED_LISTS,
    assembly,
};
use crate::llvm::{Context, Linkage, Module, Value, Visibility};
use crate::symbols::{self, Binding, Bond, Initializer, Kind, Reference, Summary, Symbol};
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Printing a larger initializer to compare it would cost more than it saves.
const LARGEST_FINGERPRINTED_VARIABLE: u64 = 1024;

pub fn triple(bitcode: &[u8]) -> Result<String, String> {
    Ok(Context::default().load_lazily(bitcode)?.triple())
}

/// The names that `bitcode` defines, without reading its code.
pub fn index(bitcode: &[u8]) -> Result<Vec<String>, String> {
    let context = Context::default();
    let module = context.load_lazily(bitcode)?;
    let defined = module.symbols().into_iter().filter(|&symbol| binding(symbol).is_global_definition());
    Ok(defined.map(Value::name).collect())
}

pub fn summarize(bitcode: &[u8]) -> Result<Summary, String> {
    let context = Context::default();
    let module = load_bodies(&context, bitcode)?;
    module.verify_code().or_else(|_| verify_what_is_used(bitcode))?;
    let (values, triple) = (module.symbols(), module.triple());
    let numbers: HashMap<Value, u32> = values.iter().copied().zip(0..).collect();
    let number = |value: Value| numbers.get(&value.without_casts()).copied();
    let mut symbols: Vec<Symbol> = values.iter().map(|&value| describe(&module, value)).collect();

    for (&value, symbol) in values.iter().zip(0..) {
        for (user, usage) in uses::users_of(value) {
            let Some(user) = number(user) else { continue };
            symbols[user as usize].references.push(Reference { symbol, observes: usage != Usage::Blind });
            if usage == Usage::Distance {
                [user, symbol].into_iter().for_each(|end| symbols[end as usize].bond = Some(Bond::Distance));
            }
        }
        if let Some(partner) = value.attachment("associated").and_then(|operands| number(*operands.first()?)) {
            symbols[symbol as usize].references.push(Reference { symbol: partner, observes: true });
            [symbol, partner].into_iter().for_each(|end| symbols[end as usize].bond = Some(Bond::Metadata));
        }
    }
    for symbol in &mut symbols {
        symbol.references.sort_unstable();
        symbol.references.dedup();
    }
    for used in USED_LISTS.iter().flat_map(|list| module.list(list)).filter_map(number) {
        symbols[used as usize].retained = true;
    }
    for row in module.table(NVVM_ANNOTATIONS) {
        if let Some(subject) = row.first().copied().flatten().and_then(number) {
            read_annotation(&row, &mut symbols[subject as usize]);
        }
    }
    if triple.starts_with("spir") {
        for (&value, symbol) in values.iter().zip(&mut symbols).filter(|(value, _)| !value.is_declaration()) {
            symbol.sycl = Some(super::sycl::traits(value).into());
        }
    }
    for (&function, symbol) in values.iter().zip(&mut symbols).filter(|(value, _)| value.is_function()) {
        scan_body(function, symbol, &triple);
    }
    let is_defined_kernel = |symbol: &Symbol| symbol.kind == Kind::Kernel && symbol.binding.is_global_definition();
    let kernels = values.iter().zip(&symbols).filter(|(_, symbol)| is_defined_kernel(symbol));
    let processors = kernels.filter_map(|(kernel, _)| kernel.attribute("target-cpu")).collect();

    let initializers = INITIALIZER_LISTS.iter().flat_map(|list| module.list(list)).filter_map(|item| {
        let fields = item.operands();
        Some(Initializer { function: number(*fields.get(1)?)?, key: fields.get(2).copied().and_then(number) })
    });
    Ok(Summary {
        source: module.source_name(),
        triple,
        initializers: initializers.collect(),
        symbols,
        assembly: assembly::of_module(&module.assembly()),
        library_calls: module.intrinsics().iter().filter_map(|name| library_function_for(name)).collect(),
        processors,
        has_printf_formats: !module.table(PRINTF_FORMATS).is_empty(),
        is_openmp: module.flag("openmp-device").is_some(),
        code_object_version: module.flag(CODE_OBJECT_VERSION),
    })
}

fn load_bodies<'a>(context: &'a Context, bitcode: &'a [u8]) -> Result<Module<'a>, String> {
    let mut module = context.load_lazily(bitcode)?;
    module.materialize_bodies(|_| true)?;
    Ok(module)
}

/// clang 19 writes an invalid wrapper for each thread-local variable on AMDGPU. It does no harm unless a slice takes
/// it, and each slice is verified again.
fn verify_what_is_used(bitcode: &[u8]) -> Result<(), String> {
    let context = Context::default();
    let mut module = load_bodies(&context, bitcode)?;
    module.drop_definitions(|value| value.is_function() && binding(value) == Binding::Odr && !value.is_used());
    module.verify_code()
}

pub(super) fn binding(value: Value) -> Binding {
    match value.linkage() {
        Linkage::LLVMExternalWeakLinkage => Binding::WeakUndefined,
        _ if value.is_declaration() => Binding::Undefined,
        Linkage::LLVMAvailableExternallyLinkage => Binding::Inlinable,
        Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage => Binding::Local,
        Linkage::LLVMLinkOnceODRLinkage | Linkage::LLVMWeakODRLinkage => Binding::Odr,
        Linkage::LLVMLinkOnceAnyLinkage | Linkage::LLVMWeakAnyLinkage => Binding::Weak,
        Linkage::LLVMCommonLinkage => Binding::Common,
        _ => Binding::Strong,
    }
}

fn describe(module: &Module, value: Value) -> Symbol {
    let (name, binding) = (value.name(), binding(value));
    // On a CPU an OpenMP kernel is an ordinary function that the runtime finds by its name.
    let named_as_kernel = name.starts_with(crate::names::OPENMP_KERNEL_PREFIX) && binding.is_global_definition();
    let kind = match value {
        _ if value.is_variable() => Kind::Variable,
        _ if value.has_kernel_convention() || value.is_function() && named_as_kernel => Kind::Kernel,
        _ if value.is_function() => Kind::Function,
        _ if value.is_alias() && value.has_function_type() => Kind::FunctionAlias,
        _ => Kind::OtherAlias,
    };
    let constant = value.is_constant_variable();
    let omittable = value.linkage() == Linkage::LLVMLinkOnceODRLinkage
        && (value.has_unnamed_address() || value.has_locally_unnamed_address() && (constant || kind != Kind::Variable));
    let size = if kind == Kind::Variable { module.size_of(value) } else { 0 };
    let fingerprint = match value.initializer() {
        Some(initializer) if constant && size <= LARGEST_FINGERPRINTED_VARIABLE => Some(fingerprint(initializer)),
        _ if binding == Binding::Odr && kind == Kind::Function => Some(value.structural_hash()),
        _ => None,
    };
    Symbol {
        name,
        kind,
        binding,
        visible: !value.is_local() && value.visibility() != Visibility::LLVMHiddenVisibility && !omittable,
        protected: value.visibility() == Visibility::LLVMProtectedVisibility,
        retained: kind == Kind::Variable && !value.is_declaration() && symbols::is_c_identifier(&value.section()),
        comdat: value.comdat(),
        size,
        alignment: value.alignment(),
        address_space: value.address_space(),
        constant,
        unnamed_address: value.has_unnamed_address(),
        externally_initialized: value.is_externally_initialized(),
        calls_indirectly: false,
        section: section(value),
        assembly: None,
        bond: bond(value),
        fingerprint,
        references: Vec::new(),
        sycl: None,
    }
}

/// Hashes the data of a constant. The symbols that it names are left to its references.
fn fingerprint(constant: Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    let mut pending = vec![constant];
    while let Some(value) = pending.pop() {
        let operands = if value.is_global() { continue } else { value.operands() };
        if operands.is_empty() {
            value.print().hash(&mut hasher);
        }
        pending.extend(operands);
    }
    hasher.finish()
}

/// `#pragma clang section` gives a variable one of these in place of a section.
const SECTION_ATTRIBUTES: [&str; 4] = ["bss-section", "data-section", "rodata-section", "relro-section"];

fn section(value: Value) -> Option<String> {
    if value.is_declaration() || value.is_alias() {
        return None;
    }
    // What stands in `llvm.metadata` is never written out.
    let stated = Some(value.section()).filter(|name| !name.is_empty() && name != "llvm.metadata");
    stated.or_else(|| SECTION_ATTRIBUTES.iter().find_map(|name| value.attribute(name)))
}

fn bond(value: Value) -> Option<Bond> {
    if value.is_function() && value.users().into_iter().any(Value::is_block_address) {
        Some(Bond::LabelAddress)
    } else {
        (value.is_variable() && value.attachment("type").is_some()).then_some(Bond::TypeTest)
    }
}

/// An annotation makes a function a kernel, and a variable a texture, a surface or a managed one.
fn read_annotation(row: &[Option<Value>], subject: &mut Symbol) {
    if subject.kind == Kind::Variable {
        subject.bond = Some(Bond::Metadata);
    } else if row.iter().flatten().any(|field| field.metadata_text().is_some_and(|text| text == "kernel")) {
        subject.kind = Kind::Kernel;
    }
}

/// Counts a function's instructions, and notes those that bear on slicing.
fn scan_body(function: Value, symbol: &mut Symbol, triple: &str) {
    let instructions = function.instructions();
    symbol.size = instructions.len() as u64;
    for call in instructions {
        let Some(callee) = call.callee() else { continue };
        if let Some(text) = callee.assembly_text() {
            assembly::add_inline(symbol.assembly.get_or_insert_default(), &text, triple);
        } else if callee.without_casts().is_global() {
            let name = callee.name();
            symbol.calls_indirectly |= uses::hands_over_unknown_callback(call, &name);
            if name.starts_with("llvm.type.") || name.starts_with("llvm.public.type.") {
                symbol.bond = symbol.bond.or(Some(Bond::TypeTest));
            } else if name == AMDGPU_SCHEDULER_HINT {
                symbol.bond = symbol.bond.or(Some(Bond::Scheduler));
            }
        } else {
            symbol.calls_indirectly = true;
        }
    }
}

/// The name that C gives to what `intrinsic` does, if it has one.
fn library_function_for(intrinsic: &str) -> Option<String> {
    let mut words = intrinsic.split('.').skip(1);
    let (operation, operand) = (words.next()?, words.next()?);
    let suffixes = [("f32", "f"), ("f64", ""), ("f80", "l"), ("f128", "l"), ("p0", "")];
    suffixes.iter().find(|(kind, _)| operand.ends_with(kind)).map(|(_, suffix)| format!("{operation}{suffix}"))
}
