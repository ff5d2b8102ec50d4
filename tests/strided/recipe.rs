//! Random tensors of a given shape, each made twice: by ndarray's methods and by ours.

use std::ops::Range;

use bytemuck::Pod;
use cuda_params::space::{Access, Linear};
use cuda_params::{Pitched, StridedBase, ViewBase, Violation};
use fastrand::Rng;
use ndarray::{ArrayViewD, ArrayViewMutD, Axis, Dimension, IxDyn, ShapeBuilder, Slice, StrideShape};

#[derive(Clone, Debug)]
enum Step {
    Permute(Vec<usize>),
    Flip(usize),
    Every(usize, usize),
    Slice(usize, Range<usize>),
    Broadcast(Vec<usize>),
    Reshape(Vec<usize>),
}

impl Step {
    /// A step that gives `shape`, which becomes the shape before it.
    fn leading_to(rng: &mut Rng, shape: &mut Vec<usize>, may_repeat: bool) -> Self {
        let after = shape.clone();
        let rank = shape.len();
        let axis = rng.usize(..rank.max(1));
        match rng.usize(if rank == 0 { 9..10 } else { 0..11 }) {
            0..3 => {
                let mut order = Vec::from_iter(0..rank);
                rng.shuffle(&mut order);
                order.iter().zip(after).for_each(|(&axis, length)| shape[axis] = length);
                Self::Permute(order)
            }
            3 | 4 => Self::Flip(axis),
            5 => {
                let step = if rng.u8(..8) == 0 { rng.usize(1..70) } else { rng.usize(2..5) };
                shape[axis] = (after[axis] * step).saturating_sub(rng.usize(..step));
                Self::Every(axis, step)
            }
            6 | 7 => {
                let unit = [1, 1, 4, 16][rng.usize(..4)];
                let start = unit * rng.usize(..3);
                shape[axis] += start + unit * rng.usize(..3);
                Self::Slice(axis, start..start + after[axis])
            }
            8 if may_repeat => {
                shape[axis] = 1;
                shape[rng.usize(..rank)] = 1;
                shape.drain(..rng.usize(..2) * rng.usize(..=axis));
                Self::Broadcast(after)
            }
            _ => {
                if axis + 1 < rank && (rank >= 8 || rng.bool()) {
                    shape[axis] *= shape.remove(axis + 1);
                } else if rank == 0 {
                    shape.push(1);
                } else if rank < 8 {
                    let factors = (1..=16).filter(|&factor| after[axis].is_multiple_of(factor));
                    let factor = rng.choice(Vec::from_iter(factors)).unwrap();
                    shape[axis] /= factor;
                    shape.insert(axis + rng.usize(..2), factor);
                }
                Self::Reshape(after)
            }
        }
    }

    /// What ndarray makes of the step, unless it would have to copy.
    fn by_ndarray(&self, layout: &Layout, bytes: &[u8]) -> Option<Layout> {
        let mut view = ArrayViewD::from_shape(layout.for_ndarray(None), &bytes[layout.lowest()..]).unwrap();
        let of = |view: ArrayViewD<u8>| Layout {
            first: if view.is_empty() { 0 } else { view.as_ptr().addr() - bytes.as_ptr().addr() },
            shape: view.shape().to_vec(),
            strides: view.strides().iter().map(|&stride| if view.is_empty() { 0 } else { stride }).collect(),
        };
        match self {
            Self::Permute(order) => view = view.permuted_axes(&order[..]),
            Self::Flip(axis) => view.invert_axis(Axis(*axis)),
            Self::Every(axis, step) => {
                view.slice_axis_inplace(Axis(*axis), Slice::new(0, None, *step as isize))
            }
            Self::Slice(axis, range) => view.slice_axis_inplace(Axis(*axis), range.clone().into()),
            Self::Broadcast(shape) => return Some(of(view.broadcast(&shape[..]).unwrap())),
            Self::Reshape(shape) => {
                let reshaped = view.to_shape(&shape[..]).unwrap();
                return reshaped.is_view().then(|| of(reshaped.view()));
            }
        }
        Some(of(view))
    }
}

/// Where the elements of a tensor start, in bytes. ndarray sees bytes too, so strides need not be whole elements.
#[derive(Clone, Debug)]
pub struct Layout {
    first: usize,
    shape: Vec<usize>,
    strides: Vec<isize>,
}

impl Layout {
    fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    fn reach(&self, sign: isize) -> usize {
        let axes = self.shape.iter().zip(&self.strides).filter(|(_, stride)| stride.signum() == sign);
        axes.map(|(length, stride)| (length - 1) * stride.unsigned_abs()).sum()
    }

    fn lowest(&self) -> usize {
        self.first - self.reach(-1)
    }

    /// With `element_bytes`, the bytes of an element are one more axis.
    fn for_ndarray(&self, element_bytes: Option<usize>) -> StrideShape<IxDyn> {
        let shape = Vec::from_iter(self.shape.iter().copied().chain(element_bytes));
        let strides = self.strides.iter().map(|stride| stride.cast_unsigned());
        let strides = Vec::from_iter(strides.chain(element_bytes.map(|_| usize::from(!self.is_empty()))));
        IxDyn(&shape).strides(IxDyn(&strides))
    }
}

/// How a tensor is made from the bytes of its room.
#[derive(Clone, Debug)]
pub struct Recipe {
    element_bytes: usize,
    /// The bytes before the parent.
    offset: usize,
    /// The shape that the steps start from. It is row-major, with `padding` bytes after each row.
    parent: Vec<usize>,
    padding: usize,
    steps: Vec<Step>,
    /// What ndarray makes of the steps.
    layout: Layout,
    /// Whether our tensor is made from the layout and not by the steps.
    by_strides: bool,
    /// Whether our tensor has one axis, and leaves its shape to the other end.
    pub is_flat: bool,
    pub room_bytes: usize,
}

/// What [`Recipe::random`] is to make.
#[derive(Clone, Copy)]
pub struct Wish<'a> {
    pub shape: &'a [usize],
    pub element_bytes: usize,
    pub may_repeat: bool,
    pub is_flat: bool,
    /// Whether the room ends with the tensor's last byte, and starts at most a few before its first.
    pub is_tight: bool,
}

impl Recipe {
    /// Its room is no longer than `bytes`, whose values do not matter.
    pub fn random(rng: &mut Rng, wish: Wish, bytes: &[u8]) -> Self {
        std::iter::repeat_with(|| Self::attempt(rng, wish, bytes)).flatten().next().unwrap()
    }

    fn attempt(rng: &mut Rng, wish: Wish, bytes: &[u8]) -> Option<Self> {
        let Wish { shape, element_bytes, may_repeat, is_flat, is_tight } = wish;
        let mut parent = shape.to_vec();
        let count = if is_flat { 0 } else { rng.usize(1..=6) };
        let mut steps = Vec::from_iter((0..count).map(|_| Step::leading_to(rng, &mut parent, may_repeat)));
        steps.reverse();
        let by_strides = !is_flat && (is_tight || rng.u8(..4) == 0);
        let mut offset = if rng.bool() { 0 } else { rng.usize(..8) << rng.usize(..5) };
        let padding = if is_flat || by_strides || rng.u8(..6) > 0 { 0 } else { rng.usize(1..20) };

        let mut strides = vec![0; parent.len()];
        let mut span = element_bytes;
        for (index, (stride, length)) in strides.iter_mut().zip(&parent).rev().enumerate() {
            *stride = if parent.contains(&0) { 0 } else { span.cast_signed() };
            span = span.checked_mul(*length)? + if index == 0 { padding } else { 0 };
        }
        let mut room_bytes = Some(offset + span).filter(|&room| room <= bytes.len())?;
        let start = Layout { first: offset, shape: parent.clone(), strides };
        let mut layout = steps.iter().try_fold(start, |layout, step| step.by_ndarray(&layout, bytes))?;
        if by_strides && !layout.is_empty() {
            if is_tight {
                layout.first = offset + layout.reach(-1);
                room_bytes = layout.first + layout.reach(1) + element_bytes;
            }
            offset = layout.lowest();
        }
        Some(Self { element_bytes, offset, parent, padding, steps, layout, by_strides, is_flat, room_bytes })
    }

    /// Our tensor. Only one that is shared can `broadcast`.
    pub fn tensor<'a, T: Pod, S: Linear, A: Access>(
        &self,
        room: ViewBase<'a, u8, S, A>,
        broadcast: impl Fn(StridedBase<'a, T, S, A>, &[usize]) -> Result<StridedBase<'a, T, S, A>, Violation>,
    ) -> Result<StridedBase<'a, T, S, A>, Violation> {
        let size = self.element_bytes;
        let Layout { first, shape, strides } = &self.layout;
        if self.padding > 0 {
            let (&width, outer) = self.parent.split_last().unwrap_or((&1, &[]));
            let rows = outer.iter().product();
            let layout = Pitched::new(size, (width, rows), width * size + self.padding, rows)?;
            let rows = StridedBase::from(ViewBase::<T, S, A>::with_layout(room, self.offset, layout)?);
            return self.follow(rows.reshape(&self.parent)?, broadcast);
        }
        let elements = room.crop(self.offset, (self.room_bytes - self.offset) / size * size)?.cast::<T>()?;
        if self.is_flat {
            StridedBase::packed(elements, [shape.iter().product()])
        } else if self.by_strides {
            let strides = Vec::from_iter(strides.iter().map(|stride| stride / size.cast_signed()));
            StridedBase::new(elements, first.saturating_sub(self.offset) / size, shape, strides)
        } else {
            self.follow(StridedBase::packed(elements, &self.parent)?, broadcast)
        }
    }

    fn follow<'a, T: Pod, S: Linear, A: Access>(
        &self,
        parent: StridedBase<'a, T, S, A>,
        broadcast: impl Fn(StridedBase<'a, T, S, A>, &[usize]) -> Result<StridedBase<'a, T, S, A>, Violation>,
    ) -> Result<StridedBase<'a, T, S, A>, Violation> {
        self.steps.iter().try_fold(parent, |tensor, step| match step {
            Step::Permute(order) => tensor.permute(order),
            Step::Flip(axis) => tensor.flip(*axis),
            Step::Every(axis, step) => tensor.step(*axis, *step),
            Step::Slice(axis, range) => tensor.slice(*axis, range.clone()),
            Step::Broadcast(shape) => broadcast(tensor, shape),
            Step::Reshape(shape) => tensor.reshape(shape),
        })
    }

    /// ndarray's view of the tensor, with the bytes of an element as one more axis.
    pub fn array<'a>(&self, room: &'a [u8]) -> ArrayViewD<'a, u8> {
        let shape = self.layout.for_ndarray(Some(self.element_bytes));
        ArrayViewD::from_shape(shape, &room[self.layout.lowest()..]).unwrap()
    }

    /// Has ndarray write `src`, which is like an [`array`](Self::array), to the tensor.
    pub fn assign(&self, room: &mut [u8], mut src: ArrayViewD<u8>) {
        let shape = self.layout.for_ndarray(Some(self.element_bytes));
        let mut dst = ArrayViewMutD::from_shape(shape, &mut room[self.layout.lowest()..]).unwrap();
        // ndarray is quick only along the last axis.
        let last = dst.ndim() - 1;
        let longest = (0..dst.ndim()).max_by_key(|&axis| dst.shape()[axis]).unwrap();
        dst.swap_axes(longest, last);
        src.swap_axes(longest, last);
        dst.assign(&src);
    }

    /// The indices of the element that holds the byte `at` of `room`, and the byte's place in it.
    pub fn index_of(&self, room: &[u8], at: usize) -> Option<Vec<usize>> {
        let array = self.array(room);
        let found = array.indexed_iter().find(|(_, byte)| std::ptr::eq(*byte, &room[at]));
        found.map(|(index, _)| index.slice().to_vec())
    }
}

/// A shape of at most `most` elements, with short axes and long ones, and now and then an empty one.
pub fn random_shape(rng: &mut Rng, most: usize) -> Vec<usize> {
    let rank = if most > 1000 && rng.u8(..4) > 0 {
        rng.usize(2..=4)
    } else if rng.u8(..8) == 0 {
        rng.usize(9..=16)
    } else {
        rng.usize(..=8)
    };
    let mut shape = Vec::new();
    let mut left = most.max(1);
    for to_come in (1..=rank).rev() {
        let share = (left as f64).powf((0.5 + rng.f64()) / to_come as f64) as usize;
        let length = match rng.u8(..8) {
            _ if to_come == 1 => left,
            0..3 => rng.usize(1..=4),
            _ => share + rng.usize(..2),
        };
        let length = length.clamp(1, left);
        let round = 1 << (rng.u32(..2) * rng.u32(..=length.ilog2().min(6)));
        shape.push(length / round * round);
        left /= shape[shape.len() - 1];
    }
    rng.shuffle(&mut shape);
    if rank > 0 && most <= 1000 && rng.u8(..30) == 0 {
        shape[rng.usize(..rank)] = 0;
    }
    shape
}
