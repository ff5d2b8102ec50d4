//! Arrays whose texel type is known at compile time.

use std::marker::PhantomData;
use std::ops::Deref;

use super::any_array::AnyArray;
use crate::block::ArrayDesc;
use crate::format::{Format, Texel};
use crate::geometry::{Extent, Origin, Pitched, Shape};
use crate::runtime::context::Context;
use crate::runtime::error::{Error, Rejected};
use crate::view::space::{self, Shared, Unique};
use crate::view::{IntoView, Memory, Region, View, ViewMut};
use crate::violation::Violation;

/// An array of `T`, mipmapped or not. `&array` and `&mut array` stand for the views of level 0, and it
/// has the `&self` methods of [`AnyArray`], such as [`texture`](AnyArray::texture).
///
/// ```
/// use cuda_params::{Context, Sampler};
///
/// let ctx = Context::host()?;
/// let mut array = ctx.array::<f32>((2, 2))?;
/// let texture = array.texture(Sampler::new())?;
/// ctx.copy(&[1.0, 2.0, 3.0, 4.0], &mut array)?; // the texture sees it
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[derive(Debug)]
pub struct Array<T> {
    any: AnyArray,
    /// That of level 0.
    layout: Pitched,
    texel: PhantomData<fn() -> T>,
}

impl Context {
    /// A zeroed array. For mipmaps, surfaces and other formats, see [`create_array`](Self::create_array).
    ///
    /// # Errors
    /// [`Rule::ZeroSize`](crate::Rule::ZeroSize), and [`Rule::TooLarge`](crate::Rule::TooLarge) above the device's
    /// limits.
    #[doc(alias("cuArrayCreate", "cuArrayDestroy", "cudaMallocArray", "cudaFreeArray"))]
    pub fn array<T: Texel>(&self, shape: impl Into<Shape>) -> Result<Array<T>, Error> {
        Ok(self.create_array(&ArrayDesc::builder(Format::of::<T>(), shape).build()?)?.typed()?)
    }
}

impl AnyArray {
    /// The array as one of `T`, which must be its format's [storage](crate::Format::storage).
    ///
    /// # Errors
    /// [`Rule::ElementSize`](crate::Rule::ElementSize) or [`Rule::ElementType`](crate::Rule::ElementType) for another
    /// type, and [`Rule::PlanarAccess`](crate::Rule::PlanarAccess) for a planar format. The error hands the array back.
    #[expect(clippy::result_large_err, reason = "the array comes back")]
    pub fn typed<T: Texel>(self) -> Result<Array<T>, Rejected<Self>> {
        let layout = self.level_part(0).and_then(|first| {
            first.1.format.check_stores::<T>()?;
            Ok(self.part_region(first)?.layout)
        });
        match layout {
            Ok(layout) => Ok(Array { layout, any: self, texel: PhantomData }),
            Err(refusal) => Err(Rejected { error: refusal.into(), value: self }),
        }
    }
}

impl<T: Texel> Array<T> {
    /// The size of level 0, in elements: texels, or blocks if they are compressed.
    pub const fn extent(&self) -> Extent {
        self.layout.extent()
    }

    /// Level 0, for reading.
    pub fn view(&self) -> View<'_, T, space::Array> {
        // `typed` has found level 0.
        let (array, info) = &self.any.parts[0];
        let memory = Memory::Array { origin: Origin::default(), info, part: 0 };
        // SAFETY: the array stores `T`, and is borrowed.
        unsafe {
            View::from_region(Region {
                memory,
                base: array.0,
                layout: self.layout,
                owner: Some(&self.any.object),
            })
        }
    }

    /// Level 0, for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, space::Array> {
        // SAFETY: the array stores `T`, and is borrowed exclusively.
        unsafe { ViewMut::from_region(self.view().region()) }
    }

    /// One level, for reading.
    ///
    /// # Errors
    /// [`Rule::NoSuchIndex`](crate::Rule::NoSuchIndex).
    #[doc(alias("cuMipmappedArrayGetLevel", "cudaGetMipmappedArrayLevel"))]
    pub fn level(&self, level: u32) -> Result<View<'_, T, space::Array>, Violation> {
        // SAFETY: the array is borrowed.
        unsafe { self.any.part_view(self.any.level_part(level)?) }
    }

    /// One level, for writing.
    ///
    /// # Errors
    /// [`Rule::NoSuchIndex`](crate::Rule::NoSuchIndex).
    pub fn level_mut(&mut self, level: u32) -> Result<ViewMut<'_, T, space::Array>, Violation> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { self.any.part_view(self.any.level_part(level)?) }
    }

    /// The array without its texel type.
    pub fn into_any(self) -> AnyArray {
        self.any
    }
}

// No `DerefMut`: it would let an array of another format be swapped in.
impl<T> Deref for Array<T> {
    type Target = AnyArray;

    fn deref(&self) -> &AnyArray {
        &self.any
    }
}

impl<'a, T: Texel> IntoView<'a, Shared> for &'a Array<T> {
    type Element = T;
    type Space = space::Array;

    fn into_view(self) -> View<'a, T, space::Array> {
        self.view()
    }
}

impl<'a, T: Texel> IntoView<'a, Unique> for &'a mut Array<T> {
    type Element = T;
    type Space = space::Array;

    fn into_view(self) -> ViewMut<'a, T, space::Array> {
        self.view_mut()
    }
}
