//! Works out the property sets of one image.

use super::annotations::{USED_ASPECTS, integers, is_image_scoped, is_importable};
use super::constants::Constants;
use super::post_link::PostLink;
use super::property_sets::{Property, PropertySet};
use crate::llvm::{Module, Value};
use crate::target;
use std::collections::BTreeSet;

const ASSERT_FAIL: &str = "__devicelib_assert_fail";

type Properties = Vec<(String, Property)>;

/// `constants` is `None` for an image whose constants were replaced by their defaults.
pub fn of(
    module: &Module,
    entry_points: &[String],
    constants: Option<&Constants>,
    options: &PostLink,
) -> Vec<PropertySet> {
    let symbols = module.symbols();
    let image = Image {
        entries: entry_points.iter().filter_map(|name| module.function(name)).collect(),
        functions: symbols.iter().copied().filter(|symbol| symbol.is_function()).collect(),
        device_globals: symbols
            .iter()
            .copied()
            .filter(|symbol| symbol.attribute("sycl-device-global-size").is_some())
            .collect(),
    };
    let (kernels, exported): (Vec<Value>, Vec<Value>) =
        image.entries.iter().partition(|&&entry| target::has_kernel_convention(entry));
    let imported = image.declarations().filter(|function| is_importable(&function.name()));
    let mut sets = Vec::new();
    let mut add = |name: &str, is_wanted: bool, properties: Properties| {
        if is_wanted && (!properties.is_empty() || name == "kernel param opt") {
            sets.push(PropertySet { name: format!("SYCL/{name}"), properties });
        }
    };
    add("devicelib req mask", true, vec![("DeviceLibReqMask".into(), Property::Number(image.library_mask()))]);
    add("device requirements", true, image.requirements());
    if let Some(Constants { descriptors, defaults, .. }) =
        constants.filter(|constants| !constants.descriptors.is_empty())
    {
        let described = descriptors.iter().map(|(name, triples)| (name.clone(), Property::words(triples.concat())));
        add("specialization constants", true, described.collect());
        add("specialization constants default values", true, vec![("all".into(), Property::bytes(defaults.clone()))]);
    }
    add("kernel param opt", options.emit_param_info, kernels.iter().copied().filter_map(dropped_arguments).collect());
    add("exported symbols", options.emit_exported_symbols, listed(exported.iter().map(|function| function.name())));
    add("kernel names", options.emit_kernel_names, listed(kernels.iter().map(|kernel| kernel.name())));
    add(
        "imported symbols",
        options.emit_imported_symbols && options.allow_device_image_dependencies,
        listed(imported.map(Value::name)),
    );
    add("program metadata", options.emit_program_metadata, image.program_metadata());
    add("misc properties", true, image.miscellany(constants.is_none()));
    add("assert used", true, listed(image.asserting(module, &kernels)));
    add("implicit local arg", true, kernels.iter().copied().filter_map(implicit_local_argument).collect());
    add(
        "device globals",
        options.device_globals,
        image.device_globals.iter().copied().filter_map(device_global).collect(),
    );
    sets
}

fn listed(names: impl IntoIterator<Item = String>) -> Properties {
    names.into_iter().map(|name| (name, Property::Number(1))).collect()
}

fn number(global: Value, kind: &str) -> Option<Property> {
    Some(Property::Number(*integers(global, kind)?.first()? as u32))
}

fn dropped_arguments(kernel: Value) -> Option<(String, Property)> {
    let dropped: Vec<bool> = integers(kernel, "sycl_kernel_omit_args")?.into_iter().map(|bit| bit != 0).collect();
    (!dropped.is_empty()).then(|| (kernel.name(), Property::bits(&dropped)))
}

fn implicit_local_argument(kernel: Value) -> Option<(String, Property)> {
    kernel.attribute("sycl-work-group-static")?;
    Some((kernel.name(), Property::Number(kernel.parameter_with("sycl-implicit-local-arg").unwrap_or(u32::MAX))))
}

fn device_global(variable: Value) -> Option<(String, Property)> {
    let size = variable.attribute("sycl-device-global-size")?.parse().ok()?;
    Some((variable.attribute("sycl-unique-id")?, Property::words([size, is_image_scoped(variable).into()])))
}

struct Image<'m> {
    entries: Vec<Value<'m>>,
    functions: Vec<Value<'m>>,
    device_globals: Vec<Value<'m>>,
}

impl<'m> Image<'m> {
    fn declarations(&self) -> impl Iterator<Item = Value<'m>> {
        self.functions.iter().copied().filter(|function| function.is_declaration())
    }

    /// One bit for each fallback library that the runtime must add, where the link left them out.
    fn library_mask(&self) -> u32 {
        let bit = |function: Value| {
            let name = function.name().strip_prefix("__devicelib_")?.to_owned();
            let fp64 = u32::from(function.signature().contains("double"));
            let is_complex = name.starts_with("__")
                || name.starts_with('c')
                    && !["cos", "cbrt", "ceil", "copysign"].iter().any(|real| name.starts_with(real));
            Some(match name.as_str() {
                "assert_fail" | "assert_read" => 0,
                "memcpy" | "memset" | "memcmp" | "rand" | "srand" => 5,
                _ if name.starts_with("Convert") => 9,
                _ if name.starts_with("imf_") && (name.contains("bf16") || name.contains("bfloat16")) => 8,
                _ if name.starts_with("imf_") => 6 + fp64,
                // A complex number is passed by its address, so only the name tells its precision.
                _ if is_complex => 3 + u32::from(!name.ends_with('f') && !name.ends_with("sc3")),
                _ => 1 + fp64,
            })
        };
        self.declarations().filter_map(bit).fold(0, |mask, bit| mask | 1 << bit)
    }

    fn requirements(&self) -> Properties {
        let lists = |kind| self.functions.iter().filter_map(move |&function| integers(function, kind));
        // Negative aspects only steer the split.
        let aspects: BTreeSet<u64> = lists(USED_ASPECTS).flatten().filter(|&aspect| aspect as i32 >= 0).collect();
        let fixed_targets: BTreeSet<u64> = lists("sycl_fixed_targets").flatten().collect();
        let mut sizes: BTreeSet<Vec<u64>> = lists("reqd_work_group_size").collect();
        // An image that was not split may hold kernels that disagree.
        let size = sizes.pop_first().filter(|_| sizes.is_empty());
        let first = |functions: &[Value], kind| functions.iter().find_map(|&function| number(function, kind));
        present([
            ("aspects", Some(Property::words(aspects))),
            ("fixed_target", (!fixed_targets.is_empty()).then(|| Property::words(fixed_targets))),
            (
                "reqd_work_group_size_uint64_t",
                size.map(|size| Property::bytes(size.into_iter().flat_map(u64::to_le_bytes))),
            ),
            ("reqd_sub_group_size", first(&self.entries, "intel_reqd_sub_group_size")),
            ("work_group_num_dim", first(&self.functions, "work_group_num_dim")),
        ])
    }

    fn program_metadata(&self) -> Properties {
        let of_function = |&function: &Value| {
            let list = |kind| (kind, integers(function, kind).map(Property::words));
            let single = |kind| (kind, number(function, kind));
            let sub_group = ("reqd_sub_group_size", number(function, "intel_reqd_sub_group_size"));
            let stated = [
                list("reqd_work_group_size"),
                sub_group,
                single("work_group_num_dim"),
                list("max_work_group_size"),
                single("max_linear_work_group_size"),
            ];
            let name = function.name();
            present(stated).into_iter().map(move |(key, value)| (format!("{name}@{key}"), value))
        };
        let of_variable = |variable: &Value| {
            Some((
                format!("{}@global_id_mapping", variable.attribute("sycl-unique-id")?),
                Property::bytes(variable.name().into_bytes()),
            ))
        };
        self.functions.iter().flat_map(of_function).chain(self.device_globals.iter().filter_map(of_variable)).collect()
    }

    fn miscellany(&self, has_default_constants: bool) -> Properties {
        let first =
            |name| self.entries.iter().find_map(|entry| entry.attribute(name)?.parse().ok()).map(Property::Number);
        present([
            ("sycl-register-alloc-mode", first("sycl-register-alloc-mode")),
            ("sycl-grf-size", first("sycl-grf-size")),
            ("optLevel", first("sycl-optlevel")),
            ("specConstsReplacedWithDefault", has_default_constants.then_some(Property::Number(1))),
        ])
    }

    /// All kernels may assert if a function does that can be called indirectly.
    fn asserting(&self, module: &Module, kernels: &[Value]) -> Vec<String> {
        let Some(fail) = module.function(ASSERT_FAIL) else { return Vec::new() };
        let asserting = fail.reached_from(|_| true);
        let is_called_indirectly = |function: &&Value| function.attribute("referenced-indirectly").is_some();
        let all_may = self.functions.iter().filter(is_called_indirectly).any(|function| asserting.contains(function));
        kernels.iter().filter(|kernel| all_may || asserting.contains(kernel)).map(|kernel| kernel.name()).collect()
    }
}

fn present<const N: usize>(properties: [(&str, Option<Property>); N]) -> Properties {
    properties.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}
