//! Registers SYCL images with upstream clang's runtime of LLVM 23 and later, which takes one offload container.

use super::Image;
use crate::formats::container::{self, ImageKind, ImageWithValues};
use crate::model::ir::IrWriter;
use crate::model::{Host, Model};
use crate::target::Target;

/// Returns the container that holds `images` and the names of their kernels. Returns no bytes if there is no image,
/// since LLVM refuses a container without one.
pub(super) fn write(target: &Target, images: &[Image]) -> Vec<u8> {
    if images.is_empty() {
        return Vec::new();
    }

    let mut described = Vec::new();
    for image in images {
        let values = vec![
            ("triple", target.triple.as_str().into()),
            ("arch", target.processor().into()),
            ("symbols", symbol_table(&image.entry_points)),
        ];
        described.push(ImageWithValues { kind: ImageKind::SPIRV, model: Model::Sycl, values, code: &image.code });
    }
    container::write_version_2(&described)
}

/// Serializes `names` as LLVM's `sycl::writeSymbolTable` does: their count, then the offset and the length of each, and
/// then the names, each with a NUL. The numbers have 32 bits.
fn symbol_table(names: &[String]) -> Vec<u8> {
    let names_offset = size_of::<u32>() * (1 + 2 * names.len());
    let mut numbers = vec![names.len()];
    let mut text = Vec::new();
    for name in names {
        numbers.extend([names_offset + text.len(), name.len()]);
        text.extend(name.as_bytes());
        text.push(0);
    }
    numbers.into_iter().flat_map(|number| (number as u32).to_le_bytes()).chain(text).collect()
}

/// Adds `container` to the module, with a constructor that registers it and a destructor that unregisters it.
pub(in crate::model) fn register_container<'a>(ir: &mut IrWriter<'a>, host: &Host, container: &'a [u8]) {
    if !container.is_empty() {
        let start = ir.add_container(host, container);
        ir.add_outermost_calls("__sycl_register_lib", "__sycl_unregister_lib", &start, Some(container.len()));
    }
}
