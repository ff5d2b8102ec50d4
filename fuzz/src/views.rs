//! View arithmetic of any magnitude, against the `u128` reference.

use arbitrary::{Result, Unstructured};
use bytemuck::Pod;
use cuda_params::raw::CUdeviceptr;
use cuda_params::space::Device;
use cuda_params::{Axis, Extent, Frame, Origin, Pitched, Rule, View};

use crate::Tally;
use crate::draw::Draw;
use crate::window::{MOST, Window};

/// Evaluates `$body` with `$type` as one of several element types.
macro_rules! with_element {
    ($u:ident, $type:ident => $body:expr) => {
        with_element!($u, $type => $body; 0 u8, 1 u16, 2 [u8; 3], 3 [u64; 2], _ [u8; 0])
    };
    ($u:ident, $type:ident => $body:expr; $($index:tt $element:ty),*) => {
        match $u.int_in_range(0..=16_u8)? / 4 {$($index => { type $type = $element; $body })*}
    };
}

/// Makes a view, then derives others from it until the input ends.
pub fn property(u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
    if u.one_in(8)? { strides(u, tally) } else { with_element!(u, T => start::<T>(u, tally)) }
}

fn window(u: &mut Unstructured, start: usize, element: usize, extent: Extent) -> Result<Window> {
    let pitch = extent.width.wrapping_mul(element).wrapping_add(u.gap(8)?);
    let rows = extent.height.wrapping_add(u.gap(2)?);
    Ok(Window { start: start as u128, element, extent, pitch: u.near(pitch)?, slice_height: u.near(rows)? })
}

fn start<T: Pod>(u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
    let extent = u.arbitrary()?;
    let model = window(u, 0, size_of::<T>(), extent)?;
    let Some((layout, _)) = tally.agree(model.layout(), model.is_valid().then_some(model)) else {
        return Ok(());
    };
    let base = if u.one_in(4)? { u.near((MOST - model.span()) as usize)? } else { u.near(4096)? };
    let model = Window { start: base as u128, ..model };
    // SAFETY: no context ever uses the view.
    let view = unsafe { View::<T, Device>::from_device_ptr(CUdeviceptr(base as u64), layout) };
    let is_addressable = model.end() <= MOST && (base != 0 || model.is_empty());
    tally
        .agree(view, is_addressable.then_some(model))
        .map_or(Ok(()), |(view, model)| walk(u, tally, view, model))
}

#[track_caller]
fn compare<T: Pod>(view: View<T, Device>, model: Window) {
    let layout = view.layout();
    assert_eq!(Window::of(view.device_ptr().0.into(), layout), model);
    assert_eq!((layout.span_bytes() as u128, layout.row_bytes() as u128), (model.span(), model.row_bytes()));
    assert_eq!((view.is_empty(), layout.is_contiguous()), (model.is_empty(), model.is_contiguous()));
    assert_eq!(view.extent().count().ok(), usize::try_from(model.count()).ok());
}

fn walk<T: Pod>(u: &mut Unstructured, tally: &mut Tally, view: View<T, Device>, model: Window) -> Result<()> {
    compare(view, model);
    if u.is_empty() {
        return Ok(());
    }
    let whole = model.extent;
    let axis = u.arbitrary()?;
    let corner = Origin::default();
    let index = u.int_in_range(0..=whole.along(axis).saturating_add(1))?;
    let at = corner.with(axis, index);
    let next = match u.int_in_range(0..=7)? {
        0 => {
            let part = u.part_of(whole)?;
            tally.agree(view.crop(part.0, part.1), model.crop(part))
        }
        1 => tally.agree(view.slice(axis, index), model.crop((at, whole.with(axis, 1)))),
        2 => {
            let rest = whole.along(axis).checked_sub(index).map(|rest| whole.with(axis, rest));
            let halves = model
                .crop((corner, whole.with(axis, index)))
                .zip(rest.and_then(|rest| model.crop((at, rest))));
            tally.agree(view.split_at(axis, index), halves).map(|(views, models)| {
                compare(views.0, models.0);
                (views.1, models.1)
            })
        }
        3 => tiles(u, tally, view, model)?,
        4 => {
            let extent = reshaped(u, model)?;
            let packed = Window::packed(model.start, model.element, extent);
            let same = model.count() == packed.count() && model.count() <= MOST;
            tally.agree(
                view.reshape(extent),
                (model.is_contiguous() && packed.is_valid() && same).then_some(packed),
            )
        }
        5 => frame(u, tally, view, model).map(|()| None)?,
        _ => return with_element!(u, U => retype::<T, U>(u, tally, view, model)),
    };
    let (view, model) = next.unwrap_or((view, model));
    walk(u, tally, view, model)
}

fn reshaped(u: &mut Unstructured, model: Window) -> Result<Extent> {
    let Extent { width, height, depth } = model.extent;
    let orders =
        [(height, depth, width), (width.wrapping_mul(height), depth, 1), (model.count() as usize, 1, 1)];
    let (width, height, depth) = *u.choose(&orders)?;
    Ok((u.near(width)?, height, depth).into())
}

/// Compares the first tiles, and gives the last of those.
fn tiles<'a, T: Pod>(
    u: &mut Unstructured,
    tally: &mut Tally,
    view: View<'a, T, Device>,
    model: Window,
) -> Result<Option<(View<'a, T, Device>, Window)>> {
    let whole = model.extent;
    let mut last = None;
    let tile = if u.arbitrary()? { u.arbitrary()? } else { u.extent_in(whole)? };
    let tiles = view.tiles(tile);
    assert_eq!(tiles.is_err(), tile.is_empty());
    let Some(mut tiles) = tally.note(tiles) else { return Ok(None) };
    let [across, down, deep] = Axis::ALL.map(|axis| whole.along(axis).div_ceil(tile.along(axis)));
    for index in 0..u.int_in_range(1..=32)? {
        if model.is_empty() || index / across / down == deep {
            assert!(tiles.next().is_none(), "a tile too many");
            break;
        }
        let x = index % across;
        let y = index / across % down;
        let z = index / across / down;
        let origin = Origin::from((x * tile.width, y * tile.height, z * tile.depth));
        let [width, height, depth] =
            Axis::ALL.map(|axis| tile.along(axis).min(whole.along(axis) - origin.along(axis)));
        let (view, model) =
            tiles.next().zip(model.crop((origin, (width, height, depth).into()))).expect("a tile too few");
        compare(view, model);
        last = Some((view, model));
    }
    Ok(last)
}

fn retype<T: Pod, U: Pod>(
    u: &mut Unstructured,
    tally: &mut Tally,
    view: View<T, Device>,
    model: Window,
) -> Result<()> {
    let element = size_of::<U>();
    let row = model.row_bytes() as usize;
    let next = if u.arbitrary()? {
        let width = (element != 0 && row.is_multiple_of(element)).then(|| row / element);
        let cast = width.map(|width| Window { element, extent: Extent { width, ..model.extent }, ..model });
        tally.agree(view.cast::<U>(), cast)
    } else {
        let extent = u.extent_in(Extent { width: row / element.max(1), ..model.extent })?;
        let inner = window(u, 0, element, extent)?;
        let offset = u.near(model.span().saturating_sub(inner.span()) as usize)?;
        let arranged = inner.layout().and_then(|layout| View::with_layout(view, offset, layout));
        let placed = Window { start: model.start + offset as u128, ..inner };
        let fits = inner.is_valid() && model.is_contiguous() && placed.end() <= model.end();
        tally.agree(arranged, fits.then_some(placed))
    };
    match next {
        Some((view, model)) => walk(u, tally, view, model),
        None => walk(u, tally, view, model),
    }
}

fn frame<T: Pod>(
    u: &mut Unstructured,
    tally: &mut Tally,
    view: View<T, Device>,
    model: Window,
) -> Result<()> {
    let Extent { width, height, .. } = u.arbitrary()?;
    let luma = window(u, 0, 2, (width, height).into())?;
    let chroma = window(u, 0, 4, (width.div_ceil(2), height.div_ceil(2)).into())?;
    let offsets = [u.near(0)?, u.near(luma.span() as usize)?];
    let frame = Frame::p010((width, height)).pitches_bytes([luma.pitch, chroma.pitch]).offsets_bytes(offsets);
    let [luma, chroma] = [(luma, offsets[0]), (chroma, offsets[1])].map(|(plane, offset)| Window {
        start: model.start + offset as u128,
        slice_height: plane.extent.height,
        ..plane
    });
    let fits = model.is_contiguous()
        && [luma, chroma].iter().all(|plane| plane.is_valid() && plane.end() <= model.end());
    let spans_meet = luma.start.max(chroma.start) < luma.end().min(chroma.end());
    match frame.planes(view) {
        Err(refusal) if refusal.rule == Rule::PlanesOverlap => assert!(spans_meet),
        planes => {
            if let Some((planes, ())) = tally.agree(planes, fits.then_some(())) {
                compare(planes.0, luma);
                compare(planes.1, chroma);
                assert!(!luma.meets_early(chroma), "the planes share a byte");
            }
        }
    }
    Ok(())
}

/// An accepted layout puts each element where the strides do.
fn strides(u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
    let element = u.int_in_range(1..=4)?;
    let extent = u.arbitrary::<Extent>()?;
    let model = window(u, 0, element, extent)?;
    let strides = [u.near(element)?, model.pitch, u.near(model.pitch.wrapping_mul(model.slice_height))?];
    let strides = strides.map(usize::cast_signed);
    let Some(layout) = tally.note(Pitched::from_strides(element, extent, strides)) else { return Ok(()) };
    let found = Window::of(0, layout);
    assert!(found.is_valid() && found.count() == model.count());
    for axis in Axis::ALL.into_iter().filter(|_| !model.is_empty()) {
        let step = u.int_in_range(0..=extent.along(axis) - 1)?;
        let at = Origin::default().with(axis, step);
        let at = if found.extent == extent { at } else { (0, at.x, at.y).into() };
        assert_eq!(found.address(at) as i128, step as i128 * strides[axis as usize] as i128);
    }
    Ok(())
}
