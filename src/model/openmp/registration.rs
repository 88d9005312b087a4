//! Registration with libomptarget, which reads the offload entries itself.

use crate::error::{Error, Result};
use crate::formats::entries::{Field, Layout};
use crate::model::ir::Ir;
use crate::model::{Host, Model, Package};

pub fn register<'a>(ir: &mut Ir<'a>, host: &Host, package: &'a Package) -> Result<()> {
    let layout = only_layout(host)?;
    let (start, stop) = ir.bounds(layout.section);
    let mut images = Vec::new();
    for piece in &package.pieces {
        let [begin, end] = ir.contained_image(host, piece);
        images.push(format!("[4 x ptr] [ptr {begin}, ptr {end}, ptr {start}, ptr {stop}]"));
    }
    let count = images.len();
    let is_mixed =
        host.records.iter().any(|record| record.entry.layout == layout && record.entry.model != Model::OpenMp);
    let (storage, prepare) =
        if is_mixed { ("global", select_own_entries(ir, count, &start, &stop)) } else { ("constant", String::new()) };
    ir.add(&format!("@openmp.images = internal {storage} [{count} x [4 x ptr]] [{}]", images.join(", ")));
    ir.add(&format!("@openmp.descriptor = internal {storage} {{ i32, ptr, ptr, ptr }} {{ i32 {count}, ptr @openmp.images, ptr {start}, ptr {stop} }}"));
    ir.declare("void @__tgt_register_lib(ptr)");
    ir.declare("void @__tgt_unregister_lib(ptr)");
    ir.add_constructor(
        "openmp",
        &format!("{prepare}  call void @__tgt_register_lib(ptr @openmp.descriptor)"),
        "  call void @__tgt_unregister_lib(ptr @openmp.descriptor)",
    );
    Ok(())
}

/// libomptarget walks the records as one array.
fn only_layout(host: &Host) -> Result<Layout> {
    let layout = *host.layouts(Model::OpenMp).first().expect("there is always a layout");
    let (alike, others): (Vec<_>, Vec<_>) =
        host.records_of(Model::OpenMp).partition(|record| record.entry.layout == layout);
    let Some((alike, other)) = alike.first().zip(others.first()) else { return Ok(layout) };
    let cause = format!(
        "its offload entries have another layout than those of {}: compile both with one version of clang",
        alike.file
    );
    Err(Error::input(other.file, cause))
}

/// Code that points the descriptor and its images at a copy of OpenMP's own records. libomptarget 22 skips
/// other models' records in one of its tables and not in another, and then launches the wrong kernel or crashes.
fn select_own_entries(ir: &mut Ir, images: usize, start: &str, stop: &str) -> String {
    ir.declare("ptr @malloc(i64)");
    let ranges = (0..images).map(|image| ("@openmp.images", 4 * image + 2)).chain([("@openmp.descriptor", 2)]);
    let stores: String = ranges
        .flat_map(|(table, field)| [(table, field, "%copy"), (table, field + 1, "%to")])
        .map(|(table, field, value)| {
            format!("  store ptr {value}, ptr getelementptr (ptr, ptr {table}, i64 {field})\n")
        })
        .collect();
    let (openmp, record_size) = (Model::OpenMp.number(), Layout::SHARED.record_size());
    let model_offset = Layout::SHARED.offset(Field::Model).expect("a shared record states its model");
    format!(
        "entry:
  %size = sub i64 ptrtoint (ptr {stop} to i64), ptrtoint (ptr {start} to i64)
  %copy = call ptr @malloc(i64 %size)
  br label %test
test:
  %from = phi ptr [ {start}, %entry ], [ %following, %read ]
  %to = phi ptr [ %copy, %entry ], [ %free, %read ]
  %more = icmp ult ptr %from, {stop}
  br i1 %more, label %read, label %done
read:
  %record = load [{record_size} x i8], ptr %from
  store [{record_size} x i8] %record, ptr %to
  %model.at = getelementptr i8, ptr %from, i64 {model_offset}
  %model = load i16, ptr %model.at, align 1
  %is.ours = icmp eq i16 %model, {openmp}
  %kept = select i1 %is.ours, i64 {record_size}, i64 0
  %free = getelementptr i8, ptr %to, i64 %kept
  %following = getelementptr i8, ptr %from, i64 {record_size}
  br label %test
done:
{stores}"
    )
}
