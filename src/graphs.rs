//! Partitions graphs and sequences, for the code that divides a program into separately compiled modules.
//!
//! Sequences are split at boundaries that depend on the hashes of their items' names, as in content-defined chunking.
//! An edit then moves few boundaries, and most modules are still found in the cache.

use petgraph::graph::{DiGraph, NodeIndex};
use std::ops::Range;

/// Returns the strongly connected components of the graph with the nodes `0..count`, such as the sets of mutually
/// recursive functions. Each component is sorted, and comes after all those that it leads to.
pub fn sccs_bottom_up<I: IntoIterator<Item = usize>>(count: usize, successors: impl Fn(usize) -> I) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), (), usize>::with_capacity(count, 0);
    for _ in 0..count {
        graph.add_node(());
    }
    for from in 0..count {
        for to in successors(from) {
            graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
        }
    }

    // petgraph's version of Tarjan's algorithm recurses, and a chain of calls may be very long.
    let mut components = Vec::new();
    for component in petgraph::algo::kosaraju_scc(&graph) {
        let mut nodes: Vec<usize> = component.into_iter().map(NodeIndex::index).collect();
        nodes.sort_unstable();
        components.push(nodes);
    }
    components
}

/// Ranks the boundaries at which a sequence could be halved. The boundary with the least rank is chosen.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct BoundaryRank {
    /// The hash of the name of the item after the boundary.
    name_hash: [u8; 32],
    distance_from_middle: usize,
}

/// Splits two or more `items` within their middle fifth, before the item whose name has the lowest hash. So the
/// boundary seldom moves when an item is added or removed.
pub fn split_in_half<T, N: AsRef<str>>(items: &[T], name_of: impl Fn(&T) -> N) -> (&[T], &[T]) {
    // Each half gets at least two fifths of the items, rounded down, and is never empty.
    let margin = (items.len() * 2 / 5).max(1);
    let boundary = (margin..=items.len() - margin).min_by_key(|&boundary| BoundaryRank {
        name_hash: hash_name(name_of(&items[boundary]).as_ref()),
        distance_from_middle: boundary.abs_diff(items.len() / 2),
    });
    items.split_at(boundary.expect("there are two items"))
}

#[derive(Clone, Debug, PartialEq)]
pub struct WeightedItem<N> {
    pub name: N,
    pub weight: u64,
}

/// Some consecutive items, with their total weight.
#[derive(Clone, Copy)]
struct Run {
    start: usize,
    end: usize,
    weight: u64,
}

/// Splits `items` into runs that weigh at most `capacity`, and on average three quarters of it. An item that is heavier
/// than `capacity` is a run by itself.
///
/// Filling runs in order would let one more item move every later boundary. Here each item starts as a run, and the
/// boundaries are removed in the order of the hashes of the names after them, wherever the joined run still fits.
/// So adding, removing or changing an item affects the run of that item, and seldom a neighbouring run.
pub fn split_into_runs<N: AsRef<str>>(items: &[WeightedItem<N>], capacity: u64) -> Vec<Range<usize>> {
    // `run_at[i]` is the run that holds item `i`. It is kept up to date only for the first and the last item of each
    // run, since no other is read.
    let mut run_at = Vec::new();
    for (index, item) in items.iter().enumerate() {
        run_at.push(Run { start: index, end: index + 1, weight: item.weight });
    }

    let mut boundaries: Vec<usize> = (1..items.len()).collect();
    boundaries.sort_by_cached_key(|&boundary| hash_name(items[boundary].name.as_ref()));
    for boundary in boundaries {
        let left = run_at[boundary - 1];
        let right = run_at[boundary];
        let joined = Run { start: left.start, end: right.end, weight: left.weight.saturating_add(right.weight) };
        if joined.weight <= capacity {
            run_at[joined.start] = joined;
            run_at[joined.end - 1] = joined;
        }
    }

    let mut runs = Vec::new();
    let mut start = 0;
    while let Some(run) = run_at.get(start) {
        runs.push(run.start..run.end);
        start = run.end;
    }
    runs
}

fn hash_name(name: &str) -> [u8; 32] {
    blake3::hash(name.as_bytes()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    type Item = WeightedItem<String>;

    fn item(name: &str, weight: u64) -> Item {
        WeightedItem { name: name.to_owned(), weight }
    }

    fn runs_of_five(items: &[Item]) -> Vec<Vec<Item>> {
        split_into_runs(items, 5).into_iter().map(|run| items[run].to_vec()).collect()
    }

    #[test]
    fn callees_come_before_their_callers() {
        let calls: [&[usize]; 4] = [&[2], &[3, 2], &[1], &[]];
        assert_eq!(sccs_bottom_up(4, |node| calls[node].iter().copied()), [vec![3], vec![1, 2], vec![0]]);
    }

    #[test]
    fn an_item_that_comes_goes_or_grows_changes_few_runs() {
        let items: Vec<Item> = (0..300).map(|number| item(&format!("k{number}"), 1)).collect();
        let before = runs_of_five(&items);
        assert_eq!(before.concat(), items);
        assert!(before.iter().all(|run| run.len() <= 5) && before.len() < 85);

        let mut changed_runs = Vec::new();
        for index in 0..items.len() {
            let mut more = items.clone();
            more.insert(index, item(&format!("new{index}"), 1));
            let mut fewer = items.clone();
            fewer.remove(index);
            let mut grown = items.clone();
            grown[index].weight = 3;

            for edited in [more, fewer, grown] {
                changed_runs.push(runs_of_five(&edited).iter().filter(|run| !before.contains(run)).count());
            }
        }
        assert!(changed_runs.iter().all(|&count| count <= 4));
        assert!(changed_runs.iter().sum::<usize>() < 2 * changed_runs.len());
    }

    #[test]
    fn an_item_over_the_capacity_is_a_run_by_itself() {
        assert_eq!(split_into_runs(&[item("heavy", 9), item("light", 1), item("light", 1)], 5), [0..1, 1..3]);
    }

    #[test]
    fn one_more_item_seldom_moves_the_middle() {
        let names: Vec<String> = (0..400).map(|number| format!("f{number}")).collect();
        let middle = |count: usize| split_in_half(&names[..count], String::clone).1[0].clone();
        assert!((200..400).filter(|&count| middle(count) != middle(count + 1)).count() < 10);
        assert_eq!(split_in_half(&[1, 2], |_| "same"), (&[1][..], &[2][..]));
    }
}
