//! A paged cache, as an inference server keeps. One graph copies blocks on write and swaps blocks to and from pinned memory.
//! It is built once, and follows its tables as they change.

mod common;

use cuda_params::{Batch, Error, Strided, StridedMut};

const LAYERS: usize = 4;
const BLOCKS: usize = 64;
const SWAP_SLOTS: usize = 16;
/// The tokens of a block, the heads, and the size of a head.
const BLOCK: [usize; 3] = [16, 8, 32];
const BLOCK_ELEMENTS: usize = BLOCK[0] * BLOCK[1] * BLOCK[2];
/// The blocks that one step moves in each way.
const MOVES: usize = 4;

const fn pool(blocks: usize) -> [usize; 4] {
    [blocks, BLOCK[0], BLOCK[1], BLOCK[2]]
}

fn main() -> Result<(), Error> {
    let ctx = common::open()?;
    let stream = ctx.stream()?;
    let mut builder = ctx.graph();
    // All of a block holds one number, which the host follows too.
    let mut cached = Vec::from_iter(0..BLOCKS as u16);
    let mut swapped = [0; SWAP_SLOTS];
    let start = Vec::from_iter(cached.iter().flat_map(|&block| [block; BLOCK_ELEMENTS]));
    let mut caches = (0..LAYERS).map(|_| ctx.upload(&start)).collect::<Result<Vec<_>, _>>()?;
    let mut swaps = Vec::new();
    for _ in 0..LAYERS {
        swaps.push(builder.own(ctx.pinned::<u16>(SWAP_SLOTS * BLOCK_ELEMENTS)?));
    }

    // A row for each list: shared blocks and their copies, blocks and the slots that they leave for, slots and their new blocks.
    let mut written = builder.own(ctx.pinned::<u32>(6 * MOVES)?);
    let mut tables = ctx.buffer::<u32>(6 * MOVES)?;
    builder.copy(&written, &mut tables)?;
    let row = |number: usize| tables.view().crop(number * MOVES, MOVES);
    builder.node(|node| {
        let mut copies = Batch::new();
        for cache in &mut caches {
            let (from, to) = StridedMut::packed(cache, pool(BLOCKS))?.select_pair(0, row(0)?, row(1)?)?;
            copies.push(from, to)?;
        }
        node.copy_batch(copies)?;

        let mut leaving = Batch::new();
        for (cache, swap) in caches.iter().zip(&mut swaps) {
            let blocks = Strided::packed(cache, pool(BLOCKS))?.select(0, row(2)?)?;
            leaving.push(blocks, StridedMut::packed(swap, pool(SWAP_SLOTS))?.select(0, row(3)?)?)?;
        }
        node.copy_batch(leaving)?;

        let mut returning = Batch::new();
        for (cache, swap) in caches.iter_mut().zip(&swaps) {
            let slots = Strided::packed(swap, pool(SWAP_SLOTS))?.select(0, row(4)?)?;
            returning.push(slots, StridedMut::packed(cache, pool(BLOCKS))?.select(0, row(5)?)?)?;
        }
        node.copy_batch(returning)
    })?;
    let mut graph = builder.build()?;

    for step in 0..20 {
        let block = |number: usize| (step * 7 + number * 5) % BLOCKS;
        let slot = |number: usize| (step * 3 + number) % SWAP_SLOTS;
        // Two sequences fork from each shared block.
        let moves: [[usize; 6]; MOVES] = std::array::from_fn(|n| {
            [block(n / 2), block(2 + n), block(6 + n), slot(n), slot(12 + n), block(10 + n)]
        });
        for (place, index) in graph.lend(&mut written)?.iter_mut().enumerate() {
            *index = moves[place % MOVES][place / MOVES] as u32;
        }
        graph.launch(&stream)?;
        for [shared, copy, leaves, to_slot, from_slot, returns] in moves {
            (cached[copy], swapped[to_slot], cached[returns]) =
                (cached[shared], cached[leaves], swapped[from_slot]);
        }
    }
    for cache in &caches {
        assert!(
            ctx.download(cache)?.into_iter().eq(cached.iter().flat_map(|&block| [block; BLOCK_ELEMENTS]))
        );
    }
    println!("after 20 launches of one graph, each block of {LAYERS} layers holds what it should");

    graph.lend(&mut written)?[1] = 1000;
    graph.launch(&stream)?;
    println!("a bad table: {}", stream.synchronize().expect_err("the index is reported"));
    Ok(())
}
