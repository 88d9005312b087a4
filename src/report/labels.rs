//! Shortens long demangled names to labels that still tell them apart, such as the instances of one template.
//!
//! Each name is split into words. The label of a long name keeps the function's unqualified name and each word at which
//! the name first differs from another long name. An ellipsis replaces the other words, as in
//! `launch<…Add, …HIP> > >(…`.

use crate::names::elide_long_parameters;
use std::collections::BTreeMap;

/// A name of up to this many bytes is its own label.
const MAX_UNSHORTENED_LENGTH: usize = 48;

pub fn assign(kernels: &mut [super::model::Kernel]) {
    let labels = make_labels(&kernels.iter().map(|kernel| kernel.name.as_str()).collect::<Vec<_>>());
    for (kernel, label) in kernels.iter_mut().zip(labels) {
        kernel.label = label;
    }
}

/// Returns a label for each of `names`.
pub fn make_labels(names: &[&str]) -> Vec<String> {
    let words: Vec<Vec<&str>> = names.iter().map(|name| split_into_words(name)).collect();
    let distinguishing = find_distinguishing_words(names, &words);
    (0..names.len()).map(|index| make_label(names[index], &words[index], &distinguishing[index])).collect()
}

/// Returns, for each name, the indices of the words at which that name first differs from some other long name. A short
/// name gets no indices. `words[i]` holds the words of `names[i]`.
fn find_distinguishing_words(names: &[&str], words: &[Vec<&str>]) -> Vec<Vec<usize>> {
    /// Some names, by index, that agree in all their words before `word_index`.
    struct Group {
        names: Vec<usize>,
        word_index: usize,
    }

    let mut distinguishing = vec![Vec::new(); names.len()];
    let long_names = (0..names.len()).filter(|&name| names[name].len() > MAX_UNSHORTENED_LENGTH).collect();
    let mut worklist = vec![Group { names: long_names, word_index: 0 }];

    while let Some(group) = worklist.pop() {
        // The names that have ended get the key `None`.
        let mut by_word: BTreeMap<Option<&str>, Vec<usize>> = BTreeMap::new();
        for &name in &group.names {
            by_word.entry(words[name].get(group.word_index).copied()).or_default().push(name);
        }

        let names_differ_here = by_word.len() > 1;
        by_word.remove(&None);
        for subgroup in by_word.into_values() {
            if names_differ_here {
                for &name in &subgroup {
                    distinguishing[name].push(group.word_index);
                }
            }
            if subgroup.len() > 1 {
                worklist.push(Group { names: subgroup, word_index: group.word_index + 1 });
            }
        }
    }
    distinguishing
}

/// Returns the label of `name`, which consists of `words`. The label keeps the words with `distinguishing` indices.
fn make_label(name: &str, words: &[&str], distinguishing: &[usize]) -> String {
    if name.len() <= MAX_UNSHORTENED_LENGTH {
        return name.to_owned();
    }

    // The name of a function that is not a template loses only its parameters, provided that the rest is short enough
    // and that no distinguishing word is among the parameters.
    if !name.contains('<') {
        let elided = elide_long_parameters(name);
        if elided.len() <= MAX_UNSHORTENED_LENGTH
            && distinguishing.iter().all(|&index| is_before_parameters(words, index))
        {
            return elided;
        }
    }
    abridge(words, distinguishing)
}

/// Splits `name` into words. A word is an identifier or a number, with the punctuation that follows it.
fn split_into_words(name: &str) -> Vec<&str> {
    let is_identifier_char = |c: char| c.is_alphanumeric() || c == '_';

    let mut words = Vec::new();
    let mut word_start = 0;
    for (offset, c) in name.char_indices().skip(1) {
        if is_identifier_char(c) && !name[..offset].ends_with(is_identifier_char) {
            words.push(&name[word_start..offset]);
            word_start = offset;
        }
    }
    words.push(&name[word_start..]);
    words
}

/// Returns whether the word at `index` comes before the function's parameters.
fn is_before_parameters(words: &[&str], index: usize) -> bool {
    !words[..index].iter().any(|word| word.contains('('))
}

/// Joins the function's unqualified name, the words with `distinguishing` indices, and the `line N]` that ends the name
/// of an OpenMP target region. Each run of other words is replaced by an ellipsis, except that a run at the start is
/// dropped.
fn abridge(words: &[&str], distinguishing: &[usize]) -> String {
    let function_name_index = words.iter().position(|word| word.contains(['<', '('])).unwrap_or(0);
    let line_index = match words.iter().rposition(|word| word.starts_with("line ")) {
        Some(index) if words[words.len() - 1].ends_with(']') => index,
        _ => words.len(),
    };

    let mut label = String::new();
    for (index, word) in words.iter().enumerate() {
        if index == function_name_index || distinguishing.contains(&index) || index >= line_index {
            label += word;
        } else if !label.is_empty() && !label.ends_with('…') {
            label.push('…');
        }
    }
    label
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instances_keep_the_words_in_which_they_differ() {
        let instance = |functor, space| {
            format!(
                "void Kokkos::Impl::launch<Kokkos::Impl::ParallelFor<{functor}, Kokkos::RangePolicy<{space}> > >(int)"
            )
        };
        let names = [instance("Add", "HIP"), instance("Add", "Cuda"), instance("Scale", "HIP"), "short".into()];
        assert_eq!(
            make_labels(&names.each_ref().map(String::as_str)),
            ["launch<…Add, …HIP> > >(…", "launch<…Add, …Cuda> > >(…", "launch<…Scale, …", "short"]
        );
    }

    #[test]
    fn a_plain_function_loses_only_its_parameters() {
        let names = [
            "advance(int, int, Buffer<double>&, Buffer<double>&) [line 7]",
            "mix(double const*, double const*, double*, long, long)",
        ];
        assert_eq!(make_labels(&names), ["advance(…line 7]", "mix(…)"]);
    }
}
