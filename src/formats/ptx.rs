//! PTX, and what `ptxas -v` prints about it.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

/// The text of each function with a body, as LLVM lays it out.
pub fn functions(ptx: &str) -> HashMap<&str, &str> {
    let bodies = ptx.split_inclusive("\n}\n").filter_map(|piece| {
        let body = piece.find("\n{\n")?;
        let keyword = [".entry ", ".func "].iter().filter_map(|keyword| piece[..body].rfind(keyword)).max()?;
        let header = piece[keyword..].split_once(' ')?.1.trim_start();
        let after_result = if header.starts_with('(') { header.split_once(')')?.1 } else { header };
        let start = piece[..keyword].rfind('\n').map_or(0, |at| at + 1);
        Some((crate::symbols::words(after_result).next()?, &piece[start..]))
    });
    bodies.collect()
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Spills {
    pub store_bytes: u32,
    pub load_bytes: u32,
}

/// By function. A cubin does not record them.
pub fn spills(verbose_output: &str) -> BTreeMap<String, Spills> {
    let found = verbose_output.split("Function properties for ").skip(1).filter_map(|rest| {
        let mut lines = rest.lines();
        let (name, figures) = (lines.next()?, lines.next()?);
        let bytes = |what| figures.split(',').find_map(|figure| figure.trim().strip_suffix(what)?.parse().ok());
        Some((
            name.to_owned(),
            Spills { store_bytes: bytes(" bytes spill stores")?, load_bytes: bytes(" bytes spill loads")? },
        ))
    });
    found.collect()
}

/// Leaves what ptxas would have printed without `-v`.
pub fn without_information(verbose_output: &str) -> String {
    let is_information = |line: &&str| line.starts_with("ptxas info") || line.contains(" bytes stack frame, ");
    verbose_output.lines().filter(|line| !is_information(line)).collect::<Vec<_>>().join("\n")
}
