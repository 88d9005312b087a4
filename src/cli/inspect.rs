//! `offlink inspect`.

use crate::catalog::{self, Image};
use crate::error::Result;
use crate::formats::container::Model;
use crate::model::readable;
use crate::names::{demangle, printable};
use crate::symbols::SymbolKind;
use serde::Serialize;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Inspect {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listing {
    file: String,
    triple: String,
    arch: String,
    kind: Model,
    format: &'static str,
    linked: bool,
    size: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    producer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernels: Option<Vec<Named>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variables: Option<Vec<Named>>,
}

#[derive(Serialize)]
struct Named {
    symbol: String,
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
                let listing = Listing::of(image)?;
                table += &listing.to_table();
                listings.push(listing);
            }
        }
        super::print(&if self.json { format!("{:#}\n", serde_json::json!({"images": listings})) } else { table })
    }
}

impl Listing {
    fn of(image: Image) -> Result<Self> {
        let summary = image.summary()?;
        let named = |kind| {
            let symbols = summary
                .as_ref()?
                .symbols
                .iter()
                .filter(|symbol| symbol.kind == kind && symbol.binding.is_global_definition());
            let listed = symbols.filter(|symbol| symbol.visible || kind == SymbolKind::Kernel);
            let name = if kind == SymbolKind::Kernel { readable } else { demangle };
            Some(listed.map(|symbol| Named { symbol: symbol.name.clone(), name: name(&symbol.name) }).collect())
        };
        Ok(Self {
            producer: image.producer(),
            kernels: named(SymbolKind::Kernel),
            variables: named(SymbolKind::Variable),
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
        let state = if self.linked { "linked " } else { "" };
        let mut rows = vec![
            ("target", format!("{} {}", self.triple, self.arch)),
            ("kind", format!("{}, {state}{}, {} bytes", self.kind.name(), self.format, self.size)),
        ];
        rows.extend(self.producer.clone().map(|producer| ("producer", producer)));
        for (label, symbols) in [("kernel", &self.kernels), ("variable", &self.variables)] {
            rows.extend(symbols.iter().flatten().map(|symbol| (label, symbol.name.clone())));
        }
        let line = |(label, text): &(&str, String)| format!("  {label:<9}{}\n", printable(text.trim_end()));
        format!("{}\n{}", self.file, rows.iter().map(line).collect::<String>())
    }
}
