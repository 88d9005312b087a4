//! Finds each way in which a link whose slices are cut into pieces differs from the uncut link. A slice is a closed
//! program of a few kernels, and its pieces go through code generation separately.

use super::kernel_fields::KernelFields;
use std::collections::{BTreeMap, BTreeSet};

/// One thing that is wrong with a seed's links.
pub struct Finding {
    /// A description without the seed's details, by which the tally groups seeds.
    pub kind: String,
    pub detail: String,
}

impl Finding {
    pub fn new(kind: &str, detail: impl Into<String>) -> Self {
        Self { kind: kind.to_owned(), detail: detail.into() }
    }
}

/// The result of one link.
pub struct Link {
    /// What the link printed with `-v`.
    pub log: String,
    /// The linked image, unless the link failed.
    pub image: Option<Image>,
}

pub struct Image {
    pub kernels: KernelFields,
    /// The symbols that start as mangled names do, and that a demangler leaves as they are.
    pub unreadable_names: BTreeSet<String>,
}

impl Link {
    pub fn was_cut(&self) -> bool {
        self.log.contains(" pieces\n")
    }

    /// Returns whether some slice was optimized as shards, and not as one module after all.
    pub fn was_sharded(&self) -> bool {
        self.log.matches(" shards\n").count() > self.log.matches("as one module after all").count()
    }

    fn slices_with_kernels(&self) -> usize {
        self.log.lines().filter(|line| line.contains(": slice ") && line.contains("kernel")).count()
    }

    fn remarks(&self) -> Vec<&str> {
        self.log.lines().filter(|line| line.contains("remark: ")).collect()
    }

    /// Returns the warnings as a set. Their order varies, since pieces are compiled side by side.
    fn warnings(&self) -> BTreeSet<String> {
        self.log.lines().filter(|line| line.to_lowercase().contains("warning")).map(cause).collect()
    }

    pub fn errors(&self) -> BTreeSet<String> {
        let is_error = |line: &&str| ["error", "ERROR", "fatal"].iter().any(|word| line.contains(word));
        self.log.lines().filter(is_error).map(cause).collect()
    }
}

/// Returns a message without the label of its piece or slice, which ends in ` for gfx90a: ` or the like. Addresses,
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

/// Returns the words with which each cause starts, before it gives a number or a name.
fn error_kinds(causes: &BTreeSet<String>) -> BTreeSet<&str> {
    causes.iter().map(|cause| cause.split(['(', '\'', '`']).next().unwrap()).collect()
}

/// Returns whether two failed links failed for the same reasons. A link may stop at its first piece that fails, so it
/// need not give each error of the uncut slice.
fn fail_alike(cut: &Link, uncut: &Link) -> bool {
    let cut_errors = cut.errors();
    let uncut_errors = uncut.errors();
    if cut_errors.is_empty() {
        return false;
    }
    // Of several slices that fail, either link may reach any one first.
    if uncut.slices_with_kernels() > 1 {
        return error_kinds(&cut_errors).is_subset(&error_kinds(&uncut_errors));
    }
    cut_errors.is_subset(&uncut_errors)
}

/// Returns each difference in the two links' kernels, symbols, remarks, warnings and errors.
pub fn compare(cut: &Link, uncut: &Link) -> Vec<Finding> {
    let mut findings = Vec::new();
    match (&cut.image, &uncut.image) {
        (Some(cut_image), Some(uncut_image)) => {
            compare_kernels(&cut_image.kernels, &uncut_image.kernels, &mut findings);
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

/// Parts of the names of the fields that depend on register allocation. All other fields follow from what LLVM finds in the
/// whole slice: a kernel's shared memory, its arguments, whether its stack has a bound, and the inputs that it is passed.
const ALLOCATION_FIELDS: [&str; 7] = ["gpr_", "private_segment_fixed_size", "rsrc1", "rsrc3", "REG", "STACK", "LOCAL"];

/// Returns each difference between the kernels of a link whose slices were optimized as shards and those of an `unsharded`
/// one. Their code may differ a little, so registers and stack sizes are not compared.
pub fn compare_with_unsharded(sharded: &Link, unsharded: &Link) -> Vec<Finding> {
    let whole_slice_fields = |image: &Image| {
        let mut kernels = image.kernels.clone();
        for fields in kernels.values_mut() {
            fields.retain(|name, _| !ALLOCATION_FIELDS.iter().any(|part| name.contains(part)));
        }
        kernels
    };

    let mut findings = Vec::new();
    match (&sharded.image, &unsharded.image) {
        (Some(sharded), Some(unsharded)) => {
            compare_kernels(&whole_slice_fields(sharded), &whole_slice_fields(unsharded), &mut findings);
        }
        (None, Some(_)) => findings.push(Finding::new("the link fails", format!("{:?}", sharded.errors()))),
        (_, None) => {}
    }
    for finding in &mut findings {
        finding.kind = format!("with shards, {}", finding.kind);
    }
    findings
}

fn field_or_none<'a>(fields: &'a BTreeMap<String, String>, name: &str) -> &'a str {
    match fields.get(name) {
        Some(value) => value,
        None => "none",
    }
}

/// Reports each field of a kernel that has another value in the cut link.
fn compare_kernels(cut: &KernelFields, uncut: &KernelFields, findings: &mut Vec<Finding>) {
    if !cut.keys().eq(uncut.keys()) {
        findings.push(Finding::new("kernels", format!("cut {:?}, uncut {:?}", cut.keys(), uncut.keys())));
        return;
    }
    for (kernel, cut_fields) in cut {
        let uncut_fields = &uncut[kernel];
        let names: BTreeSet<&String> = cut_fields.keys().chain(uncut_fields.keys()).collect();
        for name in names {
            let cut_value = field_or_none(cut_fields, name);
            let uncut_value = field_or_none(uncut_fields, name);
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

/// Reports the names that do not demangle only in the cut link.
///
/// LLVM itself makes some names that do not demangle, such as those in which NVPTX has `_$_` for a dot.
fn compare_names(cut: &BTreeSet<String>, uncut: &BTreeSet<String>, findings: &mut Vec<Finding>) {
    let new_names: Vec<&String> = cut.iter().filter(|name| !uncut.iter().any(|old| name.starts_with(old))).collect();
    if !new_names.is_empty() {
        findings.push(Finding::new("a symbol does not demangle", format!("{new_names:?}")));
    }
}

/// Reports the first remark that differs.
fn compare_remarks(cut: &[&str], uncut: &[&str], findings: &mut Vec<Finding>) {
    for index in 0..cut.len().max(uncut.len()) {
        let cut_remark = cut.get(index).unwrap_or(&"none");
        let uncut_remark = uncut.get(index).unwrap_or(&"none");
        if cut_remark != uncut_remark {
            findings
                .push(Finding::new("remarks", format!("number {index}: cut `{cut_remark}`, uncut `{uncut_remark}`")));
            return;
        }
    }
}
