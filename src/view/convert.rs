//! What can stand for a view in a call.

use bytemuck::Pod;

use super::space::{Access, Host, Shared, Space, Unique};
use super::{Memory, Region, View, ViewBase, ViewMut};
use crate::geometry::Pitched;
use crate::raw::HostPtr;

/// Something that is, or can lend, a view: `&` a slice, buffer or array to read it (`A` is [`Shared`]),
/// or `&mut` to write it (`A` is [`Unique`]). A slice is one row. Your own owners may implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used as a view with `{A}` access",
    note = "pass a view, `&` a slice, buffer or array to read it, or `&mut` to write it; elements must be `bytemuck::Pod`",
    note = "a `Strided` tensor becomes a view with `View::try_from`"
)]
pub trait IntoView<'a, A: Access = Shared> {
    /// The type of the elements.
    type Element: Pod;
    /// Where they live.
    type Space: Space;

    /// The view of all the elements.
    fn into_view(self) -> ViewBase<'a, Self::Element, Self::Space, A>;
}

impl<'a, T: Pod, S: Space, A: Access> IntoView<'a, A> for ViewBase<'a, T, S, A> {
    type Element = T;
    type Space = S;

    #[inline]
    fn into_view(self) -> Self {
        self
    }
}

impl<'a, T: Pod, S: Space> IntoView<'a> for ViewMut<'a, T, S> {
    type Element = T;
    type Space = S;

    #[inline]
    fn into_view(self) -> View<'a, T, S> {
        View::<T, S>::part(self.region)
    }
}

impl<'a, T: Pod, S: Space, A: Access> IntoView<'a> for &'a ViewBase<'_, T, S, A> {
    type Element = T;
    type Space = S;

    #[inline]
    fn into_view(self) -> View<'a, T, S> {
        self.view()
    }
}

impl<'a, T: Pod, S: Space> IntoView<'a, Unique> for &'a mut ViewMut<'_, T, S> {
    type Element = T;
    type Space = S;

    #[inline]
    fn into_view(self) -> ViewMut<'a, T, S> {
        self.view_mut()
    }
}

#[inline]
fn host_region<'a>(address: HostPtr, layout: Pitched) -> Region<'a> {
    Region { memory: Memory::Host, base: address.0, layout, owner: None }
}

macro_rules! slices {
    ($($(#[$meta:meta])* $type:ty $(, const $length:ident)?;)*) => {$(
        $(#[$meta])*
        impl<'a, T: Pod $(, const $length: usize)?> IntoView<'a> for &'a $type {
            type Element = T;
            type Space = Host;

            #[inline]
            fn into_view(self) -> View<'a, T> {
                let slice: &[T] = self;
                // SAFETY: the slice is readable for `'a`.
                unsafe { View::from_region(host_region(slice.as_ptr().into(), Pitched::of_slice(slice))) }
            }
        }

        $(#[$meta])*
        impl<'a, T: Pod $(, const $length: usize)?> IntoView<'a, Unique> for &'a mut $type {
            type Element = T;
            type Space = Host;

            #[inline]
            fn into_view(self) -> ViewMut<'a, T> {
                let slice: &mut [T] = self;
                let layout = Pitched::of_slice(slice);
                // SAFETY: the slice is ours alone for `'a`, and any bytes make a valid `T`.
                unsafe { ViewMut::from_region(host_region(slice.as_mut_ptr().into(), layout)) }
            }
        }
    )*};
}

slices! {
    [T];
    &mut [T];
    [T; N], const N;
    #[cfg(feature = "std")] Vec<T>;
    #[cfg(feature = "std")] Box<[T]>;
}

impl<'a, T: Pod> IntoView<'a> for &&'a [T] {
    type Element = T;
    type Space = Host;

    #[inline]
    fn into_view(self) -> View<'a, T> {
        (*self).into_view()
    }
}
