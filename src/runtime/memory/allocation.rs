//! Naming a whole buffer or array, whatever its types.

use std::sync::Arc;

use super::{AnyArray, Array, Buffer, Registered, Surface, Texture};
use crate::runtime::context::Object;
use crate::runtime::submit::Use;
use crate::runtime::track::Usage;

/// A write of all of an [`Allocation`] by someone else, who holds no borrow of it.
pub struct ForeignWrite<'a>(pub(crate) Use<'a>);

impl<'a> ForeignWrite<'a> {
    pub(crate) fn of(object: &'a Arc<Object>) -> Self {
        Self(Use { is_borrowed: false, ..Use::whole(object, Usage::Write) })
    }
}

/// A buffer, an array, or the memory behind a texture or a surface. A [`Semaphore`](crate::Semaphore) guards a list of
/// any of them, such as `&[&image, &buffer]`.
///
/// It cannot be implemented outside this crate.
pub trait Allocation {
    #[doc(hidden)]
    fn foreign_write(&self) -> ForeignWrite<'_>;
}

macro_rules! allocations {
    ($own:ident: $([$($parameter:ident),*] $type:ty = $write:expr;)*) => {$(
        impl<$($parameter),*> Allocation for $type {
            fn foreign_write(&self) -> ForeignWrite<'_> {
                let $own = self;
                $write
            }
        }
    )*};
}

allocations! { own:
    [T, K] Buffer<T, K> = ForeignWrite::of(&own.object);
    [T, O, A] Registered<T, O, A> = ForeignWrite::of(&own.object);
    [] AnyArray = ForeignWrite::of(&own.object);
    [T] Array<T> = ForeignWrite::of(&own.object);
    [] Texture<'_> = ForeignWrite(own.memory.used(Usage::Write));
    [] Surface = ForeignWrite(own.memory.used(Usage::Write));
}
