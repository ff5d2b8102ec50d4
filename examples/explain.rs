//! Asks why the driver refused a hand-filled struct.

mod common;

use cuda_params::{Error, Rule, raw};

fn main() -> Result<(), Error> {
    let ctx = common::open()?;
    let picture = vec![0_u8; 256 * 64];
    let tile = ctx.pitched::<u8>((256, 48))?;
    let block = raw::CUDA_MEMCPY2D {
        srcMemoryType: raw::CU_MEMORYTYPE_HOST,
        srcHost: picture.as_ptr().into(),
        srcPitch: 256,
        dstMemoryType: raw::CU_MEMORYTYPE_DEVICE,
        dstDevice: tile.device_ptr(),
        dstPitch: tile.pitch_bytes(),
        WidthInBytes: 256,
        Height: 64,
        ..Default::default()
    };

    // SAFETY: the source holds the rows, and the driver checks the destination.
    let refusal = ctx
        .with_current(|driver| Ok(unsafe { driver.cuMemcpy2D(&block) }?))
        .expect_err("the tile is too short");
    // SAFETY: the block holds no array handle.
    let reason = unsafe { ctx.explain(&block) }.expect_err("there is a reason");

    println!("the driver says: {refusal}\nthe reason is:   {reason}");
    assert_eq!(reason.rule(), Some(Rule::PastAllocation));
    Ok(())
}
