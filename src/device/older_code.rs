//! Leaves code for an older GPU out of an image if the two do not link together.
//!
//! A file that has no code for a target gives it the code for an older GPU, so that the image has that file's kernels.
//! But a program may have a file for each GPU, and launch only the kernels of the one that fits. Such files need not
//! link together. They are recognized by the older GPU's having an image of its own.
//!
//! The image then lacks the file's kernels. So a file is left out only after an error that its code can have caused.
//! Any other error, such as a tool that was killed or a full disk, ends the link even though a retry might succeed.

use super::{Plan, SliceIndex, TargetLink, module_flags, overflow};
use crate::error::Error;
use crate::inputs::{DeviceInput, Need};
use crate::model::{kernel_label, readable};
use crate::names::demangle;
use crate::resolve::Unit;
use crate::session::Session;
use crate::symbols;
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// The names of the inputs that an error is blamed on.
pub type Suspects = BTreeSet<String>;

/// The text of the error for which each input was left out, by the input's name.
pub type LeftOut = BTreeMap<String, String>;

fn is_optional(link: &TargetLink, input: &DeviceInput) -> bool {
    input.need == Need::Always
        && input.distance_from(&link.target) > 0
        && link.all_targets.iter().any(|target| target.accepts(&input.target))
}

/// Returns the `inputs` for older GPUs that may have caused `error`, which came from resolving their symbols.
pub fn suspects_in_resolution(link: &TargetLink, inputs: &[DeviceInput], error: &Error) -> Suspects {
    let optional = inputs.iter().filter(|input| is_optional(link, input));
    match error {
        // An `Input` error may be about two files that disagree, as on their code object version.
        Error::Symbols(_) | Error::Input { .. } => {
            let text = error.to_string();
            matching_or_all(optional.collect(), |input| names_file(&text, &input.name))
        }
        _ => Suspects::new(),
    }
}

/// Returns the inputs for older GPUs that may have caused `error` in building `plan`. `slice` is the one whose job has
/// failed, or `None` if the error came from linking the image.
pub fn suspects(plan: &Plan, slice: Option<SliceIndex>, error: &Error) -> Suspects {
    let units = &plan.program.units;
    let mut optional: Vec<&Unit> = units.iter().filter(|unit| is_optional(plan.link, &unit.input)).collect();
    if optional.is_empty() || matches!(error, Error::Symbols(_)) {
        return suspects_in_resolution(plan.link, &plan.inputs, error);
    }

    if let Some(overflow) = overflow::parse(plan, error) {
        let variables = overflow::variables_by_size(plan, &overflow);
        let owners: HashSet<&str> =
            variables.iter().map(|variable| units[variable.id.unit].input.name.as_str()).collect();
        return matching_or_all(inputs_of(&optional), |input| owners.contains(input.name.as_str()));
    }

    let text = match error {
        Error::Compile { cause, .. } => cause.clone(),
        // A tool that a signal has ended has said nothing about its input.
        Error::Tool { status, output, .. } if status.code().is_some() => without_remarks(output),
        _ => return Suspects::new(),
    };
    if let Some(slice) = slice {
        let parts = &plan.slices[slice].parts;
        optional.retain(|unit| parts.keys().any(|&part| units[part].position == unit.position));
    }

    let words: HashSet<&str> = symbols::words(&text).collect();
    let mut named = optional.clone();
    named.retain(|unit| {
        names_file(&text, &unit.input.name)
            || unit.summary.symbols.iter().any(|symbol| names_symbol(&text, &words, &symbol.name))
    });
    // A complaint about one instruction or one module flag names no symbol. It may be about any code in the job.
    if named.is_empty() && (module_flags::conflicting_flag(error).is_some() || is_about_a_line(&text)) {
        named = optional;
    }
    named.into_iter().map(|unit| unit.input.name.clone()).collect()
}

fn inputs_of<'u>(units: &[&'u Unit]) -> Vec<&'u DeviceInput> {
    units.iter().map(|unit| &unit.input).collect()
}

/// Returns the names of those `inputs` that match. If none does, all are returned, since the fault may be in an archive
/// member that one of them has pulled in.
fn matching_or_all(mut inputs: Vec<&DeviceInput>, matches: impl Fn(&DeviceInput) -> bool) -> Suspects {
    if inputs.iter().any(|input| matches(input)) {
        inputs.retain(|input| matches(input));
    }
    inputs.into_iter().map(|input| input.name.clone()).collect()
}

/// Returns whether `text` has the file name `name`, other than as a part of a longer one.
fn names_file(text: &str, name: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-./".contains(c);
    text.match_indices(name)
        .any(|(start, _)| !text[..start].ends_with(is_in_name) && !text[start + name.len()..].starts_with(is_in_name))
}

/// Returns whether `text`, which consists of `words`, is about the symbol `name`.
fn names_symbol(text: &str, words: &HashSet<&str>, name: &str) -> bool {
    // A variable may be called `device`, which is also a word of "No space left on device".
    if words.contains(name) && !name.chars().all(char::is_alphabetic) {
        return true;
    }
    let mentions = [
        format!("'{name}'"),
        format!("`{}`", readable(name)),
        format!("kernel `{}`", kernel_label(name)),
        format!("function {name} "),
    ];
    mentions.iter().any(|mention| text.contains(mention)) || text.contains(&format!("symbol: {}\n", demangle(name)))
}

/// Returns a tool's `output` without its statistics and warnings, which also name functions that are not at fault.
fn without_remarks(output: &str) -> String {
    let lines = output.split_inclusive('\n');
    lines
        .filter(|line| !line.split_whitespace().take(2).any(|word| matches!(word, "info" | "warning" | "warning:")))
        .collect()
}

/// Returns whether `text` has an assembler's error about one line, as in ptxas's `k.s, line 7; error : ...` or in
/// LLVM's `<inline asm>:1:2: ...`.
fn is_about_a_line(text: &str) -> bool {
    text.lines().any(|line| {
        let is_from_ptxas = line.contains(", line ") && (line.contains("; error") || line.contains("; fatal"));
        is_from_ptxas || line.contains("<inline asm>:")
    })
}

/// Makes the `suspects` among `inputs` lazy, after `error` has ended a link with them. Returns the cause for each,
/// which the wrapper gives when it warns of the kernels that the image lacks.
pub fn leave_out(
    session: &Session,
    link: &TargetLink,
    inputs: &mut [DeviceInput],
    suspects: &Suspects,
    error: &Error,
) -> LeftOut {
    let mut left_out = LeftOut::new();
    for input in inputs {
        if suspects.contains(&input.name) && is_optional(link, input) {
            input.need = Need::IfReferenced;
            left_out.insert(input.name.clone(), error.to_string());
            session.runner.explain(|| format!("offlink: {}: trying without {}: {error}", link.target, input.name));
        }
    }
    left_out
}
