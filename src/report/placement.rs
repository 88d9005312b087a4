//! Finds the lambda or functor that a kernel runs, among the call operators that its debug information shows.
//!
//! The kernel's symbol says which lambda it runs, or which classes might be functors. Debug information says where each
//! `operator()` is. Line tables do not join the two, since they give an `operator()` neither a class nor a mangled
//! name. So the source text, and the nesting of the calls, decide which is which.

use super::model::SourceLocation;
use super::sources::SourceFiles;
use crate::llvm::CallOperator;
use crate::model::{KernelName, LaunchedLambda};
use std::cmp::Reverse;

/// The lambda or functor that a kernel runs.
pub struct Placement {
    pub location: SourceLocation,
    /// The index in [`KernelName::classes`], if the kernel runs a functor.
    pub functor: Option<usize>,
}

/// A call operator, with what is known of its class.
struct Candidate<'c> {
    operator: &'c CallOperator,
    location: SourceLocation,
    class: ClassOf,
    /// The number of lambdas among its callers.
    calling_lambdas: usize,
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
        candidates.push(Candidate { operator, location, class, calling_lambdas });
    }

    let lambda = name.lambda.as_ref().and_then(|lambda| find_lambda(lambda, &candidates, files));
    if let Some((index, class)) = find_functor(name, &candidates, lambda) {
        return Some(Placement { location: candidates[index].location.clone(), functor: Some(class) });
    }
    Some(Placement { location: candidates[lambda?].location.clone(), functor: None })
}

impl Candidate<'_> {
    fn may_be_lambda(&self) -> bool {
        matches!(self.class, ClassOf::Lambda | ClassOf::Unknown)
    }
}

/// Returns the index of the candidate that is most likely to be `lambda`.
fn find_lambda(lambda: &LaunchedLambda, candidates: &[Candidate], files: &mut SourceFiles) -> Option<usize> {
    let lambdas = (0..candidates.len()).filter(|&index| candidates[index].may_be_lambda());
    lambdas.max_by_key(|&index| {
        let candidate = &candidates[index];
        let above = files.up_to_line(&candidate.location).unwrap_or_default();
        // A library's own lambdas may be as deep in the calls as the user's, but they are not in the user's function.
        let follows_holder = has_word(above, &lambda.holder);
        let is_deep_enough = candidate.calling_lambdas >= lambda.wrappers;
        let distance = candidate.calling_lambdas.abs_diff(lambda.wrappers);
        (follows_holder, is_deep_enough, Reverse(distance), candidate.operator.instructions)
    })
}

/// Returns the index and the [class](Placement::functor) of the innermost functor that the kernel launches. If the kernel runs a lambda,
/// `lambda` is its index, and the functor must be called by it.
fn find_functor(name: &KernelName, candidates: &[Candidate], lambda: Option<usize>) -> Option<(usize, usize)> {
    if name.lambda.is_some() && (lambda.is_none() || name.lambda.as_ref().is_some_and(|own| own.is_outside_library)) {
        return None;
    }

    let mut found = None;
    let mut caller = lambda;
    loop {
        let mut callees = Vec::new();
        for (index, candidate) in candidates.iter().enumerate() {
            if nearest_functor_or(candidates, index, caller) == caller
                && let ClassOf::Functor(class_name) = &candidate.class
                && let Some(class) = name.classes.iter().position(|class| class.name == *class_name)
                // An array class such as `Array4` has an `operator()` too, which only computes an address.
                && (name.classes[class].is_outside_library || candidate.operator.writes_memory)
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

/// Returns the nearest caller of the candidate at `index` that is a functor or is `stop`. Other lambdas are passed over,
/// since a launcher may call the functor from one.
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

/// Returns the part of `text` before the `operator()` in its last line, if that line has that name.
fn before_call_operator(text: &str) -> Option<&str> {
    let line_start = text.rfind('\n').map_or(0, |offset| offset + 1);
    let code = text[line_start..].split("//").next()?;
    let (offset, _) = code
        .match_indices("operator")
        .find(|(offset, word)| code[offset + word.len()..].trim_start().starts_with('('))?;
    Some(&text[..line_start + offset])
}

/// Returns the class of the member function whose name follows `text`: the class that qualifies the name, or else the
/// class whose body is open.
fn class_of_member(text: &str) -> Option<&str> {
    if let Some(qualifier) = text.trim_end().strip_suffix("::") {
        let name = match qualifier.strip_suffix('>') {
            Some(in_arguments) => before_unmatched(in_arguments, '<', '>')?,
            None => qualifier,
        };
        return identifiers(name).next_back();
    }
    class_name_in_head(before_unmatched(text, '{', '}')?.rsplit([';', '{', '}']).next()?)
}

/// Returns the part of `text` before the last `open` bracket that has not been closed.
fn before_unmatched(text: &str, open: char, close: char) -> Option<&str> {
    let mut depth = 0;
    for (offset, bracket) in text.rmatch_indices([open, close]) {
        depth += if bracket.starts_with(close) { 1 } else { -1 };
        if depth < 0 {
            return Some(&text[..offset]);
        }
    }
    None
}

/// Returns the name that follows the last `struct` or `class` in `head`, which is the text before a class's body. The
/// earlier ones belong to template parameters or comments.
fn class_name_in_head(head: &str) -> Option<&str> {
    let words: Vec<&str> = identifiers(head).collect();
    let keyword = words.iter().rposition(|word| ["struct", "class"].contains(word))?;
    words.get(keyword + 1).copied()
}

fn identifiers(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn has_word(text: &str, wanted: &str) -> bool {
    // A name such as `operator+=` or `~Grid` is looked for by its identifier.
    let wanted = identifiers(wanted).next().unwrap_or_default();
    identifiers(text).rev().any(|word| word == wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_class_of_a_call_operator_is_read_from_the_source() {
        for (text, class) in [
            ("struct Add { void operator()(int i) const {", Some("Add")),
            (
                "template <class T>\nclass Add final : public Base<T> {\n  struct Tag {};\n  int operator() (T",
                Some("Add"),
            ),
            (
                "struct A {};\n// This class scales.\nstruct Scale\n{\n  void f() { {} }\n  void operator()(",
                Some("Scale"),
            ),
            ("template <class T> Box<T> Add<Box<T>>::operator()(int i) { // Not Box::operator()", Some("Add")),
            ("struct A {};\nvoid operator()(", None),
            ("struct A { void operator()();\n  void f() { run([] { // Calls operator()", None),
        ] {
            assert_eq!(before_call_operator(text).and_then(class_of_member), class, "{text}");
        }
    }
}
