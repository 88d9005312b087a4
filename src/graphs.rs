//! Ways to divide things that planning needs in several places.

use petgraph::graph::DiGraph;
use std::ops::Range;

/// The nodes `0..count` in groups that reach one another, such as recursive functions. Most groups have one node.
/// Each group is sorted, and comes after all those that it leads to.
pub fn cycles_bottom_up<I: IntoIterator<Item = usize>>(
    count: usize,
    successors: impl Fn(usize) -> I,
) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), (), usize>::with_capacity(count, 0);
    let nodes: Vec<_> = (0..count).map(|_| graph.add_node(())).collect();
    for from in 0..count {
        graph.extend_with_edges(successors(from).into_iter().map(|to| (nodes[from], nodes[to])));
    }
    let sorted = |group: Vec<petgraph::graph::NodeIndex<usize>>| {
        let mut group: Vec<usize> = group.into_iter().map(|node| node.index()).collect();
        group.sort_unstable();
        group
    };
    // Unlike Tarjan's, this one does not recurse, and a chain of calls may be very long.
    petgraph::algo::kosaraju_scc(&graph).into_iter().map(sorted).collect()
}

/// Parts two or more `items` near their middle, before the one whose name has the lowest hash.
/// So the place seldom moves when an item is added or removed.
pub fn halves<T, N: AsRef<str>>(items: &[T], name_of: impl Fn(&T) -> N) -> (&[T], &[T]) {
    let margin = (items.len() * 2 / 5).max(1);
    let rank = |&place: &usize| {
        let hash = blake3::hash(name_of(&items[place]).as_ref().as_bytes());
        (*hash.as_bytes(), place.abs_diff(items.len() / 2))
    };
    items.split_at((margin..=items.len() - margin).min_by_key(rank).expect("there are two items"))
}

/// Parts items, each a name and a weight, into runs that weigh at most `capacity`, and on average three quarters of it.
///
/// Filling runs in order would let one more item move every later boundary. Here each item starts as a run, and the
/// boundaries are taken away in the order of the hashes of the names after them, wherever the joined run still fits.
/// So a change reaches only its own run, and seldom a neighbour.
pub fn runs<N: AsRef<str>>(items: &[(N, u64)], capacity: u64) -> Vec<Range<usize>> {
    // Each run is noted at both of its ends.
    let mut run_at: Vec<(Range<usize>, u64)> = items.iter().zip(0..).map(|(item, at)| (at..at + 1, item.1)).collect();
    let mut boundaries: Vec<usize> = (1..items.len()).collect();
    boundaries.sort_by_cached_key(|&before| *blake3::hash(items[before].0.as_ref().as_bytes()).as_bytes());
    for before in boundaries {
        let ((left, left_weight), (right, right_weight)) = (&run_at[before - 1], &run_at[before]);
        let (joined, weight) = (left.start..right.end, left_weight.saturating_add(*right_weight));
        if weight <= capacity {
            run_at[joined.start] = (joined.clone(), weight);
            run_at[joined.end - 1] = (joined.clone(), weight);
        }
    }
    let run_from = |start: usize| run_at.get(start).map(|(run, _)| run.clone());
    std::iter::successors(run_from(0), |run| run_from(run.end)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callees_come_before_their_callers() {
        let calls: [&[usize]; 4] = [&[2], &[3, 2], &[1], &[]];
        assert_eq!(cycles_bottom_up(4, |node| calls[node].iter().copied()), [vec![3], vec![1, 2], vec![0]]);
    }

    #[test]
    fn an_item_that_comes_goes_or_grows_changes_few_runs() {
        let items: Vec<(String, u64)> = (0..300).map(|number| (format!("k{number}"), 1)).collect();
        let contents = |items: &[(String, u64)]| -> Vec<Vec<(String, u64)>> {
            runs(items, 5).into_iter().map(|run| items[run].to_vec()).collect()
        };
        let before = contents(&items);
        assert_eq!(before.concat(), items);
        assert!(before.iter().all(|run| run.len() <= 5) && before.len() < 85);
        let mut changed = Vec::new();
        for at in 0..items.len() {
            let (mut more, mut fewer, mut grown) = (items.clone(), items.clone(), items.clone());
            more.insert(at, (format!("new{at}"), 1));
            fewer.remove(at);
            grown[at].1 = 3;
            changed.extend(
                [more, fewer, grown].map(|items| contents(&items).iter().filter(|run| !before.contains(run)).count()),
            );
        }
        assert!(changed.iter().all(|&runs| runs <= 4));
        assert!(changed.iter().sum::<usize>() < 2 * changed.len());
        assert_eq!(runs(&[("heavy", 9), ("light", 1), ("light", 1)], 5), [0..1, 1..3]);
    }

    #[test]
    fn one_more_item_seldom_moves_the_parting() {
        let names: Vec<String> = (0..400).map(|number| format!("f{number}")).collect();
        let parting = |count: usize| halves(&names[..count], String::clone).1[0].clone();
        assert!((200..400).filter(|&count| parting(count) != parting(count + 1)).count() < 10);
        assert_eq!(halves(&[1, 2], |_| "same"), (&[1][..], &[2][..]));
    }
}
