//! One copy or fill, run on the host back end and compared byte by byte, guards and gaps included.

use std::fmt::Debug;

use arbitrary::{Result, Unstructured};
use cuda_params::raw::{self, ULongLong};
use cuda_params::{Check, Context, CopyBlock, Limits, Memcpy, Stream, Texel, Violation};

use crate::draw::{Draw, Part};
use crate::requests::{self, Route};
use crate::store::{ALL_KINDS, DEVICE_KINDS, Effect, End, Store};
use crate::window::Window;
use crate::{Tally, watched};

/// Draws one request, with its memory and its route.
pub fn property(u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
    watched(|| match u.int_in_range(0..=3)? {
        0 => copy::<u8>(u, tally),
        1 => copy::<[u16; 2]>(u, tally),
        2 => copy::<[u32; 4]>(u, tally),
        _ => fill(u, tally),
    })
}

fn fill(u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
    let stream = Context::host().unwrap().stream().unwrap();
    let mut store = Store::<u16>::draw(u, stream.context(), DEVICE_KINDS)?;
    let route = Route::draw(u, &stream)?;
    let fills = [
        requests::fill::<_, u8>,
        requests::fill::<_, u16>,
        requests::fill::<_, u32>,
        requests::fill::<_, [u8; 6]>,
        requests::fill::<_, u64>,
    ];
    u.choose(&fills)?(u, tally, route, &mut store)?.inspect(Effect::apply);
    store.verify();
    Ok(())
}

fn copy<T: Texel>(u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
    let by_hand = u.one_in(3)?;
    let version = if by_hand { 13000 } else { *u.choose(&[13000, 12080, 11080])? };
    let stream = Context::host_of_version(version).unwrap().stream().unwrap();
    let mut store = || {
        let peer = (!by_hand && u.one_in(4)?).then(|| Context::host_of_version(version).unwrap());
        Store::<T>::draw(u, peer.as_ref().unwrap_or(stream.context()), ALL_KINDS)
    };
    let src = store()?;
    let mut dst = store()?;
    let route = Route::draw(u, &stream)?;
    let effect = if by_hand {
        own_call(u, tally, &stream, &src, &mut dst)?
    } else if u.one_in(4)? {
        requests::copy_within(u, tally, route, &mut dst)?
    } else {
        requests::copy(u, tally, route, &src, &mut dst)?
    };
    effect.inspect(Effect::apply);
    dst.verify();
    src.verify();
    Ok(())
}

fn build<R: CopyBlock + Check + Debug, T: Texel>(
    src: &Store<T>,
    dst: &mut Store<T>,
    (from, to): (Part, Part),
) -> Result<R, Violation> {
    let block: R = each!(src.source(), s => each!(dst.sink(), d => {
        *Memcpy::builder(s, d).src_origin(from.0).dst_origin(to.0).extent(to.1).build()?.as_raw()
    }));
    assert_eq!(block.check(&Limits::SM_90), Ok(()), "a builder made {block:?}");
    Ok(block)
}

/// Builds one of the four structs, and hands it to the driver as it is.
fn own_call<T: Texel>(
    u: &mut Unstructured,
    tally: &mut Tally,
    stream: &Stream,
    src: &Store<T>,
    dst: &mut Store<T>,
) -> Result<Option<Effect>> {
    let parts @ (from, to) = requests::parts(u, src.whole.extent, dst.whole.extent)?;
    let context = stream.context();
    let kind = u.int_in_range(0..=3)?;
    let can_be_spelled = match kind {
        0 => to.1.depth <= 1 && (from.0.z == 0 || !src.is_array()) && (to.0.z == 0 || !dst.is_array()),
        3 => {
            // Beside an array, a batch counts the steps of linear memory in texels.
            let unit = if src.is_array() || dst.is_array() { size_of::<T>() as u128 } else { 1 };
            let steps_fit = |end: Window| end.rows().all(|row| (row.start - end.start).is_multiple_of(unit));
            !to.1.is_empty() && src.in_memory(from).into_iter().chain(dst.in_memory(to)).all(steps_fit)
        }
        _ => true,
    };
    // SAFETY: the stores outlive the wait, and no other work uses them.
    let verdict = context.with_current(|driver| unsafe {
        match kind {
            0 => driver.cuMemcpy2DUnaligned(&build(src, dst, parts)?),
            1 => driver.cuMemcpy3D(&build(src, dst, parts)?),
            2 => {
                let block: raw::CUDA_MEMCPY3D_PEER = build(src, dst, parts)?;
                let here = context.as_raw();
                driver.cuMemcpy3DPeer(&raw::CUDA_MEMCPY3D_PEER {
                    srcContext: here,
                    dstContext: here,
                    ..block
                })
            }
            _ => {
                driver.cuMemcpy3DBatchAsync_v2(1, &mut build(src, dst, parts)?, ULongLong(0), stream.as_raw())
            }
        }?;
        context.synchronize()
    });
    let expected = src.whole.crop(from).zip(dst.whole.crop(to)).filter(|_| can_be_spelled);
    Ok(tally.agree(verdict, expected).map(|((), windows)| Effect::copy(src, dst, windows)))
}
