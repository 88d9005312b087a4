//! Pairs each kernel of one build with the same kernel of another build.
//!
//! Symbols cannot simply be compared, since a kernel's symbol may hold an inode, a line number, a hash or the number of
//! a lambda. Without those parts, several kernels can have one name: static kernels of different files, and the OpenMP
//! target regions or the lambdas of one function. Static kernels are told apart by their files. The others are told
//! apart by their order and their resource usage.

use super::OldAndNew;
use crate::model;
use crate::model::UnnumberedName;
use crate::report::model::Kernel;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

/// If the table of costs in [`find_partners`] would have more cells than this, the kernels are simply paired in order.
const MAX_ALIGNMENT_CELLS: usize = 4_000_000;

/// The old and the new build of a kernel. One of them may be missing.
pub type KernelPair<'r> = OldAndNew<Option<&'r Kernel>>;

/// The name by which each kernel is paired, by its symbol.
type Names<'r> = HashMap<&'r str, UnnumberedName>;

/// How much of their source paths two kernels must share to be paired.
#[derive(Clone, Copy)]
enum FileMatch {
    WholePath,
    FileName,
    Ignored,
}

impl FileMatch {
    /// Returns the part of the kernel's source path that must match.
    fn key(self, kernel: &Kernel) -> Option<&Path> {
        let path = Path::new(kernel.location.file.as_ref()?);
        match self {
            Self::WholePath => Some(path),
            Self::FileName => path.file_name().map(Path::new),
            Self::Ignored => None,
        }
    }
}

/// Returns the kernels that are in both `old` and `new`, then those only in `old`, then those only in `new`.
pub fn pair_kernels<'r>(old: &[&'r Kernel], new: &[&'r Kernel]) -> Vec<KernelPair<'r>> {
    let mut pairs = Vec::new();
    let mut unpaired = OldAndNew { old: old.to_vec(), new: new.to_vec() };
    let names: Names =
        old.iter().chain(new).map(|kernel| (kernel.symbol.as_str(), UnnumberedName::parse(&kernel.symbol))).collect();

    // A file may have been moved or renamed, or be unknown, so each round requires less of the source path to match. A
    // round sees only the kernels that are still unpaired.
    for file_match in [FileMatch::WholePath, FileMatch::FileName, FileMatch::Ignored] {
        let mut groups: BTreeMap<_, OldAndNew<Vec<&Kernel>>> = BTreeMap::new();
        let key = |kernel: &'r Kernel| (&names[kernel.symbol.as_str()].text, file_match.key(kernel));
        for kernel in unpaired.old.drain(..) {
            groups.entry(key(kernel)).or_default().old.push(kernel);
        }
        for kernel in unpaired.new.drain(..) {
            groups.entry(key(kernel)).or_default().new.push(kernel);
        }

        for mut group in groups.into_values() {
            pairs.extend(take_unchanged_lambdas(&mut group, &names));
            for pair in align_group(group, &names) {
                match (pair.old, pair.new) {
                    (Some(old), None) => unpaired.old.push(old),
                    (None, Some(new)) => unpaired.new.push(new),
                    _ => pairs.push(pair),
                }
            }
        }
    }

    pairs.extend(unpaired.old.into_iter().map(|kernel| OldAndNew { old: Some(kernel), new: None }));
    pairs.extend(unpaired.new.into_iter().map(|kernel| OldAndNew { old: None, new: Some(kernel) }));
    pairs
}

/// Removes from `group` the pairs of lambdas that have the same resource usage, wherever they have moved to.
fn take_unchanged_lambdas<'r>(group: &mut OldAndNew<Vec<&'r Kernel>>, names: &Names) -> Vec<KernelPair<'r>> {
    let numbers = |kernel: &Kernel| &names[kernel.symbol.as_str()].lambda_numbers;
    let mut pairs = Vec::new();
    // Of several that are alike, the one that has kept its number is the likeliest.
    for must_keep_number in [true, false] {
        group.old.retain(|&old| {
            if numbers(old).is_empty() {
                return true;
            }
            let is_same = |new: &&Kernel| {
                new.resources == old.resources
                    && new.total_code_bytes == old.total_code_bytes
                    && (!must_keep_number || numbers(new) == numbers(old))
            };
            let Some(index) = group.new.iter().position(is_same) else { return true };
            pairs.push(OldAndNew { old: Some(old), new: Some(group.new.remove(index)) });
            false
        });
    }
    pairs
}

/// Pairs kernels of one name, such as the target regions or the lambdas of one function, in the order of the source.
fn align_group<'r>(OldAndNew { mut old, mut new }: OldAndNew<Vec<&'r Kernel>>, names: &Names) -> Vec<KernelPair<'r>> {
    for kernels in [&mut old, &mut new] {
        kernels.sort_by_key(|kernel| {
            (model::source_line_in_name(&kernel.symbol), &names[kernel.symbol.as_str()].lambda_numbers)
        });
    }

    if old.len() > new.len() {
        let partners = find_partners(&old, &new);
        old.into_iter().zip(partners).map(|(old, new)| OldAndNew { old: Some(old), new }).collect()
    } else {
        let partners = find_partners(&new, &old);
        new.into_iter().zip(partners).map(|(new, old)| OldAndNew { old, new: Some(new) }).collect()
    }
}

/// Returns the partner in `shorter` of each kernel in `longer`. Both lists keep their order, and the kernels that get
/// no partner are chosen so that the sum of the [`distance`]s between partners is least.
fn find_partners<'r>(longer: &[&'r Kernel], shorter: &[&'r Kernel]) -> Vec<Option<&'r Kernel>> {
    let surplus = longer.len() - shorter.len();
    let max_skipped = if shorter.len() * surplus > MAX_ALIGNMENT_CELLS { 0 } else { surplus };

    // `cost[index][skipped]` is the least sum of distances with which `shorter[index..]` can be paired, if `skipped`
    // kernels of `longer` have been left without a partner so far. The next kernel of `longer` is then
    // `longer[index + skipped]`, which is either paired with `shorter[index]` or skipped too.
    let mut cost = vec![vec![0.0; max_skipped + 1]; shorter.len() + 1];
    for index in (0..shorter.len()).rev() {
        for skipped in (0..=max_skipped).rev() {
            let mut least = distance(shorter[index], longer[index + skipped]) + cost[index + 1][skipped];
            if skipped < max_skipped {
                least = least.min(cost[index][skipped + 1]);
            }
            cost[index][skipped] = least;
        }
    }

    // Follow the cheapest choices through the table. On a tie, the kernel is paired and not skipped.
    let mut partners = Vec::new();
    let mut index = 0;
    let mut skipped = 0;
    for kernel in longer {
        let should_pair = index < shorter.len()
            && (skipped == max_skipped
                || distance(shorter[index], kernel) + cost[index + 1][skipped] <= cost[index][skipped + 1]);
        if should_pair {
            partners.push(Some(shorter[index]));
            index += 1;
        } else {
            partners.push(None);
            skipped += 1;
        }
    }
    partners
}

/// Returns how much two kernels differ in code size, registers and shared memory. Each of the three adds between 0 and
/// 1 to the result.
fn distance(a: &Kernel, b: &Kernel) -> f64 {
    relative_difference(a.resources.code_bytes, b.resources.code_bytes)
        + relative_difference(a.resources.registers, b.resources.registers)
        + relative_difference(a.resources.shared_bytes, b.resources.shared_bytes)
}

/// Returns a number from 0 to 1, where an unknown value counts as 0. The `+ 1.0` avoids a division by zero.
fn relative_difference(a: Option<u32>, b: Option<u32>) -> f64 {
    let a = f64::from(a.unwrap_or(0));
    let b = f64::from(b.unwrap_or(0));
    (a - b).abs() / (a + b + 1.0)
}
