//! `image` buffers and sub-images as host views.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use image::{GenericImageView, ImageBuffer, Luma, LumaA, Pixel, Primitive, Rgb, Rgba, SubImage};

use crate::geometry::Pitched;
use crate::sealed::Sealed;
use crate::view::{View, ViewMut};
use crate::violation::Violation;

/// A pixel type of the `image` crate. `View::try_from` takes `&` its buffers and sub-images, and
/// `ViewMut::try_from` takes `&mut` them.
pub trait ImagePixel: Pixel<Subpixel: Pod> + Sealed {
    /// The element of its views: the channel for `Luma`, otherwise an array of the channels.
    type Element: Pod;
}

macro_rules! pixels {
    ($($($pixel:ty),* => $element:ty;)*) => {$($(
        impl<C> Sealed for $pixel {}

        impl<C: Primitive + Pod> ImagePixel for $pixel where Self: Pixel<Subpixel = C> {
            type Element = $element;
        }
    )*)*};
}

pixels! {
    Luma<C> => C;
    LumaA<C> => [C; 2];
    Rgb<C> => [C; 3];
    Rgba<C> => [C; 4];
}

fn widen((x, y): (u32, u32)) -> (usize, usize) {
    (x as usize, y as usize)
}

impl<'a, T: Pod, P: ImagePixel<Element = T>, C: Deref<Target = [P::Subpixel]>> TryFrom<&'a ImageBuffer<P, C>>
    for View<'a, T>
{
    type Error = Violation;

    fn try_from(image: &'a ImageBuffer<P, C>) -> Result<Self, Violation> {
        let samples: &[P::Subpixel] = image;
        Self::with_layout(samples, 0, Pitched::packed(size_of::<T>(), widen(image.dimensions()))?)
    }
}

impl<'a, T: Pod, P: ImagePixel<Element = T>, C: DerefMut<Target = [P::Subpixel]>>
    TryFrom<&'a mut ImageBuffer<P, C>> for ViewMut<'a, T>
{
    type Error = Violation;

    fn try_from(image: &'a mut ImageBuffer<P, C>) -> Result<Self, Violation> {
        let layout = Pitched::packed(size_of::<T>(), widen(image.dimensions()))?;
        let samples: &mut [P::Subpixel] = image;
        Self::with_layout(samples, 0, layout)
    }
}

impl<'a, T: Pod, P: ImagePixel<Element = T> + 'a, C: Deref<Target = [P::Subpixel]> + 'a, I>
    TryFrom<&'a SubImage<I>> for View<'a, T>
where
    I: Deref<Target = ImageBuffer<P, C>>,
{
    type Error = Violation;

    fn try_from(part: &'a SubImage<I>) -> Result<Self, Violation> {
        Self::try_from(part.inner())?.crop(widen(part.offsets()), widen(part.dimensions()))
    }
}

impl<'a, T: Pod, P: ImagePixel<Element = T> + 'a, C: DerefMut<Target = [P::Subpixel]> + 'a, I>
    TryFrom<&'a mut SubImage<I>> for ViewMut<'a, T>
where
    I: DerefMut<Target = ImageBuffer<P, C>>,
{
    type Error = Violation;

    fn try_from(part: &'a mut SubImage<I>) -> Result<Self, Violation> {
        let origin = widen(part.offsets());
        let extent = widen(part.dimensions());
        Self::try_from(part.inner_mut())?.crop(origin, extent)
    }
}
