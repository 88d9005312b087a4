//! The metadata notes of an AMDGPU code object. Each slice brings one.

use super::host::{damaged, parse};
use object::read::elf::SectionHeader;
use serde::Deserialize;

const NT_AMDGPU_METADATA: u32 = 32;

#[derive(Deserialize)]
struct Note {
    /// Such as `amdgcn-amd-amdhsa--gfx90a:xnack+`.
    #[serde(rename = "amdhsa.target")]
    target: Option<String>,
}

fn notes(bytes: &[u8]) -> Result<Vec<Note>, String> {
    let object::File::Elf64(file) = parse(bytes)? else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for section in file.elf_section_table().iter() {
        for note in section.notes(file.endian(), bytes).map_err(damaged)?.into_iter().flatten() {
            let note = note.map_err(damaged)?;
            if note.name() == b"AMDGPU" && note.n_type(file.endian()).0 == NT_AMDGPU_METADATA {
                found.push(rmp_serde::from_slice(note.desc()).map_err(|error| format!("damaged metadata: {error}"))?);
            }
        }
    }
    Ok(found)
}

pub fn arch(bytes: &[u8]) -> Option<String> {
    notes(bytes).ok()?.into_iter().find_map(|note| Some(note.target?.split_once("--")?.1.to_owned()))
}
