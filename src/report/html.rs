//! Formats a report as one self-contained HTML page: the scripts of `viewer/`, and the data that they draw.
//!
//! The data for the table of kernels is plain JSON. All else is compressed in chunks, which the page unpacks only when
//! a kernel is opened. `viewer/data.js` declares the types of this data.
//!
//! A *slice* is a group of kernels that the link compiled as one module. A *finding* is a likely cause of a slow
//! kernel.

use super::listings::{self, Listings};
use super::model::{Call, Finding, Function, Kernel, Remark, Report, SourceLocation, TargetReport};
use super::{sources, unknowns, weight};
use crate::error::Result;
use crate::formats::resources::KernelResources;
use crate::model;
use crate::names;
use crate::target::occupancy;
use crate::threads::Workers;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::PathBuf;

const KERNELS_PER_CHUNK: usize = 16;
/// The number of registers at which the curve in the plot of occupancy ends.
const MAX_PLOTTED_REGISTERS: u32 = 256;

/// The page's JavaScript modules, each after those that it imports.
const SCRIPTS: &[&str] = &[
    include_str!("viewer/common.js"),
    include_str!("viewer/data.js"),
    include_str!("viewer/columns.js"),
    include_str!("viewer/points.js"),
    include_str!("viewer/view.js"),
    include_str!("viewer/tab_stop.js"),
    include_str!("viewer/table.js"),
    include_str!("viewer/findings.js"),
    include_str!("viewer/plot.js"),
    include_str!("viewer/remarks.js"),
    include_str!("viewer/source.js"),
    include_str!("viewer/call_tree.js"),
    include_str!("viewer/detail.js"),
    include_str!("viewer/report.js"),
];

/// Returns the page for `report`. `listings[i]` is the generated code of `report.targets[i]`. `listings` is empty if no
/// code is available, as for a saved report.
pub fn page(workers: &Workers, report: &Report, listings: &[Listings]) -> Result<String> {
    let mut targets = Vec::new();
    for (index, target) in report.targets.iter().enumerate() {
        let listings = listings.get(index).map(Vec::as_slice).unwrap_or_default();
        let is_gpu = target.target().is_gpu();
        let rows: Vec<Value> = target.kernels.iter().map(|kernel| table_row(kernel, is_gpu)).collect();
        let chunks: Vec<&[Kernel]> = target.kernels.chunks(KERNELS_PER_CHUNK).collect();
        targets.push(json!({
            "name": target.target().to_string(),
            "isGpu": is_gpu,
            "kernels": rows,
            "findings": findings_data(target),
            "unknowns": unknowns::describe(target),
            "curve": occupancy_curve(target),
            "chunks": workers.map(&chunks, |kernels| Ok(compressed_details(kernels, listings)))?,
        }));
    }

    let data = json!({"targets": targets, "kernelsPerChunk": KERNELS_PER_CHUNK, "sources": compressed_sources(report)});
    Ok(assemble_page("Kernel report", include_str!("viewer/page.html"), SCRIPTS, &data))
}

/// Puts `body`, the style sheet, `scripts` and `data` into `viewer/frame.html`.
///
/// `scripts` are JavaScript modules, each after those that it imports. They are joined into one module by dropping
/// their imports. So each import must be one line, and no two scripts may declare the same top-level name.
pub fn assemble_page(title: &str, body: &str, scripts: &[&str], data: &Value) -> String {
    let lines = scripts.iter().flat_map(|script| script.split_inclusive('\n'));
    let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
    // With no `<` left, a `</script>` in a name or a message cannot end the HTML element that holds the data.
    let data = data.to_string().replace('<', "\\u003c");

    include_str!("viewer/frame.html")
        .replace("/*title*/", title)
        .replace("/*body*/", body)
        .replacen("/*style*/", include_str!("viewer/style.css"), 1)
        .replacen("/*script*/", &script, 1)
        .replacen("/*data*/", &data, 1)
}

/// Returns `finding` with its title added.
pub fn finding_data(finding: &Finding) -> Value {
    let mut data = json!(finding);
    data["title"] = finding.kind.title().into();
    data
}

/// Returns the findings of `target`, each with its title, and with a location even if it was saved without one.
fn findings_data(target: &TargetReport) -> Vec<Value> {
    let mut findings = Vec::new();
    for (finding, location) in target.findings.iter().zip(finding_locations(target)) {
        let mut data = finding_data(finding);
        data["file"] = json!(location.file);
        data["line"] = json!(location.line);
        data["directory"] = json!(location.directory);
        findings.push(data);
    }
    findings
}

/// Returns the place that each finding of `target` is about.
fn finding_locations(target: &TargetReport) -> Vec<&SourceLocation> {
    let kernels: HashMap<&String, &Kernel> = target.kernels.iter().map(|kernel| (&kernel.symbol, kernel)).collect();
    let mut locations = Vec::new();
    for finding in &target.findings {
        // An old saved report has a finding's place only in its text.
        if finding.location.file.is_none()
            && let Some(kernel) = finding.kernels.first().and_then(|symbol| kernels.get(symbol))
            && let Some(location) = location_named_in(&finding.origin, kernel)
        {
            locations.push(location);
        } else {
            locations.push(&finding.location);
        }
    }
    locations
}

/// Returns the one of the places in `kernel` that `text` names as `at file:line`.
fn location_named_in<'k>(text: &str, kernel: &'k Kernel) -> Option<&'k SourceLocation> {
    let (_, named) = text.split_once(" at ")?;
    let mut locations = vec![&kernel.location];
    locations.extend(kernel.remarks.iter().flatten().map(|remark| &remark.location));
    locations.extend(kernel.calls.iter().flatten().map(|call| &call.location));
    locations.extend(kernel.shared_variables.iter().map(|variable| &variable.location));
    for function in &kernel.functions {
        locations.push(&function.location);
        locations.extend(function.arrays.iter().map(|array| &array.location));
    }
    locations.into_iter().find(|location| {
        let rest = location.describe().and_then(|place| named.strip_prefix(&place));
        rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit() || c == ':'))
    })
}

/// Returns what the table of kernels and the plot need to know of `kernel`.
fn table_row(kernel: &Kernel, is_gpu: bool) -> Value {
    // The calls in a CPU's image are not followed, so its kernels have no totals to fall short of.
    let code = if is_gpu { kernel.code() } else { kernel.resources.code_bytes.into() };
    json!({
        "symbol": kernel.symbol,
        "name": kernel.name,
        "label": kernel.label,
        "place": kernel.location,
        "weight": weight::heaviness(kernel),
        "figures": kernel.resources,
        "totals": {
            "spills": kernel.spills().to_string(),
            "stack": kernel.stack().to_string(),
            "code": code.to_string(),
        },
        "occupancy": kernel.occupancy,
        "slice": kernel.slice,
    })
}

/// Returns one chunk: the details of `kernels`, as a compressed JSON array.
fn compressed_details(kernels: &[Kernel], listings: &[HashMap<String, String>]) -> String {
    let details: Value = kernels.iter().map(|kernel| kernel_details(kernel, listings)).collect();
    compress_to_base64(details.to_string().as_bytes())
}

/// Returns what the page shows of `kernel` once it is opened.
fn kernel_details(kernel: &Kernel, listings: &[HashMap<String, String>]) -> Value {
    let calls = kernel.calls.as_ref().map(|calls| calls.iter().map(call_data).collect::<Value>());
    let remarks = kernel.remarks.iter().flatten().map(|remark| remark_data(kernel, remark));
    json!({
        "calls": calls,
        "functions": kernel.functions.iter().map(function_data).collect::<Value>(),
        "registersSetBy": kernel.registers_set_by,
        "remarks": remarks.collect::<Value>(),
        "code": generated_code(kernel, listings),
    })
}

/// Returns the short name of the function `symbol`.
pub fn function_label(symbol: &str) -> String {
    model::label(&names::strip_origin_suffix(symbol))
}

/// Returns the short name of `symbol`, which is `kernel` or another function.
fn label_within(kernel: &Kernel, symbol: &str) -> String {
    if symbol == kernel.symbol { kernel.label.clone() } else { function_label(symbol) }
}

/// Returns `function` with its short name added.
fn function_data(function: &Function) -> Value {
    let mut data = json!(function);
    data["label"] = function_label(&function.symbol).into();
    data
}

/// Returns `call` with the short name of its callee added.
fn call_data(call: &Call) -> Value {
    let mut data = json!(call);
    if let Some(callee) = &call.callee {
        data["label"] = function_label(callee).into();
    }
    data
}

/// Returns what the page shows of one of the remarks of `kernel`. Short names replace the symbols in its message.
fn remark_data(kernel: &Kernel, remark: &Remark) -> Value {
    let mut message = remark.message.clone();
    for symbol in ["Callee", "Caller"].into_iter().filter_map(|key| remark.argument(key)) {
        message = message.replace(&format!("'{symbol}'"), &format!("'{}'", label_within(kernel, symbol)));
    }

    let mut data = json!(remark.location);
    data["kind"] = json!(remark.kind);
    data["pass"] = json!(remark.pass);
    data["function"] = label_within(kernel, &remark.function).into();
    data["message"] = message.into();
    data["count"] = remark.count.into();
    data
}

/// Returns the short name and the generated code of `kernel`, and of each function that it reaches by a direct call.
/// `listings[n]` maps each symbol of slice `n` to its code.
fn generated_code<'a>(kernel: &Kernel, listings: &'a [HashMap<String, String>]) -> Vec<(String, &'a String)> {
    let slice_number = match &kernel.slice {
        Some(slice) => slice.number,
        // The kernel is from a finished image, which counts as one slice.
        None => 0,
    };
    let Some(text_by_symbol) = listings.get(slice_number) else { return Vec::new() };

    // The size of a callee, where it is known, tells its copies in a finished image apart.
    let mut callees: BTreeMap<&String, Option<u32>> = BTreeMap::new();
    callees.extend(kernel.calls.iter().flatten().filter_map(|call| Some((call.callee.as_ref()?, None))));
    for callee in kernel.callees().iter().filter(|callee| !callee.through_pointer) {
        callees.insert(&callee.symbol, callee.resources.code_bytes);
    }

    let mut code = Vec::new();
    for (symbol, code_bytes) in std::iter::once((&kernel.symbol, None)).chain(callees) {
        if let Some(text) = listings::find(text_by_symbol, symbol, code_bytes) {
            code.push((label_within(kernel, symbol), text));
        }
    }
    code
}

/// Returns the occupancy in percent of a typical kernel if it used 1, 2, 3... registers. The typical kernel has no
/// shared memory, and has the launch bound and wavefront size that are commonest among the kernels in `report`.
fn occupancy_curve(report: &TargetReport) -> Vec<f64> {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for kernel in &report.kernels {
        *counts.entry((kernel.resources.max_threads, kernel.resources.wavefront_size)).or_default() += 1;
    }
    let ((max_threads, wavefront_size), _) = counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or_default();

    let target = report.target();
    let mut resources =
        KernelResources { max_threads, wavefront_size, shared_bytes: Some(0), ..KernelResources::default() };
    let mut curve = Vec::new();
    for registers in 1..=MAX_PLOTTED_REGISTERS {
        resources.registers = Some(registers);
        let Some(occupancy) = occupancy::compute(&target, &resources) else { break };
        curve.push(occupancy.percent);
    }
    curve
}

/// Returns the compressed text of the source files in which kernels, findings and remarks have a line. A file's key is
/// its `directory` and its `file`, joined with a newline.
fn compressed_sources(report: &Report) -> BTreeMap<String, String> {
    let mut locations = Vec::new();
    for target in &report.targets {
        locations.extend(finding_locations(target));
        for kernel in &target.kernels {
            locations.push(&kernel.location);
            locations.extend(kernel.remarks.iter().flatten().map(|remark| &remark.location));
        }
    }

    let mut paths: BTreeMap<String, PathBuf> = BTreeMap::new();
    for location in locations {
        if location.line.is_some()
            && let Some(file) = &location.file
            && let Some(path) = location.path()
        {
            paths.insert(format!("{}\n{file}", location.directory.as_deref().unwrap_or_default()), path);
        }
    }

    let mut texts = BTreeMap::new();
    for (key, path) in paths {
        if let Some(text) = sources::read(&path) {
            texts.insert(key, compress_to_base64(&text));
        }
    }
    texts
}

/// Compresses `bytes` with zlib and encodes the result as Base64. `decompress` in `viewer/common.js` is the inverse.
pub fn compress_to_base64(bytes: &[u8]) -> String {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).expect("writing to a vector cannot fail");
    let compressed = encoder.finish().expect("writing to a vector cannot fail");
    data_encoding::BASE64.encode(&compressed)
}
