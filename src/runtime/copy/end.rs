//! What can be an end of a copy.

use std::borrow::Cow;

use bytemuck::Pod;

use crate::geometry::{Axis, Extent, Origin, Pitched};
use crate::view::space::{Access, Shared, Space};
use crate::view::{Form, IntoTensor, Region, StridedRegion};
use crate::violation::{Rule, Violation};

/// What a copy reads (`A` is [`Shared`]) or writes (`A` is [`Unique`](crate::space::Unique)): `&` or `&mut` a slice, a buffer or
/// an array, a [view](crate::ViewBase), a [tensor](crate::StridedBase), or [`Boxes`](crate::Boxes).
///
/// It cannot be implemented outside this crate; implement [`IntoView`](crate::IntoView) instead.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an end of a copy with `{A}` access",
    note = "pass a view, `&` a slice, buffer or array to read it, or `&mut` to write it; elements must be `bytemuck::Pod`"
)]
pub trait IntoEnd<'a, A: Access = Shared> {
    /// The type of the elements.
    type Element: Pod;
    /// Where they live.
    type Space: Space;

    #[doc(hidden)]
    fn into_end(self) -> AnyEnd<'a>;
}

pub struct AnyEnd<'a>(pub(crate) End<'a>);

/// An end without its types.
#[expect(clippy::large_enum_variant, reason = "a copy allocates nothing for its ends")]
pub(crate) enum End<'a> {
    Box(Region<'a>),
    Tensor(StridedRegion<'a>),
    /// Each lies inside `whole`.
    Boxes {
        whole: Region<'a>,
        size: Extent,
        origins: Cow<'a, [Origin]>,
    },
}

impl<'a, A: Access, V: IntoTensor<'a, A>> IntoEnd<'a, A> for V {
    type Element = V::Element;
    type Space = V::Space;

    #[inline(always)]
    fn into_end(self) -> AnyEnd<'a> {
        AnyEnd(match self.into_tensor().0 {
            Form::Box(region) => End::Box(region),
            Form::Tensor(tensor) => End::Tensor(tensor),
        })
    }
}

impl<'a> End<'a> {
    /// The start of `memory`, which has no gaps, as one row of as many elements as `like` has.
    pub fn packed(memory: Region<'a>, like: &End) -> Result<Self, Violation> {
        let layout = Pitched::packed(like.element_bytes(), like.extent().count()?)?;
        memory.arrange(0, layout).map(Self::Box)
    }

    /// A box that tells its memory and its owner.
    pub fn memory(&self) -> Region<'a> {
        match self {
            Self::Box(region) | Self::Boxes { whole: region, .. } => *region,
            Self::Tensor(tensor) => tensor.as_box(tensor.base, Pitched::of_bytes(0)),
        }
    }

    pub fn element_bytes(&self) -> usize {
        match self {
            Self::Box(region) | Self::Boxes { whole: region, .. } => region.layout.element_bytes(),
            Self::Tensor(tensor) => tensor.axes.element_bytes(),
        }
    }

    /// That of a buffer which holds it. All but the last two axes count as depth, which saturates.
    pub fn extent(&self) -> Extent {
        match self {
            Self::Box(region) => region.layout.extent(),
            Self::Boxes { size, origins, .. } => {
                Extent { depth: size.depth.saturating_mul(origins.len()), ..*size }
            }
            Self::Tensor(tensor) => {
                let mut lengths = tensor.axes.shape().iter().rev().copied();
                let [width, height] = [(); 2].map(|()| lengths.next().unwrap_or(1));
                Extent { width, height, depth: lengths.fold(1, usize::saturating_mul) }
            }
        }
    }

    /// The box of `extent` at `origin`: in each of several boxes, and in a tensor's last three axes.
    pub fn crop(&self, origin: Origin, extent: Extent) -> Result<Self, Violation> {
        Ok(match self {
            Self::Box(region) => Self::Box(region.crop(origin, extent)?),
            Self::Boxes { whole, size, origins } => {
                size.check_contains(origin, extent)?;
                let origins = origins.iter().map(|corner| corner.plus(origin)).collect::<Result<_, _>>()?;
                Self::Boxes { whole: *whole, size: extent, origins: Cow::Owned(origins) }
            }
            Self::Tensor(tensor) => {
                let (mut part, rank) = (*tensor, tensor.axes.shape().len());
                // An axis that it lacks has the length 1.
                let mut shape = vec![1; 3_usize.saturating_sub(rank)];
                shape.extend(tensor.axes.shape());
                part.axes = part.axes.reshape(&shape)?;
                for (number, axis) in (0..shape.len()).rev().zip(Axis::ALL) {
                    let start = origin.along(axis);
                    let end = start.checked_add(extent.along(axis)).ok_or(Rule::SizeOverflow.on("origin"))?;
                    part = part.part(part.axes.slice(number, start..end)?);
                }
                Self::Tensor(part)
            }
        })
    }
}
