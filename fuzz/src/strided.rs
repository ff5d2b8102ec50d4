//! A chain of operations on a strided view, and then its copy to another. Each verdict, stride and byte must be
//! the reference's.

use arbitrary::{Result, Unstructured};
use bytemuck::Pod;
use cuda_params::space::{Access, Lasts, Linear};
use cuda_params::{Batch, Context, IntoView, Route, Strided, StridedBase, StridedMut, View, ViewMut};

use crate::draw::Draw;
use crate::store::noise;
use crate::tensor::{MOST_AXES, Tensor};
use crate::{Tally, entries, watched};

/// A larger view is only held to its verdict. This many fill several staging buffers.
const MOST_ELEMENTS: usize = 6000;

/// Makes one copy, with elements of one of three sizes.
pub fn property(u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
    watched(|| match u.int_in_range(0..=2)? {
        0 => with_element::<u8>(u, tally),
        1 => with_element::<[u8; 3]>(u, tally),
        _ => with_element::<u64>(u, tally),
    })
}

fn with_element<T: Pod>(u: &mut Unstructured, tally: &mut Tally) -> Result<()> {
    let context = Context::host().unwrap();
    let forced = if u.one_in(4)? { Some(*u.choose(Route::ALL)?) } else { None };
    let context = entries::cramped(u, &context, forced)?;
    let shape = draw_shape(u)?;
    let (tensor, room) = draw_tensor(u, &shape)?;
    let input: Vec<T> = elements(1, room);
    if u.arbitrary()? {
        from_room(u, tally, &context, (View::packed(&input, room).unwrap(), &input), tensor)
    } else {
        let device = context.upload(&input).unwrap();
        from_room(u, tally, &context, (device.view(), &input), tensor)
    }
}

fn from_room<T: Pod, S: Linear + for<'a> Lasts<'a, 'a>>(
    u: &mut Unstructured,
    tally: &mut Tally,
    context: &Context,
    (room, input): (View<T, S>, &[T]),
    tensor: Tensor,
) -> Result<()> {
    let is_allowed = tensor.fits(size_of::<T>(), input.len());
    let Some(mut src) = view_of(tally, room, tensor, is_allowed) else { return Ok(()) };
    for _ in 0..u.int_in_range(0..=6)? {
        if src.1.count() <= MOST_ELEMENTS {
            src = operate(u, tally, &src, input.len())?.unwrap_or(src);
        }
    }
    let (src, from) = src;
    if from.count() > MOST_ELEMENTS {
        return Ok(());
    }

    let (to, room) = draw_tensor(u, &from.shape())?;
    let is_allowed = to.fits(size_of::<T>(), room) && to.is_nested();
    let mut output = elements::<T>(2, room);
    let mut expected = elements::<T>(2, room);
    if is_allowed {
        let places = std::collections::HashSet::<i128>::from_iter(to.places());
        assert_eq!(places.len(), to.count(), "a mutable view names an element twice");
        for (from, to) in from.places().into_iter().zip(to.places()) {
            expected[to as usize] = input[from as usize];
        }
    }
    if u.arbitrary()? {
        let dst = view_of(tally, ViewMut::packed(&mut output, room).unwrap(), to, is_allowed);
        dst.map_or(Ok(()), |(dst, _)| copy(u, context, src, dst))?;
    } else {
        let mut device = context.upload(&output).unwrap();
        let dst = view_of(tally, device.view_mut(), to, is_allowed);
        dst.map_or(Ok(()), |(dst, _)| copy(u, context, src, dst))?;
        output = context.download(&device).unwrap();
    }
    assert!(
        bytemuck::cast_slice::<T, u8>(&output) == bytemuck::cast_slice::<T, u8>(&expected),
        "wrong bytes"
    );
    Ok(())
}

fn elements<T: Pod>(seed: u8, count: usize) -> Vec<T> {
    noise(seed, count * size_of::<T>()).chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
}

fn draw_shape(u: &mut Unstructured) -> Result<Vec<usize>> {
    let most_axes = if u.one_in(4)? { MOST_AXES + 1 } else { 6 };
    let rank = u.int_in_range(0..=most_axes)?;
    let mut left = MOST_ELEMENTS;
    let length = |_| {
        let most = if u.one_in(4)? { 200 } else { 4 };
        let length = u.int_in_range(1..=left.min(most))?;
        left /= length;
        Ok(if u.one_in(64)? { 0 } else { length })
    };
    (0..rank).map(length).collect()
}

fn draw_order(u: &mut Unstructured, rank: usize) -> Result<Vec<usize>> {
    let mut order = Vec::from_iter(0..rank);
    (1..rank).try_for_each(|last| u.int_in_range(0..=last).map(|other| order.swap(last, other)))?;
    Ok(order)
}

/// Axes in any order and direction, with gaps, and the elements that they need. Now and then a number is damaged.
fn draw_tensor(u: &mut Unstructured, shape: &[usize]) -> Result<(Tensor, usize)> {
    let mut tensor = Tensor { first: u.gap(3)? as i128, axes: shape.iter().map(|&n| (n, 0)).collect() };
    let mut span = 1;
    let margin = tensor.first as usize + u.gap(3)?;
    for axis in draw_order(u, shape.len())?.into_iter().filter(|_| !shape.contains(&0)) {
        let stride = span + if u.one_in(4)? { u.gap(3)? } else { 0 };
        let reach = stride * (shape[axis] - 1);
        let is_reversed = u.one_in(4)?;
        tensor.axes[axis].1 = if is_reversed { -(stride as i128) } else { stride as i128 };
        tensor.first += if is_reversed { reach as i128 } else { 0 };
        span += reach;
    }
    if u.one_in(3)? {
        match tensor.axes.get_mut(u.int_in_range(0..=shape.len())?) {
            Some((_, stride)) => *stride = u.near(*stride as usize)?.cast_signed() as i128,
            None => tensor.first = u.near(tensor.first as usize)? as i128,
        }
    }
    Ok((tensor, span + margin))
}

fn view_of<'a, T: Pod, S: Linear, A: Access>(
    tally: &mut Tally,
    room: impl IntoView<'a, A, Element = T, Space = S>,
    tensor: Tensor,
    is_allowed: bool,
) -> Option<(StridedBase<'a, T, S, A>, Tensor)> {
    let strides = Vec::from_iter(tensor.axes.iter().map(|axis| axis.1 as isize));
    let view = StridedBase::new(room, tensor.first as usize, tensor.shape(), strides);
    tally.agree(view, is_allowed.then_some(tensor))
}

fn operate<'a, T: Pod, S: Linear>(
    u: &mut Unstructured,
    tally: &mut Tally,
    (view, tensor): &(Strided<'a, T, S>, Tensor),
    room: usize,
) -> Result<Option<(Strided<'a, T, S>, Tensor)>> {
    let rank = tensor.axes.len();
    let mut shape = tensor.shape();
    let axis = u.int_in_range(0..=rank)?;
    let length = shape.get(axis).copied();
    let (verdict, expected) = match u.int_in_range(0..=5)? {
        0 => {
            let mut order = draw_order(u, rank)?;
            if let Some(entry) = order.get_mut(axis) {
                *entry = u.near(*entry)?;
            }
            (view.permute(&order), tensor.permute(&order))
        }
        1 => (view.flip(axis), length.map(|length| tensor.along(axis, length.saturating_sub(1), -1, length))),
        2 => {
            let step = u.near(2)?;
            let stepped = |length: usize| tensor.along(axis, 0, step as i128, length.div_ceil(step));
            (view.step(axis, step), length.filter(|_| step > 0).map(stepped))
        }
        3 => {
            let start = u.gap(3)?;
            let end = u.near(length.unwrap_or(0))?;
            let fitting = length.filter(|&length| start <= end && end <= length);
            (view.slice(axis, start..end), fitting.map(|_| tensor.along(axis, start, 1, end - start)))
        }
        4 => {
            match shape.get_mut(axis) {
                Some(length) => *length = u.near(if *length == 1 { 5 } else { *length })?,
                None => shape.insert(0, u.near(3)?),
            }
            (view.broadcast(&shape), tensor.broadcast(&shape))
        }
        _ => {
            let parts = u.near(2)?;
            match shape[axis..] {
                [outer, inner, ..] if u.arbitrary()? => {
                    _ = shape.splice(axis..axis + 2, [outer.saturating_mul(inner)])
                }
                [whole, ..] => _ = shape.splice(axis..=axis, [whole / parts.max(1), parts]),
                [] => shape.push(1),
            }
            (view.reshape(&shape), tensor.reshape(&shape))
        }
    };
    let outcome = tally.agree(verdict, expected.filter(|tensor| tensor.fits(size_of::<T>(), room)));
    if let Some((view, tensor)) = &outcome {
        let in_bytes = |&(length, stride): &(usize, i128)| {
            if length > 1 && tensor.count() > 0 { stride as isize * size_of::<T>() as isize } else { 0 }
        };
        assert_eq!(view.shape(), tensor.shape());
        assert_eq!(view.strides_bytes(), Vec::from_iter(tensor.axes.iter().map(in_bytes)));
    }
    Ok(outcome)
}

fn copy<'a, T: Pod, S: Linear + for<'s> Lasts<'s, 's>, D: Linear + for<'s> Lasts<'s, 's>>(
    u: &mut Unstructured,
    context: &Context,
    src: Strided<'a, T, S>,
    mut dst: StridedMut<'a, T, D>,
) -> Result<()> {
    let plan = context.plan(src, &mut dst).unwrap();
    assert!(!matches!(plan.route(), Route::Kernel | Route::Packed), "there are no kernels, but {plan}");
    assert!(!plan.to_string().contains('\n'));
    match (u.int_in_range(0..=2)?, src.shape().first()) {
        (0, Some(&length)) => {
            let middle = u.int_in_range(0..=length)?;
            let mut batch = Batch::new();
            let from = src.split_at(0, middle).unwrap();
            let to = dst.split_at(0, middle).unwrap();
            batch.push(from.0, to.0).and_then(|()| batch.push(from.1, to.1)).unwrap();
            context.copy_batch(batch)
        }
        (1, _) => context.stream().unwrap().scope(|scope| scope.copy(src, dst)),
        _ => context.copy(src, dst),
    }
    .unwrap();
    Ok(())
}
