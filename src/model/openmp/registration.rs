//! Writes the IR that registers OpenMP's images with libomptarget.
//!
//! The runtime takes one descriptor, which points to the images and to the *offload entries*: the records by which host
//! objects pair their kernels and variables with device names. The runtime reads the entries itself. Other programming
//! models, such as CUDA, may have their entries in the same section.

use crate::error::{Error, Result};
use crate::formats::entries::{EntrySection, Field, Layout};
use crate::model::ir::{Bounds, IrWriter};
use crate::model::package::WrappedImage;
use crate::model::{Host, Model, dropped_kernels};

/// The functions of libomptarget that the registration module calls.
pub const REGISTRATION_FUNCTIONS: [&str; 2] = ["__tgt_register_lib", "__tgt_unregister_lib"];

/// The record of an image is this many pointers: the bounds of the image, and then the bounds of the entries.
const POINTERS_PER_IMAGE: usize = 4;
/// The index of the entries' bounds, in pointers, both in the record of an image and in the descriptor.
const ENTRY_BOUNDS_INDEX: usize = 2;

/// Adds `images` to the module, with a constructor that registers them.
pub fn register<'a>(ir: &mut IrWriter<'a>, host: &Host, images: &'a [WrappedImage]) -> Result<()> {
    let layout = common_layout(host)?;
    let entries = ir.section_bounds(layout.section);
    let Bounds { start, end } = &entries;

    let mut records = Vec::new();
    for image in images {
        let image = ir.add_wrapped_image(host, image);
        records.push(format!("[4 x ptr] [ptr {}, ptr {}, ptr {start}, ptr {end}]", image.start, image.end));
    }
    let count = records.len();

    let shares_section = host
        .entries
        .iter()
        .any(|host_entry| host_entry.entry.layout == layout && host_entry.entry.model != Model::OpenMp);
    let is_dropped = dropped_kernels::define_test(ir, host, Model::OpenMp);
    let copies_entries = shares_section || is_dropped.is_some();
    let prologue =
        if copies_entries { copy_entries(ir, count, &entries, layout, is_dropped.as_deref()) } else { String::new() };
    // The prologue writes to `@openmp.images` and `@openmp.descriptor`, so with a prologue they cannot be constant.
    let storage = if copies_entries { "global" } else { "constant" };
    ir.add(&format!("@openmp.images = internal {storage} [{count} x [4 x ptr]] [{}]", records.join(", ")));
    ir.add(&format!(
        "@openmp.descriptor = internal {storage} {{ i32, ptr, ptr, ptr }} \
         {{ i32 {count}, ptr @openmp.images, ptr {start}, ptr {end} }}"
    ));

    ir.declare_function("void @__tgt_register_lib(ptr)");
    ir.declare_function("void @__tgt_unregister_lib(ptr)");
    let register_function = ir.define_registration(
        "openmp",
        &format!("{prologue}  call void @__tgt_register_lib(ptr @openmp.descriptor)"),
        "  call void @__tgt_unregister_lib(ptr @openmp.descriptor)",
    );
    ir.add_constructor(&register_function);
    Ok(())
}

/// Returns the layout of OpenMP's offload entries. Fails if two entries have different layouts, since libomptarget
/// reads the entries as one array.
fn common_layout(host: &Host) -> Result<Layout> {
    let layout = *host.layouts(Model::OpenMp).first().expect("there is always a layout");
    let matching = host.entries_of(Model::OpenMp).find(|host_entry| host_entry.entry.layout == layout);
    let differing = host.entries_of(Model::OpenMp).find(|host_entry| host_entry.entry.layout != layout);
    let (Some(matching), Some(differing)) = (matching, differing) else { return Ok(layout) };

    let cause = format!(
        "its offload entries have another layout than those of {}: compile both with one version of clang",
        matching.file
    );
    Err(Error::input(differing.file, cause))
}

/// Returns blocks that copy the entries which libomptarget is to see, and then point the descriptor and each image's
/// record at the copy. The loop copies every entry, but advances the destination only past those of OpenMP that the
/// function `is_dropped` does not recognize.
///
/// libomptarget 22 skips other models' entries in one of its tables and not in another, and then launches the wrong
/// kernel or crashes. And every release refuses an image that lacks the kernel of an entry.
fn copy_entries(
    ir: &mut IrWriter,
    image_count: usize,
    entries: &Bounds,
    layout: Layout,
    is_dropped: Option<&str>,
) -> String {
    ir.declare_function("ptr @malloc(i64)");

    let mut stores = String::new();
    for image in 0..image_count {
        stores += &store_bounds_of_copy("@openmp.images", POINTERS_PER_IMAGE * image + ENTRY_BOUNDS_INDEX);
    }
    stores += &store_bounds_of_copy("@openmp.descriptor", ENTRY_BOUNDS_INDEX);

    let Bounds { start, end } = entries;
    let entry_size = layout.record_size();
    let name_offset = layout.offset(Field::Name).expect("each layout has a name");
    let test_name = dropped_kernels::call_test(is_dropped);
    let test_model = match layout.section {
        EntrySection::Shared => format!(
            "%model.at = getelementptr i8, ptr %from, i64 {}\n  %model = load i16, ptr %model.at, align 1\n  \
             %is.ours = icmp eq i16 %model, {}",
            layout.offset(Field::Model).expect("an entry in the shared section names its model"),
            Model::OpenMp.number()
        ),
        EntrySection::PerModel(_) => "%is.ours = or i1 true, true".to_owned(),
    };
    format!(
        "entry:
  %size = sub i64 ptrtoint (ptr {end} to i64), ptrtoint (ptr {start} to i64)
  %copy = call ptr @malloc(i64 %size)
  br label %test
test:
  %from = phi ptr [ {start}, %entry ], [ %following, %read ]
  %to = phi ptr [ %copy, %entry ], [ %free, %read ]
  %more = icmp ult ptr %from, {end}
  br i1 %more, label %read, label %done
read:
  %record = load [{entry_size} x i8], ptr %from
  store [{entry_size} x i8] %record, ptr %to
  %name.at = getelementptr i8, ptr %from, i64 {name_offset}
  %name = load ptr, ptr %name.at, align 1
  {test_model}
  {test_name}
  %is.kept = select i1 %is.dropped, i1 false, i1 %is.ours
  %kept = select i1 %is.kept, i64 {entry_size}, i64 0
  %free = getelementptr i8, ptr %to, i64 %kept
  %following = getelementptr i8, ptr %from, i64 {entry_size}
  br label %test
done:
{stores}"
    )
}

/// Returns the instructions that store the start and the end of the copied entries in `table`, from pointer `index` on.
fn store_bounds_of_copy(table: &str, index: usize) -> String {
    let next = index + 1;
    format!(
        "  store ptr %copy, ptr getelementptr (ptr, ptr {table}, i64 {index})\n  \
         store ptr %to, ptr getelementptr (ptr, ptr {table}, i64 {next})\n"
    )
}
