//! What one symbol of a module says of itself. `summary.rs` adds how it bears on the others.

use super::digest;
use crate::llvm::{Linkage, Module, Value, Visibility};
use crate::model;
use crate::symbols::{self, Binding, ImplicitDependency, Symbol, SymbolKind};
use crate::target;
use blake3::Hash;

/// Hashing a larger constant again for each of its users would cost more than it saves.
const LARGEST_COMPARED_CONSTANT: u64 = 1024;

pub fn describe(module: &Module, value: Value) -> Symbol {
    let (kind, binding) = (kind(value), binding(value));
    let size = if kind == SymbolKind::Variable { module.size_of(value) } else { 0 };
    let constant = value.is_constant_variable();
    Symbol {
        name: value.name(),
        kind,
        binding,
        visible: !value.is_local() && value.visibility() != Visibility::Hidden && !is_omittable(value),
        protected: value.visibility() == Visibility::Protected,
        retained: kind == SymbolKind::Variable && !value.is_declaration() && symbols::is_c_identifier(&value.section()),
        comdat: value.comdat(),
        size,
        alignment: value.alignment(),
        address_space: value.address_space(),
        constant,
        unnamed_address: value.has_unnamed_address(),
        externally_initialized: value.is_externally_initialized(),
        never_inlined: value.has_enum_attribute("noinline"),
        section: section(value),
        implicit_dependency: bond(value),
        digest: if binding == Binding::Odr { digest_of_copy(module, value, kind) } else { None },
        ..Symbol::default()
    }
}

fn kind(value: Value) -> SymbolKind {
    if value.is_variable() {
        SymbolKind::Variable
    } else if value.is_function() {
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

/// Whether a linker may leave it out of the image's symbols: whoever uses it has a copy, and cannot tell them apart.
fn is_omittable(value: Value) -> bool {
    let never_changes = !value.is_variable() || value.is_constant_variable();
    let has_no_identity = value.has_unnamed_address() || value.has_locally_unnamed_address() && never_changes;
    value.linkage() == Linkage::LinkOnceODR && has_no_identity
}

/// For an inline function or a small constant, if the only local symbols that it reaches are small constants too.
fn digest_of_copy(module: &Module, value: Value, kind: SymbolKind) -> Option<Hash> {
    let is_small_constant =
        |value: Value| value.is_constant_variable() && module.size_of(value) <= LARGEST_COMPARED_CONSTANT;
    if kind == SymbolKind::Function || is_small_constant(value) {
        digest::hash_definitions(&[value], is_small_constant)
    } else {
        None
    }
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

fn bond(value: Value) -> Option<ImplicitDependency> {
    if value.is_function() && value.users().into_iter().any(Value::is_block_address) {
        Some(ImplicitDependency::LabelAddress)
    } else {
        (value.is_variable() && value.attachment("type").is_some()).then_some(ImplicitDependency::TypeTest)
    }
}
