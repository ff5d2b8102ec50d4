//! What can be an end of a copy.

use std::borrow::Cow;
use std::ptr::with_exposed_provenance;

use bytemuck::Pod;

use crate::geometry::{Axes, Axis, Extent, List, Origin, Pitched};
use crate::view::space::{Access, Shared, Space};
use crate::view::{AnyBox, Form, IntoTensor, Region, StridedRegion};
use crate::violation::{Rule, Violation};

/// What a copy reads (`A` is [`Shared`]) or writes (`A` is [`Unique`](crate::space::Unique)): `&` or `&mut` a slice, a buffer or
/// an array, a [view](crate::ViewBase), a [tensor](crate::StridedBase), [`Boxes`](crate::Boxes), or a
/// [selection](crate::Selected).
///
/// It cannot be implemented outside this crate; implement [`IntoView`](crate::IntoView) instead.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an end of a copy with `{A}` access",
    note = "pass a view, `&` a slice, buffer or array to read it, or `&mut` to write it; elements must be `bytemuck::Pod`"
)]
pub trait IntoEnd<'a, A: Access = Shared>: Sized {
    /// The type of the elements.
    type Element: Pod;
    /// Where they live.
    type Space: Space;

    #[doc(hidden)]
    fn into_end(self) -> AnyEnd<'a>;

    #[doc(hidden)]
    #[inline(always)]
    fn try_into_box(self) -> Result<AnyBox<'a>, Self> {
        Err(self)
    }
}

pub struct AnyEnd<'a>(pub(crate) End<'a>);

/// An end without its types.
pub(crate) enum End<'a> {
    Box(Region<'a>),
    Tensor(StridedRegion<'a>),
    /// Each lies inside `whole`.
    Boxes {
        whole: Region<'a>,
        size: Extent,
        origins: Cow<'a, [Origin]>,
    },
    /// Boxes of unlike sizes, whose elements follow each other as one row of `count`. Each lies inside `whole`.
    Uneven {
        whole: Region<'a>,
        boxes: Cow<'a, [(Origin, Extent)]>,
        count: usize,
    },
    Selected(SelectedEnd<'a>),
}

/// The positions of a tensor that `count` indices name along one axis.
#[derive(Clone, Copy)]
pub(crate) struct SelectedEnd<'a> {
    pub tensor: StridedRegion<'a>,
    pub axis: usize,
    /// The memory of the list.
    pub indices: Region<'a>,
    pub list: List,
    pub count: usize,
    /// Whether it is half of a pair that may name one position in both.
    pub may_meet: bool,
}

/// The bits of each of `count` indices.
///
/// # Safety
/// The host may read so many from `list` for as long as the result is used.
pub(super) unsafe fn read_list(list: List, count: usize) -> impl ExactSizeIterator<Item = u64> {
    let narrow = with_exposed_provenance::<u32>(list.address);
    let wide = with_exposed_provenance::<u64>(list.address);
    // SAFETY: the host may read `count` indices there.
    (0..count).map(move |place| unsafe {
        if list.index.bytes() == 4 {
            narrow.add(place).read_unaligned().into()
        } else {
            wide.add(place).read_unaligned()
        }
    })
}

impl SelectedEnd<'_> {
    /// The bits of each index if they lie in a slice, and none otherwise.
    pub fn checked(&self) -> impl ExactSizeIterator<Item = u64> {
        // SAFETY: the slice is borrowed.
        unsafe { read_list(self.list, if self.list.is_checked { self.count } else { 0 }) }
    }

    /// Its axes, if every index were 0.
    pub fn axes(&self) -> Result<Axes, Violation> {
        self.tensor.axes.repeating(self.axis, self.count)
    }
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

    #[inline(always)]
    fn try_into_box(self) -> Result<AnyBox<'a>, Self> {
        self.into_box()
    }
}

impl<'a> End<'a> {
    /// From the result of `try_into_box`.
    #[inline(always)]
    pub fn of<A: Access>(end: Result<AnyBox<'a>, impl IntoEnd<'a, A>>) -> Self {
        end.map_or_else(|other| other.into_end().0, |plain| Self::Box(plain.0))
    }

    /// The start of `memory`, which has no gaps, as one row of as many elements as `like` has.
    pub fn packed(memory: Region<'a>, like: &End) -> Result<Self, Violation> {
        let layout = Pitched::packed(like.element_bytes(), like.extent().count()?)?;
        memory.arrange(0, layout).map(Self::Box)
    }

    /// A box that tells its memory and its owner.
    pub fn memory(&self) -> Region<'a> {
        match self {
            Self::Box(region) | Self::Boxes { whole: region, .. } | Self::Uneven { whole: region, .. } => {
                *region
            }
            Self::Tensor(tensor) | Self::Selected(SelectedEnd { tensor, .. }) => {
                tensor.as_box(tensor.base, Pitched::of_bytes(0))
            }
        }
    }

    pub fn element_bytes(&self) -> usize {
        match self {
            Self::Tensor(tensor) | Self::Selected(SelectedEnd { tensor, .. }) => tensor.axes.element_bytes(),
            _ => self.memory().layout.element_bytes(),
        }
    }

    /// The memory of its indices, unless it has none or they have been checked.
    pub fn unchecked_indices(&self) -> Option<Region<'a>> {
        match self {
            Self::Selected(chosen) if !chosen.list.is_checked => Some(chosen.indices),
            _ => None,
        }
    }

    /// The shape as its maker would write it: a box has only the axes that it needs.
    pub fn shape(&self) -> Vec<usize> {
        match self {
            Self::Tensor(tensor) => tensor.axes.shape().to_vec(),
            Self::Selected(SelectedEnd { tensor, axis, count, .. }) => {
                let mut shape = tensor.axes.shape().to_vec();
                shape[*axis] = *count;
                shape
            }
            _ => {
                let Extent { width, height, depth } = self.extent();
                [depth, height].into_iter().skip_while(|&length| length == 1).chain([width]).collect()
            }
        }
    }

    /// That of a buffer which holds it. All but the last two axes count as depth, which saturates.
    pub fn extent(&self) -> Extent {
        match self {
            Self::Box(region) => region.layout.extent(),
            Self::Boxes { size, origins, .. } => {
                Extent { depth: size.depth.saturating_mul(origins.len()), ..*size }
            }
            Self::Uneven { count, .. } => Extent::from(*count),
            Self::Tensor(_) | Self::Selected(_) => {
                let mut lengths = self.shape().into_iter().rev();
                let [width, height] = [(); 2].map(|()| lengths.next().unwrap_or(1));
                Extent { width, height, depth: lengths.fold(1, usize::saturating_mul) }
            }
        }
    }

    /// The box of `extent` at `origin`: in each of several boxes, and in a tensor's last three axes.
    pub fn crop(&self, origin: Origin, extent: Extent) -> Result<Self, Violation> {
        let in_each = |whole, boxes: &mut dyn Iterator<Item = (Origin, Extent)>| {
            let origins =
                boxes.map(|(corner, size)| size.check_contains(origin, extent).and(corner.plus(origin)));
            Ok(Self::Boxes { whole, size: extent, origins: origins.collect::<Result<_, Violation>>()? })
        };
        match self {
            Self::Box(region) => region.crop(origin, extent).map(Self::Box),
            Self::Boxes { whole, size, origins } => {
                in_each(*whole, &mut origins.iter().map(|&corner| (corner, *size)))
            }
            Self::Uneven { whole, boxes, .. } => in_each(*whole, &mut boxes.iter().copied()),
            Self::Tensor(tensor) => crop_tensor(tensor, origin, extent, None).map(Self::Tensor),
            Self::Selected(chosen) => {
                let mut part = *chosen;
                part.tensor = crop_tensor(&chosen.tensor, origin, extent, Some(&mut part))?;
                Ok(Self::Selected(part))
            }
        }
    }
}

/// Along the axis of a `selection`, it is the list that is cut.
fn crop_tensor<'a>(
    tensor: &StridedRegion<'a>,
    origin: Origin,
    extent: Extent,
    mut selection: Option<&mut SelectedEnd>,
) -> Result<StridedRegion<'a>, Violation> {
    // An axis that it lacks has the length 1.
    let added = 3_usize.saturating_sub(tensor.axes.shape().len());
    let shape = [&[1; 3][..added], tensor.axes.shape()].concat();
    let mut part = StridedRegion { axes: tensor.axes.reshape(&shape)?, ..*tensor };
    selection.iter_mut().for_each(|chosen| chosen.axis += added);
    for (number, axis) in (0..shape.len()).rev().zip(Axis::ALL) {
        let start = origin.along(axis);
        let end = start.checked_add(extent.along(axis)).ok_or(Rule::SizeOverflow.on("origin"))?;
        match selection.as_mut().filter(|chosen| chosen.axis == number) {
            Some(chosen) => {
                Rule::OutOfBounds.at_most("the range's end", end, chosen.count)?;
                (chosen.list, chosen.count) = (chosen.list.from(start), end - start);
            }
            None => part = part.part(part.axes.slice(number, start..end)?),
        }
    }
    Ok(part)
}
