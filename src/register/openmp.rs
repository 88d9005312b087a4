//! Registration with libomptarget, which reads the offload entries itself.

use super::Host;
use super::ir::Ir;
use super::package::Package;
use crate::error::{Error, Result};
use crate::formats::container::Model;
use crate::formats::host::{OFFLOAD_SECTION, RELOCATABLE_SECTION};

pub fn write<'a>(ir: &mut Ir<'a>, host: &Host, package: &'a Package) -> Result<()> {
    let layouts = host.layouts(Model::OpenMp);
    let layout = layouts.first().expect("there is always a layout");
    if let Some((object, _)) = host.entries_of(Model::OpenMp).find(|(_, entry)| entry.layout != *layout) {
        let (other, _) = host
            .entries_of(Model::OpenMp)
            .find(|(_, entry)| entry.layout == *layout)
            .expect("the layout came from an entry");
        let cause = format!(
            "its offload entries have another layout than those of {}: compile both with one version of clang",
            other.name
        );
        return Err(Error::input(&object.name, cause));
    }
    let (start, stop) = ir.bounds(layout.section);
    let section = if host.suffix.is_some() { RELOCATABLE_SECTION } else { OFFLOAD_SECTION };
    let mut images = Vec::new();
    for (bytes, image) in &package.pieces {
        let blob = ir.blob(bytes, section, 8);
        let [begin, end] =
            [image.start, image.end].map(|offset| format!("getelementptr (i8, ptr {blob}, i64 {offset})"));
        images.push(format!("[4 x ptr] [ptr {begin}, ptr {end}, ptr {start}, ptr {stop}]"));
    }
    let count = images.len();
    ir.add(&format!("@openmp.images = internal constant [{count} x [4 x ptr]] [{}]", images.join(", ")));
    ir.add(&format!("@openmp.descriptor = internal constant {{ i32, ptr, ptr, ptr }} {{ i32 {count}, ptr @openmp.images, ptr {start}, ptr {stop} }}"));
    ir.declare("void @__tgt_register_lib(ptr)");
    ir.declare("void @__tgt_unregister_lib(ptr)");
    ir.add_constructor(
        "openmp",
        "  call void @__tgt_register_lib(ptr @openmp.descriptor)",
        "  call void @__tgt_unregister_lib(ptr @openmp.descriptor)",
    );
    Ok(())
}
