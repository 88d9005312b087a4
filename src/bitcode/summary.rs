//! Makes the [`Summary`] of a bitcode module: its symbols, and how each uses the others.

use super::{CODE_OBJECT_VERSION, INITIALIZER_LISTS, NVVM_ANNOTATIONS, PRINTF_FORMATS, USED_LISTS};
use crate::llvm::{Context, Linkage, Module, Opcode, Value, Visibility};
use crate::symbols::{self, Binding, Initializer, Kind, Reference, Summary, Symbol};
use std::collections::{HashMap, HashSet};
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
    let module = context.load(bitcode)?;
    module.verify().or_else(|_| verify_what_is_used(bitcode))?;
    let values = module.symbols();
    let numbers: HashMap<Value, u32> = values.iter().copied().zip(0..).collect();
    let number = |value: Value| numbers.get(&value.without_casts()).copied();
    let mut symbols: Vec<Symbol> = values.iter().map(|&value| describe(&module, value)).collect();

    for (&value, symbol) in values.iter().zip(0..) {
        for (user, observes) in users_of(value) {
            if let Some(user) = number(user) {
                symbols[user as usize].references.push(Reference { symbol, observes });
            }
        }
    }
    for symbol in &mut symbols {
        symbol.references.sort_unstable();
        symbol.references.dedup();
    }
    for used in USED_LISTS.iter().flat_map(|list| module.list(list)).filter_map(number) {
        symbols[used as usize].retained = true;
    }
    for kernel in annotated_kernels(&module).filter_map(number) {
        symbols[kernel as usize].kind = Kind::Kernel;
    }
    if module.triple().starts_with("spir") {
        for (&value, symbol) in values.iter().zip(&mut symbols).filter(|(value, _)| !value.is_declaration()) {
            symbol.sycl = Some(super::sycl::traits(value).into());
        }
    }
    let assembly = module.assembly();
    scan_calls(&values, &mut symbols, &assembly);

    let initializers = INITIALIZER_LISTS.iter().flat_map(|list| module.list(list)).filter_map(|item| {
        let fields = item.operands();
        Some(Initializer { function: number(*fields.get(1)?)?, key: fields.get(2).copied().and_then(number) })
    });
    Ok(Summary {
        source: module.source_name(),
        triple: module.triple(),
        initializers: initializers.collect(),
        symbols,
        assembly_words: symbols::words(&assembly).map(str::to_owned).collect(),
        has_printf_formats: !module.table(PRINTF_FORMATS).is_empty(),
        is_openmp: module.flag("openmp-device").is_some(),
        code_object_version: module.flag(CODE_OBJECT_VERSION),
    })
}

/// clang 19 writes an invalid wrapper for each thread-local variable on AMDGPU. It does no harm unless a slice takes
/// it, and each slice is verified again.
fn verify_what_is_used(bitcode: &[u8]) -> Result<(), String> {
    let context = Context::default();
    let mut module = context.load(bitcode)?;
    module.drop_definitions(|value| value.is_function() && binding(value) == Binding::Odr && !value.is_used());
    module.verify()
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
        retained: kind == Kind::Variable && !value.is_declaration() && symbols::is_c_identifier(&value.section()),
        comdat: value.comdat(),
        size,
        alignment: value.alignment(),
        address_space: value.address_space(),
        constant,
        unnamed_address: value.has_unnamed_address(),
        externally_initialized: value.is_externally_initialized(),
        calls_indirectly: false,
        pinned: value.is_function() && value.users().into_iter().any(Value::is_block_address),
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

fn annotated_kernels<'m>(module: &'m Module) -> impl Iterator<Item = Value<'m>> {
    module.table(NVVM_ANNOTATIONS).into_iter().filter_map(|row| {
        let is_kernel = row.iter().flatten().any(|field| field.metadata_text().is_some_and(|text| text == "kernel"));
        row.first().copied().flatten().filter(|function| is_kernel && function.is_function())
    })
}

/// The globals that use `global`, each with whether that use observes it.
pub(super) fn users_of(global: Value) -> Vec<(Value, bool)> {
    let is_code = global.has_function_type();
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    // Each item is a pointer derived from `global`, or a constant that holds it for observation.
    let mut pending = vec![(global, false)];
    while let Some((pointer, observed)) = pending.pop() {
        for user in pointer.users() {
            let derives = user.is_pointer_cast()
                || !is_code && user.opcode() == Some(Opcode::LLVMGetElementPtr) && user.operands()[0] == pointer;
            match user.parent_function() {
                Some(function) if derives => {
                    found.push((function, observed));
                    if seen.insert((user, observed)) {
                        pending.push((user, observed));
                    }
                }
                Some(function) => found.push((function, observed || !only_calls_or_reads(user, pointer, is_code))),
                None if user.is_global() => found.push((user, observed || !(is_code && user.is_alias()))),
                None if seen.insert((user, observed)) => pending.push((user, observed || !derives)),
                None => {}
            }
        }
    }
    found
}

fn only_calls_or_reads(instruction: Value, pointer: Value, is_code: bool) -> bool {
    let Some(callee) = instruction.callee() else { return !is_code && instruction.is_plain_load() };
    let operands = instruction.operands();
    let used_once = operands.iter().filter(|&&operand| operand == pointer).count() == 1;
    let calls = |prefix| callee.is_function() && callee.name().starts_with(prefix);
    if is_code {
        // OpenMP's runtime calls the regions and callbacks that it is given, and forgets them with the launch.
        callee == pointer && used_once || calls("__kmpc_")
    } else {
        let is_volatile = || operands.get(3).and_then(|flag| flag.as_integer()) != Some(0);
        calls("llvm.memcpy.") && used_once && operands[1] == pointer && !is_volatile()
    }
}

/// Counts instructions, and finds indirect calls and inline assembly that names symbols.
fn scan_calls(values: &[Value], symbols: &mut [Symbol], module_assembly: &str) {
    let module_words: HashSet<&str> = symbols::words(module_assembly).collect();
    let by_name: HashMap<String, usize> = symbols
        .iter()
        .enumerate()
        .filter(|(_, symbol)| symbol.retained)
        .map(|(at, symbol)| (symbol.name.clone(), at))
        .collect();
    for (at, value) in values.iter().enumerate().filter(|(_, value)| value.is_function()) {
        let instructions = value.instructions();
        symbols[at].size = instructions.len() as u64;
        for callee in instructions.into_iter().filter_map(Value::callee) {
            let Some(text) = callee.assembly_text() else {
                symbols[at].calls_indirectly |= !callee.without_casts().is_global();
                continue;
            };
            symbols[at].pinned |= !module_words.is_empty();
            for &named in symbols::words(&text).filter_map(|word| by_name.get(word)) {
                symbols[at].pinned = true;
                symbols[named].pinned = true;
            }
        }
    }
    for symbol in symbols.iter_mut().filter(|symbol| module_words.contains(symbol.name.as_str())) {
        symbol.pinned = true;
    }
}
