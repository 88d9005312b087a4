//! What compiling the slices said, once each and in an order that does not depend on threads.

use super::{Compiled, Linked, Plan};
use crate::error::Result;
use crate::files::write_atomically;
use crate::llvm;
use crate::model::readable;
use crate::remark::{Remark, RemarkFilters};
use crate::session::Session;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

/// The remarks that `filters` ask for, each with how often it was made. They are sorted by place and function, and then
/// keep LLVM's order, since some passes make a table of several remarks.
pub fn select_remarks<'c>(compiled: &'c [Compiled], filters: &RemarkFilters) -> Vec<(&'c Remark, u32)> {
    let mut selected: Vec<(&Remark, u32)> = Vec::new();
    let mut places = HashMap::new();
    let mut verdicts = HashMap::new();
    for remark in compiled.iter().flat_map(|slice| &slice.remarks) {
        let pattern = filters.pattern(remark.kind);
        let matches = || !pattern.is_empty() && llvm::regex_matches(pattern, &remark.pass) == Ok(true);
        if *verdicts.entry((remark.kind, &remark.pass)).or_insert_with(matches) {
            let place = *places.entry(remark).or_insert(selected.len());
            if place == selected.len() {
                selected.push((remark, 0));
            }
            selected[place].1 += 1;
        }
    }
    selected.sort_by_key(|(remark, _)| (&remark.location, &remark.function));
    selected
}

pub fn print(session: &Session, plan: &Plan, compiled: &[Compiled]) {
    let target = &plan.link.target;
    let mut warnings: BTreeMap<&str, BTreeSet<&String>> = BTreeMap::new();
    for warning in compiled.iter().flat_map(|slice| &slice.warnings) {
        let text = if session.options.verbose { warning } else { without_place(warning) };
        warnings.entry(text).or_default().insert(warning);
    }
    for (first, others) in warnings.values().filter_map(|alike| Some((alike.first()?, alike.len() - 1))) {
        let more = if others > 0 { format!(" (and {others} more like it: -v lists them)") } else { String::new() };
        session.warn(&format!("{target}: {first}{more}"));
    }
    for (remark, count) in select_remarks(compiled, &plan.link.options.remarks) {
        let place = remark.location.as_ref().map_or_else(|| readable(&remark.function), ToString::to_string);
        let repeats = if count > 1 { format!(", {count} times") } else { String::new() };
        session.print(&format!(
            "{place}: remark: {} [{}={}] ({target}{repeats})",
            remark.message().trim_end(),
            remark.kind.flag(),
            remark.pass
        ));
    }
    for object in compiled.iter().flat_map(|slice| slice.objects()) {
        session.print(&object.messages);
    }
}

/// What follows `file:line:column: `.
fn without_place(warning: &str) -> &str {
    let is_place = |place: &str| place.rsplit(':').take(2).all(|number| number.parse::<u32>().is_ok());
    warning.split_once(": ").filter(|(place, _)| is_place(place)).map_or(warning, |(_, text)| text)
}

/// Writes the optimization records that were asked for. The default is `<output>.opt.yaml`, for all targets.
pub fn write_records(linked: &[Linked], output: &Path) -> Result<()> {
    let mut records: BTreeMap<PathBuf, Vec<u8>> = BTreeMap::new();
    for Linked { plan, compiled, .. } in linked.iter().filter(|linked| linked.plan.link.options.record.wanted) {
        let options = &plan.link.options.record;
        let path = options.file.clone().unwrap_or_else(|| output.with_added_extension("opt.yaml"));
        let remarks = select_remarks(compiled, &options.filters());
        records
            .entry(path)
            .or_default()
            .extend(remarks.into_iter().flat_map(|(remark, _)| llvm::remark_to_yaml(remark)));
    }
    records.iter().try_for_each(|(path, yaml)| write_atomically(path, yaml))
}
