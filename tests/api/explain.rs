//! `Context::explain` names what the driver answers with a bare code.

use cuda_params::raw::*;
use cuda_params::*;

use crate::common::{Outcome, context};
use crate::rule;

/// A packed copy within the device.
pub fn copy(from: CUdeviceptr, to: CUdeviceptr, width: usize, height: usize) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D {
        srcMemoryType: CU_MEMORYTYPE_DEVICE,
        srcDevice: from,
        srcPitch: width,
        dstMemoryType: CU_MEMORYTYPE_DEVICE,
        dstDevice: to,
        dstPitch: width,
        WidthInBytes: width,
        Height: height,
        Depth: 1,
        ..Default::default()
    }
}

pub fn why(ctx: &Context, block: &impl Explain) -> Option<Rule> {
    // SAFETY: the tests' blocks hold only live handles.
    unsafe { ctx.explain(block) }.err().map(|error| rule(Err::<(), _>(error)))
}

pub fn why_texture(array: &AnyArray, texture: &CUDA_TEXTURE_DESC) -> Option<Rule> {
    // SAFETY: the array is alive.
    let verdict = unsafe {
        array.context().explain(&TextureArgs {
            resource: array.resource_desc().as_raw(),
            texture,
            view: None,
        })
    };
    verdict.err().map(|error| rule(Err::<(), _>(error)))
}

#[test]
fn each_copy_that_the_driver_refuses_is_named() -> Outcome {
    let ctx = context();
    let from = ctx.buffer::<u8>(4096)?;
    let to = ctx.buffer::<u8>(4096)?;
    let array = ctx.array::<u8>((64, 4))?;
    let host = [0_u8; 4096];
    let good = copy(from.device_ptr(), to.device_ptr(), 64, 4);
    let to_array =
        CUDA_MEMCPY3D { dstMemoryType: CU_MEMORYTYPE_ARRAY, dstArray: array.view().array(), ..good };
    for (block, expected) in [
        (good, None),
        (to_array, None),
        (CUDA_MEMCPY3D { Height: 0, ..good }, None),
        (CUDA_MEMCPY3D { srcXInBytes: 1, Height: 1, ..good }, Some(Rule::PitchBelowRow)),
        (
            CUDA_MEMCPY3D { Depth: 3, srcY: 1, srcHeight: 4, dstHeight: 4, ..good },
            Some(Rule::SliceHeightBelowRows),
        ),
        (CUDA_MEMCPY3D { dstY: 61, ..good }, Some(Rule::PastAllocation)),
        (CUDA_MEMCPY3D { dstY: 1, ..to_array }, Some(Rule::OutOfBounds)),
        (CUDA_MEMCPY3D { srcMemoryType: CUmemorytype(0), ..good }, Some(Rule::UnknownMemoryType)),
        (
            CUDA_MEMCPY3D { srcDevice: CUdeviceptr(host.as_ptr().expose_provenance() as u64), ..good },
            Some(Rule::NotDeviceMemory),
        ),
    ] {
        assert_eq!(why(&ctx, &block), expected, "{block:?}");
        let verdict = ctx.with_current(|driver| {
            // SAFETY: the driver checks every end here, and the wait ends the copy before the buffers go.
            Ok(unsafe { driver.cuMemcpy3D(&block).and(driver.cuStreamSynchronize(CUstream(0))) }?)
        });
        assert_eq!(verdict.is_ok(), expected.is_none(), "{block:?}");
    }
    let mistagged = CUDA_MEMCPY3D {
        srcMemoryType: CU_MEMORYTYPE_HOST,
        srcHost: HostPtr(from.device_ptr().0 as usize),
        ..good
    };
    assert_eq!(why(&ctx, &mistagged), Some(Rule::NotHostMemory));
    Ok(())
}

#[test]
fn a_pinned_end_past_its_allocation_is_named_with_its_side() -> Outcome {
    let ctx = context();
    let device = ctx.buffer::<u8>(8192)?;
    let pinned = ctx.pinned::<u8>(4096)?;
    let host = HostPtr(pinned.device_ptr().0 as usize);
    let block = CUDA_MEMCPY3D {
        dstMemoryType: CU_MEMORYTYPE_HOST,
        dstHost: host,
        ..copy(device.device_ptr(), CUdeviceptr(0), 4097, 1)
    };
    // SAFETY: the block holds no handle.
    let refused = crate::refusal(unsafe { ctx.explain(&block) });
    assert_eq!(
        (refused.rule, refused.side, refused.value, refused.limit),
        (Rule::PastAllocation, Some(Side::Destination), 4097, 4096)
    );
    Ok(())
}

#[test]
fn a_batch_is_held_to_its_stream_its_size_and_its_order() -> Outcome {
    let ctx = context();
    let stream = ctx.stream()?;
    let picture = ctx.buffer::<u8>((64, 64))?;
    let mut other = ctx.buffer::<u8>((64, 64))?;
    let mut members = Vec::new();
    for (from, to) in picture.view().tiles((16, 16))?.zip(other.view_mut().tiles((16, 16))?) {
        members.push(*Memcpy3DBatchOp::new(from, to)?.as_raw());
    }
    // SAFETY: the members hold no handle.
    let verdict = |members: &[_], stream| unsafe { ctx.explain(&BatchArgs { members, stream }) };
    verdict(&members, stream.as_raw())?;
    assert_eq!(rule(verdict(&members, CUstream(0))), Rule::BatchNullStream);
    assert_eq!(rule(verdict(&[], stream.as_raw())), Rule::ZeroSize);
    members[9].src = members[2].dst;
    let refused = crate::refusal(verdict(&members, stream.as_raw()));
    assert_eq!((refused.rule, refused.value, refused.limit), (Rule::BatchDependency, 9, 2));
    Ok(())
}

#[test]
fn a_pitched_allocation_is_held_to_its_element_sizes() {
    // SAFETY: the arguments hold no handle.
    let verdict = |element_bytes| unsafe {
        context().explain(&PitchedArgs { width_bytes: 64, height: 4, element_bytes })
    };
    assert_eq!(rule(verdict(2)), Rule::PitchedElementSize);
    assert_eq!(verdict(8), Ok(()));
}

#[test]
fn findings_hold_the_faults_of_both_ends_once() -> Outcome {
    let ctx = context();
    let from = ctx.buffer::<u8>(128)?;
    let to = ctx.buffer::<u8>(4096)?;
    let block = CUDA_MEMCPY3D { dstPitch: 32, ..copy(from.device_ptr(), to.device_ptr(), 64, 4) };
    // SAFETY: the block holds no handle.
    let found = Vec::from_iter(unsafe { ctx.findings(&block) }?.iter().map(|each| (each.rule, each.side)));
    assert_eq!(
        found,
        [(Rule::PitchBelowRow, Some(Side::Destination)), (Rule::PastAllocation, Some(Side::Source))]
    );
    Ok(())
}
