//! How a copy's request is drawn.

use arbitrary::{Arbitrary, Result, Unstructured};

use super::super::draw::{self, LIMITS, gap, size};
use super::request::{CopyEnd, CopyRequest, Memory};
use crate::raw::{CU_MEMORYTYPE_UNIFIED, CUarray, CUdeviceptr, HostPtr};
use crate::{Extent, Format, Origin, Shape};

/// No end is larger. That leaves room for offsets far past 32 bits.
const MOST_BYTES: usize = 1 << 38;
/// Where each end's memory starts.
const BASES: [usize; 2] = [1 << 44, 2 << 44];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Device,
    Pageable,
    Pinned,
    Managed,
    Array,
    LayeredArray,
}

impl Kind {
    const ALL: [Self; 6] =
        [Self::Device, Self::Pageable, Self::Pinned, Self::Managed, Self::Array, Self::LayeredArray];

    /// The most elements along each axis of an array.
    const fn array_limits(self, axes: usize) -> Option<[usize; 3]> {
        let l = LIMITS;
        match (self, axes) {
            (Self::Array, 2) => Some([l.texture_2d_width, l.texture_2d_height, 1]),
            (Self::Array, _) => Some([l.texture_3d_width, l.texture_3d_height, l.texture_3d_depth]),
            (Self::LayeredArray, _) => {
                Some([l.texture_2d_layered_width, l.texture_2d_layered_height, l.texture_2d_layered_layers])
            }
            _ => None,
        }
    }
}

/// One axis of a copy.
struct Span {
    length: usize,
    /// For each end, where the box starts, and the length of the allocation.
    starts: [usize; 2],
    rooms: [usize; 2],
}

impl Span {
    fn draw(u: &mut Unstructured, most: usize) -> Result<Self> {
        let length = size(u, most)?;
        let starts = [gap(u, most - length)?, gap(u, most - length)?];
        let [src, dst] = starts.map(|start| start + length);
        Ok(Self { length, starts, rooms: [src + gap(u, most - src)?, dst + gap(u, most - dst)?] })
    }
}

impl<const AXES: usize> CopyRequest<AXES> {
    fn draw(u: &mut Unstructured) -> Result<Option<Self>> {
        let kinds = if AXES == 2 { &Kind::ALL[..5] } else { &Kind::ALL };
        let kinds = [*u.choose(kinds)?, *u.choose(kinds)?];
        let arrays = kinds.map(|kind| kind.array_limits(AXES));
        let most = |axis: usize, linear: usize| {
            arrays.iter().flatten().fold(linear, |most, limits| most.min(limits[axis]))
        };

        let texels = [
            Format::of::<u8>(),
            Format::of::<u16>(),
            Format::of::<f32>(),
            Format::of::<[f32; 2]>(),
            Format::of::<[u32; 4]>(),
        ];
        let format = *u.choose(&texels)?;
        let is_triple = draw::one_in(u, 8)? && arrays == [None; 2];
        let element_bytes = format.element_bytes().unwrap_or(1) * if is_triple { 3 } else { 1 };

        let x = Span::draw(u, most(0, LIMITS.max_pitch_bytes / element_bytes))?;
        let mut pitches = x.rooms.map(|room| room * element_bytes);
        for pitch in &mut pitches {
            *pitch += gap(u, LIMITS.max_pitch_bytes - *pitch)?;
        }
        // The driver numbers the rows of all slices in 32 bits.
        let most_rows = (MOST_BYTES / pitches[0].max(pitches[1])).min(u32::MAX as usize);
        let y = Span::draw(u, most(1, most_rows))?;
        let z = Span::draw(u, if AXES == 2 { 1 } else { most(2, most_rows / y.rooms[0].max(y.rooms[1])) })?;

        let [src, dst] = [0, 1].map(|side| {
            let base = BASES[side];
            let [width, height, depth] = [&x, &y, &z].map(|span| span.rooms[side]);
            let array = |shape| Memory::Array(CUarray(base), shape, format);
            let memory = match kinds[side] {
                Kind::Device => Memory::Device(CUdeviceptr(base as u64)),
                Kind::Pageable => Memory::Pageable(HostPtr(base)),
                Kind::Pinned => Memory::Pinned(HostPtr(base)),
                Kind::Managed => Memory::Managed(CUdeviceptr(base as u64)),
                Kind::Array if depth == 1 => array(Shape::D2(width, height)),
                Kind::Array => array(Shape::D3(width, height, depth)),
                Kind::LayeredArray => array(Shape::Layered2D(width, height, depth)),
            };
            let (pitch_bytes, slice_height) =
                if arrays[side].is_some() { (0, 0) } else { (pitches[side], height) };
            let origin = Origin { x: x.starts[side], y: y.starts[side], z: z.starts[side] };
            CopyEnd { memory, origin, pitch_bytes, slice_height }
        });
        let extent = Extent { width: x.length, height: y.length, depth: z.length };
        let request = Self { element_bytes, extent, src, dst };

        // Some rules spare an end that is tagged `HOST`. A request is valid whichever tag it is given.
        let mut block = request.plainest();
        for (tag, array) in [&mut block.srcMemoryType, &mut block.dstMemoryType].into_iter().zip(arrays) {
            *tag = if array.is_some() { *tag } else { CU_MEMORYTYPE_UNIFIED };
        }
        Ok(request.check(&block).is_ok().then_some(request))
    }
}

impl<const AXES: usize> Arbitrary<'_> for CopyRequest<AXES> {
    fn arbitrary(u: &mut Unstructured<'_>) -> Result<Self> {
        draw::valid(u, Self::draw)
    }
}
