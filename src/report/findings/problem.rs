//! Problems, and how they are merged into findings.
//!
//! A *problem* is a likely cause of slowness that was seen in one kernel. Kernels share functions and templates, so
//! many kernels can have a problem with the same cause. The report shows all those problems as one *finding*.

use crate::model::{KernelName, label, readable, stable_name};
use crate::names::is_local;
use crate::report::model::{Finding, FindingKind, Function, Kernel, SourceLocation};
use crate::report::weight::weight_or_size;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

/// The number of functions that are named when a long chain of calls is shortened: half from each end.
const MAX_CHAIN_LENGTH: usize = 6;
/// A finding is minor if its kernels lose a smaller share of their time than this.
const MIN_NOTABLE_LOSS: f64 = 0.1;
/// A finding is also minor if the heaviest kernel outweighs its kernel by this factor, and the worst finding its score.
const TRIVIAL_FACTOR: u64 = 10;

/// A kernel that is being checked, with what its symbol says.
#[derive(Clone, Copy)]
pub struct Subject<'k> {
    pub kernel: &'k Kernel,
    pub name: &'k KernelName,
}

impl Subject<'_> {
    pub fn is_openmp(self) -> bool {
        // Only OpenMP's kernels have an execution mode.
        self.kernel.resources.mode.is_some()
    }

    /// Returns the label of the function `symbol`, which is the kernel or one of its callees, in backquotes.
    pub fn quote_function(self, symbol: &str) -> String {
        if symbol == self.kernel.symbol { format!("`{}`", self.kernel.label) } else { format!("`{}`", label(symbol)) }
    }

    /// Returns the quoted label of the function `symbol`, followed by `at file:line` if `location` is known.
    pub fn describe_function(self, symbol: &str, location: &SourceLocation) -> String {
        self.quote_function(symbol) + &location.describe_after(" at ")
    }

    /// Returns the kernel's quoted label and its place.
    pub fn describe(self) -> String {
        self.describe_function(&self.kernel.symbol, &self.kernel.location)
    }
}

pub struct Problem {
    kind: FindingKind,
    /// A guess at the share of its time that the kernel loses, from 0 to 1. It only serves to rank findings.
    loss: f64,
    /// The weight of the code that is slowed, if that is one callee and not the whole kernel.
    callee_weight: Option<u64>,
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
        loss: f64,
        cost: impl Into<String>,
        origin: String,
        advice: impl Into<String>,
    ) -> Self {
        Self {
            kind,
            loss,
            callee_weight: None,
            cause: origin.clone(),
            function: None,
            location: SourceLocation::default(),
            cost: cost.into(),
            origin,
            advice: advice.into(),
        }
    }

    pub fn kind(&self) -> FindingKind {
        self.kind
    }

    /// Attributes the problem to the kernel as a whole. The instances of a template merge, by their line or their name.
    pub fn in_kernel(self, subject: Subject) -> Self {
        let Subject { kernel, name } = subject;
        let problem = self.in_function(&kernel.symbol, &kernel.location);
        let place = match kernel.location.line {
            Some(_) => &problem.cause,
            None => kernel.location.file.as_deref().unwrap_or_default(),
        };
        // With no debug information for the lambda, unrelated kernels have their launcher's line.
        Self { cause: format!("{place}\n{}", name.stem), ..problem }
    }

    /// Gives the problem the `location` that its origin names, and leaves it to merge by that origin.
    pub fn at(self, location: &SourceLocation) -> Self {
        Self { location: location.clone(), ..self }
    }

    /// Makes the problem cost only as much as `function` runs, if that is a callee.
    pub fn slowing_only(self, function: &Function) -> Self {
        Self { callee_weight: if function.caller.is_some() { function.weight } else { None }, ..self }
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

/// A problem, with the kernel that has it.
pub struct KernelProblem<'k> {
    pub subject: Subject<'k>,
    pub problem: Problem,
}

impl KernelProblem<'_> {
    /// Returns the weight of the code that the problem slows. A report without machine code counts all kernels alike.
    fn weight(&self) -> u64 {
        const WEIGHT_OF_UNKNOWN_CODE: u64 = 1000;
        let kernel = self.subject.kernel;
        let of_kernel =
            if kernel.resources.code_bytes.is_some() { weight_or_size(kernel) } else { WEIGHT_OF_UNKNOWN_CODE };
        self.problem.callee_weight.unwrap_or(of_kernel)
    }

    fn score(&self) -> u64 {
        (self.problem.loss * self.weight() as f64).round() as u64
    }
}

/// Merges the problems of each cause into one finding, and returns the findings worst first. `heaviest` is the largest
/// weight of any kernel of the target.
pub fn merge(problems: Vec<KernelProblem>, heaviest: u64) -> Vec<Finding> {
    let worst_score = problems.iter().map(KernelProblem::score).max().unwrap_or(0);
    let is_minor = |case: &KernelProblem| match case.problem.kind {
        // The one can make a kernel fail, and the other is about the link, so a kernel's weight says nothing of them.
        FindingKind::UnboundedStack | FindingKind::SlowSlice => false,
        _ => {
            let is_trivial = case.weight() < heaviest / TRIVIAL_FACTOR && case.score() <= worst_score / TRIVIAL_FACTOR;
            is_trivial || case.problem.loss < MIN_NOTABLE_LOSS
        }
    };

    let mut by_cause: BTreeMap<(FindingKind, String), Vec<KernelProblem>> = BTreeMap::new();
    for case in problems {
        by_cause.entry((case.problem.kind, case.problem.cause.clone())).or_default().push(case);
    }

    let mut findings = Vec::new();
    for mut cases in by_cause.into_values() {
        cases.sort_by_key(|case| (is_minor(case), Reverse(case.score())));
        let minor = is_minor(&cases[0]);
        findings.push(Finding { minor, ..merge_one_cause(cases) });
    }
    findings
        .sort_by_key(|finding| (finding.minor, Reverse(finding.score), finding.kind, Reverse(finding.kernels.len())));
    findings
}

/// Makes one finding of `cases`, which have the same cause and are sorted worst first. It has the texts of the first.
fn merge_one_cause(mut cases: Vec<KernelProblem>) -> Finding {
    let mut kernels = Vec::new();
    let mut seen = HashSet::new();
    for case in &cases {
        if seen.insert(&case.subject.kernel.symbol) {
            kernels.push(case.subject.kernel.symbol.clone());
        }
    }

    let costs_differ = cases.iter().any(|case| case.problem.cost != cases[0].problem.cost);
    let score = Some(cases[0].score());
    let KernelProblem { subject, problem } = cases.swap_remove(0);
    let Problem { kind, function, location, cost, origin, advice, .. } = problem;
    let mut finding = Finding { kind, kernels, chain: Vec::new(), location, score, minor: false, cost, origin, advice };
    if costs_differ {
        finding.cost += " (in the costliest case)";
    }

    if let Some(function) = function {
        let chain = call_chain(subject.kernel, &function);
        if chain.len() > 1 {
            finding.origin += &format!(", reached by {}", describe_chain(subject, &chain));
            finding.chain = chain.iter().map(|function| function.symbol.clone()).collect();
        }
    }
    finding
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
fn describe_chain(subject: Subject, chain: &[&Function]) -> String {
    let mut steps = Vec::new();
    for function in chain {
        let pointer = if function.through_pointer { "a pointer → " } else { "" };
        steps.push(format!("{pointer}{}", subject.quote_function(&function.symbol)));
    }

    let omitted = steps.len().saturating_sub(MAX_CHAIN_LENGTH);
    // Replacing a single name by `1 more` would not make the chain shorter.
    if omitted > 1 {
        let start = MAX_CHAIN_LENGTH / 2;
        steps.splice(start..start + omitted, [format!("{omitted} more")]);
    }
    steps.join(" → ")
}
