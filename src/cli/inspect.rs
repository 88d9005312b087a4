//! `offlink inspect`, which lists the device images in a file with their kernels and variables.

use crate::catalog::{self, Image};
use crate::error::Result;
use crate::formats::container::Model;
use crate::model::readable;
use crate::names::{demangle, printable};
use crate::symbols::{Summary, SymbolKind};
use serde::Serialize;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Inspect {
    /// The objects, archives or programs to read
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

/// What is shown of one image. The field names are the keys of `--json`.
#[derive(Serialize)]
struct Listing {
    file: String,
    triple: String,
    arch: String,
    /// The programming model, such as OpenMP or HIP.
    kind: Model,
    format: &'static str,
    /// Whether the image is the output of a device link, and not an input to one.
    linked: bool,
    size: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    producer: Option<String>,
    /// The kernels. This and `variables` are `None` if offlink cannot read the image's symbols.
    #[serde(skip_serializing_if = "Option::is_none")]
    kernels: Option<Vec<ListedSymbol>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variables: Option<Vec<ListedSymbol>>,
}

#[derive(Serialize)]
struct ListedSymbol {
    symbol: String,
    /// The demangled name.
    name: String,
}

impl Inspect {
    pub fn run(&self) -> Result<()> {
        let mut listings = Vec::new();
        let mut table = String::new();
        for path in &self.files {
            let images = catalog::images(path)?;
            if images.is_empty() {
                table += &format!("{}: no device code\n", path.display());
            }
            for image in images {
                let listing = Listing::new(image)?;
                table += &listing.to_table();
                listings.push(listing);
            }
        }

        let text = if self.json { format!("{:#}\n", serde_json::json!({"images": listings})) } else { table };
        super::print(&text)
    }
}

impl Listing {
    fn new(image: Image) -> Result<Self> {
        let summary = image.summary()?;
        Ok(Self {
            producer: image.producer(),
            kernels: summary.as_ref().map(|summary| list_symbols(summary, SymbolKind::Kernel)),
            variables: summary.as_ref().map(|summary| list_symbols(summary, SymbolKind::Variable)),
            size: image.bytes.len(),
            file: image.file,
            triple: image.target.triple,
            arch: image.target.arch,
            kind: image.model,
            format: image.format.name,
            linked: image.linked,
        })
    }

    fn to_table(&self) -> String {
        let linked = if self.linked { "linked " } else { "" };
        let mut table = format!("{}\n", self.file);
        table += &format_row("target", &format!("{} {}", self.triple, self.arch));
        table += &format_row("kind", &format!("{}, {linked}{}, {} bytes", self.kind.name(), self.format, self.size));
        if let Some(producer) = &self.producer {
            table += &format_row("producer", producer);
        }
        for kernel in self.kernels.iter().flatten() {
            table += &format_row("kernel", &kernel.name);
        }
        for variable in self.variables.iter().flatten() {
            table += &format_row("variable", &variable.name);
        }
        table
    }
}

fn format_row(label: &str, text: &str) -> String {
    format!("  {label:<9}{}\n", printable(text.trim_end()))
}

/// Returns an image's global definitions of `kind`. A symbol with hidden visibility is listed only if it is a kernel.
fn list_symbols(summary: &Summary, kind: SymbolKind) -> Vec<ListedSymbol> {
    let is_kernel = kind == SymbolKind::Kernel;
    let mut listed = Vec::new();
    for symbol in summary.symbols.iter() {
        if symbol.kind == kind && symbol.binding.is_global_definition() && (symbol.visible || is_kernel) {
            let name = if is_kernel { readable(&symbol.name) } else { demangle(&symbol.name) };
            listed.push(ListedSymbol { symbol: symbol.name.clone(), name });
        }
    }
    listed
}
