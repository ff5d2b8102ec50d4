//! One copy in the four ways that are compared, and the check of its bytes.

use cuda_params::raw::{CUDA_MEMCPY2D, CUDA_MEMCPY3D};
use cuda_params::space::Space;
use cuda_params::{Array, Batch, Context, Memcpy2D, Memcpy3D, Memcpy3DBatchOp, Stream, View, ViewMut};

use crate::common::Outcome;
use crate::common::flat::Flat;
use crate::common::memory::Memory;
use crate::shape::Shape;
use crate::tiling::Tiling;

pub const ROUTES: [&str; 5] = ["d2d", "d2pin", "pin2d", "h2d", "d2h"];

/// Who carries out a copy.
#[derive(Clone, Copy)]
pub enum Contender<'a> {
    /// The raw driver call, on a block made beforehand.
    Driver,
    /// The same call by `submit` or `submit_batch`, with the block made each time.
    Submit,
    /// `copy` or `copy_batch`, with this handle's options.
    Copy(&'a Context),
    /// A [`Flat`] copy of as many bytes.
    Flat,
}

/// Carries out a copy and waits for it. The context is current.
pub type Case<'a> = Box<dyn FnMut(Contender) -> Outcome + 'a>;

fn single<'a, T: bytemuck::Pod, S: Space, D: Space>(
    context: &'a Context,
    flat: Flat,
    src: View<'a, T, S>,
    mut dst: ViewMut<'a, T, D>,
) -> Outcome<Case<'a>> {
    let block_2d: Option<CUDA_MEMCPY2D> = Memcpy2D::new(src, &mut dst).ok().map(|block| *block.as_raw());
    let block_3d: CUDA_MEMCPY3D = *Memcpy3D::new(src, &mut dst)?.as_raw();
    Ok(Box::new(move |contender| match contender {
        Contender::Driver => {
            // SAFETY: the blocks are checked, and this closure holds their views.
            unsafe {
                match &block_2d {
                    Some(block) => flat.driver.cuMemcpy2D(block)?,
                    None => flat.driver.cuMemcpy3D(&block_3d)?,
                }
            }
            flat.finish()
        }
        Contender::Submit if block_2d.is_some() => Ok(context.submit(Memcpy2D::new(src, &mut dst)?)?),
        Contender::Submit => Ok(context.submit(Memcpy3D::new(src, &mut dst)?)?),
        Contender::Copy(context) => Ok(context.copy(src, &mut dst)?),
        Contender::Flat => flat.run(),
    }))
}

/// The copy of a shape over one of the `ROUTES`.
pub fn strided<'a>(memory: &'a mut Memory, shape: &Shape, route: &str) -> Outcome<Case<'a>> {
    let flat = Flat::new(memory, route, shape.bytes());
    let extent = shape.layout.extent();
    let Memory { context, host_src, host_dst, device_src, device_dst, pinned_src, pinned_dst } = memory;
    macro_rules! strided {
        ($view:ident, $data:expr) => {
            $view::<u8, _>::with_layout($data, shape.offset, shape.layout)?
        };
    }
    match route {
        "d2d" => single(context, flat, strided!(View, &*device_src), ViewMut::packed(device_dst, extent)?),
        "d2pin" => single(context, flat, strided!(View, &*device_src), ViewMut::packed(pinned_dst, extent)?),
        "pin2d" => single(context, flat, View::packed(&*pinned_src, extent)?, strided!(ViewMut, device_dst)),
        "h2d" => single(context, flat, strided!(View, host_src.get()), ViewMut::packed(device_dst, extent)?),
        _ => {
            single(context, flat, View::packed(&*device_src, extent)?, strided!(ViewMut, host_dst.get_mut()))
        }
    }
}

/// Fails unless `contender` alone turns a poisoned destination into the right bytes.
pub fn check_strided(memory: &mut Memory, shape: &Shape, route: &str, contender: Contender) -> Outcome {
    let context = memory.context.clone();
    let bytes = shape.bytes();
    match route {
        "d2pin" => memory.pinned_dst.as_mut_slice()?[..bytes].fill(0),
        "d2h" => shape.rows().for_each(|row| memory.host_dst.get_mut()[row].fill(0)),
        _ => context.fill(&mut memory.device_dst, 0)?,
    }
    strided(memory, shape, route)?(contender)?;
    let landed = memory.pinned_dst.view_mut().crop(0, bytes)?;
    match route {
        "d2d" | "h2d" => context.copy(memory.device_dst.view().crop(0, bytes)?, landed)?,
        "pin2d" => context.submit(Memcpy3D::new(
            View::with_layout(&memory.device_dst, shape.offset, shape.layout)?,
            landed,
        )?)?,
        _ => {}
    }
    let source = memory.host_src.get();
    let landed = &memory.pinned_dst.as_slice()?[..bytes];
    let agree = |strided: &[u8], packed: &[u8]| {
        shape.rows().zip(packed.chunks(shape.layout.row_bytes())).all(|(row, packed)| strided[row] == *packed)
    };
    let is_right = match route {
        "pin2d" => *landed == source[..bytes],
        "d2h" => agree(memory.host_dst.get(), source),
        _ => agree(source, landed),
    };
    if is_right { Ok(()) } else { Err(format!("{} {route} gave wrong bytes", shape.name).into()) }
}

const TILES: usize = 1024;
const TILE: (usize, usize) = (256, 64);
/// A 4K picture of 4 B pixels, in bytes.
const PICTURE: (usize, usize) = (15360, 2160);
pub const TILING: Tiling = Tiling { picture: PICTURE, tile: TILE, count: TILES };
pub const PICTURE_BYTES: usize = PICTURE.0 * PICTURE.1;

/// Tiles of a picture into a stack. The checked contenders make and check their list in each call: a `Batch`
/// of views, or for `copy` on the route `gather`, origins.
pub fn tiles<'a>(memory: &'a mut Memory, stream: &'a Stream, route: &'a str) -> Outcome<Case<'a>> {
    let flat = Flat::new(memory, "d2d", TILING.bytes());
    let picture = View::packed(&memory.device_src, PICTURE)?;
    let mut stack = ViewMut::packed(&mut memory.device_dst, TILING.stack())?;
    let mut members = Vec::new();
    for (tile, slot) in picture.tiles(TILE)?.zip(stack.view_mut().tiles(TILE)?) {
        members.push(*Memcpy3DBatchOp::new(tile, slot)?.as_raw());
    }
    let handle = stream.as_raw();
    Ok(Box::new(move |contender| {
        if let (Contender::Copy(context), "gather") = (contender, route) {
            return Ok(context.copy(picture.boxes(TILE, TILING.origins())?, &mut stack)?);
        }
        let mut batch = Batch::new();
        if let Contender::Submit | Contender::Copy(_) = contender {
            for (tile, slot) in picture.tiles(TILE)?.zip(stack.view_mut().tiles(TILE)?) {
                batch.push(tile, slot)?;
            }
        }
        match contender {
            // SAFETY: the members are checked, and this closure holds their views.
            Contender::Driver => unsafe {
                let list = members.as_mut_ptr();
                let flags = Default::default();
                if stream.context().limits().driver_version >= 13000 {
                    flat.driver.cuMemcpy3DBatchAsync_v2(TILES, list, flags, handle)?;
                } else {
                    flat.driver.cuMemcpy3DBatchAsync(TILES, list, &mut 0, flags, handle)?;
                }
            },
            Contender::Submit => stream.submit_batch(batch)?,
            Contender::Copy(context) => return Ok(context.copy_batch(batch)?),
            Contender::Flat => return flat.run(),
        }
        Ok(stream.synchronize()?)
    }))
}

pub fn check_tiles(memory: &mut Memory, stream: &Stream, route: &str, contender: Contender) -> Outcome {
    memory.context.fill(&mut memory.device_dst, 0)?;
    tiles(memory, stream, route)?(contender)?;
    let stack = memory.context.download(memory.device_dst.view().crop(0, TILING.bytes())?)?;
    TILING.check(route, memory.host_src.get(), &stack)
}

pub fn picture_array(context: &Context) -> Outcome<Array<f32>> {
    Ok(context.array((PICTURE.0 / size_of::<f32>(), PICTURE.1))?)
}

/// A whole array from pageable (`h2a`) or pinned (`pin2a`) memory.
pub fn upload<'a>(memory: &'a Memory, array: &'a mut Array<f32>, route: &str) -> Outcome<Case<'a>> {
    let context = &memory.context;
    let flat = Flat::new(memory, route, PICTURE_BYTES);
    match route {
        "h2a" => {
            single(context, flat, View::packed(memory.host_src.get(), PICTURE)?.cast()?, array.view_mut())
        }
        _ => single(context, flat, View::packed(&memory.pinned_src, PICTURE)?.cast()?, array.view_mut()),
    }
}

pub fn check_upload(memory: &Memory, array: &mut Array<f32>, route: &str, contender: Contender) -> Outcome {
    memory.context.copy(&memory.context.buffer::<f32>(array.extent())?, &mut *array)?;
    upload(memory, array, route)?(contender)?;
    let is_right =
        memory.host_src.get().starts_with(bytemuck::cast_slice(&memory.context.download(&*array)?));
    if is_right { Ok(()) } else { Err(format!("the array {route} gave wrong bytes").into()) }
}
