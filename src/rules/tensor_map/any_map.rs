//! The arguments of the three encoders in one form.

use super::units::PIECE_BYTES;
use crate::geometry::{mul_add, no_overflow};
use crate::raw::*;
use crate::violation::Violation;

pub(super) const MOST_RANK: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AnyMap {
    /// The box of an im2col map is its channels and its pixels.
    pub args: TensorMapTiledArgs,
    pub im2col: Option<Corners>,
}

/// Where the filter of an im2col map may lie, along W, H and D.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Corners {
    pub lower: [i32; 3],
    pub upper: [i32; 3],
    pub wide: Option<CUtensorMapIm2ColWideMode>,
}

/// One spatial axis of an im2col map.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    /// Its number among the tensor's axes.
    pub axis: usize,
    pub lower: i64,
    pub upper: i64,
    /// The filter's positions end before this one.
    pub end: i64,
}

impl From<TensorMapTiledArgs> for AnyMap {
    fn from(args: TensorMapTiledArgs) -> Self {
        Self { args, im2col: None }
    }
}

/// The fields that the tiled and the im2col arguments share.
macro_rules! convert {
    ($from:expr, $to:ident { $($own:tt)* }) => {
        $to {
            tensorDataType: $from.tensorDataType,
            tensorRank: $from.tensorRank,
            globalAddress: $from.globalAddress,
            globalDim: $from.globalDim,
            globalStrides: $from.globalStrides,
            elementStrides: $from.elementStrides,
            interleave: $from.interleave,
            swizzle: $from.swizzle,
            l2Promotion: $from.l2Promotion,
            oobFill: $from.oobFill,
            $($own)*
        }
    };
}

impl From<TensorMapIm2colArgs> for AnyMap {
    fn from(raw: TensorMapIm2colArgs) -> Self {
        let args = convert!(
            raw,
            TensorMapTiledArgs { boxDim: [raw.channelsPerPixel, raw.pixelsPerColumn, 0, 0, 0] }
        );
        Self {
            args,
            im2col: Some(Corners {
                lower: raw.pixelBoxLowerCorner,
                upper: raw.pixelBoxUpperCorner,
                wide: None,
            }),
        }
    }
}

impl From<TensorMapIm2colWideArgs> for AnyMap {
    fn from(TensorMapIm2colWideArgs { args, mode, .. }: TensorMapIm2colWideArgs) -> Self {
        let [lower, upper] =
            [args.pixelBoxLowerCorner, args.pixelBoxUpperCorner].map(|corner| [corner[0], 0, 0]);
        Self { im2col: Some(Corners { lower, upper, wide: Some(mode) }), ..args.into() }
    }
}

impl TensorMapIm2colArgs {
    /// With the box of `args` as channels and pixels.
    pub(crate) fn new(args: &TensorMapTiledArgs, lower: [i32; 3], upper: [i32; 3]) -> Self {
        convert!(
            args,
            Self {
                pixelBoxLowerCorner: lower,
                pixelBoxUpperCorner: upper,
                channelsPerPixel: args.boxDim[0],
                pixelsPerColumn: args.boxDim[1],
                _pad0: Padding::default(),
            }
        )
    }
}

impl AnyMap {
    pub(super) fn rank(&self) -> usize {
        (self.args.tensorRank as usize).min(MOST_RANK)
    }

    pub(super) fn is_interleaved(&self) -> bool {
        self.args.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE
    }

    pub fn wide_mode(&self) -> Option<CUtensorMapIm2ColWideMode> {
        self.im2col?.wide
    }

    /// The axis of the channels, or if they are interleaved, of their groups.
    pub fn channel_axis(&self) -> usize {
        if self.is_interleaved() { self.rank().saturating_sub(2) } else { 0 }
    }

    /// The values that one step along axis 0 moves past.
    pub fn values_per_step(&self) -> Result<usize, Violation> {
        let group_bytes = self.args.interleave.group_bytes();
        let bits = self.args.tensorDataType.bits()?;
        Ok(group_bytes.and_then(|bytes| bytes.saturating_mul(8).checked_div(bits)).unwrap_or(1))
    }

    /// The spatial axes, W first. A tiled map has none.
    pub(super) fn sweeps(&self) -> impl Iterator<Item = Sweep> + use<> {
        let sizes = self.args.globalDim;
        let channels = self.channel_axis();
        let axes = (0..self.rank().saturating_sub(1)).filter(move |&axis| axis != channels);
        let corners =
            self.im2col.into_iter().flat_map(|corners| corners.lower.into_iter().zip(corners.upper));
        axes.zip(corners).map(move |(axis, (lower, upper))| Sweep {
            axis,
            lower: lower.into(),
            upper: upper.into(),
            end: sizes[axis].cast_signed().saturating_add(upper.into()),
        })
    }

    /// The length and the stride of each axis but the first.
    pub(super) fn outer_axes(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let sizes = self.args.globalDim.into_iter().take(self.rank()).skip(1);
        sizes.zip(self.args.globalStrides).map(|(size, stride)| (size as usize, stride as usize))
    }

    /// The bytes along axis 0.
    pub fn row_bytes(&self) -> Result<usize, Violation> {
        let values = (self.args.globalDim[0] as usize).checked_mul(self.values_per_step()?);
        self.args.tensorDataType.bytes(no_overflow("row size", values)?)
    }

    /// Bytes from the base to the end of the last element.
    pub fn span_bytes(&self) -> Result<usize, Violation> {
        self.outer_axes().try_fold(self.row_bytes()?, |span, (size, stride)| {
            no_overflow("span", mul_add(size.saturating_sub(1), stride, span))
        })
    }

    /// Bytes from the base to the last that a kernel can reach.
    pub fn reach_bytes(&self, stores: bool) -> Result<usize, Violation> {
        no_overflow("span", self.span_bytes()?.checked_next_multiple_of(if stores { PIECE_BYTES } else { 1 }))
    }

    /// The box as it lies in shared memory: the values in a row, and the rows along each further axis.
    pub(super) fn box_shape(&self) -> Result<[usize; MOST_RANK], Violation> {
        let mut shape = [1; MOST_RANK];
        let sizes = self.args.boxDim;
        if self.im2col.is_some() {
            let is_fixed = self.wide_mode() == Some(CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128);
            (shape[0], shape[1]) = (sizes[0] as usize, if is_fixed { 128 } else { sizes[1] as usize });
        } else {
            for (axis, step) in self.args.elementStrides.into_iter().enumerate().take(self.rank()) {
                shape[axis] = sizes[axis].div_ceil(step.max(1)) as usize;
            }
            shape[0] = shape[0].saturating_mul(self.values_per_step()?);
        }
        Ok(shape)
    }

    /// The bytes from one row of a box to the next in shared memory, and those of the whole box.
    pub(super) fn shared_sizes(&self) -> Result<(usize, usize), Violation> {
        let data_type = self.args.tensorDataType;
        let [values, rows @ ..] = self.box_shape()?;
        let row = if data_type.is_padded() { values } else { data_type.bytes(values)? };
        let span = self.args.swizzle.pattern().map_or(1, |pattern| pattern.span_bytes);
        let pitch = if self.is_interleaved() { row } else { row.max(span) };
        let bytes = rows.into_iter().try_fold(pitch, usize::checked_mul);
        Ok((pitch, no_overflow("box size", bytes.and_then(|bytes| bytes.checked_next_multiple_of(span)))?))
    }
}
