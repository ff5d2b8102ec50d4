//! Copies that are drawn from bytes, and a plain loop that carries them out.
//!
//! Every tensor is of bytes, and its last axis is those of an element. So its strides and its start may have any alignment.

use std::ops::Range;

use arbitrary::{Result, Unstructured};

/// With its bytes, a tensor then has as many axes as the crate takes.
const MOST_AXES: usize = 15;
/// A tensor that has grown to this size gets no more wide gaps.
const ROOMY_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Memory {
    Device,
    Pinned,
    Pageable,
}

/// One call.
#[derive(Debug)]
pub struct Case {
    pub members: Vec<Member>,
    pub is_queued: bool,
    pub forces_kernel: bool,
    /// Whether staging memory is so small that tables and chunks come in several parts.
    pub is_cramped: bool,
    pub seed: u32,
}

/// A copy between two allocations of its own.
#[derive(Debug)]
pub struct Member {
    pub ends: [End; 2],
    /// Above 1, the batch gets so many slices of the first axis in its place.
    pub slices: usize,
}

/// A tensor that ends with its allocation.
#[derive(Debug)]
pub struct End {
    pub memory: Memory,
    /// From its lowest byte to its highest, within the allocation.
    pub span: Range<usize>,
    pub first: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    pub list: Option<List>,
}

/// The indices that select along one axis. Those on the device may be out of range.
#[derive(Debug)]
pub struct List {
    pub axis: usize,
    pub indices: Vec<i64>,
    pub is_wide: bool,
    pub is_on_device: bool,
}

/// Never true once the input has run out.
fn one_in(u: &mut Unstructured, n: u8) -> Result<bool> {
    Ok(u.int_in_range(1..=n)? == n)
}

impl Case {
    pub fn draw(u: &mut Unstructured) -> Result<Self> {
        let count = if one_in(u, 4)? { u.int_in_range(2..=4)? } else { 1 };
        let (is_queued, seed) = u.arbitrary()?;
        let is_cramped = one_in(u, 4)?;
        let is_forced = !one_in(u, 4)?;
        let members: Vec<_> = (0..count).map(|_| Member::draw(u, count == 1)).collect::<Result<_>>()?;
        // No kernel reaches pageable memory, so forcing one would leave such a copy to the driver.
        let has_pageable =
            members.iter().flat_map(|member| &member.ends).any(|end| end.memory == Memory::Pageable);
        Ok(Self { members, is_queued, forces_kernel: is_forced && !has_pageable, is_cramped, seed })
    }
}

impl Member {
    fn draw(u: &mut Unstructured, is_alone: bool) -> Result<Self> {
        use Memory::{Device, Pageable, Pinned};
        let memories = match u.int_in_range(0..=15)? {
            0..=8 => [Device; 2],
            9 | 10 => [Pinned; 2],
            11 | 12 => [Pinned, Device],
            13 | 14 => [Device, Pinned],
            _ => *u.choose(&[[Pageable, Device], [Device, Pageable]])?,
        };
        // Only large copies go through tiles.
        let most =
            *u.choose(if is_alone { &[30, 600, 3000, 10_000, 14_000, 24_000] } else { &[30, 600][..] })?;
        let shape = draw_shape(u, most)?;
        let mut selected = [None; 2];
        let mut slices = 1;
        match u.int_in_range(0..=7)? {
            0..=4 => {}
            5 => slices = u.int_in_range(1..=shape[0].min(200))?,
            _ => {
                let [one, other] =
                    [u.choose_index(shape.len() - 1)?, u.choose_index(shape.len() - 1)?].map(Some);
                selected = *u.choose(&[[one, None], [None, one], [one, one], [one, other]])?;
            }
        }
        // Between two ends on the host, a selection is a copy for each index.
        let memories =
            if selected == [None; 2] || memories.contains(&Device) { memories } else { [Device; 2] };
        let src = End::draw(u, memories[0], &shape, selected[0], true)?;
        let dst = End::draw(u, memories[1], &shape, selected[1], false)?;
        Ok(Self { ends: [src, dst], slices })
    }

    /// Carries out the copy, but for the positions with a bad index.
    pub fn apply(&self, src: &[u8], dst: &mut [u8]) {
        let [from, to] = &self.ends;
        let (&element_bytes, outer) = from.shape.split_last().unwrap();
        let offsets =
            |axis| Vec::from_iter(from.offsets(axis).zip(to.offsets(axis)).filter_map(|(a, b)| a.zip(b)));
        let axes = Vec::from_iter((0..outer.len()).map(offsets));
        for_each_sum(&axes, (from.first as isize, to.first as isize), &mut |from, to| {
            dst[to..to + element_bytes].copy_from_slice(&src[from..from + element_bytes]);
        });
    }
}

/// Visits `start` plus one pair of offsets from each of the `axes`, in every way.
fn for_each_sum(axes: &[Vec<(isize, isize)>], start: (isize, isize), visit: &mut impl FnMut(usize, usize)) {
    let Some((axis, inner)) = axes.split_first() else { return visit(start.0 as usize, start.1 as usize) };
    for offset in axis {
        for_each_sum(inner, (start.0 + offset.0, start.1 + offset.1), visit);
    }
}

/// About `most` elements, unless those are large.
fn draw_shape(u: &mut Unstructured, most: usize) -> Result<Vec<usize>> {
    let element_bytes = match u.int_in_range(0..=3)? {
        0..=2 => *u.choose(&[1, 2, 4, 8, 16])?,
        _ if u.arbitrary()? => *u.choose(&[3, 6, 12, 24, 32, 48])?,
        _ => u.int_in_range(1..=600)?,
    };
    let rank = if one_in(u, 8)? { u.int_in_range(1..=MOST_AXES)? } else { u.int_in_range(1..=3)? };
    let mut shape = Vec::new();
    let mut left = (most * 16 / element_bytes.max(16)).max(1);
    for _ in 1..rank {
        let length = match u.int_in_range(0..=2)? {
            _ if rank > 4 => u.int_in_range(2..=3)?,
            0 => u.int_in_range(1..=5)?,
            1 => u.int_in_range(1..=300)?,
            _ => 1 << u.int_in_range(1..=8)?,
        };
        shape.push(left.min(length));
        left /= left.min(length);
    }
    let last =
        if left > 8 && u.arbitrary()? { left.next_multiple_of(16) } else { left + u.int_in_range(0..=3)? };
    shape.insert(u.choose_index(rank)?, last);
    shape.push(element_bytes);
    Ok(shape)
}

impl End {
    /// Axes in any order and direction, with gaps. A source's may repeat elements.
    fn draw(
        u: &mut Unstructured,
        memory: Memory,
        shape: &[usize],
        selected: Option<usize>,
        is_source: bool,
    ) -> Result<Self> {
        let mut shape = shape.to_vec();
        let list = selected.map(|axis| List::draw(u, axis, &mut shape[axis], is_source)).transpose()?;
        let rank = shape.len() - 1;
        let mut order = Vec::from_iter((0..rank).rev());
        if u.arbitrary()? {
            (1..rank).try_for_each(|last| u.choose_index(last + 1).map(|other| order.swap(last, other)))?;
        }
        let gap_unit = if one_in(u, 6)? { 1 } else { shape[rank] };
        let lead = if one_in(u, 3)? { gap_unit * u.int_in_range(1..=15)? } else { 0 };
        let mut strides = vec![1; shape.len()];
        let mut first = lead;
        let mut packed = shape[rank];
        let mut end = lead + packed;
        for axis in order {
            let stride = match u.int_in_range(0..=11)? {
                8 if is_source => *u.choose(&[0, shape[rank]])?,
                9 if packed < ROOMY_BYTES && end < ROOMY_BYTES && rank < 5 => 2 * packed,
                10 | 11 if packed > 64 || rank < 5 => packed + gap_unit * u.int_in_range(1..=4)?,
                _ => packed,
            };
            let reach = stride * (shape[axis] - 1);
            let is_reversed = one_in(u, 6)?;
            strides[axis] = if is_reversed { -(stride as isize) } else { stride as isize };
            first += if is_reversed { reach } else { 0 };
            end += reach;
            packed = packed.max(stride * shape[axis]);
        }
        Ok(Self { memory, span: lead..end, first, shape, strides, list })
    }

    /// The offset of each position of the copy along `axis`, unless its index is bad.
    fn offsets(&self, axis: usize) -> impl Iterator<Item = Option<isize>> {
        let positions = 0..self.shape[axis] as i64;
        let list = self.list.as_ref().filter(|list| list.axis == axis);
        let indices = list.map_or_else(|| positions.clone().collect(), |list| list.indices.clone());
        indices
            .into_iter()
            .map(move |index| positions.contains(&index).then(|| index as isize * self.strides[axis]))
    }

    /// The place and the value of each index that is out of range.
    pub fn bad_indices(&self) -> impl Iterator<Item = (usize, i64)> {
        self.list.iter().flat_map(|list| {
            let is_bad = |&(_, index): &(usize, i64)| !(0..self.shape[list.axis] as i64).contains(&index);
            list.indices.iter().copied().enumerate().filter(is_bad)
        })
    }
}

impl List {
    /// It has `length` indices. That becomes the length of the axis which they select from.
    fn draw(u: &mut Unstructured, axis: usize, length: &mut usize, is_source: bool) -> Result<Self> {
        let count = *length;
        let mut rng = fastrand::Rng::with_seed(u.arbitrary::<u16>()?.into());
        *length = u.int_in_range(if is_source { 1 } else { count }..=count + 2)?;
        let mut indices = Vec::from_iter((0..*length as i64).cycle().take(count.max(*length)));
        rng.shuffle(&mut indices);
        indices.truncate(count);
        let (is_wide, is_on_device) = u.arbitrary()?;
        if is_on_device && one_in(u, 3)? {
            let far = if is_wide { 1 << 32 } else { i32::MIN.into() };
            indices[rng.usize(..count)] = *u.choose(&[*length as i64, -1, far])?;
        }
        Ok(Self { axis, indices, is_wide, is_on_device })
    }
}
