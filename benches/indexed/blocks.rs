//! Distinct random blocks of one pool go to those of another.

use cuda_params::space::{Linear, Owned};
use cuda_params::{Context, Stream, Strided, StridedMut, View, ViewMut, raw::CUdeviceptr};

use crate::common::Outcome;
use crate::common::memory::footprint;
use crate::peers::{Peers, succeeded};
use crate::{PACE, distinct};

const POOL_BYTES: usize = 1 << 30;
const MOST_BLOCKS: usize = 4 << 20;
/// The bytes of a block, and the number of blocks.
const CASES: [(usize, usize); 7] = [
    (16, 1 << 20),
    (512, 1 << 16),
    (4096, 1 << 14),
    (32 << 10, 64),
    (32 << 10, 1024),
    (32 << 10, 8192),
    (256 << 10, 1024),
];
const SCALED: [(usize, usize); 4] = [(16, 1 << 20), (16, 10 << 20), (256 << 10, 1024), (256 << 10, 10240)];

struct Rig<'a> {
    stream: Stream,
    peers: &'a Peers,
    /// How many times the usual size the pools are.
    scale: usize,
}

impl Rig<'_> {
    /// The microseconds of `copy` with indices on the device, a flat copy, CUB, the kernel, the first on a stream, and
    /// `copy` with slices of indices.
    fn time<S: Linear + Owned, D: Linear + Owned>(
        &self,
        (src, from_address): (View<u32, S>, CUdeviceptr),
        (mut dst, to_address): (ViewMut<u32, D>, CUdeviceptr),
        (bytes, count): (usize, usize),
    ) -> Outcome<Vec<f64>> {
        let Self { stream, peers, scale } = self;
        let context = self.stream.context();
        let blocks = scale * MOST_BLOCKS.min(POOL_BYTES / bytes);
        let words = bytes / 4;
        let [from, to] = [1, 2].map(|seed| distinct(count, blocks, seed));
        let lists = [context.upload(&from)?, context.upload(&to)?];
        let pools = context.upload(&[from_address, to_address])?;
        let [from_list, to_list] = lists.each_ref().map(|list| list.device_ptr());
        let shape = [blocks, words];
        let src = Strided::packed(src, shape)?;
        let mut dst = StridedMut::packed(&mut dst, shape)?;

        stream.copy(src.select(0, &lists[0])?, dst.view_mut().select(0, &lists[1])?)?;
        let sample = count - count.min(4096)..;
        if context.download(src.select(0, &from[sample.clone()])?)?
            != context.download(dst.view().select(0, &to[sample])?)?
        {
            return Err("the blocks did not arrive".into());
        }
        // A stream whose handle is known records an event after each copy of ours.
        let theirs = context.stream()?;
        let raw = theirs.as_raw();
        // SAFETY: the pools hold all the blocks, and are idle between contenders.
        PACE.medians(6, |contender| unsafe {
            match contender {
                0 => {
                    return Ok(context.copy(src.select(0, &lists[0])?, dst.view_mut().select(0, &lists[1])?)?);
                }
                4 => stream.copy(src.select(0, &lists[0])?, dst.view_mut().select(0, &lists[1])?)?,
                1 => context.driver().cuMemcpyAsync(to_address, from_address, bytes * count, raw)?,
                2 => succeeded((peers.cub_blocks)(
                    raw,
                    from_address,
                    to_address,
                    from_list,
                    to_list,
                    count,
                    bytes,
                ))?,
                3 => succeeded((peers.blocks)(raw, pools.device_ptr(), 1, from_list, to_list, count, bytes))?,
                _ => return Ok(context.copy(src.select(0, &from)?, dst.view_mut().select(0, &to)?)?),
            }
            if contender == 4 {
                Ok(stream.synchronize()?)
            } else {
                Ok(context.driver().cuStreamSynchronize(raw)?)
            }
        })
    }
}

pub fn measure(context: &Context, peers: &Peers, scales: bool) -> Outcome<String> {
    let rig = Rig { stream: context.stream()?, peers, scale: if scales { 3 } else { 1 } };
    let words = rig.scale * POOL_BYTES / 4;
    let mut pinned = context.pinned::<u32>(words)?;
    let mut other = context.buffer::<u32>(words)?;
    pinned.as_mut_slice()?.iter_mut().zip(0..).for_each(|(word, number)| *word = number);
    let device = context.upload(&pinned)?;
    let [at_device, at_other, at_pinned] = [device.device_ptr(), other.device_ptr(), pinned.device_ptr()];
    let mut table =
        String::from("route,block_bytes,blocks,ours_us,flat_us,cub_us,kernel_us,queued_us,slices_us\n");
    let mut ratios = Vec::new();
    print!("{table}");
    for route in ["d2d", "d2pin", "pin2d"] {
        for &case in if scales { &SCALED[..] } else { &CASES } {
            let times = match route {
                "d2d" => rig.time((device.view(), at_device), (other.view_mut(), at_other), case),
                "d2pin" => rig.time((device.view(), at_device), (pinned.view_mut(), at_pinned), case),
                _ => rig.time((pinned.view(), at_pinned), (other.view_mut(), at_other), case),
            }?;
            let cells = Vec::from_iter(times.iter().map(|time| format!("{time:.1}")));
            let line = format!("{route},{},{},{}\n", case.0, case.1, cells.join(","));
            print!("{line}");
            table += &line;
            ratios.push(times[0] / times[2].min(times[3]));
            if scales {
                eprintln!("{}", footprint(context)?);
            }
        }
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let worst = ratios.into_iter().fold(0.0, f64::max);
    eprintln!("over the better of CUB and the kernel: {mean:.3} as a geometric mean, and at most {worst:.2}");
    Ok(table)
}
