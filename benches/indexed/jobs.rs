//! Whole jobs of an inference server and of a simulation, beside kernels that were written for them.

use bytemuck::Pod;
use cuda_params::{Batch, Context, DeviceBuffer, Error, Extent, Origin, StridedMut};

use crate::common::Outcome;
use crate::peers::{Peers, succeeded};
use crate::{PACE, distinct};

const LAYERS: usize = 64;
const BLOCKS: usize = 512;
const BLOCK_BYTES: usize = 32 << 10;

pub fn measure(context: &Context, peers: &Peers) -> Outcome {
    println!("\njob,ours_us,kernel_us");
    pairs_in_each_layer(context, peers)?;
    [64, 256].into_iter().try_for_each(|side| halo(context, peers, side))
}

fn pairs<'a>(
    layers: &'a mut [DeviceBuffer<u8>],
    [from, to]: &'a [DeviceBuffer<u32>; 2],
) -> Result<Batch<'a, 'static>, Error> {
    let mut batch = Batch::new();
    for layer in layers {
        let (from, to) = StridedMut::packed(layer, [BLOCKS, BLOCK_BYTES])?.select_pair(0, from, to)?;
        batch.push(from, to)?;
    }
    Ok(batch)
}

fn pairs_in_each_layer(context: &Context, peers: &Peers) -> Outcome {
    let mut layers =
        (0..LAYERS).map(|_| context.buffer::<u8>(BLOCKS * BLOCK_BYTES)).collect::<Result<Vec<_>, _>>()?;
    let pools = context.upload(&Vec::from_iter(layers.iter().map(|layer| [layer.device_ptr(); 2])))?;
    let stream = context.stream()?;
    let theirs = context.stream()?;
    let driver = context.driver();
    for count in [1, 16, 128] {
        let blocks = distinct(2 * count, BLOCKS, 3);
        let mut lists = [context.upload(&blocks[..count])?, context.upload(&blocks[count..])?];
        let mut builder = context.graph();
        let [from, to] = lists.each_ref().map(DeviceBuffer::device_ptr);
        let mut written = builder.own(context.pinned::<u32>(2 * count)?);
        let raw = theirs.as_raw();
        for (half, list) in lists.iter_mut().enumerate() {
            builder.copy(written.view().crop(half * count, count)?, list)?;
        }
        builder.node(|node| node.copy_batch(pairs(&mut layers, &lists)?))?;
        let mut graph = builder.build()?;
        // SAFETY: the pools and the lists are as large as the kernel is told, and are idle between contenders.
        let times = PACE.medians(4, |contender| unsafe {
            match contender {
                0 => stream.copy_batch(pairs(&mut layers, &lists)?)?,
                2 => {
                    graph.lend(&mut written)?.copy_from_slice(&blocks);
                    graph.launch(&stream)?;
                }
                _ => {
                    for (list, half) in
                        [from, to].into_iter().zip(blocks.chunks(count)).filter(|_| contender == 3)
                    {
                        driver.cuMemcpyHtoDAsync(list, half.as_ptr().cast(), size_of_val(half), raw)?;
                    }
                    succeeded((peers.blocks)(
                        raw,
                        pools.device_ptr(),
                        LAYERS as u32,
                        from,
                        to,
                        count,
                        BLOCK_BYTES,
                    ))?;
                }
            }
            if contender % 2 == 0 { Ok(stream.synchronize()?) } else { Ok(driver.cuStreamSynchronize(raw)?) }
        })?;
        println!("{count} pairs in each of {LAYERS} buffers by a new batch,{:.1},{:.1}", times[0], times[1]);
        println!("the same by a graph with a new table,{:.1},{:.1}", times[2], times[3]);
    }
    Ok(())
}

/// A cube of cells, and room for the 26 boxes of its halo.
struct Field<T> {
    cells: DeviceBuffer<T>,
    packed: DeviceBuffer<T>,
    sizes: Vec<Extent>,
    origins: Vec<Origin>,
}

impl<T: Pod> Field<T> {
    fn new(context: &Context, side: usize) -> Result<Self, Error> {
        let parts = [(0, 2), (2, side), (side + 2, 2)];
        let boxes = (0..27)
            .filter(|&number| number != 13)
            .map(|number| [1, 3, 9].map(|step| parts[number / step % 3]));
        let (sizes, origins) =
            boxes.map(|[x, y, z]| (Extent::from((x.1, y.1, z.1)), Origin::from((x.0, y.0, z.0)))).unzip();
        let whole = side + 4;
        Ok(Self {
            cells: context.buffer((whole, whole, whole))?,
            packed: context.buffer(whole.pow(3) - side.pow(3))?,
            sizes,
            origins,
        })
    }

    fn push<'a>(&'a mut self, batch: &mut Batch<'a, 'static>, packs: bool) -> Result<(), Error> {
        let Self { cells, packed, sizes, origins } = self;
        Ok(match packs {
            true => batch.push(cells.view().boxes(&*sizes, &*origins)?, packed),
            false => batch.push(&*packed, cells.view_mut().boxes(&*sizes, &*origins)?),
        }?)
    }

    /// As peers.cu takes them.
    fn boxes(&self) -> impl Iterator<Item = [usize; 7]> {
        let whole = self.cells.extent().width;
        let words = size_of::<T>() / 4;
        self.sizes.iter().zip(&self.origins).scan(
            self.packed.device_ptr().0 as usize,
            move |packed, (size, origin)| {
                let corner = self.cells.device_ptr().0 as usize
                    + ((origin.z * whole + origin.y) * whole + origin.x) * 4 * words;
                let start =
                    std::mem::replace(packed, *packed + size.width * size.height * size.depth * 4 * words);
                Some([
                    corner,
                    start,
                    size.width * words,
                    size.height,
                    size.depth,
                    whole * words,
                    whole * whole * words,
                ])
            },
        )
    }
}

fn halo(context: &Context, peers: &Peers, side: usize) -> Outcome {
    let mut fields = (
        Field::<[u32; 10]>::new(context, side)?,
        Field::<[u32; 3]>::new(context, side)?,
        Field::<u32>::new(context, side)?,
    );
    let mut builder = context.graph();
    let stream = context.stream()?;
    let theirs = context.stream()?;
    for packs in [true, false] {
        let mut batch = Batch::new();
        fields.0.push(&mut batch, packs)?;
        fields.1.push(&mut batch, packs)?;
        fields.2.push(&mut batch, packs)?;
        builder.node(|node| node.copy_batch(batch))?;
    }
    let boxes =
        context.upload(&Vec::from_iter(fields.0.boxes().chain(fields.1.boxes()).chain(fields.2.boxes())))?;
    let mut graph = builder.build()?;
    let raw = theirs.as_raw();
    let driver = context.driver();
    // SAFETY: the boxes lie in the fields, which are idle between contenders.
    let times = unsafe {
        let by_hand =
            [16, 64, 256].map(|blocks_each| (peers.halo_graph)(raw, boxes.device_ptr(), 78, blocks_each));
        PACE.medians(4, |contender| match by_hand.get(contender) {
            Some(&by_hand) => {
                Ok(driver.cuGraphLaunch(by_hand, raw).and_then(|()| driver.cuStreamSynchronize(raw))?)
            }
            None => Ok(graph.launch(&stream).and_then(|()| stream.synchronize())?),
        })?
    };
    println!(
        "packing and unpacking a halo of {side}^3 in a graph,{:.1},{:.1}",
        times[3],
        times[0].min(times[1]).min(times[2])
    );
    Ok(())
}
