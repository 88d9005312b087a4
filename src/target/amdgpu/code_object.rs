//! The metadata notes of an AMDGPU code object. Each object brings one.

use crate::formats::elf_edit::Elf;
use crate::formats::figures::KernelResources;
use crate::formats::host::parse;
use crate::formats::{Result, pad_to};
use crate::llvm::Rewriter;
use object::read::elf::SectionHeader;
use rmpv::Value;
use serde::Deserialize;
use std::collections::BTreeMap;

pub const NOTE_SECTION: &str = ".note";
const OWNER: &[u8] = b"AMDGPU";
const NT_AMDGPU_METADATA: u32 = 32;

#[derive(Deserialize)]
struct Note {
    /// Such as `amdgcn-amd-amdhsa--gfx90a:xnack+`.
    #[serde(rename = "amdhsa.target")]
    target: Option<String>,
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<Kernel>,
}

#[derive(Deserialize)]
struct Kernel {
    #[serde(rename = ".name")]
    name: String,
    #[serde(rename = ".vgpr_count")]
    vector_registers: Option<u32>,
    #[serde(rename = ".sgpr_count")]
    scalar_registers: Option<u32>,
    #[serde(rename = ".agpr_count")]
    accumulation_registers: Option<u32>,
    #[serde(rename = ".vgpr_spill_count")]
    vector_spills: Option<u32>,
    #[serde(rename = ".sgpr_spill_count")]
    scalar_spills: Option<u32>,
    #[serde(rename = ".private_segment_fixed_size")]
    stack_bytes: Option<u32>,
    #[serde(rename = ".uses_dynamic_stack")]
    stack_unbounded: Option<bool>,
    #[serde(rename = ".group_segment_fixed_size")]
    shared_bytes: Option<u32>,
    #[serde(rename = ".max_flat_workgroup_size")]
    max_threads: Option<u32>,
    #[serde(rename = ".wavefront_size")]
    wavefront_size: Option<u32>,
    #[serde(rename = ".workgroup_processor_mode")]
    workgroup_processor_mode: Option<Flag>,
}

/// LLVM writes some flags as numbers.
#[derive(Deserialize)]
#[serde(untagged)]
enum Flag {
    Bool(bool),
    Number(u32),
}

/// What a note gives one kernel.
#[derive(Clone, Copy, PartialEq)]
pub struct Budget {
    /// With the accumulation registers, where one file holds both.
    pub all_vector_registers: u64,
    pub accumulation_registers: u64,
    pub scalar_registers: u64,
    pub stack_bytes: u64,
    /// `None` before version 5 of the code object.
    pub dynamic_stack: Option<bool>,
}

fn write_note(contents: &[u8], out: &mut Vec<u8>) {
    let header = [OWNER.len() as u32 + 1, contents.len() as u32, NT_AMDGPU_METADATA];
    out.extend(header.into_iter().flat_map(u32::to_le_bytes).chain(OWNER.iter().copied()).chain([0]));
    pad_to(out, 4);
    out.extend(contents);
    pad_to(out, 4);
}

fn metadata_notes(bytes: &[u8]) -> Result<Vec<&[u8]>> {
    let object::File::Elf64(file) = parse(bytes)? else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for section in file.elf_section_table().iter() {
        for note in section.notes(file.endian(), bytes)?.into_iter().flatten() {
            let note = note?;
            let is_metadata = (note.name(), note.n_type(file.endian()).0) == (OWNER, NT_AMDGPU_METADATA);
            found.extend(is_metadata.then(|| note.desc()));
        }
    }
    Ok(found)
}

fn notes(bytes: &[u8]) -> Result<Vec<Note>> {
    metadata_notes(bytes)?.into_iter().map(|note| Ok(rmp_serde::from_slice(note)?)).collect()
}

/// The metadata note of `object`, with each kernel's record as `change` leaves it.
fn with_kernels(object: &[u8], mut change: impl FnMut(&mut Value) -> Result<()>) -> Result<Vec<u8>> {
    let mut section = Vec::new();
    for note in metadata_notes(object)? {
        let mut metadata = rmpv::decode::read_value(&mut &*note).map_err(std::io::Error::from)?;
        if let Some(Value::Array(kernels)) = field_mut(&mut metadata, "amdhsa.kernels") {
            kernels.iter_mut().try_for_each(&mut change)?;
        }
        let mut contents = Vec::new();
        rmpv::encode::write_value(&mut contents, &metadata).expect("a vector has room");
        write_note(&contents, &mut section);
    }
    Ok(section)
}

/// The metadata note of `object`, with each kernel's budget as `change` returns it.
pub fn with_budgets(object: &[u8], mut change: impl FnMut(&str, Budget) -> Result<Budget>) -> Result<Vec<u8>> {
    with_kernels(object, |kernel| change_budget(kernel, &mut change))
}

/// `object`, with other names for the kernels in its metadata note.
pub fn with_names(object: &[u8], rename: Rewriter) -> Result<Vec<u8>> {
    let note = with_kernels(object, |kernel| {
        for key in [".name", ".symbol", ".device_enqueue_symbol"] {
            let Some(field) = field_mut(kernel, key) else { continue };
            if let Some(name) = field.as_str().and_then(rename) {
                *field = name.into();
            }
        }
        Ok(())
    })?;
    let mut elf = Elf::read(object)?;
    elf.replace_contents(NOTE_SECTION, note);
    Ok(elf.write())
}

fn change_budget(kernel: &mut Value, change: impl FnOnce(&str, Budget) -> Result<Budget>) -> Result<()> {
    const NUMBERS: [&str; 4] = [".vgpr_count", ".agpr_count", ".sgpr_count", ".private_segment_fixed_size"];
    const DYNAMIC_STACK: &str = ".uses_dynamic_stack";
    let [all_vector_registers, accumulation_registers, scalar_registers, stack_bytes] =
        NUMBERS.map(|name| kernel[name].as_u64().unwrap_or_default());
    let dynamic_stack = kernel[DYNAMIC_STACK].as_bool();
    let stated = Budget { all_vector_registers, accumulation_registers, scalar_registers, stack_bytes, dynamic_stack };
    let new = change(kernel[".name"].as_str().unwrap_or_default(), stated)?;

    let numbers = [new.all_vector_registers, new.accumulation_registers, new.scalar_registers, new.stack_bytes];
    let flag = new.dynamic_stack.map(|flag| (DYNAMIC_STACK, Value::from(flag)));
    for (name, value) in NUMBERS.into_iter().zip(numbers.map(Value::from)).chain(flag) {
        // A processor with no accumulation registers has no such field.
        if let Some(field) = field_mut(kernel, name) {
            *field = value;
        }
    }
    Ok(())
}

fn field_mut<'v>(map: &'v mut Value, name: &str) -> Option<&'v mut Value> {
    let Value::Map(fields) = map else { return None };
    fields.iter_mut().find(|(key, _)| key.as_str() == Some(name)).map(|(_, value)| value)
}

pub fn arch(bytes: &[u8]) -> Option<String> {
    notes(bytes).ok()?.into_iter().find_map(|note| Some(note.target?.split_once("--")?.1.to_owned()))
}

pub fn add_figures(bytes: &[u8], kernels: &mut BTreeMap<String, KernelResources>) -> Result<()> {
    for stated in notes(bytes)?.into_iter().flat_map(|note| note.kernels) {
        let Some(kernel) = kernels.get_mut(&stated.name) else { continue };
        *kernel = KernelResources {
            registers: stated.vector_registers,
            scalar_registers: stated.scalar_registers,
            accumulation_registers: stated.accumulation_registers,
            spill_bytes: stated.vector_spills.and_then(|registers| registers.checked_mul(4)),
            vector_spills: stated.vector_spills,
            scalar_spills: stated.scalar_spills,
            stack_bytes: stated.stack_bytes,
            stack_unbounded: stated.stack_unbounded,
            shared_bytes: stated.shared_bytes,
            max_threads: stated.max_threads,
            wavefront_size: stated.wavefront_size,
            workgroup_processor_mode: (stated.workgroup_processor_mode)
                .map(|flag| matches!(flag, Flag::Bool(true) | Flag::Number(1..))),
            ..kernel.clone()
        };
    }
    Ok(())
}
