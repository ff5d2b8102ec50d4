//! The checked fill.

use core::marker::PhantomData;

use bytemuck::Pod;

use crate::geometry::{Extent, merge_axes};
use crate::raw::{CUDA_MEMSET_NODE_PARAMS, CUdeviceptr};
use crate::rules::{Check, Limits};
use crate::view::space::{Device, Unique};
use crate::view::{IntoView, Region};
use crate::violation::{Rule, Violation};

/// A fill of a 1D, 2D or 3D device view with one value.
///
/// The driver writes 8, 16 or 32 bits at a time, so a larger value must repeat one such pattern, as zero does.
/// `Context::fill` takes any value; build one of these for a driver call of your own.
///
/// ```
/// # #[cfg(feature = "driver")] {
/// let mut picture = cuda_params::Context::host()?.pitched::<u16>((100, 50))?;
/// let block = cuda_params::Memset::new(&mut picture, 0x1234)?.blocks().next().unwrap();
/// assert_eq!((block.elementSize, block.width, block.height), (2, 100, 50));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Memset<'a> {
    dst: PhantomData<Region<'a>>,
    first: CUDA_MEMSET_NODE_PARAMS,
    /// One block for each slice, unless the slices' rows are evenly spaced.
    blocks: usize,
    block_stride: usize,
}

impl<'a> Memset<'a> {
    /// The fill of all of `dst` with `value`.
    ///
    /// # Errors
    /// [`Rule::FillElementSize`] if the value repeats no pattern of 1, 2 or 4 B, and [`Rule::FillAlignment`] if the
    /// rows are not aligned to that pattern.
    pub fn new<T: Pod>(
        dst: impl IntoView<'a, Unique, Element = T, Space = Device>,
        value: T,
    ) -> Result<Self, Violation> {
        Self::of_region(dst.into_view().region(), bytemuck::bytes_of(&value))
    }

    /// `dst` is device memory, and each of its rows is a whole number of the value's `bytes`.
    pub(crate) fn of_region(dst: Region<'a>, bytes: &[u8]) -> Result<Self, Violation> {
        let mut fill =
            Self { dst: PhantomData, first: CUDA_MEMSET_NODE_PARAMS::default(), blocks: 0, block_stride: 0 };
        if dst.layout.is_empty() {
            return Ok(fill);
        }
        let merged = merge_axes(dst.layout)?;
        let Extent { width: row_bytes, height: rows, depth } = merged.extent();
        let pitch = merged.pitch_bytes();
        (fill.blocks, fill.block_stride) = (depth, if depth > 1 { merged.slice_bytes() } else { 0 });
        let mut refusal = Rule::FillElementSize.with("the value's shortest pattern", bytes.len(), 4_u32);
        for size in [4, 2, 1] {
            let Some(pattern) =
                bytes.get(..size).filter(|&pattern| bytes.chunks(size).all(|next| next == pattern))
            else {
                continue;
            };
            let mut word = [0; 4];
            word[..size].copy_from_slice(pattern);
            fill.first = CUDA_MEMSET_NODE_PARAMS {
                dst: dst.device_ptr(),
                pitch,
                value: u32::from_le_bytes(word),
                elementSize: size as u32,
                width: row_bytes.div_ceil(size),
                height: rows,
            };
            let aligned = Rule::FillAlignment.multiple_of("slice stride", fill.block_stride, size);
            match aligned.and_then(|()| fill.first.check(&Limits::ANY_DEVICE)) {
                Ok(()) => return Ok(fill),
                Err(violation) => refusal = violation,
            }
        }
        Err(refusal)
    }

    /// The driver's structs that together make the fill; none if the view is empty.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = CUDA_MEMSET_NODE_PARAMS> + use<> {
        let first = self.first;
        let stride = self.block_stride;
        // Every slice starts inside the view, so nothing saturates.
        (0..self.blocks).map(move |slice| CUDA_MEMSET_NODE_PARAMS {
            dst: CUdeviceptr(first.dst.0.saturating_add(slice.saturating_mul(stride) as u64)),
            ..first
        })
    }
}
