//! Finds each kernel of one build in another, though its symbol holds an inode, a line or a hash.

use crate::model;
use crate::model::stable_name;
use crate::report::model::Kernel;
use std::collections::BTreeMap;
use std::path::Path;

/// Beyond this many combinations, namesakes are paired in order.
const LARGEST_ALIGNMENT: usize = 4_000_000;

/// The old kernel and the new one. Either may be missing.
pub type Pair<'r> = [Option<&'r Kernel>; 2];

pub fn pair<'r>(old: &[&'r Kernel], new: &[&'r Kernel]) -> Vec<Pair<'r>> {
    // Static kernels of different files share a name. But a file may have been moved or renamed, or be unknown.
    let scopes: [fn(&Kernel) -> Option<&Path>; 3] = [
        |kernel| Some(kernel.place.file.as_ref()?.as_ref()),
        |kernel| Some(Path::new(kernel.place.file.as_ref()?).file_name()?.as_ref()),
        |_| None,
    ];
    let (mut pairs, mut left) = (Vec::new(), [old.to_vec(), new.to_vec()]);
    for scope in scopes {
        let mut namesakes: BTreeMap<_, [Vec<&Kernel>; 2]> = BTreeMap::new();
        for (side, kernels) in std::mem::take(&mut left).into_iter().enumerate() {
            kernels.into_iter().for_each(|kernel| {
                namesakes.entry((stable_name(&kernel.symbol), scope(kernel))).or_default()[side].push(kernel)
            });
        }
        for pair in namesakes.into_values().flat_map(align) {
            match pair {
                [Some(_), Some(_)] => pairs.push(pair),
                _ => (0..2).for_each(|side| left[side].extend(pair[side])),
            }
        }
    }
    pairs.extend(left[0].iter().map(|&kernel| [Some(kernel), None]));
    pairs.extend(left[1].iter().map(|&kernel| [None, Some(kernel)]));
    pairs
}

/// Pairs the regions of one function in the order of their lines. The longer side leaves out those least like any other.
fn align(mut sides: [Vec<&Kernel>; 2]) -> Vec<Pair<'_>> {
    for kernels in &mut sides {
        kernels.sort_by_key(|kernel| model::source_line_in_name(&kernel.symbol));
    }
    let is_swapped = sides[0].len() > sides[1].len();
    let (short, long) = (&sides[usize::from(is_swapped)], &sides[usize::from(!is_swapped)]);
    let spare = if short.len() * (long.len() - short.len()) > LARGEST_ALIGNMENT { 0 } else { long.len() - short.len() };
    // `cost[at][skipped]`: the least distance for `short[at..]`, after leaving out that many of `long`.
    let mut cost = vec![vec![0.0; spare + 1]; short.len() + 1];
    for at in (0..short.len()).rev() {
        for skipped in (0..=spare).rev() {
            let paired = distance(short[at], long[at + skipped]) + cost[at + 1][skipped];
            cost[at][skipped] = cost[at].get(skipped + 1).map_or(paired, |&skipping| paired.min(skipping));
        }
    }
    let (mut at, mut skipped) = (0, 0);
    let partner = |&kernel| {
        let is_paired = at < short.len()
            && (skipped == spare || distance(short[at], kernel) + cost[at + 1][skipped] <= cost[at][skipped + 1]);
        let other = is_paired.then(|| short[at]);
        *(if is_paired { &mut at } else { &mut skipped }) += 1;
        if is_swapped { [Some(kernel), other] } else { [other, Some(kernel)] }
    };
    long.iter().map(partner).collect()
}

fn distance(a: &Kernel, b: &Kernel) -> f64 {
    let [a, b] = [a, b].map(|kernel| {
        [kernel.figures.code_bytes, kernel.figures.registers, kernel.figures.shared_bytes]
            .map(|figure| f64::from(figure.unwrap_or(0)))
    });
    a.iter().zip(b).map(|(a, b)| (a - b).abs() / (a + b + 1.0)).sum()
}
