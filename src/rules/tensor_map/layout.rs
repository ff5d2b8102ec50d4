//! What a load or a store through a tensor map touches.
#![expect(
    clippy::arithmetic_side_effects,
    reason = "the map is checked, and its span and box fit in 64 bits"
)]

use super::any_map::{AnyMap, MOST_RANK, Sweep};
use super::units::{PIECE_BYTES, Pattern};
use crate::raw::*;
use crate::rules::{Check, Limits};
use crate::violation::{Rule, Violation};

const COORDINATES: [&str; 5] =
    ["coordinate 0", "coordinate 1", "coordinate 2", "coordinate 3", "coordinate 4"];

/// What a kernel moves through a tensor map: how a box lies in shared memory, and which bytes of the tensor it is.
///
/// Every list here is **innermost first**, as in the kernel's instruction.
///
/// ```
/// use cuda_params::{Context, Swizzle, Tiling};
///
/// let matrix = Context::host()?.buffer::<f32>((64, 100))?;
/// let layout = *matrix.load_map(Tiling::new([8, 16]).swizzle(Swizzle::Bytes128))?.box_layout();
/// assert_eq!((layout.barrier_bytes(), layout.shared_bytes(), layout.shared_alignment()), (512, 2048, 1024));
/// assert_eq!(layout.shared_offset(&[0, 1]), Some(128 + 16));
///
/// // At row 90, the last 6 rows of the box lie outside the matrix.
/// assert_eq!(layout.load(&[0, 90], &[])?.filter(|element| element.global.is_none()).count(), 6 * 8);
/// # Ok::<(), cuda_params::Error>(())
/// ```
///
/// Sub-byte types, swizzles with atoms and wide im2col maps need compute capability 10. For those it follows
/// NVIDIA's documents, and is untested. A wide map's figures are for a `wHalo` of 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoxLayout {
    map: AnyMap,
    shape: [usize; MOST_RANK],
    bits: usize,
    values_per_step: usize,
    pitch_bytes: usize,
    shared_bytes: usize,
}

/// One element of a box. For a sub-byte value, the offsets are of the byte that holds its first bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BoxElement {
    /// Its offset in bytes from the start of the box.
    pub shared: usize,
    /// Its offset in bytes from the tensor's address. Outside the tensor it has none: a load then gives
    /// [the fill](BoxLayout::fill), and a store writes nothing.
    pub global: Option<usize>,
}

impl BoxLayout {
    pub(crate) fn new(map: AnyMap) -> Result<Self, Violation> {
        map.check(&Limits::ANY_DEVICE)?;
        map.reach_bytes(true)?;
        let (pitch_bytes, shared_bytes) = map.shared_sizes()?;
        let bits = map.args.tensorDataType.bits()?;
        Ok(Self {
            map,
            shape: map.box_shape()?,
            bits,
            values_per_step: map.values_per_step()?,
            pitch_bytes,
            shared_bytes,
        })
    }

    pub(crate) const fn map(&self) -> &AnyMap {
        &self.map
    }

    /// The elements that a box has along each axis, after element strides. An im2col box is `[channels, pixels]`.
    pub fn shape(&self) -> &[usize] {
        &self.shape[..if self.map.im2col.is_some() { 2 } else { self.map.rank() }]
    }

    /// The bytes that a load delivers, which its barrier must expect.
    pub const fn barrier_bytes(&self) -> usize {
        self.shape[0] * self.rows() * self.bits / 8
    }

    /// The shared memory that a box needs. It is more than [`barrier_bytes`](Self::barrier_bytes) if rows are narrower
    /// than the swizzle, or values are padded.
    pub const fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }

    /// The alignment in shared memory at which the offsets here hold. A swizzle depends on the address.
    pub fn shared_alignment(&self) -> usize {
        self.map.args.swizzle.pattern().map_or(Pattern::LINE_BYTES, Pattern::period_bytes)
    }

    /// Where a load puts the element at this `index` of the [`shape`](Self::shape), in bytes from the start of the
    /// box. It is `None` if there is no such element.
    pub fn shared_offset(&self, index: &[usize]) -> Option<usize> {
        let pairs = || index.iter().zip(self.shape());
        (index.len() == self.shape().len() && pairs().all(|(index, size)| index < size)).then(|| {
            let row = pairs().skip(1).rev().fold(0, |row, (index, size)| row * size + index);
            self.place(row, index[0], false)
        })
    }

    /// What each 16 bits of an element hold if it was loaded from outside the tensor.
    pub fn fill(&self) -> u16 {
        if self.map.args.oobFill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE { 0 } else { 0x7ff7 }
    }

    /// The coordinates at which an im2col box starts with this output `pixel` and channel 0. Pixels count through
    /// W, H, D and then the batch. Entries past the rank are 0. It is `None` past the last pixel, for a tiled map, and
    /// for a wide one that has an H, along which it knows no filter.
    pub fn corner_of_pixel(&self, pixel: usize) -> Option<[i32; 5]> {
        let mut corner = [0; MOST_RANK];
        let mut left = pixel;
        let batch = self.map.rank() - 1;
        self.map.im2col.filter(|_| self.moving().count() == self.map.sweeps().count())?;
        for Sweep { axis, lower, end, .. } in self.map.sweeps() {
            let count = self.positions(axis, lower, end);
            (corner[axis], left) = ((lower + (left % count) as i64 * self.step(axis)) as i32, left / count);
        }
        let image =
            left.checked_mul(self.step(batch) as usize).filter(|&image| image < self.size(batch) as usize)?;
        corner[batch] = image as i32;
        Some(corner)
    }

    /// The elements of a load at `corner`, axis 0 fastest. An im2col load adds its `offsets`, one for each spatial
    /// axis or none, to each pixel's coordinates. A wide one has only W's.
    ///
    /// A TF32 map rounds the values that it loads.
    ///
    /// # Errors
    /// [`Rule::TensorCorner`] if the kernel would fault there, and [`Rule::WrongCount`] if a list has the wrong length.
    pub fn load(
        &self,
        corner: &[i32],
        offsets: &[u16],
    ) -> Result<impl Iterator<Item = BoxElement> + use<>, Violation> {
        self.map.check_load()?;
        let mut shifts = [0; MOST_RANK];
        if !offsets.is_empty() {
            Rule::WrongCount.equal("the number of offsets", offsets.len(), self.moving().count())?;
        }
        for (sweep, &offset) in self.moving().zip(offsets) {
            Rule::TensorRange.at_most("offset", u32::from(offset), self.map.offset_count() - 1)?;
            shifts[sweep.axis] = offset.into();
        }
        self.elements(corner, shifts, false)
    }

    /// The elements of a store at `corner`, axis 0 fastest. A store writes whole 16 B pieces, so those up to the end of
    /// a row's last piece have a place in global memory too.
    ///
    /// # Errors
    /// As for [`load`](Self::load), and if the map cannot be stored through.
    pub fn store(&self, corner: &[i32]) -> Result<impl Iterator<Item = BoxElement> + use<>, Violation> {
        self.map.check_store()?;
        self.elements(corner, [0; MOST_RANK], true)
    }

    fn elements(
        &self,
        corner: &[i32],
        shifts: [i64; MOST_RANK],
        stores: bool,
    ) -> Result<impl Iterator<Item = BoxElement> + use<>, Violation> {
        let this = *self;
        let corner = self.checked(corner, stores)?;
        Ok((0..self.rows()).flat_map(move |row| {
            let start = this.row_start(corner, row);
            let at = core::array::from_fn(|axis| start[axis] + shifts[axis]);
            (0..this.shape[0]).map(move |value| BoxElement {
                shared: this.place(row, value, stores),
                global: this.address(at, value, stores),
            })
        }))
    }

    fn checked(&self, given: &[i32], stores: bool) -> Result<[i64; MOST_RANK], Violation> {
        Rule::WrongCount.equal("the number of coordinates", given.len(), self.map.rank())?;
        let corner = core::array::from_fn(|axis| given.get(axis).map_or(0, |&at| at.into()));
        let unit = match self.map.args.tensorDataType {
            _ if self.map.is_interleaved() => 1,
            data_type if data_type.is_padded() => 128,
            _ => PIECE_BYTES * 8 / self.bits,
        };
        let misaligned = (corner[0] % unit as i64 != 0).then_some(0);
        let negative = corner.iter().position(|&at| stores && at < 0);
        let outside = self.moving().find(|sweep| !(sweep.lower..sweep.end).contains(&corner[sweep.axis]));
        match misaligned.or(negative).or(outside.map(|sweep| sweep.axis)) {
            Some(axis) => Err(Rule::TensorCorner.with(COORDINATES[axis], corner[axis], 0_u32)),
            None => Ok(corner),
        }
    }

    const fn rows(&self) -> usize {
        self.shape[1] * self.shape[2] * self.shape[3] * self.shape[4]
    }

    const fn size(&self, axis: usize) -> i64 {
        self.map.args.globalDim[axis].cast_signed()
    }

    const fn step(&self, axis: usize) -> i64 {
        self.map.args.elementStrides[axis] as i64
    }

    const fn positions(&self, axis: usize, first: i64, end: i64) -> usize {
        ((end - first) as usize).div_ceil(self.step(axis) as usize)
    }

    /// The spatial axes along which the pixels of one box differ.
    fn moving(&self) -> impl Iterator<Item = Sweep> + use<> {
        self.map.sweeps().take(if self.map.wide_mode().is_some() { 1 } else { MOST_RANK })
    }

    /// The coordinates of the first element of a row of the box.
    fn row_start(&self, mut at: [i64; MOST_RANK], mut row: usize) -> [i64; MOST_RANK] {
        if self.map.im2col.is_none() {
            for (axis, &size) in self.shape().iter().enumerate().skip(1) {
                (at[axis], row) = (at[axis] + (row % size) as i64 * self.step(axis), row / size);
            }
            return at;
        }
        // Each axis runs from the corner to its end, and from then on starts again at its lower corner.
        for Sweep { axis, lower, end, .. } in self.moving() {
            let (first, steps, laps) = match row.checked_sub(self.positions(axis, at[axis], end)) {
                Some(later) => {
                    let lap = self.positions(axis, lower, end);
                    (lower, later % lap, 1 + later / lap)
                }
                None => (at[axis], row, 0),
            };
            (at[axis], row) = (first + steps as i64 * self.step(axis), laps);
        }
        let batch = self.map.rank() - 1;
        at[batch] += row as i64 * self.step(batch);
        at
    }

    fn place(&self, row: usize, value: usize, stores: bool) -> usize {
        let within = match self.map.args.tensorDataType {
            // A store takes each of these from a byte of its own.
            CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B if stores => value,
            data_type if data_type.is_padded() => {
                value - value % PIECE_BYTES + value % PIECE_BYTES * self.bits / 8
            }
            _ => value * self.bits / 8,
        };
        let offset = row * self.pitch_bytes + within;
        self.map.args.swizzle.pattern().map_or(offset, |pattern| pattern.apply(offset))
    }

    /// The place in global memory of a `value` of the row that starts at `at`.
    fn address(&self, at: [i64; MOST_RANK], value: usize, stores: bool) -> Option<usize> {
        let each = self.values_per_step;
        let step = usize::try_from(at[0] + (value / each) as i64 * self.step(0)).ok()?;
        let bit = (step * each + value % each) * self.bits;
        let row_bits = self.size(0) as usize * each * self.bits;
        let start = (bit < if stores { row_bits.next_multiple_of(8 * PIECE_BYTES) } else { row_bits })
            .then_some(bit / 8)?;
        self.map.outer_axes().zip(&at[1..]).try_fold(start, |offset, ((size, stride), &at)| {
            Some(offset + usize::try_from(at).ok().filter(|&at| at < size)? * stride)
        })
    }
}
