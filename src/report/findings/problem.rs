//! Problems, and how they are merged into findings.
//!
//! A *problem* is a likely cause of slowness that was seen in one kernel. Kernels share functions and templates, so
//! many kernels can have a problem with the same cause. The report shows all those problems as one *finding*.

use crate::model::{readable, stable_name};
use crate::names::{elide_long_parameters, is_local};
use crate::report::model::{Finding, FindingKind, Function, Kernel, SourceLocation};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

/// The number of functions that are named when a long chain of calls is shortened: half from each end.
const MAX_CHAIN_LENGTH: usize = 6;

pub struct Problem {
    kind: FindingKind,
    /// How bad the problem is, compared with others of its kind. Higher is worse. The unit depends on the kind, such as
    /// bytes or warps. Kinds that have no measure use 0.
    severity: u32,
    /// The key by which problems are merged. Problems that one change to the source would fix have the same key. The
    /// key is never shown.
    cause: String,
    /// The symbol of the function that has the problem, if that is known.
    function: Option<String>,
    location: SourceLocation,
    cost: String,
    origin: String,
    advice: String,
}

impl Problem {
    /// Creates a problem from three texts: what the problem costs, where it comes from and what to try. By default it
    /// merges with the problems of the same kind that have the same `origin`.
    pub fn new(
        kind: FindingKind,
        severity: u32,
        cost: impl Into<String>,
        origin: String,
        advice: impl Into<String>,
    ) -> Self {
        Self {
            kind,
            severity,
            cause: origin.clone(),
            function: None,
            location: SourceLocation::default(),
            cost: cost.into(),
            origin,
            advice: advice.into(),
        }
    }

    /// Attributes the problem to `location` in the function `symbol`. The problem then merges by source location, which
    /// joins all instances of a template. If `location` has no line, the problem merges by the function's name, which
    /// joins all copies of that function.
    pub fn in_function(self, symbol: &str, location: &SourceLocation) -> Self {
        let cause = if let Some(line) = location.line
            && let Some(path) = location.path()
        {
            format!("{}:{line}:{:?}", path.display(), location.column)
        } else if symbol == stable_name(symbol) {
            symbol.to_owned()
        } else {
            // The symbol holds an inode or a hash, which may differ between the copies of the function.
            readable(symbol)
        };
        Self { cause, function: Some(symbol.to_owned()), location: location.clone(), ..self }
    }

    /// Attributes the problem to `callee` as a whole. With no line to go by, two files' static functions of one name
    /// are told apart by their code size and frame size.
    pub fn in_callee(self, callee: &Function) -> Self {
        let is_ambiguous = callee.location.line.is_none() && is_local(&callee.symbol);
        let code_bytes = if is_ambiguous { callee.resources.code_bytes } else { None };
        let frame_bytes = if code_bytes.is_some() { callee.resources.frame_bytes } else { None };
        self.in_function(&callee.symbol, &callee.location).distinguished_by(&format!("{code_bytes:?} {frame_bytes:?}"))
    }

    /// Keeps the problem from merging with those in the same function or line that have another `detail`.
    pub fn distinguished_by(self, detail: &str) -> Self {
        Self { cause: format!("{}\n{detail}", self.cause), ..self }
    }
}

/// Returns the demangled name of the function `symbol`, in backquotes.
pub fn quote_function(symbol: &str) -> String {
    format!("`{}`", elide_long_parameters(&readable(symbol)))
}

/// Returns the quoted name of the function `symbol`, followed by `at file:line` if `location` is known.
pub fn describe_function(symbol: &str, location: &SourceLocation) -> String {
    quote_function(symbol) + &location.describe_after(" at ")
}

/// A problem, with the kernel that has it.
pub struct KernelProblem<'k> {
    pub kernel: &'k Kernel,
    pub problem: Problem,
}

/// A finding, with the severity of its worst problem.
struct RatedFinding {
    finding: Finding,
    severity: u32,
}

/// Merges the problems of each cause into one finding, and returns the findings worst first.
pub fn merge(problems: Vec<KernelProblem>) -> Vec<Finding> {
    let mut by_cause: BTreeMap<(FindingKind, String), Vec<KernelProblem>> = BTreeMap::new();
    for case in problems {
        by_cause.entry((case.problem.kind, case.problem.cause.clone())).or_default().push(case);
    }

    let mut findings: Vec<RatedFinding> = by_cause.into_values().map(merge_one_cause).collect();
    findings.sort_by_key(|rated| (rated.finding.kind, Reverse(rated.severity), Reverse(rated.finding.kernels.len())));
    findings.into_iter().map(|rated| rated.finding).collect()
}

/// Makes one finding of `cases`, which have the same cause. The finding has the texts of the worst case, and lists the
/// kernel of that case first.
fn merge_one_cause(mut cases: Vec<KernelProblem>) -> RatedFinding {
    cases.sort_by_key(|case| Reverse(case.problem.severity));

    let mut kernels = Vec::new();
    let mut seen = HashSet::new();
    for case in &cases {
        if seen.insert(&case.kernel.symbol) {
            kernels.push(case.kernel.symbol.clone());
        }
    }

    let costs_differ = cases.iter().any(|case| case.problem.cost != cases[0].problem.cost);
    let KernelProblem { kernel, problem } = cases.swap_remove(0);
    let Problem { kind, severity, function, location, cost, origin, advice, cause: _ } = problem;
    let mut finding = Finding {
        kind,
        kernels,
        chain: Vec::new(),
        location,
        score: Some(severity.into()),
        minor: false,
        cost,
        origin,
        advice,
    };
    if costs_differ {
        finding.cost += " (at worst)";
    }

    if let Some(function) = function {
        let chain = call_chain(kernel, &function);
        if chain.len() > 1 {
            finding.origin += &format!(", reached by {}", describe_chain(&chain));
            finding.chain = chain.iter().map(|function| function.symbol.clone()).collect();
        }
    }
    RatedFinding { finding, severity }
}

/// Returns a shortest chain of calls from `kernel` to the function `symbol`. The chain starts with the kernel, and is
/// empty if the function was inlined.
fn call_chain<'k>(kernel: &'k Kernel, symbol: &str) -> Vec<&'k Function> {
    // A caller comes before its callees, so one backward pass finds the whole chain.
    let mut chain = Vec::new();
    let mut wanted = Some(symbol);
    for function in kernel.functions.iter().rev() {
        if wanted == Some(function.symbol.as_str()) {
            chain.push(function);
            wanted = function.caller.as_deref();
        }
    }
    chain.reverse();
    chain
}

/// Returns the names in `chain`, joined by arrows. The functions in the middle of a long chain are replaced by their
/// number, as in `3 more`.
fn describe_chain(chain: &[&Function]) -> String {
    let mut steps = Vec::new();
    for function in chain {
        let pointer = if function.through_pointer { "a pointer → " } else { "" };
        steps.push(format!("{pointer}{}", quote_function(&function.symbol)));
    }

    let omitted = steps.len().saturating_sub(MAX_CHAIN_LENGTH);
    // Replacing a single name by `1 more` would not make the chain shorter.
    if omitted > 1 {
        let start = MAX_CHAIN_LENGTH / 2;
        steps.splice(start..start + omitted, [format!("{omitted} more")]);
    }
    steps.join(" → ")
}
