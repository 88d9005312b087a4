//! Reads and rewrites the metadata notes of an AMDGPU code object.
//!
//! A note is a MessagePack map with a record for each kernel, which the runtime reads. Each object has one note, and a
//! linked code object has those of all its objects.

use crate::formats::elf_edit::Elf;
use crate::formats::host::parse;
use crate::formats::resources::KernelResources;
use crate::formats::{Result, pad_to};
use crate::llvm::Rewriter;
use object::read::elf::SectionHeader;
use rmpv::Value;
use serde::Deserialize;
use std::collections::BTreeMap;

pub const NOTE_SECTION: &str = ".note";
const OWNER: &[u8] = b"AMDGPU";
const NT_AMDGPU_METADATA: u32 = 32;
/// The bytes of stack that one thread needs to spill a vector register.
const REGISTER_BYTES: u32 = 4;

/// The fields of a metadata note that offlink reads.
#[derive(Deserialize)]
struct Note {
    /// The triple and the target ID, such as `amdgcn-amd-amdhsa--gfx90a:xnack+`. The triple has four parts, of which
    /// the last is empty, or from LLVM 23 on `unknown`.
    #[serde(rename = "amdhsa.target")]
    target: Option<String>,
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<KernelRecord>,
}

#[derive(Deserialize)]
struct KernelRecord {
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

/// A boolean field. LLVM writes some of those as numbers.
#[derive(Deserialize)]
#[serde(untagged)]
enum Flag {
    Bool(bool),
    Number(u32),
}

impl Flag {
    fn into_bool(self) -> bool {
        matches!(self, Self::Bool(true) | Self::Number(1..))
    }
}

/// The registers and the stack that a note gives one kernel.
#[derive(Clone, Copy, PartialEq)]
pub struct Allocation {
    /// The vector registers, with the accumulation registers too on a processor that has one register file for both.
    pub all_vector_registers: u64,
    pub accumulation_registers: u64,
    pub scalar_registers: u64,
    pub stack_bytes: u64,
    /// Whether the stack has no known size. Code objects before version 5 have no such flag.
    pub dynamic_stack: Option<bool>,
}

/// Appends to `section` an ELF note of AMDGPU metadata with these `contents`.
fn write_note(contents: &[u8], section: &mut Vec<u8>) {
    // The header is the size of the owner's name with its terminator, the size of the contents, and the type.
    for word in [OWNER.len() as u32 + 1, contents.len() as u32, NT_AMDGPU_METADATA] {
        section.extend(word.to_le_bytes());
    }
    section.extend(OWNER);
    section.push(0);
    pad_to(section, 4);

    section.extend(contents);
    pad_to(section, 4);
}

/// Returns the MessagePack contents of each metadata note in the ELF file `bytes`.
fn raw_notes(bytes: &[u8]) -> Result<Vec<&[u8]>> {
    let object::File::Elf64(file) = parse(bytes)? else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for section in file.elf_section_table().iter() {
        for note in section.notes(file.endian(), bytes)?.into_iter().flatten() {
            let note = note?;
            if note.name() == OWNER && note.n_type(file.endian()).0 == NT_AMDGPU_METADATA {
                found.push(note.desc());
            }
        }
    }
    Ok(found)
}

fn parse_notes(bytes: &[u8]) -> Result<Vec<Note>> {
    raw_notes(bytes)?.into_iter().map(|note| Ok(rmp_serde::from_slice(note)?)).collect()
}

/// Returns new contents for the note section of `object`, in which `edit` has been applied to each kernel's record.
fn rewrite_kernels(object: &[u8], mut edit: impl FnMut(&mut Value) -> Result<()>) -> Result<Vec<u8>> {
    let mut section = Vec::new();
    for note in raw_notes(object)? {
        let mut metadata = rmpv::decode::read_value(&mut &*note).map_err(std::io::Error::from)?;
        if let Some(Value::Array(kernels)) = field_mut(&mut metadata, "amdhsa.kernels") {
            for kernel in kernels {
                edit(kernel)?;
            }
        }

        let mut contents = Vec::new();
        rmpv::encode::write_value(&mut contents, &metadata).expect("a vector has room");
        write_note(&contents, &mut section);
    }
    Ok(section)
}

/// Returns new contents for the note section of `object`, with each kernel's allocation replaced. `change` gets a
/// kernel's name and its present allocation, and returns the new allocation.
pub fn rewrite_allocations(
    object: &[u8],
    mut change: impl FnMut(&str, Allocation) -> Result<Allocation>,
) -> Result<Vec<u8>> {
    rewrite_kernels(object, |kernel| {
        let changed = change(kernel[".name"].as_str().unwrap_or_default(), Allocation::read(kernel))?;
        changed.write(kernel);
        Ok(())
    })
}

/// Returns `object` with `rename` applied to the names of the kernels in its metadata note.
pub fn rename_kernels(object: &[u8], rename: Rewriter) -> Result<Vec<u8>> {
    let note = rewrite_kernels(object, |kernel| {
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

impl Allocation {
    fn read(kernel: &Value) -> Self {
        let number = |name: &str| kernel[name].as_u64().unwrap_or_default();
        Self {
            all_vector_registers: number(".vgpr_count"),
            accumulation_registers: number(".agpr_count"),
            scalar_registers: number(".sgpr_count"),
            stack_bytes: number(".private_segment_fixed_size"),
            dynamic_stack: kernel[".uses_dynamic_stack"].as_bool(),
        }
    }

    fn write(&self, kernel: &mut Value) {
        replace_field(kernel, ".vgpr_count", self.all_vector_registers.into());
        replace_field(kernel, ".agpr_count", self.accumulation_registers.into());
        replace_field(kernel, ".sgpr_count", self.scalar_registers.into());
        replace_field(kernel, ".private_segment_fixed_size", self.stack_bytes.into());
        if let Some(is_dynamic) = self.dynamic_stack {
            replace_field(kernel, ".uses_dynamic_stack", is_dynamic.into());
        }
    }
}

/// Sets the field `name` of `map` if the map has that field. A missing field is not added: a processor with no
/// accumulation registers has no field for them.
fn replace_field(map: &mut Value, name: &str, value: Value) {
    if let Some(field) = field_mut(map, name) {
        *field = value;
    }
}

fn field_mut<'v>(map: &'v mut Value, name: &str) -> Option<&'v mut Value> {
    let Value::Map(fields) = map else { return None };
    fields.iter_mut().find(|(key, _)| key.as_str() == Some(name)).map(|(_, value)| value)
}

/// Returns the target ID, such as `gfx90a:xnack+`, in the first note of `bytes` that has one.
pub fn read_arch(bytes: &[u8]) -> Option<String> {
    parse_notes(bytes).ok()?.into_iter().find_map(|note| Some(note.target?.splitn(5, '-').nth(4)?.to_owned()))
}

/// Fills in the resource usage that the notes of `bytes` record for each of `kernels`.
pub fn read_kernel_resources(bytes: &[u8], kernels: &mut BTreeMap<String, KernelResources>) -> Result<()> {
    for record in parse_notes(bytes)?.into_iter().flat_map(|note| note.kernels) {
        let Some(kernel) = kernels.get_mut(&record.name) else { continue };
        *kernel = KernelResources {
            registers: record.vector_registers,
            scalar_registers: record.scalar_registers,
            accumulation_registers: record.accumulation_registers,
            spill_bytes: record.vector_spills.and_then(|registers| registers.checked_mul(REGISTER_BYTES)),
            vector_spills: record.vector_spills,
            scalar_spills: record.scalar_spills,
            stack_bytes: record.stack_bytes,
            stack_unbounded: record.stack_unbounded,
            shared_bytes: record.shared_bytes,
            max_threads: record.max_threads,
            wavefront_size: record.wavefront_size,
            workgroup_processor_mode: record.workgroup_processor_mode.map(Flag::into_bool),
            ..kernel.clone()
        };
    }
    Ok(())
}
