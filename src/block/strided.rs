//! A checked copy between tensors, which one block may be unable to say.

use super::Transfer;
use crate::geometry::{Axes, Extent, Mapping, Pitched};
use crate::view::{Form, Region, StridedRegion};
use crate::violation::{Side, Violation};

/// Any checked copy.
#[derive(Clone, Copy, Debug)]
pub(crate) enum AnyCopy<'a> {
    Block(Transfer<'a>),
    Strided(StridedCopy<'a>),
    Array(ArrayCopy<'a>),
}

/// A copy between linear memory that is not empty, and whose ends share no byte.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StridedCopy<'a> {
    pub mapping: Mapping,
    /// For each side, a box that tells its memory and owner, and holds its bytes. It holds others' too, so it is
    /// never copied.
    pub covers: [Region<'a>; 2],
}

/// A copy between an array and a tensor that is no box. It is not empty.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ArrayCopy<'a> {
    pub array: Region<'a>,
    pub array_side: Side,
    /// Its shape is the array's depth, height and width.
    pub tensor: StridedRegion<'a>,
}

impl Form<'_> {
    /// The shape as its maker would write it: a box has only the axes that it needs.
    pub fn shape(&self) -> impl Iterator<Item = usize> {
        let axes = self.tensor().axes;
        let unneeded = if let Self::Box(_) = self { leading_ones(axes.shape()).min(2) } else { 0 };
        (unneeded..axes.shape().len()).map(move |axis| axes.shape()[axis])
    }

    /// Whether it is one row with no gaps, and so takes any shape.
    fn is_flat(&self) -> bool {
        match self {
            Self::Box(region) => {
                !region.is_array() && region.layout.extent() == region.layout.extent().width.into()
            }
            Self::Tensor(StridedRegion { axes, .. }) => {
                axes.shape().len() <= 1
                    && axes.long_axes().all(|axis| axis.1.cast_unsigned() == axes.element_bytes())
            }
        }
    }
}

impl<'a> StridedRegion<'a> {
    /// A box that tells its memory and owner, and holds its bytes and perhaps others'.
    pub fn cover(&self) -> Region<'a> {
        if self.axes.is_empty() {
            self.as_box(self.base, Pitched::of_bytes(0))
        } else {
            StridedCopy::new(self, self).covers[0]
        }
    }
}

fn leading_ones(shape: &[usize]) -> usize {
    shape.iter().take_while(|&&length| length == 1).count()
}

/// The axes of both ends, if their shapes agree. Beside a box, which has three, axes of length 1 do not count.
fn agreed(ends: &[Form; 2]) -> Option<[Axes; 2]> {
    let [src, dst] = ends.map(|end| end.tensor().axes);
    let are_equal = if ends.iter().any(|end| matches!(end, Form::Box(_))) {
        src.shape()
            .iter()
            .filter(|&&length| length != 1)
            .eq(dst.shape().iter().filter(|&&length| length != 1))
    } else {
        src.shape()[leading_ones(src.shape())..] == dst.shape()[leading_ones(dst.shape())..]
    };
    match ends {
        _ if are_equal => Some([src, dst]),
        [_, end] if end.is_flat() => Some([src, dst.reshape(src.shape()).ok()?]),
        [end, _] if end.is_flat() => Some([src.reshape(dst.shape()).ok()?, dst]),
        _ => None,
    }
}

impl<'a> AnyCopy<'a> {
    /// Pairs an end that may be read with one that may be written, of one element type. It gives `None` if a
    /// tensor's shape is not the other end's.
    #[inline]
    pub fn new(ends: &[Form<'a>; 2]) -> Result<Option<Self>, Violation> {
        match *ends {
            [Form::Box(src), Form::Box(dst)] => Ok(Some(Self::Block(Transfer::new(src, dst)?))),
            _ => agreed(ends).map(|axes| Self::with_tensor(ends, axes)).transpose(),
        }
    }

    fn with_tensor(ends: &[Form<'a>; 2], axes: [Axes; 2]) -> Result<Self, Violation> {
        let [src, dst] = [0, 1].map(|side| StridedRegion { axes: axes[side], ..ends[side].tensor() });
        match *ends {
            [Form::Box(array), _] if array.is_array() => Self::with_array(array, Side::Source, dst),
            [_, Form::Box(array)] if array.is_array() => Self::with_array(array, Side::Destination, src),
            _ if src.axes.is_empty() => Ok(Self::Block(Transfer::new(src.cover(), dst.cover())?)),
            _ => {
                let copy = StridedCopy::new(&src, &dst);
                Ok(copy.as_block().map_or(Self::Strided(copy), Self::Block))
            }
        }
    }

    fn with_array(array: Region<'a>, array_side: Side, tensor: StridedRegion<'a>) -> Result<Self, Violation> {
        let Extent { width, height, depth } = array.layout.extent();
        let tensor = StridedRegion { axes: tensor.axes.reshape(&[depth, height, width])?, ..tensor };
        match tensor.axes.to_box() {
            Ok(layout) if layout.extent() == array.layout.extent() => {
                let [src, dst] = array_side.pair(array, tensor.as_box(tensor.base, layout));
                Ok(Self::Block(Transfer::new(src, dst)?))
            }
            _ => Ok(Self::Array(ArrayCopy { array, array_side, tensor })),
        }
    }

    /// For each side, a box that tells its memory and owner, and holds its bytes.
    #[inline]
    pub fn covers(&self) -> [Region<'a>; 2] {
        match self {
            Self::Block(transfer) => transfer.ends().map(|end| *end),
            Self::Strided(copy) => copy.covers,
            Self::Array(ArrayCopy { array, array_side, tensor }) => array_side.pair(*array, tensor.cover()),
        }
    }
}

impl<'a> StridedCopy<'a> {
    /// The tensors are as [`Mapping::new`] demands.
    pub fn new(src: &StridedRegion<'a>, dst: &StridedRegion<'a>) -> Self {
        let mapping = Mapping::new([src.base, dst.base], &src.axes, &dst.axes);
        let cover = |end: &StridedRegion<'a>, side| {
            let (base, layout) = mapping.cover(side);
            end.as_box(base, layout)
        };
        Self { mapping, covers: [cover(src, Side::Source), cover(dst, Side::Destination)] }
    }

    /// The same copy as one block, if one can say it.
    pub fn as_block(&self) -> Option<Transfer<'a>> {
        self.block(self.mapping.starts, self.mapping.as_boxes()?).ok()
    }

    /// The same copy as blocks, which for some copies are as many as the elements.
    pub fn blocks(&self) -> impl Iterator<Item = Result<Transfer<'a>, Violation>> {
        let (layouts, starts) = self.mapping.boxes();
        starts.map(move |starts| self.block(starts, layouts))
    }

    fn block(&self, starts: [usize; 2], layouts: [Pitched; 2]) -> Result<Transfer<'a>, Violation> {
        let [src, dst] =
            [0, 1].map(|side| Region { base: starts[side], layout: layouts[side], ..self.covers[side] });
        Transfer::new(src, dst)
    }

    /// [`Mapping::chunks`], in any order.
    pub fn chunks<F: Fn(usize) -> usize>(
        &self,
        side: Side,
        most_bytes: F,
    ) -> impl Iterator<Item = Self> + use<'a, F> {
        let covers = self.covers;
        self.mapping.in_order_of(side).chunks(side, most_bytes).map(move |mapping| Self { mapping, covers })
    }

    /// [`Mapping::by_way_of`] the start of `middle`, for one of the [`chunks`](Self::chunks) of `side`.
    ///
    /// # Panics
    /// If `middle` is too small.
    pub fn by_way_of<'b>(&self, side: Side, middle: Region<'b>) -> [StridedCopy<'b>; 2]
    where
        'a: 'b,
    {
        assert!(self.mapping.bytes(side) <= middle.layout.row_bytes(), "a chunk fits its staging buffer");
        let [first, second] = self.mapping.by_way_of(side, middle.base);
        [
            StridedCopy { mapping: first, covers: [self.covers[0], middle] },
            StridedCopy { mapping: second, covers: [middle, self.covers[1]] },
        ]
    }
}
