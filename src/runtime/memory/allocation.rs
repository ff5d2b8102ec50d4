//! Naming a whole buffer or array, whatever its types.

use std::sync::Arc;

use super::{AnyArray, Array, Buffer};
use crate::runtime::context::Object;

/// The object behind an [`Allocation`].
pub struct Whole<'a>(pub(crate) &'a Arc<Object>);

/// A buffer or an array as a whole, for calls that take a list of any of them, such as `&[&image, &buffer]`.
///
/// It cannot be implemented outside this crate.
pub trait Allocation {
    #[doc(hidden)]
    fn whole(&self) -> Whole<'_>;
}

impl<T, K> Allocation for Buffer<T, K> {
    fn whole(&self) -> Whole<'_> {
        Whole(&self.object)
    }
}

impl Allocation for AnyArray {
    fn whole(&self) -> Whole<'_> {
        Whole(&self.object)
    }
}

impl<T> Allocation for Array<T> {
    fn whole(&self) -> Whole<'_> {
        Whole(&self.object)
    }
}
