//! Works out the property sets of one SYCL image, by which its runtime learns what the image needs and offers.
//!
//! The names, the contents and the order of the sets are those of Intel's `sycl-post-link`.

use super::annotations::{USED_ASPECTS, is_image_scoped, is_importable, is_referenced_indirectly, metadata_integers};
use super::constants::Constants;
use super::post_link::PostLink;
use super::property_sets::{Property, PropertySet};
use crate::llvm::{Module, Value};
use crate::target;
use std::collections::BTreeSet;

/// The function that a failed `assert` calls.
const ASSERT_FAIL: &str = "__devicelib_assert_fail";
/// The attribute that marks a `device_global` variable, and gives its size.
const DEVICE_GLOBAL_SIZE: &str = "sycl-device-global-size";
/// The attribute that gives the name under which host code knows a `device_global` variable.
const UNIQUE_ID: &str = "sycl-unique-id";

/// The contents of one set: keys and their values.
type Properties = Vec<(String, Property)>;

/// Returns the property sets of the image `module`.
///
/// `entry_points` are the image's kernels, and the functions that it offers to other images. `constants` is `None` for
/// an image whose specialization constants were replaced by their defaults.
pub fn compute(
    module: &Module,
    entry_points: &[String],
    constants: Option<&Constants>,
    options: &PostLink,
) -> Vec<PropertySet> {
    let symbols = ImageSymbols::new(module, entry_points);
    let (kernels, exported): (Vec<Value>, Vec<Value>) =
        symbols.entry_points.iter().partition(|&&entry| target::has_kernel_convention(entry));

    let mut sets = Vec::new();
    let library_mask = Property::Number(symbols.fallback_library_mask());
    add_set(&mut sets, "devicelib req mask", vec![("DeviceLibReqMask".into(), library_mask)]);
    add_set(&mut sets, "device requirements", symbols.device_requirements());
    if let Some(constants) = constants
        && !constants.is_empty()
    {
        add_set(&mut sets, "specialization constants", constant_descriptors(constants));
        let defaults = Property::from_bytes(constants.defaults.clone());
        add_set(&mut sets, "specialization constants default values", vec![("all".into(), defaults)]);
    }
    if options.emit_param_info {
        // Unlike the other sets, this one is written even if it is empty.
        let properties = kernels.iter().copied().filter_map(omitted_arguments).collect();
        sets.push(PropertySet { name: "SYCL/kernel param opt".to_owned(), properties });
    }
    if options.emit_exported_symbols {
        add_set(&mut sets, "exported symbols", name_list(exported));
    }
    if options.emit_kernel_names {
        add_set(&mut sets, "kernel names", name_list(kernels.iter().copied()));
    }
    if options.emit_imported_symbols && options.allow_device_image_dependencies {
        let imported = symbols.declarations().filter(|function| is_importable(&function.name()));
        add_set(&mut sets, "imported symbols", name_list(imported));
    }
    if options.emit_program_metadata {
        add_set(&mut sets, "program metadata", symbols.program_metadata());
    }
    add_set(&mut sets, "misc properties", symbols.misc_properties(constants.is_none()));
    add_set(&mut sets, "assert used", name_list(symbols.kernels_that_may_assert(module, &kernels)));
    add_set(&mut sets, "implicit local arg", kernels.iter().copied().filter_map(implicit_local_argument).collect());
    if options.device_globals {
        let properties = symbols.device_globals.iter().copied().filter_map(describe_device_global).collect();
        add_set(&mut sets, "device globals", properties);
    }
    sets
}

/// Adds the set `SYCL/<name>`, unless it would be empty.
fn add_set(sets: &mut Vec<PropertySet>, name: &str, properties: Properties) {
    if !properties.is_empty() {
        sets.push(PropertySet { name: format!("SYCL/{name}"), properties });
    }
}

/// Adds the property `key`, if it has a value.
fn add_property(properties: &mut Properties, key: &str, value: Option<Property>) {
    if let Some(value) = value {
        properties.push((key.to_owned(), value));
    }
}

/// Returns a set that only lists `functions`: each name is a key, with the value 1.
fn name_list<'m>(functions: impl IntoIterator<Item = Value<'m>>) -> Properties {
    functions.into_iter().map(|function| (function.name(), Property::Number(1))).collect()
}

/// Returns the first integer in the metadata of the given `kind` on `global`.
fn metadata_number(global: Value, kind: &str) -> Option<Property> {
    Some(Property::Number(*metadata_integers(global, kind)?.first()? as u32))
}

/// Returns all the integers in the metadata of the given `kind` on `global`.
fn metadata_list(global: Value, kind: &str) -> Option<Property> {
    metadata_integers(global, kind).map(Property::from_u32s)
}

/// Returns a property for each specialization constant, which lists the ID, offset and size of each of its descriptors.
fn constant_descriptors(constants: &Constants) -> Properties {
    let mut properties = Vec::new();
    for (name, descriptors) in &constants.descriptors {
        let numbers = descriptors.iter().flat_map(|descriptor| [descriptor.id, descriptor.offset, descriptor.size]);
        properties.push((name.clone(), Property::from_u32s(numbers)));
    }
    properties
}

/// Returns the property that has a bit for each original argument of `kernel`, set if the compiler removed it.
fn omitted_arguments(kernel: Value) -> Option<(String, Property)> {
    let is_omitted: Vec<bool> =
        metadata_integers(kernel, "sycl_kernel_omit_args")?.into_iter().map(|bit| bit != 0).collect();
    if is_omitted.is_empty() {
        return None;
    }
    Some((kernel.name(), Property::from_bits(&is_omitted)))
}

/// Returns the property that says which argument carries the static work-group memory of `kernel`, if it has any. The
/// index is `u32::MAX` if no argument is marked as that one.
fn implicit_local_argument(kernel: Value) -> Option<(String, Property)> {
    kernel.attribute("sycl-work-group-static")?;
    let index = kernel.find_parameter_with_attribute("sycl-implicit-local-arg").unwrap_or(u32::MAX);
    Some((kernel.name(), Property::Number(index)))
}

/// Returns the property that gives the size of the device global `variable`, and whether it has `device_image_scope`.
fn describe_device_global(variable: Value) -> Option<(String, Property)> {
    let size = variable.attribute(DEVICE_GLOBAL_SIZE)?.parse().ok()?;
    Some((variable.attribute(UNIQUE_ID)?, Property::from_u32s([size, is_image_scoped(variable).into()])))
}

/// The libraries that the runtime can add to an image. Each value is the index of the library's bit in the mask.
enum FallbackLibrary {
    Assert = 0,
    Math = 1,
    MathFp64 = 2,
    Complex = 3,
    ComplexFp64 = 4,
    String = 5,
    /// Intel's math functions.
    Imf = 6,
    ImfFp64 = 7,
    ImfBfloat16 = 8,
    Bfloat16 = 9,
}

/// Returns the fallback library that defines `function`, or `None` if it is not a function of the device libraries.
fn fallback_library(function: Value) -> Option<FallbackLibrary> {
    let symbol = function.name();
    let name = symbol.strip_prefix("__devicelib_")?;
    let uses_double = function.signature().contains("double");

    let library = if matches!(name, "assert_fail" | "assert_read") {
        FallbackLibrary::Assert
    } else if matches!(name, "memcpy" | "memset" | "memcmp" | "rand" | "srand") {
        FallbackLibrary::String
    } else if name.starts_with("Convert") {
        FallbackLibrary::Bfloat16
    } else if name.starts_with("imf_") {
        if name.contains("bf16") || name.contains("bfloat16") {
            FallbackLibrary::ImfBfloat16
        } else if uses_double {
            FallbackLibrary::ImfFp64
        } else {
            FallbackLibrary::Imf
        }
    } else if is_complex_function(name) {
        // A complex number is passed by its address, so only the name tells its precision.
        let is_single_precision = name.ends_with('f') || name.ends_with("sc3");
        if is_single_precision { FallbackLibrary::Complex } else { FallbackLibrary::ComplexFp64 }
    } else if uses_double {
        FallbackLibrary::MathFp64
    } else {
        FallbackLibrary::Math
    };
    Some(library)
}

/// Whether the math function `name` works on complex numbers, as `cexp` and `__mulsc3` do.
fn is_complex_function(name: &str) -> bool {
    // The name of a complex function starts with `c`, or with `__` for a compiler helper. These real functions start
    // with `c` too.
    let is_real = ["cos", "cbrt", "ceil", "copysign"].iter().any(|real| name.starts_with(real));
    name.starts_with("__") || (name.starts_with('c') && !is_real)
}

/// The symbols of an image that its properties describe.
struct ImageSymbols<'m> {
    entry_points: Vec<Value<'m>>,
    /// All functions, whether defined or declared.
    functions: Vec<Value<'m>>,
    device_globals: Vec<Value<'m>>,
}

impl<'m> ImageSymbols<'m> {
    fn new(module: &'m Module, entry_points: &[String]) -> Self {
        let all = module.symbols();
        Self {
            entry_points: entry_points.iter().filter_map(|name| module.function(name)).collect(),
            functions: all.iter().copied().filter(|symbol| symbol.is_function()).collect(),
            device_globals: all
                .iter()
                .copied()
                .filter(|symbol| symbol.attribute(DEVICE_GLOBAL_SIZE).is_some())
                .collect(),
        }
    }

    fn declarations(&self) -> impl Iterator<Item = Value<'m>> {
        self.functions.iter().copied().filter(|function| function.is_declaration())
    }

    /// Returns a bit for each fallback library that the runtime must add, because the link left its functions out.
    fn fallback_library_mask(&self) -> u32 {
        let mut mask = 0;
        for library in self.declarations().filter_map(fallback_library) {
            mask |= 1 << library as u32;
        }
        mask
    }

    /// Returns the integers in the metadata of the given `kind`, as one list for each function that has it.
    fn metadata_lists(&self, kind: &str) -> impl Iterator<Item = Vec<u64>> {
        self.functions.iter().filter_map(move |&function| metadata_integers(function, kind))
    }

    /// Returns what a device must support to run the image.
    fn device_requirements(&self) -> Properties {
        let mut properties = Vec::new();

        // An aspect is an optional device feature, such as fp64. A negative aspect only decides which kernels share an
        // image, so the runtime is not told of it.
        let aspects: BTreeSet<u64> =
            self.metadata_lists(USED_ASPECTS).flatten().filter(|&aspect| aspect as i32 >= 0).collect();
        properties.push(("aspects".to_owned(), Property::from_u32s(aspects)));

        let fixed_targets: BTreeSet<u64> = self.metadata_lists("sycl_fixed_targets").flatten().collect();
        if !fixed_targets.is_empty() {
            properties.push(("fixed_target".to_owned(), Property::from_u32s(fixed_targets)));
        }

        // An image that was not split may hold kernels that disagree on the size, and then requires none.
        let sizes: BTreeSet<Vec<u64>> = self.metadata_lists("reqd_work_group_size").collect();
        if let [size] = &Vec::from_iter(sizes)[..] {
            let bytes = size.iter().flat_map(|extent| extent.to_le_bytes());
            properties.push(("reqd_work_group_size_uint64_t".to_owned(), Property::from_bytes(bytes)));
        }

        let sub_group_size =
            self.entry_points.iter().find_map(|&entry| metadata_number(entry, "intel_reqd_sub_group_size"));
        add_property(&mut properties, "reqd_sub_group_size", sub_group_size);

        let dimensions = self.functions.iter().find_map(|&function| metadata_number(function, "work_group_num_dim"));
        add_property(&mut properties, "work_group_num_dim", dimensions);
        properties
    }

    /// Returns the launch limits of each function and the symbol of each device global, under keys like `name@what`.
    fn program_metadata(&self) -> Properties {
        let mut properties = Vec::new();
        for &function in &self.functions {
            let name = function.name();
            for (key, value) in [
                ("reqd_work_group_size", metadata_list(function, "reqd_work_group_size")),
                ("reqd_sub_group_size", metadata_number(function, "intel_reqd_sub_group_size")),
                ("work_group_num_dim", metadata_number(function, "work_group_num_dim")),
                ("max_work_group_size", metadata_list(function, "max_work_group_size")),
                ("max_linear_work_group_size", metadata_number(function, "max_linear_work_group_size")),
            ] {
                if let Some(value) = value {
                    properties.push((format!("{name}@{key}"), value));
                }
            }
        }

        for variable in &self.device_globals {
            if let Some(id) = variable.attribute(UNIQUE_ID) {
                let symbol = Property::from_bytes(variable.name().into_bytes());
                properties.push((format!("{id}@global_id_mapping"), symbol));
            }
        }
        properties
    }

    /// Returns the settings for the runtime's compiler, and whether the specialization constants are their defaults.
    fn misc_properties(&self, has_default_constants: bool) -> Properties {
        let mut properties = Vec::new();
        add_property(&mut properties, "sycl-register-alloc-mode", self.numeric_attribute("sycl-register-alloc-mode"));
        add_property(&mut properties, "sycl-grf-size", self.numeric_attribute("sycl-grf-size"));
        add_property(&mut properties, "optLevel", self.numeric_attribute("sycl-optlevel"));
        if has_default_constants {
            properties.push(("specConstsReplacedWithDefault".to_owned(), Property::Number(1)));
        }
        properties
    }

    /// Returns the value of the attribute `name` on the first entry point that has a number for it.
    fn numeric_attribute(&self, name: &str) -> Option<Property> {
        let number = self.entry_points.iter().find_map(|entry| entry.attribute(name)?.parse().ok())?;
        Some(Property::Number(number))
    }

    /// Returns those of `kernels` that may reach an `assert`. If a function that can be called indirectly reaches one,
    /// every kernel is returned.
    fn kernels_that_may_assert(&self, module: &'m Module, kernels: &[Value<'m>]) -> Vec<Value<'m>> {
        let Some(assert_fail) = module.function(ASSERT_FAIL) else { return Vec::new() };
        let asserting = assert_fail.transitive_referrers(|_| true);
        let all_may_assert =
            self.functions.iter().any(|&function| is_referenced_indirectly(function) && asserting.contains(&function));
        kernels.iter().copied().filter(|kernel| all_may_assert || asserting.contains(kernel)).collect()
    }
}
