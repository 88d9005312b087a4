//! Formats a report as one self-contained HTML page: the scripts of `viewer/`, and the data that they draw.
//!
//! The data for the table of kernels is plain JSON. All else is compressed in chunks, which the page unpacks only when
//! a kernel is opened. `viewer/data.js` declares the types of this data.
//!
//! A *slice* is a group of kernels that the link compiled as one module. A *finding* is a likely cause of a slow
//! kernel.

use super::listings::Listings;
use super::model::{Function, Kernel, Report, TargetReport};
use super::{labels, sources, unknowns};
use crate::error::Result;
use crate::formats::resources::KernelResources;
use crate::model::readable;
use crate::names;
use crate::target::occupancy;
use crate::threads::Workers;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Write;
use std::path::PathBuf;

const KERNELS_PER_CHUNK: usize = 16;
/// The number of registers at which the curve in the plot of occupancy ends.
const MAX_PLOTTED_REGISTERS: u32 = 256;

/// The page's JavaScript modules, each after those that it imports.
const SCRIPTS: &[&str] = &[
    include_str!("viewer/common.js"),
    include_str!("viewer/data.js"),
    include_str!("viewer/view.js"),
    include_str!("viewer/table.js"),
    include_str!("viewer/overview.js"),
    include_str!("viewer/detail.js"),
    include_str!("viewer/report.js"),
];

/// Returns the page for `report`. `listings[i]` is the generated code of `report.targets[i]`. `listings` is empty if no
/// code is available, as for a saved report.
pub fn page(workers: &Workers, report: &Report, listings: &[Listings]) -> Result<String> {
    let names: Vec<&str> = report.kernels().map(|kernel| kernel.name.as_str()).collect();
    let mut labels = labels::make_labels(&names).into_iter();

    let mut targets = Vec::new();
    for (index, target) in report.targets.iter().enumerate() {
        let listings = listings.get(index).map(Vec::as_slice).unwrap_or_default();
        let rows: Vec<Value> =
            target.kernels.iter().zip(&mut labels).map(|(kernel, label)| table_row(kernel, &label)).collect();
        let chunks: Vec<&[Kernel]> = target.kernels.chunks(KERNELS_PER_CHUNK).collect();
        targets.push(json!({
            "name": target.target().to_string(),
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

/// Returns the findings of `target`, each with its title and with a rank by which the page sorts them.
fn findings_data(target: &TargetReport) -> Vec<Value> {
    let mut findings = Vec::new();
    for finding in &target.findings {
        let mut data = json!(finding);
        data["title"] = finding.kind.title().into();
        // The kinds are declared from the worst to the mildest.
        data["rank"] = (finding.kind as u8).into();
        findings.push(data);
    }
    findings
}

/// Returns what the table of kernels and the plot need to know of `kernel`, whose shortened name is `label`.
fn table_row(kernel: &Kernel, label: &str) -> Value {
    let mut resources = json!(kernel.resources);
    if let Some(bytes) = kernel.total_spill_bytes {
        resources["total_spill_bytes"] = bytes.into();
    }
    if let Some(bytes) = kernel.total_code_bytes {
        resources["total_code_bytes"] = bytes.into();
    }

    json!({
        "symbol": kernel.symbol,
        "name": kernel.name,
        "label": label,
        "place": kernel.location,
        "figures": resources,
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
    json!({
        "calls": kernel.calls,
        "functions": kernel.functions.iter().map(function_data).collect::<Vec<_>>(),
        "registersSetBy": kernel.registers_set_by,
        "remarks": kernel.remarks,
        "code": generated_code(kernel, listings),
    })
}

/// Returns `function` with its demangled name added.
fn function_data(function: &Function) -> Value {
    let mut data = json!(function);
    data["name"] = readable(&names::strip_origin_suffix(&function.symbol)).into();
    data
}

/// Returns the name and the generated code of `kernel`, and of each function that it reaches by a direct call.
/// `listings[n]` maps each symbol of slice `n` to its code.
fn generated_code<'a>(kernel: &Kernel, listings: &'a [HashMap<String, String>]) -> Vec<(String, &'a String)> {
    let slice_number = match &kernel.slice {
        Some(slice) => slice.number,
        // The kernel is from a finished image, which counts as one slice.
        None => 0,
    };
    let Some(text_by_symbol) = listings.get(slice_number) else { return Vec::new() };

    let mut callees: BTreeSet<&String> =
        kernel.calls.iter().flatten().filter_map(|call| call.callee.as_ref()).collect();
    callees.extend(kernel.callees().iter().filter(|callee| !callee.through_pointer).map(|callee| &callee.symbol));

    let mut code = Vec::new();
    for symbol in std::iter::once(&kernel.symbol).chain(callees) {
        if let Some(text) = text_by_symbol.get(symbol) {
            code.push((readable(symbol), text));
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

/// Returns the compressed text of the source files that kernels and remarks refer to. A file's key is its `directory`
/// and its `file`, joined with a newline.
fn compressed_sources(report: &Report) -> BTreeMap<String, String> {
    let mut paths: BTreeMap<String, PathBuf> = BTreeMap::new();
    for kernel in report.kernels() {
        let remark_locations = kernel.remarks.iter().flatten().map(|remark| &remark.location);
        for location in remark_locations.chain([&kernel.location]) {
            if let Some(file) = &location.file
                && let Some(path) = location.path()
            {
                paths.insert(format!("{}\n{file}", location.directory.as_deref().unwrap_or_default()), path);
            }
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
