//! Whether a copy's struct means the bytes of its request.
//!
//! Many structs mean the same bytes: an origin may be part of the pointer, and packed rows may be one long row. So both are
//! brought to one form and compared. Only if they differ is a field looked for that explains it.

use super::super::fault::{Fault, Field, Notation, verdict};
use super::request::{Copy2D, Copy3D, CopyRequest, Memory};
use crate::raw::*;
use crate::rules::RawEnd;
use crate::{Extent, Origin, Rule, Side, Violation};

/// A byte's place has three numbers, of which linear memory uses only the first.
type Place = [u128; 3];

/// The field that the end's tag selects.
const fn base(end: &RawEnd) -> usize {
    match end.memory_type {
        CU_MEMORYTYPE_HOST => end.host.0,
        CU_MEMORYTYPE_ARRAY => end.array.0,
        _ => end.device.0 as usize,
    }
}

/// The place of the first byte at one end, and the step along each axis. A step that is never taken is zero.
fn walk(end: &RawEnd, extent: Extent) -> (Place, [Place; 3]) {
    let [x, y, z] = [end.origin.x, end.origin.y, end.origin.z].map(|n| n as u128);
    let (first, steps) = if end.memory_type == CU_MEMORYTYPE_ARRAY {
        ([x, y, z], [[1, 0, 0], [0, 1, 0], [0, 0, 1]])
    } else {
        let [pitch, rows] = end.spacing(extent).map(|n| n as u128);
        let first = (z * rows + y).saturating_mul(pitch).saturating_add(base(end) as u128 + x);
        ([first, 0, 0], [[1, 0, 0], [pitch, 0, 0], [pitch * rows, 0, 0]])
    };
    let lengths = [extent.width, extent.height, extent.depth];
    (first, [0, 1, 2].map(|axis| if lengths[axis] == 1 { [0; 3] } else { steps[axis] }))
}

/// The first byte at each end, and each axis with its two steps. An axis that continues the one before it is part of that.
fn meaning(block: &CUDA_MEMCPY3D) -> ([Place; 2], Vec<(u128, [Place; 2])>) {
    let [src, dst] = RawEnd::both(block).map(|end| walk(&end, block.extent_bytes()));
    let mut axes = Vec::<(u128, [Place; 2])>::new();
    for (axis, length) in [block.WidthInBytes, block.Height, block.Depth].into_iter().enumerate() {
        let length = length as u128;
        let steps = [src.1[axis], dst.1[axis]];
        match axes.last_mut() {
            _ if length == 1 => {}
            Some((inner, small)) if small.map(|step| step.map(|n| n.saturating_mul(*inner))) == steps => {
                *inner = inner.saturating_mul(length);
            }
            _ => axes.push((length, steps)),
        }
    }
    ([src.0, dst.0], axes)
}

/// One end of the struct, beside that of the plainest struct for the request.
struct Ends {
    found: RawEnd,
    right: RawEnd,
    memory: Memory,
}

impl Ends {
    fn name(&self, src: &'static str, dst: &'static str) -> &'static str {
        if self.found.side == Side::Source { src } else { dst }
    }

    fn tag(&self) -> Field {
        let found = self.found.memory_type;
        let right = if self.memory.tags().contains(&found) { found } else { self.right.memory_type };
        Field::new(
            self.name("srcMemoryType", "dstMemoryType"),
            found.0.into(),
            right.0.into(),
            Notation::MemoryType,
        )
    }

    fn pointer(&self, right: usize) -> Field {
        let name = match self.found.memory_type {
            CU_MEMORYTYPE_HOST => self.name("srcHost", "dstHost"),
            CU_MEMORYTYPE_ARRAY => self.name("srcArray", "dstArray"),
            _ => self.name("srcDevice", "dstDevice"),
        };
        Field::address(name, base(&self.found), right)
    }

    fn handle(&self) -> Option<Field> {
        self.memory.array().map(|_| self.pointer(self.memory.base()))
    }

    fn pitch(&self) -> Field {
        Field::count(self.name("srcPitch", "dstPitch"), self.found.pitch, self.right.pitch)
    }

    fn slice_height(&self) -> Field {
        Field::count(self.name("srcHeight", "dstHeight"), self.found.slice_height, self.right.slice_height)
    }

    fn origin(&self) -> [Field; 3] {
        let found = self.found.origin;
        let right = self.right.origin;
        [
            Field::count(self.name("srcXInBytes", "dstXInBytes"), found.x, right.x),
            Field::count(self.name("srcY", "dstY"), found.y, right.y),
            Field::count(self.name("srcZ", "dstZ"), found.z, right.z),
        ]
    }

    /// The fields that may be why this end has other bytes, the likeliest first. Both structs have this `extent`.
    fn suspects(&self, extent: Extent) -> Vec<Field> {
        let [found, right] = [&self.found, &self.right].map(|end| walk(end, extent));
        if found == right {
            return Vec::new();
        }
        if self.memory.array().is_some() {
            return self.origin().into();
        }
        let Origin { y, z, .. } = self.found.origin;
        let has_slices = extent.depth > 1 || z > 0;
        let has_rows = has_slices || extent.height > 1 || y > 0;
        let [pitch, rows] = self.found.spacing(extent);
        let mut suspects = Vec::new();
        suspects.extend((has_rows && pitch != self.right.pitch).then(|| self.pitch()));
        suspects.extend((has_slices && rows != self.right.slice_height).then(|| self.slice_height()));
        if base(&self.found) == self.memory.base() {
            suspects.extend(self.origin());
        }
        // A builder that moves the pointer is told where it should be, with its other fields as they are.
        let moved = (base(&self.found) as u128).wrapping_add(right.0[0]).wrapping_sub(found.0[0]);
        suspects.push(self.pointer(moved as usize));
        suspects
    }
}

impl<const AXES: usize> CopyRequest<AXES> {
    fn judge_3d(&self, block: &CUDA_MEMCPY3D) -> Result<(), Fault> {
        let right = self.plainest();
        let ends = [0, 1].map(|side| Ends {
            found: RawEnd::both(block)[side],
            right: RawEnd::both(&right)[side],
            memory: [self.src, self.dst][side].memory,
        });
        let sizes = [
            Field::count("WidthInBytes", block.WidthInBytes, right.WidthInBytes),
            Field::count("Height", block.Height, right.Height),
            Field::count("Depth", block.Depth, right.Depth),
        ];
        let mut fields =
            Vec::from_iter(ends.iter().flat_map(|ends| [ends.tag()].into_iter().chain(ends.handle())));
        if meaning(block) != meaning(&right) {
            fields.extend(sizes);
            fields.extend(ends.iter().flat_map(|ends| ends.suspects(right.extent_bytes())));
        }
        verdict(fields, self.check(block), |violation| culprit(violation, block, &ends))
    }
}

/// The field that breaks a rule in a struct which means the right bytes.
fn culprit(violation: &Violation, block: &CUDA_MEMCPY3D, ends: &[Ends; 2]) -> Field {
    let ends = &ends[violation.side.unwrap_or(Side::Source) as usize];
    match violation.rule {
        Rule::UnusedNotZero => Field::new(violation.field, violation.value, 0, Notation::Decimal),
        Rule::PitchBelowRow | Rule::ArrayCopyPitch => ends.pitch(),
        Rule::SliceHeightBelowRows | Rule::Truncated => ends.slice_height(),
        Rule::NullAddress => ends.pointer(0),
        // The driver has overflowed on a spacing that the box never uses.
        Rule::SizeOverflow if block.Height > 1 || ends.found.pitch == ends.right.pitch => ends.slice_height(),
        _ => ends.pitch(),
    }
}

impl Copy2D {
    /// Holds a `CUDA_MEMCPY2D` against the request. It may be a reference to ours, cudarc's or cuda-driver-sys's.
    ///
    /// # Errors
    /// As for [`Copy3D::judge`].
    pub fn judge(&self, block: impl Into<CUDA_MEMCPY2D>) -> Result<(), Fault> {
        self.judge_3d(&block.into().into())
    }
}

impl Copy3D {
    /// Holds a `CUDA_MEMCPY3D` against the request. It may be a reference to ours, cudarc's or cuda-driver-sys's.
    ///
    /// Any struct passes that keeps the rules and takes each byte to the same place. So an origin may be added to its pointer,
    /// packed rows may be one long row, and a field that the driver ignores may hold anything.
    ///
    /// # Errors
    /// The field that moves other bytes, or else that which breaks a rule of [`Check`](crate::Check).
    pub fn judge(&self, block: impl Into<CUDA_MEMCPY3D>) -> Result<(), Fault> {
        self.judge_3d(&block.into())
    }
}
