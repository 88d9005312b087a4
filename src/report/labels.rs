//! Short labels that tell long names apart, such as the instances of one template.

use crate::names::elide_long_parameters;
use std::collections::BTreeMap;

/// A name up to this long is its own label.
const LONGEST_WHOLE: usize = 48;

/// One for each of `names`. A long name keeps its function's own name, and the words in which it parts from others.
pub fn of(names: &[&str]) -> Vec<String> {
    let words: Vec<Vec<&str>> = names.iter().map(|name| words_of(name)).collect();
    let mut telling: Vec<Vec<usize>> = vec![Vec::new(); names.len()];
    let long: Vec<usize> = (0..names.len()).filter(|&at| names[at].len() > LONGEST_WHOLE).collect();
    // Each group agrees in all words before its number.
    let mut groups = vec![(long, 0)];
    while let Some((group, place)) = groups.pop() {
        let mut by_word: BTreeMap<Option<&str>, Vec<usize>> = BTreeMap::new();
        group.iter().for_each(|&at| by_word.entry(words[at].get(place).copied()).or_default().push(at));
        if by_word.len() > 1 {
            group.iter().filter(|&&at| place < words[at].len()).for_each(|&at| telling[at].push(place));
        }
        by_word.remove(&None);
        groups.extend(by_word.into_values().filter(|group| group.len() > 1).map(|group| (group, place + 1)));
    }
    let label = |at: usize| match names[at].len() {
        0..=LONGEST_WHOLE => names[at].to_owned(),
        _ if !names[at].contains('<')
            && elide_long_parameters(names[at]).len() <= LONGEST_WHOLE
            && telling[at].iter().all(|&place| is_before_parameters(&words[at], place)) =>
        {
            elide_long_parameters(names[at])
        }
        _ => abridge(&words[at], &telling[at]),
    };
    (0..names.len()).map(label).collect()
}

/// Each is a name or a number, with the punctuation that follows it.
fn words_of(name: &str) -> Vec<&str> {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let follows_punctuation = |at: usize| !name[..at].ends_with(is_letter);
    let starts = name.char_indices().filter(|&(at, c)| at > 0 && is_letter(c) && follows_punctuation(at));
    let bounds: Vec<usize> = [0].into_iter().chain(starts.map(|(at, _)| at)).chain([name.len()]).collect();
    bounds.windows(2).map(|pair| &name[pair[0]..pair[1]]).collect()
}

fn is_before_parameters(words: &[&str], place: usize) -> bool {
    !words[..place].iter().any(|word| word.contains('('))
}

fn abridge(words: &[&str], telling: &[usize]) -> String {
    let own_name = words.iter().position(|word| word.contains(['<', '('])).unwrap_or(0);
    // An OpenMP region ends with its line.
    let line =
        words.iter().rposition(|word| word.starts_with("line ")).filter(|_| words[words.len() - 1].ends_with(']'));
    let mut label = String::new();
    for (place, word) in words.iter().enumerate() {
        if place == own_name || telling.contains(&place) || line.is_some_and(|line| place >= line) {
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
            of(&names.each_ref().map(String::as_str)),
            ["launch<…Add, …HIP> > >(…", "launch<…Add, …Cuda> > >(…", "launch<…Scale, …", "short"]
        );
    }

    #[test]
    fn a_plain_function_loses_only_its_parameters() {
        let names = [
            "advance(int, int, Buffer<double>&, Buffer<double>&) [line 7]",
            "mix(double const*, double const*, double*, long, long)",
        ];
        assert_eq!(of(&names), ["advance(…line 7]", "mix(…)"]);
    }
}
