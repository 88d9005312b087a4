//! Builds the host object that holds the linked device images, and registers them with their runtime at start-up.

use crate::error::{Error, Result};
use crate::formats::elf_edit::{APPENDED_SECTION_ALIGNMENT, Elf};
use crate::llvm::{self, Context, FileType, Machine, MachineSpec, Module};
use crate::model::{self, Blob, Host, Package, RegistrationModule};
use std::collections::BTreeMap;
use std::io::{self, Read, Write};

/// Images of this many bytes in all are *large*. They are written straight to the object's file, since LLVM would copy
/// them several times. They are also laid out apart from the program, whose code reaches its data with 32-bit offsets.
const MIN_LARGE_IMAGE_BYTES: usize = 1 << 30;

pub struct Registration<'a> {
    /// The object file for the host linker, up to the contents of `large_sections`.
    object: Vec<u8>,
    large_sections: BTreeMap<&'static str, LargeSection<'a>>,
    /// The IR that the object was compiled from, without the bytes of the images.
    pub text: String,
}

/// The contents of a section that holds large images.
#[derive(Default)]
struct LargeSection<'a> {
    /// The images, each with its offset in the section.
    blobs: Vec<(u64, Blob<'a>)>,
    size: u64,
}

impl Registration<'_> {
    /// Writes the object file.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.object)?;
        let mut position = self.object.len() as u64;
        for section in self.large_sections.values() {
            let start = position.next_multiple_of(APPENDED_SECTION_ALIGNMENT);
            for (offset, blob) in &section.blobs {
                io::copy(&mut io::repeat(0).take(start + offset - position), out)?;
                out.write_all(blob.bytes)?;
                position = start + offset + blob.bytes.len() as u64;
            }
        }
        Ok(())
    }

    /// Returns the names of the sections that must not lie between the program's code and its data.
    pub fn large_section_names(&self) -> Vec<&'static str> {
        self.large_sections.keys().copied().collect()
    }
}

/// Builds the registration object for `packages`, each of which holds the images for one runtime.
pub fn build<'a>(host: &Host, packages: &'a [Package]) -> Result<Registration<'a>> {
    let RegistrationModule { text, mut blobs } = model::registration_module(host, packages)?;
    let what = "the registration object";

    let image_bytes: usize = blobs.iter().map(|blob| blob.bytes.len()).sum();
    let mut large_sections: BTreeMap<&str, LargeSection> = BTreeMap::new();
    if image_bytes >= MIN_LARGE_IMAGE_BYTES && !host.is_coff() {
        for blob in blobs.drain(..) {
            let section = large_sections.entry(blob.section).or_default();
            let offset = section.size.next_multiple_of(blob.alignment.into());
            section.size = offset + blob.bytes.len() as u64;
            section.blobs.push((offset, blob));
        }
    }

    let mut object =
        compile(host.triple, &text, &blobs, &large_sections).map_err(|cause| Error::compile(what, cause))?;
    if !large_sections.is_empty() {
        let sizes: Vec<(&str, u64)> = large_sections.iter().map(|(&name, section)| (name, section.size)).collect();
        object = Elf::read(&object).map_err(|cause| Error::compile(what, cause))?.write_before_large_sections(&sizes);
    }
    Ok(Registration { object, large_sections, text })
}

/// Compiles the IR `text` to an object, with the images of `blobs` in it. Each of those names the variable that `text`
/// declares for its bytes. Each of the `large_sections` gets one byte in place of its images.
fn compile(
    triple: &str,
    text: &str,
    blobs: &[Blob],
    large_sections: &BTreeMap<&str, LargeSection>,
) -> llvm::Result<Vec<u8>> {
    let context = Context::default();
    let machine = Machine::new(&MachineSpec { triple: triple.to_owned(), opt_level: 0, ..MachineSpec::default() })?;
    let mut module = context.parse("offlink.registration", text.as_bytes())?;
    machine.set_module_target(&mut module);

    for blob in blobs {
        module.fill_placeholders(&[(&blob.name, 0)], blob.bytes, blob.section, blob.alignment);
    }
    for (name, section) in large_sections {
        add_stand_in(&mut module, name, section);
    }
    module.erase_unused();

    module.verify()?;
    machine.emit(&mut module, FileType::Object)
}

fn add_stand_in(module: &mut Module, name: &str, section: &LargeSection) {
    let placeholders: Vec<(&str, u64)> =
        section.blobs.iter().map(|(offset, blob)| (blob.name.as_str(), *offset)).collect();
    let alignment = section.blobs.iter().map(|(_, blob)| blob.alignment).fold(1, u32::max);
    module.fill_placeholders(&placeholders, &[1], name, alignment);
}
