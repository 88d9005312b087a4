//! Prints what compiling the slices said, once each and in an order that does not depend on threads.

use super::{Compiled, Plan};
use crate::remark::Remark;
use crate::session::Session;
use crate::symbols::demangle;
use std::collections::{BTreeMap, BTreeSet};

pub fn print(session: &Session, plan: &Plan, compiled: &[Compiled]) {
    let target = &plan.job.target;
    for warning in compiled.iter().flat_map(|slice| &slice.warnings).collect::<BTreeSet<_>>() {
        session.warn(&format!("{target}: {warning}"));
    }
    let mut counts: BTreeMap<&Remark, usize> = BTreeMap::new();
    for remark in compiled.iter().flat_map(|slice| &slice.remarks) {
        *counts.entry(remark).or_default() += 1;
    }
    for (remark, count) in counts {
        let place = remark.location.as_ref().map_or_else(|| demangle(&remark.function), ToString::to_string);
        let repeats = if count > 1 { format!(", {count} times") } else { String::new() };
        session.print(&format!(
            "{place}: remark: {} [{}={}] ({target}{repeats})",
            remark.message().trim_end(),
            remark.kind.flag(),
            remark.pass
        ));
    }
    for slice in compiled {
        session.print(&slice.messages);
    }
}
