//! Host bitcode, as `-flto` writes it: the device code that it embeds, and its symbols.

use super::symbol::binding;
use crate::formats::entries::{self, Entry, Field, Layout};
use crate::formats::host::{Embedded, HostSymbols, OFFLOAD_SECTION, old_style_target};
use crate::llvm::{Context, Module, Result, Value};
use crate::symbols::Binding;
use bytes::Bytes;

/// Whether `bitcode` is worth opening for device code. Names are plain bytes in every version's string table.
pub fn may_embed(bitcode: &[u8]) -> bool {
    memchr::memmem::find(bitcode, b"llvm.embedded.object").is_some()
}

pub fn embedded(bitcode: &[u8]) -> Result<Vec<Embedded>> {
    let context = Context::default();
    let module = context.load_lazily(bitcode)?;
    let found = module.symbols().into_iter().filter_map(|variable| {
        let section = variable.section();
        let data = Bytes::copy_from_slice(
            variable.initializer()?.as_bytes().filter(|_| section.starts_with(OFFLOAD_SECTION))?,
        );
        Embedded::named(&section, data)
    });
    Ok(found.collect())
}

pub fn symbols(bitcode: &[u8]) -> Result<HostSymbols> {
    let context = Context::default();
    let module = context.load_lazily(bitcode)?;
    let mut found = HostSymbols::default();
    for value in module.symbols() {
        let name = value.name().trim_start_matches('\x01').to_owned();
        match binding(value) {
            Binding::Local | Binding::WeakUndefined => {}
            Binding::Undefined | Binding::AvailableExternally => found.undefined.push(name),
            Binding::Common => found.common.push(name),
            Binding::Weak | Binding::Odr | Binding::Strong => found.defined.push(name),
        }
        found.entries.extend(entry(&module, value));
    }
    Ok(found)
}

fn entry(module: &Module, variable: Value) -> Option<Entry> {
    let section = entries::Section::named(&variable.section())?;
    let fields = variable.initializer()?.operands();
    let layout = Layout { section, wide: module.size_of(variable) == Layout::SHARED.record_size() };
    let field = |field| fields.get(layout.index(field)?).copied();
    let name = field(Field::Name)?.without_casts().initializer().and_then(Value::as_bytes).unwrap_or_default();
    Some(Entry {
        layout,
        model: layout.model(field(Field::Model).and_then(Value::as_integer).unwrap_or_default() as u16),
        name: String::from_utf8_lossy(name).trim_end_matches('\0').to_owned(),
        size: field(Field::Size)?.as_integer()?,
        flags: field(Field::Flags)?.as_integer()? as u32,
        symbol: (!variable.is_local()).then(|| variable.name()),
    })
}

/// `bitcode` with `package` added, as `-fembed-offload-object` adds it.
pub fn embed(bitcode: &[u8], packages: &[Bytes]) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load(bitcode)?;
    for package in packages {
        module.embed_object(package, OFFLOAD_SECTION);
    }
    Ok(module.to_bitcode())
}

/// `bitcode` after `edit` has overwritten its strings and its embedded device code.
pub fn edit_byte_arrays(bitcode: &[u8], edit: impl Fn(&mut [u8])) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load(bitcode)?;
    module.edit_byte_arrays(edit);
    Ok(module.to_bitcode())
}

/// `bitcode` without the device code that LLVM 14 embedded.
pub fn strip_old_style(bitcode: &[u8]) -> Result<Vec<u8>> {
    let context = Context::default();
    let mut module = context.load(bitcode)?;
    let is_device_code = |value: Value| value.is_variable() && old_style_target(&value.section()).is_some();
    for list in super::USED_LISTS {
        module.retain_in_list(list, |item| !is_device_code(item.without_casts()));
    }
    module.drop_definitions(is_device_code);
    Ok(module.to_bitcode())
}
