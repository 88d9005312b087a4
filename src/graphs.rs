//! Two ways to divide things that planning needs in several places.

use petgraph::graph::DiGraph;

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callees_come_before_their_callers() {
        let calls: [&[usize]; 4] = [&[2], &[3, 2], &[1], &[]];
        assert_eq!(cycles_bottom_up(4, |node| calls[node].iter().copied()), [vec![3], vec![1, 2], vec![0]]);
    }

    #[test]
    fn one_more_item_seldom_moves_the_parting() {
        let names: Vec<String> = (0..400).map(|number| format!("f{number}")).collect();
        let parting = |count: usize| halves(&names[..count], String::clone).1[0].clone();
        assert!((200..400).filter(|&count| parting(count) != parting(count + 1)).count() < 10);
        assert_eq!(halves(&[1, 2], |_| "same"), (&[1][..], &[2][..]));
    }
}
