//! From checked geometry to the arguments of OpenCL's rectangle calls.

use crate::geometry::{Axis, Extent, Origin, Pitched, no_overflow, pitched_overlap};
use crate::violation::{Rule, Side, Violation};

/// A box in an OpenCL buffer: a layout, and the byte at which it starts.
///
/// A [`Pitched`], such as a view's [`layout`](crate::ViewBase::layout), converts to a box at byte 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rect {
    /// Bytes from the start of the buffer to the first element.
    pub offset_bytes: usize,
    /// The extent and the pitches.
    pub layout: Pitched,
}

impl From<Pitched> for Rect {
    fn from(layout: Pitched) -> Self {
        Self { offset_bytes: 0, layout }
    }
}

impl Rect {
    /// The box of `extent` that starts at `origin` in this one.
    pub fn crop(self, origin: impl Into<Origin>, extent: impl Into<Extent>) -> Result<Self, Violation> {
        let (offset, layout) = self.layout.crop(origin, extent)?;
        Ok(Self { offset_bytes: no_overflow("offset", self.offset_bytes.checked_add(offset))?, layout })
    }

    /// The box as one end of a copy, if it fits its buffer. A single row takes the `other` end's shape.
    fn fitted(self, buffer_bytes: usize, other: Extent) -> Result<Self, Violation> {
        let end = no_overflow("span", self.offset_bytes.checked_add(self.layout.span_bytes()))?;
        Rule::BufferTooShort.at_least("buffer", buffer_bytes, end)?;
        let is_row = self.layout.extent() == self.layout.extent().width.into();
        if is_row && self.layout.extent() != other {
            return Ok(Self { layout: self.layout.reshape(other)?, ..self });
        }
        Ok(self)
    }
}

/// The arguments that place one end of a rectangle call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct RectEnd {
    /// The first element's place in bytes, rows and slices.
    pub origin: [usize; 3],
    /// Bytes from one row to the next. Never 0, and never below `region[0]`.
    pub row_pitch: usize,
    /// Bytes from one slice to the next: whole rows, and at least `region[1]` of them.
    pub slice_pitch: usize,
}

impl RectEnd {
    #[expect(clippy::arithmetic_side_effects, reason = "a box that is not empty has no pitch of 0")]
    fn of(Rect { offset_bytes: base, layout }: Rect) -> Result<Self, Violation> {
        let row_pitch = layout.pitch_bytes();
        let slice_pitch = no_overflow("slice pitch", row_pitch.checked_mul(layout.slice_height()))?;
        let origin = [base % row_pitch, base % slice_pitch / row_pitch, base / slice_pitch];
        Ok(Self { origin, row_pitch, slice_pitch })
    }
}

/// The arguments of `clEnqueueReadBufferRect`, `clEnqueueWriteBufferRect` or `clEnqueueCopyBufferRect`.
///
/// OpenCL refuses an empty region, so an empty copy is `None`: make no call.
///
/// ```
/// use cuda_params::Pitched;
/// use cuda_params::interop::opencl::{Rect, RectCopy};
///
/// let frame = Pitched::packed(4, (1920, 1080))?;
/// let tile = Pitched::new(4, (600, 480), 2560, 480)?;
/// let part = Rect::from(frame).crop((100, 50), tile.extent())?;
/// let copy = RectCopy::new(part, frame.span_bytes(), tile, tile.span_bytes())?.expect("not empty");
/// assert_eq!(copy.region, [2400, 480, 1]);
/// assert_eq!((copy.src.origin, copy.src.row_pitch, copy.dst.row_pitch), ([400, 50, 0], 7680, 2560));
/// # Ok::<(), cuda_params::Violation>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct RectCopy {
    /// The end that is read: the buffer in a read, the host in a write.
    pub src: RectEnd,
    /// The end that is written.
    pub dst: RectEnd,
    /// The size of the box in bytes, rows and slices.
    pub region: [usize; 3],
}

impl RectCopy {
    /// A copy between two separate buffers, or a buffer and host memory, of the given sizes.
    ///
    /// The ends have one element size and one extent, or one is a single row with as many elements as
    /// the other.
    pub fn new(
        src: impl Into<Rect>,
        src_buffer_bytes: usize,
        dst: impl Into<Rect>,
        dst_buffer_bytes: usize,
    ) -> Result<Option<Self>, Violation> {
        let at_src = Violation::at(Side::Source);
        let at_dst = Violation::at(Side::Destination);
        let src = src.into();
        let dst = dst.into();
        Rule::ElementSize
            .equal("element size", src.layout.element_bytes(), dst.layout.element_bytes())
            .map_err(&at_src)?;
        let dst = dst.fitted(dst_buffer_bytes, src.layout.extent()).map_err(&at_dst)?;
        let src = src.fitted(src_buffer_bytes, dst.layout.extent()).map_err(&at_src)?;
        for axis in Axis::ALL {
            Rule::ExtentMismatch
                .equal(axis.size_name(), src.layout.extent().along(axis), dst.layout.extent().along(axis))
                .map_err(&at_src)?;
        }
        if src.layout.is_empty() {
            return Ok(None);
        }
        let Extent { height, depth, .. } = src.layout.extent();
        Ok(Some(Self {
            src: RectEnd::of(src).map_err(at_src)?,
            dst: RectEnd::of(dst).map_err(at_dst)?,
            region: [src.layout.row_bytes(), height, depth],
        }))
    }

    /// A copy from one place in `whole` to another.
    ///
    /// Within one buffer OpenCL demands equal pitches, which this gives, and boxes that share no byte.
    /// If `whole` starts at an offset, a driver may see an overlap where there is none;
    /// [`copy_within`](super::copy_within) copes with that.
    pub fn within(
        whole: impl Into<Rect>,
        buffer_bytes: usize,
        from: impl Into<Origin>,
        to: impl Into<Origin>,
        extent: impl Into<Extent>,
    ) -> Result<Option<Self>, Violation> {
        let whole = whole.into();
        let extent = extent.into();
        let src = whole.crop(from, extent).map_err(Violation::at(Side::Source))?;
        let dst = whole.crop(to, extent).map_err(Violation::at(Side::Destination))?;
        let copy = Self::new(src, buffer_bytes, dst, buffer_bytes)?;
        if pitched_overlap((src.offset_bytes, &src.layout), (dst.offset_bytes, &dst.layout)) {
            return Err(Rule::Overlap.on("source and destination"));
        }
        Ok(copy)
    }
}
