//! Gives each kernel of a target a label that no other has.
//!
//! [`KernelName`] gives a short label, which overloads, the instances of a template, and static kernels may share.
//! Those get a note in brackets, with what tells them apart: their files, their lines, or the words in which their
//! names differ. A number tells apart any that remain.

use super::model::Kernel;
use crate::model::KernelName;
use console::truncate_str;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

/// The most words in the note of one label.
const MAX_WORDS: usize = 3;
const MAX_WORD_LENGTH: usize = 28;

/// Labels `kernels` by their symbols alone.
pub fn assign(kernels: &mut [Kernel]) {
    let names: Vec<KernelName> = kernels.iter().map(|kernel| KernelName::parse(&kernel.symbol)).collect();
    assign_names(kernels, &names);
}

/// Labels `kernels`, of which `names` has the names in the same order.
pub fn assign_names(kernels: &mut [Kernel], names: &[KernelName]) {
    let mut notes = vec![Vec::new(); kernels.len()];
    for namesakes in group_by(0..kernels.len(), |index| &names[index].label) {
        let file = |index: usize| file_name(&kernels[index]);
        let line = |index: usize| Some(format!("line {}", kernels[index].location.line?));
        // A file's name is the better note, but too long to give together with a line that would do alone.
        let mut groups = vec![namesakes.clone()];
        if group_by(namesakes.clone(), file).len() < namesakes.len() {
            groups = split_and_note(namesakes, &mut notes, line);
        }
        for group in groups {
            for of_file in split_and_note(group, &mut notes, file) {
                note_distinguishing_words(of_file, names, &mut notes);
            }
        }
    }

    let mut taken = HashSet::new();
    let mut repeats: BTreeMap<String, usize> = BTreeMap::new();
    for ((kernel, name), note) in kernels.iter_mut().zip(names).zip(notes) {
        let label = if note.is_empty() { name.label.clone() } else { format!("{} [{}]", name.label, note.join(", ")) };
        kernel.label = label.clone();
        while !taken.insert(kernel.label.clone()) {
            let number = repeats.entry(label.clone()).or_insert(1);
            *number += 1;
            kernel.label = format!("{label} #{number}");
        }
    }
}

fn file_name(kernel: &Kernel) -> Option<String> {
    Some(Path::new(kernel.location.file.as_ref()?).file_name()?.to_string_lossy().into_owned())
}

fn group_by<Key: Ord>(indices: impl IntoIterator<Item = usize>, key: impl Fn(usize) -> Key) -> Vec<Vec<usize>> {
    let mut groups: BTreeMap<Key, Vec<usize>> = BTreeMap::new();
    for index in indices {
        groups.entry(key(index)).or_default().push(index);
    }
    groups.into_values().collect()
}

/// Splits the kernels of `group` by `text`. If that tells any apart, adds each kernel's text to its note.
fn split_and_note(
    group: Vec<usize>,
    notes: &mut [Vec<String>],
    text: impl Fn(usize) -> Option<String>,
) -> Vec<Vec<usize>> {
    let subgroups = group_by(group, &text);
    if subgroups.len() > 1 {
        for &index in subgroups.iter().flatten() {
            notes[index].extend(text(index));
        }
    }
    subgroups
}

/// Adds to the note of each kernel in `group` the words at which its name first differs from that of another.
fn note_distinguishing_words(group: Vec<usize>, names: &[KernelName], notes: &mut [Vec<String>]) {
    /// Some kernels whose names agree before the word at `position`, and which have got `noted` words so far.
    struct Undecided {
        kernels: Vec<usize>,
        position: usize,
        noted: usize,
    }

    let mut worklist = vec![Undecided { kernels: group, position: 0, noted: 0 }];
    while let Some(Undecided { kernels, position, noted }) = worklist.pop() {
        let word = |index: usize| Some(truncate_str(names[index].words.get(position)?, MAX_WORD_LENGTH, "…").into());
        if kernels.len() < 2 || noted == MAX_WORDS || kernels.iter().all(|&index| word(index).is_none()) {
            continue;
        }
        let subgroups = split_and_note(kernels, notes, word);
        let noted = noted + usize::from(subgroups.len() > 1);
        for kernels in subgroups {
            worklist.push(Undecided { kernels, position: position + 1, noted });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::model::SourceLocation;

    #[test]
    fn namesakes_get_the_first_note_that_tells_them_apart() {
        let cases = [
            ("_Z5alonePf", "a.cu", 1, "alone"),
            ("_ZL4fillPf__intern__b04fd23c98500190", "x/a.cu", 2, "fill [a.cu]"),
            ("_ZL4fillPf__intern__a04fd23c98500190", "x/b.cu", 2, "fill [b.cu]"),
            ("_Z4stepPf", "a.cu", 3, "step [line 3]"),
            ("_Z4stepPd", "a.cu", 4, "step [line 4, double*]"),
            ("_Z4stepPi", "a.cu", 4, "step [line 4, int*]"),
            ("_ZL4zerov__intern__b04fd23c98500190", "x/c.cu", 5, "zero"),
            ("_ZL4zerov__intern__a04fd23c98500190", "y/c.cu", 5, "zero #2"),
        ];
        let mut kernels = cases.map(|(symbol, file, line, _)| Kernel {
            symbol: symbol.into(),
            location: SourceLocation { file: Some(file.into()), line: Some(line), ..SourceLocation::default() },
            ..Kernel::default()
        });
        assign(&mut kernels);
        assert_eq!(kernels.map(|kernel| kernel.label), cases.map(|(_, _, _, label)| label));
    }
}
