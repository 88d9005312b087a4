//! Finds each way in which a cut link differs from the uncut one.

use super::figures::Figures;
use std::collections::BTreeSet;

pub struct Finding {
    /// The tally counts seeds by this.
    pub kind: String,
    pub detail: String,
}

impl Finding {
    pub fn new(kind: &str, detail: impl Into<String>) -> Self {
        Self { kind: kind.to_owned(), detail: detail.into() }
    }
}

/// What one link gave.
pub struct Link {
    /// What it printed with `-v`.
    pub log: String,
    /// `None` if it failed.
    pub image: Option<Image>,
}

pub struct Image {
    pub figures: Figures,
    /// The symbols that start as mangled names do, and that a demangler leaves as they are.
    pub unreadable_names: BTreeSet<String>,
}

impl Link {
    pub fn was_cut(&self) -> bool {
        self.log.contains(" pieces\n")
    }

    fn slices_with_kernels(&self) -> usize {
        self.log.lines().filter(|line| line.contains(": slice ") && line.contains("kernel")).count()
    }

    fn remarks(&self) -> Vec<&str> {
        self.log.lines().filter(|line| line.contains("remark: ")).collect()
    }

    /// Without their order, since pieces are compiled side by side.
    fn warnings(&self) -> BTreeSet<String> {
        self.log.lines().filter(|line| line.to_lowercase().contains("warning")).map(cause).collect()
    }

    pub fn errors(&self) -> BTreeSet<String> {
        let is_error = |line: &&str| ["error", "ERROR", "fatal"].iter().any(|word| line.contains(word));
        self.log.lines().filter(is_error).map(cause).collect()
    }
}

/// A message without the label of its piece or slice, which ends in ` for gfx90a: ` or the like. Addresses,
/// temporary files and the numbers of PTX lines differ from link to link, so they go too.
fn cause(message: &str) -> String {
    let mut cause = message;
    for label_end in [" for gfx", " for sm_"] {
        if let Some((_, rest)) = message.split_once(label_end)
            && let Some((_, rest)) = rest.split_once(' ')
        {
            cause = rest;
        }
    }
    let varies = |word: &str| word.starts_with("0x") || word.contains('/') || word.ends_with(';');
    let words: Vec<&str> = cause.split(' ').filter(|word| !varies(word)).collect();
    words.join(" ")
}

/// The words with which each cause starts, before it gives a figure or a name.
fn sorts_of(causes: &BTreeSet<String>) -> BTreeSet<&str> {
    causes.iter().map(|cause| cause.split(['(', '\'', '`']).next().unwrap()).collect()
}

/// A link may stop at its first piece that fails, so it need not give each error of the uncut slice.
fn fail_alike(cut: &Link, uncut: &Link) -> bool {
    let of_cut = cut.errors();
    let of_uncut = uncut.errors();
    if of_cut.is_empty() {
        return false;
    }
    // Of several slices that fail, either link may reach any one first.
    if uncut.slices_with_kernels() > 1 {
        return sorts_of(&of_cut).is_subset(&sorts_of(&of_uncut));
    }
    of_cut.is_subset(&of_uncut)
}

pub fn compare(cut: &Link, uncut: &Link) -> Vec<Finding> {
    let mut findings = Vec::new();
    match (&cut.image, &uncut.image) {
        (Some(cut_image), Some(uncut_image)) => {
            compare_figures(&cut_image.figures, &uncut_image.figures, &mut findings);
            compare_names(&cut_image.unreadable_names, &uncut_image.unreadable_names, &mut findings);
            compare_remarks(&cut.remarks(), &uncut.remarks(), &mut findings);
            if cut.warnings() != uncut.warnings() {
                findings
                    .push(Finding::new("warnings", format!("cut {:?}, uncut {:?}", cut.warnings(), uncut.warnings())));
            }
        }
        (None, Some(_)) => findings.push(Finding::new("only the cut link fails", format!("{:?}", cut.errors()))),
        (Some(_), None) => findings.push(Finding::new("only the uncut link fails", format!("{:?}", uncut.errors()))),
        (None, None) => {
            if !fail_alike(cut, uncut) {
                findings.push(Finding::new("errors", format!("cut {:?}, uncut {:?}", cut.errors(), uncut.errors())));
            }
        }
    }
    findings
}

fn compare_figures(cut: &Figures, uncut: &Figures, findings: &mut Vec<Finding>) {
    if !cut.keys().eq(uncut.keys()) {
        findings.push(Finding::new("kernels", format!("cut {:?}, uncut {:?}", cut.keys(), uncut.keys())));
        return;
    }
    for (kernel, of_cut) in cut {
        let of_uncut = &uncut[kernel];
        let names: BTreeSet<&String> = of_cut.keys().chain(of_uncut.keys()).collect();
        for name in names {
            let cut_value = of_cut.get(name).map_or("none", String::as_str);
            let uncut_value = of_uncut.get(name).map_or("none", String::as_str);
            if cut_value == uncut_value {
                continue;
            }
            // Too little may be a wrong kernel, and too much a slow one.
            let direction = match (cut_value.parse::<u64>(), uncut_value.parse::<u64>()) {
                (Ok(cut_number), Ok(uncut_number)) if cut_number < uncut_number => "is lower",
                (Ok(_), Ok(_)) => "is higher",
                _ => "differs",
            };
            let detail = format!("{kernel}: cut {cut_value}, uncut {uncut_value}");
            findings.push(Finding::new(&format!("{name} {direction}"), detail));
        }
    }
}

/// LLVM itself makes some names that do not demangle, such as those in which NVPTX has `_$_` for a dot.
fn compare_names(cut: &BTreeSet<String>, uncut: &BTreeSet<String>, findings: &mut Vec<Finding>) {
    let new_names: Vec<&String> = cut.iter().filter(|name| !uncut.iter().any(|old| name.starts_with(old))).collect();
    if !new_names.is_empty() {
        findings.push(Finding::new("a symbol does not demangle", format!("{new_names:?}")));
    }
}

fn compare_remarks(cut: &[&str], uncut: &[&str], findings: &mut Vec<Finding>) {
    if let Some(at) = (0..cut.len().max(uncut.len())).find(|&at| cut.get(at) != uncut.get(at)) {
        let of_cut = cut.get(at).unwrap_or(&"none");
        let of_uncut = uncut.get(at).unwrap_or(&"none");
        findings.push(Finding::new("remarks", format!("number {at}: cut `{of_cut}`, uncut `{of_uncut}`")));
    }
}
