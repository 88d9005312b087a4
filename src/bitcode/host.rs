//! Reads and edits host bitcode, as `-flto` writes it: the device code that it embeds, its symbols, and its offload
//! entries, which are the records by which host code names a kernel or a device variable.

use super::symbol::binding;
use crate::formats::entries::{self, Field, Layout, OffloadEntry};
use crate::formats::host::{Embedded, HostSymbols, OFFLOAD_SECTION, old_style_target};
use crate::formats::protections::{self, Protection};
use crate::llvm::{Context, Module, Result, Value};
use crate::symbols::Binding;
use bytes::Bytes;

/// Returns whether `bitcode` may embed device code, without parsing it. Clang embeds device code in a variable of this
/// name, and every LLVM version stores names as plain bytes.
pub fn may_embed(bitcode: &[u8]) -> bool {
    memchr::memmem::find(bitcode, b"llvm.embedded.object").is_some()
}

/// Returns the device code that `bitcode` embeds.
pub fn embedded(bitcode: &[u8]) -> Result<Vec<Embedded>> {
    let context = Context::default();
    let module = context.load_lazily(bitcode)?;

    let mut found = Vec::new();
    for variable in module.symbols() {
        let section = variable.section();
        if section.starts_with(OFFLOAD_SECTION)
            && let Some(bytes) = variable.initializer().and_then(Value::as_bytes)
            && let Some(device_code) = Embedded::from_section(&section, Bytes::copy_from_slice(bytes))
        {
            found.push(device_code);
        }
    }
    Ok(found)
}

/// Returns the global symbols that `bitcode` defines and needs, and its offload entries.
pub fn symbols(bitcode: &[u8]) -> Result<HostSymbols> {
    let context = Context::default();
    let module = context.load_lazily(bitcode)?;

    let mut found = HostSymbols::default();
    for value in module.symbols() {
        // A leading `\x01` tells LLVM not to mangle the name, and is not part of the symbol.
        let name = value.name().trim_start_matches('\x01').to_owned();
        match binding(value) {
            Binding::Local | Binding::WeakUndefined => {}
            Binding::Undefined | Binding::AvailableExternally => found.undefined.push(name),
            Binding::Common => found.common.push(name),
            Binding::Weak | Binding::Odr | Binding::Strong => found.defined.push(name),
        }
        if let Some(entry) = read_offload_entry(&module, value) {
            found.entries.push(entry);
        }
    }
    Ok(found)
}

/// Returns the control-flow protections that the module flags of `bitcode` ask for.
pub fn protections(bitcode: &[u8]) -> Result<Vec<&'static Protection>> {
    let context = Context::default();
    let mut module = context.load_lazily(bitcode)?;
    // This reads the metadata, and no function.
    module.materialize_bodies(|_| false)?;
    Ok(protections::ALL.iter().filter(|protection| module.flag(protection.module_flag).unwrap_or(0) != 0).collect())
}

/// Reads the offload entry that `variable` holds. Returns `None` if it holds none.
pub(super) fn read_offload_entry(module: &Module, variable: Value) -> Option<OffloadEntry> {
    let section = entries::EntrySection::from_name(&variable.section())?;
    let fields = variable.initializer()?.operands();
    // LLVM 20 made the entries larger, so the size of the variable tells which layout it has.
    let layout = Layout { section, wide: module.size_of(variable) == Layout::SHARED.record_size() };
    let field = |field| fields.get(layout.index(field)?).copied();

    let name_variable = field(Field::Name)?.without_casts();
    let name = name_variable.initializer().and_then(Value::as_bytes).unwrap_or_default();
    // Only the larger layout has a field for the programming model, such as OpenMP or CUDA.
    let offload_kind = field(Field::Model).and_then(Value::as_integer).unwrap_or_default();
    Some(OffloadEntry {
        layout,
        model: layout.model(offload_kind as u16),
        name: String::from_utf8_lossy(name).trim_end_matches('\0').to_owned(),
        size: field(Field::Size)?.as_integer()?,
        flags: field(Field::Flags)?.as_integer()? as u32,
        symbol: if variable.is_local() { None } else { Some(variable.name()) },
        position: None,
    })
}

/// Returns `bitcode` with each of `packages` added, as `-fembed-offload-object` adds a file.
pub fn embed(bitcode: &[u8], packages: &[Bytes]) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load(bitcode)?;
    for package in packages {
        module.embed_object(package, OFFLOAD_SECTION);
    }
    Ok(module.to_bitcode())
}

/// Returns `bitcode` after `edit` has overwritten each byte array of the module. Those arrays hold the module's strings
/// and its embedded device code.
pub fn edit_byte_arrays(bitcode: &[u8], edit: impl Fn(&mut [u8])) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load(bitcode)?;
    module.edit_byte_arrays(edit);
    Ok(module.to_bitcode())
}

/// Returns `bitcode` without the device code that is embedded as LLVM 14 did it, in a section for each target.
pub fn strip_old_style(bitcode: &[u8]) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load(bitcode)?;
    for list in super::USED_LISTS {
        module.retain_in_list(list, |element| !is_old_style_device_code(element.without_casts()));
    }
    module.drop_definitions(is_old_style_device_code);
    Ok(module.to_bitcode())
}

fn is_old_style_device_code(value: Value) -> bool {
    value.is_variable() && old_style_target(&value.section()).is_some()
}
