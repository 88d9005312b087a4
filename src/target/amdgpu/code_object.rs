//! The metadata notes of an AMDGPU code object. Each slice brings one.

use crate::formats::Result;
use crate::formats::figures::Figures;
use crate::formats::host::parse;
use object::read::elf::SectionHeader;
use serde::Deserialize;
use std::collections::BTreeMap;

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

fn notes(bytes: &[u8]) -> Result<Vec<Note>> {
    let object::File::Elf64(file) = parse(bytes)? else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for section in file.elf_section_table().iter() {
        for note in section.notes(file.endian(), bytes)?.into_iter().flatten() {
            let note = note?;
            if note.name() == b"AMDGPU" && note.n_type(file.endian()).0 == NT_AMDGPU_METADATA {
                found.push(rmp_serde::from_slice(note.desc())?);
            }
        }
    }
    Ok(found)
}

pub fn arch(bytes: &[u8]) -> Option<String> {
    notes(bytes).ok()?.into_iter().find_map(|note| Some(note.target?.split_once("--")?.1.to_owned()))
}

pub fn add_figures(bytes: &[u8], kernels: &mut BTreeMap<String, Figures>) -> Result<()> {
    for stated in notes(bytes)?.into_iter().flat_map(|note| note.kernels) {
        let Some(kernel) = kernels.get_mut(&stated.name) else { continue };
        *kernel = Figures {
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
