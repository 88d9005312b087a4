//! One finding in one kernel, and how those of one cause become one.

use crate::model::{readable, stable_name};
use crate::names::{elide_long_parameters, is_local};
use crate::report::model::{Finding, FindingKind, Function, Kernel, Place};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A longer chain of calls is shown by its ends.
const LONGEST_CHAIN: usize = 6;

pub struct Problem {
    kind: FindingKind,
    /// Orders those of one kind.
    size: u32,
    /// The same in all kernels that one change would mend.
    cause: String,
    /// The function that it is in, if that is known.
    function: Option<String>,
    cost: String,
    origin: String,
    advice: String,
}

impl Problem {
    pub fn new(
        kind: FindingKind,
        size: u32,
        cost: impl Into<String>,
        origin: String,
        advice: impl Into<String>,
    ) -> Self {
        Self { kind, size, cause: origin.clone(), function: None, cost: cost.into(), origin, advice: advice.into() }
    }

    /// A line stands for all instances of a template, and a name for all copies of a function.
    pub fn in_function(self, symbol: &str, place: &Place) -> Self {
        let line =
            place.line.zip(place.path()).map(|(line, path)| format!("{}:{line}:{:?}", path.display(), place.column));
        let cause =
            line.unwrap_or_else(|| if symbol == stable_name(symbol) { symbol.to_owned() } else { readable(symbol) });
        Self { cause, function: Some(symbol.to_owned()), ..self }
    }

    /// With no line to go by, the static functions of one name in two files differ at least in their size.
    pub fn in_callee(self, callee: &Function) -> Self {
        let size = callee.figures.code_bytes.filter(|_| callee.place.line.is_none() && is_local(&callee.symbol));
        self.in_function(&callee.symbol, &callee.place)
            .about(&format!("{size:?} {:?}", size.and(callee.figures.frame_bytes)))
    }

    /// Tells it from others of the same function or line.
    pub fn about(self, detail: &str) -> Self {
        Self { cause: format!("{}\n{detail}", self.cause), ..self }
    }
}

/// Names a function, and the place in it if that is known.
pub fn within(function: &str, place: &Place) -> String {
    let at = place.describe().map(|place| format!(" at {place}")).unwrap_or_default();
    format!("`{}`{at}", elide_long_parameters(&readable(function)))
}

/// Worst first. Each has the words of its worst kernel, which comes first among its kernels.
pub fn merge<'k>(problems: impl Iterator<Item = (&'k Kernel, Problem)>) -> Vec<Finding> {
    let mut by_cause: BTreeMap<_, Vec<(&Kernel, Problem)>> = BTreeMap::new();
    for (kernel, problem) in problems {
        by_cause.entry((problem.kind, problem.cause.clone())).or_default().push((kernel, problem));
    }
    let mut merged: Vec<(u32, Finding)> = by_cause.into_values().map(merge_one_cause).collect();
    merged.sort_by_key(|(size, finding)| (finding.kind, Reverse(*size), Reverse(finding.kernels.len())));
    merged.into_iter().map(|(_, finding)| finding).collect()
}

fn merge_one_cause(mut cases: Vec<(&Kernel, Problem)>) -> (u32, Finding) {
    cases.sort_by_key(|(_, problem)| Reverse(problem.size));
    let mut seen = std::collections::HashSet::new();
    let kernels =
        cases.iter().map(|(kernel, _)| &kernel.symbol).filter(|&symbol| seen.insert(symbol)).cloned().collect();
    let costs_differ = cases.iter().any(|(_, problem)| problem.cost != cases[0].1.cost);
    let (kernel, Problem { kind, size, function, mut cost, mut origin, advice, .. }) = cases.swap_remove(0);
    if costs_differ {
        cost += " (at worst)";
    }
    let chain = function.map(|function| chain_to(kernel, &function)).unwrap_or_default();
    if chain.len() > 1 {
        origin += &format!(", reached by {}", describe(&chain));
    }
    let chain = chain.iter().filter(|_| chain.len() > 1).map(|function| function.symbol.clone()).collect();
    (size, Finding { kind, kernels, chain, cost, origin, advice })
}

/// From the kernel down. Empty if `symbol` has been inlined.
fn chain_to<'k>(kernel: &'k Kernel, symbol: &str) -> Vec<&'k Function> {
    // A caller comes before its callees.
    let mut wanted = Some(symbol.to_owned());
    let on_chain = |function: &&'k Function| {
        let is_wanted = wanted.as_ref() == Some(&function.symbol);
        if is_wanted {
            wanted = function.caller.clone();
        }
        is_wanted
    };
    let mut chain: Vec<&Function> = kernel.functions.iter().rev().filter(on_chain).collect();
    chain.reverse();
    chain
}

fn describe(chain: &[&Function]) -> String {
    let link = |function: &&Function| {
        let pointer = if function.through_pointer { "a pointer → " } else { "" };
        format!("{pointer}`{}`", elide_long_parameters(&readable(&function.symbol)))
    };
    let mut links: Vec<String> = chain.iter().map(link).collect();
    if let left_out @ 2.. = links.len().saturating_sub(LONGEST_CHAIN) {
        links.splice(LONGEST_CHAIN / 2..LONGEST_CHAIN / 2 + left_out, [format!("{left_out} more")]);
    }
    links.join(" → ")
}
