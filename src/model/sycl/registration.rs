//! Writes the IR that registers SYCL images with their runtime.
//!
//! The runtime takes one descriptor, which points to an array with a record for each image. A record points to the
//! image's code, the names of its entry points and its property sets. The runtimes of DPC++ (Intel's compiler) and of
//! upstream clang lay that record out differently. From LLVM 23 on, upstream has no descriptor: see `container.rs`.

use super::property_sets::{Property, PropertySet};
use super::{Image, Runtime, Settings, container};
use crate::error::{Error, Result};
use crate::formats::entries::{Field, Layout, Scalar, WIDE_VERSION};
use crate::model::ir::{Bounds, IrWriter};
use crate::model::package::{Contents, WrappedImage};
use crate::model::{Host, Model, Package};
use crate::options::sycl::SyclOptions;
use crate::target::Target;

/// The start and end pointers of an empty array.
const EMPTY_RANGE: &str = "ptr null, ptr null";
/// A property: its key, its bytes, the kind of its value, and its number or its count of bytes.
const PROPERTY_TYPE: &str = "{ ptr, ptr, i32, i64 }";
/// A property set: its name, and the start and end of its properties.
const PROPERTY_SET_TYPE: &str = "{ ptr, ptr, ptr }";

/// How one runtime lays out the record of an image.
struct RecordLayout {
    version: u16,
    /// The number by which the runtime knows SYCL among the programming models.
    offload_kind: u8,
    /// The IR for the start and end of an empty manifest, with a comma after it. The text is empty if the record has no
    /// such fields.
    manifest_fields: &'static str,
    /// How many pointers follow the record's three integers.
    pointer_count: usize,
}

const DPCPP_RECORD: RecordLayout =
    RecordLayout { version: 2, offload_kind: 4, manifest_fields: "ptr null, ptr null, ", pointer_count: 11 };
const UPSTREAM_RECORD: RecordLayout =
    RecordLayout { version: 3, offload_kind: 8, manifest_fields: "", pointer_count: 9 };

/// The images of one target, with all that the runtime is told about them.
pub(in crate::model) struct DescribedImages {
    layout: RecordLayout,
    target: String,
    /// The options for the runtime's own compiler and linker.
    compile_options: String,
    link_options: String,
    images: Vec<Image>,
    /// The code of each of `images`, in its container.
    pub wrapped: Vec<WrappedImage>,
}

/// Makes the package that registers `images`. Fails if there are more images than the descriptor's 16-bit count can
/// hold.
pub fn package(target: &Target, options: &SyclOptions, settings: &Settings, mut images: Vec<Image>) -> Result<Package> {
    if settings.runtime == Runtime::UpstreamWithContainer {
        return Ok(Package::with_contents(Model::Sycl, Contents::SyclContainer(container::write(target, &images))));
    }

    let count = images.len();
    let limit = usize::from(u16::MAX);
    if count > limit {
        return Err(Error::Usage(format!("the split gives {count} SYCL images, and a runtime takes at most {limit}")));
    }

    if !settings.post_link.properties {
        for image in &mut images {
            image.properties.clear();
        }
    }

    let is_dpcpp = settings.runtime == Runtime::Dpcpp;
    let described = DescribedImages {
        layout: if is_dpcpp { DPCPP_RECORD } else { UPSTREAM_RECORD },
        target: if is_dpcpp { "spir64".to_owned() } else { target.triple.clone() },
        compile_options: options.compile_options.join(" "),
        link_options: options.link_options.join(" "),
        wrapped: images.iter().map(|image| WrappedImage::new(Model::Sycl, target, &image.code)).collect(),
        images,
    };
    Ok(Package::with_contents(Model::Sycl, Contents::SyclImages(described)))
}

/// Adds the images to the module, with a constructor that registers them and a destructor that unregisters them.
pub(in crate::model) fn register<'a>(ir: &mut IrWriter<'a>, host: &Host, described: &'a DescribedImages) {
    // The three integers of a record are its version, its offload kind, and the image's format, which is left as 0.
    let RecordLayout { version, offload_kind, manifest_fields, pointer_count } = described.layout;
    let target = ir.add_c_string(&described.target);
    let compile_options = ir.add_c_string(&described.compile_options);
    let link_options = ir.add_c_string(&described.link_options);

    let mut records = Vec::new();
    for (wrapped, image) in described.wrapped.iter().zip(&described.images) {
        let Bounds { start, end } = ir.add_wrapped_image(host, wrapped);
        let mut entries = Vec::new();
        for name in &image.entry_points {
            entries.push(offload_entry_fields(ir, name));
        }
        let mut sets = Vec::new();
        for set in &image.properties {
            sets.push(property_set_fields(ir, set));
        }

        let entries = add_range(ir, &offload_entry_type(), &entries);
        let sets = add_range(ir, PROPERTY_SET_TYPE, &sets);
        records.push(format!(
            "i16 {version}, i8 {offload_kind}, i8 0, ptr {target}, ptr {compile_options}, ptr {link_options}, \
             {manifest_fields}ptr {start}, ptr {end}, {entries}, {sets}"
        ));
    }

    let record_type = format!("{{ i16, i8, i8{} }}", ", ptr".repeat(pointer_count));
    let table = add_array(ir, &record_type, &records);
    // The fields are the descriptor's version, the count of images, their records, and an empty range of host entries.
    let descriptor = ir.add_constant(&format!(
        "{{ i16, i16, ptr, ptr, ptr }} {{ i16 1, i16 {}, ptr {table}, {EMPTY_RANGE} }}",
        records.len()
    ));
    ir.add_outermost_calls("__sycl_register_lib", "__sycl_unregister_lib", &descriptor, None);
}

/// Returns the IR type of an offload entry, which is the record that names one entry point.
fn offload_entry_type() -> String {
    let scalars: Vec<String> = Layout::SHARED.fields().iter().map(|(_, scalar)| scalar.to_string()).collect();
    format!("{{ {} }}", scalars.join(", "))
}

/// Returns the fields of the offload entry for the entry point `name`, and adds the name to the module.
fn offload_entry_fields(ir: &mut IrWriter, name: &str) -> String {
    let name = ir.add_c_string(name);
    let mut fields = Vec::new();
    for &(field, scalar) in Layout::SHARED.fields() {
        fields.push(match (field, scalar) {
            (Field::Version, _) => format!("{scalar} {WIDE_VERSION}"),
            (Field::Model, _) => format!("{scalar} {}", Model::Sycl.number()),
            (Field::Name, _) => format!("{scalar} {name}"),
            (_, Scalar::Pointer) => format!("{scalar} null"),
            (_, Scalar::Integer { .. }) => format!("{scalar} 0"),
        });
    }
    fields.join(", ")
}

/// Returns the fields of the record for `set`, and adds its name and its properties to the module.
///
/// The kind of a property's value is 1 for a number, and 2 for bytes.
fn property_set_fields(ir: &mut IrWriter, set: &PropertySet) -> String {
    let mut properties = Vec::new();
    for (key, value) in &set.properties {
        let key = ir.add_c_string(key);
        properties.push(match value {
            Property::Number(number) => format!("ptr {key}, ptr null, i32 1, i64 {number}"),
            Property::Bytes(bytes) => format!("ptr {key}, ptr {}, i32 2, i64 {}", ir.add_bytes(bytes), bytes.len()),
        });
    }

    let name = ir.add_c_string(&set.name);
    let properties = add_range(ir, PROPERTY_TYPE, &properties);
    format!("ptr {name}, {properties}")
}

/// Adds an array of structs of `element_type`, and returns its name. Each of `elements` is the fields of one struct.
fn add_array(ir: &mut IrWriter, element_type: &str, elements: &[String]) -> String {
    let structs: Vec<String> = elements.iter().map(|fields| format!("{element_type} {{ {fields} }}")).collect();
    ir.add_constant(&format!("[{} x {element_type}] [{}]", structs.len(), structs.join(", ")))
}

/// Adds an array as [`add_array`] does, and returns two fields that point to its start and its end.
fn add_range(ir: &mut IrWriter, element_type: &str, elements: &[String]) -> String {
    if elements.is_empty() {
        return EMPTY_RANGE.to_owned();
    }
    let start = add_array(ir, element_type, elements);
    format!("ptr {start}, ptr getelementptr ({element_type}, ptr {start}, i64 {})", elements.len())
}
