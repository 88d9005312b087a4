//! Prints the warnings, remarks and `-v` lines of a device link, and writes its optimization records.
//!
//! A program is compiled as *slices*, groups of kernels that each have a copy of the functions which they call. So LLVM
//! may say the same thing in many slices. Each message is printed once, in an order that does not depend on threads. A
//! large slice is cut into *pieces*, whose code is generated separately.

use super::{Compiled, Linked, Plan, PlanKind};
use crate::error::Result;
use crate::files::write_atomically;
use crate::llvm;
use crate::model::kernel_label;
use crate::remark::{Remark, RemarkFilters};
use crate::session::Session;
use crate::target::Target;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

/// Returns the distinct remarks that `filters` ask for, each with how often it was made.
///
/// The remarks are sorted by source location and function. Remarks that agree in both keep LLVM's order, since some
/// passes print a table with one remark for each row.
pub fn select_remarks<'c>(compiled: &'c [Compiled], filters: &RemarkFilters) -> Vec<(&'c Remark, u32)> {
    let mut selected: Vec<(&Remark, u32)> = Vec::new();
    let mut index_in_selected = HashMap::new();
    // The regular expression is run only once for each kind of remark and pass.
    let mut known_matches = HashMap::new();

    for remark in compiled.iter().flat_map(|slice| &slice.remarks) {
        let known_match = known_matches.entry((remark.kind, &remark.pass));
        if !*known_match.or_insert_with(|| matches_filters(remark, filters)) {
            continue;
        }

        let index = *index_in_selected.entry(remark).or_insert(selected.len());
        match selected.get_mut(index) {
            Some((_, count)) => *count += 1,
            None => selected.push((remark, 1)),
        }
    }

    selected.sort_by_key(|(remark, _)| (&remark.location, &remark.function));
    selected
}

fn matches_filters(remark: &Remark, filters: &RemarkFilters) -> bool {
    let pattern = filters.pattern(remark.kind);
    !pattern.is_empty() && llvm::regex_matches(pattern, &remark.pass) == Ok(true)
}

/// Prints LLVM's warnings, the remarks that the user asked for, and the assembler's messages.
pub fn print(session: &Session, plan: &Plan, compiled: &[Compiled]) {
    let target = &plan.link.target;
    print_warnings(session, target, compiled);
    for (remark, count) in select_remarks(compiled, &plan.link.options.remarks) {
        session.print(&format_remark(remark, count, target));
    }
    for object in compiled.iter().flat_map(|slice| slice.objects()) {
        session.print(&object.messages);
    }
}

/// Prints each distinct warning. Without `-v`, warnings that differ only in their source location are printed as one,
/// with a count.
fn print_warnings(session: &Session, target: &Target, compiled: &[Compiled]) {
    let mut by_text: BTreeMap<&str, BTreeSet<&String>> = BTreeMap::new();
    for warning in compiled.iter().flat_map(|slice| &slice.warnings) {
        let text = if session.options.verbose { warning } else { without_source_location(warning) };
        by_text.entry(text).or_default().insert(warning);
    }

    for alike in by_text.values() {
        let Some(first) = alike.first() else { continue };
        let mut message = format!("{target}: {first}");
        if alike.len() > 1 {
            message += &format!(" (and {} more like it: -v lists them)", alike.len() - 1);
        }
        session.warn(&message);
    }
}

/// Returns `warning` without its leading `file:line:column: `, if it has that.
fn without_source_location(warning: &str) -> &str {
    let Some((prefix, text)) = warning.split_once(": ") else { return warning };
    let ends_in_line_and_column = prefix.rsplit(':').take(2).all(|number| number.parse::<u32>().is_ok());
    if ends_in_line_and_column { text } else { warning }
}

/// Formats a remark that was made `count` times. One without a source location starts with its function.
fn format_remark(remark: &Remark, count: u32, target: &Target) -> String {
    let location = match &remark.location {
        Some(location) => location.to_string(),
        None => kernel_label(&remark.function),
    };
    let repeats = if count > 1 { format!(", {count} times") } else { String::new() };
    format!(
        "{location}: remark: {} [{}={}] ({target}{repeats})",
        remark.message().trim_end(),
        remark.kind.flag(),
        remark.pass
    )
}

/// Prints, under `-v`, which inputs `plan` links and how it slices them.
pub fn explain_plan(session: &Session, plan: &Plan) {
    let runner = &session.runner;
    let target = &plan.link.target;
    for unit in &plan.program.units {
        runner.explain(|| format!("offlink: {target}: takes {}, because {}", unit.input.name, unit.input.reason));
    }

    let machine = &plan.settings.machine;
    runner.explain(|| {
        format!(
            "offlink: {target}: {} slices for {}, pipeline {}, features [{}]",
            plan.slices.len(),
            machine.triple,
            plan.settings.pipeline,
            machine.features
        )
    });

    if plan.is_sliced() {
        if let Some(reason) = &plan.restrictions.against_cutting {
            runner.explain(|| format!("offlink: {target}: no slice is cut into pieces, since {reason}"));
        }
    } else if let PlanKind::LinkedImage(_) = plan.kind
        && let Some(reason) = &plan.restrictions.against_slicing
    {
        runner.explain(|| format!("offlink: {target}: the program is not sliced, since {reason}"));
    }

    for (index, slice) in plan.slices.iter_enumerated() {
        // Only the *anchor* slice has such reasons. It holds all that must stay in one module, and the first reason
        // serves as an example.
        let why_together = match slice.anchor_reasons.values().next() {
            Some(reason) => format!(" (together, since {reason})"),
            None => String::new(),
        };
        runner.explain(|| format!("offlink: {target}: slice {index}: {}{why_together}", slice.label));
    }
}

/// Writes the optimization records that were asked for. By default those of all targets go to `<output>.opt.yaml`.
pub fn write_records(linked: &[Linked], output: &Path) -> Result<()> {
    let mut files: BTreeMap<PathBuf, Vec<u8>> = BTreeMap::new();
    for Linked { plan, compiled, .. } in linked {
        let options = &plan.link.options.record;
        if !options.wanted {
            continue;
        }

        let path = options.file.clone().unwrap_or_else(|| output.with_added_extension("opt.yaml"));
        let yaml = files.entry(path).or_default();
        for (remark, _) in select_remarks(compiled, &options.filters()) {
            yaml.extend(llvm::remark_to_yaml(remark));
        }
    }

    for (path, yaml) in &files {
        write_atomically(path, yaml)?;
    }
    Ok(())
}
