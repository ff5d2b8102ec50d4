//! What can stand for a tensor: a view of either kind.

use bytemuck::Pod;

use super::space::{Access, Linear, Shared, Space, Unique};
use super::{IntoView, Region, Strided, StridedMut, StridedRegion};

/// A view of either kind, without its types.
pub struct AnyTensor<'a>(pub(crate) Form<'a>);

#[cfg_attr(not(feature = "driver"), expect(dead_code, reason = "a batch reads it"))]
pub struct AnyBox<'a>(pub(crate) Region<'a>);

#[derive(Clone, Copy)]
#[expect(clippy::large_enum_variant, reason = "a view allocates nothing")]
pub(crate) enum Form<'a> {
    Box(Region<'a>),
    Tensor(StridedRegion<'a>),
}

impl<'a> Form<'a> {
    /// An array's tensor means nothing but its shape.
    pub fn tensor(&self) -> StridedRegion<'a> {
        match self {
            Self::Box(region) => StridedRegion::of_box(region),
            Self::Tensor(tensor) => *tensor,
        }
    }
}

/// Anything that is [`IntoView`], or a [`Strided`] view. Copies and tensor maps take it. `A` is [`Shared`] for
/// memory that is read, and [`Unique`] for memory that is written.
///
/// It cannot be implemented outside this crate; implement `IntoView` instead.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used as a view with `{A}` access",
    note = "pass a view, `&` a slice, buffer or array to read it, or `&mut` to write it; elements must be `bytemuck::Pod`"
)]
pub trait IntoTensor<'a, A: Access = Shared>: Sized {
    /// The type of the elements.
    type Element: Pod;
    /// Where they live.
    type Space: Space;

    #[doc(hidden)]
    fn into_tensor(self) -> AnyTensor<'a>;

    /// A box need not pass through the much larger form of a tensor.
    #[doc(hidden)]
    #[inline(always)]
    fn into_box(self) -> Result<AnyBox<'a>, Self> {
        Err(self)
    }
}

impl<'a, A: Access, V: IntoView<'a, A>> IntoTensor<'a, A> for V {
    type Element = V::Element;
    type Space = V::Space;

    #[inline]
    fn into_tensor(self) -> AnyTensor<'a> {
        AnyTensor(Form::Box(self.into_view().region()))
    }

    #[inline(always)]
    fn into_box(self) -> Result<AnyBox<'a>, Self> {
        Ok(AnyBox(self.into_view().region()))
    }
}

macro_rules! strided_tensors {
    ($($access:ident: $type:ty;)*) => {$(
        impl<'a, T: Pod, S: Linear> IntoTensor<'a, $access> for $type {
            type Element = T;
            type Space = S;

            #[inline]
            fn into_tensor(self) -> AnyTensor<'a> {
                AnyTensor(Form::Tensor(self.region()))
            }
        }
    )*};
}

strided_tensors! {
    Shared: Strided<'a, T, S>;
    Shared: &'a Strided<'_, T, S>;
    Shared: StridedMut<'a, T, S>;
    Shared: &'a StridedMut<'_, T, S>;
    Unique: StridedMut<'a, T, S>;
    Unique: &'a mut StridedMut<'_, T, S>;
}
