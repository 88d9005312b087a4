//! Joins the parts of a slice, and gives each symbol the linkage that resolution chose.

use super::CODE_OBJECT_VERSION;
use crate::llvm::{Context, Linkage, Machine, Module, Value, Visibility};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// What becomes of a global symbol in one slice. A definition with no role becomes internal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Role {
    /// Defined here, and keeps its name in the image. If it is `looked_up`, a runtime must find it there.
    Export { looked_up: bool },
    /// Defined here for other slices alone.
    Share,
    /// Defined elsewhere. A definition that is here too is only for folding.
    Import { hidden: bool },
    /// A weak reference that nothing defines.
    Null,
}

/// How the owner of a variable defines it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Shape {
    pub address_space: u32,
    pub size: u64,
    pub alignment: u32,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Bindings {
    pub roles: BTreeMap<String, Role>,
    /// For imported GPU variables. A declaration may say otherwise: clang moves a `const` definition to constant memory.
    pub shapes: BTreeMap<String, Shape>,
    /// New names for shared symbols whose own are not valid in PTX.
    pub renames: BTreeMap<String, String>,
    /// Common symbols that another input wants aligned more strictly.
    pub alignments: BTreeMap<String, u32>,
    /// Variables that the host may set, though the prevailing definition does not say so.
    pub settable: BTreeSet<String>,
    /// For a slice whose own parts do not state it: lld joins only objects of one version.
    pub code_object_version: Option<u64>,
}

/// Makes one module of `parts`, for `machine`.
pub fn join<'c>(context: &'c Context, machine: &Machine, parts: &[&[u8]]) -> Result<Module<'c>, String> {
    let mut joined = context.parse("offlink", b"")?;
    machine.adopt(&mut joined);
    parts.iter().try_for_each(|part| add(context, machine, &mut joined, part))?;
    Ok(joined)
}

pub fn add<'c>(context: &'c Context, machine: &Machine, joined: &mut Module<'c>, part: &[u8]) -> Result<(), String> {
    let mut module = context.load(part)?;
    // Libraries such as libdevice spell the triple and the layout in their own way.
    machine.adopt(&mut module);
    joined.link(module)
}

pub fn bind(module: &mut Module, bindings: &Bindings) {
    for (name, &Shape { address_space, size, alignment }) in &bindings.shapes {
        let differs = |declared: Value| (declared.address_space(), module.size_of(declared)) != (address_space, size);
        if module.variable(name).is_some_and(differs) {
            module.redeclare(name, address_space, size, alignment);
        }
    }
    for value in module.symbols().into_iter().filter(|value| !value.is_local()) {
        let name = value.name();
        apply(value, bindings.roles.get(&name).copied());
        if let Some(&alignment) = bindings.alignments.get(&name) {
            value.set_alignment(alignment);
        }
        if bindings.settable.contains(&name) && value.is_variable() {
            value.mark_externally_initialized();
        }
        if let Some(new_name) = bindings.renames.get(&name) {
            value.set_name(new_name);
        }
    }
    if let (Some(version), None) = (bindings.code_object_version, module.flag(CODE_OBJECT_VERSION)) {
        module.add_flag(CODE_OBJECT_VERSION, version);
    }
}

fn apply(value: Value, role: Option<Role>) {
    match role {
        None if value.is_declaration() || value.linkage() == Linkage::LLVMAvailableExternallyLinkage => {}
        None => value.set_linkage(Linkage::LLVMInternalLinkage),
        Some(Role::Export { looked_up }) => {
            if looked_up && value.visibility() == Visibility::LLVMHiddenVisibility {
                value.set_visibility(Visibility::LLVMProtectedVisibility);
            }
        }
        Some(Role::Share) => {
            value.set_linkage(Linkage::LLVMExternalLinkage);
            value.set_visibility(Visibility::LLVMHiddenVisibility);
        }
        Some(Role::Import { hidden }) => {
            if value.is_declaration() {
                value.set_linkage(Linkage::LLVMExternalLinkage);
            } else {
                value.mark_constant();
                value.set_linkage(Linkage::LLVMAvailableExternallyLinkage);
            }
            // The linker gives a symbol the strictest visibility among its uses, so an export must not be hidden here.
            value.set_visibility(if hidden {
                Visibility::LLVMHiddenVisibility
            } else {
                Visibility::LLVMProtectedVisibility
            });
        }
        Some(Role::Null) => value.replace_uses_with_null(),
    }
}

/// Makes declarations of the variables that were here only to be folded. NVPTX would write them out as weak copies.
pub fn drop_folded_variables(module: &mut Module) {
    module.drop_definitions(|value| value.is_variable() && value.linkage() == Linkage::LLVMAvailableExternallyLinkage);
}

/// The names that `module` still needs from elsewhere.
pub fn imports(module: &Module) -> Vec<String> {
    let needed = |value: &Value| {
        let declared = value.is_declaration() || value.linkage() == Linkage::LLVMAvailableExternallyLinkage;
        declared && value.is_used() && value.linkage() != Linkage::LLVMExternalWeakLinkage
    };
    module.symbols().into_iter().filter(needed).map(Value::name).collect()
}
