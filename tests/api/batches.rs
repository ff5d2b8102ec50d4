//! Batches deliver what single copies do, with the call that the driver has.

use cuda_params::host::Probe;
use cuda_params::*;

use crate::common::{Outcome, context, random};

/// Cuts a picture into a stack of tiles, and gives the copy calls that it took.
fn stack_tiles(ctx: &Context, stream: &Stream) -> Result<Vec<&'static str>, Error> {
    let pixels = random::<u16>(32 * 16, 15);
    let picture = ctx.upload(View::packed(&pixels, (32, 16))?)?;
    let mut stack = ctx.pitched::<u16>((16, 8, 4))?;
    let mut batch = Batch::new();
    let probe = Probe::start();
    for (tile, slot) in picture.view().tiles((16, 8))?.zip(stack.view_mut().tiles((16, 8))?) {
        batch.push(tile, slot)?;
    }
    stream.submit_batch(batch)?;
    let calls = probe.calls().into_iter().filter(|call| call.contains("Memcpy")).collect();
    let expected = (0..512)
        .map(|index| pixels[(index / 256 * 8 + index / 16 % 8) * 32 + index / 128 % 2 * 16 + index % 16]);
    assert!(ctx.download(&stack)?.into_iter().eq(expected));
    Ok(calls)
}

#[test]
fn tiles_arrive_on_a_stream_of_ours_and_on_the_legacy_one() -> Outcome {
    let ctx = context();
    stack_tiles(&ctx, &ctx.stream()?)?;
    // SAFETY: the legacy stream lives as long as its context.
    stack_tiles(&ctx, &unsafe { Stream::from_raw(&ctx, raw::CUstream(0), ())? })?;
    Ok(())
}

#[test]
fn each_driver_version_gets_the_call_that_it_has() -> Outcome {
    for (version, calls) in [
        (13000, &["cuMemcpy3DBatchAsync_v2"][..]),
        (12080, &["cuMemcpy3DBatchAsync"]),
        (11080, &["cuMemcpy3DAsync"; 4]),
    ] {
        let ctx = Context::host_of_version(version)?;
        assert_eq!(stack_tiles(&ctx, &ctx.stream()?)?, calls);
    }
    Ok(())
}

#[test]
fn members_mix_host_device_and_array_ends() -> Outcome {
    let ctx = context();
    let bytes = random::<u8>(4096, 16);
    let texels =
        |pitch| Ok::<_, Error>(View::<[u32; 2]>::with_layout(&bytes, 0, Pitched::new(8, (3, 2), pitch, 2)?)?);
    let compressed = ArrayDesc::builder(Format::named(raw::CU_AD_FORMAT_BC1_UNORM)?, (20, 12)).build()?;
    let mut blocks = ctx.create_array(&compressed)?.typed()?;
    let mut whole = ctx.array((5, 3))?;
    let mut odd = ctx.array((3, 2))?;
    let device = ctx.upload(texels(32)?)?;
    let mut host = [[0; 2]; 6];
    let mut pinned = ctx.pinned((3, 2))?;
    let mut batch = Batch::new();
    batch.push(&device, blocks.view_mut().crop((2, 1), (3, 2))?)?;
    batch.push(texels(32)?, whole.view_mut().crop((1, 1), (3, 2))?)?;
    // The batch call cannot say a pitch that is not whole texels.
    batch.push(texels(29)?, &mut odd)?;
    batch.push(&device, &mut host)?;
    batch.push(&device, &mut pinned)?;
    assert_eq!(batch.len(), 5);
    ctx.stream()?.scope(|stream| stream.submit_batch(batch))?;
    let parts = [
        ctx.download(blocks.view().crop((2, 1), (3, 2))?)?,
        ctx.download(whole.view().crop((1, 1), (3, 2))?)?,
        host.into(),
        pinned.as_slice()?.into(),
    ];
    assert_eq!(parts, [(); 4].map(|()| ctx.download(&device).unwrap()));
    assert_eq!(ctx.download(&odd)?, ctx.download(texels(29)?)?);
    Ok(())
}

#[test]
fn a_member_counts_texels_beside_an_array_and_bytes_otherwise() -> Outcome {
    let ctx = context();
    let source = ctx.pitched::<f32>((6, 2))?;
    let mut buffer = ctx.buffer((6, 2))?;
    let mut array = ctx.array((8, 4))?;
    let bytes = *Memcpy3DBatchOp::new(&source, &mut buffer)?.as_raw();
    assert_eq!((bytes.extent.width, bytes.src.op.ptr().rowLength), (24, 512));
    let texels = *Memcpy3DBatchOp::builder(&source, &mut array).dst_origin((2, 2)).build()?.as_raw();
    assert_eq!(
        (texels.extent.width, texels.src.op.ptr().rowLength, texels.dst.op.array().offset.x),
        (6, 128, 2)
    );
    Ok(())
}
