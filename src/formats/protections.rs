//! The control-flow protections that a host object was compiled with, such as x86's IBT or AArch64's BTI.
//!
//! An ELF object lists them in its note `.note.gnu.property`, and bitcode in its module flags. A linker marks its
//! output with a protection only if every input has it, so one unmarked object turns it off for the whole program.

use super::Result;
use object::elf::{self, GnuPropertyType};
use object::read::elf::{ElfFile, FileHeader, SectionHeader};
use object::{Architecture, File, Object};

/// One protection, as ELF and LLVM IR spell it.
pub struct Protection {
    /// The property of the note that holds `bit`.
    property: GnuPropertyType,
    bit: u32,
    /// The module flag that makes LLVM set the bit. For x86, it also makes LLVM protect the code.
    pub module_flag: &'static str,
    /// The attribute that makes LLVM protect a function, or nothing if the module flag does that.
    pub function_attribute: &'static str,
}

pub const ALL: &[Protection] = &[
    Protection {
        property: elf::GNU_PROPERTY_X86_FEATURE_1_AND,
        bit: elf::GNU_PROPERTY_X86_FEATURE_1_IBT,
        module_flag: "cf-protection-branch",
        function_attribute: "",
    },
    Protection {
        property: elf::GNU_PROPERTY_X86_FEATURE_1_AND,
        bit: elf::GNU_PROPERTY_X86_FEATURE_1_SHSTK,
        module_flag: "cf-protection-return",
        function_attribute: "",
    },
    Protection {
        property: elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
        bit: elf::GNU_PROPERTY_AARCH64_FEATURE_1_BTI,
        module_flag: "branch-target-enforcement",
        function_attribute: r#""branch-target-enforcement""#,
    },
    Protection {
        property: elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
        bit: elf::GNU_PROPERTY_AARCH64_FEATURE_1_PAC,
        module_flag: "sign-return-address",
        function_attribute: r#""sign-return-address"="non-leaf" "sign-return-address-key"="a_key""#,
    },
    Protection {
        property: elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
        bit: GNU_PROPERTY_AARCH64_FEATURE_1_GCS,
        module_flag: "guarded-control-stack",
        function_attribute: r#""guarded-control-stack""#,
    },
];

const GNU_PROPERTY_AARCH64_FEATURE_1_GCS: u32 = 1 << 2;

/// Returns the protections that the notes of `file` claim. Only ELF has such notes.
pub fn of_object(file: &File) -> Result<Vec<&'static Protection>> {
    // Each processor gives the numbers of properties its own meanings.
    let property = match file.architecture() {
        Architecture::X86_64 | Architecture::X86_64_X32 | Architecture::I386 => elf::GNU_PROPERTY_X86_FEATURE_1_AND,
        Architecture::Aarch64 => elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
        _ => return Ok(Vec::new()),
    };
    let bits = match file {
        File::Elf32(file) => property_bits(file, property)?,
        File::Elf64(file) => property_bits(file, property)?,
        _ => 0,
    };
    Ok(ALL.iter().filter(|protection| protection.property == property && bits & protection.bit != 0).collect())
}

/// Returns the bits that any note of `file` sets in the property `wanted`.
fn property_bits<Header: FileHeader>(file: &ElfFile<Header>, wanted: GnuPropertyType) -> Result<u32> {
    let endian = file.endian();
    let mut bits = 0;
    let Some((_, section)) = file.elf_section_table().section_by_name(endian, b".note.gnu.property") else {
        return Ok(bits);
    };
    for note in section.notes(endian, file.data())?.into_iter().flatten() {
        for property in note?.gnu_properties(endian).into_iter().flatten() {
            let property = property?;
            if property.pr_type() == wanted {
                bits |= property.data_u32(endian)?;
            }
        }
    }
    Ok(bits)
}
