//! The 2D, 3D and peer copy blocks.

use std::ptr;

use cuda_params::raw::*;
use cuda_params::{Check, Limits, Rule};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Case, Verdict};
use crate::array_spec::ArraySpec;
use crate::dice::Dice;
use crate::record::Answer;
use crate::rig::{Outcome, Rig};
use crate::transfer::{Bench, End, Transfer};
use crate::verdict::Refusal;

pub const GRAPH: usize = 2;
/// A graph node is checked when it is added, so it can carry blocks that would be unsafe to run.
pub const NOT_LAUNCHED: usize = 3;

/// All three blocks are kept in their 3D form.
#[derive(Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C, packed)]
pub struct Copy<const FORM: u8> {
    call: usize,
    block: CUDA_MEMCPY3D,
    arrays: [ArraySpec; 2],
}

pub type Copy2D = Copy<FLAT>;
pub type Copy3D = Copy<DEEP>;
pub type Peer = Copy<PEER>;

const FLAT: u8 = 0;
const DEEP: u8 = 1;
const PEER: u8 = 2;

/// Puts an end's address in the field that its tag selects.
fn fields(end: &End) -> (HostPtr, CUdeviceptr, CUarray) {
    let only = |selected: bool| if selected { end.at } else { 0 };
    let host = end.tag == CU_MEMORYTYPE_HOST;
    let array = end.tag == CU_MEMORYTYPE_ARRAY;
    (HostPtr(only(host)), CUdeviceptr(only(!host && !array) as u64), CUarray(only(array)))
}

fn selected(tag: CUmemorytype, host: HostPtr, device: CUdeviceptr, array: CUarray) -> usize {
    match tag {
        CU_MEMORYTYPE_HOST => host.0,
        CU_MEMORYTYPE_ARRAY => array.0,
        _ => device.0 as usize,
    }
}

fn flat(b: &CUDA_MEMCPY3D) -> CUDA_MEMCPY2D {
    macro_rules! with {
        ($($field:ident)*) => { CUDA_MEMCPY2D { $($field: b.$field,)* ..Default::default() } };
    }
    with!(srcXInBytes srcY srcMemoryType srcHost srcDevice srcArray srcPitch
        dstXInBytes dstY dstMemoryType dstHost dstDevice dstArray dstPitch WidthInBytes Height)
}

impl<const FORM: u8> Copy<FORM> {
    fn transfer(&self) -> Transfer {
        let b = self.block;
        let source = End {
            tag: b.srcMemoryType,
            at: selected(b.srcMemoryType, b.srcHost, b.srcDevice, b.srcArray),
            origin: (b.srcXInBytes, b.srcY, b.srcZ).into(),
            pitch: b.srcPitch,
            slice_height: b.srcHeight,
        };
        let destination = End {
            tag: b.dstMemoryType,
            at: selected(b.dstMemoryType, b.dstHost, b.dstDevice, b.dstArray),
            origin: (b.dstXInBytes, b.dstY, b.dstZ).into(),
            pitch: b.dstPitch,
            slice_height: b.dstHeight,
        };
        Transfer {
            ends: [source, destination],
            extent: (b.WidthInBytes, b.Height, b.Depth).into(),
            arrays: self.arrays,
        }
    }

    fn call(&self, rig: &mut Rig) -> Outcome {
        let mut b = self.block;
        let arrays = self.arrays;
        for (host, device, array) in [
            (&mut b.srcHost, &mut b.srcDevice, &mut b.srcArray),
            (&mut b.dstHost, &mut b.dstDevice, &mut b.dstArray),
        ] {
            (host.0, *device, array.0) =
                (rig.address(host.0), rig.device_address(*device), rig.handle(array.0, &arrays)?);
        }
        let driver = rig.driver;
        let stream = rig.stream;
        let context = rig.context;
        // SAFETY: `draw` lets only blocks run that stay in the rig's memory, which is never freed.
        unsafe {
            match (FORM, self.call) {
                (FLAT, 0) => driver.cuMemcpy2D(&flat(&b)),
                (FLAT, 1) => driver.cuMemcpy2DUnaligned(&flat(&b)),
                (FLAT, _) => driver.cuMemcpy2DAsync(&flat(&b), stream),
                (PEER, 0) => driver.cuMemcpy3DPeer(&b.between(context, context)),
                (PEER, _) => driver.cuMemcpy3DPeerAsync(&b.between(context, context), stream),
                (_, 0) => driver.cuMemcpy3D(&b),
                (_, 1) => driver.cuMemcpy3DAsync(&b, stream),
                (_, call) => rig.graph(call != NOT_LAUNCHED, |node, graph| {
                    driver.cuGraphAddMemcpyNode(node, graph, ptr::null(), 0, &b, context)
                }),
            }
        }
    }
}

impl<const FORM: u8> Case for Copy<FORM> {
    fn draw(dice: &mut Dice, _: &Limits) -> Option<Self> {
        let mut transfer = Transfer::draw(dice, FORM == FLAT, false);
        for _ in 0..dice.faults() {
            transfer.spoil(dice);
        }
        let Transfer { ends: [src, dst], extent, arrays } = transfer;
        let mut b = CUDA_MEMCPY3D::default();
        (b.srcHost, b.srcDevice, b.srcArray) = fields(&src);
        (b.dstHost, b.dstDevice, b.dstArray) = fields(&dst);
        (b.srcMemoryType, b.srcPitch, b.srcHeight) = (src.tag, src.pitch, src.slice_height);
        (b.dstMemoryType, b.dstPitch, b.dstHeight) = (dst.tag, dst.pitch, dst.slice_height);
        (b.srcXInBytes, b.srcY, b.srcZ) = (src.origin.x, src.origin.y, src.origin.z);
        (b.dstXInBytes, b.dstY, b.dstZ) = (dst.origin.x, dst.origin.y, dst.origin.z);
        (b.WidthInBytes, b.Height, b.Depth) = (extent.width, extent.height, extent.depth);
        match dice.between(0, 120) {
            0 => b.srcLOD = 1,
            1 => b.dstLOD = 1,
            2 => b.reserved0.0 = 1,
            3 => b.reserved1.0 = 1,
            _ => {}
        }
        let block = match FORM {
            FLAT => flat(&b).into(),
            PEER => b.between(CUcontext(0), CUcontext(0)).into(),
            _ => b,
        };
        let mut case = Self { call: dice.between(0, if FORM == PEER { 1 } else { GRAPH }), block, arrays };
        if !case.transfer().is_safe_to_run() {
            // A node between unlike arrays is refused only after it was added.
            let is_unlike = arrays.iter().all(|array| array.element_bytes().is_some())
                && arrays[0].element_bytes() != arrays[1].element_bytes();
            case.call = (FORM == DEEP && !is_unlike).then_some(NOT_LAUNCHED)?;
        }
        Some(case)
    }

    fn judge(&self, limits: &Limits) -> Verdict {
        let block = self.block;
        match FORM {
            FLAT => flat(&block).check(limits)?,
            PEER => block.between(CUcontext(1), CUcontext(1)).check(limits)?,
            _ => block.check(limits)?,
        }
        let transfer = self.transfer();
        if FORM == DEEP && self.call >= GRAPH && transfer.extent.is_empty() {
            // Only the plain calls take an empty copy, so the crate adds no node for one.
            return Err(Refusal::new(Rule::ZeroSize, "graph node"));
        }
        (&block, transfer.infos().each_ref().map(Option::as_ref)).check(limits)?;
        transfer.judge_memory()
    }

    fn submit(&self, bench: &mut Bench, verify: bool) -> Answer {
        bench.run(&self.transfer(), verify && self.call != NOT_LAUNCHED, |rig| self.call(rig))
    }
}
