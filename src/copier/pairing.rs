//! What can stand at an end of the copier's copies, and the check that two ends go together.

use bytemuck::Pod;

use crate::block::{AnyCopy, AnyEnd, Form};
use crate::runtime::error::Error;
use crate::view::space::{Access, Linear, Shared, Space, Unique};
use crate::view::{IntoView, Strided, StridedMut};

/// One end of a [`Copier`](super::Copier)'s copy: anything that is [`IntoView`], or a strided view. `A` is
/// [`Shared`] for the source and [`Unique`] for the destination.
///
/// It cannot be implemented outside this crate; implement `IntoView` instead.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used as a view with `{A}` access",
    note = "pass a view, `&` a slice, buffer or array to read it, or `&mut` to write it; elements must be `bytemuck::Pod`"
)]
pub trait CopyEnd<'a, A: Access = Shared> {
    /// The type of the elements.
    type Element: Pod;
    /// Where they live.
    type Space: Space;

    #[doc(hidden)]
    fn into_end(self) -> AnyEnd<'a>;
}

impl<'a, A: Access, V: IntoView<'a, A>> CopyEnd<'a, A> for V {
    type Element = V::Element;
    type Space = V::Space;

    #[inline]
    fn into_end(self) -> AnyEnd<'a> {
        AnyEnd(Form::Box(self.into_view().region()))
    }
}

macro_rules! strided_ends {
    ($($access:ident: $type:ty;)*) => {$(
        impl<'a, T: Pod, S: Linear> CopyEnd<'a, $access> for $type {
            type Element = T;
            type Space = S;

            fn into_end(self) -> AnyEnd<'a> {
                AnyEnd(Form::Tensor(self.region()))
            }
        }
    )*};
}

strided_ends! {
    Shared: Strided<'a, T, S>;
    Shared: &'a Strided<'_, T, S>;
    Shared: StridedMut<'a, T, S>;
    Shared: &'a StridedMut<'_, T, S>;
    Unique: StridedMut<'a, T, S>;
    Unique: &'a mut StridedMut<'_, T, S>;
}

#[inline]
pub(super) fn pair<'a, 's: 'a, 'd: 'a, T: Pod>(
    src: impl CopyEnd<'s, Element = T>,
    dst: impl CopyEnd<'d, Unique, Element = T>,
) -> Result<AnyCopy<'a>, Error> {
    let ends = [src.into_end().0, dst.into_end().0];
    AnyCopy::new(&ends)?.ok_or_else(|| {
        let [src, dst] = ends.map(|end| end.shape().collect());
        Error::ShapeMismatch { src, dst }
    })
}
