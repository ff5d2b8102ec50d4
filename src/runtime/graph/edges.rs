//! Which nodes of a graph must come after which, from what each reads and writes.

use std::sync::Arc;

use crate::runtime::submit::Chain;
use crate::runtime::track::{self, Access, History, Usage, keep_latest};

/// A use that would follow more chains than this counts as a write of its whole object. Later ones then follow it
/// alone, which keeps the number of edges linear.
const MOST_EDGES: usize = 32;
/// So does a use whose search for conflicts looks at more neighbours than this in vain, such as other columns.
const MOST_MISSES: usize = 1024;
/// The driver's time to build a graph grows with the square of the chains that may run at once.
const MOST_LANES: usize = 1024;

/// Chains have no order of their own, so to the history each is a stream.
#[derive(Clone, Copy)]
struct ChainIndex(usize);

impl track::Fence for ChainIndex {
    fn stream(&self) -> u64 {
        self.0 as u64
    }

    fn serial(&self) -> u64 {
        1
    }

    fn is_finished(&self) -> bool {
        false
    }

    fn settles(&self, _: &Self) -> bool {
        true
    }
}

/// For each chain, the earlier ones that it follows. A chain with no step follows none, and none follows it.
///
/// Each chain continues a *lane*, in which the chains follow each other. Once there are enough lanes, one that
/// conflicts with no lane's last chain joins them in turn.
pub(super) fn predecessors(chains: &[Chain]) -> impl Iterator<Item = Vec<usize>> {
    let mut lasts = Vec::new();
    let mut lane_of = vec![0; chains.len()];
    let mut turns = (0..MOST_LANES).cycle();
    conflicts(chains).enumerate().map(move |(index, mut after)| {
        if chains[index].nodes.is_empty() {
            return after;
        }
        let continued = after.iter().find(|&&earlier| lasts[lane_of[earlier]] == earlier);
        let lane = continued.map(|&earlier| lane_of[earlier]).or_else(|| turns.next()).unwrap_or(0);
        match lasts.get_mut(lane).map(|last| std::mem::replace(last, index)) {
            Some(last) if !after.contains(&last) => after.push(last),
            Some(_) => {}
            None => lasts.push(index),
        }
        lane_of[index] = lane;
        after
    })
}

/// For each chain, the earlier ones that it must follow.
fn conflicts(chains: &[Chain]) -> impl Iterator<Item = Vec<usize>> {
    // What is only read orders nothing.
    let written =
        chains.iter().flat_map(|chain| &chain.uses).filter(|(_, access)| access.usage == Usage::Write);
    let mut written = Vec::from_iter(written.map(|(object, _)| Arc::as_ptr(object)));
    written.sort_unstable();
    written.dedup();
    let mut histories = Vec::from_iter(written.iter().map(|_| History::<ChainIndex>::default()));
    chains.iter().enumerate().map(move |(index, chain)| {
        let mut after = Vec::new();
        let own = Some(index as u64);
        for (object, access) in chain.uses.iter().filter(|_| !chain.nodes.is_empty()) {
            let Ok(place) = written.binary_search(&Arc::as_ptr(object)) else { continue };
            let history = &mut histories[place];
            let known = after.len();
            let mut access = *access;
            let misses = history.before(&access, own, &mut after);
            if after.len() - known > MOST_EDGES || misses > MOST_MISSES {
                access = Access::whole(Usage::Write);
                history.before(&access, own, &mut after);
            }
            history.record(&access, Some(&ChainIndex(index)), |_| true, &mut Vec::new());
        }
        keep_latest(&mut after);
        after.into_iter().map(|earlier| earlier.0).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::context::{Context, Holds, Object};
    use crate::runtime::submit::Node;
    use crate::runtime::track::Footprint;

    fn edges(uses: impl IntoIterator<Item = (Usage, Footprint)>) -> Vec<Vec<usize>> {
        conflicts(&chains(uses)).collect()
    }

    fn chains(uses: impl IntoIterator<Item = (Usage, Footprint)>) -> Vec<Chain> {
        let object = Object::unowned(&Context::host().unwrap(), Holds::Nothing);
        let chain = |(usage, footprint)| Chain {
            report: None,
            nodes: vec![Node::Fill(Default::default())],
            uses: vec![(object.clone(), Access { usage, footprint })],
            temporaries: Vec::new(),
        };
        uses.into_iter().map(chain).collect()
    }

    #[test]
    fn independent_chains_fill_the_lanes_in_turn_and_a_sequence_keeps_to_one() {
        let apart = chains((0..3000).map(|start| (Usage::Write, Footprint::range(start, 1))));
        let expected = (0..3000_usize).map(|index| Vec::from_iter(index.checked_sub(MOST_LANES)));
        assert!(predecessors(&apart).eq(expected));
        let sequence = chains([(Usage::Write, Footprint::ALL); 3000]);
        assert!(predecessors(&sequence).eq(conflicts(&sequence)));
    }

    #[test]
    fn a_search_passes_over_all_the_readers_of_a_neighbouring_range_at_once() {
        let [read, write] = [(Usage::Read, 0), (Usage::Write, 256)]
            .map(|(usage, start)| Access { usage, footprint: Footprint::range(start, 256) });
        let mut history = History::default();
        (0..5000)
            .for_each(|index| history.record(&read, Some(&ChainIndex(index)), |_| true, &mut Vec::new()));
        assert_eq!(history.before(&write, None, &mut Vec::new()), 1);
    }

    #[test]
    fn many_unlike_neighbours_are_put_behind_one_write() {
        let readers = (0..3000).map(|start| (Usage::Read, Footprint::range(start, 10_000 - start)));
        let edges = edges(readers.chain([(Usage::Write, Footprint::range(10_000, 1)); 2]));
        assert_eq!((edges[3000].len(), &edges[3001]), (3000, &vec![3000]));
    }

    #[test]
    fn only_conflicts_make_edges() {
        let [left, right, both] =
            [(0, 4), (4, 4), (0, 8)].map(|(start, bytes)| Footprint::range(start, bytes));
        let uses = [
            (Usage::Write, left),
            (Usage::Write, right),
            (Usage::Read, both),
            (Usage::Read, left),
            (Usage::Write, right),
        ];
        assert_eq!(edges(uses), [vec![], vec![], vec![0, 1], vec![0], vec![1, 2]]);
    }

    #[test]
    fn readers_alone_and_disjoint_writers_make_no_edge_however_many_they_are() {
        assert_eq!(edges([(Usage::Read, Footprint::range(0, 64).rows(8, 1)); 3000]).concat(), []);
        assert_eq!(edges((0..3000).map(|start| (Usage::Write, Footprint::range(start, 1)))).concat(), []);
    }

    #[test]
    fn many_readers_of_many_parts_make_a_linear_number_of_edges() {
        let writers = (0..3000).map(|start| (Usage::Write, Footprint::range(start, 1)));
        let edges = edges(writers.chain([(Usage::Read, Footprint::ALL); 3000]));
        assert!(edges.concat().len() < 3 * edges.len(), "{} edges", edges.concat().len());
    }
}
