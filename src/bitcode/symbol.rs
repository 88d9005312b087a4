//! Describes one symbol of a module by itself, for the module's summary: the record of the module's symbols that the
//! rest of the link reads instead of the module's code. `summary.rs` adds the symbol's references to others.

use super::{digest, usage};
use crate::llvm::{Linkage, Module, Value, Visibility};
use crate::model;
use crate::symbols::{self, Binding, ImplicitDependency, Parameters, Symbol, SymbolKind};
use crate::target;
use blake3::Hash;

/// The size of the largest constant that is hashed. The hash only lets a separately compiled module use its own file's
/// copy of a definition. That is not worth hashing a larger constant again for each of its users.
const MAX_HASHED_CONSTANT_BYTES: u64 = 1024;

/// The attributes that `#pragma clang section` gives a variable in place of a section.
const SECTION_ATTRIBUTES: [&str; 4] = ["bss-section", "data-section", "rodata-section", "relro-section"];

/// Describes the global `value`. The fields that depend on its instructions or its references keep their defaults.
pub fn describe(module: &Module, value: Value) -> Symbol {
    let kind = symbol_kind(value);
    let binding = binding(value);
    let is_variable = kind == SymbolKind::Variable;
    let never_inlined = value.has_enum_attribute("noinline");
    Symbol {
        name: value.name(),
        kind,
        binding,
        visible: !value.is_local() && value.visibility() != Visibility::Hidden && !is_omittable(value),
        protected: value.visibility() == Visibility::Protected,
        // If a section's name is a C identifier, the linker defines `__start_` and `__stop_` symbols for it. Code can
        // reach the variable through those without naming it.
        retained: is_variable && !value.is_declaration() && symbols::is_c_identifier(&value.section()),
        comdat: value.comdat(),
        size: if is_variable { module.size_of(value) } else { 0 },
        alignment: value.alignment(),
        address_space: value.address_space(),
        constant: value.is_constant_variable(),
        unnamed_address: value.has_unnamed_address(),
        externally_initialized: value.is_externally_initialized(),
        never_inlined,
        never_returns: value.has_enum_attribute("noreturn"),
        usage: usage::find_usage(value),
        parameters: if never_inlined { usage::describe_parameters(value) } else { Parameters::default() },
        section: explicit_section(value),
        implicit_dependency: implicit_dependency(value),
        digest: if binding == Binding::Odr { hash_odr_definition(module, value, kind) } else { None },
        ..Symbol::default()
    }
}

fn symbol_kind(value: Value) -> SymbolKind {
    if value.is_variable() {
        SymbolKind::Variable
    } else if value.is_function() {
        // On a CPU a kernel is an ordinary function, and only its name shows that it is a kernel.
        let is_named_as_kernel = model::is_kernel_name(&value.name()) && binding(value).is_global_definition();
        if target::has_kernel_convention(value) || is_named_as_kernel {
            SymbolKind::Kernel
        } else {
            SymbolKind::Function
        }
    } else if value.is_alias() && value.has_function_type() {
        SymbolKind::FunctionAlias
    } else {
        SymbolKind::OtherAlias
    }
}

/// Returns the linkage of `value`, reduced to what symbol resolution distinguishes.
pub fn binding(value: Value) -> Binding {
    match value.linkage() {
        Linkage::ExternalWeak => Binding::WeakUndefined,
        _ if value.is_declaration() => Binding::Undefined,
        Linkage::AvailableExternally => Binding::AvailableExternally,
        Linkage::Internal | Linkage::Private => Binding::Local,
        Linkage::LinkOnceODR | Linkage::WeakODR => Binding::Odr,
        Linkage::LinkOnceAny | Linkage::WeakAny => Binding::Weak,
        Linkage::Common => Binding::Common,
        _ => Binding::Strong,
    }
}

/// Returns whether a linker may leave `value` out of the symbol table, like LLVM's `canBeOmittedFromSymbolTable`: each
/// module that uses the symbol has a copy of it, and the program cannot tell the copies apart.
fn is_omittable(value: Value) -> bool {
    let never_changes = !value.is_variable() || value.is_constant_variable();
    let is_address_insignificant =
        value.has_unnamed_address() || (value.has_locally_unnamed_address() && never_changes);
    value.linkage() == Linkage::LinkOnceODR && is_address_insignificant
}

/// Returns a hash that is equal for equal copies of an inline function, a small constant or a variable in shared
/// memory. Returns `None` for other definitions, and for one that reaches a local symbol which is not a small constant.
fn hash_odr_definition(module: &Module, value: Value, kind: SymbolKind) -> Option<Hash> {
    let is_group_shared = kind == SymbolKind::Variable && value.address_space() == symbols::GROUP_SHARED_ADDRESS_SPACE;
    if kind != SymbolKind::Function && !is_group_shared && !is_small_constant(module, value) {
        return None;
    }
    let digest = digest::hash_definitions(&[value], |local| is_small_constant(module, local))?;
    Some(digest.hash)
}

fn is_small_constant(module: &Module, value: Value) -> bool {
    value.is_constant_variable() && module.size_of(value) <= MAX_HASHED_CONSTANT_BYTES
}

/// Returns the section that the program chose for the definition `value`, if it chose one.
pub fn explicit_section(value: Value) -> Option<String> {
    if value.is_declaration() || value.is_alias() {
        return None;
    }

    let section = value.section();
    // The contents of `llvm.metadata` are never written to an object.
    if !section.is_empty() && section != "llvm.metadata" {
        return Some(section);
    }
    SECTION_ATTRIBUTES.iter().find_map(|name| value.attribute(name))
}

/// Returns why `value` must share a module with other symbols, as far as that shows without reading any instruction.
fn implicit_dependency(value: Value) -> Option<ImplicitDependency> {
    if value.is_function() && value.users().into_iter().any(Value::is_block_address) {
        Some(ImplicitDependency::LabelAddress)
    } else if value.is_variable() && value.attachment("type").is_some() {
        // `!type` metadata marks a virtual table that type tests consult.
        Some(ImplicitDependency::TypeTest)
    } else {
        None
    }
}
