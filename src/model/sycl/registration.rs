//! Registration with a SYCL runtime, in DPC++'s records or in upstream clang's.

use super::property_sets::{Property, PropertySet};
use super::{Image, Settings};
use crate::error::{Error, Result};
use crate::formats::entries::{Field, Layout, Scalar, WIDE_VERSION};
use crate::model::ir::Ir;
use crate::model::package::contain;
use crate::model::{Host, Model, Package};
use crate::options::sycl::SyclOptions;
use crate::target::Target;

const NO_RANGE: &str = "ptr null, ptr null";
const PROPERTY: &str = "{ ptr, ptr, i32, i64 }";
const PROPERTY_SET: &str = "{ ptr, ptr, ptr }";

/// What a SYCL runtime is told beside the code.
pub struct Details {
    is_dpcpp: bool,
    target: String,
    compile_options: String,
    link_options: String,
    /// One for each piece.
    images: Vec<Image>,
}

pub fn package(target: &Target, options: &SyclOptions, settings: &Settings, mut images: Vec<Image>) -> Result<Package> {
    let (count, most) = (images.len(), usize::from(u16::MAX));
    if count > most {
        return Err(Error::Usage(format!("the split gives {count} SYCL images, and a runtime takes at most {most}")));
    }
    if !settings.post_link.properties {
        images.iter_mut().for_each(|image| image.properties.clear());
    }
    let pieces = images.iter().map(|image| contain(Model::Sycl, target, &image.code)).collect();
    let is_dpcpp = options.is_dpcpp(&target.triple);
    let details = Details {
        is_dpcpp,
        target: if is_dpcpp { "spir64".to_owned() } else { target.triple.clone() },
        compile_options: options.compile_options.join(" "),
        link_options: options.link_options.join(" "),
        images,
    };
    Ok(Package { model: Model::Sycl, pieces, sycl: Some(details), awaited_modules: Default::default() })
}

pub fn register<'a>(ir: &mut Ir<'a>, host: &Host, package: &'a Package) {
    let Some(Details { is_dpcpp, target, compile_options, link_options, images }) = &package.sycl else { return };
    // DPC++'s record has a range for a manifest, and its own number for SYCL.
    let (version, model, manifest, pointers) =
        if *is_dpcpp { (2, 4, "ptr null, ptr null, ", 11) } else { (3, 8, "", 9) };
    let strings = [target, compile_options, link_options].map(|text| format!("ptr {}", ir.c_string(text))).join(", ");
    let mut records = Vec::new();
    for (piece, image) in package.pieces.iter().zip(images) {
        let [begin, end] = ir.contained_image(host, piece);
        let entries: Vec<String> = image.entry_points.iter().map(|name| entry(ir, name)).collect();
        let sets: Vec<String> = image.properties.iter().map(|set| property_set(ir, set)).collect();
        let (entries, sets) = (range(ir, &entry_type(), &entries), range(ir, PROPERTY_SET, &sets));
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

fn entry_type() -> String {
    let scalars: Vec<String> = Layout::SHARED.fields().iter().map(|(_, scalar)| scalar.to_string()).collect();
    format!("{{ {} }}", scalars.join(", "))
}

fn entry(ir: &mut Ir, name: &str) -> String {
    let name = ir.c_string(name);
    let fields = Layout::SHARED.fields().iter().map(|&(field, scalar)| match (field, scalar) {
        (Field::Version, _) => format!("{scalar} {WIDE_VERSION}"),
        (Field::Model, _) => format!("{scalar} {}", Model::Sycl.number()),
        (Field::Name, _) => format!("{scalar} {name}"),
        (_, Scalar::Pointer) => format!("{scalar} null"),
        (_, Scalar::Integer { .. }) => format!("{scalar} 0"),
    });
    fields.collect::<Vec<_>>().join(", ")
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
