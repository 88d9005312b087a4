//! Reads what an image declares about each kernel, such as its resource usage. The readers are independent of offlink's
//! own, since those are being tested.

use object::{Object, ObjectSection, ObjectSymbol, SectionFlags};
use rmpv::Value;
use std::collections::BTreeMap;

/// For each kernel's symbol, the name and the value of each field.
pub type KernelFields = BTreeMap<String, BTreeMap<String, String>>;

/// The fields of AMD's kernel descriptor and where each starts, as in LLVM's AMDHSAKernelDescriptor.h.
const DESCRIPTOR_FIELDS: [(&str, usize); 12] = [
    ("group_segment_fixed_size", 0),
    ("private_segment_fixed_size", 4),
    ("kernarg_size", 8),
    ("reserved0", 12),
    (CODE_OFFSET, 16),
    ("reserved1", 24),
    ("compute_pgm_rsrc3", 44),
    ("compute_pgm_rsrc1", 48),
    ("compute_pgm_rsrc2", 52),
    ("kernel_code_properties", 56),
    ("kernarg_preload", 58),
    ("reserved3", 60),
];
const CODE_OFFSET: &str = "kernel_code_entry_byte_offset";
const DESCRIPTOR_SIZE: usize = 64;
const NT_AMDGPU_METADATA: usize = 32;

/// The attributes of a cubin's `.nv.info.<kernel>` that a launch depends on, as `cuobjdump -elf` names them.
const CUBIN_ATTRIBUTES: [(&str, u8); 3] =
    [("EIATTR_MAX_THREADS", 0x05), ("EIATTR_CRS_STACK_SIZE", 0x1E), ("EIATTR_NUM_BARRIERS", 0x4C)];
/// The format of an attribute whose second half-word is the size of its value, and not the value.
const EIFMT_SVAL: u8 = 4;

fn little_endian(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// Reads each kernel's descriptor, and its record in the metadata notes, from an AMD code object.
pub fn read_code_object(image: &[u8]) -> KernelFields {
    let file = object::File::parse(image).unwrap();
    let mut kernels = KernelFields::new();
    for record in kernel_records(&file) {
        let symbol = file.symbol_by_name(record[".symbol"].as_str().unwrap()).unwrap();
        let section = file.section_by_index(symbol.section_index().unwrap()).unwrap();
        let descriptor = section.data_range(symbol.address(), DESCRIPTOR_SIZE as u64).unwrap().unwrap();
        let mut fields = descriptor_fields(descriptor);
        for (key, value) in record.as_map().unwrap() {
            fields.insert(format!("note {}", key.as_str().unwrap()), value.to_string());
        }
        let earlier = kernels.insert(record[".name"].as_str().unwrap().to_owned(), fields);
        assert!(earlier.is_none(), "the notes have two records of {}", record[".name"]);
    }
    kernels
}

/// Returns the fields of a kernel descriptor, without the code's offset, which may differ between links.
fn descriptor_fields(descriptor: &[u8]) -> BTreeMap<String, String> {
    let mut fields = BTreeMap::new();
    let mut end = DESCRIPTOR_SIZE;
    for (name, start) in DESCRIPTOR_FIELDS.into_iter().rev() {
        let bytes = &descriptor[start..end];
        end = start;
        if name.ends_with("_size") {
            fields.insert(format!("descriptor {name}"), little_endian(bytes).to_string());
        } else if name != CODE_OFFSET {
            let digits: String = bytes.iter().rev().map(|byte| format!("{byte:02x}")).collect();
            fields.insert(format!("descriptor {name}"), format!("0x{digits}"));
        }
    }
    fields
}

/// Returns the kernel records of all metadata notes. An image has a note from each of its objects.
fn kernel_records(file: &object::File) -> Vec<Value> {
    let mut records = Vec::new();
    let mut notes = file.section_by_name(".note").unwrap().data().unwrap();
    while !notes.is_empty() {
        let [name_size, size, kind] = [0, 4, 8].map(|at| little_endian(&notes[at..at + 4]));
        let start = 12 + name_size.next_multiple_of(4);
        if kind == NT_AMDGPU_METADATA {
            let metadata = rmpv::decode::read_value(&mut &notes[start..start + size]).unwrap();
            records.extend(metadata["amdhsa.kernels"].as_array().unwrap().iter().cloned());
        }
        notes = &notes[start + size.next_multiple_of(4)..];
    }
    records
}

/// Reads each kernel's resource usage and attributes from a cubin. `usage` is what `cuobjdump -res-usage` prints for it.
pub fn read_cubin(image: &[u8], usage: &str) -> KernelFields {
    let file = object::File::parse(image).unwrap();
    let mut kernels = KernelFields::new();
    for entry in usage.split(" Function ").skip(1) {
        let (symbol, counts) = entry.split_once(":\n").unwrap();
        // Only a kernel has a bank of constants for its parameters.
        if !counts.contains("CONSTANT[0]") {
            continue;
        }
        let mut fields = cubin_attributes(&file, symbol);
        for (name, value) in counts.split_whitespace().filter_map(|count| count.split_once(':')) {
            // The other banks hold literals of the code, which does differ.
            if name == "CONSTANT[0]" || !name.starts_with("CONSTANT") {
                fields.insert(format!("cubin {name}"), value.to_owned());
            }
        }
        kernels.insert(symbol.to_owned(), fields);
    }
    kernels
}

/// Returns the attributes of `kernel` that a launch depends on.
fn cubin_attributes(file: &object::File, kernel: &str) -> BTreeMap<String, String> {
    let mut attributes = BTreeMap::new();
    // Some processors have the count of barriers here, and others in an attribute.
    if let SectionFlags::Elf { sh_flags, .. } = file.section_by_name(&format!(".text.{kernel}")).unwrap().flags() {
        attributes.insert("cubin SHF_BARRIERS".to_owned(), (sh_flags.0 >> 20 & 0x7F).to_string());
    }
    let mut rest = file.section_by_name(&format!(".nv.info.{kernel}")).unwrap().data().unwrap();
    while !rest.is_empty() {
        let size = if rest[0] == EIFMT_SVAL { little_endian(&rest[2..4]) } else { 0 };
        let value = if rest[0] == EIFMT_SVAL { &rest[4..4 + size] } else { &rest[2..4] };
        if let Some((name, _)) = CUBIN_ATTRIBUTES.iter().find(|(_, code)| *code == rest[1]) {
            let words: Vec<usize> = value.chunks(4).map(little_endian).collect();
            attributes.insert(format!("cubin {name}"), format!("{words:?}"));
        }
        rest = &rest[4 + size..];
    }
    attributes
}
