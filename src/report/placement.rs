//! Finds the lambda or functor that a kernel runs, among the call operators that its debug information shows.
//!
//! The kernel's symbol says which lambda it runs, or which classes might be functors. Debug information says where each
//! `operator()` is. Line tables do not join the two, since they give an `operator()` neither a class nor a mangled
//! name. So the source text, and the nesting of the calls, decide which is which.

use super::model::SourceLocation;
use super::source_text::{before_call_operator, class_of_member, has_word, returns_void};
use super::sources::SourceFiles;
use crate::llvm::CallOperator;
use crate::model::{KernelName, LaunchedLambda};
use std::cmp::Reverse;

/// The lambda or functor that a kernel runs.
pub struct Placement {
    pub location: SourceLocation,
    pub code: Launched,
}

pub enum Launched {
    /// An index in [`KernelName::lambdas`].
    Lambda(usize),
    /// An index in [`KernelName::classes`].
    Functor(usize),
}

/// A call operator, with what is known of its class.
struct Candidate<'c> {
    operator: &'c CallOperator,
    location: SourceLocation,
    class: ClassOf,
    /// The number of lambdas among its callers.
    calling_lambdas: usize,
    /// Whether it is called for its effect. An array class has an `operator()` too, which only returns an element.
    has_effect: bool,
}

#[derive(PartialEq)]
enum ClassOf {
    Lambda,
    Functor(String),
    /// A functor whose class could not be found in the source.
    UnnamedFunctor,
    /// There are only line tables, and the source file cannot be read.
    Unknown,
}

/// Returns what the kernel called `name` runs, if that is one of its `operators`.
pub fn find(name: &KernelName, operators: &[CallOperator], files: &mut SourceFiles) -> Option<Placement> {
    let mut candidates: Vec<Candidate> = Vec::new();
    for operator in operators {
        let location = SourceLocation::from_debug_info(Some(&operator.location));
        let calling_lambdas = match operator.parent.and_then(|parent| candidates.get(parent)) {
            Some(parent) => parent.calling_lambdas + usize::from(parent.may_be_lambda()),
            None => 0,
        };
        let class = class_of(operator, &location, files);
        // The body of a reduction returns nothing, and adds to a variable that ends up in a register.
        let is_void = files.up_to_line(&location).and_then(before_call_operator).is_some_and(returns_void);
        let has_effect = operator.writes_memory || is_void;
        candidates.push(Candidate { operator, location, class, calling_lambdas, has_effect });
    }

    let place = |index: usize, code| Some(Placement { location: candidates[index].location.clone(), code });
    if name.lambdas.is_empty() {
        let (index, class) = find_functor(name, &candidates, None)?;
        return place(index, Launched::Functor(class));
    }

    // The innermost lambda of the name may be a callback for the host. Then the kernel runs one that wraps it.
    let mut matches = Vec::new();
    for (layer, lambda) in name.lambdas.iter().enumerate() {
        matches.push((layer, find_lambda(lambda, &candidates, files)?));
    }
    let (layer, found) = matches.iter().find(|(_, found)| found.is_certain).unwrap_or(&matches[0]);

    // A lambda of the library may only pass a functor on. If another wraps it, it more likely has the library's own
    // loop, and a functor of the library is a detail of that.
    let lambda = &name.lambdas[*layer];
    if !lambda.is_outside_library
        && let Some((index, class)) = find_functor(name, &candidates, Some(found.index))
        && (lambda.wrappers == 0 || name.classes[class].is_outside_library || !name.has_library)
    {
        return place(index, Launched::Functor(class));
    }
    place(found.index, Launched::Lambda(*layer))
}

impl Candidate<'_> {
    fn may_be_lambda(&self) -> bool {
        matches!(self.class, ClassOf::Lambda | ClassOf::Unknown)
    }
}

struct FoundLambda {
    /// The index among the candidates.
    index: usize,
    /// Whether it is both in the right function and called by enough lambdas.
    is_certain: bool,
}

/// Returns the candidate that is most likely to be `lambda`.
fn find_lambda(lambda: &LaunchedLambda, candidates: &[Candidate], files: &mut SourceFiles) -> Option<FoundLambda> {
    let mut ranked = Vec::new();
    for (index, candidate) in candidates.iter().enumerate().filter(|(_, candidate)| candidate.may_be_lambda()) {
        let above = files.up_to_line(&candidate.location).unwrap_or_default();
        // A library's own lambdas may be as deep in the calls as the user's, but they are not in the user's function.
        let follows_holder = has_word(above, &lambda.holder);
        let is_deep_enough = candidate.calling_lambdas >= lambda.wrappers;
        let distance = candidate.calling_lambdas.abs_diff(lambda.wrappers);
        // Of several lambdas that are launched together, the first gives the label.
        let line = if lambda.has_siblings { candidate.location.line } else { None };
        // The holder's name may be a word of the library too. The library's lambdas are then in their caller's file.
        let caller = candidate.operator.parent.map(|parent| &candidates[parent]);
        let is_in_other_file = caller.is_some_and(|caller| caller.location.file != candidate.location.file);
        let size = candidate.operator.instructions;
        let rank = (follows_holder, is_deep_enough, Reverse(distance), is_in_other_file, Reverse(line), size);
        ranked.push((rank, FoundLambda { index, is_certain: follows_holder && is_deep_enough }));
    }
    ranked.into_iter().max_by_key(|&(rank, _)| rank).map(|(_, found)| found)
}

/// Returns the innermost functor that the kernel launches, as its indices in `candidates` and in `name.classes`. If
/// `caller` is given, the functor must be called by that candidate.
fn find_functor(name: &KernelName, candidates: &[Candidate], mut caller: Option<usize>) -> Option<(usize, usize)> {
    let mut found = None;
    loop {
        let mut callees = Vec::new();
        for (index, candidate) in candidates.iter().enumerate() {
            if candidate.has_effect
                && nearest_functor_or(candidates, index, caller) == caller
                && let ClassOf::Functor(class_name) = &candidate.class
                && let Some(class) = name.classes.iter().position(|class| class.name == *class_name)
            {
                callees.push((index, class));
            }
        }

        let largest = callees.into_iter().max_by_key(|&(index, _)| candidates[index].operator.instructions);
        let Some((index, class)) = largest else { return found };
        found = largest;
        if name.classes[class].is_outside_library {
            return found;
        }
        caller = Some(index);
    }
}

/// Returns the nearest caller of the candidate at `index` that is a functor or is `stop`. Other lambdas are passed
/// over, since a launcher may call the functor from one.
fn nearest_functor_or(candidates: &[Candidate], index: usize, stop: Option<usize>) -> Option<usize> {
    let mut caller = candidates[index].operator.parent;
    while caller != stop
        && let Some(parent) = caller
        && candidates[parent].may_be_lambda()
    {
        caller = candidates[parent].operator.parent;
    }
    caller
}

fn class_of(operator: &CallOperator, location: &SourceLocation, files: &mut SourceFiles) -> ClassOf {
    match operator.class.as_deref() {
        Some("") => return ClassOf::Lambda,
        Some(name) => return ClassOf::Functor(name.split('<').next().unwrap_or(name).to_owned()),
        None => {}
    }

    let Some(text) = files.up_to_line(location) else { return ClassOf::Unknown };
    let Some(before_name) = before_call_operator(text) else { return ClassOf::Lambda };
    class_of_member(before_name).map_or(ClassOf::UnnamedFunctor, |name| ClassOf::Functor(name.to_owned()))
}
