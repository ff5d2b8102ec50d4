//! The types that say where a view's memory lives, and whether it may be written.

use crate::sealed::Sealed;

/// Where a view's memory lives.
pub trait Space: Sealed + 'static {}

/// A space that is addressed by pointer and pitch.
pub trait Linear: Space {}

/// A space whose views of lifetime `'a` may be used by work that is queued until `'scope` ends.
///
/// Borrowed host memory must outlive the work. The owners of the other spaces wait for it themselves.
pub trait Lasts<'a, 'scope>: Space {}

/// A space whose memory has an owner that a graph can keep alive.
pub trait Owned: Space {}

/// Whether a view may write.
pub trait Access: Sealed + 'static {}

macro_rules! markers {
    ($($(#[$meta:meta])* $name:ident: $($trait:ident),*;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {}

        impl Sealed for $name {}
        $(impl $trait for $name {})*
    )*};
}

markers! {
    /// Host memory that is borrowed as a slice.
    Host: Space, Linear;
    /// A page-locked host buffer.
    Pinned: Space, Linear, Owned;
    /// Device memory or managed memory.
    Device: Space, Linear, Owned;
    /// An array, or one level or plane of one.
    Array: Space, Owned;
    /// The view only reads, and can be copied.
    Shared: Access;
    /// The view may write, and no other view holds its bytes.
    Unique: Access;
}

impl<'a: 'scope, 'scope> Lasts<'a, 'scope> for Host {}
impl<S: Owned> Lasts<'_, '_> for S {}
