//! Registration with a SYCL runtime, in DPC++'s records or in upstream clang's.

use super::Host;
use super::ir::Ir;
use super::package::{Package, SyclDetails};
use crate::formats::container::Model;
use crate::formats::properties::{Property, PropertySet};

const NO_RANGE: &str = "ptr null, ptr null";
const ENTRY: &str = "{ i64, i16, i16, i32, ptr, ptr, i64, i64, ptr }";
const PROPERTY: &str = "{ ptr, ptr, i32, i64 }";
const PROPERTY_SET: &str = "{ ptr, ptr, ptr }";

pub fn write<'a>(ir: &mut Ir<'a>, host: &Host, package: &'a Package) {
    let Some(SyclDetails { is_dpcpp, target, compile_options, link_options, images }) = &package.sycl else { return };
    // DPC++'s record has a range for a manifest, and its own number for SYCL.
    let (version, model, manifest, pointers) =
        if *is_dpcpp { (2, 4, "ptr null, ptr null, ", 11) } else { (3, 8, "", 9) };
    let strings = [target, compile_options, link_options].map(|text| format!("ptr {}", ir.c_string(text))).join(", ");
    let mut records = Vec::new();
    for (piece, image) in package.pieces.iter().zip(images) {
        let [begin, end] = ir.contained_image(host, piece);
        let entries: Vec<String> = image.entry_points.iter().map(|name| entry(ir, name)).collect();
        let sets: Vec<String> = image.properties.iter().map(|set| property_set(ir, set)).collect();
        let (entries, sets) = (range(ir, ENTRY, &entries), range(ir, PROPERTY_SET, &sets));
        records.push(format!(
            "i16 {version}, i8 {model}, i8 0, {strings}, {manifest}ptr {begin}, ptr {end}, {entries}, {sets}"
        ));
    }
    let table = array(ir, &format!("{{ i16, i8, i8{} }}", ", ptr".repeat(pointers)), &records);
    let descriptor = ir.constant(&format!(
        "{{ i16, i16, ptr, ptr, ptr }} {{ i16 1, i16 {}, ptr {table}, {NO_RANGE} }}",
        records.len()
    ));
    ir.add_outermost_calls(["__sycl_register_lib", "__sycl_unregister_lib"], &descriptor);
}

fn entry(ir: &mut Ir, name: &str) -> String {
    format!(
        "i64 0, i16 1, i16 {}, i32 0, ptr null, ptr {}, i64 0, i64 0, ptr null",
        Model::Sycl.number(22),
        ir.c_string(name)
    )
}

fn property_set(ir: &mut Ir, set: &PropertySet) -> String {
    let describe = |(key, value): &(String, Property)| match value {
        Property::Number(number) => format!("ptr {}, ptr null, i32 1, i64 {number}", ir.c_string(key)),
        Property::Bytes(bytes) => {
            format!("ptr {}, ptr {}, i32 2, i64 {}", ir.c_string(key), ir.bytes(bytes), bytes.len())
        }
    };
    let properties: Vec<String> = set.properties.iter().map(describe).collect();
    format!("ptr {}, {}", ir.c_string(&set.name), range(ir, PROPERTY, &properties))
}

/// Each of `records` is the fields of a struct of type `kind`.
fn array(ir: &mut Ir, kind: &str, records: &[String]) -> String {
    let items: Vec<String> = records.iter().map(|fields| format!("{kind} {{ {fields} }}")).collect();
    ir.constant(&format!("[{} x {kind}] [{}]", items.len(), items.join(", ")))
}

fn range(ir: &mut Ir, kind: &str, records: &[String]) -> String {
    if records.is_empty() {
        return NO_RANGE.to_owned();
    }
    let start = array(ir, kind, records);
    format!("ptr {start}, ptr getelementptr ({kind}, ptr {start}, i64 {})", records.len())
}
