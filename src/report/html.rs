//! The report as one page. The table's data is plain JSON; all else is compressed until a kernel is opened.

use super::listings::Listings;
use super::model::{Function, Kernel, Place, Report, TargetReport};
use super::{labels, unknowns};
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
const MOST_REGISTERS: u32 = 256;

pub fn page(workers: &Workers, report: &Report, listings: &[Listings]) -> Result<String> {
    let names: Vec<&str> =
        report.targets.iter().flat_map(|target| &target.kernels).map(|kernel| &*kernel.name).collect();
    let (mut targets, mut labels) = (Vec::new(), labels::of(&names).into_iter());
    for (at, target) in report.targets.iter().enumerate() {
        let chunks: Vec<&[Kernel]> = target.kernels.chunks(KERNELS_PER_CHUNK).collect();
        let listings = listings.get(at).map_or(&[][..], Vec::as_slice);
        let findings = target.findings.iter().map(|finding| {
            let mut shown = json!(finding);
            (shown["title"], shown["rank"]) = (finding.kind.title().into(), (finding.kind as u8).into());
            shown
        });
        targets.push(json!({
            "name": target.target().to_string(),
            "kernels": target.kernels.iter().zip(&mut labels).map(table_row).collect::<Vec<_>>(),
            "findings": findings.collect::<Vec<_>>(),
            "unknowns": unknowns::of(target),
            "curve": occupancy_curve(target),
            "chunks": workers.map(&chunks, |kernels| Ok(details(kernels, listings)))?,
        }));
    }
    let data = json!({"targets": targets, "kernelsPerChunk": KERNELS_PER_CHUNK, "sources": sources(report)});
    let scripts = [
        include_str!("viewer/common.js"),
        include_str!("viewer/data.js"),
        include_str!("viewer/view.js"),
        include_str!("viewer/table.js"),
        include_str!("viewer/overview.js"),
        include_str!("viewer/detail.js"),
        include_str!("viewer/report.js"),
    ];
    Ok(assemble("Kernel report", include_str!("viewer/page.html"), &scripts, &data))
}

/// `scripts` are modules, each after those that it imports. They become one, so each import must be one line.
pub fn assemble(title: &str, body: &str, scripts: &[&str], data: &Value) -> String {
    let lines = scripts.iter().flat_map(|script| script.split_inclusive('\n'));
    let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
    // With no `<` left, nothing from the input can end the element that holds it.
    let data = data.to_string().replace('<', "\\u003c");
    let parts = [("/*style*/", include_str!("viewer/style.css")), ("/*script*/", &script), ("/*data*/", &data)];
    let frame = include_str!("viewer/frame.html").replace("/*title*/", title).replace("/*body*/", body);
    parts.iter().fold(frame, |page, (mark, part)| page.replacen(mark, part, 1))
}

fn table_row((kernel, label): (&Kernel, String)) -> Value {
    let Kernel { symbol, name, place, occupancy, slice, .. } = kernel;
    let mut figures = json!(kernel.figures);
    let totals = [("total_spill_bytes", kernel.total_spill_bytes), ("total_code_bytes", kernel.total_code_bytes)];
    totals.into_iter().filter(|(_, total)| total.is_some()).for_each(|(name, total)| figures[name] = json!(total));
    json!({"symbol": symbol, "name": name, "label": label, "place": place, "figures": figures, "occupancy": occupancy, "slice": slice})
}

fn details(kernels: &[Kernel], listings: &[HashMap<String, String>]) -> String {
    let detail = |kernel: &Kernel| {
        let functions = listings.get(kernel.slice.as_ref().map_or(0, |slice| slice.number));
        let called = kernel.calls.iter().flatten().filter_map(|call| call.callee.as_ref());
        let named = kernel.callees().iter().filter(|callee| !callee.through_pointer).map(|callee| &callee.symbol);
        let callees: BTreeSet<&String> = called.chain(named).collect();
        let function = |function: &Function| {
            let mut shown = json!(function);
            shown["name"] = readable(&names::strip_origin_suffix(&function.symbol)).into();
            shown
        };
        let code = [&kernel.symbol]
            .into_iter()
            .chain(callees)
            .filter_map(|symbol| Some((readable(symbol), functions?.get(symbol)?)));
        json!({
            "calls": kernel.calls,
            "functions": kernel.functions.iter().map(function).collect::<Vec<_>>(),
            "registersSetBy": kernel.registers_set_by,
            "remarks": kernel.remarks,
            "code": code.collect::<Vec<_>>(),
        })
    };
    pack(Value::from_iter(kernels.iter().map(detail)).to_string().as_bytes())
}

/// Occupancy by registers, for the target's commonest launch bound and no shared memory.
fn occupancy_curve(target: &TargetReport) -> Value {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for Kernel { figures, .. } in &target.kernels {
        *counts.entry((figures.max_threads, figures.wavefront_size)).or_default() += 1;
    }
    let (max_threads, wavefront_size) = counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or_default().0;
    let usual = KernelResources { max_threads, wavefront_size, shared_bytes: Some(0), ..KernelResources::default() };
    let at = |registers| {
        occupancy::compute(&target.target(), &KernelResources { registers: Some(registers), ..usual.clone() })
    };
    (1..=MOST_REGISTERS).map_while(at).map(|fit| fit.percent).collect()
}

/// The files that kernels and remarks point at, by `directory` and `file` joined with a newline.
fn sources(report: &Report) -> BTreeMap<String, String> {
    let kernels = report.targets.iter().flat_map(|target| &target.kernels);
    let places =
        kernels.flat_map(|kernel| kernel.remarks.iter().flatten().map(|remark| &remark.place).chain([&kernel.place]));
    let file_of = |place @ Place { directory, file, .. }: &Place| {
        Some((format!("{}\n{}", directory.as_deref().unwrap_or_default(), file.as_deref()?), place.path()?))
    };
    let read = |(key, path): (String, PathBuf)| Some((key, pack(&super::sources::read(&path)?)));
    places.filter_map(file_of).collect::<BTreeMap<_, _>>().into_iter().filter_map(read).collect()
}

pub fn pack(bytes: &[u8]) -> String {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    let packed = encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("a vector has room");
    data_encoding::BASE64.encode(&packed)
}
