//! A tensor's positions along one axis, named by indices, as an end of a copy.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::end::{AnyEnd, End, IntoEnd, SelectedEnd};
use crate::geometry::{IndexType, List};
use crate::runtime::error::Error;
use crate::view::space::{Access, Linear, Shared, Unique};
use crate::view::{IntoView, Memory, Region, Strided, StridedBase, StridedMut};
use crate::violation::{Rule, Side, Violation};

/// `u32`, `i32`, `u64` or `i64`: what [`select`](StridedBase::select) takes as indices.
pub trait Index: Pod + Typed {}

/// It cannot be named outside the crate, which seals [`Index`].
pub trait Typed {
    const TYPE: IndexType;
}

macro_rules! indices {
    ($($type:ty: $name:ident),*) => {$(
        impl Index for $type {}

        impl Typed for $type {
            const TYPE: IndexType = IndexType::$name;
        }
    )*};
}

indices!(u32: U32, i32: I32, u64: U64, i64: I64);

/// The positions of a tensor that a list of indices names, from [`select`](StridedBase::select). As an end of a copy it has the
/// tensor's shape, but is as long as the list along that axis.
pub struct Selected<'a, T, S, A = Shared> {
    chosen: SelectedEnd<'a>,
    types: PhantomData<fn(S, A) -> T>,
}

impl<'a, T: Pod, S: Linear> Strided<'a, T, S> {
    /// The positions along `axis` that `indices` names, in that order, as the source of a copy. A tensor that was made
    /// from a view has the axes `[depth, height, width]`.
    ///
    /// Indices in a slice are checked here. Those in a device or pinned buffer are read when the copy runs, so a graph follows
    /// a table that changes. If one of those is out of range, its position is skipped and all the others are copied. The
    /// next wait for that work then gives [`Error::BadIndex`], once, and the context works on.
    ///
    /// ```
    /// use cuda_params::{Context, Strided};
    ///
    /// let ctx = Context::host()?;
    /// let (table, ids) = (ctx.upload(&[10, 11, 20, 21, 30, 31])?, ctx.upload(&[2_u32, 0, 2])?);
    /// let rows = Strided::packed(&table, [3, 2])?;
    /// assert_eq!(ctx.download(rows.select(0, &ids)?)?, [30, 31, 10, 11, 30, 31]);
    /// assert_eq!(ctx.download(rows.select(1, &[1])?)?, [11, 21, 31]);
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Rule::NoSuchIndex`] for the axis, and [`Error::BadIndex`]. [`Rule::NotContiguous`] or [`Rule::PartialElement`] unless the
    /// indices are packed and aligned, and [`Rule::OutOfRange`] for more than `u32::MAX` of them.
    #[doc(alias("index_select", "gather", "take"))]
    pub fn select(
        self,
        axis: usize,
        indices: impl IntoView<'a, Element: Index, Space: Linear>,
    ) -> Result<Selected<'a, T, S>, Error> {
        Selected::new(&self, axis, indices, Side::Source)
    }
}

/// A source and a destination in one tensor.
type Pair<'a, T, S> = (Selected<'a, T, S>, Selected<'a, T, S, Unique>);

impl<'a, T: Pod, S: Linear> StridedMut<'a, T, S> {
    /// [`Strided::select`] for a destination.
    ///
    /// If a list on the device names a position twice, each byte there ends up with that of one of its sources, and not all
    /// need be from the same one.
    ///
    /// # Errors
    /// Those of `Strided::select`, and [`Error::RepeatedIndex`] if a slice names a position twice.
    #[doc(alias("index_copy", "scatter", "put"))]
    pub fn select(
        self,
        axis: usize,
        indices: impl IntoView<'a, Element: Index, Space: Linear>,
    ) -> Result<Selected<'a, T, S, Unique>, Error> {
        let selected = Selected::new(&self, axis, indices, Side::Destination)?;
        check_apart(None, &selected.chosen).map(|()| selected)
    }

    /// The positions `from` as a source and the positions `to` as a destination, for a copy within this tensor. A source may
    /// be named twice.
    ///
    /// If lists on the device name a position in both, each of its bytes is read either before or after it is written. For that
    /// reason such a pair in host memory works only as the two ends of one copy.
    ///
    /// ```
    /// use cuda_params::{Context, StridedMut};
    ///
    /// let ctx = Context::host()?;
    /// let mut cache = ctx.upload(&[1, 1, 2, 2, 3, 3, 4, 4])?;
    /// let (from, to) = StridedMut::packed(&mut cache, [4, 2])?.select_pair(0, &[0, 0], &[1, 3])?;
    /// ctx.copy(from, to)?;
    /// assert_eq!(ctx.download(&cache)?, [1, 1, 1, 1, 3, 3, 1, 1]);
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`select`](Self::select), and [`Error::RepeatedIndex`] if slices name a position in both.
    pub fn select_pair(
        self,
        axis: usize,
        from: impl IntoView<'a, Element: Index, Space: Linear>,
        to: impl IntoView<'a, Element: Index, Space: Linear>,
    ) -> Result<Pair<'a, T, S>, Error> {
        let mut from = Selected::new(&self, axis, from, Side::Source)?;
        let mut to = Selected::new(&self, axis, to, Side::Destination)?;
        check_apart(Some(&from.chosen), &to.chosen)?;
        let may_meet = !(from.chosen.list.is_checked && to.chosen.list.is_checked);
        (from.chosen.may_meet, to.chosen.may_meet) = (may_meet, may_meet);
        Ok((from, to))
    }
}

impl<'a, T: Pod, S: Linear, A> Selected<'a, T, S, A> {
    fn new<V: IntoView<'a, Element: Index>>(
        tensor: &StridedBase<'a, T, S, impl Access>,
        axis: usize,
        indices: V,
        side: Side,
    ) -> Result<Self, Error> {
        let tensor = tensor.region();
        let indices = indices.into_view().region();
        let (count, list) = list_of(&indices, <V::Element as Typed>::TYPE, tensor.axes.length(axis)?)?;
        let chosen = SelectedEnd { tensor, axis, indices, count, list, may_meet: false };
        let limit = list.limit();
        if let Some((place, bits)) = chosen.checked().enumerate().find(|&(_, bits)| bits >= limit) {
            return Err(Error::BadIndex {
                side,
                place,
                value: list.index.value(bits),
                length: Some(list.bound),
            });
        }
        if count > 0 {
            Rule::ZeroSize.at_least("the length of the selected axis", list.bound, 1_u32)?;
        }
        if count > list.bound {
            chosen.axes()?;
        }
        Ok(Self { chosen, types: PhantomData })
    }
}

fn list_of(indices: &Region, index: IndexType, bound: usize) -> Result<(usize, List), Violation> {
    let count = indices.layout.extent().count()?;
    if count > 0 {
        indices.layout.is_contiguous().then_some(()).ok_or(Rule::NotContiguous.on("list of indices"))?;
        Rule::PartialElement.multiple_of("the address of the indices", indices.base, index.bytes())?;
        Rule::OutOfRange.at_most("the number of indices", count, u32::MAX)?;
    }
    Ok((
        count,
        List { address: indices.base, index, bound, first: 0, is_checked: indices.memory == Memory::Host },
    ))
}

/// Refuses slices of indices, all in range, that name a position of `to` twice, or in `from` too.
fn check_apart(from: Option<&SelectedEnd>, to: &SelectedEnd) -> Result<(), Error> {
    let mut sources = from.into_iter().flat_map(SelectedEnd::checked);
    // A bit for each position, unless that would cost more than sorting.
    let repeated = if to.list.bound / 512 <= to.checked().len() {
        let mut seen = vec![0_u64; to.list.bound.div_ceil(64)];
        let bit = |index: u64| (index as usize / 64, 1 << (index % 64));
        let twice = to.checked().find(|&index| {
            let (word, bit) = bit(index);
            seen[word] ^= bit;
            seen[word] & bit == 0
        });
        twice.or_else(|| sources.find(|&index| seen[bit(index).0] & bit(index).1 != 0))
    } else {
        let mut sorted = Vec::from_iter(to.checked());
        sorted.sort_unstable();
        let twice = sorted.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0]);
        twice.or_else(|| sources.find(|index| sorted.binary_search(index).is_ok()))
    };
    let Some(value) = repeated else { return Ok(()) };
    let places = |chosen: &SelectedEnd| {
        Vec::from_iter(chosen.checked().zip(0..).filter(|each| each.0 == value).map(|each| each.1))
    };
    let (place, other) = match places(to)[..] {
        [first, second, ..] => (second, (Side::Destination, first)),
        ref only => (only[0], (Side::Source, from.map_or(0, |from| places(from)[0]))),
    };
    Err(Error::RepeatedIndex { place, value, other })
}

macro_rules! ends {
    ($($access:ident: $type:ty;)*) => {$(
        impl<'a, T: Pod, S: Linear> IntoEnd<'a, $access> for $type {
            type Element = T;
            type Space = S;

            #[inline]
            fn into_end(self) -> AnyEnd<'a> {
                AnyEnd(End::Selected(self.chosen))
            }
        }
    )*};
}

ends! {
    Shared: Selected<'a, T, S>;
    Shared: &'a Selected<'_, T, S>;
    Shared: &'a Selected<'_, T, S, Unique>;
    Unique: Selected<'a, T, S, Unique>;
    Unique: &'a mut Selected<'_, T, S, Unique>;
}

impl<T, S, A> fmt::Debug for Selected<'_, T, S, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let SelectedEnd { tensor, axis, indices, .. } = &self.chosen;
        f.debug_struct("Selected")
            .field("tensor", tensor)
            .field("axis", axis)
            .field("indices", indices)
            .finish()
    }
}
