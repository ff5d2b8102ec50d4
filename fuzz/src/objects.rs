//! The array, texture and tensor-map builders. The host back end must take whatever they accept, and no
//! descriptor may reach outside its view.

use arbitrary::{Result, Unstructured};
use cuda_params::raw::{self, TensorMapTiledArgs};
use cuda_params::{
    AnyArray, ArrayBuilder, ArrayDesc, ArrayInfo, Check, Context, DeviceBuffer, Encoding, Error, Extent,
    Im2col, Resource, ResourceDesc, Shape, TensorElement, Texel, Texture, TextureArgs, Tiling, View, ViewMut,
};

use crate::draw::Draw;
use crate::store::noise;
use crate::window::Window;
use crate::{Tally, watched};

/// Larger objects are checked, but not made.
const MOST_BYTES: u128 = 1 << 16;

/// Draws one array with its textures, one texture on linear memory, or one tensor map.
pub fn property(u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
    let kinds = [
        array,
        array,
        array,
        linear_texture::<u8>,
        linear_texture::<[f32; 4]>,
        tensor_map::<u8, 1>,
        tensor_map::<u16, 2>,
        tensor_map::<f32, 3>,
        tensor_map::<f64, 5>,
        im2col::<u16, 1>,
        im2col::<f32, 2>,
    ];
    watched(|| u.choose(&kinds)?(u, tally, &Context::host().unwrap()))
}

/// The size of each level of a full mipmap.
fn pyramid(shape: Shape) -> Vec<Extent> {
    let halves = |above: &Extent| {
        let depth = if matches!(shape, Shape::D3(..)) { (above.depth / 2).max(1) } else { above.depth };
        Some(Extent::from(((above.width / 2).max(1), (above.height / 2).max(1), depth)))
            .filter(|level| level != above)
    };
    std::iter::successors(Some(shape.extent()), halves).collect()
}

fn array(u: &mut Unstructured, tally: &mut Tally, context: &Context) -> Result<()> {
    let built = u.arbitrary::<ArrayBuilder>()?.build();
    let Some(desc) = tally.note(built.and_then(|desc| desc.info().check(context.limits()).map(|()| desc)))
    else {
        return Ok(());
    };
    let info = desc.info();
    let sizes = pyramid(desc.info().shape);
    let levels = info.levels.unwrap_or(1);
    assert!((1..=sizes.len()).contains(&(levels as usize)), "{info:?} has room for {} levels", sizes.len());
    assert_eq!(ArrayDesc::from_raw(desc.as_raw(), info.levels), Ok(desc));
    if Window::packed(0, 16, sizes[0]).span() > MOST_BYTES {
        return Ok(());
    }
    let Some(mut array) = tally.note(context.create_array(&desc)) else { return Ok(()) };
    if let Some(element) = info.format.element_bytes() {
        let side = if info.format.encoding() == Encoding::Compressed { 4 } else { 1 };
        let bytes =
            |size: &Extent| size.width.div_ceil(side) * size.height.div_ceil(side) * size.depth * element;
        round_trip(&mut array, &sizes[..levels as usize].iter().map(bytes).collect::<Vec<_>>());
    }
    let sampler = u.arbitrary()?;
    let index = u.int_in_range(0..=levels)?;
    let mut shown = *info;
    let texture = match u.int_in_range(0..=5)? {
        _ if info.format.planes() > 0 && !u.one_in(4)? => {
            array.plane_texture(u.int_in_range(0..=3)?, sampler)
        }
        4 => {
            (shown.shape, shown.levels) = (info.shape.level(index), None);
            array.level_texture(index, sampler)
        }
        5 => {
            let made = tally.note(array.surface(index)).is_some();
            assert!(!made || index < levels && info.flags.contains(raw::ArrayFlags::SURFACE_LDST));
            return Ok(());
        }
        _ => array.texture(sampler),
    };
    // The texture alone keeps the array alive.
    drop(array);
    if let Some(view) = tally
        .note(texture)
        .and_then(|texture| read_back(&texture, Some(shown).filter(|_| info.format.planes() == 0), context))
    {
        assert!(
            view.lastMipmapLevel < levels && (view.lastLayer as usize) < sizes[0].depth,
            "{view:?} of {info:?}"
        );
    }
    Ok(())
}

/// Each level starts zeroed, takes exactly its bytes, and keeps them while the others are written.
fn round_trip(array: &mut AnyArray, level_bytes: &[usize]) {
    let read = |array: &AnyArray, level, length| {
        let mut bytes = vec![0xFF; length];
        array.read_level(level, &mut bytes).map(|()| bytes).map_err(|error| error.rule().expect("a refusal"))
    };
    for (level, &length) in (0..).zip(level_bytes) {
        assert_eq!(read(array, level, length), Ok(vec![0; length]));
        assert!(read(array, level, length - 1).is_err() && read(array, level, length + 1).is_err());
        array.write_level(level, &noise(level as u8, length)).unwrap();
    }
    for (level, &length) in (0..).zip(level_bytes) {
        assert_eq!(read(array, level, length), Ok(noise(level as u8, length)));
    }
    assert!(read(array, level_bytes.len() as u32, level_bytes[level_bytes.len() - 1]).is_err());
}

/// What the driver was given passes the joint check. Gives the resource view, if there is one.
fn read_back(
    texture: &Texture,
    array: Option<ArrayInfo>,
    context: &Context,
) -> Option<raw::CUDA_RESOURCE_VIEW_DESC> {
    let resource = texture.resource().unwrap().into();
    let view = texture.view_desc().unwrap();
    let sampling = texture.texture_desc().unwrap();
    assert_eq!(
        (TextureArgs { resource: &resource, texture: &sampling, view: view.as_ref() }, array.as_ref())
            .check(context.limits()),
        Ok(())
    );
    view
}

/// A small box whose start and pitch are mostly multiples of `alignment`.
fn aligned_window(
    u: &mut Unstructured,
    element: usize,
    axes: usize,
    alignment: (usize, usize),
) -> Result<Window> {
    let mut size = |axis, most| if axis < axes || u.one_in(16)? { u.int_in_range(1..=most) } else { Ok(1) };
    let mut window = Window::packed(0, element, (size(0, 32)?, size(1, 4)?, size(2, 3)?).into());
    let mut slip = || Ok(if u.one_in(12)? { 1 << u.int_in_range(0..=4)? } else { 0 });
    window.pitch = window.pitch.next_multiple_of(alignment.1) + slip()?;
    window.start = (slip()? + alignment.0 * u.gap(2)?) as u128;
    window.slice_height += u.gap(2)?;
    Ok(window)
}

/// A buffer that ends with `window`, and the window at its address.
fn backing(context: &Context, window: Window) -> (DeviceBuffer<u8>, Window) {
    let buffer = context.buffer(window.end() as usize).unwrap();
    let start = u128::from(buffer.device_ptr().0) + window.start;
    (buffer, Window { start, ..window })
}

fn linear_texture<T: Texel>(u: &mut Unstructured, tally: &mut Tally, context: &Context) -> Result<()> {
    let axes = u.int_in_range(1..=2)?;
    let window = aligned_window(u, size_of::<T>(), axes, (512, 32))?;
    let (buffer, placed) = backing(context, window);
    let view = View::<T, _>::with_layout(&buffer, window.start as usize, window.layout().unwrap()).unwrap();
    let resource = if axes == 1 { ResourceDesc::linear(view) } else { ResourceDesc::pitched(view) };
    let sampler = u.arbitrary()?;
    let texture = resource.map_err(Error::from).and_then(|resource| context.texture(resource, sampler));
    let Some(texture) = tally.note(texture) else { return Ok(()) };
    assert_eq!(read_back(&texture, None, context), None);
    let sampled = match texture.resource().unwrap() {
        Resource::Linear { address, size_bytes, .. } => {
            Window::packed(address.0.into(), 1, size_bytes.into())
        }
        Resource::Pitch2D { address, format, width, height, pitch_bytes } => Window {
            pitch: pitch_bytes,
            ..Window::packed(address.0.into(), format.element_bytes().unwrap(), (width, height).into())
        },
        other => panic!("{other:?} is not linear memory"),
    };
    assert!(sampled.bytes().eq(placed.bytes()), "{sampled:?} is not {placed:?}");
    Ok(())
}

/// The first byte of each row of a tensor.
fn row_starts(args: &TensorMapTiledArgs) -> Vec<u128> {
    let outer = args.globalDim[1..args.tensorRank as usize].iter().zip(args.globalStrides);
    outer.fold(vec![args.globalAddress.0.into()], |starts, (&size, stride)| {
        let steps = (0..size).map(|index| u128::from(index) * u128::from(stride));
        steps.flat_map(|step| starts.iter().map(move |start| start + step)).collect()
    })
}

fn tensor_map<T: TensorElement, const RANK: usize>(
    u: &mut Unstructured,
    tally: &mut Tally,
    context: &Context,
) -> Result<()> {
    let mut tiling = u.arbitrary::<Tiling<RANK>>()?;
    let mut element = size_of::<T>();
    if u.one_in(6)? {
        let data_type;
        (data_type, element) = *u
            .choose(&[(raw::CU_TENSOR_MAP_DATA_TYPE_UINT8, 1), (raw::CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, 4)])?;
        tiling = tiling.data_type(data_type);
    }
    let mut window = aligned_window(u, size_of::<T>(), RANK, (32, 32))?;
    let has_shape = u.one_in(2)?;
    if has_shape {
        let mut sizes = [window.extent.width as u64; RANK];
        let mut strides = [0; RANK];
        let mut span = window.extent.width * element;
        for (size, stride) in sizes.iter_mut().zip(&mut strides).skip(1) {
            *size = u.int_in_range(1..=3)?;
            *stride = if u.one_in(8)? { u.near(32)? } else { span.next_multiple_of(16) } as u64;
            span = span.wrapping_add((*size - 1).wrapping_mul(*stride) as usize) % MOST_BYTES as usize;
        }
        tiling = tiling.shape(sizes, strides);
        if !u.one_in(8)? {
            let width = (span + u.gap(16)?).div_ceil(size_of::<T>()).saturating_sub(u.one_in(6)?.into());
            window = Window::packed(window.start, size_of::<T>(), width.into());
        }
    }
    let (mut buffer, placed) = backing(context, window);
    let stores = u.arbitrary()?;
    let view =
        ViewMut::<T, _>::with_layout(&mut buffer, window.start as usize, window.layout().unwrap()).unwrap();
    let encoded = if stores {
        tiling.for_store(view).map(|desc| (*desc.as_raw(), context.tensor_map(desc).map(drop)))
    } else {
        tiling.for_load(view).map(|desc| (*desc.as_raw(), context.tensor_map(desc).map(drop)))
    };
    let Some(args) = tally.note(encoded.map_err(Error::from).and_then(|(args, map)| map.map(|()| args)))
    else {
        return Ok(());
    };
    // A store writes whole 16-byte pieces, and interleaved channels come in groups.
    let step = [element, 16, 32][args.interleave.0 as usize];
    let reach = (u128::from(args.globalDim[0]) * step as u128).next_multiple_of(if stores { 16 } else { 1 });
    let mut rows = row_starts(&args).into_iter().map(|start| start..start + reach);
    if has_shape {
        let inside = rows.all(|row| placed.start <= row.start && row.end <= placed.end());
        assert!(inside && placed.is_contiguous(), "{args:?} reaches outside {placed:?}");
    } else {
        assert!(rows.eq(placed.rows()), "{args:?} is not {placed:?}");
    }
    Ok(())
}

/// The model of an im2col map, and of the same map on other memory, keeps to the view.
fn im2col<T: TensorElement, const AXES: usize>(
    u: &mut Unstructured,
    tally: &mut Tally,
    context: &Context,
) -> Result<()> {
    let convolution = u.arbitrary::<Im2col<AXES>>()?;
    let stores = u.arbitrary()?;
    let mut window = aligned_window(u, size_of::<T>(), 3, (32, 32))?;
    if !u.one_in(4)? {
        window.extent.width = window.extent.width.next_multiple_of(16 / size_of::<T>());
        window.pitch = window.pitch.max(window.extent.width * size_of::<T>());
    }
    let (mut buffer, _) = backing(context, window);
    let (mut other, _) = backing(context, window);
    let [view, same] = [&mut buffer, &mut other].map(|buffer| {
        ViewMut::<T, _>::with_layout(buffer, window.start as usize, window.layout().unwrap()).unwrap()
    });
    let made = (|| {
        Ok::<_, Error>(if stores {
            *context.im2col_map(convolution.for_store(view)?)?.with_address(same).unwrap().box_layout()
        } else {
            *context.im2col_map(convolution.for_load(view)?)?.with_address(same).unwrap().box_layout()
        })
    })();
    let Some(layout) = tally.note(made) else { return Ok(()) };
    let corner = layout.corner_of_pixel(u.gap(8)?).or(layout.corner_of_pixel(0)).unwrap();
    let corner = &corner[..AXES + 2];
    let offsets = convolution.offsets([1; AXES]).unwrap_or([0; AXES]);
    let elements = if stores {
        Vec::from_iter(layout.store(corner).unwrap())
    } else {
        Vec::from_iter(layout.load(corner, &offsets).unwrap())
    };
    let inside = std::collections::HashSet::<usize>::from_iter(window.bytes());
    assert!(
        elements
            .iter()
            .filter_map(|element| element.global)
            .all(|at| inside.contains(&(window.start as usize + at)))
    );
    Ok(())
}
