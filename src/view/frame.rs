//! Video frames in linear memory, as one view for each plane.

use core::marker::PhantomData;

use super::space::{Access, Linear};
use super::{IntoView, Region, ViewBase};
use crate::format::{Channel, Encoding, Format};
use crate::geometry::{Extent, Pitched, mul_add, no_overflow};
use crate::raw::{self, CUarray_format};
use crate::violation::{Rule, Violation};

/// The layout of a video frame with `PLANES` planes of `C` samples.
///
/// Planes are packed and follow each other unless told otherwise. Chroma sizes round up. The planes are views, to copy
/// or to make textures on. For a frame in a decoder's device memory, `DeviceBuffer::from_raw` has a whole example.
///
/// ```
/// use cuda_params::Frame;
///
/// let surface = vec![0_u8; 1 << 19];
/// let frame = Frame::nv12((640, 360)).pitch_bytes(640).offsets_bytes([0, 262_144]);
/// let (luma, chroma) = frame.planes(&surface[..])?;
/// assert_eq!((luma.extent(), chroma.extent()), ((640, 360).into(), (320, 180).into()));
/// # Ok::<(), cuda_params::Violation>(())
/// ```
#[doc(alias("NV12", "P010", "I420", "YUV"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Frame<C, const PLANES: usize> {
    format: CUarray_format,
    picture: Extent,
    /// The origin and the size of the part that the planes show.
    shown: ((usize, usize), Extent),
    /// An error is kept for the call that uses them.
    pitches: Option<Result<[usize; PLANES], Violation>>,
    offsets: Option<[usize; PLANES]>,
    sample: PhantomData<C>,
}

macro_rules! frames {
    ($($sample:ty, $planes:literal { $($(#[$meta:meta])* $name:ident = $format:ident,)* })*) => {$(
        impl Frame<$sample, $planes> {$(
            $(#[$meta])*
            pub fn $name(picture: (usize, usize)) -> Self {
                Self { format: raw::$format, picture: picture.into(), shown: ((0, 0), picture.into()), pitches: None, offsets: None, sample: PhantomData }
            }
        )*}
    )*};
}

frames! {
    u8, 2 {
        /// 8-bit 4:2:0 with interleaved chroma.
        nv12 = CU_AD_FORMAT_NV12,
        /// 8-bit 4:2:2 with interleaved chroma.
        nv16 = CU_AD_FORMAT_NV16,
    }
    u16, 2 {
        /// 4:2:0 with interleaved chroma in 16-bit words: P010, and P016 too.
        p010 = CU_AD_FORMAT_P010,
    }
    u8, 3 {
        /// Planar 8-bit 4:2:0.
        yuv420 = CU_AD_FORMAT_UINT8_PLANAR_420,
        /// Planar 8-bit 4:4:4.
        yuv444 = CU_AD_FORMAT_UINT8_PLANAR_444,
    }
    u16, 3 {
        /// Planar 4:2:0 in 16-bit words.
        yuv420_16 = CU_AD_FORMAT_UINT16_PLANAR_420,
        /// Planar 4:4:4 in 16-bit words.
        yuv444_16 = CU_AD_FORMAT_UINT16_PLANAR_444,
    }
}

impl<C: Channel, const PLANES: usize> Frame<C, PLANES> {
    /// One pitch for every plane.
    ///
    /// Planar 4:2:0 comes in two layouts, so its planes are then refused with [`Rule::AmbiguousPitch`]. Say which it is,
    /// with [`luma_pitch_bytes`](Self::luma_pitch_bytes) or [`pitches_bytes`](Self::pitches_bytes).
    pub fn pitch_bytes(self, pitch: usize) -> Self {
        if self.has_narrow_chroma() {
            return Self { pitches: Some(Err(Rule::AmbiguousPitch.with("pitch", pitch, 0_u32))), ..self };
        }
        self.pitches_bytes([pitch; PLANES])
    }

    /// The luma's pitch, with each chroma plane's in proportion to its rows, as decoders and NVENC have it.
    ///
    /// For planar 4:2:0 that is half, rounded up to whole samples. For the other formats it is the same.
    pub fn luma_pitch_bytes(self, pitch: usize) -> Self {
        let samples = pitch.div_ceil(2).div_ceil(size_of::<C>());
        let chroma = if self.has_narrow_chroma() { samples.saturating_mul(size_of::<C>()) } else { pitch };
        self.pitches_bytes(core::array::from_fn(|plane| if plane == 0 { pitch } else { chroma }))
    }

    /// A pitch for each plane.
    pub fn pitches_bytes(self, pitches: [usize; PLANES]) -> Self {
        Self { pitches: Some(Ok(pitches)), ..self }
    }

    /// Where each plane starts. An offset need not be whole rows.
    pub fn offsets_bytes(self, offsets: [usize; PLANES]) -> Self {
        Self { offsets: Some(offsets), ..self }
    }

    /// A part of the picture, on every plane of the same buffer. Pitches and offsets are always those of the whole
    /// picture.
    ///
    /// ```
    /// use cuda_params::Frame;
    ///
    /// let surface = vec![0_u8; 1 << 20];
    /// let face = Frame::yuv420((640, 360)).luma_pitch_bytes(768).crop((100, 50), (64, 48))?;
    /// let [y, u, _] = face.planes(&surface[..])?;
    /// assert_eq!((y.extent(), u.extent()), ((64, 48).into(), (32, 24).into()));
    /// # Ok::<(), cuda_params::Violation>(())
    /// ```
    ///
    /// # Errors
    /// [`Rule::OutOfBounds`] if it leaves the picture, and [`Rule::WithinChroma`] if it starts within a chroma sample.
    pub fn crop(self, (x, y): (usize, usize), size: (usize, usize)) -> Result<Self, Violation> {
        let (across, down) = self.chroma_step();
        let ((left, top), shown) = self.shown;
        shown.check_contains((x, y).into(), size.into())?;
        Rule::WithinChroma.multiple_of("x", x, across)?;
        Rule::WithinChroma.multiple_of("y", y, down)?;
        // Both sums lie within the picture.
        let part = Self { shown: ((left.saturating_add(x), top.saturating_add(y)), size.into()), ..self };
        part.layouts().map(|_| part)
    }

    /// The bytes that a buffer needs to hold the frame.
    ///
    /// # Errors
    /// [`Rule::PitchBelowRow`], [`Rule::AmbiguousPitch`] and [`Rule::SizeOverflow`].
    pub fn span_bytes(&self) -> Result<usize, Violation> {
        self.layouts()?.into_iter().try_fold(0, |span: usize, (offset, layout)| {
            Ok(span.max(no_overflow("span", offset.checked_add(layout.span_bytes()))?))
        })
    }

    /// Whether a row of a chroma plane takes half the bytes of the luma's.
    fn has_narrow_chroma(&self) -> bool {
        PLANES == 3 && self.chroma_step().0 == 2
    }

    /// The pixels that share one chroma sample, across and down.
    fn chroma_step(&self) -> (usize, usize) {
        match Format::named(self.format).map(Format::encoding) {
            Ok(Encoding::Planar { chroma_step: (across, down), .. }) => (across.into(), down.into()),
            _ => (1, 1),
        }
    }

    fn layouts(&self) -> Result<[(usize, Pitched); PLANES], Violation> {
        let format = Format::named(self.format)?;
        let mut planes = [(0, Pitched::packed(0, 0)?); PLANES];
        let mut next = Some(0);
        for (index, plane) in planes.iter_mut().enumerate() {
            let (plane_format, extent) = format.plane(index, self.picture)?;
            let element = size_of::<C>().saturating_mul(plane_format.channels() as usize);
            let layout = match self.pitches {
                Some(pitches) => Pitched::new(element, extent, pitches?[index], extent.height)?,
                None => Pitched::packed(element, extent)?,
            };
            let offset = no_overflow("plane offset", self.offsets.map(|offsets| offsets[index]).or(next))?;
            next = mul_add(layout.pitch_bytes(), extent.height, offset);
            // What lies before the origin scales like any picture.
            let (_, before) = format.plane(index, self.shown.0.into())?;
            let (start, shown) =
                layout.crop((before.width, before.height), format.plane(index, self.shown.1)?.1)?;
            *plane = (no_overflow("plane offset", offset.checked_add(start))?, shown);
        }
        Ok(planes)
    }

    /// The planes within `buffer`, which share no byte.
    fn regions<'a>(&self, buffer: Region<'a>) -> Result<[Region<'a>; PLANES], Violation> {
        let mut planes = [buffer; PLANES];
        for (index, (offset, layout)) in self.layouts()?.into_iter().enumerate() {
            let plane = buffer.arrange(offset, layout)?;
            if let Some(earlier) =
                planes[..index].iter().position(|other| other.place().overlaps(&plane.place()))
            {
                return Err(Rule::PlanesOverlap.with("plane", index, earlier));
            }
            planes[index] = plane;
        }
        Ok(planes)
    }
}

impl<C: Channel> Frame<C, 2> {
    /// The luma plane and the interleaved chroma plane of the frame in `buffer`.
    ///
    /// # Errors
    /// [`Rule::BufferTooShort`], [`Rule::PitchBelowRow`], and [`Rule::PlanesOverlap`].
    #[expect(clippy::type_complexity)]
    pub fn planes<'a, S: Linear, A: Access>(
        &self,
        buffer: impl IntoView<'a, A, Space = S>,
    ) -> Result<(ViewBase<'a, C, S, A>, ViewBase<'a, [C; 2], S, A>), Violation> {
        let [luma, chroma] = self.regions(buffer.into_view().region)?;
        Ok((ViewBase::<C, S, A>::part(luma), ViewBase::<C, S, A>::part(chroma)))
    }
}

impl<C: Channel> Frame<C, 3> {
    /// The Y, U and V planes of the frame in `buffer`.
    ///
    /// # Errors
    /// [`Rule::BufferTooShort`], [`Rule::PitchBelowRow`], [`Rule::AmbiguousPitch`], and [`Rule::PlanesOverlap`].
    pub fn planes<'a, S: Linear, A: Access>(
        &self,
        buffer: impl IntoView<'a, A, Space = S>,
    ) -> Result<[ViewBase<'a, C, S, A>; 3], Violation> {
        Ok(self.regions(buffer.into_view().region)?.map(ViewBase::<C, S, A>::part))
    }
}
