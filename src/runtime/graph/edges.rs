//! Which nodes of a graph must come after which, from what each reads and writes.

use std::collections::HashMap;
use std::sync::Arc;

use crate::runtime::submit::Chain;
use crate::runtime::track::{self, Access, History, Usage, keep_latest};

/// A use that would follow more chains than this counts as a write of its whole object. Later ones then follow it
/// alone, which keeps the number of edges linear.
const MOST_EDGES: usize = 32;
/// So does a use after this many columns, since the search for conflicts looks at each of those.
const MOST_COLUMNS: usize = 1024;

/// Chains have no order of their own, so to the history each is a stream.
#[derive(Clone, Copy)]
struct ChainIndex(usize);

impl track::Mark for ChainIndex {
    fn stream(&self) -> u64 {
        self.0 as u64
    }

    fn ticket(&self) -> u64 {
        1
    }

    fn is_finished(&self) -> bool {
        false
    }

    fn settles(&self, _: &Self) -> bool {
        true
    }
}

/// For each chain, the earlier ones that it must follow. A chain with no step follows none, and none follows it.
pub(super) fn predecessors(chains: &[Chain]) -> impl Iterator<Item = Vec<usize>> {
    // What is only read orders nothing.
    let written =
        chains.iter().flat_map(|chain| &chain.uses).filter(|(_, access)| access.usage == Usage::Write);
    let mut histories: HashMap<_, (History<ChainIndex>, usize)> =
        written.map(|(object, _)| (Arc::as_ptr(object), Default::default())).collect();
    chains.iter().enumerate().map(move |(index, chain)| {
        let (mut after, own) = (Vec::new(), Some(index as u64));
        for (object, access) in chain.uses.iter().filter(|_| !chain.nodes.is_empty()) {
            let Some((history, columns)) = histories.get_mut(&Arc::as_ptr(object)) else { continue };
            let (known, mut access) = (after.len(), *access);
            history.before(&access, own, &mut after);
            *columns += usize::from(access.footprint.has_gaps());
            if after.len() - known > MOST_EDGES || *columns > MOST_COLUMNS {
                (access, *columns) = (Access::whole(Usage::Write), 0);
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
        let object = Object::unowned(&Context::host().unwrap(), Holds::Nothing);
        let chain = |(usage, footprint)| Chain {
            nodes: vec![Node::Fill(Default::default())],
            uses: vec![(object.clone(), Access { usage, footprint })],
            temporaries: Vec::new(),
        };
        predecessors(&Vec::from_iter(uses.into_iter().map(chain))).collect()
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
        assert_eq!(edges([(Usage::Read, Footprint::rows(0, 64, 8, 1)); 3000]).concat(), []);
        assert_eq!(edges((0..3000).map(|start| (Usage::Write, Footprint::range(start, 1)))).concat(), []);
    }

    #[test]
    fn many_readers_of_many_parts_make_a_linear_number_of_edges() {
        let writers = (0..3000).map(|start| (Usage::Write, Footprint::range(start, 1)));
        let edges = edges(writers.chain([(Usage::Read, Footprint::ALL); 3000]));
        assert!(edges.concat().len() < 3 * edges.len(), "{} edges", edges.concat().len());
    }
}
